"""Copies of a world's functions whose globals are fit to compile, and a digest of all that they use.

A copy has the original's code, so files, lines and debuggers still work. Only what its names stand for differs:
`math.sin` is ours, a list of numbers is a table, and a helper function is a copy too.
"""

import builtins
import dis
import math
import random
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from deapcta.core.jit import digest, inlined
from deapcta.worlds import maths
from deapcta.worlds.compiler.agents import JIT_OPTIONS, Table
from deapcta.worlds.compiler.operators import MARK
from deapcta.worlds.world import World, random_bits

OURS = [name for name, value in vars(maths).items() if isinstance(value, FunctionType) and name[0] != "_"]
NUMPY_NAMES = {"asin": "arcsin", "acos": "arccos", "atan": "arctan", "atan2": "arctan2", "pow": "power"}
STAND_INS: dict[Any, Any] = {
    **{getattr(math, name): getattr(maths, name) for name in OURS if hasattr(math, name)},
    **{getattr(np, other): getattr(maths, name) for name in OURS if hasattr(np, other := NUMPY_NAMES.get(name, name))},
    **{np.deg2rad: maths.radians, np.rad2deg: maths.degrees, np.sqrt: math.sqrt, np.abs: abs},
    **{np.minimum: min, np.maximum: max, np.min: min, np.max: max, pow: maths.pow, sum: maths.sum},
    **{
        float: maths.real,
        any: maths.any,
        all: maths.all,
        divmod: maths.divmod,
        np.floor: math.floor,
        np.ceil: math.ceil,
    },
}
EXACT: set[Any] = {
    math.sqrt,
    math.floor,
    math.ceil,
    math.trunc,
    math.fabs,
    math.copysign,
    math.frexp,
    math.isnan,
    math.isinf,
}
EXACT |= {math.isfinite, abs, min, max, round, int, bool, len, range, enumerate, zip, random_bits}
INSTALLED = {"site-packages", "dist-packages"}
HOW_TO_DEBUG = "Use the engine python to run a world as plain Python"


def instructions(code: CodeType) -> Iterator[tuple[dis.Instruction, str]]:
    """Each one, also of any inner function, with its place."""
    for one in dis.get_instructions(code):
        yield one, f"{code.co_filename}, line {(one.positions and one.positions.lineno) or code.co_firstlineno}"
    for inner in (constant for constant in code.co_consts if isinstance(constant, CodeType)):
        yield from instructions(inner)


class Translation:
    """For compiling or, if `is_plain`, for running in Python with the same bits.

    Attributes:
        read, read_by_user: each attribute that any of the code reads, and that the user's own does.
        assigned: each attribute that is assigned, with its first place.
        refusals: what is known not to compile, with its place.
    """

    def __init__(self, package: str, is_plain: bool) -> None:
        self._package, self._is_plain = package.partition(".")[0], is_plain
        self._copies: dict[FunctionType, FunctionType] = {}
        self._facts: list[Any] = []
        self.read: set[str] = set()
        self.assigned: dict[str, str] = {}
        self.read_by_user: set[str] = set()
        self.refusals: list[str] = []

    @property
    def digest(self) -> str:
        return digest(self._facts)

    def function(self, original: FunctionType) -> FunctionType:
        if original in self._copies:
            return self._copies[original]
        code, names = original.__code__, original.__globals__ | {"__name__": __name__}
        cells = tuple(CellType() for _ in code.co_freevars)
        copy = self._copies[original] = FunctionType(code, names, None, original.__defaults__, cells)
        copy.__kwdefaults__ = original.__kwdefaults__
        self._facts.append((_outline(code), original.__defaults__))
        steps, dotted = list(instructions(code)), set()
        wanted = {
            name: (held.cell_contents, steps[0][1])
            for name, held in zip(code.co_freevars, original.__closure__ or (), strict=True)
        }
        chains: dict[str, list[list[str]]] = defaultdict(list)
        known = vars(builtins) | original.__globals__
        for index, (one, place) in enumerate(steps):
            if one.opname == "LOAD_ATTR":
                dotted.add(one.argval)
            elif one.opname == "STORE_ATTR":
                self.assigned.setdefault(one.argval, place)
            elif one.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
                following = takewhile(lambda step: step[0].opname == "LOAD_ATTR", steps[index + 1 :])
                chains[one.argval].append([step.argval for step, _ in following])
                if one.opname == "LOAD_GLOBAL" and one.argval in known:
                    wanted.setdefault(one.argval, (known[one.argval], place))
        self.read |= dotted
        if "super" in wanted and "__class__" in wanted:
            wanted["__class__"] = wanted["__class__"][0], wanted["super"][1]  # for the message, where it is used
        values = {name: self.value(value, name, place, chains[name]) for name, (value, place) in wanted.items()}
        for cell, name in zip(cells, code.co_freevars, strict=True):
            cell.cell_contents = values.pop(name)
        names |= values
        if not original.__module__.startswith("deapcta.worlds"):
            self.read_by_user |= dotted
        if not self._is_plain:
            names[MARK] = _power
        return copy

    def value(self, value: Any, name: str, place: str, chains: Sequence[list[str]] = ()) -> Any:
        """What stands in for a global or a constant. Of a module, only these `chains` of attributes are translated."""
        value = getattr(value, "py_func", value)  # the function in a `numba.njit`
        if name == "__class__":
            self.refusals.append(
                f"{place}: `super()` cannot be compiled. Name the parent, as in Parent.act(self, outputs)"
            )
            return value
        if isinstance(value, ModuleType) or (isinstance(value, type) and issubclass(value, World)):
            return self._module(value, name, place, list(chains))
        value = STAND_INS.get(value, value) if callable(value) and value.__hash__ is not None else value
        if isinstance(value, FunctionType) and value is not random_bits and self._is_ours_or_users(value):
            self._facts.append((name, value.__qualname__))
            return self.function(value)
        if self._is_plain:
            return value
        if callable(value) and value not in EXACT and not (isinstance(value, type) and issubclass(value, Exception)):
            self.refusals.append(f"{place}: {_why_not(value, name)}")
        constant = value.item() if isinstance(value, np.generic) else _as_table(value)
        self._facts.append((name, getattr(constant, "__name__", constant)))
        return constant

    def seal(self) -> None:
        """Let compiled code call the copies."""
        suffix = self.digest  # or a kernel from the disk cache could share a symbol with another world's
        for copy in self._copies.values():
            copy.__qualname__ = f"{copy.__name__}_{suffix}"
            inlined(copy)

    def _module(self, module: Any, name: str, place: str, chains: list[list[str]]) -> ModuleType:
        stand_in = ModuleType(module.__name__)
        vars(stand_in)["__getattr__"] = lambda attribute: getattr(module, attribute)
        for attribute in sorted({chain[0] for chain in chains if chain and hasattr(module, chain[0])}):
            further = [chain[1:] for chain in chains if chain[:1] == [attribute]]
            setattr(stand_in, attribute, self.value(getattr(module, attribute), f"{name}.{attribute}", place, further))
        return stand_in

    def _is_ours_or_users(self, function: FunctionType) -> bool:
        package = function.__module__.partition(".")[0]
        is_library = package in sys.stdlib_module_names or INSTALLED & set(Path(function.__code__.co_filename).parts)
        return package in (self._package, "deapcta") or not is_library


def _why_not(value: Any, name: str) -> str:
    if value in (print, breakpoint):
        return f"`{name}` cannot be compiled. {HOW_TO_DEBUG}"
    if isinstance(getattr(value, "__self__", None), random.Random | np.random.RandomState) or "random" in name:
        return f"`{name}` is not seeded for each trial: use self.random"
    return f"`{name}` cannot be compiled. A world's methods can use numbers, its own lists, `math` and their like"


def _as_table(value: Any) -> Any:
    if not isinstance(value, list | tuple | np.ndarray) or hasattr(value, "_fields"):
        return value
    try:
        numbers = np.array(value)
    except ValueError:
        return value
    return Table(numbers) if numbers.dtype.kind in "biuf" and numbers.ndim and numbers.size else value


def _outline(code: CodeType) -> tuple[Any, ...]:
    constants = [_outline(one) if isinstance(one, CodeType) else one for one in code.co_consts]
    return code.co_code, code.co_names, code.co_varnames, code.co_freevars, code.co_argcount, constants


def _power(a: Any, b: Any) -> Any:
    return a**b


def _whole_power(a: Any, b: Any) -> Any:
    if b < 0:
        raise ValueError("a whole number has a negative power. Write it as a float, as in 2.0 ** -n")
    return a**b


@overload(_power, jit_options=JIT_OPTIONS, strict=False)
def _choose_power(a: Any, b: Any) -> Any:
    if isinstance(a, types.Float) or isinstance(b, types.Float):
        return lambda a, b: _FLOAT_POWER(a, b)
    return _whole_power


_translation = Translation("deapcta", is_plain=False)
_FLOAT_POWER = _translation.function(maths.pow)  # type: ignore[arg-type]
_translation.seal()
