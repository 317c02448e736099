"""The global generators of `random` and `numpy.random`, on which stock operators and users' code draw.

A process has one of each, so threads take turns with them.
"""

import os
import random
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

States = tuple[Any, Any]
Host = tuple[str, int]  # a process, and a thread in it


class _Process:
    def __init__(self) -> None:
        self.name, self.turn, self.has_had_guests = secrets.token_hex(8), threading.RLock(), False


_process = _Process()
_is_guest = ContextVar("is_guest", default=False)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_process.__init__)  # type: ignore[misc]


def _get() -> States:
    return random.getstate(), np.random.get_state()


def _set(states: States) -> None:
    random.setstate(states[0])
    np.random.set_state(states[1])


class SeededGenerators:
    """The global generators as seeded by one key. Each turn carries on where the one before stopped."""

    def __init__(self, key: int) -> None:
        self.key, self._states = key, list[States]()

    @contextmanager
    def turn(self, is_last: bool = False) -> Iterator[None]:
        if _is_guest.get():
            yield
            return
        with _process.turn:
            outer = _get()
            if self._states:
                _set(self._states.pop())
            else:
                random.seed(self.key)
                np.random.seed(self.key % (1 << 32))
            try:
                yield
            finally:
                self._states = [] if is_last else [_get()]
                _set(outer)


class Hosting:
    """A turn in which this thread waits for a pool, whose threads may then work side by side as its guests.

    Guests cannot each have seeded generators. If any draws on them, that is undone, and `is_spoiled` is set.
    """

    def __enter__(self) -> "Hosting":
        self.host: Host = _process.name, threading.get_ident()
        _process.turn.acquire()
        self._before, _process.has_had_guests = _get(), False
        return self

    def __exit__(self, *error: object) -> None:
        self.is_spoiled = _process.has_had_guests and not _are_equal(self._before, _get())
        if self.is_spoiled:
            _set(self._before)
        _process.turn.release()


@contextmanager
def working_for(host: Host | None) -> Iterator[None]:
    """Be a guest of `host`, if that is another thread of this process."""
    is_guest = host is not None and host[0] == _process.name and host[1] != threading.get_ident()
    _process.has_had_guests |= is_guest
    token = _is_guest.set(is_guest or _is_guest.get())
    try:
        yield
    finally:
        _is_guest.reset(token)


def is_guest() -> bool:
    return _is_guest.get()


def _are_equal(one: States, other: States) -> bool:
    return one[0] == other[0] and all(map(np.array_equal, one[1], other[1]))
