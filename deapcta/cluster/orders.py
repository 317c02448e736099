"""What a launcher tells a host, and a host a worker.

Orders hold the job's secret, so they travel on standard input, never on a command line. That pipe
then stays open as a lifeline: when it closes, for whatever reason, the process at its end stops.
"""

import contextlib
import json
import os
import subprocess
import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

import psutil

INTERRUPTED = 130


class Orders(NamedTuple):
    secret: str
    loopback_only: bool
    broker: str
    ports: tuple[int, int]
    size: int
    script: str
    arguments: list[str]
    folder: str
    nice: int
    verbosity: int
    workers: int = 1
    origin: bool = False


def start(command: Sequence[str], orders: Orders, detach: bool = False) -> subprocess.Popen[bytes]:
    """Start a process under orders. Ctrl-C does not reach a detached one."""
    process = subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, start_new_session=detach)
    assert process.stdin
    try:
        process.stdin.write(json.dumps(orders._asdict()).encode() + b"\n")
    except BrokenPipeError:
        process.wait()  # its exit status tells the rest
    return process


def receive(when_dismissed: Callable[[], object]) -> Orders:
    """Read this process's orders, and watch the lifeline. Standard input is empty from then on."""
    lifeline = os.fdopen(os.dup(0), "rb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    orders = Orders(**json.loads(lifeline.readline()))

    def watch() -> None:
        lifeline.read()
        when_dismissed()

    threading.Thread(target=watch, daemon=True).start()
    return orders


def kill_descendants() -> None:
    children = psutil.Process().children(recursive=True)
    for child in children:
        with contextlib.suppress(psutil.NoSuchProcess):
            child.kill()
