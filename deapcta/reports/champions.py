"""Pictures of a study's champions."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from deapcta.core.files import replacing
from deapcta.core.graphs import Graph
from deapcta.reports.arena import path_of, paths_figure
from deapcta.reports.replay import write_animation
from deapcta.reports.style import theme, wrapped
from deapcta.reports.wiring import networks_figure
from deapcta.simulation.scoring import score
from deapcta.studies.results import RunResult, Study


def _title(result: RunResult, performance: float) -> str:
    return f"{wrapped(result.method)}, run {result.run}: {performance:.3g}"


def champion_figures(study: Study, champions: list[RunResult]) -> dict[str, Figure]:
    simulator = study.simulator()
    titled = {_title(result, result.checkpoint.best): result.checkpoint for result in champions}
    paths: dict[str, Any] = {
        title: list(map(path_of, simulator.watch(best.champion, best.champion_seed))) for title, best in titled.items()
    }
    figures = {"paths": paths_figure(simulator.task, paths)}
    if simulator.task.network.kind == "graph":
        graphs = {title: Graph.from_vector(best.champion) for title, best in titled.items()}
        figures["networks"] = networks_figure(simulator.task, graphs)
    return figures


def write_replay(study: Study, result: RunResult, path: Path, engine: str | None = None, frames: int = 400) -> float:
    """Animate a run's champion to the GIF `path`, and draw its paths in a PNG beside it. Returns its score."""
    simulator, best = study.simulator(engine), result.checkpoint
    task, trials = simulator.task, simulator.watch(best.champion, best.champion_seed)
    performance = float(score(task, np.array([[states[-1] for states in trials]]))[0][0])
    title, hidden = (f"{task.name}: {_title(result, performance)}", len(simulator.controller(best.champion).marks))
    path.parent.mkdir(parents=True, exist_ok=True)
    with theme():
        with replacing(path) as file:
            write_animation(file, task, trials, hidden, title, frames)
        with replacing(path.with_suffix(".png")) as file:
            paths_figure(task, {title: list(map(path_of, trials))}).savefig(file, format="png")
    return performance
