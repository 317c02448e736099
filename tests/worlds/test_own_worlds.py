"""Worlds as users write them, mistakes included."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import deapcta
from tests.toys import ROOT, fingerprint, study

SOURCE = """import math
import random
import numpy as np
import deapcta

class Walk(deapcta.World):
    inputs, outputs, steps, trials = 1, 1, 30, 2
    descriptor = {{"x": (-30, 30)}}
    stride: float = 1.0
    x: float
    count: int
    seen: list[int] = [0] * 4

    def sense(self, inputs):
        inputs[0] = math.sin(self.x)

    def act(self, outputs):
        self.x += self.stride * (2 * outputs[0] - 1)
        self.reward = self.x
        {line}
"""
MISTAKES = {
    "self.seen[int(self.x)] += 1": "IndexError",
    "self.seen[self.clock] = 1": "at step 4",
    "self.x = outputs[1]": "IndexError",
    "self.y = 1": "no field `y`",
    "self.x = self.speed": "speed",
    "self.x = self.x * math.inf * 0": "`x` is NaN",
    "self.x = math.sqrt(-1 - abs(self.x))": "ValueError: expected a nonnegative input",
    "self.x = math.log(self.count)": "ValueError: expected a positive input",
    "self.x = self.clock % self.count": "ZeroDivisionError",
    "return -abs(self.x)": "add to `self.reward`",
    "super().act(outputs)": "Name the parent",
    "self.count = self.x": "is an int",
    "self.x += random.random()": "use self.random",
    "self.x += np.random.rand()": "use self.random",
    "print(self.x)": "engine python",
    "self.x = {1: 2.0}[1]": "cannot be compiled",
    "self.x = sum(x for x in outputs)": "cannot be compiled",
    "self.x = len([1.0] * self.clock)": "cannot be compiled",
    "self.clock = 3": "cannot be assigned",
    "self.x = speed": "speed",
}


def walk(line="pass"):
    exec(SOURCE.format(line=line), names := {"__name__": "__main__"})
    return names["Walk"]


@pytest.mark.parametrize("line", MISTAKES)
def test_a_mistake_is_named_with_its_file_and_line(tmp_path, line):
    (file := tmp_path / "mine.py").write_text(SOURCE.format(line=line))
    with pytest.raises(deapcta.DeapctaError, match=rf"mine.py, line 20: .*{MISTAKES[line]}"):
        deapcta.check_world(runpy.run_path(str(file))["Walk"])


def test_arithmetic_and_randomness_have_the_same_bits_compiled_and_plain():
    world = walk(
        "self.x += pow(math.exp(self.x % 0.7), 0.3) - self.x // 3.1 * math.atan2(self.random.gauss(), np.tanh(self.x))"
        "; self.seen[self.random.randrange(4) - 4] += self.random.choice((1, 5)); self.reward += max(self.seen)"
    )
    genomes = np.random.default_rng(0).uniform(-1, 1, (20, deapcta.Simulator(world).network.genes))
    ours, plain = (deapcta.Simulator(world, engine)(genomes, range(20)) for engine in ("kinematic", "python"))
    assert ours.performance.tolist() == plain.performance.tolist()
    assert deapcta.Simulator(world)(genomes[3:4], [3]).performance == ours.performance[3]
    assert deapcta.Simulator(world)(genomes[3:4], [4]).performance != ours.performance[3]


@pytest.mark.parametrize(
    "line",
    [
        "self.reward = float(self.x > 0) + 2.5 * (self.x > 1) + np.sign(self.x) + divmod(self.clock, 4)[1]",
        "self.seen[:] = [self.clock, 0, self.x > 0, 2]; self.reward = any(self.seen) - all(self.seen) + sum(self.seen)",
        "self.reward = self.random.choice([-1, 0.5, 1]) + math.dist((self.x, 1), (0.5, 0)) + np.mean(outputs)",
    ],
)
def test_everyday_python_means_what_it_does_in_python(line):
    compiled, plain = deapcta.Simulator(world := walk(line)), deapcta.Simulator(world, "python")
    genomes = np.random.default_rng(0).uniform(-1, 1, (8, compiled.network.genes))
    assert compiled(genomes).performance.tolist() == plain(genomes).performance.tolist()


def test_a_compiled_power_is_ours_however_it_is_written():
    powers = (walk(f"self.reward = {text}") for text in ("abs(self.x) ** 0.3", "math.pow(abs(self.x), 0.3)"))
    one, other = map(deapcta.Simulator, powers)
    genomes = np.random.default_rng(0).uniform(-1, 1, (20, one.network.genes))
    assert one(genomes).performance.tolist() == other(genomes).performance.tolist()


def test_a_study_refuses_a_float_in_an_int(tmp_path):
    with pytest.raises(deapcta.DeapctaError, match=r"line 20: .*is an int"):
        study(tmp_path, walk("self.count -= 0.1"))


def test_a_subclass_calls_its_parent_by_name():
    parent = walk("self.reward = self.random.randrange(2, 4)")

    class Doubled(parent):
        def act(self, outputs):
            parent.act(self, outputs)
            self.reward *= 2

    one, other = map(deapcta.Simulator, (parent, Doubled))
    genomes, seeds = np.zeros((30, one.network.genes)), range(30)
    assert set(one(genomes, seeds).performance) == {2, 2.5, 3}
    assert np.array_equal(2 * one(genomes, seeds).performance, other(genomes, seeds).performance)


def test_plain_python_reads_back_32_bits_where_compiled_code_does():
    class Moved(deapcta.RobotWorld):
        arena, robot = {"interior": [[0, 0], [200, 200]]}, {"radius": 5, "starts": [[50, 50, 0]]}
        inputs, steps = 1, 3

        def sense(self, inputs):
            inputs[0] = 0.1
            self.reward += inputs[0]

        def act(self, outputs):
            self.x = 100.1
            self.reward += self.x

    compiled, plain = deapcta.Simulator(Moved), deapcta.Simulator(Moved, "python")
    genomes = np.zeros((1, compiled.network.genes))
    assert compiled(genomes).performance == plain(genomes).performance


def test_an_edited_world_is_not_replayed_under_the_studys_name(cli):
    (file := Path("edited_walk.py")).write_text(SOURCE.format(line="pass"))
    cli("run edited_walk:Walk --runs 1 --generations 1 --population 4 --workers 1 --out s")
    file.write_text(SOURCE.format(line="self.reward += 1"))
    del sys.modules["edited_walk"]
    cli("replay s", fails_with="has been edited")
    assert "has been edited" in cli("report s")


def test_print_works_in_plain_python(capsys):
    simulator = deapcta.Simulator(walk("print(self.trial, self.clock)")(steps=2), "python")
    simulator([np.zeros(simulator.network.genes)])
    assert capsys.readouterr().out == "0 0\n0 1\n1 0\n1 1\n"


def test_a_notebooks_world_reaches_workers_and_an_edit_is_recompiled_and_noticed(tmp_path):
    alone = study(tmp_path / "1", walk(), methods="cta,map-elites")
    assert fingerprint(study(tmp_path / "2", walk(), methods="cta,map-elites", workers=2)) == fingerprint(alone)
    with pytest.raises(deapcta.DeapctaError, match="the evaluator has changed"):
        study(tmp_path / "1", edited := walk("self.reward = 7"))
    assert set(study(tmp_path / "1", edited, edited="redo").dataframe().best) == {7}


def test_a_world_with_no_drawing_from_the_command_line(cli):
    Path("walking.py").write_text(SOURCE.format(line="pass"))
    cli("run walking:Walk --set strid=2", fails_with="no setting `strid`")
    cli("run walking:Walk --set stride=2 --runs 2 --generations 3 --population 8 --workers 1 --out s")
    best = deapcta.load_study("s").dataframe().best.max()
    assert 30 < best <= 60
    Path("champions.csv").write_text(cli("export s --champions"))
    assert repr(float(best)) in cli("score walking:Walk champions.csv --set stride=2")
    cli("replay s --frames 3 --out walk.gif")
    assert Path("walk.gif").exists()


def test_the_foraging_example_is_short_and_passes_the_checker():
    file = ROOT / "examples/foraging.py"
    assert len(file.read_text("utf-8").splitlines()) < 50
    deapcta.check_world(runpy.run_path(str(file))["Foraging"])


def test_a_robot_world_with_no_rules_moves_as_the_built_in_robot():
    maze = deapcta.load_task("maze")
    maze = maze.changed(steps=200, robot={"sensors": maze.robot.sensors[:3]})

    class Plain(deapcta.RobotWorld):
        arena, robot, steps, network = maze.arena, maze.robot, 200, maze.network
        descriptor = {"x": (0, 600), "y": (0, 600)}

        def act(self, outputs):
            pass

    genomes = np.random.default_rng(0).uniform(-5, 5, (40, deapcta.Simulator(maze).network.genes))
    assert np.array_equal(deapcta.Simulator(Plain)(genomes).descriptors, deapcta.Simulator(maze)(genomes).descriptors)
