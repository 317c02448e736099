import math
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import deapcta
from deapcta.cli.tables import read_rows
from deapcta.core.randomness import seeded
from deapcta.core.traces import sampling
from deapcta.simulation import kinematic, stepping
from tests.simulation import plain
from tests.toys import ROOT, run


def genomes_for(task, count, seed=0):
    toolbox = deapcta.make_toolbox(task, seed=seed)
    return toolbox.population(n=count)


def evolved(name):
    return read_rows(ROOT / "tests" / "data" / f"{name}.csv")


def follow(task, genome, states, start):
    """Take each step the plain way from the engine's state, and compare. Returns the plain robot."""
    walls, robot = plain.segments(task), plain.Robot(complex(*start[:2]), math.radians(start[2]))
    hidden = context = np.zeros(task.network.hidden)
    for step, state in enumerate(states):
        assert plain.sense(task, walls, robot) == pytest.approx(state["inputs"], abs=1e-4), step
        if task.network.kind == "elman":
            hidden, context, outputs = plain.elman_step(genome, state["inputs"], hidden, context, task.outputs)
            found = np.concatenate([state["hidden"], state["context"], state["outputs"]])
            assert np.concatenate([hidden, context, outputs]) == pytest.approx(found, abs=1e-4), step
            hidden, context = state["hidden"].astype(float), state["context"].astype(float)
        else:
            outputs = state["outputs"].astype(float)
        plain.apply_rules(task, robot, outputs, step)
        plain.move(task, walls, robot, outputs)
        place, heading = complex(state["x"], state["y"]), complex(state["cos"], state["sin"])
        assert abs(robot.place - place) < 1e-4, step
        assert abs(np.exp(1j * robot.heading) - heading) < 1e-5, step
        assert (robot.scored, robot.arrived) == (state["scored"], state["finished"]), step
        robot.place, robot.heading = place, np.angle(heading)
    return robot


@pytest.mark.parametrize("name", ["maze", "balls", "sequenced", "corner", "lights"])
def test_each_step_of_random_robots_agrees_with_the_plain_version(name):
    task = deapcta.load_task(name).changed(steps=150)
    simulator = deapcta.Simulator(task)
    for genome in genomes_for(task, 5):
        for states, start in zip(simulator.watch(genome), task.robot.starts, strict=True):
            follow(task, genome, states, start)


@pytest.mark.parametrize(
    ("name", "champions"), [("balls", "balls"), ("sequenced", "balls"), ("maze", "maze"), ("lights", "lights")]
)
def test_a_champion_scores_what_the_plain_rules_give(name, champions):
    simulator, genome = deapcta.Simulator(name), evolved(champions)[0]
    task, results = simulator.task, simulator([genome])
    robots = [follow(task, genome, *trial) for trial in zip(simulator.watch(genome), task.robot.starts, strict=True)]
    if task.balls:
        assert sum(len(robot.gone) for robot in robots) > 6
        assert results.performance[0] == sum(robot.scored for robot in robots) / 12
        assert results.subgoals[0, 0] == sum(len(robot.gone) for robot in robots) / 12
    elif task.lights:
        times = [min(-robot.pressed.get(light, task.steps) / task.steps for robot in robots) for light in range(7)]
        assert results.subgoals[0].tolist() == times
        assert results.performance[0] == times[6] > -0.8
        assert results.descriptors[0].tolist() == [time > -1 for time in times]
    else:
        assert robots[0].arrived
        assert results.performance[0] == 1


def test_an_arena_at_the_documented_sizes():
    rng, balls = np.random.default_rng(0), deapcta.load_task("balls")
    corners = [(x, y) for x in range(60, 2300, 100) for y in range(60, 2300, 100)][:500]
    walls = [{"start": corner, "end": (corner + rng.uniform(2, 20, 2)).tolist()} for corner in corners]
    lasers = [{"kind": "laser", "angle": angle, "range": 150} for angle in range(-171, 171, 6)]
    task = balls.changed(
        steps=12,
        arena={"interior": [[0, 0], [2400, 2400]], "walls": walls},
        robot={"starts": [[128, 131, 45]], "sensors": [*lasers, *balls.robot.sensors[3:]]},
        balls={"places": [[120 + 5 * k, 110] for k in range(64)]},
        network={"hidden": 256},
    )
    genome = np.array(genomes_for(task, 1)[0]) / 50
    genome[-3:] = 5
    assert (len(walls), task.inputs) == (500, 64)
    robot = follow(task, genome, deapcta.Simulator(task).watch(genome)[0], task.robot.starts[0])
    assert robot.plus or robot.minus


def test_an_unsolved_maze_scores_by_the_final_distance():
    results = deapcta.Simulator("maze")(genomes_for("maze", 10))
    assert results.performance == pytest.approx(1 - np.hypot(*(results.descriptors - 60).T) / 600)


@pytest.mark.parametrize("name", ["maze", "corner", "lights"])
def test_batches_give_the_traces_and_scores_of_single_steps(name):
    simulator = deapcta.Simulator(name)
    genomes = [*genomes_for(name, 12), evolved("balls" if name == "corner" else name)[0]]
    results = simulator(genomes)
    for row in (0, 5, 12):
        trials, trace = simulator.watch(genomes[row]), results.traces[row]
        bits = trace.unpack()
        for trial, states in enumerate(trials):
            activity = np.hstack([states["inputs"], states["outputs"], states["hidden"][:, : len(trace.marks)]])
            assert np.array_equal(bits[:, trial, : len(states)], activity.T > 0.5)
            assert not bits[:, trial, len(states) :].any()
        ends = np.array([[states[-1] for states in trials]])
        assert np.array_equal(simulator.rules.descriptors(ends)[0], results.descriptors[row])


def all_bits(results):
    return results.performance.tolist(), results.descriptors.tolist(), [t.words.tobytes() for t in results.traces]


@pytest.mark.parametrize("name", ["maze", "corner", "lights"])
def test_skipping_threads_and_order_change_no_bit(name):
    genomes, unhurried = genomes_for(name, 70), deapcta.Simulator(name, threads=1)
    unhurried.engine.skip_repeats = False
    expected = all_bits(unhurried(genomes))
    assert all_bits(deapcta.Simulator(name, threads=2)(genomes)) == expected
    assert tuple(part[::-1] for part in all_bits(deapcta.Simulator(name)(genomes[::-1]))) == expected


def one_step(world, brain, robot):
    stepping.step(world, brain, robot, 0)


@pytest.mark.parametrize("skip_repeats", [False, True])
def test_a_robot_whose_state_repeats_is_not_simulated_to_the_end(skip_repeats, monkeypatch):
    """Run as plain Python, the engine's loop shows each step that it takes."""
    steps, simulator = [], deapcta.Simulator("maze")
    simulator.engine.skip_repeats, compiled = skip_repeats, kinematic.kernel

    def counted(world, brain, robot, tick):
        steps.append(tick)
        compiled(one_step, *blocks)(*blocks)

    def plainly(function, *given):
        blocks[:] = given
        world, robot = (
            SimpleNamespace(steps=simulator.task.steps, has_own_rules=False),
            SimpleNamespace(bits=given[2]["bits"]),
        )
        return lambda _, brain, __, *rest: function(world, brain, robot, *rest)

    blocks = []
    for name, replacement in {"kernel": plainly, "step": counted, "align_stack": lambda: None}.items():
        monkeypatch.setattr(kinematic, name, replacement)
    simulator([np.zeros(simulator.network.genes)])
    assert len(steps) < 200 if skip_repeats else len(steps) >= 2000


@pytest.mark.parametrize(
    ("name", "engine"), [("maze", "kinematic"), ("corner", "kinematic"), ("lights", "kinematic"), ("maze", "box2d")]
)
@pytest.mark.parametrize("every", [1, 7, 64, 96])
def test_samples_are_the_values_at_every_nth_step(name, engine, every):
    if engine == "box2d":
        pytest.importorskip("deapcta.simulation.bodies", exc_type=deapcta.DeapctaError)
    task = deapcta.load_task(name).changed(steps=150 if engine == "box2d" else 700)
    task = task.changed(goal={"place": [75, 470]}) if task.goal else task  # so that some trials end early
    simulator, genomes = deapcta.Simulator(task, engine), genomes_for(name, 20)
    with sampling(every):
        traces = simulator(genomes).traces
    for genome, trace in zip(genomes, traces, strict=True):
        for samples, states in zip(trace.samples, simulator.watch(genome), strict=True):
            expected = np.hstack([states["inputs"], states["outputs"], states["hidden"]])[::every, : samples.shape[1]]
            assert np.array_equal(samples[: len(expected)], expected)
            assert not samples[len(expected) :].any()


DIGEST = """
import hashlib, deapcta
toolbox = deapcta.make_toolbox("corner", "cta", seed=3)
population, logbook = deapcta.eaDiversity(toolbox.population(n=12), toolbox, 6)
parts = [bytes(one) + one.outcome.trace.words.tobytes() + repr(one.fitness.values).encode() for one in population]
print(hashlib.sha256(b"".join(parts)).hexdigest()[:16])
"""


@pytest.mark.parametrize(
    "setting",
    [
        {},
        {"DEAPCTA_LANES": "16"},
        {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4"},
    ],
    ids=["native", "wider", "no vector extensions"],
)
def test_a_run_has_the_same_bits_on_every_machine(setting, monkeypatch):
    """If this digest changes, stored champions no longer replay."""
    for name, value in setting.items():
        monkeypatch.setenv(name, value)
    assert run(sys.executable, "-c", DIGEST).stdout.strip() == "053eb2247b605749"


def test_noise_follows_the_seed_alone():
    quiet = deapcta.load_task("maze").changed(steps=200)
    simulator = deapcta.Simulator(quiet.changed(robot={"sensor_noise": 0.1, "motor_noise": 0.2}))
    genome = evolved("maze")[0]
    ends = simulator([genome] * 3, seeds=[1, 2, 1]).descriptors.tolist()
    assert ends[0] == ends[2] != ends[1] != deapcta.Simulator(quiet)([genome]).descriptors[0].tolist()
    states = simulator.watch(genome, seed=1)[0]
    errors = states["inputs"][:, 3:] - states["inputs"][:, 3:].round()
    assert 0.09 < abs(errors).max() <= 0.1 + 1e-6
    assert abs(errors.mean()) < 0.01
    assert [states[-1]["x"], states[-1]["y"]] == ends[0]


@pytest.mark.parametrize(
    ("genome", "message"),
    [([0.0] * 141, "141 genes"), ([math.nan] * 142, "gene 1 of genome 1 is nan"), ([1e300] * 142, "not a usable")],
)
def test_bad_genomes_are_refused(genome, message):
    with pytest.raises(deapcta.DeapctaError, match=message):
        deapcta.Simulator("maze")([genome])


def test_solid_balls_are_refused():
    with pytest.raises(deapcta.DeapctaError, match="box2d"):
        deapcta.Simulator(deapcta.load_task("balls").changed(balls={"solid": True}))


def test_a_graph_runs_alike_beside_a_much_larger_one():
    simulator, (small,) = deapcta.Simulator("lights"), genomes_for("lights", 1)
    with seeded(1):
        large = deapcta.initGraph(15, 2, neurons=(60, 60), connections=(200, 200))
    assert [part[0] for part in all_bits(simulator([small, large]))] == [
        part[0] for part in all_bits(simulator([small]))
    ]
