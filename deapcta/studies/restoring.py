"""Between a run in memory and its checkpoint."""

from collections.abc import Sequence
from copy import copy, deepcopy
from functools import partial
from typing import Any

import numpy as np

from deapcta.algorithms.catalogue import AlgorithmLike, make_algorithm
from deapcta.algorithms.nsga2 import NSGA2
from deapcta.core.genomes import Genome, pack_ragged
from deapcta.core.randomness import derive_key
from deapcta.core.types import Array, Solutions
from deapcta.evolution.contest import Candidate, Contest
from deapcta.evolution.grid import Coverage
from deapcta.evolution.group import Group
from deapcta.evolution.individuals import as_solutions
from deapcta.evolution.loop import Run
from deapcta.evolution.selection import selSurvivors
from deapcta.evolution.space import SearchSpace, WeightSpace
from deapcta.evolution.survivors import selSurvivorsCompiled
from deapcta.problems.problem import Problem
from deapcta.studies.settings import Settings
from deapcta.studies.storage.checkpoints import Checkpoint, pack_one, unpack_one
from deapcta.toolboxes.adapter import ToolboxNSGA2, has_own_call


def new_run(
    problem: Problem, named: AlgorithmLike, settings: Settings, number: int, start: Sequence[Genome], as_arrays: bool
) -> Run:
    """A run before generation 0. With `as_arrays`, it has no individuals."""
    algorithm, toolbox, size = make_algorithm(named), copy(problem.parts), settings.population
    key = derive_key(settings.seed, algorithm.label, number)
    if isinstance(algorithm, NSGA2) and (not as_arrays or has_own_call(algorithm.method)):
        ready, as_arrays = problem.toolbox(algorithm.method), False
        toolbox.select_parents, toolbox.select = ready.select_parents, ready.select
        if getattr(toolbox.select, "func", None) is selSurvivors and not toolbox.select.keywords:
            toolbox.select = selSurvivorsCompiled
        algorithm = ToolboxNSGA2(method=algorithm.method, survivors=size)
    space = problem.space(toolbox, size, WeightSpace if as_arrays else SearchSpace)

    def first_genomes() -> Solutions:
        count = size - len(start) if start else 2 * size  # the papers start from twice as many as they keep
        return space.pack([*map(problem.individual_from, start), *problem.first_individuals(key, count)])

    levels = [settings.sign * level for level in (settings.target, settings.milestone) if level is not None]
    coverage = Coverage(space.descriptor_bounds, settings.cells) if settings.cells else None
    contest = Contest(problem.is_noisy, levels)
    return Run(algorithm, space, partial(derive_key, key), first_genomes, contest, settings.sign, coverage)


def solutions_of(genomes: Sequence[Genome], run: Run, problem: Problem) -> Solutions:
    if isinstance(run.space, WeightSpace):
        return run.space.pack(genomes)
    return as_solutions([problem.individual_from(genome) for genome in genomes])


def genomes_of(solutions: Solutions, problem: Problem) -> list[Genome]:
    return [problem.genome_of(solution) for solution in solutions]


def restore(run: Run, checkpoint: Checkpoint, problem: Problem, population: Group | None) -> None:
    """Put a new run where the checkpoint is. `population` is its genomes, evaluated, if it has their seeds."""
    run.generation, loop = checkpoint.generation, checkpoint.loop
    run.state.update(deepcopy(checkpoint.state))
    if population is not None:
        run.state["population"] = population
    elif loop["has_population"]:
        run.state["population"] = solutions_of(checkpoint.genomes, run, problem)
    if run.coverage:
        run.coverage.best = loop["coverage"].copy()

    contest = run.contest
    champion = solutions_of([checkpoint.champion], run, problem)
    contest.champion = Candidate(champion, checkpoint.champion_seed, -1, run.sign * checkpoint.best)
    for role in ("champion", "challenger"):
        if f"{role}_scores" in loop:
            solution = solutions_of([unpack_one(loop[role])], run, problem) if role in loop else champion
            seed, found_at = int(loop[f"{role}_seed"]), int(loop[f"{role}_found_at"])
            first_score, *scores = loop[f"{role}_scores"].tolist()
            setattr(contest, role, Candidate(solution, seed, found_at, first_score, scores))
    contest.crownings = int(loop.get("crownings", 0))
    if loop.get("is_noisy"):
        contest.is_noisy, contest.confirmed = True, run.sign * checkpoint.attained


def checkpoint_of(run: Run, problem: Problem) -> Checkpoint:
    state, contest = dict(run.state), run.contest
    assert contest.champion
    loop = {"has_population": "population" in state, "is_noisy": bool(contest.is_noisy), "crownings": contest.crownings}
    arrays: dict[str, Array] = {name: np.asarray(value) for name, value in loop.items()}
    for role in ("champion", "challenger"):
        if candidate := getattr(contest, role):
            arrays[f"{role}_seed"], arrays[f"{role}_found_at"] = np.array(candidate.seed), np.array(candidate.found_at)
            arrays[f"{role}_scores"] = np.array([candidate.first_score, *candidate.scores])
    if contest.challenger:
        arrays["challenger"] = pack_one(*genomes_of(contest.challenger.solution, problem))
    if run.coverage:
        arrays["coverage"] = run.coverage.best.copy()

    population, evaluated = state.pop("population", np.empty(0)), dict[str, Any]()
    if isinstance(population, Group):
        evaluated = {"seeds": population.seeds, "scores": own_scores(population)} if len(population) else {}
        population = population.solutions
    (champion,) = genomes_of(contest.champion.solution, problem)
    return Checkpoint(
        *(run.generation, champion, contest.champion.seed, run.best, run.attained),
        *pack_ragged(genomes_of(population, problem)),
        **evaluated,
        state=state,
        loop=arrays,
    )


def own_scores(group: Group) -> Array:
    """As the evaluator gave them: minimised ones are not negated."""
    return group.scores * group.signs(group.scores.shape[1])
