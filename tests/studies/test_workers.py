import multiprocessing
import os
import random
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from itertools import repeat
from types import SimpleNamespace

import psutil
import pytest

import deapcta
from deapcta.studies.scheduling import coordinator, pickling, workers
from tests.toys import DEAPCTA, fingerprint, run, study, wait_for

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
LONG = {"runs": 2, "generations": 150}
LONG_COMMAND = [*DEAPCTA, "run", "tests.toys:slow", "--methods=cta", "--runs=2", "--generations=150", "--population=8"]


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    return fingerprint(study(tmp_path_factory.mktemp("serial"), "maze", runs=3).path)


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    return fingerprint(study(tmp_path_factory.mktemp("serial"), **LONG).path)


def test_local_processes(tmp_path, serial):
    study(tmp_path, "maze", runs=3, workers=2)
    assert fingerprint(tmp_path) == serial


def test_a_users_executor_with_split_populations(tmp_path, serial, monkeypatch):
    monkeypatch.setattr(coordinator.Coordinator, "_should_split", lambda *_: True)
    monkeypatch.setattr(coordinator.Coordinator, "slice_seconds", lambda _: 0)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as executor:
        study(tmp_path, "maze", runs=3, workers=None, executor=executor)
    assert fingerprint(tmp_path) == serial


def test_one_slow_run_is_spread_over_all_workers(tmp_path):
    class Counting(ThreadPoolExecutor):
        jobs = 0

        def submit(self, *args):
            self.jobs += 1
            return super().submit(*args)

    with Counting(4) as executor:
        study(tmp_path, "tests.toys:slow", runs=1, generations=3, population=32, workers=None, executor=executor)
    assert executor.jobs >= 4 * 4


def test_dask(tmp_path, serial):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        study(tmp_path, "maze", runs=3, workers=None, scheduler=cluster.scheduler_address)
    assert fingerprint(tmp_path) == serial


def started(folder, command=LONG_COMMAND):
    """A study that has just written a checkpoint, and its descendants."""

    def stamps():
        return [path.stat().st_mtime_ns for path in folder.glob("runs/*/*.npz")]

    before = stamps()
    process = subprocess.Popen(
        [*command, "--workers=2", f"--out={folder}"], stderr=subprocess.PIPE, text=True, start_new_session=True
    )
    wait_for(lambda: stamps() != before or process.poll() is not None)
    return process, psutil.Process(process.pid).children(recursive=True) if process.poll() is None else []


def all_gone(processes):
    def is_gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(is_gone, processes))


@posix_only
def test_kills_lose_nothing_and_leave_no_workers(tmp_path, uninterrupted):
    for seed in range(3):
        process, children = started(tmp_path)
        time.sleep(random.Random(seed).random() / 4)
        process.kill()
        process.communicate()
        wait_for(lambda children=children: all_gone(children))
    study(tmp_path, **LONG)
    assert fingerprint(tmp_path) == uninterrupted


@posix_only
@pytest.mark.parametrize("victim", ["Ctrl-C", "a worker"])
def test_an_interruption_says_how_to_resume(tmp_path, uninterrupted, victim):
    process, children = started(tmp_path)
    if victim == "Ctrl-C":
        os.killpg(process.pid, signal.SIGINT)
    else:
        next(child for child in children if "spawn_main" in " ".join(child.cmdline())).kill()
    message = process.communicate(timeout=60)[1]
    assert process.returncode == (130 if victim == "Ctrl-C" else 1)
    assert "same command again to resume" in message
    assert "Traceback" not in message
    wait_for(lambda: all_gone(children))
    study(tmp_path, **LONG)
    assert fingerprint(tmp_path) == uninterrupted


PROGRAM = """
import functools, numpy, operator, random, threading
from deap import base, creator, gp, tools
import deapcta

creator.create("Cost", base.Fitness, weights=(-1.0, 1.0))
creator.create("Tree", gp.PrimitiveTree, fitness=creator.Cost)
primitives, toolbox = gp.PrimitiveSet("main", 1), base.Toolbox()
primitives.addPrimitive(operator.add, 2)
primitives.addEphemeralConstant("digit", functools.partial(random.randint, 0, 9))
primitives.addEphemeralConstant("share", functools.partial(numpy.random.uniform, 0, 1))
{lock}

def evaluate(tree):
    with {guard}:
        return deapcta.Outcome(abs(toolbox.compile(tree)(1) - 20), descriptor=[len(tree)])

toolbox.register("compile", gp.compile, pset=primitives)
toolbox.register("individual", lambda: creator.Tree(gp.genFull(primitives, 1, 2)))
toolbox.register("mutate", lambda tree: gp.mutInsert(tree, primitives))
toolbox.register("evaluate", evaluate)
toolbox.decorate("evaluate", tools.DeltaPenalty(lambda tree: len(tree) < 9, 99))

class Long(deapcta.Method):
    power: int = 1
    def diversity(self, group):
        return group.descriptors[:, 0] ** self.power

if __name__ == "__main__":
    from multiprocessing.pool import ThreadPool
    toolbox.register("map", ThreadPool(1).map)
    for workers in (1, 2):
        methods = [Long(power=2), lambda group: group.performance]
        deapcta.run_study(toolbox, str(workers), methods=methods, runs=2, generations=4, population=6, workers=workers)
"""


@pytest.mark.parametrize("way", ["a prompt", "a pipe", "a script with a global lock"])
def test_lambdas_decorators_pools_and_what_a_prompt_defines_reach_workers(tmp_path, way):
    lock, guard = ("lock = threading.Lock()", "lock") if "lock" in way else ("", "threading.Lock()")
    (script := tmp_path / "mine.py").write_text(program := PROGRAM.format(lock=lock, guard=guard))
    arguments = {"a prompt": ["-c", program], "a pipe": ["-"]}.get(way, [script])
    run(sys.executable, *arguments, input=program, cwd=tmp_path)
    assert fingerprint(tmp_path / "1") == fingerprint(tmp_path / "2")


def test_what_cannot_be_pickled_is_named(tmp_path):
    lock = threading.Lock()
    with pytest.raises(deapcta.DeapctaError, match=r"cannot be pickled.*lock"):
        study(tmp_path / "s", deapcta.Problem(lambda genome: lock.locked(), genes=2), methods="fitness", workers=2)
    assert not (tmp_path / "s").exists()


def test_a_script_with_no_main_guard_is_told_so(tmp_path):
    (tmp_path / "mine.py").write_text("from tests.toys import study\nstudy('s', workers=2)")
    message = run(sys.executable, "mine.py", cwd=tmp_path, status=1).stderr.splitlines()[-1]
    assert "__main__" in message
    assert "memory" not in message


def test_windows_is_asked_for_no_more_processes_than_it_allows(monkeypatch):
    monkeypatch.setattr(workers, "sys", SimpleNamespace(platform="win32", modules={}))
    monkeypatch.setattr(workers, "_processes", lambda count: iter([count]))
    with workers.open_workers(128, None, None) as count:
        assert count == 61


def test_a_prompts_cached_function_and_a_spent_repeat_can_be_sent():
    exec(
        "import functools\n@functools.cache\ndef fact(n): return n * fact(n - 1) if n else 1",
        cell := {"__name__": "__main__"},
    )
    sent = [cell["fact"], repeat(1, 0), repeat(2, 2), repeat(3)]
    fact, spent, finite, endless = pickling.loads(pickling.dumps(list, (sent,)))
    assert (fact(4), list(spent), list(finite), next(endless)) == (24, [], [2, 2], 3)
