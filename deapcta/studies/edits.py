"""Noticing that a user's method was edited, so that one label never holds the results of two."""

import ast
import hashlib
import inspect
import symtable
import sys
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from deapcta.evolution.method import Method
from deapcta.studies.folder import checksum

CONSTANT = int | float | str | tuple
INSTALLED = {"site-packages", "dist-packages"}


def code_digest(method: Method) -> str | None:
    """A digest of the method's code, and of the user's code and constants that it names. Comments do not count."""
    parts = list(filter(callable, _parts(method)))  # the study's settings hold the rest
    reader = _Reader(homes=[inspect.getmodule(part.func if isinstance(part, partial) else part) for part in parts])
    for part in parts:
        reader.follow("", part)
    return hashlib.sha256(repr(sorted(reader.found)).encode()).hexdigest()[:16] if reader.found else None


def _parts(value: Any) -> Iterator[Any]:
    if isinstance(value, Method):
        yield type(value)
        yield from _parts(tuple(setting for _, setting in value))
    elif isinstance(value, tuple):
        for item in value:
            yield from _parts(item)
    else:
        yield value


class _Reader:
    """Finds (name, text) pairs. `homes` are the method's own modules, which count even if they are installed."""

    def __init__(self, homes: list[ModuleType | None]) -> None:
        self.homes = homes
        self.found: set[tuple[str, str]] = set()
        self._seen: dict[int, Any] = {}  # holds each value, so that its id is not reused

    def follow(self, name: str, value: Any, with_contents: bool = True) -> None:
        if isinstance(value, CONSTANT) and " at 0x" not in repr(value):
            self.found.add((name, repr(value)))
            return
        if id(value) in self._seen:
            return
        self._seen[id(value)] = value
        if isinstance(value, partial):
            for place, argument in [*enumerate(value.args), *value.keywords.items()]:
                self.follow(f"argument {place}", argument)
            self.follow(name, value.func)
        elif inspect.ismethod(value):
            self.follow(name, value.__self__, with_contents)
        elif inspect.isclass(value):
            self._read(value)
        elif callable(value) and inspect.isfunction(undecorated := inspect.unwrap(value)):
            self._read(undecorated)
        else:
            self.follow(name, type(value))
            for place, item in self._contents(value) if with_contents else ():
                self.follow(f"{name}[{place}]", item)

    def _read(self, code: Any) -> None:
        if not self._is_users(code):
            return
        with suppress(OSError, TypeError, SyntaxError):  # code typed at a prompt has no source
            source = _source(code)
            self.found.add((code.__name__, source))
            known = getattr(inspect.getmodule(code), "__dict__", {})
            known = known | (dict(inspect.getclosurevars(code).nonlocals) if inspect.isfunction(code) else {})
            for name, *attributes in _dotted_globals(source):
                value = known.get(name)
                while attributes and inspect.ismodule(value) and self._is_users(value):
                    value = getattr(value, name := attributes.pop(0), None)
                self.follow(name, value, with_contents=name.isupper())  # any other table may be a cache

    def _contents(self, value: Any) -> Iterator[tuple[Any, Any]]:
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            yield "bytes", checksum({"": np.asarray(value)})
        elif isinstance(value, list | tuple):
            yield from enumerate(value)
        elif isinstance(value, set | frozenset):
            yield from (("member", member) for member in value)
        elif isinstance(value, dict):
            yield from ((key if isinstance(key, CONSTANT) else "key", item) for key, item in value.items())
        elif self._is_users(type(value)):
            yield from getattr(value, "__dict__", {}).items()

    def _is_users(self, code: Any) -> bool:
        module = inspect.getmodule(code)
        package, file = getattr(module, "__name__", "").partition(".")[0], getattr(module, "__file__", None) or ""
        is_library = package in sys.stdlib_module_names or not INSTALLED.isdisjoint(Path(file).parts)
        return package != "deapcta" and (module in self.homes or not is_library)


def _source(code: Any) -> str:
    """The code's text, with no comments and in one layout."""
    if code.__name__ != "<lambda>":
        return ast.unparse(ast.parse(textwrap.dedent(inspect.getsource(code))))
    nodes = ast.walk(ast.parse("".join(inspect.findsource(code)[0])))  # a lambda's own line may not parse
    line = code.__code__.co_firstlineno
    return "\n".join(ast.unparse(node) for node in nodes if isinstance(node, ast.Lambda) and node.lineno == line)


def _dotted_globals(source: str) -> list[list[str]]:
    """What the code takes from outside itself: `aids.scale` is ["aids", "scale"]."""
    outside = set(_globals_in(symtable.symtable(source, "method", "exec")))
    nodes = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name | ast.Attribute))
    return sorted(parts for node in nodes if (parts := ast.unparse(node).split("."))[0] in outside)


def _globals_in(scope: symtable.SymbolTable) -> Iterator[str]:
    for symbol in scope.get_symbols():
        if symbol.is_global() and symbol.is_referenced() and not symbol.get_name().startswith("__"):
            yield symbol.get_name()
    for inner in scope.get_children():
        yield from _globals_in(inner)
