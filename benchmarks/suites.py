"""A large suite: how soon it starts, and what its report takes."""

import subprocess
import time

from timing import DEAPCTA, command, peak_megabytes, scratch, show

TASKS = "maze balls sequenced corner lights mountain-car acrobot t-maze key-door kheperax-standard"


def suites():
    """10 tasks x 10 settings x 30 runs of two methods, with a population of 20 and 2 generations."""
    with scratch() as folder:
        words = [*DEAPCTA, "run", *TASKS.split(), "--population=20", "--generations=2", "--quiet"]
        command(*words, "--runs=1", f"--out={folder / 'compiles'}")
        sweep = "--sweep=variation.eta=5,10,15,20,25", "--sweep=network.threshold=0.4,0.5"
        began = time.perf_counter()
        with subprocess.Popen([*words, *sweep, "--runs=30", f"--out={folder / 's'}"], stdout=subprocess.DEVNULL) as job:
            while job.poll() is None and not any(folder.glob("s/*/runs")):
                time.sleep(0.05)
            show("from launch to the first checkpoint", time.perf_counter() - began, "s")
        assert job.returncode == 0
        show("all 6,000 runs, and the report", time.perf_counter() - began, "s")
        began = time.perf_counter()
        megabytes = peak_megabytes(*DEAPCTA, "report", folder / "s")
        show("the report", time.perf_counter() - began, "s", f"{megabytes:.0f} MB")
