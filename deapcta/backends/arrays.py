"""The backend for weight vectors on our simulator. It has no individuals, and never moves a trace.

Each evaluated genome has a slot for as long as any group holds it, and a group is just a list of slots.
"""

import time
from collections.abc import Sequence, Sized
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, Protocol, Self
from weakref import WeakSet

import numpy as np
from numpy.typing import NDArray

from deapcta.core.errors import DeapctaError
from deapcta.core.outcomes import Outcome
from deapcta.core.traces import Trace, steps_run, words_for
from deapcta.core.types import Array, Ints, Reals
from deapcta.evolution.backend import Backend, Batch
from deapcta.evolution.group import HOW_TO_SAMPLE, NO_STREAM, Bits, Group, Samples, missing
from deapcta.evolution.hamming import Differences, over_common_steps, summed_distances
from deapcta.evolution.individuals import Individual, Weights
from deapcta.networks.controller import weights_of
from deapcta.simulation.simulator import as_traces
from deapcta.tasks.schema import AnyTask


class Store(Protocol):
    """Where genomes are simulated, and where what they leave is kept by slot: on the CPU, or on a GPU."""

    task: AnyTask
    sample_every: int

    def grow(self, slots: int) -> None:
        """Have this many slots. What the present ones hold is kept."""

    def simulate(self, genomes: Sequence[Reals], seeds: Ints, slots: Ints) -> Array:
        """Takes batches of genomes. Returns the robots' last states by genome and trial, as far as `score` reads."""

    def ends(self, slots: Ints) -> Array:
        """The same, as far as `descriptors` reads them."""

    def words(self, slots: Ints) -> Array:
        """The packed traces."""

    def samples(self, slots: Ints) -> Array:
        """The neurons' real values."""

    def bit_sums(self, groups: Sequence[Ints]) -> list[Ints]:
        """For each group of slots, what `summed_distances` takes."""

    def are_unchanged(self, children: Ints, parents: Ints) -> Array:
        """Whether each child has its parent's input and output bits."""


def grown(array: Array, rows: int) -> Array:
    larger = np.zeros((rows, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


class ArrayBackend(Backend):
    """`slots` is how many genomes are likely to be held at once."""

    def __init__(self, store: Store, slots: int) -> None:
        self.store, self.task, self.rules = store, store.task, store.task.rules
        self._neurons = self.task.visible, self.task.network.neurons
        self.genomes = np.zeros((slots, weights_of(self.task).genes))
        self.seeds, self.performance = np.zeros(slots, np.int64), np.zeros(slots)
        self.subgoals = np.zeros((slots, len(self.rules.subgoals)))
        self.lengths = np.zeros((slots, self.task.trials), np.int64)
        self.notes = np.zeros(slots, object)  # a dict for each slot that `from_traces` has seen
        self.has_descriptor = self.rules.descriptor_bounds() is not None
        self.groups = WeakSet[ArrayGroup]()
        store.grow(slots)

    def evaluate(self, batches: Sequence[Batch]) -> list[Group]:
        genomes, seeds = [batch.solutions for batch in batches], np.concatenate([batch.seeds for batch in batches])
        slots = self._free_slots(len(seeds))
        self.seeds[slots], parts = seeds, split_like(slots, genomes)
        for part, own in zip(parts, genomes, strict=True):
            self.genomes[part] = own
        began = time.perf_counter()
        ends = self.store.simulate(genomes, seeds, slots)
        self.performance[slots], self.subgoals[slots] = self.rules.score(ends)
        self.lengths[slots], self.notes[slots] = self.rules.lengths(ends), None
        self.seconds, self.evaluations = self.seconds + time.perf_counter() - began, self.evaluations + len(slots)
        return [ArrayGroup(self, part) for part in parts]

    def prepare(self, groups: Sequence[Group]) -> None:
        for group, sums in zip(groups, self.store.bit_sums([group._rows for group in groups]), strict=True):
            group.differences = self._differences(group, sums)

    def _differences(self, group: Group, sums: Ints) -> Differences:
        lengths, (visible, hidden) = self.lengths[group._rows], self._neurons
        steps = int(lengths.max(axis=0).sum())
        bits = visible * steps, hidden * steps
        if lengths.sum() == len(group) * steps:
            return Differences(*summed_distances(sums).T, *bits)  # type: ignore[call-arg]
        words, (owners, neurons) = group.bits.words, np.indices((len(group), visible + hidden)).reshape(2, -1)
        ran = steps_run(lengths, words.shape[-1])
        return over_common_steps(words.reshape(len(owners), -1), owners, neurons >= visible, ran, sums, bits)

    def count_unchanged(self, families: Sequence[tuple[Group, Group]]) -> list[int]:
        if not families:
            return []
        parents, children = ([group._rows for group in side] for side in zip(*families, strict=True))
        are_unchanged = self.store.are_unchanged(np.concatenate(children), np.concatenate(parents))
        return list(map(np.count_nonzero, split_like(are_unchanged, children)))

    def _free_slots(self, count: int) -> Ints:
        is_free = np.ones(len(self.seeds), bool)
        for group in self.groups:
            is_free[group._rows] = False
        if len(free := is_free.nonzero()[0]) >= count:
            return free[:count]
        slots = len(self.seeds) + count - len(free)
        for column in ("genomes", "seeds", "performance", "subgoals", "lengths", "notes"):
            setattr(self, column, grown(getattr(self, column), slots))
        self.store.grow(slots)
        return self._free_slots(count)


def split_like(whole: Any, like: Sequence[Sized]) -> list[Any]:
    return [whole[start:stop] for start, stop in pairwise(accumulate(map(len, like), initial=0))]


class ArrayGroup(Group):
    """A group whose rows are slots. Traces, outcomes and individuals are made only if they are read."""

    def __init__(self, backend: ArrayBackend, slots: Ints) -> None:
        self._backend, self._rows, self._is_offspring = backend, slots, np.ones(len(slots), bool)
        self.generation, self.logged, self.random = 0, {}, NO_STREAM
        backend.groups.add(self)

    def _like(self, rows: Array, is_offspring: Array) -> Self:
        group = super()._like(rows, is_offspring)
        group._backend = self._backend
        self._backend.groups.add(group)
        return group

    def signs(self, count: int) -> Reals:
        return np.ones(count)

    def has(self, part: str) -> NDArray[np.bool_]:
        if part == "score":
            return super().has(part)
        backend = self._backend
        has_it = {"subgoals": bool(backend.rules.subgoals), "descriptor": backend.has_descriptor}.get(
            part, part == "trace"
        )
        return np.array([has_it]).repeat(len(self._rows))

    def set_scores(self, scores: Reals) -> None:
        self._backend.performance[self._rows], self.scores = scores[:, 0], scores

    @property
    def solutions(self) -> Reals:
        return self._backend.genomes[self._rows]

    @property
    def seeds(self) -> Ints:
        return self._backend.seeds[self._rows]

    @property
    def floor(self) -> float | None:
        return self._backend.rules.floor

    @cached_property
    def scores(self) -> Reals:
        return self._backend.performance[self._rows, None]

    @cached_property
    def genomes(self) -> Reals:
        return self.solutions

    @cached_property
    def subgoals(self) -> Reals:
        if not self._backend.subgoals.shape[1]:
            raise missing("subgoals")
        return self._backend.subgoals[self._rows]

    @cached_property
    def descriptors(self) -> Reals:
        if not self._backend.has_descriptor:
            raise missing("descriptor")
        return self._described()

    def _described(self) -> Reals:
        return self._backend.rules.descriptors(self._backend.store.ends(self._rows))

    @cached_property
    def differences(self) -> Differences:
        self._backend.prepare([self])
        return self.differences

    @cached_property
    def bits(self) -> Bits:
        task, backend = self._backend.task, self._backend
        words = backend.store.words(self._rows).reshape(len(self), -1, task.trials, words_for(task.steps))
        return Bits(words, backend.lengths[self._rows], task.inputs, task.visible)

    def _notes(self) -> list[dict[Any, Any]]:
        notes = self._backend.notes
        for slot in self._rows[np.equal(notes[self._rows], None)].tolist():  # type: ignore[call-overload]
            notes[slot] = {}
        return notes[self._rows].tolist()

    @cached_property
    def traces(self) -> list[Trace]:
        task, store = self._backend.task, self._backend.store
        marks = [np.arange(task.network.neurons)] * len(self)
        parts = zip(self.bits.words, self.bits.lengths.tolist(), marks, store.samples(self._rows), strict=True)
        return as_traces(task, parts, store.sample_every)

    @cached_property
    def samples(self) -> Samples:
        task, store = self._backend.task, self._backend.store
        if not store.sample_every:
            raise DeapctaError(HOW_TO_SAMPLE)
        inputs, outputs, hidden = np.split(store.samples(self._rows), [task.inputs, task.visible], axis=-1)
        counts = -(-self._backend.lengths[self._rows] // store.sample_every)
        return Samples(inputs, outputs, hidden, counts)

    @cached_property
    def outcomes(self) -> list[Outcome]:
        columns = self.performance.tolist(), self.traces, self._described(), self._backend.subgoals[self._rows]
        rows = zip(zip(*columns, strict=True), self.seeds.tolist(), strict=True)
        return [Outcome(*row, self.floor, seed=seed) for row, seed in rows]

    def _individuals(self) -> list[Individual]:
        individuals = [Weights(genes.tobytes()) for genes in self.solutions]
        for individual, outcome, is_offspring in zip(individuals, self.outcomes, self._is_offspring, strict=True):
            individual.outcome = outcome
            if not is_offspring:
                individual.fitness.values = outcome.scores
        return individuals
