"""A study's folder. docs/storage.md describes the format.

A run's history only ever grows, and its checkpoint says how much of it counts. So the history is
written first, the checkpoint is swapped in whole, and a reader needs no lock.
"""

import glob
import hashlib
import io
import json
import os
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ValidationError

from deapcta.core.errors import DeapctaError, explain
from deapcta.core.files import flush_to_disk, replacing, safe_name
from deapcta.core.locks import locked
from deapcta.core.types import Array
from deapcta.studies.checkpoints import Checkpoint, history_dtype, joined, parted
from deapcta.studies.settings import FORMAT, Settings


class DamagedError(DeapctaError):
    """A stored file is not as it was written."""


class Stored(NamedTuple):
    checkpoint: Checkpoint
    history_crc: int


def checksum(arrays: Mapping[str, Array], owner: str = "") -> str:
    total = hashlib.sha256(owner.encode())
    for name, array in sorted(arrays.items()):
        total.update(f"{name}{array.dtype.str}{array.shape}".encode() + array.tobytes())
    return total.hexdigest()


def start_arrays(genomes: Sequence[ArrayLike]) -> dict[str, Array]:
    return dict(zip(("genes", "lengths"), joined(genomes), strict=True))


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


def parse_settings(text: bytes, file: Path) -> Settings:
    try:
        fields = dict(json.loads(text))
        identity, is_newer = fields.pop("identity", None), fields["format"] > FORMAT
    except (ValueError, TypeError, KeyError) as error:
        raise DamagedError(f"{file} is damaged, or is not a deapcta study ({error!r})") from None
    if is_newer:
        raise DeapctaError(f"{file} has format {fields['format']}, newer than {FORMAT}: upgrade deapcta to open it")
    try:
        settings = Settings.model_validate(fields)
    except ValidationError as error:
        raise explain(error, file) from None
    if identity != settings.identity:
        raise DamagedError(f"{file} was altered: its task, engine, population or seed is not the one that was run")
    return settings


def spell_settings(settings: Settings) -> bytes:
    return json.dumps(settings.model_dump(mode="json") | {"identity": settings.identity}, indent=1).encode()


class Folder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._settings_file, self._start_file = self.path / "study.json", self.path / "start.npz"

    def holds_study(self) -> bool:
        return self._settings_file.exists()

    def read_settings(self) -> Settings:
        file = self._settings_file
        if not self.holds_study():
            reason = f"it has no {file.name}" if self.path.exists() else "there is no such folder or file"
            archives = [*self.path.glob("*.npz"), *self.path.parent.glob(f"{glob.escape(self.path.name)}.npz")]
            hint = f". Did you mean an archive, such as {min(archives)}?" if archives else ""
            raise DeapctaError(f"{self.path} holds no study: {reason}{hint}")
        return parse_settings(file.read_bytes(), file)

    def write_settings(self, settings: Settings) -> None:
        with replacing(self._settings_file) as file:
            file.write(spell_settings(settings))

    def read_start(self) -> list[Array]:
        return parted(**read_arrays(self._start_file, ""))

    def write_start(self, genomes: Sequence[ArrayLike]) -> None:
        write_arrays(self._start_file, start_arrays(genomes), "")

    def runs_of(self, method: str) -> Path:
        # The digest keeps apart names that differ only in punctuation or letter case.
        plain = safe_name(method.lower())
        return self.path / "runs" / (plain if plain == method else f"{plain}-{zlib.crc32(method.encode()):08x}")

    def set_aside(self, method: str) -> None:
        """Keep a method's runs under another name, where the study no longer sees them."""
        _set_aside(self.runs_of(method), "dropped")

    def drop(self, method: str) -> None:
        """Take a method out of the study."""
        self.read_settings()  # before the lock makes a folder
        with self.locked():
            settings = self.read_settings()
            settings.check_has(method)
            if not (others := tuple(other for other in settings.methods if other != method)):
                raise DeapctaError(f"{method} is the study's only method")
            self.set_aside(method)
            self.write_settings(settings.forgetting([method], defaults_too=True).model_copy(update={"methods": others}))

    def check_is_usable(self) -> None:
        if self.path.is_file():
            raise DeapctaError(f"{self.path} is a file, not a folder")
        if not self.holds_study() and any(not entry.name.startswith(".") for entry in self.path.glob("*")):
            raise DeapctaError(
                f"{self.path} has files in it but no study.json: choose a new or empty folder with --out"
            )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the one process that writes here. The system frees the lock if the process dies."""
        self.path.mkdir(parents=True, exist_ok=True)
        with locked(self.path):
            for draft in self.path.glob("runs/*/.*.draft"):  # left by a kill
                draft.unlink()
            yield


class RunFiles:
    """The checkpoint and the history of one run."""

    def __init__(self, folder: Folder, settings: Settings, method: str, run: int) -> None:
        self.checkpoint_file = folder.runs_of(method) / f"{run}.npz"
        self.history_file = self.checkpoint_file.with_suffix(".history")
        self._owner, self._row = f"{settings.identity}/{method}/{run}", history_dtype(settings.subgoals)

    def read(self) -> Stored | None:
        if not self.checkpoint_file.exists():
            return None
        arrays = read_arrays(self.checkpoint_file, self._owner)
        return Stored(Checkpoint.from_arrays(arrays), int(arrays["history_crc"]))

    def read_history(self, stored: Stored) -> Array:
        rows, file = stored.checkpoint.generation + 1, self.history_file
        history = np.fromfile(file, self._row, rows) if file.exists() else np.empty(0, self._row)
        if len(history) != rows or zlib.crc32(history.data) != stored.history_crc:
            raise DamagedError(f"{file} is missing, truncated or altered")
        return history

    def write(self, checkpoint: Checkpoint, new_rows: Array, history_crc: int) -> int:
        """Add to a history whose CRC is `history_crc`, and return the new CRC."""
        arrays = checkpoint.arrays()
        self.history_file.parent.mkdir(parents=True, exist_ok=True)
        with self.history_file.open("ab") as file:
            file.truncate((checkpoint.generation + 1 - len(new_rows)) * self._row.itemsize)
            file.write(new_rows.tobytes())
            flush_to_disk(file)
        history_crc = zlib.crc32(new_rows.tobytes(), history_crc)
        write_arrays(self.checkpoint_file, arrays | {"history_crc": np.array(history_crc)}, self._owner)
        return history_crc

    def set_aside(self) -> None:
        """Keep damaged files under another name, so that the run can start again."""
        for file in (self.history_file, self.checkpoint_file):
            _set_aside(file, "damaged")


def _set_aside(path: Path, reason: str) -> None:
    names = (path.with_name(f"{path.name}.{reason}{number or ''}") for number in count())
    if path.exists():
        path.rename(next(name for name in names if not name.exists()))
