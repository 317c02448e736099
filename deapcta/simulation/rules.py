"""What touching things does. Every engine plays by these rules."""

from deapcta.core.jit import inlined
from deapcta.lanes import Lanes, Record, any_lane, fma, maximum, to_real, where
from deapcta.simulation.records import NEVER

GRIPPER = 2


@inlined
def find_touched(world: Record, robot: Record) -> None:
    for index in range(len(world.reach_squared)):
        thing = robot.objects[index]
        dx, dy = thing.x - robot.x, thing.y - robot.y
        thing.touched = fma(dx, dx, dy * dy) < world.reach_squared[index]


@inlined
def apply_rules(world: Record, robot: Record, running: Lanes) -> None:
    for rules in world.ball_rules:
        handle_balls(rules, robot, running)
    for rules in world.light_rules:
        press_switches(world, rules, robot, running)
    for rules in world.goal_rules:
        robot.finished += where(running, robot.objects[rules.object].touched, 0.0)


@inlined
def handle_balls(rules: Record, robot: Record, running: Lanes) -> None:
    """Pick up the first ball in reach, or drop the one held. A dropped ball is gone."""
    grip, held = robot.outputs[GRIPPER], robot.held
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


@inlined
def press_switches(world: Record, rules: Record, robot: Record, running: Lanes) -> None:
    """Driving onto a lit light presses its switch, which turns others on for good."""
    changed = False
    for index in range(rules.count):
        switch = robot.objects[index]
        presses = running & (switch.touched * switch.active > 0) & (switch.pressed_at < 0)
        if any_lane(presses):
            switch.pressed_at = where(presses, to_real(robot.clock), switch.pressed_at)
            changed = True
    if changed:
        for wire in world.wires:
            light = robot.objects[wire.light]
            light.active = where(robot.objects[wire.switch].pressed_at >= 0, 1.0, light.active)
            light.shown = maximum(light.shown, light.active)
