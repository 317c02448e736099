"""Between DEAP individuals and the plain genomes that a study stores and sends to workers."""

from array import array
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from typing import Any

import numpy as np
from deap import creator, gp

from deapcta.core.errors import DeapctaError, describe
from deapcta.core.genomes import Genome, Instance, Tree, is_vector, to_json
from deapcta.core.graphs import Graph
from deapcta.core.types import Array
from deapcta.evolution.individuals import Individual
from deapcta.problems.trees import Vocabulary

BASES: tuple[Any, ...] = (gp.PrimitiveTree, np.ndarray, array, list, tuple, set, frozenset, dict)
HOW_TO_ENCODE = (
    "Give deapcta.Problem an `encode` function, from an individual to lists, numbers, text or arrays, "
    "and a `decode` function back"
)


class Encoding:
    """For individuals like `example`. The primitive sets of any trees are looked for in `toolbox`."""

    def __init__(self, example: Individual, toolbox: object) -> None:
        self._example, self._kind, self._vocabulary = example, type(example), Vocabulary(toolbox)
        self._is_list = isinstance(example, list) and not isinstance(example, gp.PrimitiveTree)
        self.gene_type = np.dtype(float)
        with suppress(ValueError, TypeError):
            if is_vector(genes := np.asarray(example)):
                self.gene_type = genes.dtype

    def encode(self, individual: Individual) -> Genome:
        genes = self._vector(individual)
        genes = self._genes(individual) if genes is None else genes
        attributes = self._attributes(individual)
        if attributes and isinstance(individual, BASES):  # those that a new individual has need no storing
            blank = self._attributes(self._build(self._kind, genes))
            attributes = {k: v for k, v in attributes.items() if k not in blank or to_json(v) != to_json(blank[k])}
        return Instance(genes, attributes) if attributes or genes is None else genes

    def decode(self, genome: Genome) -> Individual:
        individual = self._instance(self._kind, genome if isinstance(genome, Instance) else Instance(genome, {}))
        individual.fitness = deepcopy(self._example.fitness)
        return individual

    def as_own_genes(self, genes: Array) -> Array:
        """A table holds reals. They become the problem's whole numbers or truth values, if that loses nothing."""
        own = genes.astype(self.gene_type) if self.gene_type.kind != "f" else genes
        return own if np.array_equal(own, genes) else genes

    def _vector(self, individual: Individual) -> Array | None:
        if isinstance(individual, Graph | array):
            return np.array(individual) if getattr(individual, "typecode", "d") not in "uw" else None
        if not (self._is_list and individual and isinstance(individual[0], int | float | np.number | np.bool_)):
            return None
        if len({float if isinstance(gene, float) else type(gene) for gene in individual}) > 1:
            return None
        genes = np.array(individual)
        # Stored beside other vectors, it may turn into reals.
        comes_back = is_vector(genes) and self.as_own_genes(genes.astype(float)).dtype.kind == genes.dtype.kind
        return genes if comes_back and (genes.dtype.kind == "f" or abs(genes.astype(float)).max() < 2**53) else None

    def _attributes(self, value: Any) -> dict[str, Genome]:
        own = ("fitness", "outcome", *(Graph.__dataclass_fields__ if isinstance(value, Graph) else ()))
        return {name: self.plain(item) for name, item in getattr(value, "__dict__", {}).items() if name not in own}

    def _genes(self, value: Any) -> Genome:
        match value:
            case gp.PrimitiveTree():
                return Tree(str(value), self.plain(list(map(self._vocabulary.encode, value))))
            case np.ndarray() if value.dtype.kind in "biufU":
                return np.array(value)
            case array():
                return array(value.typecode, value)
            case dict():
                return {self.plain(key): self.plain(item) for key, item in value.items()}
            case list() | tuple() | set() | frozenset():
                return next(base for base in BASES if isinstance(value, base))(map(self.plain, value))
        if type(value).__basicsize__ > _Plain.__basicsize__ or not hasattr(value, "__dict__"):  # it holds more
            raise DeapctaError(f"a study cannot store a {type(value).__name__}. {HOW_TO_ENCODE}")
        return None

    def plain(self, value: Any) -> Genome:
        """A copy of any part of an individual."""
        kind = type(value)
        if value is None or kind in (bool, int, float, str):
            return value
        if isinstance(value, np.generic) and value.dtype.kind in "biufU":
            return value.item() if isinstance(value, float | str) else value
        if kind in BASES:
            return self._genes(value)
        if isinstance(kind, creator.MetaCreator):
            return Instance(self._genes(value), self._attributes(value), kind.__name__)
        raise DeapctaError(f"a study cannot store a {kind.__name__} in an individual. {HOW_TO_ENCODE}")

    def rebuilt(self, plain: Genome) -> Any:
        """The reverse of `plain`."""
        match plain:
            case Instance():
                if not isinstance(kind := getattr(creator, plain.kind, None), creator.MetaCreator):
                    raise DeapctaError(f"deap.creator has no class named {plain.kind}")
                return self._instance(kind, plain)
            case Tree():
                return self._build(gp.PrimitiveTree, plain)
            case list() | tuple() | set() | frozenset() | dict():
                return self._build(type(plain), plain)
        return deepcopy(plain) if isinstance(plain, np.ndarray | array) else plain

    def _instance(self, kind: Any, stored: Instance) -> Any:
        value = self._build(kind, stored.genes)
        for name, item in stored.attributes.items():
            setattr(value, name, self.rebuilt(item))
        return value

    def _build(self, kind: Any, genes: Genome) -> Any:
        try:
            return self._call(kind, genes)
        except TypeError as error:
            raise DeapctaError(f"a {kind.__name__} cannot be made from its items ({error}). {HOW_TO_ENCODE}") from None

    def _call(self, kind: Any, genes: Genome) -> Any:
        if genes is None:
            return object.__new__(kind)
        if issubclass(kind, Graph):
            return kind.from_vector(genes)
        if issubclass(kind, np.ndarray):
            return np.array(genes, self._example.dtype if kind is self._kind else None).view(kind)
        if issubclass(kind, gp.PrimitiveTree) != isinstance(genes, Tree):
            raise DeapctaError(f"a {kind.__name__} cannot be made from a {type(genes).__name__}")
        if isinstance(genes, Tree):
            return kind([self._vocabulary.decode(self.rebuilt(node)) for node in genes.nodes])
        if isinstance(genes, np.ndarray):
            return kind(self.as_own_genes(genes).tolist())
        if isinstance(genes, dict):
            return kind({key: self.rebuilt(item) for key, item in genes.items()})
        # The order in which a set is filled decides the order in which it is read.
        return kind([self.rebuilt(item) for item in (sorted(genes, key=repr) if isinstance(genes, set) else genes)])


class _Plain:
    pass


class OwnEncoding(Encoding):
    """By the user's own two functions."""

    def __init__(self, example: Individual, toolbox: object, functions: tuple[Callable[[Any], Any], ...]) -> None:
        super().__init__(example, toolbox)
        self._encode, self._decode = functions

    def encode(self, individual: Individual) -> Genome:
        # In a list, since a bare vector might be stored as another type of number.
        return [self.plain(self._encode(individual))]

    def decode(self, genome: Genome) -> Individual:
        try:
            individual = self._decode(self.rebuilt(genome[0]))
            individual.fitness = deepcopy(self._example.fitness)
        except Exception as error:
            raise DeapctaError(f"decode must return an individual. {describe(error)}") from error
        return individual
