from collections import deque
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from gridlerp import _core
from gridlerp._libraries.base import Library, check_rank, refuse_dtype
from gridlerp._libraries.lazy import is_lazy
from gridlerp._libraries.wrappers import refuse_mask_or_unit

_DTYPES = [np.dtype(code) for code in "fdBHhbiIqQlLeFD?"]
# By the dtype's class. Its name is slow to get, and a user's dtype may share its character.
_NAMES = {type(dtype): dtype.name for dtype in _DTYPES}
_SIZES = {dtype.name: dtype.itemsize for dtype in _DTYPES} | {"bfloat16": 2}
_BARE = frozenset({int, float, complex, np.ndarray, *(dtype.type for dtype in _DTYPES)})


def dtype_name(dtype: np.dtype[Any], name: str) -> str:
    try:
        return _NAMES[type(dtype)]
    except KeyError:
        if (dtype.type.__module__, dtype.name) != ("ml_dtypes", "bfloat16"):
            raise refuse_dtype(name, dtype) from None
    _core.add_numpy_dtype(dtype, "bfloat16")
    return _NAMES.setdefault(type(dtype), "bfloat16")


def numpy_dtype(name: str) -> Any:
    """What NumPy takes for the type of this name."""
    if name != "bfloat16":
        return name
    try:
        return import_module("ml_dtypes").bfloat16
    except ImportError:
        raise TypeError(
            "NumPy has bfloat16 only with the package ml_dtypes; install that, or use float32"
        ) from None


def _with_plain_bools(array: Any) -> Any:
    """NumPy takes any byte but 0 for True, and Pillow's bitmaps have 255."""
    if array.dtype.kind != "b" or array.view(np.uint8).max(initial=0) <= 1:
        return array
    return array.view(np.uint8).astype(bool)


def byte_strides(strides: tuple[int, ...], dtype: str) -> tuple[int, ...]:
    size = _SIZES[dtype]
    return tuple([stride * size for stride in strides])


class NumPy(Library):
    """Also takes lists and whatever else NumPy converts."""

    title = "NumPy"
    address = staticmethod(_core.address_of)

    def __init__(self, check_item: Callable[[Any, str], None]) -> None:
        """`check_item` is `check_plain` for an item of a list, which may be of any library."""
        self._check_item = check_item
        _core.add_numpy_shortcut(self, [(dtype, dtype.name) for dtype in _DTYPES])

    def check_plain(self, array: Any, name: str) -> None:
        if not isinstance(array, (list, tuple, deque)):
            refuse_mask_or_unit(array, name)
        elif not _BARE.issuperset(map(type, array)):
            for item in array:
                self._check_item(item, name)

    def accept(self, array: Any, name: str) -> Any:
        if type(array) is np.ndarray:
            return _with_plain_bools(array)
        self.check_plain(array, name)
        if name == "data" and is_lazy(array):
            raise TypeError(
                "data is lazy, and this call would load all of it; do that with np.asarray(data), "
                "or use a call that stays lazy, such as sample with coordinates in memory"
            )
        if hasattr(array, "__cuda_array_interface__"):
            raise TypeError(f"{name} is a {type(array).__name__}; wrap it with cupy.asarray")
        try:
            converted = np.asanyarray(array)
        except ValueError as error:
            raise ValueError(f"{name} is not an array: {error}") from None
        except TypeError as error:
            raise TypeError(f"{name} is not an array: {error}") from None
        if type(converted) is not np.ndarray and converted is not array:
            refuse_mask_or_unit(converted, name)
        return _with_plain_bools(np.asarray(converted))

    def view(self, array: Any, name: str) -> _core.View:
        dtype_name(array.dtype, name)
        if view := _core.view_of(array):
            return view
        check_rank(name, array.ndim)
        raise refuse_dtype(name, array.dtype)

    def accept_out(self, out: Any) -> None:
        if type(out) is not np.ndarray:
            if not isinstance(out, np.ndarray):
                raise TypeError(f"out is a {type(out).__name__}, but must be a plain NumPy array")
            refuse_mask_or_unit(out, "out")
        if not out.flags.writeable:
            raise ValueError("out is read-only; pass a writable array")

    def empty(self, like: Any, shape: tuple[int, ...], dtype: str) -> Any:
        return np.empty(shape, numpy_dtype(dtype))

    def empty_strided(
        self, like: Any, shape: tuple[int, ...], dtype: str, strides: tuple[int, ...]
    ) -> Any:
        return np.ndarray(shape, numpy_dtype(dtype), None, 0, byte_strides(strides, dtype))

    def stack(self, rows: Any) -> Any:
        return np.stack(rows)

    def from_host(self, like: Any, array: Any) -> Any:
        return array
