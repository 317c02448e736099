"""Digests of what the user's code does, so that one label never holds the results of two programs.

Code is judged by its behaviour under a fixed key: how it makes, varies and evaluates a few genomes, and what
an algorithm does in a small generation. How it is written does not count.
"""

import hashlib
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from deapcta.core.genomes import to_json
from deapcta.core.outcomes import Outcome
from deapcta.core.randomness import Stream, derive_key
from deapcta.core.types import Solutions
from deapcta.evolution.backend import Backend, Batch
from deapcta.evolution.contest import Contest
from deapcta.evolution.evaluation import draw_seeds
from deapcta.evolution.group import Group
from deapcta.evolution.loop import Run, next_generation
from deapcta.problems.problem import Problem
from deapcta.studies.restoring import genomes_of

KEY = derive_key("rehearsal")
SAMPLE = 8  # genomes that are evaluated
SIGNIFICANT_BITS = 32  # of a real, so that another platform's rounding is seldom taken for an edit


def rehearse_problem(run: Run, backend: Backend, problem: Problem, sample: Solutions, children: int) -> dict[str, str]:
    """Digests of the evaluator's outcomes for `sample`, and of this many children and new genomes."""
    with Stream(KEY).active():
        varied, new = run.space.vary(sample[np.arange(children) % len(sample)]), run.space.random(children // 8)
    (group,) = backend.evaluate([Batch(run.space.copies(sample), draw_seeds(Stream(KEY), len(sample)))])
    return {
        "the evaluator": digest([group.scores, *map(_facts, group.outcomes)]),
        "the variation": digest([*genomes_of(varied, problem), *genomes_of(new, problem)]),
    }


def rehearse_algorithm(run: Run, backend: Backend, problem: Problem, generations: int) -> str:
    """A digest of the next generations of a run, which is of no further use."""
    run.contest, run.key_of, found = Contest(is_noisy=False), partial(derive_key, KEY), list[Any]()
    for _ in range(generations):
        run.begin_generation()
        (offspring,), (record,) = next_generation([run], backend)
        state = dict(run.state)
        population = state.pop("population", offspring)
        for solutions in (offspring.solutions, population.solutions if isinstance(population, Group) else population):
            found += genomes_of(solutions, problem)
        found += [np.ravel(value) for table in (record, state) for _, value in sorted(table.items())]
    return digest(found)


def digest(values: Iterable[Any]) -> str:
    total = hashlib.sha256()
    for value in values:
        if isinstance(value, np.ndarray) and value.dtype.kind == "f":
            shares, exponents = np.frexp(np.where(np.isnan(value), np.nan, value.astype(float)))
            value = np.ldexp(np.rint(np.ldexp(shares, SIGNIFICANT_BITS)), exponents - SIGNIFICANT_BITS) + 0
        total.update(value.tobytes() if isinstance(value, np.ndarray) else to_json(value).encode())
    return total.hexdigest()[:16]


def _facts(outcome: Outcome) -> str:
    trace = outcome.trace
    recorded = [trace.words, trace.steps, trace.visible, trace.marks] if trace else []
    described = (outcome.descriptor, outcome.subgoals, outcome.floor)
    return digest([*recorded, *(np.asarray(() if part is None else part, float) for part in described)])
