"""Being the one process that writes in a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from deapcta.core.errors import DeapctaError


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the lock of a folder that exists. The system frees it if the process dies."""
    lock = filelock.FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise DeapctaError(f"another process is running the study in {folder}") from None
    try:
        yield
    finally:
        lock.release()
