"""The GPU's kernels. They only divide the work among threads: the step and the sums are the CPU's own."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import cuda

from deapcta.core.arrays import are_equal
from deapcta.evolution.hamming import count_in_planes, set_bits_and_their_counts
from deapcta.gpu.records import copier, reader, saver
from deapcta.lanes import any_lane, largest
from deapcta.lanes.views import View
from deapcta.simulation.mind import STEPS_PER_BURST, is_running
from deapcta.simulation.stepping import step

WARP = 32


def simulation(world_view: View, brain: np.dtype, robot: np.dtype, ending: np.dtype) -> Callable[..., None]:
    """The kernel for one task: a thread for each genome and trial."""
    read_world, read_brain = reader(world_view), reader(View(brain, 1, pitch=WARP))
    copy_robot, save_ending = copier(View(robot, 1)), saver(View(ending, 1))

    def simulate(world_fields: Any, brains: Any, starts: Any, noise: Any, slots: Any, ends: Any, bits: Any) -> None:
        genome, trial = cuda.grid(2)
        if genome >= len(slots) or trial >= len(starts):
            return
        # A warp's brains are interleaved, so each weight is one load for all 32 threads.
        world, brain = read_world(world_fields), read_brain(brains[genome // WARP, :, genome % WARP])
        robot, trace = copy_robot(starts[trial]), bits[slots[genome], :, trial]
        robot.noise = noise[genome, trial]
        for burst in range(trace.shape[1]):
            for neuron in range(len(robot.bits)):
                robot.bits[neuron] = 0
            if any_lane(is_running(world, robot)):
                for tick in range(STEPS_PER_BURST):
                    step(world, brain, robot, tick)
            for neuron in range(len(robot.bits)):
                trace[neuron, burst] = largest(robot.bits[neuron])
        save_ending(robot, ends[genome, trial])

    return simulate


def count_bits(traces: Any, everyone: Any, planes: Any, scratch: Any) -> None:
    """A thread for each word of each run: how many of the run's traces have each bit set."""
    word, run = cuda.grid(2)
    if word < traces.shape[2]:
        own = planes[run, :, word : word + 1]
        for level in range(len(own)):
            own[level, 0] = 0
        waiting = scratch[run, :, word : word + 1]
        count_in_planes(traces[run, :, word : word + 1], everyone, own, waiting, waiting[len(waiting) - 1])


def sum_differences(traces: Any, planes: Any, visible_words: int, sums: Any) -> None:
    """A warp for each trace. `sums[run, slot, kind]` gets its set bits, and the counts at those bits."""
    lane, slot, run = cuda.threadIdx.x, cuda.blockIdx.x, cuda.blockIdx.y
    for kind in range(2):
        first, stop = (lane, visible_words) if kind == 0 else (visible_words + lane, traces.shape[2])
        stride = cuda.blockDim.x
        own, shared = set_bits_and_their_counts(traces[run, slot, first:stop:stride], planes[run, :, first:stop:stride])
        cuda.atomic.add(sums, (run, slot, kind, 0), own)
        cuda.atomic.add(sums, (run, slot, kind, 1), shared)


def find_changes(traces: Any, children: Any, parents: Any, visible_words: int, changed: Any) -> None:
    """A warp for each child: whether any of its input and output bits differs from its parent's."""
    child, run = cuda.blockIdx.x, cuda.blockIdx.y
    lane, stride = cuda.threadIdx.x, cuda.blockDim.x
    own, inherited = traces[run, children[run, child]], traces[run, parents[run, child]]
    if not are_equal(own[lane:visible_words:stride], inherited[lane:visible_words:stride]):
        changed[run, child] = 1
