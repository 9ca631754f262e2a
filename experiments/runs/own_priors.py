"""Priors whose features, mean or kernel are functions in a user's module.

A function cannot be saved with a model. The run's settings name it, and it is imported again when
the run is used, if the user names its module.
"""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from experiments.runs.identity import FUNCTION_SETTINGS
from qvirl import FeaturePrior, GPPrior, InputError
from qvirl.storage import is_storable


@dataclass(frozen=True)
class NamedFunction:
    """The function that `name` gives as MODULE.FUNCTION."""

    name: str
    function: Callable[..., Any]

    @classmethod
    def find(cls, name: str) -> "NamedFunction":
        module, _, attribute = name.rpartition(".") if isinstance(name, str) else ("", "", "")
        if not module or module.startswith("."):
            raise InputError(f"name a function as MODULE.FUNCTION, got {name!r}")
        try:
            found = getattr(importlib.import_module(module), attribute, None)
        except ModuleNotFoundError as error:
            raise InputError(f"{name}: {error}. Is its folder on PYTHONPATH?") from error
        if not callable(found) or isinstance(found, type):
            raise InputError(f"the module {module} has no function {attribute}")
        return cls(name, found)

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)

    def __getattr__(self, name: str) -> Any:
        """A kernel may be an object that can `draw`."""
        if name != "draw":
            raise AttributeError(name)
        return self.function.draw  # type: ignore[attr-defined]


def own_features(
    features: str, names: Sequence[str] | None, mean: Any, sd: Any, sparse: Any
) -> FeaturePrior:
    return FeaturePrior(NamedFunction.find(features), names, mean, sd, sparse)


def own_process(mean: str | None, kernel: str | None) -> GPPrior:
    return GPPrior(*(None if name is None else NamedFunction.find(name) for name in (mean, kernel)))


def unsaveable_functions(prior: object) -> list[Any]:
    parts = (getattr(prior, name, None) for name in FUNCTION_SETTINGS)
    return [part for part in parts if callable(part) and not is_storable(part)]
