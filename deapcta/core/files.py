"""Writing a file so that a crash leaves the old one or the new one, never a part."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        with draft.open("wb") as file:
            yield file
            flush_to_disk(file)
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error  # name the file that the user knows
    finally:
        if draft.exists():
            draft.unlink()


def flush_to_disk(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


def safe_name(text: str) -> str:
    """The user's text as one file name."""
    return re.sub(r"[^\w-]+", "_", text)[:60] or "_"
