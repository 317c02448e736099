"""Counter-based randomness: a number is a pure function of a key and an index.

Keys come from `derive_key(seed, method, run, generation)`, so no generator state is ever stored
or sent to a worker, and every machine draws the same numbers.
"""

import hashlib
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from deapcta.core.jit import compiled, inlined

Item = TypeVar("Item")


def derive_key(*parts: int | str) -> int:
    """Hash `parts` into a 63-bit key."""
    text = "/".join(map(str, parts))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little") >> 1


@inlined
def key_at(key: int, index: int) -> int:
    """Output number `index` of SplitMix64 (Steele, Lea and Flood, 2014) seeded by `key`, as 63 bits."""
    bits = np.uint64(key) + np.uint64(index + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(1))  # type: ignore[return-value]


@inlined
def uniform_at(key: int, index: int) -> float:
    return (key_at(key, index) >> 10) / (1 << 53)


@compiled
def subkey(key: int, index: int) -> int:
    return key_at(key, index)


@compiled
def uniforms(key: int, count: int) -> NDArray[np.float64]:
    values = np.empty(count)
    for index in range(count):
        values[index] = uniform_at(key, index)
    return values


@compiled
def permutation(key: int, count: int) -> NDArray[np.int64]:
    order = np.arange(count)
    for last in range(count - 1, 0, -1):
        other = key_at(key, last) % (last + 1)
        order[last], order[other] = order[other], order[last]
    return order


class Stream:
    """Draws from one key, in order."""

    def __init__(self, key: int) -> None:
        self.key, self.drawn = key, 0

    def next_key(self) -> int:
        self.drawn += 1
        return subkey(self.key, self.drawn)

    def uniforms(self, count: int) -> NDArray[np.float64]:
        return uniforms(self.next_key(), count)

    def permutation(self, count: int) -> NDArray[np.int64]:
        return permutation(self.next_key(), count)

    def below(self, limit: int) -> int:
        return self.next_key() % limit

    def chance(self, probability: float) -> bool:
        return self.next_key() < probability * (1 << 63)

    def choice(self, items: Sequence[Item]) -> Item:
        return items[self.below(len(items))]


_active: ContextVar[Stream | None] = ContextVar("stream", default=None)


def stream() -> Stream:
    """The stream that operators draw on. Outside our loop it follows `random.seed`, as DEAP's do."""
    return _active.get() or Stream(random.getrandbits(63))


@contextmanager
def seeded(key: int) -> Iterator[None]:
    """Seed `stream()`, and for stock operators `random` and `numpy.random`; then restore all three."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    random.seed(key)
    np.random.seed(key % (1 << 32))
    token = _active.set(Stream(key))
    try:
        yield
    finally:
        _active.reset(token)
        random.setstate(python_state)
        np.random.set_state(numpy_state)
