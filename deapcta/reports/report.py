"""A study's report: figures, tables and a page."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from deapcta.core.errors import DeapctaError
from deapcta.core.files import folder_name
from deapcta.reports import figures, statistics
from deapcta.reports.champions import champion_figures
from deapcta.reports.curves import MethodCurves, gather, logged_columns
from deapcta.reports.exploration import exploration_figures
from deapcta.reports.generalisation import held_out_rows
from deapcta.reports.page import Contents, as_page
from deapcta.reports.pooling import listed, pool
from deapcta.reports.publishing import Report, publish
from deapcta.reports.style import theme
from deapcta.reports.suite_report import write_suite_report
from deapcta.studies.collection import Results, as_list, is_suite, studies_in
from deapcta.studies.results import RunResult, Study
from deapcta.studies.settings import Settings
from deapcta.studies.storage.arrays import DamagedError


def write_report(
    study: Results | Iterable[Results],
    out: str | os.PathLike[str] | None = None,
    methods: str | Sequence[str] | None = None,
    *,
    names: Mapping[str, str] | None = None,
    baseline: str | None = None,
    simulate: bool = True,
) -> Report:
    """Write figures, tables and a page. This is `deapcta report`.

    Args:
        study: a study, a suite or an archive, or its path, or a list of them for one report over all.
            They may still be running.
        out: the folder to write in. By default it is `report` in the study's or the suite's folder or, for some of the
            methods, a folder in that. For a list it is `results/combined-report`.
        methods: only these, in this order.
        names: for legends and tables, by method.
        baseline: what speed-ups are measured against: by default `fitness`, or else the last method. With it, even one
            study gets the report that is made for many.
        simulate: whether to run held-out trials, and to evolve early generations again for their pictures.

    Returns:
        The main tables as text, with its `folder` and all its `tables`. A notebook shows it as the page.

    Raises:
        DeapctaError: if there are no results, two studies contradict each other, or a file that is not from a report
            would be replaced. If a run is damaged, the report is first written from the others.
    """
    results, methods = as_list(study), listed(methods)
    if len(results) == 1 and not is_suite(results[0]) and not baseline:
        return _write_study_report(next(studies_in(results)), out, methods, names or {}, simulate)
    pooled, own = pool(list(studies_in(results)), methods, names, baseline), None
    if len(results) == 1 and (path := Path(getattr(results[0], "path", results[0]))).is_dir():  # type: ignore[arg-type]
        own = path / "report"
    parts = [*(pooled.names if methods else ()), *(["against", pooled.baseline] if baseline else ())]
    folder = Path(out or (own or Path("results/combined-report")) / (folder_name("-".join(parts)) if parts else ""))
    return write_suite_report(pooled, folder, bool(own and folder.resolve().is_relative_to(own.resolve())), simulate)


def _write_study_report(
    study: Study,
    out: str | os.PathLike[str] | None,
    methods: Sequence[str] | None,
    names: Mapping[str, str],
    simulate: bool,
) -> Report:
    names = {study.label(method): name for method, name in names.items()}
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
    found = [replace(curves, label=names.get(curves.label, curves.label)) for curves in found]
    if len({curves.label for curves in found}) < len(found):
        raise DeapctaError("two methods would have one name")
    shortfall = list(_shortfall(found, settings))
    contents = Contents([*map(str, damage), *shortfall, *_luck(study)], _tables(found, settings), {})
    with theme():
        drawn = _figures(found, settings)
        try:
            if settings.is_robot_task:
                drawn |= champion_figures(study, {curves.label: curves.champion for curves in found})
            if simulate and (rows := held_out_rows([study], {curves.label: curves.checkpoints for curves in found})):
                contents.tables["generalisation"] = pd.DataFrame(rows)
            if simulate and settings.is_robot_task:
                drawn |= exploration_figures(study, {one.label: next(study.runs(one.champion.method)) for one in found})
        except DeapctaError as error:
            contents.notes.append(f"The champions are not drawn or tested: {error}.")
        caution = "unfinished study" * bool(shortfall)
        report = publish(contents, drawn, lambda: as_page(contents, settings), folder, study.owns(folder), caution)
    if damage:
        raise DamagedError(f"{'. '.join(map(str, damage))}. The report in {folder} leaves it out")
    return report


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
