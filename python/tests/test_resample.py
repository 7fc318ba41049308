import numpy as np
import pytest
import reference
import strategies
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import gridlerp as gl


@given(
    strategies.arrays(),
    st.lists(st.floats(-12, 20), min_size=1, max_size=12),
    st.sampled_from(reference.METHODS),
    st.sampled_from(reference.BOUNDARIES),
    st.integers(0, 2),
)
def test_matches_float64(data, positions, method, boundary, axis):
    axis %= data.ndim
    dtype = np.result_type(data, np.float32) if method == "nearest" else None
    got = gl.resample(data, positions, axis, method=method, boundary=boundary, dtype=dtype)
    rows = reference.weights(data.shape[axis], positions, method, boundary)
    exact = reference.apply(data, [rows], [axis])
    reference.assert_within_bound(got, exact, data, method, reference.gain_of([rows], [boundary]))


@pytest.mark.parametrize("boundary", reference.SCIPY_MODES)
def test_spline_matches_scipy(boundary):
    random = np.random.default_rng(1)
    line, positions = random.normal(size=50), random.uniform(-5, 54, 300)
    mode = reference.SCIPY_MODES[boundary]
    # SciPy pads by only 12 samples before it filters, which limits its own accuracy there.
    tolerance = 1e-7 if boundary in ("clamp", "pad") else 1e-13
    np.testing.assert_allclose(
        gl.resample(line, positions, method="spline", boundary=boundary),
        ndimage.map_coordinates(line, [positions], order=3, mode=mode),
        atol=tolerance,
    )


@pytest.mark.parametrize(
    ("given_type", "expected"),
    [("u2", "f4"), ("f2", "f4"), ("i4", "f8"), ("u8", "f8"), ("c8", "c8"), (">f4", "f4")],
)
def test_default_output_type(given_type, expected):
    assert gl.resample(np.ones(3, given_type), [0.5]).dtype == np.dtype(expected)


def test_flat_lines_come_back_flat():
    assert gl.resample([0, 2, 4, 10, 20, 30], [0.5, 1.5], length=3).tolist() == [1, 3, 15, 25]


def test_in_place():
    line = np.array([0, 10, 20, 30], np.float32)
    assert gl.resample(line, [-0.5, 0.5, 1.5, 2.5], out=line) is line
    assert line.tolist() == [0, 5, 15, 25]


def test_a_fill_keeps_all_64_bits():
    fill = 2**64 - 3
    got = gl.resample(np.ones(2, "u8"), [5], method="nearest", boundary="fill", fill=fill)
    assert got.tolist() == [fill]


def test_locate():
    assert gl.locate([30, 20, 0]).tolist() == [0, 1.25, 2]
    assert gl.locate([0, 1, 4], 5).tolist() == [0, 1, 1 + 1 / 3, 1 + 2 / 3, 2]
    assert gl.locate([0, 1, 4], [2.5]).tolist() == [1.5]
    assert gl.locate([0, 1], 0).shape == (0,)


LINE = np.arange(4.0)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: gl.resample(LINE, [9]), ValueError, "another length"),
        (lambda: gl.resample(LINE, [1], axis=1), ValueError, "axis 1"),
        (lambda: gl.resample(LINE, [1], axis=0.5), TypeError, "axis"),
        (lambda: gl.resample(LINE, [1], length=3), ValueError, "left over"),
        (lambda: gl.resample(LINE, [1], method="bicubic"), ValueError, "use one of"),
        (lambda: gl.resample(LINE, [1], method=3), TypeError, "method"),
        (lambda: gl.resample(LINE, [1], mode="wrap"), TypeError, "no option 'mode'"),
        (lambda: gl.resample(LINE, [1], dtype=bool), TypeError, "only from bool data"),
        (lambda: gl.resample(LINE, [1], dtype="u1", fill=-1), ValueError, "cannot hold"),
        (lambda: gl.resample(LINE, [1], fill="x"), TypeError, "fill"),
        (lambda: gl.resample(LINE, [1j]), TypeError, "positions is complex"),
        (lambda: gl.resample(LINE, LINE > 1), TypeError, "positions has dtype bool"),
        (lambda: gl.resample([[1], [1, 2]], [0]), ValueError, "data is not an array"),
        (lambda: gl.resample(np.ma.array(LINE), [1]), TypeError, "masked"),
        (lambda: gl.resample([np.ma.array(LINE)], [1]), TypeError, "masked"),
        (lambda: gl.resample(3.0, [0]), ValueError, "no axes"),
        (lambda: gl.resample(LINE, [1], out=np.empty(2)), ValueError, "out has shape 2"),
        (lambda: gl.resample(LINE, [1], out=[0]), TypeError, "out is a list"),
        (lambda: gl.resample(LINE, [1], out=np.broadcast_to(0.0, 1)), ValueError, "read-only"),
        (lambda: gl.locate([0, 2, 1]), ValueError, "not monotonic"),
        (lambda: gl.Resampler([0], 1).prepare("cuda:99"), gl.DeviceError, "cuda:99"),
    ],
)
def test_bad_arguments_are_named(call, error, words):
    with pytest.raises(error, match=words):
        call()
