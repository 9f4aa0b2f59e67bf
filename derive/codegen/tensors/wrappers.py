"""The source between the user of a NumPy export and its formula: it checks and converts the inputs.

It finds the sizes of each input's axes in `_SHAPES`, and the number of each label's classes in `_CLASSES`.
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
        found[k] = gradient if gradient.shape == arrays[k].shape else gradient + np.zeros_like(arrays[k])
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
