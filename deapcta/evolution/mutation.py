"""Mutations of weight vectors. They change the individual and return it in a tuple, as DEAP's do."""

import math
from array import array
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deapcta.core.jit import compiled, inlined
from deapcta.core.randomness import stream, uniform_at
from deapcta.evolution.individuals import Individual

GENES_MUTATED = 10


def mutPolynomial(
    individual: Individual, eta: float = 15, low: float = -5, up: float = 5, indpb: float | None = None
) -> tuple[Individual]:
    """Polynomial mutation, as in Li, Storie and Clune (2014).

    Each gene, with probability `indpb` (by default 10 / genes), moves by δ·(up − low) and is clipped.
    For a uniform u and p = 1 / (eta + 1), δ = (2u)^p − 1 if u < ½, else 1 − (2 − 2u)^p.
    """
    return _mutate(individual, perturb_polynomially, indpb, eta, low, up)


def mutGaussian(
    individual: Individual, sigma: float = 1, low: float = -5, up: float = 5, indpb: float | None = None
) -> tuple[Individual]:
    """Each gene, with probability `indpb` (by default 10 / genes), moves by N(0, sigma²) and is clipped."""
    return _mutate(individual, _perturb_normally, indpb, sigma, low, up)


def _mutate(individual: Individual, perturb: Callable[..., None], indpb: float | None, *shape: float) -> Any:
    in_place = isinstance(individual, array) and individual.typecode == "d"
    genes = np.frombuffer(individual) if in_place else np.array(individual, float)
    rate = GENES_MUTATED / len(genes) if indpb is None else indpb
    perturb(genes, stream().next_key(), float(rate), *map(float, shape))
    if not in_place:
        for index, gene in enumerate(genes.tolist()):
            individual[index] = gene
    return (individual,)


@inlined
def root(value: float, degree: float) -> float:
    """Square roots where they serve: unlike `pow`, they round alike on every CPU."""
    while degree % 2 == 0:
        value, degree = math.sqrt(value), degree / 2
    return value if degree == 1 else value ** (1 / degree)


@compiled
def perturb_polynomially(genes: NDArray[np.float64], key: int, rate: float, eta: float, low: float, up: float) -> None:
    for index in range(len(genes)):
        if uniform_at(key, index) < rate:
            u = uniform_at(key, len(genes) + index)
            delta = root(2 * u, eta + 1) - 1 if u < 0.5 else 1 - root(2 - 2 * u, eta + 1)
            genes[index] = min(max(genes[index] + delta * (up - low), low), up)


def _perturb_normally(genes: NDArray[np.float64], key: int, rate: float, sigma: float, low: float, up: float) -> None:
    generator = np.random.Generator(np.random.Philox(key))
    chosen = generator.random(len(genes)) < rate
    genes[chosen] = np.clip(generator.normal(genes[chosen], sigma), low, up)
