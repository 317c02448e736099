"""Advancing many runs together on a GPU."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from deapcta.core.errors import DeapctaError
from deapcta.evolution.catalogue import MethodLike
from deapcta.problems.problem import Problem
from deapcta.problems.robots import RobotProblem
from deapcta.studies.batch import Batch, uncovered
from deapcta.studies.folder import checksum
from deapcta.studies.jobs import Job, Progress
from deapcta.studies.slices import advance


class Together:
    """A study's place on the GPU. Making one refuses whatever the GPU does not cover."""

    def __init__(self, problem: Problem, population: int, methods: Mapping[str, MethodLike]) -> None:
        if not isinstance(problem, RobotProblem):
            raise DeapctaError(f"device cuda cannot run {problem.name}, which has its own evaluator")
        if names := uncovered(problem, methods):
            raise DeapctaError(f"device cuda cannot run {' or '.join(names)}: use the device cpu")
        from deapcta.gpu.device import Device  # an optional extra

        self.problem, self.device, self.is_checked = problem, Device(problem.task, population), False

    def advance(self, jobs: Sequence[Job]) -> list[Progress]:
        if not self.is_checked:
            # Early scores are often all 0 and prove little, so compare a whole generation, diversity included.
            sample = replace(jobs[-1], seconds=0)
            if _fingerprint(self._advance([sample])[0]) != _fingerprint(advance(sample)):
                raise DeapctaError("this GPU does not give the CPU's results, so it would change the study")
            self.is_checked = True
        return self._advance(jobs)

    def _advance(self, jobs: Sequence[Job]) -> list[Progress]:
        with ThreadPoolExecutor(jobs[0].threads) as threads:
            batch = Batch(jobs, self.problem, self.device.room_for(len(jobs)), threads.map)
            if batch.has_drifted:
                raise DeapctaError("this GPU does not give the stored scores, so it would change the study")
            return batch.advance()


def _fingerprint(progress: Progress) -> str:
    return checksum(progress.checkpoint.arrays() | {"rows": progress.rows})
