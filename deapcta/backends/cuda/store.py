"""The slots of an `ArrayBackend`, on a GPU. Traces leave it only if a method reads them."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from numba import cuda

from deapcta.backends.cuda import kernels
from deapcta.backends.cuda.kernels import WARP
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


@cache
def _compiled(kernel: Any) -> Any:
    # With no link-time optimisation, what runs is the PTX that the tests inspect.
    return (cuda.jit if cuda.config.ENABLE_CUDASIM else partial(cuda.jit, lto=False))(kernel)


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
        self._simulate = _compiled(_simulation(world._numba_type_, brain, robot, self._ending, sample_every))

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
        larger = [cuda.device_array((slots, *shape), dtype) for shape, dtype in self._layouts]
        for old, new in zip(self._arrays, larger, strict=False):
            new[: len(old)].copy_to_device(old)
        self._words, self._ends, self._samples = self._arrays = larger

    def simulate(self, genomes: Reals, seeds: Ints, slots: Ints) -> Array:
        task, brains = self.task, np.zeros((blocks(len(genomes), WARP) * WARP, self._network.genes), np.float32)
        brains[: len(genomes)] = genomes
        interleaved = brains.reshape(-1, WARP, self._network.genes).transpose(0, 2, 1).copy()
        # The simulation writes the traces' memory a burst of steps at a time.
        bursts = self._words.view(np.int32).reshape(len(self._words), self._neurons, task.trials, -1)
        inputs = cuda.to_device(interleaved), self._starts, *map(cuda.to_device, (noise_states(task, seeds), slots))
        trials = min(task.trials, TRIALS_PER_BLOCK)
        launch = self._simulate[(len(interleaved), blocks(task.trials, trials)), (WARP, trials)]
        launch(self._world, *inputs, self._ends, bursts, self._samples)
        ends = _take(self._ends, slots, self._scored.itemsize // 4).view(self._scored)[..., 0]
        if (failed := task.rules.have_failed(ends).any(axis=1)).any():
            Simulator(task)(genomes[failed], seeds[failed].tolist())  # which says where the mistake is
            raise DeapctaError(f"{task.name} fails on this GPU, but not on the CPU")
        return ends

    def ends(self, slots: Ints) -> Array:
        return _take(self._ends, slots).view(self._ending)[..., 0]

    def words(self, slots: Ints) -> Array:
        return _take(self._words.reshape(len(self._words), 1, -1), slots)

    def samples(self, slots: Ints) -> Array:
        shape = len(slots), *self._sampled
        return _take(self._samples, slots).reshape(shape) if self.sample_every else np.zeros(shape, np.float32)

    def bit_sums(self, groups: Sequence[Ints]) -> list[Ints]:
        sizes, words = np.array(list(map(len, groups))), self._words.shape[1]
        largest, threads = int(sizes.max()), min(words, WORDS_PER_BLOCK)
        members = cuda.to_device(np.array([np.resize(slots, largest) for slots in groups]))
        planes, scratch = (cuda.device_array((len(groups), largest.bit_length() + n, words), np.uint64) for n in (0, 2))
        launch = _compiled(kernels.count_bits)[(blocks(words, threads), len(groups)), (threads, 1)]
        launch(self._words, members, cuda.to_device(sizes), planes, scratch)
        sums = cuda.to_device(np.zeros((len(groups), largest, 2, 2), np.int64))
        launch = _compiled(kernels.sum_differences)[(largest, len(groups)), WARP]
        launch(self._words, members, planes, self._visible_words, sums)
        return [own[:size] for own, size in zip(sums.copy_to_host(), sizes, strict=True)]

    def are_unchanged(self, children: Ints, parents: Ints) -> Array:
        changed = cuda.to_device(np.zeros(len(children), np.int32))
        launch = _compiled(kernels.find_changes)[len(children), WARP]
        launch(self._words, cuda.to_device(children), cuda.to_device(parents), self._visible_words, changed)
        return changed.copy_to_host() == 0


def _take(source: Any, slots: Ints, columns: int | None = None) -> Array:
    target = cuda.device_array((len(slots), source.shape[1], columns or source.shape[2]), source.dtype)
    _compiled(kernels.take)[len(slots), WARP](source, cuda.to_device(np.ascontiguousarray(slots)), target)
    return target.copy_to_host()
