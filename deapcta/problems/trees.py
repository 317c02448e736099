"""GP trees as plain data."""

import gc
from collections import deque
from collections.abc import Iterator
from itertools import chain
from typing import Any

from deap import gp

from deapcta.core.errors import DeapctaError


def name_of(node: Any) -> str:
    """In a typed set, two nodes may differ in nothing but their types. Every set's arguments have the same names."""
    name = node.value if getattr(node, "conv_fct", None) is str else node.name
    kinds = [getattr(kind, "__name__", "") for kind in (*getattr(node, "args", ()), node.ret)]
    return name if set(kinds) == {"object"} else f"{name}: {' '.join(kinds)}"


class Vocabulary:
    """The nodes of the primitive sets that `root` uses.

    A tree does not know its set, and a toolbox may hold that in an argument, a closure or a global. So the
    sets are found by following references, nearest first, and only as far as is needed.
    """

    def __init__(self, root: object) -> None:
        self._nodes: dict[str, Any] = {}
        self._types: dict[str, type] = {}
        self._sets = _primitive_sets(root)

    def encode(self, node: Any) -> Any:
        is_constant = isinstance(type(node), gp.MetaEphemeral) or self._find(name_of(node)) is None
        return [name_of(node), node.value] if is_constant and isinstance(node, gp.Terminal) else name_of(node)

    def decode(self, encoded: Any) -> Any:
        name = encoded if isinstance(encoded, str) else encoded[0]
        node = self._find(name)
        if isinstance(encoded, str):
            if node is None:
                raise DeapctaError(f"no primitive set of the toolbox has a node named {name}")
            return node
        if isinstance(node, gp.MetaEphemeral):
            constant = node.__new__(node)  # `__init__` would draw a value
            constant.value = encoded[1]
            return constant
        return gp.Terminal(
            encoded[1], False, self._types.get(name.rpartition(": ")[2], object)
        )  # as `from_string` does

    def _find(self, name: str) -> Any:
        while name not in self._nodes and (found := next(self._sets, None)):
            nodes = chain(*found.primitives.values(), *found.terminals.values())
            self._nodes = {name_of(node): node for node in nodes} | self._nodes
            self._types |= {kind.__name__: kind for kind in found.terminals}
        return self._nodes.get(name)


def _primitive_sets(root: object) -> Iterator[Any]:
    waiting, seen = deque([root]), {id(root)}
    while waiting:
        if issubclass(type(thing := waiting.popleft()), gp.PrimitiveSetTyped):
            yield thing
        for other in filter(gc.is_tracked, gc.get_referents(thing)):
            if id(other) not in seen:
                seen.add(id(other))
                waiting.append(other)
