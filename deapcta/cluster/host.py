"""The supervisor of one host's workers. It leaves when the script ends, a worker dies, or it is dismissed."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import threading

from deapcta.cluster.orders import INTERRUPTED, kill_descendants, receive, start

WORKER = [sys.executable, "-c", "from deapcta.cluster.worker import main; main()"]
GRACE_SECONDS = 3
WORKER_DIED = 70


def main() -> int:
    dismissed = threading.Event()
    orders = receive(when_dismissed=dismissed.set)
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"):
        os.environ.setdefault(name, "1")  # there is a worker for each core already
    workers = [start(WORKER, orders._replace(origin=orders.origin and not index)) for index in range(orders.workers)]
    origin = workers[0] if orders.origin else None
    try:
        while not dismissed.wait(0.05):
            for worker in workers:
                status = worker.poll()
                if worker is origin and status is not None and status >= 0:
                    return status
                if status is not None:
                    cause = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
                    print(f"scoop: a worker on {socket.gethostname()} {cause}, so the job stops", file=sys.stderr)
                    return WORKER_DIED
        return INTERRUPTED
    finally:
        if origin and origin.poll() is None:  # as if by Ctrl-C, so that the script can say its last words
            with contextlib.suppress(subprocess.TimeoutExpired, ValueError):
                origin.send_signal(signal.SIGINT)
                origin.wait(GRACE_SECONDS)
        kill_descendants()
        for worker in workers:
            worker.wait()


if __name__ == "__main__":
    sys.exit(main())
