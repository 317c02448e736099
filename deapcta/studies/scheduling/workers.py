"""Where jobs run. Every engine is used as a `concurrent.futures` executor."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent import futures
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numba

from deapcta.core.errors import DeapctaError, WorkerLostError

MOST_PROCESSES_ON_WINDOWS = 61  # the limit of Python's pool there
PATIENCE_SECONDS = 60  # how long a cluster may be without any worker

log = logging.getLogger("deapcta")


@dataclass
class Workers:
    """An executor, and how many workers it has now. `share_cores` if they are all on this machine."""

    executor: futures.Executor
    count: Callable[[], int]
    share_cores: bool = False

    @property
    def are_elsewhere(self) -> bool:
        """Whether jobs are pickled."""
        return not isinstance(self.executor, InProcess | futures.ThreadPoolExecutor)

    def first_done(self, jobs: Collection[futures.Future]) -> set[futures.Future]:
        last_seen = time.monotonic()
        while not (done := futures.wait(jobs, 1, futures.FIRST_COMPLETED).done):
            if self.count():
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > PATIENCE_SECONDS:
                raise WorkerLostError(f"the cluster has had no workers for {PATIENCE_SECONDS} s")
        return done

    def submit(self, function: Callable[[Any], Any], job: Any) -> futures.Future:
        with _noticing_loss():
            return self.executor.submit(function, job)

    def result(self, job: futures.Future) -> Any:
        self.first_done([job])
        with _noticing_loss():
            return job.result()

    def map(self, function: Callable[[Any], Any], jobs: Iterable[Any]) -> list[Any]:
        return [self.result(job) for job in [self.submit(function, job) for job in jobs]]


@contextmanager
def _noticing_loss() -> Iterator[None]:
    try:
        yield
    except (futures.BrokenExecutor, futures.CancelledError) as error:
        raise WorkerLostError("a worker process died, or was cut off. Was it killed, or out of memory?") from error
    except Exception as error:
        if type(error).__module__.startswith("distributed"):
            raise WorkerLostError(f"Dask lost its workers or its scheduler: {error}") from error
        raise


@contextmanager
def open_workers(count: int | None, executor: futures.Executor | None, scheduler: str | None) -> Iterator[Workers]:
    """The given executor; or Dask at `scheduler`; or SCOOP if this runs under it; or local processes."""
    if count is not None and count < 1:
        raise DeapctaError("workers must be at least 1")
    local = count or numba.config.NUMBA_NUM_THREADS
    if executor:
        yield Workers(executor, lambda: count or getattr(executor, "_max_workers", local))
    elif scheduler:
        yield from _dask(scheduler)
    elif getattr(sys.modules.get("scoop"), "IS_RUNNING", False):
        from deapcta.cluster.executor import ScoopExecutor

        with ScoopExecutor() as pool:
            yield Workers(pool, lambda: pool.size)
    elif local == 1:
        yield Workers(InProcess(), lambda: 1)
    else:
        yield from _processes(min(local, MOST_PROCESSES_ON_WINDOWS) if sys.platform == "win32" else local)


class InProcess(futures.Executor):
    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> futures.Future:
        job: futures.Future = futures.Future()
        job.set_result(function(*args, **kwargs))
        return job


def _processes(count: int) -> Iterator[Workers]:
    others = set(multiprocessing.active_children())
    pool = futures.ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _become_worker)
    try:
        # Workers inherit this, so that Ctrl-C reaches only the coordinator, even while they start.
        with _ignoring_interrupts(), _hiding_a_script_with_no_file():
            starting = [pool.submit(_preload) for _ in range(count)]
        yield Workers(pool, lambda: count, share_cores=True)
    except WorkerLostError as error:
        if all(job.done() and job.exception() for job in starting):
            raise DeapctaError(
                "the worker processes could not start. They import your script, so run the study under "
                '`if __name__ == "__main__":`'
            ) from error
        raise
    finally:
        for process in set(multiprocessing.active_children()) - others:
            process.kill()  # workers write nothing, so there is nothing to wait for
        pool.shutdown(cancel_futures=True)


@contextmanager
def _ignoring_interrupts() -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN) if is_main else None
    try:
        yield
    finally:
        if previous is not None:
            signal.signal(signal.SIGINT, previous)


@contextmanager
def _hiding_a_script_with_no_file() -> Iterator[None]:
    """Or workers would try to import a program that was piped in, from a file named `<stdin>`."""
    script = vars(sys.modules["__main__"])
    hidden = {"__file__": script.pop("__file__")} if not Path(script.get("__file__") or ".").exists() else {}
    try:
        yield
    finally:
        script.update(hidden)


def _become_worker() -> None:
    def leave_with_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=leave_with_parent, daemon=True).start()


def _preload() -> None:
    import deapcta.studies.scheduling.slices  # noqa: F401


def _dask(address: str) -> Iterator[Workers]:
    try:
        from distributed import Client
    except ImportError:
        raise DeapctaError("--scheduler needs Dask: pip install 'dask[distributed]'") from None
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DeapctaError(f"cannot reach the Dask scheduler at {address}: {error}") from None

    def count() -> int:
        try:
            return len(client.nthreads())
        except (OSError, RuntimeError, AttributeError) as error:
            raise WorkerLostError(f"lost the Dask scheduler at {address}") from error

    with client:
        if not count():
            log.warning("Waiting for a Dask worker to join %s", address)
            client.wait_for_workers(1)
        yield Workers(client.get_executor(pure=False), count)
