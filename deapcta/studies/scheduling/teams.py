"""Dividing the host's share of a GPU study among worker processes."""

import multiprocessing
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Thread

from deapcta.backends.arrays import Store
from deapcta.backends.relay import Client, Relay, RemoteStore
from deapcta.core.chunks import even_slices
from deapcta.studies.scheduling.jobs import Job, Progress
from deapcta.studies.scheduling.slices import Slice
from deapcta.studies.scheduling.workers import Workers

TEAMS = 2  # one varies and selects while the other's robots run


def advance_in_teams(jobs: Sequence[Job], workers: Workers, make_store: Callable[[], Store]) -> list[Progress]:
    """Each worker takes some runs. Each team of workers has a store, which a thread of this process serves."""
    with tempfile.TemporaryDirectory(prefix="deapcta-", ignore_cleanup_errors=True) as folder:
        shares, clients = [], []
        for part in even_slices(len(jobs), workers.count()):
            ours, theirs = multiprocessing.Pipe()
            own_folder = Path(tempfile.mkdtemp(dir=folder))
            shares.append(share := workers.submit(partial(_advance_share, theirs, own_folder), jobs[part]))
            clients.append(Client(ours, share.done))
        relays = [Relay(make_store(), clients[team]) for team in even_slices(len(clients), TEAMS)]
        threads = [Thread(target=relay.serve, daemon=True) for relay in relays]
        for thread in threads:
            thread.start()
        advanced = [progress for share in shares for progress in workers.result(share)]
        for thread in threads:
            thread.join()
        return advanced


def _advance_share(connection: Connection, folder: Path, jobs: Sequence[Job]) -> list[Progress]:
    try:
        return Slice(jobs, make_store=partial(RemoteStore, connection, folder)).advance(jobs[0].seconds)
    finally:
        connection.send(None)  # so that its team does not wait for it
