"""Mouret and Doncieux (2009): diversity gets evolution started where performance and an archive do not.

scoop -n 16 experiments/lights.py
"""

from deapcta.cli.run import experiment

if __name__ == "__main__":
    experiment(
        "lights",
        methods="subgoals,descriptor,fitness,novelty:performance=false:population=false",
        runs=30,
        generations=1000,
    )
