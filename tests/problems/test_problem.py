"""Users' own toolboxes, as the tasks of studies."""

import array
import random
from copy import copy

import numpy as np
import pytest
from deap import creator, tools

import deapcta
from deapcta.studies import coordinator
from tests import toys
from tests.toys import fingerprint, study

creator.create("ToyFloats", array.array, typecode="f", fitness=creator.ToyCost)
creator.create("ToyArray", np.ndarray, fitness=creator.ToyCost)


def toolbox_of(make, evaluate=lambda genome: toys.evaluate(genome, 0)):
    toolbox = copy(toys.stock)
    toolbox.unregister("mate")
    toolbox.register("individual", make)
    toolbox.register("evaluate", evaluate)
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=1, indpb=0.3)
    return toolbox


def genes():
    return [random.gauss(0, 2) for _ in range(12)]


def rounding(genome):
    genome[0] = round(genome[0])
    return toys.evaluate(genome, 0)


@pytest.mark.parametrize(
    "toolbox",
    [
        toolbox_of(lambda: creator.ToyFloats(genes())),
        toolbox_of(lambda: creator.ToyArray(np.float32(genes()))),
        toolbox_of(lambda: creator.ToyBits(genes()), rounding),
    ],
    ids=["array", "ndarray", "an evaluator that changes its argument"],
)
def test_slicing_and_splitting_change_nothing(tmp_path, monkeypatch, toolbox):
    study(tmp_path / "whole", toolbox)
    monkeypatch.setattr(coordinator.Coordinator, "slice_seconds", lambda _: 0)
    study(tmp_path / "sliced", toolbox)
    monkeypatch.setattr(coordinator.Coordinator, "_should_split", lambda *_: True)
    study(tmp_path / "split", toolbox)
    assert fingerprint(tmp_path / "whole") == fingerprint(tmp_path / "sliced") == fingerprint(tmp_path / "split")


def with_strategy():
    individual = creator.ToyBits(genes())
    individual.strategy = [1.0] * 12
    return individual


@pytest.mark.parametrize(
    ("make", "message"), [(with_strategy, "lose `strategy`"), (lambda: creator.ToyBits([2, *genes()]), "all int")]
)
def test_what_a_checkpoint_would_lose_is_refused(tmp_path, make, message):
    with pytest.raises(deapcta.DeapctaError, match=message):
        study(tmp_path, toolbox_of(make))


def test_a_made_toolbox_keeps_its_selection_but_not_its_seed(tmp_path):
    toolbox, calls = deapcta.make_toolbox(toys.problem, seed=5), []
    study(tmp_path / "plain")
    toolbox.register("select", lambda group, k: calls.append(k) or deapcta.selSurvivors(group, k))
    study(tmp_path / "made", toolbox)
    assert fingerprint(tmp_path / "made") == fingerprint(tmp_path / "plain")
    assert len(calls) == 2 * 7


@pytest.mark.parametrize("change", [{"genes": 13}, {"minimise": True}, {"bounds": (-1, 1)}, {"target": 1}])
def test_a_changed_problem_is_another_study(tmp_path, change):
    study(tmp_path)
    with pytest.raises(deapcta.DeapctaError, match="another study"):
        study(tmp_path, deapcta.Problem(toys.evaluate, **{"genes": 12, "name": "toy"} | change))


@pytest.mark.parametrize("method", ["fitness", "cta"])
def test_a_stock_penalty_may_skip_the_simulation(method):
    toolbox = deapcta.make_toolbox(toolbox_of(lambda: creator.ToyBits(genes())), method, seed=1)
    toolbox.decorate("evaluate", tools.DeltaPenalty(lambda genome: genome[0] > 0, [99.0]))
    _, logbook = deapcta.eaDiversity(toolbox.population(n=10), toolbox, 5)
    assert logbook.champion[0] > 0
    assert logbook[-1]["behavioural_diversity"] > 0


def test_what_workers_cannot_be_sent_is_refused(tmp_path):
    with pytest.raises(deapcta.DeapctaError, match="top level of a module"):
        study(tmp_path / "s", deapcta.Problem(lambda genome: 0.0, genes=2), methods="fitness", workers=2)
    assert not (tmp_path / "s").exists()
