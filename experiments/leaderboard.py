"""Rank methods of your own against the stored runs of nine others, on 14 tasks. Only yours are run.

python experiments/leaderboard.py [METHOD ...]
"""

from pathlib import Path

import click
import numpy as np
import pandas as pd

import deapcta
from deapcta.reports.aggregates import INTERVAL, estimate, ratio_of_means
from deapcta.reports.pooling import pool
from deapcta.reports.significance import SIGNIFICANCE, log_rank
from deapcta.reports.suite_report import write_suite_report
from deapcta.studies.suite_file import read_suite

HERE = Path(__file__).parent
SUITE = HERE / "leaderboard.toml"
REUSED = "maze", "balls", "sequenced", "corner"  # the replication has their runs of cta, bdo and fitness
ARCHIVES = [*sorted(HERE.glob("leaderboard/*.npz")), *(HERE / f"results/{task}.npz" for task in REUSED)]
DEVELOPED_ON = "balls", "corner", "maze", "mountain-car", "kheperax-standard"  # for rarity, the rest are held out
RIVALS = {"cta or bdo": ("cta", "bdo"), **{name: (name,) for name in ("aurora", "map-elites", "dns", "novelty")}}


def speed_ups(conditions, method):
    """How many times fewer evaluations `method` needs than each rival. Of two, the better on each task counts."""
    table = {}
    for name, rivals in RIVALS.items():
        column, strata = {}, []
        for condition in conditions:
            spent = {one: condition.evaluations_to_solve(one) for one in (*rivals, method)}
            times = {one: np.minimum(own, condition.budget) for one, own in spent.items()}
            pair = min(rivals, key=lambda rival: times[rival].mean()), method
            p = log_rank(*((times[one], np.isinf(spent[one])) for one in pair))
            if any(np.isfinite(spent[one]).any() for one in pair):
                strata += [times[one] for one in pair]
                column[condition.label] = f"{ratio_of_means(*strata[-2:], axis=0):.2f}{'*' * bool(p < SIGNIFICANCE)}"
        overall = map("{:.2f}".format, estimate(strata, ratio_of_means))
        table[name] = column | dict(zip(["geometric mean", *INTERVAL], overall, strict=True))
    return pd.DataFrame(table, [*(condition.label for condition in conditions), "geometric mean", *INTERVAL]).fillna("")


@click.command(help=__doc__)
@click.argument("methods", nargs=-1)
@click.option("--out", type=click.Path(path_type=Path), default="results/leaderboard", show_default=True)
@click.option("--runs", type=click.IntRange(2), help="Of each of your methods.  [default: 20]")
def main(methods, out, runs):
    try:
        own = deapcta.run_suite(SUITE, out / "own", methods=methods, runs=runs).studies.values() if methods else []
        labels = [method for study in own for method in study.settings.methods]
        stored = read_suite(SUITE)[0][1][0]["methods"].split(",")
        pooled = pool([*own, *map(deapcta.load_study, ARCHIVES)], [*dict.fromkeys([*labels, *stored])])
        pooled.notes.clear()  # they say that some stored runs go on beyond the common budget
        click.echo(write_suite_report(pooled, out / "report", is_own=True, simulate=False))
    except deapcta.DeapctaError as error:
        raise click.ClickException(str(error)) from None
    held_out = [condition for condition in pooled.conditions if condition.label not in DEVELOPED_ON]
    for method in dict.fromkeys(labels or ["rarity"]):
        click.echo(f"\nSpeed-up of {method} on the held-out tasks (*: log-rank p < {SIGNIFICANCE}, uncorrected)")
        click.echo(speed_ups(held_out, method).to_string())


if __name__ == "__main__":
    main()
