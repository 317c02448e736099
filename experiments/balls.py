"""Li, Storie and Clune (2014): BDO and CTA both collect all the balls, and performance alone never does.

scoop -n 16 experiments/balls.py
"""

from deapcta.cli.run import experiment

if __name__ == "__main__":
    experiment("balls", methods="cta,bdo,fitness", runs=50, generations=15_000)
