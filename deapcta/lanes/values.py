"""A Numba type for a vector of float32, int32 or booleans, and its operations.

Each function's Python body says what it does to one lane.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, lower_cast, models, register_model

from deapcta.core.jit import inlined

Lanes: TypeAlias = Any  # one number or truth value for each robot
Emit: TypeAlias = Callable[..., ir.Value]

REAL, WHOLE, TRUTH = types.float32, types.int32, types.boolean
ELEMENTS = {REAL: ir.FloatType(), WHOLE: ir.IntType(32), TRUTH: ir.IntType(1)}


class Vector(types.Type):
    def __init__(self, kind: types.Type, width: int) -> None:
        self.kind, self.width = kind, width
        self.llvm = ir.VectorType(ELEMENTS[kind], width)
        super().__init__(f"Vector({kind}, {width})")

    def can_convert_from(self, context: Any, other: types.Type) -> Conversion | None:
        is_truth_to_real = self.kind == REAL and other == Vector(TRUTH, self.width)
        return Conversion.safe if is_truth_to_real or isinstance(other, types.Number | types.Boolean) else None

    def unify(self, context: Any, other: types.Type) -> types.Type | None:
        return self if self.can_convert_from(context, other) else None


@register_model(Vector)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def broadcast(builder: ir.IRBuilder, value: ir.Value, width: int) -> ir.Value:
    empty = ir.VectorType(value.type, width)(ir.Undefined)
    first = builder.insert_element(empty, value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(cgutils.int32_t, width)(None))


@lower_cast(types.Number, Vector)
@lower_cast(types.Boolean, Vector)
def _spread(context: Any, builder: ir.IRBuilder, scalar: types.Type, vector: Vector, value: ir.Value) -> Any:
    return broadcast(builder, context.cast(builder, value, scalar, vector.kind), vector.width)


@lower_cast(Vector, Vector)
def _zero_or_one(context: Any, builder: ir.IRBuilder, truth: Vector, real: Vector, value: ir.Value) -> Any:
    return builder.uitofp(value, real.llvm)


def widest(operands: tuple[types.Type, ...]) -> Vector | None:
    """The vector type that `operands` are computed in, or None if they are all scalars."""
    return next((operand for operand in operands if isinstance(operand, Vector)), None)


def define(function: Any, arity: int, signature_of: Callable[..., Any], emit: Emit) -> None:
    """Teach Numba `function` on vectors. `emit(builder, vector type, *operands)` writes the instruction."""

    @infer_global(function)
    class Typing(AbstractTemplate):
        def generic(self, operands: tuple[types.Type, ...], keywords: Any) -> Any:
            vector = widest(operands)
            return signature_of(vector, operands) if vector and len(operands) == arity else None

    @lower_builtin(function, *[Vector] * arity)
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, operands: Any) -> ir.Value:
        return emit(builder, signature.args[0], *operands)


def same_type(vector: Vector, operands: tuple[types.Type, ...]) -> Any:
    return vector(*[vector] * len(operands))


def instruction(on_reals: str | None, on_others: str | None, *options: str) -> Emit:
    def emit(builder: ir.IRBuilder, vector: Vector, *operands: ir.Value) -> ir.Value:
        return getattr(builder, (on_reals if vector.kind == REAL else on_others) or "")(*options, *operands)

    return emit


def intrinsic(name: str, returns: ir.Type | None = None) -> Emit:
    def emit(builder: ir.IRBuilder, vector: Vector, *operands: ir.Value) -> ir.Value:
        shape = ir.FunctionType(returns or vector.llvm, [vector.llvm] * len(operands))
        full_name = f"llvm.{name}.v{vector.width}{vector.llvm.element.intrinsic_name}"
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, full_name), operands)

    return emit


for name, emit in {
    "add": instruction("fadd", "add"),
    "sub": instruction("fsub", "sub"),
    "mul": instruction("fmul", "mul"),
    "truediv": instruction("fdiv", None),
    "and": instruction(None, "and_"),
    "or": instruction(None, "or_"),
}.items():
    define(getattr(operator, f"__{name}__"), 2, same_type, emit)
    define(getattr(operator, f"__i{name}__"), 2, same_type, emit)

for name, symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    define(
        getattr(operator, name),
        2,
        lambda vector, _: Vector(TRUTH, vector.width)(vector, vector),
        instruction("fcmp_ordered", "icmp_signed", symbol),
    )


def fma(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """a·b + c, rounded once."""
    return np.float32(np.float64(a) * b + c)


def sqrt(value: Lanes) -> Lanes:
    return np.sqrt(value)


def to_real(whole: Lanes) -> Lanes:
    return np.float32(whole)


def where(condition: Lanes, chosen: Lanes, otherwise: Lanes) -> Lanes:
    return chosen if condition else otherwise


def any_lane(condition: Lanes) -> bool:
    """Whether `condition` holds for any robot. Branch on it only to skip work that would change nothing."""
    return bool(condition)


def largest(whole: Lanes) -> int:
    """The largest value in any lane."""
    return int(whole)


def _where_signature(condition: Vector, operands: tuple[types.Type, ...]) -> Any:
    kind = WHOLE if isinstance(operands[1], types.Integer) else REAL
    result = widest(operands[1:]) or Vector(kind, condition.width)
    return result(condition, result, result)


define(operator.neg, 1, same_type, instruction("fneg", "neg"))
define(operator.invert, 1, same_type, instruction(None, "not_"))
define(abs, 1, same_type, intrinsic("fabs"))
define(fma, 3, same_type, intrinsic("fma"))
define(sqrt, 1, same_type, intrinsic("sqrt"))
define(where, 3, _where_signature, instruction(None, "select"))
define(any_lane, 1, lambda vector, _: TRUTH(vector), intrinsic("vector.reduce.or", ELEMENTS[TRUTH]))
define(largest, 1, lambda vector, _: WHOLE(vector), intrinsic("vector.reduce.smax", ELEMENTS[WHOLE]))
define(
    to_real,
    1,
    lambda vector, _: Vector(REAL, vector.width)(vector),
    lambda builder, vector, whole: builder.sitofp(whole, Vector(REAL, vector.width).llvm),
)


@inlined
def minimum(a: Lanes, b: Lanes) -> Lanes:
    return where(a < b, a, b)


@inlined
def maximum(a: Lanes, b: Lanes) -> Lanes:
    return where(a > b, a, b)
