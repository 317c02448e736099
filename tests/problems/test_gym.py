import itertools
import json
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers

import deapcta
from deapcta.problems.gym_actions import decoder_for
from tests.toys import fingerprint, run, study

HUGE = float(np.finfo(np.float32).max)


@pytest.mark.parametrize("name", ["MountainCar-v0", "Pendulum-v1", "CartPole-v1", "FrozenLake-v1"])
def test_a_policy_earns_its_performance_in_the_real_environment(name):
    problem = deapcta.GymProblem(name, hidden=3, episode_seed=5)
    genome = problem.toolbox(seed=1).individual()
    environment, policy, rewards, over = gymnasium.make(name), problem.policy(genome), [], False
    observation, _ = environment.reset(seed=5)
    while not over:
        action = policy(observation)
        assert environment.action_space.contains(action)
        observation, reward, ended, cut_short, _ = environment.step(action)
        rewards, over = [*rewards, reward], ended or cut_short
    outcome = problem.evaluate(genome)
    assert outcome.performance == pytest.approx(np.sum(rewards))
    assert outcome.trace.steps == (len(rewards),)


@pytest.mark.parametrize("environment", ["CartPole-v1", wrappers.ClipReward(gymnasium.make("CartPole-v1"), 0, 0.5)])
def test_random_episodes_give_one_study_with_any_workers(tmp_path, environment):
    problem = deapcta.GymProblem(environment, hidden=3, episodes=2, episode_seed=None)
    for workers in (1, 2):
        study(tmp_path / str(workers), problem, generations=3, workers=workers)
    assert fingerprint(tmp_path / "1") == fingerprint(tmp_path / "2")


def test_an_unknown_environment_is_named():
    with pytest.raises(deapcta.DeapctaError, match="cannot make Nowhere-v0"):
        deapcta.GymProblem("Nowhere-v0")


class Treadmill(gymnasium.Env):
    """Pays 1 for each step, and ends only if it is given a length."""

    observation_space = spaces.Discrete(2)

    def __init__(self, actions=None, length=None, extra=None):
        self.action_space, self.length = spaces.Discrete(2) if actions is None else actions, length

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return 0, {}

    def step(self, action):
        assert action in self.action_space
        assert np.isfinite(action).all()
        self.steps += 1
        return self.steps % 2, 1.0, self.steps == self.length, False, {}


@pytest.fixture
def registered(monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Treadmill-v0", lambda **options: Treadmill(**options))
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)


def performance(problem, seed=1):
    return problem.evaluate(problem.toolbox(seed=seed).individual()).performance


@pytest.mark.parametrize("environment", ["Treadmill-v0", Treadmill, Treadmill(), wrappers.OrderEnforcing(Treadmill())])
def test_an_endless_episode_asks_for_a_time_limit_and_obeys_one(environment, registered, monkeypatch):
    monkeypatch.setattr("deapcta.problems.gym.ENDLESS", 100)
    with pytest.raises(deapcta.DeapctaError, match=r"Treadmill.* has no time limit.*max_episode_steps"):
        performance(deapcta.GymProblem(environment))
    assert performance(deapcta.GymProblem(environment, max_episode_steps=150)) == 150


def test_an_episode_that_ends_by_itself_needs_no_limit():
    assert performance(deapcta.GymProblem(Treadmill, length=3000)) == 3000


def test_an_id_from_a_notebook_works_where_it_was_never_registered(registered, monkeypatch):
    sent = pickle.dumps(deapcta.GymProblem("Treadmill-v0", length=7))
    monkeypatch.delitem(gymnasium.registry, "Treadmill-v0")
    assert performance(pickle.loads(sent)) == 7


def doubled():
    return wrappers.TransformReward(gymnasium.make("CartPole-v1"), lambda reward: 2 * reward)


@pytest.mark.parametrize("environment", [doubled(), lambda: doubled()])
def test_wrappers_are_obeyed_here_on_workers_and_in_threads(environment):
    plain, wrapped = deapcta.GymProblem("CartPole-v1"), deapcta.GymProblem(environment)
    expected = [2 * performance(plain, seed) for seed in range(12)]
    genomes = [plain.toolbox(seed=seed).individual() for seed in range(12)]
    for problem in (wrapped, pickle.loads(pickle.dumps(wrapped))):
        with ThreadPoolExecutor(3) as threads:
            assert [outcome.performance for outcome in threads.map(problem.evaluate, genomes)] == expected
    assert wrapped.name == "CartPole-v1"


def descriptions():
    extra = [{"left", "right", "up", "down"}, (object(),), doubled]
    problems = [deapcta.GymProblem(doubled), deapcta.GymProblem(doubled()), deapcta.GymProblem(Treadmill, extra=extra)]
    return [problem.description() for problem in problems]


def test_a_description_is_the_same_in_another_process():
    script = "import json, tests.problems.test_gym as here; print(json.dumps(here.descriptions()))"
    assert json.loads(run(sys.executable, "-c", script).stdout) == descriptions()


def test_an_id_is_described_by_its_options_repr():
    options = {"desc": ["SF", "FG"], "is_slippery": False}
    description = deapcta.GymProblem("FrozenLake-v1", **options).description()
    assert (description["environment"], description["options"]) == ("FrozenLake-v1", repr(options))


ACTIONS = [  # a space, outputs, and the action that they mean
    (spaces.Discrete(3, start=-1), [0.9, 0.2, 0.3], -1),
    (spaces.MultiDiscrete([3, 2]), [0.1, 0.2, 0.3, 0.9, 0.8], [2, 0]),
    (spaces.MultiDiscrete([[1, 2], [2, 1]], start=[[5, -1], [0, 3]]), [0, 0, 1, 1, 0, 1], [[5, 0], [0, 3]]),
    (spaces.MultiBinary(3), [0.9, 0.1, 0.6], [1, 0, 1]),
    (spaces.MultiBinary([2, 2]), [0, 1, 1, 0], [[0, 1], [1, 0]]),
    (spaces.Box(-2, 6, (3,)), [0, 0.25, 1], [-2, 0, 6]),
    (spaces.Box(-128, 127, (2,), np.int8), [0, 1], [-128, 127]),
    (spaces.Box(-60_000, 60_000, (2,), np.float16), [0.5, 1], [0, 60_000]),
    (spaces.Box(-HUGE, HUGE, (3,)), [0, 0.5, 0.75], [np.log(1e-6), 0, np.log(3)]),
    (spaces.Box(-np.inf, np.inf, (2,), np.float64), [0.5, 1], [0, np.log(1e6)]),
    (spaces.Box(-np.inf, np.inf, (2,), np.int64), [0.5, 1], [0, 13]),
    (spaces.Box(np.float32([1, -HUGE, 0]), np.float32([np.inf, 2, 4])), [0.5] * 3, [1 + np.log(2), 2 - np.log(2), 2]),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("space", "outputs", "action"), ACTIONS, ids=str)
def test_outputs_become_actions_in_their_space(space, outputs, action):
    found = decoder_for(space).action(np.float32(outputs), int(np.argmax(outputs)))
    assert found == pytest.approx(np.array(action), abs=1e-5)
    assert performance(deapcta.GymProblem(Treadmill, actions=space, length=20)) == 20


@pytest.mark.parametrize(
    ("environment", "options", "message"),
    [
        (lambda: None, {}, "not a NoneType"),
        (Treadmill(), {"length": 3}, "cannot take the option length"),
        (Treadmill, {"max_episode_steps": 0}, "positive"),
        (doubled, {"max_episode_steps": 1000}, "already ends after 500 steps"),
        (Treadmill, {"actions": spaces.Text(3)}, "not Text"),
    ],
)
def test_what_cannot_be_used_is_refused(environment, options, message):
    with pytest.raises(deapcta.DeapctaError, match=message):
        deapcta.GymProblem(environment, **options)


def test_thresholds_come_from_what_networks_see():
    """The car starts near −0.5 and seldom passes −0.3, which is the middle of its range."""

    def share_of_ones(**options):
        problem = deapcta.GymProblem("MountainCar-v0", **options)
        genomes = np.random.default_rng(0).uniform(-5, 5, (20, problem.network.genes))
        return np.mean([problem.evaluate(genome).trace.unpack()[0].mean() for genome in genomes])

    assert share_of_ones(input_thresholds=0) < 0.25 < 0.35 < share_of_ones() < 0.65


@pytest.mark.parametrize("copied", [deepcopy, lambda policy: pickle.loads(pickle.dumps(policy))])
def test_a_copy_of_a_policy_carries_on_as_it_does(copied):
    problem, rng = deapcta.GymProblem("Pendulum-v1"), np.random.default_rng(0)
    policy, observations = problem.policy(rng.uniform(-1, 1, problem.network.genes)), rng.uniform(-1, 1, (9, 3))
    policy(observations[0])
    twin = copied(policy)
    actions = [policy(observation).item() for observation in observations]
    assert [twin(observation).item() for observation in observations] == actions
    assert len(set(actions)) > 1


def test_an_environment_that_remembers_episodes_is_made_anew_for_each():
    def tiring():
        steps = itertools.count()
        return gymnasium.wrappers.TransformReward(gymnasium.make("CartPole-v1"), lambda reward: reward - next(steps))

    problem = deapcta.GymProblem(tiring)
    assert performance(problem) == performance(problem) == performance(deapcta.GymProblem(tiring))
