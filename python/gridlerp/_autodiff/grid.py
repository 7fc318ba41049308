"""A `Grid`, whose data is either its own or an array that is traced."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gridlerp import _core
from gridlerp._arrays import Array, outline
from gridlerp._autodiff import points
from gridlerp._autodiff.nodes import located
from gridlerp._autodiff.points import Sample
from gridlerp._autodiff.step import (
    Form,
    Framework,
    Held,
    Operands,
    Places,
    Shape,
    Step,
    as_text,
    counted,
)
from gridlerp._libraries.base import Traced
from gridlerp._operations.grid import Grid, _node_lists, _pairs
from gridlerp._options import Axes, axes_of, listed, methods_of, periods_of
from gridlerp._times import Calendar


class Placement(NamedTuple):
    """Where a grid's samples are. Each axis has all its nodes, or the two at its ends."""

    axes: tuple[int, ...]
    nodes: list[NDArray[Any]]
    periods: list[float | None]
    options: Any
    calendar: Calendar | None


def _placement(
    shape: Shape,
    extent: Any = None,
    nodes: Any = None,
    *,
    axes: Axes = None,
    period: Any = None,
    max_extra_bytes: int | None = None,
    **options: Any,
) -> Placement:
    """From the arguments of a `Grid`, which could not be made without copying the data."""
    if calendar := Calendar.of(extent, nodes, period):
        extent, nodes, period = calendar.counted_placement()
    ends, lists = _pairs(extent), _node_lists(nodes)
    if ends and lists:
        raise ValueError("give extent or nodes, not both")
    named = axes_of(axes) or list(range(len(ends or lists or shape)))
    if len(named) != len(ends or lists or named) or not all(
        -len(shape) <= a < len(shape) for a in named
    ):
        raise ValueError(
            f"the grid is placed along {len(ends or lists or named)} axes, which does not fit the "
            f"axes {named} of data with shape {tuple(shape)}"
        )
    for axis, along in zip(named, lists, strict=False):
        if along.shape != (shape[axis],):
            raise ValueError(
                f"nodes has shape {along.shape} for axis {axis}, which has {shape[axis]} samples"
            )
    placed = ends or lists or [np.array([0, int(shape[axis]) - 1]) for axis in named]
    return Placement(counted(named, len(shape)), placed, periods_of(period), options, calendar)


def _for_each(given: Any, count: int, name: str) -> Sequence[Any]:
    items = listed(given, name)
    if len(items) not in (1, count):
        raise ValueError(f"{name} has {len(items)} values, but the grid has {count} axes")
    return items if len(items) == count else [items[0]] * count


class Indexed:
    """Points in a grid's units, as the coordinates that `sample` would read its data at."""

    def __init__(
        self, framework: Framework, placement: Placement, data: Array, coordinates: Array
    ) -> None:
        self.framework, self.data = framework, data
        axes, placed, given_periods, options, _ = placement
        if coordinates.shape[:1] != (len(axes),):
            raise ValueError(
                f"coordinates has shape {tuple(coordinates.shape)}, but needs a row for each of "
                f"the grid's {len(axes)} axes"
            )
        named = "fill" if options.get("boundary") is None else options["boundary"]
        periods = _for_each(given_periods or [None], len(axes), "period")
        methods = _for_each(methods_of(options), len(axes), "method")
        boundaries = [
            name if period is None else "periodic"
            for name, period in zip(_for_each(named, len(axes), "boundary"), periods, strict=True)
        ]
        self.step = Sample(options=as_text(options | {"boundary": boundaries}), axes=axes)
        rows = [
            located(framework, Held.of(nodes, "nodes"), row.reshape(-1), 0, data.shape[axis], *how)
            for nodes, row, axis, *how in zip(
                placed, coordinates, axes, periods, methods, boundaries, strict=True
            )
        ]
        self.points, self.slopes = (
            framework.xp.stack(part).reshape(coordinates.shape) for part in zip(*rows, strict=True)
        )

    def values(self) -> Array:
        return points.read(self.framework, self.step, self.data, self.points)

    def in_units(self, row: int, derivative: Array, dtype: str) -> Array:
        slope = self.step.spread(self.framework, self.slopes[row], derivative.ndim)
        return self.framework.cast(derivative * slope, dtype)


def _axes_of(grid: Grid) -> tuple[int, ...]:
    return counted(grid._axes or range(grid._grid.rank), len(grid._form[0]))


@dataclass(frozen=True, kw_only=True)
class Read(Step):
    """The values of a grid that has its own data. The coordinates are its one operand."""

    plan: Grid

    def maker(self, data: Shape, values: Shape) -> _core.Maker:
        return _core.Maker.planned(self.plan._grid)

    def batched(
        self, framework: Framework, form: Form, operands: Operands, places: Places, size: int
    ) -> tuple[Array, int]:
        place = min(_axes_of(self.plan)) + isinstance(self, Slopes)
        coordinates = framework.moveaxis(operands[0], places[0], 1)
        return framework.apply(
            self, Form(form.batched(size, place).shape, form.dtype), coordinates
        ), place

    def is_linear_in(self, slot: int, count: int) -> bool:
        return False

    def _spread(self, framework: Framework, rows: Array, rank: int) -> Array:
        """In a shape that broadcasts to the gradient's."""
        before = (1,) * min(_axes_of(self.plan))
        after = (1,) * (rank - len(before) - rows.ndim)
        return rows.reshape((rows.shape[0], *before, *rows.shape[1:], *after))

    def _slopes(self, framework: Framework, coordinates: Array) -> Array:
        """With 0 for NaN where the value is a fill or is missing, since that stays as it is."""
        slopes = _read(framework, Slopes(plan=self.plan), coordinates)
        return framework.xp.where(framework.xp.isnan(slopes), 0, slopes)

    def tangent(
        self, framework: Framework, form: Form, operands: Operands, slot: int, change: Array
    ) -> Array:
        slopes = self._slopes(framework, operands[0])
        terms = slopes * self._spread(framework, change, slopes.ndim)
        return framework.cast(framework.xp.sum(terms, (0,)), form.dtype)

    def cotangent(
        self, framework: Framework, form: Form, operands: Operands, slot: int, weights: Array
    ) -> Array:
        xp = framework.xp
        terms = xp.real(xp.conj(weights) * self._slopes(framework, operands[0]))
        shape = self._spread(framework, operands[0], terms.ndim).shape
        return framework.cast(framework.sum_to(terms, shape), form.dtype).reshape(form.shape)


@dataclass(frozen=True, kw_only=True)
class Slopes(Read):
    """Its gradient."""

    def maker(self, data: Shape, values: Shape) -> _core.Maker:
        return _core.Maker.planned(_core.Gradient(self.plan._grid, False))

    def _indexed(self, framework: Framework, coordinates: Array) -> Indexed:
        data = np.empty(*self.plan._form)
        self.plan._grid.copy_data(_core.view_of(data))  # type: ignore[arg-type]
        grid = self.plan
        keywords: Any = grid._keywords | {"axes": _axes_of(grid)}
        placement = _placement(data.shape, grid._extent or None, grid._nodes or None, **keywords)
        return Indexed(framework, placement, framework.constant(data), coordinates)

    def tangent(
        self, framework: Framework, form: Form, operands: Operands, slot: int, change: Array
    ) -> Array:
        own, row_form = self._indexed(framework, operands[0]), Form(form.shape[1:], form.dtype)
        arrays, speeds = (own.data, own.points), change * own.slopes
        rows = [
            own.step.steeper(row).along(framework, row_form, arrays, 1, speeds)
            for row in range(form.shape[0])
        ]
        return framework.xp.stack([own.in_units(*pair, form.dtype) for pair in enumerate(rows)])

    def cotangent(
        self, framework: Framework, form: Form, operands: Operands, slot: int, weights: Array
    ) -> Array:
        own, dtype = self._indexed(framework, operands[0]), framework.dtype(weights)
        arrays, in_points = (own.data, own.points), framework.form_of(own.points)
        total = sum(
            own.step.steeper(row).cotangent(
                framework, in_points, arrays, 1, own.in_units(row, weights[row], dtype)
            )
            for row in range(form.shape[0])
        )
        return framework.cast(total * own.slopes, form.dtype)


def _read(framework: Framework, step: Read, coordinates: Array) -> Array:
    grid, is_gradient = step.plan, isinstance(step, Slopes)
    operation = _core.Gradient(grid._grid, False) if is_gradient else grid._grid
    known, dtype = operation.form(outline(framework.known(coordinates.shape)))
    first = min(_axes_of(grid)) + is_gradient
    shape = (*known[:first], *coordinates.shape[1:], *known[first + coordinates.ndim - 1 :])
    order = () if is_gradient else framework.order(grid._outline, shape)
    return framework.apply(step, Form(shape, dtype, order), coordinates)


def _of_traced(framework: Framework, out: None, data: Array, *rest: Any, **keywords: Any) -> Any:
    data = framework.data(data, out)
    return _placement(data.shape, *rest, **keywords), data


def _call(framework: Framework, grid: Grid, coordinates: Array, out: None, slopes: bool) -> Array:
    try:
        calendar, data = grid._calendar, None
    except Traced:
        assert grid._recipe is not None
        placement, data = _of_traced(framework, out, *grid._recipe[0], **grid._recipe[1])
        calendar = placement.calendar
    if calendar:
        coordinates = calendar.counted_rows(coordinates)
    if data is None:
        coordinates = framework.data(coordinates, out, "coordinates")
        return _read(framework, (Slopes if slopes else Read)(plan=grid), coordinates)
    coordinates = framework.array(coordinates, "coordinates")
    own = Indexed(framework, placement, data, coordinates)
    if not slopes:
        return own.values()
    rows = [
        points.read(framework, own.step.steeper(row), data, own.points)
        for row in range(len(coordinates))
    ]
    dtype = framework.form_of(rows[0]).summed().dtype
    return framework.xp.stack([own.in_units(*pair, dtype) for pair in enumerate(rows)])


def values(framework: Framework, grid: Grid, coordinates: Array, out: None = None) -> Array:
    return _call(framework, grid, coordinates, out, False)


def gradient(framework: Framework, grid: Grid, coordinates: Array, out: None = None) -> Array:
    return _call(framework, grid, coordinates, out, True)


def value_and_gradient(framework: Framework, grid: Grid, coordinates: Array) -> tuple[Array, Array]:
    return values(framework, grid, coordinates), gradient(framework, grid, coordinates)
