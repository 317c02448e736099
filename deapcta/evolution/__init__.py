"""DEAP individuals, operators, methods and the loop. Nothing here knows of robots."""
