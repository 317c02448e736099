"""The engines. Genomes go in; scores and traces come out. Nothing here knows of DEAP."""
