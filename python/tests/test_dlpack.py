"""The arrays of a library that gridlerp does not know."""

import gc
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gridlerp as gl

IMAGE = np.arange(24, dtype="f4").reshape(4, 6) ** 2
POINTS = np.float32([[0.5, 2.25], [1.5, 0.75]])


class Bare:
    """It has nothing but DLPack."""

    def __init__(self, inner):
        self.inner = inner

    def __dlpack__(self, **how):
        return self.inner.__dlpack__(**how)

    def __dlpack_device__(self):
        return self.inner.__dlpack_device__()


class Old(Bare):
    def __dlpack__(self, stream=None):
        return self.inner.__dlpack__(stream=stream)


def standard(from_dlpack):
    class Standard(Bare):
        def __array_namespace__(self):
            return SimpleNamespace(from_dlpack=lambda array: Standard(from_dlpack(array)))

    return Standard


CALLS = {
    "resize": lambda wrap: gl.resize(wrap(IMAGE), (3, 7)),
    "sample": lambda wrap: gl.sample(wrap(IMAGE), wrap(POINTS)),
    "sample at host points": lambda wrap: gl.sample(wrap(IMAGE), POINTS),
    "resample": lambda wrap: gl.resample(wrap(IMAGE), wrap(POINTS[0])),
    "affine": lambda wrap: gl.affine(wrap(IMAGE), wrap(POINTS), fill=0),
    "Grid": lambda wrap: gl.Grid(wrap(IMAGE))(POINTS),
    "nothing": lambda wrap: gl.sample(wrap(IMAGE), wrap(POINTS[:, :0])),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_result_is_of_the_library_if_it_can_take_one(call, library):
    take, expected = (
        library.module.from_dlpack
        if library.package != "jax"
        else library.module.numpy.from_dlpack,
        call(np.asarray),
    )
    kind = standard(take)
    result = call(lambda array: kind(library.give(array)))
    gc.collect()
    assert type(result) is kind
    assert_array_equal(library.take(result.inner), expected)
    for kind in (Bare, Old):
        result = call(lambda array, kind=kind: kind(library.give(array)))
        assert_array_equal(library.take(take(result)) if library.on_gpu else result, expected)
        assert library.on_gpu or type(result) is np.ndarray


@pytest.mark.parametrize("dtype", ["uint8", "int64", "float16", "complex64"])
def test_any_strides_and_types_are_read(dtype):
    data = np.broadcast_to(np.arange(24).astype(dtype).reshape(4, 6).T[::-1, 1:], (2, 6, 3))
    assert_array_equal(gl.resize(Bare(data), (3, 4)), gl.resize(data, (3, 4)), strict=True)


def test_what_cannot_be_read_is_refused():
    class Elsewhere(Bare):
        def __dlpack_device__(self):
            return 8, 0

    with pytest.raises(TypeError, match="data is on a device of DLPack's type 8"):
        gl.resize(Elsewhere(IMAGE), 2)
    with pytest.raises(TypeError, match="out cannot be used"):
        gl.resize(Bare(IMAGE), 4, out=Bare(IMAGE.copy()))
