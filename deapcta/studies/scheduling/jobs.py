"""What goes to a worker, and what comes back."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from deapcta.algorithms.catalogue import AlgorithmLike
from deapcta.core.genomes import Genome
from deapcta.core.types import Array
from deapcta.problems.finding import find_problem
from deapcta.problems.problem import Problem
from deapcta.simulation.simulator import EngineName
from deapcta.studies.scheduling import pickling
from deapcta.studies.settings import Settings
from deapcta.studies.storage.checkpoints import Checkpoint
from deapcta.tasks.schema import AnyTask


@dataclass(eq=False)
class Program:
    """All of a study's code: what its problem is made from, and its methods by label. It is pickled once."""

    source: AnyTask | str | Problem
    engine: EngineName
    methods: dict[str, AlgorithmLike]

    @cached_property
    def problem(self) -> Problem:
        return self.source if isinstance(self.source, Problem) else find_problem(self.source, self.engine)

    @cached_property
    def pickled(self) -> bytes:
        return pickling.dumps(Program, (self.source, self.engine, self.methods))

    def __reduce__(self) -> tuple[Any, ...]:
        return pickling.loads, (self.pickled,)


@dataclass(frozen=True)
class Job:
    """Advance one run for about `seconds`. Where slices begin and end has no effect on results."""

    program: Program
    settings: Settings
    label: str
    run: int
    checkpoint: Checkpoint | None = None
    start: Sequence[Genome] = ()
    seconds: float = 0
    threads: int = 1


class Progress(NamedTuple):
    checkpoint: Checkpoint
    rows: Array
    evaluation_seconds: float  # of one generation, on one core
    has_drifted: bool  # whether the stored genomes got other scores than their stored ones
