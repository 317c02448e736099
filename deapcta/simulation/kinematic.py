"""The kinematic engine: keeps every lane busy with a trial, and skips steps that only repeat."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deapcta.core.arrays import are_equal, copy
from deapcta.core.errors import DeapctaError
from deapcta.core.jit import inlined
from deapcta.lanes import Block, Record, align_stack, any_lane, as_rows, kernel, native_width
from deapcta.simulation.control import STEPS_PER_BURST, is_running
from deapcta.simulation.records import world_record
from deapcta.simulation.stepping import step
from deapcta.simulation.trials import Trials
from deapcta.tasks.schema import AnyTask

IDLE = -1
Rows = NDArray[np.int32]


class KinematicEngine:
    threaded = True

    def __init__(self, task: AnyTask, skip_repeats: bool = True) -> None:
        rules = task.rules
        if rules.cargo and rules.cargo.solid:
            raise DeapctaError("balls.solid needs rigid-body physics: use the engine box2d")
        rules.check_can_compile()
        self.task, self.skip_repeats = task, skip_repeats and rules.can_repeat
        self.world = Block.shared(world_record(task))
        # Kernels with their blocks, kept between batches. Each thread needs its own.
        self._spare: dict[Any, list[Callable[..., None]]] = defaultdict(list)

    def run(self, trials: Trials, chosen: range) -> None:
        width = native_width()
        spare = self._spare[trials.brains.dtype, width]
        try:
            advance = spare.pop()
        except IndexError:
            brain, robot = Block(trials.brains.dtype, width), Block(trials.starts.dtype, width)
            rows = tuple(robot.row_of(field) for field in ("noise", "finished", "clock", "bits", "inputs"))
            blocks = self.world, brain, robot
            advance = partial(kernel(run_trials, *blocks), *blocks, brain.rows, robot.rows, rows)
        advance(
            *(as_rows(trials.brains), as_rows(trials.starts), trials.noise, as_rows(trials.ends), trials.bits),
            *(trials.samples.view(np.int32), trials.sample_every, chosen.start, chosen.stop, self.skip_repeats),
        )
        spare.append(advance)

    def watch(self, trials: Trials, trial: int) -> Iterator[Block]:
        brain = Block.holding(trials.brains[trial // len(trials.starts)])
        robot = Block.holding(trials.first_state(trial))
        advance = kernel(one_step, self.world, brain, robot)
        while robot["clock"] < self.task.steps and not robot["finished"]:
            advance(self.world, brain, robot)
            yield robot


def one_step(world: Record, brain: Record, robot: Record) -> None:
    step(world, brain, robot, 0)


def run_trials(
    world: Record,
    brain: Record,
    robot: Record,
    brain_rows: Rows,
    robot_rows: Rows,
    rows: tuple[int, int, int, int, int],
    brains: Rows,
    starts: Rows,
    noise: Rows,
    ends: Rows,
    bits: Rows,
    samples: Rows,
    sample_every: int,
    first: int,
    stop: int,
    skip_repeats: bool,
) -> None:
    """Advance all lanes a burst at a time. Between bursts, tend each lane by its raw rows.

    A state that comes back bit for bit repeats for ever. Brent's method finds that: compare with
    a snapshot, retaken ever more rarely. Whole periods are then copied into the trace, not run.
    """
    align_stack()
    noise_row, finished_row, clock_row, bits_row, neurons_row = rows
    lanes = robot_rows.shape[1]
    trial_in = np.full(lanes, IDLE)
    snapshots, snapshot_burst = np.zeros((lanes, clock_row), np.int32), np.zeros(lanes, np.int64)
    waiting, is_due = first, np.zeros(lanes, np.bool_)
    robot_rows[finished_row] = 1 << 30  # not 0, as a real, so that a world's code leaves an idle lane alone
    brain_rows[:] = 0  # or a lane that stays idle would still cost what its last network did
    while True:
        for lane in range(lanes):
            if trial_in[lane] == IDLE and waiting < stop:
                copy(brains[waiting // len(starts)], brain_rows[:, lane])
                copy(starts[waiting % len(starts)], robot_rows[:, lane])
                robot_rows[noise_row, lane] = noise[waiting]
                trial_in[lane], snapshot_burst[lane] = waiting, 0
                waiting += 1
        if trial_in.max() == IDLE:
            return

        for neuron in range(len(robot.bits)):
            robot.bits[neuron] = 0
        sampled_ticks = ticks_to_sample(robot_rows[clock_row], trial_in, sample_every)
        for tick in range(STEPS_PER_BURST):
            if world.has_own_rules and not any_lane(is_running(world, robot)):  # its trials may be short
                break
            if sampled_ticks >> tick & 1:
                for lane in range(lanes):
                    clock, is_over = (
                        robot_rows[clock_row, lane],
                        robot_rows[finished_row, lane] or trial_in[lane] == IDLE,
                    )
                    is_due[lane] = clock % sample_every == 0 and clock < world.steps and not is_over
            step(world, brain, robot, tick)
            if sampled_ticks >> tick & 1:
                for lane in range(lanes):
                    if is_due[lane]:
                        trial, state = trial_in[lane], robot_rows[:, lane]
                        row = samples[trial // len(starts), trial % len(starts), (state[clock_row] - 1) // sample_every]
                        copy(state[neurons_row : neurons_row + len(row)], row)

        for lane in range(lanes):
            trial, state = trial_in[lane], robot_rows[:, lane]
            if trial == IDLE:
                continue
            trace, bursts = (
                bits[trial // len(starts), :, trial % len(starts)],
                -(-state[clock_row] // STEPS_PER_BURST),
            )
            copy(state[bits_row : bits_row + len(trace)], trace[:, bursts - 1])
            if state[clock_row] >= world.steps or state[finished_row]:
                copy(state, ends[trial])
                trial_in[lane] = IDLE
            elif skip_repeats and snapshot_burst[lane] and are_equal(snapshots[lane], state[:clock_row]):
                period = bursts - snapshot_burst[lane]
                if not sample_every or period * STEPS_PER_BURST % sample_every == 0:
                    state[clock_row] = repeat_trace(trace, bursts, period, int(world.steps)) * STEPS_PER_BURST
                    values = samples[trial // len(starts), trial % len(starts)]
                    repeat_samples(values, bursts * STEPS_PER_BURST, state[clock_row], period, sample_every)
            elif bursts > snapshot_burst[lane] + snapshot_burst[lane] // 4:
                copy(state[:clock_row], snapshots[lane])
                snapshot_burst[lane] = bursts


@inlined
def ticks_to_sample(clocks: Rows, trial_in: Rows, every: int) -> int:
    """A bit for each step of the next burst at which some lane is sampled."""
    ticks = 0
    for lane in range(len(clocks) if every else 0):
        if trial_in[lane] != IDLE:
            for tick in range(-clocks[lane] % every, STEPS_PER_BURST, every):
                ticks |= 1 << tick
    return ticks


@inlined
def repeat_samples(samples: Rows, first_step: int, stop_step: int, period: int, every: int) -> None:
    if every:
        for row in range(-(-first_step // every), -(-stop_step // every)):
            copy(samples[row - period * STEPS_PER_BURST // every], samples[row])


@inlined
def repeat_trace(trace: Rows, done: int, period: int, steps: int) -> int:
    """Extend a periodic trace by as many whole periods as leave a step to run. Returns the bursts done."""
    end = done + ((steps - 1) // STEPS_PER_BURST - done) // period * period
    for neuron in range(len(trace)):
        for burst in range(done, end):
            trace[neuron, burst] = trace[neuron, burst - period]
    return end
