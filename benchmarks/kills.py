"""Kill a study 100 times at random moments, and check that it ends as an uninterrupted one does.

python benchmarks/kills.py [KILLS]
"""

import random
import subprocess
import sys

import psutil
from timing import DEAPCTA, command, scratch

KILLS = int(sys.argv[1]) if len(sys.argv) > 1 else 100
LATEST_KILL = 5  # seconds after the command starts
STUDY = [
    "run",
    "maze",
    "--methods=cta,novelty",
    "--runs=2",
    "--population=20",
    "--keep-going",
    "--workers=2",
    "--quiet",
]

with scratch() as folder:
    study = [*DEAPCTA, *STUDY, "--generations=4000"]
    command(*study, f"--out={folder}/whole")
    expected, moments, kills, rounds = command(*DEAPCTA, "export", folder / "whole"), random.Random(0), 0, 0
    while kills < KILLS:  # a study may finish between kills, and then another begins
        rounds += 1
        same_command = [*study, f"--out={folder}/{rounds}"]
        while True:
            process = subprocess.Popen(same_command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            try:
                assert process.wait(moments.uniform(0, LATEST_KILL) if kills < KILLS else None) == 0
                break
            except subprocess.TimeoutExpired:
                workers = psutil.Process(process.pid).children() if kills % 2 else []  # or they must leave unaided
                for victim in [process, *workers]:
                    victim.kill()
                process.wait()
                kills += 1
        assert command(*DEAPCTA, "export", folder / str(rounds)) == expected, "the exports differ"
        assert not list(folder.rglob("*.damaged*")), "a kill damaged a file"
    print(f"{kills} kills over {rounds} studies, and each export is the uninterrupted one")
