"""Which function a name is, in each library.

`dim` and `keepdim` arrive as `axis` and `keepdims`. A keyword that our function lacks is refused.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from derive.core.tree import ONE, PI, ZERO, apply
from derive.read.python import layers, shaping
from derive.read.python import operations as ops
from derive.read.python.arrays import Array, as_array, entrywise
from derive.read.python.operations import FLOAT, word
from derive.read.vocabulary import BUILT_IN, Misuse

Table = dict[str, Callable[..., Any]]

VIEWS = "detach view reshape ravel flatten squeeze unsqueeze expand_dims t transpose permute swapaxes".split()
VIEWS += "float double to type_as contiguous asarray".split()  # these need not copy either


def _table(rows: Table) -> Table:
    return {name: function for names, function in rows.items() for name in names.split()}


# The same in every library that has the name
_COMMON = _table(
    {
        "add": lambda x, other: as_array(x) + other,
        "subtract sub": lambda x, other: as_array(x) - other,
        "multiply mul": lambda x, other: as_array(x) * other,
        "divide true_divide div": lambda x, other: as_array(x) / other,
        "power pow": lambda x, exponent: as_array(x) ** exponent,
        "negative neg": lambda x: -as_array(x),
        **{name: ops.of_two(name) for name in "maximum minimum fmax fmin atan2 arctan2 hypot logaddexp".split()},
        **{name: ops.of_two(name) for name in "heaviside polygamma betaln".split()},
        "where": lambda test, x, y: ops.where(test, x, y),
        "clip clamp": ops.clip,
        "xlogy": lambda x, y: x * ops.log(y),
        "sinc": lambda x: word("sinc")(Array(PI) * x),
        "gamma": lambda x: entrywise(partial(apply, "gamma"), x),
        "float double float32 float64 astype asarray array type_as to clone copy contiguous": ops.cast,
        "zeros_like": partial(ops.filled, ZERO),
        "ones_like": partial(ops.filled, ONE),
        "detach stop_gradient": ops.stop_gradient,
        # Activations
        "softplus": ops.softplus,
        "log_sigmoid log_expit": word("logsigmoid"),
        "leaky_relu": ops.leaky_relu,
        "elu": ops.elu,
        "celu": ops.celu,
        "selu": lambda x: ops.decimal("1.0507009873554805") * ops.elu(x, ops.decimal("1.6732632423543772")),
        "silu swish": lambda x: x * ops.sigmoid(x),
        "mish": lambda x: x * ops.tanh(ops.softplus(x)),
        "softsign soft_sign": lambda x: x / (1 + ops.absolute(x)),
        "hardsigmoid hard_sigmoid": ops.hard_sigmoid,
        "hardswish hard_swish hard_silu": lambda x: x * ops.hard_sigmoid(x),
        "hardtanh hard_tanh": lambda x, min_val=-1, max_val=1: ops.minimum(ops.maximum(x, min_val), max_val),
        # Along axes
        "sum": ops.reduction("sum"),
        "prod": ops.reduction("prod"),
        "amax": ops.reduction("greatest"),
        "amin": ops.reduction("least"),
        "mean": Array.mean,
        "logsumexp": ops.logsumexp,
        "len": lambda x: x.count(0),
        "numel": lambda x: x.count(),
        # Matrices
        "matmul mm mv bmm": shaping.matmul,
        "dot": shaping.dot,
        "outer": shaping.outer,
        "einsum": shaping.einsum,
        "trace": ops.trace,
        "diag": ops.diag,
        "eye": shaping.identity,
        "inv inverse": shaping.inverse,
        "solve": lambda a, b: shaping.matmul(shaping.inverse(a), b),
        "det": shaping.determinant,
        "logdet": lambda x: ops.log(shaping.determinant(x)),
        # Shapes and labels
        "expand_dims unsqueeze": shaping.expanded,
        "squeeze": shaping.squeezed,
        "swapaxes": shaping.swapped,
        "reshape view": shaping.reshaped,
        "flatten ravel": lambda x: shaping.reshaped(x, -1),
        "arange range": lambda length: shaping.Positions(shaping.size_from(length)),
        "one_hot": shaping.one_hot,
    }
)
_NUMPY: Table = {
    "max": _COMMON["amax"],
    "min": _COMMON["amin"],
    "var": ops.variance,
    "std": lambda *args, **named: ops.sqrt(ops.variance(*args, **named)),
    "norm": ops.linalg_norm,
    "transpose": shaping.permuted,
    "take_along_axis": shaping.gathered,
}
_TORCH: Table = {
    "max": ops.torch_extreme("greatest", ops.maximum),
    "min": ops.torch_extreme("least", ops.minimum),
    "var": ops.torch_variance,
    "std": lambda *args, **named: ops.sqrt(ops.torch_variance(*args, **named)),
    "norm": ops.vector_norm,
    "linalg_norm": ops.linalg_norm,
    "linalg_vector_norm": lambda x, ord=2, axis=None, keepdims=False: ops.vector_norm(x, ord, axis, keepdims),
    "transpose": shaping.swapped,
    "t": shaping.transposed,
    "permute": shaping.permuted,
    "size": ops.size,
    "gather": lambda x, axis, index: shaping.gathered(x, index, axis),
    "softmax": ops.softmax,
    "log_softmax": ops.log_softmax,
    "gelu": lambda x, approximate="none": ops.gelu(x, approximate),
    "clamp_min": lambda x, min: ops.maximum(x, min),
    "clamp_max": lambda x, max: ops.minimum(x, max),
    "masked_fill": lambda x, mask, value: ops.where(mask, value, x),
    "tensor": lambda x: ops.stop_gradient(x) if x.node.find("name") else Array(x.node, is_plain=False),
    **{name: getattr(layers, name) for name in "normalize cosine_similarity linear layer_norm".split()},
}
_LOSSES: Table = {  # torch.kl_div and the like have other defaults
    "mse_loss": layers.pointwise(lambda x, z: (x - z) ** 2),
    "l1_loss": layers.pointwise(lambda x, z: ops.absolute(x - z)),
    "binary_cross_entropy": layers.pointwise(layers.binary_cross_entropy),
    "binary_cross_entropy_with_logits": layers.pointwise(lambda x, z: layers.binary_cross_entropy(ops.sigmoid(x), z)),
    **{name: getattr(layers, name) for name in "huber_loss smooth_l1_loss nll_loss cross_entropy kl_div".split()},
}


def _softmaxes(usual: int | None) -> Table:
    return {
        "softmax": lambda x, axis=usual: ops.softmax(x, axis),
        "log_softmax": lambda x, axis=usual: ops.log_softmax(x, axis),
    }


_TABLES: dict[str, Table] = {
    "builtins": {
        "sum": lambda x: x.sum(0),
        "max": ops.python_extreme("greatest", "max"),
        "min": ops.python_extreme("least", "min"),
    },
    "math": {"log": word("log"), "prod": lambda x: x.reduced("prod", 0)},
    **{library: {"sinc": word("sinc")} for library in ("sympy", "mpmath", "derive")},
    "numeric": {**_softmaxes(-1), "logsumexp": lambda x: ops.logsumexp(x, -1), "gelu": lambda x: ops.gelu(x, False)},
    "numpy": _NUMPY,
    "scipy": _NUMPY | _softmaxes(None),
    "jax": {**_NUMPY, **_softmaxes(-1), "gelu": lambda x, approximate=True: ops.gelu(x, approximate)},
    "jax.lax": {
        "max": ops.maximum,
        "min": ops.minimum,
        "select": ops.where,
        "clamp": lambda low, x, high: ops.clip(x, low, high),
    },
    "torch": _TORCH,
    "torch.nn": _TORCH | _LOSSES,
}
_PARTS = {"jax.lax": "jax.lax", "jax.scipy": "scipy", "torch.nn": "torch.nn"}  # that have their own ways
_METHODS: Table = {"where": lambda x, condition, other: ops.where(condition, x, other)}
_RENAMED = {"dim": "axis", "keepdim": "keepdims"}


def function_named(name: str, module: str) -> Callable[..., Any] | None:
    """SciPy's special functions name no module, and pass for NumPy's."""
    module = module.replace("._src", "")
    library = next((own for start, own in _PARTS.items() if module.startswith(start)), module.partition(".")[0])
    if library not in _TABLES:
        return None
    name = name.lower().removeprefix("special_")
    name = name if name in _TORCH else name.removeprefix("linalg_")
    if known := _TABLES[library].get(name) or _COMMON.get(name):
        return known
    if name not in BUILT_IN or name in ("diff", "piecewise"):
        return None
    if library in ("sympy", "mpmath", "derive"):
        return word(name)
    # Array libraries order the arguments of special functions in their own ways, and take a further one for `out`.
    return None if name == "factorial" else lambda x, /: word(name)(x)


def method_named(name: str, dialect: str | None, has_arguments: bool) -> Callable[..., Any] | None:
    if name in _NUMPY and name in _TORCH and name != "norm":
        if not dialect and (has_arguments or name in ("var", "std")):
            raise Misuse(f"NumPy and PyTorch differ on .{name}(); write np.{name}(x, ...) or torch.{name}(x, ...)")
        return _TABLES[dialect or "numpy"][name]
    return _METHODS.get(name) or function_named(name, "torch")


def is_library(module: str) -> bool:
    return module.partition(".")[0] in _TABLES


def call(function: Callable[..., Any], text: str, args: list[Any], named: dict[str, Any]) -> Any:
    idle = {"inplace": False, "dtype": FLOAT, "device": named.get("device")}  # these leave the maths as it is
    kept = {_RENAMED.get(key, key): value for key, value in named.items() if key not in idle or value is not idle[key]}
    try:
        return function(*args, **kept)
    except (TypeError, AttributeError):  # as the library itself would fail, or else one of ours lacks that argument
        given = f"the keyword{'s' * (len(named) > 1)} {', '.join(named)}" if named else "these arguments"
        raise Misuse(f"{text} cannot be read with {given}") from None
