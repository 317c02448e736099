"""Finding a task by name, path or class."""

import os
import sys
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from deapcta.core.errors import DeapctaError, explain
from deapcta.core.files import read_toml
from deapcta.core.lookup import find_object
from deapcta.tasks.schema import AnyTask, Task
from deapcta.tasks.world_task import BUILTIN_PACKAGE, WorldTask
from deapcta.worlds.world import World

type TaskLike = AnyTask | World | type[World] | str | os.PathLike[str]

WORLDS = {
    "acrobot": "acrobot:Acrobot",
    "double-pole": "double_pole:DoublePole",
    "key-door": "key_door:KeyDoor",
    "kheperax-pointmaze": "kheperax:PointMaze",
    "kheperax-snake": "kheperax:Snake",
    "kheperax-standard": "kheperax:Standard",
    "mountain-car": "mountain_car:MountainCar",
    "t-maze": "t_maze:TMaze",
}


def builtin_tasks() -> dict[str, Path]:
    """The file of each: the papers' tasks, and then the worlds."""
    # The files are inside the package once it is installed, and beside it in a checkout.
    package = Path(__file__).parents[1]
    folder = next(path for root in (package, package.parent) if (path := root / "environments").is_dir())
    worlds = {name: folder / f"{reference.partition(':')[0]}.py" for name, reference in WORLDS.items()}
    return {path.stem: path for path in sorted(folder.glob("*.toml"))} | worlds


def is_world(thing: object) -> bool:
    return isinstance(thing, World) or (isinstance(thing, type) and issubclass(thing, World))


def load_task(task: TaskLike, reference: str = "") -> AnyTask:
    """Find a task.

    Args:
        task: a built-in name, a TOML file, or a `World` class or object. A task is returned as it is.
        reference: the `module:object` by which a study can find that world again, if not by its own name.

    Returns:
        A `Task`, or for a world an object with the same `name`, `steps`, `trials`, `network` and `changed`.

    Raises:
        DeapctaError: if there is no such task, or it is not valid. The message names the field.
    """
    if isinstance(task, AnyTask):
        return task
    builtins, name = builtin_tasks(), str(task).lower()
    try:
        if is_world(task) or name in WORLDS:
            return WorldTask.of(task, reference) if is_world(task) else WorldTask.of(_world_at(name), name, name)  # type: ignore[arg-type]
    except ValidationError as error:
        raise explain(error, getattr(task, "__name__", type(task).__name__)) from None
    path = builtins.get(name) or Path(str(task))
    if not path.is_file():
        raise DeapctaError(f"no task or file named '{task}'. The built-in tasks are {', '.join(builtins)}")
    return _read(path)


def stored_task(fields: dict[str, Any], world: type[World] | None = None) -> AnyTask:
    """The task that was stored as these fields. A world's class is looked for, unless it is given."""
    if "world" not in fields:
        return Task.model_validate(fields)
    try:
        return WorldTask.of(world or _world_at(fields["world"])).changed(**fields)
    except ValidationError as error:
        raise explain(error, fields["world"]) from None


def _world_at(reference: str) -> type[World]:
    if reference in WORLDS:
        return getattr(_builtin_module(builtin_tasks()[reference]), WORLDS[reference].partition(":")[2])
    module, _, name = reference.partition(":")
    is_running = Path(getattr(sys.modules["__main__"], "__file__", None) or "").stem == module
    found = find_object(f"__main__:{name}" if is_running else reference)
    found = getattr(found, "world_class", found)
    if not is_world(found):
        raise DeapctaError(f"{reference} is not a deapcta.World")
    return found if isinstance(found, type) else type(found)


@cache
def _builtin_module(path: Path) -> Any:
    spec = spec_from_file_location(f"{BUILTIN_PACKAGE}.{path.stem}", path)
    assert spec and spec.loader
    spec.loader.exec_module(module := module_from_spec(spec))
    return module


def _read(path: Path) -> Task:
    fields = {"name": path.stem, **read_toml(path)}
    if isinstance(arena := fields.get("arena"), dict) and isinstance(arena.get("bitmap"), str):
        arena["bitmap"] = path.parent / arena["bitmap"]
    try:
        return Task.model_validate(fields)
    except ValidationError as error:
        raise explain(error, path) from None
