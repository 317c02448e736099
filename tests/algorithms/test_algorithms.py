"""Each algorithm against an independent implementation, and all of them in a study."""

import numpy as np
import pytest
from deap import base, benchmarks, cma, tools
from hypothesis import given
from hypothesis import strategies as st
from ribs.archives import DNSArchive, GridArchive, ProximityArchive
from sklearn.decomposition import PCA

import deapcta
from deapcta.algorithms.aurora import fill, principal_axes
from deapcta.algorithms.catalogue import ALGORITHMS, make_algorithm
from deapcta.algorithms.dns import dominated_novelty
from deapcta.core.randomness import Stream, seeded
from deapcta.evolution.survivors import ranking
from deapcta.studies.scheduling import coordinator
from tests import toys
from tests.toys import fingerprint, study

seeds = st.integers(0, 10**6)
VARIANTS = [*ALGORITHMS, "map-elites:variation=iso-line", "dns:variation=iso-line", "cma-es:method=novelty"]
NEAR = {"steps": 100, "balls": {"places": [[170, 170], [150, 420]]}}


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("tests.toys:problem", {"methods": [*VARIANTS, "aurora:size=5", "cta"]}),
        ("tests.toys:noisy", {"methods": VARIANTS}),
        ("maze", {"methods": VARIANTS, "changes": {"steps": 100}}),
        ("balls", {"methods": "map-elites:cells=50,dns,aurora", "changes": NEAR}),
        ("lights", {"methods": "map-elites:cells=50,dns,aurora", "changes": {"steps": 100}}),
    ],
)
def test_each_resumes_bit_for_bit_however_it_is_run(tmp_path, monkeypatch, task, options):
    options = options | {"runs": 1, "generations": 7, "cells": 25}
    whole = fingerprint(study(tmp_path / "whole", task, **options))
    monkeypatch.setattr(coordinator.Coordinator, "slice_seconds", lambda _: 0)
    assert fingerprint(study(tmp_path / "sliced", task, **options)) == whole
    monkeypatch.setattr(coordinator.Coordinator, "_should_split", lambda *_: True)
    assert fingerprint(study(tmp_path / "split", task, **options)) == whole


def everything_evaluated(folder, method, **options):
    """A study of one run, and the outcomes of each of its generations."""
    seen, algorithm = {}, make_algorithm(method)
    tell = type(algorithm).tell

    def watched(self, random, state, group):
        if self.space.population == options["population"]:
            seen.setdefault(group.generation, group[group.offspring].outcomes)
        return tell(self, random, state, group)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(type(algorithm), "tell", watched)
        stored = study(folder, "maze", methods=method, runs=1, changes={"steps": 200}, **options)
    return stored, list(seen.values())


@pytest.mark.parametrize("method", ["map-elites:cells=400", "dns"])
def test_elites_coverage_and_qd_score_are_those_of_one_lasting_pyribs_archive(tmp_path, method):
    stored, generations = everything_evaluated(tmp_path, method, population=30, generations=15, cells=400)
    floor, history = generations[0][0].floor, stored.best_run().history
    archive = GridArchive(solution_dim=1, dims=[20, 20], ranges=[(9, 591)] * 2, qd_score_offset=floor)
    assert list(map(len, generations)) == [60] + [30] * 15
    for outcomes, row in zip(generations, history, strict=True):
        archive.add(np.zeros((len(outcomes), 1)), [o.performance for o in outcomes], [o.descriptor for o in outcomes])
        assert (row["coverage"], row["qd_score"]) == pytest.approx(
            (float(archive.stats.coverage), archive.stats.qd_score)
        )
    if method != "dns":
        assert sorted(stored.simulator()(stored.population()).performance) == sorted(archive.data("objective"))


def test_map_elites_solves_most_runs_of_the_maze_within_300_generations(tmp_path):
    stored = deapcta.run_study("maze", tmp_path, methods="map-elites", runs=5, generations=300, workers=1, quiet=True)
    assert sum(result.checkpoint.best == 1 for result in stored.runs()) >= 3


@given(seeds, st.integers(1, 6))
def test_dominated_novelty_is_pyribs(seed, k):
    rng = np.random.default_rng(seed)
    descriptors, performance = rng.normal(size=(count := rng.integers(2, 40), 3)), rng.integers(9, size=count) / 1
    oracle = DNSArchive(solution_dim=1, measure_dim=3, capacity=99, k_neighbors=k)
    assert dominated_novelty(descriptors, performance, k) == pytest.approx(oracle.compute_dns(descriptors, performance))


@given(seeds)
def test_auroras_axes_are_scikit_learns_and_its_archive_is_pyribs(seed):
    rng = np.random.default_rng(seed)
    vectors, performance = rng.normal(size=(40, 6)) * np.arange(1, 7), rng.random(40)
    centre, axes = principal_axes(vectors, 2)
    descriptors = (vectors - centre) @ axes.T
    assert abs(descriptors) == pytest.approx(abs(PCA(2).fit_transform(vectors)))
    oracle = ProximityArchive(solution_dim=1, measure_dim=2, k_neighbors=1, novelty_threshold=4, local_competition=True)
    for row in range(40):
        oracle.add_single([row], performance[row], descriptors[row])
    assert sorted(fill(descriptors, performance, 0, 4.0)) == sorted(oracle.data("solution")[:, 0])


def test_aurora_needs_no_descriptor_and_keeps_its_archive_near_its_size(tmp_path):
    problem = deapcta.Problem(lambda genome: (sum(genome), toys.evaluate(genome, 0).trace), genes=12)
    history = (
        study(tmp_path, problem, methods="aurora:size=30", runs=1, generations=40, population=20).best_run().history
    )
    assert 15 < history["elites"].mean() < 35
    assert history["best"][-1] > history["best"][0] + 5


def test_cma_es_takes_the_steps_of_one_lasting_deap_strategy():
    algorithm, problem = deapcta.CMAES(), deapcta.Problem(lambda genome: -np.square(genome).sum(), genes=5)
    algorithm.bind(deapcta.SearchSpace(problem.parts, 12, genes=5))

    def told(state, genomes, generation):
        deapcta.evaluate(individuals := list(map(deapcta.Weights, genomes)), problem.parts)
        return algorithm.tell(Stream(0), state, deapcta.Group(individuals, generation))[0]

    state, oracle = told({}, [[0] * 5, [1] * 5], 0), cma.Strategy([0] * 5, 0.2, lambda_=12)
    for generation in range(1, 20):
        asked = algorithm.ask(Stream(generation), state, 12)
        with seeded(Stream(generation).next_key()):
            expected = oracle.generate(deapcta.Weights)
        assert asked == pytest.approx(np.array(expected), abs=1e-9)
        for one in expected:
            one.fitness.values = (-np.square(one).sum(),)
        oracle.update(expected)
        state = told(state, asked, generation)


def test_cma_es_solves_rosenbrock_and_starts_again_once_it_has_converged(tmp_path):
    problem = deapcta.Problem(benchmarks.rosenbrock, genes=4, minimise=True, noisy=False)
    history = study(tmp_path, problem, methods="cma-es", runs=1, generations=400, population=16).best_run().history
    assert history["best"][-1] < 1e-12
    assert (history["step_size"][1:] == 0.2).any()


def test_diversity_steers_cma_es_on_a_flat_task(tmp_path):
    problem = deapcta.Problem(lambda genome: 0.0, genes=3, bounds=(0, 1))
    stored = study(tmp_path, problem, methods=[deapcta.CMAES(method=lambda group: group.genomes[:, 0])], generations=30)
    assert min(np.mean(run.checkpoint.genomes, axis=0)[0] for run in stored.runs()) > 0.95


class Pair(base.Fitness):
    weights = (1.0, 1.0)


@given(seeds)
def test_a_ranking_goes_through_deaps_fronts_in_order(seed):
    objectives = np.random.default_rng(seed).random((20, 2))
    individuals = [deapcta.Weights([index]) for index in range(20)]
    for individual, values in zip(individuals, objectives.tolist(), strict=True):
        individual.fitness = Pair(values)
    fronts = [{int(one[0]) for one in front} for front in tools.sortNondominated(individuals, 20)]
    order = iter(ranking(objectives).tolist())
    assert [{next(order) for _ in front} for front in fronts] == fronts


class Climber(deapcta.Algorithm):
    fault: str = ""

    def ask(self, random, state, count):
        genomes = state["best"] + random.generator().normal(size=(count, self.space.genes))
        return {"count": genomes[1:], "genes": genomes[:, 1:], "nan": genomes * np.nan}.get(self.fault, genomes)

    def tell(self, random, state, group):
        state = {"best": group.genomes[group.performance.argmax()]}
        faults = {
            "state": state,
            "list": ({"seen": []}, {}),
            "name": (state, {"=best": 1}),
            "taken": (state, {"best": 1}),
        }
        return faults.get(self.fault, (state, {"mean": group.performance.mean()}))


@pytest.mark.parametrize("task", ["tests.toys:problem", "maze"])
def test_a_users_own_algorithm_is_named_resumed_and_reported(cli, tmp_path, task):
    command = f"run {task} --methods {__name__}:Climber,cta --runs 1 --population 6 --workers 1"
    for folder, generations in (("s", 2), ("s", 5), ("whole", 5)):
        cli(f"{command} --out {folder} --generations {generations}")
    assert cli("export s") == cli("export whole")
    assert deapcta.load_study("s").dataframe().groupby("method")["mean"].count().tolist() == [0, 6]
    assert (tmp_path / "s/report/metrics.png").exists()
    cli(f"export s --population --method {__name__}:Climber", fails_with="keeps no population")


@pytest.mark.parametrize(
    ("task", "method", "message"),
    [
        ("problem", Climber(fault="count"), "gave 7 genomes, where 8"),
        ("problem", Climber(fault="genes"), "has 12 genes"),
        ("problem", Climber(fault="nan"), "NaN"),
        ("problem", Climber(fault="state"), "two dicts"),
        ("problem", Climber(fault="list"), r"state\['seen'\] must be"),
        ("problem", Climber(fault="name"), "cannot log '=best'"),
        ("problem", Climber(fault="taken"), "cannot log 'best'"),
        ("problem", lambda group: group.samples.inputs, "sample_every"),
        ("solvable", "map-elites", "descriptor_bounds"),
        ("stock", "dns", "descriptor"),
        ("stock", "cma-es", "vectors of floats"),
    ],
)
def test_an_algorithm_that_does_not_fit_is_refused_before_anything_is_written(tmp_path, task, method, message):
    with pytest.raises(deapcta.DeapctaError, match=message):
        study(tmp_path / "s", f"tests.toys:{task}", methods=[method])
    assert not (tmp_path / "s").exists()


@pytest.mark.parametrize("algorithm", ["map-elites", deapcta.CMAES()])
def test_a_toolbox_says_where_algorithms_go(algorithm):
    with pytest.raises(deapcta.DeapctaError, match="among the methods of a study"):
        deapcta.make_toolbox("maze", algorithm)


def test_what_a_method_logs_reaches_the_logbook_and_the_history(tmp_path):
    toolbox = toys.problem.toolbox(toys.Curious(), 1)
    _, logbook = deapcta.eaDiversity(toolbox.population(n=8), toolbox, 3)
    study(tmp_path, methods=[toys.Curious()], runs=1, generations=1)
    table = study(tmp_path, methods=[toys.Curious()], runs=1, generations=3).dataframe()
    assert table.parents.tolist() == logbook.select("parents") == [0, 8, 8, 8]
    assert table.late.fillna(0).tolist() == [0, 0, 2, 3]
    (file,) = tmp_path.glob("runs/*/0.metrics")
    file.write_bytes(file.read_bytes()[:-1])
    with pytest.raises(deapcta.DeapctaError, match=r"0\.metrics"):
        deapcta.load_study(tmp_path).dataframe()
