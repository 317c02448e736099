"""Starting, resuming or extending a study."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain
from typing import Any, Literal

from deapcta.algorithms.catalogue import AlgorithmLike
from deapcta.core.chunks import CHUNKS_PER_WORKER
from deapcta.core.errors import DeapctaError, WorkerLostError, naming
from deapcta.core.genomes import Genome
from deapcta.problems.finding import ProblemLike
from deapcta.simulation.simulator import EngineName
from deapcta.studies.held_out import store_held_out
from deapcta.studies.plan import fit_runs, planned, remove_outgrown_versions, with_finished
from deapcta.studies.request import Request, request_for
from deapcta.studies.results import Study
from deapcta.studies.resuming import Edits
from deapcta.studies.scheduling.coordinator import Coordinator, RunState, Shared
from deapcta.studies.scheduling.gpu_runner import GpuRunner
from deapcta.studies.scheduling.jobs import Job
from deapcta.studies.scheduling.slices import Spread
from deapcta.studies.scheduling.workers import Workers, open_workers
from deapcta.studies.settings import Settings
from deapcta.studies.storage.run_files import RunFiles
from deapcta.studies.trial import Trial, check_workers_agree, try_out
from deapcta.tasks.schema import NetworkKind


def run_study(
    task: ProblemLike,
    out: str | os.PathLike[str] | None = None,
    *,
    methods: str | Sequence[AlgorithmLike] | None = None,
    runs: int | None = None,
    generations: int | None = None,
    population: int | None = None,
    seed: int | None = None,
    engine: EngineName | None = None,
    network: NetworkKind | None = None,
    changes: dict[str, Any] | None = None,
    keep_going: bool | None = None,
    start_from: Sequence[Genome] | None = None,
    cells: int | None = None,
    edited: Literal["redo", "keep"] | None = None,
    device: Literal["cpu", "cuda"] | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    scheduler: str | None = None,
    quiet: bool = False,
    command: str | None = None,
) -> Study:
    """Run a study, or resume or extend one. This is `deapcta run`, without the report.

    A setting that is None keeps its stored value, or has its default. Worker processes import the
    calling script, so call this under `if __name__ == "__main__":`.

    Args:
        task: a built-in name, a TOML file, a `module:object`, a `Task`, a `World`, a `Problem` or a toolbox.
        out: the study's folder, by default `results/<task>`.
        methods: methods and algorithms, as names or objects, by default `cta` and `bdo`.
        runs, generations: of each method, by default 10 and 1000.
        population: the evaluations in a generation, by default 200. Generation 0 has twice as many.
        seed: with the method and the run's number, it decides every random draw. It is 1 by default.
        engine, network: the simulator, and the kind of network in place of the task's own.
        changes: to the task's fields, as for `Task.changed`.
        keep_going: whether a run goes on once it has reached the target.
        start_from: genomes that every run starts from. Random ones fill the rest of the population.
        cells: records coverage and QD-score for every method, on a grid of about this many cells.
        edited: whether to redo or keep runs whose code has changed. By default that is an error.
        device: `cuda` advances all runs together on a GPU, while the workers vary and select.
        workers: how many local processes, by default one for each core.
        executor: runs the jobs, in place of local processes.
        scheduler: the address of a Dask scheduler.
        quiet: whether to show no progress bar.
        command: recorded in the study, as what made it.

    Returns:
        The study, with all that was asked for finished.

    Raises:
        DeapctaError: if a setting is wrong, the folder holds another study, or the user's code fails.
            All work up to the last checkpoint is kept.
    """
    sizes = {"runs": runs, "generations": generations, "population": population, "keep_going": keep_going}
    request = request_for(
        task, out, methods, engine, network, changes, start_from, edited, command, seed=seed, cells=cells, **sizes
    )
    return run_requests([request], device, workers, executor, scheduler, quiet)[0]


def run_requests(
    requests: Sequence[Request],
    device: str | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    scheduler: str | None = None,
    quiet: bool = False,
    before_writing: Callable[[], None] = lambda: None,
) -> list[Study]:
    """Run studies with one queue of workers. All are tried out before any is written to."""
    if device not in (None, "cpu", "cuda"):
        raise DeapctaError(f"device is cpu or cuda, not {device}")
    if device == "cuda" and (executor or scheduler):
        raise DeapctaError("device cuda uses this machine's GPU, and takes no executor or scheduler")
    names = [request.folder.path.name if len(requests) > 1 else "" for request in requests]
    with open_workers(workers, executor, scheduler) as pool, ExitStack() as locks:
        tried, plans = [], []
        for request, name in zip(requests, names, strict=True):
            with naming(name):
                tried.append(_tried_out(request.jobs, name, pool, device))
        before_writing()
        for request, (trial, _) in zip(requests, tried, strict=True):
            locks.enter_context(request.folder.locked())
            plans.append(_prepare(request, trial))
        states = [_states(request, shared) for request, (_, shared) in zip(requests, tried, strict=True)]
        with _undoing_failed_starts(requests):
            coordinator = Coordinator(chain.from_iterable(states), quiet)
            coordinator.finish_on_gpu(pool) if device == "cuda" else coordinator.finish(pool)
        return list(map(_finish, requests, plans, states))


def _tried_out(jobs: Sequence[Job], name: str, pool: Workers, device: str | None) -> tuple[Trial, Shared]:
    gpu = GpuRunner(jobs) if device == "cuda" else None
    if pool.are_elsewhere and (jobs[0].program.problem.is_users or not name):
        jobs[0].program.pickled  # noqa: B018 (so that what cannot be sent is refused now)
    trial = try_out(jobs, Spread(pool.map, CHUNKS_PER_WORKER * pool.count()) if pool.count() > 1 else None)
    check_workers_agree(jobs, trial, pool)
    return trial, Shared(name, trial.evaluation_seconds, gpu)


def _prepare(request: Request, trial: Trial) -> Settings:
    """Bring the folder in line with what is asked, or refuse. Returns its settings."""
    folder, jobs, edited = request
    plan = asked = jobs[0].settings.model_copy(update={"digests": trial.digests})
    if folder.holds_results():
        study = Study(folder.path)
        study.settings.check_same(asked, folder.path, are_defaults_free=edited == "redo")
        plan = planned(study, asked)
        Edits(folder, study.settings, jobs, trial).settle(edited)
        fit_runs(folder, study.settings, plan)
    folder.write_settings(plan)
    if jobs[0].start:
        folder.write_start(jobs[0].start)
    return plan


def _states(request: Request, shared: Shared) -> list[RunState]:
    asked = request.jobs[0].settings
    return [
        RunState.read(replace(job, run=run), RunFiles(request.folder, asked, job.label, run), shared)
        for job in request.jobs
        for run in range(asked.runs)
    ]


@contextmanager
def _undoing_failed_starts(requests: Sequence[Request]) -> Iterator[None]:
    """So that the corrected command inherits nothing from this one."""
    try:
        yield
    except DeapctaError as error:
        for folder, *_ in () if isinstance(error, WorkerLostError) else requests:
            if not (folder.path / "runs").exists():
                folder.clear()
        raise


def _finish(request: Request, plan: Settings, states: Sequence[RunState]) -> Study:
    folder, (job, *_), _ = request
    folder.write_settings(with_finished(plan, job.settings, (state.generation for state in states)))
    for state in states:
        remove_outgrown_versions(state.files, plan, state.generation)
    study = Study(folder.path)
    study.program = job.program  # its world and its methods may have no names that can be imported
    store_held_out(study, job.program.problem)
    return study
