"""Individuals as importable classes, so that they pickle and need no `creator`."""

from array import array
from collections.abc import Iterable, Sequence
from copy import deepcopy
from typing import Any, Self

import numpy as np
from deap import base
from numpy.typing import ArrayLike

from deapcta.core.bounds import Bounds
from deapcta.core.errors import DeapctaError
from deapcta.core.graphs import Graph, Link
from deapcta.core.outcomes import Outcome
from deapcta.core.randomness import stream
from deapcta.core.types import Solutions

type Individual = Any  # anything with a DEAP `fitness`; evaluation adds an `outcome`


class Fitness(base.Fitness):
    """A fitness with as many objectives as it is given. Those beyond its weights are maximised.

    Args:
        values: the objectives, if they are known.
    """

    weights: tuple[float, ...] = (1.0,)

    def setValues(self, values: tuple[float, ...]) -> None:
        if len(values) != len(self.weights):
            self.weights = (*self.weights, *[1.0] * len(values))[: len(values)]
        super().setValues(values)

    values = property(base.Fitness.getValues, setValues, base.Fitness.delValues)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = object.__new__(type(self))
        twin.weights, twin.wvalues = self.weights, self.wvalues
        return twin


def _copy_attributes(original: Any, twin: Any, memo: dict[int, Any], skip: tuple[str, ...] = ()) -> Any:
    for name, value in vars(original).items():
        if name not in skip:
            copier = getattr(value, "__deepcopy__", None)  # saves a third of the time of a clone
            setattr(twin, name, copier(memo) if name in ("fitness", "outcome") and copier else deepcopy(value, memo))
    return twin


class Weights(array):
    """A vector of floats. Unlike an ndarray's, its slices are copies, as DEAP's crossovers expect.

    Args:
        values: the genes.

    Attributes:
        fitness: a `Fitness`, which a method sets.
        outcome: what the last evaluation found, or None.
    """

    def __new__(cls, values: Iterable[float] | bytes = ()) -> Self:
        return super().__new__(cls, "d", values)  # type: ignore[return-value]

    def __init__(self, values: Iterable[float] | bytes = ()) -> None:
        self.fitness = Fitness()
        self.outcome: Outcome | None = None

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return _copy_attributes(self, array.__new__(type(self), "d", self), memo)

    def __copy__(self) -> Self:
        twin = array.__new__(type(self), "d", self)
        vars(twin).update(vars(self))
        return twin  # type: ignore[return-value]

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return type(self), (self.tobytes(),), vars(self)


class GraphIndividual(Graph):
    """A graph network that evolves. Like `Weights`, it has a `fitness` and an `outcome`.

    Args:
        inputs, outputs: how many there are. Inputs are numbered from 0, and the outputs follow.
        biases: by neuron: each output, then each hidden neuron under its historical mark.
        weights: by (source, target).
    """

    def __init__(self, inputs: int, outputs: int, biases: dict[int, float], weights: dict[Link, float]) -> None:
        super().__init__(inputs, outputs, biases, weights)
        self.fitness = Fitness()
        self.outcome: Outcome | None = None

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = type(self)(self.inputs, self.outputs, dict(self.biases), dict(self.weights))
        return _copy_attributes(self, twin, memo, skip=("inputs", "outputs", "biases", "weights"))


def initWeights(size: int, low: ArrayLike = -5.0, up: ArrayLike = 5.0) -> Weights:
    """A vector of uniformly random weights.

    Args:
        size: the number of genes.
        low, up: the bounds. Each is one number, or one for each gene.

    Raises:
        DeapctaError: if the bounds are reversed or infinite, or have another length.
    """
    bounds = Bounds.checked(low, up, size)
    return Weights((bounds.low + (bounds.up - bounds.low) * stream().uniforms(size)).tobytes())


def as_solutions(individuals: Sequence[Individual]) -> Solutions:
    """An array of the individuals themselves, where `numpy.array` would make a table of their genes."""
    return np.fromiter(individuals, object, len(individuals))


def check_fitness(fitness: base.Fitness) -> None:
    if 0 in fitness.weights:
        raise DeapctaError("a fitness weight cannot be 0. To do without diversity, use the method `fitness`")
    if isinstance(fitness, base.ConstrainedFitness):
        raise DeapctaError(
            "DEAP ignores the violations of a ConstrainedFitness once it has values, which diversity gives to all. "
            "Use base.Fitness, and decorate `evaluate` with tools.DeltaPenalty or tools.ClosestValidPenalty"
        )
