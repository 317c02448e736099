import random

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from deapcta.core.randomness import Stream, derive_key, derive_keys, seeded, stream, subkey


def test_it_is_splitmix64():
    published = [6457827717110365317, 3203168211198807973, 9817491932198370423]  # for the seed 1234567
    assert [subkey(1234567, index) for index in range(3)] == [value >> 1 for value in published]


def test_numbers_and_shuffles_are_uniform():
    draws = Stream(derive_key(1, "cta", 0))
    assert stats.kstest(draws.uniforms(20_000), "uniform").pvalue > 0.01
    _, counts = np.unique([draws.permutation(4) for _ in range(2400)], axis=0, return_counts=True)
    assert len(counts) == 24
    assert stats.chisquare(counts).pvalue > 0.01


def test_seeding_repeats_and_then_restores_every_generator():
    def draw():
        return random.random(), np.random.random(), stream().next_key()

    def reseed():
        random.seed(5)
        np.random.seed(5)

    reseed()
    undisturbed = draw()
    reseed()
    with seeded(1):
        first = draw()
    with seeded(1):
        assert draw() == first
    assert draw() == undisturbed != first


@given(st.lists(st.integers(-(2**70), 2**70), min_size=1, max_size=5))
def test_a_table_of_keys_equals_hashlibs(seeds):
    expected = [[derive_key(seed, trial) for trial in range(12)] for seed in seeds]
    assert derive_keys(seeds, range(12)).tolist() == expected
    small = np.array([seed % 2**40 for seed in seeds])
    assert derive_keys(small, [0]).tolist() == [[derive_key(seed, 0)] for seed in small]
