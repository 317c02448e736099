"""Behavioural diversity and the creative thinking approach, for DEAP."""

import importlib
from typing import Any

# Imported on first use: the command line starts at once, and evolution alone loads no robots.
_NAMES_BY_MODULE = {
    "core.errors": ["DeapctaError"],
    "core.outcomes": ["Outcome"],
    "core.traces": ["Recorder", "Trace"],
    "evolution.catalogue": ["Switching", "make_method"],
    "evolution.evaluation": ["evaluate"],
    "evolution.group": ["Group"],
    "evolution.individuals": ["Fitness", "GraphIndividual", "Weights", "initWeights"],
    "evolution.loop": ["add_diversity", "eaDiversity"],
    "evolution.measures": ["best_of"],
    "evolution.method": ["Method"],
    "evolution.mutation": ["mutGaussian", "mutPolynomial"],
    "evolution.survivors": ["selSurvivorsCompiled"],
    "evolution.other_methods": [
        "Descriptor",
        "FitnessOnly",
        "Genotype",
        "Novelty",
        "Random",
        "Sharing",
        "Subgoals",
    ],
    "evolution.selection": ["selParents", "selSurvivors"],
    "evolution.topology": [
        *("initGraph", "mutGraph", "mutGraphWeights", "mutAddNeuron", "mutRemoveNeuron"),
        *("mutAddConnection", "mutChangeConnection", "mutRemoveConnection"),
    ],
    "evolution.trace_methods": ["BDO", "CTA", "AdaptiveCTA", "Hidden", "ScheduledCTA"],
    "problems.finding": ["make_toolbox"],
    "problems.gym": ["GymProblem"],
    "problems.problem": ["Problem"],
    "reports.report": ["write_report"],
    "simulation.simulator": ["Simulator"],
    "studies.archives": ["load_study", "write_archive"],
    "studies.running": ["run_study"],
    "tasks.loading": ["load_task"],
    "tasks.schema": ["Task"],
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'deapcta' has no attribute '{name}'")
    return getattr(importlib.import_module(f"deapcta.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_MODULE_OF.keys() - {"GymProblem"})  # an optional extra, which `help` must not import
