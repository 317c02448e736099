import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import deapcta
from tests import toys
from tests.toys import study


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("options", "figures"),
    [
        (
            {"task": "lights", "methods": "descriptor,novelty:performance=false"},
            {"solved", "subgoals", "paths", "networks", "exploration", "descriptors"},
        ),
        (
            {"task": "corner", "methods": "cta,bdo", "runs": 1, "generations": 0},
            {"solved", "subgoals", "paths", "exploration", "descriptors"},
        ),
        ({"methods": "cta,bdo,fitness,hidden,random"}, set()),
    ],
    ids=["graphs", "one tied run", "many methods"],
)
def test_a_report_has_its_figures_and_one_self_contained_page(tmp_path, options, figures):
    stored = study(tmp_path, **options)
    deapcta.write_report(tmp_path)
    figures, report = {*figures, "performance", "mechanism"}, tmp_path / "report"
    assert {path.stem for path in report.glob("*.png")} == {path.stem for path in report.glob("*.pdf")} == figures
    page = (report / "report.html").read_text("utf-8")
    assert len(re.findall('src="data:', page)) == len(re.findall("src=|href=", page)) == len(figures)
    assert "uncorrected" in page
    last = stored.dataframe().query("generation == generation.max()").groupby("method").best.median()
    assert pd.read_csv(report / "summary.csv", index_col=0)["median best"].to_dict() == pytest.approx(last.to_dict())


def test_an_unfinished_study_says_so_and_names_stay_text(tmp_path):
    problem = deapcta.Problem(toys.evaluate, genes=12, name=r"<script>$\x$")
    study(tmp_path, problem, methods="cta,bdo")
    study(tmp_path, problem, runs=1, generations=9)
    assert "unfinished: 1 of 4 runs" in deapcta.write_report(tmp_path)
    assert "<script>" not in (tmp_path / "report/report.html").read_text("utf-8")


@pytest.mark.parametrize("options", ["maze --set robot.motor_noise=0.2", "lights", "balls", "maze --engine box2d"])
def test_a_replay_scores_what_was_stored(cli, tmp_path, options):
    if "box2d" in options:
        pytest.importorskip("deapcta.simulation.bodies", exc_type=deapcta.DeapctaError)
    cli(f"run {options} --set steps=150 --out s --methods cta --runs 1 --generations 2 --population 6 --workers 1")
    replayed, kind, stored = re.search(r"scores (\S+) \((\w+).*: (\S+)\)", cli("replay s --frames 12")).groups()
    assert (kind, replayed == stored) == (("mean", False) if "noise" in options else ("stored", True))
    with Image.open(tmp_path / "s/report/replay.gif") as animation:
        assert animation.n_frames >= 12
    assert (tmp_path / "s/report/replay.png").exists()


@pytest.mark.parametrize("source", ["long", "long.npz"])
def test_an_earlier_generation_replays_the_champion_that_the_run_had_then(cli, source):
    options = {"task": "maze", "changes": {"steps": 100}, "runs": 1}
    deapcta.write_archive(long := study("long", generations=30, **options), "long.npz")
    assert 0 < study("short", generations=9, **options).best_run().found_at < long.best_run().found_at
    cli(f"replay {source} --generation 9 --frames 3 --out then.gif")
    cli("replay short --frames 3 --out short.gif")
    assert Path("then.gif").read_bytes() == Path("short.gif").read_bytes()
    cli(f"replay {source} --generation 31", fails_with="ends at generation 30")


def test_a_report_of_some_methods_corrects_for_their_pairs_alone(cli, tmp_path):
    study(tmp_path / "all", methods="cta,bdo,fitness", runs=4)
    study(tmp_path / "two", methods="fitness,cta", runs=4)
    assert cli("report all --method fitness,cta").split("Figure")[0] == cli("report two").split("Figure")[0]
    cli("report all --method cta --method novelty", fails_with="no method novelty")


def test_a_report_of_one_method_leaves_no_earlier_comparison_beside_it(cli, tmp_path):
    study(tmp_path / "s", methods="cta,bdo")
    cli("report s")
    assert (tmp_path / "s/report/comparisons.csv").exists()
    cli("drop s bdo")
    cli("report s")
    assert not (tmp_path / "s/report/comparisons.csv").exists()

    (own := tmp_path / "comparisons.csv").write_text("not the report's")
    cli("report s --out .")
    cli("report s --out .")
    assert own.read_text() == "not the report's"


def test_a_report_of_some_methods_leaves_the_full_one(cli, tmp_path):
    study("s", methods="cta:weight=0.5,bdo,fitness")
    cli("report s")
    before = toys.files_in("s")
    assert "s/report/bdo-fitness/report.html" in Path(cli("report s --method BDO,fitness").split()[-1]).as_posix()
    cli("report s --method CTA:weight=.50")
    assert before.items() < toys.files_in("s").items()


def test_no_command_replaces_a_file_that_it_was_not_given_and_did_not_make(cli, tmp_path):
    study("s", "maze", changes={"steps": 20}, runs=1)
    cli("archive s a.npz")
    own = [
        Path(name) for name in ("x.png", "summary.csv", "results/maze.png", "a-report/replay.gif", "a-report/paths.pdf")
    ]
    for file in own:
        file.parent.mkdir(exist_ok=True)
        file.write_text("mine")
    for _ in range(2):
        assert "x-2.png" in cli("replay s --out x.gif --frames 2")
        assert "replay-2.gif" in cli("replay a.npz --frames 2")
        assert "maze-2.png" in cli("show maze")
    cli("report s --out .", fails_with="summary.csv is not from a deapcta report")
    cli("report a.npz", fails_with="paths.pdf")
    assert not Path("report.html").exists()
    assert {file.read_text() for file in own} == {"mine"}


@pytest.mark.filterwarnings("error")
def test_infinitely_bad_runs_and_logged_numbers_are_reported(tmp_path):
    def evaluate(genome):
        return deapcta.Outcome(genome[1] if genome[0] > 4.7 else -np.inf, descriptor=genome)

    problem = deapcta.Problem(evaluate, genes=2, descriptor_bounds=(-5, [5, 5]), target=4.9)
    stored = study(tmp_path / "s", problem, methods="novelty,map-elites", runs=4, cells=100)
    assert np.isinf(stored.dataframe().best).any()
    assert "unfinished" not in deapcta.write_report(stored)
    assert (tmp_path / "s/report/metrics.png").exists()
    deapcta.write_archive(stored, tmp_path / "a.npz")
    pd.testing.assert_frame_equal(deapcta.load_study(tmp_path / "a.npz").dataframe(), stored.dataframe())
