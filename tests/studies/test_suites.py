import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import deapcta
from deapcta.studies.scheduling import coordinator
from tests import toys
from tests.toys import SCOOP, fingerprint, run, study

SMALL = {"runs": 2, "generations": 3, "workers": 1, "quiet": True}
TINY = "--runs 2 --generations 2 --workers 1 --quiet"


def test_each_cell_is_the_study_that_it_would_be_alone_and_a_suite_extends(tmp_path, monkeypatch):
    tasks, sweep = {"mountain-car": {}, "tests.toys:problem": {"generations": 5}}, {"population": np.array([4, 6])}
    options = SMALL | {"methods": "cta,bdo", "sweep": sweep | {"cta.weight": [0.5, 1]}}
    deapcta.run_suite(tasks, tmp_path / "suite", **options | {"runs": 1, "generations": 1})
    suite = deapcta.run_suite(tasks, tmp_path / "suite", **options | {"workers": 2})
    assert len(suite.studies) == 8 == suite.dataframe().study.nunique()
    for task, name, generations in (("mountain-car", "mountain-car", 3), ("tests.toys:problem", "toy", 5)):
        alone = study(tmp_path / name, task, methods="cta:weight=0.5,bdo", population=6, generations=generations)
        assert fingerprint(suite.studies[f"{name},cta.weight=0.5,population=6"]) == fingerprint(alone)
    monkeypatch.setattr(coordinator.Coordinator, "save", None)
    assert deapcta.run_suite(tasks, tmp_path / "suite", **options).dataframe().equals(suite.dataframe())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("maze --sweep network.hiden=2,3", "hiden"),
        ("maze --sweep network.hidden=2,0", "maze, network.hidden=0"),
        ("maze --sweep population=4,1", "population"),
        ("maze --sweep cta.wieght=1,2", "wieght"),
        ("maze --sweep cta:weight=1,heavy", "weight"),
        ("maze --sweep population=4,4", "would be the same study"),
        ("maze --sweep population=4,6 --population 8", "both swept and set"),
        ("maze --sweep population=", "needs a list"),
        ("maze --sweep population", "FIELD=A,B"),
        ("mountain-car maze --sweep force=0.001,0.002", "maze, force=0.001"),
        ("maze tests.toys:stock --methods map-elites --population 4", "descriptor"),
        ("maze maze", "two tasks are named maze"),
        (f"maze --sweep steps={','.join(map(str, range(1, 1002)))}", "1000"),
    ],
    ids=lambda text: text[:40],
)
def test_a_fault_in_any_cell_is_refused_before_anything_is_written(cli, arguments, message):
    cli(f"run {arguments} {TINY}", fails_with=message)
    assert not Path("results").exists()


def test_a_suite_and_a_study_do_not_share_a_folder(cli):
    cli(f"run tests.toys:problem --population 4 {TINY} --out one")
    cli(f"run tests.toys:problem --sweep population=4,6 {TINY} --out one", fails_with="neither a suite's folder")
    cli(f"run tests.toys:problem --sweep population=4,6 {TINY} --out many")
    cli("export many", fails_with="holds a suite")


@pytest.mark.parametrize("sweep", [{"rate": [1, 2]}, {"ageing.rate": [1, 2]}])
def test_a_setting_of_a_users_method_is_swept(tmp_path, sweep):
    suite = deapcta.run_suite(
        [toys.problem], tmp_path, sweep=sweep, methods=[toys.Ageing(), "bdo"], population=4, **SMALL
    )
    rates = [one.settings.method_settings[one.settings.methods[0]]["rate"] for one in suite.studies.values()]
    assert list(map(float, rates)) == [1, 2]


@pytest.mark.parametrize("saved", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_a_suite_file_gives_each_task_its_budget(cli, saved):
    text = """methods = ["fitness"]
runs = 1
population = 4
generations = 1
[tasks."tests.toys:problem"]
generations = 3
sweep.variation.eta = [5, 10]
[tasks.mountain-car]
set.steps = 20
"""
    Path("paper.toml").write_bytes(saved(text))
    cli("run paper.toml --workers 1 --runs 2")
    found = {name: one.settings for name, one in deapcta.load_suite("results/paper").studies.items()}
    assert {name: (one.runs, one.generations, one.changes) for name, one in found.items()} == {
        "mountain-car": (2, 1, {"steps": 20}),
        **{f"toy,variation.eta={eta}": (2, 3, {"variation": {"eta": eta}}) for eta in (5, 10)},
    }
    Path("paper.toml").write_bytes(saved(text.replace("generations = 3", "generation = 3")))
    cli("run paper.toml", fails_with="generation: unknown key")


def test_a_suite_runs_under_scoop(tmp_path):
    call = "deapcta.run_suite(['tests.toys:problem'], sys.argv[1], sweep={'population': [4, 6]}, runs=2, generations=2)"
    (script := tmp_path / "suite.py").write_text(f"import sys, deapcta\nif __name__ == '__main__':\n    {call}")
    run(*SCOOP, "-n", 2, script, tmp_path / "a")
    run(sys.executable, script, tmp_path / "b")
    assert deapcta.load_suite(tmp_path / "a").dataframe().equals(deapcta.load_suite(tmp_path / "b").dataframe())


def test_studies_from_two_machines_pool_and_a_shared_run_counts_once(tmp_path):
    for name, options in {"a": {"runs": 3}, "b": {"methods": "cta,bdo"}, "c": {"methods": "bdo", "seed": 2}}.items():
        study(tmp_path / name, **options)
    deapcta.write_archive(tmp_path / "c", tmp_path / "c.npz")
    report = deapcta.write_report(
        [tmp_path / name for name in ("a", "b", "c.npz")], tmp_path / "r", names={"CTA": "=A&B_"}
    )
    assert report.tables["scores"][["method", "runs"]].to_numpy().tolist() == [["=A&B_", 3], ["bdo", 4]]
    assert pd.read_csv(tmp_path / "r/scores.csv").method[0] == "'=A&B_"
    assert r"=A\&B\_" in (tmp_path / "r/scores.tex").read_text()
    assert "=A&amp;B_" in (tmp_path / "r/report.html").read_text("utf-8")


@pytest.mark.parametrize("other", [{"task": toys.noisy, "seed": 2}, {"task": toys.solvable}])
def test_studies_that_contradict_each_other_are_refused_by_name(tmp_path, other):
    studies = [study(tmp_path / "here"), study(tmp_path / "there", **other)]
    with pytest.raises(deapcta.DeapctaError, match=r"here and .*there contradict each other"):
        deapcta.write_report(studies, tmp_path / "r")


def test_a_study_of_format_1_joins_one_of_today(tmp_path):
    old = deapcta.load_study(shutil.copytree(toys.ROOT / "tests/data/format-1", tmp_path / "old"))
    new = study(tmp_path / "new", old.task, methods="random", population=old.settings.population)
    table = deapcta.write_report([old, new], tmp_path / "r").tables["scores"]
    assert set(table.method) == {*old.settings.methods, "random"}


def test_a_new_value_of_a_sweep_takes_the_options_of_the_others(cli, tmp_path):
    cli(f"run maze --methods cta:every=2 --sweep cta.weight=0.5 --set steps=9 --population 4 {TINY} --out s")
    cli("run maze --sweep cta.weight=2 --workers 1 --quiet --out s")
    old, new = (one.settings for one in deapcta.load_suite(tmp_path / "s").studies.values())
    assert (new.task, new.population, new.runs, new.generations) == (old.task, 4, 2, 2)
    assert new.methods == (old.methods[0].replace("0.5", "2.0"),)


def test_the_command_replaces_what_a_suite_file_sets_or_sweeps(tmp_path):
    file = tmp_path / "paper.toml"
    file.write_text('population = 8\nnetwork = "mlp"\n[tasks.maze]\nset.steps = 5\nsweep.network.hidden = [2, 3]')
    changes = {"network": {"kind": "elman", "hidden": 4}}
    suite = deapcta.run_suite(file, tmp_path / "s", sweep={"population": [4, 6]}, changes=changes, **SMALL)
    assert [one.settings.population for one in suite.studies.values()] == [4, 6]
    assert {(one.task.network.kind, one.task.network.hidden) for one in suite.studies.values()} == {("elman", 4)}


def test_a_damaged_run_is_left_out_of_a_suites_report(cli, tmp_path):
    cli(f"run maze --sweep population=4,6 --set steps=5 {TINY} --out s")
    (tmp_path / "s/maze,population=4/runs/bdo/0.history").write_bytes(b"")
    cli("report s", fails_with="leaves it out")
    assert sorted(pd.read_csv(tmp_path / "s/report/conditions.csv").runs) == [1, 2, 2, 2]


def test_held_out_scores_cover_every_study_and_archive_but_no_later_champion(tmp_path):
    cart = deapcta.GymProblem("CartPole-v1", max_episode_steps=9)
    studies = [study(tmp_path / method, cart, methods=method, generations=1) for method in ("cta", "bdo")]
    deapcta.write_archive(studies[1], tmp_path / "bdo.npz")
    tables = deapcta.write_report([studies[0], tmp_path / "bdo.npz"], tmp_path / "both").tables
    assert tables["generalisation"].method.tolist() == ["cta", "bdo"]
    unequal = [study(tmp_path / f"{n}", "mountain-car", methods=m, generations=n) for m, n in (("cta", 40), ("bdo", 0))]
    assert "generalisation" not in deapcta.write_report(unequal, tmp_path / "unequal").tables
