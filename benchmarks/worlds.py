"""Worlds in plain Python, beside gymnax, Gymnasium and Kheperax."""

import sys
import time

import numpy as np
from timing import StudyRun, command, one_core, peer, peer_rate, scratch, seconds, show

import deapcta
from deapcta.tasks.loading import WORLDS

BATCH = 1000
POSES = 4000
SOLVING_RUNS, PEER_RUNS = 21, 5


def evaluation_rate(task):
    """Of random networks. Only the steps before a trial's end count."""
    simulator = deapcta.Simulator(task, threads=1)
    brains, _ = simulator.network.brains(np.random.default_rng(0).uniform(-5, 5, (BATCH, simulator.network.genes)))
    trials = simulator.run(simulator.trials_for(brains, simulator.network.hidden, None))
    return steps_of(simulator.task, trials.ends) / seconds(lambda: simulator.run(trials), 15)


def steps_of(task, ends):
    return np.where(ends["finished"], ends["clock"], task.steps).sum()


def mountain_car():
    """With one trial, so that variation and selection weigh most."""
    run = StudyRun(deapcta.load_task("mountain-car").changed(trials=1), population=BATCH)
    theirs = peer_rate("gymnax", BATCH, JAX_PLATFORMS="cpu")
    ours = np.median([run.rate(100) for _ in range(3)])
    show("mountain-car, whole generations of cta", ours / 1e6, "M steps/s")
    lengths = -run.simulator(run.progress.checkpoint.genomes).performance
    show("  the last population's episodes, of 200 steps at most", lengths.mean(), "steps")

    problem = deapcta.GymProblem("MountainCar-v0", hidden=8, episodes=1)
    toolbox = deapcta.make_toolbox(problem, "cta", seed=1)
    problem.evaluate_batch(toolbox.population(n=1), [0])
    rate = 100 * 200 / seconds(lambda: problem.evaluate_batch(toolbox.population(n=100), range(100)))
    show("  against GymProblem's evaluation", ours / rate, "x", f"{rate / 1e6:.3f} M steps/s")
    if theirs:
        show("  against gymnax's evaluation", ours / theirs, "x", f"{theirs / 1e6:.1f} M steps/s")


@one_core()
def worlds():
    """On one core. Whole generations count each trial's every step, as gymnax must run them."""
    mountain_car()
    for name in ("maze", *WORLDS):
        whole = np.median([StudyRun(name).rate(30) for _ in range(3)])
        show(f"{name}: evaluation", evaluation_rate(name) / 1e6, "M steps/s", f"{whole / 1e6:.0f} in whole generations")
    if theirs := peer_rate("kheperax", BATCH, JAX_PLATFORMS="cpu"):
        ours = evaluation_rate("kheperax-standard")
        show("kheperax-standard against Kheperax", ours / theirs, "x", f"{theirs / 1e6:.2f} M steps/s")
    for name in ("t-maze", "acrobot", "key-door"):
        script = f"import deapcta; s = deapcta.Simulator({name!r}); s([[0] * s.network.genes])"
        with scratch() as cache:
            taken = seconds(lambda: command(sys.executable, "-c", script, DEAPCTA_CACHE=str(cache)))  # noqa: B023
        show(f"{name}: from launch to a first result, with an empty cache", taken, "s")


def our_step(environment, x, y, heading, *wheels):
    environment.reset()
    state = environment._trial.record["state"]
    state["x"], state["y"], state["ahead_x"], state["ahead_y"] = x, y, np.cos(heading), np.sin(heading)
    seen, _, is_done, *_ = environment.step((np.array(wheels) + 1) / 2)
    return [state["x"], state["y"], state["ahead_x"], state["ahead_y"], *seen, is_done]


def kheperax_steps():
    """The start, and one step from each of many random poses, here and in Kheperax, which computes in float32."""
    rows = np.random.default_rng(0).uniform([0, 0, -np.pi, -1, -1], [1, 1, np.pi, 1, 1], (POSES, 5)).astype(np.float32)
    for maze in ("standard", "pointmaze", "snake"):
        with scratch() as folder:
            np.save(file := folder / "rows.npy", rows)
            if peer("kheperax", maze, file, JAX_PLATFORMS="cpu") is None:
                return
            x, y, heading, *rest = np.load(file).T
        theirs = np.column_stack([x, y, np.cos(heading), np.sin(heading), *rest])
        environment = deapcta.WorldEnv(f"kheperax-{maze}")
        seen, start = environment.reset()[0], environment.world
        ours = [[start.x, start.y, start.ahead_x, start.ahead_y, *seen, 0]]
        errors = abs(np.array(ours + [our_step(environment, *row) for row in rows.astype(float)]) - theirs)
        stuck = (theirs[1:, :2] == rows[:, :2]).all(axis=1).sum()
        note = f"of {POSES + 1:,}, {stuck} of them at a wall; by column: {(errors > 1e-4).sum(axis=0)}"
        show(f"{maze}: steps that differ by over 0.0001", (errors > 1e-4).any(axis=1).sum(), "", note)


@one_core()
def time_to_solve():
    """Until a robot reaches the target of kheperax-standard, on one core, without compiling. Each is a median."""
    for method in ("rarity", "map-elites", "dns"):
        with scratch() as folder:
            options = {"methods": method, "workers": 1, "quiet": True, "runs": 1, "generations": 2500}
            deapcta.run_study("kheperax-standard", folder / "compiles", **options | {"generations": 1})
            times, solved = [], 0
            for seed in range(SOLVING_RUNS):
                began = time.perf_counter()
                study = deapcta.run_study("kheperax-standard", folder / str(seed), seed=seed, **options)
                times.append(time.perf_counter() - began)
                solved += next(study.runs()).checkpoint.best >= study.settings.target
        show(method, np.median(times), "s", f"{solved} of {SOLVING_RUNS} solve within 500,000 evaluations")
    if printed := peer("map_elites", PEER_RUNS, JAX_PLATFORMS="cpu"):
        times, evaluations, solved = np.loadtxt(printed.splitlines()[-PEER_RUNS:], ndmin=2).T
        note = f"{solved.sum():.0f} of {PEER_RUNS} solve, after a median of {np.median(evaluations):,.0f} evaluations"
        show("QDax's MAP-Elites on Kheperax", np.median(times), "s", note)
