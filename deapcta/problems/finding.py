"""From whatever a user calls a task to a problem, and to a toolbox."""

import os
import re
from copy import copy
from typing import Any

from deap.base import Toolbox
from pydantic import ValidationError

from deapcta.core.errors import DeapctaError, explain
from deapcta.core.lookup import find_object
from deapcta.methods.catalogue import MethodLike
from deapcta.problems.problem import UNNAMED, Problem
from deapcta.problems.simulated import SimulatedProblem
from deapcta.simulation.simulator import EngineName
from deapcta.tasks.loading import TaskLike, is_world, load_task
from deapcta.tasks.schema import AnyTask, NetworkKind
from deapcta.worlds.sections import merged

type ProblemLike = TaskLike | Problem | Toolbox


def is_reference(task: object) -> bool:
    return isinstance(task, str) and re.fullmatch(r"[\w./-]{2,}:[\w.]+|\w:\w+", task) is not None


def with_network(changes: dict[str, Any] | None, network: str | None) -> dict[str, Any]:
    return merged(changes or {}, {"network": {"kind": network}} if network else {})


def find_task(task: ProblemLike, changes: dict[str, Any] | None = None, network: str | None = None) -> Any:
    """Resolve a built-in name, a TOML file, a `module:object` or an object to a task or a problem, and change it."""
    changes, found = with_network(changes, network), find_object(str(task)) if is_reference(task) else task
    if isinstance(found, Problem | Toolbox):
        found = copy(found) if isinstance(found, Problem) else Problem(toolbox=found)
        if found.name == UNNAMED and isinstance(task, str):
            found.name = task
    elif not (isinstance(found, AnyTask | str | os.PathLike) or is_world(found)):
        raise DeapctaError(f"{task} is a {type(found).__name__}, not a deapcta.Task, World or Problem, or a toolbox")
    elif str(task).endswith(".py"):
        raise DeapctaError(f"say which object in {task} is the task, as in {str(task).removesuffix('.py')}:toolbox")
    else:
        found = load_task(found, str(task) if is_reference(task) else "")
    try:
        return found.changed(**changes) if changes else found
    except ValidationError as error:
        raise explain(error, f"{found.name}, as changed") from None


def find_problem(task: ProblemLike, engine: EngineName = "kinematic") -> Problem:
    found = find_task(task)
    if isinstance(found, AnyTask):
        return SimulatedProblem(found, engine)
    if engine != "kinematic":
        raise DeapctaError(f"{found.name} has its own evaluator, so it has no engine to choose")
    return found


def make_toolbox(
    task: ProblemLike,
    method: MethodLike = "cta",
    seed: int | None = None,
    *,
    run: int = 0,
    network: NetworkKind | None = None,
    engine: EngineName = "kinematic",
) -> Toolbox:
    """An ordinary DEAP toolbox for `eaDiversity`. Any part can be registered anew.

    Args:
        task: a built-in name, a TOML file, a `module:object`, a `Task`, a `World`, a `Problem` or a toolbox.
        method: a name with any settings, a `Method`, or a function of the group.
        seed, run: with these, it evolves exactly what that run of `deapcta run` does. With no seed, its
            random numbers come from `random`.
        network: in place of the task's own.
        engine: the simulator of a robot task.

    Returns:
        A toolbox with `individual`, `population`, `mutate`, `evaluate_batch` or `evaluate`, `diversify`,
        `select_parents` and `select`.

    Raises:
        DeapctaError: if the task or the method cannot be found, or is not valid.
    """
    return find_problem(find_task(task, network=network), engine).toolbox(method, seed, run)
