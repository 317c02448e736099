import io

import pandas as pd
import pytest

from deapcta.tasks.loading import WORLDS
from tests.toys import ROOT, files_in

SMALL = "--runs 2 --generations 3 --population 6 --workers 1"


def test_run_export_and_score_agree(cli, tmp_path):
    assert "median best" in cli(f"run maze --methods cta:weight=0.5,bdo {SMALL}")
    table = pd.read_csv(io.StringIO(cli("export results/maze")), dtype={"best": str})
    keys = [(method, run, g) for method in ("bdo", "cta:weight=0.5") for run in range(2) for g in range(4)]
    assert list(table[["method", "run", "generation"]].itertuples(index=False)) == keys
    (tmp_path / "champions.csv").write_text(cli("export results/maze --champions"))
    assert cli("score maze champions.csv").split() == table.query("generation == 3").best.tolist()
    assert len(cli("export results/maze --population --method bdo --run 1").split()) == 6


def test_graph_champions_can_be_scored_on_any_task(cli, tmp_path):
    cli(f"run maze --network graph --methods cta {SMALL}")
    (tmp_path / "champions.csv").write_text(cli("export results/maze --champions --run 1"))
    assert cli("score maze champions.csv --network graph").strip() in cli("export results/maze").splitlines()[-1]


def test_score_takes_new_starts_and_seeded_noise(cli):
    command = f"score maze {(ROOT / 'tests/data/maze.csv').as_posix()} --set steps=200"
    noisy = [cli(f"{command} --sensor-noise 0.1 --motor-noise 0.1 --seed {seed}") for seed in (1, 1, 2)]
    assert noisy[0] == noisy[1] != noisy[2] != cli(command)
    assert set(cli(f"{command} --start 62,61,0").split()) == {"1.0"}


def test_tasks_and_show(cli, tmp_path):
    assert [line.split()[0] for line in cli("tasks").splitlines()] == [
        "balls",
        "corner",
        "lights",
        "maze",
        "sequenced",
        *WORLDS,
    ]
    (tmp_path / "mine.toml").write_text(cli("show sequenced --toml"))
    cli("show mine.toml")
    assert (tmp_path / "results/mine.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run mace", "The built-in tasks are"),
        ("run maze --methods cat", "no method named 'cat'"),
        ("run maze --methods subgoals", "this task has none"),
        ("run maze --runs 0", "--runs"),
        ("run maze --population 1000000", "population"),
        ("run maze --generatoins 5", "No such option"),
        ("run maze --engine ode", "box2d"),
        ("run maze --set robot.radius=500", "robot.starts[0]"),
        ("run maze --set robot", "FIELD=VALUE"),
        ("run maze --set network=graph --set network.hidden=3", "network is given a value"),
        ("run maze --out short.csv", "is a file"),
        ("run maze --start-from short.csv", "has 3 genes"),
        ("run tests.toys:problem --network graph", "own evaluator"),
        ("run tests.toys:ROOT_", "cannot load"),
        ("score maze short.csv", "short.csv: genome 1 has 3 genes"),
        ("score maze nan.csv", "nan.csv, line 1, column 2"),
        ("score maze missing.csv", "does not exist"),
        ("score lights short.csv", "not a graph"),
        ("report nowhere", "holds no study"),
        ("export nowhere", "holds no study"),
        ("replay nowhere", "holds no study"),
        ("drop nowhere cta", "no such folder"),
        (f"replay {(ROOT / 'experiments/results').as_posix()}", "such as"),
        (f"replay {(ROOT / 'experiments/results/maze').as_posix()}", "maze.npz?"),
        (f"export {(ROOT / 'experiments/results/maze.npz').as_posix()} --run 50", "runs are 0 to 49"),
        ("run mine.py", "as in mine:toolbox"),
        ("show maze --out short.csv", "must end in"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(cli, tmp_path, command, message):
    (tmp_path / "short.csv").write_text("1,2,3")
    (tmp_path / "nan.csv").write_text("1,nan" + ",1" * 140)
    before = files_in(tmp_path)
    cli(command + " --workers 1" * command.startswith("run"), fails_with=message)
    assert files_in(tmp_path) == before
    assert not (tmp_path / "results").exists()
