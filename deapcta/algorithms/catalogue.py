"""Whatever `--methods` can name, as an algorithm. A method runs under NSGA-II."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

from deapcta.algorithms.aurora import Aurora
from deapcta.algorithms.cma_es import CMAES
from deapcta.algorithms.dns import DominatedNovelty
from deapcta.algorithms.map_elites import MapElites
from deapcta.algorithms.nsga2 import NSGA2
from deapcta.core.errors import DeapctaError
from deapcta.evolution.algorithm import Algorithm
from deapcta.methods.catalogue import METHODS, MethodLike, build, parse

type AlgorithmLike = MethodLike | Algorithm | type[Algorithm]

ALGORITHMS: dict[str, type[Algorithm]] = {kind.name: kind for kind in (MapElites, DominatedNovelty, Aurora, CMAES)}


def make_algorithm(named: AlgorithmLike) -> Algorithm:
    """A new algorithm object, which no run has used."""
    made: Any = build(named, METHODS | ALGORITHMS)
    return made if isinstance(made, Algorithm) else NSGA2(method=made)


def label_of(named: AlgorithmLike) -> str:
    """One spelling for a method and its settings: `CTA:weight=.50` is `cta:weight=0.5`."""
    label = make_algorithm(named).label
    if not isinstance(named, str):
        return label
    name, typed = parse(named)
    if ":" in name or "." in typed.get("distance", ""):  # only the text says where to import from
        return ":".join([name, *(f"{key}={value}" for key, value in sorted(typed.items()))])
    return label


def stored_label(typed: str, labels: Collection[str]) -> str:
    """The one of a study's labels that `typed` spells, or else `typed`. The user's code need not be at hand."""
    name, settings = parse(typed)
    spellings = [":".join([name, *map("=".join, sorted(settings.items()))])]
    with suppress(DeapctaError):
        spellings += [label_of(typed), make_algorithm(typed).label]
    return next((spelling for spelling in spellings if spelling in labels), typed)
