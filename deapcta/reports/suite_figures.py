"""The figures over many tasks. Each `draw` function fills one axes."""

from collections.abc import Sequence
from textwrap import fill

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, FuncFormatter, LogLocator, NullFormatter

from deapcta.reports import aggregates
from deapcta.reports.aggregates import INTERVAL, LEVELS
from deapcta.reports.pooling import Condition, Pool, by_task
from deapcta.reports.statistics import median_interval
from deapcta.reports.style import colour, new_figure, panels_for, pen, wrapped

MOST_PANELS = 24
MOST_BANDS = 5  # with more methods, bands would hide the lines
MARKERS = "osD^"


def _draw_intervals(axes: Axes, pooled: Pool, table: pd.DataFrame, column: str) -> None:
    names = list(pooled.names.values())
    for name, value, low, high in table[["method", column, *INTERVAL]].itertuples(index=False):
        row = names.index(name)
        axes.plot([low, high], [row, row], color=colour(row), linewidth=7, alpha=0.45, solid_capstyle="butt")
        axes.plot(value, row, "o", color=colour(row), markersize=5)
    axes.set_yticks(range(len(names)), map(wrapped, names))
    axes.set_ylim(len(names) - 0.5, -0.5)


def draw_scores(axes: Axes, pooled: Pool, table: pd.DataFrame) -> None:
    _draw_intervals(axes, pooled, table, "interquartile mean")
    axes.set(xlabel="Interquartile mean\nof normalised scores", xlim=(-0.03, 1.03))


def draw_improvement(axes: Axes, pooled: Pool, table: pd.DataFrame) -> None:
    baseline = pooled.names[pooled.baseline]
    own = table[table["method"] == baseline]
    flipped = {"method": own["against"], "chance": 1 - own["chance"]}
    flipped |= {end: 1 - own[other] for end, other in zip(INTERVAL, INTERVAL[::-1], strict=True)}
    _draw_intervals(axes, pooled, pd.concat([table[table["against"] == baseline], pd.DataFrame(flipped)]), "chance")
    axes.axvline(0.5, color="0.6", linewidth=1, zorder=0)
    axes.set(xlabel=f"Chance that a run\nbeats one of {wrapped(baseline)}", xlim=(-0.03, 1.03))


def draw_speed_up(axes: Axes, pooled: Pool, table: pd.DataFrame) -> None:
    _draw_intervals(axes, pooled, table, "speed-up")
    axes.axvline(1, color="0.6", linewidth=1, zorder=0)
    label = f"Times fewer evaluations to solve\nthan {wrapped(pooled.names[pooled.baseline])}"
    if (fewest := min(table["conditions"], default=0)) < len(pooled.shared):
        most = max(table["conditions"], default=0)
        label += f"\n(on the {f'{fewest} to ' * (fewest < most)}{most} that either solves)"
    axes.set(xlabel=label, xscale="log")
    low, high = axes.get_xlim()
    axes.set_xlim(min(low, 0.45), max(high, 2.2))
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 100 else (1,)))
    axes.xaxis.set(major_formatter=FuncFormatter(lambda value, _: f"{value:g}"), minor_formatter=NullFormatter())


def draw_profiles(axes: Axes, pooled: Pool) -> None:
    for index, (method, name) in enumerate(pooled.names.items()):
        shares, low, high = aggregates.profile(pooled.shared, method)
        axes.plot(LEVELS, shares, label=wrapped(name), **pen(index))
        if len(pooled.names) <= MOST_BANDS:
            axes.fill_between(LEVELS, low, high, color=colour(index), alpha=0.15, linewidth=0)
    axes.set(xlabel="Normalised score", ylabel="Share of runs that reach it", ylim=(-0.03, 1.03))


def draw_curves(axes: Axes, pooled: Pool, conditions: Sequence[Condition]) -> None:
    """The median best by evaluations, over these conditions of one task."""
    spent = [condition.settings.evaluations(condition.generations) for condition in conditions]
    first, last = max(own[0] for own in spent), min(own[-1] for own in spent)
    points = np.unique([first, *(point for point in spent[0] if first <= point <= last), max(first, last)])
    for index, (method, name) in enumerate(pooled.names.items()):
        if all(method in condition.runs for condition in conditions):
            columns = [np.searchsorted(own, points, "right") - 1 for own in spent]
            best = np.concatenate([one.best(method)[:, at] for one, at in zip(conditions, columns, strict=True)])
            marker = "o" if len(points) == 1 else None
            axes.plot(points, np.median(best, axis=0), label=wrapped(name), marker=marker, **pen(index))
            if len(pooled.names) <= MOST_BANDS:
                axes.fill_between(points, *median_interval(best), color=colour(index), alpha=0.15, linewidth=0)
    settings = conditions[0].settings
    title = conditions[0].label if len(conditions) == 1 else f"{settings.name}, over {len(conditions)} settings"
    axes.set_title(fill(title, 36), fontsize="medium")
    axes.set(xlabel="Evaluations", ylabel="Median best" + " (lower is better)" * (settings.sign < 0))
    if points[-1] > 10 * points[0]:
        axes.set_xscale("log")
    else:
        axes.locator_params("x", nbins=4)
    axes.xaxis.set(major_formatter=EngFormatter(sep=""), minor_formatter=NullFormatter())


def draw_effect(axes: Axes, pooled: Pool, table: pd.DataFrame) -> None:
    """`table` has the effects of one setting."""
    values, names = list(dict.fromkeys(table["value"])), list(pooled.names.values())
    methods = list(dict.fromkeys(table["method"]))
    for order, name in enumerate(methods):
        own = table[table["method"] == name]
        style = pen(names.index(name)) if name in names else {"color": "0.4"}
        places = np.array(list(map(values.index, own["value"]))) + 0.4 * ((order + 0.5) / len(methods) - 0.5)
        axes.plot(
            places, own["interquartile mean"], marker=MARKERS[order % 4], markersize=4, label=wrapped(name), **style
        )
        axes.vlines(places, *own[INTERVAL].to_numpy().T, color=style["color"], alpha=0.45, linewidth=2)
    is_crowded = sum(map(len, values)) > 24
    axes.set_xticks(range(len(values)), [value[:20] for value in values], rotation=45 * is_crowded)
    axes.set(xlabel=table["setting"].iloc[0], ylabel="Interquartile mean", xlim=(-0.5, len(values) - 0.5))


def _with_legend(figure: Figure, pooled: Pool) -> Figure:
    handles = [Line2D([], [], **pen(index)) for index in range(len(pooled.names))]
    figure.legend(handles, map(wrapped, pooled.names.values()), loc="outside right center")
    lines = sum(wrapped(name).count("\n") + 1 for name in pooled.names.values())
    figure.set_size_inches(figure.get_figwidth() + 1, max(figure.get_figheight(), 0.24 * lines + 0.5))
    return figure


def overview(pooled: Pool, tables: dict[str, pd.DataFrame]) -> Figure:
    drawn = {"scores": draw_scores, "improvement": draw_improvement, "speedup": draw_speed_up}
    drawn = {name: draw for name, draw in drawn.items() if name in tables}
    figure = new_figure(1.8 + 3.2 * len(drawn), 1.4 + 0.4 * len(pooled.names))
    for axes, (name, draw) in zip(
        figure.subplots(1, len(drawn), sharey=True, squeeze=False).flat, drawn.items(), strict=True
    ):
        draw(axes, pooled, tables[name])
    figure.suptitle(f"{extent(pooled)}, with 95% intervals", fontsize="medium")
    return figure


def extent(pooled: Pool) -> str:
    tasks, conditions = len(by_task(pooled.shared)), len(pooled.shared)
    return f"Over {tasks} task{'s' * (tasks > 1)}" + f" in {conditions} conditions" * (conditions > tasks)


def profiles(pooled: Pool) -> Figure:
    draw_profiles(axes := (figure := new_figure(7, 4)).subplots(), pooled)
    axes.set_title(extent(pooled), fontsize="medium")
    return _with_legend(figure, pooled)


def pairs(pooled: Pool, table: pd.DataFrame) -> Figure:
    names = list(pooled.names.values())
    chances = pd.DataFrame(np.nan, names, names)
    for one, other, chance in table[["method", "against", "chance"]].itertuples(index=False):
        chances.loc[one, other], chances.loc[other, one] = chance, 1 - chance
    axes = (figure := new_figure(2.5 + 0.55 * len(names), 2.2 + 0.4 * len(names))).subplots()
    sns.heatmap(chances, vmin=0, vmax=1, cmap="RdBu", annot=True, fmt=".2f", cbar=False, ax=axes)
    axes.tick_params("y", rotation=0)
    axes.set_title("Chance that the row\nbeats the column", fontsize="medium")
    return figure


def tasks(pooled: Pool) -> Figure:
    is_few = len(pooled.conditions) <= MOST_PANELS
    groups = [[one] for one in pooled.conditions] if is_few else list(by_task(pooled.conditions).values())
    figure, panels = panels_for(len(groups), 2.8)
    for axes, conditions in zip(panels, groups, strict=True):
        draw_curves(axes, pooled, conditions)
    return _with_legend(figure, pooled)


def settings(pooled: Pool, table: pd.DataFrame) -> Figure:
    swept = list(dict.fromkeys(table["setting"]))[:MOST_PANELS]
    figure, panels = panels_for(len(swept), 3.2, sharey=True)
    for axes, setting in zip(panels, swept, strict=True):
        draw_effect(axes, pooled, table[table["setting"] == setting])
        if setting.rpartition(".")[0] in {method.partition(":")[0] for method in pooled.names}:
            axes.legend()  # its line joins several methods
    return _with_legend(figure, pooled) if table["method"].isin(pooled.names.values()).any() else figure
