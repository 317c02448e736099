"""One label never holds the results of two programs."""

import importlib
import shutil

import pytest

import deapcta
from deapcta.studies.scheduling import coordinator
from tests.test_pinned_results import task_named
from tests.toys import ROOT, evaluate, files_in, fingerprint, study

CELL = '''
import random
import numpy as np
from deap import base, tools
import deapcta

def evaluate(genome):
    """The sum."""
    recorder = deapcta.Recorder(inputs=0.0, outputs=0.0, hidden=0.0)
    recorder.record(genome[:2], genome[2:4], genome[4:])
    bonus = 0 if sum(genome) > 25 else 0
    return deapcta.Outcome(sum(genome) + bonus, recorder.trace(), descriptor=genome[:2])

toolbox = base.Toolbox()
toolbox.register("individual", deapcta.initWeights, 6)
toolbox.register("evaluate", evaluate)
toolbox.register("mate", tools.cxBlend, alpha=0.5)
toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=1.0, indpb=0.5)
table = {"scale": 1}

class Idea(deapcta.Method):
    shift: int = 0

    def diversity(self, group):
        self.state["calls"] = self.state.get("calls", 0) + 1
        late = 1 if group.generation > 9 else 1
        early = 1 if group.generation < 2 else 1
        return late * early * table["scale"] * np.mean(abs(group.genomes - self.shift), axis=1)
'''
OF_THE_METHOD = [
    ("np.mean", "np.max"),
    ('"scale": 1', '"scale": -1'),
    ("late = 1", "late = -1"),
    ("early = 1", "early = 0"),
]
OF_THE_PROBLEM = [
    ("sigma=1.0", "sigma=1.01"),
    ("indpb=0.5", "indpb=0.48"),
    ("alpha=0.5", "alpha=0.4"),
    ("hidden=0.0", "hidden=1.0"),
    ("descriptor=genome[:2]", "descriptor=genome[1:3]"),
    ("bonus = 0", "bonus = 1"),
]


def run_cell(folder, cell, **options):
    """As in a notebook, where there is no source to read."""
    exec(cell, names := {"__name__": "__main__"})
    return study(folder, names["toolbox"], **{"methods": ["cta", names["Idea"]()], "generations": 20} | options)


@pytest.mark.parametrize("edit", [*OF_THE_METHOD, *OF_THE_PROBLEM, ("int = 0", "int = 2")], ids=str)
def test_an_edit_is_refused_until_its_runs_are_redone(tmp_path, edit):
    run_cell(tmp_path / "s", CELL)
    before, edited = files_in(tmp_path / "s"), CELL.replace(*edit)
    with pytest.raises(deapcta.DeapctaError, match=r"has changed|shift is 0, not 2"):
        run_cell(tmp_path / "s", edited)
    assert files_in(tmp_path / "s") == before

    run_cell(tmp_path / "s", edited, edited="redo")
    assert fingerprint(run_cell(tmp_path / "s", edited)) == fingerprint(run_cell(tmp_path / "new", edited))
    assert {data for path, data in before.items() if path.name != "study.json"} <= set(
        files_in(tmp_path / "s").values()
    )
    assert (tmp_path / "s/runs/cta.dropped").exists() == (edit in OF_THE_PROBLEM)


@pytest.mark.parametrize("edit", [OF_THE_METHOD[0], OF_THE_PROBLEM[0], OF_THE_PROBLEM[-1]], ids=str)
def test_runs_that_are_kept_belong_to_the_new_code(tmp_path, edit):
    stored = fingerprint(run_cell(tmp_path, CELL, runs=3))
    assert fingerprint(run_cell(tmp_path, CELL.replace(*edit), runs=3, edited="keep")) == stored
    with pytest.raises(deapcta.DeapctaError, match="has changed"):
        run_cell(tmp_path, CELL)
    assert run_cell(tmp_path, CELL.replace(*edit), generations=22).settings.generations == 22


def test_how_the_code_is_written_does_not_count(tmp_path, monkeypatch):
    run_cell(tmp_path / "s", CELL, generations=10)
    monkeypatch.setattr(coordinator.Coordinator, "slice_seconds", lambda _: 0)
    reworded = CELL.replace("The sum.", "A total.").replace("recorder", "notes").replace("late * early", "early * late")
    assert fingerprint(run_cell(tmp_path / "s", reworded)) == fingerprint(run_cell(tmp_path / "new", CELL))


def test_a_users_method_on_a_robot_task_is_judged_too(tmp_path):
    options = {"task": "maze", "changes": {"steps": 30}}
    study(tmp_path, methods=[lambda group: group.descriptors[:, 0]], **options)
    with pytest.raises(deapcta.DeapctaError, match="code of <lambda> has changed"):
        study(tmp_path, methods=[lambda group: group.descriptors[:, 1]], **options)


def test_a_toolboxs_study_of_format_1_resumes_unless_it_is_edited(tmp_path):
    """The fixture was written once, and is never regenerated."""
    moved, options = shutil.copytree(ROOT / "tests/data/format-1-toolbox", tmp_path / "moved"), {"methods": "novelty"}
    (edited := task_named("stock")).unregister("mate")
    with pytest.raises(deapcta.DeapctaError, match="has changed"):
        study(moved, edited, population=4, **options)
    for folder in (moved, tmp_path / "fresh"):
        study(folder, task_named("stock"), population=4, **options)
    assert fingerprint(moved) == fingerprint(tmp_path / "fresh")


def test_a_noisy_study_of_format_1_opens_and_is_not_extended_unasked(tmp_path):
    moved, options = shutil.copytree(ROOT / "tests/data/format-1-noisy", tmp_path / "moved"), {"population": 4}
    assert "may be luck" in deapcta.write_report(moved)
    with pytest.raises(deapcta.DeapctaError, match="by luck"):
        study(moved, "maze", **options)
    kept = study(shutil.copytree(moved, tmp_path / "kept"), "maze", edited="keep", **options)
    assert kept.dataframe().query("run == 0").confirmed.notna().tolist() == [False] * 4 + [True] * 3
    redone = study(moved, "maze", edited="redo", **options)
    assert fingerprint(redone) == fingerprint(study(tmp_path / "fresh", redone.task, **options))


@pytest.mark.parametrize("edit", [OF_THE_PROBLEM[0], OF_THE_PROBLEM[-1], ("size=2", "size=3"), ("= None", "= True")])
def test_a_new_method_does_not_join_runs_of_another_problem(tmp_path, edit):
    cell = f"""{CELL}
deapcta.add_diversity(toolbox).register("select_parents", tools.selTournament, tournsize=2)
toolbox.noisy = None"""
    run_cell(tmp_path, cell)
    with pytest.raises(deapcta.DeapctaError, match="has changed"):
        run_cell(tmp_path, cell.replace(*edit), methods="bdo")


def test_a_new_method_does_not_join_runs_of_format_1_unchecked(tmp_path):
    moved = shutil.copytree(ROOT / "tests/data/format-1-noisy", tmp_path / "moved")
    with pytest.raises(deapcta.DeapctaError, match="by luck"):
        study(moved, "maze", population=4, methods="random")


def test_coverage_is_not_compared_on_two_grids(tmp_path):
    problems = [deapcta.Problem(evaluate, genes=8, descriptor_bounds=([-up] * 2, [up] * 2)) for up in (5, 6)]
    study(tmp_path, problems[0], methods="cta", cells=9)
    with pytest.raises(deapcta.DeapctaError, match="the range of the descriptor has changed"):
        study(tmp_path, problems[1], methods="bdo")


def test_workers_that_import_other_code_than_is_in_memory_are_refused(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (module := tmp_path / "edited_on_disk.py").write_text(CELL)
    toolbox = importlib.import_module(module.stem).toolbox
    module.write_text(CELL.replace("bonus = 0 if", "bonus = 100 if 1 or"))
    with pytest.raises(deapcta.DeapctaError, match="the evaluator is not the same on a worker"):
        study(tmp_path / "s", toolbox, workers=2)
