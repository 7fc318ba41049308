"""Reading along one axis in physical units."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from gridlerp import _core, _times
from gridlerp._arrays import Array, Operand, is_lazy, near
from gridlerp._options import Options, native_options, periods_of, small
from gridlerp._uncompiled import uncompiled

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Along(NamedTuple):
    """All of a call but its arrays, in a form that can be pickled."""

    rebins: bool
    axis: int
    period: float | None
    options: Options

    @property
    def names(self) -> tuple[str, str]:
        return ("edges", "new_edges") if self.rebins else ("nodes", "at")

    def operation(self, nodes: _core.View, at: _core.View) -> _core.Interpolation | _core.Rebinning:
        kind = _core.Rebinning if self.rebins else _core.Interpolation
        return kind(nodes, at, native_options(self.options), self.axis, self.period)

    def __call__(self, data: Array, nodes: Array, at: Array, out: Array | None = None) -> Array:
        given = Operand(data, "data")
        own_nodes, points = near(given, nodes, self.names[0]), near(given, at, self.names[1])
        return given.produce(self.operation(own_nodes.view, points.view), out)

    def part(
        self, nodes: Array, at: Array, dtype: str, outputs: list[tuple[int, int]]
    ) -> _core.Part:
        return self.operation(Operand(nodes, "nodes").view, Operand(at, "at").view).part(
            outputs, dtype
        )


def settled(
    rebins: bool, nodes: Array, at: Array, axis: int, period: Any, options: Options
) -> tuple[Along, Array, Array]:
    """The call, and its coordinates with any times as numbers."""
    along = Along(rebins, small(axis, "axis"), None, options)
    unit = _times.common_unit(dict(zip(along.names, (nodes, at), strict=True)), period)
    if unit is not None:
        nodes = _times.counted(nodes, unit, along.names[0])
        at = _times.counted(at, unit, along.names[1])
        period = None if period is None else _times.counted_period(period, unit)
    if period is not None:
        periods = periods_of(period)
        if len(periods) != 1:
            raise ValueError(f"period has {len(periods)} values, but one axis is addressed")
        along = along._replace(period=periods[0])
    return along, nodes, at


def _run(data: Array, out: Array | None, along: Along, nodes: Array, at: Array) -> Array:
    if not (is_lazy(data) or is_lazy(nodes) or is_lazy(at)):
        return along(data, nodes, at, out)
    from gridlerp import _dask_lines

    return _dask_lines.along_nodes(along, data, nodes, at, out)


@uncompiled
def interp(
    data: Array,
    nodes: Array,
    at: Array,
    axis: int = -1,
    period: Any = None,
    *,
    out: Array | None = None,
    **options: Unpack[Options],
) -> Array:
    """Reads every line along `axis`, whose samples lie at `nodes`, at the points `at`.

    `nodes` and `at` are each 1-D, or have the data's rank and broadcast over the other axes. Both
    may be datetime64 or timedelta64. Points outside get the fill value unless a boundary is named.

    Args:
        data: The lines.
        nodes: Where each sample lies. Each line may rise or fall. Shared nodes that do neither are
            an error; a line's own make it NaN.
        at: Where to read, in any order. With a scalar, the result lacks the axis.
        axis: The axis that the lines run along.
        period: Makes the axis repeat after this distance.
        out: An array to write the result to. It may overlap the input.
        **options: The method, the boundary and the rest of `Options`.

    >>> interp([[0.0, 10, 20], [0, 10, 20]], [[0, 1, 2], [8, 4, 0]], [0.5, 3])
    array([[ 5.  ,   nan],
           [18.75, 12.5 ]])
    """
    return _run(data, out, *settled(False, nodes, at, axis, period, options))


@uncompiled
def rebin(
    data: Array,
    edges: Array,
    new_edges: Array,
    axis: int = -1,
    period: Any = None,
    *,
    out: Array | None = None,
    **options: Unpack[Options],
) -> Array:
    """Takes means over the cells between `edges` to means over those between `new_edges`.

    Cells are weighted by how much of them is covered, so the integral is kept. A new cell that is
    not wholly covered gets the fill value. With `nodata`, a mean is over the valid cells, and needs
    the share `min_valid` of them.

    Args:
        data: The means over the old cells.
        edges: One more than there are cells, given as the nodes of `interp` are. With a `period`,
            the last may be left out.
        new_edges: The same for the result.
        axis: The axis that the cells lie along.
        period: Makes the axis repeat after this distance.
        out: An array to write the result to. It may overlap the input.
        **options: `fill`, `nodata`, `min_valid` and `dtype`, as in `Options`.

    >>> rebin([1.0, 2, 6], [0, 1, 2, 3], [0, 1.5, 3, 4])
    array([1.33333333, 4.66666667,        nan])
    """
    return _run(data, out, *settled(True, edges, new_edges, axis, period, options))
