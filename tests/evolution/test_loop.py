import multiprocessing
import pickle
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from copy import copy

import numpy as np
import pytest
from deap import algorithms, base, creator, tools

import deapcta
from deapcta.methods.catalogue import METHODS
from tests import toys


def evolve(toolbox, size=10, generations=8, **options):
    population, logbook = deapcta.eaDiversity(toolbox.population(n=size), toolbox, generations, **options)
    return [(list(one), one.fitness.values) for one in population], logbook


@pytest.mark.parametrize("size", [2, 3, 7])
@pytest.mark.parametrize("method", ["fitness", "cta"])
def test_any_population_size_works(size, method):
    population, logbook = evolve(toys.problem.toolbox(method, 1), size)
    assert len(population) == size
    assert logbook.select("nevals") == [2 * size] + [size] * 8


def test_it_learns_and_takes_stock_statistics():
    stats, hall = tools.Statistics(lambda one: one.fitness.values[0]), tools.HallOfFame(1)
    stats.register("max", max)
    _, logbook = evolve(toys.problem.toolbox("fitness", 1), 20, 60, stats=stats, halloffame=hall)
    assert logbook.select("max") == logbook.select("best") == sorted(logbook.select("best"))
    assert logbook[0]["best"] < -1.5 < -0.7 < logbook[-1]["best"]
    assert hall[0] == logbook.champion


def test_the_champion_is_the_best_performer_even_if_selection_drops_it():
    seen, toolbox = [], toys.problem.toolbox("novelty:performance=false", 1)

    def evaluate(genome):
        seen.append(outcome := toys.evaluate(genome, 0))
        return outcome

    toolbox.register("evaluate", evaluate)
    population, logbook = deapcta.eaDiversity(toolbox.population(n=6), toolbox, 20)
    assert logbook.champion.outcome.performance == max(outcome.performance for outcome in seen) == logbook[-1]["best"]
    assert logbook.champion not in population


def test_parents_are_rescored_but_not_evaluated_again():
    toolbox = toys.problem.toolbox("cta", 1)
    population, logbook = deapcta.eaDiversity(toolbox.population(n=10), toolbox, 0)
    before = [(parent, parent.outcome, parent.fitness.values) for parent in population]
    deapcta.eaDiversity(population, toolbox, 1, logbook=logbook)
    for parent, outcome, (performance, diversity) in before:
        assert parent.outcome is outcome
        assert parent.fitness.values[0] == performance
        assert parent.fitness.values[1] != diversity


def test_ties_do_not_favour_parents():
    toolbox = toys.problem.toolbox("fitness", 1)
    toolbox.register("evaluate", lambda genome: (0.0,))
    population, logbook = deapcta.eaDiversity(toolbox.population(n=200), toolbox, 0)
    parents = set(map(id, before := list(population)))
    deapcta.eaDiversity(population, toolbox, 1, logbook=logbook)
    assert 70 < sum(id(one) in parents for one in population) < 130 < len(before)


def test_stock_operators_and_any_map_give_one_result_and_leave_random_alone():
    def stock_run(mapper, seed=1):
        toolbox = deapcta.make_toolbox("maze", "cta", seed)
        toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=1, indpb=0.04)
        toolbox.register("mate", tools.cxBlend, alpha=0.5)
        toolbox.register("map", mapper)
        return evolve(toolbox, generations=4)[0]

    state = random.getstate()
    serial = stock_run(map)
    assert random.getstate() == state
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        assert stock_run(pool.map) == serial != stock_run(map, seed=2)


def test_a_users_own_individuals_and_minimised_objective():
    def stock_run():
        random.seed(4)
        toolbox = deapcta.add_diversity(copy(toys.stock), "cta")
        toolbox.register("population", tools.initRepeat, list, toolbox.individual)
        return evolve(toolbox, 20, 40)

    population, logbook = stock_run()
    assert logbook[-1]["best"] < 5 < logbook[0]["best"]
    assert stock_run()[0] == population


def test_a_run_can_stop_and_carry_on():
    whole, toolbox = evolve(toys.problem.toolbox("novelty", 1))[0], toys.problem.toolbox("novelty", 1)
    population, logbook = deapcta.eaDiversity(
        toolbox.population(n=10), toolbox, 8, callback=lambda _, log: len(log) == 3
    )
    assert logbook.select("gen") == [0, 1, 2]
    deapcta.eaDiversity(population, toolbox, 8, logbook=logbook)
    assert [(list(one), one.fitness.values) for one in population] == whole


@pytest.mark.parametrize("seed", [None, 1])
def test_a_pickled_run_carries_on_with_a_new_toolbox(seed):
    def begin(generations):
        random.seed(3)
        toolbox = toys.problem.toolbox("novelty:k=3", seed)
        evolve(toolbox, generations=1)
        return deapcta.eaDiversity(toolbox.population(n=10), toolbox, generations)

    saved, (whole, _) = pickle.dumps((*begin(4), random.getstate())), begin(8)
    toolbox = toys.problem.toolbox("novelty:k=3", seed)
    population, logbook, state = pickle.loads(saved)
    random.setstate(state)
    deapcta.eaDiversity(population, toolbox, 8, logbook=logbook)
    assert [(one, one.fitness.values) for one in population] == [(one, one.fitness.values) for one in whole]


@pytest.mark.parametrize("seed", [None, 1])
def test_runs_of_one_toolbox_share_no_random_numbers_and_no_archive(seed):
    toolbox, draws, archives = toys.problem.toolbox("novelty", seed), [], []
    toolbox.register("mutate", lambda child: draws.append(random.random()) or (child,))
    for _ in range(3):
        evolve(toolbox, size=4, generations=2)
        archives.append(len(toolbox.diversify.state["archive"]))
    assert len(set(draws)) == 3 * 4 * 2
    assert archives == [3 * 4] * 3


def test_random_seed_decides_a_run_whose_toolbox_has_no_seed():
    toolbox, results = toys.problem.toolbox("cta"), []
    for seed in (1, 2, 1):
        random.seed(seed)
        results.append(evolve(toolbox, generations=2)[0])
    assert results[0] == results[2] != results[1]


def test_a_changed_clone_is_not_given_its_parents_score():
    toolbox = toys.problem.toolbox("cta", 1)
    population, _ = deapcta.eaDiversity(toolbox.population(n=6), toolbox, 0)
    offspring = algorithms.varAnd(population, toolbox, 0, 1)
    with pytest.raises(deapcta.DeapctaError, match="evaluate the offspring first"):
        toolbox.diversify(population + offspring)
    deapcta.evaluate(offspring, toolbox)
    assert toolbox.diversify(population + offspring).offspring == [*range(6, 12)]


def test_an_empty_logbook_of_the_users_own_is_filled_and_carried_on():
    whole, toolbox, logbook = (
        evolve(toys.problem.toolbox("novelty", 1))[0],
        toys.problem.toolbox("novelty", 1),
        tools.Logbook(),
    )
    logbook.header = ["gen"]
    population, returned = deapcta.eaDiversity(toolbox.population(n=10), toolbox, 3, logbook=logbook)
    deapcta.eaDiversity(population, toolbox, 8, logbook=logbook)
    assert returned is logbook
    assert (logbook.header, logbook.select("gen")) == (["gen"], [*range(9)])
    assert [(list(one), one.fitness.values) for one in population] == whole
    (other := tools.Logbook()).record(gen=0)
    with pytest.raises(deapcta.DeapctaError, match="that eaDiversity returned"):
        evolve(toolbox, logbook=other)


def test_a_population_and_logbook_pickled_by_release_0_5_carry_on():
    """The fixture was written once, and is never regenerated."""
    toolbox, whole = (deapcta.make_toolbox(deapcta.load_task("maze").changed(steps=64), "novelty", 1) for _ in range(2))
    population, logbook = pickle.loads((toys.ROOT / "tests/data/format-1.pickle").read_bytes())
    deapcta.eaDiversity(population, toolbox, 8, logbook=logbook)
    expected, expected_logbook = evolve(whole, size=4)
    assert [(list(one), one.fitness.values) for one in population] == expected
    assert logbook.select("best") == expected_logbook.select("best")


@pytest.mark.parametrize("method", [*METHODS, "novelty:performance=false"])
@pytest.mark.parametrize("minimise", [False, True])
def test_a_hall_of_fame_holds_the_best_performers(method, minimise):
    seen, hall = {}, tools.HallOfFame(3)

    def evaluate(genome):
        seen[tuple(genome)] = (outcome := toys.evaluate(genome, 0)).performance
        return outcome

    toolbox = deapcta.make_toolbox(deapcta.Problem(evaluate, genes=12, minimise=minimise), method, 1)
    with_hall = evolve(toolbox, halloffame=hall)[0]
    assert [one.outcome.performance for one in hall] == sorted(seen.values(), reverse=not minimise)[:3]
    assert with_hall == evolve(deapcta.make_toolbox(toolbox, method, 1))[0]


def test_lambda_and_mutpb():
    toolbox, mutated = toys.problem.toolbox("cta", 1), []
    toolbox.register("mutate", lambda child: mutated.append(child) or (child,))
    population, logbook = evolve(toolbox, lambda_=50, mutpb=0.25)
    assert (len(population), logbook.select("nevals")) == (10, [20] + [50] * 8)
    assert 70 < len(mutated) < 130
    with pytest.raises(deapcta.DeapctaError, match="lambda_ is at least 1"):
        evolve(toolbox, lambda_=0)


@pytest.mark.parametrize("task", [toys.stock, "maze"])
def test_deaps_own_loops_say_what_to_call_instead(task):
    toolbox = deapcta.make_toolbox(task, "fitness", 1)
    with pytest.raises(deapcta.DeapctaError, match=r"eaSimple .* Call deapcta\.eaDiversity"):
        algorithms.eaSimple(toolbox.population(n=4), toolbox, 0, 1, 2)
    with pytest.raises(deapcta.DeapctaError, match="eaMuPlusLambda"):
        algorithms.eaMuPlusLambda(toolbox.population(n=4), toolbox, 4, 4, 0, 1, 2)


def pausing(function):
    return lambda *arguments: time.sleep(0.001) or function(*arguments)


def drawing_run(seed, mapper=map):
    toolbox = deapcta.make_toolbox(
        deapcta.Problem(pausing(lambda genome: sum(genome) + random.random()), genes=3), "random", seed
    )
    toolbox.register("mutate", pausing(lambda child: tools.mutGaussian(child, np.random.random(), 1, 0.5)))
    toolbox.register("map", mapper)
    return evolve(toolbox, generations=4)[0]


def test_threads_change_no_seeded_run():
    alone, state = [drawing_run(1), drawing_run(2)], random.getstate()
    with ThreadPoolExecutor(2) as runs, ThreadPoolExecutor(3) as evaluators:
        assert list(runs.map(drawing_run, [1, 2])) == alone
        assert list(runs.map(drawing_run, [1, 2], [evaluators.map] * 2)) == alone
    assert random.getstate() == state


def test_evaluators_that_draw_on_no_global_generator_work_side_by_side_in_threads():
    meeting = threading.Barrier(2, timeout=30)
    toolbox = deapcta.make_toolbox(deapcta.Problem(lambda genome: meeting.wait() * 0, genes=3, noisy=False), "fitness")
    with ThreadPoolExecutor(2) as pool:
        toolbox.register("map", pool.map)
        assert evolve(toolbox, generations=2)[1].select("best") == [0, 0, 0]


def test_the_logged_measures():
    toolbox, families = deapcta.make_toolbox("lights", "subgoals", 1), []
    select_parents, diversify, groups = toolbox.select_parents, toolbox.diversify, []
    toolbox.register("select_parents", lambda *args: families.extend(select_parents(*args)) or families)
    toolbox.diversify = lambda *args: groups.append(diversify(*args)) or groups[-1]
    population, logbook = deapcta.eaDiversity(toolbox.population(n=40), toolbox, 1)

    def acts(one):
        return one.outcome.trace.unpack()[:16]

    everyone, record = groups[1].individuals, logbook[1]
    same = [np.array_equal(acts(parent), acts(child)) for parent, child in zip(families, everyone[40:], strict=True)]
    assert 0 < record["plateau"] == np.mean(same) < 1
    shares = np.mean(list(map(acts, everyone)), axis=0)
    assert record["behavioural_diversity"] == pytest.approx((2 * shares * (1 - shares)).mean())
    assert record["reached"] == np.mean([one.outcome.subgoals > -1 for one in population], axis=0).tolist()


def test_a_nan_performance_stops_the_loop():
    toolbox = toys.problem.toolbox("fitness", 1)
    toolbox.register("evaluate", lambda genome: (float("nan"),))
    with pytest.raises(deapcta.DeapctaError, match="NaN"):
        evolve(toolbox)


def test_a_selector_may_round_its_number_of_parents_up():
    toolbox = deapcta.make_toolbox(deapcta.Problem(lambda genome: genome[0] + random.random(), genes=3), "random", 1)
    toolbox.register("select_parents", tools.selTournamentDCD)
    assert deapcta.eaDiversity(toolbox.population(n=32), toolbox, 3)[1][-1]["nevals"] == 32


def test_an_individual_whose_clone_forgets_its_attributes():
    creator.create("Tally", Counter, fitness=deapcta.initWeights(1).fitness.__class__)
    toolbox = base.Toolbox()
    toolbox.register("mutate", lambda tally: tally.update("a") or (tally,))
    toolbox.register("evaluate", lambda tally: tally["a"])
    deapcta.add_diversity(toolbox, "random", 1)
    assert deapcta.eaDiversity([creator.Tally("b") for _ in range(4)], toolbox, 1)[1].champion.outcome.performance == 1


@pytest.mark.parametrize("task", ["maze", "tests.toys:problem"])
def test_a_method_sees_the_fitness_by_which_parents_were_selected(tmp_path, task):
    def heir(group):
        return [one.fitness.values[-1] + 1 if one.fitness.valid else 0.5 for one in group.individuals]

    toolbox = deapcta.make_toolbox(task, heir, 1)
    population, _ = deapcta.eaDiversity(toolbox.population(n=12), toolbox, 6)
    stored = toys.study(tmp_path, task, methods=[heir], runs=1, generations=6, population=12)
    assert np.array_equal(stored.population(), population)
