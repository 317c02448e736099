"""What users' own simulators pay: `Recorder`, and `GymProblem` beside the bare environment."""

import gymnasium
import numpy as np
from timing import one_core, seconds, show

import deapcta

STEPS, ROBOTS = 1000, 100


def recording():
    recorder, layers = deapcta.Recorder(), [np.random.default_rng(0).random(size) for size in (10, 3, 10)]
    for _ in range(STEPS):
        recorder.record(*layers)
    recorder.trace()


def recording_a_batch():
    recorder, layers = deapcta.BatchRecorder(), [np.random.default_rng(0).random((ROBOTS, n)) for n in (10, 3, 10)]
    for _ in range(STEPS):
        recorder.record(*layers)
    recorder.traces()


def gym_against_bare(name):
    """Whole generations under cta. The bare environment repeats one action, with no network."""
    environment, toolbox = gymnasium.make(name), deapcta.make_toolbox(deapcta.GymProblem(name, noisy=False), "cta", 1)
    action, (population, logbook) = (
        environment.action_space.sample(),
        deapcta.eaDiversity(toolbox.population(n=50), toolbox, 0),
    )

    def bare():
        for seed in range(len(population)):
            environment.reset(seed=seed)
            while not any(environment.step(action)[2:4]):
                pass

    def generation():
        deapcta.eaDiversity(population, toolbox, len(logbook), logbook=logbook)

    return np.median([seconds(bare) / seconds(generation) for _ in range(5)])


@one_core()
def own_loops():
    """A recorder's cost for each step of a 10-10-3 network, and GymProblem's rate on episodes of 200 steps."""
    show("Recorder", 1e6 * seconds(recording, 25) / STEPS, "µs a step")
    show(f"BatchRecorder, {ROBOTS} robots", 1e6 * seconds(recording_a_batch, 5) / STEPS / ROBOTS, "µs a step")
    for name in ("MountainCar-v0", "Pendulum-v1"):
        show(f"{name}, against the bare environment", 100 * gym_against_bare(name), "%")
