"""The Numba type of a block: fields, indexing and loops become vector loads and stores.

In compiled code `robot.x` loads a vector, `robot.hidden[i] = v` stores one, and
`len(robot.hidden)` is a constant. So a kernel is specialised on its records' sizes.
"""

import operator
import os
from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl, lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global
from numba.extending import NativeValue, intrinsic, lower_builtin, models, register_model, unbox
from numpy.typing import NDArray

from deapcta.core.jit import compiled, cpu_features, digest
from deapcta.lanes.values import REAL, WHOLE, Vector

FIELD_BYTES = 4


class View(types.IterableType):
    """The Numba type of a pointer to a record or an array inside a block."""

    def __init__(self, layout: np.dtype, width: int | None) -> None:
        self.layout, self.width = layout, width
        super().__init__(f"View_{digest(str(layout), width)}")

    @property
    def element(self) -> np.dtype:
        return np.dtype((self.layout.base, self.layout.shape[1:]))

    @property
    def iterator_type(self) -> "Walk":
        return Walk(self)

    def type_of(self, part: np.dtype) -> types.Type:
        if part.names is not None or part.shape:
            return View(part, self.width)
        kind = REAL if part.kind == "f" else WHOLE
        return Vector(kind, self.width) if self.width else kind


class Walk(types.SimpleIteratorType):
    """The Numba type of a `for` loop over an array inside a block."""

    def __init__(self, view: View) -> None:
        self.view = view
        super().__init__(f"Walk({view})", view.type_of(view.element))


register_model(View)(models.OpaqueModel)


@register_model(Walk)
class WalkModel(models.StructModel):
    def __init__(self, manager: Any, walk: Walk) -> None:
        super().__init__(manager, walk, [("start", walk.view), ("index", types.EphemeralPointer(types.intp))])


@unbox(View)
def _unbox(view: View, block: ir.Value, c: Any) -> NativeValue:
    address = c.pyapi.object_getattr_string(block, "address")
    pointer = c.pyapi.long_as_voidptr(address)
    c.pyapi.decref(address)
    return NativeValue(pointer)


def _locate(builder: ir.IRBuilder, view: View, start: ir.Value, size: int, count: ir.Value) -> ir.Value:
    """Step over `count` things of `size` bytes a lane."""
    offset = builder.mul(count, count.type(size * (view.width or 1)), flags=["nsw"])
    return builder.gep(start, [offset], inbounds=True)


def _read(context: Any, builder: ir.IRBuilder, part: types.Type, pointer: ir.Value) -> ir.Value:
    if isinstance(part, View):
        return pointer
    return builder.load(builder.bitcast(pointer, context.get_value_type(part).as_pointer()), align=FIELD_BYTES)


def _write(builder: ir.IRBuilder, pointer: ir.Value, value: ir.Value) -> None:
    builder.store(value, builder.bitcast(pointer, value.type.as_pointer()), align=FIELD_BYTES)


def _field(builder: ir.IRBuilder, view: View, start: ir.Value, name: str) -> tuple[types.Type, ir.Value]:
    part, offset = (view.layout.fields or {})[name][:2]
    return view.type_of(part), _locate(builder, view, start, offset, cgutils.intp_t(1))


@infer_getattr
class FieldTyping(AttributeTemplate):
    key = View

    def generic_resolve(self, view: View, name: str) -> types.Type | None:
        return view.type_of(view.layout[name]) if name in (view.layout.names or ()) else None


@lower_getattr_generic(View)
def _get_field(context: Any, builder: ir.IRBuilder, view: View, start: ir.Value, name: str) -> ir.Value:
    return _read(context, builder, *_field(builder, view, start, name))


@lower_setattr_generic(View)
def _set_field(context: Any, builder: ir.IRBuilder, signature: Any, values: Any, name: str) -> None:
    part, pointer = _field(builder, signature.args[0], values[0], name)
    _write(builder, pointer, context.cast(builder, values[1], signature.args[1], part))


def _on_arrays(function: Any, signature_of: Callable[..., Any]) -> None:
    @infer_global(function)
    class Typing(AbstractTemplate):
        def generic(self, operands: tuple[types.Type, ...], keywords: Any) -> Any:
            view, *rest = operands
            return signature_of(view, view.type_of(view.element), *rest) if isinstance(view, View) else None


def _index_type(index: types.Type) -> types.Type:
    return index if isinstance(index, Vector) else types.intp


_on_arrays(len, lambda view, item: types.intp(view))
_on_arrays(operator.getitem, lambda view, item, index: item(view, _index_type(index)))
_on_arrays(operator.setitem, lambda view, item, index, _: types.none(view, _index_type(index), item))


@lower_builtin(len, View)
def _length(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    return cgutils.intp_t(signature.args[0].layout.shape[0])


@lower_builtin(operator.getitem, View, types.intp)
def _get_item(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    view = signature.args[0]
    pointer = _locate(builder, view, values[0], view.element.itemsize, values[1])
    return _read(context, builder, signature.return_type, pointer)


@lower_builtin(operator.setitem, View, types.intp, types.Any)
def _set_item(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
    view = signature.args[0]
    _write(builder, _locate(builder, view, values[0], view.element.itemsize, values[1]), values[2])


def _each_lane(builder: ir.IRBuilder, view: View, start: ir.Value, indices: ir.Value) -> Any:
    """For an index that differs from robot to robot: each lane, and a pointer to its element."""
    for lane in range(view.width or 1):
        index = builder.sext(builder.extract_element(indices, cgutils.int32_t(lane)), cgutils.intp_t)
        row = _locate(builder, view, start, FIELD_BYTES, index)
        yield cgutils.int32_t(lane), builder.gep(row, [cgutils.intp_t(lane * FIELD_BYTES)], inbounds=True)


@lower_builtin(operator.getitem, View, Vector)
def _gather(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    vector = signature.return_type
    result = vector.llvm(ir.Undefined)
    for lane, pointer in _each_lane(builder, signature.args[0], *values):
        result = builder.insert_element(result, _read(context, builder, vector.kind, pointer), lane)
    return result


@lower_builtin(operator.setitem, View, Vector, Vector)
def _scatter(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
    for lane, pointer in _each_lane(builder, signature.args[0], *values[:2]):
        _write(builder, pointer, builder.extract_element(values[2], lane))


@lower_builtin("getiter", View)
def _start_walk(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    walk = context.make_helper(builder, signature.return_type)
    walk.start, walk.index = values[0], cgutils.alloca_once_value(builder, cgutils.intp_t(0))
    return walk._getvalue()


@lower_builtin("iternext", Walk)
@iternext_impl(RefType.UNTRACKED)
def _walk_on(context: Any, builder: ir.IRBuilder, signature: Any, values: Any, result: Any) -> None:
    view, walk = signature.args[0].view, context.make_helper(builder, signature.args[0], values[0])
    index = builder.load(walk.index)
    more = builder.icmp_signed("<", index, index.type(view.layout.shape[0]))
    result.set_valid(more)
    with builder.if_then(more):
        pointer = _locate(builder, view, walk.start, view.element.itemsize, index)
        result.yield_(_read(context, builder, signature.args[0].yield_type, pointer))
        builder.store(cgutils.increment_index(builder, index), walk.index)


@intrinsic
def scratch_like(typing_context: Any, view: View) -> Any:
    """An uninitialised array like `view`, local to the caller. Small ones live in registers."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        row = Vector(REAL, view.width or 1).llvm
        memory = cgutils.alloca_once(builder, ir.ArrayType(row, view.layout.itemsize // FIELD_BYTES))
        return builder.bitcast(memory, cgutils.voidptr_t)

    return view(view), emit
