"""Sending a user's code to workers: lambdas, decorated functions, and what a notebook defines."""

import gc
import io
import pickle
import pkgutil
import secrets
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import _lru_cache_wrapper, lru_cache
from itertools import repeat
from operator import length_hint
from typing import Any

import cloudpickle
from deap import creator
from deap.base import Toolbox

from deapcta.core.errors import DeapctaError, describe
from deapcta.core.lookup import look_in_current_folder

GLOBAL_GENERATORS = {id(pkgutil.resolve_name(name)): name for name in ("random:_inst", "numpy.random.mtrand:_rand")}


class _Pickler(cloudpickle.Pickler):
    """With `by_name`, what a script defines at its top level is left for workers to import."""

    def __init__(self, file: io.BytesIO, by_name: bool) -> None:
        super().__init__(file)
        self.by_name = by_name

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Toolbox):  # a worker has no use for its pool
            return object.__new__, (type(value),), vars(value) | {"map": map}
        if id(value) in GLOBAL_GENERATORS:  # or `random.uniform` would draw on a copy, which nothing seeds
            return pkgutil.resolve_name, (GLOBAL_GENERATORS[id(value)],)
        if isinstance(value, repeat):  # in a DeltaPenalty. Python 3.14 no longer pickles these
            element, left = gc.get_referents(value)[-1], length_hint(value, -1)
            return repeat, (element,) if left < 0 else (element, left)
        if isinstance(value, _lru_cache_wrapper) and value.__module__ == "__main__" and not self.by_name:
            return _cached, (value.__wrapped__, value.cache_parameters())
        name = getattr(value, "__name__", "") if self.by_name and callable(value) else ""
        if getattr(sys.modules["__main__"], name, None) is value and value.__module__ == "__main__":
            return NotImplemented
        return super().reducer_override(value)


def dumps(make: Callable[..., Any], arguments: tuple[Any, ...]) -> bytes:
    """What `loads` turns into `make(*arguments)`."""
    # Code finds these by name in `deap.creator`, where unpickling puts them.
    classes = [kind for kind in vars(creator).values() if isinstance(kind, creator.MetaCreator)]
    message = secrets.token_hex(8), [kind for kind in classes if _can_pickle(kind)], make, arguments
    try:
        return _dumps(message, by_name=False)
    except Exception as error:
        if hasattr(sys.modules["__main__"], "__file__"):  # a script's functions may use what cannot be pickled
            with suppress(Exception):
                return _dumps(message, by_name=True)
        raise DeapctaError(
            f"the problem or a method cannot be pickled for workers ({error}). Make that object inside the "
            "function that uses it, or at the top level of a module, or use one worker"
        ) from error


@lru_cache(maxsize=2)
def loads(pickled: bytes) -> Any:
    """A worker is sent the same bytes with every job, and unpickles them once."""
    warnings.filterwarnings("ignore", "A class named", RuntimeWarning)  # the user's modules make those classes too
    look_in_current_folder()
    try:
        _, _, make, arguments = pickle.loads(pickled)
    except Exception as error:
        return _Unloadable(describe(error))  # raising here would kill a pool's worker
    return make(*arguments)


class _Unloadable:
    def __init__(self, reason: str) -> None:
        self.reason = reason

    def __getattr__(self, name: str) -> Any:
        raise DeapctaError(f"a worker cannot unpickle the problem or a method: {self.reason}")


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Callable[..., Any]:
    return lru_cache(**parameters)(function)


def _dumps(value: Any, by_name: bool) -> bytes:
    _Pickler(file := io.BytesIO(), by_name).dump(value)
    return file.getvalue()


def _can_pickle(value: Any) -> bool:
    with suppress(Exception):
        return bool(_dumps(value, by_name=False))
    return False
