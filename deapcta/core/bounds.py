"""The range of each gene, or of each number of a descriptor."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from deapcta.core.errors import DeapctaError
from deapcta.core.types import Reals


class Bounds(NamedTuple):
    low: Reals
    up: Reals

    @classmethod
    def checked(cls, low: ArrayLike, up: ArrayLike, size: int, are_finite: bool = True) -> Self:
        """Bounds for `size` values. `low` and `up` are each one number, or one for each value."""
        try:
            bounds = cls(np.full(size, low, float), np.full(size, up, float))
        except (TypeError, ValueError):
            raise DeapctaError(f"each bound must be one number or {size}, unlike {low!r:.40} or {up!r:.40}") from None
        if not (are_in_order := bounds.low <= bounds.up).all():
            low, up = (ends[are_in_order.argmin()] for ends in bounds)
            raise DeapctaError(f"the bounds {low} and {up} are reversed, or NaN: give the lower one first")
        if are_finite and not np.isfinite(bounds).all():
            raise DeapctaError("bounds must be finite")
        return bounds
