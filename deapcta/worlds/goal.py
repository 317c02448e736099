"""Reach a goal, as in the 2014 paper's maze."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import model_validator

from deapcta.core.bounds import Bounds
from deapcta.core.jit import inlined
from deapcta.core.types import Array, Reals
from deapcta.lanes import Lanes, Record, where
from deapcta.worlds.geometry import Point as Place
from deapcta.worlds.geometry import length
from deapcta.worlds.rules import HOOKS, LIGHT, Hooks, Rules, Symbol, disc, places_of, stars
from deapcta.worlds.sections import Length, Places, Point, Section


class Goal(Section):
    optional: ClassVar = ("place", "places")

    place: Point | None = None
    places: Places = ()
    radius: Length | None = None
    scale: Length

    @model_validator(mode="after")
    def _is_somewhere(self) -> Self:
        if not (self.place or self.places):
            raise ValueError("it needs a place, or places with one for each start")
        return self

    def rules(self, task: Any) -> Rules:
        return GoalRules(task)


@inlined
def arrive(world: Record, robot: Record, running: Lanes) -> None:
    for goal in robot.objects:
        robot.finished += where(running, goal.touched * goal.active, 0.0)


HOOKS["goal"] = Hooks(act=arrive)


class GoalRules(Rules):
    """Each distinct goal is an object, and only a trial's own is there to be seen or reached."""

    key, ceiling, last_described = "goal", 1, "finished"

    def __init__(self, task: Any) -> None:
        super().__init__(task)
        self.goal, self.radius = task.goal, task.goal.radius or task.robot.radius
        self.by_trial = self.goal.places or (self.goal.place,) * task.trials
        self.distinct = tuple(dict.fromkeys(self.by_trial))
        (left, top), (right, bottom) = task.arena.interior
        ways = [length(x - a, y - b) for x in (left, right) for y in (top, bottom) for a, b in self.distinct]
        self.floor = 1 - max(ways) / self.goal.scale

    def faults(self) -> Iterator[str]:
        if len(self.by_trial) != self.task.trials:
            yield f"goal.places: there are {len(self.by_trial)} for {self.task.trials} starts, and each needs one"

    def touchables(self) -> list[tuple[Place, float]]:
        return [(place, self.radius) for place in self.distinct]

    def sights(self) -> dict[str, tuple[str, tuple[Place, ...]]]:
        return {"goal": ("goal.places" if self.goal.places else "goal.place", self.distinct)}

    def start(self, robots: Array) -> None:
        is_own = [[place == own for place in self.distinct] for own in self.by_trial]
        robots["objects"]["active"] = robots["objects"]["shown"] = is_own

    def score(self, ends: Array) -> tuple[Reals, Reals]:
        dx, dy = (ends[axis] - goals for axis, goals in zip("xy", np.array(self.by_trial).T, strict=True))
        distances = np.sqrt(dx * dx + dy * dy)
        scores = np.where((ends["finished"] > 0) | (distances < self.radius), 1, 1 - distances / self.goal.scale)
        return scores.sum(axis=1) / ends.shape[1], np.empty((len(ends), 0))

    def descriptors(self, ends: Array) -> Reals:
        return places_of(ends).reshape(len(ends), -1)

    def descriptor_bounds(self) -> Bounds:
        return self._arena_bounds(self.task.trials)

    def draw(self, axes: Any, state: Any) -> None:
        disc(axes, self._own(state), self.radius, color=LIGHT, alpha=0.5)
        stars(axes, self._own(state), 12)

    def symbols(self) -> list[Symbol]:
        return [Symbol("goal", "*", LIGHT)]

    def caption(self, earlier: list[Any], state: Any) -> str:
        x, y = self._own(state)
        return "at the goal" if state["finished"] else f"{length(state['x'] - x, state['y'] - y):.0f} from the goal"

    def _own(self, state: Any) -> Place:
        return self.distinct[state["objects"]["active"].argmax()]
