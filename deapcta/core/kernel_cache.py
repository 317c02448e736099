"""Numba's disk cache, made safe to damage, to fill, and to leave alone for years."""

import contextlib
import hashlib
import os
import pickle
import re
import shutil
import time
from pathlib import Path
from typing import Any

from numba.core import caching

KEPT_SECONDS = 30 * 24 * 3600
CHECKSUM_BYTES = hashlib.sha256().digest_size
FOLDER_NAME = re.compile(r"[0-9a-f]{16}")
FILE_NAME = re.compile(r".+\.py\d+\w*\.(nbi|\d+\.nbc)(\.tmp\.\w+)?")


class _Locator(caching.UserProvidedCacheLocator):
    @classmethod
    def from_function(cls, py_func: Any, py_file: str) -> "_Locator":
        """Accept a folder that cannot be written. Numba would fall back on `__pycache__`, which goes stale."""
        return cls(py_func, py_file)


class _Serialiser(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)


class _CheckedFiles(caching.IndexDataCacheFile):
    """Damaged machine code can load, and then crash or give wrong numbers, so it is stored with a checksum."""

    def save(self, key: Any, data: Any) -> None:
        pickled = self._dump((key, data))
        super().save(key, hashlib.sha256(pickled).digest() + pickled)

    def load(self, key: Any) -> Any:
        stored = super().load(key) or b""
        checksum, pickled = stored[:CHECKSUM_BYTES], stored[CHECKSUM_BYTES:]
        if hashlib.sha256(pickled).digest() != checksum:
            return None
        stored_key, data = pickle.loads(pickled)
        return data if stored_key == key else None  # a rebuilt index can name another signature's old file

    def _load_index(self) -> dict[Any, str]:
        try:
            return dict(super()._load_index())
        except Exception:  # unpickling garbage can raise anything
            return {}


class KernelCache(caching.FunctionCache):
    """A function's cache in `numba.config.CACHE_DIR`. What cannot be read is compiled again."""

    _impl_class = _Serialiser

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # as above
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(sig, data)


def mark_as_used(folder: Path) -> None:
    with contextlib.suppress(OSError):
        os.utime(folder)


def prune(root: Path) -> None:
    """Delete the caches of other versions that have not been used for a month."""
    with contextlib.suppress(OSError):
        for folder in list(root.iterdir()):
            with contextlib.suppress(OSError):  # another process may be pruning too
                if _is_abandoned_cache(folder):
                    shutil.rmtree(folder)


def _is_abandoned_cache(folder: Path) -> bool:
    """The root may hold a user's own files, so a cache must have our kind of name, and nothing in it but kernels."""
    oldest = time.time() - KEPT_SECONDS
    if not FOLDER_NAME.fullmatch(folder.name) or folder.stat().st_mtime > oldest:
        return False
    files = [path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir()]
    return bool(files) and all(FILE_NAME.fullmatch(path.name) and path.stat().st_mtime <= oldest for path in files)
