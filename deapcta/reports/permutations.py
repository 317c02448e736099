"""The permutation test of a sum of scores, such as ranks, that handles ties and is quick to repeat.

`scipy.stats.permutation_test` draws anew for each sample, and is exact only for a few runs. But the sum depends only
on how many runs with each score fall in the group, which is multivariate hypergeometric. With heavy ties there are few
such tables, however many the runs. Otherwise one set of draws serves every generation and pair of methods.
"""

import math
from functools import lru_cache

import numpy as np
from scipy import special, stats

from deapcta.core.types import Array

RESAMPLES = 100_000
MOST_TABLES = 200_000  # enough for 10 runs against 10 with no ties
ROUNDING = 1e-5  # sums of scores that are closer than this are equal


def permutation_p(scores: Array, size: int, roughly: bool = False) -> float:
    """The two-sided p of the first `size` scores against the rest: twice the smaller tail, as in SciPy.

    It is exact if the tables can be listed. With `roughly`, it is within about 0.015 near 0.05, and far quicker.
    """
    values, counts = np.unique(scores, return_counts=True)
    commonest = counts.argmax()
    observed = (scores[:size] - values[commonest]).sum()  # the commonest score becomes 0, and drops out of every sum
    others = np.delete(values - values[commonest], commonest), np.delete(counts, commonest)
    sums, chances = _null_distribution(*(tuple(part.tolist()) for part in others), size, len(scores), roughly)
    tails = chances[sums <= observed + ROUNDING].sum(), chances[sums >= observed - ROUNDING].sum()
    # The observed labelling counts among random draws, so that p is never 0.
    least = 0 if _can_list(others[1].tolist(), size, len(scores)) else 1 / RESAMPLES
    return min(float(f"{2 * (min(tails) + least):.12g}"), 1.0)  # so that 1 in 10 is not 0.09999999999999995


def _can_list(counts: list[int] | tuple[int, ...], size: int, total: int) -> bool:
    return math.prod(count + 1 for count in counts) <= MOST_TABLES or special.comb(total, size) <= MOST_TABLES


@lru_cache(16)
def _null_distribution(
    values: tuple[float, ...], counts: tuple[int, ...], size: int, total: int, roughly: bool
) -> tuple[Array, Array]:
    """The sums that a group of `size` runs can have, and their chances. The runs beyond `counts` score 0."""
    if not roughly and _can_list(counts, size, total):
        return _every_table(values, counts, size, total)
    scores = np.repeat(np.array(values, np.float32), counts)
    draws = _memberships(size, total, min(total - 1, 128 * math.ceil(len(scores) / 128)))
    sums = draws[: RESAMPLES // 20 if roughly else RESAMPLES, : len(scores)] @ scores
    return sums, np.full(len(sums), 1 / len(sums))


def _every_table(values: tuple[float, ...], counts: tuple[int, ...], size: int, total: int) -> tuple[Array, Array]:
    """Independent binomial counts, given that they add up to `size`, are multivariate hypergeometric."""
    sums, taken, chances, left = np.zeros(1), np.zeros(1, int), np.ones(1), total
    for value, count in zip(values, counts, strict=True):
        more, left = np.arange(count + 1), left - count
        sums, taken = np.add.outer(sums, value * more), np.add.outer(taken, more)
        chances = np.multiply.outer(chances, stats.binom.pmf(more, count, size / total))
        can_be_completed = (taken <= size) & (taken + left >= size)
        sums, taken, chances = sums[can_be_completed], taken[can_be_completed], chances[can_be_completed]
    chances *= stats.binom.pmf(np.arange(size, -1, -1), left, size / total)[taken]
    return sums, chances / chances.sum()


@lru_cache(3)
def _memberships(size: int, total: int, runs: int) -> Array:
    """For each random group of `size` out of `total`, a row that says which of the first `runs` are in it."""
    kinds = [1] * runs + [total - runs]
    draws = np.random.default_rng(0).multivariate_hypergeometric(kinds, size, RESAMPLES)
    return draws[:, :runs].astype(np.float32)
