import ast
import sys

import pytest

import deapcta
from tests.toys import ROOT, run

MAY_IMPORT = {
    "core": set(),
    "cluster": set(),
    "lanes": {"core"},
    "tasks": {"core"},
    "evolution": {"core"},
    "networks": {"core", "lanes", "tasks"},
    "simulation": {"core", "lanes", "tasks", "networks"},
    "gpu": {"core", "lanes", "tasks", "networks", "simulation", "evolution"},
    "problems": {"core", "tasks", "networks", "simulation", "evolution"},
    "studies": {"core", "tasks", "networks", "simulation", "evolution", "problems", "cluster", "gpu"},
    "reports": {"core", "tasks", "simulation", "studies"},
}


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_point_one_way(package):
    trees = [ast.parse(path.read_text("utf-8")) for path in (ROOT / "deapcta" / package).glob("*.py")]
    modules = {node.module for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    assert {name.split(".")[1] for name in modules if name.startswith("deapcta.")} <= MAY_IMPORT[package] | {package}


@pytest.mark.parametrize(
    ("used", "unloaded"), [("Simulator", "deap"), ("eaDiversity", "deapcta.simulation"), ("cli", "numpy")]
)
def test_each_part_loads_only_what_it_needs(used, unloaded):
    script = f"import sys, deapcta.cli; deapcta.{used}; print('{unloaded}' in sys.modules)"
    assert run(sys.executable, "-c", script).stdout == "False\n"


def test_every_public_name_exists_and_is_in_the_reference():
    reference = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in dir(deapcta) if not getattr(deapcta, name).__doc__ or f"`{name}" not in reference] == []
