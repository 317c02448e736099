"""The genomes that an algorithm searches among: how they are made and varied."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from deap.base import Toolbox

from deapcta.core.bounds import Bounds
from deapcta.core.errors import DeapctaError
from deapcta.core.randomness import seeded, stream
from deapcta.core.types import Array, Reals, Solutions
from deapcta.evolution.individuals import Individual, as_solutions
from deapcta.evolution.mutation import perturb_rows

MAX_GENE = 1e30


@dataclass
class SearchSpace:
    """What an algorithm knows of its task. It holds genomes as an array of DEAP individuals.

    Attributes:
        toolbox: has the task's `individual`, `clone`, `mutate` and perhaps `mate`.
        population: the number of evaluations in a generation.
        cxpb, mutpb: the chance that a pair is crossed, and that a child is mutated.
        genes: the length of a genome, if genomes are vectors of floats. Otherwise None.
        bounds: `low` and `up` for each gene, if they are known.
        descriptor_bounds: the same for each number of a descriptor.
        steps: the most steps of a trial, if that is known.
        rebuild: makes an individual from genes, or copies one as it would come back from a checkpoint.
        rebuilds_all: whether each new individual is rebuilt, so that a resumed run has the very same ones.
    """

    toolbox: Toolbox
    population: int
    cxpb: float = 0.9
    mutpb: float = 1.0
    genes: int | None = None
    bounds: Bounds | None = None
    descriptor_bounds: Bounds | None = None
    steps: int | None = None
    rebuild: Callable[[Any], Individual] | None = None
    rebuilds_all: bool = False

    def random(self, count: int) -> Solutions:
        """`count` new random genomes."""
        with seeded(stream().next_key()):
            return self.pack([self.toolbox.individual() for _ in range(count)])

    def vary(self, parents: Solutions) -> Solutions:
        """A child of each parent, by the task's own operators. Neighbours are crossed, if it has a crossover."""
        toolbox, random, children = self.toolbox, stream(), self.copies(parents).tolist()
        for index in range(1, len(children), 2) if hasattr(toolbox, "mate") else ():
            if random.chance(self.cxpb):
                children[index - 1], children[index] = toolbox.mate(children[index - 1], children[index])
        for index, child in enumerate(children):
            if self.mutpb == 1 or random.chance(self.mutpb):
                children[index] = child = toolbox.mutate(child)[0]
            del child.fitness.values
            child.outcome = None
        return self.pack(children)

    def vectors(self, solutions: Solutions) -> Reals:
        """Shape (genomes, genes).

        Raises:
            DeapctaError: if genomes are not vectors of floats.
        """
        if self.genes is None:
            raise DeapctaError("it needs genomes that are vectors of floats, and this task's are not")
        return np.array(solutions.tolist(), float) if solutions.dtype == object else solutions

    def copies(self, solutions: Solutions) -> Solutions:
        return as_solutions([self.toolbox.clone(individual) for individual in solutions])

    def pack(self, individuals: Sequence[Individual]) -> Solutions:
        return as_solutions(list(map(self.rebuild, individuals)) if self.rebuilds_all and self.rebuild else individuals)

    def accept(self, asked: Any, count: int) -> Solutions:
        """Check what an algorithm asks for, and put it in this space's form."""
        if len(asked) != count:
            raise DeapctaError(f"ask gave {len(asked)} genomes, where {count} were wanted")
        if not hasattr(asked[0], "fitness"):
            return self._from_vectors(self._checked(asked))
        return as_solutions([self.toolbox.clone(one) if getattr(one, "outcome", None) else one for one in asked])

    def _checked(self, asked: Any) -> Reals:
        vectors = self.vectors(np.asarray(asked, float))
        if vectors.shape[1:] != (self.genes,):
            raise DeapctaError(f"ask gave shape {vectors.shape}, but a genome has {self.genes} genes")
        if not -MAX_GENE <= vectors.min() <= vectors.max() <= MAX_GENE:
            raise DeapctaError(f"ask gave a gene that is NaN, or beyond {MAX_GENE}")
        return vectors

    def _from_vectors(self, vectors: Reals) -> Solutions:
        assert self.rebuild
        return as_solutions([self.rebuild(vector) for vector in vectors])


class WeightSpace(SearchSpace):
    """Weight vectors under `mutPolynomial`, held as the rows of one array."""

    def vary(self, parents: Solutions) -> Solutions:
        assert self.bounds
        children, settings = np.array(parents, float), self.toolbox.mutate.keywords
        keys = stream().next_keys(len(children))
        perturb_rows(children, keys, float(settings["indpb"]), float(settings["eta"]), *self.bounds)
        return children

    def copies(self, solutions: Solutions) -> Solutions:
        return solutions.copy()

    def pack(self, individuals: Sequence[Individual] | Array) -> Solutions:
        return np.array(individuals, float).reshape(len(individuals), self.genes or 0)

    def _from_vectors(self, vectors: Reals) -> Solutions:
        return vectors
