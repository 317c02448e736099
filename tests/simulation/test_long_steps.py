"""A robot whose step is longer than its radius, and shorter than its diameter."""

import cmath
from importlib.util import find_spec

import numpy as np
import pytest

import deapcta
from tests.simulation.test_kinematic import genomes_for

RADIUS, SPEED = 3, 5.9
each_engine = pytest.mark.parametrize("engine", ["kinematic", "box2d"] if find_spec("Box2D") else ["kinematic"])


def room(starts, gap=0.0):
    """A thin wall runs down the room, with a gap at y = 500."""
    ends = [(0, 500 - gap / 2), (500 + gap / 2, 1000)]
    return deapcta.Task(
        steps=20,
        arena={
            "interior": [[0, 0], [1000, 1000]],
            "walls": [{"start": [500, top], "end": [500, bottom]} for top, bottom in ends],
        },
        robot={
            "radius": RADIUS,
            "speed": SPEED,
            "starts": starts,
            "sensors": [{"kind": "bumper", "side": side} for side in ("plus", "minus")],
        },
        network={"hidden": 1},
        goal={"place": [990, 10], "scale": 1000},
    )


def drive(task, engine, left=5, right=5):
    """The states of a robot whose wheels have only these biases."""
    genome = np.zeros(len(genomes_for(task, 1)[0]))
    genome[-2:] = left, right
    return deapcta.Simulator(task, engine).watch(genome)


@each_engine
@pytest.mark.parametrize("biases", [(5, 5), (-5, 5), (5, -5), (0, 5), (0.3, -0.1), (-5, -0.2)])
def test_it_follows_the_exact_arc(engine, biases):
    place, heading = 200 + 200j, 0
    for state in drive(room([[200, 200, 0]]), engine, *biases)[0]:
        left, right = float(state["left_wheel"]), float(state["right_wheel"])
        turn = (right - left) / (2 * RADIUS)
        place += (left + right) / 2 * np.sinc(turn / 2 / np.pi) * cmath.exp(1j * (heading + turn / 2))
        heading += turn
        assert complex(state["x"], state["y"]) == pytest.approx(place, abs=2e-3)
        assert complex(state["cos"], state["sin"]) == pytest.approx(cmath.exp(1j * heading), abs=1e-4)


STARTS = np.linspace(480, 480 + SPEED, 24).tolist()


@each_engine
def test_it_stops_at_a_thin_wall_and_feels_it_in_front(engine):
    for states in drive(room([[x, 300, -10] for x in STARTS]), engine):
        assert 500 - RADIUS - SPEED < states["x"].max() < 500 - RADIUS + 0.05
        assert (states[-1]["plus_bumper"], states[-1]["minus_bumper"]) == (1, 0)


@each_engine
@pytest.mark.parametrize(("gap", "passes"), [(0.7 * RADIUS, False), (1.9 * RADIUS, False), (2.1 * RADIUS, True)])
def test_it_passes_only_a_gap_that_it_fits(engine, gap, passes):
    trials = drive(room([[x, 500, 0] for x in STARTS], gap), engine)
    assert {bool(states[-1]["x"] > 500) for states in trials} == {passes}


def test_batches_end_where_single_robots_do():
    task = room([[490, 495, 0], [496, 300, 40]], gap=8)
    simulator, genomes = deapcta.Simulator(task), genomes_for(task, 20)
    ends = [[states[-1][axis] for states in simulator.watch(genome) for axis in "xy"] for genome in genomes]
    assert np.array_equal(simulator(genomes).descriptors, ends)
