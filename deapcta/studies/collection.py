"""Several studies as one thing: a suite's folder, or any that are named together."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from deapcta.core.errors import DeapctaError
from deapcta.core.lookup import displayed
from deapcta.studies.archives import load_study
from deapcta.studies.results import Study

if TYPE_CHECKING:
    import pandas as pd

SUITE_MARK = "suite.json"


class Suite:
    """The studies in a suite's folder, from `run_suite` or `load_suite`.

    Args:
        path: the folder.
        opened: any of its studies that are open already.

    Attributes:
        studies: by the name of each one's folder.
    """

    def __init__(self, path: str | os.PathLike[str], opened: Sequence[Study] = ()) -> None:
        self.path, known = Path(path), {study.path.name: study for study in opened}
        if not (self.path / SUITE_MARK).exists():
            raise DeapctaError(f"{self.path} holds no suite: it has no {SUITE_MARK}")
        names = sorted(file.parent.name for file in self.path.glob("*/study.json"))
        self.studies = {name: known.get(name) or Study(self.path / name) for name in names}

    def dataframe(self) -> "pd.DataFrame":
        """Each study's table, with its name in the column `study`."""
        import pandas as pd

        tables = {name: study.dataframe() for name, study in self.studies.items() if study.progress()}
        if not tables:
            raise DeapctaError(f"{self.path} has no results yet")
        return pd.concat(tables, names=["study"]).reset_index("study").reset_index(drop=True)

    def _repr_html_(self) -> str:
        return displayed("suite_as_html", self)


type Results = Study | Suite | str | os.PathLike[str]


def load_suite(path: Suite | str | os.PathLike[str]) -> Suite:
    """Open a suite, which may still be running.

    Args:
        path: its folder. A suite that is already open is returned as it is.

    Raises:
        DeapctaError: if there is no suite there.
    """
    return path if isinstance(path, Suite) else Suite(path)


def is_suite(results: Results) -> bool:
    return isinstance(results, Suite) or (not isinstance(results, Study) and Path(results, SUITE_MARK).exists())


def as_list(results: Results | Iterable[Results]) -> list[Results]:
    return [results] if isinstance(results, Study | Suite | str | os.PathLike) else list(results)


def studies_in(results: Results | Iterable[Results]) -> Iterator[Study]:
    for one in as_list(results):
        yield from load_suite(one).studies.values() if is_suite(one) else [load_study(one)]  # type: ignore[arg-type]
