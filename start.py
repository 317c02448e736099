"""Set up a virtual environment, then run a small study or the tests. Needs only Python and pip.

python start.py demo
python start.py test [pytest options]
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = Path(os.environ.get("DEAPCTA_VENV", ROOT / ".venv"))
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

DEMO = "deapcta run kheperax-standard --methods rarity,novelty,fitness --runs 16 --generations 300 --out results/demo"
TEST = "pytest --numprocesses auto --maxprocesses 4 --dist worksteal"
CAN_BUILD_BOX2D = shutil.which("swig") and shutil.which("c++")

# What each job installs, and what it then runs.
JOBS = {
    "demo": (".", DEMO),
    "test": (".[test,box2d]" if CAN_BUILD_BOX2D else ".[test]", TEST),
}


def main() -> int:
    if len(sys.argv) < 2 or sys.argv[1] not in JOBS:
        sys.exit(__doc__)
    requirement, command = JOBS[sys.argv[1]]
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    # Or a script beside a clone that is named deapcta would import that folder, as an empty package.
    packages = sysconfig.get_path("purelib", "venv", {"base": ENVIRONMENT})
    Path(packages, "deapcta-clone.pth").write_text(str(ROOT))
    print(f"Installing into {ENVIRONMENT}", flush=True)
    install = [PYTHON, "-m", "pip", "install", "--quiet", "--no-compile", "--editable", requirement]
    return subprocess.call(install, cwd=ROOT) or subprocess.call(
        [PYTHON, "-m", *command.split(), *sys.argv[2:]], cwd=ROOT
    )


if __name__ == "__main__":
    sys.exit(main())
