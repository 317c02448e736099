"""The loop for DEAP users, with every operator taken from a toolbox."""
