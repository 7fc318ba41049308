"""Any points, and affine maps of them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from gridlerp import _core
from gridlerp._arrays import Array, is_lazy, stacked
from gridlerp._operations.grid import Grid
from gridlerp._options import Axes, Options, axes_of, native_options, shape_of
from gridlerp._uncompiled import uncompiled

if TYPE_CHECKING:
    from typing_extensions import Unpack


@_core.memoized
def _arguments(
    options: Options, axes: Axes, shape: int | Sequence[int] | None
) -> _core.PointArguments:
    sizes = () if shape is None else shape_of(shape, "shape")
    if shape is not None and not sizes:
        raise ValueError("shape is empty; give a size for each column of matrix")
    return _core.PointArguments(native_options(options), axes_of(axes), sizes)


@uncompiled
def sample(
    data: Array,
    coordinates: Array,
    axes: Axes = None,
    *,
    out: Array | None = None,
    **options: Unpack[Options],
) -> Array:
    """Reads `data` at points, where sample i sits at i.

    `coordinates` has a row for each of `axes`, by default the first ones, and any shape after
    that. The other axes are carried along. Points outside get the fill value unless another
    boundary is named. See `Options` for the keyword arguments.

    >>> sample([[0.0, 1], [10, 11]], [[0.5, 1, 2], [0.25, 1, 0]])
    array([ 5.25, 11.  ,   nan])
    """
    coordinates = stacked(coordinates)
    if is_lazy(coordinates):
        if options.get("method") == "nearest":
            from gridlerp import _dask

            coordinates = _dask.at_nearest_samples(coordinates)
        named = axes_of(axes) or range(len(coordinates))
        return Grid(data, axes=named, max_extra_bytes=0, **options)(coordinates, out)
    return _arguments(options, axes, None).sample(data, coordinates, out)


@uncompiled
def affine(
    data: Array,
    matrix: Array,
    offset: Array | float = 0,
    shape: int | Sequence[int] | None = None,
    axes: Axes = None,
    *,
    out: Array | None = None,
    **options: Unpack[Options],
) -> Array:
    """Reads `data` at `matrix @ index + offset` for each index of an array of `shape`.

    `matrix` has a row for each of `axes`, by default the first ones, and a column for each size in
    `shape`, by default theirs; so a 3 x 2 matrix slices a volume. A flat matrix is a diagonal.
    One more column is the offset, and below that may come a homogeneous matrix's row of
    0, ..., 0, 1. See `Options` for the keyword arguments.

    >>> affine([[0.0, 1], [10, 11]], [[0, 1], [0.5, 0]])
    array([[ 0. , 10. ],
           [ 0.5, 10.5]])
    """
    return _arguments(options, axes, shape).affine(data, matrix, offset, out)
