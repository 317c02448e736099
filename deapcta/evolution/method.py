"""What a method is: the step between evaluation and selection that sees the whole group."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ConfigDict, PrivateAttr

from deapcta.core.errors import DeapctaError
from deapcta.evolution.group import Group
from deapcta.evolution.individuals import Fitness, Individual


class Method(BaseModel):
    """Turns a group's outcomes into the objectives that selection sees.

    A subclass overrides `diversity`, or `objectives` to replace performance too. Its annotated
    fields are its settings. Arrays that it keeps in `self.state` are checkpointed.
    """

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, arbitrary_types_allowed=True)

    name: ClassVar[str] = ""
    _state: dict[str, NDArray[Any]] = PrivateAttr(default_factory=dict)

    @property
    def state(self) -> dict[str, NDArray[Any]]:
        return self._state

    @property
    def label(self) -> str:
        """The name, and the settings that are not defaults: `cta:weight=0.5`."""
        changed = [
            f"{name}={_spelled(getattr(self, name))}"
            for name, field in type(self).model_fields.items()
            if field.is_required() or not np.array_equal(getattr(self, name), field.get_default())
        ]
        return ":".join([vars(type(self)).get("name") or type(self).__name__, *changed])

    def spelled_settings(self) -> dict[str, str]:
        return {name: _spelled(value) for name, value in self}

    def diversity(self, group: Group) -> ArrayLike:
        """A number to maximise for each individual."""
        raise NotImplementedError(f"{type(self).__name__} must define diversity(self, group)")

    def objectives(self, group: Group) -> ArrayLike:
        """A row of numbers to maximise for each individual."""
        scores, diversity = group.scores.copy(), np.asarray(self.diversity(group), float)
        if diversity.shape != (len(group),):
            raise DeapctaError(f"diversity gave shape {diversity.shape} for {len(group)} individuals")
        return np.column_stack([scores, diversity])

    def __call__(self, individuals: Sequence[Individual], generation: int = 0) -> Group:
        """Set the fitness of every individual, parents included, from their outcomes."""
        group, fitness = Group(individuals, generation), individuals[0].fitness
        try:
            objectives = np.column_stack([np.asarray(self.objectives(group), float)])  # a flat list is one column
            if objectives.ndim != 2 or len(objectives) != len(group):
                raise DeapctaError(f"objectives gave shape {objectives.shape}, not a row for each of {len(group)}")
            if not np.isfinite(objectives).all():
                raise DeapctaError("an objective is NaN or infinite")
            self._hold_state_as_arrays()
            given = objectives.shape[1]
            slots = max(given, group.scores.shape[1]) if isinstance(fitness, Fitness) else len(fitness.weights)
            if not given <= slots <= max(given, group.scores.shape[1] + 1):
                raise DeapctaError(f"it gives {given} objectives, so the fitness needs {given} weights, not {slots}")
        except DeapctaError as error:
            raise DeapctaError(f"method {self.label}: {error}") from error
        values = np.zeros((len(group), slots))  # spare objectives stay equal, and so have no effect
        values[:, :given] = objectives * group.signs(given)
        for individual, row in zip(individuals, values.tolist(), strict=True):
            individual.fitness.values = row
        return group

    def _hold_state_as_arrays(self) -> None:
        """So that it is the same with a checkpoint as without."""
        for name, kept in self.state.items():
            self.state[name] = np.asarray(kept if isinstance(kept, np.ndarray | np.generic | int | float) else None)
            if not isinstance(name, str) or self.state[name].dtype.kind not in "biuf":
                raise DeapctaError(f"state[{name!r}] must be a number or a NumPy array of numbers, with a str as key")


def _spelled(value: Any) -> str:
    if isinstance(value, tuple | list):
        return "+".join(map(_spelled, value))
    if isinstance(value, Method):
        return value.label
    if callable(value):
        return getattr(value, "__name__", type(value).__name__)
    return str(value).lower() if isinstance(value, bool) else str(value)
