import sys
from functools import partial

import numpy as np
import pytest

import deapcta
from deapcta.methods.catalogue import make_method
from deapcta.studies.edits import code_digest
from tests.toys import files_in, fingerprint, study

IDEA = """
import deapcta
SCALE = 1
generations = 3
def pick(genomes):
    return genomes[:, 0]
class Idea(deapcta.Method):
    shift: int = 0
    def diversity(self, group):
        generations = group.generation
        return SCALE * pick(group.genomes) + self.shift + generations
"""


@pytest.fixture
def write_idea(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        for name in ("idea", "aids"):
            sys.modules.pop(name, None)

    def write(text, aids=""):
        (tmp_path / "idea.py").write_text(text)
        (tmp_path / "aids.py").write_text(aids)
        forget()

    write(IDEA)
    yield write
    forget()


@pytest.mark.parametrize(
    ("old", "new"), [("return SCALE", "return -SCALE"), ("= 1", "= -1"), (":, 0", ":, -1"), ("int = 0", "int = 20")]
)
def test_an_edited_method_is_refused_until_it_is_redone(tmp_path, write_idea, old, new):
    study(tmp_path / "s", methods="cta,idea:Idea")
    before = files_in(tmp_path / "s")
    write_idea(IDEA.replace(old, new))
    with pytest.raises(deapcta.DeapctaError, match=r"code of idea:Idea has changed|shift is 0, not 20"):
        study(tmp_path / "s", methods=None)
    assert files_in(tmp_path / "s") == before

    study(tmp_path / "s", methods=None, edited="redo")
    study(tmp_path / "s", methods=None)
    assert fingerprint(tmp_path / "s") == fingerprint(study(tmp_path / "new", methods="cta,idea:Idea"))
    runs = {data for path, data in before.items() if path.name != "study.json"}
    assert runs <= set(files_in(tmp_path / "s").values())


def test_harmless_edits_keep_a_methods_runs(tmp_path, write_idea):
    study(tmp_path / "s", methods="idea:Idea")
    write_idea(IDEA.replace("= 3", "= 30").replace("0]", "0]  # the first gene") + "def other(): pass")
    study(tmp_path / "s", methods=None, generations=7)
    write_idea(IDEA.replace("SCALE * ", ""))
    study(tmp_path / "s", methods=None, generations=8, edited="keep")
    study(tmp_path / "s", methods=None, generations=9)
    assert len(list((tmp_path / "s/runs").iterdir())) == 1


def digest():
    return code_digest(make_method("idea:idea"))


@pytest.mark.parametrize(
    ("imported", "use"), [("import aids", "aids.{}"), ("from aids import {}", "{}"), ("from aids import *", "{}")]
)
@pytest.mark.parametrize(
    ("name", "aids"),
    [
        ("aid", "def aid(): return 1"),
        ("aid", "def inner(): return 1\ndef aid(): return inner() or aid()"),
        ("aid", "aid = lambda: 1"),
        ("aid", "import functools\naid = functools.partial(max, 1)"),
        ("aid", "import functools\n@functools.cache\ndef aid(): return 1"),
        ("aid", "import numba\n@numba.njit\ndef aid(): return 1"),
        ("aid", "class Aid:\n    def get(self): return 1\naid = Aid()"),
        ("AID", "class Aid: pass\nAID = Aid()\nAID.itself, AID.size = AID, 1"),
        ("aid", "aid = 1"),
        ("AID", "AID = [0, {'a': {1}}]"),
        ("AID", "def aid(): return 1\nAID = {aid: aid}"),
        ("AID", "import numpy\nAID = numpy.zeros(5000)\nAID[2500] = 1"),
    ],
)
def test_an_edit_to_anything_that_a_method_uses_changes_its_digest(write_idea, imported, use, name, aids):
    idea = f"{imported.format(name)}\ndef idea(group): return {use.format(name)}"
    write_idea(idea, aids)
    first = digest()
    write_idea(idea, f"# a comment\ndef unused(): pass\n{aids}")
    assert digest() == first
    write_idea(idea, aids.replace("1", "2"))
    assert digest() != first


def test_a_cache_and_installed_packages_are_no_part_of_a_digest(write_idea, monkeypatch):
    write_idea("import deap.tools\nseen = {}\ndef idea(group): seen[len(seen)] = deap.tools.selBest")
    first = digest()
    sys.modules["idea"].idea(None)
    monkeypatch.setattr("deap.tools.selBest", norm)
    assert digest() == first


def test_a_self_contained_method_has_the_digest_that_stored_studies_hold(write_idea):
    assert code_digest(make_method("idea:Idea")) == "0091df8256cd5015"


def norm(a, b, order):
    return np.linalg.norm(a - b, order)


def enclosing(order):
    def distance(a, b):
        return norm(a, b, order)

    return distance


class Norm:
    def __init__(self, order):
        self.order = order

    def __call__(self, a, b):
        return norm(a, b, self.order)


@pytest.mark.parametrize(
    "distance",
    [
        lambda order: partial(norm, order=order),
        lambda order: lambda a, b: norm(a, b, order),
        enclosing,
        Norm,
        lambda order: Norm(order).__call__,
    ],
)
def test_a_distance_with_another_bound_value_does_not_extend_the_same_runs(tmp_path, distance):
    study(tmp_path, methods=[deapcta.Genotype(distance=distance(1))])
    study(tmp_path, methods=[deapcta.Genotype(distance=distance(1))], generations=7)
    with pytest.raises(deapcta.DeapctaError, match="has changed"):
        study(tmp_path, methods=[deapcta.Genotype(distance=distance(3))], generations=8)
