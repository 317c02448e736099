"""Making a toolbox ready for diversity."""

import sys
from typing import Any

from deap.base import Toolbox

from deapcta.core.errors import DeapctaError
from deapcta.core.randomness import derive_key
from deapcta.evolution.selection import selParents, selSurvivors
from deapcta.methods.catalogue import MethodLike, make_method


class DiversityToolbox(Toolbox):
    """Stops DEAP's own loops, which would never call `diversify`. The first thing that each asks for is `map`."""

    @property
    def map(self) -> Any:
        caller = sys._getframe(1)
        if caller.f_globals.get("__name__") == "deap.algorithms":
            raise DeapctaError(
                f"{caller.f_code.co_name} scores each individual once and alone, so it cannot reward diversity. "
                "Call deapcta.eaDiversity(population, toolbox, ngen, cxpb=..., mutpb=..., lambda_=...) instead"
            )
        return self.__dict__["map"]

    @map.setter
    def map(self, function: Any) -> None:
        self.__dict__["map"] = function

    @map.deleter
    def map(self) -> None:
        del self.__dict__["map"]


def add_diversity(toolbox: Toolbox, method: MethodLike = "cta", seed: int | None = None, run: int = 0) -> Toolbox:
    """Make a toolbox ready for `eaDiversity`, by registering `diversify`, `select_parents` and `select`.

    Args:
        toolbox: has `evaluate` and `mutate`, and perhaps `mate`. It is changed in place.
        method: a name with any settings, a `Method`, or a function of the group.
        seed, run: decide the loop's random numbers. With no seed they come from `random`, as in DEAP.

    Returns:
        The toolbox.

    Raises:
        DeapctaError: if there is no such method, or a setting is wrong.
    """
    toolbox.diversify = make_method(method)
    toolbox.register("select_parents", selParents)
    toolbox.register("select", selSurvivors)
    toolbox.key = None if seed is None else derive_key(seed, toolbox.diversify.label, run)
    toolbox.replicates = 0
    if type(toolbox) is Toolbox:
        toolbox.__class__ = DiversityToolbox
    return toolbox


def is_noisy(toolbox: Toolbox) -> bool | None:
    """Whether a genome's score varies between evaluations, if the user or our simulator says."""
    evaluator = getattr(toolbox, "evaluate", None) or getattr(toolbox, "evaluate_batch", None)
    return getattr(toolbox, "noisy", getattr(evaluator, "noisy", None))
