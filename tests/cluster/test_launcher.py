import pickle
import shutil
import signal
import subprocess
import sys

import psutil
import pytest
import zmq

from deapcta.cluster.sockets import new_secret
from tests.studies.test_workers import all_gone
from tests.toys import ROOT, SCOOP, fingerprint, run, study, wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="inspects Linux processes")

SQUARES = """
import os, sys, time
from scoop import futures

def square(x):
    time.sleep(0.1)
    return x * x, os.getpid()

if __name__ == "__main__":
    time.sleep(1)
    squares, workers = zip(*futures.map(square, range(30)))
    print(sum(squares), len(set(workers)), sys.argv[1:])
"""

WAITING = """
import inspect, pathlib, time
import scoop
from scoop import futures

if __name__ == "__main__":
    guarded = type(scoop._control.execQueue.socket.socket)
    pathlib.Path("ready").write_bytes(inspect.getclosurevars(guarded.bind).nonlocals["private"])
    while not pathlib.Path("done").exists():
        assert list(futures.map(abs, [-1, -2, -3])) == [1, 2, 3]
        time.sleep(0.05)
"""

MAZE = [ROOT / "experiments/maze.py", "--methods=cta", "--runs=2", "--generations=6", "--population=8", "--quiet"]


def script(folder, text):
    (folder / "script.py").write_text(text)
    return folder / "script.py"


@pytest.fixture
def job(tmp_path):
    process = subprocess.Popen(
        [*SCOOP, "-n", "2", script(tmp_path, WAITING)], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    )
    wait_for(lambda: (tmp_path / "ready").exists() or process.poll() is not None)
    process.family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    yield process
    process.kill()
    process.communicate()
    wait_for(lambda: all_gone(process.family))


def listeners(job):
    return [c.laddr for process in job.family for c in process.net_connections() if c.status == psutil.CONN_LISTEN]


def test_any_scoop_program_runs_with_its_arguments(tmp_path):
    (tmp_path / "hosts").write_bytes("# ours\r\nlocalhost 2\r\n\r\n".encode("utf-8-sig"))
    done = run(*SCOOP, "--hostfile", tmp_path / "hosts", script(tmp_path, SQUARES), "a b", "--x=$HOME")
    assert done.stdout == "8555 2 ['a b', '--x=$HOME']\n"


@pytest.mark.parametrize(
    ("ending", "status"), [("pass", 0), ("raise SystemExit(3)", 3), ("1 / 0", 1), ("raise SystemExit('no')", 1)]
)
def test_it_returns_the_scripts_status(tmp_path, ending, status):
    run(*SCOOP, "-n", "2", script(tmp_path, f"if __name__ == '__main__': {ending}"), status=status)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["missing.py"], "no script"), (["-n", "0", "x.py"], "at least 1"), ([], "name a script")],
)
def test_bad_options_are_refused(arguments, message):
    assert message in run(*SCOOP, *arguments, status=2).stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, 9])
def test_no_process_outlives_a_signal(job, number):
    job.send_signal(number)
    assert job.wait(30) in (128 + number, -9)
    wait_for(lambda: all_gone(job.family), 30)


def test_a_dead_worker_ends_the_job(job):
    job.family[-1].kill()
    assert job.wait(30) != 0
    assert "was killed by signal 9" in job.stderr.read()


class Marker:
    """Leaves a file behind if it is ever unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def knock(port, marker, server_key=None):
    with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.linger = 300
        if server_key:
            socket.curve_publickey, socket.curve_secretkey = zmq.curve_keypair()
            socket.curve_serverkey = server_key
        socket.connect(f"tcp://127.0.0.1:{port}")
        if socket.poll(300, zmq.POLLOUT):
            socket.send_multipart([b"SU", pickle.dumps(Marker(marker))], zmq.NOBLOCK)


def test_only_the_jobs_secret_gets_a_message_unpickled(job, tmp_path):
    wait_for(lambda: len(listeners(job)) == 4)
    assert {address.ip.removeprefix("::ffff:") for address in listeners(job)} == {"127.0.0.1"}
    for address in listeners(job):
        knock(address.port, tmp_path / "stranger")
        knock(address.port, tmp_path / "stranger", zmq.curve_public(new_secret().encode()))

    secret = (tmp_path / "ready").read_bytes()
    assert not any(secret.decode() in str([process.cmdline(), process.environ()]) for process in job.family)
    for connection in job.family[0].net_connections():  # the same knock works with the secret
        if connection.status == psutil.CONN_LISTEN:
            knock(connection.laddr.port, tmp_path / "member", zmq.curve_public(secret))
    wait_for((tmp_path / "member").exists, 30)
    (tmp_path / "done").touch()
    assert job.wait(30) == 0
    assert not (tmp_path / "stranger").exists()


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    return fingerprint(study(tmp_path_factory.mktemp("serial"), "maze").path)


def test_an_experiment_under_our_command(tmp_path, serial):
    run(*SCOOP, "-n", "3", *MAZE, cwd=tmp_path)
    assert fingerprint(tmp_path / "results/maze") == serial
    assert (tmp_path / "results/maze/report/performance.png").exists()


def test_an_experiment_under_stock_scoop(tmp_path, serial):
    """Stock SCOOP listens on every interface, so it gets a network of its own."""
    isolated = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if sys.version_info >= (3, 15) or not shutil.which("unshare") or subprocess.run([*isolated, "true"]).returncode:
        pytest.skip("needs a network namespace, and a Python that stock SCOOP runs on")
    loopback = ["--host", "127.0.0.1", "--external-hostname", "127.0.0.1"]
    run(*isolated, sys.executable, "-m", "scoop", *loopback, "-n", "2", *MAZE, cwd=tmp_path)
    assert fingerprint(tmp_path / "results/maze") == serial
