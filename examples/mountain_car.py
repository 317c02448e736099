"""Gymnasium's MountainCar, whose reward is flat until the first success. Needs the `gym` extra.

deapcta run examples.mountain_car:problem --methods fitness,bdo,cta --population 10 --generations 60 --runs 30
"""

import deapcta

problem = deapcta.GymProblem("MountainCar-v0", hidden=4, target=-199)  # any return above -200 reached the flag

if __name__ == "__main__":
    study = deapcta.run_study(problem, methods="fitness,bdo,cta", runs=2, generations=10, population=10)
    print(deapcta.write_report(study))
