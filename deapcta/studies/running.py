"""Starting, resuming or extending a study."""

import os
import platform
from collections.abc import Sequence
from concurrent.futures import Executor
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from numpy.typing import ArrayLike
from pydantic import ValidationError

from deapcta.core.errors import DeapctaError, explain
from deapcta.core.files import safe_name
from deapcta.evolution.catalogue import MethodLike, canonical, make_method, split_methods
from deapcta.problems.finding import ProblemLike, find_problem, find_task, is_reference
from deapcta.problems.problem import Problem
from deapcta.problems.robots import RobotProblem
from deapcta.simulation.simulator import EngineName
from deapcta.studies.checkpoints import parted
from deapcta.studies.checks import check_fit, check_same_evaluator
from deapcta.studies.coordinator import Coordinator, RunState
from deapcta.studies.edits import code_digest
from deapcta.studies.folder import Folder, RunFiles, checksum, start_arrays
from deapcta.studies.jobs import Job, Source
from deapcta.studies.results import Study
from deapcta.studies.run import Run
from deapcta.studies.settings import DEFAULT_METHODS, Settings, code_key
from deapcta.studies.together import Together
from deapcta.studies.workers import open_workers

INHERITED = {"population", "seed", "start", "runs", "generations", "keep_going"}


def run_study(
    task: ProblemLike,
    out: str | os.PathLike[str] | None = None,
    *,
    methods: str | Sequence[MethodLike] | None = None,
    runs: int | None = None,
    generations: int | None = None,
    population: int | None = None,
    seed: int | None = None,
    engine: EngineName | None = None,
    network: Literal["elman", "graph"] | None = None,
    changes: dict[str, Any] | None = None,
    keep_going: bool | None = None,
    start_from: Sequence[ArrayLike] | None = None,
    edited: Literal["redo", "keep"] | None = None,
    device: Literal["cpu", "cuda"] | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    scheduler: str | None = None,
    quiet: bool = False,
    command: str | None = None,
) -> Study:
    """Run a study in the folder `out`, or resume or extend the one there. This is `deapcta run`.

    A setting that is None keeps its stored value, or has its default. Worker processes import the
    calling script, so call this under `if __name__ == "__main__":`.

    Args:
        changes: to the task's fields, as for `Task.changed`.
        start_from: genomes that every run starts from. Random ones fill the rest of the population.
        edited: whether to redo or keep the runs of a method whose code has changed. By default it is an error.
        executor: runs the jobs, in place of local processes.
        scheduler: the address of a Dask scheduler.
        command: recorded in the study, as what made it.
    """
    found = find_task(task, changes, network)
    folder = Folder(out or Path("results", safe_name(found.name)))
    folder.check_is_usable()
    stored = folder.read_settings() if folder.holds_study() else None
    engine = engine or (stored.engine if stored else "kinematic")
    problem = find_problem(found, engine)

    chosen = _stored_methods(stored) if stored and methods is None else _by_label(methods)
    start = parted(**start_arrays(start_from)) if start_from is not None else []
    given: dict[str, Any] = {"runs": runs, "generations": generations, "population": population, "seed": seed}
    given |= {"keep_going": keep_going, "start": checksum(start_arrays(start)) if start else None}
    asked = _settings(problem, stored, chosen, engine=engine, commands=command and (command,), **given)

    def grown(stored: Settings) -> Settings:
        forgotten = stored.edited_in(asked) if edited in ("redo", "keep") else []
        return stored.forgetting(forgotten, defaults_too=edited == "redo").extended_by(asked, folder.path)

    if stored:
        grown(stored)
    if asked.start and not start:
        start = folder.read_start()
    if len(start) > asked.population:
        raise DeapctaError(f"there are {len(start)} genomes to start from, but the population is {asked.population}")
    if start:
        problem.check(start)

    source: Source = problem.task if isinstance(problem, RobotProblem) else str(task) if is_reference(task) else problem
    jobs = [Job(source, asked, label, chosen[label], run, start=start) for label, run in asked.all_runs()]
    if device not in (None, "cpu", "cuda"):
        raise DeapctaError(f"no device named '{device}'. The devices are cpu and cuda")
    if device == "cuda" and (workers or executor or scheduler):
        raise DeapctaError("device cuda uses this machine's GPU, and takes no workers or scheduler")
    together = Together(problem, asked.population, chosen) if device == "cuda" else None
    with open_workers(1 if together else workers, executor, scheduler) as pool:
        trial = Run(jobs[0], problem)
        pair, evaluation_seconds = trial.try_out()
        check_fit(trial, pair, chosen)
        if stored and not stored.is_robot_task:
            check_same_evaluator(problem, Study(folder.path))
        pool.check_can_send((source, chosen))
        with folder.locked():
            stored = folder.read_settings() if folder.holds_study() else asked
            settings = grown(stored)
            for label in stored.edited_in(asked) if edited == "redo" else ():
                folder.set_aside(label)
            folder.write_settings(settings)
            if start_from is not None:
                folder.write_start(start)
            states = [RunState.read(job, RunFiles(folder, asked, job.label, job.run)) for job in jobs]
            coordinator = Coordinator(states, problem, evaluation_seconds, quiet)
            coordinator.finish_together(together) if together else coordinator.finish(pool)
    return Study(folder.path)


def _stored_methods(stored: Settings) -> dict[str, MethodLike]:
    try:
        return _by_label(stored.methods)
    except DeapctaError as error:
        raise DeapctaError(
            "a method of the study cannot be made from its name. Resume from the script that gave it, "
            f"name the others with --methods, or take it out with `deapcta drop`. The fault: {error}"
        ) from error


def _by_label(methods: str | Sequence[MethodLike] | None) -> dict[str, MethodLike]:
    methods = DEFAULT_METHODS if methods is None else methods
    listed: Sequence[MethodLike] = split_methods(methods) if isinstance(methods, str) else methods
    labels = [canonical(method) if isinstance(method, str) else make_method(method).label for method in listed]
    for label in labels:
        if labels.count(label) > 1:
            raise DeapctaError(f"method {label} is listed twice")
        if label[0] in "=+-@":  # a spreadsheet would run it as a formula
            raise DeapctaError(f"a method's name cannot start with {label[0]}")
    return dict(zip(labels, listed, strict=True))


def _settings(problem: Problem, stored: Settings | None, chosen: dict[str, MethodLike], **given: Any) -> Settings:
    fields = stored.model_dump(include=INHERITED) if stored else {}
    fields |= {name: value for name, value in given.items() if value is not None}
    fields |= {name: getattr(problem, name) for name in ("name", "sign", "target", "milestone", "subgoals")}
    versions = {name: version(name) for name in ("deapcta", "deap", "numpy", "numba")}
    made = {label: make_method(method) for label, method in chosen.items()}
    versions |= {code_key(label): digest for label, method in made.items() if (digest := code_digest(method))}
    try:
        return Settings(
            **fields,
            methods=tuple(made),
            method_settings={label: method.spelled_settings() for label, method in made.items()},
            task=problem.description(),
            is_robot_task=isinstance(problem, RobotProblem),
            versions={"python": platform.python_version(), **versions},
        )
    except ValidationError as error:
        raise explain(error, "the study's settings") from None
