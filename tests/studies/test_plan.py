"""A mistyped command can be taken back."""

import pandas as pd
import pytest

import deapcta
from deapcta.studies.scheduling import coordinator
from tests import toys
from tests.toys import fingerprint, study

TASK = "tests.toys:solvable"


def interrupted(folder, monkeypatch, saves, task="tests.toys:problem", **options):
    allowed, save = iter(range(saves)), coordinator.Coordinator.save

    def save_or_stop(*arguments):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        save(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(coordinator.Coordinator, "save", save_or_stop)
        patch.setattr(coordinator.Coordinator, "slice_seconds", lambda _: 0)
        with pytest.raises(KeyboardInterrupt):
            study(folder, task, **options)


@pytest.mark.parametrize("typo", [{"generations": 1_000_000}, {"runs": 1000}, {"keep_going": True}], ids=str)
def test_the_corrected_command_gives_the_finished_study_back_without_running_it(tmp_path, monkeypatch, typo):
    options = {"methods": "cta,fitness", "runs": 2, "generations": 12}
    task = TASK if "keep_going" in typo else "tests.toys:problem"
    finished = fingerprint(study(tmp_path, task, **options))
    interrupted(tmp_path, monkeypatch, 5, task, **options | typo)
    assert "unfinished" in deapcta.write_report(tmp_path)

    monkeypatch.setattr(coordinator.Coordinator, "save", None)
    assert fingerprint(study(tmp_path, task, keep_going=False, **options)) == finished
    assert "unfinished" not in deapcta.write_report(tmp_path)


def test_a_report_compares_at_what_has_been_run_whatever_is_planned(tmp_path, monkeypatch):
    study(tmp_path, generations=12)
    interrupted(tmp_path, monkeypatch, 1, generations=1_000_000)
    deapcta.write_report(tmp_path)
    assert pd.read_csv(tmp_path / "report/summary.csv").generation.tolist() == [12]


def test_runs_that_went_further_return_when_they_are_asked_for_again(tmp_path, monkeypatch):
    options = {"methods": [toys.Curious()]}
    interrupted(tmp_path / "s", monkeypatch, 20, generations=1000, **options)
    short, long = (fingerprint(study(tmp_path / str(last), generations=last, **options)) for last in (4, 9))
    assert fingerprint(study(tmp_path / "s", generations=4, **options)) == short
    monkeypatch.setattr(coordinator.Coordinator, "save", None)
    assert fingerprint(study(tmp_path / "s", generations=9, **options)) == long
    assert not list(tmp_path.glob("s/runs/*/*.versions"))


def test_a_typo_that_ran_to_its_end_can_be_lowered_too(tmp_path):
    needed = max(len(run.history) for run in study(tmp_path / "s", TASK, generations=1_000_000).runs())
    expected = fingerprint(study(tmp_path / "new", TASK, generations=needed + 3))
    assert fingerprint(study(tmp_path / "s", TASK, generations=needed + 3)) == expected
    study(tmp_path / "s", TASK, generations=needed + 3, keep_going=True)
    assert fingerprint(study(tmp_path / "s", TASK, generations=needed + 3, keep_going=False)) == expected


def test_a_start_that_failed_leaves_nothing_in_the_way(tmp_path, monkeypatch):
    def late_fault(group):
        return group.performance * (1 / (group.generation - 5))

    with pytest.raises(deapcta.DeapctaError, match="ZeroDivisionError"):
        study(tmp_path / "s", methods=[late_fault], seed=7)
    assert study(tmp_path / "s", population=6).settings.seed == 1
    with pytest.raises(deapcta.DeapctaError, match="ZeroDivisionError"):
        study(tmp_path / "s", methods=[late_fault], population=6)
    assert study(tmp_path / "s", population=6).settings.methods == ("cta",)

    interrupted(tmp_path / "killed", monkeypatch, 0, population=100)
    assert fingerprint(study(tmp_path / "killed", population=6)) == fingerprint(tmp_path / "s")


@pytest.mark.parametrize("task", ["maze", "mine.toml"])
def test_a_resume_needs_no_set_and_no_network(cli, tmp_path, task):
    (tmp_path / "mine.toml").write_text(cli("show maze --toml"))
    changes, small = (
        "--set steps=40 --set robot.speed=3 --network graph",
        "--methods cta --runs 1 --population 4 --workers 1",
    )
    cli(f"run {task} {changes} {small} --generations 4 --out whole")
    cli(f"run {task} {changes} {small} --generations 1 --out parts")
    cli(f"run {task} --set robot.speed=3 --generations 2 --workers 1 --out parts")
    cli(f"run {task} --generations 4 --workers 1 --out parts")
    assert fingerprint("parts") == fingerprint("whole")
    cli(f"run {task} --set steps=41 --out parts", fails_with="steps is 40, not 41")
    (tmp_path / "mine.toml").write_text(cli("show maze --toml").replace("radius = 8", "radius = 7"))
    cli("run mine.toml --out parts", fails_with="another study")


def test_every_command_takes_every_spelling_of_a_method(cli):
    study("s", methods="cta:weight=0.5,cta-adaptive,tests.toys:Ageing:rate=2")
    for typed, label in {"CTA:weight=.50:every=1": "cta:weight=0.5", "cta_adaptive": "cta-adaptive"}.items():
        assert cli(f"export s --method {typed}") == cli(f"export s --method {label}")
        assert label in cli(f"drop s {typed}")
    assert "Ageing" in cli("export s --method 'tests.toys:Ageing: rate = 2'")


def test_a_long_export_comes_in_parts(tmp_path):
    stored = study(tmp_path, TASK, runs=1, generations=120_000)
    assert [len(table) for table in stored.tables()] == [50_000, 50_000, 20_001]


def test_a_method_whose_runs_all_went_further_is_not_forgotten(tmp_path, monkeypatch):
    interrupted(tmp_path, monkeypatch, 20, methods="cta", runs=1, generations=1000)
    for generations in (2, 3):
        study(tmp_path, methods="fitness", runs=1, generations=generations)
    assert "cta" in deapcta.load_study(tmp_path).settings.methods
    with pytest.raises(deapcta.DeapctaError, match="runs of cta, fitness again"):
        study(tmp_path, deapcta.Problem(toys.noisily, genes=12, name="toy"), methods="fitness")
