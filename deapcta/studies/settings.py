"""What defines a study: the contents of its `study.json`."""

import hashlib
import json
from collections.abc import Collection, Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from deapcta.core.errors import DeapctaError

FORMAT = 1
DEFAULT_METHODS = ("cta", "bdo")
MAX_RUNS = 100_000
MAX_GENERATIONS = 100_000_000
MAX_POPULATION = 100_000

# These decide the results. The other settings only say how many of them to compute.
FIXED = ("task", "engine", "population", "seed", "start")
LABELS = ("name", "description")  # a task may be renamed or reworded


def code_key(method: str) -> str:
    return f"method {method}"


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    format: int = FORMAT
    name: str
    task: dict[str, Any]
    is_robot_task: bool
    engine: Literal["kinematic", "box2d"] = "kinematic"
    population: Annotated[int, Field(ge=2, le=MAX_POPULATION)] = 200
    seed: Annotated[int, Field(ge=0)] = 1
    start: str | None = None  # the digest of the genomes that runs start from
    methods: Annotated[tuple[str, ...], Field(min_length=1)] = DEFAULT_METHODS
    method_settings: dict[str, dict[str, str]] = {}  # defaults too, in case they change
    runs: Annotated[int, Field(ge=1, le=MAX_RUNS)] = 10
    generations: Annotated[int, Field(ge=0, le=MAX_GENERATIONS)] = 1000
    keep_going: bool = False
    sign: Literal[1, -1] = 1
    target: float | None = None
    milestone: float | None = None
    subgoals: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    versions: dict[str, str] = {}  # of packages, and of users' methods under `code_key`

    def all_runs(self) -> list[tuple[str, int]]:
        return [(method, run) for method in self.methods for run in range(self.runs)]

    def reaches(self, best: Any, level: float | None) -> Any:
        """Whether `best`, a number or an array, is as good as `level`."""
        return self.sign * best >= (float("inf") if level is None else self.sign * level)

    def stops_at(self, best: Any) -> Any:
        return not self.keep_going and self.reaches(best, self.target)

    def is_done(self, generation: Any, best: Any) -> Any:
        return (generation >= self.generations) | self.stops_at(best)

    @property
    def identity(self) -> str:
        """A digest of the fixed settings. Checkpoints are signed with it."""
        return hashlib.sha256(json.dumps(self._fixed(), sort_keys=True).encode()).hexdigest()[:32]

    def extended_by(self, asked: Self, folder: object) -> Self:
        """These stored settings, grown to cover `asked` too. Nothing that is stored is ever hidden."""
        method_settings = asked.method_settings | self.method_settings
        changed_methods = _differences(method_settings, self.method_settings | asked.method_settings)
        if differences := [*_differences(self._fixed(), asked._fixed()), *changed_methods]:
            raise DeapctaError(
                f"{folder} holds another study, of {self.name}: {'; '.join(differences[:3])}. "
                "Use the same task and settings to resume it, or choose another folder with --out"
            )
        if edited := self.edited_in(asked):
            raise DeapctaError(
                f"the code of {edited[0]} has changed since its runs in {folder} were made. Add --edited redo to run "
                "them again, or --edited keep if the change does not affect them"
            )
        grown = {
            "versions": asked.versions | self.versions,
            "methods": tuple(dict.fromkeys(self.methods + asked.methods)),
            "method_settings": method_settings,
            "runs": max(self.runs, asked.runs),
            "generations": max(self.generations, asked.generations),
            "keep_going": self.keep_going or asked.keep_going,
            "commands": tuple(dict.fromkeys(self.commands + asked.commands)),
        }
        return self.model_copy(update=grown)

    def edited_in(self, asked: Self) -> list[str]:
        """The stored methods that have other code or other defaults in `asked`."""

        def is_edited(method: str) -> bool:
            code = {settings.versions.get(code_key(method)) for settings in (self, asked)} - {None}
            return len(code) > 1 or self.method_settings[method] != asked.method_settings[method]

        return [method for method in asked.methods if method in self.method_settings and is_edited(method)]

    def forgetting(self, methods: Collection[str], defaults_too: bool) -> Self:
        """These settings, with no record of those methods' code."""
        versions = {key: text for key, text in self.versions.items() if key not in map(code_key, methods)}
        kept = {name: known for name, known in self.method_settings.items() if not (defaults_too and name in methods)}
        return self.model_copy(update={"versions": versions, "method_settings": kept})

    def check_has(self, method: str | None, run: int | None = None) -> None:
        if method not in (None, *self.methods):
            raise DeapctaError(f"the study has no method {method}. It has {', '.join(self.methods)}")
        if run is not None and run >= self.runs:
            raise DeapctaError(f"the study has no run {run}. Its runs are 0 to {self.runs - 1}")

    def _fixed(self) -> dict[str, Any]:
        fixed = self.model_dump(mode="json", include=set(FIXED))
        fixed["task"] = {key: value for key, value in fixed["task"].items() if key not in LABELS}
        return fixed


def _differences(stored: Any, asked: Any, field: str = "") -> Iterator[str]:
    if isinstance(stored, dict) and isinstance(asked, dict):
        for key in {**stored, **asked}:
            yield from _differences(stored.get(key), asked.get(key), f"{field}.{key}".lstrip("."))
    elif isinstance(stored, list) and isinstance(asked, list) and len(stored) == len(asked):
        for index, pair in enumerate(zip(stored, asked, strict=True)):
            yield from _differences(*pair, f"{field}[{index}]")
    elif stored != asked:
        yield f"its {field} is {stored!s:.40}, not {asked!s:.40}"
