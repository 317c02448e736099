import numpy as np
import pandas as pd
import pytest

import deapcta
from deapcta.studies import archives
from tests.toys import ROOT, study


@pytest.mark.parametrize("options", [{}, {"task": "tests.toys:solvable"}, {"task": "tests.toys:stock"}])
def test_an_archive_keeps_every_best_and_champion_and_samples_the_rest(tmp_path, monkeypatch, options):
    monkeypatch.setattr(archives, "MOST_SAMPLES", 5)
    whole = study(tmp_path / "s", methods="cta,bdo", generations=18, **options)
    deapcta.write_archive(whole, tmp_path / "a.npz")
    kept, expected = deapcta.load_study(tmp_path / "a.npz"), whole.dataframe()
    expected.loc[
        ~expected.generation.isin([0, 4, 8, 12, 16, 18]), expected.columns[4:].drop("confirmed", errors="ignore")
    ] = np.nan
    pd.testing.assert_frame_equal(kept.dataframe(), expected)
    assert kept.settings == whole.settings
    for one, other in zip(kept.runs(), whole.runs(), strict=True):
        for name in ("generation", "best", "champion", "champion_seed"):
            assert np.array_equal(getattr(one.checkpoint, name), getattr(other.checkpoint, name))


def test_an_archives_report_is_its_studys_and_needs_no_simulator(cli, tmp_path, monkeypatch):
    study(tmp_path / "s", "lights", methods="descriptor,fitness", changes={"steps": 100})
    study(tmp_path / "s", "lights", methods="fitness", runs=3, changes={"steps": 100})
    deapcta.write_report(tmp_path / "s", simulate=False)
    cli("archive s kept/a.npz")
    assert "scores -1.0 (stored: -1.0)" in cli("replay kept/a.npz --frames 2")
    monkeypatch.setattr("deapcta.simulation.simulator.Simulator", None)
    assert "unfinished" in str(deapcta.write_report(tmp_path / "kept/a.npz", simulate=False))
    assert (tmp_path / "kept/a-report/report.html").read_bytes() == (tmp_path / "s/report/report.html").read_bytes()


def test_what_an_archive_cannot_do_is_refused(cli, tmp_path):
    study(tmp_path / "s")
    cli("archive s a.npz")
    written = (tmp_path / "a.npz").read_bytes()
    cli("archive s a.npz", fails_with="exists")
    cli("export a.npz --population", fails_with="no population")
    cli("run tests.toys:problem --out a.npz", fails_with="is a file")
    assert (tmp_path / "a.npz").read_bytes() == written
    (tmp_path / "cut.npz").write_bytes(written[:-50])
    for file in ("cut.npz", "s/study.json", "s/runs/cta/0.npz"):
        cli(f"report {file}", fails_with="neither a study's folder nor an archive")


def test_an_archive_of_format_1_opens():
    """The fixture was written once, and is never regenerated."""
    kept = deapcta.load_study(ROOT / "tests/data/format-1.npz")
    assert kept.dataframe().to_csv(index=False, lineterminator="\n") == (ROOT / "tests/data/format-1.csv").read_text()
    assert kept.simulator()([kept.champion()]).performance[0] == kept.best_run().checkpoint.best
