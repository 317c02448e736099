"""The logistic function, from operations that round alike everywhere (`exp` does not)."""

from deapcta.core.jit import inlined
from deapcta.lanes import Lanes, fma, maximum, minimum

SLOPE = 5.0  # built into P and Q
MAX_WEIGHT = 1e30  # beyond this a float32 total could overflow
SATURATION = 2.9
# A minimax fit of s·P(s²)/Q(s²), tied to ±1/2 at ±SATURATION. Constant terms come first.
P = (36.824180603027344, 28.233972549438477, 3.231184482574463, 0.03404844552278519)
Q = (29.45951271057129, 83.9576644897461, 24.083534240722656)


@inlined
def logistic(total: Lanes) -> Lanes:
    """1 / (1 + e^(−5·total)), to within 1e-6."""
    s = minimum(maximum(total, -SATURATION), SATURATION)
    square = s * s
    above = fma(fma(fma(P[3], square, P[2]), square, P[1]), square, P[0])
    below = fma(fma(square + Q[2], square, Q[1]), square, Q[0])
    return s * above / below + 0.5
