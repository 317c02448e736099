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
from deapcta.core.generators import Host, Hosting, is_guest, working_for
from deapcta.core.outcomes import Outcome, as_outcome
from deapcta.core.randomness import Stream, seeded, stream
from deapcta.core.traces import sampling
from deapcta.core.types import Ints
from deapcta.evolution.individuals import Individual
from deapcta.evolution.penalties import with_penalties_on_scores

SEED_LIMIT = 1 << 31  # every library accepts such a seed


def evaluate(individuals: Sequence[Individual], toolbox: Toolbox, seeds: Sequence[int] | None = None) -> None:
    """Give each individual its `outcome`.

    Args:
        individuals: any DEAP individuals.
        toolbox: its `evaluate(individual)` is mapped over the individuals. If it has none, its
            `evaluate_batch(individuals, seeds)` is mapped over `toolbox.chunks` slices of them.
        seeds: one for each individual. By default they are drawn.

    Raises:
        DeapctaError: if an evaluation returns anything but scores and perhaps a trace, or an `Outcome`.
    """
    seeds = draw_seeds(stream(), len(individuals)).tolist() if seeds is None else seeds
    for individual in individuals:
        individual.outcome = None  # a parent's trace need not travel to a worker
    if hasattr(toolbox, "evaluate"):
        outcomes = _map(toolbox, seeded_evaluator(toolbox.evaluate), list(zip(individuals, seeds, strict=True)))
    else:
        chunks = getattr(toolbox, "chunks", None) or _is_serial(toolbox) or CHUNKS_PER_WORKER * (os.cpu_count() or 1)
        batches = [(individuals[part], seeds[part]) for part in even_slices(len(individuals), chunks)]
        outcomes = list(chain.from_iterable(_map(toolbox, toolbox.evaluate_batch, batches)))
    assign_outcomes(individuals, outcomes, seeds)


def assign_outcomes(individuals: Sequence[Individual], outcomes: Sequence[Any], seeds: Sequence[int]) -> None:
    for individual, outcome, seed in zip(individuals, outcomes, seeds, strict=True):
        individual.outcome = as_outcome(outcome)
        individual.outcome.seed = seed


def draw_seeds(random: Stream, count: int) -> Ints:
    return random.integers(SEED_LIMIT, count)


def seeded_evaluator(function: Callable[..., Any]) -> Callable[[Individual, int], Outcome]:
    """A user's evaluator, called with the global generators seeded, and with its `seed` if it takes one."""
    is_fixed = "seed" in getattr(function, "keywords", {})
    return partial(_evaluate_one, function, not is_fixed and "seed" in inspect.signature(function).parameters)


def _evaluate_one(function: Callable[..., Any], takes_seed: bool, individual: Individual, seed: int) -> Outcome:
    with seeded(seed):
        result = with_penalties_on_scores(function)(individual, **{"seed": seed} if takes_seed else {})
    return replace(as_outcome(result))  # a copy, in case the evaluator returns one object twice


def _map(toolbox: Toolbox, function: Callable[..., Any], jobs: list[tuple[Any, Any]]) -> list[Any]:
    every = getattr(getattr(toolbox, "diversify", None), "sample_every", 0)
    if not (_is_serial(toolbox) or is_guest() or getattr(toolbox, "_spoiled_map", None) is toolbox.map):
        with Hosting() as hosting:
            results = list(toolbox.map(partial(_do, function, every, hosting.host), jobs))
        if not hosting.is_spoiled:
            return results
        toolbox._spoiled_map = toolbox.map  # its threads drew on the global generators, so they must take turns
    return [_do(function, every, None, job) for job in jobs]


def _do(function: Callable[..., Any], sample_every: int, host: Host | None, job: tuple[Any, Any]) -> Any:
    with working_for(host), sampling(sample_every):
        return function(*job)


def _is_serial(toolbox: Toolbox) -> bool:
    return getattr(toolbox.map, "func", toolbox.map) is map
