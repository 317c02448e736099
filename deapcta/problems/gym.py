"""Evolving controllers for Gymnasium environments."""

import sys
import threading
from collections.abc import Sequence
from contextlib import nullcontext
from copy import copy
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import ValidationError

from deapcta.core.errors import DeapctaError, explain
from deapcta.core.genomes import Genome
from deapcta.core.outcomes import Outcome
from deapcta.core.randomness import derive_key, seeded
from deapcta.core.recorder import Recorder
from deapcta.core.types import Reals
from deapcta.networks.controller import weight_network
from deapcta.problems.problem import HELD_OUT, SETTINGS, Problem, changed_arguments
from deapcta.tasks.schema import Network
from deapcta.worlds.sections import merged

try:
    from gymnasium import spaces

    from deapcta.problems.gym_actions import decoder_for
    from deapcta.problems.gym_policy import Policy
    from deapcta.problems.gym_sources import EnvironmentLike, Source, random_episode, time_limit
except ImportError as error:
    raise DeapctaError("GymProblem needs Gymnasium: pip install gymnasium") from error

UNBOUNDED = 1e6  # some environments write "no bound" as a huge number
ENDLESS = 50_000  # steps; an episode with no time limit that lasts this long is taken never to end
SURVEYED_NETWORKS, SURVEYED_STEPS = 32, 200  # what the thresholds are set from
SHARED_OBJECT_LOCK = threading.RLock()  # an environment that was given as an object runs one episode at a time


class GymProblem(Problem):
    """A network for an environment with flat observations, and box, discrete or binary actions.

    Performance is the mean return, and the descriptor is each episode's last observation.
    Bounded observations are scaled to [−1, 1].

    Args:
        environment: an id for `gymnasium.make`, or a function that makes an environment, either of which is given
            `options`; or an environment itself. With any of them, the option `max_episode_steps` sets a time limit.
        episodes: how many episodes make one evaluation.
        episode_seed: fixes the starts. With None, each evaluation has its own, and the task is noisy.
        target: a run that reaches this return stops.
        network, hidden, activation: its kind; its hidden neurons, for an MLP perhaps by layer; and an MLP's activation.
        eta, genes_mutated, bounds, noisy: as for `Problem`.
        descriptor_bounds: (low, up) for MAP-Elites and coverage. They are −1 and 1 if all observations are bounded.
        input_thresholds: above which a scaled input's bit is 1: one for all, or one for each. By default, each
            splits what 32 seeded random networks see in their first 200 steps as evenly as it can.
        padded: as for `Recorder`.

    Raises:
        DeapctaError: if the environment cannot be made, or its spaces are of another kind.
    """

    def __init__(
        self,
        environment: EnvironmentLike,
        *,
        network: Literal["elman", "mlp"] = "elman",
        hidden: int | Sequence[int] = 8,
        activation: Literal["tanh", "rectified"] = "tanh",
        episodes: int = 1,
        episode_seed: int | None = 0,
        target: float | None = None,
        descriptor_bounds: tuple[ArrayLike, ArrayLike] | None = None,
        eta: float | None = None,
        genes_mutated: float | None = None,
        bounds: tuple[ArrayLike, ArrayLike] | None = None,
        noisy: bool | None = None,
        input_thresholds: ArrayLike | None = None,
        padded: bool = False,
        **options: Any,
    ) -> None:
        elsewhere = "self", "__class__", "environment", "options", "elsewhere"  # the source knows how to be pickled
        self._own_arguments = {name: value for name, value in locals().items() if name not in elsewhere}
        try:
            self._settings = Network.model_validate({"kind": network, "hidden": hidden, "activation": activation})
        except ValidationError as error:
            raise explain(error, "the network") from None
        if network == "graph" or episodes < 1:
            raise DeapctaError("a GymProblem's network is elman or mlp, and it has at least 1 episode")
        self.episodes, self.episode_seed, self.padded = episodes, episode_seed, padded
        self._source, self._this_thread = Source(environment, options), threading.local()
        observations, actions, name = self.env.observation_space, self.env.action_space, self._source.name(self.env)
        if not observations.is_np_flattenable:
            raise DeapctaError(f"{name} needs flat observations, of a fixed size")
        self._decoder = decoder_for(actions)
        self._outline = self._source.description(self.env)
        flat: Any = spaces.flatten_space(observations)
        low, high = flat.low.astype(float), flat.high.astype(float)
        bounded = (low > -UNBOUNDED) & (high < UNBOUNDED) & (low < high)
        low, high = np.where(bounded, low, -1), np.where(bounded, high, 1)
        self._scale = np.array([(low + high) / 2, (high - low) / 2])
        self._given_thresholds = None if input_thresholds is None else np.array(input_thresholds, float).ravel()
        vars(self).pop("input_thresholds", None)  # those of a problem that this was changed from
        self.network = weight_network(self._settings, len(low), spaces.flatdim(actions))
        self.steps = time_limit(self.env)
        if descriptor_bounds is None and bounded.all():
            descriptor_bounds = -1, np.ones(episodes * len(low))
        super().__init__(
            self.evaluate,
            genes=self.network.genes,
            target=target,
            name=name.replace("/", "-"),
            descriptor_bounds=descriptor_bounds,
            eta=eta,
            genes_mutated=genes_mutated,
            bounds=bounds,
            noisy=noisy,
        )

    @property
    def env(self) -> Any:
        """This thread's environment."""
        if not hasattr(self._this_thread, "env"):
            self._this_thread.env = self._source.make()
        return self._this_thread.env

    def _renewed_env(self) -> Any:
        self.env.close()
        del self._this_thread.env
        return self.env

    @cached_property
    def _remembers_episodes(self) -> bool:
        """Whether only a new environment repeats an episode. BipedalWalker's physics outlives `reset`."""
        if self._source.is_one_object:
            return False
        first, _, again = (random_episode(self.env, seed) for seed in (0, 1, 0))
        return first != again and random_episode(self._renewed_env(), 0) == random_episode(self._renewed_env(), 0)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_this_thread"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _this_thread=threading.local())

    def changed(self, **changes: Any) -> Self:
        """As for any `Problem`. It also has `episodes`, `episode_seed`, and `network` as in a task file."""
        network = changes.pop("network", {})
        settings = Network.model_validate(merged(self._settings.model_dump(), network))
        known: dict[str, Any] = {name: SETTINGS[name] for name in ("target", "noisy")} | {
            "episodes": int,
            "episode_seed": int,
        }
        arguments = self._own_arguments | changed_arguments(changes, known, self.name)
        arguments |= {"network": settings.kind, "hidden": settings.hidden, "activation": settings.activation}
        (problem := object.__new__(type(self))).__setstate__(self.__getstate__())
        GymProblem.__init__(problem, self._source.environment, **arguments, **self._source.options)
        return problem

    def held_out(self, genomes: Sequence[Genome]) -> Reals:
        fresh = copy(self)
        fresh.episode_seed = None
        seeds = (1 << 31) + self.episodes * np.arange(HELD_OUT)  # beyond any that a run draws
        return np.array([np.mean([fresh.evaluate(one, int(seed)).performance for seed in seeds]) for one in genomes])

    def policy(self, genome: ArrayLike) -> Policy:
        """A genome as a function from an observation to an action. Make a new one for each episode."""
        policy = Policy(self.network, self._scale, self.env.observation_space, self._decoder)
        policy.load(genome)
        return policy

    @cached_property
    def input_thresholds(self) -> Reals:
        """For each scaled input, the value above which its bit is 1."""
        if self._given_thresholds is not None:
            return self._given_thresholds
        recorder = Recorder()
        with seeded(derive_key("thresholds")):
            for seed, genome in enumerate(self.first_individuals(derive_key("thresholds"), SURVEYED_NETWORKS)):
                self._episode(genome, seed, recorder, SURVEYED_STEPS)
        return recorder.thresholds()["inputs"]

    def evaluate(self, genome: Sequence[float], seed: int = 0) -> Outcome:
        recorder, total, ends = Recorder(inputs=self.input_thresholds, padded=self.padded), 0.0, []
        first_seed = seed if self.episode_seed is None else self.episode_seed
        for episode in range(self.episodes):
            most_steps = ENDLESS if self.steps is None else sys.maxsize
            total, observation, is_over = self._episode(genome, first_seed + episode, recorder, most_steps, total)
            if not is_over:
                raise DeapctaError(
                    f"{self.name} has no time limit, and an episode has not ended in {ENDLESS:,} steps: "
                    "give GymProblem one, such as max_episode_steps=200"
                )
            ends.append(observation)
        return Outcome(total / self.episodes, recorder.trace(), np.concatenate(ends))

    def _episode(
        self, genome: ArrayLike, seed: int, recorder: Recorder, most_steps: int, total: float = 0.0
    ) -> tuple[float, Reals, bool]:
        """Returns `total` plus the rewards, the last inputs, and whether the episode is over."""
        if not hasattr(self._this_thread, "policy"):
            self._this_thread.policy = self.policy(genome)
        policy, steps = self._this_thread.policy, []
        policy.load(genome)
        env = self._renewed_env() if self._remembers_episodes else self.env
        act, advance, values = policy.__call__, env.step, policy.values
        with SHARED_OBJECT_LOCK if self._source.is_one_object else nullcontext():
            observation, _ = env.reset(seed=seed)
            for _ in range(most_steps):
                observation, reward, ended, cut_short, _ = advance(act(observation))
                total += float(reward)
                steps.append(values.tobytes())
                if ended or cut_short:
                    break
            last_inputs = self.inputs(observation)
        policy.record(recorder, np.frombuffer(b"".join(steps)).reshape(len(steps), -1))
        recorder.end_trial()
        return total, last_inputs, ended or cut_short

    def inputs(self, observation: Any) -> NDArray[np.float64]:
        return (spaces.flatten(self.env.observation_space, observation) - self._scale[0]) / self._scale[1]

    def description(self) -> dict[str, Any]:
        settings: dict[str, Any] = {
            "hidden": self.network.hidden,
            "episodes": self.episodes,
            "episode_seed": self.episode_seed,
        }
        if self._settings.kind == "mlp":
            settings |= {"layers": list(self._settings.layers), "activation": self._settings.activation}
        return super().description() | settings | self._outline
