"""The `scoop` command. It takes the options of `python -m scoop`, runs the broker, and starts the hosts."""

import argparse
import contextlib
import os
import shlex
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from itertools import chain, cycle, islice
from pathlib import Path

from scoop import launcher, utils
from scoop.launch.brokerLaunch import localBroker

from deapcta.cluster.host import GRACE_SECONDS
from deapcta.cluster.hostfile import workers_by_host
from deapcta.cluster.orders import INTERRUPTED, Orders, kill_descendants, start
from deapcta.cluster.sockets import LOOPBACK, guard_sockets, new_secret

SSH_OPTIONS = ["-x", "-T", "-oBatchMode=yes", "-oConnectTimeout=30", "-oServerAliveInterval=15"]
SSH_FAILED = 255


def parse() -> tuple[argparse.Namespace, Counter[str]]:
    """The options, and the number of workers on each host."""
    parser = launcher.makeParser()
    parser.prog = "scoop"
    options = parser.parse_args()
    if options.b != 1 or options.backend != "ZMQ" or options.profile or options.debug:
        parser.error("-b, --backend, --profile and --debug are not supported")
    if not options.executable:
        parser.error("name a script to run. After --hosts, give another option before it, such as -n")
    if options.n is not None and options.n < 1:
        parser.error("-n must be at least 1")
    try:
        hosts = workers_by_host(options.hostfile, options.hosts)
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        parser.error(f"cannot list the hosts: {error}")
    if not hosts or any(name.startswith("-") for name in hosts):
        parser.error("there are no valid host names")
    if is_local(next(iter(hosts))) and not Path(options.path, options.executable).is_file():
        parser.error(f"no script named {options.executable}")
    # Fill each host's slots in turn, then go round the hosts.
    return options, Counter(islice(chain(hosts.elements(), cycle(hosts)), options.n or hosts.total()))


def is_local(host: str) -> bool:
    return host in (*utils.localHostnames, socket.gethostname())


def command_for(host: str, options: argparse.Namespace, ports: tuple[int, int]) -> list[str]:
    command = [options.python_interpreter[0], "-m", "deapcta.cluster.host"]
    if is_local(host) and not options.prolog[0]:
        return command
    if options.pythonpath[0]:
        command = ["env", f"PYTHONPATH={options.pythonpath[0]}", *command]
    steps = [f"cd {shlex.quote(options.path)}", f"exec {shlex.join(command)}"]
    if options.prolog[0]:
        steps.insert(0, f". {shlex.quote(options.prolog[0])} </dev/null")
    if is_local(host):
        return ["bash", "-c", " && ".join(steps)]
    tunnels = [f"-R{port}:{LOOPBACK}:{port}" for port in ports if options.tunnel]
    return [*(["rsh"] if options.rsh else [options.ssh_executable, *SSH_OPTIONS, *tunnels]), host, " && ".join(steps)]


def main() -> int:
    options, hosts = parse()
    loopback_only = options.tunnel or all(map(is_local, hosts))
    secret = new_secret()
    guard_sockets(secret, loopback_only)
    broker = localBroker(debug=False)
    address = LOOPBACK if loopback_only else (options.external_hostname or [socket.getfqdn()])[0]
    orders = Orders(
        *(secret, loopback_only, address, broker.getPorts(), hosts.total(), options.executable, options.args),
        *(str(Path(options.path).absolute()), options.nice or 0, 0 if options.quiet else min(options.verbose - 1, 2)),
    )
    if options.pythonpath[0]:
        os.environ["PYTHONPATH"] = options.pythonpath[0]

    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    running: dict[str, subprocess.Popen[bytes]] = {}
    try:
        for host, workers in hosts.items():
            own_orders = orders._replace(workers=workers, origin=not running)
            running[host] = start(command_for(host, options, orders.ports), own_orders, detach=True)
        return first_exit(running)
    except OSError as error:
        sys.exit(f"scoop: cannot start the workers: {error}")
    except KeyboardInterrupt:
        return INTERRUPTED
    finally:
        dismiss(list(running.values()))


def first_exit(running: dict[str, subprocess.Popen[bytes]]) -> int:
    while True:
        for host, process in running.items():
            if (status := process.poll()) is not None:
                if status < 0 or (status == SSH_FAILED and not is_local(host)):
                    print(f"scoop: cannot reach the workers on {host}, so the job stops", file=sys.stderr)
                return status if status >= 0 else 128 - status
        time.sleep(0.05)


def dismiss(hosts: list[subprocess.Popen[bytes]]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    deadline = time.monotonic() + GRACE_SECONDS + 2
    for host in hosts:
        assert host.stdin
        host.stdin.close()
    for host in hosts:
        with contextlib.suppress(subprocess.TimeoutExpired):
            host.wait(max(0, deadline - time.monotonic()))
    kill_descendants()
