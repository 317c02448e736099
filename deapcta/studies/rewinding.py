"""A run as it stood at an earlier generation. Only the last champion is stored, but the seed gives the others."""

import numpy as np
from tqdm import tqdm

from deapcta.core.errors import DeapctaError
from deapcta.studies.results import RunResult, Study
from deapcta.studies.scheduling.jobs import Job, Program
from deapcta.studies.scheduling.slices import Slice
from deapcta.studies.storage.checkpoints import with_columns
from deapcta.studies.storage.folder import Folder


def rewound(study: Study, result: RunResult, generation: int) -> RunResult:
    """Evolve a run again, as far as the champion that it had at `generation`."""
    name = f"{result.method} run {result.run}"
    if generation >= result.length:
        raise DeapctaError(f"{name} ends at generation {result.length - 1}")
    if generation >= (len(result.history) - 1 if result.is_noisy else result.found_at):
        return result
    if study.settings.start and study.path.is_file():
        raise DeapctaError(f"{study.path} is an archive, which does not keep the genomes that its runs started from")

    stored = result.history["best"]
    last = generation if result.is_noisy else int(np.argmax(stored == stored[generation]))
    settings = study.settings.model_copy(update={"generations": last})
    start = Folder(study.path).read_start() if settings.start else ()
    program = Program(study.task, settings.engine, {result.method: result.method})
    run, history = Slice([Job(program, settings, result.method, result.run, start=start)]), result.history[:0]
    if settings.format == 1:  # which took every score at its word
        run.runs[0].contest.is_noisy = False
    with tqdm(total=last + 1, desc=f"Evolving {name} again", unit=" generations", leave=False) as bar:
        while len(history) <= last:
            (progress,) = run.advance(seconds=1)
            history = np.concatenate([history, with_columns(progress.rows, history.dtype)])
            if not np.array_equal(history["best"], stored[: len(history)]):
                raise DeapctaError(f"{name} does not repeat here: its method's code or its platform has changed")
            bar.update(len(progress.rows))
    return RunResult(result.method, result.run, progress.checkpoint, history, len(history))
