"""One report over many studies."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from deapcta.core.errors import DeapctaError
from deapcta.reports import aggregates, suite_figures
from deapcta.reports.generalisation import held_out_rows
from deapcta.reports.page import Contents, suite_page
from deapcta.reports.pooling import Pool, by_task
from deapcta.reports.publishing import Report, publish
from deapcta.reports.style import theme
from deapcta.studies.storage.arrays import DamagedError

PRINTED = ("scores", "speedup")


def tables_of(pooled: Pool) -> dict[str, pd.DataFrame]:
    makers = {"scores": aggregates.scores, "speedup": aggregates.speed_up, "improvement": aggregates.improvement}
    tables = {name: make(pooled) for name, make in (makers | {"effects": aggregates.effects}).items() if pooled.shared}
    return {
        name: table for name, table in (tables | {"conditions": aggregates.by_condition(pooled)}).items() if len(table)
    }


def write_suite_report(pooled: Pool, folder: Path, is_own: bool, simulate: bool) -> Report:
    contents = Contents(pooled.notes[:5] + ["And more like these."] * (len(pooled.notes) > 5), tables_of(pooled), {})
    if simulate and (rows := list(_held_out(pooled, contents.notes))):
        contents.tables["generalisation"] = pd.DataFrame(rows)
    tables, drawn = contents.tables, dict[str, Figure]()
    with theme():
        if pooled.shared:
            drawn |= {"overview": suite_figures.overview(pooled, tables), "profiles": suite_figures.profiles(pooled)}
        if pooled.shared and len(pooled.names) > 2:
            drawn["pairs"] = suite_figures.pairs(pooled, tables["improvement"])
        drawn["tasks"] = suite_figures.tasks(pooled)
        if "effects" in tables:
            drawn["settings"] = suite_figures.settings(pooled, tables["effects"])
        studies = {str(study.path.name): study.settings for one in pooled.conditions for study in one.studies}
        title, mark = ", ".join(by_task(pooled.conditions)), "unfinished or unequal studies" * bool(pooled.notes)
        printed = PRINTED if pooled.shared else ("conditions",)
        report = publish(contents, drawn, lambda: suite_page(contents, title, studies), folder, is_own, mark, printed)
    if damage := [error for condition in pooled.conditions for error in condition.damage]:
        raise DamagedError(f"{'. '.join(damage)}. The report in {folder} leaves it out")
    return report


def _held_out(pooled: Pool, notes: list[str]) -> Iterator[dict[str, object]]:
    for condition in pooled.conditions:
        runs = {pooled.names[method]: list(own.values()) for method, own in condition.runs.items()}
        try:
            if any(run.best[-1] != run.last.checkpoint.best for own in runs.values() for run in own):
                raise DeapctaError("some of its champions arose after the common budget")
            champions = {name: [run.last.checkpoint for run in own] for name, own in runs.items()}
            yield from ({"task": condition.label} | row for row in held_out_rows(condition.studies, champions))
        except DeapctaError as error:
            if (note := f"{condition.settings.name} has no held-out scores: {error}.") not in notes:
                notes.append(note)
