"""The result of evaluating one genome."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from deapcta.core.errors import DeapctaError
from deapcta.core.traces import Trace


@dataclass(eq=False, slots=True)
class Outcome:
    """What an evaluation found. Treat it as read-only: clones of an individual share it.

    Attributes:
        performance: the score. It may be infinitely bad, but not infinitely good or NaN.
        trace: the network's activity, for `bdo`, `cta` and their relatives.
        descriptor: a vector that sums up the behaviour, for `descriptor` and `novelty`.
        subgoals: a score to maximise for each subgoal, for `subgoals`.
        floor: the lowest possible performance, and the score of a subgoal that was not reached.
        others: the user's further objectives, if performance is not the only one.
        seed: the seed of the evaluation. The loop fills it in.
    """

    performance: float
    trace: Trace | None = None
    descriptor: ArrayLike | None = None
    subgoals: ArrayLike | None = None
    floor: float | None = None
    others: tuple[float, ...] = ()
    seed: int = 0

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    @property
    def scores(self) -> tuple[float, ...]:
        return self.performance, *self.others


class Penalty(Outcome):
    """What a penalty gave in place of an evaluation. It may hold more or fewer scores than an evaluation does."""

    __slots__ = ()


def as_outcome(result: Any) -> Outcome:
    """Accept what an `evaluate` returns: an `Outcome`, or one or more scores and then maybe a `Trace`."""
    if isinstance(result, Outcome):
        return result
    values = list(result) if isinstance(result, tuple | list) else [result]
    trace = values.pop() if values and isinstance(values[-1], Trace | None) else None
    try:
        performance, *others = map(float, np.hstack(values).tolist())
    except (TypeError, ValueError):
        expected = "(performance, recorder.trace()) or an Outcome"
        raise DeapctaError(f"evaluate must return {expected}, not {result!r:.80}") from None
    return Outcome(performance, trace, others=tuple(others))
