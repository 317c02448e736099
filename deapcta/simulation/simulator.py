"""The batch simulator: genomes in, scores and traces out."""

import math
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, Literal

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

from deapcta.core.chunks import even_slices
from deapcta.core.errors import DeapctaError
from deapcta.core.memory import check_memory
from deapcta.core.outcomes import Outcome
from deapcta.core.traces import SampledTrace, Trace, sample_every, samples_in, words_for
from deapcta.networks.controller import Controller, network_of
from deapcta.simulation.diagnosis import run_checked
from deapcta.simulation.kinematic import KinematicEngine
from deapcta.simulation.python_engine import PythonEngine
from deapcta.simulation.records import noise_states, robot_dtype, start_records
from deapcta.simulation.trials import Engine, Trials
from deapcta.tasks.loading import AnyTask, TaskLike, load_task
from deapcta.tasks.schema import Task

EngineName = Literal["kinematic", "box2d", "python"]

TRIALS_PER_THREAD = 32  # fewer would leave lanes empty


@dataclass(frozen=True)
class Results:
    """What a batch of genomes did. Each attribute but `floor` has a row for each genome, in the order given.

    Attributes:
        performance: shape (genomes,).
        descriptors, subgoals: shape (genomes, as many as the task has).
        traces: a `Trace` for each.
        floor: the task's lowest possible performance.
    """

    performance: NDArray[np.float64]
    descriptors: NDArray[np.float64]
    subgoals: NDArray[np.float64]
    traces: list[Trace]
    floor: float | None

    def outcomes(self) -> list[Outcome]:
        """The same as an `Outcome` for each genome, which is what an `evaluate_batch` returns."""
        rows = zip(self.performance.tolist(), self.traces, self.descriptors, self.subgoals, strict=True)
        return [Outcome(*row, self.floor) for row in rows]


class Simulator:
    """Evaluates batches of genomes on a task: `Simulator("maze")(genomes).performance`.

    Args:
        task: a built-in name, a TOML file, a `Task` or a `World`.
        engine: `kinematic` follows the papers' rules; `box2d` is rigid-body physics; `python` runs a world uncompiled.
        threads: by default all cores, or one in a copy that was sent to another process.

    Raises:
        DeapctaError: if the task is not valid, or the engine cannot run it.
    """

    def __init__(self, task: TaskLike, engine: EngineName = "kinematic", threads: int | None = None) -> None:
        self.task, self.engine_name = load_task(task), engine
        self.network, self.rules = network_of(self.task), self.task.rules
        self.engine = self._make_engine()
        self.threads, self._visible = threads, self.task.visible
        self._starts: dict[np.dtype, NDArray[Any]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (self.task, self.engine_name, self.threads or 1)

    def __call__(self, genomes: Iterable[ArrayLike], seeds: Sequence[int] | None = None) -> Results:
        """Run every trial of every genome.

        Args:
            genomes: weight vectors, or graphs, as the task's network needs.
            seeds: one for each genome. They matter only to a task with noise.

        Raises:
            DeapctaError: if a genome does not fit the network, or the traces do not fit in memory.
        """
        brains, marks = self._brains(list(genomes))
        trials = self.run(self.trials_for(brains, max(map(len, marks)), seeds, sample_every()))
        ends = trials.ends.reshape(len(marks), -1)
        parts = zip(trials.bits.view(np.uint64), self.rules.lengths(ends).tolist(), marks, trials.samples, strict=True)
        traces = as_traces(self.task, parts, trials.sample_every)
        performance, subgoals = self.rules.score(ends)
        return Results(performance, self.rules.descriptors(ends), subgoals, traces, self.rules.floor)

    def watch(self, genome: ArrayLike, seed: int = 0) -> list[NDArray[Any]]:
        """Run one genome, and keep its state after every step.

        Returns:
            For each trial, a structured array with a row for each step. Its fields include `x`, `y`,
            `inputs`, `hidden` and `outputs`. A world's own are under `state`.
        """
        brains, (marks,) = self._brains([genome])
        trials = self.trials_for(brains, len(marks), [seed])
        if self.rules.can_fail and self.engine_name != "python":
            self.run(trials)  # which says where any mistake is
        steps = ([robot.rows[:, 0].copy() for robot in self.engine.watch(trials, t)] for t in range(self.task.trials))
        return [np.array(rows).view(trials.starts.dtype)[:, 0] for rows in steps]

    def controller(self, genome: ArrayLike) -> Controller:
        """A genome as a plain function from sensor readings to motor outputs."""
        return Controller(self.network, genome)

    def _make_engine(self) -> Engine:
        if self.engine_name == "kinematic":
            return KinematicEngine(self.task)
        if self.engine_name == "python":
            return PythonEngine(self.task)
        if self.engine_name == "box2d":
            if not isinstance(self.task, Task):
                raise DeapctaError("the engine box2d cannot run a World")
            from deapcta.simulation.box2d import Box2DEngine  # pybox2d is not on every platform

            return Box2DEngine(self.task)
        raise DeapctaError(f"no engine named '{self.engine_name}'. The engines are kinematic, box2d and python")

    def _brains(self, genomes: list[ArrayLike]) -> tuple[NDArray[Any], list[Any]]:
        if not genomes:
            raise DeapctaError("there are no genomes to simulate")
        return self.network.brains(genomes)

    def run(self, trials: Trials) -> Trials:
        count = len(trials.ends)
        run = partial(run_checked, self.task, self.engine) if self.rules.can_fail else self.engine.run
        threads = min(self.threads or numba.config.NUMBA_NUM_THREADS, count // TRIALS_PER_THREAD)
        if threads > 1 and self.engine.threaded:
            shares = [range(count)[part] for part in even_slices(count, threads)]
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(run, [trials] * threads, shares))
        else:
            run(trials, range(count))
        return trials

    def trials_for(
        self, brains: NDArray[Any], hidden: int, seeds: Sequence[int] | NDArray[Any] | None, every: int = 0
    ) -> Trials:
        """Every trial of these network records, with room for traces of `hidden` hidden neurons."""
        task = self.task
        if brains.dtype not in self._starts:
            self._starts[brains.dtype] = start_records(task, robot_dtype(task, brains.dtype))
        starts = self._starts[brains.dtype]
        if seeds is not None and len(seeds) != len(brains):
            raise DeapctaError(f"there are {len(seeds)} seeds for {len(brains)} genomes")
        noise = noise_states(task, [0] * len(brains) if seeds is None else seeds)
        neurons = self._visible + hidden
        sampled = len(brains), task.trials, samples_in(task.steps, every), neurons
        shape = len(brains), neurons, task.trials, words_for(task.steps)
        check_memory(2 * (8 * math.prod(shape) + 4 * math.prod(sampled)), f"the traces of {len(brains)} genomes")
        ends, bits = np.zeros(noise.size, starts.dtype), np.zeros(shape, np.uint64).view(np.int32)
        return Trials(brains, starts, noise.ravel(), ends, bits, np.zeros(sampled, np.float32), every)


def as_traces(task: AnyTask, parts: Iterable[tuple[Any, Any, Any, Any]], every: int) -> list[Trace]:
    """From each genome's words, lengths, marks and samples. They are copied, or a survivor would keep its batch."""
    visible, inputs, traces = task.visible, task.inputs, []
    for words, lengths, marks, samples in parts:
        own = words[: (neurons := visible + len(marks))].copy(), tuple(lengths), visible, marks, inputs
        traces.append(SampledTrace(*own, samples=samples[..., :neurons].copy(), every=every) if every else Trace(*own))
    return traces


@lru_cache(maxsize=4)
def _restored(task: AnyTask, engine: EngineName, threads: int) -> Simulator:
    """A worker is sent the same simulator with every chunk, and builds it once."""
    return Simulator(task, engine, threads)
