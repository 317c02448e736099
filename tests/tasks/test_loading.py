import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import deapcta
from deapcta.tasks.loading import builtin_tasks
from deapcta.worlds.geometry import unit_vector

BALLS = builtin_tasks()["balls"].read_text()


@given(st.floats(-360, 360))
def test_unit_vectors_match_the_library(degrees):
    angle = math.radians(degrees)
    assert unit_vector(degrees) == pytest.approx((math.cos(angle), math.sin(angle)), abs=1e-14)


def test_a_file_saved_on_windows_is_the_same_task(tmp_path):
    (tmp_path / "balls.toml").write_bytes(BALLS.replace("\n", "\r\n").encode("utf-8-sig"))
    assert deapcta.load_task(tmp_path / "balls.toml") == deapcta.load_task("balls")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("radius = 20", "raduis = 20", "robot.raduis: unknown key"),
        ("[150, 150, 45]", "[150, 290, 45]", r"robot.starts\[0\].* touches arena.walls\[0\]"),
        ("[150, 150, 45]", "[15, 150, 45]", r"robot.starts\[0\].* not inside arena.interior"),
        ("[150, 75]", "[150, 300]", r"balls.places\[0\].* touches"),
        ("range = 320", "range = nan", r"robot.sensors\[0\].*range.*finite"),
        ("hidden = 10", "hidden = 257", "network: hidden.*256"),
        ("speed = 4", "speed = 40", "robot: speed must be less than twice the radius"),
        ("steps = 3000", "steps = 3000000", "steps.*1000000"),
        ('sees = "balls"', 'sees = "goal"', r"sensors\[3\].sees: the task has no goal"),
        ("end = [379.5, 300]", "end = [0, 300]", r"arena.walls\[0\]: start and end"),
        ("walls = [", "walls = [" + "{ start = [1, 1], end = [2, 2] }," * 1024, "arena.walls.*1024"),
        ("[network]", "[goal]\nplace = [60, 60]\nscale = 1\n[network]", "exactly one of"),
        ("centre = [150, 600]", "centre = [1500, 600]", "balls.basket: the robot's centre cannot"),
        ("target = 1.0", "target = 12", "target: performance cannot exceed 1"),
        ("[150, 150, 45]", "[150, 150]", r"robot.starts\[0\]: too few numbers"),
        ("steps = 3000", "steps 3000", "not valid TOML.*line 3"),
    ],
    ids=lambda value: value[:20],
)
def test_a_fault_is_reported_with_its_file_and_field(tmp_path, old, new, message):
    (tmp_path / "mine.toml").write_text(BALLS.replace(old, new, 1))
    with pytest.raises(deapcta.DeapctaError, match=f"mine.toml: .*{message}"):
        deapcta.load_task(tmp_path / "mine.toml")


def test_a_last_light_that_nothing_turns_on_is_refused():
    with pytest.raises(ValueError, match="no chain"):
        deapcta.load_task("lights").changed(
            lights={"switches": [{"place": [9, 9], "lit": True}] + [{"place": [99, 9]}] * 6}
        )


def test_a_change_keeps_the_rest_of_its_section():
    changed = deapcta.load_task("balls").changed(balls={"basket": {"radius": 70}})
    assert (changed.balls.basket.radius, changed.balls.basket.centre, len(changed.balls.places)) == (70, (150, 600), 4)
