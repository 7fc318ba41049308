"""`label` against its definition: `linear` of a mask of each label, and then the highest."""

import pickle

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import gridlerp as gl

TURN = np.array([[0.75, 0.5], [-0.5, 0.75]])


def patches(shape, labels, seed=0, patch=3):
    coarse = np.random.default_rng(seed).choice(labels, [-(-size // patch) for size in shape])
    return coarse[np.ix_(*(np.arange(size) // patch for size in shape))]


def by_masks(data, blend, fill=None):
    """`blend(mask, outside)` is linear. The first of the highest is the smallest label."""
    labels = np.union1d(data, np.array([] if fill is None else [fill], data.dtype))
    shares = [blend(1.0 * (data == label), 1.0 * (label == fill)) for label in labels]
    return labels[np.argmax(np.round(shares, 10), 0)]


@given(
    st.lists(st.tuples(st.integers(1, 14), st.integers(1, 14)), min_size=1, max_size=3),
    st.sampled_from([None, "clamp", "mirror", "symmetric", "periodic", "extrapolate"]),
    st.sampled_from(["centers", "corners", "origin"]),
    st.booleans(),
    st.sampled_from(["i1", "u2", "i8", "f4"]),
)
def test_resize_is_the_highest_mask(sizes, boundary, align, antialias, dtype):
    shape, to = zip(*sizes, strict=True)
    data = patches(shape, [0, 3, 4, 90], patch=2).astype(dtype)
    rows = [reference.resize_weights(n, m, "linear", boundary, align, antialias) for n, m in sizes]
    got = gl.resize(data, to, method="label", boundary=boundary, align=align, antialias=antialias)
    assert got.dtype == dtype
    expected = by_masks(data, lambda mask, _: reference.apply(mask, rows, range(data.ndim)))
    np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize("boundary", reference.SCIPY_MODES)
def test_points_and_maps_are_the_highest_mask(library, boundary):
    data = patches((20, 30), np.array([-7, 0, 5, 6, 120], "i2"))
    points = np.einsum("ij,jyx->iyx", TURN, np.indices(data.shape)) - 1.5
    mode = reference.SCIPY_MODES[boundary]
    expected = by_masks(
        data, lambda mask, out: ndimage.map_coordinates(mask, points, None, 1, mode, out), 6
    )
    given, options = library.give(data), {"method": "label", "boundary": boundary, "fill": 6}
    homography = np.block([[TURN, np.full((2, 1), -1.5)], [0, 0, 1]])
    for got in (
        gl.sample(given, points, **options),
        gl.sample(given, points - np.indices(data.shape), relative=True, **options),
        gl.Grid(given, extent=[(0, 38), (0, 58)], **options)(2 * points),
        gl.affine(given, TURN, -1.5, **options),
        gl.perspective(given, homography, **options),
    ):
        np.testing.assert_array_equal(library.take(got), expected, strict=True)


@given(st.integers(0, 1000), st.sampled_from(reference.BOUNDARIES), st.sampled_from(["i8", "u8"]))
def test_no_label_is_invented(seed, boundary, dtype):
    random = np.random.default_rng(seed)
    # Neighbours that a double cannot tell apart.
    labels = np.iinfo(dtype).max - np.array([0, 2, 4, 6], dtype)
    data = patches((9, 12), labels, seed, patch=1 + seed % 3)
    options = {"method": "label", "boundary": boundary, "fill": int(labels[1])}
    for got in (
        gl.resize(data, random.integers(1, 30, 2), **options),
        gl.sample(data, random.uniform(-5, 15, (2, 50)), **options),
        gl.affine(data, random.uniform(-3, 3, (2, 2)), 4, antialias=True, **options),
        gl.resample(data, random.uniform(-5, 15, (9, 20)), **options),
    ):
        assert got.dtype == dtype and set(got.ravel().tolist()) <= set(labels.tolist())


def test_each_item_of_a_batch_has_its_own_votes(library):
    data = patches((3, 20, 30), np.arange(5, dtype="u1"))
    matrices = np.stack([TURN, TURN.T, 2.5 * TURN]).astype("f4")
    options = {"method": "label", "antialias": True}
    got = gl.affine(
        library.give(data), library.give(matrices), axes=(1, 2), batch_axes=0, **options
    )
    for own, item, matrix in zip(library.take(got), data, matrices, strict=True):
        np.testing.assert_array_equal(own, gl.affine(item, matrix, **options))


def test_uneven_nodes(library):
    data, nodes = np.array([7, 2, 9], "u1"), [0, 1, 5]
    at = [-0.1, 0.4, 0.5, 2.9, 3, 3.1, 5.4, 5.5]
    for period, expected in ((None, [0, 7, 2, 2, 2, 9, 0, 0]), (6, [7, 7, 2, 2, 2, 9, 9, 7])):
        options = {"method": "label", "period": period}
        given = library.give(data)
        assert library.take(gl.interp(given, nodes, at, **options)).tolist() == expected
        assert library.take(gl.Grid(given, nodes=[nodes], **options)([at])).tolist() == expected
        both = library.give(np.stack([data, data[::-1]]))
        got = gl.interp(both, [nodes, nodes[::-1]], at, **options)
        assert library.take(got).tolist() == [expected] * 2


def test_missing_samples_have_no_vote():
    data = np.array([[0, 0, 0, 0], [0, 0, 0, 5]], "u1")
    options = {"method": "label", "nodata": 0}
    assert gl.resize(data, (1, 2), **options).tolist() == [[0, 5]]
    assert gl.resize(data, (1, 2), min_valid=0.5, **options).tolist() == [[0, 0]]
    assert gl.sample(data, [[0.6, 0.4], [2.6, 2.6]], **options).tolist() == [5, 0]


def test_masks_stay_bools(library):
    mask = patches((20, 30), [False, True])
    for shape in ((7, 11), (45, 50)):
        got = library.take(gl.resize(library.give(mask), shape, method="label"))
        np.testing.assert_array_equal(got, gl.resize(1.0 * mask, shape) > 0.5 + 1e-9, strict=True)


@pytest.mark.parametrize(
    "options", [{}, {"boundary": "periodic"}, {"boundary": "pad", "nodata": 3}]
)
def test_chunks_have_the_whole_calls_labels(options):
    data = patches((90, 120), np.arange(6, dtype="i4"))
    lazy = pytest.importorskip("dask.array").from_array(data, (25, 40))
    points = np.random.default_rng(1).uniform(0, 89, (2, 300))
    for call in (
        lambda data, **options: gl.resize(data, (200, 130), **options),
        lambda data, **options: gl.resize(data, (3, 41), **options),
        lambda data, **options: gl.resample(data, np.sort(points[0]), **options),
        lambda data, **options: gl.interp(data, np.arange(120) + 0.0, points[0], **options),
        lambda data, **options: gl.sample(data, points, **options),
        lambda data, **options: gl.affine(data, TURN, 9, **options),
        lambda data, **options: gl.affine(data, 3 * TURN, 9, antialias=True, **options),
    ):
        got = call(lazy, method="label", **options).compute()
        np.testing.assert_array_equal(got, call(data, method="label", **options), strict=True)


def test_plans_are_pickled():
    data = patches((6, 8), [1, 2, 3])
    plan = gl.Resizer(data.shape, (3, 5), method="label")
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(plan))(data), plan(data))


def test_the_command_streams_labels(program):
    data = patches((3000, 3500), np.array([2**62, 2**62 + 1, -5]), patch=7)
    np.save("in.npy", data)
    program("resize in.npy out.npy --shape 700x1000 --method label")
    expected = gl.resize(data, (700, 1000), method="label")
    np.testing.assert_array_equal(np.load("out.npy"), expected, strict=True)
    np.savetxt("turn.txt", np.column_stack([TURN, [0, 0]]))
    program("affine in.npy out.npy --matrix turn.txt --method label")
    expected = gl.affine(data, TURN, method="label")
    np.testing.assert_array_equal(np.load("out.npy"), expected, strict=True)


def test_the_command_keeps_a_palette(program):
    image = pytest.importorskip("PIL.Image")
    data = patches((20, 30), np.arange(4, dtype="u1"))
    picture = image.fromarray(data)
    picture.putpalette([0, 0, 0, 255, 0, 0, 0, 255, 0, 0, 0, 255])
    picture.save("in.png")
    program("resize in.png out.png --shape 9x50 --method label")
    with image.open("out.png") as resized:
        assert resized.mode == "P"
        np.testing.assert_array_equal(resized, gl.resize(data, (9, 50), method="label"))
