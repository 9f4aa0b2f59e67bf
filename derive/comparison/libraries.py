"""How to call a function of NumPy, PyTorch or JAX arrays, and to get its gradient."""

import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from derive.core.errors import DeriveError, did_you_mean

Arguments = Mapping[str, Any]  # NumPy arrays, and Python numbers that are passed as they are
Gradients = Callable[[np.ndarray], Mapping[str, np.ndarray]]  # from the gradient that arrives at the result
Call = Callable[[Arguments], Any]


class Library(NamedTuple):
    """`run(call, arguments, moving, dtype)` gives the result, and the gradients by the `moving` arguments."""

    name: str
    run: Callable[[Call, Arguments, Collection[str], type], tuple[np.ndarray, Gradients]]
    has_gradients: bool = True


def _arrays(arguments: Arguments) -> dict[str, np.ndarray]:
    return {name: value for name, value in arguments.items() if isinstance(value, np.ndarray)}


def _one_result(result: Any) -> Any:
    if result is None or isinstance(result, tuple | list | dict | str):
        raise DeriveError(f"the function must return one array or number, not {type(result).__name__}")
    return result


def _numpy(call: Call, arguments: Arguments, moving: Collection[str], dtype: type) -> tuple[np.ndarray, Gradients]:
    own = {**arguments, **{name: value.copy()[()] for name, value in _arrays(arguments).items()}}
    result = np.asarray(_one_result(call(own)))
    return (np.where(result.imag == 0, result.real, np.nan) if np.iscomplexobj(result) else result), lambda _: {}


def _torch(call: Call, arguments: Arguments, moving: Collection[str], dtype: type) -> tuple[np.ndarray, Gradients]:
    import torch

    leaves = {name: torch.tensor(value, requires_grad=name in moving) for name, value in _arrays(arguments).items()}
    usual = torch.get_default_dtype()
    torch.set_default_dtype(getattr(torch, dtype.__name__))  # for the constants that the function makes
    try:
        with torch.enable_grad():
            copies = {name: leaf.clone() for name, leaf in leaves.items()}  # which it may change in place
            result = torch.as_tensor(_one_result(call({**arguments, **copies})))
    finally:
        torch.set_default_dtype(usual)

    def gradients(upstream: np.ndarray) -> dict[str, np.ndarray]:
        if not (moving and result.requires_grad):
            return {name: np.zeros(leaves[name].shape) for name in moving}
        arriving = torch.tensor(upstream).to(result)
        found = torch.autograd.grad(result, [leaves[name] for name in moving], arriving, materialize_grads=True)
        return {name: gradient.numpy() for name, gradient in zip(moving, found)}

    return result.detach().cpu().double().numpy(), gradients


def _jax(call: Call, arguments: Arguments, moving: Collection[str], dtype: type) -> tuple[np.ndarray, Gradients]:
    import jax
    import jax.numpy as jnp

    def result_of(moved: Arguments) -> Any:
        return jnp.asarray(_one_result(call({**given, **moved}))) * 1.0

    with jax.enable_x64(dtype is np.float64):
        given = {**arguments, **{name: jnp.asarray(value) for name, value in _arrays(arguments).items()}}
        result, backward = jax.vjp(result_of, {name: given[name] for name in moving})

    def gradients(upstream: np.ndarray) -> dict[str, np.ndarray]:
        with jax.enable_x64(dtype is np.float64):
            (found,) = backward(jnp.asarray(upstream.astype(result.dtype)))
        return {name: np.asarray(gradient) for name, gradient in found.items()}

    return np.asarray(result), gradients


LIBRARIES = {
    "numpy": Library("numpy", _numpy, has_gradients=False),
    "torch": Library("torch", _torch),
    "jax": Library("jax", _jax),
}


def library_named(name: str) -> Library:
    if name not in LIBRARIES:
        raise DeriveError(
            f"the library is one of {', '.join(LIBRARIES)}, not {name!r}{did_you_mean(str(name), LIBRARIES)}"
        )
    return LIBRARIES[name]


def library_of(namespace: Mapping[str, Any]) -> str:
    """The library that a file imports. NumPy is often there beside another."""
    modules = filter(None, map(inspect.getmodule, namespace.values()))
    found = {module.__name__.partition(".")[0] for module in modules} & {"torch", "jax"}
    if len(found) > 1:
        raise DeriveError("the file imports both torch and jax; say which the function takes with --library")
    return next(iter(found), "numpy")
