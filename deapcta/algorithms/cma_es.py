"""CMA-ES (Hansen and Ostermeier, 2001), on `deap.cma`."""

from typing import Annotated, Any

import numpy as np
from deap import cma
from pydantic import BeforeValidator, PositiveFloat

from deapcta.core.errors import DeapctaError
from deapcta.core.randomness import Stream, seeded
from deapcta.core.types import Reals
from deapcta.evolution.algorithm import Algorithm, Metrics, State
from deapcta.evolution.group import Group
from deapcta.evolution.survivors import ranking
from deapcta.methods.catalogue import make_method
from deapcta.methods.method import Method, objectives_of, state_kept_in
from deapcta.methods.other_methods import FitnessOnly

KEPT = ("centroid", "sigma", "pc", "ps", "C", "B", "BD", "diagD", "dim", "chiN", "update_count")
MAX_GENES = 5000  # a checkpoint holds three matrices with this many rows and columns
SMALLEST_STEP, LARGEST_STEP, WORST_CONDITION = 1e-12, 1e3, 1e7


class Ranked(np.ndarray):
    fitness: int  # all that `Strategy.update` sorts by


class CMAES(Algorithm):
    """Samples each generation from a normal distribution, which it adapts. Logs `step_size`.

    It starts at the best of generation 0, and starts again at the best of a generation in which it has
    converged. A sample is reflected at the bounds of the genes.

    Attributes:
        sigma: the first step size, as a share of a gene's range or, with no bounds, of generation 0's.
        method: ranks the samples of a generation, by NSGA-II's fronts and crowding distance.
    """

    name = "cma-es"
    sigma: PositiveFloat = 0.2
    method: Annotated[Method, BeforeValidator(lambda method: make_method(method))] = FitnessOnly()

    @property
    def sample_every(self) -> int:
        return getattr(self.method, "sample_every", 0)

    def init(self, random: Stream) -> State:
        if (self.space.genes or 0) > MAX_GENES:
            raise DeapctaError(f"it takes at most {MAX_GENES} genes, not {self.space.genes}")
        return {}

    def ask(self, random: Stream, state: State, count: int) -> Reals:
        with seeded(random.next_key()):
            state["samples"] = np.array(_strategy(state, max(2, count)).generate(np.asarray))[:count]
        if not self.space.bounds:
            return state["low"] + state["span"] * state["samples"]
        return np.clip(state["low"] + state["span"] * (1 - abs(state["samples"] % 2 - 1)), *self.space.bounds)

    def tell(self, random: Stream, state: State, group: Group) -> tuple[State, Metrics]:
        vectors = self.space.vectors(group.solutions)
        if group.generation == 0:
            low, up = self.space.bounds or (vectors.min(axis=0), vectors.max(axis=0))
            state |= {"low": low, "span": np.where(up > low, up - low, 1)}
        with state_kept_in(state, self.method):
            objectives = objectives_of(self.method, group)
        shuffle, samples, strategy = random.permutation(len(group)), state.pop("samples", ()), None
        if group.generation and len(group) > 1:
            ranked = [sample.view(Ranked) for sample in samples[shuffle[ranking(objectives[shuffle])]]]
            for place, sample in enumerate(ranked):
                sample.fitness = -place
            with np.errstate(all="ignore"):
                (strategy := _strategy(state, len(group))).update(ranked)
        if not group.generation or (strategy and _is_spent(strategy)):
            strategy = cma.Strategy((vectors[group.performance.argmax()] - state["low"]) / state["span"], self.sigma)
        state |= {name: np.array(getattr(strategy, name), order="C") for name in (KEPT if strategy else ())}
        return state | {"population": group.solutions}, {"step_size": state["sigma"]}


def _strategy(state: State, count: int) -> Any:
    strategy = object.__new__(cma.Strategy)  # its own `__init__` would decompose the covariance again
    vars(strategy).update({name: state[name][()] for name in KEPT}, lambda_=count)
    strategy.computeParams({})
    return strategy


def _is_spent(strategy: Any) -> bool:
    widest, narrowest = strategy.diagD.max(), strategy.diagD.min()
    return not (SMALLEST_STEP < strategy.sigma * widest < LARGEST_STEP and widest < WORST_CONDITION * narrowest)
