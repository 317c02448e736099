"""Parents and offspring together, as a method sees them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from deapcta.core.errors import DeapctaError
from deapcta.core.graphs import Graph
from deapcta.core.outcomes import Outcome, as_outcome
from deapcta.core.randomness import stream
from deapcta.core.traces import Trace
from deapcta.core.types import Reals
from deapcta.evolution.hamming import Differences, differences
from deapcta.evolution.individuals import Individual


class Group:
    """Evaluated individuals. Each array has a row for each of them, and is built when first used.

    Attributes:
        scores: performance, then the user's other objectives, with minimised ones negated.
        offspring: the indices of the newcomers.
        random: the seeded stream to draw on.
    """

    def __init__(self, individuals: Sequence[Individual], generation: int = 0) -> None:
        self.individuals, self.generation, self.random = individuals, generation, stream()
        if any(getattr(individual, "outcome", None) is None for individual in individuals):
            raise DeapctaError("evaluate first: each individual needs an `outcome`, such as (performance, trace)")
        for individual in individuals:
            individual.outcome = as_outcome(individual.outcome)
        self.outcomes: list[Outcome] = [individual.outcome for individual in individuals]
        self.offspring = [index for index, individual in enumerate(individuals) if not individual.fitness.valid]
        self._check_outcomes()
        scores = _table([(outcome.performance, *outcome.others) for outcome in self.outcomes], "performance")
        self.scores = scores * self.signs(scores.shape[1])

    def __len__(self) -> int:
        return len(self.individuals)

    def signs(self, count: int) -> Reals:
        """1 for each maximised objective and −1 for each minimised one."""
        return np.sign([*self.individuals[0].fitness.weights, *[1.0] * count][:count])

    @property
    def performance(self) -> Reals:
        return self.scores[:, 0].copy()  # so that a method's `+=` cannot change an objective

    @cached_property
    def traces(self) -> list[Trace]:
        """An individual with no trace, such as one that a penalty kept from running, did nothing."""
        if not (known := next((outcome.trace for outcome in self.outcomes if outcome.trace), None)):
            raise DeapctaError("it needs traces, and evaluate returned none: return (performance, trace)")
        blank = replace(known, words=np.zeros_like(known.words))
        return [outcome.trace or blank for outcome in self.outcomes]

    @cached_property
    def differences(self) -> Differences:
        return differences(self.traces)

    @cached_property
    def descriptors(self) -> Reals:
        return self._optional("descriptor")

    @cached_property
    def subgoals(self) -> Reals:
        return self._optional("subgoals")

    @cached_property
    def genomes(self) -> Reals:
        """Weight vectors. Graphs have a column for each connection and bias, with 0 where one lacks it."""
        if not isinstance(self.individuals[0], Graph):
            return _table(self.individuals, "genome")
        genes = [{**graph.weights, **graph.biases} for graph in self.individuals]
        columns = {key: column for column, key in enumerate({key: None for graph in genes for key in graph})}
        vectors = np.zeros((len(genes), len(columns)))
        for vector, graph in zip(vectors, genes, strict=True):
            vector[[columns[key] for key in graph]] = list(graph.values())
        return vectors

    def _check_outcomes(self) -> None:
        if len(counts := {1 + len(outcome.others) for outcome in self.outcomes}) > 1:
            raise DeapctaError(
                f"evaluate gave {min(counts)} and {max(counts)} scores, but must always give equally many. "
                "A penalty needs a tuple with a value for each score, and none for diversity"
            )
        if 0 in self.individuals[0].fitness.weights:
            raise DeapctaError("a fitness weight cannot be 0. To do without diversity, use the method `fitness`")
        # A clone shares its parent's outcome. One with no trace or descriptor may just be a constant penalty.
        owners = {id(one.outcome): one for one in self.individuals if one.fitness.valid}
        for child in (self.individuals[index] for index in self.offspring):
            parent, outcome = owners.get(id(child.outcome)), child.outcome
            is_detailed = outcome.trace or outcome.descriptor is not None
            if parent is not None and is_detailed and not np.array_equal(child, parent):
                raise DeapctaError("a changed clone still has its parent's `outcome`: evaluate the offspring first")

    def _optional(self, name: str) -> Reals:
        rows = [getattr(outcome, name) for outcome in self.outcomes]
        if rows[0] is None or np.size(rows[0]) == 0:
            raise DeapctaError(f"it needs an outcome's `{name}`, and this task has none")
        return _table(rows, name)


def _table(rows: Sequence[object], name: str) -> Reals:
    try:
        table = np.array(rows, float).reshape(len(rows), -1)
    except (TypeError, ValueError):
        raise DeapctaError(f"each individual's {name} must be numbers, and equally many") from None
    if not np.isfinite(table).all():
        raise DeapctaError(f"an individual's {name} is NaN or infinite. Give a failure a finite penalty")
    return table
