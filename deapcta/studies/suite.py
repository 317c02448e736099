"""A suite: an ordinary study for each task and each combination of swept values, run as one job."""

import glob
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from itertools import product
from pathlib import Path
from typing import Any

from deapcta.algorithms.catalogue import AlgorithmLike, make_algorithm
from deapcta.core.errors import DeapctaError, naming
from deapcta.core.fields import dotted, nested, spelled
from deapcta.core.files import folder_name, safe_name
from deapcta.methods.catalogue import parse
from deapcta.problems.finding import ProblemLike, find_task
from deapcta.studies.asking import INHERITED, methods_by_label
from deapcta.studies.collection import SUITE_MARK, Suite
from deapcta.studies.request import Request, request_for
from deapcta.studies.storage.folder import Folder
from deapcta.studies.study import run_requests
from deapcta.studies.suite_file import is_suite_file, read_suite
from deapcta.worlds.sections import merged

MAX_STUDIES = 1000
OF_THE_JOB = ("device", "workers", "executor", "scheduler", "quiet")
OF_A_STUDY = ("population", "seed", "engine", "network")
NETWORK_KIND = {"network", "network.kind"}


def run_suite(
    tasks: Sequence[ProblemLike] | Mapping[Any, dict[str, Any]] | str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    **options: Any,
) -> Suite:
    """Run, resume or extend a study for each task and each combination of swept values, with one queue of workers.

    Args:
        tasks: a list of them; or each with options of its own, as in `{"maze": {"generations": 300}}`; or a suite file.
        out: the suite's folder, by default in `results`. Each study has a folder in it.
        sweep: values for `population`, for a field such as `network.hidden`, or for a setting such as `cta.weight`.
        options: those of `run_study`. They take the place of a suite file's, but not of a task's own in `tasks`.

    Raises:
        DeapctaError: as `run_study` does. A fault in any study's settings is found before anything runs.
    """
    job = {name: options.pop(name) for name in OF_THE_JOB if name in options}
    given = {name: value for name, value in (options | {"sweep": dict(sweep or {})}).items() if value is not None}
    listed = [(find_task(task).name, task, own) for task, own in _listed(tasks, given)]
    names = [name for name, *_ in listed]
    if not names or (twice := next((name for name in names if names.count(name) > 1), None)):
        raise DeapctaError(f"two tasks are named {twice}: give each a `name`" if names else "a suite needs a task")
    files = [task for task in (tasks if isinstance(tasks, list | tuple) else [tasks]) if is_suite_file(task)]
    folder = Path(out or Path("results", safe_name(Path(str(files[0])).stem if files else "-".join([*names, "suite"]))))
    _check_is_usable(folder)
    if (count := sum(math.prod(map(len, _swept(own).values())) for *_, own in listed)) > MAX_STUDIES:
        raise DeapctaError(f"a suite has at most {MAX_STUDIES} studies, and this one would have {count}")

    requests = [request for name, task, own in listed for request in _requests(folder, name, task, own)]
    _check_distinct(requests)
    studies = run_requests(requests, **job, before_writing=lambda: _mark(folder))
    return Suite(folder, studies)


def _listed(tasks: Any, given: dict[str, Any]) -> Iterator[tuple[Any, dict[str, Any]]]:
    if isinstance(tasks, Mapping):
        yield from ((task, _overridden(given, own or {})) for task, own in tasks.items())
        return
    for task in tasks if isinstance(tasks, list | tuple) else [tasks]:
        if is_suite_file(task):
            yield from ((one, reduce(_overridden, [*layers, given])) for one, layers in read_suite(Path(task)))
        else:
            yield task, given


def _overridden(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    """A field that `later` sets or sweeps is no longer set or swept by `earlier`, under either of its names."""
    named = {*later, *later.get("sweep", {}), *dotted(later.get("changes", {}))}
    named |= NETWORK_KIND if named & NETWORK_KIND else set()

    def others(fields: dict[str, Any]) -> dict[str, Any]:
        return {field: value for field, value in fields.items() if field not in named}

    kept = {"sweep": others(earlier.get("sweep", {})), "changes": nested(others(dotted(earlier.get("changes", {}))))}
    return merged(others(earlier) | kept, later)


def _swept(options: dict[str, Any]) -> dict[str, list[Any]]:
    for field, values in options["sweep"].items():
        if isinstance(values, str) or not hasattr(values, "__len__") or not len(values):
            raise DeapctaError(f"the sweep of {field} needs a list of values")
        if field in dotted(options.get("changes", {})) or field in options:
            raise DeapctaError(f"{field} is both swept and set")
    # `tolist` for NumPy's numbers, which are not JSON's.
    return {
        field: [getattr(one, "tolist", lambda one=one: one)() for one in values]
        for field, values in options["sweep"].items()
    }


def _requests(folder: Path, name: str, task: ProblemLike, options: dict[str, Any]) -> Iterator[Request]:
    sweep = dict(sorted(_swept(options).items()))
    cells = [dict(zip(sweep, values, strict=True)) for values in product(*sweep.values())]
    titles = [[name, *(f"{field}={spelled(value)}" for field, value in cell.items())] for cell in cells]
    places = [folder / _folder_for(parts) for parts in titles]
    alike = sorted(folder.glob(",".join([glob.escape(name), *(f"{field}=*" for field in sweep)])))
    alike = [place for place in alike if place.name.count("=") == len(sweep)]
    sibling = next((place for place in [*places, *alike] if Folder(place).holds_study()), None)
    for cell, parts, place in zip(cells, titles, places, strict=True):
        with naming(", ".join(parts)):
            own = {key: value for key, value in options.items() if key != "sweep"}
            if sweep and sibling:
                own = _overridden(_stored_options(place if Folder(place).holds_study() else sibling), own)
                del own["sweep"]
            for field, value in cell.items():
                own |= _setting(task, own, field, value)
            yield request_for(task, place, **own)


def _stored_options(place: Path) -> dict[str, Any]:
    """What a new study of a sweep takes from the others, so that only the swept values tell them apart."""
    stored = Folder(place).read_settings()
    options = stored.model_dump(include={*INHERITED, "engine", "changes", "methods"})
    return {name: value for name, value in options.items() if name not in ("start", "commands")}


def _setting(task: ProblemLike, options: dict[str, Any], field: str, value: Any) -> dict[str, Any]:
    """The options that give `field` this value. It is a method's setting if a method is named, or alone has it."""
    if field in OF_A_STUDY:
        return {field: value}
    owner, _, setting = field.replace(":", ".").rpartition(".")
    methods = methods_by_label(options.get("methods"), None)
    owners = [
        label
        for label, method in methods.items()
        if (_is_named(label, owner) if owner else setting in make_algorithm(method).spelled_settings())
    ]
    changes = merged(options.get("changes", {}), nested({field: value}))
    with suppress(DeapctaError):
        if owners and not owner and find_task(task, changes):  # the task has such a field too
            owners = []
    if not owners:
        return {"changes": changes}
    return {
        "methods": [_with(method, setting, value) if label in owners else method for label, method in methods.items()]
    }


def _is_named(label: str, owner: str) -> bool:
    """A user's method may be named without its module."""
    return f".{parse(label)[0]}".replace(":", ".").lower().endswith(f".{owner.lower()}")


def _with(method: AlgorithmLike, setting: str, value: Any) -> AlgorithmLike:
    if isinstance(method, str):
        name, settings = parse(method)
        return ":".join([name, *map("=".join, (settings | {setting: spelled(value)}).items())])
    made = make_algorithm(method)
    made = (
        getattr(made, "method", made) if made.label == getattr(getattr(made, "method", None), "label", None) else made
    )
    try:
        return type(made)(**dict(made) | {setting: value})
    except ValueError as error:
        raise DeapctaError(f"{made.label}: {error}") from None


def _folder_for(parts: Sequence[str]) -> str:
    name = ",".join(parts)
    is_plain = len(name) < 150 and all(letter.islower() or letter.isdigit() or letter in ".,=_-" for letter in name)
    return name if is_plain and name != "report" and name[0] != "." else folder_name(f"{name} ")


def _check_distinct(requests: Sequence[Request]) -> None:
    seen: dict[tuple[Any, ...], Request] = {}
    for request in requests:
        settings = request.jobs[0].settings
        if (first := seen.setdefault((settings.name, settings.identity, settings.methods), request)) is not request:
            raise DeapctaError(f"{first.folder.path.name} and {request.folder.path.name} would be the same study")


def _check_is_usable(folder: Path) -> None:
    is_empty = not folder.is_file() and all(entry.name.startswith(".") for entry in folder.glob("*"))
    if not (is_empty or (folder / SUITE_MARK).exists()):
        raise DeapctaError(f"{folder} is neither a suite's folder nor empty: choose another with --out")


def _mark(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / SUITE_MARK).write_text('{"format": 2}\n')
