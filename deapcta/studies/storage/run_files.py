"""The files of one run.

Its history and its metrics only ever grow, and its checkpoint says how much of each counts. So they are
written first, the checkpoint is swapped in whole, and a reader needs no lock.
"""

import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np

from deapcta.core.files import flush_to_disk
from deapcta.core.types import Array
from deapcta.studies.settings import Settings
from deapcta.studies.storage.arrays import DamagedError, read_arrays, set_aside, write_arrays
from deapcta.studies.storage.checkpoints import Checkpoint, history_dtype, with_columns
from deapcta.studies.storage.folder import Folder

METRIC = np.dtype([("generation", "<u4"), ("name", "<u4"), ("value", "<f8")])


class Extent(NamedTuple):
    """What a checkpoint says of the two growing files."""

    history_crc: int = 0
    metrics_crc: int = 0
    metrics_count: int = 0
    metric_names: tuple[str, ...] = ()


class Stored(NamedTuple):
    checkpoint: Checkpoint
    extent: Extent


class Glance(NamedTuple):
    """How far a run has come."""

    generation: int
    attained: float
    metric_names: tuple[str, ...]


class RunFiles:
    def __init__(self, folder: Folder, settings: Settings, method: str, run: int) -> None:
        self.checkpoint_file = folder.runs_of(method) / f"{run}.npz"
        self.history_file, self.metrics_file = map(self.checkpoint_file.with_suffix, (".history", ".metrics"))
        self.versions_folder = self.checkpoint_file.with_suffix(".versions")
        self._owner, self._subgoals = f"{settings.identity}/{method}/{run}", settings.subgoals
        self._row = history_dtype(settings.subgoals)

    def glance(self) -> Glance | None:
        """Quick and unchecked. Damage is left for `read` to report."""
        with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile), np.load(self.checkpoint_file) as arrays:
            names = tuple(arrays["metric_names"].tolist()) if "metric_names" in arrays else ()
            return Glance(int(arrays["generation"]), float(arrays.get("attained", arrays["best"])), names)
        return None

    def read(self) -> Stored | None:
        if not self.checkpoint_file.exists():
            return None
        arrays = read_arrays(self.checkpoint_file, self._owner)
        numbers = (int(arrays.get(name, 0)) for name in Extent._fields[:-1])
        names = tuple(map(str, arrays.get("metric_names", ())))
        return Stored(Checkpoint.from_arrays(arrays), Extent(*numbers, names))  # type: ignore[arg-type, call-arg]

    def read_history(self, stored: Stored) -> Array:
        extent = stored.extent
        history = _read(self.history_file, self._row, stored.checkpoint.generation + 1, extent.history_crc)
        if extent.metric_names:
            history = with_columns(history, history_dtype(self._subgoals, sorted(extent.metric_names)))
            metrics = _read(self.metrics_file, METRIC, extent.metrics_count, extent.metrics_crc)
            for number, name in enumerate(extent.metric_names):
                own = metrics[metrics["name"] == number]
                history[name][own["generation"]] = own["value"]
        return history

    def write(self, checkpoint: Checkpoint, new_rows: Array, extent: Extent) -> Extent:
        """Add to files of this extent, and return the new one."""
        first = checkpoint.generation + 1 - len(new_rows)
        logged = [name for name in new_rows.dtype.names or () if name not in (self._row.names or ())]
        names, parts = tuple(dict.fromkeys([*extent.metric_names, *logged])), [np.empty(0, METRIC)]
        for name in logged:
            rows = np.flatnonzero(~np.isnan(new_rows[name]))
            parts.append(
                np.rec.fromarrays([first + rows, [names.index(name)] * len(rows), new_rows[name][rows]], METRIC)
            )
        metrics = np.sort(np.concatenate(parts), order=("generation", "name"))

        self.checkpoint_file.parent.mkdir(parents=True, exist_ok=True)
        extent = Extent(
            _append(self.history_file, with_columns(new_rows, self._row), first, extent.history_crc),
            _append(self.metrics_file, metrics, extent.metrics_count, extent.metrics_crc),
            extent.metrics_count + len(metrics),
            names,
        )
        arrays = checkpoint.arrays() | {name: np.array(value) for name, value in extent._asdict().items()}
        write_arrays(self.checkpoint_file, arrays, self._owner)
        return extent

    def set_aside(self) -> None:
        """Keep damaged files under another name, so that the run can start again."""
        for file in (self.history_file, self.metrics_file, self.checkpoint_file):
            set_aside(file, "damaged")

    def versions(self) -> list[Path]:
        """The run as it stood at other generations, the latest first."""
        files = (file for file in self.versions_folder.glob("*.npz") if file.stem.isdigit())
        return sorted(files, key=lambda file: -int(file.stem))

    def keep_version(self, checkpoint: Checkpoint, history: Array) -> None:
        self.versions_folder.mkdir(exist_ok=True)
        arrays = checkpoint.arrays() | {"history": history}
        write_arrays(self.versions_folder / f"{checkpoint.generation}.npz", arrays, self._owner)

    def read_version(self, file: Path) -> tuple[Checkpoint, Array]:
        arrays = read_arrays(file, self._owner)
        return Checkpoint.from_arrays(arrays), arrays["history"]


def _read(file: Path, row: np.dtype, count: int, crc: int) -> Array:
    rows = np.fromfile(file, row, count) if file.exists() else np.empty(0, row)
    if len(rows) != count or zlib.crc32(rows.data) != crc:
        raise DamagedError(f"{file} is missing, truncated or altered")
    return rows


def _append(path: Path, rows: Array, after: int, crc: int) -> int:
    if len(rows):
        with path.open("ab") as file:
            file.truncate(after * rows.itemsize)
            file.write(rows.tobytes())
            flush_to_disk(file)
    return zlib.crc32(rows.tobytes(), crc)
