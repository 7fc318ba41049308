"""Cubic pieces along one axis, and splines of each order along lines, against SciPy and Octave."""

import shutil
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gridlerp as gl

interpolate = pytest.importorskip("scipy.interpolate")
ndimage = pytest.importorskip("scipy.ndimage")

RANDOM = np.random.default_rng(0)
BOUNDS = {"float32": 1e-6, "float64": 1e-14}


def parabolas(nodes, samples):
    return interpolate.CubicHermiteSpline(nodes, samples, np.gradient(samples, nodes))


PEERS = {
    "pchip": ({"method": "pchip"}, interpolate.PchipInterpolator),
    "makima": (
        {"method": "makima"},
        lambda x, y: interpolate.Akima1DInterpolator(x, y, method="makima"),
    ),
    "cubic": ({"method": "cubic"}, parabolas),
    "natural": (
        {"method": "spline"},
        lambda x, y: interpolate.CubicSpline(x, y, bc_type="natural"),
    ),
    "not-a-knot": ({"method": "spline", "ends": "not-a-knot"}, interpolate.CubicSpline),
}


def rising(shape):
    nodes = np.cumsum(RANDOM.uniform(0.3, 1, shape), -1)
    return (nodes - nodes[..., :1]) / np.ptp(nodes, -1, keepdims=True)


def assert_close(ours, theirs, dtype, gain=1):
    assert_allclose(ours, theirs, 0, gain * BOUNDS[dtype] * np.abs(theirs).max())


@pytest.mark.parametrize("dtype", BOUNDS)
@pytest.mark.parametrize("length", [3, 4, 5, 300])
@pytest.mark.parametrize("name", PEERS)
def test_interp_agrees_with_scipy(name, length, dtype):
    options, peer = PEERS[name]
    data = RANDOM.standard_normal((4, length)).astype(dtype)
    own, at = rising(data.shape), RANDOM.random(500)
    for nodes in (own, own[0], np.linspace(0, 1, length)):
        expected = [
            peer(x, y.astype(float))(at)
            for x, y in zip(np.broadcast_to(nodes, data.shape), data, strict=True)
        ]
        for way in (1, -1):
            result = gl.interp(data[:, ::way], nodes[..., ::way], at, **options)
            # Even nodes are turned into positions, which are rounded.
            assert_close(result, expected, dtype, 10 if length > 5 else 2)


@pytest.mark.parametrize("name", PEERS)
def test_float32_nodes_lose_nothing_in_float64(name):
    options, peer = PEERS[name]
    nodes, at = np.float32([0.01, 0.3, 1.1, 2.9, 7.3, 16.1]), np.float32([0.1, 0.7, 2, 5, 11])
    data = np.array([3.0, 1, 4, 1, 5, 9])
    expected = peer(nodes.astype(float), data)(at.astype(float))
    assert_close(gl.interp(data, nodes, at, **options), expected, "float64")


@pytest.mark.parametrize("name", PEERS)
def test_every_library_and_device_gives_the_same_bits(library, name):
    data, options = RANDOM.random((40, 70), np.float32), PEERS[name][0]
    nodes, at = rising(data.shape).astype(np.float32), RANDOM.random(90, np.float32)
    result = gl.interp(*map(library.give, (data, nodes, at)), **options)
    assert_array_equal(library.take(result), gl.interp(data, nodes, at, **options))


@pytest.mark.parametrize("dtype", BOUNDS)
@pytest.mark.parametrize("name", ["pchip", "makima"])
def test_every_operation_agrees_with_scipy_in_values_and_slopes(name, dtype):
    options, peer = PEERS[name]
    line = RANDOM.standard_normal(20).astype(dtype)
    nodes, at = rising(20), np.r_[0, 1, RANDOM.random(300)]
    for place, steps in (
        ({"nodes": [nodes]}, nodes),
        ({"extent": [(0, 1)]}, np.linspace(0, 1, 20)),
    ):
        curve = peer(steps, line.astype(float))
        value, (slope,) = gl.Grid(line, **place, **options).value_and_gradient([at])
        assert_close(value, curve(at), dtype, 2)
        assert_close(slope, curve(at, 1), dtype, 2)
    curve = peer(np.arange(20), line.astype(float))
    assert_close(gl.resample(line, 19 * at, **options), curve(19 * at), dtype)
    assert_close(gl.sample(line, [19 * at], **options), curve(19 * at), dtype)
    assert_close(
        gl.resize(line, (77,), align="corners", **options), curve(np.arange(77) / 4), dtype
    )


@pytest.mark.parametrize("name", PEERS)
@pytest.mark.parametrize("repeats_end", [False, True])
def test_a_period_is_the_line_repeated(name, repeats_end):
    options, peer = PEERS[name]
    nodes, line, at = 360 * rising(13), RANDOM.random(13), RANDOM.uniform(-400, 800, 300)
    line[-1] = line[0]
    turns = 360 * np.arange(-6, 7)[:, None]
    expected = peer((nodes[:-1] + turns).ravel(), np.tile(line[:-1], 13))(at)
    count = 13 if repeats_end else 12
    for given in (nodes[:count], np.stack([nodes[:count]] * 2)):
        result = gl.interp(np.stack([line[:count]] * 2), given, at, period=360, **options)
        assert_close(result[1], expected, "float64", 10)
    grid = gl.Grid(line[:count], nodes=[nodes[:count]], period=360, **options)
    assert_close(grid([at]), expected, "float64", 10)


@pytest.mark.parametrize("name", ["pchip", "makima"])
@pytest.mark.parametrize(
    ("boundary", "mode"), [("mirror", "reflect"), ("symmetric", "symmetric"), ("periodic", "wrap")]
)
def test_a_boundary_that_repeats_extends_the_samples(name, boundary, mode):
    options, peer = PEERS[name]
    line, at = RANDOM.random(7), RANDOM.uniform(-15, 20, 400)
    curve = peer(np.arange(-20, 27), np.pad(line, 20, mode))
    value, (slope,) = gl.Grid(line, boundary=boundary, **options).value_and_gradient([at])
    assert_close(value, curve(at), "float64")
    assert_close(slope, curve(at, 1), "float64")
    assert_close(
        gl.interp(line, 2.0 * np.arange(7), 2 * at, boundary=boundary, **options), value, "float64"
    )


@pytest.mark.parametrize("name", ["pchip", "makima"])
@pytest.mark.parametrize("boundary", ["clamp", "pad", "fill", "extrapolate"])
def test_beyond_the_nodes_and_beside_a_void_a_curve_is_linear(name, boundary):
    line, nodes = RANDOM.random(20), np.arange(20) ** 1.2
    line[10] = -9
    at = np.r_[RANDOM.uniform(-3, 0, 20), nodes[-1] + RANDOM.uniform(0, 4, 20)]
    at = np.r_[at, RANDOM.uniform(nodes[8], nodes[12], 50)]
    options = {"nodes": [nodes], "boundary": boundary, "nodata": -9, "fill": 5}
    curve = gl.Grid(line, method=name, **options).value_and_gradient([at])
    linear = gl.Grid(line, **options).value_and_gradient([at])
    for ours, expected in zip(curve, linear, strict=True):
        assert_allclose(ours, expected, 0, 1e-13)


@pytest.mark.parametrize(
    ("name", "degree", "inner"),
    [
        ("pchip", 1, False),
        ("makima", 1, False),
        ("cubic", 1, False),
        ("cubic", 2, True),
        ("natural", 1, False),
        ("not-a-knot", 3, False),
    ],
)
def test_a_method_reproduces_its_polynomials(name, degree, inner):
    """`cubic` reproduces a parabola in all but its end cells."""
    for length in (4, 9, 200):
        nodes = rising((3, length))
        polynomial = np.polynomial.Polynomial(RANDOM.standard_normal(degree + 1))
        ends = nodes[:, [1, -2] if inner else [0, -1]]
        at = ends[:, :1] + np.diff(ends) * RANDOM.random((3, 100))
        result = gl.interp(polynomial(nodes), nodes, at, **PEERS[name][0])
        assert_allclose(result, polynomial(at), 0, 1e-13)


@pytest.mark.parametrize("name", PEERS)
def test_nodes_read_their_samples_and_flat_lines_stay_flat(name):
    options, nodes = PEERS[name][0], np.geomspace(1e-12, 1e12, 200, dtype=np.float32)
    line = np.log(nodes)
    assert_array_equal(gl.interp(line, nodes, nodes, **options), line)
    between = np.sqrt(nodes[1:] * nodes[:-1])
    assert_close(
        gl.interp(line, nodes, between, **options),
        gl.interp(line.astype(float), nodes, between, **options),
        "float32",
    )
    assert_array_equal(gl.interp(np.full(200, 0.3), nodes, between, **options), 0.3)


def test_pchip_keeps_rising_data_rising():
    steps = RANDOM.random((50, 30)) ** 8 * (RANDOM.random((50, 30)) < 0.6)
    data = np.cumsum(steps, 1)
    result = gl.interp(data, rising(data.shape), np.linspace(0, 1, 2000), method="pchip")
    assert np.diff(result).min() > -1e-15


@pytest.mark.parametrize(
    ("theirs", "name"), [("pchip", "pchip"), ("spline", "not-a-knot")], ids=["pchip", "spline"]
)
def test_values_and_slopes_agree_with_octave(theirs, name, tmp_path):
    if not shutil.which("octave"):
        pytest.skip("GNU Octave is not installed")
    nodes, line, at = rising(15), RANDOM.random(15), RANDOM.random(100)
    for label, values in {"nodes": nodes, "line": line, "at": at}.items():
        np.savetxt(tmp_path / label, values)
    script = f"""
        pp = interp1(load('nodes'), load('line'), '{theirs}', 'pp'); at = load('at');
        result = [ppval(pp, at), ppval(ppder(pp), at)]; save -ascii -double result result;"""
    subprocess.run(["octave", "--no-gui", "-qfH", "--eval", script], cwd=tmp_path, check=True)
    values, slopes = np.loadtxt(tmp_path / "result").T
    options = PEERS[name][0]
    assert_close(gl.interp(line, nodes, at, **options), values, "float64", 10)
    assert_close(gl.Grid(line, nodes=[nodes], **options).gradient([at])[0], slopes, "float64", 10)


@pytest.mark.parametrize("dtype", BOUNDS)
@pytest.mark.parametrize("order", [2, 3, 4, 5])
@pytest.mark.parametrize(("boundary", "mode"), [("mirror", "mirror"), ("periodic", "grid-wrap")])
def test_lines_take_a_spline_of_any_order(order, boundary, mode, dtype):
    data, maps = RANDOM.standard_normal((3, 150)).astype(dtype), RANDOM.uniform(0, 149, (3, 200))
    options = {"method": "spline", "order": order, "boundary": boundary}
    expected = [
        ndimage.map_coordinates(line, [own], float, order, mode)
        for line, own in zip(data, maps, strict=True)
    ]
    result = gl.resample(data, maps, **options)
    assert_close(result, expected, dtype, 10)
    assert_array_equal(gl.Resampler(maps[0], 150, **options)(data[0]), result[0])
    among_nodes = gl.interp(data, 2.0 * np.arange(150), 2 * maps, **options)
    assert_close(among_nodes, expected, dtype, 10)


@pytest.mark.parametrize("order", [2, 3, 4, 5])
def test_a_void_has_the_same_reach_in_resample_and_sample(order):
    line, at = RANDOM.random(100, np.float32), np.arange(397) / 4
    line[50] = np.nan
    options = {"method": "spline", "order": order, "nodata": np.nan, "boundary": "mirror"}
    assert_allclose(gl.resample(line, at, **options), gl.sample(line, [at], **options), 0, 1e-5)


def test_resample_takes_not_a_knot_ends():
    line, at = RANDOM.random(30), RANDOM.uniform(0, 29, 100)
    result = gl.resample(line, at, method="spline", ends="not-a-knot")
    assert_close(result, interpolate.CubicSpline(np.arange(30), line)(at), "float64", 10)


@pytest.mark.parametrize("name", PEERS)
def test_dask_and_the_command_give_the_whole_arrays_bits(name, program):
    da = pytest.importorskip("dask.array")
    options = PEERS[name][0]
    data = RANDOM.random((300, 90), np.float32)
    data[7, 40] = np.nan
    arrays = {"data": data, "own": rising(data.shape), "shared": rising(90)}
    arrays |= {"even": np.linspace(0, 1, 90), "at": RANDOM.random(200)}
    arrays["map"] = 89 * arrays["at"]
    for label, array in arrays.items():
        np.save(label, array)
    calls = {
        f"interp --nodes {nodes}.npy --at at.npy": lambda data, nodes=nodes: gl.interp(
            data, arrays[nodes], arrays["at"], **options
        )
        for nodes in ("own", "shared", "even")
    }
    calls["resample --positions map.npy"] = lambda data: gl.resample(data, arrays["map"], **options)
    calls["resize --axes 1 --shape 250"] = lambda data: gl.resize(data, (250,), (1,), **options)
    words = " ".join(f"--{key} {value}" for key, value in options.items())
    for arguments, call in calls.items():
        whole = call(data)
        assert_array_equal(call(da.from_array(data, (100, 20))).compute(), whole, arguments)
        command, rest = arguments.split(" ", 1)
        program(f"{command} data.npy out.npy {rest} {words}")
        assert_array_equal(np.load("out.npy"), whole, arguments)


@pytest.mark.parametrize("name", ["pchip", "makima"])
@pytest.mark.parametrize("boundary", ["fill", "clamp", "mirror", "periodic", "extrapolate"])
def test_lazy_data_is_sampled_with_the_whole_arrays_bits(name, boundary):
    da = pytest.importorskip("dask.array")
    data, points = RANDOM.random((400, 3)), np.r_[np.linspace(-9, 410, 300), np.arange(400.0)][None]
    options = {"method": name, "boundary": boundary}
    for some in np.split(points, 14, 1):
        lazy = gl.sample(da.from_array(data, (40, 3)), some, **options)
        assert_array_equal(lazy.compute(), gl.sample(data, some, **options))


@pytest.mark.parametrize("name", ["pchip", "makima"])
def test_a_pipeline_reads_curves(name):
    frames = RANDOM.integers(0, 4096, (3, 8, 64), np.uint16)
    plan = gl.Resampler(np.linspace(0, 63, 50), 64, RANDOM.random(64), method=name)
    results = []
    with gl.Pipeline(plan, lambda frame: results.append(frame.result.copy()), 8) as pipeline:
        for frame in frames:
            pipeline.push(frame)
    assert_array_equal(results, plan(frames))


@pytest.mark.parametrize("name", ["pchip", "makima"])
def test_each_channel_has_its_own_fill(name):
    data = RANDOM.random((9, 3))
    result = gl.sample(data, [[-1, 2.5]], method=name, fill=(1, 2, 3))
    assert_array_equal(result, [[1, 2, 3], gl.resample(data, [2.5], 0, method=name)[0]])
