import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import deapcta
from deapcta.evolution.distances import TILE, pairwise

counts = st.sampled_from([1, 2, TILE - 1, TILE, 2 * TILE + 3])


@given(counts, counts, st.integers(1, 9))
def test_distances_are_scipys_across_the_edges_of_tiles(rows, others, columns):
    these, those = np.split(np.random.default_rng(columns).normal(size=(rows + others, columns)), [rows])
    assert np.allclose(pairwise(these, those), cdist(these, those), rtol=1e-12, atol=0)
    assert np.array_equal(pairwise(these, these), pairwise(these, these.copy()))


@pytest.mark.parametrize("method", ["descriptor", "novelty", "genotype", "sharing"])
def test_working_in_blocks_changes_no_bit(method, monkeypatch):
    group = [deapcta.Weights(genes) for genes in np.random.default_rng(0).normal(size=(300, 5))]
    for one in group:
        one.outcome = deapcta.Outcome(one[0], descriptor=one[1:])

    def objectives():
        deapcta.make_method(method)(group)
        return [one.fitness.values for one in group]

    at_once = objectives()
    monkeypatch.setattr("deapcta.evolution.distances.MOST_AT_ONCE", 7 * 300)
    assert objectives() == at_once
