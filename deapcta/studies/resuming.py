"""Whether the code at hand is the code that made a study's runs, and what to do if it is not."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice

import numpy as np

from deapcta.core.errors import DeapctaError
from deapcta.evolution.backend import Batch
from deapcta.evolution.labelled import runs_users_code
from deapcta.problems.simulated import SimulatedProblem
from deapcta.studies.rehearsal import SAMPLE
from deapcta.studies.restoring import own_scores, solutions_of
from deapcta.studies.scheduling.jobs import Job
from deapcta.studies.scheduling.slices import Slice, one_thread_for_libraries
from deapcta.studies.settings import Settings
from deapcta.studies.storage.arrays import DamagedError
from deapcta.studies.storage.checkpoints import Checkpoint
from deapcta.studies.storage.folder import Folder
from deapcta.studies.storage.run_files import RunFiles, Stored
from deapcta.studies.trial import Trial, method_digests, problem_digests

RUNS_CHECKED = 2  # of each method
REPLAY_SECONDS = 3
LUCKY = "the task is noisy, and release 0.5 chose its champions by luck"
UNREPEATABLE = (
    "Warning: %s does not repeat itself, so an edit to it cannot be noticed, and this study cannot be "
    "reproduced. Does it draw random numbers without its seed?"
)

log = logging.getLogger("deapcta")


@dataclass
class Edits:
    """Compares digests of what the code does now with those that the study holds.

    Attributes:
        jobs: one for each method that is asked for.
        reasons: for each stored method whose runs the code at hand would not have made, why not.
    """

    folder: Folder
    stored: Settings
    jobs: Sequence[Job]
    trial: Trial
    reasons: dict[str, str] = field(default_factory=dict)
    _outdated: list[tuple[RunFiles, Stored]] = field(default_factory=list)
    _unrepeatable: set[str] = field(default_factory=set)

    def settle(self, edited: str | None) -> None:
        """Refuse any edit, or do what `edited` says."""
        self._find()
        if self.reasons and not edited:
            raise DeapctaError(
                f"{self.folder.path} holds another study, of {self.stored.name}: {next(iter(self.reasons.values()))}. "
                f"Add --edited redo to make the runs of {', '.join(self.reasons)} again, or --edited keep if they "
                "still stand, or choose another folder with --out"
            )
        for method in self.reasons if edited == "redo" else ():
            self.folder.set_aside(method)
        for files, stored in self._outdated if edited == "keep" else ():
            files.write(stored.checkpoint, files.read_history(stored)[:0], stored.extent)

    def _find(self) -> None:
        spread, begun = self.trial.spread, list(filter(self.folder.has_begun, self.stored.methods))
        again = partial(problem_digests, self.jobs[0], spread)
        of_problem = {part: text for part, text in self.trial.digests.items() if not part.startswith("the code of")}
        self._compare(self.stored.digests, of_problem, again, begun)
        for method in begun:
            job = next((job for job in self.jobs if job.label == method), None)
            own = {part: text for part, text in self.trial.digests.items() if part == f"the code of {method}"}
            if job:
                if self.stored.other_defaults(method, job.settings):
                    self.reasons[method] = f"a default of {method} has changed"
                self._compare(self.stored.digests, own, partial(method_digests, job, spread), [method])
            is_unchecked = self.stored.format == 1 or not own.keys() <= self.stored.digests.keys()
            for number, files, stored in islice(self._runs_of(method), RUNS_CHECKED):
                resumed = job and replace(job, run=number, checkpoint=stored.checkpoint)
                if stored.checkpoint.digests:
                    self._check_checkpoint(method, resumed, files, stored, begun)
                elif is_unchecked and method not in self.reasons:
                    self._check_format_1(resumed, stored.checkpoint, files.read_history(stored), begun)

    def _check_checkpoint(
        self, method: str, job: Job | None, files: RunFiles, stored: Stored, everyone: list[str]
    ) -> None:
        """Without a job the method is not asked for, and only what the problem does with its genomes is checked."""

        def digests() -> dict[str, str]:
            tried = Slice([job or self.jobs[0]], self.trial.spread)
            if job:
                return tried.digests(job, tried.runs[0], stored.checkpoint, must_work=True)
            with tried.naming_failures(), one_thread_for_libraries():
                return stored.checkpoint.digests | tried.problem_digests(tried.runs[0], stored.checkpoint)

        try:
            now = digests()
        except DeapctaError:
            if method not in self.reasons:
                raise
            return  # the new code cannot even read the old state
        for part, text in now.items():
            affected = [method] if part.startswith("the code of") else everyone
            self._compare(stored.checkpoint.digests, {part: text}, digests, affected)
        if now != stored.checkpoint.digests:
            self._outdated.append((files, stored._replace(checkpoint=replace(stored.checkpoint, digests=now))))

    def _compare(
        self, then: dict[str, str], now: dict[str, str], again: Callable[[], dict[str, str]], affected: list[str]
    ) -> None:
        for part, text in now.items():
            if then.get(part, text) == text or part in self._unrepeatable or self.reasons.keys() >= set(affected):
                continue
            if again()[part] == text:
                self.reasons = dict.fromkeys(affected, f"{part} has changed") | self.reasons
            else:
                if not self._unrepeatable:
                    log.warning(UNREPEATABLE, part)
                self._unrepeatable.add(part)

    def _check_format_1(
        self, job: Job | None, checkpoint: Checkpoint, history: np.ndarray, everyone: list[str]
    ) -> None:
        """It holds no digests, but its stored scores and its first generations can be computed again."""
        fresh = Slice([replace(job or self.jobs[0], checkpoint=None)], self.trial.spread)
        problem, run = fresh.problem, fresh.runs[0]

        def scores(seeds: np.ndarray) -> np.ndarray:
            solutions = solutions_of([checkpoint.champion, *checkpoint.genomes][: len(seeds)], run, problem)
            with fresh.naming_failures():
                return own_scores(fresh.backend.evaluate([Batch(solutions, seeds)])[0])[:, 0]

        is_pinned = isinstance(problem, SimulatedProblem) and self.stored.engine == "kinematic"
        is_pinned &= not runs_users_code(run.algorithm)
        seeds = np.array([checkpoint.champion_seed, *checkpoint.seeds[: SAMPLE - 1]])
        now, then = scores(seeds), [checkpoint.best, *checkpoint.scores[: SAMPLE - 1, 0]]
        if problem.is_noisy or (problem.is_noisy is None and not np.allclose(now, scores(seeds + 1), 1e-9, 0)):
            self.reasons = dict.fromkeys(everyone, LUCKY)
        elif not np.allclose(now, then, 1e-9, 0):
            self.reasons = dict.fromkeys(everyone, "the evaluator has changed")
        elif job and not is_pinned and not _repeats(fresh, job, history):
            self.reasons[job.label] = f"the code of {job.label} has changed, or the task's"

    def _runs_of(self, method: str) -> Iterator[tuple[int, RunFiles, Stored]]:
        for number in range(self.stored.runs):
            with suppress(DamagedError):
                files = RunFiles(self.folder, self.stored, method, number)
                if stored := files.read():
                    files.read_history(stored)
                    yield number, files, stored


def _repeats(fresh: Slice, job: Job, history: np.ndarray) -> bool:
    deadline = time.monotonic() + REPLAY_SECONDS
    for generation, stored in enumerate(history):
        ((checkpoint, rows, *_),) = fresh.advance(0)
        if not np.allclose(rows[0].tolist()[: len(stored)], stored.tolist(), 1e-6, 0, equal_nan=True):
            return False
        if generation and time.monotonic() > deadline:
            return True
    assert job.checkpoint
    return checkpoint.genes.shape == job.checkpoint.genes.shape and np.allclose(checkpoint.genes, job.checkpoint.genes)
