"""Trying a study out before it writes anything. This finds faults early, and compiles once for all local workers."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from deapcta.core.errors import DeapctaError, WorkerLostError
from deapcta.core.memory import check_memory
from deapcta.core.traces import SampledTrace
from deapcta.evolution.backend import Batch
from deapcta.evolution.labelled import Labelled, runs_users_code
from deapcta.studies.rehearsal import KEY, SAMPLE, digest, rehearse_algorithm, rehearse_problem
from deapcta.studies.scheduling.jobs import Job, Program
from deapcta.studies.scheduling.slices import Slice, Spread, one_thread_for_libraries, sample_every_of
from deapcta.studies.scheduling.workers import Workers
from deapcta.studies.settings import Settings
from deapcta.tasks.schema import AnyTask

COPIES_OF_A_GENERATION = 5  # at most: parents, offspring, the engine's batch, and the first two side by side
CHILDREN_REHEARSED = 256
GENERATIONS_REHEARSED = 3
SLOW_SECONDS = 0.05  # for an evaluation. With a slower one, the workers help


class Trial(NamedTuple):
    """`digests` are by part of the problem, or by method. `spread` is for further checks."""

    digests: dict[str, str]
    evaluation_seconds: float
    spread: Spread | None


def try_out(jobs: Sequence[Job], spread: Spread | None) -> Trial:
    """`jobs` has one for each method."""
    for job in {sample_every_of(_small(job, None).runs[0]): job for job in reversed(jobs)}.values():
        _check_memory(job)
    seconds = _seconds_for_one(jobs[0])
    spread = spread if seconds > SLOW_SECONDS else None
    return Trial(all_digests(jobs, spread), seconds * jobs[0].settings.population, spread)


def all_digests(jobs: Sequence[Job], spread: Spread | None = None) -> dict[str, str]:
    digests = problem_digests(jobs[0], spread)
    for job in jobs:
        digests |= method_digests(job, spread)
    return digests


def check_workers_agree(jobs: Sequence[Job], trial: Trial, workers: Workers) -> None:
    """Workers import modules afresh, while a notebook keeps what it has imported."""
    if trial.digests and workers.are_elsewhere and not trial.spread:
        (theirs,) = workers.map(all_digests, [jobs])
        differing = [part for part, text in trial.digests.items() if theirs.get(part, text) != text]
        if differing and all_digests(jobs)[differing[0]] == trial.digests[differing[0]]:
            raise DeapctaError(
                f"{differing[0]} is not the same on a worker as here. If a module has been edited since it was "
                "imported, reload it or restart Python. On a cluster, give every host the same files"
            )


def check_is_the_studys(task: AnyTask, settings: Settings) -> None:
    """Or another world's pictures would bear the study's scores."""
    job = Job(
        Program(task, settings.engine, {"fitness": "fitness"}),
        settings.model_copy(update={"cells": None}),
        "fitness",
        0,
    )
    if problem_digests(job, None)["the evaluator"] != settings.digests.get("the evaluator"):
        raise DeapctaError(f"the world {task.name} has been edited since the study was run")


def problem_digests(job: Job, spread: Spread | None) -> dict[str, str]:
    if not (problem := job.program.problem).is_users:
        return {}
    tried = _small(job, spread)
    with tried.naming_failures(), one_thread_for_libraries():
        sample = tried.runs[0].space.pack(problem.first_individuals(KEY, SAMPLE))
        digests = rehearse_problem(tried.runs[0], tried.backend, problem, sample, CHILDREN_REHEARSED)
    digests["the setting `noisy`"] = str(problem.is_noisy)
    if job.settings.cells and (bounds := problem.descriptor_bounds):
        digests["the range of the descriptor"] = digest([bounds.low, bounds.up])
    if hasattr(problem.parts, "diversify"):  # it brings its own selection, which every method then uses
        program = Program(job.program.source, job.program.engine, {"random": "random"})
        program.problem = problem
        with suppress(DeapctaError):  # its fitness may have too few weights
            (digests["the selection"],) = _rehearsed(
                _small(replace(job, program=program, label="random"), spread)
            ).values()
    return digests


def method_digests(job: Job, spread: Spread | None) -> dict[str, str]:
    try:
        return _rehearsed(_small(job, spread))
    except WorkerLostError:
        raise
    except DeapctaError:  # a user's method may need a whole group, and a few individuals may all be infeasible
        if not (job.program.problem.is_users or runs_users_code(_small(job, spread).runs[0].algorithm)):
            raise
        return _rehearsed(Slice([replace(job, start=())], spread))


def _small(job: Job, spread: Spread | None) -> Slice:
    settings = job.settings.model_copy(update={"population": min(job.settings.population, SAMPLE // 2)})
    return Slice([replace(job, settings=settings, start=())], spread)


def _seconds_for_one(job: Job) -> float:
    tried, problem = _small(job, None), job.program.problem
    count = SAMPLE if problem.threaded else 1  # one genome would leave a vector's lanes empty
    with tried.naming_failures():
        tried.backend.evaluate(
            [Batch(tried.runs[0].space.pack(problem.first_individuals(KEY, count)), np.arange(count))]
        )
    return tried.backend.seconds / count


def _check_memory(job: Job) -> None:
    tried, population = _small(job, None), job.settings.population
    with tried.naming_failures():
        first = tried.runs[0].space.pack(tried.problem.first_individuals(KEY, 1))
        (group,) = tried.backend.evaluate([Batch(first, np.arange(1))])
    if trace := group.outcomes[0].trace:
        size = trace.words.nbytes + (trace.samples.nbytes if isinstance(trace, SampledTrace) else 0)
        check_memory(COPIES_OF_A_GENERATION * population * size, f"the traces of a population of {population}")


def _rehearsed(tried: Slice) -> dict[str, str]:
    (job,), (run,) = tried.jobs, tried.runs
    subject = getattr(run.algorithm, "method", run.algorithm)
    before = _attributes(subject)
    with tried.naming_failures(), one_thread_for_libraries():
        text = rehearse_algorithm(run, tried.backend, tried.problem, GENERATIONS_REHEARSED)
    for name, value in _attributes(subject).items():
        if value != before.get(name):
            raise DeapctaError(f"{job.label} changes self.{name}, which a checkpoint would lose: keep it in the state")
    is_users = runs_users_code(run.algorithm) or tried.problem.is_users
    return {f"the code of {job.label}": text} if is_users else {}


def _attributes(subject: Labelled) -> dict[str, str]:
    if not runs_users_code(subject):
        return {}
    attributes = vars(subject) | (subject.__pydantic_private__ or {})
    with np.printoptions(threshold=sys.maxsize, floatmode="unique"):
        return {name: repr(value) for name, value in attributes.items() if name not in ("_state", "_space", "_archive")}
