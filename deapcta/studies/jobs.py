"""What goes to a worker, and what comes back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from deapcta.core.types import Array
from deapcta.evolution.catalogue import MethodLike
from deapcta.problems.problem import Problem
from deapcta.studies.checkpoints import Checkpoint
from deapcta.studies.settings import Settings
from deapcta.tasks.schema import Task

Source = Task | str | Problem  # what a worker builds the problem from


@dataclass(frozen=True)
class Job:
    """Advance one run for about `seconds`. Where slices begin and end has no effect on results."""

    source: Source
    settings: Settings
    label: str
    method: MethodLike
    run: int
    checkpoint: Checkpoint | None = None
    start: Sequence[Array] = ()
    seconds: float = 0
    threads: int = 1


class Progress(NamedTuple):
    checkpoint: Checkpoint
    rows: Array
    evaluation_seconds: float  # of one generation, on one core
    has_drifted: bool  # whether the stored genomes got other scores than their stored ones
