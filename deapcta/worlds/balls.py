"""Carry balls to a basket, as in the 2014 paper."""

from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from deapcta.core.bounds import Bounds
from deapcta.core.jit import inlined
from deapcta.core.types import Array, Reals
from deapcta.lanes import Lanes, Record, any_lane, where
from deapcta.worlds.geometry import Box
from deapcta.worlds.geometry import Point as Place
from deapcta.worlds.rules import BALL, HOOKS, LIGHT, NEVER, Hooks, Rules, Symbol, disc, places_of, stars
from deapcta.worlds.sections import Length, Places, Point, Section, Share

GRIPPER = 2


class Basket(Section):
    centre: Point
    radius: Length
    lights: Places


class Balls(Section):
    places: Annotated[Places, Field(min_length=1)]
    basket: Basket
    in_order: bool = False
    grip_above: Share = 0.5
    release_below: Share = 0.05
    solid: bool = False
    radius: Length = 5

    def rules(self, task: Any) -> Rules:
        return BallRules(task)


@inlined
def handle_balls(world: Record, robot: Record, running: Lanes) -> None:
    """Pick up the first ball in reach, or drop the one held. A dropped ball is gone."""
    rules, grip, held = world.rules, robot.outputs[GRIPPER], robot.held
    drops = running & (held >= 0) & (grip < rules.release_below)
    if any_lane(drops):
        scores = drops & (robot.objects[rules.count].touched > 0)
        if rules.in_order:
            scores &= held == robot.scored
        robot.scored += where(scores, 1.0, 0.0)
        robot.held = where(drops, float(NEVER), held)
        for index in range(rules.count):
            ball, falls = robot.objects[index], drops & (held == index)
            ball.x, ball.y = where(falls, robot.x, ball.x), where(falls, robot.y, ball.y)

    grips = running & (held < 0) & (grip > rules.grip_above)
    for index in range(rules.count):
        ball = robot.objects[index]
        takes = grips & (ball.touched * ball.active > 0)
        if any_lane(takes):
            ball.active = ball.shown = where(takes, 0.0, ball.active)
            robot.held = where(takes, float(index), robot.held)
            robot.picked += where(takes, 1.0, 0.0)
            grips &= ~takes


HOOKS["balls"] = Hooks(act=handle_balls)


class BallRules(Rules):
    """The objects are the balls, the basket, and its lights."""

    key, floor, ceiling = "balls", 0.0, 1
    output_names, subgoals = ("left", "right", "gripper"), ("picked_up", "delivered")

    def __init__(self, task: Any) -> None:
        super().__init__(task)
        self.cargo = self.balls = task.balls
        self.count = len(self.balls.places)

    def faults(self) -> Iterator[str]:
        balls, arena = self.balls, self.task.arena
        for index, place in enumerate(balls.places if balls.solid else ()):
            if obstacle := arena.obstacle(place, balls.radius):
                yield f"balls.places[{index}]: {place} with radius {balls.radius:g} {obstacle}"
        (left, top), (right, bottom) = arena.interior
        reach = [(high - low) / 2 - self.task.robot.radius for low, high in ((left, right), (top, bottom))]
        floor = Box((left + right) / 2, (top + bottom) / 2, 1, 0, *reach)
        if floor.distance_to(balls.basket.centre) >= balls.basket.radius:
            yield "balls.basket: the robot's centre cannot get inside it"
        if balls.release_below > balls.grip_above:
            yield "balls.release_below: must not exceed grip_above"

    def touchables(self) -> list[tuple[Place, float]]:
        basket = self.balls.basket
        return [*((place, self.task.robot.radius) for place in self.balls.places), (basket.centre, basket.radius)]

    def sights(self) -> dict[str, tuple[str, tuple[Place, ...]]]:
        balls = self.balls
        return {"balls": ("balls.places[{}]", balls.places), "basket": ("balls.basket.lights[{}]", balls.basket.lights)}

    def objects(self) -> list[Place]:
        return [*super().objects(), *self.balls.basket.lights]

    def first_object(self, sight: str) -> int:
        return self.count + 1 if sight == "basket" else 0

    def constants(self) -> dict[str, Any]:
        limits = {"grip_above": float(self.balls.grip_above), "release_below": float(self.balls.release_below)}
        return limits | {"count": self.count, "in_order": self.balls.in_order}

    def score(self, ends: Array) -> tuple[Reals, Reals]:
        totals = [ends[count].sum(axis=1, dtype=float) for count in ("picked", "scored")]
        shares = np.column_stack(totals) / (self.count * self.task.trials)
        return shares[:, 1], shares

    def descriptors(self, ends: Array) -> Reals:
        is_held = ends["held"][..., None, None] == np.arange(self.count)[:, None]
        places = np.where(is_held, places_of(ends)[:, :, None], places_of(ends["objects"][..., : self.count]))
        return places.reshape(len(ends), -1)

    def descriptor_bounds(self) -> Bounds:
        return self._arena_bounds(self.task.trials * self.count)

    def draw_fixed(self, axes: Any) -> None:
        disc(axes, self.balls.basket.centre, self.balls.basket.radius, color=LIGHT, alpha=0.35, linewidth=0)
        stars(axes, self.balls.basket.lights, 9)

    def draw(self, axes: Any, state: Any) -> None:
        for index, ball in enumerate(state["objects"][: self.count]):
            if ball["active"] or state["held"] == index:
                place = places_of(ball if ball["active"] else state)
                disc(axes, place, self.balls.radius, color=BALL, zorder=6)
                if self.balls.in_order:
                    axes.annotate(str(index), place, (5, 3), textcoords="offset points", fontsize="small")

    def symbols(self) -> list[Symbol]:
        basket = Symbol("basket", "o", (LIGHT, 0.35), "none")
        return [Symbol("ball", "o", BALL, BALL), basket, Symbol("its lights", "*", LIGHT)]

    def caption(self, earlier: list[Any], state: Any) -> str:
        scored = sum(end["scored"] for end in [*earlier, state])
        return f"{scored:.0f} of {self.count * self.task.trials} balls in all"
