"""`*`, `**`, `%` and `//` on floats, whose bits would otherwise depend on the machine.

NVIDIA's compiler fuses a product into a later sum, and approximates a remainder. A power is a library's.
In a world's code, and nowhere else, Numba is made to call the functions here instead.
"""

import math
import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, rewrites
from numba.extending import lower_builtin, overload, type_callable

from deapcta.lanes.values import is_for_gpu
from deapcta.worlds.compiler.agents import JIT_OPTIONS

MARK = "__world_power__"  # in the globals of a world's functions, where it holds what `**` becomes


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
    return _product(float(a), float(b))


def _modulo(a: Any, b: Any) -> Any:
    rest = _remainder(float(a), float(b))
    return rest + b if rest and (rest < 0) != (b < 0) else math.copysign(rest, b)


def _floor_divide(a: Any, b: Any) -> Any:
    rest = _remainder(float(a), float(b))
    whole = float(math.floor((a - rest) / b + 0.5))  # the quotient is whole but for rounding
    return whole - 1 if rest and (rest < 0) != (b < 0) else whole


def _replacement(on_floats: Any, on_others: Any) -> Any:
    def replaced(a: Any, b: Any) -> Any:
        return on_others(a, b)

    @overload(replaced, jit_options=JIT_OPTIONS, strict=False)
    def choose(a: Any, b: Any) -> Any:
        has_float = isinstance(a, types.Float) or isinstance(b, types.Float)
        return on_floats if has_float else lambda a, b: on_others(a, b)

    return replaced


REPLACEMENTS = {
    function: _replacement(on_floats, function)
    for function, on_floats in {
        operator.mul: _multiply,
        operator.mod: _modulo,
        operator.floordiv: _floor_divide,
    }.items()
}


class ExactOperators:
    """A rewrite of Numba's IR. It is mixed with the `Rewrite` of each compiler."""

    def match(self, function: Any, block: Any, *_: Any) -> bool:
        if (power := function.func_id.func.__globals__.get(MARK)) is None:
            return False
        self.block, self.replacements = block, REPLACEMENTS | {operator.pow: power}
        operations = [*block.find_exprs("binop"), *block.find_exprs("inplace_binop")]
        self.found = [one for one in operations if one._kws.get("immutable_fn", one.fn) in self.replacements]
        return bool(self.found)

    def apply(self) -> Any:
        for operation in self.found:
            operation.op, operation.fn = "binop", self.replacements[operation._kws.pop("immutable_fn", operation.fn)]
        return self.block


def register_with(module: Any) -> None:
    module.register_rewrite("before-inference")(type("ExactOperators", (ExactOperators, module.Rewrite), {}))


register_with(rewrites)
