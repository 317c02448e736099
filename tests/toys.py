"""Small problems and helpers, importable by worker processes."""

import os
import random
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from deap import base, creator, tools

import deapcta
from deapcta.core.genomes import to_json

ROOT = Path(__file__).parents[1]
SCOOP = [sys.executable, "-c", "import sys; from deapcta.cluster.launcher import main; sys.exit(main())"]
DEAPCTA = [sys.executable, "-m", "deapcta"]


def evaluate(genome, seed):
    """With episodes of different lengths, and with all that any method needs."""
    genes = np.array(genome)
    recorder = deapcta.Recorder(inputs=0, outputs=0, hidden=0)
    for step in range(3 + int(abs(genes[0]))):
        recorder.record(np.roll(genes, step)[:3], np.roll(genes, step)[3:5], np.roll(genes, step)[5:])
    return deapcta.Outcome(-abs(genes - 1).mean(), recorder.trace(), genes[:2], genes[2:5])


def noisily(genome, seed):
    outcome = evaluate(genome, seed)
    outcome.performance += np.random.default_rng(seed).random() / 100
    return outcome


def slowly(genome, seed):
    time.sleep(0.002)
    return evaluate(genome, seed)


def failing(genome, seed):
    """Fails once a file named in the environment says how."""
    if seed % 40 == 39 and (how := Path(os.environ["TOY_FAULT"])).exists():
        if how.read_text() == "nan":
            return deapcta.Outcome(float("nan"), evaluate(genome, seed).trace)
        raise RuntimeError("the simulator fell over")
    return evaluate(genome, seed)


def spread(group):
    return group.genomes.std(axis=1)


def manhattan(a, b):
    return abs(a - b).sum()


class Ageing(deapcta.Method):
    rate: float = 1.0

    def diversity(self, group):
        self.state["total"] = self.state.get("total", np.zeros(1)) + group.performance.mean()
        return np.sin(self.rate * self.state["total"] * group.performance)


class Curious(deapcta.Method):
    """Reads all that a group offers."""

    sample_every: int = 3

    def diversity(self, group):
        samples, parents = group.samples, [one.fitness.valid for one in group.individuals]
        group.log(parents=sum(parents), **{"late": group.generation} if group.generation > 1 else {})
        layers = sum(layer.sum(axis=(1, 2, 3), dtype=float) for layer in samples[:3])
        ones = [outcome.trace.unpack().sum() + outcome.seed % 7 for outcome in group.outcomes]
        return layers + ones + samples.counts[:, 0] + group[[0] * len(group)].differences.mean()


problem = deapcta.Problem(evaluate, genes=12, name="toy", descriptor_bounds=([-5, -5], [5, 5]))
noisy = deapcta.Problem(noisily, genes=12, name="toy", descriptor_bounds=([-5, -5], [5, 5]))
solvable = deapcta.Problem(evaluate, genes=12, name="toy", target=-1.6)
slow = deapcta.Problem(slowly, genes=12, name="toy")
faulty = deapcta.Problem(failing, genes=12, name="toy")

creator.create("ToyCost", base.Fitness, weights=(-1.0, 1.0))
creator.create("ToyBits", list, fitness=creator.ToyCost)


def count_ones(bits):
    assert all(type(bit) is int for bit in bits)
    recorder = deapcta.Recorder()
    recorder.record(bits[:5], bits[5:10], bits[10:])
    return sum(bits) + random.random() / 10, recorder.trace()


stock = base.Toolbox()
stock.register("individual", tools.initRepeat, creator.ToyBits, lambda: random.randint(0, 1), 30)
stock.register("evaluate", count_ones)
stock.register("mate", tools.cxTwoPoint)
stock.register("mutate", tools.mutFlipBit, indpb=0.05)


def study(folder, task="tests.toys:problem", **options):
    defaults = {"methods": "cta", "runs": 2, "generations": 6, "population": 8, "workers": 1, "quiet": True}
    return deapcta.run_study(task, folder, **defaults | options)


def fingerprint(folder):
    """All that a study can export."""
    stored = deapcta.load_study(folder)
    genomes = [(to_json(run.checkpoint.champion), run.checkpoint.genes.tolist()) for run in stored.runs()]
    return stored.dataframe().to_csv(), genomes


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file() and ".lock" not in path.name}


def run(*command, status=0, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=240, **options)
    assert done.returncode == status, done.stderr
    return done


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
