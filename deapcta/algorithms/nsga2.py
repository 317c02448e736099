"""NSGA-II (Deb and others, 2002), on the objectives of a method."""

import numpy as np

from deapcta.core.randomness import Stream
from deapcta.core.types import Reals, Solutions
from deapcta.evolution.algorithm import Algorithm, Metrics, State
from deapcta.evolution.group import Group
from deapcta.evolution.selection import tournaments
from deapcta.evolution.survivors import survivors
from deapcta.methods.method import Method, objectives_of, state_kept_in


class NSGA2(Algorithm):
    """The papers' algorithm. Objectives are recomputed for parents and offspring before each selection."""

    method: Method

    @property
    def label(self) -> str:
        return self.method.label

    @property
    def sample_every(self) -> int:
        return getattr(self.method, "sample_every", 0)

    def spelled_settings(self) -> dict[str, str]:
        return self.method.spelled_settings()

    def ask(self, random: Stream, state: State, count: int) -> Solutions:
        state["parents"] = self.select_parents(random, state, count)
        return self.space.vary(state["parents"].solutions)

    def tell(self, random: Stream, state: State, group: Group) -> tuple[State, Metrics]:
        with state_kept_in(state, self.method):
            objectives = self.score(group, state)
        # Selection breaks ties by position, so without a shuffle parents would always win them.
        order = random.permutation(len(group))
        population, objectives, crowding = self.select_survivors(group[order], objectives[order])
        return state | {"population": population, "objectives": objectives, "crowding": crowding}, {}

    def select_parents(self, random: Stream, state: State, count: int) -> Group:
        return state["population"][tournaments(state["objectives"], state["crowding"], count, random.next_key())]

    def score(self, group: Group, state: State) -> Reals:
        group._parents_objectives = state.get("objectives")
        return objectives_of(self.method, group)

    def select_survivors(self, group: Group, objectives: Reals) -> tuple[Group, Reals, Reals]:
        """The survivors, with their objectives and crowding distances."""
        chosen, crowding = survivors(objectives, np.ones(objectives.shape[1]), self.space.population)
        return group[chosen], objectives[chosen], crowding
