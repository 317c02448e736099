"""How a GPU thread reaches its records. Each function's Python body is what the CUDA simulator runs."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from deapcta.lanes import Record
from deapcta.lanes.views import FIELD_BYTES, Place, View, local_memory, view_at


def _as_record(fields: Any, layout: np.dtype) -> Record:
    return np.array(fields).view(layout).view(np.recarray)[0]


def _data(context: Any, builder: ir.IRBuilder, array: types.Array, value: ir.Value) -> ir.Value:
    return context.make_array(array)(context, builder, value).data


def reader(view: View) -> Callable[[Any], Record]:
    """A function that reads a row of raw fields, `view.pitch` apart, as a record in place."""

    def read(fields: Any) -> Record:
        return _as_record(fields, view.layout)

    type_callable(read)(lambda context: lambda fields: view)

    @lower_builtin(read, types.Array)
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return view_at(builder, _data(context, builder, signature.args[0], values[0]))

    return read


def copier(view: View) -> Callable[[Any], Record]:
    """A function that copies a row of raw fields to a record of the thread's own."""

    def copy(fields: Any) -> Record:
        return _as_record(fields, view.layout)

    type_callable(copy)(lambda context: lambda fields: view)

    @lower_builtin(copy, types.Array)
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        own = local_memory(builder, view)
        _copy_fields(builder, view, view_at(builder, _data(context, builder, signature.args[0], values[0])), own)
        return own

    return copy


def saver(view: View) -> Callable[[Record, Any], None]:
    """A function that copies as much of a record as `view` covers to a row of raw fields."""

    def save(record: Record, fields: Any) -> None:
        fields[:] = np.frombuffer(record.tobytes(), np.int32)[: view.layout.itemsize // FIELD_BYTES]

    type_callable(save)(lambda context: lambda record, fields: types.none)

    @lower_builtin(save, View, types.Array)
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        _copy_fields(builder, view, values[0], view_at(builder, _data(context, builder, signature.args[1], values[1])))
        return context.get_dummy_value()

    return save


def _copy_fields(builder: ir.IRBuilder, view: View, source: ir.Value, target: ir.Value) -> None:
    # No loop: a record that is only ever reached at fixed offsets can live in registers.
    for field in map(cgutils.intp_t, range(view.layout.itemsize // FIELD_BYTES)):
        value = builder.load(Place.of(builder, view, source).plus(FIELD_BYTES, field).pointer(cgutils.int32_t))
        Place.of(builder, view, target).plus(FIELD_BYTES, field).write(value)
