"""What a command asks for, as settings. Whatever it leaves out keeps its stored value."""

import platform
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from pydantic import ValidationError

from deapcta.algorithms.catalogue import AlgorithmLike, label_of, make_algorithm
from deapcta.core.errors import DeapctaError, explain
from deapcta.methods.catalogue import split_methods
from deapcta.problems.finding import ProblemLike
from deapcta.problems.problem import Problem
from deapcta.problems.simulated import SimulatedProblem
from deapcta.studies.settings import DEFAULT_METHODS, Settings
from deapcta.tasks.loading import builtin_tasks

INHERITED = {"population", "seed", "start", "cells", "runs", "generations", "keep_going"}


def stored_changes(stored: Settings | None, task: ProblemLike, name: str) -> dict[str, Any]:
    """The changes that a study made to the task of this name."""
    if not (stored and (name == stored.name or "name" in stored.changes)):
        return {}
    is_builtin = isinstance(task, str) and task.lower() in builtin_tasks()
    # Format 1 does not say. But a built-in task is never edited, so whatever differs from it was a change.
    return stored.task if stored.format == 1 and is_builtin else stored.changes


def methods_by_label(
    methods: str | Sequence[AlgorithmLike] | None, stored: Settings | None
) -> dict[str, AlgorithmLike]:
    if methods is None and stored:
        try:
            return methods_by_label(stored.methods, None)
        except DeapctaError as error:
            raise DeapctaError(
                "a method of the study cannot be made from its name. Resume from the script that gave it, "
                f"name the others with --methods, or take it out with `deapcta drop`. The fault: {error}"
            ) from error
    methods = DEFAULT_METHODS if methods is None else methods
    listed: Sequence[AlgorithmLike] = split_methods(methods) if isinstance(methods, str) else methods
    labels = [label_of(method) for method in listed]
    for label in labels:
        if labels.count(label) > 1:
            raise DeapctaError(f"method {label} is listed twice")
        if label[0] in "=+-@":  # a spreadsheet would run it as a formula
            raise DeapctaError(f"a method's name cannot start with {label[0]}")
    return dict(zip(labels, listed, strict=True))


def asked_settings(
    problem: Problem, stored: Settings | None, methods: dict[str, AlgorithmLike], **given: Any
) -> Settings:
    fields = stored.model_dump(include=INHERITED) if stored else {}
    fields |= {name: value for name, value in given.items() if value is not None}
    fields |= {name: getattr(problem, name) for name in ("name", "sign", "target", "milestone", "subgoals")}
    versions = {name: version(name) for name in ("deapcta", "deap", "numpy", "numba")}
    try:
        return Settings(
            **fields,
            methods=tuple(methods),
            method_settings={label: make_algorithm(named).spelled_settings() for label, named in methods.items()},
            task=problem.description(),
            is_robot_task=isinstance(problem, SimulatedProblem),
            versions={"python": platform.python_version(), **versions},
        )
    except ValidationError as error:
        raise explain(error, "the study's settings") from None
