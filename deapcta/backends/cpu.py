"""The slots of an `ArrayBackend`, on the CPU."""

from collections.abc import Sequence

import numpy as np

from deapcta.backends.arrays import grown
from deapcta.core.traces import samples_in, words_for
from deapcta.core.types import Array, Ints, Reals
from deapcta.evolution.hamming import starts_are_equal, sum_alike
from deapcta.networks.controller import weights_of
from deapcta.simulation.records import robot_dtype
from deapcta.simulation.simulator import Simulator


class CpuStore:
    def __init__(self, simulator: Simulator, sample_every: int) -> None:
        self.simulator, self.task, self.sample_every = simulator, simulator.task, sample_every
        task, self._brain = self.task, weights_of(self.task).brain_dtype
        self._neurons, self._robot = task.visible + task.network.neurons, robot_dtype(task, self._brain)
        neuron_words = task.trials * words_for(task.steps)
        self._visible_words = task.visible * neuron_words
        self._words = np.zeros((0, self._neurons * neuron_words), np.uint64)
        self._samples = np.zeros((0, task.trials, samples_in(task.steps, sample_every), self._neurons), np.float32)
        self._ends = np.zeros((0, task.trials * self._robot.itemsize), np.uint8)  # NumPy copies records slowly

    def grow(self, slots: int) -> None:
        self._words, self._samples, self._ends = (grown(own, slots) for own in (self._words, self._samples, self._ends))

    def simulate(self, genomes: Sequence[Reals], seeds: Ints, slots: Ints) -> Array:
        brains, simulator = np.concatenate(genomes, dtype=np.float32).view(self._brain)[:, 0], self.simulator
        trials = simulator.run(simulator.trials_for(brains, self.task.network.neurons, seeds, self.sample_every))
        self._words[slots] = trials.bits.view(np.uint64).reshape(len(slots), -1)
        self._ends[slots] = trials.ends.view(np.uint8).reshape(len(slots), -1)
        if self.sample_every:
            self._samples[slots] = trials.samples
        return trials.ends.reshape(len(slots), -1)

    def ends(self, slots: Ints) -> Array:
        return self._ends[slots].view(self._robot)

    def words(self, slots: Ints) -> Array:
        return self._words[slots]

    def samples(self, slots: Ints) -> Array:
        return self._samples[slots]

    def bit_sums(self, groups: Sequence[Ints]) -> list[Ints]:
        return [sum_alike(self._words, slots, self._visible_words) for slots in groups]

    def are_unchanged(self, children: Ints, parents: Ints) -> Array:
        return starts_are_equal(self._words, children, parents, self._visible_words)
