"""The slots of an `ArrayBackend`, on a GPU. Traces leave it only if a method reads them."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numba import cuda

from deapcta.backends.cuda import kernels
from deapcta.backends.cuda.kernels import WARP
from deapcta.backends.cuda.queue import Queue
from deapcta.core.errors import DeapctaError
from deapcta.core.traces import samples_in, words_for
from deapcta.core.types import Array, Ints, Reals
from deapcta.lanes import Block, as_rows
from deapcta.networks.controller import weights_of
from deapcta.simulation.records import leading_fields, noise_states, robot_dtype, start_records, world_record
from deapcta.simulation.simulator import Simulator
from deapcta.tasks.schema import AnyTask

TRIALS_PER_BLOCK = 4  # they share their brains' place in the cache
WORDS_PER_BLOCK = 128
MOST_RUNS = 65_535  # a grid's greatest height
MOST_ROBOTS = 300_000  # more would not be faster, and their genomes would crowd the host


def blocks(count: int, size: int) -> int:
    return -(-count // size)


_simulation = cache(kernels.simulation)


class CudaStore:
    def __init__(self, task: AnyTask, sample_every: int) -> None:
        if not cuda.is_available():
            raise DeapctaError("device cuda found no usable GPU: check `nvidia-smi`, or use the device cpu")
        cuda.config.CUDA_LOW_OCCUPANCY_WARNINGS = 0  # a small study is the user's choice
        self.task, self.sample_every, self._network = task, sample_every, weights_of(task)
        world, brain = Block.shared(world_record(task, lanes=1)), self._network.brain_dtype
        robot = robot_dtype(task, brain)
        self._scored, self._ending = (
            leading_fields(robot, last) for last in (task.rules.last_scored, task.rules.last_described)
        )
        self._world = cuda.to_device(np.array(world.rows[:, 0]))
        self._starts = cuda.to_device(as_rows(start_records(task, robot)))
        self._simulation = _simulation(world._numba_type_, brain, robot, self._ending, sample_every)
        self._queue, self._device = Queue(), cuda.gpus.current.id

        self._neurons, neuron_words = task.visible + task.network.neurons, task.trials * words_for(task.steps)
        self._visible_words = task.visible * neuron_words
        self._sampled = task.trials, samples_in(task.steps, sample_every), self._neurons
        self._layouts: list[tuple[tuple[int, ...], np.dtype]] = [
            ((self._neurons * neuron_words,), np.dtype(np.uint64)),
            ((task.trials, self._ending.itemsize // 4), np.dtype(np.int32)),
            ((task.trials, max(1, self._sampled[1] * self._neurons)), np.dtype(np.float32)),
        ]
        self._arrays: list[Any] = []

    def most_runs(self, population: int, slots: int) -> int:
        """How many runs should advance together, if each holds this many slots."""
        words, *others = (int(np.prod(shape)) * dtype.itemsize for shape, dtype in self._layouts)
        run_bytes = slots * (words + sum(others) + 4 * self._network.genes) + 2 * (slots.bit_length() + 1) * words
        fitting = 0.8 * cuda.current_context().get_memory_info().free / run_bytes
        if fitting < 1:
            raise DeapctaError(f"one run needs {run_bytes / 1e9:.1f} GB, more than is free on the GPU")
        return int(min(fitting, blocks(MOST_ROBOTS, population * self.task.trials), MOST_RUNS))

    def grow(self, slots: int) -> None:
        cuda.select_device(self._device)  # a relay's thread begins here, and would otherwise get the first GPU
        larger = [cuda.device_array((slots, *shape), dtype) for shape, dtype in self._layouts]
        for old, new in zip(self._arrays, larger, strict=False):
            new[: len(old)].copy_to_device(old)
        self._words, self._ends, self._samples = self._arrays = larger

    def simulate(self, genomes: Sequence[Reals], seeds: Ints, slots: Ints) -> Array:
        task, queue, genes, warps = self.task, self._queue, self._network.genes, blocks(len(slots), WARP)
        rows = np.concatenate(genomes, out=queue.pinned((len(slots), genes)))
        brains = queue.array("brains", (warps, genes, WARP), np.float32)
        queue.launch(kernels.interleave, warps, WARP, queue.send("genomes", rows), brains)
        # The simulation writes the traces' memory a burst of steps at a time.
        bursts = self._words.view(np.int32).reshape(len(self._words), self._neurons, task.trials, -1)
        inputs = brains, self._starts, queue.send("noise", noise_states(task, seeds)), queue.send("slots", slots)
        trials = min(task.trials, TRIALS_PER_BLOCK)
        grid = (warps, blocks(task.trials, trials)), (WARP, trials)
        queue.launch(self._simulation, *grid, self._world, *inputs, self._ends, bursts, self._samples)
        ends = self._take("scored", self._ends, slots, self._scored.itemsize // 4).view(self._scored)[..., 0]
        if (failed := task.rules.have_failed(ends).any(axis=1)).any():
            Simulator(task)(rows[failed], seeds[failed].tolist())  # which says where the mistake is
            raise DeapctaError(f"{task.name} fails on this GPU, but not on the CPU")
        return ends

    def ends(self, slots: Ints) -> Array:
        return self._take("ends", self._ends, slots).view(self._ending)[..., 0]

    def words(self, slots: Ints) -> Array:
        return self._take("words", self._words.reshape(len(self._words), 1, -1), slots)

    def samples(self, slots: Ints) -> Array:
        shape = len(slots), *self._sampled
        if not self.sample_every:
            return np.zeros(shape, np.float32)
        return self._take("samples", self._samples, slots).reshape(shape)

    def bit_sums(self, groups: Sequence[Ints]) -> list[Ints]:
        queue, sizes, words = self._queue, np.array(list(map(len, groups))), self._words.shape[1]
        largest, threads = int(sizes.max()), min(words, WORDS_PER_BLOCK)
        padded = np.zeros((len(groups), largest), np.int64)  # the sums of the spare members are dropped
        padded[np.arange(largest) < sizes[:, None]] = np.concatenate(groups)
        members = queue.send("members", padded)
        planes = queue.array("planes", (len(groups), largest.bit_length(), words), np.uint64)
        scratch = queue.array("scratch", (len(groups), largest.bit_length() + 2, words), np.uint64)
        grid = (blocks(words, threads), len(groups)), (threads, 1)
        queue.launch(kernels.count_bits, *grid, self._words, members, queue.send("sizes", sizes), planes, scratch)
        sums = queue.send("sums", np.zeros((len(groups), largest, 2, 2), np.int64))
        arguments = self._words, members, planes, self._visible_words, sums
        queue.launch(kernels.sum_differences, (largest, len(groups)), WARP, *arguments)
        return [own[:size] for own, size in zip(queue.fetch(sums), sizes, strict=True)]

    def are_unchanged(self, children: Ints, parents: Ints) -> Array:
        queue = self._queue
        changed = queue.send("changed", np.zeros(len(children), np.int32))
        family = queue.send("children", children), queue.send("parents", parents)
        queue.launch(kernels.find_changes, len(children), WARP, self._words, *family, self._visible_words, changed)
        return queue.fetch(changed) == 0

    def _take(self, role: str, source: Any, slots: Ints, columns: int | None = None) -> Array:
        queue = self._queue
        target = queue.array(role, (len(slots), source.shape[1], columns or source.shape[2]), source.dtype)
        queue.launch(kernels.take, len(slots), WARP, source, queue.send(f"slots of {role}", slots), target)
        return queue.fetch(target)
