"""The parts of a step that all engines share: the robot's inputs, the network and its trace, and the wheels."""

from deapcta.core.jit import inlined
from deapcta.lanes import Lanes, Record, fma, maximum, minimum, sqrt, to_real, where
from deapcta.networks.controller import hidden_in_use, update

STEPS_PER_BURST = 32  # a neuron's bits for this many steps fill one 32-bit field


@inlined
def turned(cos: Lanes, sin: Lanes, by_cos: Lanes, by_sin: Lanes) -> tuple[Lanes, Lanes]:
    return fma(cos, by_cos, -(sin * by_sin)), fma(sin, by_cos, cos * by_sin)


@inlined
def glimpse_objects(world: Record, robot: Record) -> None:
    """Find the offset to each object that a slice watches. The engine then says which are hidden."""
    for index in range(len(world.sightings)):
        thing, glimpse = robot.objects[world.sightings[index].object], robot.glimpses[index]
        glimpse.dx, glimpse.dy = thing.x - robot.x, thing.y - robot.y
        glimpse.distance = sqrt(fma(glimpse.dx, glimpse.dx, glimpse.dy * glimpse.dy))
        glimpse.clear = thing.shown


@inlined
def find_touched(world: Record, robot: Record) -> None:
    for index in range(len(world.reach_squared)):
        thing = robot.objects[index]
        dx, dy = thing.x - robot.x, thing.y - robot.y
        thing.touched = fma(dx, dx, dy * dy) < world.reach_squared[index]


@inlined
def in_slice(sensor: Record, cos: Lanes, sin: Lanes, glimpse: Record) -> Lanes:
    """Whether an object lies within the angle of a sensor that points along (cos, sin)."""
    return fma(cos, glimpse.dx, sin * glimpse.dy) >= sensor.edge * glimpse.distance


@inlined
def fill_inputs(world: Record, robot: Record) -> None:
    """Each of the robot's sensors but the lasers, which the engine has written."""
    for sensor in world.slices:
        cos, sin = turned(robot.cos, robot.sin, sensor.cos, sensor.sin)
        seen = 0.0
        for index in range(sensor.first, sensor.last):
            glimpse = robot.glimpses[index]
            seen = maximum(seen, where(in_slice(sensor, cos, sin, glimpse), glimpse.clear, 0.0))
        robot.inputs[sensor.input] = seen
    for index in world.plus_bumper_inputs:
        robot.inputs[index] = robot.plus_bumper
    for index in world.minus_bumper_inputs:
        robot.inputs[index] = robot.minus_bumper
    for index in world.carrying_inputs:
        robot.inputs[index] = robot.held >= 0
    if world.noisy:
        for index in range(world.sensors):
            robot.inputs[index] = fma(world.sensor_noise, draw_noise(robot), robot.inputs[index])


@inlined
def draw_noise(robot: Record) -> Lanes:
    """Uniform in [−1, 1], from the 32-bit congruential generator of Numerical Recipes."""
    robot.noise = robot.noise * 1664525 + 1013904223
    return to_real(robot.noise) * (1 / (1 << 31))


@inlined
def record_layer(world: Record, layer: Record, count: int, bits: Record, first: int, bit: Lanes) -> None:
    for index in range(count):
        bits[first + index] |= bit & all_ones(layer[index] > world.threshold)


@inlined
def all_ones(condition: Lanes) -> Lanes:
    return where(condition, -1, 0)


@inlined
def is_running(world: Record, robot: Record) -> Lanes:
    return (to_real(robot.clock) < world.steps) & (robot.finished == 0)


@inlined
def think(world: Record, brain: Record, robot: Record, tick: int, running: Lanes) -> None:
    """Update the network, and record it as step `tick` of a burst."""
    update(brain, robot)
    bit, inputs, outputs = where(running, 1 << tick, 0), len(robot.inputs), len(robot.outputs)
    for index in range(inputs):
        robot.bits[index] |= bit & all_ones(robot.inputs[index] > world.input_thresholds[index])
    record_layer(world, robot.outputs, outputs, robot.bits, inputs, bit)
    record_layer(world, robot.hidden, hidden_in_use(brain, robot), robot.bits, inputs + outputs, bit)


@inlined
def set_wheels(world: Record, robot: Record) -> None:
    left, right = fma(2.0, robot.outputs[0], -1.0), fma(2.0, robot.outputs[1], -1.0)
    if world.noisy:
        left = within_one(fma(world.motor_noise, draw_noise(robot), left))
        right = within_one(fma(world.motor_noise, draw_noise(robot), right))
    robot.left_wheel, robot.right_wheel = world.speed * left, world.speed * right


@inlined
def within_one(value: Lanes) -> Lanes:
    return minimum(maximum(value, -1.0), 1.0)
