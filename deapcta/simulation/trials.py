"""The work that an engine is given: every trial of a batch of genomes, and room for the results."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from deapcta.lanes import Block


class Trials(NamedTuple):
    """Trial number `genome * len(starts) + start` is one robot's life.

    Attributes:
        brains: a network record for each genome.
        starts: a robot record for each start.
        noise: the first state of each trial's noise generator.
        ends: to be filled with each trial's last robot record.
        bits: to be filled with traces: (genomes, neurons, starts, bursts).
        samples: zeros, to be filled with the neurons' values: (genomes, starts, samples, neurons).
        sample_every: the steps from one sample to the next, or 0 for none.
    """

    brains: NDArray[Any]
    starts: NDArray[Any]
    noise: NDArray[np.int32]
    ends: NDArray[Any]
    bits: NDArray[np.int32]
    samples: NDArray[np.float32]
    sample_every: int

    def first_state(self, trial: int) -> NDArray[Any]:
        robot = self.starts[[trial % len(self.starts)]]
        robot["noise"] = self.noise[trial]
        return robot


class Engine(Protocol):
    """An engine adds sensing and moving to the shared network, rules and traces."""

    threaded: bool  # whether `run` releases the GIL

    def run(self, trials: Trials, chosen: range) -> None:
        """Fill in `ends`, `bits` and `samples` for the chosen trials."""

    def watch(self, trials: Trials, trial: int) -> Iterator[Block]:
        """Run one trial in the first lane of a block, and yield that after each step."""
