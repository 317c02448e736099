"""What the report needs of each run, read once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from deapcta.core.types import Array
from deapcta.studies.results import RunResult, attained_in
from deapcta.studies.settings import Settings
from deapcta.studies.storage.checkpoints import Checkpoint, history_dtype

NOT_DRAWN = ("confirmed", "reevaluations")
TABLE_GENERATION = 500  # the 2009 paper compares performance here


@dataclass(frozen=True)
class MethodCurves:
    """One method's runs. Each array has a row for each run that has begun.

    Attributes:
        columns: each history column at the sampled generations; NaN where a run has no value.
        known: how many of the sampled generations every run has reached.
        last: each run's last generation.
        solved_at: the first generation at the target or, failing one, past the milestone; else NaN.
        passed_at: the first generation past the milestone, or NaN.
        early: the best at `TABLE_GENERATION`, or NaN.
        champion: the run with the best champion.
        checkpoints: each run's, with no population.
    """

    label: str
    generations: Array
    columns: dict[str, Array]
    known: int
    last: Array
    solved_at: Array
    passed_at: Array
    early: Array
    champion: RunResult
    checkpoints: Sequence[Checkpoint] = ()

    @property
    def best(self) -> Array:
        """The best so far, over the generations that all runs have reached, so that no median is biased."""
        return self.columns["best"][:, : self.known]


def logged_columns(methods: list[MethodCurves], settings: Settings) -> list[str]:
    """Coverage and QD-score, and whatever methods and algorithms have logged."""
    fixed = (*(history_dtype(settings.subgoals).names or ()), *NOT_DRAWN)
    logged = {name for curves in methods for name, values in curves.columns.items() if np.isfinite(values).any()}
    return sorted(logged - set(fixed), key=lambda name: (name not in ("coverage", "qd_score"), name))


def gather(results: Iterable[RunResult], settings: Settings, generations: Array) -> list[MethodCurves]:
    """Curves at these generations, for each method that has results. Holds one history at a time."""
    return [_curves(label, runs, generations, settings) for label, runs in groupby(results, lambda run: run.method)]


def _curves(label: str, runs: Iterable[RunResult], generations: Array, settings: Settings) -> MethodCurves:
    sampled, facts, champions, checkpoints = [], [], list[RunResult](), []
    for result in runs:
        best = attained_in(result.history)
        sampled.append({name: result.column(name, generations) for name in result.history.dtype.names or ()})
        passed, solved = _passed_at(best, settings), solved_at(result.history, settings)
        checkpoints.append(result.checkpoint.without_population())
        facts.append((len(best) - 1, solved, passed, result.column("best", np.array(TABLE_GENERATION))))
        champions = [max([*champions, result], key=lambda run: run.merit(settings.sign))]
    names, blank = {name: None for run in sampled for name in run}, np.full(len(generations), np.nan)
    columns = {name: np.array([run.get(name, blank) for run in sampled]) for name in names}
    known = int((~np.isnan(columns["best"])).all(axis=0).sum())
    last, solved, passed, early = np.array(facts).T
    return MethodCurves(label, generations, columns, known, last, solved, passed, early, champions[0], checkpoints)


def solved_at(history: Array, settings: Settings) -> float:
    """The first generation at the target or, failing one, past the milestone; else NaN."""
    best = attained_in(history)
    return _passed_at(best, settings) if settings.target is None else _first(settings.reaches(best, settings.target))


def _passed_at(best: Array, settings: Settings) -> float:
    return _first(settings.reaches(best, settings.milestone) & (best != settings.milestone))


def _first(flags: Array) -> float:
    return float(flags.argmax()) if flags.any() else np.nan
