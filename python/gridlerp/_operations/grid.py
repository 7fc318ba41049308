"""A table in physical units, prepared once."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from gridlerp import _core
from gridlerp._arrays import Array, Operand, device_number, is_lazy, on_host, outline, stacked
from gridlerp._libraries import NUMPY, library_of
from gridlerp._options import (
    Axes,
    Method,
    Options,
    Periods,
    axes_of,
    listed,
    methods_of,
    native_options,
    periods_of,
    small,
    whole,
)
from gridlerp._pickles import reduced
from gridlerp._times import Calendar
from gridlerp._uncompiled import Plan, uncompiled

if TYPE_CHECKING:
    from typing_extensions import Unpack

_C_ORDER = outline(())
_C_TYPES = {
    "int8": "signed char",
    "uint8": "unsigned char",
    "int16": "short",
    "uint16": "unsigned short",
    "int32": "int",
    "uint32": "unsigned",
    "int64": "long",
    "uint64": "unsigned long",
    "bool": "bool",
    "float16": "gridlerp::Float16",
    "bfloat16": "gridlerp::BFloat16",
    "float32": "float",
    "float64": "double",
}


def get_include() -> str:
    """The folder to put on a compiler's include path for <gridlerp/sampler.hpp>."""
    return str(Path(__file__).parents[1] / "include")


class Sampler(NamedTuple):
    """A grid as an argument of your own kernel: its C++ `type`, and the `argument` to pass."""

    type: str
    argument: NDArray[np.void]


class _SamplerBytes(bytes):
    """The memory of a sampler's argument, which points into its grid."""

    grid: _core.Grid


def _pairs(extent: Any) -> list[NDArray[Any]]:
    """Each axis's ends, in their own type."""
    if extent is None:
        return []
    ends = np.atleast_2d(on_host(extent, "extent"))
    if ends.ndim != 2 or ends.shape[1] != 2 or ends.dtype.kind == "c":
        raise ValueError(f"extent has shape {ends.shape}, but needs a (first, last) pair an axis")
    is_list = isinstance(extent, (list, tuple)) and len(ends) > 1
    return [on_host(pair, "extent").copy() for pair in (extent if is_list else ends)]


def _origin_of(nodes: NDArray[Any]) -> int:
    """For integers that float64 would round, a number near them that it holds. Otherwise 0."""
    is_long = nodes.dtype.kind in "iu" and max(-int(nodes.min()), int(nodes.max())) > 2**53
    return int(nodes[0]) & -4096 if is_long else 0


def _less(numbers: Array, origin: int) -> Array:
    numbers = np.asarray(numbers) if isinstance(numbers, (list, tuple, int)) else numbers
    return (numbers - origin).astype("int64") if numbers.dtype == "uint64" else numbers - origin


def _node_lists(nodes: Sequence[Array] | None) -> list[NDArray[Any]]:
    if nodes is None:
        return []
    # A table with labels, such as a DataFrame, would give those one by one.
    rows = on_host(nodes, "nodes") if getattr(nodes, "ndim", 0) == 2 else listed(nodes, "nodes")
    if len(rows) == 0 or not np.iterable(nodes):
        raise TypeError(f"nodes is {nodes!r}, but needs an array of coordinates for each axis")
    lists = [on_host(along, "nodes") for along in rows]
    is_one_axis = all(along.ndim == 0 for along in lists)
    return [np.stack(lists)] if is_one_axis else [along.copy() for along in lists]


def _byte_limit(limit: int | None) -> int | None:
    size = None if limit is None else whole(limit, "max_extra_bytes")
    if size is not None and size < 0:
        raise ValueError(f"max_extra_bytes is {size}, but cannot be negative")
    return size


class Grid(Plan):
    """A table that owns a copy of its data, and is read in physical coordinates.

    With neither `extent` nor `nodes`, sample i sits at i. An axis may be in datetime64 or
    timedelta64; its gradient is then for each unit of its nodes. A grid is immutable, can be
    pickled, and may be called from many threads.

    Args:
        data: The table.
        extent: The coordinates of the end samples, a (first, last) pair for each axis.
        nodes: Every sample's coordinate, an array for each axis, rising or falling.
        axes: The axes that those are for; by default the first ones or, with neither, all. Any
            other axes are carried along.
        period: Makes an axis periodic, whether or not its last node repeats the first. It is in
            physical units, and is one number, or one or None for each axis.
        max_extra_bytes: A linear float32 grid of several axes may keep a second layout for
            scattered reads, of four times the data's size, if that is within this limit (4 GiB by
            default).
        **options: The method, the boundary and the rest of `Options`.

    >>> grid = Grid([3.0, 5, 9], nodes=[[30, 20, 10]])
    >>> grid([[25, 10]]), grid.gradient([[25, 10]])
    (array([4., 9.]), array([[-0.2, -0.4]]))
    """

    @uncompiled
    def __init__(
        self,
        data: Array,
        extent: Array | None = None,
        nodes: Sequence[Array] | None = None,
        *,
        axes: Axes = None,
        period: Periods = None,
        max_extra_bytes: int | None = None,
        **options: Unpack[Options],
    ) -> None:
        given = Operand(data, "data")
        self._calendar = Calendar.of(extent, nodes, period)
        if self._calendar:
            extent, nodes, period = self._calendar.counted_placement()
        self._extent = _pairs(extent)
        self._nodes = _node_lists(nodes)
        self._axes = axes_of(axes)
        periods = periods_of(period)
        self._methods = methods_of(options)
        self._order = small(options.get("order", 3), "order")
        self._form = (given.view.shape, given.view.dtype)
        # Results keep the data's order of axes, which the grid's own copy may not.
        self._outline = outline(*self._form, given.view.strides)
        self._grid = _core.Grid(
            given.view,
            [NUMPY.view(ends, "extent") for ends in self._extent],
            [NUMPY.view(along, "nodes") for along in self._nodes],
            self._axes,
            periods,
            _byte_limit(max_extra_bytes),
            native_options(options),
            given.stream,
        )
        self._keywords: dict[str, Any] = {
            "axes": self._axes or None,
            "period": periods or None,
            "max_extra_bytes": max_extra_bytes,
            **deepcopy(options),
        }
        self._origins = [_origin_of(along) for along in self._extent or self._nodes]
        # It stands for the data's library and device, without keeping the data alive.
        self._home = Operand(given.library.empty(given.array, (0,), "float32"), "data")

    @uncompiled
    def __call__(self, coordinates: Array, out: Array | None = None) -> Array:
        """The values at `coordinates`, which has a row for each addressed axis.

        The result is of the coordinates' library and device or, if those are a list or a NumPy
        array, of the data's. The call can be captured in a CUDA graph, which the grid must outlive.
        """
        return self._read(coordinates, out, None)

    @uncompiled
    def gradient(self, coordinates: Array, out: Array | None = None) -> Array:
        """The derivatives for each physical unit, with a new first axis for the coordinates."""
        return self._read(coordinates, out, False)

    @uncompiled
    def value_and_gradient(self, coordinates: Array) -> tuple[Array, Array]:
        """The results of a call and of `gradient`, from one pass."""
        points = outline((self._grid.rank,))
        if self._grid.form(points)[1] != _core.Gradient(self._grid, True).form(points)[1]:
            return self(coordinates), self.gradient(coordinates)
        both = self._read(coordinates, None, True)
        return both[0, ...], both[1:]

    def prepare(self, device: object = "cuda") -> None:
        """Puts the grid on a device now, so that its first call there is as quick as the rest."""
        self._grid.prepare(device_number(device))

    @property
    def nbytes(self) -> int:
        """The memory that the grid takes on its data's device."""
        return self._grid.memory(self._home.view.device)

    def sampler(self, device: object = None) -> Sampler:
        """The grid as a kernel's argument on `device`, by default its own. It keeps the grid."""
        number = self._home.view.device if device is None else device_number(device)
        method = max(self._methods, key=get_args(Method).index)
        raw = _SamplerBytes(self._grid.sampler(method, self._order, number))
        raw.grid = self._grid
        element = _C_TYPES[self._form[1]]
        how = f"gridlerp::Method::{method}" + ("" if self._order == 3 else f", {self._order}")
        name = f"gridlerp::Sampler<{element}, {self._grid.rank}, {how}>"
        return Sampler(name, np.frombuffer(raw, np.dtype([("words", np.uint64, len(raw) // 8)])))

    def __reduce__(self) -> tuple[Any, ...]:
        shape, dtype = self._form
        strides = _core.strides_like(self._outline, shape) or [0] * len(shape)
        # Of the orders in memory, a pickled array keeps only C's and Fortran's.
        order = np.argsort(np.negative(strides), kind="stable")
        stored = NUMPY.empty(None, tuple(shape[axis] for axis in order), dtype)
        back = np.argsort(order).tolist()
        self._grid.copy_data(NUMPY.view(stored.transpose(back), "data"))
        placed = {"extent": self._extent or None, "nodes": self._nodes or None}
        placed = self._keywords | placed | (self._calendar.given if self._calendar else {})
        return reduced(self, data=stored, order=back, **placed)

    @cached_property
    def _from_origins(self) -> Grid:
        """This grid with its long integers counted from their origins."""
        data = self._home.library.empty(self._home.array, *self._form)
        self._grid.copy_data(Operand(data, "data").view)
        placed: dict[str, Any] = {
            "extent" if self._extent else "nodes": [
                _less(*pair)
                for pair in zip(self._extent or self._nodes, self._origins, strict=True)
            ]
        }
        grid = Grid(data, **placed, **self._keywords)
        grid._origins, grid._outline = [], self._outline
        return grid

    def _read(self, coordinates: Array, out: Array | None, with_values: bool | None) -> Array:
        """The values alone if `with_values` is None, and otherwise the gradient."""
        if self._calendar:
            coordinates = self._calendar.counted_rows(coordinates)
        is_rows = isinstance(coordinates, (list, tuple)) and len(coordinates) == len(self._origins)
        if is_rows and len(coordinates) > 1 and any(self._origins):
            # Stacked with a row of floats, a row of integers would be rounded.
            rows = [
                _less(*pair) if pair[1] else pair[0]
                for pair in zip(coordinates, self._origins, strict=True)
            ]
            return self._from_origins._read(rows, out, with_values)
        points = stacked(coordinates)
        operation = self._grid if with_values is None else _core.Gradient(self._grid, with_values)
        if is_lazy(points):
            from gridlerp import _dask

            whole_points = _dask.outline_of(points, "coordinates", out)
            form = operation.form(whole_points)
            first_axis = min(axis % len(self._form[0]) for axis in self._axes or [0])
            return _dask.at_points(self, points, form, first_axis, with_values)
        if library_of(points) is NUMPY:
            points = self._home.library.from_host(
                self._home.array, NUMPY.accept(points, "coordinates")
            )
        given = Operand(points, "coordinates")
        return given.produce(operation, out, self._outline if with_values is None else _C_ORDER)
