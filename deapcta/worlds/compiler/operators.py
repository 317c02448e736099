"""`*`, `**`, `%` and `//`, whose results would otherwise depend on the machine, or differ from Python's.

NVIDIA's compiler fuses a product into a later sum, and approximates a remainder. A power is a library's, and Numba
divides a whole number by 0 in silence. In a world's code, and nowhere else, it is made to call the functions here.
"""

import math
import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, rewrites
from numba.extending import intrinsic, lower_builtin, overload, type_callable

from deapcta.lanes.values import is_for_gpu
from deapcta.worlds.compiler.agents import JIT_OPTIONS, CheckedAssignments

MARK = "__world_power__"  # in the globals of a world's functions, where it holds what `**` becomes
NUMBERS = (types.Float, types.Integer, types.Boolean)


def _product(a: float, b: float) -> float:
    return a * b


def _remainder(a: float, b: float) -> float:
    return math.fmod(a, b)


for _function in (_product, _remainder):
    type_callable(_function)(lambda context: lambda a, b: types.float64(types.float64, types.float64))


@lower_builtin(_product, types.float64, types.float64)
def _lower_product(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    if not is_for_gpu(builder):
        return builder.fmul(*values)
    shape = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * 2)
    return builder.asm(shape, "mul.rn.f64 $0, $1, $2;", "=d,d,d", values, side_effect=False)


@lower_builtin(_remainder, types.float64, types.float64)
def _lower_remainder(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    if not is_for_gpu(builder):
        return builder.frem(*values)
    shape = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * 2)
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, "__nv_fmod"), values)


def _multiply(a: Any, b: Any) -> Any:
    return _product(a, b)


def _modulo(a: Any, b: Any) -> Any:
    rest = _remainder(a, b)
    return rest + b if rest and (rest < 0) != (b < 0) else math.copysign(rest, b)


def _floor_divide(a: Any, b: Any) -> Any:
    rest = _remainder(a, b)
    whole = float(math.floor((a - rest) / b + 0.5))  # the quotient is whole but for rounding
    return whole - 1 if rest and (rest < 0) != (b < 0) else whole


def _replacement(on_floats: Any, on_others: Any) -> Any:
    divides = on_others is not operator.mul

    def replaced(a: Any, b: Any) -> Any:
        if divides and b == 0:
            raise ZeroDivisionError("division by zero")
        return on_others(a, b)

    @overload(replaced, jit_options=JIT_OPTIONS, strict=False)
    def choose(a: Any, b: Any) -> Any:
        has_float = isinstance(a, types.Float) or isinstance(b, types.Float)
        return on_floats if has_float else replaced

    return replaced


REPLACEMENTS = {
    function: _replacement(on_floats, function)
    for function, on_floats in {
        operator.mul: _multiply,
        operator.mod: _modulo,
        operator.floordiv: _floor_divide,
    }.items()
}


@intrinsic
def _of_one_type(context: Any, values: types.Tuple) -> Any:
    kind = types.float64 if any(isinstance(one, types.Float) for one in values) else types.int64
    alike = types.UniTuple(kind, len(values))
    return alike(values), lambda context, builder, _, given: context.cast(builder, given[0], values, alike)


@overload(operator.getitem, jit_options=JIT_OPTIONS, strict=False)
def _item_of_mixed_numbers(values: Any, index: Any) -> Any:
    """Numba indexes a tuple like `(x, 0, True)` only by a constant."""
    is_mixed = isinstance(values, types.Tuple) and all(isinstance(one, NUMBERS) for one in values)
    return (lambda values, index: _of_one_type(values)[index]) if is_mixed and type(index) is types.Integer else None


class ExactOperators:
    """A rewrite of Numba's IR. It is mixed with the `Rewrite` of each compiler."""

    def match(self, function: Any, block: Any, *_: Any) -> bool:
        if (power := function.func_id.func.__globals__.get(MARK)) is None:
            return False
        self.block, self.replacements = block, REPLACEMENTS | {operator.pow: power}
        operations = [*block.find_exprs("binop"), *block.find_exprs("inplace_binop")]
        self.found = [one for one in operations if one._kws.get("immutable_fn", one.fn) in self.replacements]
        self.lists = [one for one in block.find_exprs("build_list") if one.items]
        return bool(self.found or self.lists)

    def apply(self) -> Any:
        for operation in self.found:
            operation.op, operation.fn = "binop", self.replacements[operation._kws.pop("immutable_fn", operation.fn)]
        for written_out in self.lists:  # a list would need memory of its own
            written_out.op = "build_tuple"
        return self.block


def register_with(module: Any) -> None:
    module.register_rewrite("before-inference")(type("ExactOperators", (ExactOperators, module.Rewrite), {}))
    module.register_rewrite("after-inference")(type("CheckedAssignments", (CheckedAssignments, module.Rewrite), {}))


register_with(rewrites)
