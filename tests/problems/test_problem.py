"""Users' own toolboxes, as the tasks of studies."""

import array
import random
from copy import copy

import numpy as np
import pytest
from deap import base, creator, tools

import deapcta
from deapcta.studies.scheduling import coordinator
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


def test_a_made_toolbox_keeps_its_selection_but_not_its_seed(tmp_path):
    toolbox, calls = deapcta.make_toolbox(toys.problem, seed=5), []
    study(tmp_path / "plain")
    toolbox.register("select", lambda group, k: calls.append(k) or deapcta.selSurvivors(group, k))
    study(tmp_path / "made", toolbox)
    assert fingerprint(tmp_path / "made") == fingerprint(tmp_path / "plain")
    assert calls.count(8) >= 2 * 7


@pytest.mark.parametrize("change", [{"genes": 13}, {"minimise": True}, {"bounds": (-1, 1)}, {"target": 1}])
def test_a_changed_problem_is_another_study(tmp_path, change):
    study(tmp_path)
    with pytest.raises(deapcta.DeapctaError, match="another study"):
        study(tmp_path, deapcta.Problem(toys.evaluate, **{"genes": 12, "name": "toy"} | change))


class Constrained(base.ConstrainedFitness):
    weights = (1.0, 1.0)


creator.create("ToyConstrained", list, fitness=Constrained)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"toolbox": toys.stock, "minimise": False}, "contradicts"),
        ({"toolbox": deapcta.make_toolbox(toys.problem), "minimise": True}, "contradicts"),
        ({"toolbox": toys.stock, "bounds": (0, 1)}, "bounds are for `genes`"),
        ({"toolbox": toolbox_of(lambda: creator.ToyConstrained(genes()))}, "ConstrainedFitness"),
        ({"genes": 2, "bounds": (5, -5)}, "reversed"),
        ({"genes": 2, "bounds": ([0, 3], [1, 2])}, "3.0 and 2.0 are reversed"),
        ({"genes": 2, "bounds": (0, np.inf)}, "finite"),
        ({"genes": 2, "bounds": ([0, 0, 0], 1)}, "one number or 2"),
        ({"genes": 3, "bounds": [(0, 1)] * 3}, r"are \(low, up\)"),
        ({"genes": 2, "descriptor_bounds": ([0, 1], [1, 1])}, "below its up"),
        ({"genes": 2, "cxpb": 90}, "from 0 to 1"),
        ({"genes": 2, "target": np.nan}, "finite"),
        ({"genes": 2, "encode": list}, "both"),
    ],
)
def test_what_cannot_be_obeyed_is_refused(arguments, message):
    with pytest.raises(deapcta.DeapctaError, match=message):
        deapcta.make_toolbox(deapcta.Problem(sum, **arguments), "fitness", 1)


@pytest.mark.parametrize("method", ["genotype", "dns:variation=iso-line", "cma-es"])
def test_each_gene_keeps_to_its_own_bounds(tmp_path, method):
    low, up = np.array([0, -2, 10]), np.array([1, 2, 30])

    def evaluate(genome):
        assert ((low <= genome) & (genome <= up)).all()
        return deapcta.Outcome(sum(genome), descriptor=genome)

    problem = deapcta.Problem(evaluate, genes=3, bounds=(low, up.tolist()))
    assert study(tmp_path, problem, methods=method, generations=90, runs=1).champion() == pytest.approx(up, rel=0.15)


@pytest.mark.parametrize("mutate", [deapcta.mutPolynomial, deapcta.mutGaussian])
def test_a_mutation_obeys_bounds_for_each_gene_and_refuses_reversed_ones(mutate):
    children = np.array([mutate([0.5, 20.0], low=[0.4, 19.9], up=[0.6, 20.1])[0] for _ in range(50)])
    assert (abs(children - [0.5, 20]) < 0.11).all()
    assert children.std(axis=0).all()
    with pytest.raises(deapcta.DeapctaError, match="reversed"):
        mutate([0.0], low=1, up=-1)
