"""An animation of a robot, beside a raster of its neurons."""

from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
from matplotlib.artist import Artist
from matplotlib.collections import LineCollection
from matplotlib.patches import Rectangle, Wedge
from PIL import Image

from deapcta.reports.arena import draw_curves, draw_key
from deapcta.reports.style import colour, new_figure
from deapcta.tasks.schema import AnyTask
from deapcta.worlds.arena import Laser, Slice
from deapcta.worlds.drawing import DOOR, draw_fixed, draw_robot, draw_state
from deapcta.worlds.rules import BALL, LIGHT, Symbol

MARK = "deapcta replay"
MILLISECONDS_A_FRAME = 50
MOST_NAMED_ROWS = 40
RASTER_COLUMNS = 600


def write_animation(file: BinaryIO, task: AnyTask, trials: list[Any], hidden: int, title: str, frames: int) -> None:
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


def _covering(axes: Any, step: int) -> Artist:
    """Hides what comes after a step."""
    return axes.axvspan(step, axes.get_xlim()[1], color="white", linewidth=0)


class Stage:
    """One trial. What never moves is drawn once."""

    def __init__(self, task: AnyTask, trials: list[Any], trial: int, hidden: int, title: str) -> None:
        self.task, self.trial, self.states = task, trial, trials[trial]
        self.earlier = [states[-1] for states in trials[:trial]]
        self.figure = new_figure(9.6, 5.2, dpi=90)
        self.arena, self.raster = self.figure.subplots(1, 2, width_ratios=[1, 1.1])
        self.figure.suptitle(title, fontsize="medium")
        self.arena.set_title(" ", fontsize="small")
        if task.rules.has_drawing:
            draw_fixed(self.arena, task)
            for artist in self._scene(0):  # a world sets its limits as it draws
                artist.remove()
            self.arena.set_autoscale_on(False)
        else:
            draw_curves(self.arena, task, [self.states])
        self._draw_raster(hidden)
        sensing = {Laser: Symbol("laser", "_", "none", "0.55"), Slice: Symbol("in sight", "v", (LIGHT, 0.4), "none")}
        kinds = set(map(type, task.robot.sensors if task.robot else ()))
        draw_key(self.figure, task, [mark for kind, mark in sensing.items() if kind in kinds])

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
                low = -1 if columns.min() < -0.5 and self.task.rules.can_fail else 0  # a world's inputs have a sign
                self.raster.imshow(
                    columns, tint, extent=place, vmin=low, vmax=1.15, aspect="auto", interpolation="nearest"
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
        names = (
            [*task.input_names, *map(str, range(hidden)), *task.rules.output_names] if row <= MOST_NAMED_ROWS else []
        )
        self.raster.set_yticks(np.arange(len(names)) + 0.5, names, fontsize="x-small")
        self.raster.set(xlim=(0, len(states)), ylim=(row, 0), xlabel="Step")
        self.raster.set_title("Each row is a neuron: darker is more active", fontsize="small")
        self.raster.tick_params(axis="y", length=0)

    def _moving_parts(self, step: int) -> Iterator[Artist]:
        task, arena = self.task, self.arena
        yield from self._scene(step) if task.rules.has_drawing else [_covering(arena, step + 1)]
        caption = f"trial {self.trial + 1} of {task.trials}, step {step + 1}"
        caption += f", {task.rules.caption(self.earlier, self.states[step])}"
        yield arena.text(0.5, 1.015, caption, transform=arena.transAxes, ha="center", fontsize="small")
        yield _covering(self.raster, step + 1)

    def _scene(self, step: int) -> list[Artist]:
        """Draws all that moves, and returns it from the back to the front."""
        arena, task, before = self.arena, self.task, set(self.arena.get_children())
        draw_state(arena, task, self.states[step])
        if (path := task.rules.path(self.states[: step + 1])) is not None:
            arena.plot(*path.T, color=colour(self.trial), linewidth=1, alpha=0.7)
        if task.robot:
            self._draw_sensors(task.robot, step)
            draw_robot(arena, task, self.states[step], colour(self.trial))
        return sorted((artist for artist in arena.get_children() if artist not in before), key=Artist.get_zorder)

    def _draw_sensors(self, robot: Any, step: int) -> None:
        state = self.states[step]
        here, heading = np.array([state["x"], state["y"]]), np.arctan2(state["sin"], state["cos"])
        # A pose is sensed at the start of the next step.
        readings, rays = self.states[min(step + 1, len(self.states) - 1)]["inputs"], []
        for sensor, reading in zip(robot.sensors, readings, strict=False):
            if isinstance(sensor, Laser):
                bearing = heading + np.radians(sensor.angle)
                rays.append([here, here + np.array([np.cos(bearing), np.sin(bearing)]) * sensor.range * (1 - reading)])
            elif isinstance(sensor, Slice) and reading > 0.5:
                middle, glow = np.degrees(heading) + sensor.angle, BALL if sensor.sees == "balls" else LIGHT
                edges = middle - sensor.width / 2, middle + sensor.width / 2
                self.arena.add_patch(Wedge(tuple(here), 2.4 * robot.radius, *edges, color=glow, alpha=0.3, linewidth=0))
        self.arena.add_collection(LineCollection(rays, color="0.55", linewidth=0.7), autolim=False)

    def _swatches(self) -> Iterator[Artist]:
        """Colours that the palette must have, although its one frame may lack them."""
        for index, tint in enumerate([BALL, LIGHT, DOOR, *map(colour, range(min(self.task.trials, 10)))]):
            for row, alpha in enumerate((1, 0.7, 0.3)):
                patch = Rectangle(
                    (index / 14, row / 14), 0.07, 0.07, color=tint, alpha=alpha, transform=self.raster.transAxes
                )
                yield self.raster.add_patch(patch)
