"""Noticing that a user's method was edited, so that one label never holds the results of two."""

import ast
import hashlib
import inspect
import symtable
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from deapcta.evolution.method import Method

CONSTANT = int | float | str | tuple


def code_digest(method: Method) -> str | None:
    """A digest of the method's own code, and of what that uses from its module. Comments and layout do not count."""
    sources: dict[str, str] = {}
    for part in _parts(method):
        _collect(part, sources)
    return hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()[:16] if sources else None


def _parts(value: Any) -> Iterator[Any]:
    if isinstance(value, Method):
        yield type(value)
        yield from _parts(tuple(setting for _, setting in value))
    elif isinstance(value, tuple):
        for item in value:
            yield from _parts(item)
    else:
        yield value


def _collect(code: Any, sources: dict[str, str]) -> None:
    if isinstance(code, partial):
        for name, value in [*enumerate(code.args), *code.keywords.items()]:
            _note_constant(f"argument {name}", value, sources)
        code = code.func
    if not (inspect.isclass(code) or inspect.isfunction(code)) or code.__module__.startswith("deapcta."):
        return
    if code.__name__ in sources or code.__name__ == "<lambda>":  # a lambda's source is its whole line
        return
    with suppress(OSError, TypeError, SyntaxError):  # code typed at a prompt has no source
        sources[code.__name__] = source = ast.unparse(ast.parse(textwrap.dedent(inspect.getsource(code))))
        enclosed = inspect.getclosurevars(code).nonlocals if inspect.isfunction(code) else {}
        for name in _globals_in(symtable.symtable(source, code.__name__, "exec")):
            value = enclosed.get(name, getattr(inspect.getmodule(code), name, None))
            _note_constant(name, value, sources)
            if getattr(value, "__module__", None) == code.__module__:
                _collect(value, sources)


def _note_constant(name: str, value: Any, sources: dict[str, str]) -> None:
    if isinstance(value, CONSTANT) and " at 0x" not in repr(value):
        sources[name] = repr(value)


def _globals_in(scope: symtable.SymbolTable) -> Iterator[str]:
    for symbol in scope.get_symbols():
        if symbol.is_global() and symbol.is_referenced() and not symbol.get_name().startswith("__"):
            yield symbol.get_name()
    for inner in scope.get_children():
        yield from _globals_in(inner)
