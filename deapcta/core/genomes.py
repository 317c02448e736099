"""Genomes as plain data, which can be stored and read back with no pickle and none of the user's code.

A genome is a vector of numbers if that loses nothing. Any other is made of Python's numbers, text and
containers, NumPy arrays, and the two classes here. It is stored as JSON.
"""

import json
from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from deapcta.core.errors import DeapctaError
from deapcta.core.types import Array

type Genome = Any

TEXT = np.dtype("S1")
CONTAINERS = {"tuple": tuple, "set": set, "frozenset": frozenset}


@dataclass(frozen=True)
class Tree:
    """A GP tree. Each node is a name, or a name and the value of a constant."""

    expression: str
    nodes: list[Any]

    def __str__(self) -> str:
        return self.expression


@dataclass(frozen=True)
class Instance:
    """Genes with attributes, such as a `strategy`. `kind` names a class of `deap.creator`, or is the individual's."""

    genes: Genome
    attributes: dict[str, Genome]
    kind: str = ""


def is_vector(genome: Genome) -> bool:
    return isinstance(genome, np.ndarray) and genome.ndim == 1 and genome.dtype.kind in "biuf"


def to_json(genome: Genome) -> str:
    return json.dumps(_tagged(genome))


def from_json(text: str | bytes) -> Genome:
    try:
        return json.loads(text, object_hook=_untagged)
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        raise DeapctaError(f"not a genome as `deapcta export` writes them ({error!r:.80})") from None


def pack_ragged(genomes: Iterable[Genome]) -> tuple[Array, Array]:
    """Genomes of any lengths as one array, and their lengths."""
    genomes = list(genomes)
    if not all(map(is_vector, genomes)):
        genomes = [np.frombuffer(to_json(genome).encode(), TEXT) for genome in genomes]
    return np.concatenate(genomes or [np.empty(0)]), np.array([len(genome) for genome in genomes], np.int64)


def unpack_ragged(genes: Array, lengths: Array) -> list[Genome]:
    parts = np.split(genes, np.cumsum(lengths))[:-1]
    return [from_json(part.tobytes()) for part in parts] if genes.dtype == TEXT else parts


def _tagged(value: Genome) -> Any:
    """What JSON has no word for becomes an object, whose first key says what it is."""
    match value:
        case np.ndarray():
            return {"ndarray": value.ravel().tolist(), "dtype": value.dtype.str, "shape": value.shape}
        case np.generic():
            return {"scalar": value.item(), "dtype": value.dtype.str}
        case array():
            return {"array": value.tolist(), "typecode": value.typecode}
        case Tree():
            return {"tree": value.expression, "nodes": _tagged(value.nodes)}
        case Instance():
            return {"genes": _tagged(value.genes), "attributes": _tagged(value.attributes), "kind": value.kind}
        case list():
            return [_tagged(item) for item in value]
        case dict():
            return {"dict": [[_tagged(key), _tagged(item)] for key, item in value.items()]}
        case tuple():
            return {"tuple": [_tagged(item) for item in value]}
        case set() | frozenset():
            return {type(value).__name__: sorted(map(_tagged, value), key=repr)}
    return value


def _untagged(fields: dict[str, Any]) -> Genome:
    match fields:
        case {"ndarray": values, "dtype": dtype, "shape": shape}:
            return np.array(values, dtype).reshape(shape)
        case {"scalar": value, "dtype": dtype}:
            return np.array(value, dtype)[()]
        case {"array": values, "typecode": typecode}:
            return array(typecode, values)
        case {"tree": expression, "nodes": nodes}:
            return Tree(expression, nodes)
        case {"genes": _}:
            return Instance(**fields)
        case {"dict": pairs}:
            return dict(pairs)
    ((name, items),) = fields.items()
    return CONTAINERS[name](items)
