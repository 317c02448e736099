"""Compiling with Numba, behind a disk cache that cannot go stale."""

import contextlib
import hashlib
import os
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numba
import platformdirs
from numba.extending import register_jitable

from deapcta.core.kernel_cache import KernelCache, mark_as_used, prune

KERNEL_PACKAGES = ("core", "lanes", "worlds", "networks", "simulation", "evolution", "methods", "algorithms")
CACHE_SETTING_LOCK = threading.Lock()  # Numba's cache folder is one setting for all threads


@cache
def cpu_features() -> str:
    """The instruction sets that Numba compiles for, such as `+avx2,-avx512f`."""
    chosen = numba.config.CPU_FEATURES
    return llvm.get_host_cpu_features().flatten() if chosen is None else chosen


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@cache
def cache_folder() -> Path:
    """One folder for each state of the sources: Numba's own check misses callees in other files."""
    package = Path(__file__).parents[1]
    sources = [path.read_bytes() for name in KERNEL_PACKAGES for path in sorted(package.glob(f"{name}/**/*.py"))]
    root = os.environ.get("DEAPCTA_CACHE") or platformdirs.user_cache_dir("deapcta")
    folder = Path(root, digest(sources, numba.__version__, numba.config.CPU_NAME, cpu_features()))
    mark_as_used(folder)
    prune(folder.parent)
    return folder


def compiled[Function: Callable[..., Any]](function: Function, variant: str = "", **options: Any) -> Function:
    """Compile `function` on its first call: exact arithmetic, no GIL, cached on disk.

    Each `variant` has its own cache index, because Numba's index is not safe against two
    processes that add different signatures at once.
    """
    with CACHE_SETTING_LOCK:
        previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_folder() / variant)
        try:
            dispatcher = numba.njit(function, nogil=True, error_model="numpy", **options)
            with contextlib.suppress(OSError):  # a function with no source file is not cached
                dispatcher._cache = KernelCache(function)
            return dispatcher
        finally:
            numba.config.CACHE_DIR = previous


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Let compiled code call `function`, which allocates nothing, at no cost."""
    return register_jitable(forceinline=True, error_model="numpy", _nrt=False)(function)
