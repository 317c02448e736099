"""The figures that show curves by generation."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from deapcta.core.types import Array
from deapcta.reports.curves import MethodCurves, logged_columns
from deapcta.reports.statistics import allowing_ties, leader, median_interval, share_solved
from deapcta.reports.style import colour, new_figure, panels_for, pen, wrapped
from deapcta.studies.settings import Settings

MECHANISMS = {
    "behavioural_diversity": "Input and output bits that differ",
    "hidden_diversity": "Hidden bits that differ",
    "plateau": "Offspring that act as their parent",
}
METRIC_TITLES = {"coverage": "Share of cells filled", "qd_score": "QD-score"}
MOST_METRICS = 16
POINTS_WHEN_AVERAGED = 150
LONGEST_STRIP_LABEL = 10
STILL_GOING = "in the runs that have not yet stopped"
ASTERISK = (6, 2, 0)


def _line(axes: Axes, generations: Array, values: Array, index: int, **style: object) -> None:
    marker = "o" if len(generations) == 1 else None
    sns.lineplot(
        x=generations,
        y=values,
        ax=axes,
        legend=False,
        estimator=None,
        marker=marker,
        **pen(index),
        **style,
    )
    axes.set_xlabel("Generation")
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))


def _legend(figure: Figure, labels: Iterable[str]) -> None:
    """Made from the pens, since a method may have no line in a panel."""
    handles = [Line2D([], [], label=label, **pen(index)) for index, label in enumerate(labels)]
    figure.legend(handles, [str(line.get_label()) for line in handles], loc="outside right center")


def _labels(methods: list[MethodCurves]) -> list[str]:
    return [wrapped(curves.label) for curves in methods]


def performance(methods: list[MethodCurves], settings: Settings) -> Figure:
    """The 2014 paper's figure: medians, bootstrap bands, and a strip of asterisks."""
    numbers = range(len(methods))
    pairs = list(combinations(numbers, 2)) if len(methods) <= 4 else [(0, other) for other in numbers[1:]]
    is_numbered = max(len(curves.label) for curves in methods) > LONGEST_STRIP_LABEL
    heights = [3.6, 0.24 * len(pairs)] if pairs else [3.6]
    figure = new_figure(9, sum(heights) + 0.8)
    axes, *strips = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights).flat
    labels = []
    for index, curves in enumerate(methods):
        generations = curves.generations[: curves.known]
        labels.append(f"{index + 1}. " * is_numbered + f"{wrapped(curves.label)} (n = {len(curves.best)})")
        _line(axes, generations, np.median(curves.best, axis=0), index)
        axes.fill_between(generations, *median_interval(curves.best), color=colour(index), alpha=0.18, linewidth=0)
    if settings.target is not None:  # so that a median that never moves is seen for what it is
        axes.update_datalim([(0, settings.target)])
        axes.autoscale_view()
    is_noisy = any(curves.champion.is_noisy for curves in methods)
    label = ("The champion's mean on fresh seeds" if is_noisy else "Best performance so far") + " (lower is better)" * (
        settings.sign < 0
    )
    axes.set(title=f"{settings.name}: median and its 95% interval", ylabel=label)
    _legend(figure, labels)
    for strip in strips:
        names = [str(index + 1) if is_numbered else curves.label for index, curves in enumerate(methods)]
        _asterisks(strip, methods, pairs, settings.sign)
        strip.set_yticks(range(len(pairs)), [f"{names[a]} v {names[b]}" for a, b in pairs], fontsize="small")
        axes.set_xlabel("")
    return figure


def _asterisks(strip: Axes, methods: list[MethodCurves], pairs: list[tuple[int, int]], sign: int) -> None:
    for row, (one, other) in enumerate(pairs):
        ahead = leader(methods[one], methods[other], sign)
        for side, index in ((1, one), (-1, other)):
            where = methods[0].generations[np.flatnonzero(ahead == side)]
            strip.plot(where, np.full(len(where), row), linestyle="", marker=ASTERISK, color=colour(index))
    strip.set_ylim(len(pairs) - 0.5, -0.5)
    strip.set_xlabel("Generation\n* Mann-Whitney p < 0.05, uncorrected, in the colour of the method ahead")


def solved(methods: list[MethodCurves], settings: Settings) -> Figure:
    figure = new_figure(8.5, 4)
    axes = figure.subplots()
    for index, curves in enumerate(methods):
        end = curves.generations[-1] if np.isfinite(curves.solved_at).all() else curves.last.max()
        generations = np.unique([0, end, *curves.solved_at[np.isfinite(curves.solved_at)]])
        _line(axes, generations, share_solved(curves, generations), index, drawstyle="steps-post")
    goal = f"pass {settings.milestone:g}" if settings.target is None else f"reach {settings.target:g}"
    axes.set(title=f"{settings.name}: runs that {goal}", ylabel="Share of runs (Kaplan-Meier)", ylim=(-0.03, 1.03))
    _legend(figure, _labels(methods))
    return figure


def _averaged(curves: MethodCurves, name: str) -> tuple[Array, Array]:
    """The mean over the runs that are still going, and over short spans of generations."""
    values = curves.columns.get(name, np.empty((1, 0)))
    known = np.flatnonzero(np.isfinite(values).any(axis=0))
    spans = np.array_split(known, min(len(known), POINTS_WHEN_AVERAGED)) if len(known) else []
    with allowing_ties():
        means = np.nanmean(values, axis=0)
    return np.array([curves.generations[span].mean() for span in spans]), np.array(
        [means[span].mean() for span in spans]
    )


def mechanism(methods: list[MethodCurves], settings: Settings) -> Figure:
    figure = new_figure(12, 3.8)
    panels = figure.subplots(1, len(MECHANISMS), sharex=True)
    for axes, (name, title) in zip(panels, MECHANISMS.items(), strict=True):
        for index, curves in enumerate(methods):
            _line(axes, *_averaged(curves, name), index)
        axes.set(title=title, ylim=(0, max(axes.get_ylim()[1], 0.01)))
    panels[0].set_ylabel("Mean share")
    figure.suptitle(f"{settings.name}: diversity and the novelty plateau, {STILL_GOING}")
    _legend(figure, _labels(methods))
    return figure


def metrics(methods: list[MethodCurves], settings: Settings) -> Figure:
    names = logged_columns(methods, settings)[:MOST_METRICS]
    figure, panels = panels_for(len(names), 3.2, sharex=True)
    figure.set_figwidth(figure.get_figwidth() + 1)
    for axes, name in zip(panels, names, strict=True):
        for index, curves in enumerate(methods):
            _line(axes, *_averaged(curves, name), index)
        axes.set(title=METRIC_TITLES.get(name, name))
    figure.suptitle(f"{settings.name}: means, {STILL_GOING}", fontsize="medium")
    _legend(figure, _labels(methods))
    return figure


def subgoals(methods: list[MethodCurves], settings: Settings) -> Figure:
    """The 2009 paper's figure: the share of the population that reaches each subgoal."""
    figure, panels = panels_for(len(methods), 3.2, sharex=True, sharey=True)
    for axes, curves in zip(panels, methods, strict=True):
        for index, name in enumerate(settings.subgoals):
            _line(axes, *_averaged(curves, f"reached_{name}"), index)
        axes.set(title=wrapped(curves.label), ylabel="Share of the population", ylim=(-0.03, 1.03))
    figure.suptitle(f"{settings.name}: subgoals reached, {STILL_GOING}")
    _legend(figure, [name.replace("_", " ") for name in settings.subgoals])
    return figure
