"""Pictures of a study's champions."""

import io
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from matplotlib.figure import Figure

from deapcta.core.files import replacing
from deapcta.core.graphs import Graph
from deapcta.reports.arena import paths_figure, states_figure
from deapcta.reports.replay import MARK, write_animation
from deapcta.reports.style import theme, wrapped
from deapcta.reports.wiring import networks_figure
from deapcta.studies.results import RunResult, Study


def _title(result: RunResult, performance: float, name: str = "") -> str:
    scores = f"scores {performance:.3g}" + (" on average" if name else " this time") * result.is_noisy
    return f"{wrapped(name or result.method)}, run {result.run}, generation {result.found_at}\n{scores}"


def champion_figures(study: Study, champions: dict[str, RunResult]) -> dict[str, Figure]:
    task, titled = study.task, {_title(one, one.checkpoint.best, name): one for name, one in champions.items()}
    figures, paths = {}, {title: study.paths(result) for title, result in titled.items()}
    if all(paths.values()):
        figures["paths"] = paths_figure(task, paths, [result.checkpoint.champion_seed for result in titled.values()])
        figures["paths"].suptitle(f"{task.name}: each method's best champion")
    if task.network.kind == "graph":
        graphs = {title: Graph.from_vector(result.checkpoint.champion) for title, result in titled.items()}
        figures["networks"] = networks_figure(task, graphs)
    return figures


def animate(
    study: Study, result: RunResult, file: BinaryIO, engine: str | None, frames: int
) -> tuple[list[Any], float, str]:
    """Write a GIF of a run's champion. Returns its trials, its score and their title."""
    simulator, best = study.simulator(engine), result.checkpoint
    task, trials = simulator.task, simulator.watch(best.champion, best.champion_seed)
    performance = float(task.rules.score(np.array([[states[-1] for states in trials]]))[0][0])
    title, hidden = f"{task.name}: {_title(result, performance)}", len(simulator.controller(best.champion).marks)
    trials = list(map(task.rules.until_decided, trials))
    with theme():
        write_animation(file, task, trials, hidden, title, frames)
    return trials, performance, title


def write_replay(
    study: Study, result: RunResult, animation: Path, picture: Path, engine: str | None = None, frames: int = 400
) -> float:
    """Animate a run's champion in a GIF, and draw its paths, or else its states, in a PNG. Returns its score."""
    trials, performance, title = animate(study, result, gif := io.BytesIO(), engine, frames)
    task, seeds = study.task, [result.checkpoint.champion_seed]
    animation.parent.mkdir(parents=True, exist_ok=True)
    with replacing(animation) as file:
        file.write(gif.getvalue())
    with theme(), replacing(picture) as file:
        paths = [path for states in trials if (path := task.rules.path(states)) is not None]
        figure = paths_figure(task, {title: paths}, seeds) if paths else states_figure(task, trials, title)
        figure.savefig(file, format="png", metadata={"Comment": MARK})
    return performance
