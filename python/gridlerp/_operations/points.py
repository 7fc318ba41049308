"""Any points, and affine and projective maps of them."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from typing import TYPE_CHECKING, Any

from gridlerp import _core
from gridlerp._arrays import Array, are_rows, is_lazy, on_host, refuse_lazy, stacked
from gridlerp._operations.grid import Grid
from gridlerp._options import (
    Axes,
    Flags,
    Options,
    axes_of,
    channel_fills,
    flag,
    flags,
    methods_of,
    native_options,
    new_shape,
)
from gridlerp._uncompiled import uncompiled

if TYPE_CHECKING:
    from typing_extensions import Unpack


@_core.memoized
def _arguments(
    options: Options,
    axes: Axes,
    shape: int | Sequence[int] | None,
    batch_axes: Axes,
    relative: bool = False,
    antialias: Flags = False,
) -> _core.PointArguments:
    sizes = () if shape is None else new_shape(shape)
    if shape is not None and not sizes:
        raise ValueError("shape is empty; give a size for each column of matrix")
    fills = channel_fills(options.get("fill"))
    return _core.PointArguments(
        native_options({**options, "fill": None} if fills else options),
        axes_of(axes),
        sizes,
        axes_of(batch_axes, "batch_axes"),
        flag(relative, "relative"),
        fills,
        flags(antialias, "antialias"),
    )


def _warping(matrix: Array, offset: Array | None, *arguments: Any) -> _core.Warping:
    return _arguments(*arguments).warping(matrix, offset)


def _sampling(
    options: Options, axes: Axes, batch_axes: Axes, relative: bool, coordinates: Array
) -> _core.Sampling:
    return _arguments(options, axes, None, batch_axes, relative).sampling(coordinates)


def _warp_lazily(
    data: Array, matrix: Array, offset: Array | None, out: Array | None, *arguments: Any
) -> Array:
    from gridlerp._dask_points import warped

    numbers = on_host(matrix, "matrix"), offset
    return warped(data, partial(_warping, *deepcopy((*numbers, *arguments))), out)


@uncompiled
def sample(
    data: Array,
    coordinates: Array,
    axes: Axes = None,
    batch_axes: Axes = None,
    relative: bool = False,
    *,
    out: Array | None = None,
    **options: Unpack[Options],
) -> Array:
    """Reads `data` at points, where sample i sits at i.

    Points outside get the fill value unless another boundary is named.

    Args:
        data: The array to read.
        coordinates: A row for each of `axes`, and any shape after that. A list of rows broadcasts.
        axes: The axes that the rows are for; by default the first ones outside the batch. The
            others are carried along.
        batch_axes: Axes of the data along which each item has its own points. They pair, in order,
            with the axes of the coordinates that follow their rows.
        relative: Adds each point's own index to its coordinates, and so warps by a field of
            displacements.
        out: An array to write the result to. It may overlap the input.
        **options: The method, the boundary and the rest of `Options`.

    >>> sample([[0.0, 1], [10, 11]], [[0.5, 1, 2], [0.25, 1, 0]])
    array([ 5.25, 11.  ,   nan])
    """
    if is_lazy(data) and not is_lazy(coordinates := stacked(coordinates)):
        from gridlerp._dask_points import sampled

        points = on_host(coordinates, "coordinates")
        paired = axes_of(batch_axes, "batch_axes")
        make = partial(_sampling, deepcopy(options))
        return sampled(data, points, make, axes_of(axes), paired, flag(relative, "relative"), out)
    if are_rows(coordinates):
        if not any(map(is_lazy, coordinates)):
            arguments = _arguments(options, axes, None, batch_axes, relative)
            return arguments.sample_rows(data, coordinates, out)
        coordinates = stacked(coordinates)
    if is_lazy(coordinates):
        if batch_axes is not None or flag(relative, "relative"):
            raise ValueError(
                "coordinates is lazy, and batch_axes and relative need it in memory; compute it"
            )
        picks = [name == "nearest" for name in methods_of(options)]
        if any(picks):
            from gridlerp import _dask

            coordinates = _dask.at_nearest_samples(coordinates, picks)
        named = axes_of(axes) or range(len(coordinates))
        return Grid(data, axes=named, max_extra_bytes=0, **options)(coordinates, out)
    return _arguments(options, axes, None, batch_axes, relative).sample(data, coordinates, out)


@uncompiled
def splat(
    values: Array,
    coordinates: Array,
    shape: int | Sequence[int],
    axes: Axes = None,
    batch_axes: Axes = None,
    relative: bool = False,
    *,
    out: Array | None = None,
    **options: Unpack[Options],
) -> Array:
    """The transpose of `sample`: spreads values from points onto an array.

    Each value is added to the samples that its point reads, with the same weights. The sums are
    exact before they are rounded, so every run and device gives the same bits. The arguments not
    listed here are those of `sample`.

    Args:
        values: What to spread, in the shape of the result of `sample`.
        shape: The result's shape, with a size for every axis, including those that are carried
            along.

    >>> splat([8.0, 1], [[0.25, 1]], 3)
    array([6., 3., 0.])
    """
    refuse_lazy(values, "values")
    is_list = are_rows(coordinates)
    for row in coordinates if is_list else [coordinates]:
        refuse_lazy(row, "coordinates")
    arguments = _arguments(options, axes, None, batch_axes, relative)
    return arguments.splat(values, coordinates, is_list, new_shape(shape), out)


@uncompiled
def affine(
    data: Array,
    matrix: Array,
    offset: Array | float = 0,
    shape: int | Sequence[int] | None = None,
    axes: Axes = None,
    batch_axes: Axes = None,
    antialias: Flags = False,
    *,
    out: Array | None = None,
    **options: Unpack[Options],
) -> Array:
    """Reads `data` at `matrix @ index + offset` for each index of an array of `shape`.

    Points outside get the fill value unless another boundary is named.

    Args:
        data: The array to read.
        matrix: A row for each of `axes` and a column for each size in `shape`, so a 3 x 2 matrix
            slices a volume. A flat matrix is a diagonal. One more column is the offset, and below
            that may come a homogeneous matrix's row of 0, ..., 0, 1.
        offset: One number, or one for each of `axes`.
        shape: The output's sizes; by default those of `axes`.
        axes: The axes that the rows are for; by default the first ones.
        batch_axes: Axes of the data along which each item has its own matrix or offset. They pair,
            in order, with the axes before a matrix's last two or an offset's last.
        antialias: Widens the kernel along each input axis by the length of its row of the matrix,
            where that exceeds 1. One flag, or one for each of `axes`.
        out: An array to write the result to. It may overlap the input.
        **options: The method, the boundary and the rest of `Options`.

    >>> affine([[0.0, 1], [10, 11]], [[0, 1], [0.5, 0]])
    array([[ 0. , 10. ],
           [ 0.5, 10.5]])
    """
    if is_lazy(data):
        return _warp_lazily(
            data,
            matrix,
            on_host(offset, "offset"),
            out,
            options,
            axes,
            shape,
            batch_axes,
            False,
            antialias,
        )
    return _arguments(options, axes, shape, batch_axes, False, antialias).affine(
        data, matrix, offset, out
    )


@uncompiled
def perspective(
    data: Array,
    matrix: Array,
    shape: int | Sequence[int] | None = None,
    axes: Axes = None,
    batch_axes: Axes = None,
    *,
    out: Array | None = None,
    **options: Unpack[Options],
) -> Array:
    """Reads `data` at `matrix @ [index, 1]` over its last element, for each index of `shape`.

    A point whose divisor is not positive gets the fill value, so the sign of the matrix matters.
    The arguments not listed here are those of `affine`.

    Args:
        matrix: The homography from the output to the input. It has a row for each of `axes` and one
            more, and a column for each size in `shape` and one more.

    >>> perspective([0.0, 10, 20, 30], [[2, 0], [1, 1]])
    array([ 0.        , 10.        , 13.33333333, 15.        ])
    """
    if is_lazy(data):
        return _warp_lazily(data, matrix, None, out, options, axes, shape, batch_axes)
    return _arguments(options, axes, shape, batch_axes).perspective(data, matrix, out)
