"""The state of a run between two generations, and its history, as plain arrays."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from deapcta.core.genomes import Genome, pack_ragged, unpack_ragged
from deapcta.core.types import Array

MEASURES = ("behavioural_diversity", "hidden_diversity", "plateau")
TABLES = ("state", "loop", "digests")  # each is stored as arrays named `table.entry`


def history_dtype(subgoals: Iterable[str], metrics: Iterable[str] = ()) -> np.dtype:
    """A row of a run's history. Row g is generation g. A metric is NaN where it was not logged."""
    shares = [*MEASURES, *(f"reached_{name}" for name in subgoals)]
    return np.dtype([("best", "<f8"), *((name, "<f4") for name in shares), *((name, "<f8") for name in metrics)])


def history_rows(records: Sequence[Mapping[str, Any]], subgoals: Sequence[str]) -> Array:
    metrics = sorted(set().union(*records) - {"gen", "nevals", "best", "reached", *MEASURES})
    rows = [
        (
            *(record[name] for name in ("best", *MEASURES)),
            *(record["reached"] if subgoals else ()),
            *(record.get(name, np.nan) for name in metrics),
        )
        for record in records
    ]
    return np.array(rows, history_dtype(subgoals, metrics))


def with_columns(rows: Array, dtype: np.dtype) -> Array:
    """The rows in another layout. Columns that they lack are NaN."""
    result = np.empty(len(rows), dtype)
    for name in dtype.names or ():
        result[name] = rows[name] if name in (rows.dtype.names or ()) else np.nan
    return result


@dataclass(frozen=True)
class Checkpoint:
    """All that the next generation needs but traces, which are recomputed from genomes and seeds.

    Attributes:
        attained: what counts towards the target: `best` or, on a noisy task, as much of it as is confirmed.
        genes, lengths: the population's genomes end to end, and their lengths.
        seeds, scores: each one's seed and own objectives, if the algorithm keeps evaluated individuals.
        state: the rest of the algorithm's.
        loop: the evidence for the champion, and any coverage.
        digests: of what the user's code did here.
    """

    generation: int
    champion: Genome
    champion_seed: int
    best: float
    attained: float
    genes: Array = field(default_factory=lambda: np.empty(0))
    lengths: Array = field(default_factory=lambda: np.empty(0, int))
    seeds: Array = field(default_factory=lambda: np.empty(0, int))
    scores: Array = field(default_factory=lambda: np.empty(0))
    state: dict[str, Array] = field(default_factory=dict)
    loop: dict[str, Array] = field(default_factory=dict)
    digests: dict[str, Any] = field(default_factory=dict)

    @property
    def genomes(self) -> list[Genome]:
        return unpack_ragged(self.genes, self.lengths)

    def without_population(self) -> Self:
        return type(self)(self.generation, self.champion, self.champion_seed, self.best, self.attained)

    def arrays(self) -> dict[str, Array]:
        own = {name: value for name, value in vars(self).items() if name not in TABLES}
        own |= {f"{table}.{name}": value for table in TABLES for name, value in getattr(self, table).items()}
        return {name: np.asarray(value) for name, value in (own | {"champion": pack_one(self.champion)}).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        arrays = _from_format_1(arrays) if "attained" not in arrays else arrays
        fields: dict[str, Any] = {table: {} for table in TABLES}
        for name, array in arrays.items():
            table, _, entry = name.partition(".")
            if entry:
                fields[table][entry] = str(array) if table == "digests" else array
            elif name in cls.__dataclass_fields__:
                fields[name] = array if array.ndim else array.item()
        return cls(**fields | {"champion": unpack_one(fields["champion"])})


def pack_one(genome: Genome) -> Array:
    return pack_ragged([genome])[0]


def unpack_one(genes: Array) -> Genome:
    return unpack_ragged(genes, np.array([len(genes)]))[0]


def _from_format_1(arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Format 1 knew only NSGA-II, and `state` was its method's."""
    renamed = {name.replace("state.", "state.method.", 1): array for name, array in arrays.items()}
    return (
        renamed | {f"state.{name}": arrays[name] for name in ("objectives", "crowding")} | {"attained": arrays["best"]}
    )
