"""The evolutionary loop: NSGA-II, with diversity recomputed for everyone before each selection."""

import random
from collections.abc import Callable
from itertools import chain
from typing import Any

from deap import tools
from deap.base import Toolbox

from deapcta.core.errors import DeapctaError
from deapcta.core.outcomes import Outcome
from deapcta.core.randomness import derive_key, seeded, stream
from deapcta.core.types import Array
from deapcta.evolution.catalogue import MethodLike, make_method
from deapcta.evolution.evaluation import evaluate
from deapcta.evolution.individuals import Individual
from deapcta.evolution.measures import best_of, measure
from deapcta.evolution.selection import selParents, selSurvivors


class Logbook(tools.Logbook):
    """A DEAP logbook that, with the population, is all that a run needs to carry on.

    Attributes:
        champion: the best performer that was ever evaluated.
        replicate: how many runs its toolbox had begun before this one.
        state: the method's, such as novelty's archive.
    """

    champion: Individual = None
    replicate: int | None = None
    state: dict[str, Array]


def add_diversity(toolbox: Toolbox, method: MethodLike = "cta", seed: int | None = None, run: int = 0) -> Toolbox:
    """Make a toolbox with `evaluate` and `mutate` ready for `eaDiversity`.

    Registers `diversify`, `select_parents` and `select`. The loop's randomness comes from `seed` and
    `run` or, with no seed, from `random`, as in DEAP's own algorithms.
    """
    toolbox.diversify = make_method(method)
    toolbox.register("select_parents", selParents)
    toolbox.register("select", selSurvivors)
    toolbox.key = None if seed is None else derive_key(seed, toolbox.diversify.label, run)
    toolbox.replicates = 0
    return toolbox


def eaDiversity(
    population: list[Individual],
    toolbox: Toolbox,
    ngen: int,
    *,
    cxpb: float = 0.9,
    stats: Any = None,
    halloffame: Any = None,
    callback: Callable[[list[Individual], Logbook], Any] | None = None,
    logbook: Logbook | None = None,
    verbose: bool = False,
) -> tuple[list[Individual], Logbook]:
    """Evolve `population`, in place, up to generation `ngen`. Generation 0 only evaluates and selects.

    Args:
        toolbox: from `make_toolbox` or `add_diversity`.
        cxpb: the chance that a pair is crossed, if the toolbox has a `mate`. Every child is mutated.
        stats, halloffame: as in DEAP's own algorithms.
        callback: called with the population and the logbook after each generation. True stops the run.
        logbook: one that an earlier call returned, to carry on from its last generation. Without it,
            each call is a new run, with random numbers of its own.
    """
    if not hasattr(toolbox, "diversify"):
        raise DeapctaError("the toolbox has no `diversify`: call deapcta.add_diversity(toolbox) first")
    if len(population) < 2:
        raise DeapctaError("a population needs at least 2 individuals")
    logbook = Logbook() if logbook is None else logbook
    state = _take_up(logbook, population, toolbox)
    logbook.header = ["gen", "nevals", "best", *(stats.fields if stats else [])]
    for name, chapter in stats.items() if isinstance(stats, dict) else ():  # MultiStatistics
        logbook.chapters[name].header = chapter.fields

    for generation in range(logbook[-1]["gen"] + 1 if logbook else 0, ngen + 1):
        with seeded(_key(toolbox, logbook, generation)):
            if generation == 0:
                parents, families, offspring = [], [], population + _rivals(population, toolbox)
            else:
                parents, families = population, breed(population, toolbox, cxpb)
                offspring = [child for _, child in families]
            evaluate(offspring, toolbox)
            group = toolbox.diversify(parents + offspring, generation)
            # Selection breaks ties by position, so without a shuffle parents would always win them.
            shuffled = [group.individuals[index] for index in stream().permutation(len(group)).tolist()]
            population[:] = toolbox.select(shuffled, len(population))

        best = best_of(chain([] if logbook.champion is None else [logbook.champion], offspring))
        if best is not logbook.champion:
            logbook.champion = toolbox.clone(best)
        logbook.state = dict(state)
        if halloffame is not None:
            halloffame.update(offspring)
        record = measure(group, population, families) | (stats.compile(population) if stats else {})
        logbook.record(gen=generation, nevals=len(offspring), **{"best": best.outcome.performance} | record)
        if verbose:
            print(logbook.stream)
        if callback and callback(population, logbook):
            break
    return population, logbook


def breed(population: list[Individual], toolbox: Toolbox, cxpb: float) -> list[tuple[Outcome, Individual]]:
    """As many children as there are parents, each after the outcome of the parent that it was cloned from."""
    parents = toolbox.select_parents(population, len(population))
    children = [toolbox.clone(parent) for parent in parents]
    if hasattr(toolbox, "mate"):
        for index in range(1, len(children), 2):
            if stream().chance(cxpb):
                children[index - 1], children[index] = toolbox.mate(children[index - 1], children[index])
    children = [toolbox.mutate(child)[0] for child in children]
    for child in children:
        del child.fitness.values
    return [(parent.outcome, child) for parent, child in zip(parents, children, strict=True)]


def _take_up(logbook: Logbook, population: list[Individual], toolbox: Toolbox) -> dict[str, Array]:
    """Give the toolbox's method the state of this logbook's run, and return it. One toolbox may serve many runs."""
    if not isinstance(logbook, Logbook):
        raise DeapctaError("logbook must be one that eaDiversity returned. Leave it out to begin a run")
    state = getattr(toolbox.diversify, "state", {})
    if logbook.replicate is None:
        logbook.replicate, toolbox.replicates = toolbox.replicates, toolbox.replicates + 1
        logbook.state = {} if logbook.replicate and _is_new(population) else dict(state)
    state.clear()
    state.update(logbook.state)
    return state


def _key(toolbox: Toolbox, logbook: Logbook, generation: int) -> int:
    if toolbox.key is None:
        return random.getrandbits(63)
    key = derive_key(toolbox.key, "replicate", logbook.replicate) if logbook.replicate else toolbox.key
    return derive_key(key, generation)


def _is_new(population: list[Individual]) -> bool:
    return not any(individual.fitness.valid for individual in population)


def _rivals(population: list[Individual], toolbox: Toolbox) -> list[Individual]:
    """The papers start from twice as many random genomes as they keep."""
    if not getattr(toolbox, "double_start", False) or not _is_new(population):
        return []
    return [rival for rival in toolbox.population(n=len(population)) if type(rival) is type(population[0])]
