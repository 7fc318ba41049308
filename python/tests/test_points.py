import runpy
from pathlib import Path

import numpy as np
import pytest
import reference
import strategies
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.interpolate import RegularGridInterpolator

import gridlerp as gl

RANDOM = np.random.default_rng(5)
VOLUME = RANDOM.normal(size=(30, 34, 28))
each_order = pytest.mark.parametrize(
    ("method", "order"), [("nearest", 0), ("linear", 1), ("spline", 3)]
)
each_boundary = pytest.mark.parametrize("boundary", reference.SCIPY_MODES)
POINTS = st.lists(st.lists(st.floats(-5, 13), min_size=3, max_size=3), min_size=1, max_size=5)


@given(
    strategies.arrays(),
    POINTS,
    st.sampled_from(reference.METHODS),
    st.sampled_from(reference.BOUNDARIES),
)
def test_matches_float64(data, points, method, boundary):
    coordinates = np.transpose(points)[: data.ndim]
    dtype = np.result_type(data, np.float32) if method == "nearest" else None
    got = gl.sample(data, coordinates, method=method, boundary=boundary, dtype=dtype)
    for value, point in zip(got, coordinates.T, strict=True):
        rows = [
            reference.weights(n, [x], method, boundary)
            for n, x in zip(data.shape, point, strict=True)
        ]
        exact = reference.apply(data, rows, range(data.ndim)).item()
        reference.assert_within_bound(
            value, exact, data, method, reference.gain_of(rows, [boundary])
        )


@given(
    strategies.arrays(dtypes=["i2", "f4", "f8"]),
    POINTS,
    st.sampled_from(["linear", "cubic", "lanczos"]),
    st.sampled_from(["clamp", "mirror", "periodic"]),
)
def test_voids_match_float64(data, points, method, boundary):
    missing = data < -70
    coordinates = np.round(np.transpose(points)[: data.ndim], 2)
    got = gl.sample(
        np.where(missing, -9999, data), coordinates, method=method, boundary=boundary, nodata=-9999
    )
    for value, point in zip(got, coordinates.T, strict=True):
        tables = [
            [
                reference.weights(n, [x], name, boundary)
                for n, x in zip(data.shape, point, strict=True)
            ]
            for name in (method, "linear", "nearest")
        ]
        exact = reference.apply_with_voids(data, missing, *tables).item()
        reference.assert_within_bound(np.where(value == -9999, np.nan, value), exact, np.array(120))


def test_a_void_makes_a_spline_linear_only_within_its_reach():
    line = np.sin(np.arange(200) / 3)
    holed = np.where(np.arange(200) == 100, -9999, line)
    for read in (gl.resample, lambda data, at, **options: gl.sample(data, [at], **options)):
        far, near, beside, inside = read(
            holed, [50.5, 95.5, 99.25, 99.75], method="spline", nodata=-9999
        )
        assert far == pytest.approx(np.sin(50.5 / 3), abs=1e-4)
        assert (near, beside, inside) == pytest.approx(((line[95] + line[96]) / 2, line[99], -9999))


@each_order
@each_boundary
def test_sample_agrees_with_scipy(method, order, boundary):
    coordinates = RANDOM.uniform(-4, 36, (3, 20, 25))
    theirs = ndimage.map_coordinates(
        VOLUME, coordinates, order=order, mode=reference.SCIPY_MODES[boundary]
    )
    np.testing.assert_allclose(
        gl.sample(VOLUME, coordinates, method=method, boundary=boundary), theirs, atol=1e-7
    )


@each_order
@each_boundary
def test_affine_agrees_with_scipy(method, order, boundary):
    matrix, offset, shape = np.eye(3) + RANDOM.normal(0, 0.1, (3, 3)), [1.3, -2.1, 0.7], (9, 33, 20)
    theirs = ndimage.affine_transform(
        VOLUME, matrix, offset, shape, order=order, mode=reference.SCIPY_MODES[boundary]
    )
    ours = gl.affine(VOLUME.astype("f4"), matrix, offset, shape, method=method, boundary=boundary)
    np.testing.assert_allclose(ours, theirs, atol=2e-5)


@pytest.mark.parametrize("method", ["nearest", "linear"])
@pytest.mark.parametrize(("boundary", "fill_value"), [("fill", np.nan), ("extrapolate", None)])
def test_grid_agrees_with_scipy(method, boundary, fill_value):
    nodes = [np.cumsum(RANDOM.uniform(0.1, 1, 30))[::-1], np.linspace(0, 15, 34)]
    points = RANDOM.uniform(-1, 17, (2, 300))
    if (method, boundary) == ("nearest", "extrapolate"):
        boundary = "clamp"
    theirs = RegularGridInterpolator(nodes, VOLUME, method, False, fill_value)(points.T)
    np.testing.assert_allclose(
        gl.Grid(VOLUME, nodes=nodes, method=method, boundary=boundary)(points), theirs, atol=1e-11
    )


@pytest.mark.parametrize(
    ("padding", "boundary"), [("zeros", "pad"), ("border", "clamp"), ("reflection", "mirror")]
)
@pytest.mark.parametrize(
    ("mode", "options"), [("bilinear", {}), ("bicubic", {"method": "cubic", "a": -0.75})]
)
def test_grid_agrees_with_pytorch(mode, options, padding, boundary):
    torch = pytest.importorskip("torch")
    image, points = (
        torch.from_numpy(VOLUME),
        torch.from_numpy(RANDOM.uniform(-1.3, 1.3, (1, 9, 11, 2))),
    )
    theirs = torch.nn.functional.grid_sample(image[None], points, mode, padding, True)[0]
    grid = gl.Grid(image, [(-1, 1), (-1, 1)], axes=(1, 2), boundary=boundary, **options)
    np.testing.assert_allclose(grid((points[0, ..., 1], points[0, ..., 0])), theirs, atol=1e-12)


def test_host_coordinates_keep_their_precision(library):
    stripes = library.give(np.arange(40000, dtype="f4") % 2)
    for got in (gl.sample(stripes, [[30000.0001]]), gl.Grid(stripes)([[30000.0001]])):
        assert library.take(got)[0] == pytest.approx(0.0001, abs=1e-9)


def test_a_host_grid_follows_the_coordinates(library):
    grid = gl.Grid(np.float32([0, 8]), extent=(0, 2))
    assert library.take(grid(library.give(np.float32([[0.5]])))).tolist() == [2]


def test_the_rawkernel_example(cupy, capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "table_rawkernel.py"))
    assert capsys.readouterr().out.count("largest error") == 3


@pytest.mark.parametrize("method", ["nearest", "linear", "cubic", "spline", "texture"])
@pytest.mark.parametrize("dtype", ["u2", "f2", "f4"])
def test_a_users_kernel_gives_the_bits_of_the_bulk_call(cupy, method, dtype):
    data = cupy.asarray(RANDOM.uniform(0, 999, (5, 6, 7)).astype(dtype))
    points = cupy.asarray(RANDOM.uniform(-1, 7, (3, 1024)).astype("f4"))
    grid = gl.Grid(data, method=method, boundary=["clamp", "pad", "fill"], fill=5, dtype="f4")
    sampler, out = grid.sampler(), cupy.empty(1024, "f4")
    source = f"""#include <gridlerp/sampler.hpp>
    extern "C" __global__ void read({sampler.type} table, const float* at, float* out) {{
      out[threadIdx.x + 256 * blockIdx.x] = table(at[threadIdx.x + 256 * blockIdx.x],
          at[threadIdx.x + 256 * blockIdx.x + 1024], at[threadIdx.x + 256 * blockIdx.x + 2048]);
    }}"""
    kernel = cupy.RawKernel(source, "read", ("-std=c++17", f"-I{gl.get_include()}"))
    kernel((4,), (256,), (sampler.argument, points, out))
    np.testing.assert_array_equal(out.get(), grid(points).get())


def test_the_headers_come_with_the_package():
    assert (Path(gl.get_include()) / "gridlerp" / "sampler.hpp").is_file()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: gl.sample(VOLUME, np.zeros((100, 3))), "pass coordinates.T"),
        (lambda: gl.sample(VOLUME, [[0, 1], [0, 1, 0]]), "coordinates do not broadcast"),
        (lambda: gl.affine(VOLUME, np.eye(5)), "is for 5 axes"),
        (lambda: gl.affine(VOLUME, np.eye(3), [1, 2]), "offset has 2 values"),
        (lambda: gl.Grid(VOLUME, extent=[0, 1, 2]), "pair an axis"),
        (lambda: gl.Grid(VOLUME, extent=[(0, 1)], nodes=[np.arange(30)]), "not both"),
        (lambda: gl.Grid(VOLUME, nodes=[np.arange(30), np.arange(30)]), "axis 1"),
    ],
)
def test_bad_arguments_are_named(call, words):
    with pytest.raises(ValueError, match=words):
        call()


@pytest.mark.parametrize("axes", [(0, 2), (2, 0), (1, 0), (2, 0, 1)])
def test_a_square_matrix_leaves_every_axis_in_its_place(library, axes):
    matrix = np.eye(len(axes)) + RANDOM.uniform(-0.1, 0.1, (len(axes),) * 2)
    shape = (7, 9, 5)[: len(axes)]
    front = range(len(axes))
    expected = np.moveaxis(
        gl.affine(np.moveaxis(VOLUME, axes, front), matrix, 2, shape), front, axes
    )
    got = gl.affine(library.give(VOLUME.astype("f4")), matrix, 2, shape, axes)
    np.testing.assert_allclose(library.take(got), expected, atol=1e-5)
    np.testing.assert_array_equal(gl.affine(VOLUME, np.eye(len(axes)), axes=axes), VOLUME)


@pytest.mark.parametrize("method", ["linear", "cubic"])
def test_rounded_longitudes_read_their_own_samples(method):
    longitudes = np.arange(3600, dtype="f4") / np.float32(10)
    data = np.where(np.arange(3600) % 2, np.nan, np.arange(3600))
    grid = gl.Grid(data, nodes=[longitudes], boundary="periodic", method=method)
    np.testing.assert_array_equal(grid([longitudes[::2]]), data[::2])
    ramp = gl.Grid(np.arange(3600.0), nodes=[longitudes], boundary="periodic", method=method)
    np.testing.assert_allclose(ramp([[370.05, -710.05]]), [100.5, 99.5], atol=1e-3)


@pytest.mark.parametrize(("nodata", "dtype"), [(-9999, "f2"), (2**31 - 1, "f4"), (1e-60, "f4")])
def test_a_nodata_that_the_output_would_turn_into_another_number_is_refused(nodata, dtype):
    with pytest.raises(ValueError, match=r"nodata is .* cannot hold"):
        gl.sample([1.0, nodata], [[1]], nodata=nodata, dtype=dtype)


@pytest.mark.parametrize("nodata", [1e20, -999.9, -3.40282e38, -3.4028234663852886e38])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_the_usual_marks_fit_in_float32(nodata, dtype):
    data = np.array([1, nodata], dtype)
    assert gl.sample(data, [[0.25, 1]], nodata=nodata, dtype="f4").tolist() == [
        1,
        np.float32(nodata),
    ]


def test_rows_of_coordinates_must_agree(library):
    rows = [library.give(np.zeros(size, "f4")) for size in (2, 3)]
    with pytest.raises(ValueError, match="coordinates"):
        gl.sample(library.give(np.zeros((4, 4), "f4")), rows)


@pytest.mark.parametrize("method", ["linear", "cubic", "spline", "lanczos"])
def test_the_gradient_at_a_missing_node_is_missing(library, method):
    squares = np.arange(30, dtype="f4") ** 2
    squares[15] = -9999
    grid = gl.Grid(library.give(squares), method=method, nodata=-9999)
    assert np.isnan(library.take(grid.gradient([[15.0]])).item())


@pytest.mark.parametrize("seed", range(150))
def test_a_diagonal_matrix_takes_the_axis_engine_with_the_same_bits(seed):
    random = np.random.default_rng(seed)
    rank = 1 + seed % 3
    shape = random.integers(9, 30, rank)
    dtype = random.choice(["float32", "float32", "uint8", "int16", "float16", "float64", "c8"])
    data = random.uniform(0, 100, (*shape, (300, 70, 3)[rank - 1])).astype(dtype)
    if seed % 5 == 0 and data.dtype.kind == "f":
        data[random.random(data.shape) < 0.01] = np.nan
    steps = random.choice([0.37, 0.5, 1, 1.6, -0.8], rank)
    offsets = np.where(steps < 0, shape, 0) + random.choice([0, -3.3, 0.5], rank)
    arguments = (steps, offsets, np.ceil(1.2 * shape / abs(steps)).astype(int))
    options = {
        "method": str(random.choice(["linear", "linear", "cubic", "spline", "lanczos"])),
        "boundary": str(random.choice(["fill", "clamp", "mirror", "symmetric", "periodic", "pad"])),
        "fill": (None, 7)[seed % 2],
        "dtype": (None, dtype)[seed // 2 % 2],
    }
    with gl.routes() as taken:
        got = gl.affine(data, *arguments, **options)
    with gl.routes(avoid=["cpu/points/diagonal"]):
        np.testing.assert_array_equal(got, gl.affine(data, *arguments, **options), strict=True)
    may_decline = rank == 3 or (options["boundary"] == "pad" and options["fill"] == 7)
    assert "cpu/points/diagonal" in taken or may_decline
