"""The backend for DEAP individuals, which a Python function evaluates here or on workers."""

from collections.abc import Callable, Sequence

from deapcta.evolution.backend import Backend, Batch
from deapcta.evolution.group import NO_STREAM, Group
from deapcta.evolution.individuals import Individual


class IndividualBackend(Backend):
    """`give_outcomes(individuals, seeds)` sets each individual's `outcome`, which holds its trace.

    It may return the seconds that this took on one core.
    """

    def __init__(self, give_outcomes: Callable[[list[Individual], list[int]], float | None]) -> None:
        self.give_outcomes = give_outcomes

    def evaluate(self, batches: Sequence[Batch]) -> list[Group]:
        for solutions, seeds in batches:
            self.seconds += self.give_outcomes(solutions.tolist(), seeds.tolist()) or 0
            self.evaluations += len(seeds)
        return [Group(solutions.tolist(), random=NO_STREAM) for solutions, _ in batches]
