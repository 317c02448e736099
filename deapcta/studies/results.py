"""Reading a study, finished or still running."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from deapcta.core.errors import DeapctaError
from deapcta.core.genomes import Genome
from deapcta.core.lookup import displayed
from deapcta.core.types import Array
from deapcta.studies.storage.arrays import DamagedError
from deapcta.studies.storage.checkpoints import Checkpoint, history_dtype
from deapcta.studies.storage.folder import Folder
from deapcta.studies.storage.run_files import Glance, RunFiles

if TYPE_CHECKING:  # reading results needs neither pandas nor a compiler
    import pandas as pd

    from deapcta.networks.controller import Controller
    from deapcta.simulation.simulator import Simulator
    from deapcta.studies.rewinding import Ancestor
    from deapcta.studies.scheduling.jobs import Program

HELD_OUT_FILE = "held-out.json"
ROWS_AT_ONCE = 50_000
MOST_POINTS = 3001  # no figure is wider than this


def attained_in(history: Array) -> Array:
    """What counts towards a target in each generation: the best or, on a noisy task, as much as is confirmed."""
    if "confirmed" not in (history.dtype.names or ()):
        return history["best"]
    return np.where(np.isnan(history["confirmed"]), history["best"], history["confirmed"])


@dataclass(frozen=True)
class RunResult:
    """One run so far. `history` has a row for each generation that was run.

    `length` is the number of generations that the run speaks for: all of the study's if it stopped
    at the target, since its best is then carried forward.
    """

    method: str
    run: int
    checkpoint: Checkpoint
    history: Array
    length: int

    def column(self, name: str, generations: Array) -> Array:
        """A column at these generations. Past the last one that was run, all but a carried `best` is NaN."""
        if name not in (self.history.dtype.names or ()):
            return np.full(np.shape(generations), np.nan)
        known = self.length if name in ("best", "confirmed") else len(self.history)
        values = self.history[name][np.minimum(generations, len(self.history) - 1)]
        return np.where(generations < known, values, np.nan)

    @property
    def is_noisy(self) -> bool:
        return "confirmed" in (self.history.dtype.names or ()) and not np.isnan(self.history["confirmed"][-1])

    @property
    def found_at(self) -> int:
        """The generation in which the champion arose."""
        if self.is_noisy and (stored := int(self.checkpoint.loop["champion_found_at"])) >= 0:
            return stored
        return int(np.argmax(self.history["best"] == self.checkpoint.best))

    def merit(self, sign: int) -> tuple[Any, ...]:
        """Higher for a better champion and, among equals, for one that was found sooner."""
        return sign * self.checkpoint.best, -self.found_at

    def table(self, columns: Sequence[str] = (), rows: slice = slice(None)) -> "pd.DataFrame":
        """A row for each generation, with the run's own columns unless others are named."""
        import pandas as pd

        generations = np.arange(*rows.indices(self.length))
        values = {name: self.column(name, generations) for name in columns or self.history.dtype.names or ()}
        return pd.DataFrame({"method": self.method, "run": self.run, "generation": generations, **values})


class Study:
    """The results of a study, from `run_study` or `load_study`.

    A `method` is its label, and a `run` is counted from 0. Leave either out to choose among all. One that
    the study does not have raises `DeapctaError`.

    Attributes:
        path: its folder or archive.
        settings: what `study.json` holds, such as `methods`, `runs` and `generations`.
        program: its code, if `run_study` returned it.
    """

    program: "Program | None" = None

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path, self.report_folder = Path(path), Path(path, "report")
        self.settings = Folder(path).read_settings()

    def read(self, method: str, run: int) -> tuple[Checkpoint, Array] | None:
        """A run's checkpoint and history, if it has begun."""
        files = RunFiles(Folder(self.path), self.settings, method, run)
        stored = files.read()
        return stored and (stored.checkpoint, files.read_history(stored))

    def held_out(self) -> dict[str, float]:
        """The held-out scores that were stored, by the digest of a champion."""
        try:
            return dict(json.loads((self.path / HELD_OUT_FILE).read_bytes()))
        except (OSError, ValueError, TypeError):  # the next `deapcta run` writes it again
            return {}

    def label(self, method: str) -> str:
        """The label that the study has for any spelling of a method, such as `CTA:weight=.50`."""
        if method in self.settings.methods:
            return method
        from deapcta.algorithms.catalogue import stored_label  # only then, as it needs the compiler

        self.settings.check_has(label := stored_label(method, self.settings.methods))
        return label

    def owns(self, folder: Path) -> bool:
        """Whether a folder is the study's `report` or in it, where all is deapcta's to replace."""
        return self.path.is_dir() and folder.resolve().is_relative_to(self.report_folder.resolve())

    def progress(self) -> dict[tuple[str, int], Glance]:
        """How far each run has come, if it has begun. This reads little."""
        folder, settings = Folder(self.path), self.settings
        return {run: glance for run in settings.all_runs() if (glance := RunFiles(folder, settings, *run).glance())}

    def unfinished(self, progress: dict[tuple[str, int], Glance]) -> list[tuple[str, int]]:
        settings = self.settings
        return [run for run in settings.all_runs() if run not in progress or not settings.is_done(*progress[run][:2])]

    def sampled_generations(self) -> Array:
        """The generations at which curves are drawn: all, or evenly spaced ones, and the last.

        In an unfinished study they are spaced over what has been run, and include where each method stands.
        """
        last, stands_at = self.settings.generations, dict[str, int]()
        progress = self.progress() if last >= MOST_POINTS else {}
        for method, run in progress.keys() & set(self.unfinished(progress)):
            stands_at[method] = min(stands_at.get(method, last), progress[method, run].generation)
        is_whole = not progress or not self.unfinished(progress)
        horizon = last if is_whole else min(last, max(glance.generation for glance in progress.values()))
        return np.unique([*range(0, horizon, -(-(horizon + 1) // MOST_POINTS)), horizon, last, *stands_at.values()])

    def logged(self) -> list[str]:
        """The names of all the metrics that any run has logged."""
        return sorted({name for glance in self.progress().values() for name in glance.metric_names})

    def tables(self, method: str | None = None, run: int | None = None) -> Iterator["pd.DataFrame"]:
        """What `dataframe` holds, in parts of a bounded size."""
        columns = history_dtype(self.settings.subgoals, self.logged()).names or ()
        for result in self.runs(method, run):
            for first in range(0, result.length, ROWS_AT_ONCE):
                yield result.table(columns, slice(first, first + ROWS_AT_ONCE))

    def runs(self, method: str | None = None, run: int | None = None) -> Iterator[RunResult]:
        """Each run that has begun, sorted by method and run. Damaged ones are reported after the rest."""
        settings, damage, method = self.settings, [], method and self.label(method)
        settings.check_has(method, run)
        for label, number in sorted(settings.all_runs()):
            if method not in (None, label) or run not in (None, number):
                continue
            try:
                stored = self.read(label, number)
            except DamagedError as error:
                damage.append(str(error))
                continue
            if stored:
                checkpoint, history = stored
                carried = settings.generations + 1 if settings.stops_at(checkpoint.attained) else 0
                yield RunResult(label, number, checkpoint, history, max(len(history), carried))
        if damage:
            raise DamagedError(f"{'; '.join(damage)}. The other runs are whole. Run the study again to redo this one")

    def dataframe(self) -> "pd.DataFrame":
        """A row for each method, run and generation: what `deapcta export` prints."""
        import pandas as pd

        self.best_run()
        return pd.concat(self.tables(), ignore_index=True)

    def best_run(self, method: str | None = None, run: int | None = None) -> RunResult:
        """The run with the best champion."""
        result = max(self.runs(method, run), key=lambda one: one.merit(self.settings.sign), default=None)
        if result is None:
            raise DeapctaError(f"{self.path} has no results yet{'' if run is None else f' for run {run}'}")
        return result

    def champion(self, method: str | None = None, run: int | None = None) -> Genome:
        """The best genome of a run, of a method or of the whole study.

        It is a vector of numbers, or else plain data that `Problem.individual_from` makes an individual again.
        """
        return self.best_run(method, run).checkpoint.champion

    def population(
        self, method: str | None = None, run: int | None = None, generation: int | None = None
    ) -> list[Genome]:
        """The population of the run that `champion` would choose: its last or, by evolving it again, an earlier one."""
        from deapcta.studies.rewinding import population_at

        result = self.best_run(method, run)
        if generation is not None:
            return population_at(self, result, generation)
        if not (genomes := result.checkpoint.genomes):
            keeper = f"{self.path} is an archive, which" if self.path.is_file() else result.method
            raise DeapctaError(f"{keeper} keeps no population")
        return genomes

    def ancestors(self, method: str | None = None, run: int | None = None) -> list["Ancestor"]:
        """A champion's line, from generation 0 to itself, by evolving its run again.

        Each has a `generation`, a `performance` and a `genome`. Of two parents, the line follows the first.
        """
        from deapcta.studies.rewinding import ancestors_of

        return ancestors_of(self, self.best_run(method, run))

    def _repr_html_(self) -> str:
        return displayed("study_as_html", self)

    def controller(self, method: str | None = None, run: int | None = None) -> "Controller":
        """A champion as a plain function from sensor readings to motor outputs."""
        return self.simulator().controller(self.champion(method, run))

    def paths(self, result: RunResult) -> list[Array]:
        """Where a run's champion goes in each trial, as (x, y) rows. There are none if its world has no such place."""
        rules, best = self.task.rules, result.checkpoint
        paths = (
            rules.path(rules.until_decided(states))
            for states in self.simulator().watch(best.champion, best.champion_seed)
        )
        return [path for path in paths if path is not None]

    def simulator(self, engine: Any = None) -> "Simulator":
        """A simulator of the study's task, by default with its engine."""
        from deapcta.simulation.simulator import Simulator

        return Simulator(self.task, engine or self.settings.engine)

    @cached_property
    def task(self) -> Any:
        """The task, with any changes. A world's class is imported, and refused if it has been edited."""
        from deapcta.tasks.loading import stored_task

        if self.program and self.settings.is_robot_task:
            return self.program.source
        if not self.settings.is_robot_task:
            raise DeapctaError(f"{self.settings.name} has its own evaluator, which the study does not hold")
        if (task := stored_task(self.settings.task)).rules.is_users:
            from deapcta.studies.trial import check_is_the_studys

            check_is_the_studys(task, self.settings)
        return task
