"""The source between an export's user and its formula: it checks and converts the inputs, and hooks into autograd.

It finds the sizes of each input's axes in `_SHAPES`, and the number of each label's classes in `_CLASSES`.
`_IS_SMOOTH` tells whether autograd may go through the code.
"""

BATCHES = '''\
def _sizes(arrays, shapes):
    """The length of each size; and the batch, which is the leading axes that the formula does not mention."""
    sizes, batches = {}, {}
    for array, (name, axes) in zip(arrays, shapes.items()):
        shape, split = tuple(array.shape), array.ndim - len(axes)
        lengths = [axis if type(axis) is int else sizes.setdefault(axis, n) for axis, n in zip(axes, shape[split:])]
        if split < 0 or lengths != list(shape[split:]):
            raise ValueError(f"{name} has the shape {shape}, but its last axes must be {axes}, where {sizes}")
        batches[name] = shape[:split]
    whole = sorted(batches.values(), key=lambda batch: (len(batch), math.prod(batch)))[-1]
    if any(n not in (1, m) for batch in batches.values() for n, m in zip(batch[::-1], whole[::-1])):
        raise ValueError(f"the inputs have different leading axes: {batches}")
    return sizes, whole


def _summed(gradients, arrays, places):
    """The gradients by the arrays in these places. One that a batch shares gets the sum of its gradients."""
    found = [None] * len(arrays)
    for k, gradient in zip(places, gradients if len(places) > 1 else [gradients]):
        own = (1,) * (gradient.ndim - arrays[k].ndim) + tuple(arrays[k].shape)
        if shared := tuple(axis for axis in range(-gradient.ndim, 0) if own[axis] == 1 != gradient.shape[axis]):
            gradient = gradient.sum(shared, keepdims=True)
        gradient = gradient.reshape(gradient.shape[len(own) - arrays[k].ndim :])
        found[k] = gradient if gradient.shape == arrays[k].shape else gradient + xp.zeros_like(arrays[k])
    return tuple(found)'''

NUMPY = '''\
@np.errstate(all="ignore")
def _call(function, inputs, shapes=_SHAPES, places=()):
    """Sums have at least single precision. With `places`, it is the backward pass to those inputs from the last."""
    arrays = [np.asarray(x) for x in inputs]
    floats = [array for x, array in zip(inputs, arrays) if array.dtype.kind == "f" and type(x) is not float]
    dtype, (sizes, batch) = np.result_type(*floats or [float]), _sizes(arrays, shapes)
    labels = {}
    for k, name in enumerate(shapes):
        for axis, index in zip(shapes[name][::-1], getattr(inputs[k], "axes", ())[::-1]):
            if not labels.setdefault(axis, index).equals(index):
                raise ValueError(f"the pandas labels of {name} differ from another input's; align them first")
        if np.ma.is_masked(inputs[k]):
            raise ValueError(f"{name} has masked entries, which a sum cannot skip")
        if name not in _CLASSES:
            arrays[k] = arrays[k].astype(np.promote_types(dtype, np.float32), casting="same_kind", copy=False)
        elif not np.isin(arrays[k], np.arange(count := sizes.get(_CLASSES[name], _CLASSES[name]))).all():
            raise ValueError(f"{name} must hold whole numbers from 0 to {count - 1}")
    if not places:
        return function(*arrays).astype(dtype, copy=False)
    upstream = np.broadcast_to(arrays[-1], (*batch, *(sizes.get(axis, axis) for axis in [*shapes.values()][-1])))
    gradients = _summed(function(*arrays[:-1], upstream), arrays, places)
    gradients = tuple(gradients[k].astype(dtype, copy=False) for k in places)
    return gradients if len(places) > 1 else gradients[0]'''

TORCH = '''\
def _differentiable(function, gradients, places):
    """`function`, whose backward pass is `gradients`. They are by the inputs in `places`."""

    class Function(torch.autograd.Function):
        generate_vmap_rule = True

        @staticmethod
        def forward(*arrays):
            return function(*arrays)

        @staticmethod
        def setup_context(ctx, inputs, output):
            ctx.save_for_backward(*inputs)

        @staticmethod
        def backward(ctx, *upstream):
            arrays = ctx.saved_tensors
            with torch.autocast(arrays[0].device.type, enabled=False):
                return _summed(gradients(*arrays, *upstream), arrays, places)

    def apply(*arrays):
        if torch.compiler.is_exporting() and not _IS_SMOOTH:
            # torch.export drops the backward pass, and autograd would err at the seams. So it meets a step, which it
            # refuses; and in case that is decomposed, a root of 0, which gives NaN.
            zero = sum(0 * x.sum() for x in arrays if x.is_floating_point()).nan_to_num()
            return function(*arrays) + zero.heaviside(zero) + zero.sqrt()
        # The compiler cannot trace one Function in the backward pass of another.
        is_traced = torch.compiler.is_compiling() and not torch.is_grad_enabled()
        return function(*arrays) if is_traced else Function.apply(*arrays)

    return apply


def _call(function, inputs):
    """Sums have at least single precision, under autocast too. Labels stay integers."""
    tensors = [x for x in inputs if torch.is_tensor(x)] or [torch.empty(())]
    floats = [x.dtype for x in tensors if x.is_floating_point()] or [torch.get_default_dtype()]
    dtype, device = functools.reduce(torch.promote_types, floats), ([x for x in tensors if x.ndim] or tensors)[0].device
    working = torch.promote_types(dtype, torch.float32)
    types = [None if name in _CLASSES else working for name in _SHAPES]
    arrays = [torch.as_tensor(x, dtype=own, device=device) for x, own in zip(inputs, types)]
    sizes, _ = _sizes(arrays, _SHAPES)
    for k, name in enumerate(_SHAPES):
        if name in _CLASSES:  # `gather` refuses a label that is out of range, under vmap too
            if arrays[k].is_floating_point():
                raise ValueError(f"{name} holds labels, so it needs an integer type")
            classes = torch.arange(sizes.get(_CLASSES[name], _CLASSES[name]), device=device)
            arrays[k] = classes.gather(0, arrays[k].long().flatten()).view(arrays[k].shape)
    with torch.autocast(device.type, enabled=False):
        result = function(*arrays)
    return result if torch.is_autocast_enabled(device.type) else result.to(dtype)'''

JAX = '''\
def _differentiable(function, gradients, places, *second):
    """`function`, whose backward pass is `gradients`. They are by the inputs in `places`."""

    def backward(*arrays):
        return _summed(gradients(*arrays), arrays, places)[:-1]

    forward, pulled = _with_tangents(function, backward, places, *second) if second else (function, backward)
    whole = jax.custom_vjp(function)
    whole.defvjp(lambda *arrays: (forward(*arrays), arrays), lambda arrays, upstream: pulled(*arrays, upstream))
    return whole


def _call(function, inputs):
    """Sums have at least single precision. Labels stay integers, and one out of range gives NaN for its row."""
    arrays = dict(zip(_SHAPES, map(jnp.asarray, inputs)))
    dtype = jnp.result_type(*(array for name, array in arrays.items() if name not in _CLASSES), 1.0)
    (sizes, batch), valid = _sizes(arrays.values(), _SHAPES), True
    for name, array in arrays.items():
        if name in _CLASSES:
            arrays[name], count = array.astype(int), sizes.get(_CLASSES[name], _CLASSES[name])
            valid &= (array == jnp.clip(arrays[name], 0, count - 1)).all(tuple(range(-len(_SHAPES[name]), 0)))
        else:
            arrays[name] = array.astype(jnp.promote_types(dtype, jnp.float32))
    result = function(*arrays.values())
    if _CLASSES:
        result *= jnp.where(valid, 1.0, jnp.nan)[(..., *[None] * (result.ndim - len(batch)))]
    return result.astype(dtype)'''

JAX_TANGENTS = '''\
def _with_tangents(function, backward, places, second, second_places):
    """Both passes, with their own derivatives. Those are parts of the Hessian of upstream · function."""
    last = jax.custom_jvp(lambda *arrays: arrays)
    last.defjvp(_underived)

    def hessian_times(arrays, tangents):
        def product(_, vectors):
            bent = _summed(second(*arrays, *(vectors[k] for k in places)), arrays, second_places)
            parts = bent, (*backward(*arrays[:-1], vectors[len(arrays) - 1]), None)
            return {k: sum((u[k] for u in parts if u[k] is not None), jnp.zeros_like(v)) for k, v in vectors.items()}

        # It solves nothing: this is JAX's public way to state a linear map's transpose, so both modes work.
        arrays, zero = last(*arrays), sum(tangents[k].ravel()[:0].sum() for k in (*places, -1))
        vectors = {k: tangents[k] + zero for k in (*places, len(arrays) - 1)}
        found = jax.lax.custom_linear_solve(lambda v: v, vectors, product, symmetric=True)
        return [found.get(k) for k in range(len(arrays))]

    def of_value(arrays, tangents):
        zeros = jnp.zeros_like(value := function(*arrays))
        return value, hessian_times((*arrays, zeros), (*tangents, zeros))[-1]

    value, gradients = jax.custom_jvp(function), jax.custom_jvp(backward)
    value.defjvp(of_value)
    gradients.defjvp(lambda arrays, tangents: (backward(*arrays), tuple(hessian_times(arrays, tangents)[:-1])))
    return value, gradients'''

UNDERIVED = """\
def _underived(*arrays):
    raise NotImplementedError("derivatives of this order were not derived, and autograd would get them wrong")"""
