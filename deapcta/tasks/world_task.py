"""A `World` class as a task, with whatever was set."""

import dis
import inspect
import sys
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from types import CodeType
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field

from deapcta.core.errors import DeapctaError
from deapcta.tasks.schema import AnyTask
from deapcta.worlds.arena import MAX_SENSORS, MAX_STARTS
from deapcta.worlds.robot_world import RobotWorld
from deapcta.worlds.sections import merged
from deapcta.worlds.world import World, checked_field, fields_of
from deapcta.worlds.world_rules import WorldRules

BUILTIN_PACKAGE = "deapcta.environments"
OF_THE_TASK = ("steps", "trials", "target", "milestone", "noisy", "network", "variation", "arena", "robot")
MAX_NEURONS = 8 * MAX_SENSORS
WITHOUT_RESULT = {"sense": "assign `inputs[0]` and so on, or `inputs[:]`"} | dict.fromkeys(
    ["act", "finish"], "add to `self.reward`"
)


class WorldTask(AnyTask):
    """Made by `load_task`, from a `World`.

    Attributes:
        world: where the class is found: a built-in name, or `module:object`.
        settings: the fields that were given other values than the class has.
    """

    optional: ClassVar = ("arena", "robot")

    world: str
    settings: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies it)
    count: Annotated[int, Field(ge=1, le=MAX_STARTS)] | None = Field(None, alias="trials")
    noisy: bool | None = None
    world_class: type[World] = Field(exclude=True)

    @classmethod
    def of(cls, world: type[World] | World, reference: str = "", name: str = "") -> Self:
        world, changes = (type(world), vars(world)["_settings"]) if isinstance(world, World) else (world, {})
        _check_outline(world)
        fields = {field: getattr(world, field) for field in OF_THE_TASK if hasattr(world, field)}
        fields |= {"name": name or world.__name__, "description": (vars(world)["__doc__"] or "").partition("\n")[0]}
        return cls._made(fields | {"world": reference or _reference_to(world)}, changes, world)

    @cached_property
    def rules(self) -> WorldRules:
        world, fields = self.world_class, dict(fields_of(self.world_class))
        for name, value in self.settings.items():
            kind, shape, default, _ = fields[name]
            fields[name] = checked_field(name, value, kind, bool(shape), isinstance(default, tuple))
        return WorldRules(self, world, fields, is_users=not world.__module__.startswith(BUILTIN_PACKAGE))

    @property
    def trials(self) -> int:
        return self.count or (len(self.robot.starts) if self.robot else 1)

    def changed(self, **changes: Any) -> Self:
        """A checked copy. A name may be one of the world's own settings."""
        return self._made(self.model_dump(), changes, self.world_class)

    def model_dump(self, **options: Any) -> dict[str, Any]:
        return super().model_dump(by_alias=True, **options)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, WorldTask) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __reduce__(self) -> tuple[Any, ...]:
        from deapcta.tasks.loading import stored_task  # which finds a built-in class by its name

        return stored_task, (self.model_dump(), self.world_class if self.rules.is_users else None)

    @property
    def _identity(self) -> tuple[str, ...]:
        return self.model_dump_json(), self.rules.key, repr(self.rules.program.fields)

    @classmethod
    def _made(cls, fields: dict[str, Any], changes: dict[str, Any], world: type[World]) -> Self:
        settings = {name: field for name, field in fields_of(world).items() if field.is_setting}
        own = fields.get("settings", {}) | changes.get("settings", {})
        for name, value in changes.items():
            if name in settings:
                kind, shape, *_ = settings[name]
                own[name] = checked_field(name, value, kind, bool(shape), is_tuple=False).default
            elif name not in (*OF_THE_TASK, *cls.model_fields):
                known = ", ".join([*settings, *(field for field in OF_THE_TASK if hasattr(world, field))])
                raise DeapctaError(f"{world.__name__} has no setting `{name}`. It has {known}")
        if unknown := own.keys() - settings.keys():
            raise DeapctaError(f"{world.__name__} no longer has the setting `{min(unknown)}`")
        others = {name: value for name, value in changes.items() if name not in settings}
        return cls.model_validate(merged(fields, others) | {"settings": own, "world_class": world})

    def _faults(self, solid: Any) -> Iterator[str]:
        if bool(self.arena) + bool(self.robot) != 2 * issubclass(self.world_class, RobotWorld):
            yield "a RobotWorld needs an `arena` and a `robot`, and a World has neither"
        if self.visible > MAX_NEURONS:
            yield f"a world has at most {MAX_NEURONS} inputs and outputs"
        yield from super()._faults(solid)


def _check_outline(world: type[World]) -> None:
    for name in ("inputs", "outputs"):
        value = getattr(world, name, None)
        is_names = isinstance(value, tuple | list) and all(isinstance(item, str) for item in value)
        if not (is_names or (isinstance(value, int) and 0 <= value <= MAX_NEURONS)):
            raise DeapctaError(f"{world.__name__} needs `{name}`: how many the network has, or a name for each")
    if not isinstance(world.descriptor, dict) or not isinstance(world.subgoals, tuple | list):
        raise DeapctaError(f'{world.__name__}: write descriptor = {{"x": (0, 1)}}, and subgoals = ("has_key",)')
    if world.__init__ is not World.__init__:
        raise DeapctaError(f"{world.__name__} cannot have an __init__: give fields defaults, or set them in `reset`")
    for name in ("reset", "sense", "act", "finish", "draw"):
        own, wanted = (inspect.signature(getattr(kind, name)) for kind in (world, World))
        if len(own.parameters) != len(wanted.parameters):
            code = getattr(world, name).__code__
            raise DeapctaError(
                f"{code.co_filename}, line {code.co_firstlineno}: it must be {name}({', '.join(wanted.parameters)})"
            )
    for name, advice in WITHOUT_RESULT.items():
        if line := _line_without_effect(code := getattr(world, name).__code__):
            raise DeapctaError(f"{code.co_filename}, line {line}: this has no effect. In `{name}`, {advice}")
    if world.act is World.act or (world.sense is World.sense and world.inputs):
        raise DeapctaError(f"{world.__name__} must define sense(self, inputs) and act(self, outputs)")


def _line_without_effect(code: CodeType) -> int | None:
    """Where a method returns a value, or gives the name `inputs` to another list."""
    for before, one in pairwise(dis.get_instructions(code)):
        is_none = before.opname in ("LOAD_CONST", "LOAD_COMMON_CONSTANT") and before.argval is None
        returns = one.opname == "RETURN_VALUE" and not (
            is_none or before.opname.startswith("CALL") or one.is_jump_target
        )
        returns |= one.opname == "RETURN_CONST" and one.argval is not None
        if returns or (code.co_name == "sense" and one.opname == "STORE_FAST" and one.argval == code.co_varnames[1]):
            return (one.positions and one.positions.lineno) or code.co_firstlineno
    return None


def _reference_to(world: type[World]) -> str:
    """A script's class is named as another program would import it."""
    script = getattr(sys.modules.get(world.__module__), "__file__", None) if world.__module__ == "__main__" else None
    return f"{Path(script).stem if script else world.__module__}:{world.__qualname__}"
