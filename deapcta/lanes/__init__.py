"""Run code written for one robot on a whole vector of robots.

Kernel code is ordinary arithmetic on the fields of a record, with `where` in place of `if`.
Given a `Block`, Numba compiles each operation to one vector instruction, a robot to a lane. Only
exactly rounded operations exist, so the result is the same at every width and on every CPU.
"""

from deapcta.lanes.blocks import Block, Record, align_stack, as_rows, kernel, native_width
from deapcta.lanes.values import (
    Lanes,
    any_lane,
    first_lane,
    fma,
    largest,
    maximum,
    minimum,
    sqrt,
    to_real,
    to_whole,
    where,
)
from deapcta.lanes.views import scratch_for

__all__ = [
    "Block",
    "Lanes",
    "Record",
    "align_stack",
    "any_lane",
    "as_rows",
    "first_lane",
    "fma",
    "kernel",
    "largest",
    "maximum",
    "minimum",
    "native_width",
    "scratch_for",
    "sqrt",
    "to_real",
    "to_whole",
    "where",
]
