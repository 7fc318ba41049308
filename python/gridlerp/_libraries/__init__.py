"""Finds the library that an array belongs to. None but NumPy is imported before it is met."""

import sys
from functools import cache
from importlib import import_module
from typing import Any

from gridlerp._libraries.base import HOST, Library
from gridlerp._libraries.dlpack import DLPack, comes_by_dlpack, speaks_dlpack
from gridlerp._libraries.numpy import NumPy
from gridlerp._libraries.versions import is_supported, require

__all__ = ["HOST", "NUMPY", "Library", "check_plain", "free_caches", "library_of"]


def check_plain(value: Any, name: str) -> None:
    """Raises if reading the numbers in `value` would lose a mask, a unit or a derivative."""
    library_of(value).check_plain(value, name)


require("numpy")
NUMPY = NumPy(check_plain)
_DLPACK = DLPack()

# A library's module, its array class, and our class for it.
_OPTIONAL = (("torch", "Tensor", "PyTorch"), ("cupy", "ndarray", "CuPy"), ("jax", "Array", "Jax"))

_by_type: dict[type, Library] = {}


@cache
def _load(module: str, adapter: str) -> Library:
    require(module)
    library: Library = getattr(import_module(f"{__name__}.{module}"), adapter)()
    return library


def _find(array: Any) -> Library:
    if isinstance(array, getattr(sys.modules.get("torch.fx"), "Proxy", ())):
        return _load("torch", "PyTorch")  # Which knows how to refuse it.
    for module, array_class, adapter in _OPTIONAL:
        if isinstance(array, getattr(sys.modules.get(module), array_class, ())):
            return _load(module, adapter)
    return _DLPACK if speaks_dlpack(type(array)) else NUMPY


def _first_sight(array: Any) -> Library:
    library = _find(array)
    if library is _DLPACK:  # That depends on the array's device too.
        return library if comes_by_dlpack(array) else NUMPY
    return _by_type.setdefault(type(array), library)


def library_of(array: Any) -> Library:
    return _by_type.get(type(array)) or _first_sight(array)


def free_caches(device: int) -> None:
    """What the C++ code calls when a GPU has no room for a plan or a grid."""
    for module, _, adapter in _OPTIONAL:
        if module in sys.modules and is_supported(module):
            _load(module, adapter).free_cache(device)
