"""A problem: what to evolve, and how to evaluate it."""

import math
from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np
from deap import tools
from deap.base import Toolbox
from numpy.typing import ArrayLike
from pydantic import create_model

from deapcta.core.bounds import Bounds
from deapcta.core.errors import DeapctaError
from deapcta.core.genomes import Genome, is_vector
from deapcta.core.graphs import Graph
from deapcta.core.outcomes import Outcome
from deapcta.core.randomness import derive_key, seeded
from deapcta.core.types import Reals
from deapcta.evolution.evaluation import seeded_evaluator
from deapcta.evolution.individuals import Individual, Weights, check_fitness, initWeights
from deapcta.evolution.mutation import mutPolynomial
from deapcta.evolution.space import SearchSpace
from deapcta.methods.catalogue import MethodLike
from deapcta.problems.encoding import Encoding, OwnEncoding
from deapcta.tasks.variation import Variation
from deapcta.toolboxes.diversity import add_diversity, is_noisy

HELD_OUT = 8  # evaluations of a champion on new starts or seeds
UNNAMED = "problem"
CACHED = ("encoding", "_example", "is_vector")
SETTINGS: dict[str, type] = {"target": float, "cxpb": float, "mutpb": float, "noisy": bool}


class Problem:
    """Your own evaluator, in the form that studies and `make_toolbox` take.

    Either pass `evaluate` and a number of `genes`, for weight vectors under polynomial mutation, or
    pass a DEAP `toolbox` with `individual`, `evaluate`, `mutate` and perhaps `mate`.

    Args:
        evaluate: returns (performance, trace) or an `Outcome`. It is given a `seed` if it takes one.
        genes: the length of a weight vector.
        bounds: (low, up) for the `genes`, by default (−5, 5). Each is one number, or one for each gene.
        eta, genes_mutated: for the `genes`: polynomial mutation's index, 15 by default, and how many change on
            average, 10 by default.
        toolbox: its individuals may be vectors, trees, sets, or other containers of numbers, text and arrays.
        minimise: whether lower performance is better. A toolbox's fitness weights say so themselves.
        target: a run that performs this well is solved, and stops.
        cxpb, mutpb: the chance that a pair is crossed, if the toolbox has a `mate`, and that a child is mutated.
        name: names the default folder and the figures.
        noisy: whether a genome's score varies between evaluations. By default, new champions are
            evaluated again to find out.
        descriptor_bounds: (low, up), each with a value for each number of the descriptor. MAP-Elites
            and coverage need them.
        encode, decode: for any other individual: from it to lists, numbers, text or arrays, and back.

    Raises:
        DeapctaError: if a part is missing, an argument is out of range, or two contradict each other.
    """

    subgoals: tuple[str, ...] = ()
    milestone: float | None = None
    steps: int | None = None  # of the longest trial
    is_users = True  # whether it runs code that may be edited
    threaded = False  # whether one evaluation of a batch can use several cores

    def __init__(
        self,
        evaluate: Callable[..., Any] | None = None,
        *,
        genes: int | None = None,
        bounds: tuple[ArrayLike, ArrayLike] | None = None,
        eta: float | None = None,
        genes_mutated: float | None = None,
        toolbox: Toolbox | None = None,
        minimise: bool | None = None,
        target: float | None = None,
        cxpb: float = 0.9,
        mutpb: float = 1.0,
        name: str = UNNAMED,
        noisy: bool | None = None,
        descriptor_bounds: tuple[ArrayLike, ArrayLike] | None = None,
        encode: Callable[[Any], Any] | None = None,
        decode: Callable[[Any], Any] | None = None,
    ) -> None:
        self._given = {name: value for name, value in locals().items() if name != "self"}
        if not (0 <= cxpb <= 1 and 0 <= mutpb <= 1 and (target is None or math.isfinite(target))):
            raise DeapctaError("cxpb and mutpb are chances from 0 to 1, and a target is a finite number")
        if (encode is None) != (decode is None):
            raise DeapctaError("give both encode and decode, or neither")
        self.name, self.target, self.cxpb, self.mutpb = name, target, cxpb, mutpb
        self._functions = encode and decode and (encode, decode)
        self.descriptor_bounds = None if descriptor_bounds is None else _descriptor_bounds(descriptor_bounds)
        self.bounds: Bounds | None = None

        self.parts = copy(toolbox) or Toolbox()
        if isinstance(births := getattr(getattr(self.parts, "individual", None), "func", None), _Births):
            self.parts.individual = births.make  # or every run would have that toolbox's seed
        if evaluate:
            self.parts.evaluate = evaluate
        if noisy is not None:
            self.parts.noisy = noisy
        if genes is not None:
            self._use_weights(genes, (-5, 5) if bounds is None else bounds, bool(minimise))
        elif bounds is not None:
            raise DeapctaError("bounds are for `genes`. A toolbox's own operators keep its individuals in range")
        self._mutation = {
            name: value for name, value in {"eta": eta, "genes_mutated": genes_mutated}.items() if value is not None
        }
        if genes is not None and not hasattr(self.parts, "mutate"):
            self._use_polynomial_mutation(genes, Variation.model_validate(self._mutation))
        elif self._mutation:
            raise DeapctaError("eta and genes_mutated are for `genes`. A toolbox's own `mutate` has its own settings")
        missing = [part for part in ("individual", "mutate") if not hasattr(self.parts, part)]
        if missing or not (hasattr(self.parts, "evaluate") or hasattr(self.parts, "evaluate_batch")):
            raise DeapctaError(
                "a Problem needs `evaluate` and `genes`, or a toolbox with individual, evaluate and mutate"
            )
        if minimise == (self.sign > 0):
            raise DeapctaError(f"minimise={minimise} contradicts the toolbox's first fitness weight: change its sign")

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in CACHED}

    def changed(self, **changes: Any) -> Self:
        """A copy with other settings, named as for `--set`: `changed(variation={"eta": 20}, cxpb=0.5)`.

        Args:
            changes: `target`, `cxpb`, `mutpb`, `noisy`, and in `variation`: `eta`, `genes_mutated` and `weight_limit`.

        Raises:
            DeapctaError: if the problem has no such setting, or a value is out of range.
        """
        arguments: dict[str, Any] = self._given | {"name": self.name} | changed_arguments(changes, SETTINGS, self.name)
        problem = object.__new__(type(self))
        vars(problem).update({name: value for name, value in vars(self).items() if name not in CACHED})
        Problem.__init__(problem, **arguments)
        return problem

    def toolbox(self, method: MethodLike = "cta", seed: int | None = None, run: int = 0) -> Toolbox:
        """A toolbox for one run, as `make_toolbox` gives it."""
        toolbox = add_diversity(copy(self.parts), method, seed, run)
        if hasattr(self.parts, "diversify"):  # it was made ready before, so its selection is deliberate
            toolbox.select, toolbox.select_parents = self.parts.select, self.parts.select_parents
        if toolbox.key is not None:
            toolbox.register("individual", _Births(self.parts.individual, toolbox.key))
        toolbox.register("population", tools.initRepeat, list, toolbox.individual)
        toolbox.double_start = True
        return toolbox

    def first_individuals(self, key: int, count: int) -> list[Individual]:
        """Those that the toolbox with this key would make first."""
        return tools.initRepeat(list, _Births(self.parts.individual, key), count)

    def space(self, toolbox: Toolbox, population: int, kind: type[SearchSpace] = SearchSpace) -> SearchSpace:
        is_real = self.is_vector and self.encoding.gene_type.kind == "f" and not isinstance(self._example, Graph)
        return kind(
            *(toolbox, population, self.cxpb, self.mutpb, len(self._example) if is_real else None),
            *(self.bounds, self.descriptor_bounds, self.steps, self.individual_from, not self.is_vector),
        )

    def evaluate_batch(self, individuals: Sequence[Individual], seeds: Sequence[int]) -> list[Outcome]:
        if not hasattr(self.parts, "evaluate"):
            with seeded(seeds[0]):
                return self.parts.evaluate_batch(individuals, seeds)
        # Copies, as a worker would get: what an evaluator does to its argument must not depend on where it runs.
        return list(map(seeded_evaluator(self.parts.evaluate), map(self.individual_from, individuals), seeds))

    def held_out(self, genomes: Sequence[Genome]) -> Reals | None:
        """Each genome's mean performance on trials that no run trains on, or None if the problem has no others."""
        return None

    def individual_from(self, genome: Genome | Individual) -> Individual:
        """The individual that a study stored as `genome`, or a copy of one, as it would come back from a study."""
        return self.encoding.decode(self.genome_of(genome))

    def genome_of(self, given: Genome | Individual) -> Genome:
        """An individual in the form that a study stores. A genome is returned as it is."""
        return self.encoding.encode(given) if hasattr(given, "fitness") else given

    def check(self, genomes: Sequence[Genome]) -> None:
        """Refuse genomes that cannot be evaluated."""
        gene_type = self.encoding.gene_type
        for row, genome in enumerate(genomes, 1):
            if isinstance(self._example, Weights) and np.size(genome) != len(self._example):
                raise DeapctaError(f"genome {row} has {np.size(genome)} genes, not {len(self._example)}")
            if is_vector(genome) and gene_type.kind != "f" and self.encoding.as_own_genes(genome).dtype != gene_type:
                raise DeapctaError(f"genome {row} has a gene that is not of this problem's type, {gene_type}")
            try:
                self.individual_from(genome)
            except (ValueError, TypeError) as error:
                raise DeapctaError(f"genome {row} is not one of this problem's: {error}") from None

    @property
    def sign(self) -> int:
        """1 if performance is maximised, −1 if it is minimised."""
        return 1 if self._example.fitness.weights[0] > 0 else -1

    @property
    def is_noisy(self) -> bool | None:
        return is_noisy(self.parts)

    @cached_property
    def is_vector(self) -> bool:
        return is_vector(self.encoding.encode(self._example))

    @cached_property
    def encoding(self) -> Encoding:
        if self._functions:
            return OwnEncoding(self._example, self.parts, self._functions)
        return Encoding(self._example, self.parts)

    def description(self) -> dict[str, Any]:
        """What a study records, and compares on resuming. Code is compared by what it does."""
        outline: dict[str, Any] = {"target": self.target, "minimised": self.sign < 0, "cxpb": self.cxpb}
        outline |= {name: value for name, value in self._mutation.items() if value != getattr(Variation(), name)}
        if self.mutpb != 1:
            outline["mutpb"] = self.mutpb
        if self.is_vector:
            genes = self.encoding.encode(self._example)
            outline |= {"genes": genes.size, "first_genes": genes[:8].tolist()}
        return outline

    def _use_weights(self, genes: int, bounds: tuple[ArrayLike, ArrayLike], minimise: bool) -> None:
        if genes < 1 or len(bounds) != 2:
            raise DeapctaError("genes is at least 1, and bounds are (low, up): each one number, or one for each gene")
        self.bounds = Bounds.checked(*bounds, genes)
        self.parts.register("individual", _weights, genes, bounds, minimise)

    def _use_polynomial_mutation(self, genes: int, variation: Variation) -> None:
        low, up = self._given["bounds"] if self._given["bounds"] is not None else (-5, 5)
        rate = variation.genes_mutated / genes
        self.parts.register("mutate", mutPolynomial, eta=variation.eta, low=low, up=up, indpb=rate)

    @cached_property
    def _example(self) -> Individual:
        with seeded(0):
            example = self.parts.individual()
        if not hasattr(example, "fitness"):
            raise DeapctaError(f"the toolbox's `individual` gave a {type(example).__name__}, which has no fitness")
        check_fitness(example.fitness)
        return example


def changed_arguments(changes: dict[str, Any], settings: dict[str, type], name: str) -> dict[str, Any]:
    """A problem's arguments for what `--set` says."""
    variation, others = (
        changes.get("variation", {}),
        {key: value for key, value in changes.items() if key != "variation"},
    )
    known = [*settings, *(f"variation.{field}" for field in ("eta", "genes_mutated", "weight_limit"))]
    named = [
        *others,
        *([f"variation.{field}" for field in variation] if isinstance(variation, dict) else ["variation"]),
    ]
    if unknown := [field for field in named if field not in known]:
        raise DeapctaError(f"{name} has its own evaluator, and no `{unknown[0]}` to set. It has {', '.join(known)}")
    arguments = Variation.model_validate(variation).model_dump(include=set(variation))
    if limit := arguments.pop("weight_limit", None):
        arguments["bounds"] = -limit, limit
    fields: dict[str, Any] = {key: (settings[key], ...) for key in others}
    return arguments | dict(create_model("Changes", **fields)(**others))


def _descriptor_bounds(pair: Any) -> Bounds:
    if len(pair) != 2:
        raise DeapctaError("descriptor_bounds are (low, up), each with a value for each number of the descriptor")
    bounds = Bounds.checked(pair[0], pair[1], max(map(np.size, pair)))
    if (bounds.low == bounds.up).any():
        raise DeapctaError("descriptor_bounds are (low, up), and each low must be below its up")
    return bounds


def _weights(genes: int, bounds: tuple[ArrayLike, ArrayLike], minimise: bool) -> Weights:
    individual = initWeights(genes, *bounds)
    individual.fitness.weights = (-1.0 if minimise else 1.0,)
    return individual


class _Births:
    """Makes each individual of a run with random numbers of its own."""

    __slots__ = ("count", "key", "make")  # `Toolbox.register` would copy a `__dict__`

    def __init__(self, make: Callable[[], Individual], key: int) -> None:
        self.make, self.key, self.count = make, key, 0

    def __call__(self) -> Individual:
        self.count += 1
        with seeded(derive_key(self.key, "birth", self.count - 1)):
            return self.make()
