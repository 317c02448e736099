"""One look for every picture. Figures are made without pyplot, so no display is needed."""

import re
from contextlib import AbstractContextManager
from typing import Any

import matplotlib as mpl
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

PALETTE = sns.color_palette("colorblind")
COLOURS = [*PALETTE[:3], PALETTE[4], (0.15, 0.15, 0.15), PALETTE[9], PALETTE[3], *PALETTE[5:9]]  # its oranges apart
DASHES = ("-", "--", "-.", ":")
DPI = 130
LONGEST_LINE = 20


def theme() -> AbstractContextManager[None]:
    # Names are the user's text, so a $ in one must not start a formula.
    settings = {**sns.axes_style("ticks"), **sns.plotting_context("notebook", 0.9), "text.parse_math": False}
    return mpl.rc_context(settings | {"axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False})


def new_figure(width: float, height: float, dpi: int = DPI) -> Figure:
    figure = Figure((width, height), dpi, layout="constrained")
    FigureCanvasAgg(figure)
    return figure


def wrapped(label: str) -> str:
    """A long method label, with each setting on a line of its own."""
    return label if len(label) <= LONGEST_LINE else re.sub(r":(?=[^:]*=)", ":\n", label)


def colour(index: int) -> Any:
    return COLOURS[index % len(COLOURS)]


def pen(index: int) -> dict[str, Any]:
    """Methods differ in dashes as well as in colour."""
    return {"color": colour(index), "linestyle": DASHES[index % len(DASHES)]}


def panels_for(count: int, height: float, **shared: Any) -> tuple[Figure, list[Axes]]:
    """A figure with `count` panels, in rows of up to four."""
    rows = -(-count // 4)
    columns = -(-count // rows)
    figure = new_figure(3.7 * columns + 1.2, height * rows + 0.4)
    panels = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for spare in panels[count:]:
        spare.remove()
    return figure, panels[:count]
