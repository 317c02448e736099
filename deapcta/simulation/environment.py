"""A world as a Gymnasium environment."""

from typing import Any

import numpy as np

from deapcta.core.errors import DeapctaError
from deapcta.core.types import Array
from deapcta.lanes import Block
from deapcta.simulation.python_engine import PlainTrial, starts_with_no_network
from deapcta.simulation.records import noise_states, world_record
from deapcta.tasks.loading import TaskLike, load_task
from deapcta.tasks.world_task import WorldTask
from deapcta.worlds.compiler.hooks import MAX_INPUT
from deapcta.worlds.drawing import draw_scene

try:
    import gymnasium
except ImportError as error:
    raise DeapctaError("WorldEnv needs Gymnasium: pip install gymnasium") from error


def _is_vector(action: Any, size: int) -> bool:
    return np.size(action) == size and bool(np.isfinite(action).all())


class WorldEnv(gymnasium.Env):
    """An episode is one trial of a world, with random numbers of its own.

    An observation is the inputs. An action is the outputs, each from 0 to 1, or the index of one if the world is
    `discrete`. A step's reward is what it added to the world's. `reset(options={"trial": 2})` chooses the trial,
    which is otherwise drawn.

    Args:
        world: a `World` class or object, or a built-in world's name.
        render_mode: with `rgb_array`, `render` gives the world's own drawing.

    Raises:
        DeapctaError: if it is not a world. A mistake in its code is raised with its file and line.
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 20}  # noqa: RUF012 (Gymnasium's own)

    def __init__(self, world: TaskLike, render_mode: str | None = None) -> None:
        task = load_task(world)
        if not isinstance(task, WorldTask):
            raise DeapctaError(f"{task.name} is not a World, and has no reward for each step")
        self.task = task = task.changed(noisy=True)
        self.render_mode, self._constants = render_mode, Block.shared(world_record(task))
        self._starts = starts_with_no_network(task)
        spaces, is_discrete = gymnasium.spaces, task.world_class.discrete
        self.observation_space = spaces.Box(-MAX_INPUT, MAX_INPUT, (task.inputs,))
        self.action_space = spaces.Discrete(task.outputs) if is_discrete else spaces.Box(0, 1, (task.outputs,))

    @property
    def world(self) -> Any:
        """A copy of the world, in its present state."""
        return self._trial.program.plain(self._trial.record)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        trial = int((options or {}).get("trial", self.np_random.integers(self.task.trials)))
        start = self._starts[[trial]]
        start["noise"] = noise_states(self.task, [int(self.np_random.integers(1 << 31))])[0, trial]
        self._trial = PlainTrial(self.task, self._constants, start)
        return self._observation(), {"trial": trial}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        record, is_discrete = self._trial.record, self.task.world_class.discrete
        if self._trial.has_ended:
            raise DeapctaError("the episode has ended: call reset")
        if not (self.action_space.contains(action) if is_discrete else _is_vector(action, self.task.outputs)):
            raise DeapctaError(f"{action!r} is not an action in {self.action_space}")
        record["outputs"] = np.arange(self.task.outputs) == action if is_discrete else np.clip(action, 0, 1)
        before = float(record["state"]["reward"]) if record["clock"] else 0.0
        self._trial.act()
        reward, is_done = float(record["state"]["reward"]) - before, bool(record["finished"])
        return self._observation(), reward, is_done, self._trial.has_ended and not is_done, {}

    def render(self) -> Any:
        from matplotlib.backends.backend_agg import FigureCanvasAgg
        from matplotlib.figure import Figure

        if self.render_mode != "rgb_array":
            return None
        canvas = FigureCanvasAgg(figure := Figure((4, 4)))
        draw_scene(figure.subplots(), self.task, self._trial.record)
        canvas.draw()
        return np.array(canvas.buffer_rgba())[..., :3]

    def _observation(self) -> Array:
        state = self._trial.record["state"]
        is_live, state["_is_live"] = state["_is_live"], True  # there is an observation after the last step too
        self._trial.sense()
        state["_is_live"] = is_live
        return self._trial.record["inputs"].copy()
