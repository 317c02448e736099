"""Without a GPU: the kernels compile to exact PTX, and studies in the CUDA simulator equal the CPU's.

With one, the same studies run on it.
"""

import re
import sys
from types import SimpleNamespace

import pytest

import deapcta
from deapcta.lanes import Block
from deapcta.simulation.records import robot_dtype, world_record
from tests.simulation.test_wall_grid import crowded
from tests.toys import fingerprint, run, study

kernels = pytest.importorskip("deapcta.backends.cuda.kernels", exc_type=deapcta.DeapctaError)
cuda = kernels.cuda


@pytest.fixture
def ptx(monkeypatch):
    from numba import types

    # Device functions ask which GPU they are for.
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: SimpleNamespace(compute_capability=(9, 0)))

    def compile_for(kernel, signature):
        """A signature is like "int32:2 int64": an array of two dimensions, and a number."""
        parts = [(getattr(types, name), rank) for name, _, rank in (part.partition(":") for part in signature.split())]
        return cuda.compile_ptx(
            kernel, tuple(types.Array(t, int(rank), "C") if rank else t for t, rank in parts), cc=(9, 0)
        )[0]

    return compile_for


def simulation_code(ptx, task, sample_every=0):
    brain = deapcta.Simulator(task).network.brain_dtype
    robot, world = robot_dtype(task, brain), Block.shared(world_record(task, lanes=1))
    kernel = kernels.simulation(world._numba_type_, brain, robot, robot, sample_every)
    return ptx(kernel, "int32:1 float32:3 int32:2 int32:2 int64:1 int32:3 int32:4 float32:3")


ROBOT_TASKS = {
    "plain": lambda: deapcta.load_task("corner"),
    "noisy": lambda: deapcta.load_task("maze").changed(robot={"motor_noise": 0.1}),
    "crowded": lambda: crowded("balls", 40, 0),
    "mlp": lambda: deapcta.load_task("lights").changed(network={"kind": "mlp", "hidden": [20, 3]}),
}


@pytest.mark.parametrize("name", ROBOT_TASKS)
def test_the_simulation_compiles_to_exactly_rounded_float32(ptx, name):
    code = simulation_code(ptx, ROBOT_TASKS[name](), 7 if name == "noisy" else 0)
    assert "fma.rn.f32" in code
    assert re.findall(r".align [12] .*wholes", code) == []
    assert re.findall(r"\S*(?:mul\.f32|approx|div\.full|ftz|\.f64)\S*", code) == []


WORLDS = ["mountain-car", "acrobot", "double-pole", "t-maze", "key-door", "kheperax-standard"]


@pytest.mark.parametrize("name", WORLDS)
def test_a_world_compiles_to_exactly_rounded_arithmetic(ptx, name):
    code = simulation_code(ptx, deapcta.load_task(name))
    assert "fma.rn.f32" in code
    # A division by a power of two becomes a product, which is exact whether or not it is fused.
    code = re.sub(r"(mul|fma\.rn)\.f64\s+%\w+, %\w+, 0d\w{3}0{13}", "", code)
    assert re.findall(r"\S*(?:mul\.f(?:32|64)|fma\.rn\.f64|approx|div\.full|ftz)\S*", code) == []


def test_the_trace_kernels_compile(ptx):
    assert "xor.b64" in ptx(kernels.count_bits, "uint64:2 int64:2 int64:1 uint64:3 uint64:3")
    assert "popc.b64" in ptx(kernels.sum_differences, "uint64:2 int64:2 uint64:3 int64 int64:4")
    changes = ptx(kernels.find_changes, "uint64:2 int64:1 int64:1 int64 int32:1")
    assert re.search(r"ld\.global\S*64.*setp\.(eq|ne)\.[bsu]64.*st\.global\.[bsu]32", changes, re.DOTALL)
    assert "st.global" in ptx(kernels.interleave, "float32:2 float32:3")
    for kind in ("uint64", "int32", "float32"):
        assert re.search(rf"st\.global\.\w{kind[-2:]}", ptx(kernels.take, f"{kind}:3 int64:1 {kind}:3"))


def on_gpu(folder, options, capacity=99, workers=1):
    script = f"""
import numpy as np
from deapcta.backends.cuda import store
from tests.toys import study
np.seterr(all="ignore")
store.MOST_ROBOTS = {capacity} * 4
study({str(folder)!r}, **{options!r}, workers={workers}, device="cuda")
"""
    run(sys.executable, "-c", script)


@pytest.fixture
def gpu(monkeypatch):
    if not cuda.is_available():
        monkeypatch.setenv("NUMBA_ENABLE_CUDASIM", "1")


def test_a_study_moves_between_devices_and_keeps_every_bit(tmp_path, gpu):
    """It starts beside a ball, the basket and a wall, so that a few steps meet every rule."""
    changes = {"steps": 20, "robot": {"starts": [[150, 555, 60]]}, "balls": {"places": [[152, 560], [120, 540]]}}
    options = {
        "task": "balls",
        "changes": changes,
        "methods": "cta:weight=0.5,fitness,cta-adaptive",
        "runs": 1,
        "population": 4,
    }
    study(tmp_path / "cpu", **options, generations=4)
    on_gpu(tmp_path / "both", options | {"generations": 1})
    study(tmp_path / "both", **options, generations=2)
    on_gpu(tmp_path / "both", options | {"generations": 4}, capacity=2)
    assert fingerprint(tmp_path / "both") == fingerprint(tmp_path / "cpu")
    assert deapcta.load_study(tmp_path / "cpu").dataframe().reached_picked_up.any()


def test_a_noisy_run_stops_at_its_target_as_on_the_cpu(tmp_path, gpu):
    changes = {
        "steps": 8,
        "target": 0.36,
        "robot": {"starts": [[60, 450, -90]], "sensor_noise": 0.1},
        "network": {"hidden": 2},
    }
    options = {"task": "maze", "changes": changes, "methods": "bdo", "runs": 2, "population": 12, "generations": 5}
    stored = study(tmp_path / "cpu", **options)
    on_gpu(tmp_path / "gpu", options, workers=2)
    assert fingerprint(tmp_path / "gpu") == fingerprint(tmp_path / "cpu")
    assert any(0 < result.checkpoint.generation < 5 for result in stored.runs())


def test_any_method_and_any_algorithm_runs_on_the_gpu(tmp_path, gpu):
    """Between them they read traces, samples, descriptors, genomes, outcomes and individuals."""
    methods = "rarity,novelty,cta:every=2,sharing,map-elites,dns,aurora:moments=3,cma-es:method=bdo,tests.toys:Curious"
    changes = {"steps": 10, "network": {"hidden": 2}}
    options = {"task": "maze", "changes": changes, "methods": methods, "runs": 1, "population": 3, "generations": 2}
    study(tmp_path / "cpu", **options, cells=16)
    on_gpu(tmp_path / "gpu", options | {"cells": 16}, workers=3)
    assert fingerprint(tmp_path / "gpu") == fingerprint(tmp_path / "cpu")


@pytest.mark.parametrize("name", WORLDS)
def test_a_world_gives_the_cpus_study(tmp_path, gpu, name):
    options = {"task": name, "changes": {"steps": 6, "trials": 2}, "methods": "cta,novelty", "runs": 1}
    options |= {"population": 3, "generations": 1}
    study(tmp_path / "cpu", **options)
    on_gpu(tmp_path / "gpu", options)
    assert fingerprint(tmp_path / "gpu") == fingerprint(tmp_path / "cpu")


def test_a_crowded_arena_gives_the_cpus_study(tmp_path, gpu):
    walls = [wall.model_dump() for wall in crowded("balls", 40, 0).arena.walls]
    changes = {"steps": 12, "arena": {"walls": walls}, "network": {"kind": "mlp", "hidden": 2}}
    options = {"task": "balls", "changes": changes, "methods": "cta", "runs": 1, "population": 2, "generations": 1}
    study(tmp_path / "cpu", **options)
    on_gpu(tmp_path / "gpu", options)
    assert fingerprint(tmp_path / "gpu") == fingerprint(tmp_path / "cpu")


def test_a_gpu_with_other_diversity_than_the_cpus_is_stopped(tmp_path, gpu):
    script = f"""
from deapcta.backends.cuda.store import CudaStore
from tests.toys import study
right = CudaStore.bit_sums
CudaStore.bit_sums = lambda *arguments: [sums + 1 for sums in right(*arguments)]
study({str(tmp_path)!r}, "maze", changes={{"steps": 2}}, runs=1, population=2, workers=1, device="cuda")
"""
    assert "does not give the CPU's results" in run(sys.executable, "-c", script, status=1).stderr
    assert not list(tmp_path.rglob("*.npz"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("lights", "the network graph"),
        ("maze --engine box2d", "the engine box2d"),
        ("tests.toys:problem", "own evaluator"),
        ("maze --scheduler localhost:1", "takes no executor or scheduler"),
    ],
)
def test_what_the_gpu_does_not_cover_is_refused_by_name(cli, tmp_path, arguments, message):
    cli(f"run {arguments} --device cuda", fails_with=message)
    assert not (tmp_path / "results").exists()


@pytest.mark.skipif(cuda.is_available(), reason="there is a GPU")
def test_no_gpu_is_a_clear_error(cli):
    cli("run maze --device cuda", fails_with="no usable GPU")
