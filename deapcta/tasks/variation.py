"""The section `variation` of a task."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from deapcta.core.graphs import MAX_HIDDEN, MAX_LINKS
from deapcta.worlds.sections import Length, Section, Share


class Variation(Section):
    """How genomes are drawn and mutated. The first three fields are for weight vectors, the rest for graphs."""

    weight_limit: Length = 5
    eta: Annotated[float, Field(ge=0, le=10_000)] = 15
    genes_mutated: Annotated[float, Field(ge=0)] = 10
    neurons: tuple[Annotated[int, Field(ge=0)], Annotated[int, Field(le=MAX_HIDDEN)]] = (10, 20)
    connections: tuple[Annotated[int, Field(ge=0)], Annotated[int, Field(le=MAX_LINKS)]] = (20, 35)
    weight: Share = 0.2
    add_connection: Share = 0.15
    remove_connection: Share = 0.25
    change_connection: Share = 0.1
    add_neuron: Share = 0.025
    remove_neuron: Share = 0.025

    @model_validator(mode="after")
    def _has_ranges(self) -> Self:
        if self.neurons[0] > self.neurons[1] or self.connections[0] > self.connections[1]:
            raise ValueError("neurons and connections are each [fewest, most]")
        return self
