"""The one generation loop. Studies, the GPU and `eaDiversity` all drive it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from deap import tools

from deapcta.core.errors import DeapctaError
from deapcta.core.randomness import Stream, derive_key
from deapcta.core.types import Array, Solutions
from deapcta.evolution.algorithm import Algorithm, State
from deapcta.evolution.backend import Backend, Batch
from deapcta.evolution.contest import Contest
from deapcta.evolution.evaluation import draw_seeds
from deapcta.evolution.grid import Coverage
from deapcta.evolution.group import Group
from deapcta.evolution.individuals import Individual
from deapcta.evolution.labelled import as_state_array, runs_users_code
from deapcta.evolution.measures import checked_metrics, measure
from deapcta.evolution.space import SearchSpace, WeightSpace

Record = dict[str, Any]  # what is logged about one generation


class Logbook(tools.Logbook):
    """A DEAP logbook that, with the population, is all that a run of `eaDiversity` needs to carry on.

    Attributes:
        champion: the best performer. On a noisy task, its outcome has its mean over fresh evaluations.
        replicate: how many runs its toolbox had begun before this one.
        state: the method's, such as novelty's archive.
        contest: the evidence on which the champion was chosen.
    """

    champion: Individual = None
    replicate: int | None = None
    state: dict[str, Array]
    contest: dict[str, Any]


@dataclass
class Run:
    """One run of an algorithm, in memory.

    Attributes:
        key_of: gives the key from which a generation draws all its random numbers.
        first_genomes: makes the genomes of generation 0.
        sign: −1 if performance is minimised.
        generation: the last one completed.
        budget: the evaluations in a generation, if not `space.population`.
    """

    algorithm: Algorithm
    space: SearchSpace
    key_of: Callable[[int], int]
    first_genomes: Callable[[], Solutions]
    contest: Contest
    sign: int = 1
    coverage: Coverage | None = None
    generation: int = -1
    state: State = field(default_factory=dict)
    budget: int = 0

    def __post_init__(self) -> None:
        self.algorithm.bind(self.space)
        self.random, self._reserved = Stream(0), 0
        self._draws_globally = runs_users_code(self.algorithm) or not isinstance(self.space, WeightSpace)

    @property
    def best(self) -> float:
        return self.sign * self.contest.best

    @property
    def attained(self) -> float:
        """What counts towards the target: the best or, on a noisy task, as much of it as is confirmed."""
        return self.sign * self.contest.confirmed if self.contest.is_noisy else self.best

    def begin_generation(self) -> None:
        self.random = Stream(self.key_of(self.generation + 1))

    @contextmanager
    def drawing(self, is_last: bool = False) -> Iterator[None]:
        """Have operators and users' code draw on this generation's random numbers."""
        try:
            with self.random.active(self._draws_globally, is_last):
                yield
        except BaseException as error:
            vars(error).setdefault("run", self)  # so that a message can say whose fault it was
            raise

    def ask(self) -> Batch:
        budget = self.budget or self.space.population
        self._reserved = self.contest.reserve(budget)
        with self.drawing():
            if self.generation < 0:
                self.state, solutions = self.state | self.algorithm.init(self.random), self.first_genomes()
            else:
                count = max(1, budget - self._reserved)
                solutions = self.space.accept(self.algorithm.ask(self.random, self.state, count), count)
            return Batch(solutions, draw_seeds(self.random, len(solutions)))

    def group_with(self, offspring: Group) -> Group:
        offspring.generation, offspring.random, offspring.logged = self.generation + 1, self.random, {}
        population = self.state.get("population")
        return offspring.after(population if isinstance(population, Group) else None)

    def tell(self, group: Group, offspring: Group, plateau: float) -> Record:
        self.state.pop("parents", None)
        with self.drawing(is_last=True):
            told = self.algorithm.tell(self.random, self.state, group)
            if not (isinstance(told, tuple) and [isinstance(part, dict) for part in told] == [True, True]):
                raise DeapctaError("tell must return two dicts: the state, and numbers to log")
            self.state = {name: _checked_entry(name, value) for name, value in told[0].items()}
            population = self.state.get("population")
            record = measure(group, population if isinstance(population, Group) and population else offspring, plateau)
            record |= checked_metrics(group.logged | told[1])
            return record | (self.coverage.add(offspring) if self.coverage else {})

    def review(self, offspring: Group, record: Record) -> Iterator[tuple[Batch, Callable[[Group], None]]]:
        """Update the champion, and complete the record. Yields each batch that this needs, and who takes it."""
        spent = 0
        for candidate, count in self.contest.review(offspring, self._reserved):
            if count:
                random, spent = Stream(derive_key(self.random.key, "champion", spent)), spent + count
                copies = self.space.copies(candidate.solution.repeat(count, axis=0))
                yield Batch(copies, draw_seeds(random, count)), candidate.add
        self.generation += 1
        record |= {"gen": self.generation, "nevals": len(offspring), "best": self.best}
        if self.contest.is_noisy:  # probes that find no noise change nothing, and are no part of the search
            record |= {"nevals": len(offspring) + spent, "reevaluations": spent, "confirmed": self.attained}


def next_generation(
    runs: Sequence[Run], backend: Backend, after_asking: Callable[[], None] = lambda: None
) -> tuple[list[Group], list[Record]]:
    """Advance runs that have begun a generation, all together. Returns each one's offspring and record."""
    offspring = backend.evaluate([run.ask() for run in runs])
    after_asking()
    groups = list(map(Run.group_with, runs, offspring))
    backend.prepare(groups)
    records = list(map(Run.tell, runs, groups, offspring, _plateaus(runs, offspring, backend)))

    reviews = list(map(Run.review, runs, offspring, records))
    while wanted := [request for review in reviews if (request := next(review, None))]:
        for (_, take), evaluated in zip(wanted, backend.evaluate([batch for batch, _ in wanted]), strict=True):
            take(evaluated)
    return offspring, records


def _plateaus(runs: Sequence[Run], offspring: Sequence[Group], backend: Backend) -> list[float]:
    families = {
        index: (parents, children)
        for index, (run, children) in enumerate(zip(runs, offspring, strict=True))
        if isinstance(parents := run.state.get("parents"), Group) and len(parents) == len(children)
    }
    plateaus = [np.nan] * len(runs)
    for index, unchanged in zip(families, backend.count_unchanged(list(families.values())), strict=True):
        plateaus[index] = unchanged / len(offspring[index])
    return plateaus


def _checked_entry(name: str, value: Any) -> Any:
    if name != "population":
        return as_state_array(name, value)
    if not isinstance(value, Group | np.ndarray):
        raise DeapctaError("state['population'] must be a Group, or an array like group.solutions")
    return value
