"""Rarity against its definition, written with Python's sets."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import deapcta
from deapcta.core.outcomes import Penalty
from deapcta.core.randomness import Stream
from tests.evolution.test_methods import individual, objectives
from tests.toys import fingerprint, study

INPUTS, VISIBLE = 3, 5


def random_robot(rng):
    """`trials` has each step's set of neurons that are on. A hidden neuron is named by its mark."""
    marks = rng.permutation(3)[: rng.integers(1, 3)]
    recorder, names, trials = deapcta.Recorder(marks=marks), np.append(np.arange(VISIBLE), VISIBLE + marks), []
    for _ in range(rng.integers(1, 3)):
        flips = rng.random((rng.integers(1, 150), len(names))) < rng.choice([0.01, 0.05, 0.5], len(names))
        bits = np.cumsum(flips, axis=0) % 2
        recorder.record_steps(*np.split(bits, [INPUTS, VISIBLE], axis=1))
        recorder.end_trial()
        trials.append([frozenset(names[step > 0].tolist()) for step in bits])
    robot = individual(performance=rng.integers(4) / 3 if rng.random() < 0.7 else rng.random(), trace=recorder.trace())
    robot.trials = trials
    return robot


def read(robot, neurons):
    patterns, flips, endings = set(), {}, {"any"}
    for trial, steps in enumerate(robot.trials):
        seen, counts = [step & set(range(INPUTS)) for step in steps], Counter()
        patterns |= {step & set(range(neurons)) for step in steps}
        for step in range(1, len(steps)):
            if changed := seen[step] ^ seen[step - 1]:
                counts.update(changed)
                flips |= {(trial, neuron, counts[neuron]): step for neuron in changed if counts[neuron] <= 8}
                patterns |= {(seen[step], neuron, count) for neuron, count in counts.items() if count <= 8}
        endings.add((trial, seen[-1]))
    return patterns, flips, endings


def rarity(sets, performance):
    return [
        sum(
            1 / sum(feature in other for other, p in zip(sets, performance, strict=True) if p >= own) for feature in one
        )
        for one, own in zip(sets, performance, strict=True)
    ]


@given(st.integers(0, 10**6), st.booleans())
def test_it_follows_its_definition(seed, hidden):
    rng = np.random.default_rng(seed)
    robots = [random_robot(rng) for _ in range(rng.integers(1, 9))]
    performance = np.array([robot.outcome.performance for robot in robots])
    patterns, flips, endings = zip(*(read(robot, 99 if hidden else VISIBLE) for robot in robots), strict=True)
    horizon = 1 + max((step for own in flips for step in own.values()), default=0)
    early = [{(flip, p) for flip, step in own.items() for p in range(step * 16 // horizon, 16)} for own in flips]
    levels = (performance - performance.min()) / (np.ptp(performance) or 1)
    ended = [
        {(ending, bands, min(int(level * bands), bands - 1)) for ending in own for bands in (8, 32, 128)}
        for own, level in zip(endings, levels, strict=True)
    ]
    method = deapcta.Rarity(hidden=hidden)
    found = np.array(method.rarities(deapcta.Group(robots, random=Stream(0))))
    expected = rarity(patterns, performance), rarity(early, performance), rarity(ended, 0 * performance)
    assert found == pytest.approx(np.array(expected))
    ranks = stats.rankdata([-found[0] - found[1], -found[2]][: 1 + levels.any()], axis=1)
    assert objectives(method, robots)[:, 1] == pytest.approx(1 / ranks.min(axis=0))


def test_hidden_neurons_are_required_if_asked_for():
    recorder = deapcta.Recorder()
    recorder.record([1, 0], 1)
    with pytest.raises(deapcta.DeapctaError, match="none are recorded"):
        objectives("rarity:hidden=true", [individual(trace=recorder.trace())])


@pytest.mark.parametrize("task", ["maze", "mountain-car", "tests.toys:problem"])
def test_a_resumed_study_equals_a_whole_one(tmp_path, task):
    options = {"task": task, "methods": "rarity,rarity:hidden=true", "runs": 1, "keep_going": True}
    for folder, generations in (("whole", 6), ("resumed", 3), ("resumed", 6)):
        study(tmp_path / folder, generations=generations, **options)
    assert fingerprint(tmp_path / "resumed") == fingerprint(tmp_path / "whole")


def test_a_penalised_individual_ranks_last_and_changes_nobody_elses_rarity():
    robots = [random_robot(np.random.default_rng(seed)) for seed in range(6)]
    alone, penalised = objectives("rarity", robots), individual()
    penalised.outcome = Penalty(-1e6)
    together = objectives("rarity", [*robots, penalised])
    assert together[:-1].tolist() == alone.tolist()
    assert (together[-1] < alone.min(axis=0)).all()
