import math

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from deapcta.worlds import maths

RANGES = {
    **dict.fromkeys(["sin", "cos", "tan", "atan", "tanh", "radians", "degrees"], (-1e6, 1e6)),
    **dict.fromkeys(["exp", "expm1", "sinh", "cosh"], (-700, 700)),
    **dict.fromkeys(["log", "log2", "log10"], (1e-300, 1e300)),
    "log1p": (-0.99, 1e9),
    **dict.fromkeys(["asin", "acos"], (-1, 1)),
}
NUMBERS = st.floats(-1e3, 1e3).map(lambda x: round(x, 12))


@pytest.mark.parametrize("name", RANGES)
@given(data=st.data())
def test_a_function_is_within_a_few_bits_of_pythons(name, data):
    low, high = RANGES[name]
    x = data.draw(st.floats(low, high) | st.floats(max(low, -7), min(high, 7)))
    assert math.isclose(getattr(maths, name)(x), getattr(math, name)(x), rel_tol=2e-15, abs_tol=1e-300)


@given(NUMBERS, NUMBERS)
@example(0.0, -0.0)
def test_functions_of_two_numbers(x, y):
    assert math.isclose(maths.atan2(y, x), math.atan2(y, x), rel_tol=2e-15)
    assert math.isclose(maths.hypot(x, y), math.hypot(x, y), rel_tol=2e-15)
    assert math.isclose(maths.pow(abs(x) + 0.1, y / 50), (abs(x) + 0.1) ** (y / 50), rel_tol=1e-13)
