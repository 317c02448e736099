"""Runs as arrays, with no individuals: the fast path of a study, and the only one on a GPU.

It covers Elman networks under the methods of `COVERED`, and gives the loop's results bit for bit.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from deapcta.core.chunks import even_slices
from deapcta.core.randomness import derive_key
from deapcta.core.types import Array
from deapcta.evolution.array_operators import Populations, breed_runs, interleave_runs, select_runs
from deapcta.evolution.catalogue import MethodLike, make_method
from deapcta.evolution.hamming import Differences
from deapcta.evolution.other_methods import FitnessOnly
from deapcta.evolution.trace_methods import BDO, CTA, AdaptiveCTA, Hidden, ScheduledCTA, TraceMethod
from deapcta.problems.robots import RobotProblem
from deapcta.simulation.scoring import score_floor
from deapcta.studies.checkpoints import Checkpoint, history_dtype
from deapcta.studies.jobs import Job, Progress

COVERED = (FitnessOnly, BDO, CTA, ScheduledCTA, AdaptiveCTA, Hidden)


def uncovered(problem: RobotProblem, methods: Mapping[str, MethodLike]) -> list[str]:
    """Whatever keeps a study off this path, by name."""
    names = ["the engine box2d"] * (problem.simulator.engine_name == "box2d")
    names += ["the network graph"] * (problem.task.network.kind == "graph")
    for label, method in zip(methods, map(make_method, methods.values()), strict=True):
        if type(method) not in COVERED or (isinstance(method, TraceMethod) and not method.compares_everything):
            names.append(f"the method {label}")
    return names


class Traces(Protocol):
    """Where a batch is simulated and its traces stay. Each run has a slot for each parent and each child."""

    brains: Array  # for the batch to fill: (genome // width, gene, genome % width)

    def evaluate(self, slots: Array, seeds: Array) -> tuple[Array, Array]:
        """Run `brains`, with their traces going to `slots[run]`. Returns performance and subgoals."""

    def differences(self) -> Array:
        """By run and slot: the visible and the hidden bits that differ from all of the run's traces."""

    def count_unchanged(self, children: Array, parents: Array) -> Array:
        """For each run, how many children have their parent's input and output bits."""


class Batch:
    """Runs in memory, with a row of each array for each run. `spread` maps over parts of the runs."""

    def __init__(
        self, jobs: Sequence[Job], problem: RobotProblem, traces: Traces, spread: Callable[..., Any] = map
    ) -> None:
        self.task, self.settings, self.traces, self.spread = problem.task, jobs[0].settings, traces, spread
        self.deadline, self.threads = time.monotonic() + jobs[0].seconds, jobs[0].threads
        toolboxes = [problem.toolbox(job.method, self.settings.seed, job.run) for job in jobs]
        self.keys, self.methods = [box.key for box in toolboxes], [box.diversify for box in toolboxes]
        self.mutation = tuple(float(problem.parts.mutate.keywords[name]) for name in ("indpb", "eta", "low", "up"))
        self.start: list[Checkpoint] = [job.checkpoint for job in jobs if job.checkpoint]
        self.generation, self.best, self.champion, self.champion_seed = (
            np.array([getattr(checkpoint, name) for checkpoint in self.start])
            for name in ("generation", "best", "champion", "champion_seed")
        )
        self.history, self.row_dtype = list[Array](), history_dtype(self.settings.subgoals)
        self.rows = np.arange(len(jobs))[:, None]

        size, slots = self.settings.population, (len(jobs), 2 * self.settings.population)
        first_half = np.tile(np.arange(size), (len(jobs), 1))
        self.runs = runs = Populations(
            genes=np.zeros((*slots, self.champion.shape[1])),
            seeds=np.zeros(slots, np.int64),
            objectives=np.zeros((*slots, 2)),
            crowding=np.zeros(slots),
            columns=np.array([checkpoint.objectives.shape[1] for checkpoint in self.start]),
            members=first_half,
            children=first_half + size,
            parents=first_half.copy(),
        )
        for run, checkpoint in enumerate(self.start):
            runs.genes[run, :size], runs.seeds[run, :size] = checkpoint.genes.reshape(size, -1), checkpoint.seeds
            runs.objectives[run, :size, : runs.columns[run]] = checkpoint.objectives
            runs.crowding[run, :size] = checkpoint.crowding
        self.subgoals = np.zeros((*slots, len(self.settings.subgoals)))
        stored = runs.objectives[:, :size, 0].copy()
        self.has_drifted = not np.array_equal(self._evaluate(runs.members), stored)
        runs.objectives[:, :size, 0] = stored

    def advance(self) -> list[Progress]:
        """Evolve until the jobs' time is up. A run that is done is recorded, and then idles along."""
        progress: dict[int, Progress] = {}
        while len(progress) < len(self.keys):
            self.next_generation()
            are_done = self.settings.is_done(self.generation, self.best)
            if ending := set(np.flatnonzero(are_done | (time.monotonic() > self.deadline)).tolist()) - set(progress):
                history = np.stack(self.history, axis=1)
                progress |= {run: self._progress(run, history[run]) for run in ending}
        return [progress[run] for run in range(len(self.keys))]

    def next_generation(self) -> None:
        runs, task, size = self.runs, self.task, self.settings.population
        self.generation += 1
        keys = np.array(list(map(derive_key, self.keys, self.generation.tolist())))
        self._for_all_runs(breed_runs, keys, self.mutation)
        self._crown(self._evaluate(runs.children))

        row = np.zeros(len(keys), self.row_dtype)
        row["best"], row["plateau"] = self.best, self.traces.count_unchanged(runs.children, runs.parents) / size
        row["behavioural_diversity"], row["hidden_diversity"] = self._diversify().overall()

        self._for_all_runs(select_runs, keys)
        reached = (self.subgoals[self.rows, runs.members] > score_floor(task)).mean(axis=1)
        for name, shares in zip(self.settings.subgoals, reached.T, strict=True):
            row[f"reached_{name}"] = shares
        self.history.append(row)

    def _diversify(self) -> Differences:
        task, (visible, hidden) = self.task, np.moveaxis(self.traces.differences(), -1, 0).copy()
        bits = [task.trials * task.steps * neurons for neurons in (task.visible, task.network.hidden)]
        weights = [
            method.weights(Differences(*own, *bits), generation) if isinstance(method, TraceMethod) else (0, 0)
            for method, generation, *own in zip(self.methods, self.generation.tolist(), visible, hidden, strict=True)
        ]
        found = Differences(visible, hidden, *bits)
        self.runs.objectives[..., 1] = found.mean(*np.transpose(weights)[..., None])
        return found

    def _progress(self, run: int, rows: Array) -> Progress:
        runs, members = self.runs, self.runs.members[run]
        checkpoint = replace(
            self.start[run],
            generation=int(self.generation[run]),
            genes=runs.genes[run, members].ravel(),
            seeds=runs.seeds[run, members],
            scores=runs.objectives[run, members, :1],
            objectives=runs.objectives[run, members, : runs.columns[run]],
            crowding=runs.crowding[run, members],
            champion=self.champion[run].copy(),
            champion_seed=int(self.champion_seed[run]),
            best=float(self.best[run]),
        )
        return Progress(checkpoint, rows, self.evaluation_seconds, self.has_drifted)

    def _evaluate(self, slots: Array) -> Array:
        began = time.perf_counter()
        self._for_all_runs(interleave_runs, slots, self.traces.brains)
        performance, subgoals = self.traces.evaluate(slots, self.runs.seeds[self.rows, slots].ravel())
        self.runs.objectives[self.rows, slots, 0] = performance = performance.reshape(slots.shape)
        self.subgoals[self.rows, slots] = subgoals.reshape(*slots.shape, subgoals.shape[1])
        self.evaluation_seconds = (time.perf_counter() - began) * self.threads / len(slots)
        return performance

    def _crown(self, performance: Array) -> None:
        improved = np.flatnonzero(performance.max(axis=1) > self.best)
        slots = self.runs.children[improved, performance.argmax(axis=1)[improved]]
        self.best[improved] = performance.max(axis=1)[improved]
        self.champion[improved] = self.runs.genes[improved, slots]
        self.champion_seed[improved] = self.runs.seeds[improved, slots]

    def _for_all_runs(self, function: Callable[..., None], *arguments: Any) -> None:
        parts = even_slices(len(self.keys), self.threads)
        list(self.spread(lambda part: function(self.runs, *arguments, part.start, part.stop), parts))
