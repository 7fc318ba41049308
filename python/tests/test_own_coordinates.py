"""Batches, displacements, rows that broadcast, homographies, and a fill for each channel."""

import numpy as np
import pytest
from libraries import LIBRARIES

import gridlerp as gl

METHODS = ["nearest", "linear", "cubic", "spline", "lanczos"]
BOUNDARIES = ["fill", "clamp", "mirror", "symmetric", "periodic", "pad", "extrapolate"]


@pytest.fixture(params=[one for one in LIBRARIES if one.package != "jax"], ids=lambda one: one.name)
def library(request):
    """JAX would round the float64 that these tests compare."""
    return request.param.load()


def random_options(random):
    return {"method": str(random.choice(METHODS)), "boundary": str(random.choice(BOUNDARIES))}


def homography(random, rank=2):
    matrix = np.eye(rank + 1) + random.uniform(-0.2, 0.2, (rank + 1, rank + 1))
    matrix[-1, :-1] /= 10
    matrix[:-1, -1] *= 20
    return matrix


def assert_equal(got, expected):
    np.testing.assert_array_equal(got, expected, strict=True)


@pytest.mark.parametrize("seed", range(20))
def test_a_batch_is_a_loop_over_its_items(library, seed):
    random = np.random.default_rng(seed)
    options = random_options(random)
    data = (100 * random.random((3, 2, 9, 11))).astype(random.choice(["float32", "uint8", "f8"]))
    points = random.uniform(-2, 12, (2, 3, 5, 7)).astype(random.choice(["float32", "float64"]))
    matrices = np.stack([homography(random) for _ in range(3)])
    give, take = library.give, library.take
    for call, own, item in [
        (gl.sample, points, lambda at: points[:, at]),
        (gl.affine, matrices[:, :2], lambda at: matrices[at, :2]),
        (gl.perspective, matrices, lambda at: matrices[at]),
    ]:
        expected = np.stack([call(data[at], item(at), axes=(1, 2), **options) for at in range(3)])
        for given in (own, give(own)):
            got = call(give(data), given, axes=(2, 3), batch_axes=0, **options)
            assert_equal(take(got), expected)


def test_batches_of_one_are_shared_and_batch_axes_keep_their_places():
    random = np.random.default_rng(1)
    data, points = random.random((6, 2, 7, 3)), random.uniform(0, 5, (2, 3, 2, 4))
    got = gl.sample(data, points, batch_axes=(3, 1))
    assert got.shape == (4, 2, 3)
    for a, b in np.ndindex(3, 2):
        assert_equal(got[:, b, a], gl.sample(data[:, b, :, a], points[:, a, b]))
    assert_equal(
        gl.sample(data[:, :1], points, batch_axes=(3, 1)),
        gl.sample(data[:, [0, 0]], points, batch_axes=(3, 1)),
    )
    assert_equal(
        gl.sample(data, points[:, :1], batch_axes=(3, 1)),
        gl.sample(data, points[:, [0, 0, 0]], batch_axes=(3, 1)),
    )
    shifts = random.uniform(-1, 1, (2, 2))
    got = gl.affine(data[..., 0], np.eye(2), shifts, batch_axes=1)
    for b in range(2):
        assert_equal(got[:, b], gl.affine(data[:, b, :, 0], np.eye(2), shifts[b]))


@pytest.mark.parametrize("rank", [1, 2, 3, 4])
def test_relative_adds_each_index_exactly(library, rank):
    random = np.random.default_rng(rank)
    shape = (5, 4, 6, 70)[-rank:]
    data = random.random(shape, np.float32)
    flow = random.uniform(-2, 2, (rank, *shape)).astype(np.float32)
    got = gl.sample(library.give(data), library.give(flow), relative=True, boundary="mirror")
    whole = flow.astype(np.float64) + np.indices(shape)
    assert_equal(library.take(got), gl.sample(data, whole, boundary="mirror"))


def test_rows_broadcast(library):
    random = np.random.default_rng(2)
    data = random.random((4, 5, 6), np.float32)
    rows = [1.25, *np.ix_(random.uniform(0, 4, 7).astype("f4"), random.uniform(0, 5, 8))]
    expected = gl.sample(data, np.stack(np.broadcast_arrays(*rows)))
    given = [rows[0], library.give(rows[1]), library.give(rows[2])]
    assert_equal(library.take(gl.sample(library.give(data), given)), expected)
    assert_equal(library.take(gl.Grid(library.give(data))(given)), expected)
    assert_equal(gl.sample(data, [1, [0, 1], 2]), data[1, :2, 2])


@pytest.mark.parametrize("seed", range(20))
def test_perspective_reads_at_the_quotient(library, seed):
    random = np.random.default_rng(seed)
    rank, options = 1 + seed % 3, random_options(random)
    data, matrix = random.random((9, 10, 11)[:rank]), homography(random, rank)
    matrix[-1, 0] = -0.21
    index = np.concatenate([np.indices(data.shape), np.ones((1, *data.shape))])
    *rows, divisor = np.tensordot(matrix, index, 1)
    points = np.stack(rows) / divisor
    expected = np.where(divisor > 0, gl.sample(data, points, fill=7, **options), 7)
    got = library.take(gl.perspective(library.give(data), matrix, fill=7, **options))
    assert (divisor <= 0).any()
    np.testing.assert_allclose(got, expected, atol=1e-12 * (1 + abs(points).max()) ** rank)


def test_perspective_keeps_the_bound_across_a_wide_image(library):
    data = np.random.default_rng(3).random((8, 16384), np.float32)
    matrix = np.array([[0.9, 1e-5, 0.1], [0.01, 1.1, 0.3], [1e-3, 7e-6, 1]])
    y, x = np.indices(data.shape).astype(np.longdouble)
    rows = [a * y + b * x + c for a, b, c in matrix]
    points = (np.stack(rows[:2]) / rows[2]).astype(np.float64)
    expected = gl.sample(data.astype(np.float64), points, boundary="clamp")
    got = gl.perspective(library.give(data), matrix, boundary="clamp")
    assert abs(library.take(got) - expected).max() < 1e-6


def test_a_scaled_identity_is_the_identity():
    data = np.random.default_rng(4).random((50, 70))
    data[20, 30] = np.nan
    assert_equal(gl.perspective(data, 0.7 * np.eye(3)), data)


@pytest.mark.parametrize("seed", range(24))
def test_each_channel_can_have_its_own_fill(library, seed):
    random = np.random.default_rng(seed)
    options = random_options(random) | {"boundary": ("fill", "pad")[seed % 2]}
    channels = int(random.choice([2, 3, 4, 6]))
    dtype = random.choice(["uint8", "float32"])
    data = (100 * random.random((2, 70, 80, channels))).astype(dtype)
    options |= {"axes": (1, 2), "dtype": dtype, "nodata": 50 if seed % 5 == 0 else None}
    fills = random.integers(0, 200, channels).tolist()
    matrix = homography(random)
    points = random.uniform(-9, 90, (2, 40, 9)).astype("float32")
    for call, own in [(gl.affine, matrix[:2]), (gl.perspective, matrix), (gl.sample, points)]:
        each = [call(data[..., at], own, fill=fill, **options) for at, fill in enumerate(fills)]
        got = call(library.give(data), own, fill=fills, **options)
        assert_equal(library.take(got), np.stack(each, -1))


@pytest.mark.parametrize("options", [{}, {"nodata": 0.5}, {"method": "cubic"}, {"dtype": "int16"}])
def test_value_and_gradient_are_those_of_two_calls(library, options):
    random = np.random.default_rng(5)
    data = random.integers(0, 9, (5, 6, 2)).astype("float32") / 2
    options = options | ({"nodata": 2} if "nodata" in options else {})
    grid = gl.Grid(library.give(data), [(0, 1), (3, -2)], **options)
    points = library.give(random.uniform([[-0.1], [-2.2]], [[1.1], [3.3]], (2, 300)))
    values, slopes = grid.value_and_gradient(points)
    assert_equal(library.take(values), library.take(grid(points)))
    assert_equal(library.take(slopes), library.take(grid.gradient(points)))


@pytest.mark.parametrize("seed", range(40))
def test_a_diagonal_antialiased_matrix_is_a_resize(library, seed):
    random = np.random.default_rng(seed)
    options = random_options(random) | {"nodata": 50 if seed % 3 == 0 else None}
    sizes, shape = random.integers(20, 40, 2), random.integers(3, 19, 2)
    if seed % 4 == 0 and options["method"] != "spline":
        shape[0] = 47
    data = random.integers(45, 99, (*sizes, 2)).astype("float64")
    steps = sizes / shape
    got = gl.affine(library.give(data), steps, (steps - 1) / 2, shape, antialias=True, **options)
    if options["method"] != "nearest":
        expected = gl.resize(data, shape, **options)
        np.testing.assert_allclose(library.take(got), expected, atol=1e-10)
    else:
        assert_equal(library.take(got), gl.affine(data, steps, (steps - 1) / 2, shape, **options))


def test_antialias_widens_by_the_length_of_each_row(library):
    random = np.random.default_rng(6)
    data = random.random((2, 40, 50), np.float32)
    matrices = np.array([[[2, 1.5, 3], [-0.3, 0.6, 9]], [[0.5, 0.1, 5], [2.2, -3, 30]]])
    arguments = {"shape": (6, 7), "batch_axes": 0, "antialias": True, "boundary": "periodic"}
    got = library.take(gl.affine(library.give(data), library.give(matrices), **arguments))
    assert_equal(got, gl.affine(data, matrices, **arguments))
    for item, y, x in np.ndindex(got.shape):
        windows = []
        for row, size in zip(matrices[item], data.shape[1:], strict=True):
            places = np.arange(-size, 2 * size)
            weights = np.maximum(1 - abs(places - row @ [y, x, 1]) / max(np.hypot(*row[:2]), 1), 0)
            windows.append(np.bincount(places % size, weights) / weights.sum())
        assert got[item, y, x] == pytest.approx(windows[0] @ data[item] @ windows[1], abs=1e-6)


@pytest.mark.parametrize("seed", range(14))
def test_an_antialiased_lazy_warp_has_the_bits_of_the_whole(seed):
    lazy = pytest.importorskip("dask.array")
    random = np.random.default_rng(seed)
    options = {"method": METHODS[1 + seed % 4], "boundary": BOUNDARIES[seed % 7], "antialias": True}
    data = random.random((150, 170), np.float32)
    arguments = ([[1.6, 0.4], [-0.5, 2]], [-9, 5], (60, 20) if seed % 4 == 2 else (90, 80))
    got = gl.affine(lazy.from_array(data, 40), *arguments, **options)
    assert_equal(got.compute(), gl.affine(data, *arguments, **options))


IMAGES = np.zeros((4, 8, 9))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: gl.sample(IMAGES, np.zeros((2, 3, 5)), batch_axes=0), "coordinates has a batch"),
        (lambda: gl.affine(IMAGES, np.zeros((3, 2, 2)), batch_axes=0), "matrix has a batch of 3"),
        (lambda: gl.affine(IMAGES, np.zeros((4, 2, 2))), "one for each of batch_axes"),
        (lambda: gl.affine(IMAGES, np.ones((4, 2, 2)), np.ones((3, 2)), batch_axes=0), "offset"),
        (lambda: gl.sample(IMAGES, np.zeros((2, 4)), (0, 1), 0), "both axes and batch_axes"),
        (lambda: gl.sample(IMAGES, np.zeros((2, 4)), batch_axes=5), "batch_axes names axis 5"),
        (lambda: gl.sample(IMAGES, np.zeros((2, 5)), relative=True), "an axis for each row"),
        (lambda: gl.sample(IMAGES[0], np.zeros((8, 9, 2))), r"moveaxis\(coordinates, -1, 0\)"),
        (lambda: gl.sample(IMAGES[0], np.zeros((100, 2))), r"coordinates\.T"),
        (lambda: gl.Grid(IMAGES[0])(np.zeros((5, 2))), r"coordinates\.T"),
        (lambda: gl.sample(IMAGES[0], [np.zeros(2), np.zeros(3)]), "do not broadcast"),
        (lambda: gl.perspective(IMAGES[0], [[1, 2, 3], [0.1, 0.2, 0.3], [0, 0, 1]]), "singular"),
        (lambda: gl.perspective(IMAGES[0], np.diag([1, np.inf, 1])), "matrix .* not finite"),
        (lambda: gl.perspective(IMAGES[0], np.eye(3)[:2]), "matrix has 3 columns"),
        (
            lambda: gl.affine(IMAGES, [np.eye(2)] * 3 + [np.eye(2) * np.nan], batch_axes=0),
            "matrix 3",
        ),
        (lambda: gl.affine(IMAGES, np.eye(2), fill=(1, 2)), "has 9 channels"),
        (lambda: gl.affine(IMAGES[0], np.eye(2), fill=[1] * 9), "put the channels last"),
    ],
)
def test_mistakes_are_named(call, words):
    with pytest.raises(ValueError, match=words):
        call()
