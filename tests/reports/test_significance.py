from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from deapcta.reports.significance import differ, log_rank, mann_whitney, welch


def by_every_labelling(statistic, size, total):
    """Twice the smaller tail. `statistic` takes a mask of the first group."""
    null = np.array([statistic(np.isin(range(total), group)) for group in combinations(range(total), size)])
    return min(2 * min((null <= null[0] + 1e-9).mean(), (null >= null[0] - 1e-9).mean()), 1)


@pytest.mark.parametrize("size", [2, 4, 5, 7])
@pytest.mark.parametrize("levels", [2, 4, 1000])
def test_few_runs_get_exact_p_values(size, levels):
    random = np.random.default_rng([size, levels])
    values, censored = np.sort(random.integers(levels, size=10)) / 10, random.random(10) < 0.4
    values[[0, -2]] = values[[-2, 0]]

    def wins(first):
        return np.sign(values[first, None] - values[~first]).sum()

    def observed_less_expected(first):
        return sum(first[run] - first[values >= values[run]].mean() for run in np.flatnonzero(~censored))

    def t(first):
        a, b = values[first], values[~first]
        return (a.mean() - b.mean()) / np.sqrt(a.var(ddof=1) / len(a) + b.var(ddof=1) / len(b) + 1e-20)

    a, b = (values[:size], censored[:size]), (values[size:], censored[size:])
    assert mann_whitney(a[0], b[0]) == pytest.approx(by_every_labelling(wins, size, 10))
    assert log_rank(a, b) == pytest.approx(by_every_labelling(observed_less_expected, size, 10))
    assert welch(a[0], b[0]) == pytest.approx(by_every_labelling(t, size, 10))


@pytest.mark.parametrize(("runs", "one", "other"), [(20, 4, 0), (50, 18, 29), (500, 5, 0), (5000, 9, 2)])
def test_two_outcomes_give_fishers_p_with_any_number_of_runs(runs, one, other):
    a, b = np.arange(runs) < one, np.arange(runs) < other
    expected = stats.fisher_exact([[one, runs - one], [other, runs - other]]).pvalue
    assert mann_whitney(1.0 * a, 1.0 * b) == pytest.approx(expected)
    assert log_rank((np.where(a, 3, 9), ~a), (np.where(b, 3, 9), ~b)) == pytest.approx(expected)


@pytest.mark.parametrize(("runs", "floor", "lead"), [(25, -9, 0.5), (300, 1.5, 0.3), (300, -9, 0.2)])
def test_many_runs_agree_with_scipys_permutation_test(runs, floor, lead):
    a, b = np.maximum(np.random.default_rng(runs).normal([[lead], [0]], size=(2, runs)), floor).round(1)
    expected = stats.mannwhitneyu(a, b, method=stats.PermutationMethod(5000, rng=1)).pvalue
    assert mann_whitney(a, b) == pytest.approx(expected, abs=6 * np.sqrt(expected / 5000))


@pytest.mark.parametrize(("one", "other"), [(2, 30), (4, 4), (10, 10), (30, 25), (200, 200)])
def test_asterisks_agree_with_the_tables_test(one, other):
    random = np.random.default_rng(one)
    a, b = random.normal(2 / np.sqrt(one), size=(one, 60)), random.normal(size=(other, 60))
    a, b = (np.maximum(values, np.linspace(-2, 2, 60)).round(1)[:, [*range(60), 3, 50]] for values in (a, b))
    expected = [mann_whitney(x, y) < 0.05 for x, y in zip(a.T, b.T, strict=True)]
    assert differ(a, b).tolist() == expected
    assert 0 < sum(expected) < 60


def test_with_no_events_there_is_no_log_rank_test():
    unsolved = np.full(5, 9.0), np.full(5, True)
    assert np.isnan(log_rank(unsolved, unsolved))
