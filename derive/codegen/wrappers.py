"""The source between a module's user and its kernels: it converts the inputs, and gives autograd the derivatives.

Autograd never goes through a kernel. It would find kinks where the branches of a stable form meet, and NaN in the
branches that are not taken. `_SLOPES` has each kernel's derivative by each input, and `_DOUBLE` has the kernels that
need float64.
"""

NUMPY = '''\
@np.errstate(all="ignore")  # both sides of a `where` are computed
def _call(kernel, *inputs):
    """Numbers follow the arrays' precision, and half precision is worked in single."""
    labels = [[list(axis) for axis in x.axes] for x in inputs if hasattr(x, "axes")] if len(inputs) > 1 else []
    if any(u != v for axes in labels[1:] for u, v in zip(axes[::-1], labels[0][::-1])):
        raise ValueError("the inputs have different labels; align them first")
    if any(map(np.ma.is_masked, inputs)):
        raise ValueError("an input has masked entries; use .filled(np.nan)")
    arrays = [x if np.isscalar(x) else np.asarray(x) for x in inputs]
    dtype = np.result_type(*arrays, 1.0)
    working = np.promote_types(dtype, np.float64 if kernel in _DOUBLE else np.float32)
    if working.kind != "f":
        raise TypeError(f"the inputs must be real numbers, not {dtype}")
    return kernel(*(np.asarray(x, working) for x in arrays)).astype(dtype, copy=False)[()]'''

TORCH = '''\
class _Function(torch.autograd.Function):
    """A kernel, whose derivatives are other kernels."""

    generate_vmap_rule = True

    @staticmethod
    def forward(kernel, {inputs}):  # torch.compile counts the parameters
        if kernel in _DOUBLE:
            return kernel(*(x.double() for x in [{inputs}])).to(x0.dtype)
        return kernel({inputs})

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.slopes = _SLOPES[inputs[0]]
        ctx.save_for_backward(*inputs[1:])

    @staticmethod
    def backward(ctx, grad):
        inputs, slopes = ctx.saved_tensors, zip(ctx.slopes, ctx.needs_input_grad[1:])
        return None, *(grad * _Function.apply(slope, *inputs) if slope and need else None for slope, need in slopes)


def _expanded(kernel, *inputs, order=1):
    """torch.export drops a backward pass. So the graph gets the Taylor terms, which are 0 but have the derivatives."""
    held = [x.detach() for x in inputs]
    result = _Function.forward(kernel, *held)
    for x, x0, slope in zip(inputs, held, _SLOPES[kernel]):
        if slope in _SLOPES and slope is not kernel:
            result = result + (x - x0).nan_to_num() * _expanded(slope, *inputs, order=order + 1).nan_to_num() / order
    return result


def _call(kernel, *inputs):
    """Numbers and integers follow the tensor of the highest precision, and half precision is worked in single."""
    tensors = [x for x in inputs if torch.is_tensor(x)] or [torch.empty(())]
    if any(x.is_complex() for x in tensors):
        raise TypeError("the inputs must be real numbers")
    floats = [x.dtype for x in tensors if x.is_floating_point()] or [torch.get_default_dtype()]
    dtype = functools.reduce(torch.promote_types, floats)
    device = next((x.device for x in tensors if x.device.type != "cpu"), tensors[0].device)
    working = torch.promote_types(dtype, torch.float32)
    apply = _expanded if torch.compiler.is_exporting() and torch.is_grad_enabled() else _Function.apply
    return apply(kernel, *(torch.as_tensor(x, dtype=working, device=device) for x in inputs)).to(dtype)'''

JAX = '''\
@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _apply(kernel, *inputs):
    """A kernel, whose derivatives are other kernels."""
    if kernel in _DOUBLE:
        with jax.enable_x64():
            return kernel(*(x.astype(jnp.float64) for x in inputs)).astype(inputs[0].dtype)
    return kernel(*inputs)


@functools.partial(_apply.defjvp, symbolic_zeros=True)
def _tangent(kernel, inputs, tangents):
    """An input that stays put adds nothing, even where the derivative by it is infinite."""
    value = _apply(kernel, *inputs)
    moving = [(slope, tangent) for slope, tangent in zip(_SLOPES[kernel], tangents) if slope]
    terms = [tangent * _apply(slope, *inputs) for slope, tangent in moving if type(tangent) is not SymbolicZero]
    return value, sum(terms[1:], terms[0]) if terms else jnp.zeros_like(value)


def _call(kernel, *inputs):
    """Numbers and integers follow the array of the highest precision, and half precision is worked in single."""
    dtype = jnp.result_type(*inputs, 1.0)
    if not jnp.issubdtype(dtype, jnp.floating):
        raise TypeError(f"the inputs must be real numbers, not {dtype}")
    working = jnp.promote_types(dtype, jnp.float32)
    return _apply(kernel, *(jnp.asarray(x, working) for x in inputs)).astype(dtype)'''
