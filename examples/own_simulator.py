"""Your own simulator and network, in a study: a cart that must leave a false summit to find the true one.

python examples/own_simulator.py
deapcta run examples.own_simulator:problem
"""

import numpy as np

import deapcta


def evaluate(genome, seed):
    to_hidden, to_push = np.reshape(genome[:12], (3, 4)), np.array(genome[12:])
    place, speed = np.random.default_rng(seed).normal(0, 0.01), 0.0
    recorder = deapcta.Recorder(inputs=0, outputs=0, hidden=0)  # the thresholds
    for _ in range(40):
        hidden = np.tanh([place, speed, 1] @ to_hidden)
        push = np.tanh(hidden @ to_push)
        recorder.record([place, speed], push, hidden)
        speed = 0.8 * speed + 0.1 * push
        place += speed
        if abs(place) > 10:  # episodes may differ in length
            break
    height = max(0.5 - abs(place + 1) / 10, 1 - abs(place - 6))
    return height, recorder.trace()


problem = deapcta.Problem(evaluate, genes=16, target=0.99, name="summits")

if __name__ == "__main__":
    study = deapcta.run_study(problem, methods="fitness,bdo,cta", runs=3, generations=15, population=20)
    print(deapcta.write_report(study))
