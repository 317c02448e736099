"""Errors whose message is meant for the user."""

import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

PLAIN_WORDS = {"extra_forbidden": "unknown key", "missing": "missing", "tuple_type": "should be a list in [brackets]"}


class DeapctaError(ValueError):
    """Something that the user can put right. The command line prints it without a traceback."""


class WorkerLostError(DeapctaError):
    """A worker died, through no fault of the run that it was working on."""


@contextmanager
def naming(place: str) -> Iterator[None]:
    """Say where an error arose, such as in which study of a suite."""
    try:
        yield
    except DeapctaError as error:
        if place:
            error.args = (f"{place}: {error}",)
        raise


def explain(error: "ValidationError", source: object) -> DeapctaError:
    """Turn a validation error into one message that names the source and each field at fault."""
    faults = []
    # A misspelt key is also reported as a missing one, and the misspelling is the better clue.
    for fault in sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")[:3]:
        field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"])
        field = re.sub(r"(sensors\[\d+])\.\w+", r"\1", field)  # pydantic adds the sensor's kind
        reason = PLAIN_WORDS.get(fault["type"], fault["msg"]).removeprefix("Value error, ")
        if fault["type"] == "missing" and field.endswith("]"):
            field, reason = field.rpartition("[")[0], "too few numbers. A point is [x, y], a start [x, y, heading]"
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
