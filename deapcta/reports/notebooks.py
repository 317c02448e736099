"""How tasks, studies and replays show themselves in a notebook."""

import io
import os
from dataclasses import dataclass, field
from html import escape
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from deapcta.core.files import replacing
from deapcta.reports import figures, statistics, suite_figures
from deapcta.reports.arena import task_figure
from deapcta.reports.champions import animate
from deapcta.reports.curves import gather
from deapcta.reports.page import image_tag, table_tag
from deapcta.reports.pooling import pool
from deapcta.reports.publishing import rendered
from deapcta.reports.style import theme
from deapcta.reports.suite_report import tables_of
from deapcta.studies.archives import load_study
from deapcta.studies.collection import Suite
from deapcta.studies.results import Study
from deapcta.studies.rewinding import rewound
from deapcta.tasks.schema import AnyTask


@dataclass(frozen=True)
class Animation:
    """A GIF, which a notebook shows."""

    gif: bytes = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        with replacing(Path(path)) as file:
            file.write(self.gif)

    def _repr_html_(self) -> str:
        return image_tag(self.gif, "The champion, beside its neurons", "gif")


def replay(
    study: Study | str | os.PathLike[str],
    method: str | None = None,
    run: int | None = None,
    *,
    generation: int | None = None,
    frames: int = 100,
) -> Animation:
    """Animate a champion beside its neurons. A notebook shows the result, and its `save(path)` writes a GIF.

    Args:
        study: a study of a robot task or a world, or its folder or archive.
        method, run: by default, those of the best champion.
        generation: the champion as of then. The run is evolved again.
        frames: about how many.

    Raises:
        DeapctaError: if the study has no such run, or has nothing to simulate.
    """
    result = (study := load_study(study)).best_run(method, run)
    animate(
        study, result if generation is None else rewound(study, result, generation), gif := io.BytesIO(), None, frames
    )
    return Animation(gif.getvalue())


def task_as_png(task: AnyTask) -> bytes:
    with theme():
        (figure := task_figure(task)).set_dpi(80)
        return rendered(figure, "png")


def study_as_html(study: Study) -> str:
    if not (methods := gather(study.runs(), study.settings, study.sampled_generations())):
        return f"<p>{escape(str(study.path))} has no results yet.</p>"
    with theme():
        return _shown(statistics.summary(methods, study.settings), figures.performance(methods, study.settings))


def suite_as_html(suite: Suite) -> str:
    tables = tables_of(pooled := pool(list(suite.studies.values())))
    with theme():
        figure = suite_figures.overview(pooled, tables) if pooled.shared else suite_figures.tasks(pooled)
        return "".join(f"<p>{escape(note)}</p>" for note in pooled.notes[:5]) + _shown(
            next(iter(tables.values())), figure
        )


def _shown(table: pd.DataFrame, figure: Figure) -> str:
    figure.set_dpi(90)
    return table_tag(table) + image_tag(rendered(figure, "png"), "The methods' performance")
