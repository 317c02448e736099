"""A run as it stood at an earlier generation. Only the last one is stored, but the seed gives the others."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from deapcta.core.errors import DeapctaError
from deapcta.core.genomes import Genome
from deapcta.core.types import Solutions
from deapcta.evolution.group import Group
from deapcta.evolution.loop import Record, next_generation
from deapcta.studies.rehearsal import digest
from deapcta.studies.restoring import checkpoint_of, genomes_of
from deapcta.studies.results import RunResult, Study
from deapcta.studies.scheduling.jobs import Job, Program
from deapcta.studies.scheduling.slices import Slice, one_thread_for_libraries
from deapcta.studies.storage.folder import Folder


class Ancestor(NamedTuple):
    """A genome, with the generation in which it was born and its performance then."""

    generation: int
    performance: float
    genome: Genome


class Rerun:
    """Evolves a stored run again, and checks that it repeats itself.

    Attributes:
        parents: of the last generation's offspring, if the algorithm says.
    """

    def __init__(self, study: Study, result: RunResult) -> None:
        settings, self.result, self.name = study.settings, result, f"{result.method} run {result.run}"
        if settings.start and study.path.is_file():
            raise DeapctaError(
                f"{study.path} is an archive, which does not keep the genomes that its runs started from"
            )
        start = Folder(study.path).read_start() if settings.start else ()
        methods = {result.method: result.method} | (study.program.methods if study.program else {})
        program = Program(study.program.problem if study.program else study.task, settings.engine, methods)
        self._slice = Slice([Job(program, settings, result.method, result.run, start=start)])
        self.run, self.problem = self._slice.runs[0], program.problem
        self.parents: Solutions | None = None
        if settings.format == 1:  # which took every score at its word
            self.run.contest.is_noisy = False

    def generations(self, last: int, quiet: bool = False) -> Iterator[Group]:
        """Each one's offspring, from where the run stands."""
        numbers = range(self.run.generation + 1, last + 1)
        for number in tqdm(numbers, f"Evolving {self.name} again", leave=False, delay=1, disable=quiet):
            offspring, record = self._next()
            if record["best"] != self.result.history["best"][number]:
                raise DeapctaError(f"{self.name} does not repeat here: its method's code or its platform has changed")
            yield offspring

    def population_at(self, generation: int, quiet: bool = False) -> list[Genome]:
        """For an algorithm that keeps none, that generation's offspring."""
        solutions = None
        for offspring in self.generations(generation, quiet):
            solutions = self.population(offspring) if self.run.generation == generation else None
        assert solutions is not None
        return genomes_of(solutions, self.problem)

    def population(self, offspring: Group) -> Solutions:
        population = self.run.state.get("population", offspring)
        return population.solutions if isinstance(population, Group) else population

    def _next(self) -> tuple[Group, Record]:
        with self._slice.naming_failures(), one_thread_for_libraries():
            self.run.begin_generation()
            (offspring,), (record,) = next_generation([self.run], self._slice.backend, self._keep_parents)
        return offspring, record

    def _keep_parents(self) -> None:
        parents = self.run.state.get("parents")
        self.parents = parents.solutions if isinstance(parents, Group) else parents


def _check_has(result: RunResult, generation: int, length: int) -> None:
    if not 0 <= generation < length:
        raise DeapctaError(f"{result.method} run {result.run} ends at generation {length - 1}")


def rewound(study: Study, result: RunResult, generation: int) -> RunResult:
    """Evolve a run again, as far as the champion that it had at `generation`."""
    _check_has(result, generation, result.length)
    if generation >= (len(result.history) - 1 if result.is_noisy else result.found_at):
        return result
    stored, rerun = result.history["best"], Rerun(study, result)
    last = generation if result.is_noisy else int(np.argmax(stored == stored[generation]))
    for _ in rerun.generations(last):
        pass
    return RunResult(
        result.method, result.run, checkpoint_of(rerun.run, rerun.problem), result.history[: last + 1], last + 1
    )


def population_at(study: Study, result: RunResult, generation: int) -> list[Genome]:
    _check_has(result, generation, len(result.history))
    return Rerun(study, result).population_at(generation)


def ancestors_of(study: Study, result: RunResult) -> list[Ancestor]:
    """Only the lines of living genomes are held, and those soon merge, so memory stays small."""
    rerun, lines = Rerun(study, result), dict[str, Any]()  # by digest: an ancestor, and its parent's line

    def keys(solutions: Solutions) -> Sequence[str]:
        return [digest([genome]) for genome in genomes_of(solutions, rerun.problem)]

    for offspring in rerun.generations(result.found_at):
        run, born = rerun.run, genomes_of(offspring.solutions, rerun.problem)
        if run.generation and (rerun.parents is None or len(rerun.parents) != len(born)):
            raise DeapctaError(f"{result.method} gives a child no one parent, so its champion has no line of ancestors")
        parents = [None] * len(born) if rerun.parents is None else [lines.get(key) for key in keys(rerun.parents)]
        for genome, performance, parent in zip(born, offspring.performance.tolist(), parents, strict=True):
            ancestor = Ancestor(run.generation, run.sign * performance, deepcopy(genome))
            lines.setdefault(digest([genome]), (ancestor, parent))
        if run.generation < result.found_at:
            lines = {key: lines[key] for key in keys(rerun.population(offspring)) if key in lines}
    line, ancestors = lines[digest([result.checkpoint.champion])], []
    while line:
        ancestor, line = line
        ancestors.append(ancestor)
    return ancestors[::-1]
