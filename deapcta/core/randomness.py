"""Counter-based randomness: a number is a pure function of a key and an index.

Keys come from `derive_key(seed, method, run, generation)`, so no generator state is ever stored
or sent to a worker, and every machine draws the same numbers.
"""

import hashlib
import random
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from deapcta.core.blake2 import digests
from deapcta.core.generators import SeededGenerators
from deapcta.core.jit import compiled, inlined


def derive_key(*parts: int | str) -> int:
    """Hash `parts` into a 63-bit key."""
    text = "/".join(map(str, parts))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little") >> 1


def derive_keys(rows: ArrayLike, columns: ArrayLike) -> NDArray[np.int64]:
    """A table of `derive_key(row, column)`."""
    texts = np.strings.add(np.strings.add(np.asarray(rows, bytes), b"/")[:, None], np.asarray(columns).astype(bytes))
    return (digests(texts) >> 1).astype(np.int64)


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
def subkeys(key: int, first: int, count: int) -> NDArray[np.int64]:
    keys = np.empty(count, np.int64)
    for index in range(count):
        keys[index] = key_at(key, first + index)
    return keys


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
    """Random numbers from one key, in order. All but `generator` have the same bits on every platform.

    Args:
        key: a whole number below 2^63.
    """

    def __init__(self, key: int) -> None:
        self.key, self.drawn, self._generators = key, 0, SeededGenerators(key)

    def next_key(self) -> int:
        self.drawn += 1
        return subkey(self.key, self.drawn)

    def next_keys(self, count: int) -> NDArray[np.int64]:
        self.drawn += count
        return subkeys(self.key, self.drawn - count + 1, count)

    def uniforms(self, count: int) -> NDArray[np.float64]:
        """`count` numbers from 0 up to 1."""
        return uniforms(self.next_key(), count)

    def integers(self, limit: int, count: int) -> NDArray[np.int64]:
        """`count` whole numbers below `limit`."""
        return (self.uniforms(count) * limit).astype(np.int64)

    def permutation(self, count: int) -> NDArray[np.int64]:
        """The numbers below `count`, shuffled."""
        return permutation(self.next_key(), count)

    def below(self, limit: int) -> int:
        """A whole number below `limit`."""
        return self.next_key() % limit

    def chance(self, probability: float) -> bool:
        """True with this probability."""
        return self.next_key() < probability * (1 << 63)

    def choice[Item](self, items: Sequence[Item]) -> Item:
        """One of `items`."""
        return items[self.below(len(items))]

    def generator(self) -> np.random.Generator:
        """A new NumPy generator, for any other distribution."""
        return np.random.Generator(np.random.Philox(self.next_key()))

    @contextmanager
    def active(self, with_generators: bool = True, is_last: bool = False) -> Iterator[None]:
        """Be what `stream()` returns, and perhaps seed `random` and `numpy.random` too. All are restored."""
        if _active.get() is self:
            yield
            return
        token = _active.set(self)
        try:
            with self._generators.turn(is_last) if with_generators else nullcontext():
                yield
        finally:
            _active.reset(token)


_active: ContextVar[Stream | None] = ContextVar("stream", default=None)


def stream() -> Stream:
    """The stream that operators draw on. Outside our loop it follows `random.seed`, as DEAP's do."""
    return _active.get() or Stream(random.getrandbits(63))


def seeded(key: int) -> AbstractContextManager[None]:
    """Seed `stream()`, and for stock operators `random` and `numpy.random`; then restore all three."""
    return Stream(key).active(is_last=True)
