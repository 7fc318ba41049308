"""A map for each line, `interp` and `rebin`, in every library and on lazy arrays."""

import datetime
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gridlerp as gl

RANDOM = np.random.default_rng(17)
DATA = RANDOM.random((6, 25, 40), np.float32)
MAPS = RANDOM.uniform(0, 39, (6, 25, 30)).astype(np.float32)
NODES = np.cumsum(RANDOM.uniform(0.5, 1.5, (6, 25, 41)), -1).astype(np.float32)
AT = np.linspace(2, 30, 13)


def line_by_line(read, *arrays):
    lines = zip(*(array.reshape(-1, array.shape[-1]) for array in arrays), strict=True)
    return np.array([read(*line) for line in lines]).reshape(*DATA.shape[:2], -1)


def cell_means(means, edges):
    integral = np.concatenate([[0], np.cumsum(means * np.diff(edges.astype(float)))])
    return np.diff(np.interp(AT, edges, integral)) / np.diff(AT)


@pytest.mark.parametrize("are_beside", [False, True])
def test_own_coordinates_of_any_library_agree_with_numpy(library, are_beside):
    data, near = library.give(DATA), library.give if are_beside else np.asarray
    mapped = line_by_line(lambda line, at: np.interp(at, np.arange(40), line), DATA, MAPS)
    for maps in (MAPS, MAPS.reshape(-1, 30)):
        assert_allclose(library.take(gl.resample(data, near(maps))), mapped, atol=1e-6)
        assert_allclose(library.take(gl.Resampler(near(maps), 40)(data)), mapped, atol=1e-6)
        result = gl.Resampler(np.zeros(30), 40)(data, positions=near(maps))
        assert_allclose(library.take(result), mapped, atol=1e-6)
    read = line_by_line(lambda line, nodes: np.interp(AT, nodes[1:], line, np.nan), DATA, NODES)
    assert_allclose(library.take(gl.interp(data, near(NODES[..., 1:]), AT)), read, atol=1e-6)
    means = line_by_line(cell_means, DATA, NODES)
    assert_allclose(library.take(gl.rebin(data, near(NODES), AT)), means, atol=1e-6)


def test_maps_broadcast_along_any_axis():
    moved = np.moveaxis(DATA, 2, 0)
    result = gl.resample(moved, np.moveaxis(MAPS[:, :1], 2, 0), axis=0, method="cubic")
    each = [gl.resample(DATA[item], MAPS[item, 0], method="cubic") for item in range(6)]
    assert_array_equal(np.moveaxis(result, 0, 2), each)


def test_a_plan_of_many_maps_keeps_a_copy_and_can_be_pickled(library):
    maps = MAPS.copy()
    plan = gl.Resampler(maps if library.package == "numpy" else library.give(maps), 40, "mean")
    maps[:] = 0
    expected = gl.resample(DATA - DATA.mean((0, 1), dtype=float), MAPS)
    assert_allclose(plan(DATA), expected, atol=1e-6)
    assert_array_equal(pickle.loads(pickle.dumps(plan))(DATA), plan(DATA))
    with pytest.raises(ValueError, match="subtract is 'median'"):
        gl.Resampler([0], 40, "median")


def test_each_frame_may_bring_its_maps_and_loses_its_own_mean(library):
    plan, results = gl.Resampler(np.zeros(30), 40, "mean"), []
    with gl.Pipeline(plan, lambda frame: results.append(frame.result), 25, "float32") as pipeline:
        for lines, maps in zip(DATA[:5], MAPS, strict=False):
            pipeline.push(lines, library.give(maps))
        pipeline.acquire()[:] = DATA[5]
        with pytest.raises(ValueError, match="a row for each of the frame's 25 lines"):
            pipeline.submit(positions=MAPS[5, :7])
        pipeline.submit(positions=library.give(MAPS[5]))
    assert_allclose(results, gl.resample(DATA - DATA.mean(1, keepdims=True), MAPS), atol=1e-6)


def test_a_scalar_point_drops_the_axis():
    assert gl.interp([0, 10], [1, 3], 2.5) == 7.5
    assert_array_equal(gl.interp(DATA, np.arange(25), 3, axis=1), DATA[:, 3])


def test_times_of_any_unit_lose_no_digit():
    days = np.array(["2024-01-01", "2024-01-03", "2024-03-01"], "M8[D]")
    values, noon = [0.0, 4, 4], np.datetime64("2024-01-01T12")
    points = np.array([noon, "NaT", "2023-01-01"], "M8[ns]")
    assert_array_equal(gl.interp(values, days, points, boundary="clamp"), [1, np.nan, 0])
    assert (
        gl.interp(values, days, noon)
        == gl.interp(values, days, datetime.datetime(2024, 1, 1, 12))
        == 1
    )
    assert gl.interp(values, days - days[0], np.timedelta64(36, "h")) == 3
    assert (
        gl.interp(values, days, noon + np.timedelta64(100, "D"), period=np.timedelta64(100, "D"))
        == 1
    )
    assert gl.interp([0.0, 31], np.array(["2024-01", "2024-02"], "M8[M]"), days[1]) == 2
    ticks = np.datetime64("2024-01-01", "ns") + np.array([-(10**17), 1, 5], "m8[ns]")
    assert gl.interp([0.0, 0, 8], ticks, ticks[1] + np.timedelta64(1, "ns")) == 2
    assert_array_equal(gl.rebin([2.0, 5], days, np.array([noon, days[1]])), [2])
    assert_array_equal(gl.locate(days, points[:2]), [0.25, np.nan])
    assert_array_equal(gl.locate(days, 3), [0, 1 + 28 / 58, 2])
    for placed in ({"nodes": [days[:2], [0, 1]]}, {"extent": [days[:2], (0, 1)]}):
        grid = pickle.loads(pickle.dumps(gl.Grid([[0.0, 1], [4, 5]], **placed)))
        assert_array_equal(grid([points[:2], [0.5, 0]]), [1.5, np.nan])
        assert_array_equal(grid.gradient([[noon], [0.5]]), [[2], [1]])
    cycle = gl.Grid([0.0, 4], nodes=days[:2], period=np.timedelta64(4, "D"))
    assert cycle([[days[1] + np.timedelta64(1, "D")]]) == 2


@pytest.mark.parametrize(
    ("at", "period", "message"),
    [
        ([0.5], None, "nodes is datetime64, so at must be too"),
        (np.timedelta64(1, "D"), None, "nodes is datetime64, so at must be too"),
        (np.datetime64("1500-01-02"), 7, "period must be a timedelta64"),
        (np.datetime64("1500-01-02"), np.timedelta64(1, "Y"), "no fixed length"),
        (np.datetime64(0, "ns"), None, r"nodes has times that datetime64\[ns\] cannot hold"),
    ],
)
def test_times_that_do_not_go_together_are_refused(at, period, message):
    with pytest.raises((TypeError, ValueError), match=message):
        gl.interp([0, 1], np.array(["1500-01-01", "1500-01-03"], "M8[D]"), at, period=period)


CALLS = {
    "maps like the data": lambda lazy: gl.resample(lazy(DATA), lazy(MAPS), method="cubic"),
    "maps alone": lambda lazy: gl.resample(DATA, lazy(MAPS[:1])),
    "maps in rows": lambda lazy: gl.resample(lazy(DATA), MAPS.reshape(-1, 30)),
    "rows for columns": lambda lazy: gl.resample(lazy(DATA[0].T), lazy(MAPS[0]), axis=0),
    "a plan's maps": lambda lazy: gl.Resampler(MAPS, 40, "mean")(lazy(DATA)),
    "maps in turn": lambda lazy: gl.Resampler(MAPS[0, :7], 40, "mean")(lazy(DATA), first_line=3),
    "flat lines": lambda lazy: gl.resample(lazy(DATA.ravel()), MAPS.reshape(-1, 30), length=40),
    "own nodes": lambda lazy: gl.interp(lazy(DATA), lazy(NODES[..., 1:]), AT),
    "own points": lambda lazy: gl.interp(lazy(DATA), NODES[:1, :1, 1:], MAPS, period=50),
    "one point": lambda lazy: gl.interp(lazy(DATA), NODES[:, :1, 1:], 9.5),
    "disorder": lambda lazy: gl.interp(lazy(DATA), lazy(DATA[:, :1]), [0.5]),
    "shared nodes": lambda lazy: gl.interp(lazy(DATA), lazy(NODES[0, 0, 1:]), AT),
    "even nodes": lambda lazy: gl.interp(lazy(DATA), np.arange(40), AT, method="lanczos"),
    "own edges": lambda lazy: gl.rebin(lazy(DATA), lazy(NODES), AT),
    "shared edges": lambda lazy: gl.rebin(lazy(DATA), NODES[0, 0], AT, period=60),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_lazy_array_gives_a_lazy_result_with_the_same_bits(name):
    da = pytest.importorskip("dask.array")
    result = CALLS[name](lambda array: da.from_array(array, (1, 11, 9)[-array.ndim :]))
    assert isinstance(result, da.Array)
    assert_array_equal(pickle.loads(pickle.dumps(result)).compute(), CALLS[name](np.asarray))


def test_shared_nodes_read_only_the_chunks_that_they_need():
    da, xarray = pytest.importorskip("dask.array"), pytest.importorskip("xarray")
    read = []
    series = da.from_array(DATA, (1, -1, -1)).map_blocks(
        lambda block: read.append(1) or block, meta=DATA[:0]
    )
    times = np.datetime64("2024-01-01", "ns") + np.arange(6) * np.timedelta64(1, "D")
    labelled = xarray.DataArray(series, {"time": times}, ("time", "y", "x"))
    result = gl.interp(labelled, labelled.time, np.datetime64("2024-01-03T12"), axis=0)
    assert_allclose(result.compute(), (DATA[2] + DATA[3]) / 2, atol=1e-6)
    assert len(read) == 2
    with pytest.raises(ValueError, match="nodes is not monotonic"):
        gl.interp(labelled, times[[0, 1, 3, 2, 4, 5]], times, axis=0)


def test_the_command_gives_the_librarys_bits(program):
    words = (4000 * DATA).astype(np.uint16)
    for name, array in {
        "data": words,
        "maps": MAPS,
        "rows": MAPS.reshape(-1, 30),
        "edges": NODES,
    }.items():
        np.save(name, array)
    np.save("nodes", NODES[:, :1, 1:])
    np.savetxt("at.txt", AT)
    np.savetxt("levels.txt", [[9, 7, 6, 5, 2, 1]])
    ends = NODES[:, :1, 1:].astype(float)
    for arguments, expected in {
        "resample --positions maps.npy": gl.resample(words, MAPS),
        "resample --positions rows.npy --subtract mean --shift 1": gl.Resampler(
            MAPS, 40, "mean", raw=gl.RawFormat(1)
        )(words),
        "interp --nodes nodes.npy --at at.txt": gl.interp(words, NODES[:, :1, 1:], AT),
        "interp --nodes nodes.npy --at maps.npy --period 50": gl.interp(
            words, NODES[:, :1, 1:], MAPS, period=50
        ),
        "interp --nodes nodes.npy --count 2": gl.interp(words, ends, ends[..., [0, -1]]),
        "interp --nodes levels.txt --count 5 --axis 0": gl.interp(
            words, [9, 7, 6, 5, 2, 1], [9, 7, 5, 3, 1], 0
        ),
        "rebin --edges edges.npy --new-edges at.txt": gl.rebin(words, NODES, AT),
    }.items():
        command, options = arguments.split(" ", 1)
        program(f"{command} data.npy out.npy {options}")
        assert_array_equal(np.load("out.npy"), expected, arguments)
    assert "nodes has 13 values for a line" in program.complaint(
        "interp data.npy out.npy --nodes at.txt --count 3"
    )
    np.savetxt("levels.txt", [1, 2, 4, 3, 5, 6])
    assert "nodes is not monotonic" in program.complaint(
        "interp data.npy out.npy --nodes levels.txt --at at.txt --axis 0"
    )
    assert "--new-edges" in program.complaint("rebin data.npy out.npy --edges at.txt")


@pytest.mark.parametrize("axis", [0, 1])
def test_the_command_streams_coordinates_as_large_as_the_data(program, axis):
    shape = (128, 1 << 18) if axis == 0 else (1 << 18, 128)
    steps = np.arange(128, dtype=np.float32).reshape(
        [128 if other == axis else 1 for other in (0, 1)]
    )
    shifts = RANDOM.random([1 if other == axis else 1 << 18 for other in (0, 1)], np.float32)
    np.save("nodes", nodes := steps + shifts)
    np.save("data", data := RANDOM.random(shape, np.float32))
    np.savetxt("at.txt", at := np.linspace(1, 127, 60))
    arguments = f"interp data.npy out.npy --nodes nodes.npy --at at.txt --axis {axis} --device cpu"
    assert program.peak_mib(arguments, None) < 120
    assert_array_equal(np.load("out.npy"), gl.interp(data, nodes, at, axis))
    np.save(
        "maps", maps := np.ascontiguousarray(nodes.T if axis == 0 else nodes) * np.float32(0.99)
    )
    arguments = (
        f"resample data.npy out.npy --positions maps.npy --subtract mean --axis {axis} --device cpu"
    )
    assert program.peak_mib(arguments, None) < 120
    assert_allclose(np.load("out.npy"), gl.Resampler(maps, 128, "mean")(data, axis), atol=1e-7)
