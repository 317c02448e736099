"""`math`, with the same bits on every CPU and GPU. In a world's methods, these stand in for the originals.

They use only +, −, ×, ÷ and square roots, which every machine rounds alike. All but `pow` are within a few
units in the last place, for angles up to about a million.
"""

import math

PI, HALF_PI = math.pi, math.pi / 2
# π/2 and ln 2 in parts that are short enough for their multiples to be exact.
HALF_PI_PARTS = (1.5707963267341256, 6.077100506303966e-11, 2.0222662487959506e-21)
LN2_PARTS = (0.6931471803691238, 1.9082149292705877e-10)
ROUNDER = 1.5 * 2.0**52  # adding this leaves no room for a fraction

# Taylor series, with the last term first.
SIN_TERMS = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(8, 0, -1))
COS_TERMS = tuple((-1) ** n / math.factorial(2 * n) for n in range(8, 0, -1))
EXP_TERMS = tuple(1 / math.factorial(n) for n in range(14, 0, -1))
ATANH_TERMS = tuple(1 / (2 * n + 1) for n in range(12, 0, -1))


def _series(terms: tuple[float, ...], x: float) -> float:
    total = terms[0]
    for index in range(1, len(terms)):
        total = total * x + terms[index]
    return total * x


def _nearest_whole(x: float) -> float:
    return x + ROUNDER - ROUNDER


def _sin_after(x: float, quarter_turns: float) -> float:
    quarters = _nearest_whole(x * (2 / PI))
    rest = x - quarters * HALF_PI_PARTS[0] - quarters * HALF_PI_PARTS[1] - quarters * HALF_PI_PARTS[2]
    quarters += quarter_turns
    quadrant = quarters - 4 * _nearest_whole(quarters / 4 - 0.375)
    if quadrant == 0 or quadrant == 2:
        value = rest + rest * _series(SIN_TERMS, rest * rest)
    else:
        value = 1 + _series(COS_TERMS, rest * rest)
    return -value if quadrant >= 2 else value


def sin(x: float) -> float:
    return _sin_after(x, 0.0)


def cos(x: float) -> float:
    return _sin_after(x, 1.0)


def tan(x: float) -> float:
    return sin(x) / cos(x)


def exp(x: float) -> float:
    if not -746 < x < 710:
        return 0.0 if x < 0 else x + math.inf
    twos = _nearest_whole(x / (LN2_PARTS[0] + LN2_PARTS[1]))
    half = int(twos) >> 1  # in two steps, as the whole power of 2 may be out of range
    value = 1 + _series(EXP_TERMS, x - twos * LN2_PARTS[0] - twos * LN2_PARTS[1])
    return value * whole_power(2.0, half) * whole_power(2.0, int(twos) - half)


def expm1(x: float) -> float:
    return _series(EXP_TERMS, x) if abs(x) < 0.35 else exp(x) - 1


def _natural_log(x: float) -> float:
    if not x > 0:
        raise ValueError("expected a positive input")
    if x == math.inf:
        return x
    share, twos = math.frexp(x)
    if share < 0.7:
        share, twos = 2 * share, twos - 1
    ratio = (share - 1) / (share + 1)
    return twos * LN2_PARTS[0] + (2 * (ratio + ratio * _series(ATANH_TERMS, ratio * ratio)) + twos * LN2_PARTS[1])


def log(x: float, base: float = math.e) -> float:
    return _natural_log(float(x)) if base == math.e else _natural_log(float(x)) / _natural_log(float(base))


def log1p(x: float) -> float:
    return x if 1 + x == 1 else log(1 + x) * (x / (1 + x - 1))


def log2(x: float) -> float:
    share, twos = math.frexp(float(x))
    return twos - 1.0 if share == 0.5 else log(x, 2.0)


def log10(x: float) -> float:
    return log(x, 10.0)


def whole_power(x: float, count: int) -> float:
    result, base, left = 1.0, float(x), abs(count)
    while left:
        if left & 1:
            result *= base
        base, left = base * base, left >> 1
    return 1 / result if count < 0 else result


def pow(x: float, y: float) -> float:
    if abs(y) <= 1024 and y == int(y):
        return whole_power(x, int(y))
    if y == 0.5:
        return math.sqrt(x)
    return 0.0 if x == 0 and y > 0 else exp(y * log(x))


def sinh(x: float) -> float:
    return (expm1(x) - expm1(-x)) / 2


def cosh(x: float) -> float:
    return (exp(x) + exp(-x)) / 2


def tanh(x: float) -> float:
    less_one = expm1(-2.0 * abs(x))
    return math.copysign(less_one / (2 + less_one), x)


def hypot(x: float, y: float, z: float = 0.0) -> float:
    return math.sqrt(x * x + y * y + z * z)


def dist(one: tuple[float, ...], other: tuple[float, ...]) -> float:
    total = 0.0
    for axis in range(len(one)):
        total += (one[axis] - other[axis]) * (one[axis] - other[axis])
    return math.sqrt(total)


def atan2(y: float, x: float) -> float:
    low, high = min(abs(x), abs(y)), max(abs(x), abs(y))
    slope = low / high if high else 0.0
    for _ in range(2):  # each halves the angle, so that the series is short
        slope = slope / (1 + math.sqrt(1 + slope * slope))
    angle = 4 * (slope + slope * _series(ATANH_TERMS, -slope * slope))
    angle = HALF_PI - angle if abs(y) > abs(x) else angle
    return math.copysign(PI - angle if math.copysign(1.0, x) < 0 else angle, y)


def atan(x: float) -> float:
    return atan2(x, 1.0)


def asin(x: float) -> float:
    return atan2(x, math.sqrt((1 - x) * (1 + x)))


def acos(x: float) -> float:
    return atan2(math.sqrt((1 - x) * (1 + x)), x)


def radians(x: float) -> float:
    return x * (PI / 180)


def degrees(x: float) -> float:
    return x * (180 / PI)


def real(x: float) -> float:
    """`float`, which Numba does not give a truth value."""
    return 1.0 * x


def clip(x: float, low: float, high: float) -> float:
    return min(max(x, low), high)


def sum(values: tuple[float, ...], start: float = 0) -> float:
    """In order. Since 3.12, Python's own makes up for rounding."""
    total = start
    for value in values:
        total += value
    return total


def mean(values: tuple[float, ...]) -> float:
    return sum(values) / len(values)


def any(values: tuple[float, ...]) -> bool:
    return max(values) != 0 or min(values) != 0


def all(values: tuple[float, ...]) -> bool:
    return 0 not in values


def sign(x: float) -> float:
    return math.copysign(1.0, x) if x else 0.0


def divmod(x: float, y: float) -> tuple[float, float]:
    return x // y, x % y


def argmax(values: tuple[float, ...]) -> int:
    """The index of the first of the largest values.

    Args:
        values: a sequence of numbers, such as a world's `outputs`.
    """
    best, largest = 0, values[0]
    for index in range(1, len(values)):
        if values[index] > largest:
            best, largest = index, values[index]
    return best
