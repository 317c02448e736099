"""From whatever a user calls a task to a problem, and to a toolbox."""

import os
import re
from typing import Any, Literal

from deap.base import Toolbox
from pydantic import ValidationError

from deapcta.core.errors import DeapctaError, explain
from deapcta.core.lookup import find_object
from deapcta.evolution.catalogue import MethodLike
from deapcta.problems.problem import Problem
from deapcta.problems.robots import RobotProblem
from deapcta.simulation.simulator import EngineName
from deapcta.tasks.loading import TaskLike, load_task
from deapcta.tasks.schema import Task

ProblemLike = TaskLike | Problem | Toolbox


def is_reference(task: object) -> bool:
    return isinstance(task, str) and re.fullmatch(r"[\w./-]{2,}:[\w.]+|\w:\w+", task) is not None


def find_problem(
    task: ProblemLike, engine: EngineName = "kinematic", changes: dict[str, Any] | None = None
) -> Problem:
    """Resolve a built-in name, a TOML file, a `module:object` or an object. `changes` go to `Task.changed`."""
    found = find_object(str(task)) if is_reference(task) else task
    if isinstance(found, Toolbox):
        found = Problem(toolbox=found)
    if isinstance(found, Problem):
        if changes or engine != "kinematic":
            raise DeapctaError(f"{task} has its own evaluator, so an engine, a network or task fields cannot be set")
        return found
    if not isinstance(found, Task | str | os.PathLike):
        raise DeapctaError(f"{task} is a {type(found).__name__}, not a deapcta.Task, a deapcta.Problem or a toolbox")
    found = load_task(found)
    try:
        return RobotProblem(found.changed(**changes) if changes else found, engine)
    except ValidationError as error:
        raise explain(error, f"{found.name}, as changed") from None


def make_toolbox(
    task: ProblemLike,
    method: MethodLike = "cta",
    seed: int | None = None,
    *,
    run: int = 0,
    network: Literal["elman", "graph"] | None = None,
    engine: EngineName = "kinematic",
) -> Toolbox:
    """An ordinary DEAP toolbox for `eaDiversity`. Any part can be registered anew.

    It has `individual`, `population`, `mutate`, `evaluate_batch`, `diversify`, `select_parents` and
    `select`. With the same seed and run, it evolves exactly what `deapcta run` does.
    """
    changes = {"network": {"kind": network}} if network else None
    return find_problem(task, engine, changes).toolbox(method, seed, run)
