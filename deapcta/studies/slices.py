"""A worker's jobs: a slice of one run, or a chunk of one generation."""

import gc
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from deapcta.core.errors import DeapctaError, describe
from deapcta.core.types import Array
from deapcta.problems.finding import find_problem
from deapcta.problems.problem import Problem
from deapcta.problems.robots import RobotProblem
from deapcta.studies.batch import Batch, uncovered
from deapcta.studies.host_traces import HostTraces
from deapcta.studies.jobs import Job, Progress, Source
from deapcta.studies.run import Run
from deapcta.studies.settings import Settings

_one_job_at_a_time = threading.Lock()  # stock operators share the process's `random`


def advance(job: Job) -> Progress:
    with _worker(job.source, job.settings, job.threads) as problem:
        if not isinstance(problem, RobotProblem) or uncovered(problem, {job.label: job.method}):
            return Run(job, problem).advance(job.seconds)
        first = None if job.checkpoint else Run(job, problem).advance(0)
        if first and (not job.seconds or job.settings.is_done(0, first.checkpoint.best)):
            return first
        job = replace(job, checkpoint=first.checkpoint) if first else job
        (progress,) = Batch([job], problem, HostTraces(problem.simulator, job.settings.population)).advance()
        return progress._replace(rows=np.concatenate([first.rows, progress.rows])) if first else progress


def evaluate_chunk(source: Source, settings: Settings, chunk: tuple[list[Array], Sequence[int]]) -> Any:
    """Returns the outcomes, and the seconds that they took."""
    with _worker(source, settings, 1) as problem:
        began, (genomes, seeds) = time.perf_counter(), chunk
        try:
            outcomes = problem.evaluate_batch([problem.individual_from(genome) for genome in genomes], seeds)
        except (Exception, SystemExit) as error:  # as text, since not every error survives the trip back
            raise DeapctaError(describe(error)) from error
        return outcomes, time.perf_counter() - began


@contextmanager
def _worker(source: Source, settings: Settings, threads: int) -> Iterator[Problem]:
    with _one_job_at_a_time:
        problem = _problem(source, settings.engine)
        with _thread_pools().limit(limits=1):
            if isinstance(problem, RobotProblem):
                problem.simulator.threads = threads
            yield problem


@lru_cache(maxsize=2)
def _problem(source: Source, engine: Any) -> Problem:
    return source if isinstance(source, Problem) else find_problem(source, engine)


@cache
def _thread_pools() -> ThreadpoolController:
    gc.freeze()  # or each full collection walks all that Numba has imported
    return ThreadpoolController()
