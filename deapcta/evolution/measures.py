"""What the loop logs about each generation."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from deapcta.core.errors import DeapctaError
from deapcta.evolution.group import Group
from deapcta.evolution.individuals import Individual

MEASURES = ("behavioural_diversity", "hidden_diversity", "plateau")
TAKEN = {*MEASURES, "method", "run", "generation", "gen", "nevals", "best", "confirmed", "reevaluations"}
TAKEN |= {"coverage", "qd_score", "reached"}


def best_of(individuals: Iterable[Individual]) -> Individual:
    """The first individual with the best performance, whatever its diversity.

    Args:
        individuals: each with an `outcome`. The sign of the first fitness weight says which way is better.
    """
    return max(individuals, key=lambda one: one.outcome.performance * one.fitness.weights[0])


def measure(group: Group, population: Group, plateau: float) -> dict[str, Any]:
    """Measure a generation.

    Returns:
        behavioural_diversity, hidden_diversity: the group's mean share of differing bits.
        plateau: the share of children whose inputs and outputs were exactly their parent's.
        reached: the share of the population that reached each subgoal.
    """
    values = (*group.differences.overall(), plateau) if group.has("trace").any() else [np.nan] * len(MEASURES)
    measures: dict[str, Any] = dict(zip(MEASURES, map(float, values), strict=True))
    if (has_subgoals := population.has("subgoals")).any():
        subgoals = (population if has_subgoals.all() else population[has_subgoals]).subgoals
        measures["reached"] = ((subgoals > (population.floor or 0)).sum(axis=0) / len(population)).tolist()
    return measures


def checked_metrics(metrics: Mapping[str, Any]) -> dict[str, float]:
    """A method's or an algorithm's own numbers. Their names become columns, so they must be plain and new."""
    for name, value in metrics.items():
        if not re.fullmatch(r"[^\W\d]\w{0,59}", str(name)) or name in TAKEN or name.startswith("reached_"):
            raise DeapctaError(f"cannot log {name!r}: use a name of letters, digits and _ that no other column has")
        if np.ndim(value) or np.asarray(value).dtype.kind not in "biuf":
            raise DeapctaError(f"cannot log {name}: it must be one number, unlike {value!r:.40}")
    return {name: float(value) for name, value in metrics.items()}
