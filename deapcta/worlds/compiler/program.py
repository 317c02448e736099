"""One world with its settings: where its fields lie in a record, and its methods, compiled or plain."""

import inspect
from collections.abc import Callable
from functools import cached_property
from types import FunctionType
from typing import Any

import numpy as np

from deapcta.core.errors import DeapctaError
from deapcta.core.jit import digest
from deapcta.lanes.views import FIELD_BYTES, View, offset_of
from deapcta.worlds.compiler.agents import MEMBERS, Agent, Cell, Members
from deapcta.worlds.compiler.hooks import AGENT_TYPES, COMPILED_HOOKS, MAX_INPUT
from deapcta.worlds.compiler.translation import Translation
from deapcta.worlds.rules import HOOKS, PYTHON_HOOKS, Hooks
from deapcta.worlds.world import Field, Random, World

ENTRIES = ("_begin", "_sense", "_act")
RANDOM_FIELDS = ("_key", "_draws")
READ_ONLY = ("trial", "clock", "plus_bumper", "minus_bumper", "_outputs")
STORED = {float: "<f8", int: "<i8", bool: "<i4"}

Shared = dict[str, tuple[str, type, slice | None]]  # by a world's name: a field of the robot, its kind, and a part


class Program:
    """`fields` has the values that were set. `shared` are the robot's own fields, and `extras` further constants.

    Attributes:
        key: a digest of all that is compiled in.
        state, settings: the layouts of what changes in a trial, and of the floats that do not.
    """

    def __init__(self, world: type[World], fields: dict[str, Field], shared: Shared, extras: dict[str, Any]) -> None:
        self.world, self.fields, self.shared, self.extras = world, fields, shared, extras
        self._translation = translation = Translation(world.__module__, is_plain=False)
        self._methods, self._random_methods = (
            _methods(world, translation),
            _methods(Random, translation, everything=True),
        )
        for name, place in translation.assigned.items():
            if name in READ_ONLY or (name not in fields and hasattr(World, name)):
                raise DeapctaError(f"{place}: `{name}` means something to every world, and cannot be assigned")
            if name not in (*fields, *RANDOM_FIELDS):
                raise DeapctaError(
                    f"{place}: {world.__name__} has no field `{name}`: declare it, as in `{name}: float`"
                )
        own = {name: field for name, field in fields.items() if name not in shared}
        self.changing = {
            name: field
            for name, field in own.items()
            if name in translation.assigned or isinstance(field.default, list) or not field.is_setting
        }
        layout = [(name, STORED[field.kind], field.shape) for name, field in self.changing.items()]
        self.state = np.dtype([*layout, *((name, "<i8") for name in RANDOM_FIELDS)])

        fixed = {name: field.default for name, field in own.items() if name not in self.changing}
        self.floats = {"steps": extras["steps"]} | {
            name: value for name, value in fixed.items() if type(value) is float
        }
        self.settings = np.dtype([(name, "<f8") for name in self.floats])
        named = (
            {name: getattr(world, name) for name in sorted(translation.read) if hasattr(world, name)} | extras | fixed
        )
        others = {*self.changing, *self.floats, *shared, *self._methods}
        self._constants = {
            name: constant
            for name, value in named.items()
            if name in translation.read and name not in others
            if hasattr(constant := translation.value(value, f"self.{name}", world.__name__), "_numba_type_")
            or type(constant) in (float, int, bool)
        }
        self.key = digest(translation.digest, self.state.descr, self.settings.names, shared)
        self.reads_clock = bool({"clock"} & translation.read_by_user)
        self.draws_randomly = bool(self._random_methods.keys() & translation.read_by_user)
        if self.key not in HOOKS:
            translation.seal()
            AGENT_TYPES[self.key], HOOKS[self.key] = self.agent_type, COMPILED_HOOKS
        PYTHON_HOOKS[self.key] = Hooks(*(self._python_hook(entry) for entry in ENTRIES))

    def check_can_compile(self) -> None:
        if self._translation.refusals:
            raise DeapctaError(self._translation.refusals[0])

    def agent_type(self, world: View, robot: View) -> Agent:
        owner = f"{self.world.__name__} {digest(self.key, world.layout.descr, robot.layout.descr)}"
        if owner not in MEMBERS:
            state = offset_of(robot.layout, "state")

            def in_state(name: str, kind: type) -> Cell:
                stored = self.state[name]
                return Cell(
                    state + offset_of(self.state, name), stored.base.str[1:], kind, stored.shape, name not in READ_ONLY
                )

            cells = {name: in_state(name, field.kind) for name, field in self.changing.items()}
            for name, (own, kind, part) in self.shared.items():
                stored, indices = robot.layout[own], range(robot.layout[own].shape[0])[part] if part else None
                offset = offset_of(robot.layout, own) + (FIELD_BYTES * indices.start if indices else 0)
                shape = () if indices is None else (len(indices),)
                cells[name] = Cell(offset, stored.base.str[1:], kind, shape, name not in READ_ONLY)
            first = offset_of(world.layout, "rules") + offset_of(world.layout["rules"], "settings")
            settings = {
                name: Cell(first + offset_of(self.settings, name), "f8", type(value))
                for name, value in self.floats.items()
            }
            randoms = {name: in_state(name, int) for name in RANDOM_FIELDS}
            MEMBERS[f"{owner} random"] = Members(randoms, {}, {}, self._random_methods, {})
            MEMBERS[owner] = Members(cells, settings, self._constants, self._methods, {"random": f"{owner} random"})
        return Agent(owner, robot.pitch)

    @cached_property
    def _plain_classes(self) -> tuple[type[World], type[Random]]:
        translation = Translation(self.world.__module__, is_plain=True)
        methods = _methods(self.world, translation) | {"__setattr__": _checked_setattr, "_fields": self.fields}
        methods["_narrow"] = {name for name, (_, kind, _) in self.shared.items() if kind is float}
        plain_random = type("Random", (Random,), _methods(Random, translation, everything=True))
        return type(self.world.__name__, (self.world,), methods), plain_random

    def plain(self, robot: Any) -> World:
        """The world as an ordinary object, in the state of this record."""
        world_class, random_class = self._plain_classes
        agent, state = object.__new__(world_class), robot["state"]
        values: dict[str, Any] = {name: field.default for name, field in self.fields.items()}
        values |= self.extras | {"random": random_class()}
        for name, field in self.changing.items():
            value: Any = np.asarray(state[name]).astype(field.kind)
            values[name] = value if isinstance(getattr(self.world, name, None), np.ndarray) else value.tolist()
        for name, (own, kind, part) in self.shared.items():
            values[name] = np.asarray(robot[own][part] if part else robot[own]).astype(kind).tolist()
        vars(agent).update(values, _inputs=_Inputs(values["_inputs"]))
        vars(agent.random).update({name: int(state[name]) for name in RANDOM_FIELDS})
        return agent

    def call_plainly(self, entry: str, robot: Any) -> None:
        """Run one of the `ENTRIES` as Python, on a record."""
        agent, state = self.plain(robot), robot["state"]
        getattr(agent, entry)()
        for index, value in enumerate(agent._inputs):
            if not abs(value) <= MAX_INPUT:
                place = self.world.sense.__code__
                raise DeapctaError(
                    f"{place.co_filename}, line {place.co_firstlineno}: `sense` gives input {index} the value {value}"
                )
        lists = {name: (state, name, slice(None)) for name, field in self.changing.items() if field.shape}
        lists |= {name: (robot, own, part) for name, (own, _, part) in self.shared.items() if part}
        for name, (record, own, part) in lists.items():
            if np.shape(values := getattr(agent, name)) != record[own][part].shape:
                raise DeapctaError(f"{self.world.__name__} changes the length of its list `{name.lstrip('_')}`")
            record[own][part] = values
        for name in self.changing.keys() - lists.keys():
            state[name] = getattr(agent, name)
        for name in self.shared.keys() - lists.keys():
            robot[self.shared[name][0]] = getattr(agent, name)
        for name in RANDOM_FIELDS:
            state[name] = getattr(agent.random, name)

    def _python_hook(self, entry: str) -> Callable[..., None]:
        return lambda world, robot, running: self.call_plainly(entry, robot)


def _methods(owner: type, translation: Translation, everything: bool = False) -> dict[str, FunctionType]:
    """Those that the entries use, directly or not."""
    defined = dict(inspect.getmembers_static(owner, inspect.isfunction))
    methods: dict[str, FunctionType] = {}
    first = {name for name in defined if name[0] != "_"} if everything else set(ENTRIES)
    while wanted := sorted((first | translation.read) & defined.keys() - methods.keys()):
        methods |= {name: translation.function(defined[name]) for name in wanted}
    return methods


class _Inputs(list[float]):
    """Each is rounded to 32 bits as it is written, as in compiled code."""

    def __setitem__(self, index: Any, value: Any) -> None:
        super().__setitem__(index, np.asarray(value, np.float32).tolist())


def _checked_setattr(self: Any, name: str, value: Any) -> None:
    """In plain Python, a field holds what it would hold when compiled."""
    kind, shape, *_ = self._fields[name]
    if shape:
        raise TypeError(f"a list cannot be replaced: assign its items, or `self.{name}[:]`")
    if kind is int and isinstance(value, float | np.floating):
        raise TypeError(f"`{name}` is an int, and cannot hold {value}")
    if value != value:
        raise ValueError(f"`{name}` is NaN")
    vars(self)[name] = kind(np.float32(value) if name in self._narrow else value)
