"""Using a vector for one robot and many things, such as walls, in place of many robots and one thing.

Each function's Python body is for vectors of one lane, as on a GPU.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from deapcta.lanes.values import Lanes, Vector, define
from deapcta.lanes.views import View


def in_lanes(pack: Any) -> Any:
    """A shared record whose fields are arrays of equal length, as that many records in lanes."""
    return pack


def lane_count(vector: Lanes) -> int:
    return 1


def lane_of(vector: Lanes, lane: int) -> Any:
    """One lane's value, as a plain number."""
    return vector


def with_lane(vector: Lanes, lane: int, value: Any) -> Lanes:
    """`vector`, with another value in one lane."""
    return np.float32(value)


def lowest(vector: Lanes) -> Any:
    """The lowest real in any lane, as a plain number."""
    return vector


@type_callable(in_lanes)
def _in_lanes_type(context: Any) -> Any:
    def view_of(pack: View) -> View:
        narrow = np.dtype([(name, "f4") for name in pack.layout.names or ()])
        return View(narrow, pack.layout.itemsize // narrow.itemsize, inner=True)

    return view_of


lower_builtin(in_lanes, View)(lambda context, builder, signature, values: values[0])

type_callable(lane_of)(lambda context: lambda vector, lane: vector.kind(vector, types.intp))
type_callable(with_lane)(lambda context: lambda vector, lane, value: vector(vector, types.intp, vector.kind))


@lower_builtin(lane_of, Vector, types.intp)
def _lane_of(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    return builder.extract_element(*values) if signature.args[0].width > 1 else values[0]


@lower_builtin(with_lane, Vector, types.intp, types.Number)
def _with_lane(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    vector, lane, value = values
    return builder.insert_element(vector, value, lane) if signature.args[0].width > 1 else value


def _lowest(builder: ir.IRBuilder, vector: Vector, value: ir.Value) -> ir.Value:
    width = vector.width
    while width := width // 2:
        halves = (ir.VectorType(cgutils.int32_t, width)(list(range(first, first + width))) for first in (0, width))
        low, high = (builder.shuffle_vector(value, value, half) for half in halves)
        value = builder.select(builder.fcmp_ordered("<", low, high), low, high)
    return builder.extract_element(value, cgutils.int32_t(0)) if vector.width > 1 else value


define(lane_count, 1, lambda vector, _: types.intp(vector), lambda builder, vector, _: cgutils.intp_t(vector.width))
define(lowest, 1, lambda vector, _: vector.kind(vector), _lowest)
