"""Statistics over many tasks, after Agarwal and others (2021). Every bootstrap resamples runs within each condition."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from deapcta.core.types import Array
from deapcta.reports.pooling import Condition, Pool
from deapcta.reports.statistics import allowing_ties

RESAMPLES = 2000
LEVELS = np.linspace(0, 1, 101)
INTERVAL = ["95% low", "95% high"]


def estimate(strata: Sequence[Array], statistic: Callable[..., Array]) -> tuple[Any, Any, Any]:
    """A statistic of all strata, with its 95% interval. That is NaN if any stratum has only one run."""
    value = statistic(*strata, axis=-1)
    if min(map(len, strata)) < 2:
        return value, value * np.nan, value * np.nan
    with allowing_ties():
        found = stats.bootstrap(
            strata, statistic, n_resamples=RESAMPLES, batch=250, vectorized=True, method="percentile", rng=0
        )
    return value, found.confidence_interval.low, found.confidence_interval.high


def interquartile_mean(*strata: Array, axis: int) -> Array:
    """All strata count equally, however many runs each has."""
    values, sizes = np.concatenate(strata, axis=-1), np.array([stratum.shape[-1] for stratum in strata])
    if (sizes == sizes[0]).all():
        return stats.trim_mean(values, 0.25, axis=-1)
    order = np.argsort(values, axis=-1)
    shares = np.cumsum(np.repeat(1 / (len(sizes) * sizes), sizes)[order], axis=-1).clip(0.25, 0.75)
    return 2 * (np.take_along_axis(values, order, axis=-1) * np.diff(shares, prepend=0.25)).sum(axis=-1)


def score(conditions: Sequence[Condition], method: str) -> tuple[float, float, float]:
    return estimate([condition.scores(method) for condition in conditions], interquartile_mean)


def _weights(runs: int, *seed: int) -> Array:
    """Each run's share of the sample itself, and then of each resample."""
    drawn = np.random.default_rng(seed).multinomial(runs, np.full(runs, 1 / runs), RESAMPLES)
    return np.vstack([np.ones(runs), drawn if runs > 1 else np.full_like(drawn, np.nan, float)]) / runs


def _with_interval(values: Array) -> tuple[Any, Any, Any]:
    return values[0], *np.quantile(values[1:], [0.025, 0.975], axis=0)


def profile(conditions: Sequence[Condition], method: str) -> tuple[Array, Array, Array]:
    """The share of runs that reach each of the `LEVELS`, with a band."""
    total = np.zeros((1 + RESAMPLES, len(LEVELS)))
    for number, condition in enumerate(conditions):
        scores = condition.scores(method)
        total += _weights(len(scores), number) @ (scores[:, None] >= LEVELS)
    return _with_interval(total / len(conditions))


def improvement(pooled: Pool) -> pd.DataFrame:
    """For each pair, the chance that a run of one beats a run of the other: by solving sooner, or else by score."""
    totals: dict[tuple[str, str], Any] = defaultdict(float)
    for number, condition in enumerate(shared := pooled.shared):
        merits = {}
        for method in pooled.names:
            spent = condition.evaluations_to_solve(method)
            merits[method] = np.where(np.isfinite(spent), 1 + 1 / spent, condition.scores(method))
        weights = {method: _weights(len(own), number, index) for index, (method, own) in enumerate(merits.items())}
        for one, other in combinations(pooled.names, 2):
            wins = (1 + np.sign(merits[one][:, None] - merits[other])) / 2
            totals[one, other] += np.einsum("ij,ij->i", weights[one] @ wins, weights[other]) / len(shared)
    rows = [(pooled.names[one], pooled.names[other], *_with_interval(total)) for (one, other), total in totals.items()]
    return pd.DataFrame(rows, columns=["method", "against", "chance", *INTERVAL])


def speed_up(pooled: Pool) -> pd.DataFrame:
    """The baseline's mean evaluations over the method's, as a geometric mean over conditions.

    An unsolved run counts as its budget, which gives Kaplan and Meier's restricted mean. A condition that neither
    of the two ever solves says nothing about them, and is left out.
    """
    rows = []
    for method in (method for method in pooled.names if method != pooled.baseline):
        pair, strata, unsolved = (pooled.baseline, method), [], 0
        for condition in pooled.shared:
            spent = [condition.evaluations_to_solve(one) for one in pair]
            if np.isfinite(both := np.concatenate(spent)).any():
                strata += [np.minimum(own, condition.budget) for own in spent]
                unsolved += np.isinf(both).sum()
        if strata:
            found = estimate(strata, ratio_of_means)
            rows.append((*map(pooled.names.get, pair[::-1]), *found, len(strata) // 2, unsolved))
    return pd.DataFrame(rows, columns=["method", "against", "speed-up", *INTERVAL, "conditions", "unsolved runs"])


def ratio_of_means(*strata: Array, axis: int) -> Array:
    means = np.array([stratum.mean(axis) for stratum in strata])
    return stats.gmean(means[::2] / means[1::2], axis=0)


def scores(pooled: Pool) -> pd.DataFrame:
    shared = pooled.shared
    rows = [
        (name, sum(len(condition.runs[method]) for condition in shared), *score(shared, method))
        for method, name in pooled.names.items()
    ]
    return pd.DataFrame(rows, columns=["method", "runs", "interquartile mean", *INTERVAL])


def by_condition(pooled: Pool) -> pd.DataFrame:
    rows = []
    for condition in pooled.conditions:
        for method in (method for method in pooled.names if method in condition.runs):
            spent = condition.evaluations_to_solve(method)
            row = {"task": condition.label, "method": pooled.names[method], "runs": len(spent)}
            row |= {"evaluations": condition.budget, "median best": np.median(condition.best(method)[:, -1])}
            row |= {"scores 0": condition.low, "scores 1": condition.high}
            if condition.has_goal:
                halfway = np.quantile(
                    spent, 0.5, method="inverted_cdf"
                )  # Kaplan and Meier's, as all are censored alike
                row["solved"] = np.isfinite(spent).sum()
                row["median evaluations to solve"] = halfway if np.isfinite(halfway) else np.nan
            rows.append(row)
    return pd.DataFrame(rows)


def effects(pooled: Pool) -> pd.DataFrame:
    """The interquartile mean at each value of each swept setting, over the tasks on which it was swept."""
    return pd.DataFrame(
        [*_effects_of_tasks(pooled), *_effects_of_methods(pooled)],
        columns=["setting", "value", "method", "interquartile mean", *INTERVAL],
    )


def _effects_of_tasks(pooled: Pool) -> Iterator[tuple[Any, ...]]:
    groups: dict[str, dict[str, list[Condition]]] = defaultdict(lambda: defaultdict(list))
    for condition in pooled.shared:
        for setting, value in condition.swept.items():
            groups[setting][value].append(condition)
    for setting, by_value in groups.items():
        # Only tasks that have every value, or an easy task could pass for a good value.
        tasks = set.intersection(*({one.settings.name for one in alike} for alike in by_value.values()))
        for value in sorted(by_value, key=_in_order) if tasks else ():
            conditions = [one for one in by_value[value] if one.settings.name in tasks]
            yield from ((setting, value, name, *score(conditions, method)) for method, name in pooled.names.items())


def _effects_of_methods(pooled: Pool) -> Iterator[tuple[Any, ...]]:
    families = defaultdict(list)
    for method in pooled.names:
        families[":".join(part for part in method.split(":") if "=" not in part)].append(method)
    for family, methods in families.items():
        for setting in pooled.method_settings.get(methods[0], ()):
            values = {method: pooled.method_settings[method].get(setting, "") for method in methods}
            for value in sorted(set(values.values()), key=_in_order) if len(set(values.values())) > 1 else ():
                having = [method for method in methods if values[method] == value]
                strata = [condition.scores(method) for condition in pooled.shared for method in having]
                yield (
                    f"{family}.{setting}",
                    value,
                    pooled.names.get(family, family),
                    *estimate(strata, interquartile_mean),
                )


def _in_order(value: str) -> tuple[float, str]:
    try:
        return float(value), value
    except ValueError:
        return np.inf, value
