"""A seed gives the bits that it gave in release 0.5.0. tests/data/pinned.json is never regenerated."""

import hashlib
import json
import random
from pathlib import Path

import numpy as np
import pytest
from deap import base, tools

import deapcta

PINNED = Path(__file__).parent / "data/pinned.json"
METHODS = [
    *("fitness", "bdo", "cta", "descriptor", "subgoals", "novelty", "sharing", "cta-schedule:ramp=4"),
    *("cta-adaptive", "switching", "hidden", "genotype", "random", "cta:every=3:until=200", "bdo:neurons=0+1+2"),
    *("novelty:performance=false:population=false", "sharing:sigma=60"),
]
POPULATION, GENERATIONS, SEED = 12, 6, 5


def sorting(genome):
    recorder = deapcta.Recorder(inputs=0, outputs=0, hidden=0, padded=True)
    for step in range(2 + int(abs(genome[0]))):
        recorder.record(*np.split(np.roll(genome, step), 3))
    return deapcta.Outcome(sum(np.diff(genome) > 0), recorder.trace(), genome[:2], genome[2:4])


def shaken(genome):
    genome[random.randrange(len(genome))] += np.random.random() - 0.5
    return (genome,)


def task_named(name):
    if name == "stock":
        toolbox = base.Toolbox()
        toolbox.register("individual", deapcta.initWeights, 9)
        toolbox.register("evaluate", sorting)
        toolbox.register("mate", tools.cxTwoPoint)
        toolbox.register("mutate", shaken)
        return toolbox
    name, network = name.split("/")
    near = {"balls": {"places": [[170, 170], [150, 420], [420, 420]]}} if name == "balls" else {}
    return deapcta.load_task(name).changed(steps=300, network={"kind": network}, **near)


def digest(*arrays):
    return hashlib.sha256(b"".join(np.asarray(array, float).tobytes() for array in arrays)).hexdigest()[:16]


def through_toolbox(task, method, folder):
    toolbox = deapcta.make_toolbox(task, method, SEED)
    population, logbook = deapcta.eaDiversity(toolbox.population(n=POPULATION), toolbox, GENERATIONS)
    columns = logbook.select("nevals", "best", "behavioural_diversity", "hidden_diversity", "plateau")
    fitness = [one.fitness.values for one in population]
    return digest(*population, fitness, logbook.champion, logbook.champion.outcome.seed, np.nan_to_num(columns))


def through_study(task, method, folder):
    options = {"population": POPULATION, "generations": GENERATIONS, "seed": SEED, "keep_going": True}
    study = deapcta.run_study(task, folder, methods=[method], runs=1, workers=1, quiet=True, **options)
    return digest(*study.population(), study.champion(), study.dataframe().iloc[:, 2:].fillna(-1))


def digests(way, name, folder):
    methods = [method for method in METHODS if not (method == "subgoals" and name.startswith("maze"))]
    return {method: way(task_named(name), method, folder / str(index)) for index, method in enumerate(methods)}


@pytest.mark.parametrize("way", [through_toolbox, through_study])
@pytest.mark.parametrize("name", ["maze/elman", "balls/elman", "balls/graph", "lights/graph", "lights/elman", "stock"])
def test_every_method_keeps_its_bits(way, name, tmp_path):
    assert digests(way, name, tmp_path) == json.loads(PINNED.read_text())[name][way.__name__]
