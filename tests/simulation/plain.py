"""The papers' rules the plain, slow way: float64, angles, exp, and walls as four segments."""

import math
from dataclasses import dataclass, field

import numpy as np


def logistic(total):
    return 1 / (1 + np.exp(-5 * np.clip(total, -100, 100)))


def elman_step(genome, inputs, hidden, context, outputs):
    """Returns the new hidden, context and output values."""
    i, h, o = len(inputs), len(hidden), outputs
    to_hidden, to_outputs, feed, keep, back, context_bias, output_bias = np.split(
        np.asarray(genome), np.cumsum([(i + 1) * h, h * o, h, h, h * h, h])
    )
    return (
        logistic(np.append(inputs, 1) @ to_hidden.reshape(i + 1, h) + context @ back.reshape(h, h)),
        logistic(hidden * feed + context * keep + context_bias),
        logistic(hidden @ to_outputs.reshape(h, o) + output_bias),
    )


def graph_step(graph, inputs, hidden, rectified):
    """Returns the new value of every output and hidden neuron."""
    old = (
        {**dict(enumerate([*inputs, 1.0])), **hidden}
        if graph.inputs > len(inputs)
        else {**dict(enumerate(inputs)), **hidden}
    )
    new = {}
    for neuron, bias in graph.biases.items():
        total = sum(weight * old[source] for (source, target), weight in graph.weights.items() if target == neuron)
        new[neuron] = max(math.tanh(5 * total - bias), 0 if rectified else -1)
    return new


def segments(task):
    """The outline of each wall, as complex numbers. Each border is a wall of one segment."""
    (left, top), (right, bottom) = task.arena.interior
    corners = [complex(left, top), complex(right, top), complex(right, bottom), complex(left, bottom)]
    walls = [[(corners[k - 1], corners[k])] for k in range(4)]
    for wall in task.arena.walls:
        a, b = complex(*wall.start), complex(*wall.end)
        side = 0.5j * (b - a) / abs(b - a) * (task.arena.wall_thickness if wall.thickness is None else wall.thickness)
        corners = [a + side, b + side, b - side, a - side]
        walls.append([(corners[k - 1], corners[k]) for k in range(4) if corners[k - 1] != corners[k]])
    return walls


def cross(a, b):
    return a.real * b.imag - a.imag * b.real


def free_share(walls, start, end):
    share = 1.0
    for a, b in (segment for wall in walls for segment in wall):
        if slant := cross(end - start, b - a):
            along_ray, along_wall = cross(a - start, b - a) / slant, cross(a - start, end - start) / slant
            if 0 <= along_wall <= 1 and 0 <= along_ray < share:
                share = along_ray
    return share


def nearest_point(wall, point):
    feet = (a + (b - a) * min(max(((point - a) / (b - a)).real, 0), 1) for a, b in wall)
    return min(feet, key=lambda foot: abs(foot - point))


def bearing(offset, heading):
    return math.degrees(math.remainder(np.angle(offset) - heading, math.tau))


@dataclass
class Robot:
    place: complex
    heading: float
    plus: bool = False
    minus: bool = False
    held: int | None = None
    gone: set = field(default_factory=set)
    scored: int = 0
    pressed: dict = field(default_factory=dict)
    arrived: bool = False


def lit_lights(task, robot):
    switches = task.lights.switches
    return {k for k, switch in enumerate(switches) if switch.lit} | {
        k for p in robot.pressed for k in switches[p].turns_on
    }


def sense(task, walls, robot):
    readings = []
    for sensor in task.robot.sensors:
        if sensor.kind == "laser":
            ray = sensor.range * np.exp(1j * (robot.heading + math.radians(sensor.angle)))
            readings.append(1 - free_share(walls, robot.place, robot.place + ray))
        elif sensor.kind == "slice":
            places = {k: complex(*place) for k, place in enumerate(task.places(sensor.sees))}
            absent = robot.gone if sensor.sees == "balls" else set()
            if sensor.sees == "lights":
                absent = {k for k in places if k not in lit_lights(task, robot) or sensor.light not in (None, k)}
            readings.append(
                any(
                    abs(bearing(place - robot.place, robot.heading + math.radians(sensor.angle))) <= sensor.width / 2
                    and (sensor.through_walls or free_share(walls, robot.place, place) == 1)
                    for k, place in places.items()
                    if k not in absent
                )
            )
        else:
            readings.append(robot.held is not None if sensor.kind == "carrying" else getattr(robot, sensor.side))
    return np.array(readings, float)


def apply_rules(task, robot, outputs, step):
    def near(place, distance):
        return abs(complex(*place) - robot.place) < distance

    if balls := task.balls:
        if robot.held is not None:
            if outputs[2] < balls.release_below:
                in_turn = not balls.in_order or robot.held == robot.scored
                robot.scored += in_turn and near(balls.basket.centre, balls.basket.radius)
                robot.held = None
        elif outputs[2] > balls.grip_above:
            within = [
                k for k, place in enumerate(balls.places) if k not in robot.gone and near(place, task.robot.radius)
            ]
            robot.held = min(within, default=None)
            robot.gone |= set(within[:1])
    elif task.lights:
        for light in lit_lights(task, robot):
            if near(task.lights.switches[light].place, task.lights.radius):
                robot.pressed.setdefault(light, step)
    else:
        robot.arrived = near(task.goal.place, task.robot.radius)


def move(task, walls, robot, outputs):
    left, right = (task.robot.speed * (2 * output - 1) for output in outputs[:2])
    turn = (right - left) / (2 * task.robot.radius)
    chord = (left + right) / 2 * np.sinc(turn / 2 / math.pi)
    place = robot.place + chord * np.exp(1j * (robot.heading + turn / 2))
    robot.heading += turn
    offsets = [nearest_point(wall, place) - place for wall in walls]
    bearings = [bearing(offset, robot.heading) for offset in offsets if abs(offset) <= task.robot.radius]
    robot.plus, robot.minus = any(0 < b < 90 for b in bearings), any(-90 < b <= 0 for b in bearings)
    if not bearings and not robot.arrived:
        robot.place = place
