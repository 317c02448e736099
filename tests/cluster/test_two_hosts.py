"""Two hosts, as network namespaces joined by a cable, the second with its own sshd."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.cluster.test_launcher import MAZE, SQUARES, script
from tests.toys import SCOOP, fingerprint, run, study, wait_for

SSHD = shutil.which("sshd", path="/usr/sbin")
NEAR, FAR = "192.0.2.1", "192.0.2.2"  # reserved for documentation, and unreachable outside the namespaces

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or os.geteuid() != 0 or not SSHD or not shutil.which("ip"), reason="needs root, ip and sshd"
)


@pytest.fixture(scope="module")
def hosts(tmp_path_factory):
    """The start of a command that runs SCOOP on both hosts, and a function that lists the far one's processes."""
    folder, near, far = tmp_path_factory.mktemp("ssh"), f"deapcta-near-{os.getpid()}", f"deapcta-far-{os.getpid()}"
    if subprocess.run(["ip", "netns", "add", near]).returncode:
        pytest.skip("cannot make a network namespace")
    sshd = None
    try:
        run("ip", "netns", "add", far)
        run("ip", "link", "add", "cable", "netns", near, "type", "veth", "peer", "name", "cable", "netns", far)
        for name, address in ((near, NEAR), (far, FAR)):
            run("ip", "-n", name, "address", "add", f"{address}/30", "dev", "cable")
            for link in ("lo", "cable"):
                run("ip", "-n", name, "link", "set", link, "up")
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key")
        os.makedirs("/run/sshd", exist_ok=True)  # noqa: PTH103
        options = [f"HostKey={folder}/key", f"AuthorizedKeysFile={folder}/key.pub", "StrictModes=no", "PidFile=none"]
        options += [f"SetEnv=DEAPCTA_CACHE={os.environ.get('DEAPCTA_CACHE', '')}", "UsePAM=yes"]
        sshd = subprocess.Popen(
            ["ip", "netns", "exec", far, SSHD, "-D", "-f", os.devnull, *(f"-o{o}" for o in options)]
        )
        ssh = folder / "ssh"
        trust = f"-oStrictHostKeyChecking=no -oUserKnownHostsFile={folder}/known -oLogLevel=error"
        ssh.write_text(f'#!/bin/sh\nexec ssh -F none -i {folder}/key {trust} "$@"\n')
        ssh.chmod(0o700)
        inside = ["ip", "netns", "exec", near]
        wait_for(lambda: subprocess.run([*inside, ssh, FAR, "true"], capture_output=True).returncode == 0, 30)
        command = [*inside, *SCOOP, "--hosts", "localhost", FAR, "--external-hostname", NEAR, "--ssh-executable", ssh]
        yield command, lambda: set(run("ip", "netns", "pids", far).stdout.split()) - {str(sshd.pid)}
    finally:
        if sshd:
            sshd.terminate()
            sshd.wait()
        for name in (near, far):
            subprocess.run(["ip", "netns", "delete", name])


@pytest.mark.parametrize("tunnel", [[], ["--tunnel"]], ids=["direct", "tunnel"])
def test_both_hosts_work_and_nothing_is_left_behind(tmp_path, hosts, tunnel):
    command, far_processes = hosts
    patient = SQUARES.replace("time.sleep(1)", "time.sleep(5)")
    assert run(*command, *tunnel, script(tmp_path, patient), cwd=tmp_path).stdout == "8555 2 []\n"
    wait_for(lambda: not far_processes(), 30)


def test_a_study_on_two_hosts_equals_the_serial_one(tmp_path, hosts):
    run(*hosts[0], *MAZE, "--runs=6", "--generations=40", cwd=tmp_path)
    study(tmp_path / "serial", "maze", runs=6, generations=40)
    assert fingerprint(tmp_path / "results/maze") == fingerprint(tmp_path / "serial")
