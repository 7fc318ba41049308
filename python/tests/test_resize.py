import numpy as np
import pytest
import reference
import strategies
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import gridlerp as gl

SHAPES = st.lists(st.integers(1, 14), min_size=3, max_size=3)
ALIGNS = st.sampled_from(["centers", "corners", "origin"])
IMAGE = np.random.default_rng(2).uniform(0, 255, (37, 53)).astype(np.float32)


@given(
    strategies.arrays(),
    SHAPES,
    st.sampled_from([*reference.METHODS, "area"]),
    st.lists(st.sampled_from(reference.BOUNDARIES), min_size=3, max_size=3),
    ALIGNS,
    st.booleans(),
    st.permutations(range(3)),
    st.integers(1, 3),
)
def test_matches_float64(data, shape, method, boundaries, align, antialias, order, count):
    axes = [axis for axis in order if axis < data.ndim][:count]
    shape, boundaries = shape[: len(axes)], boundaries[: len(axes)]
    align = "centers" if method == "area" else align
    dtype = np.result_type(data, np.float32) if method == "nearest" else None
    got = gl.resize(
        data, shape, axes, align, antialias, method=method, boundary=boundaries, dtype=dtype
    )
    matrices = [
        reference.resize_weights(data.shape[axis], size, method, boundary, align, antialias)
        for axis, size, boundary in zip(axes, shape, boundaries, strict=True)
    ]
    exact = reference.apply(data, matrices, axes)
    if "pad" in boundaries:
        exact = np.where(np.isnan(exact), 0, exact)
    reference.assert_within_bound(got, exact, data, method, reference.gain_of(matrices, boundaries))


@given(
    strategies.arrays(dtypes=["i2", "f4", "f8"]),
    SHAPES,
    st.sampled_from(["linear", "cubic", "lanczos", "area"]),
    st.sampled_from(["clamp", "mirror", "periodic"]),
    st.sampled_from([-100, -50, 60]),
)
def test_voids_match_float64(data, shape, method, boundary, level):
    missing = data < level
    data = np.where(missing, -9999, data)
    sizes = list(zip(data.shape, shape, strict=False))
    got = gl.resize(data, shape[: data.ndim], method=method, boundary=boundary, nodata=-9999)

    def along_each(name):
        return [reference.resize_weights(n, m, name, boundary) for n, m in sizes]

    nearest = [
        None if m < n else rows for (n, m), rows in zip(sizes, along_each("nearest"), strict=True)
    ]
    linear = along_each("area" if method == "area" else "linear")
    exact = reference.apply_with_voids(data, missing, along_each(method), linear, nearest)
    reference.assert_within_bound(np.where(got == -9999, np.nan, got), exact, np.array(120))


@pytest.mark.parametrize("boundary", reference.SCIPY_MODES)
@pytest.mark.parametrize(("method", "order"), [("linear", 1), ("spline", 3)])
@pytest.mark.parametrize("align", ["centers", "corners"])
def test_agrees_with_scipy(method, order, boundary, align):
    mode = reference.SCIPY_MODES[boundary]
    theirs = ndimage.zoom(IMAGE, (3, 2), order=order, mode=mode, grid_mode=align == "centers")
    ours = gl.resize(IMAGE, theirs.shape, align=align, method=method, boundary=boundary)
    np.testing.assert_allclose(ours, theirs, atol=3e-4)


@pytest.mark.parametrize(
    ("flag", "shape", "options"),
    [
        ("INTER_LINEAR", (90, 71), {}),
        ("INTER_LINEAR", (20, 30), {"antialias": False}),
        ("INTER_CUBIC", (90, 71), {"method": "cubic", "a": -0.75}),
        ("INTER_LANCZOS4", (90, 71), {"method": "lanczos", "radius": 4}),
        ("INTER_AREA", (11, 20), {"method": "area"}),
        ("INTER_NEAREST_EXACT", (111, 159), {"method": "nearest"}),
    ],
)
def test_agrees_with_opencv(flag, shape, options):
    cv2 = pytest.importorskip("cv2")
    colour = np.stack([IMAGE, IMAGE[::-1], IMAGE / 2], -1)
    theirs = cv2.resize(colour, shape[::-1], interpolation=getattr(cv2, flag))
    np.testing.assert_allclose(gl.resize(colour, shape, **options), theirs, atol=5e-3)


@pytest.mark.parametrize("shape", [(90, 71), (19, 23)])
@pytest.mark.parametrize(
    ("name", "method"), [("BILINEAR", "linear"), ("BICUBIC", "cubic"), ("LANCZOS", "lanczos")]
)
def test_agrees_with_pillow_away_from_the_edges(name, method, shape):
    image = pytest.importorskip("PIL.Image")
    theirs = np.asarray(image.fromarray(IMAGE).resize(shape[::-1], getattr(image.Resampling, name)))
    inside = np.s_[7:-7, 7:-7]
    np.testing.assert_allclose(
        gl.resize(IMAGE, shape, method=method)[inside], theirs[inside], atol=3e-4
    )


@pytest.mark.parametrize(
    ("shape", "theirs", "ours", "margin"),
    [
        ((90, 71), {"mode": "bilinear"}, {}, 0),
        ((90, 71), {"mode": "bilinear", "align_corners": True}, {"align": "corners"}, 0),
        ((90, 71), {"mode": "bicubic"}, {"method": "cubic", "a": -0.75}, 0),
        ((90, 71), {"mode": "nearest-exact"}, {"method": "nearest"}, 0),
        ((19, 23), {"mode": "bilinear", "antialias": True}, {}, 1),
        ((19, 23), {"mode": "bicubic", "antialias": True}, {"method": "cubic"}, 2),
    ],
)
def test_agrees_with_pytorch(shape, theirs, ours, margin):
    torch = pytest.importorskip("torch")
    batch = torch.from_numpy(IMAGE)[None, None].double()
    inside = np.s_[..., margin : shape[0] - margin, margin : shape[1] - margin]
    np.testing.assert_allclose(
        gl.resize(batch, shape, axes=(2, 3), **ours)[inside],
        torch.nn.functional.interpolate(batch, shape, **theirs)[inside],
        atol=1e-10,
    )


def test_too_large_an_output_is_refused_at_once():
    with pytest.raises(MemoryError, match="4000000"):
        gl.resize(IMAGE, (4_000_000, 4_000_000))


def heights_with_voids(nodata):
    """A sea that covers whole tiles, a ragged coast, and single voids inland."""
    random = np.random.default_rng(3)
    heights = random.uniform(1, 2, (200, 520)).astype("f4")
    y, x = np.indices(heights.shape)
    heights[(x < 300 + 40 * np.sin(y / 9)) | (random.random(heights.shape) < 0.002)] = nodata
    return heights


@pytest.mark.parametrize("nodata", [-9999, np.nan])
@pytest.mark.parametrize("method", ["linear", "cubic"])
def test_a_coast_is_refined_as_its_points_are_read(library, method, nodata):
    heights = library.give(heights_with_voids(nodata))
    options = {"method": method, "nodata": nodata, "boundary": "clamp"}
    refined = library.take(gl.resize(heights, (797, 1039), align="corners", **options))
    points = (np.indices(refined.shape) / [[[4]], [[2]]]).astype("f4")
    read = library.take(gl.sample(heights, points, **options))
    np.testing.assert_allclose(refined, read, rtol=2e-6)
    nearest = heights_with_voids(np.nan)[tuple(np.floor(points + 0.5).astype(int))]
    np.testing.assert_array_equal(~(refined > 0), np.isnan(nearest))


def test_shrinking_a_coast_takes_the_mean_of_the_land(library):
    cells = np.ma.masked_invalid(heights_with_voids(np.nan)).reshape(50, 4, 260, 2)
    got = gl.resize(library.give(heights_with_voids(-9999)), (50, 260), method="area", nodata=-9999)
    np.testing.assert_allclose(library.take(got), cells.mean((1, 3)).filled(-9999), rtol=1e-6)


@pytest.mark.parametrize("share", [0.25, 0.5, 0.8, 1])
def test_a_cell_with_too_little_land_is_missing(library, share):
    cells = np.ma.masked_invalid(heights_with_voids(np.nan)).reshape(50, 4, 260, 2)
    means = np.where(cells.count((1, 3)) >= 8 * share, cells.mean((1, 3)).filled(-9999), -9999)
    heights = library.give(heights_with_voids(-9999))
    got = gl.resize(heights, (50, 260), method="area", nodata=-9999, min_valid=share)
    np.testing.assert_allclose(library.take(got), means, rtol=1e-6)


@pytest.mark.parametrize("method", ["linear", "cubic", "spline"])
def test_a_footprint_is_weighed_by_the_widened_triangle(library, method):
    heights = heights_with_voids(np.nan)
    options = {"method": method, "nodata": np.nan}
    valid = gl.resize(np.isfinite(heights).astype("f8"), (47, 111))
    means = library.take(gl.resize(library.give(heights), (47, 111), **options))
    got = library.take(gl.resize(library.give(heights), (47, 111), min_valid=0.7, **options))
    np.testing.assert_array_equal(got, np.where(valid >= 0.7, means, np.nan))


def test_min_valid_leaves_an_enlargement_alone():
    got = gl.resize([2.0, -9], 5, align="corners", nodata=-9, min_valid=1)
    np.testing.assert_array_equal(got, [2, 2, -9, -9, -9])
