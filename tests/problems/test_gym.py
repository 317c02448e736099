import gymnasium
import numpy as np
import pytest

import deapcta
from tests.toys import fingerprint, study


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


def test_random_episodes_give_one_study_with_any_workers(tmp_path):
    problem = deapcta.GymProblem("CartPole-v1", hidden=3, episodes=2, episode_seed=None)
    for workers in (1, 2):
        study(tmp_path / str(workers), problem, generations=3, workers=workers)
    assert fingerprint(tmp_path / "1") == fingerprint(tmp_path / "2")


def test_an_unknown_environment_is_named():
    with pytest.raises(deapcta.DeapctaError, match="cannot make Nowhere-v0"):
        deapcta.GymProblem("Nowhere-v0")
