import numpy as np
import pytest

import deapcta
from deapcta.methods.catalogue import METHODS
from deapcta.studies.scheduling import coordinator
from tests import toys
from tests.toys import files_in, fingerprint, study

VARIANTS = [*METHODS, "cta:components=2", "novelty:population=false", "switching:among=novelty+cta", toys.Curious()]


@pytest.fixture
def tiny_slices(monkeypatch):
    """Every generation is then restored from a checkpoint."""
    monkeypatch.setattr(coordinator.Coordinator, "slice_seconds", lambda self: 0)


@pytest.mark.parametrize(
    ("task", "methods"),
    [
        ("tests.toys:problem", [*VARIANTS, toys.Ageing(rate=2), toys.spread]),
        ("tests.toys:noisy", ["cta", "novelty"]),
        ("tests.toys:stock", ["cta", "fitness", "sharing"]),
        ("lights", VARIANTS),
        ("corner", ["cta", "subgoals", toys.Curious()]),
    ],
)
def test_a_study_resumed_at_every_generation_equals_a_toolbox_run(tmp_path, tiny_slices, task, methods):
    stored = study(tmp_path, task, methods=methods, runs=1, generations=5, seed=9)
    for label, method in zip(stored.settings.methods, methods, strict=True):
        toolbox = deapcta.make_toolbox(task, method, seed=9)
        population, logbook = deapcta.eaDiversity(toolbox.population(n=8), toolbox, 5)
        (result,) = stored.runs(label)
        assert result.history["best"].tolist() == logbook.select("best"), label
        assert np.array_equal(result.history["plateau"], np.float32(logbook.select("plateau")), equal_nan=True)
        assert np.array_equal(result.checkpoint.genes, np.concatenate(population)), label
        assert np.array_equal(result.checkpoint.champion, logbook.champion), label


def test_extending_in_any_order_gives_the_same_study(tmp_path):
    study(tmp_path / "whole", methods="cta,bdo", runs=3, generations=9)
    study(tmp_path / "parts", methods="bdo", runs=1, generations=4)
    study(tmp_path / "parts", methods="cta", runs=3, generations=9)
    study(tmp_path / "parts", methods=None, runs=None, generations=None, population=None)
    assert fingerprint(tmp_path / "parts") == fingerprint(tmp_path / "whole")
    study(tmp_path / "parts", runs=1, generations=1)
    assert fingerprint(tmp_path / "parts") == fingerprint(tmp_path / "whole")


def test_a_solved_run_stops_and_is_carried_forward_unless_told_to_keep_going(tmp_path):
    stopped = study(tmp_path / "a", "tests.toys:solvable", runs=1, generations=60)
    (result,), table = stopped.runs(), stopped.dataframe()
    last = result.checkpoint.generation
    assert result.history["best"][-2] < -1.6 <= result.history["best"][-1]
    assert table.generation.tolist() == list(range(61))
    assert set(table.best[last:]) == {result.checkpoint.best}
    assert table.plateau[last + 1 :].isna().all()
    for name in "ab":
        (result,) = study(tmp_path / name, "tests.toys:solvable", runs=1, generations=60, keep_going=True).runs()
        assert result.checkpoint.generation == 60 > last
    assert fingerprint(tmp_path / "a") == fingerprint(tmp_path / "b")


@pytest.mark.parametrize(
    ("fault", "message"), [("raise", "RuntimeError: the simulator fell over.*toys.py"), ("nan", ".*NaN")]
)
@pytest.mark.parametrize("workers", [1, 2])
def test_a_failing_evaluator_is_named_and_harms_nothing(tmp_path, monkeypatch, fault, message, workers):
    monkeypatch.setenv("TOY_FAULT", str(switch := tmp_path / "fault"))
    study(tmp_path / "whole", generations=30)
    study(tmp_path / "parts", "tests.toys:faulty", generations=2)
    switch.write_text(fault)
    with pytest.raises(deapcta.DeapctaError, match=rf"cta run \d, generation \d+: {message}"):
        study(tmp_path / "parts", "tests.toys:faulty", generations=30, workers=workers)
    switch.unlink()
    study(tmp_path / "parts", "tests.toys:faulty", generations=30)
    assert fingerprint(tmp_path / "parts") == fingerprint(tmp_path / "whole")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seed": 2}, "its seed is 1, not 2"),
        ({"population": 9}, "its population is 8, not 9"),
        ({"changes": {"robot": {"speed": 3}}}, "task.robot.speed is 4"),
        ({"task": "tests.toys:problem"}, "holds another study"),
        ({"methods": "subgoals"}, "method subgoals: it needs"),
        ({"methods": "cta,CTA"}, "listed twice"),
        ({"start_from": [[0.0] * 142]}, "its start is None"),
    ],
)
def test_another_study_is_refused_and_nothing_changes(tmp_path, options, message):
    study(tmp_path, "maze", runs=1, generations=1)
    before = files_in(tmp_path)
    with pytest.raises(deapcta.DeapctaError, match=message):
        study(tmp_path, **{"task": "maze"} | options)
    assert files_in(tmp_path) == before


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(deapcta.DeapctaError, match="has files in it"):
        study(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]


def test_traces_that_cannot_fit_in_memory_are_refused_at_once(tmp_path):
    with pytest.raises(deapcta.DeapctaError, match=r"need .* GB"):
        study(tmp_path / "big", "maze", changes={"steps": 1_000_000}, population=100_000)
    assert not (tmp_path / "big").exists()


def test_a_last_population_starts_a_new_study(tmp_path):
    old = study(tmp_path / "old", generations=40)
    study(tmp_path / "new", start_from=old.population(), runs=1, generations=0, population=10)
    for result in study(tmp_path / "new", generations=0, population=10).runs():
        assert {tuple(g) for g in old.population()} < {tuple(g) for g in result.checkpoint.genomes}


def test_an_evaluator_that_changed_is_another_study(tmp_path):
    study(tmp_path, deapcta.Problem(lambda genome: (1.0,), genes=3), methods="fitness")
    with pytest.raises(deapcta.DeapctaError, match=r"another study.*the evaluator has changed"):
        study(tmp_path, deapcta.Problem(lambda genome: (2.0,), genes=3), methods="fitness")


def test_an_evaluator_that_ignores_its_seed_runs_with_a_warning(tmp_path, caplog):
    problem = deapcta.Problem(lambda genome: np.random.default_rng().random(), genes=3)
    for generations in (1, 2):
        study(tmp_path, problem, methods="fitness", generations=generations)
    assert "no longer get their stored scores" in caplog.text


def test_a_method_whose_default_changed_is_another_study(tmp_path):
    class Ageing(toys.Ageing):
        rate: float = 3.0

    study(tmp_path, methods=[toys.Ageing])
    with pytest.raises(deapcta.DeapctaError, match=r"Ageing.rate is 1.0, not 3.0"):
        study(tmp_path, methods=[Ageing])


def test_a_dropped_method_leaves_the_study_but_not_the_disk(cli, tmp_path):
    study("both", methods=["cta", toys.Ageing()])
    with pytest.raises(deapcta.DeapctaError, match="Resume from the script"):
        study("both", methods=None)
    cli("drop both Ageing")
    assert fingerprint(study("both", methods=None)) == fingerprint(study("one"))
    assert len(list(tmp_path.glob("both/runs/ageing-*.dropped/*.npz"))) == 2
    cli("drop both bdo", fails_with="no method bdo")
    cli("drop both cta", fails_with="only method")


class FifthNeighbour(deapcta.Method):
    def diversity(self, group):
        self.state["calls"] = self.state.get("calls", 0) + 1
        return np.sort(abs(group.performance - group.performance[:, None]))[:, 5]


def test_a_method_may_need_a_whole_group_and_keep_a_plain_counter(tmp_path, tiny_slices):
    assert [run.checkpoint.state["method.calls"] for run in study(tmp_path, methods=[FifthNeighbour]).runs()] == [7, 7]


class Forgetful(deapcta.Method):
    _seen: np.ndarray = np.zeros(5000)

    def diversity(self, group):
        self._seen[2500] += 1
        return group.performance


def test_state_that_a_checkpoint_would_lose_is_refused(tmp_path):
    with pytest.raises(deapcta.DeapctaError, match=r"changes self\._seen"):
        study(tmp_path / "s", methods=[Forgetful])
    assert not (tmp_path / "s").exists()


def test_a_run_that_keeps_going_speaks_only_for_the_generations_that_it_ran(tmp_path):
    study(tmp_path, "tests.toys:solvable", generations=30, keep_going=True)
    stored = study(tmp_path, "tests.toys:solvable", generations=33, runs=1)
    assert all(result.checkpoint.best >= stored.settings.target for result in stored.runs())
    assert stored.dataframe().groupby("run").generation.max().tolist() == [33, 30]
