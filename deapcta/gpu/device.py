"""The traces of many runs, which never leave the GPU."""

from functools import partial

import numpy as np
from numba import cuda

from deapcta.core.errors import DeapctaError
from deapcta.core.traces import words_for
from deapcta.core.types import Array
from deapcta.evolution.hamming import summed_distances
from deapcta.gpu import kernels
from deapcta.gpu.kernels import WARP
from deapcta.lanes import Block, as_rows
from deapcta.networks.controller import elman_of
from deapcta.simulation.records import noise_states, robot_dtype, start_records, world_record
from deapcta.simulation.scoring import score, scored_fields
from deapcta.tasks.schema import Task

TRIALS_PER_BLOCK = 4  # they share their brains' place in the cache
WORDS_PER_BLOCK = 128
MOST_RUNS = 65_535  # a grid's greatest height
MOST_ROBOTS = 300_000  # more would not be faster, and their genomes would crowd the host


def blocks(count: int, size: int) -> int:
    return -(-count // size)


class Device:
    """A task, compiled for the GPU. Each run has a slot for each parent and each child."""

    def __init__(self, task: Task, population: int) -> None:
        if not cuda.is_available():
            raise DeapctaError("device cuda found no usable GPU: check `nvidia-smi`, or use the device cpu")
        cuda.config.CUDA_LOW_OCCUPANCY_WARNINGS = 0  # a small study is the user's choice
        self.task, self.population = task, population
        self.network = elman_of(task)
        world, robot = Block.shared(world_record(task)), robot_dtype(task, self.network.brain_dtype)
        self.ending = scored_fields(task, robot)
        self.world = cuda.to_device(np.array(world.rows[:, 0]))
        self.starts = cuda.to_device(as_rows(start_records(task, robot)))
        # With no link-time optimisation, what runs is the PTX that the tests inspect.
        jit = cuda.jit if cuda.config.ENABLE_CUDASIM else partial(cuda.jit, lto=False)
        self.simulate = jit(kernels.simulation(world._numba_type_, self.network.brain_dtype, robot, self.ending))
        self.count_bits, self.sum_differences, self.find_changes = map(
            jit, (kernels.count_bits, kernels.sum_differences, kernels.find_changes)
        )

        self.neurons = task.visible + task.network.hidden
        neuron_words, self.levels = task.trials * words_for(task.steps), (2 * population).bit_length()
        self.words, self.visible_words = self.neurons * neuron_words, task.visible * neuron_words
        run_bytes = 8 * self.words * 2 * (population + self.levels + 1)
        run_bytes += population * (4 * self.network.genes + task.trials * (self.ending.itemsize + 4) + 100)
        fitting = 0.8 * cuda.current_context().get_memory_info().free / run_bytes
        self.capacity = int(min(fitting, blocks(MOST_ROBOTS, population * task.trials), MOST_RUNS))
        if not self.capacity:
            raise DeapctaError(f"one run needs {run_bytes / 1e9:.1f} GB, more than is free on the GPU")

    def room_for(self, runs: int) -> "Traces":
        return Traces(self, runs)


class Traces:
    """Room on a device for the traces of a batch of runs."""

    def __init__(self, device: Device, runs: int) -> None:
        self.device, self.runs, size, task = device, runs, device.population, device.task
        self.brains = cuda.pinned_array((blocks(runs * size, WARP), device.network.genes, WARP), np.float32)
        self._brains = cuda.device_array(self.brains.shape, np.float32)
        self._ends = cuda.device_array((runs * size, task.trials, device.ending.itemsize // 4), np.int32)
        self._words = cuda.device_array((runs, 2 * size, device.words), np.uint64)
        bursts = 2 * words_for(task.steps)
        # The simulation writes the same memory a burst of steps at a time.
        self._bursts = self._words.view(np.int32).reshape(runs * 2 * size, device.neurons, task.trials, bursts)
        self._planes = cuda.device_array((runs, device.levels, device.words), np.uint64)
        self._scratch = cuda.device_array((runs, device.levels + 2, device.words), np.uint64)
        self._everyone = cuda.to_device(np.arange(2 * size))

    def evaluate(self, slots: Array, seeds: Array) -> tuple[Array, Array]:
        device, task = self.device, self.device.task
        self._brains.copy_to_device(self.brains)
        noise = cuda.to_device(noise_states(task, seeds))
        places = cuda.to_device((slots + 2 * device.population * np.arange(self.runs)[:, None]).ravel())
        trials = min(task.trials, TRIALS_PER_BLOCK)
        launch = device.simulate[(len(self.brains), blocks(task.trials, trials)), (WARP, trials)]
        launch(device.world, self._brains, device.starts, noise, places, self._ends, self._bursts)
        return score(task, self._ends.copy_to_host().view(device.ending)[..., 0])

    def differences(self) -> Array:
        device, slots = self.device, 2 * self.device.population
        threads = min(device.words, WORDS_PER_BLOCK)
        launch = device.count_bits[(blocks(device.words, threads), self.runs), (threads, 1)]
        launch(self._words, self._everyone, self._planes, self._scratch)
        sums = cuda.to_device(np.zeros((self.runs, slots, 2, 2), np.int64))
        device.sum_differences[(slots, self.runs), WARP](self._words, self._planes, device.visible_words, sums)
        return summed_distances(sums.copy_to_host())

    def count_unchanged(self, children: Array, parents: Array) -> Array:
        changed = cuda.to_device(np.zeros(children.shape, np.int32))
        launch = self.device.find_changes[children.shape[::-1], WARP]
        launch(self._words, cuda.to_device(children), cuda.to_device(parents), self.device.visible_words, changed)
        return (changed.copy_to_host() == 0).sum(axis=1)
