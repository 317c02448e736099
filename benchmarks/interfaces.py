"""Each task, network and method, at three populations, through each way that users run it."""

import re
import subprocess
import time
from functools import cache

import numpy as np
from timing import DEAPCTA, OPTIONS, SCOOP, crowded_arena, scratch, seconds

import deapcta
from deapcta.algorithms.catalogue import ALGORITHMS
from deapcta.methods.catalogue import METHODS

POPULATIONS = 20, 200, 2000
SECONDS_A_CELL = 2.5
SCRIPT = 'from deapcta.cli import main\nif __name__ == "__main__":\n    main()\n'


def cases():
    tasks = {name: deapcta.load_task(name) for name in ("maze", "balls", "sequenced", "corner", "lights")}
    for name, task in tasks.items():
        yield f"{name}, {task.network.kind}", task, "cta"
    for name, kind in (("balls", "graph"), ("balls", "mlp"), ("lights", "elman")):
        yield f"{name}, {kind}", tasks[name].changed(network={"kind": kind}), "cta"
    yield "200 walls, 64 hidden", crowded_arena(200, 64).changed(steps=500), "cta"
    for name in ("mountain-car", "t-maze", "kheperax-standard"):
        yield name, deapcta.load_task(name), "cta"
    for method in [*METHODS, *ALGORITHMS]:
        if method != "cta":
            yield f"balls, {method}", tasks["balls"], method


def through_toolbox(task, method, population):
    """Generations a second, and how many make a fair sample."""
    toolbox = deapcta.make_toolbox(task, method, seed=1)
    individuals, logbook = deapcta.eaDiversity(toolbox.population(n=population), toolbox, 1 if population < 100 else 0)
    done, deadline = len(logbook), time.perf_counter() + SECONDS_A_CELL

    def is_enough(*_):
        return time.perf_counter() > deadline

    taken = seconds(lambda: deapcta.eaDiversity(individuals, toolbox, 10**6, logbook=logbook, callback=is_enough))
    return (len(logbook) - done) / taken, len(logbook) - done


def until_the_last_checkpoint(interface, task, *options):
    """The seconds from launching two runs on two workers. The report is not waited for."""
    with scratch() as folder:
        (folder / "script.py").write_text(SCRIPT)
        made = (
            f"Task.model_validate({task.model_dump()!r})"
            if isinstance(task, deapcta.Task)
            else f"load_task({task.name!r})"
        )
        (folder / "case.py").write_text(f"import deapcta\ntask = deapcta.{made}")
        launcher = [*SCOOP, "-n", "2", "script.py", "run"] if interface == "scoop" else [*DEAPCTA, "run", "--workers=2"]
        words = [*launcher, "case:task", "--out=study", "--runs=2", "--keep-going", "--quiet", *options]
        began = time.time()
        process = subprocess.Popen(words, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while not (folder / "study/report").exists():
            assert process.poll() is None, words
            time.sleep(0.1)
        process.terminate()
        process.wait()
        return max(file.stat().st_mtime for file in folder.glob("study/runs/*/*.npz")) - began


@cache
def start_up(interface):
    tiny = deapcta.load_task("maze"), "--methods=cta", "--population=2", "--generations=1"
    return min(until_the_last_checkpoint(interface, *tiny) for _ in range(3))


def through_study(interface, task, method, population, generations):
    """Generations a second, over both runs. Generation 0 has twice the genomes, so it counts as two."""
    options = f"--methods={method}", f"--population={population}", f"--generations={generations}"
    waiting = start_up(interface)  # first, as it compiles
    return 2 * (generations + 2) / (until_the_last_checkpoint(interface, task, *options) - waiting)


def interfaces():
    """M steps/s on two cores, less the start-up: a toolbox (one run) / the command line / SCOOP (two runs)."""
    print(f"  {'population':24}" + "".join(f"{population:>22}" for population in POPULATIONS))
    for name, task, method in (case for case in cases() if re.search(OPTIONS["cases"], case[0])):
        print(f"  {name:24}", end="")
        for population in POPULATIONS:
            is_algorithm = method in ALGORITHMS  # a toolbox runs only NSGA-II
            rate, generations = through_toolbox(task, "cta" if is_algorithm else method, population)
            rate = np.nan if is_algorithm else rate
            rates = [rate, *(through_study(way, task, method, population, generations) for way in ("deapcta", "scoop"))]
            millions = population * task.trials * task.steps / 1e6
            print(f"{' / '.join(f'{rate * millions:4.3g}' for rate in rates):>22}", end="", flush=True)
        print()
