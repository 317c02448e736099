"""Mutations of weight vectors. They change the individual and return it in a tuple, as DEAP's do."""

import math
from array import array
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from deapcta.core.bounds import Bounds
from deapcta.core.jit import compiled, inlined
from deapcta.core.randomness import stream, uniform_at
from deapcta.core.types import Ints, Reals
from deapcta.evolution.individuals import Individual

GENES_MUTATED = 10


def mutPolynomial(
    individual: Individual, eta: float = 15, low: ArrayLike = -5, up: ArrayLike = 5, indpb: float | None = None
) -> tuple[Individual]:
    """Polynomial mutation, as in Li, Storie and Clune (2014).

    A gene moves by δ·(up − low) and is clipped. For a uniform u and p = 1 / (eta + 1),
    δ = (2u)^p − 1 if u < ½, else 1 − (2 − 2u)^p.

    Args:
        individual: any vector of floats. It is changed in place.
        eta: the distribution index. Larger values make smaller moves.
        low, up: the bounds. Each is one number, or one for each gene.
        indpb: the chance that a gene moves. By default it is 10 / genes.

    Returns:
        The individual, in a tuple.

    Raises:
        DeapctaError: if the bounds are reversed or infinite, or have another length.
    """
    return _mutate(individual, perturb_polynomially, indpb, eta, _bounds(low, up, len(individual), True))


def mutGaussian(
    individual: Individual, sigma: float = 1, low: ArrayLike = -5, up: ArrayLike = 5, indpb: float | None = None
) -> tuple[Individual]:
    """Gaussian mutation: a gene moves by N(0, sigma²) and is clipped.

    Args:
        individual: any vector of floats. It is changed in place.
        sigma: the standard deviation of a move.
        low, up: the bounds. Each is one number, or one for each gene, and may be infinite.
        indpb: the chance that a gene moves. By default it is 10 / genes.

    Returns:
        The individual, in a tuple.

    Raises:
        DeapctaError: if the bounds are reversed, or have another length.
    """
    return _mutate(individual, _perturb_normally, indpb, sigma, _bounds(low, up, len(individual), False))


def _bounds(low: Any, up: Any, size: int, are_finite: bool) -> Bounds:
    are_numbers = isinstance(low, int | float) and isinstance(up, int | float)
    return (_remembered_bounds if are_numbers else Bounds.checked)(low, up, size, are_finite)


_remembered_bounds = lru_cache(maxsize=64)(Bounds.checked)  # checking takes longer than mutating


def _mutate(
    individual: Individual, perturb: Callable[..., None], indpb: float | None, spread: float, bounds: Bounds
) -> tuple[Individual]:
    in_place = isinstance(individual, array) and individual.typecode == "d"
    genes = np.frombuffer(individual) if in_place else np.array(individual, float)
    rate = GENES_MUTATED / len(genes) if indpb is None else indpb
    perturb(genes, stream().next_key(), float(rate), float(spread), *bounds)
    if not in_place:
        for index, gene in enumerate(genes.tolist()):
            individual[index] = gene
    return (individual,)


@inlined
def root(value: float, degree: float) -> float:
    """Square roots where they serve: unlike `pow`, they round alike on every CPU."""
    while degree == 2 * int(degree / 2):
        value, degree = math.sqrt(value), degree / 2
    return value if degree == 1 else value ** (1 / degree)


@compiled
def perturb_polynomially(genes: Reals, key: int, rate: float, eta: float, low: Reals, up: Reals) -> None:
    # Three loops, since the first then runs on vectors and the second has no branch to mispredict.
    is_chosen, chosen, count = np.empty(len(genes), np.int64), np.empty(len(genes), np.int64), 0
    for index in range(len(genes)):
        is_chosen[index] = uniform_at(key, index) < rate
    for index in range(len(genes)):
        chosen[count], count = index, count + is_chosen[index]
    for index in chosen[:count]:
        u = uniform_at(key, len(genes) + index)
        shrunk = root(2 * u if u < 0.5 else 2 - 2 * u, eta + 1)
        delta = shrunk - 1 if u < 0.5 else 1 - shrunk
        genes[index] = min(max(genes[index] + delta * (up[index] - low[index]), low[index]), up[index])


@compiled
def perturb_rows(rows: Reals, keys: Ints, rate: float, eta: float, low: Reals, up: Reals) -> None:
    for row in range(len(rows)):
        perturb_polynomially(rows[row], keys[row], rate, eta, low, up)


def _perturb_normally(genes: Reals, key: int, rate: float, sigma: float, low: Reals, up: Reals) -> None:
    generator = np.random.Generator(np.random.Philox(key))
    chosen = generator.random(len(genes)) < rate
    genes[chosen] = np.clip(generator.normal(genes[chosen], sigma), low[chosen], up[chosen])
