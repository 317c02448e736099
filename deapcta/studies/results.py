"""Reading a study, finished or still running."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from deapcta.core.errors import DeapctaError
from deapcta.core.types import Array
from deapcta.studies.checkpoints import Checkpoint
from deapcta.studies.folder import DamagedError, Folder, RunFiles
from deapcta.studies.settings import Settings
from deapcta.tasks.schema import Task

if TYPE_CHECKING:  # reading results needs neither pandas nor a compiler
    import pandas as pd

    from deapcta.networks.controller import Controller
    from deapcta.simulation.simulator import Simulator

MOST_POINTS = 3001  # no figure is wider than this


def sampled_generations(settings: Settings) -> Array:
    """The generations at which curves are drawn: all, or evenly spaced ones and the last."""
    stride = -(-(settings.generations + 1) // MOST_POINTS)
    return np.unique([*range(0, settings.generations, stride), settings.generations])


def until_done(states: Array) -> Array:
    """A trial's states, until the last of any switches is pressed. What follows cannot change the performance."""
    return states[: 1 + (states["objects"]["pressed_at"][:, -1] < 0).sum()]


def path_of(states: Array) -> Array:
    return np.column_stack([states["x"], states["y"]])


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
        known = self.length if name == "best" else len(self.history)
        values = self.history[name][np.minimum(generations, len(self.history) - 1)]
        return np.where(generations < known, values, np.nan)

    @property
    def found_at(self) -> int:
        """The generation in which the champion arose."""
        return int(np.argmax(self.history["best"] == self.checkpoint.best))

    def merit(self, sign: int) -> tuple[Any, ...]:
        """Higher for a better champion and, among equals, for one that was found sooner."""
        return sign * self.checkpoint.best, -self.found_at

    def table(self) -> "pd.DataFrame":
        import pandas as pd

        generations = np.arange(self.length)
        columns = {name: self.column(name, generations) for name in self.history.dtype.names or ()}
        return pd.DataFrame({"method": self.method, "run": self.run, "generation": generations, **columns})


class Study:
    """The results in a study's folder."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path, self.report_folder = Path(path), Path(path, "report")
        self.settings = Folder(path).read_settings()

    def read(self, method: str, run: int) -> tuple[Checkpoint, Array] | None:
        """A run's checkpoint and history, if it has begun."""
        files = RunFiles(Folder(self.path), self.settings, method, run)
        stored = files.read()
        return stored and (stored.checkpoint, files.read_history(stored))

    def runs(self, method: str | None = None, run: int | None = None) -> Iterator[RunResult]:
        """Each run that has begun, sorted by method and run. Damaged ones are reported after the rest."""
        settings, damage = self.settings, []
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
                carried = settings.generations + 1 if settings.stops_at(checkpoint.best) else 0
                yield RunResult(label, number, checkpoint, history, max(len(history), carried))
        if damage:
            raise DamagedError(f"{'; '.join(damage)}. The other runs are whole. Run the study again to redo this one")

    def dataframe(self) -> "pd.DataFrame":
        """A row for each method, run and generation: what `deapcta export` prints."""
        import pandas as pd

        self.best_run()
        return pd.concat([result.table() for result in self.runs()], ignore_index=True)

    def best_run(self, method: str | None = None, run: int | None = None) -> RunResult:
        """The run with the best champion."""
        result = max(self.runs(method, run), key=lambda one: one.merit(self.settings.sign), default=None)
        if result is None:
            raise DeapctaError(f"{self.path} has no results yet{'' if run is None else f' for run {run}'}")
        return result

    def champion(self, method: str | None = None, run: int | None = None) -> Array:
        """The best genome of a run, of a method or of the whole study."""
        return self.best_run(method, run).checkpoint.champion

    def population(self, method: str | None = None, run: int | None = None) -> list[Array]:
        """The last population of the run that `champion` would choose."""
        return self.best_run(method, run).checkpoint.genomes

    def controller(self, method: str | None = None, run: int | None = None) -> "Controller":
        """A champion as a plain function from sensor readings to motor outputs."""
        return self.simulator().controller(self.champion(method, run))

    def paths(self, result: RunResult) -> list[Array]:
        """Where a run's champion goes in each trial, as (x, y) rows."""
        trials = self.simulator().watch(result.checkpoint.champion, result.checkpoint.champion_seed)
        return [path_of(until_done(states)) for states in trials]

    def simulator(self, engine: Any = None) -> "Simulator":
        from deapcta.simulation.simulator import Simulator

        return Simulator(self.task, engine or self.settings.engine)

    @property
    def task(self) -> Task:
        if not self.settings.is_robot_task:
            raise DeapctaError(f"{self.settings.name} has its own evaluator, so there is no robot to simulate")
        return Task.model_validate(self.settings.task)
