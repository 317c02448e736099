"""The Numba type of a block: fields, indexing and loops become vector loads and stores.

In compiled code `robot.x` loads a vector, `robot.hidden[i] = v` stores one, and
`len(robot.hidden)` is a constant. So are the integers of a shared block. Counts, such as the number
of walls, are thus compiled into a kernel. Distances and positions are read at run time, so moving a wall
needs no recompiling.
"""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global
from numba.extending import NativeValue, lower_builtin, models, register_model, type_callable, unbox

from deapcta.core.jit import digest
from deapcta.lanes.values import REAL, WHOLE, Vector

FIELD_BYTES = 4


def offset_of(layout: Any, field: str) -> int:
    return layout.fields[field][1]


class View(types.IterableType):
    """A record or an array inside a block. Its value is the block's address and an offset.

    Attributes:
        width: the lanes that a field is loaded as, or None for a shared block's plain numbers.
        pitch: how many records are interleaved. On a GPU that is more than a thread's one lane.
        ints: a shared block's memory up to its last whole number, with its reals zeroed.
        inner: if not, the offset is known to be 0.
    """

    def __init__(
        self, layout: np.dtype, width: int | None, pitch: int = 0, ints: bytes = b"", inner: bool = False
    ) -> None:
        self.layout, self.width, self.pitch, self.ints, self.inner = layout, width, pitch or width or 1, ints, inner
        super().__init__(f"View_{digest(str(layout), width, self.pitch, ints, inner)}")

    @property
    def element(self) -> np.dtype:
        return np.dtype((self.layout.base, self.layout.shape[1:]))

    @property
    def iterator_type(self) -> "Walk":
        return Walk(self)

    def type_of(self, part: np.dtype) -> types.Type:
        if part.names is not None or part.shape:
            return View(part, self.width, self.pitch, self.ints, inner=True)
        kind = REAL if part.kind == "f" else WHOLE
        return Vector(kind, self.width) if self.width else kind


class Walk(types.SimpleIteratorType):
    """A `for` loop over an array inside a block."""

    def __init__(self, view: View) -> None:
        self.view = view
        super().__init__(f"Walk({view})", view.type_of(view.element))


@register_model(View)
class ViewModel(models.StructModel):
    def __init__(self, manager: Any, view: View) -> None:
        super().__init__(manager, view, [("block", types.voidptr), ("offset", types.intp)])


@register_model(Walk)
class WalkModel(models.StructModel):
    def __init__(self, manager: Any, walk: Walk) -> None:
        super().__init__(manager, walk, [("start", walk.view), ("index", types.EphemeralPointer(types.intp))])


class Place(NamedTuple):
    """A view's value while code is being written for it."""

    builder: ir.IRBuilder
    view: View
    block: ir.Value
    offset: ir.Value

    @classmethod
    def of(cls, builder: ir.IRBuilder, view: View, value: ir.Value) -> "Place":
        block, offset = cgutils.unpack_tuple(builder, value, 2)
        return cls(builder, view, block, offset if view.inner else cgutils.intp_t(0))

    def plus(self, size: int, count: ir.Value) -> "Place":
        step = self.builder.mul(count, count.type(size), flags=["nsw"])
        return self._replace(offset=self.builder.add(self.offset, step, flags=["nsw"]))

    def field(self, name: str) -> "Place":
        offset = offset_of(self.view.layout, name)
        return self.plus(offset * self.view.pitch, cgutils.intp_t(1))

    def item(self, index: ir.Value) -> "Place":
        return self.plus(self.view.element.itemsize * self.view.pitch, index)

    def pointer(self, to: ir.Type) -> ir.Value:
        return self.builder.bitcast(self.builder.gep(self.block, [self.offset], inbounds=True), to.as_pointer())

    def read(self, context: Any, part: types.Type) -> ir.Value:
        if isinstance(part, View):
            return cgutils.make_anonymous_struct(self.builder, [self.block, self.offset])
        place = self
        if part == WHOLE and self.view.ints:
            data = context.insert_unique_const(
                self.builder.module, f".ints.{digest(self.view.ints)}", cgutils.make_bytearray(self.view.ints)
            )
            data.align = FIELD_BYTES  # a GPU faults on a load that is not aligned
            place = self._replace(block=self.builder.bitcast(data, cgutils.voidptr_t))
        return self.builder.load(place.pointer(context.get_value_type(part)), align=FIELD_BYTES)

    def write(self, value: ir.Value) -> None:
        self.builder.store(value, self.pointer(value.type), align=FIELD_BYTES)


@unbox(View)
def _unbox(view: View, block: ir.Value, c: Any) -> NativeValue:
    address = c.pyapi.object_getattr_string(block, "address")
    pointer = c.pyapi.long_as_voidptr(address)
    c.pyapi.decref(address)
    return NativeValue(view_at(c.builder, pointer))


def view_at(builder: ir.IRBuilder, memory: ir.Value) -> ir.Value:
    return cgutils.make_anonymous_struct(builder, [builder.bitcast(memory, cgutils.voidptr_t), cgutils.intp_t(0)])


def local_memory(builder: ir.IRBuilder, view: View) -> ir.Value:
    row = Vector(REAL, view.width or 1).llvm
    return view_at(builder, cgutils.alloca_once(builder, ir.ArrayType(row, view.layout.itemsize // FIELD_BYTES)))


def scratch_for(array: Any) -> Any:
    """Uninitialised reals, one for each item of `array`, local to the caller. A few live in registers."""
    return np.empty(len(array), np.float32)


@type_callable(scratch_for)
def _scratch_type(context: Any) -> Any:
    return lambda array: View(np.dtype(("f4", array.layout.shape[:1])), array.width)


@lower_builtin(scratch_for, View)
def _scratch(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    return local_memory(builder, signature.return_type)


@infer_getattr
class FieldTyping(AttributeTemplate):
    key = View

    def generic_resolve(self, view: View, name: str) -> types.Type | None:
        return view.type_of(view.layout[name]) if name in (view.layout.names or ()) else None


@lower_getattr_generic(View)
def _get_field(context: Any, builder: ir.IRBuilder, view: View, value: ir.Value, name: str) -> ir.Value:
    return Place.of(builder, view, value).field(name).read(context, view.type_of(view.layout[name]))


@lower_setattr_generic(View)
def _set_field(context: Any, builder: ir.IRBuilder, signature: Any, values: Any, name: str) -> None:
    view, given = signature.args
    value = context.cast(builder, values[1], given, view.type_of(view.layout[name]))
    Place.of(builder, view, values[0]).field(name).write(value)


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
_on_arrays(operator.setitem, lambda view, item, index, _: types.none(view, types.intp, item))


@lower_builtin(len, View)
def _length(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    return cgutils.intp_t(signature.args[0].layout.shape[0])


@lower_builtin(operator.getitem, View, types.intp)
def _get_item(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    return Place.of(builder, signature.args[0], values[0]).item(values[1]).read(context, signature.return_type)


@lower_builtin(operator.setitem, View, types.intp, types.Any)
def _set_item(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
    Place.of(builder, signature.args[0], values[0]).item(values[1]).write(values[2])


@lower_builtin(operator.getitem, View, Vector)
def _gather(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    """Read at an index that differs from robot to robot."""
    array, indices, vector = Place.of(builder, signature.args[0], values[0]), values[1], signature.return_type
    if vector.width == 1:
        return array.item(builder.sext(indices, cgutils.intp_t)).read(context, vector)
    result = vector.llvm(ir.Undefined)
    for lane in map(cgutils.intp_t, range(vector.width)):
        index = builder.sext(builder.extract_element(indices, lane), cgutils.intp_t)
        item = array.item(index).plus(FIELD_BYTES, lane).read(context, vector.kind)
        result = builder.insert_element(result, item, lane)
    return result


@lower_builtin("getiter", View)
def _start_walk(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    walk = context.make_helper(builder, signature.return_type)
    walk.start, walk.index = values[0], cgutils.alloca_once_value(builder, cgutils.intp_t(0))
    return walk._getvalue()


@lower_builtin("iternext", Walk)
def _walk_on(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    view, walk = signature.args[0].view, context.make_helper(builder, signature.args[0], values[0])
    index, result = builder.load(walk.index), context.make_helper(builder, signature.return_type)
    result.second = builder.icmp_signed("<", index, index.type(view.layout.shape[0]))
    with builder.if_then(result.second):
        result.first = Place.of(builder, view, walk.start).item(index).read(context, signature.args[0].yield_type)
        builder.store(cgutils.increment_index(builder, index), walk.index)
    return result._getvalue()
