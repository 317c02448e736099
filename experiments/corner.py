"""Li, Storie and Clune (2014): with the balls deep in a corner, CTA solves the task and BDO does not.

scoop -n 16 experiments/corner.py
"""

from deapcta.cli.run import experiment

if __name__ == "__main__":
    experiment("corner", methods="cta,bdo,fitness", runs=50, generations=30_000)
