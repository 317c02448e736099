"""DEAP individuals and operators, the interface of an algorithm, and the loop. Nothing here knows of robots."""
