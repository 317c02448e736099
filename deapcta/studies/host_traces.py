"""The traces of one run of a `Batch`, on the CPU."""

import numpy as np

from deapcta.core.traces import words_for
from deapcta.core.types import Array
from deapcta.evolution.hamming import count_equal_starts, sum_channels, summed_distances
from deapcta.networks.controller import elman_of
from deapcta.simulation.scoring import score
from deapcta.simulation.simulator import Simulator


class HostTraces:
    def __init__(self, simulator: Simulator, population: int) -> None:
        task, slots = simulator.task, 2 * population
        self.simulator, self.network = simulator, elman_of(task)
        self.brains = np.zeros((population, self.network.genes, 1), np.float32)
        self.visible, neurons = task.visible, task.visible + task.network.hidden
        self.words = np.zeros((slots, neurons, task.trials * words_for(task.steps)), np.uint64)
        rows = np.arange(slots * neurons)
        self.channels = rows.reshape(slots, neurons).T.ravel(), slots * np.arange(1, neurons + 1), rows // neurons

    def evaluate(self, slots: Array, seeds: Array) -> tuple[Array, Array]:
        brains = self.brains[..., 0].view(self.network.brain_dtype)[:, 0]
        trials = self.simulator.run(self.simulator.trials_for(brains, self.network.hidden, seeds))
        self.words[slots[0]] = trials.bits.view(np.uint64).reshape(-1, *self.words.shape[1:])
        return score(self.simulator.task, trials.ends.reshape(len(brains), -1))

    def differences(self) -> Array:
        sums = np.zeros((len(self.words), 2, 2), np.int64)
        sum_channels(self.words.reshape(-1, self.words.shape[2]), *self.channels, self.visible, sums)
        return summed_distances(sums)[None]

    def count_unchanged(self, children: Array, parents: Array) -> Array:
        traces, visible_words = self.words.reshape(len(self.words), -1), self.visible * self.words.shape[2]
        return np.array([count_equal_starts(traces, children[0], parents[0], visible_words)])
