"""Whether champions generalise: their scores on trials that no run trains on.

A simulated task gives them at any time. A problem's code may not be at hand for a report, so its are stored.
"""

import json
from collections.abc import Sequence

import numpy as np

from deapcta.core.errors import DeapctaError, describe
from deapcta.core.files import replacing
from deapcta.core.genomes import Genome
from deapcta.core.types import Reals
from deapcta.problems.problem import Problem
from deapcta.problems.simulated import SimulatedProblem
from deapcta.studies.rehearsal import digest
from deapcta.studies.results import HELD_OUT_FILE, Study


def held_out_scores(studies: Sequence[Study], champions: Sequence[Genome]) -> Reals:
    """NaN where a task has no other trials, or they have not been run. The studies are of one task."""
    if (study := studies[0]).settings.is_robot_task:
        scores = SimulatedProblem(study.task, study.settings.engine).held_out(champions)
        return np.full(len(champions), np.nan) if scores is None else scores
    stored = {key: score for study in studies for key, score in study.held_out().items()}
    return np.array([stored.get(digest([champion]), np.nan) for champion in champions])


def store_held_out(study: Study, problem: Problem) -> None:
    if study.settings.is_robot_task or type(problem).held_out is Problem.held_out:
        return
    champions = {digest([result.checkpoint.champion]): result.checkpoint.champion for result in study.runs()}
    try:
        scores = problem.held_out(list(champions.values()))
    except Exception as error:
        raise DeapctaError(f"the study is complete, but a held-out trial failed: {describe(error)}") from error
    with replacing(study.path / HELD_OUT_FILE) as file:
        file.write(json.dumps(dict(zip(champions, np.asarray(scores).tolist(), strict=True))).encode())
