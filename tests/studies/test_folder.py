import errno
import json
import os
import shutil

import numpy as np
import pytest

import deapcta
from deapcta.studies.storage.folder import Folder
from tests.toys import ROOT, files_in, fingerprint, study


def truncate(file):
    file.write_bytes(file.read_bytes()[:-9])


def flip_a_bit(file):
    data = bytearray(file.read_bytes())
    data[len(data) // 4] ^= 1
    file.write_bytes(data)


def edit_an_array(file):
    np.savez(file, **dict(np.load(file)) | {"best": np.array(99.0)})


def swap_for_another_run(file):
    shutil.copy(file.with_stem("1"), file)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        *(("0.npz", damage) for damage in (truncate, flip_a_bit, edit_an_array, swap_for_another_run)),
        *(("0.history", damage) for damage in (truncate, flip_a_bit, os.unlink)),
    ],
)
def test_damage_is_named_and_costs_only_its_run(tmp_path, caplog, cli, name, damage):
    study(tmp_path / "s")
    expected, runs = fingerprint(tmp_path / "s"), tmp_path / "s/runs/cta"
    damage(runs / name)
    good = (runs / "1.npz").stat().st_mtime_ns
    assert cli("export s", fails_with=name).count("cta,1,") == 7
    study(tmp_path / "s")
    assert name in caplog.text
    assert fingerprint(tmp_path / "s") == expected
    assert (runs / "0.npz.damaged").exists()
    assert (runs / "1.npz").stat().st_mtime_ns == good


def test_rows_written_just_before_a_kill_do_not_count(tmp_path):
    study(tmp_path / "whole")
    study(tmp_path / "parts", generations=3)
    with (tmp_path / "parts/runs/cta/0.history").open("ab") as file:
        file.write(b"half of a row")
    assert len(deapcta.load_study(tmp_path / "parts").dataframe()) == 8
    study(tmp_path / "parts")
    assert fingerprint(tmp_path / "parts") == fingerprint(tmp_path / "whole")


@pytest.mark.parametrize(
    ("edit", "message"), [({"format": 3}, "newer than 2"), ({"seed": 5}, "was altered"), ({"runs": "x"}, "runs")]
)
def test_an_edited_or_newer_study_is_refused(tmp_path, edit, message):
    study(tmp_path)
    file = tmp_path / "study.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | edit))
    before = files_in(tmp_path)
    with pytest.raises(deapcta.DeapctaError, match=message):
        study(tmp_path)
    assert files_in(tmp_path) == before


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
@pytest.mark.parametrize("successes", [0, 1, 2])
def test_a_disk_that_fails_at_any_write_harms_nothing(tmp_path, monkeypatch, cli, code, successes):
    study(tmp_path / "whole")
    study(tmp_path / "parts", generations=3)
    allowed = iter(range(successes))

    def fsync(descriptor):
        if next(allowed, None) is None:
            raise OSError(code, os.strerror(code))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        cli("run tests.toys:problem --out parts --generations 6 --workers 1", fails_with=os.strerror(code))
    assert len(deapcta.load_study(tmp_path / "parts").dataframe()) == 8
    study(tmp_path / "parts")
    assert fingerprint(tmp_path / "parts") == fingerprint(tmp_path / "whole")


def test_a_second_writer_is_refused_but_a_reader_is_not(tmp_path):
    study(tmp_path)
    with Folder(tmp_path).locked():
        with pytest.raises(deapcta.DeapctaError, match="another process"):
            study(tmp_path, generations=9)
        assert len(deapcta.load_study(tmp_path).dataframe()) == 14


def test_a_study_of_format_1_opens_replays_and_resumes(tmp_path):
    """The fixture was written once, and is never regenerated."""
    moved = shutil.copytree(ROOT / "tests/data/format-1", tmp_path / "moved")
    stored = deapcta.load_study(moved)
    assert stored.dataframe().to_csv(index=False, lineterminator="\n") == (ROOT / "tests/data/format-1.csv").read_text()
    assert stored.simulator()([stored.champion()]).performance[0] == stored.best_run().checkpoint.best
    options = {"task": stored.simulator().task, "methods": "cta,novelty", "runs": 1, "population": 4}
    study(moved, **options)
    study(tmp_path / "fresh", **options)
    assert fingerprint(moved) == fingerprint(tmp_path / "fresh")
