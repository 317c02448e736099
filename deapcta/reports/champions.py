"""Pictures of a study's champions."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from deapcta.core.files import replacing
from deapcta.core.graphs import Graph
from deapcta.reports.arena import paths_figure, states_figure
from deapcta.reports.replay import MARK, write_animation
from deapcta.reports.style import theme, wrapped
from deapcta.reports.wiring import networks_figure
from deapcta.studies.results import RunResult, Study


def _title(result: RunResult, performance: float) -> str:
    return f"{wrapped(result.method)}, run {result.run}, generation {result.found_at}\nscores {performance:.3g}"


def champion_figures(study: Study, champions: list[RunResult]) -> dict[str, Figure]:
    task, titled = study.task, {_title(result, result.checkpoint.best): result for result in champions}
    figures, paths = {}, {title: study.paths(result) for title, result in titled.items()}
    if all(paths.values()):
        figures["paths"] = paths_figure(task, paths, [result.checkpoint.champion_seed for result in titled.values()])
        figures["paths"].suptitle(f"{task.name}: each method's best champion")
    if task.network.kind == "graph":
        graphs = {title: Graph.from_vector(result.checkpoint.champion) for title, result in titled.items()}
        figures["networks"] = networks_figure(task, graphs)
    return figures


def write_replay(
    study: Study, result: RunResult, animation: Path, picture: Path, engine: str | None = None, frames: int = 400
) -> float:
    """Animate a run's champion in a GIF, and draw its paths, or else its states, in a PNG. Returns its score."""
    simulator, best = study.simulator(engine), result.checkpoint
    task, trials = simulator.task, simulator.watch(best.champion, best.champion_seed)
    performance = float(task.rules.score(np.array([[states[-1] for states in trials]]))[0][0])
    title, hidden = (f"{task.name}: {_title(result, performance)}", len(simulator.controller(best.champion).marks))
    trials = list(map(task.rules.until_decided, trials))
    animation.parent.mkdir(parents=True, exist_ok=True)
    with theme():
        with replacing(animation) as file:
            write_animation(file, task, trials, hidden, title, frames)
        with replacing(picture) as file:
            paths = [path for states in trials if (path := task.rules.path(states)) is not None]
            seeds = [best.champion_seed]
            figure = paths_figure(task, {title: paths}, seeds) if paths else states_figure(task, trials, title)
            figure.savefig(file, format="png", metadata={"Comment": MARK})
    return performance
