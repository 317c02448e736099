"""A study's folder: its settings, the genomes that it starts from, and a folder for each method."""

import glob
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pydantic import ValidationError

from deapcta.core.errors import DeapctaError, explain
from deapcta.core.files import folder_name, replacing
from deapcta.core.genomes import Genome, pack_ragged, unpack_ragged
from deapcta.core.locks import locked
from deapcta.core.types import Array
from deapcta.studies.settings import FORMAT, NEW_IN_FORMAT_2, Settings
from deapcta.studies.storage.arrays import DamagedError, read_arrays, set_aside, write_arrays


def start_arrays(genomes: Sequence[Genome]) -> dict[str, Array]:
    return dict(zip(("genes", "lengths"), pack_ragged(genomes), strict=True))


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
    fields = settings.model_dump(mode="json", exclude=NEW_IN_FORMAT_2 if settings.format == 1 else None)
    return json.dumps(fields | {"identity": settings.identity}, indent=1).encode()


class Folder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._settings_file, self._start_file = self.path / "study.json", self.path / "start.npz"

    def holds_study(self) -> bool:
        return self._settings_file.exists()

    def holds_results(self) -> bool:
        """Whether any run of the study has begun. If none has, there is nothing to protect."""
        methods = self.read_settings().methods if self.holds_study() else ()
        return any(map(self.has_begun, methods))

    def has_begun(self, method: str) -> bool:
        """Whether it has any run, even one that went further than is now asked."""
        return any(self.runs_of(method).glob("**/*.npz"))

    def clear(self) -> None:
        """Undo the start of a study that has no results."""
        for file in (self._start_file, self._settings_file):
            file.unlink(missing_ok=True)

    def read_settings(self) -> Settings:
        file = self._settings_file
        if not self.holds_study():
            reason = f"it has no {file.name}" if self.path.exists() else "there is no such folder or file"
            if (self.path / "suite.json").exists():
                raise DeapctaError(f"{self.path} holds a suite: name one of the folders in it")
            archives = [*self.path.glob("*.npz"), *self.path.parent.glob(f"{glob.escape(self.path.name)}.npz")]
            hint = f". Did you mean an archive, such as {min(archives)}?" if archives else ""
            raise DeapctaError(f"{self.path} holds no study: {reason}{hint}")
        return parse_settings(file.read_bytes(), file)

    def write_settings(self, settings: Settings) -> None:
        with replacing(self._settings_file) as file:
            file.write(spell_settings(settings))

    def read_start(self) -> list[Genome]:
        return unpack_ragged(**read_arrays(self._start_file, ""))

    def write_start(self, genomes: Sequence[Genome]) -> None:
        write_arrays(self._start_file, start_arrays(genomes), "")

    def runs_of(self, method: str) -> Path:
        return self.path / "runs" / folder_name(method)

    def set_aside(self, method: str) -> None:
        """Keep a method's runs under another name, where the study no longer sees them."""
        set_aside(self.runs_of(method), "dropped")

    def drop(self, method: str) -> None:
        """Take a method out of the study."""
        self.read_settings()  # before the lock makes a folder
        with self.locked():
            settings = self.read_settings()
            settings.check_has(method)
            if not (others := tuple(other for other in settings.methods if other != method)):
                raise DeapctaError(f"{method} is the study's only method")
            self.set_aside(method)
            method_settings = {other: settings.method_settings[other] for other in others}
            self.write_settings(settings.model_copy(update={"methods": others, "method_settings": method_settings}))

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
            for draft in self.path.glob("runs/**/.*.draft"):  # left by a kill
                draft.unlink()
            yield
