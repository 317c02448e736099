"""A problem: what to evolve, and how to evaluate it."""

from collections.abc import Callable, Sequence
from copy import copy, deepcopy
from functools import cached_property
from itertools import count
from numbers import Integral
from typing import Any

import numpy as np
from deap import tools
from deap.base import Toolbox
from numpy.typing import ArrayLike

from deapcta.core.errors import DeapctaError
from deapcta.core.graphs import Graph
from deapcta.core.outcomes import Outcome
from deapcta.core.randomness import derive_key, seeded
from deapcta.core.types import Array
from deapcta.evolution.catalogue import MethodLike
from deapcta.evolution.evaluation import evaluate_one
from deapcta.evolution.individuals import Individual, Weights, initWeights
from deapcta.evolution.loop import add_diversity
from deapcta.evolution.mutation import mutPolynomial

UNNAMED = "problem"


class Problem:
    """Your own evaluator, in the form that studies and `make_toolbox` take.

    Either pass `evaluate` and a number of `genes`, for weight vectors under polynomial mutation, or
    pass a DEAP `toolbox` with `individual`, `evaluate`, `mutate` and perhaps `mate`. Individuals must
    be vectors of numbers, or graphs.

    Args:
        evaluate: returns (performance, trace) or an `Outcome`. It is given a `seed` if it takes one.
        bounds: the range of a gene.
        minimise: whether lower performance is better. A toolbox's fitness weights say so themselves.
        target: a run that performs this well is solved, and stops.
        cxpb: the chance that a pair is crossed, if the toolbox has a `mate`.
        name: names the default folder and the figures.
    """

    subgoals: tuple[str, ...] = ()
    milestone: float | None = None
    threaded = False  # whether one evaluation of a batch can use several cores

    def __init__(
        self,
        evaluate: Callable[..., Any] | None = None,
        *,
        genes: int | None = None,
        bounds: tuple[float, float] = (-5, 5),
        toolbox: Toolbox | None = None,
        minimise: bool = False,
        target: float | None = None,
        cxpb: float = 0.9,
        name: str = UNNAMED,
    ) -> None:
        self.name, self.target, self.cxpb = name, target, cxpb
        self.parts = copy(toolbox) or Toolbox()
        if getattr(getattr(self.parts, "individual", None), "func", None) is _born:
            self.parts.individual = self.parts.individual.args[0]  # or every run would have that toolbox's seed
        if evaluate:
            self.parts.evaluate = evaluate
        if genes:
            self.parts.register("individual", _weights, genes, bounds, minimise)
            if not hasattr(self.parts, "mutate"):
                self.parts.register("mutate", mutPolynomial, low=bounds[0], up=bounds[1])
        missing = [part for part in ("individual", "mutate") if not hasattr(self.parts, part)]
        if missing or not (hasattr(self.parts, "evaluate") or hasattr(self.parts, "evaluate_batch")):
            raise DeapctaError(
                "a Problem needs `evaluate` and `genes`, or a toolbox with individual, evaluate and mutate"
            )

    def toolbox(self, method: MethodLike = "cta", seed: int | None = None, run: int = 0) -> Toolbox:
        """A toolbox for one run."""
        toolbox = add_diversity(copy(self.parts), method, seed, run)
        if hasattr(self.parts, "diversify"):  # it was made ready before, so its selection is deliberate
            toolbox.select, toolbox.select_parents = self.parts.select, self.parts.select_parents
        if seed is not None:
            toolbox.register("individual", _born, self.parts.individual, toolbox.key, count())
        toolbox.register("population", tools.initRepeat, list, toolbox.individual)
        toolbox.double_start = True
        return toolbox

    def evaluate_batch(self, individuals: Sequence[Individual], seeds: Sequence[int]) -> list[Outcome]:
        if not hasattr(self.parts, "evaluate"):
            return self.parts.evaluate_batch(individuals, seeds)
        # Copies, as a worker would get: what an evaluator does to its argument must not depend on where it runs.
        copies = map(self.individual_from, individuals)
        return [evaluate_one(self.parts.evaluate, job) for job in zip(copies, seeds, strict=True)]

    def individual_from(self, genome: ArrayLike) -> Individual:
        """The individual that was stored as this vector."""
        kind: Any = type(self._example)
        if issubclass(kind, Graph):
            individual = kind.from_vector(genome)
        elif issubclass(kind, np.ndarray):
            individual = np.array(genome, self._example.dtype).view(kind)
        else:
            individual = kind(self._as_own_genes(genome).tolist())
        individual.fitness = deepcopy(self._example.fitness)
        return individual

    def check(self, genomes: Sequence[ArrayLike]) -> None:
        """Refuse genomes that cannot be evaluated."""
        if isinstance(self._example, Weights):
            for row, genome in enumerate(genomes, 1):
                if np.size(genome) != len(self._example):
                    raise DeapctaError(f"genome {row} has {np.size(genome)} genes, not {len(self._example)}")
        for row, genome in enumerate(genomes, 1):
            if self._gene_type.kind != "f" and self._as_own_genes(genome).dtype != self._gene_type:
                raise DeapctaError(f"genome {row} has a gene that is not of this problem's type, {self._gene_type}")

    def check_is_stored_whole(self, individual: Individual) -> None:
        """Refuse an individual that is more than its vector, since a checkpoint holds only that."""
        restored = self.individual_from(np.asarray(individual))
        for name, value in vars(individual).items():
            if name not in ("fitness", "outcome") and repr(value) != repr(getattr(restored, name, None)):
                raise DeapctaError(f"a study stores only an individual's genes, so it would lose `{name}`")
        if not isinstance(individual, Graph) and len({isinstance(gene, Integral) for gene in individual}) > 1:
            raise DeapctaError("a study stores genes as one type of number: make them all int, or all float")

    @property
    def sign(self) -> int:
        """1 if performance is maximised, −1 if it is minimised."""
        return 1 if self._example.fitness.weights[0] > 0 else -1

    def description(self) -> dict[str, Any]:
        """What a study records, and compares on resuming. Code cannot be stored, so this is an outline."""
        genome = np.asarray(self._example)
        outline = {"target": self.target, "minimised": self.sign < 0, "cxpb": self.cxpb}
        return outline | {"genes": genome.size, "first_genes": genome.ravel()[:8].tolist()}

    def _as_own_genes(self, genome: ArrayLike) -> Array:
        """A table holds reals. They become the problem's whole numbers or truth values, if that loses nothing."""
        genes = np.asarray(genome)
        own = genes.astype(self._gene_type) if self._gene_type.kind != "f" else genes
        return own if np.array_equal(own, genes) else genes

    @cached_property
    def _gene_type(self) -> np.dtype:
        return np.asarray(self._example).dtype

    @cached_property
    def _example(self) -> Individual:
        with seeded(0):
            return self.parts.individual()


def _weights(genes: int, bounds: tuple[float, float], minimise: bool) -> Weights:
    individual = initWeights(genes, *bounds)
    individual.fitness.weights = (-1.0 if minimise else 1.0,)
    return individual


def _born(make: Callable[[], Individual], key: int, births: "count[int]") -> Individual:
    with seeded(derive_key(key, "birth", next(births))):
        return make()
