"""The yardstick: the task `balls` as anyone would first write it, with pybox2d and NumPy.

Run alone, it prints its robot-steps a second.
"""

import math
import time

import Box2D
import numpy as np

from deapcta import load_task

TASK = load_task("balls")
METRE = 100
LASER_ENDS = (2.26, 2.26), (2.26, -2.26), (3.2, 0)


class NearestHit(Box2D.b2RayCastCallback):
    def ReportFixture(self, fixture, point, normal, fraction):
        self.share = fraction
        return fraction


def trial(genome, start):
    world, hit = Box2D.b2World(gravity=(0, 0), doSleep=False), NearestHit()
    for box in TASK.arena.boxes() + TASK.arena.borders(20):
        world.CreateStaticBody().CreatePolygonFixture(vertices=(np.array(box.corners()) / METRE).tolist())
    body = world.CreateDynamicBody(position=(start[0] / METRE, start[1] / METRE), angle=np.radians(start[2]))
    body.CreateCircleFixture(radius=0.2, density=1, friction=0)
    balls, lights = ([(a / METRE, b / METRE) for a, b in TASK.places(kind)] for kind in ("balls", "basket"))

    def free(end):
        hit.share = 1.0
        world.RayCast(hit, (x, y), end)
        return hit.share

    def sides(points, can_hide):
        found = [0, 0]
        for a, b in points:
            if (a - x) * cos + (b - y) * sin > 0 and (not can_hide or free((a, b)) == 1):
                found[(b - y) * cos <= (a - x) * sin] = 1
        return found

    sensing, acting, feed, keep, back, bias, output_bias = np.split(genome, [110, 140, 150, 160, 260, 270])
    sensing, acting, back = sensing.reshape(11, 10), acting.reshape(10, 3), back.reshape(10, 10)
    hidden, context, carrying, scored, trace = np.zeros(10), np.zeros(10), False, 0, []
    for _ in range(TASK.steps):
        (x, y), cos, sin = body.position.tuple, math.cos(body.angle), math.sin(body.angle)
        lasers = [1 - free((x + a * cos - b * sin, y + a * sin + b * cos)) for a, b in LASER_ENDS]
        bumps = sides([edge.contact.worldManifold.points[0] for edge in body.contacts if edge.contact.touching], False)
        inputs = np.array([*lasers, *sides(balls, True), *sides(lights, True), *bumps, carrying, 1])
        totals = [
            inputs @ sensing + context @ back,
            hidden * feed + context * keep + bias,
            hidden @ acting + output_bias,
        ]
        activity = 1 / (1 + np.exp(-5 * np.concatenate(totals)))
        hidden, context, (left, right, grip) = activity[:10], activity[10:20], activity[20:].tolist()
        trace.append(np.concatenate([inputs[:10], activity[20:], hidden]) > 0.5)
        if carrying and grip < 0.05:
            carrying, scored = False, scored + (math.dist((x, y), (1.5, 6)) < 0.5)
        elif not carrying and grip > 0.5 and (near := [b for b in balls if math.dist(b, (x, y)) < 0.2]):
            balls, carrying = [ball for ball in balls if ball is not near[0]], True
        body.linearVelocity = 0.04 * (left + right - 1) * cos, 0.04 * (left + right - 1) * sin
        body.angularVelocity = 0.2 * (right - left)
        world.Step(1, 6, 2)
    return scored, np.packbits(trace)


if __name__ == "__main__":
    genomes, began = np.random.default_rng(0).uniform(-5, 5, (10, 273)), time.process_time()
    results = [trial(genome, start) for genome in genomes for start in TASK.robot.starts]
    print(round(len(results) * TASK.steps / (time.process_time() - began)))
