"""Two-sided tests between the runs of two methods: by permutation, unless a normal approximation is good."""

import numpy as np
from scipy import stats

from deapcta.core.types import Array
from deapcta.reports.permutations import permutation_p

SIGNIFICANCE = 0.05
DOUBTFUL = 0.025, 0.08  # a rough p outside this range is on the same side of SIGNIFICANCE as the true one
ENOUGH_RUNS = 60
WELCH_RESAMPLES = 20_000


def _is_nearly_normal(values: Array, size: int) -> bool:
    """Whether the smaller group can expect enough runs that do not share the commonest value."""
    informative = len(values) - int(np.unique(values, return_counts=True)[1].max())
    return informative * min(size, len(values) - size) / len(values) >= ENOUGH_RUNS


def mann_whitney(a: Array, b: Array) -> float:
    ranks = stats.rankdata(np.concatenate([a, b]))
    if _is_nearly_normal(ranks, len(a)):
        return stats.mannwhitneyu(a, b, method="asymptotic").pvalue
    if len(np.unique(ranks)) == len(ranks) and len(a) * len(b) <= ENOUGH_RUNS**2:
        return stats.mannwhitneyu(a, b, method="exact").pvalue
    return permutation_p(ranks, len(a))


def differ(a: Array, b: Array) -> Array:
    """For each column, whether `mann_whitney` is significant."""
    ranks, size = stats.rankdata(np.concatenate([a, b]), axis=0).T, len(a)
    # p depends only on the pattern of ties and the sum of ranks, which many generations share.
    keys = np.column_stack([np.sort(ranks), ranks[:, :size].sum(axis=1)])
    first_with_key: dict[bytes, int] = {}
    alike = [first_with_key.setdefault(key.tobytes(), column) for column, key in enumerate(keys)]
    p_values = stats.mannwhitneyu(a, b, method="asymptotic").pvalue
    for column in first_with_key.values():
        if not _is_nearly_normal(ranks[column], size):
            p_values[column] = permutation_p(ranks[column], size, roughly=True)
            if DOUBTFUL[0] < p_values[column] < DOUBTFUL[1]:
                p_values[column] = mann_whitney(a[:, column], b[:, column])
    return p_values[alike] < SIGNIFICANCE


def log_rank(a: tuple[Array, Array], b: tuple[Array, Array]) -> float:
    """Each of `a` and `b` is the runs' times, and which are censored. With nothing to compare, it is NaN."""
    times, censored = np.concatenate([a[0], b[0]]), np.concatenate([a[1], b[1]])
    _, places, leaving = np.unique(times, return_inverse=True, return_counts=True)
    hazard = np.cumsum(np.bincount(places, ~censored) / np.cumsum(leaving[::-1])[::-1])
    scores = ~censored - hazard[places]  # a group's sum is its observed less its expected events
    if np.ptp(scores) == 0:
        return np.nan
    if _is_nearly_normal(np.where(censored, np.inf, times), len(a[0])):
        return stats.logrank(*(stats.CensoredData.right_censored(*group) for group in (a, b))).pvalue
    return permutation_p(scores, len(a[0]))


def welch(a: Array, b: Array) -> float:
    """Welch's test of the means, over the runs that have a value. It is NaN if a mean or a spread is undefined."""
    a, b = a[~np.isnan(a)], b[~np.isnan(b)]
    values = np.concatenate([a, b])
    if min(len(a), len(b)) < 2 or np.isinf(values).any() or np.ptp(values) == 0:
        return np.nan
    if _is_nearly_normal(values, len(a)):
        return stats.ttest_ind(a, b, equal_var=False).pvalue
    return stats.permutation_test((a, b), _angle_of_t, n_resamples=WELCH_RESAMPLES, batch=1000, rng=0).pvalue


def _angle_of_t(a: Array, b: Array, axis: int) -> Array:
    """arctan(t), which is finite even if neither group varies. It is rounded so that equal splits tie."""
    error = np.sqrt(a.var(axis, ddof=1) / a.shape[axis] + b.var(axis, ddof=1) / b.shape[axis])
    return np.arctan2(a.mean(axis) - b.mean(axis), error).round(10)


def holm(p_values: Array) -> Array:
    """Holm's step-down adjustment. A NaN is no test, and stays NaN."""
    order = np.argsort(p_values)[: np.isfinite(p_values).sum()]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted
