"""The stored results are the product's own."""

import runpy

import pandas as pd
import pytest

import deapcta
from tests.toys import ROOT

ARCHIVES = sorted(ROOT.glob("experiments/results/*.npz"))
LEADERBOARD = sorted(ROOT.glob("experiments/leaderboard/*.npz"))
each_archive = pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.stem)


def test_every_task_has_results_and_they_stay_small():
    tasks = {deapcta.load_study(archive).task.name for archive in ARCHIVES}
    assert tasks >= {path.stem for path in ROOT.glob("environments/*.toml")}
    for archives in (ARCHIVES, LEADERBOARD):
        assert sum(archive.stat().st_size for archive in archives) < 10e6


@each_archive
def test_every_champion_gets_its_stored_score_on_the_built_in_task(archive):
    study = deapcta.load_study(archive)
    stored, simulator = [result.checkpoint for result in study.runs()], deapcta.Simulator(study.task.name)
    replayed = simulator([run.champion for run in stored], [run.champion_seed for run in stored])
    assert replayed.performance.tolist() == [run.best for run in stored]


@each_archive
def test_a_fresh_run_begins_as_the_stored_one_did(archive, tmp_path):
    stored = deapcta.load_study(archive)
    task, method = stored.task.name, stored.settings.methods[0]
    tables = [next(stored.runs(method, run)).table() for run in range(2)]
    last = max(8, int(pd.concat(tables).plateau.first_valid_index()))  # an archive only samples the plateau
    fresh = deapcta.run_study(task, tmp_path, methods=method, runs=2, generations=last, workers=1, quiet=True)
    assert fresh.settings.identity == stored.settings.identity
    expected = pd.concat([table[: last + 1] for table in tables], ignore_index=True)
    assert expected.plateau.notna().any()
    pd.testing.assert_frame_equal(fresh.dataframe().where(expected.notna()), expected, check_exact=True)


def test_one_command_draws_every_figure_with_no_simulator(tmp_path, monkeypatch):
    monkeypatch.setattr("deapcta.simulation.simulator.Simulator", None)
    script = runpy.run_path(str(ROOT / "experiments/figures.py"))
    script["main"](["--out", str(tmp_path)], standalone_mode=False)
    for name in script["REPORTS"]:
        assert {"performance", "solved", "mechanism", "paths"} <= {path.stem for path in tmp_path.glob(f"{name}/*.pdf")}


def test_a_method_is_ranked_against_all_the_stored_ones(tmp_path, capsys, monkeypatch):
    """Two runs of `rarity` are made again on two tasks, and a report refuses any that differ from the stored ones."""
    main = runpy.run_path(str(ROOT / "experiments/leaderboard.py"))["main"]
    suite = tmp_path / "small.toml"
    tasks = "tasks = { t-maze.generations = 200, kheperax-snake.generations = 400 }"
    suite.write_text(f"{(ROOT / 'experiments/leaderboard.toml').read_text().partition('[tasks]')[0]}{tasks}")
    monkeypatch.setitem(main.callback.__globals__, "SUITE", suite)
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 1)
    main(["rarity", "--runs=2", f"--out={tmp_path / 'board'}"], standalone_mode=False)
    assert "geometric mean" in capsys.readouterr().out
    conditions = pd.read_csv(tmp_path / "board/report/conditions.csv")
    assert conditions.groupby("task").method.nunique().tolist() == [9] * 14
    assert conditions.runs.min() >= 20
