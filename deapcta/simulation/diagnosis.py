"""Turning what went wrong in a world's compiled code into a message with the user's file and line."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from deapcta.core.errors import DeapctaError
from deapcta.simulation.python_engine import PACKAGE, PythonEngine
from deapcta.simulation.trials import Engine, Trials
from deapcta.tasks.schema import AnyTask
from deapcta.worlds.compiler.translation import HOW_TO_DEBUG

# What Numba says, from the most telling to the least, and the same in the user's words.
REASONS = {
    r"(only the items of a list.*|a value of type .* cannot be kept.*)": r"\1",
    r"Unknown attribute '(\w+)' of type Agent\((\w+)": r"\2 has no field or method `\1` that can be compiled",
    r"Unknown attribute '(\w+)' of type (\w+)": r"a \2 has no `\1` here",
    r"Untyped global name '(\w+)'": r"`\1` is not a number, a list of numbers or a function",
    r"name '(\w+)' is not defined": r"`\1` is not defined",
    r"Cannot unify (\S+) and (\S+) for '(\w+)": r"`\3` is a \1 in one place and a \2 in another",
    r"yield in a closure|[Gg]enerator": "generators cannot be compiled, so write a loop",
    r"\*args in function call": "`*` cannot unpack a list here: write `x, y = place` first",
    r"NRT required": "lists, arrays and text cannot be made in a step. Use a tuple, or a field",
    r"\A(?s:.*)found for signature:\s+>>> (\w+)(.*)": r"`\1` cannot take \2",
}


def run_checked(task: AnyTask, engine: Engine, trials: Trials, chosen: range) -> None:
    """`engine.run`. A trial that fails is run again as plain Python, which says where."""
    error = None
    try:
        with explaining_compile_errors(task, trials, chosen[0]):
            engine.run(trials, chosen)
    except DeapctaError:
        raise
    except Exception as raised:
        error = raised
    failed = np.flatnonzero(task.rules.have_failed(trials.ends[chosen.start : chosen.stop])) + chosen.start
    for trial in failed.tolist():  # after an error, the trials that shared a vector are unfinished too
        try:
            engine.run(trials, range(trial, trial + 1))
            is_at_fault = bool(task.rules.have_failed(trials.ends[trial : trial + 1]).any())
        except Exception:
            is_at_fault = True
        if is_at_fault:
            PythonEngine(task).run(trials, range(trial, trial + 1))
            break
    if len(failed) or error:
        raise DeapctaError(
            f"{task.name}: {error or 'a field, an input or the reward is NaN or infinitely large'}"
        ) from error


@contextmanager
def explaining_compile_errors(task: AnyTask, trials: Trials, trial: int) -> Iterator[None]:
    try:
        yield
    except (NumbaError, UnsupportedBytecodeError, NotImplementedError) as error:
        PythonEngine(task).run(trials, range(trial, trial + 1))  # if the fault is Python's too, that says it best
        raise DeapctaError(_explained(re.sub(r"\x1b\[\d+m", "", str(error)), task.name)) from error


def _explained(message: str, name: str) -> str:
    places = re.findall(r'File "([^"]+)", line (\d+)|\bat (\S+) \((\d+)\)|Raised from (\S+) \((\d+)\)', message)
    lines = [("".join(place[::2]), "".join(place[1::2])) for place in places]
    message = re.sub(r"(list|tuple)\((\w+), [fi][48], \(.*?\), \d+\)", r"list[\2]", message)
    own = [(file, line) for file, line in lines if not _is_a_librarys(Path(file).resolve())]
    reasons = (found.expand(words) for pattern, words in REASONS.items() if (found := re.search(pattern, message)))
    place = f"{own[0][0]}, line {own[0][1]}" if own else name
    return f"{place}: this cannot be compiled{''.join(f': {reason}' for reason in [*reasons][:1])}. {HOW_TO_DEBUG}"


def _is_a_librarys(file: Path) -> bool:
    return PACKAGE in file.parents or "numba" in file.parts
