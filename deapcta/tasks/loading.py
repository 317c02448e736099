"""Finding a task by name or path, and reading its TOML file."""

import os
import tomllib
from pathlib import Path

from pydantic import ValidationError

from deapcta.core.errors import DeapctaError, explain
from deapcta.tasks.schema import Task

TaskLike = Task | str | os.PathLike[str]

MAX_FILE_BYTES = 2_000_000


def builtin_tasks() -> dict[str, Path]:
    # The files are inside the package once it is installed, and beside it in a checkout.
    package = Path(__file__).parents[1]
    folder = next(path for root in (package, package.parent) if (path := root / "environments").is_dir())
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def load_task(task: TaskLike) -> Task:
    """Find a task.

    Args:
        task: a built-in name, or a TOML file. A `Task` is returned as it is.

    Raises:
        DeapctaError: if there is no such task, or its file is not valid. The message names the field.
    """
    if isinstance(task, Task):
        return task
    builtins = builtin_tasks()
    path = builtins.get(str(task).lower()) or Path(task)
    if not path.is_file():
        raise DeapctaError(f"no task or file named '{task}'. The built-in tasks are {', '.join(builtins)}")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise DeapctaError(f"{path}: a task file has at most {MAX_FILE_BYTES:,} bytes")
    try:
        return Task.model_validate({"name": path.stem, **tomllib.loads(path.read_text("utf-8-sig"))})
    except UnicodeDecodeError:
        raise DeapctaError(f"{path}: not UTF-8 text. Save it with the encoding UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise DeapctaError(f"{path}: not valid TOML: {error}") from None
    except ValidationError as error:
        raise explain(error, path) from None
