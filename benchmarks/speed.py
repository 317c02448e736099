"""Speed and memory, as a table. Ratios within one run are what count: machines are noisy.

python benchmarks/speed.py [SECTION ...] [--yardstick SCRIPT] [--peers PYTHON]
"""

import gc
import pickle
import sys
from dataclasses import replace
from functools import cache

import click
import numpy as np
from gpu import gpu
from gpu_host import gpu_host
from interfaces import interfaces
from own_loops import own_loops
from suites import suites
from timing import (
    DEAPCTA,
    HERE,
    OPTIONS,
    StudyRun,
    command,
    crowded_arena,
    one_core,
    peak_megabytes,
    scratch,
    seconds,
    show,
)
from worlds import kheperax_steps, time_to_solve, worlds

import deapcta
from deapcta.algorithms.catalogue import ALGORITHMS
from deapcta.cli.tables import read_rows
from deapcta.core.jit import cpu_features
from deapcta.methods.catalogue import METHODS
from deapcta.studies.scheduling.coordinator import LONGEST_SLICE
from deapcta.studies.storage.checkpoints import history_dtype
from deapcta.studies.storage.folder import Folder
from deapcta.studies.storage.run_files import Extent, RunFiles

TASKS = ("maze", "balls", "sequenced", "corner", "lights")


@cache
def yardstick():
    with one_core():
        return float(np.median([float(command(sys.executable, OPTIONS["yardstick"]).split()[0]) for _ in range(3)]))


def show_rate(name, rate):
    show(
        name, rate / 1e6, "M steps/s", f"{rate / yardstick():,.{0 if rate > 100 * yardstick() else 1}f} x the yardstick"
    )


@one_core()
def headline():
    """Whole generations of corner under cta, on one core."""
    show("the yardstick", yardstick(), "steps/s")
    run = StudyRun("corner")
    show_rate("generations 1 to 300", run.rate(300))
    show_rate("generations 301 to 400", whole := run.rate(100))
    trials = run.simulator.trials_for(run.simulator.network.brains(run.progress.checkpoint.genomes)[0], 10, None)
    inside = seconds(lambda: run.simulator.engine.run(trials, range(len(trials.ends))), 15)
    show("time outside the simulation kernel", 100 * (1 - inside * whole / run.steps), "%")
    run.simulator.engine.skip_repeats = False
    show_rate("with no steps skipped", run.rate(50))
    evolved = StudyRun("balls", start=read_rows(HERE.parent / "tests/data/balls.csv") * 100)
    evolved.rate(50)
    show_rate("balls, 50 generations on from champions", evolved.rate(100))


def avx2():
    """The headline with AVX2 alone."""
    if "+avx512f" not in cpu_features():
        print("  This machine has no AVX-512, so the headline is the AVX2 figure.")
        return
    features = cpu_features().replace("+avx512", "-avx512")
    options = "headline", "--yardstick", OPTIONS["yardstick"]
    print(command(sys.executable, __file__, *options, NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES=features), end="")


@one_core()
def tasks():
    """Whole generations under cta, by task, network, engine and arena."""
    corner = StudyRun("corner")

    def show_share(name, run, generations):
        rate, reference = np.median([(run.rate(generations), corner.rate(10)) for _ in range(3)], axis=0)
        show(name, rate / 1e6, "M steps/s", f"{100 * rate / reference:.0f}% of corner")

    for name in TASKS:
        for kind in ("elman", "mlp", "graph"):
            show_share(f"{name}, {kind}", StudyRun(deapcta.load_task(name).changed(network={"kind": kind})), 10)
    for walls, hidden in ((200, 10), (1000, 10), (4, 64), (200, 64)):
        show_share(f"{walls} slanted walls, {hidden} hidden", StudyRun(crowded_arena(walls, hidden)), 3)
    show_rate("balls, box2d, population 50", StudyRun("balls", population=50, engine="box2d").rate(2))

    toolbox = deapcta.make_toolbox("corner", "cta", seed=1)
    toolbox.register("evaluate_batch", lambda genomes, seeds: corner.simulator(genomes, seeds).outcomes())
    population, logbook = deapcta.eaDiversity(toolbox.population(n=200), toolbox, 50)
    taken = seconds(lambda: deapcta.eaDiversity(population, toolbox, len(logbook) + 9, logbook=logbook), 5)
    show("corner in a toolbox", 100 * 10 * corner.steps / taken / corner.rate(50), "% of a study")
    short = StudyRun("kheperax-standard")
    short.rate(500)
    show(
        "200 steps: the share of time in evaluation",
        100 * short.rate(500) * short.progress.evaluation_seconds / short.steps,
        "%",
    )


@one_core()
def methods():
    """A generation of balls under each method and algorithm, against cta's. Each is timed in turn with cta."""
    cta = StudyRun("balls")
    for method in [*METHODS, *ALGORITHMS, "cta:every=10", "cta:neurons=0+1+13+14", "cta:components=3"]:
        run = StudyRun("balls", method)
        if method == "novelty":
            run.progress.checkpoint.state["method.archive"] = np.random.default_rng(0).uniform(0, 600, (2000, 24))
        show(method, float(np.median([cta.rate(15) / run.rate(15) for _ in range(3)])), "x cta's time")
    on_corner = StudyRun("corner"), StudyRun("corner", "rarity")
    show(
        "rarity on corner",
        float(np.median([np.divide(*(run.rate(15) for run in on_corner)) for _ in range(5)])),
        "x cta's time",
    )
    for method in ("Sampling:sample_every=100", "Sampling:sample_every=10"):
        run = StudyRun("balls", f"timing:{method}")
        show(method, float(np.median([cta.rate(15) / run.rate(15) for _ in range(3)])), "x cta's time")


def workers():
    """What more workers give, and what they cost the coordinator."""
    for name, options in {
        "corner, 4 runs": {"task": "corner", "runs": 4, "generations": 300},
        "corner, 1 run": {"task": "corner", "runs": 1, "generations": 600},
        "maze in box2d, 1 run": {"task": "maze", "runs": 1, "generations": 12, "engine": "box2d", "keep_going": True},
    }.items():
        with scratch() as folder:
            deapcta.run_study(out=folder / "warm", quiet=True, **options | {"generations": 1, "population": 4})
            one, two = (
                seconds(lambda: deapcta.run_study(out=folder / str(n), methods="cta", workers=n, quiet=True, **options))  # noqa: B023
                for n in (1, 2)
            )
        show(f"{name}: two workers against one", one / two, "x")
    with scratch() as folder:
        run = StudyRun("corner")
        progress, files = run.progress, RunFiles(Folder(folder), run.job.settings, "cta", 0)
        sent = pickle.dumps(progress)

        def one_slice():
            files.write(*pickle.loads(sent)[:2], Extent())
            pickle.dumps(replace(run.job, checkpoint=files.read().checkpoint))

        show("the coordinator's time for a slice", 1e3 * (cost := seconds(one_slice, 50)), "ms")
        show("workers that would saturate it", LONGEST_SLICE / cost)


def filled_study(folder, runs, generations):
    """A study of any size, with real checkpoints and made-up curves. Returns the seconds of one more checkpoint."""
    study = deapcta.run_study("corner", folder, runs=1, generations=0, population=200, workers=1, quiet=True)
    settings, rng = (
        study.settings.model_copy(update={"runs": runs, "generations": generations}),
        np.random.default_rng(0),
    )
    Folder(folder).write_settings(settings)
    checkpoint, history = next(study.runs()).checkpoint, np.zeros(generations + 1, history_dtype(settings.subgoals))
    for name in history.dtype.names:
        history[name] = rng.random(len(history))
    for method, run in settings.all_runs():
        history["best"] = np.minimum(np.cumsum(rng.random(len(history)) < 9 / generations), 12) / 12
        files, last = (
            RunFiles(Folder(folder), settings, method, run),
            replace(checkpoint, generation=generations, best=(best := history["best"][-1]), attained=best),
        )
        extent = files.write(replace(last, generation=generations - 1), history[:-1], Extent())
        taken = seconds(lambda: files.write(last, history[-1:], extent))  # noqa: B023
    return taken


def sizes():
    """At the paper's size, and at ten times that in one dimension."""
    for method in ("descriptor", "novelty"):
        with scratch() as folder:
            words = "run", "maze", f"--out={folder}", f"--methods={method}", "--runs=1", "--workers=1"
            megabytes = peak_megabytes(*DEAPCTA, *words, "--generations=1", "--population=12000")
            show(f"memory of maze under {method}, population 12,000", megabytes, "MB")
    for population in (200, 2000):
        with scratch() as folder:
            words = "run", "corner", f"--out={folder}", "--methods=cta", "--runs=1", "--workers=1", "--generations=40"
            show(
                f"memory of a run, population {population}",
                peak_megabytes(*DEAPCTA, *words, f"--population={population}"),
                "MB",
            )
    for runs, generations in ((50, 60_000), (500, 60_000), (50, 600_000)):
        with scratch() as folder:
            name = f"2 x {runs} runs x {generations:,}"
            show(f"{name}: a checkpoint", 1e3 * filled_study(folder, runs, generations), "ms")
            show(f"{name}: the report", seconds(lambda: command(*DEAPCTA, "report", folder)), "s")
            show(f"{name}: the report's memory", peak_megabytes(*DEAPCTA, "report", folder), "MB")


def startup():
    """Waiting times."""
    show("deapcta --help", seconds(lambda: command(*DEAPCTA, "--help"), 5), "s")
    with scratch() as folder:
        options = "methods='cta', runs=1, generations=1, workers=1"
        script = f"import sys, deapcta; deapcta.run_study('corner', sys.argv[1], {options})"
        for name in ("a cold cache", "a warm cache"):
            taken = seconds(lambda: command(sys.executable, "-c", script, folder / name, DEAPCTA_CACHE=str(folder)))  # noqa: B023
            show(f"from launch to the end of generation 1, with {name}", taken, "s")


ALL = (
    *(headline, avx2, tasks, worlds, kheperax_steps, time_to_solve, methods, own_loops),
    *(interfaces, workers, sizes, suites, startup, gpu_host, gpu),
)
SECTIONS = {section.__name__: section for section in ALL}


@click.command(help=__doc__)
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
@click.option("--yardstick", default=str(HERE / "obvious.py"), help="A script that prints its robot-steps a second.")
@click.option("--peers", help="The Python of an environment that has Kheperax and gymnax.")
@click.option("--cases", default="", help="For `interfaces`: only the rows that match this regular expression.")
def main(sections, **options):
    OPTIONS.update(options)
    gc.freeze()  # as a study's workers do
    for name in sections or SECTIONS:
        print(f"{name}: {SECTIONS[name].__doc__}", flush=True)
        SECTIONS[name]()


if __name__ == "__main__":
    main()
