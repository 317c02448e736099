import time
from concurrent.futures import ThreadPoolExecutor

import numba

from deapcta.core.jit import cache_folder, compiled


def test_threads_that_compile_at_once_each_get_their_own_cache_folder(monkeypatch):
    def folder_in_use(function, **options):
        time.sleep(0.02)
        return numba.config.CACHE_DIR

    monkeypatch.setattr(numba, "njit", folder_in_use)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "before")
    with ThreadPoolExecutor(4) as threads:
        folders = list(threads.map(lambda variant: compiled(len, variant), "abcd"))
    assert folders == [str(cache_folder() / variant) for variant in "abcd"]
    assert numba.config.CACHE_DIR == "before"
