"""What a backend is: where a batch of genomes is evaluated, and where its traces stay."""

from collections.abc import Sequence
from typing import NamedTuple

from deapcta.core.outcomes import Outcome
from deapcta.core.types import Ints, Solutions
from deapcta.evolution.group import Group


class Batch(NamedTuple):
    """One run's genomes to evaluate, each with a seed."""

    solutions: Solutions
    seeds: Ints


class Backend:
    """Each call serves all the runs that advance together."""

    seconds, evaluations = 0.0, 0  # spent on evaluating so far

    def evaluate(self, batches: Sequence[Batch]) -> list[Group]:
        """A group for each batch."""
        raise NotImplementedError

    def prepare(self, groups: Sequence[Group]) -> None:
        """Work out every group's `differences` now, if that is faster than one by one."""

    def count_unchanged(self, families: Sequence[tuple[Group, Group]]) -> list[int]:
        """For each (parents, children), how many children have their parent's input and output bits."""
        return [sum(map(_acts_alike, parents.outcomes, children.outcomes)) for parents, children in families]


def _acts_alike(one: Outcome, other: Outcome) -> bool:
    return one.trace.acts_like(other.trace) if one.trace and other.trace else one.trace is other.trace
