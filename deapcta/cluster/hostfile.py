"""Which hosts run how many workers. What the user names comes before what a scheduler allocated."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from deapcta.cluster.allocation import allocated_cores, expand

HOST_LINE = re.compile(
    r"""(?P<hosts>[^\s=]+?)
        ( (\s*[=,]\s* | (?<!:):\s* | \s+ | \s+(slots|cpu|np)\s*=\s*) (?P<workers>\d+) )?
        ( \s+max[-_]slots\s*=\s*(?P<most>\d+) )?
        ( \s+\S+@\S+ (\s+\S+)? )?  # SGE adds a queue and a range of processors
    """,
    re.VERBOSE,
)


def workers_by_host(hostfile: str | None, named: list[str] | None) -> Counter[str]:
    """In the order given. Raises ValueError, or the error from reading a file or running `scontrol`."""
    if hostfile:
        return _from_file(Path(hostfile))
    if named:
        return Counter(host for hosts in named for host in expand(hosts))
    return allocated_cores() or Counter({"127.0.0.1": _own_cores()})


def _from_file(path: Path) -> Counter[str]:
    entries = list(_entries(path))
    mentions, workers = Counter(host for host, _ in entries), Counter[str]()
    for host, count in entries:
        if count is None:  # as for MPI, repeating a name gives it a worker for each line
            count = 1 if mentions[host] > 1 else allocated_cores()[host] or _own_cores()
        workers[host] += count
    return +workers


def _entries(path: Path) -> Iterator[tuple[str, int | None]]:
    text = path.read_text("utf-8-sig", errors="replace")  # a comment may be in any encoding
    if "\0" in text:
        raise ValueError(f"{path} is not UTF-8 text")
    for number, whole_line in enumerate(text.splitlines(), 1):
        if not (line := whole_line.partition("#")[0].strip()):
            continue
        if not (match := HOST_LINE.fullmatch(line)):
            raise ValueError(f"{path}, line {number}: '{line[:60]}' is not a host and a number of workers")
        count = match["workers"] or match["most"]
        for host in expand(match["hosts"]):
            yield host, int(count) if count else None


def _own_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
