"""What the functions of array libraries compute, in the libraries' own signatures."""

from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

from derive.core.functions import MATRIX_OPS
from derive.core.tree import PI, Node, apply, number
from derive.read.python import shaping
from derive.read.python.arrays import Array, as_array, broadcast, entrywise, is_number
from derive.read.vocabulary import BUILT_IN, CONDITIONS, Misuse

FLOAT = "a floating-point type"  # what x.dtype and np.float32 are read as


class Extremes(NamedTuple):
    """What torch.max returns along an axis."""

    values: Array
    indices: str = "the places of the extremes"


def word(name: str) -> Callable[..., Array]:
    """A function of the formula language, on each entry."""

    def build(*nodes: Node) -> Node:
        if (node := BUILT_IN[name](name, *nodes)).find(*MATRIX_OPS):
            raise Misuse(f"the function {name} is not supported")
        return node

    return partial(broadcast, build)


exp, log, sqrt, absolute, sigmoid, tanh = map(word, "exp log sqrt abs sigmoid tanh".split())
maximum, minimum, where, relu, stop_gradient = map(word, "max min where relu sg".split())


def of_two(name: str) -> Callable[..., Array]:
    return lambda x, other: word(name)(x, other)


def decimal(text: str) -> Array:
    return Array(number(Decimal(text)))


def compared(op: str, left: Any, right: Any) -> Array:
    return entrywise(partial(apply, op), left, right)


def clip(x: Array, /, min: Any = None, max: Any = None, *, a_min: Any = None, a_max: Any = None) -> Array:
    low, high = min or a_min, max or a_max
    if not (low or high):
        raise Misuse("give a lower bound, an upper bound or both")
    x = maximum(x, low) if low else x
    return minimum(x, high) if high else x


def cast(x: Any, /, dtype: Any = FLOAT) -> Array:
    x = as_array(x)
    if dtype is not FLOAT and not isinstance(dtype, Array) and x.node.op not in CONDITIONS:
        raise Misuse("only a cast to floating point can be read")
    return entrywise(lambda entry: entry, x)


def filled(value: Node, x: Array) -> Array:
    return Array(value, x.shape, x.sources, is_plain=False)


# Activations

_SLOPE = decimal("0.01")


def softplus(x: Array, /, beta: Any = 1) -> Array:
    return word("softplus")(x) if is_number(beta, 1) else word("softplus")(beta * x) / beta


def leaky_relu(x: Array, /, negative_slope: Any = _SLOPE) -> Array:
    return where(compared(">", x, 0), x, negative_slope * x)


def elu(x: Array, /, alpha: Any = 1) -> Array:
    return where(compared(">", x, 0), x, exp(x) - 1 if is_number(alpha, 1) else alpha * (exp(x) - 1))


def celu(x: Array, /, alpha: Any = 1) -> Array:
    return elu(x) if is_number(alpha, 1) else where(compared(">", x, 0), x, alpha * (exp(x / alpha) - 1))


def gelu(x: Array, /, approximate: Any) -> Array:
    if approximate not in (True, False, "none", "tanh"):
        raise Misuse(f"gelu has no approximation {approximate!r}")
    if approximate in (False, "none"):
        return x * word("normcdf")(x)
    return x * (1 + tanh(sqrt(2 / Array(PI)) * (x + decimal("0.044715") * x**3))) / 2


def hard_sigmoid(x: Array, /) -> Array:
    return word("relu6")(x + 3) / 6


# Along an axis


def softmax(x: Array, /, axis: Any) -> Array:
    return exp(x) / exp(x).sum(axis, keepdims=True)


def log_softmax(x: Array, /, axis: Any) -> Array:
    return log(softmax(x, axis))


def logsumexp(x: Array, /, axis: Any = None, *, keepdims: Any = False) -> Array:
    return log(exp(x).sum(axis, keepdims))


def variance(x: Array, /, axis: Any = None, *, ddof: Any = 0, keepdims: Any = False) -> Array:
    squares = (x - x.mean(axis, keepdims=True)) ** 2
    return squares.mean(axis, keepdims) if is_number(ddof, 0) else squares.sum(axis, keepdims) / (x.count(axis) - ddof)


def torch_variance(
    x: Array, /, axis: Any = None, *, correction: Any = 1, unbiased: Any = True, keepdims: Any = False
) -> Array:
    if not isinstance(unbiased, bool):
        raise Misuse("unbiased is True or False")
    return variance(x, axis, ddof=correction if unbiased else 0, keepdims=keepdims)


def vector_norm(x: Array, /, p: Any = 2, axis: Any = None, keepdims: Any = False) -> Array:
    if p in (None, "fro") or is_number(p, 2):
        return sqrt((x**2).sum(axis, keepdims))
    if is_number(p, 1):
        return absolute(x).sum(axis, keepdims)
    if is_number(p, 0):
        raise Misuse("the norm of order 0 is not supported")
    return (absolute(x) ** p).sum(axis, keepdims) ** (1 / as_array(p))


def linalg_norm(x: Array, /, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Array:
    if ord not in (None, "fro") and len(x.chosen(axis)) > 1:
        raise Misuse("of a matrix, only the Frobenius norm is supported")
    return vector_norm(x, ord, axis, keepdims)


def reduction(op: str) -> Callable[..., Array]:
    return lambda x, /, axis=None, keepdims=False: x.reduced(op, axis, keepdims)


def torch_extreme(op: str, of_pair: Callable[..., Array]) -> Callable[..., Any]:
    """A second argument is an axis if it is a Python number, and otherwise another tensor."""

    def extreme(x: Array, other: Any = None, /, keepdims: Any = False, *, axis: Any = None) -> Any:
        if other and (other.rank or other.sources or not other.is_plain):
            return of_pair(x, other)
        found = x.reduced(op, other or axis, keepdims)
        return Extremes(found) if other or axis else found

    return extreme


def python_extreme(op: str, name: str) -> Callable[..., Array]:
    return lambda x, /, *others: word(name)(x, *others) if others else x.reduced(op, 0)


def trace(x: Array, /) -> Array:
    return shaping.diagonal(x).sum()


def diag(x: Array, /) -> Array:
    return shaping.diagonal(x) if x.needs(1).rank > 1 else shaping.identity(x.count()) * x


def size(x: Array, /, axis: Any = None) -> Any:
    return Shape(x) if axis is None else x.count(axis)


class Shape(NamedTuple):
    """x.shape, before it is known how many axes x must have."""

    of: Array
