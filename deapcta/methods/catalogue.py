"""Methods by name: `cta`, `cta:weight=0.5`, or a user's `module:object`."""

import difflib
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Annotated, Any

from numpy.typing import ArrayLike
from pydantic import BeforeValidator, Field, ValidationError

from deapcta.core.errors import DeapctaError, explain
from deapcta.core.lookup import find_object
from deapcta.evolution.group import Group
from deapcta.evolution.labelled import Labelled
from deapcta.methods.method import Method
from deapcta.methods.other_methods import Descriptor, FitnessOnly, Genotype, Novelty, Random, Sharing, Subgoals
from deapcta.methods.rarity import Rarity
from deapcta.methods.trace_methods import BDO, CTA, AdaptiveCTA, Hidden, ScheduledCTA, split_on_plus

MethodLike = str | Method | type[Method] | Callable[[Group], ArrayLike]

WHERE_ALGORITHMS_GO = "name it among the methods of a study"
HOW_TO_DECLARE = "Declare settings as fields, as in `k: int = 5`, and keep what changes in self.state, with no __init__"


def _methods(value: Any) -> Any:
    return tuple(map(make_method, split_on_plus(value)))


class Switching(Method):
    """Performance, beside the diversity of a method drawn from `among` each generation.

    After Doncieux and Mouret, CEC 2013.

    Attributes:
        among: the methods, each of which must define `diversity`.
    """

    name = "switching"
    among: Annotated[tuple[Method, ...], Field(min_length=1), BeforeValidator(_methods)] = (BDO(), CTA(), Descriptor())

    @property
    def sample_every(self) -> int:
        if len(wanted := {getattr(method, "sample_every", 0) for method in self.among} - {0}) > 1:
            raise DeapctaError("the methods of switching must have the same sample_every")
        return max(wanted, default=0)

    def diversity(self, group: Group) -> ArrayLike:
        if group.generation == 0:  # so that a method that does not fit says so at once
            for method in self.among:
                if type(method).diversity is Method.diversity:
                    raise DeapctaError(f"{method.label} has no distance to switch to")
                deepcopy(method).diversity(group)
        index = group.random.below(len(self.among))
        # Each method keeps its state in ours, where a checkpoint finds it.
        chosen, prefix = deepcopy(self.among[index]), f"{index}."
        chosen.state.update({k.removeprefix(prefix): v for k, v in self.state.items() if k.startswith(prefix)})
        diversity = chosen.diversity(group)
        self.state.update({prefix + key: value for key, value in chosen.state.items()})
        return diversity


class FunctionMethod(Method):
    """A plain `function(group)` as the diversity."""

    function: Callable[[Group], Any]

    @property
    def label(self) -> str:
        return super().label.partition("=")[2]

    def diversity(self, group: Group) -> ArrayLike:
        return self.function(group)


METHODS: dict[str, type[Method]] = {
    method.name: method
    for method in (
        *(FitnessOnly, BDO, CTA, Rarity, Descriptor, Subgoals, Novelty, Sharing),
        *(ScheduledCTA, AdaptiveCTA, Switching, Hidden, Genotype, Random),
    )
}


def make_method(method: MethodLike, **settings: Any) -> Method:
    """A new method object.

    Args:
        method: a name such as `cta:weight=0.5` or `module:object`, a `Method`, or a function of the group.
        settings: take the place of those in `method`.

    Raises:
        DeapctaError: if there is no such method, or a setting is unknown or out of range.
    """
    if isinstance(made := build(method, METHODS, **settings), Method):
        return made
    raise DeapctaError(f"{made.label} is an algorithm, not a method: {WHERE_ALGORITHMS_GO}")


def build(named: Any, builtins: Mapping[str, type[Labelled]], /, **settings: Any) -> Labelled:
    """A new method or algorithm."""
    source = named
    if isinstance(named, str):
        name, typed = parse(named)
        source, settings = find_object(name) if ":" in name else _builtin(name, builtins), {**typed, **settings}
    try:
        if isinstance(source, type) and issubclass(source, Labelled):
            return source(**settings)
        if isinstance(source, Labelled):
            return type(source)(**{**dict(source), **settings}) if settings else deepcopy(source)
        if callable(source) and not isinstance(source, type):
            return FunctionMethod(function=source, **settings)
    except ValidationError as error:
        raise explain(error, f"method {named}") from None
    except (TypeError, ValueError) as error:
        raise DeapctaError(f"method {named}: {error}. {HOW_TO_DECLARE}") from error
    raise DeapctaError(f"method {named}: expected a deapcta.Method, a deapcta.Algorithm, or a function of the group")


def split_methods(text: str) -> list[str]:
    """Split `cta:weight=0.5,bdo`. A piece that starts with a setting belongs to the method before it."""
    methods: list[str] = []
    for piece in filter(None, map(str.strip, text.split(","))):
        if methods and "=" in piece.partition(":")[0]:
            methods[-1] += f":{piece}"
        else:
            methods.append(piece)
    return methods


def parse(text: str) -> tuple[str, dict[str, str]]:
    """The name, and the settings as typed."""
    parts = [part.strip() for part in text.split(":")]
    name = ":".join(part for part in parts if "=" not in part)
    if ":" in name and name.partition(":")[0].lower() in METHODS.keys() - {"random"}:
        raise DeapctaError(f"method {text}: write each setting as name=value, as in cta:weight=0.5")
    return name, {key.strip(): value.strip() for key, _, value in (p.partition("=") for p in parts if "=" in p)}


def _builtin(name: str, builtins: Mapping[str, type[Labelled]]) -> type[Labelled]:
    if found := builtins.get(name.lower().replace("_", "-")):
        return found
    hint = "".join(f" (did you mean {close}?)" for close in difflib.get_close_matches(name, builtins, 1))
    aside = f". For an algorithm such as map-elites, {WHERE_ALGORITHMS_GO}" * (builtins is METHODS)
    raise DeapctaError(f"no method named '{name}'{hint}. There are {', '.join(builtins)}, and module:object{aside}")
