"""Warps and points of Dask, Zarr and xarray data stay lazy, and have the bits of the whole."""

import numpy as np
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st

import gridlerp as gl

da = pytest.importorskip("dask.array")

DATA = np.random.default_rng(9).uniform(0, 999, (3, 90, 100)).astype("f4")
TURN = np.array([[0.8, 0.6, -20.3], [-0.6, 0.8, 41.7]])
CHUNKS = st.tuples(st.integers(1, 3), st.integers(17, 90), st.integers(21, 100))
OPTIONS = st.fixed_dictionaries(
    {
        "method": st.sampled_from(reference.METHODS),
        "boundary": st.sampled_from(reference.BOUNDARIES),
        "nodata": st.sampled_from([None, DATA[1, 30, 30]]),
    }
)


def assert_lazy_twin(call, lazy_data, data=DATA):
    lazy, eager = call(lazy_data), call(data)
    assert isinstance(lazy, da.Array)
    assert (lazy.shape, lazy.dtype) == (eager.shape, eager.dtype)
    np.testing.assert_array_equal(lazy.compute(scheduler="sync"), eager, strict=True)


def watched(side=10):
    """Ones in `side` x `side` chunks of 100 x 100, and the list of the chunks that get made."""
    made = []

    def make_chunk(block_id=None):
        made.append(block_id)
        return np.ones((100, 100), "f4")

    chunks = ((100,) * side,) * 2
    return da.map_blocks(make_chunk, chunks=chunks, meta=np.empty((0, 0), "f4")), made


@settings(max_examples=40)
@given(CHUNKS, OPTIONS, st.floats(0.3, 2), st.sampled_from([0, 0.004, -0.02]))
def test_a_warp_has_the_same_bits_for_any_chunking(chunks, options, scale, tilt):
    def call(data):
        if tilt == 0:
            return gl.affine(data, TURN * scale, shape=(70, 120), axes=(2, 1), **options)
        return gl.perspective(data, [*TURN * scale, (tilt, 0, 1)], axes=(1, 2), **options)

    assert_lazy_twin(call, da.from_array(DATA, chunks))


@settings(max_examples=40)
@given(CHUNKS, OPTIONS, st.sampled_from([(), (0,), (200,), (9, 11)]), st.booleans())
def test_points_have_the_same_bits_for_any_chunking(chunks, options, shape, is_first):
    points = np.random.default_rng(1).uniform(-40, 140, (2, *shape))
    points.flat[:1] = np.nan if shape else 5
    axes = (0, 2) if is_first else (2, 1)
    assert_lazy_twin(
        lambda data: gl.sample(data, points, axes, **options), da.from_array(DATA, chunks)
    )


FIELD = np.random.default_rng(3).uniform(-3, 3, (2, 3, 90, 100)).astype("f4")
CALLS = {
    "a slice": lambda data: gl.affine(data, [[0.01, 0.02], [1, 0], [0.3, 1]], shape=(80, 60)),
    "a diagonal": lambda data: gl.affine(data, [1, 0.7, 1.4], (0, 2.5, -3), method="cubic"),
    "no outputs": lambda data: gl.affine(data, TURN, shape=(0, 4), axes=(1, 2)),
    "all outside": lambda data: gl.affine(data, [1], 500, axes=1, fill=7, dtype="uint8"),
    "matrices": lambda data: gl.affine(data, [TURN, TURN * 1.1, TURN / 2], batch_axes=0),
    "fills": lambda data: gl.affine(data, [[0.5, 0], [9, 1]], fill=list(range(100))),
    "rows": lambda data: gl.sample(data, np.ix_([0.5, 1], [3.25, 80], [1, 50, 99.5])),
    "a field": lambda data: gl.sample(data, FIELD[:, 0], (1, 2), relative=True),
    "fields": lambda data: gl.sample(data, FIELD, batch_axes=0, relative=True, method="cubic"),
    "resize": lambda data: gl.resize(data, (40, 150), (1, 2), boundary="periodic"),
    "resample": lambda data: gl.resample(data, [[0.5, 70], [3, 4]]),
}


@pytest.mark.parametrize("kind", ["dask", "zarr", "xarray"])
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_every_lazy_library_gives_a_dask_array(call, kind):
    lazy = da.from_array(DATA, (2, 40, 30))
    if kind == "zarr":
        lazy = pytest.importorskip("zarr").array(DATA, chunks=(2, 40, 30))
    elif kind == "xarray":
        lazy = pytest.importorskip("xarray").DataArray(lazy)
    assert_lazy_twin(call, lazy)


def test_a_chunk_of_a_warp_reads_only_what_it_touches():
    data, made = watched()
    for offset, boundary, expected in (
        ((200, 0), "fill", [(2, 0)]),
        ((200.5, 0), "fill", [(2, 0), (3, 0)]),
        ((-50, 0), "periodic", [(0, 0), (9, 0)]),
        ((-450, 0), "mirror", [(3, 0), (4, 0)]),
        ((-450, 0), "fill", []),
    ):
        lazy = gl.affine(
            data,
            [1, 1],
            offset,
            method="cubic" if offset[0] == 200 else "linear",
            boundary=boundary,
        )
        assert not made
        lazy.blocks[0, 0].compute()
        assert sorted(made) == expected
        made.clear()
    gl.affine(data, TURN, method="spline").blocks[4, 4].compute()
    assert 1 < len(made) <= 9


def test_points_read_only_their_own_chunks():
    data, made = watched()
    lazy = gl.sample(data, [[950, 20, 199.5, -70, np.nan], [930, 30, 750, 500, 500]])
    assert not made
    np.testing.assert_array_equal(lazy.compute(), [1, 1, 1, np.nan, np.nan])
    assert sorted(made) == [(0, 0), (1, 7), (2, 7), (9, 9)]


def test_a_zarr_array_is_read_only_where_it_is_needed(tmp_path):
    zarr = pytest.importorskip("zarr")
    stored = zarr.array(DATA[0], chunks=(10, 10), store=str(tmp_path))
    for path in (*tmp_path.glob("c/[4-8]/*"), *tmp_path.glob("[4-8].*")):
        path.write_bytes(b"spoilt")
    first = gl.affine(stored, [1, 1], 0.5).blocks[0, 0].compute()
    np.testing.assert_array_equal(first, gl.affine(DATA[0], [1, 1], 0.5, first.shape))
    assert gl.sample(stored, [[3], [4]]).compute() == DATA[0, 3, 4]


def test_a_warp_of_a_store_holds_no_chunk_but_sees_changes():
    lazy = da.from_zarr(pytest.importorskip("zarr").array(DATA[0], chunks=(30, 25)))
    turned = gl.affine(lazy, TURN)
    assert len(turned.dask) == turned.npartitions + 1
    lazy[:40] = 0
    assert_lazy_twin(lambda data: gl.affine(data, TURN), lazy, lazy.compute())


def test_later_changes_to_the_arguments_do_not_count():
    matrix, points, boundary = TURN.copy(), np.full((2, 3), 7.5), ["clamp", "pad"]
    calls = (
        lambda data: gl.affine(data, matrix, boundary=boundary),
        lambda data: gl.sample(data, points, boundary=boundary),
    )
    pairs = [(call(da.from_array(DATA[0], 50)), call(DATA[0])) for call in calls]
    matrix[:], points[:], boundary[0] = 0, 0, "fill"
    for lazy, eager in pairs:
        np.testing.assert_array_equal(lazy, eager)


def test_nothing_lazy_is_loaded_unasked():
    data, made = watched()
    for call in (lambda: gl.Grid(data), lambda: gl.sample(data, da.ones((2, 3)))):
        with pytest.raises(TypeError, match="would load all of it"):
            call()
    with pytest.raises(TypeError, match="out cannot be used"):
        gl.affine(data, [1, 1], out=np.empty(data.shape))
    with pytest.raises(ValueError, match="texture"):
        gl.affine(data, [1, 1], method="texture")
    with pytest.raises(ValueError, match="not finite"):
        gl.affine(data, [1, np.nan])
    assert not made
    points = np.random.default_rng(1).uniform(0, 80, (2, 30))
    assert_lazy_twin(gl.Grid(DATA, axes=(2, 1)).gradient, da.from_array(points, 7), points)


def test_thin_chunks_do_not_make_a_task_for_every_line():
    planes = da.zeros((2000, 2000, 2000), dtype="u2", chunks=(1, -1, -1))
    assert gl.affine(planes, TURN, axes=(0, 2)).npartitions < 3 * planes.npartitions
    assert gl.affine(planes, TURN, axes=(1, 2)).chunks == planes.chunks


@settings(max_examples=60)
@given(
    st.sampled_from(["u1", "f4", "f8", "c8"]),
    st.sampled_from([(2, 3), (1, 100), (5, 170), (90, 2)]),
    st.sampled_from([*reference.METHODS, "area"]),
    st.sampled_from([None, *reference.BOUNDARIES]),
    st.sampled_from([-0.5, -2]),
)
def test_a_strong_shrink_has_the_same_bits(dtype, shape, method, boundary, a):
    data = (DATA / 4).astype(dtype)
    options = {"method": method, "boundary": boundary, "a": a, "dtype": dtype}
    lazy = da.from_array(data, (2, 13, 16))
    assert_lazy_twin(lambda given: gl.resize(given, shape, (1, 2), **options), lazy, data)


@pytest.mark.parametrize("chunks", [(256, 256), (32, -1), (-1, 32)])
def test_a_strong_shrink_holds_little(chunks):
    tracemalloc = pytest.importorskip("tracemalloc")
    data = da.random.default_rng(1).random((4096, 4096), "f4", chunks=chunks)
    lazy = gl.resize(data, (4, 4))
    tracemalloc.start()
    result = lazy.compute(scheduler="sync")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < data.nbytes / 8
    np.testing.assert_array_equal(result, gl.resize(data.compute(), (4, 4)))


def test_cupy_chunks(cupy):
    lazy = da.from_array(cupy.asarray(DATA), (2, 25, 25))
    shrink = {"a shrink": lambda data: gl.resize(data, (2, 2), (1, 2))}
    for call in (CALLS | shrink).values():
        np.testing.assert_array_equal(cupy.asnumpy(call(lazy).compute()), call(DATA))


def test_on_several_processes(tmp_path):
    zarr, distributed = pytest.importorskip("zarr"), pytest.importorskip("distributed")
    stored = zarr.array(DATA, chunks=(1, 25, 25), store=str(tmp_path / "in.zarr"))
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, distributed.Client(cluster):
        gl.affine(stored, TURN, axes=(1, 2), method="spline").to_zarr(tmp_path / "out.zarr")
        sampled = CALLS["a field"](da.from_zarr(stored)).compute()
    expected = gl.affine(DATA, TURN, axes=(1, 2), method="spline")
    np.testing.assert_array_equal(zarr.open(tmp_path / "out.zarr")[:], expected, strict=True)
    np.testing.assert_array_equal(sampled, CALLS["a field"](DATA))
