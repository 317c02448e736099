"""Behavioural diversity and the creative thinking approach, for DEAP."""

import lazy_loader

# `__init__.pyi` lists the names. Each is imported on first use, so that the command line starts at once.
__getattr__, _, _names = lazy_loader.attach_stub(__name__, __file__)


def __dir__() -> list[str]:
    return sorted(set(_names) - {"GymProblem", "WorldEnv"})  # of an optional extra, which `help` must not import
