"""The GPU's kernels. They only divide the work among threads: the step and the sums are the CPU's own."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import cuda

from deapcta.backends.cuda.records import copier, reader, saver
from deapcta.core.arrays import are_equal
from deapcta.core.jit import inlined
from deapcta.evolution.hamming import count_in_planes, set_bits_and_their_counts
from deapcta.lanes import Record, any_lane, first_lane
from deapcta.lanes.views import View
from deapcta.simulation.control import STEPS_PER_BURST, is_running
from deapcta.simulation.stepping import step

WARP = 32


def simulation(world_view: View, brain: np.dtype, robot: np.dtype, ending: np.dtype, every: int) -> Callable[..., None]:
    """The kernel for one task: a thread for each genome and trial. It samples each `every`-th step, or none."""
    read_world, read_brain = reader(world_view), reader(View(brain, 1, pitch=WARP))
    copy_robot, save_ending = copier(View(robot, 1)), saver(View(ending, 1))

    def simulate(
        world_fields: Any, brains: Any, starts: Any, noise: Any, slots: Any, ends: Any, bits: Any, samples: Any
    ) -> None:
        genome, trial = cuda.grid(2)
        if genome >= len(slots) or trial >= len(starts):
            return
        # A warp's brains are interleaved, so each weight is one load for all 32 threads.
        world, brain = read_world(world_fields), read_brain(brains[genome // WARP, :, genome % WARP])
        robot, slot = copy_robot(starts[trial]), slots[genome]
        trace, values = bits[slot, :, trial], samples[slot, trial]
        robot.noise = noise[genome, trial]
        save_ending(robot, ends[slot, trial])  # an error in a world's code ends the thread, and this then stands
        for index in range(len(values) if every else 0):
            values[index] = 0
        for burst in range(trace.shape[1]):
            for neuron in range(len(robot.bits)):
                robot.bits[neuron] = 0
            if any_lane(is_running(world, robot)):
                for tick in range(STEPS_PER_BURST):
                    clock = burst * STEPS_PER_BURST + tick
                    is_sampled = every > 0 and clock % every == 0 and any_lane(is_running(world, robot))
                    step(world, brain, robot, tick)
                    if is_sampled:
                        sample(robot, values, clock // every * len(robot.bits))
            for neuron in range(len(robot.bits)):
                trace[neuron, burst] = first_lane(robot.bits[neuron])
        save_ending(robot, ends[slot, trial])

    return simulate


@inlined
def sample(robot: Record, values: Any, first: int) -> None:
    inputs, outputs = len(robot.inputs), len(robot.outputs)
    for neuron in range(inputs):
        values[first + neuron] = first_lane(robot.inputs[neuron])
    for neuron in range(outputs):
        values[first + inputs + neuron] = first_lane(robot.outputs[neuron])
    for neuron in range(len(robot.hidden)):
        values[first + inputs + outputs + neuron] = first_lane(robot.hidden[neuron])


def interleave(genomes: Any, brains: Any) -> None:
    """A thread for each genome: `brains[warp, :, lane]` gets its genes."""
    warp, lane = cuda.blockIdx.x, cuda.threadIdx.x
    if warp * WARP + lane < len(genomes):
        for gene in range(genomes.shape[1]):
            brains[warp, gene, lane] = genomes[warp * WARP + lane, gene]


def take(source: Any, slots: Any, target: Any) -> None:
    """A warp for each slot: `target[:] = source[slots, :, : target.shape[2]]`."""
    row, lane, stride = cuda.blockIdx.x, cuda.threadIdx.x, cuda.blockDim.x
    for part in range(target.shape[1]):
        for index in range(lane, target.shape[2], stride):
            target[row, part, index] = source[slots[row], part, index]


def count_bits(traces: Any, members: Any, sizes: Any, planes: Any, scratch: Any) -> None:
    """A thread for each word of each group: how many of the group's traces have each bit set."""
    word, group = cuda.grid(2)
    if word < traces.shape[1]:
        own = planes[group, :, word : word + 1]
        for level in range(len(own)):
            own[level, 0] = 0
        waiting = scratch[group, :, word : word + 1]
        count_in_planes(traces, members[group, : sizes[group]], word, own, waiting, waiting[len(waiting) - 1])


def sum_differences(traces: Any, members: Any, planes: Any, visible_words: int, sums: Any) -> None:
    """A warp for each member. `sums[group, member, kind]` gets its set bits, and the counts at those bits."""
    lane, member, group = cuda.threadIdx.x, cuda.blockIdx.x, cuda.blockIdx.y
    trace, stride = traces[members[group, member]], cuda.blockDim.x
    for kind in range(2):
        first, stop = (lane, visible_words) if kind == 0 else (visible_words + lane, len(trace))
        own, shared = set_bits_and_their_counts(trace[first:stop:stride], planes[group, :, first:stop:stride])
        cuda.atomic.add(sums, (group, member, kind, 0), own)
        cuda.atomic.add(sums, (group, member, kind, 1), shared)


def find_changes(traces: Any, children: Any, parents: Any, visible_words: int, changed: Any) -> None:
    """A warp for each child: whether any of its input and output bits differs from its parent's."""
    child, lane, stride = cuda.blockIdx.x, cuda.threadIdx.x, cuda.blockDim.x
    own, inherited = traces[children[child]], traces[parents[child]]
    if not are_equal(own[lane:visible_words:stride], inherited[lane:visible_words:stride]):
        changed[child] = 1
