"""`eaDiversity`: the loop in the form of DEAP's own algorithms."""

import random
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

from deap import tools
from deap.base import Toolbox

from deapcta.backends.individuals import IndividualBackend
from deapcta.core.errors import DeapctaError
from deapcta.core.randomness import derive_key
from deapcta.core.types import Array, Solutions
from deapcta.evolution.contest import Candidate, Contest
from deapcta.evolution.evaluation import evaluate
from deapcta.evolution.group import NO_STREAM, Group
from deapcta.evolution.individuals import Fitness, Individual, as_solutions, check_fitness
from deapcta.evolution.loop import Logbook, Run, next_generation
from deapcta.evolution.space import SearchSpace
from deapcta.methods.method import STATE_PREFIX
from deapcta.toolboxes.adapter import ToolboxNSGA2
from deapcta.toolboxes.diversity import is_noisy


def eaDiversity(
    population: list[Individual],
    toolbox: Toolbox,
    ngen: int,
    *,
    cxpb: float = 0.9,
    mutpb: float = 1.0,
    lambda_: int | None = None,
    stats: tools.Statistics | tools.MultiStatistics | None = None,
    halloffame: tools.HallOfFame | None = None,
    callback: Callable[[list[Individual], Logbook], object] | None = None,
    logbook: tools.Logbook | None = None,
    verbose: bool = False,
) -> tuple[list[Individual], Logbook]:
    """Evolve a population by NSGA-II, with diversity recomputed for everyone before each selection.

    Args:
        population: at least 2 individuals. It is changed in place.
        toolbox: from `make_toolbox` or `add_diversity`.
        ngen: the last generation. Generation 0 only evaluates and selects.
        cxpb: the chance that a pair is crossed, if the toolbox has a `mate`.
        mutpb: the chance that a child is mutated.
        lambda_: the evaluations in a generation: by default, as many as the population. Each is of a new
            child, except that a noisy evaluator spends a fifth of them on the champion and its challenger.
        stats: compiled from the population, as in DEAP.
        halloffame: is shown each child's own scores, with 0 for diversity, so that it keeps the best performers.
        callback: called with the population and the logbook after each generation. True stops the run.
        logbook: an empty one to fill, or one from an earlier call, to carry on from its last generation.
            Otherwise each call is a new run, with random numbers of its own.
        verbose: whether to print the logbook as it grows.

    Returns:
        The population, and a logbook whose `champion` is the best performer.

    Raises:
        DeapctaError: if an argument is out of range, a score is NaN, or the method does not fit the outcomes.
    """
    if not hasattr(toolbox, "diversify"):
        raise DeapctaError("the toolbox has no `diversify`: call deapcta.add_diversity(toolbox) first")
    if len(population) < 2:
        raise DeapctaError("a population needs at least 2 individuals")
    if not (0 <= cxpb <= 1 and 0 <= mutpb <= 1 and (lambda_ is None or lambda_ >= 1)):
        raise DeapctaError("cxpb and mutpb are chances from 0 to 1, and lambda_ is at least 1")
    check_fitness(population[0].fitness)
    book = _opened(Logbook() if logbook is None else logbook, population, toolbox, stats)
    backend = IndividualBackend(lambda individuals, seeds: evaluate(individuals, toolbox, seeds))

    for _ in range(book[-1]["gen"] if book else -1, ngen):
        # Anew each time, since a callback may change the population or any part of the toolbox.
        run = _restored(book, population, SearchSpace(toolbox, lambda_ or len(population), cxpb, mutpb))
        run.begin_generation()
        with run.drawing(is_last=True):  # throughout, as an `evaluate_batch` may draw on the global generators too
            (offspring,), (record,) = next_generation([run], backend)
        population[:] = run.state["population"].individuals
        _save(run, book)
        if halloffame is not None:
            _update_hall_of_fame(halloffame, offspring)
        book.record(**record | (stats.compile(population) if stats else {}))
        if verbose:
            print(book.stream)
        if callback and callback(population, book):
            break
    return population, book


def _opened(logbook: Any, population: list[Individual], toolbox: Toolbox, stats: Any) -> Logbook:
    """The logbook, with the attributes of ours. One toolbox may serve many runs."""
    state = _state_of(toolbox)
    if getattr(logbook, "replicate", None) is None:
        if not isinstance(logbook, tools.Logbook) or logbook:
            raise DeapctaError("logbook must be an empty Logbook, or one that eaDiversity returned")
        logbook.replicate, toolbox.replicates = toolbox.replicates, toolbox.replicates + 1
        is_fresh_start = logbook.replicate and _is_new(population)
        logbook.champion, logbook.state = None, {} if is_fresh_start else dict(state)
    state.clear()
    state.update(logbook.state)
    if isinstance(logbook, Logbook) or logbook.header is None:
        logbook.header = ["gen", "nevals", "best", *(stats.fields if stats else [])]
    for name, chapter in stats.items() if isinstance(stats, dict) else ():  # MultiStatistics
        logbook.chapters[name].header = logbook.chapters[name].header or chapter.fields
    return logbook


def _restored(logbook: Logbook, population: list[Individual], space: SearchSpace) -> Run:
    toolbox, sign = space.toolbox, 1 if population[0].fitness.weights[0] > 0 else -1
    algorithm = ToolboxNSGA2(method=toolbox.diversify, survivors=len(population))
    first_genomes, key_of = partial(_first_genomes, population, toolbox), partial(_key, toolbox, logbook)
    run = Run(algorithm, space, key_of, first_genomes, Contest(is_noisy(toolbox)), sign)
    run.state = {STATE_PREFIX + name: value for name, value in _state_of(toolbox).items()}
    if logbook:
        run.state["population"] = Group(population, random=NO_STREAM)
        run.generation, outcome = logbook[-1]["gen"], logbook.champion.outcome
        run.contest.champion = Candidate(as_solutions([logbook.champion]), outcome.seed, 0, sign * outcome.performance)
        for name, value in getattr(logbook, "contest", {}).items():
            setattr(run.contest, name, Candidate(**value) if isinstance(value, dict) else value)
    return run


def _save(run: Run, logbook: Logbook) -> None:
    champion = run.contest.champion
    assert champion
    outcome = champion.solution[0].outcome  # which the clone of a `Counter` would lose
    if champion.found_at == run.generation:
        champion.solution = run.space.copies(champion.solution)  # safe from what a callback does to the population
        champion.solution[0].outcome = outcome
    logbook.champion = champion.solution[0]
    if run.contest.is_noisy:
        logbook.champion = run.space.toolbox.clone(logbook.champion)
        outcome = replace(outcome, performance=run.best)
    logbook.champion.outcome = outcome
    logbook.state = dict(_state_of(run.space.toolbox))
    # Plain data, so that a pickled logbook opens in later releases.
    fields = vars(run.contest).items()
    logbook.contest = {name: dict(vars(value)) if isinstance(value, Candidate) else value for name, value in fields}


def _state_of(toolbox: Toolbox) -> dict[str, Array]:
    return getattr(toolbox.diversify, "state", {})


def _update_hall_of_fame(halloffame: tools.HallOfFame, offspring: Group) -> None:
    individuals, scores = offspring.individuals, offspring.scores * offspring.signs(offspring.scores.shape[1])
    selected_by = [individual.fitness for individual in individuals]
    try:
        for individual, own in zip(individuals, scores.tolist(), strict=True):
            individual.fitness = fitness = copy(individual.fitness)
            slots = max(len(fitness.weights), len(own) * isinstance(fitness, Fitness))
            fitness.values = [*own, *[0.0] * slots][:slots]
        halloffame.update(individuals)
    finally:
        for individual, fitness in zip(individuals, selected_by, strict=True):
            individual.fitness = fitness


def _key(toolbox: Toolbox, logbook: Logbook, generation: int) -> int:
    if toolbox.key is None:
        return random.getrandbits(63)
    key = derive_key(toolbox.key, "replicate", logbook.replicate) if logbook.replicate else toolbox.key
    return derive_key(key, generation)


def _is_new(population: list[Individual]) -> bool:
    return not any(individual.fitness.valid for individual in population)


def _first_genomes(population: list[Individual], toolbox: Toolbox) -> Solutions:
    """The papers start from twice as many random genomes as they keep."""
    is_doubled = getattr(toolbox, "double_start", False) and _is_new(population)
    rivals = toolbox.population(n=len(population)) if is_doubled else []
    return as_solutions([*population, *(rival for rival in rivals if type(rival) is type(population[0]))])
