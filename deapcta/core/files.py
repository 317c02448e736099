"""Writing a file so that a crash leaves the old one or the new one, never a part."""

import os
import re
import time
import tomllib
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from deapcta.core.errors import DeapctaError

PAUSES = [0.01] * 10 + [0.1] * 100  # seconds
MAX_TOML_BYTES = 2_000_000


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        with draft.open("wb") as file:
            yield file
            flush_to_disk(file)
        _replace_when_free(draft, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error  # name the file that the user knows
    finally:
        if draft.exists():
            draft.unlink()


def _replace_when_free(draft: Path, path: Path) -> None:
    """Windows cannot replace a file that a reader, such as a report or a virus scanner, has open."""
    for pause in PAUSES:
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(pause)
    try:
        draft.replace(path)
    except PermissionError as error:
        raise PermissionError(error.errno, f"{error.strerror} (close any program that has the file open)") from error


def flush_to_disk(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


def read_toml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_TOML_BYTES:
        raise DeapctaError(f"{path}: a task file has at most {MAX_TOML_BYTES:,} bytes")
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise DeapctaError(f"{path}: not UTF-8 text. Save it with the encoding UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise DeapctaError(f"{path}: not valid TOML: {error}") from None


def safe_name(text: str) -> str:
    """The user's text as one file name."""
    return re.sub(r"[^\w-]+", "_", text)[:60] or "_"


def folder_name(label: str) -> str:
    """The same, with a digest that keeps apart labels which differ only in punctuation or letter case."""
    plain = safe_name(label.lower())
    return plain if plain == label else f"{plain}-{zlib.crc32(label.encode()):08x}"
