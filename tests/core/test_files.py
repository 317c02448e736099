import errno
from pathlib import Path

import pytest

from deapcta.core import files


def open_elsewhere(monkeypatch, attempts):
    """Refuse to replace a file so many times, as Windows does while it has a reader."""
    replace, refusals = Path.replace, iter(range(attempts))

    def replace_on_windows(source, target):
        if next(refusals, None) is not None:
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_on_windows)
    monkeypatch.setattr(files, "PAUSES", [0] * 10)


def test_a_file_is_replaced_once_its_reader_has_gone(tmp_path, monkeypatch):
    open_elsewhere(monkeypatch, 5)
    with files.replacing(tmp_path / "table") as file:
        file.write(b"new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["new"]


def test_a_file_that_stays_open_is_kept_and_named(tmp_path, monkeypatch):
    (tmp_path / "table").write_text("old")
    open_elsewhere(monkeypatch, 1000)
    with (
        pytest.raises(PermissionError, match=r"close any program.*table'"),
        files.replacing(tmp_path / "table") as file,
    ):
        file.write(b"new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
