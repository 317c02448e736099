"""A Numba type for a vector of float32, int32 or booleans, and its operations.

Each function's Python body says what it does to one lane.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, lower_cast, models, register_model

from deapcta.core.jit import inlined

type Lanes = Any  # one number or truth value for each robot
type Emit = Callable[..., ir.Value]

REAL, WHOLE, TRUTH = types.float32, types.int32, types.boolean
ELEMENTS = {REAL: ir.FloatType(), WHOLE: ir.IntType(32), TRUTH: ir.IntType(1)}


class Vector(types.Type):
    def __init__(self, kind: types.Type, width: int) -> None:
        self.kind, self.width = kind, width
        self.llvm = ir.VectorType(ELEMENTS[kind], width) if width > 1 else ELEMENTS[kind]  # a GPU has no vectors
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
    if width == 1:
        return value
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


def is_for_gpu(builder: ir.IRBuilder) -> bool:
    return builder.module.triple.startswith("nvptx")


def instruction(on_reals: str | None, on_others: str | None, *options: str) -> Emit:
    def emit(builder: ir.IRBuilder, vector: Vector, *operands: ir.Value) -> ir.Value:
        return getattr(builder, (on_reals if vector.kind == REAL else on_others) or "")(*options, *operands)

    return emit


def intrinsic(name: str, reduces: bool = False) -> Emit:
    def emit(builder: ir.IRBuilder, vector: Vector, *operands: ir.Value) -> ir.Value:
        if reduces and vector.width == 1:
            return operands[0]
        element = ELEMENTS[vector.kind]
        shape = ir.FunctionType(element if reduces else vector.llvm, [vector.llvm] * len(operands))
        full_name = f"llvm.{name}.{f'v{vector.width}' if vector.width > 1 else ''}{element.intrinsic_name}"
        if name == "fabs" and is_for_gpu(builder):
            full_name = "llvm.nvvm.fabs.f"
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, full_name), operands)

    return emit


def multiply(builder: ir.IRBuilder, vector: Vector, a: ir.Value, b: ir.Value) -> ir.Value:
    if vector.kind == REAL and is_for_gpu(builder):
        # NVIDIA's compilers fuse a plain product into a later sum, which would round differently.
        shape = ir.FunctionType(a.type, [a.type, a.type])
        return builder.asm(shape, "mul.rn.f32 $0, $1, $2;", "=f,f,f", [a, b], side_effect=False)
    return instruction("fmul", "mul")(builder, vector, a, b)


for name, emit in {
    "add": instruction("fadd", "add"),
    "sub": instruction("fsub", "sub"),
    "mul": multiply,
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
    """a·b + c, rounded once. This body rounds twice, which very rarely differs."""
    return np.float32(np.float64(np.float32(a)) * np.float32(b) + np.float32(c))


def sqrt(value: Lanes) -> Lanes:
    return np.sqrt(value)


def to_real(whole: Lanes) -> Lanes:
    return np.float32(whole)


def to_whole(real: Lanes) -> Lanes:
    """Rounded towards 0."""
    return np.int32(real)


def where(condition: Lanes, chosen: Lanes, otherwise: Lanes) -> Lanes:
    result = chosen if condition else otherwise
    return np.int64(result).astype(np.int32) if isinstance(chosen, int) else np.float32(result)


def any_lane(condition: Lanes) -> bool:
    """Whether `condition` holds for any robot. Branch on it only to skip work that would change nothing."""
    return bool(condition)


def largest(whole: Lanes) -> int:
    """The largest value in any lane."""
    return int(whole)


def first_lane(value: Lanes) -> Any:
    """The first robot's value as a plain number. A GPU thread has no other."""
    return value


def _first_lane(builder: ir.IRBuilder, vector: Vector, value: ir.Value) -> ir.Value:
    return builder.extract_element(value, cgutils.int32_t(0)) if vector.width > 1 else value


def _where_signature(condition: Vector, operands: tuple[types.Type, ...]) -> Any:
    kind = WHOLE if isinstance(operands[1], types.Integer) else REAL
    result = widest(operands[1:]) or Vector(kind, condition.width)
    return result(condition, result, result)


# NVIDIA's compiler predates `fneg`, and −0 − x is the same thing.
define(operator.neg, 1, same_type, lambda builder, vector, real: builder.fsub(vector.llvm(-0.0), real))
define(operator.invert, 1, same_type, instruction(None, "not_"))
define(abs, 1, same_type, intrinsic("fabs"))
define(fma, 3, same_type, intrinsic("fma"))
define(sqrt, 1, same_type, intrinsic("sqrt"))
define(where, 3, _where_signature, instruction(None, "select"))
define(any_lane, 1, lambda vector, _: TRUTH(vector), intrinsic("vector.reduce.or", reduces=True))
define(largest, 1, lambda vector, _: WHOLE(vector), intrinsic("vector.reduce.smax", reduces=True))
define(first_lane, 1, lambda vector, _: vector.kind(vector), _first_lane)
define(
    to_real,
    1,
    lambda vector, _: Vector(REAL, vector.width)(vector),
    lambda builder, vector, whole: builder.sitofp(whole, Vector(REAL, vector.width).llvm),
)
define(
    to_whole,
    1,
    lambda vector, _: Vector(WHOLE, vector.width)(vector),
    lambda builder, vector, real: builder.fptosi(real, Vector(WHOLE, vector.width).llvm),
)


@inlined
def minimum(a: Lanes, b: Lanes) -> Lanes:
    return where(a < b, a, b)


@inlined
def maximum(a: Lanes, b: Lanes) -> Lanes:
    return where(a > b, a, b)
