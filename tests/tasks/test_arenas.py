import numpy as np
import pytest
from PIL import Image

import deapcta
from tests.toys import fingerprint, study

TOML = """steps = 100
[arena]
interior = [[0, 0], [200, 100]]
{walls}
[robot]
radius = 5
starts = [[20, 20, 0], [20, 80, 0]]
sensors = [{{ kind = "laser", angle = 0, range = 200 }}, {{ kind = "slice", sees = "goal", angle = 0 }}]
[goal]
scale = 200
{goal}
"""


def task_in(folder, walls="", goal="place = [180, 20]"):
    (folder / "t.toml").write_text(TOML.format(walls=walls, goal=goal))
    return deapcta.load_task(folder / "t.toml")


def with_block(folder, name, mode):
    pixels = np.full((50, 100), 255, np.uint8)
    pixels[5:25, 40:60] = 0
    image = Image.fromarray(pixels.astype(np.uint16) * 257) if mode == "16" else Image.fromarray(pixels).convert(mode)
    if mode == "RGBA":  # black everywhere, and transparent where it is free
        image = Image.merge("RGBA", [Image.new("L", (100, 50))] * 3 + [Image.fromarray(255 - pixels)])
    if mode == "1" and name == "text.pbm":
        rows = "\r\n".join(" ".join(map(str, row)) for row in (pixels == 0).astype(int))
        (folder / name).write_text(f"P1\r\n# a map\r\n100 50\r\n{rows}\r\n")
    else:
        image.save(folder / name)
    return task_in(folder, f'bitmap = "{name}"')


@pytest.mark.parametrize(
    ("name", "mode"),
    [("m.pbm", "1"), ("text.pbm", "1"), *(("m.PNG", mode) for mode in ("L", "P", "RGB", "RGBA", "16"))],
)
def test_a_bitmaps_dark_pixels_become_walls(tmp_path, name, mode):
    task = with_block(tmp_path, name, mode)
    corners = [(80, 10), (120, 10), (120, 50), (80, 50)]
    assert {frozenset([wall.start, wall.end]) for wall in task.arena.walls} == {
        frozenset([corners[index - 1], corners[index]]) for index in range(4)
    }


def test_a_study_keeps_the_walls_and_needs_no_bitmap(tmp_path):
    stored = study(tmp_path / "s", with_block(tmp_path, "m.png", "L"))
    (tmp_path / "m.png").unlink()
    assert fingerprint(study(tmp_path / "s", deapcta.load_study(tmp_path / "s").task)) == fingerprint(stored)


def test_a_bitmap_that_is_missing_or_no_picture_or_covers_a_start_is_refused(tmp_path):
    for name in ("absent.png", "t.toml"):
        with pytest.raises(deapcta.DeapctaError, match="as a PBM or PNG"):
            task_in(tmp_path, f'bitmap = "{name}"')
    Image.new("L", (20, 10)).save(tmp_path / "black.png")
    with pytest.raises(deapcta.DeapctaError, match="start"):
        task_in(tmp_path, 'bitmap = "black.png"')


def test_each_trial_has_its_own_goal(tmp_path):
    goals, task = [[180, 20], [30, 50]], task_in(tmp_path, goal="places = [[180, 20], [30, 50]]")
    genomes = np.random.default_rng(0).uniform(-5, 5, (30, deapcta.Simulator(task).network.genes))
    alone = [
        deapcta.Simulator(task_in(tmp_path, goal=f"place = {goal}").changed(robot={"starts": [start]}))(genomes)
        for goal, start in zip(goals, task.robot.starts, strict=True)
    ]
    assert np.allclose(deapcta.Simulator(task)(genomes).performance, (alone[0].performance + alone[1].performance) / 2)
