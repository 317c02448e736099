"""Trying a world out, to find its mistakes before a study does."""

from typing import Any

import numpy as np

from deapcta.core.errors import DeapctaError
from deapcta.core.randomness import uniforms
from deapcta.simulation.python_engine import users_line
from deapcta.simulation.simulator import Simulator
from deapcta.tasks.loading import TaskLike, load_task

GENOMES = 200
STEPS_IN_PYTHON = 2000


def check_world(world: TaskLike) -> None:
    """Compile a world, run random networks in it, and draw it.

    Args:
        world: a `World` class or object, or a built-in name. Any other task passes if it is valid.

    Raises:
        DeapctaError: with the file and the line, for code that cannot be compiled or that raises, an index out
            of range, NaN, or a field that is not declared. Also if it behaves differently as plain Python.
    """
    task = load_task(world)
    if not task.rules.can_fail:
        return
    task = task.changed(network={"kind": "elman", "hidden": 4})
    compiled = Simulator(task)
    network: Any = compiled.network
    genomes = 10 * uniforms(0, GENOMES * network.genes).reshape(GENOMES, -1) - 5
    compiled(genomes, range(GENOMES))

    brief = task.changed(steps=max(1, min(task.steps, STEPS_IN_PYTHON // task.trials)))
    states, plainly = (Simulator(brief, engine).watch(genomes[0]) for engine in ("kinematic", "python"))
    for own, other in zip(states, plainly, strict=True):
        for name, values in task.rules.curves(own[:1]).items():  # later, one bit of a `**` could have grown
            if not np.allclose(values, task.rules.curves(other[:1])[name]):
                raise DeapctaError(f"{task.name}: after one step, `{name}` differs between compiled and plain Python")
    from matplotlib.figure import Figure

    try:
        task.rules.draw(Figure().subplots(), states[0][-1])
    except Exception as error:
        raise DeapctaError(f"{users_line(error)}: {type(error).__name__}: {error}") from error
