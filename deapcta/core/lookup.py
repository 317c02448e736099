"""Finding a user's object from its `module:object` name."""

import pkgutil
import sys
from pathlib import Path
from typing import Any

from deapcta.core.errors import DeapctaError


def look_in_current_folder() -> None:
    """For modules, as `python -m` would."""
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)


def find_object(reference: str) -> Any:
    """Import `module:object`."""
    look_in_current_folder()
    module, _, name = reference.partition(":")
    try:
        return pkgutil.resolve_name(f"{module.removesuffix('.py').replace('/', '.')}:{name}")
    except Exception as error:
        raise DeapctaError(f"cannot load {reference}: {type(error).__name__}: {error}") from error


def displayed(function: str, thing: object) -> Any:
    """How a notebook shows a task or a study. Jupyter asks the object, but only reports know how to draw."""
    return pkgutil.resolve_name(f"deapcta.reports.notebooks:{function}")(thing)
