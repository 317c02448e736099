"""A study's report: figures, tables and a page."""

import io
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from deapcta.core.errors import DeapctaError
from deapcta.core.files import folder_name, replacing
from deapcta.reports import figures, statistics
from deapcta.reports.champions import champion_figures
from deapcta.reports.curves import MethodCurves, gather, logged_columns
from deapcta.reports.ownership import PAGE, check_replaces_nothing_else, files_of_report
from deapcta.reports.page import Contents, as_page, as_text
from deapcta.reports.style import theme
from deapcta.studies.archives import load_study
from deapcta.studies.results import RunResult, Study
from deapcta.studies.settings import Settings
from deapcta.studies.storage.arrays import DamagedError


def write_report(
    study: Study | str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    methods: Sequence[str] | None = None,
) -> str:
    """Write a study's figures, tables and page. This is `deapcta report`.

    Args:
        study: a study, or its folder or archive. It may still be running.
        out: the folder to write in. By default it is `report` in the study's folder or, for some of the
            methods, a folder in that.
        methods: only these, in this order.

    Returns:
        The tables as text.

    Raises:
        DeapctaError: if there are no results, or a file that is not from a report would be replaced. If a
            run is damaged, the report is first written from the others.
    """
    study = load_study(study)
    chosen = tuple(dict.fromkeys(map(study.label, methods or study.settings.methods)))
    settings, damage = study.settings.model_copy(update={"methods": chosen}), list[DamagedError]()
    folder = Path(
        out or study.report_folder / ("" if chosen == study.settings.methods else folder_name("-".join(chosen)))
    )

    def whole_runs() -> Iterator[RunResult]:
        for label in settings.methods:
            try:
                yield from study.runs(label)
            except DamagedError as error:
                damage.append(error)

    found = gather(whole_runs(), settings, study.sampled_generations())
    if not found:
        raise damage[0] if damage else DeapctaError(f"{study.path} has no results yet")
    shortfall = list(_shortfall(found, settings))
    contents = Contents([*map(str, damage), *shortfall, *_luck(study)], _tables(found, settings), {})
    files: dict[str, bytes] = {}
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
            files |= {f"{name}.png": contents.images[name], f"{name}.pdf": _rendered(figure, "pdf")}
    files |= {f"{name}.csv": table.to_csv(index=False).encode() for name, table in contents.tables.items()}
    # The page comes first, as it is the record of which files are the report's.
    _replace_report(folder, {PAGE: as_page(contents, settings).encode()} | files, study.owns(folder))
    if damage:
        raise DamagedError(f"{'. '.join(map(str, damage))}. The report in {folder} leaves it out")
    return f"{as_text(contents)}\n\nFigure: {folder / 'performance.png'}\nReport: {folder / 'report.html'}"


def _shortfall(methods: list[MethodCurves], settings: Settings) -> Iterator[str]:
    finished = sum((~np.isnan(curves.columns["best"][:, -1])).sum() for curves in methods)
    if finished < (planned := len(settings.methods) * settings.runs):
        yield (
            f"The study is unfinished: {finished} of {planned} runs are complete. "
            "A method's median stops where its shortest run does."
        )


def _luck(study: Study) -> Iterator[str]:
    robot = study.settings.task.get("robot") or {}
    if study.settings.format == 1 and (robot.get("sensor_noise") or robot.get("motor_noise")):
        yield "The task is noisy, and each best is a single evaluation, which may be luck. Redo the study to be sure."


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
        figures.mechanism: any(np.isfinite(curves.columns["behavioural_diversity"]).any() for curves in methods),
        figures.metrics: bool(logged_columns(methods, settings)),
        figures.subgoals: bool(settings.subgoals),
    }
    return {draw.__name__: draw(methods, settings) for draw, wanted in applies.items() if wanted}


def _rendered(figure: Figure, kind: str) -> bytes:
    figure.savefig(buffer := io.BytesIO(), format=kind, metadata={"CreationDate": None} if kind == "pdf" else None)
    return buffer.getvalue()


def _replace_report(folder: Path, files: dict[str, bytes], is_studys_own: bool) -> None:
    if not is_studys_own:
        check_replaces_nothing_else(folder, set(files))
    folder.mkdir(parents=True, exist_ok=True)
    for outdated in files_of_report(folder) - set(files):
        (folder / outdated).unlink(missing_ok=True)
    for name, data in files.items():
        with replacing(folder / name) as file:
            file.write(data)
