"""Methods that compare traces: BDO, CTA and their variants."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from deapcta.core.errors import DeapctaError
from deapcta.core.graphs import Graph
from deapcta.evolution.group import Group
from deapcta.evolution.hamming import Differences, differences
from deapcta.methods.method import Method
from deapcta.methods.reduction import keep_neurons, principal_components


def split_on_plus(value: Any) -> Any:
    """On the command line, a list is written `0+1+2`."""
    return value.split("+") if isinstance(value, str) else value


class TraceMethod(Method):
    """Performance, beside the mean share of trace bits that differ from the rest of the group.

    With V visible and H hidden bits in a trace, of which v and h differ, the distance is
    (v + w·h) / (V + w·H). Subclasses choose the weight w.

    Attributes:
        neurons: compare only these, counted from 0 through inputs, outputs and hidden neurons.
        every: compare only each `every`-th step.
        until: compare only this many steps from the start of each trial.
        components: reduce the hidden bits of a step to the signs of this many principal components.
    """

    neurons: Annotated[tuple[NonNegativeInt, ...], Field(min_length=1), BeforeValidator(split_on_plus)] | None = None
    every: PositiveInt = 1
    until: PositiveInt | None = None
    components: PositiveInt | None = None

    def weights(self, found: Differences, generation: int) -> tuple[float, float]:
        """The weights of a visible bit and of a hidden bit."""
        raise NotImplementedError

    def diversity(self, group: Group) -> NDArray[np.float64]:
        found = self._differences(group)
        if not (found.hidden_bits or isinstance(self, BDO) or isinstance(group.individuals[0], Graph)):
            raise DeapctaError("it compares hidden neurons, and none are recorded")
        return found.mean(*self.weights(found, group.generation))

    def _differences(self, group: Group) -> Differences:
        if (self.neurons, self.every, self.until, self.components) == (None, 1, None, None):
            return group.differences
        traces = keep_neurons(group.traces, self.neurons) if self.neurons else group.traces
        if self.components:
            traces = principal_components(traces, self.components)
        return differences(traces, self.every, self.until)


class BDO(TraceMethod):
    """Behavioural diversity only: inputs and outputs, so w = 0. Li, Storie and Clune (2014)."""

    name = "bdo"

    def weights(self, found: Differences, generation: int) -> tuple[float, float]:
        return 1.0, 0.0


class CTA(TraceMethod):
    """The creative thinking approach: hidden neurons count too, with w = `weight`. Li, Storie and Clune (2014)."""

    name = "cta"
    weight: NonNegativeFloat = 1.0

    def weights(self, found: Differences, generation: int) -> tuple[float, float]:
        return 1.0, self.weight


class ScheduledCTA(TraceMethod):
    """CTA with w = min(1, generation / `ramp`). Proposed by Li, Storie and Clune (2014)."""

    name = "cta-schedule"
    ramp: PositiveInt = 5000

    def weights(self, found: Differences, generation: int) -> tuple[float, float]:
        return 1.0, min(1.0, generation / self.ramp)


class AdaptiveCTA(TraceMethod):
    """CTA with w = max(0, 1 − D / `ceiling`), where D is the group's mean BDO distance.

    D cannot exceed ½. Proposed by Li, Storie and Clune (2014), who give no formula.
    """

    name = "cta-adaptive"
    ceiling: PositiveFloat = 0.5

    def weights(self, found: Differences, generation: int) -> tuple[float, float]:
        return 1.0, max(0.0, 1 - found.overall()[0] / self.ceiling)


class Hidden(TraceMethod):
    """A control: hidden bits alone, so the distance is h / H."""

    name = "hidden"

    def weights(self, found: Differences, generation: int) -> tuple[float, float]:
        return 0.0, 1.0
