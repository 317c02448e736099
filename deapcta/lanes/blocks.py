"""Records of 4-byte fields, laid out so that each field of several records is one vector."""

import os
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from deapcta.core.jit import compiled, cpu_features, digest
from deapcta.lanes.views import View, offset_of

type Record = Any  # in compiled code: a record, or an array of them, for each robot

CACHE_LINE = 64


def native_width() -> int:
    """Robots to a vector. It affects speed alone."""
    return int(os.environ.get("DEAPCTA_LANES", 16 if "+avx512f" in cpu_features() else 8))


class Block:
    """`lanes` records of one dtype, interleaved.

    `block["x"]` is a NumPy view of a field, with the lanes on its last axis. `block.rows` is the
    raw memory, with a row for each 4-byte field and a column for each lane.
    """

    def __init__(self, dtype: np.dtype, lanes: int) -> None:
        self.dtype = dtype
        memory = np.zeros(dtype.itemsize * lanes + CACHE_LINE, np.uint8)
        memory = memory[-memory.ctypes.data % CACHE_LINE :][: dtype.itemsize * lanes]
        self.rows = memory.view(np.int32).reshape(-1, lanes)
        self.address = memory.ctypes.data
        self._fields = memory.view(_widened(dtype, lanes)).reshape(())
        self._numba_type_ = _view_of(dtype, lanes)

    @classmethod
    def holding(cls, record: NDArray[Any]) -> "Block":
        """A block of one lane."""
        block = cls(record.dtype, 1)
        block.put(0, record)
        return block

    @classmethod
    def shared(cls, record: NDArray[Any]) -> "Block":
        """One read-only record for all lanes. Its whole numbers are compiled into kernels."""
        block = cls.holding(record)
        is_whole = np.ones(1, record.dtype).view(np.int32) == 1
        ints = (block.rows[:, 0] * is_whole)[: np.flatnonzero(is_whole)[-1] + 1]
        block._numba_type_ = View(record.dtype, None, ints=ints.tobytes())
        return block

    def row_of(self, field: str) -> int:
        return offset_of(self.dtype, field) // self.rows.itemsize

    def __getitem__(self, field: str) -> NDArray[Any]:
        return self._fields[field]

    def put(self, lane: int, record: NDArray[Any]) -> None:
        self.rows[:, lane] = as_rows(np.reshape(record, 1))[0]

    def records(self) -> NDArray[Any]:
        """A copy of the records, as an ordinary structured array."""
        return self.rows.T.copy().view(self.dtype)[:, 0]


def as_rows(records: NDArray[Any]) -> NDArray[np.int32]:
    """The raw fields of each record in a structured array."""
    return records.view(np.int32).reshape(len(records), -1)


def kernel(function: Callable[..., Any], *blocks: Block) -> Callable[..., Any]:
    """`function`, which allocates nothing, compiled for blocks of these layouts."""
    return _kernel(function, digest(*(block._numba_type_.name for block in blocks)))


@cache
def _kernel(function: Callable[..., Any], layouts: str) -> Callable[..., Any]:
    return compiled(function, layouts)


@cache
def _widened(dtype: np.dtype, lanes: int) -> np.dtype:
    if dtype.names is not None:
        return np.dtype([(name, _widened(dtype[name], lanes)) for name in dtype.names])
    if dtype.base.names is not None:
        return np.dtype((_widened(dtype.base, lanes), dtype.shape))
    return np.dtype((dtype.base, (*dtype.shape, lanes)))


_view_of = cache(View)


@intrinsic
def align_stack(typing_context: Any) -> Any:
    """Call this first in a kernel. Or else vectors that spill to the stack straddle cache lines, and even pages."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.function.attributes.add("noinline")  # a caller would not inherit the alignment
        builder.function.attributes.alignstack = CACHE_LINE
        return context.get_dummy_value()

    return types.none(), lower
