import math
from copy import deepcopy

import numpy as np
import pytest
from deap import base
from hypothesis import given
from hypothesis import strategies as st

import deapcta
from deapcta.algorithms.catalogue import label_of
from deapcta.core.randomness import seeded
from deapcta.methods.catalogue import split_methods
from tests import toys

seeds = st.integers(0, 10**6)


def individual(genes=(0,), performance=0.0, **outcome):
    one = deapcta.Weights(genes)
    one.outcome = deapcta.Outcome(performance, **outcome)
    return one


def random_group(seed, ragged=True, padded=True):
    """Individuals whose traces differ in trials, lengths and marks. `bits[neuron, trial, step]` is each one's truth."""
    rng, group = np.random.default_rng(seed), []
    for _ in range(rng.integers(2, 20)):
        marks = rng.permutation(9)[: rng.integers(1, 4)].tolist() if ragged else [0, 1, 2]
        recorder, bits = deapcta.Recorder(marks=marks, padded=padded), {}
        for trial in range(rng.integers(1, 3)):
            for step in range(rng.integers(1, 80)):
                values = rng.random(3 + len(marks)) < [0.5, 0.1, 0.9, 0.7, 0.2, 0.5][: 3 + len(marks)]
                recorder.record(values[:2], values[2], values[3:])
                bits |= {(name, trial, step): v for name, v in zip(["a", "b", "c", *marks], values, strict=True)}
            recorder.end_trial()
        one = individual(rng.uniform(-9, 9, 4), rng.random() - 1, trace=recorder.trace(), floor=-1)
        one.outcome.descriptor, one.outcome.subgoals, one.bits = rng.integers(3, size=3), rng.random(3), bits
        group.append(one)
    return group


def brute_hamming(group, weight_of, keep_step=lambda step: True):
    neurons = {name for one in group for name, _, _ in one.bits}
    moments = {(trial, step) for one in group for _, trial, step in one.bits if keep_step(step)}
    places = [(name, *moment) for name in neurons for moment in moments]
    weights = np.array([weight_of(name) for name, _, _ in places], float)
    bits = np.array([[one.bits.get(place, False) for place in places] for one in group])
    return [np.mean([weights @ (a != b) for b in bits]) / weights.sum() for a in bits]


def hidden_weighs(weight):
    return lambda name: 1 if isinstance(name, str) else weight


def objectives(method, group, generation=0):
    with seeded(generation):
        (deapcta.make_method(method) if isinstance(method, str) else method)(group, generation)
    return np.array([one.fitness.values for one in group])


@pytest.mark.parametrize(
    ("method", "weight_of", "keep_step"),
    [
        ("bdo", hidden_weighs(0), lambda step: True),
        ("cta", hidden_weighs(1), lambda step: True),
        ("cta:weight=0.25", hidden_weighs(0.25), lambda step: True),
        ("cta-schedule:ramp=40", hidden_weighs(30 / 40), lambda step: True),
        ("cta-schedule:ramp=20", hidden_weighs(1), lambda step: True),
        ("hidden", lambda name: not isinstance(name, str), lambda step: True),
        ("cta:every=3:until=70", hidden_weighs(1), lambda step: step % 3 == 0 and step < 70),
    ],
)
@given(seed=seeds)
def test_trace_diversity_is_the_pairwise_mean(method, weight_of, keep_step, seed):
    group = random_group(seed)
    performance, diversity = objectives(method, group, generation=30).T
    assert performance.tolist() == [one.outcome.performance for one in group]
    assert diversity == pytest.approx(brute_hamming(group, weight_of, keep_step), abs=1e-12)


@given(seeds, st.sampled_from([0, 0.5, 1]))
def test_short_trials_are_compared_over_the_steps_that_both_ran(seed, weight):
    group, weight_of = random_group(seed, padded=False)[:6], hidden_weighs(weight)
    neurons = {name for one in group for name, _, _ in one.bits}
    moments = [{place[1:] for place in one.bits} for one in group]
    expected = []
    for one, own in zip(group, moments, strict=True):
        common = [(other, moment) for other, theirs in zip(group, moments, strict=True) for moment in own & theirs]
        places = [(other, (name, *moment)) for other, moment in common if other is not one for name in neurons]
        differ = [one.bits.get(place, False) != other.bits.get(place, False) for other, place in places]
        share = np.average(differ, weights=[weight_of(place[0]) for _, place in places])
        expected.append(share * (len(group) - 1) / len(group))  # the mean includes its distance to itself
    assert objectives(f"cta:weight={weight}", group)[:, 1] == pytest.approx(expected, abs=1e-12)


@given(seeds)
def test_adaptive_weight_rises_as_behavioural_diversity_falls(seed):
    group = random_group(seed)
    weight = 1 - 2 * np.mean(brute_hamming(group, hidden_weighs(0)))
    assert objectives("cta-adaptive", group)[:, 1] == pytest.approx(brute_hamming(group, hidden_weighs(weight)))


@given(seeds)
def test_a_subset_of_neurons(seed):
    group = random_group(seed, ragged=False)
    expected = brute_hamming(group, lambda name: name in ("b", 2))
    assert objectives("cta:neurons=1+5", group)[:, 1] == pytest.approx(expected)


@given(seeds)
def test_principal_components_match_a_singular_value_decomposition(seed):
    group = random_group(seed, ragged=False)
    found = objectives("cta:components=2", group)[:, 1]
    moments = [(one, trial, step) for one in group for name, trial, step in one.bits if name == "a"]
    centred = np.array([[one.bits[mark, trial, step] for mark in range(3)] for one, trial, step in moments], float)
    centred -= centred.mean(axis=0)
    axes = np.linalg.svd(centred, full_matrices=False).Vh[:2]
    candidates = []
    for signs in ([1, 1], [1, -1], [-1, 1], [-1, -1]):  # an axis has no direction of its own
        for (one, trial, step), row in zip(moments, centred @ axes.T * signs > 0, strict=True):
            one.bits[0, trial, step], one.bits[1, trial, step] = row
        candidates.append(brute_hamming(group, lambda name: name != 2))
    assert any(np.allclose(found, candidate) for candidate in candidates)


def test_the_worked_example_of_the_2009_paper():
    behaviours = [list(map(int, bits)) for bits in ("0000000", "1000000", "1000100", "1100000")]
    group = [individual(descriptor=bits) for bits in behaviours]
    assert objectives("descriptor", group)[:, 1].round(3).tolist() == [0.957, 0.75, 0.957, 0.957]
    novelty = deapcta.Novelty(k=4, performance=False, population=False)
    novelty.state["archive"] = np.array(behaviours, float)
    assert objectives(novelty, group)[:, 0].round(3).tolist() == [0.957, 0.75, 0.957, 0.957]


@pytest.mark.parametrize(("setting", "distance"), [("", math.dist), (":distance=tests.toys.manhattan", toys.manhattan)])
@given(seed=seeds)
def test_vector_methods_match_brute_force(setting, distance, seed):
    group = random_group(seed)
    descriptors, genomes = [one.outcome.descriptor for one in group], np.array(group)
    for method, rows in {"descriptor": descriptors, "genotype": genomes}.items():
        expected = [np.mean([distance(a, b) for b in rows]) for a in rows]
        assert objectives(method + setting, group)[:, 1] == pytest.approx(expected)
    niches = [sum(max(0, 1 - (distance(a, b) / 15) ** 2) for b in genomes) for a in genomes]
    expected = [(one.outcome.performance + 1) / niche for one, niche in zip(group, niches, strict=True)]
    assert objectives(f"sharing:sigma=15:alpha=2{setting}", group).ravel() == pytest.approx(expected)
    assert np.array_equal(objectives("subgoals", group), [one.outcome.subgoals for one in group])
    assert objectives("fitness", group).ravel().tolist() == [one.outcome.performance for one in group]


@given(seeds, st.booleans())
def test_novelty_matches_brute_force_as_its_archive_fills(seed, population):
    novelty, archive = deapcta.Novelty(k=5, additions=2, archive_size=5, population=population), []
    for generation in range(5):
        group = random_group(seed + generation)
        group[0].fitness.values, group[0].outcome.descriptor = (0, 0), np.full(3, 9)  # a parent
        rows = [one.outcome.descriptor.tolist() for one in group]
        others = [archive + (rows[:k] + rows[k + 1 :]) * population for k in range(len(rows))]
        expected = [
            np.mean(sorted(math.dist(a, b) for b in rest)[:5] or 0) for a, rest in zip(rows, others, strict=True)
        ]
        assert objectives(novelty, group, generation)[:, 1] == pytest.approx(expected)
        joined = min(2, len(rows) - 1)
        before, archive = archive, novelty.state["archive"].tolist()
        assert archive[:-joined] == before[-(5 - joined) :]
        assert all(row in rows[1:] for row in archive[-joined:])


def test_graphs_are_compared_connection_by_connection():
    group = [
        deapcta.GraphIndividual(1, 1, {1: 1.0}, {(0, 1): 3.0}),
        deapcta.GraphIndividual(1, 1, {1: 1.0, 9: 0.0}, {(0, 9): 4.0}),
    ]
    for one in group:
        one.outcome = 0.0
    assert objectives("genotype", group)[:, 1].tolist() == [2.5, 2.5]


def test_switching_uses_each_distance_and_random_never_repeats():
    group = random_group(1)
    candidates = [objectives(name, group).tolist() for name in ("bdo", "cta", "descriptor")]
    assert {candidates.index(objectives("switching", group, g).tolist()) for g in range(20)} == {0, 1, 2}
    assert len({value for g in range(3) for value in objectives("random", group, g)[:, 1]}) == 3 * len(group)


class Costs(base.Fitness):
    weights = (-1.0, 2.0, 1.0)


def test_diversity_follows_the_users_own_objectives():
    group = random_group(2)
    diversity = objectives("cta", group)[:, 1]
    for index, one in enumerate(group):
        one.fitness, one.outcome = Costs(), (index, 7, one.outcome.trace)
    assert objectives("cta", group).tolist() == [[index, 7, value] for index, value in enumerate(diversity)]
    assert objectives("fitness", group).tolist() == [[index, 7, 0] for index in range(len(group))]
    assert deapcta.best_of(group) is group[0]
    for one in group:
        one.outcome = (1, 2, 3, one.outcome.trace)
    with pytest.raises(deapcta.DeapctaError, match="needs 4 weights"):
        objectives("cta", group)


@pytest.mark.parametrize("method", ["bdo", "descriptor", "subgoals", "novelty", "switching"])
def test_a_method_that_does_not_fit_says_why(method):
    with pytest.raises(deapcta.DeapctaError, match=f"method {method}: it needs"):
        objectives(method, [individual(), individual()])


def test_names_and_settings():
    assert split_methods("cta:weight=2,every=3, bdo,") == ["cta:weight=2:every=3", "bdo"]
    assert label_of("CTA:weight=.50:every=1") == "cta:weight=0.5"
    for text in (
        "novelty:performance=false",
        "switching:among=bdo+hidden",
        "cta:neurons=1+2",
        "tests.toys:Ageing:rate=2",
    ):
        assert label_of(text) == text
    original = deapcta.Novelty()
    deapcta.make_method(original).state["archive"] = np.zeros(1)
    assert deepcopy(original).state == {}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ctaa", "did you mean cta"),
        ("cta:wieght=1", "wieght: unknown key"),
        ("cta:weight=-1", "weight"),
        ("cta:0.5", "name=value"),
        ("no.such:thing", "cannot load"),
    ],
)
def test_bad_names_and_settings(text, message):
    with pytest.raises(deapcta.DeapctaError, match=message):
        deapcta.make_method(text)


def test_objectives_with_a_row_for_each_objective_are_refused():
    class Transposed(deapcta.Method):
        def objectives(self, group):
            return [group.performance, -group.performance]

    with pytest.raises(deapcta.DeapctaError, match=r"shape \(2, 4\), not a row for each of 4"):
        Transposed()([individual(performance=score) for score in range(4)])


@pytest.mark.parametrize("part", ["performance", "scores"])
def test_a_diversity_computed_in_place_leaves_performance_alone(part):
    def negated(group):
        values = getattr(group, part)
        values *= -1
        return values.ravel()

    deapcta.make_method(negated)(group := [individual(performance=1), individual(performance=2)])
    assert [one.fitness.values for one in group] == [(1, -1), (2, -2)]
