"""DEAP's penalty decorators, applied to an evaluation's scores alone.

As they stand, they expect a value for each fitness weight, diversity's too, and subtract from all that
`evaluate` returns, even a trace.
"""

import inspect
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

from deap import tools

from deapcta.core.outcomes import Outcome, Penalty, as_outcome
from deapcta.evolution.individuals import Individual


def with_penalties_on_scores(evaluate: Callable[..., Any]) -> Callable[..., Any]:
    """`evaluate`, with each penalty that decorates it applied anew."""
    if isinstance(evaluate, partial):
        inner = with_penalties_on_scores(evaluate.func)
        return evaluate if inner is evaluate.func else partial(inner, *evaluate.args, **evaluate.keywords)
    if not inspect.isfunction(evaluate) or evaluate.__code__.co_freevars != ("func", "self"):
        return evaluate
    decorated, penalty = (cell.cell_contents for cell in evaluate.__closure__ or ())
    if not isinstance(penalty, tools.DeltaPenalty | tools.ClosestValidPenalty):
        return evaluate
    return partial(_penalised, penalty, with_penalties_on_scores(decorated))


def _penalised(penalty: Any, evaluate: Callable[..., Any], individual: Individual, /, **options: Any) -> Outcome:
    fitness, outcomes = individual.fitness, list[Outcome]()

    def weigh(count: int) -> None:
        individual.fitness = copy(fitness)
        individual.fitness.weights = (*fitness.weights, *[1.0] * count)[:count]

    def scores_of(feasible: Individual, **options: Any) -> tuple[float, ...]:
        outcomes.append(as_outcome(evaluate(feasible, **options)))
        weigh(len(outcomes[0].scores))
        return outcomes[0].scores

    if isinstance(delta := getattr(penalty, "delta", None), Sequence):
        weigh(len(delta))
    try:
        performance, *others = map(float, penalty(scores_of)(individual, **options))
    finally:
        individual.fitness = fitness
    return replace(outcomes[0] if outcomes else Penalty(performance), performance=performance, others=tuple(others))
