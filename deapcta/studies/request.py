"""What a command asks of one study, checked against what its folder holds. Nothing is written."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from deapcta.algorithms.catalogue import AlgorithmLike
from deapcta.core.errors import DeapctaError
from deapcta.core.files import safe_name
from deapcta.core.genomes import Genome
from deapcta.problems.finding import ProblemLike, find_problem, find_task, is_reference, with_network
from deapcta.problems.simulated import SimulatedProblem
from deapcta.simulation.simulator import EngineName
from deapcta.studies.asking import asked_settings, methods_by_label, stored_changes
from deapcta.studies.scheduling.jobs import Job, Program
from deapcta.studies.storage.arrays import checksum
from deapcta.studies.storage.folder import Folder, start_arrays
from deapcta.worlds.sections import merged


class Request(NamedTuple):
    """`jobs` has one for each method."""

    folder: Folder
    jobs: list[Job]
    edited: str | None


def request_for(
    task: ProblemLike,
    out: str | os.PathLike[str] | None,
    methods: str | Sequence[AlgorithmLike] | None = None,
    engine: EngineName | None = None,
    network: str | None = None,
    changes: dict[str, Any] | None = None,
    start_from: Sequence[Genome] | None = None,
    edited: str | None = None,
    command: str | None = None,
    **given: Any,
) -> Request:
    """The arguments are those of `run_study`."""
    if edited not in (None, "redo", "keep"):
        raise DeapctaError(f"edited is redo or keep, not {edited}")
    changes, named = with_network(changes, network), find_task(task)
    folder = Folder(out or Path("results", safe_name(changes.get("name", named.name))))
    folder.check_is_usable()
    stored = folder.read_settings() if folder.holds_study() else None
    changes = merged(stored_changes(stored, task, named.name), changes)
    engine = engine or (stored.engine if stored else "kinematic")
    problem = find_problem(find_task(named, changes), engine)

    chosen = methods_by_label(methods, stored)
    start = [] if start_from is None else [problem.genome_of(genome) for genome in start_from]
    start = [np.asarray(genome) if problem.is_vector and isinstance(genome, Sequence) else genome for genome in start]
    given["start"] = checksum(start_arrays(start)) if start else None
    asked = asked_settings(
        problem, stored, chosen, engine=engine, changes=changes, commands=command and (command,), **given
    )
    if stored and folder.holds_results():
        stored.check_same(asked, folder.path, are_defaults_free=edited == "redo")
    if asked.start and not start:
        start = folder.read_start()
    if len(start) > asked.population:
        raise DeapctaError(f"there are {len(start)} genomes to start from, but the population is {asked.population}")
    if start:
        problem.check(start)

    is_importable = is_reference(task) and not changes
    source = problem.task if isinstance(problem, SimulatedProblem) else str(task) if is_importable else problem
    program = Program(source, engine, chosen)
    program.problem = problem
    return Request(folder, [Job(program, asked, label, 0, start=start) for label in chosen], edited)
