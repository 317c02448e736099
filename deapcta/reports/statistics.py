"""The report's tables and intervals."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from deapcta.core.types import Array
from deapcta.reports.curves import TABLE_GENERATION, MethodCurves
from deapcta.reports.significance import differ, holm, log_rank, mann_whitney, welch
from deapcta.studies.settings import Settings

RESAMPLES = 5000


@contextmanager
def allowing_ties() -> Iterator[None]:
    """Identical or single samples are ordinary here. They give NaN, which the tables show as a dash."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", RuntimeWarning)
        warnings.simplefilter("ignore", stats.DegenerateDataWarning)
        yield


def _bootstrap(samples: tuple[Array, ...], statistic: Any) -> Any:
    return stats.bootstrap(samples, statistic, n_resamples=RESAMPLES, method="percentile", batch=500, rng=0)


def median_interval(values: Array) -> Array:
    """A 95% bootstrap interval for the median of each column.

    A resample's median is the mean of the values at two ranks, so one bootstrap of the ranks serves
    every generation.
    """
    runs = len(values)
    if runs == 1:
        return values[[0, 0]]

    def middle_ranks(ranks: Array, axis: int) -> Array:
        return np.moveaxis(np.sort(ranks, axis)[..., [(runs - 1) // 2, runs // 2]], -1, 0)

    drawn = _bootstrap((np.arange(float(runs)),), middle_ranks).bootstrap_distribution.astype(int)
    ranks, counts = np.unique(drawn, axis=1, return_counts=True)
    medians = np.sort(values, axis=0)[ranks].mean(axis=0)
    return np.quantile(medians, [0.025, 0.975], axis=0, weights=counts, method="inverted_cdf")


def leader(one: MethodCurves, other: MethodCurves, sign: int) -> Array:
    """By generation: 1 or −1 if the one or the other is ahead by Mann-Whitney (two-sided, p < 0.05), else 0."""
    known = min(one.known, other.known)
    a, b = one.best[:, :known], other.best[:, :known]
    with allowing_ties():
        return np.where(differ(a, b), sign * np.sign(superiority(a, b, axis=0) - 0.5), 0)


def solving_times(curves: MethodCurves) -> tuple[Array, Array]:
    """Each run's generation, and whether it is censored. An unsolved run is, at its last generation."""
    unsolved = np.isnan(curves.solved_at)
    return np.where(unsolved, curves.last, curves.solved_at), unsolved


def share_solved(curves: MethodCurves, generations: Array) -> Array:
    """The Kaplan-Meier estimate."""
    with allowing_ties():
        return stats.ecdf(stats.CensoredData.right_censored(*solving_times(curves))).cdf.evaluate(generations)


def superiority(a: Array, b: Array, axis: int = -1) -> Array:
    """Vargha and Delaney's A: the chance that a value from `a` beats one from `b`, with ties as half."""
    return stats.mannwhitneyu(a, b, axis=axis, method="asymptotic").statistic / (a.shape[axis] * b.shape[axis])


def _standing(one: MethodCurves, other: MethodCurves, sign: int) -> tuple[Array, ...]:
    """Rank runs at the last generation that all have reached: by best, and solved ones by how soon."""
    point = min(one.known, other.known) - 1
    best = np.concatenate([one.best[:, point], other.best[:, point]])
    solved_at = np.concatenate([one.solved_at, other.solved_at])
    is_solved = solved_at <= one.generations[point]
    keys = np.column_stack([np.where(is_solved, -solved_at, -np.inf), np.where(is_solved, 0, sign * best)])
    return tuple(np.split(np.unique(keys, axis=0, return_inverse=True)[1].ravel(), [len(one.last)]))


def summary(methods: list[MethodCurves], settings: Settings) -> pd.DataFrame:
    """A row for each method."""
    rows = []
    for curves in methods:
        last = curves.best[:, -1:]
        low, high = median_interval(last)[:, 0]
        row = {"method": curves.label, "runs": len(last), "generation": curves.generations[curves.known - 1]}
        row |= {"median best": np.median(last), "95% low": low, "95% high": high}
        if settings.target is not None:
            times = np.unique(curves.solved_at[np.isfinite(curves.solved_at)])
            halfway = times[share_solved(curves, times) >= 0.5 - 1e-9]
            row["solved"] = np.isfinite(curves.solved_at).sum()
            row["median generations to solve"] = halfway[0] if len(halfway) else np.nan
        rows.append(row)
    return pd.DataFrame(rows)


def milestones(methods: list[MethodCurves]) -> pd.DataFrame:
    """The 2009 paper's table. The first generation is averaged over the runs that passed."""
    rows = []
    for curves in methods:
        passed, early = pd.Series(curves.passed_at), pd.Series(curves.early)
        row = {"method": curves.label, "runs": len(passed), "passed": passed.count()}
        row |= {"mean first generation": passed.mean(), "its sd": passed.std()}
        with np.errstate(invalid="ignore"):  # an infinitely bad run leaves no sd
            rows.append(row | {f"mean best at {TABLE_GENERATION}": early.mean(), "sd": early.std()})
    return pd.DataFrame(rows)


def comparisons(methods: list[MethodCurves], settings: Settings) -> pd.DataFrame:
    """A row for each pair of methods. Each column of p-values has Holm's correction across the pairs."""
    rows = []
    with allowing_ties():
        for one, other in combinations(methods, 2):
            ranks, point = _standing(one, other, settings.sign), min(one.known, other.known) - 1
            has_spread = min(map(len, ranks)) > 1
            low, high = _bootstrap(ranks, superiority).confidence_interval if has_spread else (np.nan, np.nan)
            row = {
                "method": one.label,
                "against": other.label,
                "A": superiority(ranks[0], ranks[1]),
                "95% low": low,
                "95% high": high,
            }
            row["p best"] = mann_whitney(one.best[:, point], other.best[:, point])
            if settings.target is not None or settings.milestone is not None:
                row["p log-rank"] = log_rank(solving_times(one), solving_times(other))
            if settings.milestone is not None:
                row["p first generation"] = welch(one.passed_at, other.passed_at)
                row[f"p best at {TABLE_GENERATION}"] = welch(one.early, other.early)
            rows.append(row)
    table = pd.DataFrame(rows)
    return table.assign(**{name: holm(table[name].to_numpy(float)) for name in table if name.startswith("p ")})
