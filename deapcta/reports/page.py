"""The report as one self-contained web page."""

import base64
import json
from collections.abc import Iterable, Sequence
from html import escape
from typing import NamedTuple

import pandas as pd

from deapcta.reports.curves import TABLE_GENERATION
from deapcta.reports.ownership import HAS_LATEX
from deapcta.reports.statistics import RESAMPLES
from deapcta.studies.settings import Settings

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; color: #222 }
img { max-width: 100% } section { overflow-x: auto } pre { white-space: pre-wrap; background: #f4f4f4; padding: .7rem }
table { border-collapse: collapse } th, td { padding: .25rem .7rem; text-align: right; border-bottom: 1px solid #ddd }
section:has(tr:nth-child(30)) { max-height: 44rem; overflow-y: auto } th { position: sticky; top: 0; background: white }
.note { background: #fff4d6; padding: .7rem }
"""

CAPTIONS = {
    "summary": """Each method at the last generation that all of its runs have reached, with a bootstrap interval
        for the median. A dash for generations to solve means that fewer than half of the runs did.""",
    "milestone": f"""The first generation past the milestone, over the runs that passed it, and the best at
        generation {TABLE_GENERATION}.""",
    "comparisons": """A is the chance that a run of the method beats a run of the other: by solving sooner or, if
        neither solves, by a better best, however slightly. With no target, to solve is to pass the milestone.
        A has a bootstrap interval, and 0.5 means no difference. The tests are two-sided permutation tests:
        Mann-Whitney on the last best, log-rank on generations to solve, and Welch's t on any milestone table. Each
        column of p-values has Holm's correction across the pairs of methods.""",
    "performance": f"""The median over runs of the best so far, with a 95% bootstrap interval from {RESAMPLES}
        resamples. The asterisks are one test for each generation, and are uncorrected: cite the table above.""",
    "solved": "Unsolved runs are censored at their last generation.",
    "mechanism": "Means over the runs that are still going. Diversity is measured over parents and offspring together.",
    "metrics": """Means over the runs that are still going. Coverage and QD-score count all that a run has evaluated,
        on one grid for all methods. Any other panel is a number that a method or an algorithm logged.""",
    "subgoals": "Means over the runs that are still going.",
    "paths": "Each method's best champion, with a colour for each start. Among lights, a path ends at the last one.",
    "networks": "The network of each method's best champion.",
    "exploration": """The population's places at eight moments of each trial: darker is more often. The early
        generations are evolved again from the seed.""",
    "descriptors": "Over 12 early populations and the last. Of a longer descriptor, the two numbers that vary most.",
    "overview": "The next three tables. An interval comes from resampling the runs within each condition.",
    "scores": """The mean of the middle half of all runs' scores. A run scores 0 at the task's worst first generation,
        and 1 at its target or, with none, at the best that any run reached.""",
    "speedup": """The baseline's mean evaluations to solve, over the method's: a geometric mean over the conditions that
        either solves. An unsolved run counts as its whole budget, which draws the ratio towards 1.""",
    "improvement": """The chance that a run beats one of the other method on the same condition: by solving sooner, or
        else by its score. The intervals are not corrected for the number of pairs.""",
    "pairs": "The same chances, for every pair.",
    "profiles": "A line that is higher everywhere is better at every level. Any bands are 95% intervals.",
    "tasks": "The median over runs of the best so far. With up to five methods, bands are 95% intervals.",
    "settings": """The interquartile mean at each value of a swept setting, over all tasks and other settings.
        A larger population makes more evaluations in as many generations.""",
    "effects": "The same in numbers.",
    "conditions": """Each method at the budget that all runs of a condition have reached. A dash for evaluations to
        solve means that fewer than half of the runs did.""",
    "generalisation": """The champions' mean score in training, and over eight evaluations that no run saw:
        with new random numbers, and each start moved by up to one degree and a twentieth of a radius.""",
}


class Contents(NamedTuple):
    notes: list[str]
    tables: dict[str, pd.DataFrame]
    images: dict[str, bytes]


def number(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"


def as_text(contents: Contents) -> str:
    tables = (table.to_string(index=False, na_rep="-", float_format=number) for table in contents.tables.values())
    return "\n\n".join([*contents.notes, *tables])


def table_tag(table: pd.DataFrame) -> str:
    return table.to_html(index=False, na_rep="–", float_format=number, border=0)


def image_tag(data: bytes, words: str, kind: str = "png") -> str:
    return f'<img alt="{words}" src="data:image/{kind};base64,{base64.b64encode(data).decode()}">'


def as_page(contents: Contents, settings: Settings) -> str:
    fields = settings.model_dump(mode="json", exclude={"task", "commands", "digests", "finished"})
    opening = f"""{settings.runs} runs of each method, {settings.generations} generations,
population {settings.population}, seed {settings.seed}."""
    making = f"""{_listing(settings.commands or ["deapcta.run_study, from Python"])}
{_listing(f"{name}: {json.dumps(value)}" for name, value in fields.items())}
<details><summary>The task</summary>{_listing([json.dumps(settings.task, indent=1)])}</details>"""
    return _page(settings.name, opening, contents, [*contents.tables, *contents.images], making)


def suite_page(contents: Contents, title: str, studies: dict[str, Settings]) -> str:
    commands = dict.fromkeys(command for settings in studies.values() for command in settings.commands)
    lines = (
        f"{name}: {one.runs} runs, {one.generations} generations, seed {one.seed}, {json.dumps(one.versions)}"
        for name, one in studies.items()
    )
    opening = "For one study's paths, diversity and exploration, run <code>deapcta report</code> on its folder."
    making = (
        f"{_listing(commands or ['From Python'])}<details><summary>The studies</summary>{_listing(lines)}</details>"
    )
    order = sorted([*contents.tables, *contents.images], key=list(CAPTIONS).index)
    return _page(title, opening, contents, order, making)


def _listing(lines: Iterable[str]) -> str:
    return "<pre>" + escape("\n".join(lines)) + "</pre>"


def _page(title: str, opening: str, contents: Contents, order: Sequence[str], making: str) -> str:
    bodies = {name: table_tag(table) for name, table in contents.tables.items()}
    bodies |= {name: image_tag(png, f"The {name} figure") for name, png in contents.images.items()}
    sections = (f"<section><h2>{name.title()}</h2><p>{CAPTIONS[name]}</p>{bodies[name]}</section>" for name in order)
    body = "\n".join([*(f'<p class="note">{escape(note)}</p>' for note in contents.notes), *sections])
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{escape(title)}: deapcta report</title><style>{STYLE}</style>{HAS_LATEX}
<h1>{escape(title)}</h1>
<p>{opening}</p>
{body}
<h2>How it was made</h2>
{making}
</html>
"""
