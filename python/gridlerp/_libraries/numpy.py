from typing import Any

import numpy as np

from gridlerp import _core
from gridlerp._libraries.base import Library, check_rank, refuse_dtype

# By type character, since asking a dtype for its name takes longer than a small call.
_NAMES = {code: np.dtype(code).name for code in "bBhHiIlLqQefdFD"}


def dtype_name(dtype: np.dtype[Any], name: str) -> str:
    try:
        return _NAMES[dtype.char]
    except KeyError:
        raise refuse_dtype(name, dtype) from None


def _is_masked(array: Any) -> bool:
    if isinstance(array, list | tuple):
        return any(_is_masked(item) for item in array if not isinstance(item, int | float))
    # A Dask array drops the mask as it is converted, but its `_meta` shows that it has one.
    return isinstance(getattr(array, "_meta", array), np.ma.MaskedArray)


def refuse_masked(array: Any, name: str) -> None:
    if _is_masked(array):
        raise TypeError(
            f"{name} is a masked array; pass {name}.filled(value), with nodata=value for data"
        )


class NumPy(Library):
    """Also takes lists and whatever else NumPy converts."""

    title = "NumPy"

    def accept(self, array: Any, name: str) -> Any:
        if type(array) is np.ndarray:
            return array
        if hasattr(array, "__cuda_array_interface__"):
            raise TypeError(f"{name} is a {type(array).__name__}; wrap it with cupy.asarray")
        try:
            converted = np.asanyarray(array)
        except ValueError as error:
            raise ValueError(f"{name} is not an array: {error}") from None
        refuse_masked(converted, name)
        refuse_masked(array, name)
        return np.asarray(converted)

    def view(self, array: Any, name: str) -> _core.View:
        check_rank(name, array.ndim)
        dtype = array.dtype
        return _core.view_of(array, dtype_name(dtype, name), not dtype.isnative)

    def writable_view(self, out: Any) -> _core.View:
        if not isinstance(out, np.ndarray) or isinstance(out, np.ma.MaskedArray):
            raise TypeError(f"out is a {type(out).__name__}, but must be a plain NumPy array")
        if not out.flags.writeable:
            raise ValueError("out is read-only; pass a writable array")
        return self.view(out, "out")

    def empty(self, like: Any, shape: tuple[int, ...], dtype: str) -> Any:
        return np.empty(shape, dtype)

    def address(self, array: Any) -> int:
        return _core.address_of(array)

    def stack(self, rows: Any) -> Any:
        return np.stack(rows)

    def from_host(self, like: Any, array: Any) -> Any:
        return array
