"""The state of a run between two generations, as plain arrays."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from deapcta.core.errors import DeapctaError
from deapcta.core.types import Array

MEASURES = ("behavioural_diversity", "hidden_diversity", "plateau")
STATE_PREFIX = "state."


def history_dtype(subgoals: Iterable[str]) -> np.dtype:
    """A row of a run's history. Row g is generation g."""
    shares = [*MEASURES, *(f"reached_{name}" for name in subgoals)]
    return np.dtype([("best", "<f8"), *((name, "<f4") for name in shares)])


def history_rows(records: Iterable[Mapping[str, Any]], subgoals: Sequence[str]) -> Array:
    rows = [
        (record["best"], *(record[name] for name in MEASURES), *(record["reached"] if subgoals else ()))
        for record in records
    ]
    return np.array(rows, history_dtype(subgoals))


def joined(genomes: Iterable[ArrayLike]) -> tuple[Array, Array]:
    """Genomes of any lengths as one array, and their lengths."""
    try:
        vectors = [np.asarray(genome) for genome in genomes]
    except ValueError:
        vectors = []
    if not vectors or any(vector.ndim != 1 or vector.dtype.kind not in "biuf" for vector in vectors):
        raise DeapctaError("a study can store only individuals that are flat vectors of numbers, or graphs")
    return np.concatenate(vectors), np.array([len(vector) for vector in vectors])


def parted(genes: Array, lengths: Array) -> list[Array]:
    return np.split(genes, np.cumsum(lengths))[:-1]


@dataclass(frozen=True)
class Checkpoint:
    """All that the next generation needs but traces, which are recomputed from genomes and seeds.

    Attributes:
        scores: each individual's performance and other own objectives.
        objectives, crowding: its fitness values and crowding distance at the last selection.
        state: what the method keeps, such as an archive.
    """

    generation: int
    genes: Array
    lengths: Array
    seeds: Array
    scores: Array
    objectives: Array
    crowding: Array
    champion: Array
    champion_seed: int
    best: float
    state: dict[str, Array]

    @classmethod
    def of_champion(cls, generation: int, champion: Array, seed: int, best: float) -> Self:
        """One with no population, from which a run cannot go on."""
        none = np.empty(0, int)
        return cls(generation, none, none, none, none, none, none, champion, seed, best, {})

    @property
    def genomes(self) -> list[Array]:
        return parted(self.genes, self.lengths)

    def arrays(self) -> dict[str, Array]:
        own = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "state"}
        arrays = {name: np.asarray(value) for name, value in own.items()}
        return arrays | {STATE_PREFIX + name: value for name, value in self.state.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        own = {field.name: arrays[field.name] for field in fields(cls) if field.name != "state"}
        state = {name.removeprefix(STATE_PREFIX): arrays[name] for name in arrays if name.startswith(STATE_PREFIX)}
        values: dict[str, Any] = {name: array if array.ndim else array.item() for name, array in own.items()}
        return cls(**values, state=state)
