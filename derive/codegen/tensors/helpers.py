"""The source of the array functions that no library has.

`xp` stands for the library's module. A line marked "NumPy" looks at the data, which a traced function cannot.
"""

import re

_SHARED = '''\
def _others(u):
    """Along the last axis, the product of all the other entries. Dividing the whole would fail at a 0."""
    one, back = xp.ones_like(u[..., :1]), xp.flip(u, (-1,))
    before, after = (xp.cumprod(xp.concatenate([one, v[..., :-1]], -1), -1) for v in (u, back))
    return before * xp.flip(after, (-1,))

def _inverse(A):
    """NaN for a matrix that is singular to working precision."""
    {invert}
    condition = xp.sqrt(((inverse * A.mT) ** 2).sum((-2, -1)))  # of the determinant, whatever the scale of each row
    return xp.where((condition * xp.finfo(A.dtype).eps < 0.5)[..., None, None], inverse, xp.nan)

def _strict_inverse(A):
    """An error for a singular matrix, at which this derivative of its determinant is not known to the code."""
    return xp.linalg.inv(xp.where(xp.isnan(_inverse(A)) & xp.isfinite(A).all(), 0, A))

def _adjugate(A):
    """det(A) A⁻¹, and its limit at a singular matrix."""
    found = xp.linalg.det(A)[..., None, None] * _inverse(A)
    singular = xp.isnan(found) & xp.isfinite(A.sum((-2, -1)))[..., None, None]
    if not singular.any():  # NumPy
        return found  # NumPy
    U, s, Vh = xp.linalg.svd(xp.where(singular, A, 0))
    scales = xp.linalg.det(U @ Vh)[..., None] * _others(s)
    return xp.where(singular, (Vh.mT * scales[..., None, :]) @ U.mT, found)

def _outer(weights, *factors):
    """A gradient by `weights`. If the whole batch shares them, it is summed as it is made."""
    *factors, subscripts = factors
    inputs, output = subscripts.split("->...")
    if weights.ndim == len(output):
        splits = [u.ndim - len(own.lstrip(".")) for u, own in zip(factors, inputs.split(","))]
        batch = xp.broadcast_shapes(*(u.shape[:k] for u, k in zip(factors, splits)))
        factors = [xp.broadcast_to(u, (*batch, *u.shape[k:])) for u, k in zip(factors, splits)]
        subscripts = (inputs + "->" + output).replace("...", "ABCDEFGHIJKLMNOP"[: len(batch)])
    return xp.einsum(subscripts, *factors{optimize})

def _weighted(*operands):
    """A matrix product in which a weight of 0 makes its term 0, even where the value is infinite."""
    *weights, values, subscripts = operands
    total = xp.einsum(subscripts, *weights, finite := xp.nan_to_num(values){optimize})
    if np.isfinite(values).all():  # NumPy
        return total  # NumPy
    infinite = xp.einsum(subscripts, *map(abs, weights), xp.clip(abs(values - finite), 0, 1){optimize})
    return total / (infinite == 0) + 0 * infinite

def _sum_in_blocks(term, *arrays):
    """term(*arrays).sum(-1), a few rows at a time."""
    shape = xp.broadcast_shapes(*(array.shape for array in arrays))
    arrays = [xp.broadcast_to(array, shape) for array in arrays]
    step = {block} * shape[-3] // (math.prod(shape) or 1) + 1
    blocks = ([array[..., k : k + step, :, :] for array in arrays] for k in range(0, shape[-3] or 1, step))
    return xp.concatenate([term(*block).sum(-1) for block in blocks], -2)

def _resummed(quick, sizes, term, *arrays):
    """term(*arrays).sum(-1). `quick` is that sum multiplied out, and stands where it kept most digits of `sizes`."""
    floats, kept = np.finfo(quick.dtype), abs(quick)
    least = [np.where(size < floats.max / 256, size * (len(sizes) * floats.eps**0.25), np.nan) for size in sizes]
    sound = kept >= least[0]
    for bound in least[1:]:
        sound &= kept >= bound
    if (count := sound.size - np.count_nonzero(sound)) > sound.size / 4:
        return _sum_in_blocks(term, *arrays)
    if count:
        arrays = np.broadcast_arrays(*arrays)
        for block in np.array_split(np.flatnonzero(~sound), count * arrays[0].shape[-1] // 2**16 + 1):
            places = np.unravel_index(block, quick.shape)
            quick[places] = term(*(array[places] for array in arrays)).sum(-1)
    return quick

def _typical(u):
    """Along the last axis, the median of a few entries. Unlike a mean, it keeps whole numbers whole."""
    few = np.sort(u[..., :: u.shape[-1] // 9 + 1])
    return few[..., few.shape[-1] // 2 :][..., :1].sum(-1)  # 0 if there are none

def _root(u):
    """The square root, with the slope 0 at 0, as a norm has."""
    return xp.where(u == 0, 0, xp.sqrt(xp.where(u == 0, 1, u)))

def _pick(u, labels):
    """The entry along the last axis that each label picks."""
    {pick}

def _look_up(u, labels):
    """The entry along the last axis that each label picks, from a table that they share."""
    labels = labels.to(torch.promote_types(labels.dtype, torch.long))
    places = [torch.arange(n, device=u.device).view(-1, *[1] * k) for k, n in enumerate(u.shape[-2::-1])]
    return u[(*places[::-1], torch.where(labels < 0, u.shape[-1], labels))]

def _whole(number, name):
    if number != int(number) or number < 0:
        raise ValueError(f"{{name}} is part of an index, so it is a whole number and not negative, not {{number}}")
    return int(number)

def _require(length, wanted, name, size):
    if length != wanted:
        raise ValueError(f"an axis of {{name}} has length {{length}}, but its size is {{size}}, which is {{wanted}}")

def _batch_and(shape, ranks, *arrays):
    """The leading axes that `arrays` have beyond their `ranks`, and then `shape`."""
    return (*xp.broadcast_shapes(*(u.shape[: u.ndim - rank] for u, rank in zip(arrays, ranks))), *shape)

def _part(u, *ranges):
    """The entries in a range (low, high) along each of the last axes. Those beyond the ends are 0."""
    part = u[(..., *(slice(max(low, 0), max(high, 0)) for low, high in ranges))]
    lacking = [high - low - count for (low, high), count in zip(ranges, part.shape[-len(ranges) :])]
    before = [min(max(-low, 0), count) for (low, _), count in zip(ranges, lacking)]
    widths = [(0, 0)] * (u.ndim - len(ranges)) + [(first, count - first) for first, count in zip(before, lacking)]
    return {pad} if any(lacking) else part

def _reach(start, *steps):
    """The range that (count, step) pairs cover from `start`."""
    if any(count < 0 for count, _ in steps):
        raise ValueError("an array is shorter than the window that slides along it")
    lengths = [max(count - 1, 0) * step for count, step in steps]
    return start + sum(min(n, 0) for n in lengths), start + sum(max(n, 0) for n in lengths) + 1

def _windows(u, *specs):
    """Each of the last axes becomes one for each (count, step) in its (start, *steps). One with no spec stays."""
    specs = [spec or (0, (count, 1)) for spec, count in zip(specs, u.shape[-len(specs) :])]
    ranges = [_reach(*spec) for spec in specs]
    u = _part(u, *ranges)
    {slide}

def _correlate(x, kernel, start, count, step):
    """The sums of kernel[k] x[start + i + step k] over k, for `count` values of i."""
    low, high = _reach(start, (count, 1), (len(kernel), step))
    if (low < 0 or high > len(x)) and len(x) + len(kernel) <= 2 * count:  # that needs no padded copy
        return _part(np.correlate(x, kernel[::step], "full"), (low + len(kernel) - 1, low + len(kernel) - 1 + count))
    return np.correlate(_part(x, (low, high)), kernel[::step])[:count]

def _overlap_add(terms, *specs):
    """The transpose of taking windows. A spec is (length, start, (count, stride)), and may end in (taps, step)."""
    ranges = [_reach(*spec[1:]) for spec in specs]
    covers = [(min(low, 0), max(high, spec[0])) for spec, (low, high) in zip(specs, ranges)]
    taps = [spec[3][0] for spec in specs if spec[3:]]
    others = terms.shape[: -len(specs) - len(taps)]
    terms = xp.broadcast_to(terms, (*others, *taps, *(spec[2][0] for spec in specs)))
    shape = (*others, *(high - low for low, high in covers))
    total = {zeros}
    is_apart = all(not spec[3:] or 0 < spec[3][0] * spec[3][1] <= spec[2][1] for spec in specs)  # NumPy
    for tap in itertools.product(*map(range, taps)):
        places, within = [...], iter(tap)
        for (_, start, (count, stride), *rest), (low, _) in zip(specs, covers):
            first = start - low + sum(next(within) * step for _, step in rest)
            places.append(slice(first, first + count * stride, stride))
        if is_apart:  # NumPy
            total[tuple(places)] = {tap}  # NumPy
            continue  # NumPy
        {add}
    return _part(total, *((-low, spec[0] - low) for spec, (low, _) in zip(specs, covers)))'''

_VIEW = """\
first = u[(..., *(slice(spec[0] - low, None) for spec, (low, _) in zip(specs, ranges)))]
    steps = [(n, step * stride) for spec, stride in zip(specs, u.strides[-len(specs) :]) for n, step in spec[1:]]
    shape, strides = zip(*zip(u.shape, u.strides[: -len(specs)]), *steps)
    return np.lib.stride_tricks.as_strided(first, shape, strides, writeable=False)"""

_GATHER = """\
for after, (start, *steps), (low, _) in zip(range(len(specs))[::-1], specs, ranges):
        places = start - low + xp.arange(steps[0][0]) * steps[0][1]
        for count, step in steps[1:]:
            places = places[..., None] + xp.arange(count) * step
        u = u[(..., places, *[slice(None)] * after)]
    return u"""

_TAP = "terms[(..., *tap, *[slice(None)] * len(specs))]"
_NEW = {"tap": _TAP, "pad": "xp.pad(part, widths)", "zeros": "xp.zeros(shape, terms.dtype)"}
_SLIDING = {
    "numpy": {**_NEW, "slide": _VIEW, "add": f"total[tuple(places)] += {_TAP}"},
    "torch": {
        "tap": _TAP,
        "pad": "torch.nn.functional.pad(part, [n for pair in widths[::-1] for n in pair])",
        "zeros": "terms.new_zeros(shape)",
        "slide": _GATHER,
        "add": f"total[tuple(places)] += {_TAP}",
    },
    "jax.numpy": {**_NEW, "slide": _GATHER, "add": f"total = total.at[tuple(places)].add({_TAP})"},
}

_FUSED_SUM = '''\
@jax.jit(static_argnums=0)
def _sum_in_blocks(term, *arrays):
    """The compiler fuses the terms into their sum."""
    return term(*arrays).sum(-1)'''

_NUMPY_INVERT = """\
try:
        inverse = np.linalg.inv(A)
    except np.linalg.LinAlgError:
        inverse, regular = np.full_like(A, np.nan), np.linalg.slogdet(A).sign != 0
        inverse[regular] = np.linalg.inv(A[regular])"""

_PICKS = {
    "numpy": """\
u, labels = np.broadcast_arrays(u, labels[..., None].astype(int))
    return np.take_along_axis(u, labels[..., :1], -1)[..., 0]""",
    "torch": """\
u, labels = torch.broadcast_tensors(u, labels[..., None].to(torch.promote_types(labels.dtype, torch.long)))
    return u.gather(-1, labels[..., :1]).squeeze(-1)""",
    "jax.numpy": """\
labels = jnp.where(labels < 0, jnp.int32(u.shape[-1]), labels)[..., None]  # one out of range gives NaN
    u, labels = (jnp.array(x, ndmin=max(u.ndim, labels.ndim), copy=False) for x in (u, labels))
    return jnp.take_along_axis(u, labels, -1, mode="fill")[..., 0]""",
}

# A block's elements stay in the processor's cache, or are enough to keep a device busy.
_BLANKS = {
    "numpy": {"invert": _NUMPY_INVERT, "optimize": ", optimize=True", "block": "2**16"},
    "torch": {"invert": "inverse = torch.linalg.inv_ex(A).inverse", "optimize": "", "block": "2**20"},
    "jax.numpy": {"invert": "inverse = jnp.linalg.inv(A)", "optimize": ""},
}
_TEMPLATES = {source[len("def ") : source.index("(")]: source for source in _SHARED.split("\n\n")}


def sources(name: str, library: str, alias: str) -> set[str]:
    """The function `name`, and those that it calls."""
    if (name, library) == ("_sum_in_blocks", "jax.numpy"):
        return {_FUSED_SUM}
    source = (
        _TEMPLATES[name]
        .format(**_BLANKS[library], **_SLIDING[library], pick=_PICKS[library])
        .replace("xp.", f"{alias}.")
    )
    source = re.sub("  # NumPy" if library == "numpy" else ".*  # NumPy\n", "", source)
    called = (other for other in _TEMPLATES if other != name and re.search(rf"\b{other}\(", source))
    return {source}.union(*(sources(other, library, alias) for other in called))
