"""Reading a study, finished or still running."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from deapcta.core.errors import DeapctaError
from deapcta.studies.checkpoints import Array, Checkpoint
from deapcta.studies.folder import DamagedError, Folder, RunFiles
from deapcta.tasks.schema import Task

if TYPE_CHECKING:  # reading results needs neither pandas nor a compiler
    import pandas as pd

    from deapcta.networks.controller import Controller
    from deapcta.simulation.simulator import Simulator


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

    def merit(self, sign: int) -> tuple[Any, ...]:
        """Higher for a better champion and, among equals, for one that was found sooner."""
        return sign * self.checkpoint.best, -np.argmax(self.history["best"] == self.checkpoint.best)

    def table(self) -> "pd.DataFrame":
        import pandas as pd

        generations = np.arange(self.length)
        columns = {name: self.column(name, generations) for name in self.history.dtype.names or ()}
        return pd.DataFrame({"method": self.method, "run": self.run, "generation": generations, **columns})


class Study:
    """The results in a study's folder."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.folder = Folder(path)
        self.settings = self.folder.read_settings()

    def runs(self, method: str | None = None, run: int | None = None) -> Iterator[RunResult]:
        """Each run that has begun, sorted by method and run. Damaged ones are reported after the rest."""
        settings, damage = self.settings, []
        if method is not None and method not in settings.methods:
            raise DeapctaError(f"the study has no method {method}. It has {', '.join(settings.methods)}")
        for label, number in sorted(settings.all_runs()):
            if method not in (None, label) or run not in (None, number):
                continue
            files = RunFiles(self.folder, settings, label, number)
            try:
                stored = files.read()
                if stored is None:
                    continue
                history = files.read_history(stored)
            except DamagedError as error:
                damage.append(str(error))
                continue
            carried = settings.generations + 1 if settings.reaches(stored.checkpoint.best, settings.target) else 0
            yield RunResult(label, number, stored.checkpoint, history, max(len(history), carried))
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
            raise DeapctaError(f"{self.folder.path} has no results yet{'' if run is None else f' for run {run}'}")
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

    def simulator(self, engine: Any = None) -> "Simulator":
        from deapcta.simulation.simulator import Simulator

        if not self.settings.is_robot_task:
            raise DeapctaError(f"{self.settings.name} has its own evaluator, so there is no robot to simulate")
        return Simulator(Task.model_validate(self.settings.task), engine or self.settings.engine)


def load_study(path: str | os.PathLike[str]) -> Study:
    """Open the study in a folder."""
    return Study(path)
