"""How many workers the launcher would start on each host. Nothing is started."""

import os
import sys
from pathlib import Path

import pytest

from deapcta.cluster.launcher import parse

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="has a shell script for scontrol")

SLURM = {"SLURM_NODELIST": "n[1-3]", "SLURM_NTASKS": "3", "SLURM_JOB_CPUS_PER_NODE": "32(x2),16"}


@pytest.fixture
def workers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(("SLURM_", "PBS_", "PE_", "NSLOTS", "NCPUS")):
            monkeypatch.delenv(name)
    Path("script.py").touch()
    Path("scontrol").write_text('#!/bin/sh\n[ "$*" = "show hostnames n[1-3]" ] && printf "n1\\nn2\\nn3\\n"')
    Path("scontrol").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)

    def plan(options="", file=b"", **environment):
        Path("hosts").write_bytes(file)
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(sys, "argv", ["scoop", *options.split(), "--quiet", "script.py"])
        return dict(parse()[1])

    return plan


@pytest.mark.parametrize(
    ("environment", "file", "expected"),
    [
        (SLURM, b"", {"n1": 32, "n2": 32, "n3": 16}),
        ({"SLURM_JOB_NODELIST": "a", "SLURM_NTASKS": "2", "SLURM_JOB_CPUS_PER_NODE": "64"}, b"", {"a": 64}),
        ({"SLURM_NODELIST": "a,b", "SLURM_TASKS_PER_NODE": "2,1", "SLURM_CPUS_PER_TASK": "8"}, b"", {"a": 16, "b": 8}),
        ({"PBS_NODEFILE": "hosts", "PBS_NP": "3"}, b"b\na\nb\n", {"b": 2, "a": 1}),
        ({"PBS_NODEFILE": "hosts", "NCPUS": "32"}, b"a\nb\n", {"a": 32, "b": 32}),
        ({"PE_HOSTFILE": "hosts"}, b"a 4 all.q@a UNDEFINED\nb 2 all.q@b <NULL>\na 1 x.q@a 0,1\n\n", {"a": 5, "b": 2}),
        ({"NSLOTS": "1"}, b"", {"127.0.0.1": 1}),
    ],
)
def test_an_allocation_gets_a_worker_for_each_core(workers, environment, file, expected):
    assert list(workers(file=file, **environment).items()) == list(expected.items())


@pytest.mark.parametrize("environment", [{}, SLURM, {"PBS_NP": "9"}, {"NSLOTS": "9"}], ids=str)
@pytest.mark.parametrize(
    "file",
    [
        b"node1 4\nnode2 2",
        "\ufeff# 2 racks [été]\r\n\r\n  node1\t4  # rack 12\r\n#node3 8\r\nnode2 2#7\r\n".encode(),
        b"node1 slots=4 max_slots=8\nnode2 max-slots=2",
        b"node1:4\nnode2=2\nnode3 0",
        b"node1\nnode2\nnode1\nnode1 2\nnode2",
        b"node1 4 all.q@node1 UNDEFINED\nnode2 2 all.q@node2 UNDEFINED",
    ],
)
def test_a_host_file_is_obeyed_in_any_environment(workers, file, environment):
    assert workers("--hostfile hosts", file, **environment) == {"node1": 4, "node2": 2}


def test_a_name_alone_gets_its_allocated_cores_or_as_many_as_ours(workers, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(6), raising=False)
    found = workers("--hostfile hosts", b"n3  # rack 12\nnode1  # rack 12\n::1", **SLURM)
    assert found == {"n3": 16, "node1": 6, "::1": 6}


def test_named_hosts_and_a_count_beat_the_allocation(workers):
    assert workers("--hosts a b a", **SLURM) == {"a": 2, "b": 1}
    assert workers("--hostfile hosts", b"n[1-3] 2") == {"n1": 2, "n2": 2, "n3": 2}
    assert workers("-n 40") == {"n1": 32, "n2": 8}
    assert workers("-n 6 --hostfile hosts", b"a 2\nb 1") == {"a": 4, "b": 2}


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (b"a 2\nb four", "line 2: 'b four'"),
        (b"a -2", "line 1"),
        (b"a rack 12", "line 1"),
        ("a 2".encode("utf-16"), "UTF-8"),
        (b"# none", "no valid host"),
    ],
)
def test_a_bad_host_file_is_refused(workers, capsys, file, message):
    with pytest.raises(SystemExit):
        workers("--hostfile hosts", file)
    assert message in capsys.readouterr().err
