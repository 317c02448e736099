"""Press switches that turn on other lights, as in the 2009 paper."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from deapcta.core.bounds import Bounds
from deapcta.core.jit import inlined
from deapcta.core.types import Array, Reals
from deapcta.lanes import Lanes, Record, any_lane, maximum, to_real, where
from deapcta.worlds.geometry import Point as Place
from deapcta.worlds.rules import HOOKS, LIGHT, WALL, Hooks, Rules, Symbol, disc
from deapcta.worlds.sections import MAX_OBJECTS, Length, Point, Section


class Switch(Section):
    place: Point
    turns_on: tuple[Annotated[int, Field(ge=0)], ...] = ()
    lit: bool = False


class Lights(Section):
    switches: Annotated[tuple[Switch, ...], Field(min_length=1, max_length=MAX_OBJECTS)]
    radius: Length
    merge: Literal["all", "any"] = "all"
    unlit_seen: bool = False

    def rules(self, task: Any) -> Rules:
        return LightRules(task)


@inlined
def press_switches(world: Record, robot: Record, running: Lanes) -> None:
    """Driving onto a lit light presses its switch, which turns others on for good."""
    changed = False
    for switch in robot.objects:
        presses = running & (switch.touched * switch.active > 0) & (switch.pressed_at < 0)
        if any_lane(presses):
            switch.pressed_at = where(presses, to_real(robot.clock), switch.pressed_at)
            changed = True
    if changed:
        for wire in world.rules.wires:
            light = robot.objects[wire[1]]
            light.active = where(robot.objects[wire[0]].pressed_at >= 0, 1.0, light.active)
            light.shown = maximum(light.shown, light.active)


HOOKS["lights"] = Hooks(act=press_switches)


class LightRules(Rules):
    key, floor, ceiling, last_scored = "lights", -1.0, 0, "objects"

    def __init__(self, task: Any) -> None:
        super().__init__(task)
        self.lights, self.switches = task.lights, task.lights.switches
        self.subgoals = tuple(f"light_{index}" for index in range(len(self.switches)))
        self.wires = [(index, light) for index, switch in enumerate(self.switches) for light in switch.turns_on]

    def faults(self) -> Iterator[str]:
        for index, light in self.wires:
            if light >= len(self.switches):
                yield f"lights.switches[{index}].turns_on: lights are numbered from 0 to {len(self.switches) - 1}"
        lit = {index for index, switch in enumerate(self.switches) if switch.lit}
        while more := {light for index, light in self.wires if index in lit} - lit:
            lit |= more
        if len(self.switches) - 1 not in lit:
            yield "lights.switches: no chain of turns_on leads from a light with lit = true to the last one"

    def touchables(self) -> list[tuple[Place, float]]:
        return [(switch.place, self.lights.radius) for switch in self.switches]

    def sights(self) -> dict[str, tuple[str, tuple[Place, ...]]]:
        return {"lights": ("lights.switches[{}].place", tuple(self.objects()))}

    def constants(self) -> dict[str, Any]:
        return {"wires": np.array(self.wires or [(0, 0)])}  # a switch that turns on its own light changes nothing

    def start(self, robots: Array) -> None:
        objects = robots["objects"]
        objects["active"] = [switch.lit for switch in self.switches]
        objects["shown"] = True if self.lights.unlit_seen else objects["active"]

    def score(self, ends: Array) -> tuple[Reals, Reals]:
        pressed_at, steps = ends["objects"]["pressed_at"].astype(float), self.task.steps
        times = -np.where(pressed_at >= 0, pressed_at, steps).max(axis=1) / steps
        return times[:, -1], times

    def descriptors(self, ends: Array) -> Reals:
        pressed = ends["objects"]["pressed_at"] >= 0
        return (pressed.all(axis=1) if self.lights.merge == "all" else pressed.any(axis=1)).astype(float)

    def descriptor_bounds(self) -> Bounds:
        return Bounds.checked(0, 1, len(self.switches))

    def until_decided(self, states: Array) -> Array:
        return states[: 1 + (states["objects"]["pressed_at"][:, -1] < 0).sum()]

    def draw_fixed(self, axes: Any) -> None:
        for index, switch in enumerate(self.switches):
            disc(axes, switch.place, self.lights.radius, facecolor=LIGHT if switch.lit else "white", edgecolor=WALL)
            axes.text(*switch.place, str(index), ha="center", va="center_baseline", fontsize="x-small", zorder=6)
        arrow = {"arrowstyle": "->", "color": "0.75", "shrinkA": 9, "shrinkB": 9, "linewidth": 0.8}
        for index, light in self.wires:
            axes.annotate("", self.switches[light].place, self.switches[index].place, arrowprops=arrow, zorder=0)

    def draw(self, axes: Any, state: Any) -> None:
        for light in state["objects"][state["objects"]["active"] > 0]:
            disc(axes, (light["x"], light["y"]), 1.2 * self.lights.radius, color=LIGHT, fill=False, linewidth=3)

    def symbols(self) -> list[Symbol]:
        return [
            Symbol("lit", "o", "none", LIGHT),
            Symbol("turns on", r"$\rightarrow$", "0.6", "0.6"),
            Symbol(f"the goal is light {len(self.switches) - 1}", "", "none"),
        ]

    def caption(self, earlier: list[Any], state: Any) -> str:
        pressed = state["objects"]["pressed_at"] >= 0
        return "at the last light" if pressed[-1] else f"switches pressed: {pressed.sum()}"
