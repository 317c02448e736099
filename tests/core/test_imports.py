import ast
import inspect
import re
import sys

import pytest

import deapcta
from tests.toys import ROOT, run

ROBOTS, SEARCH = {"worlds", "tasks", "networks", "simulation"}, {"evolution", "methods", "algorithms"}
MAY_IMPORT = {
    "core": set(),
    "cluster": set(),
    "lanes": {"core"},
    "worlds": {"core", "lanes"},
    "tasks": {"core", "worlds"},
    "networks": {"core", "lanes", "worlds", "tasks"},
    "simulation": {"core", "lanes", "worlds", "tasks", "networks"},
    "evolution": {"core"},
    "methods": {"core", "evolution"},
    "algorithms": {"core", "evolution", "methods"},
    "backends": {"core", "lanes", "evolution", *ROBOTS},
    "toolboxes": {"core", "backends", *SEARCH},
    "problems": {"core", "toolboxes", *ROBOTS, *SEARCH},
    "studies": {"core", "cluster", "backends", "toolboxes", "problems", *ROBOTS, *SEARCH},
    "reports": {"core", "worlds", "tasks", "simulation", "studies", "algorithms", "methods"},
}


def packages_imported(source):
    """Every form of import counts. A relative one, or one of deapcta itself, could reach anything."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = "" if isinstance(node, ast.Import) else "deapcta.?." if node.level else f"{node.module}."
            names = [f"{prefix}{alias.name}.?".split(".") for alias in node.names]
            yield from (name[1] for name in names if name[0] == "deapcta")


def test_every_form_of_import_is_seen():
    source = (
        "import deapcta.a.x, os\nfrom deapcta import b\nfrom deapcta.c.x import y\nimport deapcta\nfrom .. import d"
    )
    assert list(packages_imported(source)) == ["a", "b", "c", "?", "?"]


def test_every_package_has_its_place():
    assert {path.parent.name for path in ROOT.glob("deapcta/*/__init__.py")} == {*MAY_IMPORT, "cli"}


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_point_one_way(package):
    sources = [path.read_text("utf-8") for path in (ROOT / "deapcta" / package).rglob("*.py")]
    assert {name for source in sources for name in packages_imported(source)} <= MAY_IMPORT[package] | {package}


@pytest.mark.parametrize(
    ("used", "unloaded"), [("Simulator", "deap"), ("eaDiversity", "deapcta.simulation"), ("cli", "numpy")]
)
def test_each_part_loads_only_what_it_needs(used, unloaded):
    script = f"import sys, deapcta.cli; deapcta.{used}; print('{unloaded}' in sys.modules)"
    assert run(sys.executable, "-c", script).stdout == "False\n"


def test_every_public_name_exists_and_is_in_the_reference():
    reference = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in dir(deapcta) if not getattr(deapcta, name).__doc__ or f"`{name}" not in reference] == []


def test_every_argument_of_a_public_function_or_class_is_documented():
    for name in [*dir(deapcta), "GymProblem"]:
        public = getattr(deapcta, name)
        arguments = () if name == "DeapctaError" else inspect.signature(public).parameters
        text = " ".join(part.__doc__ or "" for part in getattr(public, "__mro__", [public]))
        assert [word for word in arguments if not re.search(rf"\b{word}\b", text)] == [], name


def test_a_type_checker_knows_the_public_names(tmp_path):
    (tmp_path / "mine.py").write_text("import deapcta\nreveal_type(deapcta.load_task('maze').steps)\ndeapcta.nothing")
    options = "--follow-imports=silent", "--no-site-packages", f"--cache-dir={tmp_path}", "--config-file="
    printed = run(sys.executable, "-m", "mypy", *options, tmp_path / "mine.py", status=1, cwd=ROOT).stdout
    assert re.search(r'Revealed type is "(builtins.)?int"', printed)
    assert 'Module has no attribute "nothing"' in printed
