"""Any DEAP individual can be studied."""

import array
import operator
import random
from collections import deque
from functools import partial

import numpy as np
import pytest
from deap import base, creator, gp, tools
from hypothesis import given
from hypothesis import strategies as st

import deapcta
from deapcta.core.genomes import from_json, pack_ragged, to_json, unpack_ragged
from deapcta.problems.trees import Vocabulary
from deapcta.studies.scheduling import coordinator
from tests.toys import fingerprint, study

creator.create("AnyScore", base.Fitness, weights=(1.0, 1.0))
creator.create("AnySteps", array.array, typecode="d")
creator.create("AnyStepped", array.array, typecode="d", fitness=creator.AnyScore, strategy=None)
for kind in (list, set, dict, gp.PrimitiveTree, np.ndarray, deque, object):
    creator.create(f"Any_{kind.__name__}", kind, fitness=creator.AnyScore)

TYPED = gp.PrimitiveSetTyped("main", [float], float)
TYPED.addPrimitive(operator.add, [float, float], float)
TYPED.addPrimitive(operator.lt, [float, float], bool)
TYPED.addPrimitive(operator.mul, [bool, float], float)
TYPED.addTerminal(True, bool)
TYPED.addEphemeralConstant("any_real", partial(random.uniform, -1, 1), float)
TYPED.renameArguments(ARG0="x")


def stepped():
    one = creator.AnyStepped(random.random() for _ in range(3))
    one.strategy = creator.AnySteps([0.5] * 3)
    return one


def changed(change):
    return lambda one: (change(one), (one,))[1]


def toggle(members):
    members.symmetric_difference_update({random.randrange(99), random.choice([*members, 0])})


def mixed(one):
    assert [type(gene) for gene in one] == [int, float, bool, str]
    return one[0] + one[1]


def shake(layers):
    for layer in layers:
        layer += np.random.normal(size=layer.shape).astype(layer.dtype)


def with_size():
    one = creator.Any_object()
    one.size = (random.random(), np.float32(1))
    return one


def tree():
    return creator.Any_PrimitiveTree(gp.genFull(TYPED, 1, 2))


KINDS = {
    "strategy": (stepped, partial(tools.mutESLogNormal, c=1, indpb=1), sum),
    "tree": (
        tree,
        lambda one: gp.mutUniform(one, partial(gp.genGrow, min_=1, max_=2), TYPED),
        lambda one: gp.compile(one, TYPED)(1.0),
    ),
    "trees": (
        lambda: creator.Any_list([tree(), tree()]),
        changed(lambda one: gp.mutEphemeral(one[0], "all")),
        lambda one: gp.compile(one[0], TYPED)(1.0),
    ),
    "set": (lambda: creator.Any_set({1, 9, 17}), changed(toggle), sum),
    "permutation": (
        lambda: creator.Any_list(random.sample(range(9), 9)),
        partial(tools.mutShuffleIndexes, indpb=0.3),
        lambda one: one[one[0]],
    ),
    "mixed": (
        lambda: creator.Any_list([1, 2.0, True, "a"]),
        changed(lambda one: one.__setitem__(0, random.randrange(99))),
        mixed,
    ),
    "ints that turn real": (
        lambda: creator.Any_list([1, 2]),
        changed(lambda one: one.__setitem__(0, one[0] + random.choice([1, 1.0]))),
        lambda one: len(repr(one)),
    ),
    "growing": (lambda: creator.Any_list(), changed(lambda one: one.append(random.randrange(9))), sum),
    "layers": (
        lambda: creator.Any_list([np.zeros((2, 3), np.float32), np.zeros(3)]),
        changed(shake),
        lambda one: one[0].sum(),
    ),
    "matrix": (lambda: creator.Any_ndarray(np.zeros((2, 2))), changed(shake), lambda one: float(one[1, 0])),
    "dict": (
        lambda: creator.Any_dict({(0, 1): 0.0}),
        changed(lambda one: one.update({(1, random.randrange(3)): random.random()})),
        lambda one: sum(one.values()),
    ),
    "attributes alone": (
        with_size,
        changed(lambda one: setattr(one, "size", (random.random(), one.size[1]))),
        lambda one: one.size[0],
    ),
}


def problem_of(individual, mutate, score, **options):
    toolbox = base.Toolbox()
    toolbox.register("individual", individual)
    toolbox.register("mutate", mutate)
    toolbox.register("evaluate", lambda one: deapcta.Outcome(score(one), descriptor=[score(one) % 1]))
    return deapcta.Problem(toolbox=toolbox, descriptor_bounds=(0, 1), **options)


@pytest.mark.parametrize("kind", KINDS)
def test_it_resumes_splits_archives_and_comes_back(tmp_path, monkeypatch, kind):
    problem, options = problem_of(*KINDS[kind]), {"methods": "novelty,map-elites", "runs": 1}
    whole = study(tmp_path / "whole", problem, **options)
    assert KINDS[kind][2](problem.individual_from(whole.champion())) == whole.best_run().checkpoint.best
    if kind != "set":  # the order of a set depends on its past, which a study wipes out
        toolbox = problem.toolbox("novelty", seed=1)
        _, logbook = deapcta.eaDiversity(toolbox.population(n=8), toolbox, 6)
        assert logbook.select("best") == whole.best_run("novelty").history["best"].tolist()

    deapcta.write_archive(whole, tmp_path / "a.npz")
    assert to_json(deapcta.load_study(tmp_path / "a.npz").champion()) == to_json(whole.champion())
    monkeypatch.setattr(coordinator.Coordinator, "slice_seconds", lambda _: 0)
    assert fingerprint(study(tmp_path / "sliced", problem, **options)) == fingerprint(whole)
    monkeypatch.setattr(coordinator.Coordinator, "_should_split", lambda *_: True)
    assert fingerprint(study(tmp_path / "split", problem, **options)) == fingerprint(whole)


trees = problem_of(*KINDS["tree"])


def test_trees_are_exported_scored_and_started_from(cli, tmp_path):
    task, small = "tests.problems.test_encoding:trees", "--methods novelty --runs 2 --population 6 --workers 1"
    cli(f"run {task} {small} --generations 4 --out s")
    (tmp_path / "champions.txt").write_text(exported := cli("export s --champions"), "utf-8-sig", newline="\r\n")
    stored = deapcta.load_study("s")
    assert str(stored.champion()) in exported
    assert cli(f"score {task} champions.txt").split() == [repr(run.checkpoint.best) for run in stored.runs()]
    cli(f"run {task} {small} --generations 0 --start-from champions.txt --out next")
    assert deapcta.load_study("next").best_run().checkpoint.best >= stored.best_run().checkpoint.best
    (tmp_path / "champions.txt").write_text(exported.replace("add: ", "sub: ") + '{"genome": {"eval": 1}}')
    cli(f"score {task} champions.txt", fails_with="line 3: not a genome")
    (tmp_path / "champions.txt").write_text("1,2,3")
    cli(f"score {task} champions.txt", fails_with="genome 1 is not one of this problem's")


def test_anything_else_needs_encode_and_decode(tmp_path):
    parts = lambda: creator.Any_deque([1]), changed(lambda one: one.append(random.randrange(9))), sum
    with pytest.raises(deapcta.DeapctaError, match=r"cannot store a Any_deque.*`encode`.*`decode`"):
        study(tmp_path / "s", problem_of(*parts), methods="fitness")
    assert not (tmp_path / "s").exists()
    problem = problem_of(*parts, encode=list, decode=creator.Any_deque)
    for folder, generations in (("s", 3), ("s", 6), ("whole", 6)):
        stored = study(tmp_path / folder, problem, methods="fitness", generations=generations)
    assert fingerprint(tmp_path / "s") == fingerprint(stored)
    assert sum(problem.individual_from(stored.champion())) == stored.best_run().checkpoint.best


atoms = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
keys = atoms | st.tuples(atoms, atoms) | st.frozensets(st.integers(0, 7))
genomes = st.recursive(keys, lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(keys, inner))


@given(st.lists(genomes, min_size=1, max_size=3))
def test_plain_data_comes_back_with_its_types(some):
    assert to_json(unpack_ragged(*pack_ragged(some))) == to_json(some)
    assert from_json(to_json(some)) == some


def test_two_primitive_sets_keep_their_own_arguments():
    main, defined = gp.PrimitiveSet("MAIN", 1), gp.PrimitiveSet("ADF", 1)
    main.renameArguments(ARG0="x")
    vocabulary = Vocabulary([main, defined])
    for arguments in (main.terminals[object], defined.terminals[object]):
        assert vocabulary.decode(vocabulary.encode(arguments[0])) is arguments[0]


def test_a_list_that_is_not_made_from_its_items_needs_encode_and_decode(tmp_path):
    class Zeros(list):
        def __init__(self, count=3):
            super().__init__([0.0] * int(count))
            self.fitness = deapcta.initWeights(1).fitness

    toolbox = base.Toolbox()
    toolbox.individual, toolbox.mutate, toolbox.evaluate = Zeros, lambda one: (one,), sum
    with pytest.raises(deapcta.DeapctaError, match="an `encode` function"):
        study(tmp_path, toolbox, methods="fitness")
