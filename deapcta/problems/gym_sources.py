"""Making a Gymnasium environment in any process, from an id, a function or an object."""

import pickle
import re
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from typing import Any

import cloudpickle
import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import TimeLimit

from deapcta.core.errors import DeapctaError
from deapcta.core.randomness import seeded

type EnvironmentLike = str | EnvSpec | gymnasium.Env | Callable[..., gymnasium.Env]

NO_LIMIT = -1  # as `gymnasium.make` takes it


class Source:
    """An environment as the user gave it. It pickles even if it was typed in a notebook, or is a lambda."""

    def __init__(self, environment: EnvironmentLike, options: dict[str, Any]) -> None:
        self.environment, self.options = environment, options
        self.is_one_object = isinstance(environment, gymnasium.Env)
        self._registration: bytes | None = None
        if self.is_one_object and (unused := sorted(options.keys() - {"max_episode_steps"})):
            raise DeapctaError(f"{environment} is already made, so it cannot take the option {unused[0]}")
        if isinstance(environment, str) and environment in gymnasium.registry:
            with suppress(TypeError, pickle.PicklingError):  # then a worker must register it on import
                self._registration = cloudpickle.dumps(gymnasium.registry[environment])

    def __getstate__(self) -> bytes:
        try:
            return cloudpickle.dumps(vars(self))
        except (TypeError, pickle.PicklingError) as error:
            raise DeapctaError(
                f"the environment cannot be sent to workers ({error}): give GymProblem a function that makes it"
            ) from error

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(pickle.loads(state))

    def make(self) -> gymnasium.Env:
        environment: Any = self.environment
        options = dict(self.options)
        limit = options.pop("max_episode_steps", None)
        if limit not in (None, NO_LIMIT) and not (isinstance(limit, int) and limit > 0):
            raise DeapctaError(f"max_episode_steps must be a positive int, not {limit!r}")
        if isinstance(environment, str | EnvSpec):
            if self._registration and environment not in gymnasium.registry:
                environment = pickle.loads(self._registration)
            try:
                return gymnasium.make(environment, **self.options)
            except gymnasium.error.Error as error:
                raise DeapctaError(f"cannot make {self.environment}: {error}") from error
        made = environment(**options) if callable(environment) and not self.is_one_object else environment
        if not isinstance(made, gymnasium.Env):
            raise DeapctaError(
                f"GymProblem takes an id, one gymnasium.Env or a function that returns one, not a {type(made).__name__}"
            )
        if limit is None:
            return made
        if (own := time_limit(made)) and not 0 < limit <= own:
            raise DeapctaError(f"{self.name(made)} already ends after {own} steps: set max_episode_steps as it is made")
        return made if limit == NO_LIMIT else TimeLimit(made, limit)

    def name(self, made: Any) -> str:
        if isinstance(self.environment, str):
            return self.environment
        return made.unwrapped.spec.id if made.unwrapped.spec else type(made.unwrapped).__name__

    def description(self, made: Any) -> dict[str, Any]:
        """The same in every process. Code cannot be stored, so for an object or a function this is an outline."""
        if isinstance(self.environment, str):
            return {"environment": self.environment, "options": _stable_repr(self.options)}
        options = (made.unwrapped.spec.kwargs if made.unwrapped.spec else {}) | self.options
        return {
            "environment": self.name(made),
            "options": _stable_repr(options),
            "wrappers": [type(wrapper).__name__ for wrapper in _wrappers(made)],
            "max_episode_steps": time_limit(made),
        }


def time_limit(environment: Any) -> int | None:
    limits = [wrapper._max_episode_steps for wrapper in _wrappers(environment) if isinstance(wrapper, TimeLimit)]
    return min(limits, default=None)


def _wrappers(environment: Any) -> list[Any]:
    return [environment, *_wrappers(environment.env)] if isinstance(environment, gymnasium.Wrapper) else []


def _stable_repr(value: Any) -> str:
    """`repr`, less what differs between processes: addresses, and the order of a set."""
    if type(value) is dict:
        return "{" + ", ".join(f"{_stable_repr(key)}: {_stable_repr(item)}" for key, item in value.items()) + "}"
    if type(value) is list:
        return f"[{', '.join(map(_stable_repr, value))}]"
    if type(value) is tuple:
        return f"({', '.join(map(_stable_repr, value))}{',' * (len(value) == 1)})"
    if isinstance(value, set | frozenset) and not all(isinstance(item, int | float) for item in value):
        return "{" + ", ".join(sorted(map(_stable_repr, value))) + "}"
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))


def random_episode(env: gymnasium.Env, seed: int, most_steps: int = 100) -> bytes:
    """What seeded random actions observe and earn."""
    actions, seen = deepcopy(env.action_space), []
    actions.seed(seed)
    with seeded(seed):
        env.reset(seed=seed)
        for _ in range(most_steps):
            observation, reward, ended, cut_short, _ = env.step(actions.sample())
            seen += [*gymnasium.spaces.flatten(env.observation_space, observation), float(reward)]
            if ended or cut_short:
                break
    return np.array(seen, float).tobytes()
