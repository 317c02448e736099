"""A run as it stood at an earlier generation. Only the last champion is stored, but the seed gives the others."""

import numpy as np
from tqdm import tqdm

from deapcta.core.errors import DeapctaError
from deapcta.problems.finding import find_problem
from deapcta.studies.folder import Folder
from deapcta.studies.jobs import Job
from deapcta.studies.results import RunResult, Study
from deapcta.studies.run import Run


def rewound(study: Study, result: RunResult, generation: int) -> RunResult:
    """Evolve a run again, as far as the champion that it had at `generation`."""
    name = f"{result.method} run {result.run}"
    if generation >= result.length:
        raise DeapctaError(f"{name} ends at generation {result.length - 1}")
    if generation >= result.found_at:
        return result
    if study.settings.start and study.path.is_file():
        raise DeapctaError(f"{study.path} is an archive, which does not keep the genomes that its runs started from")

    stored = result.history["best"]
    last = int(np.argmax(stored == stored[generation]))
    settings = study.settings.model_copy(update={"generations": last})
    start = Folder(study.path).read_start() if settings.start else ()
    job = Job(study.task, settings, result.method, result.method, result.run, start=start)
    run, history = Run(job, find_problem(study.task, settings.engine)), result.history[:0]
    with tqdm(total=last + 1, desc=f"Evolving {name} again", unit=" generations", leave=False) as bar:
        while len(history) <= last:
            progress = run.advance(seconds=1)
            history = np.concatenate([history, progress.rows])
            if not np.array_equal(history["best"], stored[: len(history)]):
                raise DeapctaError(f"{name} does not repeat here: its method's code or its platform has changed")
            bar.update(len(progress.rows))
    return RunResult(result.method, result.run, progress.checkpoint, history, len(history))
