"""The engine `python`: a world's own methods run as plain Python, so that `print` and debuggers work."""

import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from deapcta.core.errors import DeapctaError
from deapcta.core.types import Array
from deapcta.lanes import Block, Record, kernel
from deapcta.networks.elman import Elman
from deapcta.simulation import control, stepping
from deapcta.simulation.records import noise_states, robot_dtype, start_records, world_record
from deapcta.simulation.trials import Trials
from deapcta.tasks.schema import AnyTask, Network
from deapcta.worlds.world_rules import WorldRules

PACKAGE = Path(__file__).parents[1]


class PlainTrial:
    """One trial, a step at a time. The network, and any robot, are the compiled ones."""

    def __init__(self, task: AnyTask, world: Block, start: Array) -> None:
        assert isinstance(task.rules, WorldRules)
        self.program, self.world, self.block = task.rules.program, world, Block.holding(start)
        self.record = self.block.rows.ravel().view(start.dtype)[0]  # with one lane, a block is just a record
        self._call("_begin")

    @property
    def has_ended(self) -> bool:
        return bool(self.record["state"]["_length"])

    def sense(self) -> None:
        self._run(_observe)
        self._call("_sense")

    def think(self, brain: Block) -> None:
        kernel(_think, self.world, brain, self.block)(self.world, brain, self.block)

    def act(self) -> None:
        self._run(_steer)
        self._call("_act")
        self._run(_advance)

    def _run(self, function: Any) -> None:
        kernel(function, self.world, self.block)(self.world, self.block)

    def _call(self, entry: str) -> None:
        try:
            self.program.call_plainly(entry, self.record)
        except DeapctaError:
            raise
        except Exception as error:
            when = f"at step {self.record['clock']} of trial {self.record['state']['trial']}"
            raise DeapctaError(f"{users_line(error)}: {type(error).__name__}: {error}, {when}") from error


def starts_with_no_network(task: AnyTask) -> Array:
    """The records with which trials start, for when no network will run."""
    smallest = task.model_copy(update={"network": Network(hidden=1)})
    return start_records(task, robot_dtype(smallest, Elman(task.inputs, 1, task.outputs).brain_dtype))


def first_states(task: AnyTask, seed: int = 0) -> Array:
    """Each trial's record before its first step, and after any `reset`."""
    starts = starts_with_no_network(task)
    if not task.rules.can_fail:
        return starts
    world, starts["noise"] = Block.shared(world_record(task)), noise_states(task, [seed])[0]
    return np.array([PlainTrial(task, world, starts[[trial]]).record for trial in range(task.trials)])


def users_line(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if PACKAGE not in Path(frame.filename).parents] or frames
    return f"{own[-1].filename}, line {own[-1].lineno}"


class PythonEngine:
    threaded = False

    def __init__(self, task: AnyTask) -> None:
        if not isinstance(task.rules, WorldRules):
            raise DeapctaError(f"the engine python is for a World, and {task.name} has no Python of its own")
        self.task, self.world = task, Block.shared(world_record(task))

    def run(self, trials: Trials, chosen: range) -> None:
        for trial in chosen:
            place = divmod(trial, len(trials.starts))
            for step, robot in enumerate(self.watch(trials, trial)):
                bits, tick = trials.bits[place[0], :, place[1]].view(np.uint32), step % control.STEPS_PER_BURST
                bits[:, step // control.STEPS_PER_BURST] |= robot["bits"][: len(bits), 0].astype(np.uint32) << tick
                if trials.sample_every and step % trials.sample_every == 0:
                    values = np.concatenate([robot[name][:, 0] for name in ("inputs", "outputs", "hidden")])
                    trials.samples[*place, step // trials.sample_every] = values[: len(bits)]
            trials.ends[trial] = robot.records()[0]

    def watch(self, trials: Trials, trial: int) -> Iterator[Block]:
        brain = Block.holding(trials.brains[trial // len(trials.starts)])
        plain = PlainTrial(self.task, self.world, trials.first_state(trial))
        while not plain.has_ended:
            plain.block["bits"][:] = 0
            plain.sense()
            plain.think(brain)
            plain.act()
            yield plain.block


def _observe(world: Record, robot: Record) -> None:
    stepping.observe(world, robot)


def _think(world: Record, brain: Record, robot: Record) -> None:
    control.think(world, brain, robot, 0, robot.clock >= 0)


def _steer(world: Record, robot: Record) -> None:
    stepping.steer(world, robot)


def _advance(world: Record, robot: Record) -> None:
    stepping.advance(world, robot)
