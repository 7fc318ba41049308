"""Brings arrays of any library into the forms that the C++ code takes."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gridlerp import _core
from gridlerp._core import Operand as Operand
from gridlerp._libraries import HOST, NUMPY, check_plain, library_of
from gridlerp._libraries.lazy import is_lazy as is_lazy

Array: TypeAlias = Any
"""A NumPy, CuPy, PyTorch or JAX array. As an input, also a list."""


class Borrowed:
    """Shows C-ordered memory of the C++ code's to an array library, and keeps it alive."""

    def __init__(self, lent: _core.Lent, other_owner: object = None) -> None:
        self._owners = (lent, other_owner)
        if lent.view.dtype == "bfloat16":
            raise TypeError("a pipeline cannot lend its memory as bfloat16; use another dtype")
        interface = {
            "version": 3,
            "shape": lent.view.shape,
            "typestr": np.dtype(lent.view.dtype).str,
            "data": (lent.address, False),
        }
        on_gpu = lent.view.device != HOST
        setattr(self, "__cuda_array_interface__" if on_gpu else "__array_interface__", interface)


def are_rows(coordinates: Array) -> bool:
    """Whether it is a list whose items have to be broadcast, and no plain table of numbers."""
    if not isinstance(coordinates, (list, tuple)) or len(coordinates) > _core.max_rank:
        return False
    kinds = {
        len(row) if isinstance(row, (list, tuple)) else -int(isinstance(row, (int, float))) - 1
        for row in coordinates
    }
    return len(kinds) > 1 or -1 in kinds


def stacked(rows: Array) -> Array:
    """One array of a list of rows, which broadcast."""
    if not are_rows(rows):
        return rows
    check_plain(rows, "coordinates")
    shapes = [tuple(np.shape(row)) for row in rows]
    try:
        np.broadcast_shapes(*shapes)
    except ValueError:
        raise ValueError(
            f"the rows of coordinates do not broadcast: their shapes are {shapes}"
        ) from None
    if any(map(is_lazy, rows)):
        from gridlerp._graph import as_dask, da

        return np.stack(
            da.broadcast_arrays(*(as_dask(row) if is_lazy(row) else row for row in rows))
        )
    like = next((row for row in rows if library_of(row) is not NUMPY), None)
    if like is None:
        return np.broadcast_arrays(*(NUMPY.accept(row, "coordinates") for row in rows))
    library = library_of(like)
    return library.stack(
        [
            row
            if library_of(row) is library
            else library.from_host(like, on_host(row, "coordinates"))
            for row in rows
        ]
    )


def refuse_lazy(array: Array, name: str) -> None:
    if is_lazy(array):
        raise TypeError(f"{name} is lazy, but an adjoint needs it in memory; compute it")


def on_host(array: Array, name: str) -> NDArray[Any]:
    """The values of a small array of any library as a NumPy array."""
    operand = Operand(array, name)
    if operand.library is NUMPY:
        return np.asarray(operand.array)
    shape, dtype = operand.view.shape, operand.view.dtype
    # NumPy may have no bfloat16, but those are the top halves of floats.
    copy = np.empty(shape, "uint16" if dtype == "bfloat16" else dtype)
    to = _core.View(NUMPY.address(copy), dtype, shape, (), False, HOST, False)
    _core.download(operand.view, to, operand.stream, name)
    if dtype != "bfloat16":
        return copy
    return np.asarray(copy.astype(np.uint32) << np.uint32(16)).view(np.float32)


def near(data: Operand, array: Array, name: str) -> Operand:
    """Coordinates for `data`: where they are, if its stream orders them, and else on the host."""
    other = Operand(array, name)
    is_ordered = other.device == data.device and other.library is data.library
    return (
        other if is_ordered or other.device == HOST else Operand(on_host(other.array, name), name)
    )


def finish_reading(given: Operand) -> None:
    """Waits for a copy of an array whose library might reuse its memory meanwhile."""
    if given.device != HOST and given.library.waits:
        _core.synchronize(given.device, given.stream)


def outline(
    shape: tuple[int, ...], dtype: str = "float32", strides: tuple[int, ...] = ()
) -> _core.View:
    """A shape and a type with no memory, which is enough to plan for."""
    return _core.View(0, dtype, shape, strides, False, HOST, False)


def device_number(device: object) -> int:
    """Reads "cpu", "cuda", "cuda:N" or a PyTorch device."""
    return HOST if device is None else _core.device_number(str(device))
