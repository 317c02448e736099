"""Runs in memory, from one checkpoint to the next; and the two jobs that a worker does."""

import gc
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from deapcta.backends.arrays import ArrayBackend
from deapcta.backends.cpu import CpuStore
from deapcta.backends.individuals import IndividualBackend
from deapcta.core.chunks import even_slices
from deapcta.core.errors import DeapctaError, WorkerLostError, describe
from deapcta.core.genomes import Genome
from deapcta.core.traces import sampling
from deapcta.evolution.backend import Backend, Batch
from deapcta.evolution.contest import most_reserved
from deapcta.evolution.evaluation import assign_outcomes
from deapcta.evolution.group import NO_STREAM, Group
from deapcta.evolution.individuals import Individual
from deapcta.evolution.labelled import runs_users_code
from deapcta.evolution.loop import Record, Run, next_generation
from deapcta.evolution.space import WeightSpace
from deapcta.problems.problem import Problem
from deapcta.problems.simulated import SimulatedProblem
from deapcta.studies.rehearsal import SAMPLE, rehearse_algorithm, rehearse_problem
from deapcta.studies.restoring import checkpoint_of, new_run, own_scores, restore, solutions_of
from deapcta.studies.scheduling.jobs import Job, Program, Progress
from deapcta.studies.storage.checkpoints import Checkpoint, history_rows

CHILDREN_REHEARSED = 32

_one_job_at_a_time = threading.Lock()  # threads would share a problem, and with it the user's simulator


class Spread(NamedTuple):
    """Has workers evaluate each batch, in this many chunks."""

    map: Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
    chunks: int


class Slice:
    """Runs that advance together on one backend: on a GPU many, and elsewhere one.

    Args:
        make_store: makes a GPU's store from the task and the steps between samples.
    """

    def __init__(
        self, jobs: Sequence[Job], spread: Spread | None = None, make_store: Callable[..., Any] | None = None
    ) -> None:
        self.jobs, self.settings, self.problem = jobs, jobs[0].settings, jobs[0].program.problem
        self._as_arrays = isinstance(self.problem, SimulatedProblem) and self.problem.has_weights and not spread
        self.runs: list[Run] = []
        with self.naming_failures():
            self.runs = [self.new_run(job) for job in jobs]
            self.backend = self._backend(spread, make_store)
            self.has_drifted = self._restore()

    def new_run(self, job: Job) -> Run:
        named = job.program.methods[job.label]
        return new_run(self.problem, named, job.settings, job.run, job.start, self._as_arrays)

    def advance(self, seconds: float) -> list[Progress]:
        """Run at least one generation, and then until the time is up or all runs are done."""
        deadline, settings = time.monotonic() + seconds, self.settings
        going: list[tuple[Run, list[Record]]] = [(run, []) for run in self.runs]
        histories = [records for _, records in going]
        with self.naming_failures(), one_thread_for_libraries():
            while going:
                for run, _ in going:
                    run.begin_generation()
                _, latest = next_generation([run for run, _ in going], self.backend)
                for (_, records), record in zip(going, latest, strict=True):
                    records.append(record)
                is_time_up = time.monotonic() > deadline
                going = [
                    pair for pair in going if not (is_time_up or settings.is_done(pair[0].generation, pair[0].attained))
                ]
            return list(map(self._progress, self.jobs, self.runs, histories))

    @property
    def evaluation_seconds(self) -> float:
        threads = 1 if isinstance(self.backend, IndividualBackend) else self.jobs[0].threads
        return self.backend.seconds * threads / max(1, self.backend.evaluations) * self.settings.population

    def digests(self, job: Job, run: Run, checkpoint: Checkpoint, must_work: bool = False) -> dict[str, str]:
        """What the user's code does at this checkpoint. Unless it `must_work`, a part that fails has no digest."""
        digests: dict[str, str] = {}
        with self.naming_failures() if must_work else suppress(Exception), one_thread_for_libraries():
            digests |= self.problem_digests(run, checkpoint)
            if digests or runs_users_code(run.algorithm):
                try:
                    digests[f"the code of {job.label}"] = self._rehearse_next(job, run, checkpoint, SAMPLE)
                except Exception:  # a user's algorithm may need a whole generation
                    digests[f"the code of {job.label}"] = self._rehearse_next(
                        job, run, checkpoint, self.settings.population
                    )
        return digests

    def problem_digests(self, run: Run, checkpoint: Checkpoint) -> dict[str, str]:
        """The checkpoint may be of any method."""
        if not self.problem.is_users:
            return {}
        sample = solutions_of([checkpoint.champion, *checkpoint.genomes[: SAMPLE - 1]], run, self.problem)
        return rehearse_problem(run, self.backend, self.problem, sample, CHILDREN_REHEARSED)

    def _rehearse_next(self, job: Job, run: Run, checkpoint: Checkpoint, budget: int) -> str:
        twin, population = self.new_run(job), run.state.get("population")
        if len(checkpoint.seeds) and isinstance(population, Group) and not isinstance(twin.space, WeightSpace):
            individuals = solutions_of(checkpoint.genomes, twin, self.problem).tolist()  # selection will change them
            assign_outcomes(individuals, population.outcomes, checkpoint.seeds.tolist())
            population = Group(individuals, random=NO_STREAM)
        restore(twin, checkpoint, self.problem, population if len(checkpoint.seeds) else None)
        twin.budget = min(budget, self.settings.population)
        return rehearse_algorithm(twin, self.backend, self.problem, 1)

    def _progress(self, job: Job, run: Run, records: list[Record]) -> Progress:
        checkpoint, seconds = checkpoint_of(run, self.problem), self.evaluation_seconds
        checkpoint = replace(checkpoint, digests=self.digests(job, run, checkpoint))
        return Progress(checkpoint, history_rows(records, self.settings.subgoals), seconds, self.has_drifted)

    def _backend(self, spread: Spread | None, make_store: Callable[..., Any] | None) -> Backend:
        run, job, problem = self.runs[0], self.jobs[0], self.problem
        every = sample_every_of(run)
        if isinstance(problem, SimulatedProblem):
            problem.simulator.threads = job.threads
            if isinstance(run.space, WeightSpace):
                store = make_store(problem.task, every) if make_store else CpuStore(problem.simulator, every)
                return ArrayBackend(store, len(self.runs) * slots_of(run))
        return IndividualBackend(partial(_give_outcomes, job, every, spread))

    def _restore(self) -> bool:
        """Evaluate the stored populations again. Returns whether any got other scores than its stored ones."""
        resumed = [(run, job.checkpoint) for run, job in zip(self.runs, self.jobs, strict=True) if job.checkpoint]
        batches = [
            Batch(solutions_of(stored.genomes, run, self.problem), stored.seeds)
            for run, stored in resumed
            if len(stored.seeds)
        ]
        groups, has_drifted = iter(self.backend.evaluate(batches) if batches else ()), False
        for run, stored in resumed:
            population = next(groups) if len(stored.seeds) else None
            if population and not np.array_equal(own_scores(population), stored.scores):
                has_drifted = True
                population.set_scores(stored.scores)
            restore(run, stored, self.problem, population)
        return has_drifted

    @contextmanager
    def naming_failures(self) -> Iterator[None]:
        try:
            yield
        except WorkerLostError:
            raise
        except (Exception, SystemExit) as error:
            at_fault = [index for index, run in enumerate(self.runs) if run is vars(error).get("run")] or [0]
            job, generation = self.jobs[at_fault[0]], self.runs[at_fault[0]].generation + 1 if self.runs else 0
            raise DeapctaError(f"{job.label} run {job.run}, generation {generation}: {describe(error)}") from error


def sample_every_of(run: Run) -> int:
    every = getattr(run.algorithm, "sample_every", 0)
    if not isinstance(every, int) or every < 0:
        raise DeapctaError(f"sample_every must be a whole number of steps, not {every!r}")
    return every


def slots_of(run: Run) -> int:
    """For parents, offspring, and the few that are evaluated beside them."""
    population = run.space.population
    return 2 * population + (most_reserved(population) if run.contest.is_noisy else 0)


def advance(job: Job) -> Progress:
    with _one_job_at_a_time:
        return Slice([job]).advance(job.seconds)[0]


def evaluate_chunk(program: Program, every: int, chunk: tuple[list[Genome], list[int]]) -> tuple[list[Any], float]:
    """Returns the outcomes, and the seconds that they took."""
    with _one_job_at_a_time, one_thread_for_libraries():
        try:
            if isinstance(problem := program.problem, SimulatedProblem):
                problem.simulator.threads = 1
            return _evaluate(problem, every, [problem.individual_from(genome) for genome in chunk[0]], chunk[1])
        except (Exception, SystemExit) as error:  # as text, since not every error survives the trip back
            raise DeapctaError(describe(error)) from error


def _evaluate(problem: Problem, every: int, individuals: list[Individual], seeds: list[int]) -> tuple[list[Any], float]:
    began = time.perf_counter()
    with sampling(every):
        return list(problem.evaluate_batch(individuals, seeds)), time.perf_counter() - began


def _give_outcomes(
    job: Job, every: int, spread: Spread | None, individuals: list[Individual], seeds: list[int]
) -> float:
    problem = job.program.problem
    if spread:
        genomes = [problem.genome_of(individual) for individual in individuals]
        chunks = [(genomes[part], seeds[part]) for part in even_slices(len(genomes), spread.chunks)]
        results = list(spread.map(partial(evaluate_chunk, job.program, every), chunks))
    else:
        results = [_evaluate(problem, every, individuals, seeds)]
    assign_outcomes(individuals, [outcome for outcomes, _ in results for outcome in outcomes], seeds)
    return sum(seconds for _, seconds in results) * job.threads


def one_thread_for_libraries() -> AbstractContextManager[Any]:
    """There is a worker for each core, and the bits of linear algebra can depend on its threads."""
    return _thread_pools().limit(limits=1)


@cache
def _thread_pools() -> ThreadpoolController:
    gc.freeze()  # or each full collection walks all that Numba has imported
    return ThreadpoolController()
