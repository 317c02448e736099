"""What comparing only the steps that were run, and thresholds from data, change on Gymnasium's control tasks.

python experiments/continuous_control.py        (first: pip install "gymnasium[box2d,mujoco]")
"""

from pathlib import Path

import click
import numpy as np
import pandas as pd
from scipy import stats

import deapcta

MOST_STEPS = {"LunarLander-v3": 300, "Hopper-v5": 300, "BipedalWalker-v3": 100}
SETTINGS = {
    "padded, fixed thresholds": {"padded": True, "input_thresholds": 0},
    "steps run, fixed thresholds": {"input_thresholds": 0},
    "steps run, thresholds from data": {},
}
ALMOST_ALWAYS = 0.99


def generation_zero(problem, population):
    toolbox = deapcta.make_toolbox(problem, "bdo", seed=1)
    deapcta.evaluate(individuals := toolbox.population(n=population), toolbox)
    group = deapcta.Group(individuals)
    words, lengths, inputs, _ = group.bits
    share_on = np.bitwise_count(words[:, :inputs]).sum(axis=(0, 2, 3)) / lengths.sum()
    return {
        "rank correlation of diversity and length": stats.spearmanr(deapcta.BDO().diversity(group), lengths[:, 0])[0],
        "almost constant inputs": f"{(np.maximum(share_on, 1 - share_on) > ALMOST_ALWAYS).sum()} of {inputs}",
    }


@click.command(help=__doc__)
@click.option("--out", type=click.Path(path_type=Path), default="results/continuous-control", show_default=True)
@click.option("--runs", default=10, show_default=True)
@click.option("--generations", default=25, show_default=True)
@click.option("--population", default=24, show_default=True)
@click.option("--workers", type=int)
def main(out, **options):
    rows = []
    for environment, steps in MOST_STEPS.items():
        returns = []
        for number, (name, settings) in enumerate(SETTINGS.items()):
            problem = deapcta.GymProblem(environment, episode_seed=0, max_episode_steps=steps, **settings)
            study = deapcta.run_study(problem, out / f"{environment}-{number}", methods="bdo", quiet=True, **options)
            returns.append([run.checkpoint.best for run in study.runs()])
            row = {"environment": environment, "traces": name} | generation_zero(problem, 200)
            row["median best return"] = np.median(returns[-1])
            rows.append(row | {"Mann-Whitney p against the first": stats.mannwhitneyu(returns[0], returns[-1])[1]})
    click.echo(pd.DataFrame(rows).round(2).to_string(index=False))


if __name__ == "__main__":
    main()
