import errno
import os
import signal
import subprocess
import sys
import time

import pytest

import deapcta
from deapcta.core import locks

fcntl = pytest.importorskip("fcntl")

HOLDER_ON_ANOTHER_NODE = """
import errno, fcntl, pathlib, socket, sys, time

def flock(*arguments):
    raise OSError(errno.ENOSYS, "Function not implemented")

fcntl.flock, socket.gethostname = flock, lambda: "another-node"
from deapcta.core import locks
import signal

signal.signal(signal.SIGINT, signal.default_int_handler)
locks.LEASE_SECONDS = 2.0
with locks.locked(pathlib.Path(sys.argv[1])):
    print("held", flush=True)
    while True:
        time.sleep(0.01)
"""


def without_flock(monkeypatch, code=errno.ENOSYS):
    def flock(*arguments):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", flock)
    monkeypatch.setattr(locks, "LEASE_SECONDS", 2.0)


@pytest.fixture
def holder(tmp_path, monkeypatch):
    without_flock(monkeypatch)
    command = [sys.executable, "-c", HOLDER_ON_ANOTHER_NODE, tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "held\n"
        yield process
        process.kill()


def is_free(folder):
    try:
        with locks.locked(folder):
            return True
    except deapcta.DeapctaError as error:
        assert "another process is running" in str(error)
        return False


def test_a_live_run_excludes_a_second_and_a_killed_one_does_not(tmp_path, holder):
    assert not is_free(tmp_path)
    holder.kill()
    holder.wait()
    assert is_free(tmp_path)
    assert all(path.name.startswith(".lock") for path in tmp_path.iterdir())


def test_a_run_that_was_paused_and_replaced_stops(tmp_path, holder):
    holder.send_signal(signal.SIGSTOP)
    time.sleep(0.2)
    with locks.locked(tmp_path):
        holder.send_signal(signal.SIGCONT)
        assert "took over the study" in holder.communicate(timeout=30)[1]


@pytest.mark.parametrize("code", [None, errno.ENOLCK, errno.EOPNOTSUPP])
def test_an_error_in_the_work_passes_through_and_frees_the_lock(tmp_path, monkeypatch, code):
    if code:
        without_flock(monkeypatch, code)
    with pytest.raises(OSError, match="mine"), locks.locked(tmp_path):
        raise OSError(errno.ENOSYS, "mine")
    assert is_free(tmp_path)
