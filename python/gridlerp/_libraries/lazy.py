"""Finds the arrays whose values are not in memory, without importing their libraries."""

from typing import Any

# The classes that hold no lazy array, since asking takes as long as a small call.
_eager: set[type] = set()


def is_dask(array: Any) -> bool:
    # By its type, since a wrapper may pass on the attributes of a Dask array inside it.
    return hasattr(array, "__dask_graph__") and hasattr(type(array), "chunksize")


def _is_xarray(kind: type) -> bool:
    return hasattr(kind, "dims") and hasattr(kind, "chunksizes") and hasattr(kind, "dtype")


def unlabelled(array: Any) -> Any:
    """The Dask array inside an xarray object."""
    return array.data if _is_xarray(type(array)) else array


def is_lazy(array: Any) -> bool:
    """Whether it is Dask's or Zarr's, or is xarray's and holds Dask's."""
    kind = type(array)
    if kind in _eager:
        return False
    if _is_xarray(kind):
        return array.chunks is not None
    if is_dask(array) or (kind.__module__.startswith("zarr.") and hasattr(kind, "chunks")):
        return True
    _eager.add(kind)
    return False
