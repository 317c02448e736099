"""A simulated task as a problem: where evolution and simulation meet."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from deap.base import Toolbox
from numpy.typing import ArrayLike
from pydantic import ValidationError

from deapcta.core.bounds import Bounds
from deapcta.core.genomes import Genome
from deapcta.core.outcomes import Outcome
from deapcta.core.randomness import derive_key, uniforms
from deapcta.core.types import Reals
from deapcta.evolution.individuals import initWeights
from deapcta.evolution.mutation import mutPolynomial
from deapcta.evolution.topology import initGraph, mutGraph
from deapcta.networks.weights import WeightNetwork
from deapcta.problems.problem import HELD_OUT, Problem
from deapcta.simulation.simulator import EngineName, Simulator
from deapcta.tasks.loading import TaskLike
from deapcta.tasks.schema import AnyTask

MOST_ATTEMPTS = 200


class SimulatedProblem(Problem):
    def __init__(self, task: TaskLike, engine: EngineName = "kinematic") -> None:
        self.simulator = Simulator(task, engine)
        self.task = task = self.simulator.task
        network, variation, parts = self.simulator.network, task.variation, Toolbox()
        parts.evaluate_batch = partial(_outcomes, self.simulator)
        parts.evaluate_batch.noisy = task.is_noisy
        if isinstance(network, WeightNetwork):
            limits = {"low": -variation.weight_limit, "up": variation.weight_limit}
            parts.register("individual", initWeights, network.genes, **limits)
            parts.register(
                "mutate", mutPolynomial, eta=variation.eta, indpb=variation.genes_mutated / network.genes, **limits
            )
        else:
            sizes = variation.model_dump(include={"neurons", "connections"})
            rates = variation.model_dump(exclude={"weight_limit", "eta", "genes_mutated", *sizes})
            parts.register("individual", initGraph, network.genome_inputs, network.outputs, **sizes)
            parts.register("mutate", mutGraph, **rates)
        super().__init__(toolbox=parts, target=task.target, name=task.name)
        self.subgoals, self.milestone = task.rules.subgoals, task.milestone
        self.steps, self.descriptor_bounds = task.steps, task.rules.descriptor_bounds()
        self.has_weights = isinstance(network, WeightNetwork)
        if isinstance(network, WeightNetwork):
            self.bounds = Bounds.checked(-variation.weight_limit, variation.weight_limit, network.genes)
        self.is_users, self.threaded = task.rules.is_users, self.simulator.engine.threaded

    def evaluate_batch(self, individuals: Sequence[Any], seeds: Sequence[int]) -> list[Outcome]:
        return _outcomes(self.simulator, individuals, seeds)

    def held_out(self, genomes: Sequence[Genome]) -> Reals | None:
        count, engine = HELD_OUT if self.threaded else HELD_OUT // 4, self.simulator.engine_name
        scores = [
            Simulator(task, engine)(genomes, [derive_key("held out", number) >> 32] * len(genomes)).performance
            for number, task in enumerate(islice(_other_trials(self.task), count))
        ]
        return np.mean(scores, axis=0) if scores else None

    def check(self, genomes: Sequence[ArrayLike]) -> None:
        self.simulator.network.brains(list(genomes))

    def description(self) -> dict[str, Any]:
        return self.task.model_dump(mode="json")


def _other_trials(task: AnyTask) -> Iterator[AnyTask]:
    """The task with each start moved a little, and with any randomness drawn afresh."""
    fresh = {"noisy": True} if task.rules.draws_randomly else {}
    for attempt in range(MOST_ATTEMPTS):
        if task.robot:
            starts, reach = np.array(task.robot.starts), task.robot.radius / 20
            moves = 2 * uniforms(derive_key("held out", attempt), starts.size).reshape(starts.shape) - 1
            with suppress(ValidationError):  # a start now touches a wall
                yield task.changed(robot={"starts": (starts + moves * [reach, reach, 1]).tolist()}, **fresh)
        elif fresh:
            yield task.changed(**fresh)


def _outcomes(simulator: Simulator, genomes: Sequence[ArrayLike], seeds: Sequence[int] | None = None) -> list[Outcome]:
    return simulator(genomes, seeds).outcomes()
