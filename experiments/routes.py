"""Mouret and Doncieux (2009): the champions of `lights` take the short route, from new starts too.

python experiments/routes.py
"""

from pathlib import Path

import numpy as np
import pandas as pd

import deapcta

SHORT_ROUTE = [0, 4, 5, 6]
NEW_STARTS = np.random.default_rng(1).uniform((30, 30, -180), (570, 570, 180), (20, 3))


def shares(simulator: deapcta.Simulator, champions: list) -> dict[str, float]:
    """Of all trials: those that reach the last light, and those that press no other switch on the way."""
    times = np.array([states[-1]["objects"]["pressed_at"] for one in champions for states in simulator.watch(one)])
    on_the_way = (times >= 0) & (times <= times[:, -1:])
    is_short = (on_the_way == np.isin(range(times.shape[1]), SHORT_ROUTE)).all(axis=1)
    return {"trials": len(times), "arrive": on_the_way[:, -1].mean(), "by the short route": is_short.mean()}


if __name__ == "__main__":
    study, rows = deapcta.load_study(Path(__file__).parent / "results/lights.npz"), []
    tasks = {"own": study.task, "new": study.task.changed(robot={"starts": NEW_STARTS.tolist()})}
    for method in ("subgoals", "descriptor"):
        champions = [result.checkpoint.champion for result in study.runs(method)]
        for starts, task in tasks.items():
            rows.append({"method": method, "starts": starts} | shares(deapcta.Simulator(task), champions))
    print(pd.DataFrame(rows).to_string(index=False, float_format="%.2f"))
