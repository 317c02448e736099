"""The runs of many studies, by condition and method. A run that several hold counts once."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from deapcta.core.errors import DeapctaError
from deapcta.core.fields import dotted, spelled
from deapcta.core.types import Array
from deapcta.reports.curves import solved_at
from deapcta.studies.results import RunResult, Study
from deapcta.studies.settings import LABELS, Settings
from deapcta.studies.storage.arrays import DamagedError

POINTS = 120  # of a curve, on each of a linear and a logarithmic scale


class Sample(NamedTuple):
    """One run: its best at a condition's generations, when it solved the task, and where it is stored."""

    best: Array
    solved_at: float
    study: Study
    last: RunResult  # with no history


@dataclass
class Condition:
    """One task with one value of each setting: what methods are compared on.

    Attributes:
        swept: the settings in which it differs from others of its task.
        generations: up to the last that all its runs have reached, so that every method has the same budget.
        runs: by method, and then by seed and number.
    """

    settings: Settings
    studies: list[Study] = field(default_factory=list)
    swept: dict[str, str] = field(default_factory=dict)
    generations: Array = field(default_factory=lambda: np.zeros(1, int))
    runs: dict[str, dict[tuple[int, int], Sample]] = field(default_factory=dict)
    damage: list[str] = field(default_factory=list)
    low: float = 0
    high: float = 0

    @property
    def label(self) -> str:
        return ", ".join([self.settings.name, *(f"{name}={value}" for name, value in self.swept.items())])

    @property
    def has_goal(self) -> bool:
        return self.settings.target is not None or self.settings.milestone is not None

    @property
    def budget(self) -> int:
        return int(self.settings.evaluations(self.generations[-1]))

    def best(self, method: str) -> Array:
        return np.array([run.best for run in self.runs[method].values()])

    def scores(self, method: str) -> Array:
        """The last best of each run, from 0 at `low` to 1 at `high`."""
        last, sign = self.best(method)[:, -1], self.settings.sign
        if not sign * (self.high - self.low) > 0:
            return self.settings.reaches(last, self.settings.target).astype(float)
        return np.clip((last - self.low) / (self.high - self.low), 0, 1)

    def evaluations_to_solve(self, method: str) -> Array:
        """Infinite for a run that did not, within the budget."""
        generations = np.array([run.solved_at for run in self.runs[method].values()])
        return np.where(generations <= self.generations[-1], self.settings.evaluations(generations), np.inf)


@dataclass
class Pool:
    """`names` has each method's name in legends. `shared` are the conditions on which every method has runs."""

    conditions: list[Condition]
    names: dict[str, str]
    baseline: str
    method_settings: dict[str, dict[str, str]]
    notes: list[str]

    @property
    def shared(self) -> list[Condition]:
        return [condition for condition in self.conditions if condition.runs.keys() == self.names.keys()]


def pool(
    studies: Sequence[Study],
    methods: str | Sequence[str] | None = (),
    names: Mapping[str, str] | None = None,
    baseline: str | None = None,
) -> Pool:
    by_key: dict[tuple[Any, ...], Condition] = {}
    for study in studies:
        settings = study.settings
        key = settings.name, _task_of(settings), settings.population, settings.engine, settings.start
        by_key.setdefault(key, Condition(settings)).studies.append(study)
    known = list(dict.fromkeys(method for study in studies for method in study.settings.methods))
    chosen = [label_among(method, known) for method in listed(methods)] or known
    _check_agree(studies, chosen)
    notes = [note for condition in by_key.values() for note in _read(condition, chosen)]
    if not (conditions := [condition for condition in by_key.values() if condition.runs]):
        raise DeapctaError("there are no results yet")
    for alike in by_task(list(by_key.values())).values():
        _tell_apart(alike)
    for alike in by_task(conditions).values():
        _scale(alike)

    present = [method for method in chosen if any(method in condition.runs for condition in conditions)]
    renamed = {label_among(method, known): name for method, name in (names or {}).items()}
    baseline = label_among(baseline, present) if baseline else "fitness" if "fitness" in present else present[-1]
    settings_of = {method: own for study in studies for method, own in study.settings.method_settings.items()}
    pooled = Pool(conditions, {method: renamed.get(method, method) for method in present}, baseline, settings_of, notes)
    if len(set(pooled.names.values())) < len(present):
        raise DeapctaError("two methods would have one name")
    if lacking := [condition.label for condition in conditions if condition.runs.keys() != set(present)]:
        notes.append(f"Some methods have no runs on {_some(lacking)}, which the figures over all tasks leave out.")
    return pooled


def listed(methods: str | Sequence[str] | None) -> Sequence[str]:
    if not isinstance(methods, str):
        return methods or ()
    from deapcta.methods.catalogue import split_methods  # only then, as it needs the compiler

    return split_methods(methods)


def by_task(conditions: Sequence[Condition]) -> dict[str, list[Condition]]:
    tasks = defaultdict(list)
    for condition in conditions:
        tasks[condition.settings.name].append(condition)
    return tasks


def label_among(typed: str, labels: Sequence[str]) -> str:
    if typed in labels:
        return typed
    from deapcta.algorithms.catalogue import stored_label  # only then, as it needs the compiler

    if (label := stored_label(typed, labels)) not in labels:
        raise DeapctaError(f"no study has results of {typed}. They have {', '.join(labels)}")
    return label


def _some(names: Sequence[str]) -> str:
    return "; ".join(names[:3]) + f" and {len(names) - 3} more" * (len(names) > 3)


def _task_of(settings: Settings) -> str:
    return json.dumps({name: value for name, value in settings.task.items() if name not in LABELS}, sort_keys=True)


def _contradiction(one: Study, other: Study, what: str) -> DeapctaError:
    return DeapctaError(f"{one.path} and {other.path} contradict each other: {what} is not the same in both")


def _check_agree(studies: Sequence[Study], methods: Sequence[str]) -> None:
    """One name must mean one thing in all of them."""
    first: dict[tuple[Any, ...], tuple[Any, Study]] = {}
    for study in studies:
        settings = study.settings
        claims: dict[tuple[Any, ...], Any] = {
            (f"a default of {method}",): own for method, own in settings.method_settings.items() if method in methods
        }
        if settings.format > 1:  # format 1 does not say what was set
            claims[f"the task {settings.name}", json.dumps(settings.changes, sort_keys=True)] = _task_of(settings)
        for part, text in settings.digests.items():
            method = part.removeprefix("the code of ")
            if method == part or (method in methods and method in settings.methods):
                claims[f"{part} on {settings.name}", settings.identity] = text
                if part == "the evaluator":  # which no seed or population affects
                    claims[f"{part} of {settings.name}", _task_of(settings), settings.engine] = text
        for key, claim in claims.items():
            if (earlier := first.setdefault(key, (claim, study)))[0] != claim:
                raise _contradiction(earlier[1], study, key[0])


def _read(condition: Condition, methods: Sequence[str]) -> Iterator[str]:
    reached: dict[tuple[str, int, int], float] = defaultdict(float)
    for study in condition.studies:
        for (method, run), glance in study.progress().items():
            if method in methods:
                key, is_solved = (method, study.settings.seed, run), study.settings.stops_at(glance.attained)
                reached[key] = max(reached[key], np.inf if is_solved else glance.generation)
    planned = max(study.settings.generations for study in condition.studies)
    last = int(min([planned, *reached.values()]))
    wanted = {(m, s.settings.seed, run) for s in condition.studies for m, run in s.settings.all_runs() if m in methods}
    if last < planned or len(reached) < len(wanted):
        place, state = condition.studies[0].path.name, f"generation {last} of {planned}, with {len(reached)}"
        yield f"{place} is compared at {state} of {len(wanted)} runs." if reached else f"{place} has not begun."
    spaced = np.concatenate([np.linspace(0, last, POINTS), np.geomspace(1, last + 1, POINTS) - 1])
    condition.generations = np.unique(spaced.round().astype(int))

    for study in condition.studies:
        for method in (method for method in study.settings.methods if method in methods):
            try:
                for result in study.runs(method):
                    if (method, study.settings.seed, result.run) in reached:  # or it has begun since
                        _add(condition, study, result)
            except DamagedError as error:
                condition.damage.append(str(error))
    yield from condition.damage


def _add(condition: Condition, study: Study, result: RunResult) -> None:
    length, runs = len(result.history), condition.runs.setdefault(result.method, {})
    best = result.history["best"][np.minimum(condition.generations, length - 1)]
    light = RunResult(
        result.method, result.run, result.checkpoint.without_population(), result.history[:0].copy(), length
    )
    sample = Sample(best, solved_at(result.history, study.settings), study, light)
    earlier = runs.setdefault(key := (study.settings.seed, result.run), sample)
    in_both = condition.generations < min(length, earlier.last.length)
    if not np.array_equal(earlier.best[in_both], best[in_both]):
        raise _contradiction(earlier.study, study, f"{result.method} run {result.run}")
    if length > earlier.last.length:
        runs[key] = sample


def _scale(alike: Sequence[Condition]) -> None:
    """Give the conditions of one task their common scale."""
    sign = alike[0].settings.sign
    curves = [sign * condition.best(method)[:, [0, -1]] for condition in alike for method in condition.runs]
    first, last = (values[np.isfinite(values)] for values in np.concatenate(curves).T)
    for condition in alike:
        condition.low, target = sign * min(first if len(first) else last, default=0), condition.settings.target
        condition.high = sign * max(last, default=0) if target is None else target


def _tell_apart(alike: Sequence[Condition]) -> None:
    fields = list(map(_fields_of, alike))
    are_changes_known = all(condition.settings.format > 1 for condition in alike)
    named = {name for condition in alike for name in dotted(condition.settings.changes)} | {
        "population",
        "engine",
        "start",
    }
    differing = [
        name
        for name in sorted({name for own in fields for name in own} - set(LABELS))
        if len({json.dumps(own.get(name)) for own in fields}) > 1 and (name in named or not are_changes_known)
    ]
    for condition, own in zip(alike, fields, strict=True):
        condition.swept = {name: spelled(own.get(name, "default")) for name in differing}


def _fields_of(condition: Condition) -> dict[str, Any]:
    settings = condition.settings
    task = {name.removeprefix("settings."): value for name, value in dotted(settings.task).items()}
    changes = dotted(settings.changes) if settings.format > 1 else {}
    return changes | task | {"population": settings.population, "engine": settings.engine, "start": settings.start}
