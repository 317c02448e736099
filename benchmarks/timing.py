"""What the benchmarks share."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

import deapcta
from deapcta.studies.scheduling.jobs import Job, Program
from deapcta.studies.scheduling.slices import advance
from deapcta.studies.settings import Settings

HERE = Path(__file__).parent
OPTIONS = {}  # those of speed.py
DEAPCTA = [sys.executable, "-m", "deapcta"]
SCOOP = [str(Path(sys.executable).with_name("scoop"))]


def show(name, value, unit="", note=""):
    print(f"  {name:58} {value:>12,.{0 if value >= 100 else 2}f} {unit:14} {note}".rstrip(), flush=True)


def seconds(function, repeats=1):
    """The median time of a call."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        function()
        times.append(time.perf_counter() - began)
    return float(np.median(times))


def command(*words, **environment):
    """Run a command, and return what it printed."""
    words, environment = list(map(str, words)), os.environ | environment
    return subprocess.run(words, env=environment, check=True, capture_output=True, text=True).stdout


def peak_megabytes(*words):
    """The most memory that a command's largest process held."""
    process, peak = psutil.Popen(list(map(str, words)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL), 0
    while process.poll() is None:
        try:
            peak = max(peak, *(one.memory_info().rss for one in [process, *process.children(recursive=True)]))
        except psutil.Error:
            continue
        time.sleep(0.02)
    assert process.returncode == 0
    return peak / 1e6


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@contextmanager
def one_core():
    process = psutil.Process()
    if not hasattr(process, "cpu_affinity"):
        yield
        return
    cores = process.cpu_affinity()
    process.cpu_affinity(cores[-1:])
    try:
        yield
    finally:
        process.cpu_affinity(cores)


class StudyRun:
    """One run, advanced a slice at a time as a study's worker does it, on one thread."""

    def __init__(self, task, method="cta", population=200, engine="kinematic", start=()):
        problem = (program := Program(deapcta.load_task(task), engine, {method: method})).problem
        fields = {"name": "", "task": {}, "is_robot_task": True, "subgoals": problem.subgoals}
        settings = Settings(**fields, population=population, keep_going=True, generations=0)
        self.job = Job(program, settings, method, 0, start=start, seconds=1e9)
        self.simulator, self.steps = problem.simulator, population * problem.task.trials * problem.task.steps
        self.progress = advance(self.job)
        self.rate(1)

    def rate(self, generations):
        """Robot-steps a second over the next generations. Restoring the parents counts as one."""
        checkpoint, began = self.progress.checkpoint, time.perf_counter()
        settings = self.job.settings.model_copy(update={"generations": checkpoint.generation + generations})
        self.progress = advance(replace(self.job, settings=settings, checkpoint=checkpoint))
        return self.steps * (generations + 1) / (time.perf_counter() - began)


class Sampling(deapcta.CTA):
    """CTA, which also reads the neurons' real values."""

    sample_every: int = 100

    def diversity(self, group):
        assert group.samples.hidden.size
        return super().diversity(group)


def crowded_arena(walls, hidden):
    """`balls` in a hall of short slanted walls."""
    rng, task = np.random.default_rng(walls), deapcta.load_task("balls")
    keep_clear = np.array([*task.places("balls"), *task.places("basket"), *(s[:2] for s in task.robot.starts)])
    centres = rng.uniform(0, 1800, (4 * walls, 2))
    centres = centres[np.linalg.norm(centres[:, None] - keep_clear, axis=2).min(axis=1) > 75][:walls]
    halves = rng.uniform(-30, 30, centres.shape)
    ends = zip((centres - halves).tolist(), (centres + halves).tolist(), strict=True)
    arena = {"interior": [[0, 0], [1800, 1800]], "walls": [{"start": a, "end": b} for a, b in ends]}
    return task.changed(arena=arena, network={"hidden": hidden})


def peer(name, *arguments, **environment):
    """What a peer's script prints, or None if no Python that has the peers was named."""
    if not OPTIONS["peers"]:
        print(f"  To compare with {name}, pass --peers with the Python of an environment that has it.")
        return None
    return command(OPTIONS["peers"], HERE / f"peer_{name}.py", *arguments, **environment)


def peer_rate(name, batch, **environment):
    printed = peer(name, batch, **environment)
    return printed and float(printed.split()[-1])
