"""The Numba types of a world's `self`, and of its lists and tables.

An agent's fields lie in its lane of a block, and a 64-bit number takes two of its rows. So a loop over lanes
reads and writes neighbouring memory, and LLVM can often turn it into vector instructions.
"""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, errors
from numba.core.imputils import lower_constant, lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global
from numba.extending import lower_builtin, models, overload, register_model

from deapcta.core.jit import digest
from deapcta.lanes.views import FIELD_BYTES
from deapcta.worlds.compiler.loops import hint_loop

NUMBA_TYPES = {float: types.float64, int: types.int64, bool: types.boolean}
STORED_AS = {"f4": types.float32, "i4": types.int32, "f8": types.float64, "i8": types.int64}
MOST_UNROLLED = 16  # items of a list. A longer loop stays one, and keeps the world's code from being vectorised
JIT_OPTIONS = {"forceinline": True, "error_model": "numpy", "_nrt": False}
INT32, INT64 = ir.IntType(32), ir.IntType(64)


class Cell(NamedTuple):
    """A field: its offset in a record, its type there and in Python, and its shape."""

    offset: int
    stored: str
    kind: type
    shape: tuple[int, ...] = ()
    is_writable: bool = True


class Members(NamedTuple):
    """All that `self.name` can be. Settings are read from the world's record, and constants are compiled in."""

    cells: dict[str, Cell]
    settings: dict[str, Cell]
    constants: dict[str, Any]
    methods: dict[str, Any]
    parts: dict[str, str]  # other objects in the same record, by their key


MEMBERS: dict[str, Members] = {}


class Agent(types.Type):
    """Its value is the address of its lane, and the settings. Held there, they cannot seem to change in a loop."""

    def __init__(self, owner: str, pitch: int) -> None:
        self.owner, self.pitch, self.settings = owner, pitch, len(MEMBERS[owner].settings)
        super().__init__(f"Agent({owner}, {pitch})")


class BoundMethod(types.BoundFunction):
    """`self.method`. Calls go to the function, with the agent as the first argument."""

    def __init__(self, agent: Agent, name: str, function: types.Function) -> None:
        self.this, self.function = agent, function
        types.Type.__init__(self, f"{agent}.{name}")

    @property
    def key(self) -> Any:
        return self.name, self.function

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        return self.function.get_call_type(context, (self.this, *arguments), keywords).as_method()

    def get_impl_key(self, signature: Any) -> Any:
        return self.function.get_impl_key(signature)

    def unify(self, context: Any, other: types.Type) -> None:
        return None


class Row(types.IterableType):
    """A list in an agent, or a constant table. Its value is the address of its first item."""

    def __init__(self, cell: Cell, pitch: int) -> None:
        self.cell, self.pitch = cell._replace(offset=0), pitch
        super().__init__(
            f"{'list' if cell.is_writable else 'tuple'}({cell.kind.__name__}, {cell.stored}, {cell.shape}, {pitch})"
        )

    @property
    def item(self) -> types.Type:
        return _type_of(self.cell._replace(shape=self.cell.shape[1:]), self.pitch)

    @property
    def iterator_type(self) -> "RowIterator":
        return RowIterator(self)


class RowIterator(types.SimpleIteratorType):
    def __init__(self, row: Row) -> None:
        self.row = row
        super().__init__(f"iter({row})", row.item)


class Table:
    """A constant array of numbers, as compiled code sees it."""

    def __init__(self, values: np.ndarray) -> None:
        kind = {"b": bool, "f": float}.get(values.dtype.kind, int)
        self.values = np.ascontiguousarray(values, float if kind is float else np.int64)
        self._numba_type_ = Row(Cell(0, self.values.dtype.str[1:], kind, values.shape, is_writable=False), 1)

    def __repr__(self) -> str:
        return digest(self._numba_type_.name, self.values.tobytes())


@register_model(Agent)
class AgentModel(models.StructModel):
    def __init__(self, manager: Any, agent: Agent) -> None:
        settings = [(f"setting_{index}", types.float64) for index in range(agent.settings)]
        super().__init__(manager, agent, [("lane", types.voidptr), *settings])


register_model(BoundMethod)(lambda manager, method: manager[method.this])


@register_model(Row)
class RowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, row: Row) -> None:
        super().__init__(manager, row, cgutils.voidptr_t)


@register_model(RowIterator)
class RowIteratorModel(models.StructModel):
    def __init__(self, manager: Any, iterator: RowIterator) -> None:
        super().__init__(manager, iterator, [("row", iterator.row), ("index", types.EphemeralPointer(types.intp))])


def _type_of(cell: Cell, pitch: int) -> types.Type:
    return Row(cell, pitch) if cell.shape else NUMBA_TYPES[cell.kind]


def _at(builder: ir.IRBuilder, address: ir.Value, offset: Any) -> ir.Value:
    return builder.gep(address, [cgutils.intp_t(offset) if isinstance(offset, int) else offset], inbounds=True)


def _words(builder: ir.IRBuilder, address: ir.Value, cell: Cell, pitch: int) -> list[ir.Value]:
    offsets = range(0, int(cell.stored[1]) * pitch, FIELD_BYTES * pitch)
    return [builder.bitcast(_at(builder, address, offset), INT32.as_pointer()) for offset in offsets]


def _read(context: Any, builder: ir.IRBuilder, address: ir.Value, cell: Cell, pitch: int) -> ir.Value:
    if cell.shape:
        return address
    bits, *high = (builder.load(word, align=FIELD_BYTES) for word in _words(builder, address, cell, pitch))
    if high:
        bits = builder.or_(builder.zext(bits, INT64), builder.shl(builder.zext(high[0], INT64), INT64(32)))
    stored = STORED_AS[cell.stored]
    return context.cast(builder, builder.bitcast(bits, context.get_value_type(stored)), stored, NUMBA_TYPES[cell.kind])


def _write(context: Any, builder: ir.IRBuilder, address: ir.Value, cell: Cell, pitch: int, value: ir.Value) -> None:
    value, words = (
        context.cast(builder, value, NUMBA_TYPES[cell.kind], STORED_AS[cell.stored]),
        _words(builder, address, cell, pitch),
    )
    bits = builder.bitcast(value, INT64 if len(words) > 1 else INT32)
    for index, word in enumerate(words):
        part = builder.trunc(builder.lshr(bits, INT64(32 * index)), INT32) if len(words) > 1 else bits
        builder.store(part, word, align=FIELD_BYTES)


def _converted(context: Any, builder: ir.IRBuilder, value: ir.Value, given: types.Type, cell: Cell) -> ir.Value:
    _check_assignable(given, cell)
    return context.cast(builder, value, given, NUMBA_TYPES[cell.kind])


def _check_assignable(given: types.Type, cell: Cell, place: Any = None) -> None:
    if cell.shape or not cell.is_writable:
        raise errors.TypingError(
            "only the items of a list field or of `inputs`, and single numbers, can be assigned", place
        )
    if not isinstance(given, types.Number | types.Boolean) or (cell.kind is int and isinstance(given, types.Float)):
        raise errors.TypingError(
            f"a value of type {given} cannot be kept in a field of type {cell.kind.__name__}", place
        )


class CheckedAssignments:
    """A pass over Numba's typed IR. By itself, Numba would cut a float down to fit a field that is an int."""

    def match(self, function: Any, block: Any, types_by_name: Any, *_: Any) -> bool:
        for statement in block.body:
            if type(statement).__name__ == "SetAttr" and isinstance(
                agent := types_by_name[statement.target.name], Agent
            ):
                _check_assignable(
                    types_by_name[statement.value.name], MEMBERS[agent.owner].cells[statement.attr], statement.loc
                )
        return False


def agent_at(context: Any, builder: ir.IRBuilder, agent: Agent, lane: ir.Value, world: ir.Value) -> ir.Value:
    """The agent whose record starts at the address `lane`."""
    cells = MEMBERS[agent.owner].settings.values()
    settings = [
        _read(context, builder, _at(builder, world, cell.offset), cell._replace(kind=float), 1) for cell in cells
    ]
    return cgutils.make_anonymous_struct(builder, [lane, *settings])


@infer_getattr
class MemberTyping(AttributeTemplate):
    key = Agent

    def generic_resolve(self, agent: Agent, name: str) -> types.Type | None:
        members = MEMBERS[agent.owner]
        if cell := members.cells.get(name) or members.settings.get(name):
            return _type_of(cell, agent.pitch)
        if name in members.constants:
            return self.context.resolve_value_type(members.constants[name])
        if name in members.methods:
            return BoundMethod(agent, name, self.context.resolve_value_type(members.methods[name]))
        return Agent(members.parts[name], agent.pitch) if name in members.parts else None


@lower_getattr_generic(Agent)
def _get_member(context: Any, builder: ir.IRBuilder, agent: Agent, value: ir.Value, name: str) -> ir.Value:
    members, lane = MEMBERS[agent.owner], builder.extract_value(value, 0)
    if cell := members.cells.get(name):
        return _read(context, builder, _at(builder, lane, cell.offset * agent.pitch), cell, agent.pitch)
    if cell := members.settings.get(name):
        setting = builder.extract_value(value, 1 + list(members.settings).index(name))
        return context.cast(builder, setting, types.float64, NUMBA_TYPES[cell.kind])
    if name in members.parts:
        return cgutils.make_anonymous_struct(builder, [lane])
    constant = members.constants[name]
    if isinstance(constant, Table):
        return _constant_table(context, builder, constant._numba_type_, constant)
    return context.get_constant(context.typing_context.resolve_value_type(constant), constant)


@lower_setattr_generic(Agent)
def _set_member(context: Any, builder: ir.IRBuilder, signature: Any, values: Any, name: str) -> None:
    agent, given = signature.args
    cell = MEMBERS[agent.owner].cells[name]
    address = _at(builder, builder.extract_value(values[0], 0), cell.offset * agent.pitch)
    _write(context, builder, address, cell, agent.pitch, _converted(context, builder, values[1], given, cell))


@lower_constant(Row)
def _constant_table(context: Any, builder: ir.IRBuilder, row: Row, table: Table) -> ir.Value:
    data = context.insert_unique_const(
        builder.module, f".table.{table}", cgutils.make_bytearray(table.values.tobytes())
    )
    data.align = 8
    return builder.bitcast(data, cgutils.voidptr_t)


def _on_rows(function: Any, signature_of: Callable[..., Any]) -> None:
    @infer_global(function)
    class Typing(AbstractTemplate):
        def generic(self, operands: tuple[types.Type, ...], keywords: Any) -> Any:
            is_row = isinstance(operands[0], Row) and all(
                isinstance(index, types.Integer | types.Boolean) for index in operands[1:2]
            )
            return signature_of(*operands) if is_row else None


def _setitem_signature(row: Row, index: types.Type, given: types.Type) -> Any:
    _check_assignable(given, row.cell._replace(shape=row.cell.shape[1:]))
    return types.none(row, types.intp, NUMBA_TYPES[row.cell.kind])


_on_rows(len, lambda row: types.intp(row))
_on_rows(operator.getitem, lambda row, index: row.item(row, types.intp))
_on_rows(operator.setitem, _setitem_signature)


def _item(context: Any, builder: ir.IRBuilder, row: Row, address: ir.Value, index: ir.Value) -> tuple[Any, ...]:
    """The address, cell and pitch of an item. As in Python, a negative index counts from the end."""
    length, cell = cgutils.intp_t(row.cell.shape[0]), row.cell._replace(shape=row.cell.shape[1:])
    index = builder.select(builder.icmp_signed("<", index, index.type(0)), builder.add(index, length), index)
    with builder.if_then(builder.icmp_unsigned(">=", index, length), likely=False):
        context.call_conv.return_user_exc(builder, IndexError, ("list index out of range",))
    size = int(np.prod(cell.shape, dtype=int)) * int(cell.stored[1]) * row.pitch
    return _at(builder, address, builder.mul(index, index.type(size))), cell, row.pitch


@lower_builtin(len, Row)
def _length(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    return cgutils.intp_t(signature.args[0].cell.shape[0])


@lower_builtin(operator.getitem, Row, types.intp)
def _get_item(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    return _read(context, builder, *_item(context, builder, signature.args[0], *values))


@lower_builtin(operator.setitem, Row, types.intp, types.Any)
def _set_item(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
    address, cell, pitch = _item(context, builder, signature.args[0], *values[:2])
    _write(context, builder, address, cell, pitch, values[2])


@lower_builtin("getiter", Row)
def _start(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    iterator = context.make_helper(builder, signature.return_type)
    iterator.row, iterator.index = values[0], cgutils.alloca_once(builder, cgutils.intp_t)
    builder.store(cgutils.intp_t(0), iterator.index)
    return iterator._getvalue()


@lower_builtin("iternext", RowIterator)
def _next(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    row, iterator = signature.args[0].row, context.make_helper(builder, signature.args[0], values[0])
    if row.cell.shape[0] <= MOST_UNROLLED:
        hint_loop(builder, builder.block, "llvm.loop.unroll.full")
    index, result = builder.load(iterator.index), context.make_helper(builder, signature.return_type)
    result.second = builder.icmp_unsigned("<", index, index.type(row.cell.shape[0]))
    with builder.if_then(result.second):
        result.first = _read(context, builder, *_item(context, builder, row, iterator.row, index))
        builder.store(cgutils.increment_index(builder, index), iterator.index)
    return result._getvalue()


def _copy_all(row: Any, index: Any, values: Any) -> None:
    if index.start > 0 or index.stop < len(row) or index.step != 1 or len(values) != len(row):
        raise ValueError("only the whole of a list can be assigned, and as many values as it has")
    for place in range(len(row)):
        row[place] = values[place]


def _contains(row: Any, wanted: Any) -> bool:
    for value in row:  # noqa: SIM110 (Numba compiles no generators)
        if value == wanted:
            return True
    return False


def _get_in_grid(row: Any, index: Any) -> Any:
    return row[index[0]][index[1]]


def _set_in_grid(row: Any, index: Any, value: Any) -> None:
    row[index[0]][index[1]] = value


def _for_rows(function: Any, index_type: Any, implementation: Callable[..., Any]) -> None:
    def choose(row: Any, *others: Any) -> Any:
        return implementation if isinstance(row, Row) and isinstance(others[0], index_type) else None

    overload(function, jit_options=JIT_OPTIONS, strict=False)(choose)


_for_rows(operator.setitem, types.SliceType, _copy_all)
_for_rows(operator.setitem, types.BaseTuple, _set_in_grid)
_for_rows(operator.getitem, types.BaseTuple, _get_in_grid)
_for_rows(operator.contains, types.Number | types.Boolean, _contains)
