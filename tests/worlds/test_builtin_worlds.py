import itertools

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

import deapcta
from deapcta.tasks.loading import WORLDS

GYMNASIUM = {
    "mountain-car": ("MountainCar-v0", ["position", "velocity"]),
    "acrobot": ("Acrobot-v1", ["shoulder", "elbow", "shoulder_speed", "elbow_speed"]),
}


def genomes_for(simulator, count):
    return np.random.default_rng(0).uniform(-2, 2, (count, simulator.network.genes))


@pytest.mark.parametrize("name", [name for name in WORLDS if name not in ("kheperax-pointmaze", "kheperax-snake")])
def test_compiled_and_plain_python_give_the_same_bits(name):
    task = deapcta.load_task(name).changed(steps=70)
    compiled = deapcta.Simulator(task)
    genomes = genomes_for(compiled, 19)
    ours, plain = compiled(genomes), deapcta.Simulator(task, "python")(genomes)
    assert np.array_equal(ours.performance, plain.performance)
    assert np.array_equal(ours.descriptors, plain.descriptors)
    assert len(np.unique(ours.descriptors)) > 5
    assert all(np.array_equal(one.words, other.words) for one, other in zip(ours.traces, plain.traces, strict=True))


@pytest.mark.parametrize("name", GYMNASIUM)
@pytest.mark.parametrize("seed", range(4))
def test_each_step_agrees_with_gymnasium(name, seed):
    ours, theirs, fields = deapcta.WorldEnv(name), gymnasium.make(GYMNASIUM[name][0]), GYMNASIUM[name][1]
    ours.reset(seed=seed), theirs.reset(seed=seed)
    random, ending = np.random.default_rng(seed), [False, False]
    while not any(ending):
        theirs.unwrapped.state = state = np.array([getattr(ours.world, field) for field in fields])
        action = int(random.integers(3)) if seed % 2 else 2 * int(state[-1] > 0)  # pumping reaches the goal
        (_, reward, *ending, _), (_, their_reward, *their_ending, _) = ours.step(action), theirs.step(action)
        assert np.allclose([getattr(ours.world, field) for field in fields], theirs.unwrapped.state, 0, 1e-12)
        assert (reward, ending) == (their_reward, their_ending)
    assert ending[0] or seed % 2


def test_the_poles_move_as_lagranges_equations_say():
    def slopes(_, state, force):
        angles, speeds, half = state[1:3], state[4:], np.array([0.5, 0.05])
        moments = 0.2 * half * half
        inertia = np.diag([1.11, *(4 / 3 * moments * half)])
        inertia[0, 1:] = inertia[1:, 0] = moments * np.cos(angles)
        loads = [force + (moments * speeds**2) @ np.sin(angles), *(9.8 * moments * np.sin(angles) - 2e-6 * speeds)]
        return [*state[3:], *np.linalg.solve(inertia, loads)]

    environment, state = deapcta.WorldEnv("double-pole"), np.array([0, np.radians(4.5), 0, 0, 0, 0])
    environment.reset(seed=0)
    for action in (0.75, 0.25, 0.5, 1, 0):
        environment.step([action])
        state = solve_ivp(slopes, (0, 0.02), state, args=(20 * action - 10,), rtol=1e-10, atol=1e-12).y[:, -1]
        assert np.allclose(
            [environment.world.cart, environment.world.long, environment.world.short], state[:3], 0, 1e-5
        )


def t_maze_score(policy):
    environment, total = deapcta.WorldEnv(deapcta.load_task("t-maze").changed(trials=2)), 0
    for trial in range(2):
        (seen, _), ending = environment.reset(options={"trial": trial}), ()
        while not any(ending):
            seen, reward, *ending, _ = environment.step(policy(tuple(seen)))
            total += reward
    return total / 2


@given(st.lists(st.sampled_from([0, 0, 0, 1, 2, 3]), min_size=8, max_size=8))
def test_no_policy_without_memory_beats_chance_in_the_t_maze(actions):
    assert t_maze_score(dict(zip(itertools.product((0, 1), repeat=3), actions, strict=True)).get) <= 0.5


def test_evolving_a_network_without_memory_reaches_chance_and_no_more():
    toolbox = deapcta.make_toolbox("t-maze", "cta", seed=1, network="mlp")
    assert deapcta.eaDiversity(toolbox.population(n=200), toolbox, 20)[1][-1]["best"] == 0.5


def test_remembering_the_cue_solves_the_t_maze():
    cues = []

    def policy(seen):
        cues.append(int(seen[1]))
        action = 2 + cues[0] if seen[2] else 0
        cues[:] = [] if seen[2] else cues
        return action

    assert t_maze_score(policy) == 1


@pytest.mark.parametrize("fetches_key", [True, False])
def test_the_door_opens_only_to_the_key(fetches_key):
    detour = [(220, 200), (220, 70), (45, 45), (220, 70)] * fetches_key
    route = [*detour, (230, 200), (370, 200), (400, 320), (520, 320), (550, 50)]
    environment, ending = deapcta.WorldEnv("key-door"), ()
    environment.reset(options={"trial": 1})
    while not any(ending):
        route = route[environment.world.distance_to(*route[0]) < 8 :]
        turn = np.clip(environment.world.bearing_to(*route[0]) / 40, -1, 1)
        _, reward, *ending, _ = environment.step(0.5 + (1 - abs(turn)) / 2 + np.array([-turn, turn]) / 2)
    assert (reward, environment.world.x > 300) == (fetches_key, fetches_key)


@pytest.mark.filterwarnings("ignore:.*(Box|spec)")
@pytest.mark.parametrize("name", ["mountain-car", "key-door", "kheperax-snake"])
def test_gymnasiums_checker_accepts_a_world(name):
    check_env(environment := deapcta.WorldEnv(name, render_mode="rgb_array"))
    assert environment.render().std() > 0
