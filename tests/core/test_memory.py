import psutil
import pytest

import deapcta
from deapcta.core import memory

UNLIMITED = 2**63 - 4096


@pytest.mark.parametrize(
    ("groups", "files", "limit"),
    [
        ("0::/", {"memory.max": 500_000_000}, 500_000_000),
        ("0::/job/step", {"job/memory.max": 300_000_000, "job/step/memory.max": "max"}, 300_000_000),
        ("0::/mine", {"mine/memory.max": "max", "other/memory.max": 1}, None),
        ("4:memory:/job/step\n1:cpu:/\n0::/", {"memory/job/memory.limit_in_bytes": 400_000_000}, 400_000_000),
        ("4:blkio,memory:/docker/a:b", {"memory/memory.limit_in_bytes": 200_000_000}, 200_000_000),
        ("4:memory:/", {"memory/memory.limit_in_bytes": UNLIMITED}, None),
        (None, {}, None),
    ],
)
def test_the_limit_is_the_least_of_the_machines_and_its_cgroups(tmp_path, monkeypatch, groups, files, limit):
    monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "CGROUP_ROOT", tmp_path)
    for name, text in (files | ({"own": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    most = limit or psutil.virtual_memory().total
    memory.check_memory(most, "traces")
    with pytest.raises(deapcta.DeapctaError, match="container is limited" if limit else "this machine has"):
        memory.check_memory(most + 1, "traces")
