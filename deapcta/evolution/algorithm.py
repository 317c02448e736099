"""What an algorithm is: variation, selection, and a state that is its checkpoint."""

from typing import Any

from numpy.typing import ArrayLike
from pydantic import PrivateAttr

from deapcta.core.randomness import Stream
from deapcta.evolution.group import Group
from deapcta.evolution.labelled import Labelled
from deapcta.evolution.space import SearchSpace

type State = dict[str, Any]
type Metrics = dict[str, float]


class Algorithm(Labelled):
    """Decides which genomes to evaluate. A subclass defines `ask` and `tell`, and perhaps `init`.

    Generation 0 calls `init`, and then `tell` with twice `space.population` random genomes, or with the
    population that the study starts from. Each later one calls `ask`, evaluates, and calls `tell`.

    Annotated fields are its settings. With a setting `sample_every`, it can read `group.samples`. All that
    changes belongs in the state, a dict of numbers and numeric arrays. Two entries are special:

    - `population` holds the genomes that it keeps, either as a `Group` or as `group.solutions`. A `Group`
      comes back at the head of the next one, and is evaluated again after a resume.
    - `parents`, if `ask` sets it, is a `Group` with each child's parent. It measures the novelty plateau.
    """

    _space: SearchSpace = PrivateAttr()

    @property
    def space(self) -> SearchSpace:
        """The task's genomes and operators."""
        return self.__pydantic_private__["_space"]  # type: ignore[index]  # as an attribute it is slow to reach

    def bind(self, space: SearchSpace) -> None:
        """Called before all else, with the space of the run that this copy serves."""
        self._space = space

    def init(self, random: Stream) -> State:
        """The state before generation 0, which is empty by default.

        Args:
            random: the stream of generation 0.

        Raises:
            DeapctaError: if the algorithm does not fit `self.space`.
        """
        return {}

    def ask(self, random: Stream, state: State, count: int) -> ArrayLike:
        """Propose genomes.

        Args:
            random: this generation's stream.
            state: as `tell` left it. What is put in it here reaches the next `tell`.
            count: how many to give: `space.population`, or fewer when a noisy task spends some evaluations
                on its champion.

        Returns:
            What `space.vary` or `space.random` gave, or an array with shape (count, genes).
        """
        raise NotImplementedError(f"{type(self).__name__} must define ask(self, random, state, count)")

    def tell(self, random: Stream, state: State, group: Group) -> tuple[State, Metrics]:
        """Learn from evaluated genomes.

        Args:
            random: this generation's stream.
            state: as `ask` left it.
            group: `state["population"]` if that is a `Group`, and then the new genomes in the order asked.

        Returns:
            The new state, and numbers to log by name.
        """
        raise NotImplementedError(f"{type(self).__name__} must define tell(self, random, state, group)")
