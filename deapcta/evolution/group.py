"""Evaluated individuals, as methods and algorithms see them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from deapcta.core.errors import DeapctaError
from deapcta.core.graphs import Graph
from deapcta.core.outcomes import Outcome, Penalty, as_outcome
from deapcta.core.randomness import Stream, stream
from deapcta.core.traces import SampledTrace, Trace, samples_in
from deapcta.core.types import Array, Ints, Reals, Solutions
from deapcta.evolution.hamming import Differences, aligned, differences
from deapcta.evolution.individuals import Fitness, Individual, as_solutions, check_fitness

NO_STREAM = Stream(0)  # for a group that no method sees, and that must take nothing from the user's `random`
HOW_TO_SAMPLE = "it reads `samples`, so it needs a setting that says how often, such as `sample_every: int = 10`"


class MissingError(DeapctaError):
    """Some outcomes lack the `part` that a method reads."""

    def __init__(self, message: str, part: str = "") -> None:
        super().__init__(message)
        self.part = part


class Samples(NamedTuple):
    """Real values at steps 0, n, 2n and so on, where n is the method's `sample_every`.

    Attributes:
        inputs, outputs, hidden: float32, with shape (individuals, trials, samples, neurons). They are 0
            past a trial's end, and for hidden neurons that a network lacks.
        counts: shape (individuals, trials): how many samples each trial's trace spans.
    """

    inputs: NDArray[np.float32]
    outputs: NDArray[np.float32]
    hidden: NDArray[np.float32]
    counts: Ints


class Bits(NamedTuple):
    """Traces, packed with the first step in the lowest bit.

    Attributes:
        words: uint64, with shape (individuals, neurons, trials, words). What a trace lacks is 0.
        lengths: shape (individuals, trials): the steps of each trial.
        inputs, visible: how many of the neurons are inputs, and how many are inputs or outputs.
    """

    words: NDArray[np.uint64]
    lengths: Ints
    inputs: int
    visible: int


_NOTES = WeakKeyDictionary[Trace, dict[Any, Any]]()


class Group:
    """Evaluated individuals. Each array has a row for each of them, and is built when first used.

    `group[indices]` is a group of some of them. An array that the task does not give, or that holds NaN,
    raises `DeapctaError` when it is read.

    Args:
        individuals: each with an `outcome`. Those whose fitness is not valid are the offspring.
        generation: counted from 0.
        random: the seeded stream for a method to draw on.
    """

    _parents_objectives: Reals | None = None

    def __init__(self, individuals: Sequence[Individual], generation: int = 0, random: Stream | None = None) -> None:
        for individual in individuals:
            if not isinstance(outcome := getattr(individual, "outcome", None), Outcome):
                if outcome is None:
                    raise DeapctaError("evaluate first: each individual needs an `outcome`, like (performance, trace)")
                individual.outcome = as_outcome(outcome)
        check_fitness(individuals[0].fitness)
        self._rows: Array = as_solutions(individuals)
        self._is_offspring = np.array([not individual.fitness.valid for individual in individuals])
        self.generation, self.logged, self.random = generation, dict[str, float](), random or stream()

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, indices: Any) -> Self:
        indices = [indices] if isinstance(indices, int | np.integer) else indices
        return self._like(self._rows[indices], self._is_offspring[indices])

    def after(self, parents: "Group | None") -> Self:
        """Any parents, and then these as their offspring."""
        rows = np.concatenate([parents._rows, self._rows]) if parents else self._rows
        return self._like(rows, np.arange(len(rows)) >= len(rows) - len(self._rows))

    def _like(self, rows: Array, is_offspring: Array) -> Self:
        group = object.__new__(type(self))
        group._rows, group._is_offspring = rows, is_offspring
        group.generation, group.random, group.logged = self.generation, self.random, self.logged
        return group

    @cached_property
    def offspring(self) -> list[int]:
        """The indices of the newcomers."""
        return np.flatnonzero(self._is_offspring).tolist()

    def log(self, **numbers: float) -> None:
        """Record numbers for this generation. They reach the logbook, or a study's history, export and report."""
        self.logged.update(numbers)

    def signs(self, count: int) -> Reals:
        """1 for each of the first `count` objectives that is maximised, and −1 for each that is minimised."""
        return np.sign([*self._rows[0].fitness.weights, *[1.0] * count][:count])

    @cached_property
    def individuals(self) -> list[Individual]:
        """The DEAP individuals. A parent's fitness is the one by which it was selected."""
        individuals = self._individuals()
        if self._parents_objectives is not None:
            self.give_fitness(individuals, self._parents_objectives)
        return individuals

    def _individuals(self) -> list[Individual]:
        return self._rows.tolist()

    def give_fitness(self, individuals: Sequence[Individual], objectives: Reals) -> None:
        """Set the fitness of the first individuals. Spare objectives stay equal, and so have no effect."""
        fitness, given = individuals[0].fitness, objectives.shape[1]
        slots = max(given, self.scores.shape[1]) if isinstance(fitness, Fitness) else len(fitness.weights)
        values = np.zeros((len(objectives), max(slots, given)))
        values[:, :given] = objectives * self.signs(given)
        for individual, row in zip(individuals, values[:, :slots].tolist(), strict=False):
            individual.fitness.values = row

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """Each one's `Outcome`."""
        return [individual.outcome for individual in self._rows.tolist()]

    @property
    def solutions(self) -> Solutions:
        """The genomes, in the form that an algorithm keeps and `SearchSpace.vary` takes."""
        return self._rows

    @property
    def seeds(self) -> Ints:
        """The seed of each evaluation."""
        return np.array([outcome.seed for outcome in self.outcomes], np.int64)

    @cached_property
    def scores(self) -> Reals:
        """Shape (individuals, scores): performance, then the user's other objectives. Minimised ones are negated."""
        counts = {1 + len(outcome.others) for outcome in self.outcomes if not isinstance(outcome, Penalty)} or {1}
        if len(counts) > 1:
            raise DeapctaError(f"evaluate gave {min(counts)} and {max(counts)} scores, but must give equally many")
        count = counts.pop()
        rows = [(outcome.performance, *outcome.others) for outcome in self.outcomes]
        rows = [row if len(row) == count else (*row, *row[-1:] * count)[:count] for row in rows]  # a penalty's
        scores = _table(rows, "performance", must_be_finite=False) * self.signs(count)
        if not (scores < np.inf).all():
            raise DeapctaError("a score is NaN or infinitely good. Give a failure an infinitely bad one, or a penalty")
        return scores

    @property
    def performance(self) -> Reals:
        """The first column of `scores`: higher is always better."""
        return self.scores[:, 0].copy()  # so that a method's `+=` cannot change an objective

    @property
    def floor(self) -> float | None:
        """The lowest possible performance, if the task says."""
        return next((outcome.floor for outcome in self.outcomes if outcome.floor is not None), None)

    def has(self, part: str) -> NDArray[np.bool_]:
        """Whether each outcome has a finite `score`, a `trace`, a `descriptor`, `subgoals`, or only a `penalty`."""
        if part == "score":
            return np.isfinite(self.scores).all(axis=1)
        if part == "penalty":
            return np.array([isinstance(outcome, Penalty) for outcome in self.outcomes])
        values = [getattr(outcome, part) for outcome in self.outcomes]
        is_empty = part != "trace" and np.size(next((value for value in values if value is not None), ())) == 0
        return np.array([value is not None and not is_empty for value in values], bool)

    @cached_property
    def traces(self) -> list[Trace]:
        """Each one's `Trace`. One that has none, such as one that a penalty kept from running, did nothing."""
        if not (known := next((outcome.trace for outcome in self.outcomes if outcome.trace), None)):
            raise missing("trace")
        blank = Trace(np.zeros_like(known.words), known.steps, known.visible, known.marks, known.inputs, known.padded)
        return [outcome.trace or blank for outcome in self.outcomes]

    @cached_property
    def bits(self) -> Bits:
        """The traces in one array."""
        traces, (rows, lengths) = self.traces, aligned(self.traces)
        sizes, first = np.array([len(trace.words) for trace in traces]), traces[0]
        words = np.zeros((len(traces), sizes.max(), *rows.shape[1:]), np.uint64)
        words[np.arange(sizes.max()) < sizes[:, None]] = rows
        return Bits(words, lengths, first.visible if first.inputs is None else first.inputs, first.visible)

    def from_traces(self, compute: Callable[["Group"], Sequence[Any]]) -> list[Any]:
        """A value for each individual, which is computed once in its life.

        Args:
            compute: is given a group of those that it has not seen. It must be hashable, and each value must
                depend on that individual's trace alone.
        """
        notes = self._notes()
        if new := [row for row, own in enumerate(notes) if compute not in own]:
            for row, value in zip(new, compute(self[new]), strict=True):
                notes[row][compute] = value
        return [own[compute] for own in notes]

    def _notes(self) -> list[dict[Any, Any]]:
        return [_NOTES.setdefault(trace, {}) for trace in self.traces]

    @cached_property
    def differences(self) -> Differences:
        """Summed Hamming distances to the whole group. `.mean(visible=1, hidden=1)` is CTA's diversity."""
        return differences(self.traces)

    @cached_property
    def samples(self) -> Samples:
        """The real values of the neurons, for a method or an algorithm that has a `sample_every`."""
        sampled = {row: trace for row, trace in enumerate(self.traces) if isinstance(trace, SampledTrace)}
        if not sampled:
            raise DeapctaError(HOW_TO_SAMPLE)
        shape = np.max([trace.samples.shape for trace in sampled.values()], axis=0)
        values, counts = np.zeros((len(self), *shape), np.float32), np.zeros((len(self), shape[0]), np.int64)
        for row, trace in sampled.items():
            values[row][tuple(map(slice, trace.samples.shape))] = trace.samples
            counts[row, : len(trace.steps)] = [samples_in(steps, trace.every) for steps in trace.steps]
        inputs, outputs, hidden = np.split(values, [trace.inputs or 0, trace.visible], axis=-1)
        return Samples(inputs, outputs, hidden, counts)

    @cached_property
    def descriptors(self) -> Reals:
        """Shape (individuals, numbers in a descriptor)."""
        return self._optional("descriptor")

    @cached_property
    def subgoals(self) -> Reals:
        """Shape (individuals, subgoals)."""
        return self._optional("subgoals")

    @cached_property
    def genomes(self) -> Reals:
        """Shape (individuals, genes). Graphs have a column for each connection and bias, with 0 where one lacks it."""
        if not isinstance(self.individuals[0], Graph):
            return _table(self.individuals, "genome")
        genes = [{**graph.weights, **graph.biases} for graph in self.individuals]
        columns = {key: column for column, key in enumerate({key: None for graph in genes for key in graph})}
        vectors = np.zeros((len(genes), len(columns)))
        for vector, graph in zip(vectors, genes, strict=True):
            vector[[columns[key] for key in graph]] = list(graph.values())
        return vectors

    def set_scores(self, scores: Reals) -> None:
        """Replace what the evaluations scored. Minimised scores are not negated here."""
        for individual, (performance, *others) in zip(self.individuals, scores.tolist(), strict=True):
            individual.outcome = replace(individual.outcome, performance=performance, others=tuple(others))
        for name in ("outcomes", "scores"):
            vars(self).pop(name, None)

    def _optional(self, part: str) -> Reals:
        rows = [getattr(outcome, part) for outcome in self.outcomes]
        if any(row is None for row in rows) or np.size(rows[0]) == 0:
            raise missing(part)
        return _table(rows, part)


def missing(part: str) -> MissingError:
    if part == "trace":
        return MissingError("it needs traces, and evaluate returned none: return (performance, trace)", part)
    return MissingError(f"it needs an outcome's `{part}`, and this task has none", part)


def having(group: Group, part: str) -> Group:
    """Those with a finite score and this `part` of an outcome. Only a penalty excuses all from having it."""
    is_finite, has_part = group.has("score"), group.has(part)
    if not has_part.any() and (is_finite & ~group.has("penalty")).any():
        raise missing(part)
    return group if (is_finite & has_part).all() else group[is_finite & has_part]


def _table(rows: Sequence[Any], name: str, must_be_finite: bool = True) -> Reals:
    try:
        table = np.array(rows, float).reshape(len(rows), -1)
    except (TypeError, ValueError):
        raise DeapctaError(f"each individual's {name} must be numbers, and equally many") from None
    if must_be_finite and not np.isfinite(table).all():
        raise DeapctaError(f"an individual's {name} is NaN or infinite")
    return table
