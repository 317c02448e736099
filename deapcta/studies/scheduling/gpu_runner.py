"""Advancing many runs together on a GPU."""

from collections.abc import Sequence
from dataclasses import replace

from deapcta.core.errors import DeapctaError
from deapcta.evolution.space import WeightSpace
from deapcta.problems.simulated import SimulatedProblem
from deapcta.studies.restoring import new_run
from deapcta.studies.scheduling.jobs import Job, Progress
from deapcta.studies.scheduling.slices import Slice, advance, sample_every_of, slots_of
from deapcta.studies.scheduling.teams import advance_in_teams
from deapcta.studies.scheduling.workers import Workers
from deapcta.studies.storage.arrays import checksum


class GpuRunner:
    """Making one refuses whatever the GPU does not cover. `jobs` has one for each method.

    Attributes:
        sample_every: by method. Only runs that agree on it can share a kernel.
        most_runs: by method, how many runs fit together.
    """

    def __init__(self, jobs: Sequence[Job]) -> None:
        problem = jobs[0].program.problem
        if not isinstance(problem, SimulatedProblem):
            raise DeapctaError(f"device cuda cannot run {problem.name}, which has its own evaluator")
        if problem.simulator.engine_name != "kinematic" or not problem.has_weights:
            part = f"the engine {problem.simulator.engine_name}" if problem.has_weights else "the network graph"
            raise DeapctaError(f"device cuda cannot run {part}: use the device cpu")
        from deapcta.backends.cuda.store import CudaStore  # an optional extra

        self._task, self._make_store, self._checked = problem.task, CudaStore, set[int]()
        self.sample_every: dict[str, int] = {}
        self.most_runs: dict[str, int] = {}
        for job in jobs:
            run = new_run(problem, job.program.methods[job.label], job.settings, 0, (), as_arrays=True)
            if not isinstance(run.space, WeightSpace):
                raise DeapctaError(f"device cuda cannot run {job.label}: override `objectives`, and not `__call__`")
            self.sample_every[job.label] = every = sample_every_of(run)
            self.most_runs[job.label] = CudaStore(problem.task, every).most_runs(job.settings.population, slots_of(run))

    def advance(self, jobs: Sequence[Job], workers: Workers) -> list[Progress]:
        if (every := self.sample_every[jobs[0].label]) not in self._checked:
            # Early scores are often all 0 and prove little, so compare a whole generation, diversity included.
            sample = replace(jobs[-1], seconds=0)
            if _fingerprint(self._advance([sample], workers)[0]) != _fingerprint(advance(sample)):
                raise DeapctaError("this GPU does not give the CPU's results, so it would change the study")
            self._checked.add(every)
        return self._advance(jobs, workers)

    def _advance(self, jobs: Sequence[Job], workers: Workers) -> list[Progress]:
        if workers.share_cores and len(jobs) > 1:
            task, every = self._task, self.sample_every[jobs[0].label]
            advanced = advance_in_teams(jobs, workers, lambda: self._make_store(task, every))
        else:
            advanced = Slice(jobs, make_store=self._make_store).advance(jobs[0].seconds)
        if any(progress.has_drifted for progress in advanced):
            raise DeapctaError("this GPU does not give the stored scores, so it would change the study")
        return advanced


def _fingerprint(progress: Progress) -> str:
    return checksum(progress.checkpoint.arrays() | {"rows": progress.rows})
