"""Worlds: what an agent senses, what its actions do, and what that is worth. Nothing here knows of DEAP."""
