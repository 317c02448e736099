"""What networks share whose genome is a vector of weights."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from deapcta.core.errors import DeapctaError
from deapcta.core.jit import inlined
from deapcta.lanes import Record, fma
from deapcta.networks.activation import MAX_WEIGHT

TILE = 16  # totals that are summed together, and so stay in registers


class WeightNetwork:
    inputs: int
    outputs: int
    hidden: Any  # how many hidden neurons it has in all

    @property
    def brain_dtype(self) -> np.dtype:
        """The parts of the genome, in order."""
        raise NotImplementedError

    @property
    def genes(self) -> int:
        return self.brain_dtype.itemsize // 4

    def state_fields(self, brain: np.dtype) -> list[tuple[Any, ...]]:
        return [(name, "f4", (getattr(self, name),)) for name in ("inputs", "outputs", "hidden")]

    def brains(self, genomes: list[ArrayLike]) -> tuple[NDArray[Any], list[NDArray[np.int64]]]:
        """Check genomes, and return them as records, with each one's hidden marks."""
        vectors, genes = [np.asarray(genome, float) for genome in genomes], self.genes
        for row, vector in enumerate(vectors, 1):
            if vector.shape != (genes,):
                raise DeapctaError(f"genome {row} has {vector.size} genes, but a {self} has {genes}")
        weights = np.array(vectors).reshape(-1, genes)
        for row, gene in np.argwhere(~(abs(weights) <= MAX_WEIGHT)):
            raise DeapctaError(f"gene {gene + 1} of genome {row + 1} is {weights[row, gene]}, not a usable weight")
        return weights.astype(np.float32).view(self.brain_dtype)[:, 0], [np.arange(self.hidden)] * len(weights)


@inlined
def add_layer(totals: Record, values: Record, weights: Record) -> None:
    whole_tiles = len(totals) - len(totals) % TILE
    for first in range(0, whole_tiles, TILE):
        _add_tile(totals, values, weights, first, TILE)
    _add_tile(totals, values, weights, whole_tiles, len(totals) % TILE)


@inlined
def _add_tile(totals: Record, values: Record, weights: Record, first: int, count: int) -> None:
    for source in range(len(weights)):
        value = values[source]
        for target in range(count):
            totals[first + target] = fma(weights[source][first + target], value, totals[first + target])


@inlined
def hidden_in_use(brain: Record, state: Record) -> int:
    return len(state.hidden)
