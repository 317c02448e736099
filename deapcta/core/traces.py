"""Binary traces: one bit for each neuron of a network at each step."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

STEPS_PER_WORD = 64

_sample_every: ContextVar[int] = ContextVar("sample_every", default=0)


@contextmanager
def sampling(every: int) -> Iterator[None]:
    """Have the traces that are made meanwhile keep real values too, at each `every`-th step. 0 keeps none."""
    token = _sample_every.set(every)
    try:
        yield
    finally:
        _sample_every.reset(token)


def sample_every() -> int:
    return _sample_every.get()


def samples_in(steps: int, every: int) -> int:
    return -(-steps // every) if every else 0


def words_for(steps: int) -> int:
    return -(-steps // STEPS_PER_WORD)


def pack(bits: NDArray[np.bool_], words: int) -> NDArray[np.uint64]:
    """Pack the last axis into `words` words, first step in the lowest bit, padded with zeros."""
    padded = np.zeros((*bits.shape[:-1], words * STEPS_PER_WORD), bool)
    padded[..., : bits.shape[-1]] = bits
    return np.packbits(padded, axis=-1, bitorder="little").view(np.uint64)


def steps_run(lengths: NDArray[np.int64], words: int) -> NDArray[np.uint64]:
    """For each length, `words` words in which that many first bits are set."""
    unset = np.clip(STEPS_PER_WORD * np.arange(1, words + 1) - lengths[..., None], 0, STEPS_PER_WORD)
    return ~np.uint64(0) >> unset.astype(np.uint64)


@dataclass(eq=False)
class Trace:
    """What a network did, packed.

    Attributes:
        words: shape (neurons, trials, words). Inputs and outputs come first, then hidden neurons.
        steps: the length of each trial. Bits past it are 0.
        visible: how many of the neurons are inputs and outputs.
        marks: a number for each hidden neuron, by which it is matched between networks.
        inputs: how many of the neurons are inputs. With None, all the visible ones count as such.
        padded: whether the zeros past a trial's end are compared with longer traces, as if they had happened.
    """

    words: NDArray[np.uint64]
    steps: tuple[int, ...]
    visible: int
    marks: NDArray[np.int64]
    inputs: int | None = None
    padded: bool = False

    def unpack(self) -> NDArray[np.uint8]:
        """The bits, with shape (neurons, trials, steps of the longest trial)."""
        return np.unpackbits(self.words.view(np.uint8), axis=-1, count=max(self.steps), bitorder="little")

    def acts_like(self, other: Self) -> bool:
        """Whether every input and output bit is the same in both."""
        return self.words[: self.visible].tobytes() == other.words[: other.visible].tobytes()


@dataclass(eq=False, kw_only=True)
class SampledTrace(Trace):
    """A trace with real values at steps 0, `every`, 2·`every` and so on.

    Attributes:
        samples: shape (trials, samples, neurons). Values past a trial's end are 0.
    """

    samples: NDArray[np.float32]
    every: int
