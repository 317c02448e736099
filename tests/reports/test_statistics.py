from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from deapcta.reports import significance, statistics
from deapcta.reports.curves import gather
from deapcta.studies.results import RunResult, Study
from deapcta.studies.settings import Settings
from deapcta.studies.storage.checkpoints import Checkpoint, history_dtype


def curves_of(bests, **settings):
    """Curves from {method: [each run's best by generation]}."""
    longest = max(len(run) for runs in bests.values() for run in runs) - 1
    settings = Settings(
        name="t", task={}, is_robot_task=False, methods=tuple(bests), **{"generations": longest} | settings
    )
    results = []
    for method, runs in bests.items():
        for number, best in enumerate(runs):
            history = np.zeros(len(best), history_dtype([]))
            history["best"] = best
            length = settings.generations + 1 if settings.stops_at(best[-1]) else len(best)
            results.append(
                RunResult(method, number, Checkpoint(len(best) - 1, [], 0, best[-1], best[-1]), history, length)
            )
    return gather(
        results, settings, Study.sampled_generations(SimpleNamespace(settings=settings, progress=dict, unfinished=list))
    ), settings


@pytest.mark.parametrize(("runs", "solved"), [(9, 2), (10, 2), (50, 18)])
def test_the_interval_from_ranks_is_scipys_interval_from_values(runs, solved):
    values = np.column_stack([np.random.default_rng(runs).normal(size=(runs, 3)), np.arange(runs) < solved])
    direct = stats.bootstrap((np.sort(values, axis=0),), np.median, n_resamples=5000, method="percentile", rng=0)
    assert statistics.median_interval(values) == pytest.approx(np.array(direct.confidence_interval), abs=0.01)


def test_three_runs_against_three_are_never_significant():
    (a, b), _ = curves_of({"a": [[0.0]] * 3, "b": [[1.0]] * 3})
    assert statistics.leader(a, b, 1).tolist() == [0]


@pytest.mark.parametrize("sign", [1, -1])
def test_asterisks_show_who_is_ahead(sign):
    low, high = [[0, 0 + k / 100, 5] for k in range(6)], [[0, 1 + k / 100, 2] for k in range(6)]
    (a, b), _ = curves_of({"a": low, "b": high})
    assert statistics.leader(a, b, sign).tolist() == [0, -sign, sign]


def test_holm_on_a_worked_example():
    adjusted = significance.holm(np.array([0.01, 0.04, np.nan, 0.03, 0.005]))
    assert adjusted == pytest.approx([0.03, 0.06, np.nan, 0.06, 0.02], nan_ok=True)


def solved_at(generation, length=11):
    return [0.5] * length if generation is None else [0.5] * generation + [1.0]


def test_unsolved_runs_are_censored():
    fast, slow = [solved_at(g) for g in (1, 2, 3, None)], [solved_at(g) for g in (8, None, None, None)]
    methods, settings = curves_of(
        {"fast": fast, "slow": slow, "cut": [solved_at(None, 3), solved_at(5), solved_at(None)]}, target=1
    )
    table = statistics.summary(methods, settings)
    assert table["solved"].tolist() == [3, 1, 1]
    assert table["generation"].tolist() == [10, 10, 2]
    assert table["median generations to solve"].tolist() == pytest.approx([2, np.nan, 5], nan_ok=True)
    assert statistics.share_solved(methods[2], np.array([4, 5])).tolist() == [0, 0.5]

    row = statistics.comparisons(methods[:2], settings).iloc[0]
    assert row["A"] == (12 + 3 * 0.5) / 16
    assert row["p log-rank"] == pytest.approx(2 * 5 / 70)  # of 70 groups, 5 have the three quickest runs


def test_the_2009_table():
    def passing(generation, level):
        return [-1.0] * (generation - 1) + [-0.8] + [level] * (601 - generation)

    a, b = (
        [passing(100, -0.3), passing(120, -0.2), passing(170, -0.4)],
        [passing(200, -0.3), passing(300, -0.5), [-1.0] * 601],
    )
    methods, settings = curves_of({"a": a, "b": b}, milestone=-0.8)
    assert statistics.milestones(methods).iloc[0, 1:].tolist() == pytest.approx(
        [3, 3, 130, 36.0555, -0.3, 0.1], rel=1e-5
    )
    assert statistics.comparisons(methods, settings)["p first generation"][0] == pytest.approx(2 / 10)


def test_a_long_study_is_sampled_but_its_solving_times_are_exact():
    (curves,), _ = curves_of({"a": [solved_at(12_345)]}, target=1, generations=60_000)
    assert len(curves.generations) <= 3002
    assert (curves.generations[-1], curves.solved_at[0], curves.best[0, -1]) == (60_000, 12_345, 1)


def test_four_of_ten_against_none_is_fishers_exact_p():
    some = [solved_at(generation) for generation in (1, 3, 3, 7)] + [solved_at(None)] * 6
    methods, settings = curves_of({"some": some, "none": [solved_at(None)] * 10}, target=1)
    row = statistics.comparisons(methods, settings).iloc[0]
    assert [row["p best"], row["p log-rank"]] == pytest.approx([stats.fisher_exact([[4, 6], [0, 10]]).pvalue] * 2)
    assert not statistics.leader(*methods, 1).any()


def test_no_p_of_three_runs_against_three_is_under_a_tenth():
    a, b = ([[0.0] * first + [level] * (501 - first)] * 3 for first, level in ((1, 0.9), (400, 0.6)))
    row = statistics.comparisons(*curves_of({"a": a, "b": b}, milestone=0.5)).filter(regex="^p ").iloc[0]
    assert row.tolist() == [0.1] * 4


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("sign", [1, -1])
def test_infinitely_bad_runs_rank_last_and_a_best_may_fall(sign):
    worst = -sign * np.inf
    stuck = [[worst] * 501] * 4 + [[worst] + [sign * 1.0] * 500]
    falling = [[worst, sign * 9.0] + [sign * (2.0 + run)] * 499 for run in range(5)]
    methods, settings = curves_of({"stuck": stuck, "falling": falling}, sign=sign, milestone=sign * 1.5)
    assert statistics.leader(*methods, sign)[[0, 1, 500]].tolist() == [0, -1, -1]
    assert statistics.summary(methods, settings)["median best"].tolist() == [worst, sign * 4]
    assert sorted(sign * statistics.median_interval(methods[0].best)[:, -1]) == [-np.inf, 1]
    assert statistics.milestones(methods)["mean best at 500"].tolist() == [worst, sign * 4]
    row = statistics.comparisons(methods, settings).iloc[0]
    assert [row["A"], row["p best"], row["p best at 500"]] == pytest.approx([0, 2 / 252, np.nan], nan_ok=True)
