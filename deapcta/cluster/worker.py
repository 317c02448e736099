"""One SCOOP worker. The origin runs the script, and exits with the script's status."""

import os
import runpy
import signal
import sys
import threading
import traceback
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import scoop
import scoop.utils
from scoop.broker.structs import BrokerInfo

from deapcta.cluster.orders import INTERRUPTED, Orders, kill_descendants, receive
from deapcta.cluster.sockets import guard_sockets

NEVER = 1e8


def join_pool(orders: Orders) -> None:
    scoop.IS_RUNNING, scoop.IS_ORIGIN, scoop.SIZE = True, orders.origin, orders.size
    scoop.BROKER = BrokerInfo(orders.broker, *orders.ports, orders.broker)
    scoop.MAIN_MODULE, scoop.WORKING_DIRECTORY = orders.script, orders.folder
    scoop.CONFIGURATION = {"headless": False, "backend": "ZMQ"}
    scoop.logger = scoop.utils.initLogging(orders.verbosity)
    guard_sockets(orders.secret, orders.loopback_only)
    # SCOOP's search for lost tasks resends any that takes over 2 s, and shares a socket between
    # threads. Here a worker's death ends the job, so nothing is lost unnoticed.
    scoop.TIME_BETWEEN_STATUS_REPORTS = NEVER
    from scoop._types import FutureQueue

    FutureQueue.askForPreviousFutures = lambda queue: None


def import_script(path: str) -> None:
    """Make what the script defines available under both of the names that its pickles may use."""
    spec = spec_from_file_location("SCOOP_WORKER", path, loader=SourceFileLoader("SCOOP_WORKER", path))
    assert spec and spec.loader
    sys.modules["SCOOP_WORKER"] = sys.modules["__main__"] = module = module_from_spec(spec)
    spec.loader.exec_module(module)


def run_script(path: str) -> int | str | None:
    try:
        runpy.run_path(path, run_name="__main__")
    except SystemExit as leaving:
        return leaving.code
    except KeyboardInterrupt:
        return INTERRUPTED
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


def leave() -> None:
    kill_descendants()
    os._exit(1)


def main() -> None:
    orders = receive(when_dismissed=leave)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.chdir(orders.folder)
    if orders.nice:
        os.nice(orders.nice)
    sys.argv = [orders.script, *orders.arguments]
    sys.path.insert(0, str(Path(orders.script).resolve().parent))
    join_pool(orders)
    from scoop import futures  # it reads the settings above as it is imported

    if orders.origin:
        sys.exit(futures._startup(lambda: run_script(orders.script)))
    import_script(orders.script)
    futures._startup(None)
    threading.Event().wait()  # the host takes any exit for a death, and ends this process itself
