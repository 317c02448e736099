"""A study in one small file, to keep or to publish: its curves and champions, with no populations."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from deapcta.core.errors import DeapctaError
from deapcta.core.genomes import pack_ragged, unpack_ragged
from deapcta.core.types import Array
from deapcta.studies.results import RunResult, Study, attained_in
from deapcta.studies.storage.arrays import DamagedError, read_arrays, write_arrays
from deapcta.studies.storage.checkpoints import Checkpoint, history_dtype, with_columns
from deapcta.studies.storage.folder import parse_settings, spell_settings
from deapcta.studies.storage.run_files import Glance

WHOLE = ("best", "confirmed")  # the columns that are kept at every generation
MOST_SAMPLES = 200  # of each measure but `best`, and one more at the study's last generation
OWNER = "archive"


class Archive(Study):
    """An archived study. Between samples, a history's measures are NaN. Its `best` is whole."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.report_folder = self.path.with_name(f"{self.path.stem}-report")
        try:
            arrays = read_arrays(self.path, OWNER)
        except DamagedError as error:
            raise DamagedError(f"{self.path} is damaged, or is neither a study's folder nor an archive") from error
        self.settings = parse_settings(arrays["settings"].tobytes(), self.path)
        runs = list(zip(arrays["methods"].tolist(), arrays["runs"].tolist(), strict=True))
        parts = (
            unpack_ragged(arrays["generations"], arrays["row_counts"]),
            unpack_ragged(arrays["rows"], arrays["row_counts"]),
            unpack_ragged(arrays["champions"], arrays["champion_lengths"]),
            arrays["champion_seeds"].tolist(),
            arrays.get("champions_found_at", np.full(len(runs), -1)),
        )
        self._runs = dict(zip(runs, zip(*parts, strict=True), strict=True))
        self._held_out = dict(zip(arrays.get("held_out_keys", ()), arrays.get("held_out", ()), strict=True))
        self._paths: dict[tuple[str, int], list[Array]] = {}
        for owner, points in zip(
            arrays["path_owners"], unpack_ragged(arrays["paths"], arrays["path_lengths"]), strict=True
        ):
            self._paths.setdefault(runs[owner], []).append(points)

    def read(self, method: str, run: int) -> tuple[Checkpoint, Array] | None:
        if (method, run) not in self._runs:
            return None
        generations, rows, champion, seed, found_at = self._runs[method, run]
        history = np.full(generations[-1] + 1, np.nan).astype(rows.dtype)
        history[generations] = rows
        for name in _whole(rows):
            history[name] = np.repeat(rows[name], np.diff(generations, append=len(history)))
        best, attained = float(rows["best"][-1]), float(attained_in(rows)[-1])
        return Checkpoint(
            len(history) - 1, champion, seed, best, attained, loop={"champion_found_at": found_at}
        ), history

    def held_out(self) -> dict[str, float]:
        return self._held_out

    def progress(self) -> dict[tuple[str, int], Glance]:
        known = len(history_dtype(self.settings.subgoals).names or ())
        return {
            run: Glance(int(generations[-1]), float(attained_in(rows)[-1]), rows.dtype.names[known:])
            for run, (generations, rows, *_) in self._runs.items()
        }

    def paths(self, result: RunResult) -> list[Array]:
        return self._paths.get((result.method, result.run)) or super().paths(result)


def load_study(path: Study | str | os.PathLike[str]) -> Study:
    """Open a study, which may still be running.

    Args:
        path: its folder or its archive. A study that is already open is returned as it is.

    Raises:
        DeapctaError: if there is no study there, or it is damaged, or it has a newer format.
    """
    if isinstance(path, Study):
        return path
    return Archive(path) if Path(path).is_file() else Study(path)


def write_archive(study: Study | str | os.PathLike[str], file: str | os.PathLike[str]) -> None:
    """Keep a study's curves and champions in one small file, which can be reported, exported and replayed.

    Args:
        study: a study, or its folder.
        file: where to write, by convention with the suffix `.npz`.

    Raises:
        DeapctaError: if the file exists, or the study has no results.
    """
    study, file = load_study(study), Path(file)
    if file.exists():
        raise DeapctaError(f"{file} exists: choose another name, or remove it first")
    sampled = study.sampled_generations()
    sampled = np.append(sampled[:: -(-len(sampled) // MOST_SAMPLES)], sampled[-1])
    facts, leaders = [], dict[str, RunResult]()
    for result in study.runs():  # once, as the study may be running
        best, rivals = result.checkpoint, (leaders.get(result.method, result), result)
        thinned = _thinned(result.history, sampled)
        facts.append((result.method, result.run, best.champion, best.champion_seed, result.found_at, *thinned))
        leaders[result.method] = max(rivals, key=lambda one: one.merit(study.settings.sign))
    if not facts:
        raise DeapctaError(f"{study.path} has no results yet")
    methods, runs, champions, seeds, found_at, generations, rows = zip(*facts, strict=True)

    arrays = {"settings": np.frombuffer(spell_settings(study.settings), np.uint8)}
    arrays |= {"methods": np.array(methods), "runs": np.array(runs), "champion_seeds": np.array(seeds)}
    arrays["champions"], arrays["champion_lengths"] = pack_ragged(champions)
    arrays["generations"], arrays["row_counts"] = pack_ragged(generations)
    layout = history_dtype(study.settings.subgoals, study.logged())
    arrays["rows"] = np.concatenate([with_columns(own, layout) for own in rows])
    arrays["champions_found_at"] = np.array(found_at)
    if scores := study.held_out():
        arrays |= {"held_out_keys": np.array([*scores]), "held_out": np.array([*scores.values()])}
    arrays |= _paths(
        study, leaders.values() if study.settings.is_robot_task else (), list(zip(methods, runs, strict=True))
    )
    file.parent.mkdir(parents=True, exist_ok=True)
    write_arrays(file, arrays, OWNER, np.savez_compressed)


def _thinned(history: Array, sampled: Array) -> tuple[Array, Array]:
    """The generations to keep, and their rows: those sampled, the last, and each that changes the best."""
    is_sampled = np.isin(np.arange(len(history)), sampled)
    is_kept, rows = is_sampled.copy(), np.where(is_sampled, history, np.array(np.nan).astype(history.dtype))
    is_kept[-1] = True
    for name in _whole(history):
        rows[name] = history[name]
        is_kept[1:] |= history[name][1:] != history[name][:-1]
    return np.flatnonzero(is_kept), rows[is_kept]


def _whole(rows: Array) -> list[str]:
    return [name for name in WHOLE if name in (rows.dtype.names or ())]


def _paths(study: Study, drawn: Iterable[RunResult], runs: list[tuple[str, int]]) -> dict[str, Array]:
    """The paths of each method's best champion, so that a report need not simulate."""
    owned = []
    with suppress(DeapctaError):  # a world's class may not be at hand
        owned = [(runs.index((result.method, result.run)), path) for result in drawn for path in study.paths(result)]
    return {
        "path_owners": np.array([owner for owner, _ in owned], int),
        "path_lengths": np.array([len(path) for _, path in owned], int),
        "paths": np.concatenate([np.empty((0, 2), np.float32), *(path for _, path in owned)]),
    }
