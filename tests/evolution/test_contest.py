"""Luck is not success."""

import random
from functools import partial

import numpy as np
import pandas as pd
import pytest

import deapcta
from deapcta.studies.scheduling import coordinator
from tests.toys import fingerprint, study

SOURCES = {
    "its seed": lambda seed: np.random.default_rng(seed).random(),
    "random": lambda seed: random.random(),
    "a generator of its own": lambda seed, own=random.Random(0): own.random(),  # noqa: B008
}


def lottery(draw, genome, seed):
    """No genome wins more than half of the time."""
    return float(draw(seed) < (genome[0] + 5) / 20)


@pytest.mark.parametrize("source", SOURCES)
def test_a_lucky_score_solves_nothing(tmp_path, source):
    problem = deapcta.Problem(partial(lottery, SOURCES[source]), genes=1, target=1)
    stored = study(tmp_path, problem, methods="fitness", runs=4, generations=60, population=20)
    deapcta.write_report(stored)
    assert pd.read_csv(tmp_path / "report/summary.csv").solved.tolist() == [0]
    for result in stored.runs():
        assert result.checkpoint.generation == 60
        assert result.checkpoint.best == pytest.approx((result.checkpoint.champion[0] + 5) / 20, abs=0.25)


def blurred(genome, seed, deviation=1.0):
    return genome[0] + np.random.default_rng(seed).normal(0, deviation)


@pytest.mark.parametrize("minimise", [False, True])
def test_the_reported_best_is_the_champions_true_mean_and_every_evaluation_is_counted(minimise):
    errors, truths, calls, sign = [], [], [], -1 if minimise else 1
    for seed in range(20):
        calls.clear()
        problem = deapcta.Problem(lambda one, seed: calls.append(1) or blurred(one, seed), genes=1, minimise=minimise)
        toolbox = deapcta.make_toolbox(problem, "fitness", seed)
        _, logbook = deapcta.eaDiversity(toolbox.population(n=20), toolbox, 30)
        assert sum(logbook.select("nevals")) == len(calls)
        assert logbook.select("nevals")[1:] == [20] * 30
        assert logbook.champion.outcome.performance == logbook[-1]["best"]
        errors.append(sign * (logbook[-1]["best"] - logbook.champion[0]))
        truths.append(sign * logbook.champion[0])
    assert abs(np.mean(errors)) < 0.2  # the best of single scores would be 2.5 too high
    assert np.mean(truths) > 4.5


def test_a_noisy_task_that_is_truly_solved_stops_once_that_is_confirmed(tmp_path, monkeypatch):
    problem = deapcta.Problem(partial(blurred, deviation=0.2), genes=2, target=4.7)
    options = {"methods": "fitness,cma-es", "runs": 3, "generations": 40, "population": 10}
    stored = study(tmp_path / "whole", problem, **options)
    for result in stored.runs():
        assert result.checkpoint.champion[0] > 4.7
        assert result.checkpoint.generation < 40
        assert (
            max(result.history["confirmed"][:-1], default=0)
            < 4.7
            <= result.history["confirmed"][-1]
            < result.checkpoint.best
        )
    deapcta.write_archive(stored, tmp_path / "a.npz")
    assert (
        deapcta.write_report(tmp_path / "a.npz").split("Figure")[0] == deapcta.write_report(stored).split("Figure")[0]
    )
    monkeypatch.setattr(coordinator.Coordinator, "slice_seconds", lambda _: 0)
    assert fingerprint(study(tmp_path / "sliced", problem, **options)) == fingerprint(stored)


def test_noise_that_only_good_genomes_meet_is_found(tmp_path):
    def evaluate(genome, seed):
        return sum(genome) + (100 * (seed % 4 == 0) if sum(genome) > 20 else 0)

    stored = study(tmp_path, deapcta.Problem(evaluate, genes=6, target=100), methods="fitness", generations=60)
    assert all(result.is_noisy and result.checkpoint.attained < 100 for result in stored.runs())


def test_an_evaluator_that_is_said_to_be_deterministic_is_never_probed():
    calls = []
    toolbox = deapcta.make_toolbox(
        deapcta.Problem(lambda genome: calls.append(1) or 0, genes=1, noisy=False), "fitness"
    )
    deapcta.eaDiversity(toolbox.population(n=4), toolbox, 3)
    assert len(calls) == 8 + 3 * 4


@pytest.mark.parametrize("run", range(8))
def test_a_late_champion_that_was_lucky_twice_is_found_out(run):
    def grasp(genome, seed):
        distance = float(np.abs(genome).mean())
        return 10.0 if distance < 0.5 and seed % 2 else -distance

    toolbox = deapcta.make_toolbox(deapcta.Problem(grasp, genes=8), "fitness", seed=1, run=run)
    _, logbook = deapcta.eaDiversity(toolbox.population(n=20), toolbox, 100)
    assert logbook[-1]["best"] < 8
