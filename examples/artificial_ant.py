"""Genetic programming with behavioural diversity: an ant follows a broken trail of food, after Koza (1992).

python examples/artificial_ant.py
deapcta run examples.artificial_ant:problem --methods fitness,bdo,cta --runs 20 --generations 40 --population 100
"""

import operator
from functools import partial
from itertools import accumulate

from deap import base, creator, gp, tools

import deapcta

SIZE, MOVES = 16, 120
# The trail as steps east, south, west and north. A capital letter has food, and a small one is a gap.
PATH = "EEESSSSeEEsSSwWwWsSSSeeEEEeEnNnnNEEeEnNnnW"
STEPS = {"e": 1, "s": 1j, "w": -1, "n": -1j}
FOOD = {place for place, step in zip(accumulate(STEPS[s.lower()] for s in PATH), PATH, strict=True) if step.isupper()}
ACTIONS = ("forward", "left", "right")

primitives = gp.PrimitiveSet("ant", 0)
for name in ("if_food_ahead", "both"):
    primitives.addPrimitive(lambda first, second, name=name: (name, first, second), 2, name=name)
for action in ACTIONS:
    primitives.addTerminal(action)


def evaluate(tree):
    """The trace's input is the food sensor, its outputs the action, and its hidden bit the last branch taken."""
    program, food, recorder = gp.compile(tree, primitives), set(FOOD), deapcta.Recorder()
    place, heading, waiting, has_branched = 0j, 1, [], False
    for _ in range(MOVES):
        ahead = complex((place + heading).real % SIZE, (place + heading).imag % SIZE)
        node = waiting.pop() if waiting else program
        while node not in ACTIONS:
            kind, node, second = node
            if kind == "both":
                waiting.append(second)
            elif not (has_branched := ahead in food):
                node = second
        recorder.record(ahead in food, [node == action for action in ACTIONS], has_branched)
        place, heading = (ahead, heading) if node == "forward" else (place, heading * (1j if node == "right" else -1j))
        food.discard(place)
    return len(FOOD) - len(food), recorder.trace()


creator.create("AntObjectives", base.Fitness, weights=(1.0, 1.0))  # food, then diversity
creator.create("Ant", gp.PrimitiveTree, fitness=creator.AntObjectives)

toolbox = base.Toolbox()
toolbox.register("individual", tools.initIterate, creator.Ant, partial(gp.genHalfAndHalf, primitives, 1, 3))
toolbox.register("evaluate", evaluate)
toolbox.register("mate", gp.cxOnePoint)
toolbox.register("mutate", gp.mutUniform, expr=partial(gp.genFull, min_=0, max_=2), pset=primitives)
for variation in ("mate", "mutate"):
    toolbox.decorate(variation, gp.staticLimit(operator.attrgetter("height"), 10))

problem = deapcta.Problem(toolbox=toolbox, cxpb=0.5, mutpb=0.5, target=len(FOOD), name="ant")

if __name__ == "__main__":
    study = deapcta.run_study(problem, methods="fitness,bdo", runs=2, generations=10, population=30)
    print(deapcta.write_report(study))
    print(study.champion())
