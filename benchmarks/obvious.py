"""The yardstick: the task `balls` as anyone would first write it, with pybox2d and NumPy.

Run alone, it prints its robot-steps a second.
"""

import time

import Box2D
import numpy as np

from deapcta import load_task

TASK = load_task("balls")
METRE = 100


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
    balls, lights = ([Box2D.b2Vec2(place) / METRE for place in TASK.places(kind)] for kind in ("balls", "basket"))

    def free(end):
        hit.share = 1.0
        world.RayCast(hit, body.position, end)
        return hit.share

    def sides(points):
        local = [body.GetLocalPoint(point) for point in points]
        return [any(p.x > 0 and p.y * side > 0 for p in local) for side in (1, -1)]

    def seen(things):
        return sides(thing for thing in things if body.GetLocalPoint(thing).x > 0 and free(thing) == 1)

    sensing, acting, feed, keep, back, bias, output_bias = np.split(genome, [110, 140, 150, 160, 260, 270])
    sensing, acting, back = sensing.reshape(11, 10), acting.reshape(10, 3), back.reshape(10, 10)
    hidden, context, carrying, scored, trace = np.zeros(10), np.zeros(10), False, 0, []
    for _ in range(TASK.steps):
        lasers = [1 - free(body.GetWorldPoint(end)) for end in ((2.26, 2.26), (2.26, -2.26), (3.2, 0))]
        bumps = sides(edge.contact.worldManifold.points[0] for edge in body.contacts if edge.contact.touching)
        inputs = np.array([*lasers, *seen(balls), *seen(lights), *bumps, carrying, 1])
        totals = [
            inputs @ sensing + context @ back,
            hidden * feed + context * keep + bias,
            hidden @ acting + output_bias,
        ]
        activity = 1 / (1 + np.exp(-5 * np.concatenate(totals)))
        hidden, context, (left, right, grip) = activity[:10], activity[10:20], activity[20:].tolist()
        trace.append(np.concatenate([inputs[:10], activity[20:], hidden]) > 0.5)
        if carrying and grip < 0.05:
            carrying, scored = False, scored + ((body.position - (1.5, 6)).length < 0.5)
        elif not carrying and grip > 0.5 and (near := [b for b in balls if (b - body.position).length < 0.2]):
            balls, carrying = [ball for ball in balls if ball is not near[0]], True
        body.linearVelocity = body.GetWorldVector((0.04 * (left + right - 1), 0))
        body.angularVelocity = 0.2 * (right - left)
        world.Step(1, 6, 2)
    return scored, np.packbits(trace)


if __name__ == "__main__":
    genomes, began = np.random.default_rng(0).uniform(-5, 5, (10, 273)), time.process_time()
    results = [trial(genome, start) for genome in genomes for start in TASK.robot.starts]
    print(round(len(results) * TASK.steps / (time.process_time() - began)))
