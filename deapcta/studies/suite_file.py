"""A suite in a TOML file, where each task may have a budget of its own."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from deapcta.core.errors import explain
from deapcta.core.fields import dotted, nested
from deapcta.core.files import read_toml


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid")

    methods: str | list[str] | None = None
    runs: int | None = None
    generations: int | None = None
    population: int | None = None
    seed: int | None = None
    cells: int | None = None
    keep_going: bool | None = None
    engine: Literal["kinematic", "box2d", "python"] | None = None
    network: Literal["elman", "graph", "mlp"] | None = None
    changes: dict[str, Any] = Field({}, alias="set")
    sweep: dict[str, Any] = {}

    def given(self) -> dict[str, Any]:
        """As `run_suite` takes them."""
        options = self.model_dump(include=set(Options.model_fields), exclude_none=True)
        return options | {"changes": nested(dotted(self.changes)), "sweep": dotted(self.sweep)}


def _by_name(tasks: Any) -> Any:
    return {str(task): {} for task in tasks} if isinstance(tasks, list) else tasks


class SuiteFile(Options):
    tasks: Annotated[dict[str, Options], BeforeValidator(_by_name), Field(min_length=1)]


def is_suite_file(task: object) -> bool:
    is_toml = isinstance(task, str | Path) and str(task).lower().endswith(".toml") and Path(task).is_file()
    return is_toml and "tasks" in read_toml(Path(str(task)))


def read_suite(path: Path) -> list[tuple[str, list[dict[str, Any]]]]:
    """Each task, with the file's options and then its own. A task's file is looked for beside this one."""
    try:
        suite = SuiteFile.model_validate(read_toml(path))
    except ValidationError as error:
        raise explain(error, path) from None
    return [
        (str(path.parent / task) if task.lower().endswith(".toml") else task, [suite.given(), own.given()])
        for task, own in suite.tasks.items()
    ]
