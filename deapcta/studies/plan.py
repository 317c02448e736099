"""How much of a study there is: its methods, runs and generations, as one command after another asks for them.

A command can raise them. It can lower them again, but not below what an earlier command finished, so
a mistyped number can be taken back and a smaller one hides nothing.
"""

import logging
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from deapcta.core.types import Array
from deapcta.studies.results import Study, attained_in
from deapcta.studies.settings import FORMAT, Settings, Size
from deapcta.studies.storage.arrays import DamagedError
from deapcta.studies.storage.checkpoints import Checkpoint
from deapcta.studies.storage.folder import Folder
from deapcta.studies.storage.run_files import Extent, RunFiles

log = logging.getLogger("deapcta")


def planned(study: Study, asked: Settings) -> Settings:
    """The stored settings, changed to cover `asked`. A method that has no results and is not asked for is left out."""
    stored, progress = study.settings, study.progress()
    finished = stored.finished
    if not study.unfinished(progress):
        finished = with_finished(stored, stored, (glance.generation for glance in progress.values())).finished
    kept = [method for method in stored.methods if method in asked.methods or Folder(study.path).has_begun(method)]
    changed = {
        "format": FORMAT,
        "methods": tuple(dict.fromkeys([*kept, *asked.methods])),
        "method_settings": {name: stored.method_settings[name] for name in kept} | asked.method_settings,
        "runs": max(finished.runs, asked.runs),
        "generations": max(finished.generations, asked.generations),
        "keep_going": asked.keep_going,
        "finished": finished,
        "changes": asked.changes,
        "digests": stored.digests | asked.digests,
        "commands": tuple(dict.fromkeys(stored.commands + asked.commands)),
        "versions": {name: stored.versions.get(name, version) for name, version in asked.versions.items()},
    }
    return stored.model_copy(update=changed)


def with_finished(settings: Settings, done: Settings, last_generations: Iterable[int]) -> Settings:
    """Record that all which `done` asks for is finished. Generations that no run needed do not count."""
    generations = min(done.generations, max(last_generations, default=0))
    finished = Size(max(settings.finished.runs, done.runs), max(settings.finished.generations, generations))
    return settings.model_copy(update={"finished": finished})


def fit_runs(folder: Folder, before: Settings, plan: Settings) -> None:
    """Give each run its latest version that stays within `plan`. No version that holds more is ever lost."""
    if (before.runs, before.generations, before.keep_going) == (plan.runs, plan.generations, plan.keep_going):
        return
    rewound = 0
    for method, run in plan.all_runs():
        with suppress(DamagedError):  # it is reported, and set aside, when its turn comes
            rewound += _fit(RunFiles(folder, plan, method, run), before, plan)
    if rewound:
        log.warning("%d runs had gone further than is now asked. They are kept, and return if you ask again.", rewound)


def remove_outgrown_versions(files: RunFiles, settings: Settings, generation: int) -> None:
    """Once a command has finished, it cannot be taken back. `--keep-going` always can."""
    for file in files.versions():
        with suppress(DamagedError):
            if int(file.stem) <= generation and (
                int(file.stem) == generation
                or not settings.reaches(files.read_version(file)[0].attained, settings.target)
            ):
                file.unlink()
    with suppress(OSError):
        files.versions_folder.rmdir()


def _fit(files: RunFiles, before: Settings, plan: Settings) -> bool:
    reached, overshoots = -1, False
    if stored := files.read():
        checkpoint, history = stored.checkpoint, files.read_history(stored)
        overshoots, state = _overshoots(checkpoint, history, plan), (checkpoint.generation, checkpoint.attained)
        if overshoots or (before.is_done(*state) and not plan.is_done(*state)):
            files.keep_version(checkpoint, history)
        if overshoots:
            files.checkpoint_file.unlink()
        else:
            reached = checkpoint.generation
    for file in files.versions():
        if reached < int(file.stem) <= plan.generations and not _overshoots(
            *(version := files.read_version(file)), plan
        ):
            if reached >= 0:
                files.keep_version(checkpoint, history)
                files.checkpoint_file.unlink()  # first, since it will not match the new history
            files.write(*version, Extent())
            break
    return overshoots


def _overshoots(checkpoint: Checkpoint, history: Array, plan: Settings) -> bool:
    return checkpoint.generation > plan.generations or bool(np.any(plan.stops_at(attained_in(history)[:-1])))
