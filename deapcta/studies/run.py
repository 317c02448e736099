"""One run as a DEAP population, between a checkpoint and the next."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from deapcta.core.chunks import even_slices
from deapcta.core.errors import DeapctaError, WorkerLostError, describe
from deapcta.core.outcomes import Outcome
from deapcta.core.randomness import derive_key, seeded
from deapcta.core.types import Array
from deapcta.evolution.evaluation import draw_seeds, evaluate
from deapcta.evolution.group import Group
from deapcta.evolution.individuals import Individual
from deapcta.evolution.loop import Logbook, eaDiversity
from deapcta.evolution.nsga2 import selSurvivorsCompiled
from deapcta.evolution.selection import selSurvivors
from deapcta.problems.problem import Problem
from deapcta.studies.checkpoints import Checkpoint, history_rows, joined
from deapcta.studies.jobs import Job, Progress

GENOMES_TO_FILL_LANES = 8  # one alone would make a vector engine seem several times slower


class Run:
    """A run in memory. With `spread`, which has workers evaluate chunks, its evaluations are made elsewhere."""

    def __init__(
        self, job: Job, problem: Problem, spread: Callable[..., Iterable[Any]] | None = None, chunks: int = 1
    ) -> None:
        self.job, self.problem = job, problem
        self._spread, self._chunks, self._evaluation_seconds = spread, chunks, 0.0
        self.toolbox = toolbox = problem.toolbox(job.method, job.settings.seed, job.run)
        vars(toolbox).pop("evaluate", None)
        toolbox.evaluate_batch, toolbox.map, toolbox.chunks = self._evaluate, map, 1
        if getattr(toolbox.select, "func", None) is selSurvivors and not toolbox.select.keywords:
            toolbox.register("select", selSurvivorsCompiled)
        self.population: list[Individual] = []
        self.logbook, self.has_drifted = Logbook(), False

    def advance(self, seconds: float) -> Progress:
        settings, deadline = self.job.settings, time.monotonic() + seconds

        def should_pause(population: Any, logbook: Logbook) -> bool:
            return settings.stops_at(logbook[-1]["best"]) or time.monotonic() > deadline

        with self._naming_failures():
            if not self.population:
                self._restore(self.job.checkpoint) if self.job.checkpoint else self._begin()
            self.logbook[:] = self.logbook[-1:]  # not `del`, which DEAP's logbook gets wrong
            known = len(self.logbook)
            eaDiversity(
                self.population,
                self.toolbox,
                settings.generations,
                cxpb=self.problem.cxpb,
                callback=should_pause,
                logbook=self.logbook,
            )
        rows = history_rows(self.logbook[known:], settings.subgoals)
        return Progress(self._checkpoint(), rows, self._evaluation_seconds, self.has_drifted)

    def try_out(self) -> tuple[list[Individual], float]:
        """Evaluate the run's first two individuals, and estimate the seconds that a generation takes.

        This finds faults before anything is written, and compiles once for all local workers.
        """
        with self._naming_failures(), seeded(derive_key(self.toolbox.key, 0)):
            pair = self.toolbox.population(n=2)
            joined(pair)
            self.problem.check_is_stored_whole(pair[0])
            seeds = draw_seeds(2)
            copies = min(GENOMES_TO_FILL_LANES, self.job.settings.population) if self.problem.threaded else 1
            for index, count in enumerate((1, copies)):  # only the second is timed, as the first may compile
                evaluate([pair[index]] * count, self.toolbox, [seeds[index]] * count)
            Group(pair)
        return pair, self._evaluation_seconds

    def first_group(self) -> list[Individual]:
        """Evaluated individuals, as many as a method is shown."""
        with self._naming_failures(), seeded(derive_key(self.toolbox.key, 0)):
            group = self.toolbox.population(n=2 * self.job.settings.population)
            evaluate(group, self.toolbox)
        return group

    @contextmanager
    def _naming_failures(self) -> Iterator[None]:
        try:
            yield
        except WorkerLostError:
            raise
        except (Exception, SystemExit) as error:
            generation = self.logbook[-1]["gen"] + 1 if self.logbook else 0
            raise DeapctaError(
                f"{self.job.label} run {self.job.run}, generation {generation}: {describe(error)}"
            ) from error

    def _evaluate(self, individuals: Sequence[Individual], seeds: Sequence[int]) -> list[Outcome]:
        if self._spread is None:
            began = time.perf_counter()
            outcomes = self.problem.evaluate_batch(individuals, seeds)
            seconds = (time.perf_counter() - began) * self.job.threads
        else:
            genomes = [np.asarray(individual) for individual in individuals]
            chunks = [(genomes[part], seeds[part]) for part in even_slices(len(genomes), self._chunks)]
            results = list(self._spread(chunks))
            outcomes, seconds = ([one for some, _ in results for one in some], sum(taken for _, taken in results))
        self._evaluation_seconds = seconds / len(individuals) * self.job.settings.population
        return outcomes

    def _begin(self) -> None:
        given = [self.problem.individual_from(genome) for genome in self.job.start]
        self.toolbox.double_start = not given
        self.population = given + self.toolbox.population(n=self.job.settings.population - len(given))

    def _restore(self, checkpoint: Checkpoint) -> None:
        self.logbook.record(gen=checkpoint.generation)
        self.logbook.champion = self.problem.individual_from(checkpoint.champion)
        self.logbook.champion.outcome = Outcome(checkpoint.best, seed=checkpoint.champion_seed)
        self.toolbox.diversify.state.update(checkpoint.state)
        self.population = [self.problem.individual_from(genome) for genome in checkpoint.genomes]
        evaluate(self.population, self.toolbox, checkpoint.seeds.tolist())
        self.has_drifted = not np.array_equal(_scores(self.population), checkpoint.scores)
        stored = (checkpoint.scores.tolist(), checkpoint.objectives.tolist(), checkpoint.crowding.tolist())
        for individual, (performance, *others), values, crowding in zip(self.population, *stored, strict=True):
            individual.outcome = replace(individual.outcome, performance=performance, others=tuple(others))
            individual.fitness.values, individual.fitness.crowding_dist = values, crowding

    def _checkpoint(self) -> Checkpoint:
        population, champion = self.population, self.logbook.champion
        return Checkpoint(
            self.logbook[-1]["gen"],
            *joined(population),
            seeds=np.array([individual.outcome.seed for individual in population]),
            scores=_scores(population),
            objectives=np.array([individual.fitness.values for individual in population]),
            crowding=np.array([getattr(one.fitness, "crowding_dist", 0.0) for one in population]),
            champion=np.array(champion),
            champion_seed=champion.outcome.seed,
            best=float(champion.outcome.performance),
            state=dict(self.toolbox.diversify.state),
        )


def _scores(population: Sequence[Individual]) -> Array:
    return np.array([(one.outcome.performance, *one.outcome.others) for one in population], float)
