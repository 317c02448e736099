"""SCOOP's pool as a `concurrent.futures` executor, under our command or under `python -m scoop`.

Waiting on a SCOOP future makes the origin take up a task, and hand out no other until it is done.
So one thread here only sends and receives, and another does the origin's share of the work.
"""

import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future, InvalidStateError
from contextlib import suppress
from functools import partial
from typing import Any

import scoop
from scoop import _control, futures

POLL_MILLISECONDS = 2
OVERDUE_SECONDS = 60  # on top of three times the longest job yet

Work = tuple[Future, Callable[[], Any]]


def _call(function: Callable[[], Any]) -> Any:
    return function()


class ScoopExecutor(Executor):
    def __init__(self) -> None:
        self.size: int = scoop.SIZE
        self._waiting: queue.SimpleQueue[Work] = queue.SimpleQueue()
        self._closing, self._longest = threading.Event(), 0.0
        self._messenger = threading.Thread(target=self._send_and_receive, daemon=True)
        self._messenger.start()
        threading.Thread(target=self._work_here, daemon=True).start()

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future:
        job: Future = Future()
        self._waiting.put((job, partial(function, *args, **kwargs)))
        return job

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._closing.set()
        self._messenger.join()

    def _work_here(self) -> None:
        while not self._closing.is_set():
            with suppress(queue.Empty):
                job, function = self._waiting.get(timeout=0.1)
                began = time.monotonic()
                try:
                    _settle(job, function(), None)
                except BaseException as error:
                    _settle(job, None, error)
                self._longest = max(self._longest, time.monotonic() - began)

    def _send_and_receive(self) -> None:
        sent: dict[Any, tuple[Work, float]] = {}
        try:
            while not self._closing.is_set():
                with suppress(queue.Empty):
                    while len(sent) < self.size - 1:
                        work = self._waiting.get_nowait()
                        sent[futures.submit(_call, work[1])] = work, time.monotonic()
                        _control.execQueue.flush()
                _control.execQueue.socket._poll(POLL_MILLISECONDS)
                _control.execQueue.updateQueue()
                self._collect(sent)
        except Exception as error:
            for (job, _), _ in sent.values():
                _settle(job, None, BrokenExecutor(error))

    def _collect(self, sent: dict[Any, tuple[Work, float]]) -> None:
        for remote, (work, began) in list(sent.items()):
            age = time.monotonic() - began
            if remote.isDone:
                del sent[remote]
                self._longest = max(self._longest, age)
                _settle(work[0], remote.resultValue, remote.exceptionValue)
            elif age > OVERDUE_SECONDS + 3 * self._longest:
                # Its worker may be dead. The job is redone, and that worker's place stays taken until it answers.
                self._waiting.put(work)
                sent[remote] = work, float("inf")


def _settle(job: Future, result: Any, error: BaseException | None) -> None:
    with suppress(InvalidStateError):  # a redone job may be answered twice
        job.set_exception(error) if error else job.set_result(result)
