"""bfloat16 and bool, which NumPy's usual types stand in for as references."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

import gridlerp as gl

RANDOM = np.random.default_rng(18)
POINTS = RANDOM.uniform(-2, 42, (2, 9, 70)).astype("f4")
NODES = np.cumsum(RANDOM.uniform(0.5, 1.5, 130)).astype("f4")
TURN = [[0.9, 0.3], [-0.3, 0.9]]

CALLS = {
    "enlarge": lambda data, **options: gl.resize(data, (75, 256), **options),
    "shrink": lambda data, **options: gl.resize(data, (7, 33), **options),
    "resample": lambda data, **options: gl.resample(data, abs(POINTS[0, 0]), **options),
    "interp": lambda data, **options: gl.interp(data, NODES, POINTS[0, 0], **options),
    "sample": lambda data, **options: gl.sample(data, POINTS, **options),
    "grid": lambda data, **options: gl.Grid(data, **options)(POINTS),
    "affine": lambda data, **options: gl.affine(data, TURN, **options),
}


@pytest.fixture
def bfloat16():
    return pytest.importorskip("ml_dtypes").bfloat16


def halves(bfloat16):
    """They lie far beyond float16's range."""
    return (np.random.default_rng(1).normal(size=(40, 130)) * 1e30).astype(bfloat16)


def mask():
    return np.random.default_rng(2).random((40, 130)) < 0.4


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_bfloat16_is_summed_as_floats_and_rounded_once(library, bfloat16, call):
    data = halves(bfloat16)
    given = library.give(data)
    floats = library.take(call(given))
    assert floats.dtype == "f4"
    np.testing.assert_allclose(floats, call(data.astype("f8")), rtol=0, atol=2e25)
    rounded = library.take(call(given, dtype="bfloat16"))
    assert rounded.dtype == bfloat16
    np.testing.assert_array_equal(rounded.astype("f4"), floats.astype(bfloat16).astype("f4"))
    picked = library.take(call(given, method="nearest"))
    assert picked.dtype == bfloat16
    np.testing.assert_array_equal(picked.astype("f4"), call(data.astype("f4"), method="nearest"))


def test_bfloat16_coordinates_and_matrices(library, bfloat16):
    data = library.give(halves(bfloat16))
    for call, numbers in ((gl.sample, POINTS), (gl.affine, TURN), (gl.resample, POINTS[0, 0])):
        rough = np.array(numbers).astype(bfloat16)
        expected = library.take(call(data, library.give(rough.astype("f4")), boundary="mirror"))
        for given in (library.give(rough), rough):
            np.testing.assert_array_equal(
                library.take(call(data, given, boundary="mirror")), expected
            )


def test_a_valid_bfloat16_moves_off_the_mark(bfloat16):
    line = np.array([7.999, 8.002, 8], "f4")
    result = gl.resample(line, [0, 1, 2], nodata=8, dtype=bfloat16)
    assert result.astype("f4").tolist() == [8 - 2**-5, 8 + 2**-4, 8]
    with pytest.raises(ValueError, match="bfloat16 cannot hold"):
        gl.resample(line, [0], nodata=-9999, dtype=bfloat16)
    with pytest.raises(TypeError, match="cannot filter bfloat16"):
        gl.resample(line.astype(bfloat16), [0], method="texture")


def test_bfloat16_in_dask_and_in_pickles(bfloat16):
    data = halves(bfloat16)
    lazy = pytest.importorskip("dask.array").from_array(data, (16, 50))
    for name in ("enlarge", "shrink", "affine"):
        result = CALLS[name](lazy, dtype=bfloat16).compute()
        assert result.tobytes() == CALLS[name](data, dtype=bfloat16).tobytes()
    grid = gl.Grid(data, method="nearest")
    assert pickle.loads(pickle.dumps(grid))(POINTS).tobytes() == grid(POINTS).tobytes()


def test_bfloat16_tensors_need_no_other_package():
    pytest.importorskip("torch")
    code = """
import sys
sys.modules["ml_dtypes"] = None
import torch, gridlerp
line = torch.tensor([1, 3], dtype=torch.bfloat16)
print(gridlerp.resample(line, line[:1] / 2, dtype=line.dtype).tolist())
try:
    gridlerp.resize([1.0], 2, dtype="bfloat16")
except TypeError as error:
    print(error)
"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.startswith("[2.0]\nNumPy has bfloat16 only with the package ml_dtypes")


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_bools_are_read_as_bytes(library, call):
    data = mask()
    for method, dtype in (("linear", "f4"), ("nearest", bool)):
        result = library.take(call(library.give(data), method=method))
        assert result.dtype == dtype
        np.testing.assert_array_equal(result, call(data.astype("u1"), method=method))


def test_any_byte_but_zero_is_true():
    data = np.array([0, 255, 2], "u1").view(bool)
    assert gl.resample(data, [0.5, 1.5]).tolist() == [0.5, 1]


def test_what_a_bool_cannot_hold():
    data = np.array([False, True])
    picked = gl.sample(data, [[0, -5]], method="nearest", fill=True)
    assert picked.tolist() == [False, True]
    with pytest.raises(ValueError, match="bool cannot hold"):
        gl.sample(data, [[0]], method="nearest", fill=2)
    with pytest.raises(ValueError, match="past 0 and 1"):
        gl.sample(data, [[0]], method="nearest", boundary="extrapolate")
    with pytest.raises(TypeError, match="only methods 'nearest' and 'label'"):
        gl.resize(data, 3, out=np.empty(3, bool))
    with pytest.raises(TypeError, match="coordinates has dtype bool"):
        gl.sample(data, data[None])


def test_files_of_bools(program):
    data = mask()
    np.save("mask.npy", (data * np.uint8(255)).view(bool))
    picked = gl.resize(data, (50, 90), method="nearest")
    for method, expected in (("nearest", picked), ("linear", gl.resize(data, (50, 90)))):
        program(f"resize mask.npy out.npy --shape 50x90 --method {method}")
        assert np.load("out.npy").dtype == expected.dtype
        assert np.load("out.npy").tobytes() == expected.tobytes()
    image = pytest.importorskip("PIL.Image")
    for name in ("out.png", "out.tif"):
        program(f"resize mask.npy {name} --shape 50x90 --method nearest")
        with image.open(name) as bitmap:
            assert bitmap.mode == "1"
            np.testing.assert_array_equal(np.asarray(bitmap), picked)


def test_files_of_bfloat16(program, bfloat16):
    data = halves(bfloat16)
    data.tofile("in.raw")
    given = "--raw-dtype bfloat16 --raw-shape 40x130 --shape 20x70 --dtype bfloat16"
    expected = gl.resize(data, (20, 70), dtype=bfloat16)
    program(f"resize in.raw out.raw {given}")
    assert np.fromfile("out.raw", bfloat16).tobytes() == expected.tobytes()
    program(f"resize in.raw out.txt {given}")
    assert np.loadtxt("out.txt").astype(bfloat16).tobytes() == expected.tobytes()
    assert "cannot hold bfloat16" in program.complaint(f"resize in.raw out.npy {given}")
