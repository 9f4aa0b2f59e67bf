"""Stable NumPy functions generated from formulas, and the MLP that runs on them."""

from importlib import import_module as _import_module
from typing import Any as _Any

from numeric import generated, generated_vectors
from numeric.formulas import SlowPathWarning, compare, lambdify
from numeric.generated import *  # noqa: F403
from numeric.generated_vectors import *  # noqa: F403

__all__ = ["SlowPathWarning", "compare", "lambdify", *generated.__all__, *generated_vectors.__all__]

# Each is loaded when it is first used. The estimators need scikit-learn.
_MLP_MODULES = {
    "MLP": "model",
    "SGD": "optimizers",
    "Adam": "optimizers",
    "DivergenceError": "trainer",
    "ModelFileError": "storage",
    "MLPClassifier": "estimators",
    "MLPRegressor": "estimators",
}
__all__ += [name for name, module in _MLP_MODULES.items() if module != "estimators"]


def __getattr__(name: str) -> _Any:
    if name not in _MLP_MODULES:
        raise AttributeError(f"module 'numeric' has no attribute {name!r}")
    return getattr(_import_module(f"numeric.mlp.{_MLP_MODULES[name]}"), name)
