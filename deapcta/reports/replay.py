"""An animation of a robot, beside a raster of its neurons."""

from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
from matplotlib.artist import Artist
from matplotlib.collections import LineCollection
from matplotlib.patches import Circle, Rectangle, Wedge
from PIL import Image

from deapcta.reports.arena import BALL, LIGHT, WALL, draw_arena, draw_key, symbol
from deapcta.reports.style import colour, new_figure
from deapcta.reports.wiring import input_names, output_names
from deapcta.studies.results import path_of
from deapcta.tasks.schema import Laser, Slice, Task

MARK = "deapcta replay"
MILLISECONDS_A_FRAME = 50
MOST_NAMED_ROWS = 40
RASTER_COLUMNS = 600


def write_animation(file: BinaryIO, task: Task, trials: list[Any], hidden: int, title: str, frames: int) -> None:
    """Write a GIF of about `frames` frames. `trials` is what `Simulator.watch` returns."""
    stride = -(-sum(map(len, trials)) // frames)
    pictures = (
        picture
        for trial, states in enumerate(trials)
        for picture in Stage(task, trials, trial, hidden, title).pictures(
            [*range(0, len(states) - 1, stride), len(states) - 1]
        )
    )
    # One palette, from a frame in full swing, keeps the colours steady and the file small.
    palette = next(Stage(task, trials, 0, hidden, title).pictures([len(trials[0]) // 2], swatches=True))
    palette = palette.quantize(128, Image.Quantize.MAXCOVERAGE)
    first, *rest = (picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in pictures)
    first.save(file, "GIF", save_all=True, append_images=rest, duration=MILLISECONDS_A_FRAME, loop=0, comment=MARK)


class Stage:
    """One trial. What never moves is drawn once."""

    def __init__(self, task: Task, trials: list[Any], trial: int, hidden: int, title: str) -> None:
        self.task, self.trial, self.states = task, trial, trials[trial]
        self.scored_before = sum(states["scored"][-1] for states in trials[:trial])
        self.figure = new_figure(9.6, 5.2, dpi=90)
        self.arena, self.raster = self.figure.subplots(1, 2, width_ratios=[1, 1.1])
        self.figure.suptitle(title, fontsize="medium")
        self.arena.set_title(" ", fontsize="small")
        draw_arena(self.arena, task, with_balls=False)
        self._draw_raster(hidden)
        sensing = {Laser: symbol("laser", "_", "none", "0.55"), Slice: symbol("in sight", "v", (LIGHT, 0.4), "none")}
        symbols = [mark for kind, mark in sensing.items() if kind in map(type, task.robot.sensors)]
        lit = symbol("lit", "o", "none", LIGHT, markeredgewidth=2)
        draw_key(self.figure, task, symbols + [lit] * bool(task.lights))

    def pictures(self, steps: list[int], swatches: bool = False) -> Iterator[Image.Image]:
        canvas: Any = self.figure.canvas
        canvas.draw()
        background = canvas.copy_from_bbox(self.figure.bbox)
        for step in steps:
            canvas.restore_region(background)
            for artist in [*self._moving_parts(step), *(self._swatches() if swatches else ())]:
                self.figure.draw_artist(artist)
                artist.remove()
            yield Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")

    def _draw_raster(self, hidden: int) -> None:
        states, task = self.states, self.task
        layers = {"inputs": states["inputs"], "hidden": states["hidden"][:, :hidden], "outputs": states["outputs"]}
        row = 0
        for tint, (name, layer) in zip(("Blues", "Purples", "Oranges"), layers.items(), strict=True):
            rows = layer.shape[1]
            if rows:
                columns = layer[:: -(-len(layer) // RASTER_COLUMNS)].T
                place = (0, len(states), row + rows, row)
                self.raster.imshow(
                    columns, tint, extent=place, vmin=0, vmax=1.15, aspect="auto", interpolation="nearest"
                )
                self.raster.text(
                    1.01,
                    row + rows / 2,
                    name,
                    transform=self.raster.get_yaxis_transform(),
                    rotation=-90,
                    va="center",
                    fontsize="small",
                )
            row += rows
        names = [*input_names(task), *map(str, range(hidden)), *output_names(task)] if row <= MOST_NAMED_ROWS else []
        self.raster.set_yticks(np.arange(len(names)) + 0.5, names, fontsize="x-small")
        self.raster.set(xlim=(0, len(states)), ylim=(row, 0), xlabel="Step")
        self.raster.set_title("Each row is a neuron: darker is more active", fontsize="small")
        self.raster.tick_params(axis="y", length=0)

    def _moving_parts(self, step: int) -> Iterator[Artist]:
        arena, task, state = self.arena, self.task, self.states[step]
        here, heading = np.array([state["x"], state["y"]]), np.arctan2(state["sin"], state["cos"])
        tint, radius = colour(self.trial), task.robot.radius
        yield from arena.plot(*path_of(self.states[: step + 1]).T, color=tint, linewidth=1, alpha=0.7)

        # A pose is sensed at the start of the next step.
        readings, rays = self.states[min(step + 1, len(self.states) - 1)]["inputs"], []
        for sensor, reading in zip(task.robot.sensors, readings, strict=True):
            if isinstance(sensor, Laser):
                bearing = heading + np.radians(sensor.angle)
                rays.append([here, here + np.array([np.cos(bearing), np.sin(bearing)]) * sensor.range * (1 - reading)])
            elif isinstance(sensor, Slice) and reading > 0.5:
                middle, glow = np.degrees(heading) + sensor.angle, BALL if sensor.sees == "balls" else LIGHT
                edges = middle - sensor.width / 2, middle + sensor.width / 2
                yield arena.add_patch(Wedge(tuple(here), 2.4 * radius, *edges, color=glow, alpha=0.3, linewidth=0))
        yield arena.add_collection(LineCollection(rays, color="0.55", linewidth=0.7), autolim=False)

        yield arena.add_patch(Circle(tuple(here), radius, facecolor=tint, edgecolor=WALL))
        yield from arena.plot(
            *np.transpose([here, here + radius * np.array([state["cos"], state["sin"]])]), color="white"
        )
        yield from self._objects(state, here)
        yield arena.text(0.5, 1.015, self._caption(step), transform=arena.transAxes, ha="center", fontsize="small")
        yield self.raster.add_patch(
            Rectangle((step + 1, 0), len(self.states), self.raster.get_ylim()[0], color="white", linewidth=0)
        )

    def _objects(self, state: Any, here: Any) -> Iterator[Artist]:
        things = state["objects"]
        if balls := self.task.balls:
            places = [(ball["x"], ball["y"]) for ball in things[: len(balls.places)] if ball["active"]]
            for place in places + [tuple(here)] * int(state["held"] >= 0):
                yield self.arena.add_patch(Circle(place, balls.radius, color=BALL))
        if lights := self.task.lights:
            for light in things[things["active"] > 0]:
                ring = {"color": LIGHT, "fill": False, "linewidth": 3}
                yield self.arena.add_patch(Circle((light["x"], light["y"]), 1.2 * lights.radius, **ring))

    def _caption(self, step: int) -> str:
        task, state = self.task, self.states[step]
        if task.balls:
            score = f"{self.scored_before + state['scored']:.0f} of {len(task.balls.places) * task.trials} balls in all"
        elif task.goal:
            distance = np.hypot(state["x"] - task.goal.place[0], state["y"] - task.goal.place[1])
            score = "at the goal" if state["finished"] else f"{distance:.0f} from the goal"
        else:
            pressed = state["objects"]["pressed_at"] >= 0
            score = "at the last light" if pressed[-1] else f"switches pressed: {pressed.sum()}"
        return f"trial {self.trial + 1} of {task.trials}, step {step + 1}, {score}"

    def _swatches(self) -> Iterator[Artist]:
        """Colours that the palette must have, although its one frame may lack them."""
        for index, tint in enumerate([BALL, LIGHT, *map(colour, range(min(self.task.trials, 10)))]):
            for row, alpha in enumerate((1, 0.7, 0.3)):
                patch = Rectangle(
                    (index / 14, row / 14), 0.07, 0.07, color=tint, alpha=alpha, transform=self.raster.transAxes
                )
                yield self.raster.add_patch(patch)
