"""A study's report: figures, tables and a page."""

import io
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from deapcta.core.errors import DeapctaError
from deapcta.core.files import replacing
from deapcta.reports import figures, statistics
from deapcta.reports.champions import champion_figures
from deapcta.reports.curves import MethodCurves, gather
from deapcta.reports.page import Contents, as_page, as_text
from deapcta.reports.style import theme
from deapcta.studies.archives import load_study
from deapcta.studies.folder import DamagedError
from deapcta.studies.results import RunResult, Study
from deapcta.studies.settings import Settings


def write_report(
    study: Study | str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    methods: Sequence[str] | None = None,
) -> str:
    """Write the report into `out`, by default `report` in the study's folder. Returns its tables as text.

    With `methods`, it has those alone, in that order. If a run is damaged, the report is written from the
    others, and then the damage is raised.
    """
    study = load_study(study)
    settings = study.settings.model_copy(update={"methods": tuple(dict.fromkeys(methods or study.settings.methods))})
    folder, damage = Path(out or study.report_folder), list[DamagedError]()

    def whole_runs() -> Iterator[RunResult]:
        for label in settings.methods:
            try:
                yield from study.runs(label)
            except DamagedError as error:
                damage.append(error)

    found = gather(whole_runs(), settings)
    if not found:
        raise damage[0] if damage else DeapctaError(f"{study.path} has no results yet")
    folder.mkdir(parents=True, exist_ok=True)
    shortfall = list(_shortfall(found, settings))
    contents = Contents([*map(str, damage), *shortfall], _tables(found, settings), {})
    with theme():
        drawn = _figures(found, settings)
        try:
            drawn |= champion_figures(study, [curves.champion for curves in found]) if settings.is_robot_task else {}
        except DeapctaError as error:
            contents.notes.append(f"The champions are not drawn: {error}.")
        for name, figure in drawn.items():
            if shortfall:  # a figure travels without its page
                figure.text(0.995, 0.005, "unfinished study", ha="right", va="bottom", fontsize="small", color="0.4")
            figure.draw_without_rendering()
            figure.set_layout_engine(None)  # or each file would lay it out again
            contents.images[name] = _rendered(figure, "png")
            _write(folder / f"{name}.png", contents.images[name])
            _write(folder / f"{name}.pdf", _rendered(figure, "pdf"))
    if folder == study.report_folder and "comparisons" not in contents.tables:  # elsewhere it may be the user's own
        (folder / "comparisons.csv").unlink(missing_ok=True)
    for name, table in contents.tables.items():
        _write(folder / f"{name}.csv", table.to_csv(index=False).encode())
    _write(folder / "report.html", as_page(contents, settings).encode())
    if damage:
        raise DamagedError(f"{'. '.join(map(str, damage))}. The report in {folder} leaves it out")
    return f"{as_text(contents)}\n\nFigure: {folder / 'performance.png'}\nReport: {folder / 'report.html'}"


def _shortfall(methods: list[MethodCurves], settings: Settings) -> Iterator[str]:
    finished = sum(np.isfinite(curves.columns["best"][:, -1]).sum() for curves in methods)
    if finished < (planned := len(settings.methods) * settings.runs):
        yield (
            f"The study is unfinished: {finished} of {planned} runs are complete. "
            "A method's median stops where its shortest run does."
        )


def _tables(methods: list[MethodCurves], settings: Settings) -> dict[str, pd.DataFrame]:
    tables = {"summary": statistics.summary(methods, settings)}
    if settings.milestone is not None:
        tables["milestone"] = statistics.milestones(methods)
    if len(methods) > 1:
        tables["comparisons"] = statistics.comparisons(methods, settings)
    return tables


def _figures(methods: list[MethodCurves], settings: Settings) -> dict[str, Figure]:
    applies = {
        figures.performance: True,
        figures.solved: settings.target is not None or settings.milestone is not None,
        figures.mechanism: np.isfinite(methods[0].columns["behavioural_diversity"]).any(),
        figures.subgoals: bool(settings.subgoals),
    }
    return {draw.__name__: draw(methods, settings) for draw, wanted in applies.items() if wanted}


def _rendered(figure: Figure, kind: str) -> bytes:
    figure.savefig(buffer := io.BytesIO(), format=kind, metadata={"CreationDate": None} if kind == "pdf" else None)
    return buffer.getvalue()


def _write(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)
