"""What makes a small call quick never changes its meaning."""

import sys

import numpy as np
import pytest

import gridlerp as gl

IMAGE = np.random.default_rng(2).uniform(0, 99, (5, 6))
TYPES = "int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32 float64 complex64"


def test_equal_arguments_of_another_type_are_checked_anew():
    assert gl.resize(IMAGE, (2, 3), (1, 0), nodata=0).shape == (3, 2)
    for shape, axes, nodata in (
        ((2.0, 3), (1, 0), 0),
        ((2, 3), (True, False), 0),
        ((2, 3), (1, 0), False),
    ):
        with pytest.raises(TypeError, match="but must be"):
            gl.resize(IMAGE, shape, axes, nodata=nodata)
    signs = [np.signbit(gl.sample(IMAGE, [9, 9], fill=fill)) for fill in (0.0, -0.0)]
    assert signs == [False, True]


def test_arguments_may_change_between_calls():
    shape, fill = [2, 3], np.array(1.0)
    for size in range(300):
        shape[0] = fill[...] = size
        assert gl.resize(IMAGE, shape).shape == (size, 3)
        assert gl.sample(IMAGE, [9, 9], fill=fill) == size
    shape[0] = shape
    with pytest.raises(RecursionError):
        gl.resize(IMAGE, shape)


@pytest.mark.parametrize("name", TYPES.split())
def test_plain_arrays_are_read_as_their_subclasses_are(name):
    torch = pytest.importorskip("torch")
    if not hasattr(torch, name):
        pytest.skip(f"this PyTorch has no {name}")
    data = IMAGE.astype(name)
    for part in (np.s_[:], np.s_[1:, ::2], np.s_[2:3]):
        expected = gl.resize(data[part].view(np.recarray), (3, 4), method="nearest")
        for array in (data, torch.from_numpy(data)):
            result = gl.resize(array[part], (3, 4), method="nearest", dtype=array.dtype)
            np.testing.assert_array_equal(np.asarray(result), expected, strict=True)


def test_a_matrix_is_read_alike_in_any_form():
    matrix = np.array([[1, 0.5, -1], [0, 1, 2]])
    unaligned = np.frombuffer(b"." + matrix.tobytes(), offset=1).reshape(2, 3)
    forms = [[[1, 0.5, -1], (0, 1, 2)], list(matrix), matrix.astype(">f8"), matrix.T.copy().T]
    for form in (*forms, unaligned):
        np.testing.assert_array_equal(gl.affine(IMAGE, form), gl.affine(IMAGE, matrix))
    for ragged in ([[1, 0], [0]], [[1, 0], 1], [1, [0, 1]], [[1, 0], [0, [1]]], [[], [1]]):
        with pytest.raises(ValueError, match="matrix is not an array"):
            gl.affine(IMAGE, ragged)
    for odd in ([10**400, 1], [[True, False], [False, True]], None):
        with pytest.raises(TypeError, match="matrix has dtype"):
            gl.affine(IMAGE, odd)


def test_a_call_keeps_no_reference():
    data, points, matrix = IMAGE.copy(), np.zeros((2, 3)), np.eye(2)
    before = [sys.getrefcount(array) for array in (data, points, matrix)]
    fresh = np.empty(1)
    for call, argument in ((gl.resize, (2, 2)), (gl.sample, points), (gl.affine, matrix)):
        result = call(data, argument)
        assert sys.getrefcount(result) == sys.getrefcount(fresh)
    del argument
    assert [sys.getrefcount(array) for array in (data, points, matrix)] == before
