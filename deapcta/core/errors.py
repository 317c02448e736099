"""Errors whose message is meant for the user."""

import traceback
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class DeapctaError(ValueError):
    """Something that the user can put right. The command line prints it without a traceback."""


class WorkerLostError(DeapctaError):
    """A worker died, through no fault of the run that it was working on."""


def explain(error: "ValidationError", source: object) -> DeapctaError:
    """Turn a validation error into one message that names the source and each field at fault."""
    faults = []
    # A misspelt key is also reported as a missing one, and the misspelling is the better clue.
    for fault in sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")[:3]:
        field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"])
        reason = "unknown key" if fault["type"] == "extra_forbidden" else fault["msg"]
        reason = reason.removeprefix("Value error, ")
        faults.append(f"{field.lstrip('.')}: {reason}" if field else reason)
    return DeapctaError(f"{source}: {'; '.join(faults)}")


def describe(error: BaseException) -> str:
    """One line on an error. For one from the user's own code, it says where that was raised."""
    if isinstance(error, DeapctaError):
        return str(error)
    if isinstance(error, MemoryError):
        return f"out of memory. {error}"
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({place.filename}, line {place.lineno})"
