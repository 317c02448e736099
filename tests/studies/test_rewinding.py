import numpy as np
import pytest

import deapcta
from tests import toys
from tests.toys import study

METHODS = ["cta", "map-elites", "dns"]


@pytest.mark.parametrize("method", METHODS)
def test_an_earlier_population_is_that_of_a_shorter_study(tmp_path, method):
    long, short = (
        study(tmp_path / str(last), "mountain-car", methods=method, generations=last, keep_going=True)
        for last in (7, 3)
    )
    assert np.array_equal(deapcta.load_study(long.path).population(run=1, generation=3), short.population(run=1))
    with pytest.raises(deapcta.DeapctaError, match="ends at generation 7"):
        long.population(generation=8)


@pytest.mark.parametrize("method", METHODS)
def test_each_ancestor_is_one_mutation_from_the_last(tmp_path, method):
    stored = study(tmp_path, toys.problem.changed(variation={"genes_mutated": 1}), methods=method, generations=200)
    line = stored.ancestors()
    genomes, born = np.array([one.genome for one in line]), [one.generation for one in line]
    assert (born[0], born[-1], born) == (0, stored.best_run().found_at, sorted(set(born)))
    assert np.array_equal(genomes[-1], stored.champion())
    assert [one.performance for one in line] == [toys.evaluate(genome, 0).performance for genome in genomes]
    changed = (np.diff(genomes, axis=0) != 0).sum(axis=1)
    assert len(line) > 1
    assert changed.min() >= 1
    assert changed.max() <= 5  # of 12


def test_an_algorithm_with_no_parents_has_no_ancestors(tmp_path):
    with pytest.raises(deapcta.DeapctaError, match="no line of ancestors"):
        study(tmp_path, methods="cma-es", generations=20).ancestors()
