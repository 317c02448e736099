"""Files of named arrays, each signed with a checksum."""

import hashlib
import io
from collections.abc import Callable, Mapping
from itertools import count
from pathlib import Path

import numpy as np

from deapcta.core.errors import DeapctaError
from deapcta.core.files import replacing
from deapcta.core.types import Array


class DamagedError(DeapctaError):
    """A stored file is not as it was written."""


def checksum(arrays: Mapping[str, Array], owner: str = "") -> str:
    total = hashlib.sha256(owner.encode())
    for name, array in sorted(arrays.items()):
        total.update(f"{name}{array.dtype.str}{array.shape}".encode() + array.tobytes())
    return total.hexdigest()


def write_arrays(path: Path, arrays: dict[str, Array], owner: str, save: Callable[..., None] = np.savez) -> None:
    with replacing(path) as file:
        save(file, allow_pickle=False, checksum=checksum(arrays, owner), **arrays)


def read_arrays(path: Path, owner: str) -> dict[str, Array]:
    data = io.BytesIO(path.read_bytes())  # a disk that fails to read is not damage
    try:
        arrays = dict(np.load(data, allow_pickle=False))
        stored = str(arrays.pop("checksum"))
    except MemoryError:
        raise
    except Exception as error:  # damage can surface as almost anything
        raise DamagedError(f"{path} is truncated or damaged ({error})") from error
    if stored != checksum(arrays, owner):
        raise DamagedError(f"{path} was altered, or belongs to another run: its checksum does not match")
    return arrays


def set_aside(path: Path, reason: str) -> None:
    """Keep a file or a folder under another name, where the study no longer sees it."""
    names = (path.with_name(f"{path.name}.{reason}{number or ''}") for number in count())
    if path.exists():
        path.rename(next(name for name in names if not name.exists()))
