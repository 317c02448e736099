"""The cores that a batch scheduler gave this job on each host."""

import os
import re
import subprocess
from collections import Counter
from pathlib import Path


def allocated_cores() -> Counter[str]:
    """Empty outside a SLURM, PBS or SGE job."""
    if nodes := os.environ.get("SLURM_JOB_NODELIST") or os.environ.get("SLURM_NODELIST"):
        return _slurm_cores(expand(nodes))
    if "PBS_NODEFILE" in os.environ:
        return _pbs_cores(Path(os.environ["PBS_NODEFILE"]).read_text().split())
    cores = Counter[str]()
    if "PE_HOSTFILE" in os.environ:
        for host, slots, *_ in filter(None, map(str.split, Path(os.environ["PE_HOSTFILE"]).read_text().splitlines())):
            cores[host] += int(slots)  # a host has a line for each queue
    elif "NSLOTS" in os.environ:  # a serial SGE job
        cores["127.0.0.1"] = int(os.environ["NSLOTS"])
    return cores


def expand(hosts: str) -> list[str]:
    """The names in a SLURM host list, such as `a,node[01-04]`."""
    if "[" not in hosts:
        return [name for name in hosts.split(",") if name]
    return subprocess.check_output(["scontrol", "show", "hostnames", hosts], text=True).split()


def _slurm_cores(hosts: list[str]) -> Counter[str]:
    variable, factor = "SLURM_JOB_CPUS_PER_NODE", 1
    if variable not in os.environ:
        variable, factor = "SLURM_TASKS_PER_NODE", int(os.environ.get("SLURM_CPUS_PER_TASK", 1))
    text = os.environ.get(variable, "")
    groups = re.findall(r"(\d+)(?:\(x(\d+)\))?", text)  # 32(x2),16 is 32, 32 and 16
    counts = [int(count) * factor for count, repeats in groups for _ in range(int(repeats or 1))]
    if len(counts) != len(hosts):
        raise ValueError(f"{variable}='{text}' does not give a count for each of the job's {len(hosts)} nodes")
    return Counter(dict(zip(hosts, counts, strict=True)))


def _pbs_cores(lines: list[str]) -> Counter[str]:
    """The file has a line for each process. With `select=2:ncpus=32` that is one a host, and NCPUS gives its cores."""
    return Counter({host: max(count, int(os.environ.get("NCPUS", 1))) for host, count in Counter(lines).items()})
