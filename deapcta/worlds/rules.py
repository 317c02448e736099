"""The one interface between a kind of task and everything else: kernels, scoring and pictures.

The papers' three sets of rules implement it with vector code, and `world_rules.py` with a user's `World`.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from deapcta.core.bounds import Bounds
from deapcta.core.jit import inlined
from deapcta.core.types import Array, Ints, Reals
from deapcta.lanes import Lanes, Record
from deapcta.worlds.geometry import Point

NEVER = -1
WALL, LIGHT, BALL = "#3b4252", "#f0c419", "#c2410c"

Hook = Callable[[Record, Record, Lanes], None]


@inlined
def nothing(world: Record, robot: Record, running: Lanes) -> None:
    pass


class Hooks(NamedTuple):
    """A kind's part in a step, for the robots that are `running`. Its own constants are `world.rules`."""

    begin: Hook = nothing  # before anything is sensed
    sense: Hook = nothing  # after any sensors of the robot have been read
    act: Hook = nothing  # after the network, and before the robot moves


class Symbol(NamedTuple):
    """An entry in a picture's key."""

    label: str
    marker: str
    face: Any
    edge: Any = WALL


HOOKS: dict[str, Hooks] = {}  # by `Rules.key`
PYTHON_HOOKS: dict[str, Hooks] = {}  # for the CUDA simulator, where they differ
KEY_PREFIX = "is_"


def key_of(world: np.dtype) -> str:
    return next(name for name in world["rules"].names or () if name.startswith(KEY_PREFIX)).removeprefix(KEY_PREFIX)


def _hook(name: str) -> Hook:
    """Calls the hook of whatever rules a world has. Kernels choose as they compile."""

    def call(world: Record, robot: Record, running: Lanes) -> None:
        getattr((HOOKS | PYTHON_HOOKS)[key_of(world.dtype)], name)(world, robot, running)

    @overload(call, jit_options={"forceinline": True, "_nrt": False}, strict=False)
    def choose(world: Any, robot: Any, running: Any) -> Any:
        function = getattr(HOOKS[key_of(world.layout)], name)
        return lambda world, robot, running: function(world, robot, running)

    return call


begin, sense, act = map(_hook, Hooks._fields)


class Rules:
    """One task's rules. `ends` is an array of robots as they ended, by genome and trial.

    Attributes:
        key: names the hooks in `HOOKS`. Kernels are compiled for each key.
        floor, ceiling: the lowest and the highest possible performance, if they are known.
        cargo: things to pick up and a basket, of which a physics engine must make bodies.
        last_scored, last_described: the last field of a robot that `score`, and that `descriptors`, reads.
        can_repeat: whether a robot whose state comes back must do the same for ever.
        can_fail, is_users: whether it runs a `World`, and whether that is not a built-in one.
    """

    key: str
    input_names: tuple[str, ...] = ()  # beyond the robot's sensors
    output_names: tuple[str, ...] = ("left", "right")
    input_thresholds: tuple[float, ...] = ()
    subgoals: tuple[str, ...] = ()
    floor: float | None = None
    ceiling = np.inf
    cargo: Any = None
    last_scored, last_described = "finished", "objects"
    can_repeat, can_fail, is_users, has_drawing = True, False, False, True
    draws_randomly = False
    is_noisy: bool | None = False

    def __init__(self, task: Any) -> None:
        self.task = task

    def faults(self) -> Iterator[str]:
        """Reasons why the task is wrong, or cannot be solved."""
        yield from ()

    def touchables(self) -> list[tuple[Point, float]]:
        """What the rules act on, each with the distance at which the robot's centre touches it."""
        return []

    def sights(self) -> dict[str, tuple[str, tuple[Point, ...]]]:
        """For each thing that a slice sensor `sees`: the field that places them, and the places."""
        return {}

    def objects(self) -> list[Point]:
        """All places, in the order of `robot.objects`. The touchable ones come first."""
        return [place for place, _ in self.touchables()]

    def first_object(self, sight: str) -> int:
        return 0

    def constants(self) -> dict[str, Any]:
        """The fields of `world.rules`."""
        return {}

    def fields(self) -> list[tuple[Any, ...]]:
        """What it adds to a robot's record."""
        return []

    def start(self, robots: Array) -> None:
        """Finish the robot's record for the start of each trial."""

    def score(self, ends: Array) -> tuple[Reals, Reals]:
        """Each genome's performance, and its subgoals."""
        raise NotImplementedError

    def lengths(self, ends: Array) -> Ints:
        """The steps of each trial that count. Under the papers' rules all do, and one that ends early is padded."""
        return np.full(ends.shape, self.task.steps)

    def descriptors(self, ends: Array) -> Reals:
        raise NotImplementedError

    def descriptor_bounds(self) -> Bounds | None:
        return None

    def have_failed(self, ends: Array) -> Array:
        """Which trials ended in an error of a world's code, or did not end."""
        return np.zeros(ends.shape, bool)

    def until_decided(self, states: Array) -> Array:
        """A trial's states, without those that could not change its performance."""
        return states

    def path(self, states: Array) -> Array | None:
        """Where the agent went, as (x, y) rows, if it has a place."""
        return np.column_stack([states["x"], states["y"]])

    def curves(self, states: Array) -> dict[str, Reals]:
        """What to plot by step, if it has no drawing."""
        return {}

    def check_can_compile(self) -> None:
        pass

    def draw_fixed(self, axes: Any) -> None:
        """Draw what never changes on Matplotlib axes."""

    def draw(self, axes: Any, state: Any) -> None:
        """Draw the rest, as it is in this state."""

    def symbols(self) -> list[Symbol]:
        return []

    def caption(self, earlier: list[Any], state: Any) -> str:
        """How a trial is going. `earlier` has the last state of each trial before it."""
        raise NotImplementedError

    def _arena_bounds(self, places: int) -> Bounds:
        return Bounds(*np.tile(self.task.arena.interior, places))


def places_of(things: Array) -> Reals:
    return np.stack([things["x"], things["y"]], axis=-1).astype(float)


def disc(axes: Any, centre: Any, radius: float, **style: Any) -> Any:
    from matplotlib.patches import Circle  # only pictures need it

    return axes.add_patch(Circle((centre[0], centre[1]), radius, **style))


def stars(axes: Any, places: Any, size: float) -> None:
    look = {"color": LIGHT, "markeredgecolor": WALL, "markeredgewidth": size / 20, "markersize": size, "zorder": 4}
    axes.plot(*np.reshape(places, (-1, 2)).T, "*", **look)
