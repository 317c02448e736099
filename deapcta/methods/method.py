"""What a method is: the step between evaluation and selection that sees the whole group."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import PrivateAttr

from deapcta.core.errors import DeapctaError
from deapcta.core.types import Array, Reals
from deapcta.evolution.group import Group, MissingError
from deapcta.evolution.individuals import Fitness, Individual
from deapcta.evolution.labelled import Labelled, as_state_array

STATE_PREFIX = "method."


class Method(Labelled):
    """Turns a group's outcomes into the objectives that selection sees.

    A subclass overrides `diversity`, or `objectives` to replace performance too. Its annotated fields
    are its settings. With a setting `sample_every`, it can read `group.samples`.

    It is not shown individuals with an infinitely bad score, nor penalised ones that lack what it
    reads. Those rank last.
    """

    _state: dict[str, Array] = PrivateAttr(default_factory=dict)

    @property
    def state(self) -> dict[str, Array]:
        """Numbers and numeric arrays that last between generations. They are checkpointed."""
        return self.__pydantic_private__["_state"]  # type: ignore[index]  # as an attribute it is slow to reach

    def diversity(self, group: Group) -> ArrayLike:
        """A finite number to maximise for each individual of `group`, in its order."""
        raise NotImplementedError(f"{type(self).__name__} must define diversity(self, group)")

    def objectives(self, group: Group) -> ArrayLike:
        """Finite numbers to maximise, with shape (individuals, objectives): by default the scores, then diversity."""
        scores, diversity = group.scores.copy(), np.asarray(self.diversity(group), float)
        if diversity.shape != (len(group),):
            raise DeapctaError(f"diversity gave shape {diversity.shape} for {len(group)} individuals")
        return np.column_stack([scores, diversity])

    def __call__(self, individuals: Sequence[Individual], generation: int = 0) -> Group:
        """Set the fitness of every individual from their outcomes.

        Args:
            individuals: parents and offspring together, each with an `outcome`.
            generation: counted from 0.

        Returns:
            The group that the method was shown.

        Raises:
            DeapctaError: if one is not evaluated, the outcomes lack what the method reads, or the
                fitness has too few or too many weights.
        """
        group = Group(individuals, generation)
        _refuse_stale_outcomes(group)
        set_fitness(self, group)
        return group


def objectives_of(method: Method, group: Group) -> Reals:
    """The method's objectives, checked, with a row for everyone."""
    is_shown, state = group.has("score"), dict(method.state)
    try:
        try:
            return _objectives(method, group, is_shown)
        except MissingError as missing:
            has_part = group.has(missing.part)
            if not has_part.any() and (is_shown & ~group.has("penalty")).any():
                raise
            method.state.update(state)
            return _objectives(method, group, is_shown & has_part)
    except DeapctaError as error:
        raise DeapctaError(f"method {method.label}: {error}") from error


def set_fitness(method: Method, group: Group) -> None:
    objectives, fitness = objectives_of(method, group), group.individuals[0].fitness
    given, scores = objectives.shape[1], group.scores.shape[1]
    slots = max(given, scores) if isinstance(fitness, Fitness) else len(fitness.weights)
    has_spare_slots = slots > max(given, scores + 1) and (group.has("score") & ~group.has("penalty")).any()
    if slots < given or has_spare_slots:
        raise DeapctaError(
            f"method {method.label}: it gives {given} objectives, so the fitness needs {given} weights, not {slots}"
        )
    group.give_fitness(group.individuals, objectives)


@contextmanager
def state_kept_in(state: dict[str, Any], method: Any) -> Iterator[None]:
    """Lend a method its part of an algorithm's state."""
    own = getattr(method, "state", {})
    names = [name for name in state if name.startswith(STATE_PREFIX)]
    own.clear()
    own.update({name.removeprefix(STATE_PREFIX): state.pop(name) for name in names})
    yield
    state.update({STATE_PREFIX + name: value for name, value in own.items()})


def _objectives(method: Method, group: Group, is_shown: Array) -> Reals:
    shown = group if is_shown.all() else group[is_shown]
    if not shown:
        return _failing_in_all(group)
    objectives = np.column_stack([np.asarray(method.objectives(shown), float)])  # a flat list is one column
    if objectives.ndim != 2 or len(objectives) != len(shown):
        raise DeapctaError(f"objectives gave shape {objectives.shape}, not a row for each of {len(shown)}")
    if not np.isfinite(objectives).all():
        raise DeapctaError("an objective is NaN or infinite")
    method.state.update({name: as_state_array(name, value) for name, value in method.state.items()})
    return objectives if shown is group else _with_the_rest_last(objectives, _failing_in_all(group), is_shown)


def _failing_in_all(group: Group) -> Reals:
    """The scores, with all of a row infinitely bad if one is. Or crowding distances would be NaN."""
    return np.where(group.has("score")[:, None], group.scores, -np.inf)


def _with_the_rest_last(objectives: Reals, scores: Reals, is_shown: Array) -> Reals:
    """The rest fall below all others, in order of performance. An objective that is a score stays one."""
    ranks, least = np.unique(-scores[:, 0], return_inverse=True)[1], objectives.min(axis=0)
    everyone = least - (1 + abs(least)) * (1 + ranks[:, None])
    everyone[is_shown] = objectives
    for column in range(min(objectives.shape[1], scores.shape[1])):
        if np.array_equal(objectives[:, column], scores[is_shown, column]):
            everyone[:, column] = scores[:, column]
    return everyone


def _refuse_stale_outcomes(group: Group) -> None:
    """A clone shares its parent's outcome. One with no trace or descriptor may just be a constant penalty."""
    owners = {id(one.outcome): one for one in group.individuals if one.fitness.valid}
    for child in (group.individuals[index] for index in group.offspring):
        parent, outcome = owners.get(id(child.outcome)), child.outcome
        is_detailed = outcome.trace or outcome.descriptor is not None
        if parent is not None and is_detailed and not np.array_equal(child, parent):
            raise DeapctaError("a changed clone still has its parent's `outcome`: evaluate the offspring first")
