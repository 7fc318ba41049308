"""The definitions in float64, on NumPy's padding and SciPy's splines. Slow, and meant to be."""

import itertools

import numpy as np
from scipy.interpolate import CubicSpline

BOUNDARIES = ["clamp", "mirror", "symmetric", "periodic", "pad", "fill", "extrapolate"]
METHODS = ["nearest", "linear", "cubic", "spline", "lanczos"]
SCIPY_MODES = {
    "clamp": "nearest",
    "mirror": "mirror",
    "symmetric": "reflect",
    "periodic": "grid-wrap",
    "pad": "grid-constant",
}

_KNOTS = np.arange(-40, 41)
_CARDINAL = CubicSpline(_KNOTS, _KNOTS == 0)


def kernel(distance, method, a=-0.5, radius=3):
    d = np.abs(distance)
    if method == "cubic":
        inner = (a + 2) * d**3 - (a + 3) * d**2 + 1
        weights = np.where(d < 1, inner, a * (d**3 - 5 * d**2 + 8 * d - 4) * (d < 2))
    elif method == "spline":
        weights = _CARDINAL(np.minimum(d, 32))
    elif method == "lanczos":
        weights = np.sinc(d) * np.sinc(d / radius) * (d < radius)
    else:
        weights = np.maximum(1 - d, 0)
    return np.where(d == np.floor(d), d == 0, weights)


def extension(length, margin, boundary):
    """Each extended sample as a row of weights on the real ones."""
    samples = np.eye(length)
    if length == 1 and boundary != "pad":
        boundary = "clamp"
    if boundary == "extrapolate":
        steps = np.arange(1, margin + 1)[:, None]
        below = samples[0] + steps * (samples[0] - samples[1])
        return np.vstack([below[::-1], samples, samples[-1] + steps * (samples[-1] - samples[-2])])
    modes = {"clamp": "edge", "mirror": "reflect", "periodic": "wrap", "pad": "constant"}
    extra = {"mode": "reflect", "reflect_type": "odd"} if boundary == "fill" else {}
    return np.pad(
        samples, ((margin, margin), (0, 0)), **({"mode": modes.get(boundary, boundary)} | extra)
    )


def weights(length, positions, method, boundary, step=1.0, a=-0.5, radius=3):
    """A row for each position. With "fill", the rows of those outside are NaN."""
    x = np.asarray(positions, np.float64)[:, None]
    margin = int(np.abs(x).max() + (33 if method == "spline" else radius + 1) * step) + 1
    places = np.arange(-margin, length + margin)
    if method == "nearest":
        rows = 1.0 * (places == np.floor(x) + (x - np.floor(x) >= 0.5))
    elif method == "area":
        rows = np.minimum(places + 0.5, x + step / 2) - np.maximum(places - 0.5, x - step / 2)
        rows = np.where(rows > 1e-12, rows, 0)
    else:
        rows = kernel((x - places) / step, method, a, radius)
    rows = rows / rows.sum(1, keepdims=True) @ extension(length, margin, boundary)
    if boundary == "fill" and method == "nearest":
        rows[((x < -0.5) | (x >= length - 0.5))[:, 0]] = np.nan
    elif boundary == "fill" and method != "area":
        rows[((x < 0) | (x > length - 1))[:, 0]] = np.nan
    return rows


def resize_weights(n, m, method, boundary, align="centers", antialias=True):
    j = np.arange(m)
    positions, step = {
        "centers": (((2 * j + 1) * n - m) / (2 * m), n / m),
        "corners": (j * (n - 1) / max(m - 1, 1), (n - 1) / (m - 1) if m > 1 else 1),
        "origin": (j * n / m, n / m),
    }[align]
    stretches = method == "area" or (antialias and step > 1)
    if boundary is None:
        reflection = "fill" if align == "corners" else "symmetric"
        boundary = reflection if stretches and method != "nearest" else "clamp"
    return weights(n, positions, method, boundary, step if stretches else 1.0)


def apply(data, matrices, axes):
    result = np.asarray(data, np.result_type(data, np.float64))
    for matrix, axis in zip(matrices, axes, strict=True):
        result = np.moveaxis(np.tensordot(matrix, result, (1, axis)), 0, axis)
    return result


def apply_with_voids(data, missing, summed, linear, nearest):
    """All axes, with NaN where the result is missing. `nearest` is None where an axis shrinks."""
    axes = range(data.ndim)
    values = np.where(missing, 0, data)
    touched = apply(missing, [np.abs(rows) > 1e-14 for rows in summed], axes) > 0
    with np.errstate(invalid="ignore"):
        mean = apply(values, linear, axes) / apply(~missing, linear, axes)
    deciding = [a > 1e-14 if b is None else b for a, b in zip(linear, nearest, strict=True)]
    has_value = apply(~missing, deciding, axes) > 0
    return np.where(has_value, np.where(touched, mean, apply(values, summed, axes)), np.nan)


def assert_within_bound(got, exact, data, method="linear", gain=1.0):
    in_double = got.dtype in (np.float64, np.complex128)
    # This reference is itself good only to a few times 1e-15 for each axis.
    bound = (3e-14 if in_double else 1e-6) * (10 if method == "spline" else 1)
    largest = np.abs(np.asarray(data, np.result_type(data, np.float64))).max()
    np.testing.assert_allclose(got, exact, rtol=0, atol=bound * gain * largest)


def gain_of(matrices, boundaries):
    pairs = zip(matrices, itertools.cycle(boundaries))
    return np.prod([np.nanmax(np.abs(m).sum(1), initial=1) for m, b in pairs if b == "extrapolate"])
