"""Starting, resuming or extending a study."""

import os
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from deapcta.algorithms.catalogue import AlgorithmLike
from deapcta.core.chunks import CHUNKS_PER_WORKER
from deapcta.core.errors import DeapctaError, WorkerLostError
from deapcta.core.files import safe_name
from deapcta.core.genomes import Genome
from deapcta.problems.finding import ProblemLike, find_problem, find_task, is_reference, with_network
from deapcta.problems.simulated import SimulatedProblem
from deapcta.simulation.simulator import EngineName
from deapcta.studies.asking import asked_settings, methods_by_label, stored_changes
from deapcta.studies.plan import fit_runs, planned, remove_outgrown_versions, with_finished
from deapcta.studies.results import Study
from deapcta.studies.resuming import Edits
from deapcta.studies.scheduling.coordinator import Coordinator, RunState
from deapcta.studies.scheduling.gpu_runner import GpuRunner
from deapcta.studies.scheduling.jobs import Job, Program
from deapcta.studies.scheduling.slices import Spread
from deapcta.studies.scheduling.workers import Workers, open_workers
from deapcta.studies.settings import Settings
from deapcta.studies.storage.arrays import checksum
from deapcta.studies.storage.folder import Folder, start_arrays
from deapcta.studies.storage.run_files import RunFiles
from deapcta.studies.trial import Trial, check_workers_agree, try_out
from deapcta.tasks.schema import NetworkKind
from deapcta.worlds.sections import merged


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
        device: `cuda` advances all runs together on a GPU.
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
    if device not in (None, "cpu", "cuda") or edited not in (None, "redo", "keep"):
        raise DeapctaError(f"device is cpu or cuda, and edited is redo or keep, unlike {device} and {edited}")
    if device == "cuda" and (workers or executor or scheduler):
        raise DeapctaError("device cuda uses this machine's GPU, and takes no workers or scheduler")
    changes, named = with_network(changes, network), find_task(task)
    folder = Folder(out or Path("results", safe_name(changes.get("name", named.name))))
    folder.check_is_usable()
    stored = folder.read_settings() if folder.holds_study() else None
    changes = merged(stored_changes(stored, task, named.name), changes)
    engine = engine or (stored.engine if stored else "kinematic")
    problem = find_problem(find_task(named, changes), engine)

    chosen = methods_by_label(methods, stored)
    start = [] if start_from is None else [problem.genome_of(genome) for genome in start_from]
    start = [np.asarray(genome) if problem.is_vector and isinstance(genome, Sequence) else genome for genome in start]
    given: dict[str, Any] = {"runs": runs, "generations": generations, "population": population, "seed": seed}
    given |= {"keep_going": keep_going, "start": checksum(start_arrays(start)) if start else None, "cells": cells}
    asked = asked_settings(
        problem, stored, chosen, engine=engine, changes=changes, commands=command and (command,), **given
    )
    if stored and folder.holds_results():
        stored.check_same(asked, folder.path, are_defaults_free=edited == "redo")
    if asked.start and not start:
        start = folder.read_start()
    if len(start) > asked.population:
        raise DeapctaError(f"there are {len(start)} genomes to start from, but the population is {asked.population}")
    if start:
        problem.check(start)

    is_importable = is_reference(task) and not changes
    source = problem.task if isinstance(problem, SimulatedProblem) else str(task) if is_importable else problem
    program = Program(source, engine, chosen)
    program.problem = problem
    jobs = [Job(program, asked, label, 0, start=start) for label in chosen]
    gpu = GpuRunner(jobs) if device == "cuda" else None
    with open_workers(1 if gpu else workers, executor, scheduler) as pool:
        if pool.are_elsewhere:
            program.pickled  # noqa: B018 (so that what cannot be sent is refused now)
        trial = try_out(jobs, Spread(pool.map, CHUNKS_PER_WORKER * pool.count()) if pool.count() > 1 else None)
        check_workers_agree(jobs, trial, pool)
        with folder.locked():
            plan = _prepare(folder, jobs, trial, edited)
            _finish(folder, plan, jobs, trial, gpu or pool, quiet)
    study = Study(folder.path)
    if isinstance(problem, SimulatedProblem):
        study.task = problem.task  # its world may have no name that can be imported
    return study


def _prepare(folder: Folder, jobs: Sequence[Job], trial: Trial, edited: str | None) -> Settings:
    """Bring the folder in line with what is asked, or refuse. Returns its settings."""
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


def _finish(
    folder: Folder, plan: Settings, jobs: Sequence[Job], trial: Trial, where: GpuRunner | Workers, quiet: bool
) -> None:
    asked = jobs[0].settings
    states = [
        RunState.read(replace(job, run=run), RunFiles(folder, asked, job.label, run))
        for job in jobs
        for run in range(asked.runs)
    ]
    coordinator = Coordinator(states, trial.evaluation_seconds, quiet)
    try:
        coordinator.finish_on_gpu(where) if isinstance(where, GpuRunner) else coordinator.finish(where)
    except DeapctaError as error:
        # So that the corrected command inherits nothing from this one.
        if not isinstance(error, WorkerLostError) and not (folder.path / "runs").exists():
            folder.clear()
        raise
    folder.write_settings(with_finished(plan, asked, (state.generation for state in states)))
    for state in states:
        remove_outgrown_versions(state.files, plan, state.generation)
