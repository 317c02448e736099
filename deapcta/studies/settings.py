"""What defines a study: the contents of its `study.json`."""

import hashlib
import json
from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field

from deapcta.core.errors import DeapctaError

FORMAT = 2
NEW_IN_FORMAT_2 = {"cells", "changes", "finished", "digests"}
DEFAULT_METHODS = ("cta", "bdo")
MAX_RUNS = 100_000
MAX_GENERATIONS = 100_000_000
MAX_POPULATION = 100_000
MAX_CELLS = 1_000_000

# These decide the results. The other settings only say how many of them to compute.
FIXED = ("task", "engine", "population", "seed", "start", "cells")
LABELS = ("name", "description", "world")  # a task may be renamed, reworded or moved


class Size(NamedTuple):
    runs: int = 0
    generations: int = 0


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    format: int = FORMAT
    name: str
    task: dict[str, Any]
    is_robot_task: bool
    engine: Literal["kinematic", "box2d", "python"] = "kinematic"
    population: Annotated[int, Field(ge=2, le=MAX_POPULATION)] = 200
    seed: Annotated[int, Field(ge=0)] = 1
    start: str | None = None  # the digest of the genomes that runs start from
    cells: Annotated[int, Field(ge=1, le=MAX_CELLS)] | None = None  # of the grid that measures coverage
    changes: dict[str, Any] = {}  # that made `task` from the one that was named
    methods: Annotated[tuple[str, ...], Field(min_length=1)] = DEFAULT_METHODS
    method_settings: dict[str, dict[str, str]] = {}  # defaults too, in case they change
    runs: Annotated[int, Field(ge=1, le=MAX_RUNS)] = 10
    generations: Annotated[int, Field(ge=0, le=MAX_GENERATIONS)] = 1000
    keep_going: bool = False
    finished: Size = Size()  # the most that any command has finished
    sign: Literal[1, -1] = 1
    target: float | None = None
    milestone: float | None = None
    subgoals: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    versions: dict[str, str] = {}
    digests: dict[str, str] = {}  # of what the user's code does from the start of a run

    def all_runs(self) -> list[tuple[str, int]]:
        return [(method, run) for method in self.methods for run in range(self.runs)]

    def evaluations(self, generation: Any) -> Any:
        """How many a run has made after this generation. A random generation 0 has twice the population."""
        return self.population * (generation + (1 if self.start else 2))

    def reaches(self, best: Any, level: float | None) -> Any:
        """Whether `best`, a number or an array, is as good as `level`."""
        return self.sign * best >= (float("inf") if level is None else self.sign * level)

    def stops_at(self, attained: Any) -> Any:
        return not self.keep_going and self.reaches(attained, self.target)

    def is_done(self, generation: int, attained: float) -> bool:
        return generation >= self.generations or self.stops_at(attained)

    @property
    def identity(self) -> str:
        """A digest of the fixed settings. Checkpoints are signed with it."""
        return hashlib.sha256(json.dumps(self._fixed(), sort_keys=True).encode()).hexdigest()[:32]

    def check_same(self, asked: Self, folder: object, are_defaults_free: bool) -> None:
        """Refuse other fixed settings, and other defaults of a method unless they are free to change."""
        differences = list(_differences(self._fixed(), asked._fixed()))
        if not are_defaults_free:
            differences += [text for method in asked.methods for text in self.other_defaults(method, asked)]
        if differences:
            raise DeapctaError(
                f"{folder} holds another study, of {self.name}: {'; '.join(differences[:3])}. "
                "Use the same task and settings to resume it, or choose another folder with --out"
            )

    def other_defaults(self, method: str, asked: Self) -> list[str]:
        own = self.method_settings.get(method, asked.method_settings[method])
        return list(_differences(own, asked.method_settings[method], method))

    def check_has(self, method: str | None, run: int | None = None) -> None:
        if method not in (None, *self.methods):
            raise DeapctaError(f"the study has no method {method}. It has {', '.join(self.methods)}")
        if run is not None and run >= self.runs:
            raise DeapctaError(f"the study has no run {run}. Its runs are 0 to {self.runs - 1}")

    def _fixed(self) -> dict[str, Any]:
        fixed = self.model_dump(mode="json", include=set(FIXED))
        fixed["task"] = {key: value for key, value in fixed["task"].items() if key not in LABELS}
        return {name: value for name, value in fixed.items() if value is not None or name not in NEW_IN_FORMAT_2}


def _differences(stored: Any, asked: Any, field: str = "") -> Iterator[str]:
    if isinstance(stored, dict) and isinstance(asked, dict):
        for key in {**stored, **asked}:
            yield from _differences(stored.get(key), asked.get(key), f"{field}.{key}".lstrip("."))
    elif isinstance(stored, list) and isinstance(asked, list) and len(stored) == len(asked):
        for index, pair in enumerate(zip(stored, asked, strict=True)):
            yield from _differences(*pair, f"{field}[{index}]")
    elif stored != asked:
        yield f"its {field} is {stored!s:.40}, not {asked!s:.40}"
