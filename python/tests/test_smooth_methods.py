"""Splines of every order, cubics on uneven nodes, not-a-knot ends, and a method for each axis."""

import pickle

import numpy as np
import pytest
import reference
from libraries import LIBRARIES
from scipy import interpolate, ndimage

import gridlerp as gl

GENERAL = [f"cpu/points/{name}" for name in ("vectors", "channels", "staged", "diagonal")]


@pytest.fixture(params=LIBRARIES[:2], ids=lambda one: one.name)
def library(request):
    """One for each device."""
    return request.param.load()


def assert_close(got, expected, data, gain=1.0):
    bound = (1e-5 if got.dtype == np.float32 else 3e-13) * gain * np.abs(data).max()
    np.testing.assert_allclose(got, expected, rtol=0, atol=bound)


def uneven(random, count, spread=1.0):
    return np.cumsum(np.exp(random.uniform(-spread, spread, count))) * random.choice([-1, 1])


def spline_rows(nodes, at, ends, derivative=0):
    """The weights of the samples, in a row for each point."""
    order = np.argsort(nodes)
    spline = interpolate.CubicSpline(nodes[order], np.eye(len(nodes))[order], bc_type=ends)
    return spline(at, derivative)


def hermite_rows(nodes, at, _ends, derivative=0):
    order = np.argsort(nodes)
    values = np.eye(len(nodes))[order]
    slopes = np.gradient(values, nodes[order], axis=0)
    return interpolate.CubicHermiteSpline(nodes[order], values, slopes)(at, derivative)


def contract(data, rows):
    """The tensor product, with a row of weights for each point along each axis."""
    result = np.tensordot(rows[0], data.astype(float), (1, 0))
    for own in rows[1:]:
        result = np.einsum("pi,pi...->p...", own, result)
    return result


@pytest.mark.parametrize("order", [2, 3, 4, 5])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_splines_of_every_order_are_scipys(library, order, dtype):
    random = np.random.default_rng(order)
    for shape in [(40,), (9, 33), (7, 12, 8), (2, 3)]:
        data = random.uniform(-1, 1, shape).astype(dtype)
        points = np.stack([random.uniform(-6, size + 5, 300) for size in shape])
        points[:, :50] = np.round(2 * points[:, :50]) / 2
        for boundary in reference.BOUNDARIES:
            # SciPy pads too little for the bound, and has no straight lines.
            padded = reference.apply(
                data, [reference.extension(size, 50, boundary) for size in shape], range(len(shape))
            )
            expected = ndimage.map_coordinates(padded, points + 50, order=order, mode="mirror")
            if boundary == "fill":
                expected[((points < 0) | (np.subtract(shape, 1) < points.T).T).any(0)] = np.nan
            options = {"method": "spline", "order": order, "boundary": boundary}
            got = library.take(gl.sample(library.give(data), library.give(points), **options))
            assert_close(got, expected, data, 13 ** len(shape) if boundary == "extrapolate" else 1)
            with gl.routes(GENERAL):
                np.testing.assert_array_equal(got, gl.sample(data, points, **options))


@pytest.mark.parametrize("order", [2, 4, 5])
def test_every_operation_has_the_same_spline(library, order):
    random = np.random.default_rng(order)
    data = random.uniform(-1, 1, (50, 70))
    holed = np.where(random.random(data.shape) < 0.002, -9.0, data)
    at = np.ix_(np.arange(135) * 50 / 135, np.arange(140) / 2)
    for boundary in reference.BOUNDARIES:
        for samples, nodata in [(data, None), (holed, -9)]:
            options = {"method": "spline", "order": order, "boundary": boundary, "nodata": nodata}
            expected = gl.sample(samples, at, **options)
            given = library.give(samples)
            resized = gl.resize(given, (135, 140), align="origin", **options)
            assert_close(library.take(resized), expected, data, 4)
            warped = gl.affine(given, [50 / 135, 0.5], shape=(135, 140), **options)
            assert_close(library.take(warped), expected, data, 4)


@pytest.mark.parametrize("order", [2, 3, 4, 5])
def test_a_spline_reproduces_its_polynomials_and_their_slopes(library, order):
    polynomial = np.polynomial.Polynomial(np.arange(order + 1) + 1.0, [0, 160])
    at = np.linspace(60, 100, 97)
    grid = gl.Grid(library.give(polynomial(np.arange(161.0))), method="spline", order=order)
    value, slope = grid.value_and_gradient(library.give(at[None]))
    np.testing.assert_allclose(library.take(value), polynomial(at), atol=1e-12)
    np.testing.assert_allclose(library.take(slope)[0], polynomial.deriv()(at), atol=1e-12)


@pytest.mark.parametrize("order", [2, 3, 4, 5])
def test_a_nan_stays_local(library, order):
    data = np.ones(400, np.float32)
    data[200] = np.nan
    at = np.arange(0.25, 399)[None]
    grids = [gl.Grid(library.give(data), method="spline", order=order)]
    if order == 3:
        nodes = np.arange(400) + 0.3 * np.sin(np.arange(400) * np.pi * 133 / 399)
        grids.append(gl.Grid(library.give(data), nodes=[nodes], method="spline"))
    for grid in grids:
        got = library.take(grid(library.give(at)))
        assert np.isnan(got[198:202]).all()
        np.testing.assert_allclose(got[np.abs(at[0] - 200) > 24], 1, atol=1e-5)


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.parametrize("kind", ["cubic", "natural", "not-a-knot"])
def test_cubics_on_uneven_nodes_are_scipys(library, seed, kind):
    random = np.random.default_rng(seed)
    rank = 1 + seed % 6
    shape = random.integers(2, [90, 40, 14, 8, 6, 6][rank - 1], rank)
    nodes = [uneven(random, size, random.choice([0.2, 1, 3 / rank])) for size in shape]
    data = random.uniform(-1, 1, (*shape, *([3] if seed % 4 == 3 else [])))
    data = data.astype("float32" if seed // 6 % 2 else "float64")
    points = np.stack([random.uniform(own.min(), own.max(), 200) for own in nodes])
    points[:, :40] = [random.choice(own, 40) for own in nodes]
    options = {"method": "cubic"} if kind == "cubic" else {"method": "spline", "ends": kind}
    options["boundary"] = str(random.choice(["fill", "clamp", "extrapolate"]))
    rows_of = hermite_rows if kind == "cubic" else spline_rows
    # Two nodes are even, and there the boundary has the say.
    if 2 in shape:
        options["boundary"] = "fill"
    rows = [rows_of(own, at, kind) for own, at in zip(nodes, points, strict=True)]
    gain = np.prod([np.abs(own).sum(1).max() for own in rows])
    grid = gl.Grid(library.give(data), nodes=nodes, **options)
    value, gradient = map(library.take, grid.value_and_gradient(library.give(points)))
    assert_close(value, contract(data, rows), data, gain)
    np.testing.assert_array_equal(library.take(grid(library.give(points))), value)
    for axis, own in enumerate(nodes):
        slopes = [*rows[:axis], rows_of(own, points[axis], kind, 1), *rows[axis + 1 :]]
        narrowest = np.abs(np.diff(own)).min()
        assert_close(gradient[axis], contract(data, slopes), data, 3 * gain / narrowest)


def test_a_table_agrees_with_rect_bivariate_spline(library):
    random = np.random.default_rng(0)
    y, x = np.abs(uneven(random, 13)), np.abs(uneven(random, 21))
    data = random.random((13, 21))
    points = np.stack([random.uniform(own[0], own[-1], 500) for own in (y, x)])
    grid = gl.Grid(library.give(data), nodes=[y, x], method="spline", ends="not-a-knot")
    theirs = interpolate.RectBivariateSpline(y, x, data)
    for own in (grid, pickle.loads(pickle.dumps(grid))):
        value, gradient = map(library.take, own.value_and_gradient(library.give(points)))
        np.testing.assert_allclose(value, theirs.ev(*points), atol=1e-12)
        np.testing.assert_allclose(gradient[1], theirs.ev(*points, dy=1), atol=1e-11)


@pytest.mark.parametrize(
    ("options", "degree"),
    [
        ({"method": "cubic"}, 2),
        ({"method": "spline"}, 1),
        ({"method": "spline", "ends": "not-a-knot"}, 3),
    ],
)
def test_uneven_cubics_reproduce_their_polynomials(library, options, degree):
    nodes = np.geomspace(1e-3, 10, 30)
    polynomial = np.polynomial.Polynomial(np.arange(degree + 1) + 1.0)
    at = np.geomspace(nodes[1], nodes[-2], 200)
    grid = gl.Grid(library.give(polynomial(nodes)), nodes=[nodes], **options)
    np.testing.assert_allclose(library.take(grid(library.give(at[None]))), polynomial(at), 1e-12)


@pytest.mark.parametrize("count", [3, 4, 7, 100])
@pytest.mark.parametrize("repeats_end", [False, True])
def test_a_period_makes_periodic_ends(library, count, repeats_end):
    random = np.random.default_rng(count)
    nodes = np.abs(uneven(random, count + 1))
    data = random.random(count + 1)
    data[-1] = data[0]
    period = nodes[-1] - nodes[0]
    at = np.concatenate([random.uniform(-period, 3 * period, 300), nodes, [nodes[0] - 1e-17]])
    kept = slice(None if repeats_end else -1)
    grid = gl.Grid(library.give(data[kept]), nodes=[nodes[kept]], period=period, method="spline")
    theirs = interpolate.CubicSpline(nodes, data, bc_type="periodic")
    value, gradient = map(library.take, grid.value_and_gradient(library.give(at[None])))
    np.testing.assert_allclose(value, theirs(at), atol=1e-12)
    np.testing.assert_allclose(gradient[0], theirs(at, 1), atol=1e-11)


@pytest.mark.parametrize("method", ["cubic", "spline"])
@pytest.mark.parametrize("boundary", ["fill", "clamp", "pad", "extrapolate"])
def test_beyond_uneven_nodes_a_cubic_is_read_as_linear_is(library, method, boundary):
    random = np.random.default_rng(2)
    nodes, data = np.abs(uneven(random, 9)), random.random(9)
    steps = np.array([1e-9, 0.3, 1, 1.7, 40])
    at = library.give(np.concatenate([nodes[0] - steps, nodes[-1] + steps])[None])
    options = {"nodes": [nodes], "boundary": boundary, "fill": 7}
    got = gl.Grid(library.give(data), method=method, **options).value_and_gradient(at)
    expected = gl.Grid(library.give(data), **options).value_and_gradient(at)
    for own, theirs in zip(got, expected, strict=True):
        np.testing.assert_allclose(library.take(own), library.take(theirs), atol=1e-12)


@pytest.mark.parametrize("shape", [(2, 3), (4, 5), (30, 140)])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_not_a_knot_ends_on_even_nodes(library, shape, dtype):
    data = np.random.default_rng(3).uniform(-1, 1, shape).astype(dtype)
    finer = tuple(4 * size - 3 for size in shape)
    at = [np.arange(size) / 4 for size in finer]
    rows = [spline_rows(np.arange(n), own, "not-a-knot") for n, own in zip(shape, at, strict=True)]
    expected = reference.apply(data, rows, (0, 1))
    given, options = library.give(data), {"method": "spline", "ends": "not-a-knot"}
    for got in (
        gl.resize(given, finer, align="corners", **options),
        gl.affine(given, [0.25, 0.25], shape=finer, **options),
        gl.sample(given, library.give(np.stack(np.meshgrid(*at, indexing="ij"))), **options),
    ):
        assert_close(library.take(got), expected, data)


@pytest.mark.parametrize("seed", range(40))
def test_each_axis_has_its_own_method(library, seed):
    random = np.random.default_rng(seed)
    shape = tuple(random.integers(3, 24, random.integers(2, 4)))
    methods = [str(name) for name in random.choice(reference.METHODS, len(shape))]
    boundaries = [str(name) for name in random.choice(reference.BOUNDARIES, len(shape))]
    data = random.uniform(-1, 1, shape).astype(random.choice(["float32", "float64"]))
    given, options = library.give(data), {"method": methods, "boundary": boundaries}
    each = list(zip(shape, methods, boundaries, strict=True))
    points = np.stack([random.uniform(-3, size + 2, 400) for size in shape])
    points[:, :100] = np.round(2 * points[:, :100]) / 2
    # Beside "pad", the fill value is 0.
    filled = np.nan_to_num if "pad" in boundaries else np.asarray
    rows = [reference.weights(n, at, *how) for at, (n, *how) in zip(points, each, strict=True)]
    got = library.take(gl.sample(given, library.give(points), **options))
    assert_close(got, filled(contract(data, rows)), data, reference.gain_of(rows, boundaries))
    sizes = tuple(random.integers(2, 40, len(shape)))
    rows = [reference.resize_weights(n, m, *how) for m, (n, *how) in zip(sizes, each, strict=True)]
    got = library.take(gl.resize(given, sizes, **options))
    gain = reference.gain_of(rows, boundaries)
    assert_close(got, filled(reference.apply(data, rows, range(len(shape)))), data, gain)


@pytest.mark.parametrize("seed", range(120))
def test_every_route_gives_the_bits_of_the_general_path(library, seed):
    random = np.random.default_rng(seed)
    rank = random.choice([1, 2, 2, 3, 3, 4])
    shape = random.integers(2, [60, 30, 14, 8][rank - 1], rank)
    methods = [str(name) for name in random.choice(["nearest", "linear", "cubic", "spline"], rank)]
    options = {"method": methods if seed % 2 else str(random.choice(["cubic", "spline"]))}
    boundaries = reference.BOUNDARIES
    nodes = [np.arange(size, dtype=float) for size in shape]
    if seed % 3 == 0:
        nodes = [np.abs(uneven(random, size, 0.6)) for size in shape]
        boundaries = ["fill", "clamp", "pad", "extrapolate"]
    elif "spline" in options["method"]:
        options["order"] = int(random.integers(2, 6))
    options |= {"boundary": [str(name) for name in random.choice(boundaries, rank)]}
    options |= {"fill": [None, 3][seed // 2 % 2], "nodata": 0 if seed % 5 == 0 else None}
    data = random.integers(0, 200, (*shape, *random.choice([1, 1, 3, 8], 1)))
    data = data.astype(random.choice(["float32", "float64", "uint8"]))
    points = np.stack([random.uniform(own[0] - 3, own[-1] + 3, 1500) for own in nodes])
    points[:, :300] = [random.choice(own, 300) for own in nodes]
    points[0, 150:450] = np.round(2 * points[0, 300:600]) / 2
    grid = gl.Grid(library.give(data), nodes=nodes, **options)
    got = grid(library.give(points)), grid.gradient(library.give(points))
    with gl.routes(GENERAL):
        grid = gl.Grid(data, nodes=nodes, **options)
        np.testing.assert_array_equal(library.take(got[0]), grid(points))
        np.testing.assert_array_equal(library.take(got[1]), grid.gradient(points))


def test_slices_that_are_picked_stay_apart_beside_a_missing_sample(library):
    random = np.random.default_rng(4)
    data = np.where(random.random((4, 12, 12)) < 0.1, -1, random.random((4, 12, 12)))
    options = {"nodata": -1, "boundary": "clamp"}
    slices = gl.resize(data, (24, 24), axes=(1, 2), method="cubic", align="origin", **options)
    expected = slices[np.minimum((np.arange(12) + 1) // 3, 3)]
    given, options["method"] = library.give(data), ("nearest", "cubic", "cubic")
    resized = gl.resize(given, (12, 24, 24), align="origin", **options)
    assert_close(library.take(resized), expected, data)
    warped = gl.affine(given, [1 / 3, 0.5, 0.5], shape=(12, 24, 24), **options)
    assert_close(library.take(warped), expected, data)


@pytest.mark.parametrize("antialias", [(True, False), (False, True), True])
@pytest.mark.parametrize("method", [("linear", "cubic"), ("nearest", "spline")])
def test_affine_antialiases_each_axis_as_resize_does(library, antialias, method):
    data = library.give(np.random.default_rng(5).random((30, 45)))
    options = {"antialias": antialias, "method": method, "boundary": "symmetric"}
    got = gl.affine(data, [2.5, 3], [0.75, 1], (12, 15), **options)
    expected = gl.resize(data, (12, 15), **options)
    np.testing.assert_allclose(library.take(got), library.take(expected), atol=1e-12)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "spline", "order": 5},
        {"method": "spline", "ends": "not-a-knot"},
        {"method": ("nearest", "spline"), "order": 4},
        {"method": ("cubic", "linear")},
    ],
    ids=str,
)
def test_chunks_give_the_whole_arrays_bits(options):
    da = pytest.importorskip("dask.array")
    random = np.random.default_rng(6)
    data = random.random((130, 150), np.float32)
    lazy, points = da.from_array(data, 70), random.uniform(-1, 131, (2, 500))
    for call in (
        lambda own: gl.resize(own, (170, 200), **options),
        lambda own: gl.affine(own, [[0.9, 0.2], [-0.2, 0.9]], [3, 9], **options),
        lambda own: gl.sample(own, points, **options),
    ):
        np.testing.assert_array_equal(call(lazy).compute(), call(data))
    got = gl.sample(data, da.from_array(points, (2, 100)), **options)
    np.testing.assert_array_equal(got.compute(), gl.sample(data, points, **options))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "spline", "order": 6}, "from 2 to 5"),
        ({"order": 1}, "use method 'nearest' or 'linear'"),
        ({"order": 5}, "give method 'spline' too"),
        ({"method": "cubic", "ends": "not-a-knot"}, "ends is for splines"),
        ({"method": "spline", "ends": "clamped"}, "natural, not-a-knot"),
        ({"method": "spline", "order": 5}, "use order 3"),
        ({"method": "spline", "order": 4, "ends": "not-a-knot"}, "is for order 3"),
        ({"method": "spline", "ends": "not-a-knot", "boundary": "mirror"}, "has no ends"),
        ({"method": "cubic", "a": -0.75}, "leave a out"),
        ({"method": "lanczos"}, "use nearest, linear, cubic or spline"),
        ({"method": ("linear", "cubic", "cubic")}, "method has 3 values"),
        ({"method": ("linear", "pchip")}, "cannot be mixed"),
    ],
    ids=str,
)
def test_what_has_no_meaning_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        gl.Grid(np.ones((4, 4)), nodes=[[0, 1, 3, 7]] * 2, **options)


def test_a_shrink_has_no_ends():
    with pytest.raises(ValueError, match="turn antialias off"):
        gl.resize(np.ones(9), 4, method="spline", ends="not-a-knot")
