import math
import sys
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import deapcta
from deapcta.cli.tables import read_rows
from tests.simulation import plain
from tests.simulation.test_kinematic import all_bits, evolved, genomes_for
from tests.toys import ROOT, fingerprint, run, study

bodies = pytest.importorskip("deapcta.simulation.bodies", exc_type=deapcta.DeapctaError)
Box2D = bodies.Box2D


def random_arena(seed):
    """One upright and five slanted walls, so that every arena shares a kernel."""
    rng, balls = np.random.default_rng(seed), deapcta.load_task("balls")
    while True:
        starts = rng.uniform(0, 600, (6, 2))
        ends = starts + rng.uniform(-250, 250, (6, 2))
        ends[0, 0] = starts[0, 0]
        walls = [
            {"start": a, "end": b, "thickness": rng.uniform(1, 30)}
            for a, b in zip(starts.tolist(), ends.tolist(), strict=True)
        ]
        robot = {"radius": rng.uniform(5, 30), "starts": [[*rng.uniform(50, 550, 2), rng.uniform(-180, 180)]]}
        try:
            return balls.changed(
                steps=120, arena={"walls": walls}, robot=robot, balls={"places": rng.uniform(20, 580, (4, 2)).tolist()}
            )
        except ValueError:
            continue


class Sight(Box2D.b2RayCastCallback):
    def __init__(self, boxes):
        super().__init__()
        self.world = Box2D.b2World()
        bodies.add_walls(self.world, boxes, 1)

    def ReportFixture(self, fixture, point, normal, fraction):
        self.fraction = fraction
        return fraction

    def free_share(self, start, end):
        self.fraction = 1.0
        self.world.RayCast(self, start, end)
        return self.fraction


@given(st.integers(0, 10_000))
def test_box2d_confirms_the_kinematic_geometry(seed):
    task = random_arena(seed)
    sight = Sight(task.arena.boxes() + task.arena.borders(50))
    genome = np.array(genomes_for(task, 1, seed)[0])
    genome[-3:] = 5, 4.9, -5  # lively wheels, and no gripping
    genome[110:140] /= 2
    states = deapcta.Simulator(task).watch(genome)[0]

    def overlaps(place, radius):
        disc, here = Box2D.b2CircleShape(radius=radius, pos=place), Box2D.b2Transform()
        here.SetIdentity()
        return any(
            Box2D.b2TestOverlap(fixture.shape, 0, disc, 0, here, here) for fixture in sight.world.bodies[0].fixtures
        )

    for before, after in pairwise(states):
        here, heading = (float(before["x"]), float(before["y"])), math.atan2(before["sin"], before["cos"])
        for sensor, reading in zip(task.robot.sensors[:3], after["inputs"], strict=False):
            angle = heading + math.radians(sensor.angle)
            end = here[0] + 320 * math.cos(angle), here[1] + 320 * math.sin(angle)
            assert reading == pytest.approx(1 - sight.free_share(here, end), abs=2e-4)
        for place, glimpse in zip(task.places("balls") + task.places("basket"), after["glimpses"], strict=True):
            assert glimpse["unshaded"] == (sight.free_share(here, place) == 1)

        turn = float(after["right_wheel"] - after["left_wheel"]) / (2 * task.robot.radius)
        chord = float(after["right_wheel"] + after["left_wheel"]) / 2 * np.sinc(turn / 2 / math.pi)
        wanted = here[0] + chord * math.cos(heading + turn / 2), here[1] + chord * math.sin(heading + turn / 2)
        if math.dist(wanted, (after["x"], after["y"])) < 1e-3:
            assert not overlaps(wanted, task.robot.radius - 0.02)  # a polygon has a skin of 0.01
        else:
            assert overlaps(wanted, task.robot.radius + 0.01)


@pytest.mark.parametrize("name", ["balls", "maze", "lights"])
def test_sensors_and_rules_match_the_plain_version(name):
    task = deapcta.load_task(name).changed(steps=500)
    walls, (x, y, heading) = plain.segments(task), task.robot.starts[0]
    robot = plain.Robot(complex(x, y), math.radians(heading))
    for step, state in enumerate(deapcta.Simulator(task, "box2d").watch(evolved(name)[0])[0]):
        assert plain.sense(task, walls, robot) == pytest.approx(state["inputs"], abs=1e-3), step
        plain.apply_rules(task, robot, state["outputs"], step)
        assert (robot.scored, -1 if robot.held is None else robot.held) == (state["scored"], state["held"])
        robot.place, robot.heading = complex(state["x"], state["y"]), math.atan2(state["sin"], state["cos"])
        robot.plus, robot.minus = state["plus_bumper"], state["minus_bumper"]


def straight_ahead(gripper):
    genome = np.zeros(273)
    genome[-3:] = 5, 5, gripper
    return genome


@pytest.mark.parametrize(("heading", "bumpers"), [(-160, (0, 1)), (160, (1, 0))])
def test_a_robot_slides_along_a_wall_and_feels_it(heading, bumpers):
    task = deapcta.load_task("balls").changed(steps=30, robot={"starts": [[50, 150, heading]]})
    slid, stuck = (deapcta.Simulator(task, engine).watch(straight_ahead(0))[0] for engine in ("box2d", "kinematic"))
    assert slid[-1]["x"] == pytest.approx(33.5, abs=0.5)
    assert abs(slid[-1]["y"] - 150) == pytest.approx(120 * math.sin(math.radians(20)), abs=1)
    assert stuck[-1]["y"] == stuck[10]["y"]
    for states in (slid, stuck):
        assert (states[-1]["plus_bumper"], states[-1]["minus_bumper"]) == bumpers


def test_solid_balls_are_pushed_or_picked_up_on_contact():
    task = deapcta.load_task("balls").changed(steps=30, robot={"starts": [[80, 75, 0]]})
    solid = deapcta.Simulator(task.changed(balls={"solid": True}), "box2d")
    assert deapcta.Simulator(task, "box2d")([straight_ahead(-5)]).descriptors[0, 0] == 150
    assert solid([straight_ahead(-5)]).descriptors[0, 0] > 210
    states = solid.watch(straight_ahead(5))[0]
    assert 20 < 150 - states[np.argmax(states["held"] == 0) - 1]["x"] <= 25.5


def test_batches_give_the_bits_of_single_robots():
    simulator = deapcta.Simulator(deapcta.load_task("balls").changed(steps=100), "box2d")
    genomes = genomes_for("balls", 25)
    together = simulator(genomes)
    for row in (0, 21, 24):
        assert [part[0] for part in all_bits(simulator([genomes[row]]))] == [part[row] for part in all_bits(together)]
    states = simulator.watch(genomes[21])[2]
    activity = np.hstack([states["inputs"], states["outputs"], states["hidden"]])
    assert np.array_equal(together.traces[21].unpack()[:, 2], activity.T > 0.5)


def test_a_champion_of_the_kinematic_engine_still_collects_balls():
    assert deapcta.Simulator("balls", "box2d")(read_rows(ROOT / "tests/data/balls.csv")).performance.mean() >= 3 / 12


def test_a_study_resumes_with_its_engine(tmp_path):
    options = {"task": "maze", "changes": {"steps": 60}, "runs": 1}
    study(tmp_path / "whole", engine="box2d", **options)
    study(tmp_path / "parts", engine="box2d", generations=2, **options)
    assert study(tmp_path / "parts", workers=2, **options).settings.engine == "box2d"
    assert fingerprint(tmp_path / "parts") == fingerprint(tmp_path / "whole")


def test_without_pybox2d_only_this_engine_is_missing():
    script = "import sys, deapcta; sys.modules['Box2D'] = None; S = deapcta.Simulator; S('maze'); S('maze', 'box2d')"
    assert "pip install box2d-py" in run(sys.executable, "-c", script, status=1).stderr


def test_importing_it_survives_warnings_as_errors():
    assert (
        run(sys.executable, "-W", "error", "-c", "import deapcta.simulation.bodies; print('alive')").stdout == "alive\n"
    )


def test_a_bumper_is_pressed_exactly_while_the_robot_is_at_the_wall():
    task = deapcta.load_task("balls").changed(steps=200, arena={"walls": []}, robot={"starts": [[40, 300, 170]]})
    simulator, releases = deapcta.Simulator(task, "box2d"), 0
    for genome in genomes_for(task, 30):
        states = simulator.watch(genome)[0]
        states = states[(abs(states["y"] - 300) < 200) & (states["x"] < 300)]
        is_pressed = states["plus_bumper"] + states["minus_bumper"] > 0
        assert is_pressed[(states["x"] < 33.5 + 0.3) & (states["cos"] < -0.01)].all()
        assert not is_pressed[states["x"] > 33.5 + 0.4].any()
        releases += np.sum(is_pressed[:-1] & (states["x"][1:] > 34))
    assert releases


def split_room(centre, wall_length=44):
    """A robot of radius 0.01 faces a thin slanted wall. The arguments are in radii."""

    def place(x, y):
        return [(centre + x) / 100, (centre + y) / 100]

    wall = {"start": place(-wall_length / 2, -wall_length / 2), "end": place(wall_length / 2, wall_length / 2)}
    return deapcta.load_task("maze").changed(
        arena={"interior": [place(-15, -15), place(15, 15)], "walls": [wall], "wall_thickness": 0},
        robot={"radius": 0.01, "speed": 0.01, "starts": [[*place(-3, 3), -30]]},
        goal={"place": place(5, -5), "radius": None},
    )


def test_walls_hold_at_the_largest_scale_that_is_accepted():
    task = split_room(centre=29_900)
    bodies.check_scale(task)
    scene = bodies.Scene(task, task.arena.boxes() + task.arena.borders(0.02), task.robot.starts[0])
    clearances = []
    for _ in range(60):
        bodies.drive([scene], [math.sqrt(0.75)], [-0.5], 1)
        clearances.append((scene.position.y - scene.position.x) / math.sqrt(2))
    assert min(clearances) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(("centre", "wall_length"), [(1e6, 44), (-1e5, 44), (0, 1e6)])
def test_a_scale_at_which_walls_leak_is_refused(centre, wall_length):
    with pytest.raises(deapcta.DeapctaError, match="within 30,000 robot radii"):
        deapcta.Simulator(split_room(centre, wall_length), "box2d")


@pytest.mark.parametrize("radius", [0.02, 1, 2, 5])
@pytest.mark.parametrize("speed", [0.2, 1, 1.9])
def test_a_solid_ball_is_not_squeezed_through_a_wall(radius, speed):
    task = deapcta.load_task("balls").changed(
        arena={"walls": [{"start": [300, 0], "end": [300, 200], "thickness": 0}]},
        robot={"speed": 20 * speed, "starts": [[250, 100, 0]]},
        balls={"solid": True, "radius": radius, "places": [[290, 100]]},
    )
    scene = bodies.Scene(task, task.arena.boxes(), task.robot.starts[0])
    for _ in range(40):
        bodies.drive([scene], [speed], [0], 1)
    assert scene.robot.position.x < scene.balls[0].position.x < 300 / 20
