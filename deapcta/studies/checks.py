"""What is checked before a study writes anything."""

import sys
from contextlib import suppress
from copy import deepcopy

import numpy as np

from deapcta.core.errors import DeapctaError, describe
from deapcta.core.memory import check_memory
from deapcta.core.randomness import seeded
from deapcta.evolution.catalogue import METHODS, MethodLike, make_method
from deapcta.evolution.individuals import Individual
from deapcta.evolution.method import Method
from deapcta.problems.problem import Problem
from deapcta.studies.folder import DamagedError
from deapcta.studies.results import Study
from deapcta.studies.run import Run

COPIES_OF_A_GENERATION = 5  # at most: parents, offspring, the engine's batch, and the first two side by side
GENOMES_RECHECKED = 4


def check_fit(run: Run, pair: list[Individual], methods: dict[str, MethodLike]) -> None:
    """Refuse a population that does not fit in memory, or a method that does not fit the problem."""
    population = run.job.settings.population
    if trace := pair[0].outcome.trace:
        check_memory(
            COPIES_OF_A_GENERATION * population * trace.words.nbytes, f"the traces of a population of {population}"
        )
    for label, method in methods.items():
        made = make_method(method)
        try:
            _try_method(label, made, deepcopy(pair))
        except DeapctaError:
            if type(made) in METHODS.values():
                raise
            _try_method(label, make_method(method), run.first_group())  # a user's may need more than two


def _try_method(label: str, method: Method, individuals: list[Individual]) -> None:
    before = _attributes(method)
    try:
        with seeded(0):
            method(individuals)
    except DeapctaError:
        raise
    except Exception as error:
        raise DeapctaError(f"method {label}: {describe(error)}") from error
    for name, value in _attributes(method).items():
        if value != before.get(name):
            raise DeapctaError(f"method {label} changes self.{name}, which a checkpoint would lose: use self.state")


def _attributes(method: Method) -> dict[str, str]:
    attributes = vars(method) | (method.__pydantic_private__ or {})
    with np.printoptions(threshold=sys.maxsize, floatmode="unique"):
        return {name: repr(value) for name, value in attributes.items() if value is not method.state}


def check_same_evaluator(problem: Problem, study: Study) -> None:
    """Code cannot be stored, so ask it to score some stored genomes again."""
    with suppress(DamagedError, StopIteration):
        stored = next(study.runs()).checkpoint
        genomes = [stored.champion, *stored.genomes[: GENOMES_RECHECKED - 1]]
        seeds = [stored.champion_seed, *stored.seeds[: GENOMES_RECHECKED - 1].tolist()]

        def scores() -> list[float]:
            try:
                outcomes = problem.evaluate_batch(list(map(problem.individual_from, genomes)), seeds)
            except Exception as error:
                raise DeapctaError(f"evaluating a stored genome of {study.path}: {describe(error)}") from error
            return [outcome.performance for outcome in outcomes]

        now, then = scores(), [stored.best, *stored.scores[: GENOMES_RECHECKED - 1, 0].tolist()]
        # An evaluator that does not even agree with itself can only be warned about, as the study runs.
        if not np.allclose(now, then, rtol=1e-9, atol=0) and now == scores() == scores():
            raise DeapctaError(
                f"{study.path} holds another study, of {study.settings.name}: its evaluator scored "
                f"{then} where this one scores {now}. Choose another folder with --out"
            )
