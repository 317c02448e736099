"""What is checked before a study writes anything."""

from contextlib import suppress
from copy import deepcopy

import numpy as np

from deapcta.core.errors import DeapctaError, describe
from deapcta.core.memory import check_memory
from deapcta.core.randomness import seeded
from deapcta.evolution.catalogue import MethodLike, make_method
from deapcta.evolution.individuals import Individual
from deapcta.problems.problem import Problem
from deapcta.studies.folder import DamagedError
from deapcta.studies.results import Study

COPIES_OF_A_GENERATION = 5  # at most: parents, offspring, the engine's batch, and the first two side by side
GENOMES_RECHECKED = 4


def check_fit(pair: list[Individual], methods: dict[str, MethodLike], population: int) -> None:
    """Refuse a method that does not fit the problem, or a population that does not fit in memory."""
    for label, method in methods.items():
        try:
            with seeded(0):
                make_method(method)(deepcopy(pair))
        except DeapctaError:
            raise
        except Exception as error:
            raise DeapctaError(f"method {label}: {describe(error)}") from error
    if trace := pair[0].outcome.trace:
        check_memory(
            COPIES_OF_A_GENERATION * population * trace.words.nbytes, f"the traces of a population of {population}"
        )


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
