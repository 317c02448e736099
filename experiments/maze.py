"""Li, Storie and Clune (2014): BDO and CTA both solve the deceptive maze, and neither is ahead.

scoop -n 16 experiments/maze.py
"""

from deapcta.cli.run import experiment

if __name__ == "__main__":
    experiment("maze", methods="cta,bdo,fitness", runs=50, generations=1500)
