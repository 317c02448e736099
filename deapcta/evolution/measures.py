"""What the loop logs about each generation."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from deapcta.core.outcomes import Outcome
from deapcta.evolution.group import Group
from deapcta.evolution.individuals import Individual


def best_of(individuals: Iterable[Individual]) -> Individual:
    """The first individual with the best performance, whatever its diversity."""
    return max(individuals, key=lambda one: one.outcome.performance * one.fitness.weights[0])


def measure(
    group: Group, population: Sequence[Individual], families: Sequence[tuple[Outcome, Individual]]
) -> dict[str, Any]:
    """Measure a generation. `families` pairs each child with its parent's outcome.

    Returns:
        behavioural_diversity, hidden_diversity: the group's mean share of differing bits.
        plateau: the share of children whose inputs and outputs were exactly their parent's.
        reached: the share of the population that reached each subgoal.
    """
    measures: dict[str, Any] = dict.fromkeys(("behavioural_diversity", "hidden_diversity", "plateau"), np.nan)
    first = group.outcomes[0]
    if any(outcome.trace for outcome in group.outcomes):
        measures["behavioural_diversity"], measures["hidden_diversity"] = map(float, group.differences.overall())
        if families:
            pairs = [(parent.trace, child.outcome.trace) for parent, child in families]
            unchanged = sum(one.acts_like(other) if one and other else one is other for one, other in pairs)
            measures["plateau"] = unchanged / len(families)
    if first.floor is not None and first.subgoals is not None and np.size(first.subgoals):
        subgoals = np.array([individual.outcome.subgoals for individual in population])
        measures["reached"] = (subgoals > first.floor).mean(axis=0).tolist()
    return measures
