"""Refusing work that cannot fit in memory, before it starts to swap or is killed."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

from deapcta.core.errors import DeapctaError

OWN_CGROUPS = Path("/proc/self/cgroup")
CGROUP_ROOT = Path("/sys/fs/cgroup")
ALWAYS_FITS = 1e8  # bytes; less than the libraries take, so small batches need not read the limits


def check_memory(needed: float, what: str) -> None:
    if needed > ALWAYS_FITS and needed > (limit := memory_limit()):
        holder = "this machine has" if limit == psutil.virtual_memory().total else "this job or container is limited to"
        raise DeapctaError(
            f"{what} need {needed / 1e9:.1f} GB, and {holder} {limit / 1e9:.1f} GB: "
            "use fewer steps, starts, neurons or individuals"
        )


def memory_limit() -> int:
    """The bytes that this process may use: the machine's, or fewer in a container or a cluster's job."""
    limits = [psutil.virtual_memory().total]
    for path in _limit_files():
        with suppress(OSError, ValueError):  # no such group here, or "max"
            limits.append(int(path.read_text()))
    return min(limits)


def _limit_files() -> Iterator[Path]:
    """Of this process's cgroups and all above them. A container sees its own group as the root."""
    lines = []
    with suppress(OSError):
        lines = OWN_CGROUPS.read_text().splitlines()
    for line in lines:
        _, controllers, name = line.split(":", 2)
        group = PurePosixPath(name.lstrip("/"))
        for level in (group, *group.parents):
            if not controllers:  # version 2
                yield CGROUP_ROOT / level / "memory.max"
            elif "memory" in controllers.split(","):
                yield CGROUP_ROOT / "memory" / level / "memory.limit_in_bytes"
