"""What methods and algorithms share: settings, and a label that spells them."""

from typing import Any, ClassVar

import numpy as np
from pydantic import BaseModel, ConfigDict

from deapcta.core.errors import DeapctaError
from deapcta.core.types import Array


class Labelled(BaseModel):
    """A pydantic model whose annotated fields are its settings."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, arbitrary_types_allowed=True)

    name: ClassVar[str] = ""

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
        """Every setting, as it is written on the command line."""
        return {name: _spelled(value) for name, value in self}


def runs_users_code(value: Any) -> bool:
    """Whether a method or an algorithm is the user's own, or has a function of theirs among its settings."""
    if isinstance(value, Labelled):
        return not type(value).__module__.startswith("deapcta.") or any(runs_users_code(own) for _, own in value)
    return any(map(runs_users_code, value)) if isinstance(value, tuple) else callable(value)


def as_state_array(name: Any, value: Any) -> Array:
    """An entry of a state, as a checkpoint would give it back."""
    array = np.asarray(value if isinstance(value, np.ndarray | np.generic | int | float) else None)
    if not isinstance(name, str) or array.dtype.kind not in "biuf":
        raise DeapctaError(f"state[{name!r}] must be a number or a NumPy array of numbers, with a str as key")
    return array


def _spelled(value: Any) -> str:
    if isinstance(value, tuple | list):
        return "+".join(map(_spelled, value))
    if isinstance(value, Labelled):
        return value.label
    if callable(value):
        return getattr(value, "__name__", type(value).__name__)
    return str(value).lower() if isinstance(value, bool) else str(value)
