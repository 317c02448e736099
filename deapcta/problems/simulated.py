"""A simulated task as a problem: where evolution and simulation meet."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from deap.base import Toolbox
from numpy.typing import ArrayLike

from deapcta.core.bounds import Bounds
from deapcta.core.outcomes import Outcome
from deapcta.evolution.individuals import initWeights
from deapcta.evolution.mutation import mutPolynomial
from deapcta.evolution.topology import initGraph, mutGraph
from deapcta.networks.weights import WeightNetwork
from deapcta.problems.problem import Problem
from deapcta.simulation.simulator import EngineName, Simulator
from deapcta.tasks.loading import TaskLike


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

    def check(self, genomes: Sequence[ArrayLike]) -> None:
        self.simulator.network.brains(list(genomes))

    def description(self) -> dict[str, Any]:
        return self.task.model_dump(mode="json")


def _outcomes(simulator: Simulator, genomes: Sequence[ArrayLike], seeds: Sequence[int] | None = None) -> list[Outcome]:
    return simulator(genomes, seeds).outcomes()
