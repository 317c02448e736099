from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import stats

import deapcta
from deapcta.reports import aggregates
from deapcta.reports.generalisation import held_out_rows
from tests.toys import ROOT, study


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    options = {"methods": "cta,random,fitness", "runs": 6, "generations": 12, "workers": 1, "quiet": True}
    folder = tmp_path_factory.mktemp("suite")
    return deapcta.run_suite(["tests.toys:solvable", "mountain-car"], folder, sweep={"population": [6, 16]}, **options)


@pytest.fixture(scope="module")
def tables(suite):
    return deapcta.write_report(suite).tables


@pytest.fixture(scope="module")
def plain(suite):
    """By study and method, each run's score, its evaluations to solve, and the budget: from the exported table."""
    data, found = suite.dataframe(), {}
    for name, own in data.groupby("study"):
        settings = suite.studies[name].settings
        low = data[data.study.str.startswith(settings.name) & (data.generation == 0)].best.min()
        for method, runs in own.groupby("method"):
            scores = np.minimum((runs.groupby("run").best.last() - low) / (settings.target - low), 1)
            solved = runs[runs.best >= settings.target].groupby("run").generation.min().reindex(range(6))
            found[name, method] = (
                scores.to_numpy(),
                (solved.to_numpy() + 2) * settings.population,
                14 * settings.population,
            )
    return found


def test_the_interquartile_mean_and_the_effects(suite, tables, plain):
    def expected(method, ending=""):
        return stats.trim_mean(
            np.ravel([plain[name, method][0] for name in suite.studies if name.endswith(ending)]), 0.25
        )

    for method, _, value, low, high in tables["scores"].to_numpy():
        assert low < value == pytest.approx(expected(method))
        assert value < high
    assert len(tables["effects"]) == 6
    for setting, value, method, mean, *_ in tables["effects"].to_numpy():
        assert mean == pytest.approx(expected(method, f"{setting}={value}"))


def test_the_chance_of_improvement_counts_pairs_of_runs(suite, tables, plain):
    def merits(name, method):
        scores, spent, _ = plain[name, method]
        return list(zip(scores, -np.nan_to_num(spent, nan=np.inf), strict=True))

    for one, other, chance, low, high in tables["improvement"].to_numpy():
        pairs = [pair for name in suite.studies for pair in product(merits(name, one), merits(name, other))]
        assert low < chance == pytest.approx(np.mean([(a > b) + (a == b) / 2 for a, b in pairs]))
        assert chance < high


def test_the_speed_up_is_a_ratio_of_areas_under_kaplan_and_meiers_curves(suite, tables, plain):
    def area(name, method):
        _, spent, budget = plain[name, method]
        curve = stats.ecdf(stats.CensoredData.right_censored(np.nan_to_num(spent, nan=budget), np.isnan(spent))).sf
        return curve.evaluate(np.arange(budget)).sum()

    assert len(tables["speedup"]) == 2
    for method, baseline, ratio, *_ in tables["speedup"].to_numpy():
        names = [
            name for name in suite.studies if np.isfinite([plain[name, method][1], plain[name, baseline][1]]).any()
        ]
        assert ratio == pytest.approx(stats.gmean([area(name, "fitness") / area(name, method) for name in names]))


@given(st.lists(st.floats(0, 1), min_size=2, max_size=9), st.lists(st.floats(0, 1), min_size=1, max_size=5))
def test_repeating_a_tasks_runs_gives_it_no_more_weight(one, other):
    one, twice = np.repeat(one, len(other) * 2), np.repeat(other, len(one) * 2)
    assert aggregates.interquartile_mean(one, np.array(other), axis=-1) == pytest.approx(
        stats.trim_mean([*one, *twice], 0.25)
    )


def test_an_interval_resamples_within_tasks_only():
    assert aggregates.estimate([np.zeros(5), np.ones(5)], aggregates.interquartile_mean) == (0.5, 0.5, 0.5)


@pytest.mark.parametrize("name", [name for name in dir(deapcta) if name.startswith("plot_")])
def test_a_figure_draws_on_the_users_axes(name, suite, tmp_path):
    is_of_one = name in ("plot_paths", "plot_population", "plot_descriptors", "plot_performance")
    subject = study(tmp_path, "maze", changes={"steps": 30}) if is_of_one else "maze" if name == "plot_task" else suite
    axes = Figure().subplots()
    assert getattr(deapcta, name)(subject, *["population"] * (name == "plot_effect"), axes) is axes
    assert axes.lines or axes.collections or axes.patches


def test_things_show_themselves_in_a_notebook(suite, tmp_path):
    stored = study(tmp_path, "maze", changes={"steps": 30})
    assert stored.task._repr_png_().startswith(b"\x89PNG")
    assert "median best" in stored._repr_html_()
    assert "interquartile mean" in suite._repr_html_()
    assert "Exploration" in deapcta.write_report(stored)._repr_html_()
    assert "data:image/gif;base64,R0lG" in deapcta.replay(stored, generation=0, frames=2)._repr_html_()


def test_the_ball_champions_do_worse_from_starts_that_they_never_saw(tmp_path):
    stored = deapcta.load_study(ROOT / "experiments/results/balls.npz")
    champions = [result.checkpoint for result in stored.runs("cta")]
    (row,) = held_out_rows([stored], {"cta": champions})
    assert 0.3 < row["mean held out"] < row["mean in training"] - 0.1


def test_a_gym_study_keeps_its_held_out_scores_and_a_fixed_world_has_none(tmp_path):
    problem = deapcta.GymProblem("CartPole-v1", hidden=2)
    champion = study(tmp_path / "gym", problem, runs=1, generations=1).champion()
    fresh = [deapcta.GymProblem("CartPole-v1", hidden=2, episode_seed=2**31 + seed) for seed in range(8)]
    table = deapcta.write_report(tmp_path / "gym").tables["generalisation"]
    assert table["mean held out"][0] == np.mean([one.evaluate(champion).performance for one in fresh])
    assert "generalisation" not in deapcta.write_report(study(tmp_path / "fixed", "t-maze")).tables


def test_conditions_with_unequal_runs_count_equally():
    two, three = np.array([0.1, 0.9]), np.array([0.2, 0.3, 0.8])
    expected = stats.trim_mean([*two.repeat(3), *three.repeat(2)], 0.25)
    assert aggregates.interquartile_mean(two, three, axis=-1) == pytest.approx(expected)
