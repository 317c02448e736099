"""Evaluating individuals through a toolbox, so that the result does not depend on its `map`."""

import inspect
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from deap.base import Toolbox

from deapcta.core.chunks import CHUNKS_PER_WORKER, even_slices
from deapcta.core.outcomes import Outcome, as_outcome
from deapcta.core.randomness import seeded, stream
from deapcta.evolution.individuals import Individual

SEED_LIMIT = 1 << 31  # every library accepts such a seed


def evaluate(individuals: Sequence[Individual], toolbox: Toolbox, seeds: Sequence[int] | None = None) -> None:
    """Give each individual its `outcome`.

    A registered `evaluate(individual)` is mapped over the individuals. Otherwise
    `evaluate_batch(individuals, seeds)` is mapped over `toolbox.chunks` slices of them.
    """
    seeds = draw_seeds(len(individuals)) if seeds is None else seeds
    for individual in individuals:
        individual.outcome = None  # a parent's trace need not travel to a worker
    if hasattr(toolbox, "evaluate"):
        outcomes = toolbox.map(partial(evaluate_one, toolbox.evaluate), list(zip(individuals, seeds, strict=True)))
    else:
        parts = even_slices(len(individuals), getattr(toolbox, "chunks", None) or _default_chunks(toolbox))
        batches = [(individuals[part], seeds[part]) for part in parts]
        outcomes = chain.from_iterable(toolbox.map(partial(_evaluate_chunk, toolbox.evaluate_batch), batches))
    for individual, outcome, seed in zip(individuals, outcomes, seeds, strict=True):
        individual.outcome = as_outcome(outcome)
        individual.outcome.seed = seed


def draw_seeds(count: int) -> list[int]:
    return (stream().uniforms(count) * SEED_LIMIT).astype(int).tolist()


def evaluate_one(function: Callable[..., Any], job: tuple[Individual, int]) -> Outcome:
    """Call a user's evaluator with the global generators seeded, and with its `seed` if it takes one."""
    individual, seed = job
    with seeded(seed):
        result = function(individual, seed=seed) if _takes_seed(function) else function(individual)
    return replace(as_outcome(result))  # a copy, in case the evaluator returns one object twice


def _takes_seed(function: Callable[..., Any]) -> bool:
    if "seed" in getattr(function, "keywords", {}):
        return False  # the user has fixed it
    return "seed" in inspect.signature(function).parameters


def _evaluate_chunk(function: Callable[..., Any], batch: tuple[Sequence[Individual], Sequence[int]]) -> Any:
    return function(*batch)


def _default_chunks(toolbox: Toolbox) -> int:
    is_serial = getattr(toolbox.map, "func", toolbox.map) is map
    return 1 if is_serial else CHUNKS_PER_WORKER * (os.cpu_count() or 1)
