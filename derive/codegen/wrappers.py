"""The helpers of a module: one converts its inputs, and one gives autograd the derivatives that were derived."""

FLOATS = {
    "numpy": '''\
def _floats(*inputs, least=np.float32):
    """The type of the result, and the inputs as arrays of at least this precision. Numbers follow the arrays."""
    labels = [[list(axis) for axis in x.axes] for x in inputs if hasattr(x, "axes")]
    if any(u != v for axes in labels[1:] for u, v in zip(axes[::-1], labels[0][::-1])):
        raise ValueError("the inputs have different labels; align them first")
    if any(map(np.ma.is_masked, inputs)):
        raise ValueError("an input has masked entries; use .filled(np.nan)")
    dtype = np.result_type(*(x if np.isscalar(x) else np.asarray(x) for x in inputs), 1.0)
    if dtype.kind != "f":
        raise TypeError(f"the inputs must be real numbers, not {dtype}")
    return dtype, *(np.asarray(x, np.promote_types(dtype, least)) for x in inputs)''',
    "torch": '''\
def _floats(*inputs):
    """The type of the result, and the inputs as tensors of at least single precision on one device."""
    tensors = [x for x in inputs if torch.is_tensor(x)] or [torch.empty(())]
    tensors = [x for x in tensors if x.ndim] or tensors  # a scalar follows them
    dtype = functools.reduce(torch.promote_types, [x.dtype for x in tensors])
    dtype = dtype if dtype.is_floating_point or dtype.is_complex else torch.get_default_dtype()
    working = torch.promote_types(dtype, torch.float32){autocast}
    return dtype, *(torch.as_tensor(x, dtype=working, device=tensors[0].device) for x in inputs)''',
    "jax": '''\
def _floats(*inputs):
    """The type of the result, and the inputs as arrays of at least single precision."""
    dtype = jnp.result_type(*inputs, 1.0)
    return dtype, *(jnp.asarray(x, jnp.promote_types(dtype, jnp.float32)) for x in inputs)''',
}

AUTOCAST = """
    if torch.is_autocast_enabled("cpu") or torch.is_autocast_enabled("cuda"):  # which keeps a loss in float32
        dtype = working"""

IN_DOUBLE = {
    "torch": """\
def _in_double(function):
    return lambda *inputs: function(*(x.double() for x in inputs)).to(inputs[0].dtype)""",
    "jax": """\
def _in_double(function):
    def apply(*inputs):
        with jax.enable_x64():
            return function(*(x.astype(jnp.float64) for x in inputs)).astype(inputs[0].dtype)

    return apply""",
}

WITH_SLOPES = {
    "torch": '''\
def _with_slopes(function, *slopes):
    """An element-wise function, with these for its derivatives by each input in place of autograd's."""

    class Reverse(torch.autograd.Function):
        @staticmethod
        def forward(*inputs):
            return function(*inputs)

        @staticmethod
        def setup_context(ctx, inputs, output):
            ctx.save_for_backward(*inputs)
            ctx.save_for_forward(*inputs)

        @staticmethod
        def backward(ctx, grad):
            wanted = zip(slopes, ctx.needs_input_grad)
            return tuple(grad * slope(*ctx.saved_tensors) if slope and need else None for slope, need in wanted)

    class Eager(Reverse):  # torch.compile takes neither of these
        @staticmethod
        def vmap(info, dims, *inputs):
            result = Eager.apply(*(x[..., None] if k is None else x.movedim(k, -1) for x, k in zip(inputs, dims)))
            return result, result.ndim - 1

        @staticmethod
        def jvp(ctx, *tangents):
            with forward_ad._set_fwd_grad_enabled(True):  # or else a second jvp would find 0
                inputs = torch.broadcast_tensors(*(forward_ad.unpack_dual(x).primal for x in ctx.saved_tensors))
                pairs = [(t, slope(*inputs)) for t, slope in zip(tangents, slopes) if slope]
                return sum(t * torch.where(t == 0, slope.nan_to_num(), slope) for t, slope in pairs)

    def apply(*inputs):
        if not torch.compiler.is_compiling():
            return Eager.apply(*inputs)
        if not torch.is_grad_enabled():
            return function(*inputs)
        if not torch.compiler.is_exporting():
            return Reverse.apply(*inputs)
        # torch.export drops a backward pass. The midpoint rule adds 0, and has the first two derivatives.
        held = [x.detach() for x in inputs]
        middle = [x0 + (x - x0).nan_to_num() / 2 for x, x0 in zip(inputs, held)]
        steps = [(x - x0) * slope(*middle) for x, x0, slope in zip(inputs, held, slopes) if slope{derived}]
        return function(*held) + sum(step.nan_to_num() for step in steps)

    return apply''',
    "jax": '''\
def _with_slopes(function, *slopes):
    """An element-wise function, with these for its derivatives by each input in place of JAX's."""

    def tangent(inputs, tangents):
        value, pairs = whole(*inputs), zip(tangents, slopes)
        terms = [t * slope(*inputs) for t, slope in pairs if slope and type(t) is not SymbolicZero]
        return value, sum(terms, jnp.zeros_like(value))

    whole = jax.custom_jvp(function)
    whole.defjvp(tangent, symbolic_zeros=True)
    return whole''',
}

UNDERIVED = """\
def _underived(*inputs):
    raise NotImplementedError("this derivative was not derived; for a formula in scalars, use `derive code --order`")"""
