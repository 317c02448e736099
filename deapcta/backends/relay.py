"""One store, shared by several processes: each runs its own algorithms, and one launch simulates for all."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

from deapcta.backends.arrays import Store, split_like
from deapcta.core.errors import DeapctaError, describe
from deapcta.core.types import Array, Ints, Reals
from deapcta.networks.controller import weights_of
from deapcta.tasks.schema import AnyTask

LOOK_SECONDS = 0.1  # between looks at whether a silent client is still alive


class RemoteStore:
    """A client's end. Genomes are too many for a pipe, so they go through files in `folder` that both ends map."""

    def __init__(self, connection: Connection, folder: Path, task: AnyTask, sample_every: int) -> None:
        self._connection, self._folder, self.task, self.sample_every = connection, folder, task, sample_every

    def _call(self, name: str, *arguments: Any) -> Any:
        self._connection.send((name, arguments))
        if isinstance(answer := self._connection.recv(), DeapctaError):
            raise answer
        return answer

    def grow(self, slots: int) -> None:
        file, shape = self._folder / f"{slots}.npy", (slots, weights_of(self.task).genes)
        self._genomes = np.asarray(np.lib.format.open_memmap(file, "w+", np.float32, shape))
        self._call("grow", file)

    def simulate(self, genomes: Sequence[Reals], seeds: Ints, slots: Ints) -> Array:
        np.concatenate(genomes, out=self._genomes[: len(slots)])
        return self._call("simulate", slots, seeds)

    def ends(self, slots: Ints) -> Array:
        return self._call("ends", slots)

    def words(self, slots: Ints) -> Array:
        return self._call("words", slots)

    def samples(self, slots: Ints) -> Array:
        return self._call("samples", slots)

    def bit_sums(self, groups: Sequence[Ints]) -> list[Ints]:
        return self._call("bit_sums", *groups)

    def are_unchanged(self, children: Ints, parents: Ints) -> Array:
        return self._call("are_unchanged", children, parents)


@dataclass(eq=False)
class Client:
    """A client, as the relay sees it. `slots` has the store's slot for each of its own."""

    connection: Connection
    is_gone: Callable[[], bool]
    slots: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    genomes: Array = field(default_factory=lambda: np.empty(0))

    def next_request(self) -> tuple[str, Any] | None:
        """None once it has finished."""
        with suppress(EOFError, OSError):
            while not self.is_gone():
                if self.connection.poll(LOOK_SECONDS):
                    return self.connection.recv()
        return None


class Relay:
    """Answers its clients in step with each other, and merges their requests of one kind into one."""

    def __init__(self, store: Store, clients: Sequence[Client]) -> None:
        self._store, self._clients = store, clients

    def serve(self) -> None:
        """Until all have finished. A simulation waits for everyone, since a GPU needs many robots at once."""
        working, waiting = list(self._clients), defaultdict[str, dict[Client, Any]](dict)
        while working:
            for client in working:
                if request := client.next_request():
                    waiting[request[0]][client] = request[1]
            working = []
            for name in [name for name in waiting if name != "simulate"] or list(waiting):
                working += self._answer(name, waiting.pop(name))
        for client in self._clients:
            client.genomes = np.empty(0)  # Windows cannot delete a file that is mapped

    def _answer(self, name: str, requests: dict[Client, Any]) -> list[Client]:
        try:
            answers = self._merged(name, requests)
        except Exception as error:  # or the clients would wait for ever
            answers = [DeapctaError(describe(error))] * len(requests)
        for client, answer in zip(requests, answers, strict=True):
            with suppress(OSError):  # its job reports a client that has died
                client.connection.send(answer)
        return list(requests)

    def _merged(self, name: str, requests: dict[Client, Any]) -> Sequence[Any]:
        if name == "grow":
            return self._grow(requests)
        if name == "bit_sums":
            groups = [client.slots[group] for client, own in requests.items() for group in own]
            return split_like(self._store.bit_sums(groups), list(requests.values()))

        def slots_in(argument: int) -> Ints:
            return np.concatenate([client.slots[arguments[argument]] for client, arguments in requests.items()])

        if name == "simulate":
            genomes = [client.genomes[: len(slots)] for client, (slots, _) in requests.items()]
            seeds = np.concatenate([seeds for _, seeds in requests.values()])
            merged = self._store.simulate(genomes, seeds, slots_in(0))
        elif name == "are_unchanged":
            merged = self._store.are_unchanged(slots_in(0), slots_in(1))
        else:
            merged = getattr(self._store, name)(slots_in(0))
        return split_like(merged, [arguments[0] for arguments in requests.values()])

    def _grow(self, requests: dict[Client, Any]) -> list[None]:
        total = sum(len(client.slots) for client in self._clients)
        for client, (file,) in requests.items():
            client.genomes = np.asarray(np.load(file, "r"))
            more = len(client.genomes) - len(client.slots)
            client.slots, total = np.append(client.slots, total + np.arange(more)), total + more
        self._store.grow(total)
        return [None] * len(requests)
