"""The class that a user's world derives from."""

import inspect
import math
import re
from copy import deepcopy
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numba.extending import overload

from deapcta.core.errors import DeapctaError
from deapcta.core.randomness import key_at, subkey

KINDS = {"float": float, "int": int, "bool": bool}
MAX_NUMBERS = 100_000  # in one field


def random_bits(key: int, index: int) -> int:
    return subkey(key, index)


overload(random_bits, jit_options={"forceinline": True}, strict=False)(
    lambda key, index: lambda key, index: key_at(key, index)
)


class Random:
    """A trial's random numbers. Its methods do what those of Python's `random` do."""

    def __init__(self, key: int = 0) -> None:
        self._key, self._draws = key, 0

    def random(self) -> float:
        self._draws += 1
        return (random_bits(self._key, self._draws) >> 10) / (1 << 53)

    def uniform(self, low: float, high: float) -> float:
        return low + (high - low) * self.random()

    def randrange(self, start: int, stop: int | None = None) -> int:
        if stop is None:
            return int(self.random() * start)
        return start + int(self.random() * (stop - start))

    def randint(self, low: int, high: int) -> int:
        return self.randrange(low, high + 1)

    def choice(self, items: Any) -> Any:
        return items[self.randrange(len(items))]

    def gauss(self, mu: float = 0.0, sigma: float = 1.0) -> float:
        radius = math.sqrt(-2 * math.log(1 - self.random()))
        return mu + sigma * radius * math.cos(2 * math.pi * self.random())


class World:
    """What an agent senses, what its actions do, and what that is worth, in plain Python for one agent.

    Annotated fields are its state: a `float`, an `int`, a `bool`, or a list of them, which needs a first
    value to give its length. A field with a default is a setting too, which `--set` can change. Each trial
    starts from the defaults. docs/worlds.md says what Python the methods may use.

    Args:
        settings: values in place of the defaults, or of `steps`, `trials`, `network` and the like.

    Attributes:
        inputs, outputs: how many the network has, or a name for each.
        steps, trials: the most steps in a trial, and the trials in an evaluation.
        target, milestone: the performance that solves the task, and one that the report tabulates.
        floor: the lowest possible performance, if it is known.
        noisy: False gives trial k the same random numbers in every evaluation.
        discrete: whether the largest output is the action, which a Gymnasium environment then takes.
        descriptor: `{field: (low, high)}` for the fields whose last values sum up a trial.
        subgoals: the fields whose last values are worth maximising in themselves.
        input_threshold: a trace's bit is 1 where an input exceeds this. Give one number, or one for each.
        network, variation: as in a task file.
        reward: the trial's so far. Performance is its mean over the trials.
        done: set it to end the trial.
        trial, clock: which trial this is, and its steps so far. Both count from 0.
        random: has `random`, `uniform`, `randrange`, `randint`, `choice` and `gauss`.
    """

    inputs: ClassVar[Any]
    outputs: ClassVar[Any]
    steps: ClassVar[int]
    trials: ClassVar[int] = 1
    target: ClassVar[float | None] = None
    milestone: ClassVar[float | None] = None
    floor: ClassVar[float | None] = None
    noisy: ClassVar[bool | None] = None
    discrete: ClassVar[bool] = False
    descriptor: ClassVar[dict[str, tuple[float, float]]] = {}
    subgoals: ClassVar[tuple[str, ...]] = ()
    input_threshold: ClassVar[Any] = 0.0
    network: ClassVar[dict[str, Any]] = {}
    variation: ClassVar[dict[str, Any]] = {}

    reward: float
    done: bool
    trial: int
    clock: int

    def __init__(self, **settings: Any) -> None:
        defaults = {name: deepcopy(field.default) for name, field in fields_of(type(self)).items()}
        vars(self).update(defaults | settings, random=Random(), _settings=settings)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={getattr(self, name)}' for name in fields_of(type(self)))})"

    def reset(self, trial: int, random: Random) -> None:
        """Set up a trial. Every field has its default, or else 0."""

    def sense(self, inputs: list[float]) -> None:
        """Write what the agent senses to `inputs`. Values of about −1 to 1 suit the networks."""

    def act(self, outputs: list[float]) -> None:
        """Take a step. Each output is from 0 to 1. Add to `self.reward`, and perhaps set `self.done`."""

    def finish(self) -> None:
        """Called straight after a trial's last `act`, for any reward that depends on how it ended."""

    def draw(self, axes: Any) -> None:
        """Draw the present state on Matplotlib axes, and set their limits. This may use any Python."""

    # The rest is what an engine calls. It is compiled with the user's methods, and runs as plain Python too.
    _noise: ClassVar[int]
    _inputs: ClassVar[list[float]]
    _outputs: ClassVar[list[float]]
    _is_live: bool
    _length: int  # the trial's steps, once it has ended
    random: Random

    def _begin(self) -> None:
        if self.clock == 0 and not self.done:
            self.random._key = random_bits(self._noise, self.trial)
            self.reset(self.trial, self.random)
            self.done, self._is_live = False, True

    def _sense(self) -> None:
        if self._is_live:
            self.sense(self._inputs)

    def _act(self) -> None:
        if self._is_live:
            self.act(self._outputs)
            if self.done or self.clock == self.steps - 1:
                self.finish()
                self._is_live, self._length = False, self.clock + 1


class Field(NamedTuple):
    """An annotated field. `default` has the field's type, in nested lists or tuples if it has a shape."""

    kind: type
    shape: tuple[int, ...]
    default: Any
    is_setting: bool


def fields_of(world: type[World]) -> dict[str, Field]:
    fields, reserved = {}, {"random"}
    for base in reversed(world.__mro__):
        for name, annotation in inspect.get_annotations(base).items():
            if "ClassVar" in str(annotation) and base.__module__.startswith("deapcta.worlds"):
                reserved.add(name)
            elif name not in reserved and "ClassVar" not in str(annotation):
                fields[name] = _field(world, name, annotation)
    return fields


def _field(world: type[World], name: str, annotation: Any) -> Field:
    text, place = getattr(annotation, "__name__", "") + f" {annotation}", f"{world.__name__}.{name}"
    kinds = [KINDS[word] for word in re.findall(r"\b(float|int|bool)(?:\d*|_)\b", text)]
    is_sequence = bool(re.search(r"(?i)list|tuple|array|sequence", text))
    if not (kinds or is_sequence) or re.search(r"(?i)\b(str|dict|set|None|Optional)\b", text):
        raise DeapctaError(f"{place}: a field is a float, an int, a bool, or a list or a tuple of them")
    if not hasattr(world, name):
        if is_sequence:
            raise DeapctaError(f"{place}: a list needs a first value to give its length, as in `= [0.0] * 8`")
        return Field(kinds[0], (), kinds[0](), is_setting=False)
    default = getattr(world, name)
    kind = float if float in kinds else kinds[0] if kinds else None
    return checked_field(place, default, kind, is_sequence, isinstance(default, tuple))


def checked_field(place: str, value: Any, kind: type | None, is_sequence: bool, is_tuple: bool) -> Field:
    """A field that has this value. Lists can change during a trial, and tuples cannot."""
    try:
        given = np.array(value)
    except ValueError:
        raise DeapctaError(f"{place}: its rows must have equal lengths") from None
    kind = kind or {"b": bool, "i": int}.get(given.dtype.kind, float)
    is_numbers = given.dtype.kind in "biuf" and np.isfinite(given).all() and 0 < given.size <= MAX_NUMBERS
    if not is_numbers or bool(given.ndim) != is_sequence or not np.array_equal(given, given.astype(kind)):
        expected = f"from 1 to {MAX_NUMBERS:,} values of type" if is_sequence else "one value of type"
        raise DeapctaError(f"{place}: it needs {expected} {kind.__name__}, unlike {value!r:.40}")
    default = given.astype(kind).tolist()
    return Field(kind, given.shape, as_tuples(default) if is_tuple else default, is_setting=True)


def as_tuples(value: Any) -> Any:
    return tuple(map(as_tuples, value)) if isinstance(value, list) else value
