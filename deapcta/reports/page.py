"""The report as one self-contained web page."""

import base64
import json
from html import escape
from typing import NamedTuple

import pandas as pd

from deapcta.reports.curves import TABLE_GENERATION
from deapcta.reports.statistics import RESAMPLES
from deapcta.studies.settings import Settings

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; color: #222 }
img { max-width: 100% } section { overflow-x: auto } pre { white-space: pre-wrap; background: #f4f4f4; padding: .7rem }
table { border-collapse: collapse } th, td { padding: .25rem .7rem; text-align: right; border-bottom: 1px solid #ddd }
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


def as_page(contents: Contents, settings: Settings) -> str:
    bodies = {
        name: table.to_html(index=False, na_rep="–", float_format=number, border=0)
        for name, table in contents.tables.items()
    }
    for name, png in contents.images.items():
        bodies[name] = f'<img alt="The {name} figure" src="data:image/png;base64,{base64.b64encode(png).decode()}">'
    sections = (
        f"<section><h2>{name.title()}</h2><p>{CAPTIONS[name]}</p>{body}</section>" for name, body in bodies.items()
    )
    notes = (f'<p class="note">{escape(note)}</p>' for note in contents.notes)
    fields = settings.model_dump(mode="json", exclude={"task", "commands", "digests", "finished"})
    newline = "\n"
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{escape(settings.name)}: deapcta report</title><style>{STYLE}</style>
<h1>{escape(settings.name)}</h1>
<p>{settings.runs} runs of each method, {settings.generations} generations, population {settings.population},
seed {settings.seed}.</p>
{newline.join([*notes, *sections])}
<h2>How it was made</h2>
<pre>{escape(newline.join(settings.commands) or "deapcta.run_study, from Python")}</pre>
<pre>{escape(newline.join(f"{name}: {json.dumps(value)}" for name, value in fields.items()))}</pre>
<details><summary>The task</summary><pre>{escape(json.dumps(settings.task, indent=1))}</pre></details>
</html>
"""
