"""Evolving controllers for Gymnasium environments."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from deapcta.core.errors import DeapctaError
from deapcta.core.outcomes import Outcome
from deapcta.core.recorder import Recorder
from deapcta.networks.controller import Controller
from deapcta.networks.elman import Elman
from deapcta.problems.problem import Problem

try:
    import gymnasium
    from gymnasium import spaces
except ImportError as error:
    raise DeapctaError("GymProblem needs Gymnasium: pip install gymnasium") from error

UNBOUNDED = 1e6  # some environments write "no bound" as a huge number


class GymProblem(Problem):
    """An Elman network for an environment with flat observations, and box or discrete actions.

    Performance is the mean return, and the descriptor is each episode's last observation.
    Bounded observations are scaled to [−1, 1], and an input's bit is 1 above 0.

    Args:
        environment: an id for `gymnasium.make`, which is also given `options`.
        episodes: how many episodes make one evaluation.
        episode_seed: fixes the starts. With None, each evaluation has its own, and luck counts.
        target: a run that reaches this return stops.
    """

    def __init__(
        self,
        environment: str,
        *,
        hidden: int = 8,
        episodes: int = 1,
        episode_seed: int | None = 0,
        target: float | None = None,
        **options: Any,
    ) -> None:
        self.environment, self.options = environment, options
        self.episodes, self.episode_seed = episodes, episode_seed
        observations, actions = self.env.observation_space, self.env.action_space
        is_bounded_box = isinstance(actions, spaces.Box) and actions.is_bounded()
        if not observations.is_np_flattenable or not (is_bounded_box or isinstance(actions, spaces.Discrete)):
            raise DeapctaError(f"{environment} needs flat observations, and discrete or bounded box actions")
        flat: Any = spaces.flatten_space(observations)
        low, high = flat.low.astype(float), flat.high.astype(float)
        bounded = (low > -UNBOUNDED) & (high < UNBOUNDED) & (low < high)
        low, high = np.where(bounded, low, -1), np.where(bounded, high, 1)
        self._middle, self._half_range = (low + high) / 2, (high - low) / 2
        self.network = Elman(len(low), hidden, spaces.flatdim(actions))
        super().__init__(self.evaluate, genes=self.network.genes, target=target, name=environment.replace("/", "-"))

    @cached_property
    def env(self) -> Any:
        try:
            return gymnasium.make(self.environment, **self.options)
        except gymnasium.error.Error as error:
            raise DeapctaError(f"cannot make {self.environment}: {error}") from error

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "env"}

    def policy(self, genome: ArrayLike) -> "Policy":
        """A genome as a function from an observation to an action. Make a new one for each episode."""
        return Policy(self, Controller(self.network, genome))

    def evaluate(self, genome: Sequence[float], seed: int = 0) -> Outcome:
        recorder, total, ends = Recorder(inputs=0), 0.0, []
        for episode in range(self.episodes):
            first_seed = seed if self.episode_seed is None else self.episode_seed
            observation, _ = self.env.reset(seed=first_seed + episode)
            policy, over = self.policy(genome), False
            while not over:
                observation, reward, ended, cut_short, _ = self.env.step(policy(observation, recorder))
                total, over = total + float(reward), ended or cut_short
            recorder.end_trial()
            ends.append(self.inputs(observation))
        return Outcome(total / self.episodes, recorder.trace(), np.concatenate(ends))

    def inputs(self, observation: Any) -> NDArray[np.float64]:
        return (spaces.flatten(self.env.observation_space, observation) - self._middle) / self._half_range

    def description(self) -> dict[str, Any]:
        settings = {"hidden": self.network.hidden, "episodes": self.episodes, "episode_seed": self.episode_seed}
        return super().description() | settings | {"environment": self.environment, "options": repr(self.options)}


class Policy:
    def __init__(self, problem: GymProblem, controller: Controller) -> None:
        self._problem, self._controller, self._space = problem, controller, problem.env.action_space

    def __call__(self, observation: Any, recorder: Recorder | None = None) -> Any:
        inputs, space = self._problem.inputs(observation), self._space
        outputs = self._controller(inputs)
        if isinstance(space, spaces.Discrete):
            choice = int(outputs.argmax())
            action, outputs = int(space.start) + choice, np.arange(len(outputs)) == choice
        else:
            action = np.clip(space.low + outputs.reshape(space.shape) * (space.high - space.low), space.low, space.high)
            action = action.astype(space.dtype)
        if recorder:
            recorder.record(inputs, outputs, self._controller.hidden)
        return action
