import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from deapcta.evolution.distances import TILE, pairwise

counts = st.sampled_from([1, 2, TILE - 1, TILE, 2 * TILE + 3])


@given(counts, counts, st.integers(1, 9))
def test_distances_are_scipys_across_the_edges_of_tiles(rows, others, columns):
    these, those = np.split(np.random.default_rng(columns).normal(size=(rows + others, columns)), [rows])
    assert np.allclose(pairwise(these, those), cdist(these, those), rtol=1e-12, atol=0)
    assert np.array_equal(pairwise(these, these), pairwise(these, these.copy()))
