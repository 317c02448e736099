import numpy as np
import pytest

from deapcta.lanes import Block, any_lane, fma, kernel, largest, sqrt, where
from deapcta.simulation.records import record

ROW = np.dtype([("a", "f4"), ("b", "f4"), ("pick", "i4"), ("table", "f4", (3,)), ("out", "f4", (4,))])


def sample(shared, row):
    row.out[0] = sqrt(abs(fma(row.a, row.b, shared.offset))) / 3.0 - -row.a
    row.out[1] = where((row.a < row.b) & ~(row.b >= 0.5), row.a * row.a + row.b, 2.0)
    row.out[2] = row.table[row.pick]
    for value in row.table:
        row.out[2] += value
    row.out[3] = row.table[shared.column]
    return any_lane(row.a > 0.9), largest(row.pick)


@pytest.mark.parametrize("lanes", [1, 8, 32])
def test_each_lane_computes_what_python_computes_for_its_record(lanes):
    rng = np.random.default_rng(lanes)
    records, block = np.zeros(lanes, ROW).view(np.recarray), Block(ROW, lanes)
    records.a, records.b, records.pick = rng.random(lanes), rng.random(lanes), rng.integers(3, size=lanes)
    records.table = rng.random((lanes, 3))
    for lane in range(lanes):
        block.put(lane, records.view(ROW, np.ndarray)[lane])
    shared = record(offset=-0.3, column=2)
    world = Block.shared(shared)
    found = kernel(sample, world, block)(world, block)
    expected = [sample(shared.reshape(1).view(np.recarray)[0], row) for row in records]
    assert block.records().tobytes() == records.tobytes()
    assert found == (any(flag for flag, _ in expected), max(pick for _, pick in expected))


def test_only_whole_numbers_of_a_shared_block_need_a_new_kernel():
    first, moved, rewired = (Block.shared(record(offset=x, column=k)) for x, k in [(1.0, 1), (2.0, 1), (1.0, 2)])
    assert kernel(sample, first) is kernel(sample, moved) is not kernel(sample, rewired)
