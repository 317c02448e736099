import errno
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba
import pytest

from deapcta.core import jit
from deapcta.core.jit import cache_folder, compiled


def triple(x):
    return 3 * x


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("DEAPCTA_CACHE", str(tmp_path / "cache"))
    cache_folder.cache_clear()
    yield tmp_path / "cache"
    cache_folder.cache_clear()


def is_loaded_from_disk():
    kernel = compiled(triple)
    assert kernel(5) == 15
    return bool(kernel.stats.cache_hits)


def flip_machine_code(data):
    middle = len(data) // 4
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


DAMAGE = {
    "emptied": lambda data: b"",
    "truncated": lambda data: data[: len(data) // 2],
    "zeroed": lambda data: bytes(len(data)),
    "garbage": lambda data: data[::-1],
}


@pytest.mark.parametrize(
    ("files", "damage"), [*((files, way) for files in ("*.nbi", "*.nbc") for way in DAMAGE), ("*.nbc", "one bit")]
)
def test_a_damaged_cache_is_rebuilt(root, files, damage):
    assert not is_loaded_from_disk()
    (path,) = root.rglob(files)
    path.write_bytes(DAMAGE.get(damage, flip_machine_code)(path.read_bytes()))
    assert [is_loaded_from_disk(), is_loaded_from_disk()] == [False, True]


def test_a_cache_that_is_a_file_is_done_without(root):
    root.write_text("mine")
    assert [is_loaded_from_disk(), is_loaded_from_disk()] == [False, False]
    assert root.read_text() == "mine"
    assert not list(Path(__file__).parent.glob("__pycache__/*triple*"))


def test_a_full_disk_is_done_without(root, monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "replace", refuse)
    assert [is_loaded_from_disk(), is_loaded_from_disk()] == [False, False]


def test_only_our_own_unused_folders_are_pruned(root):
    is_loaded_from_disk()
    in_use, (kernel,) = cache_folder(), root.rglob("*.nbc")
    contents = {
        "0" * 16: [kernel.name],
        "1" * 16: [kernel.name, "notes.txt"],
        "2" * 16: [],
        "numba": [kernel.name],
        "f" * 16: [kernel.name],
    }
    for folder, names in contents.items():
        (root / folder / "inner").mkdir(parents=True)
        for name in names:
            (root / folder / "inner" / name).touch()
    (root / ("3" * 16)).touch()
    for path in root.rglob("*"):
        os.utime(path, (1e9, 1e9))
    os.utime(root / ("f" * 16))  # as another version does when it starts
    before = set(root.iterdir())
    cache_folder.cache_clear()
    assert cache_folder() == in_use
    assert before - set(root.iterdir()) == {root / ("0" * 16)}


def test_threads_that_compile_at_once_each_get_their_own_cache_folder(monkeypatch):
    def folder_in_use(function):
        time.sleep(0.02)
        return numba.config.CACHE_DIR

    monkeypatch.setattr(jit, "KernelCache", folder_in_use)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "before")
    with ThreadPoolExecutor(4) as threads:
        folders = list(threads.map(lambda variant: compiled(triple, variant)._cache, "abcd"))
    assert folders == [str(cache_folder() / variant) for variant in "abcd"]
    assert numba.config.CACHE_DIR == "before"
