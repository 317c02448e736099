"""Li, Storie and Clune (2014): when the balls must come in order, CTA pulls ahead of BDO late in a run.

scoop -n 16 experiments/sequenced.py
"""

from deapcta.cli.run import experiment

if __name__ == "__main__":
    experiment("sequenced", methods="cta,bdo,fitness", runs=50, generations=60_000)
