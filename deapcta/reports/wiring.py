"""Drawing a graph network."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch

from deapcta.core.graphs import Graph
from deapcta.reports.style import colour, panels_for
from deapcta.tasks.schema import AnyTask

EXCITES, INHIBITS = colour(0), colour(3)


def networks_figure(task: AnyTask, graphs: dict[str, Graph]) -> Figure:
    figure, panels = panels_for(len(graphs), 4.6)
    for axes, (title, graph) in zip(panels, graphs.items(), strict=True):
        _draw(axes, graph, [*task.input_names, "bias"][: graph.inputs] + list(task.rules.output_names))
        axes.set_title(title, fontsize="medium")
    figure.supxlabel("Blue excites, red inhibits. Grey cannot affect an output.", fontsize="small")
    return figure


def _draw(axes: Axes, graph: Graph, names: list[str]) -> None:
    outputs = graph.targets[: graph.outputs]
    useful = set(outputs)
    while found := {a for (a, b), weight in graph.weights.items() if weight and b in useful} - useful:
        useful |= found
    places = {neuron: (-1.0, 1 - (2 * neuron + 1) / graph.inputs) for neuron in range(graph.inputs)}
    places |= {neuron: (1.0, 0.6 - 0.6 * (2 * row + 1) / graph.outputs) for row, neuron in enumerate(outputs)}
    angles = np.linspace(0, 2 * np.pi, len(graph.hidden), endpoint=False) + 0.3
    places |= {neuron: (0.5 * np.sin(a), 0.85 * np.cos(a)) for neuron, a in zip(graph.hidden, angles, strict=True)}

    for (source, target), weight in graph.weights.items():
        tint = "0.88" if target not in useful or not weight else EXCITES if weight > 0 else INHIBITS
        style: dict[str, Any] = {"color": tint, "zorder": 1 + (target in useful)}
        width, (x, y) = 0.4 + min(abs(weight), 5) / 3, places[source]
        if source == target:
            axes.plot(x, y + 0.06, "o", fillstyle="none", markersize=10, markeredgewidth=width, **style)
        else:
            arrow: dict[str, Any] = {
                "arrowstyle": "-|>",
                "mutation_scale": 8,
                "connectionstyle": "arc3,rad=0.12",
                "shrinkA": 4,
                "shrinkB": 5,
            }
            axes.add_patch(FancyArrowPatch((x, y), places[target], linewidth=width, **arrow, **style))
    for neuron, (x, y) in places.items():
        axes.plot(x, y, "o", color="0.25" if neuron in useful else "0.8", markersize=7, zorder=3)
        if neuron < len(names):
            axes.text(x * 1.08, y, names[neuron], ha="right" if x < 0 else "left", va="center", fontsize="x-small")
    axes.set(xlim=(-1.7, 1.45), ylim=(-1.05, 1.05))
    axes.set_axis_off()
