"""`sample`, `splat`, `affine` and `perspective`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gridlerp import _core
from gridlerp._arrays import Array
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
    not_provided,
    shifted,
    with_sizes,
    zeros,
)
from gridlerp._operations.points import _warping
from gridlerp._options import Axes, Flags, axes_of, flag, flags, listed, shape_of


@dataclass(frozen=True, kw_only=True)
class Points(Step):
    axes: tuple[int, ...]
    batch_axes: tuple[int, ...] = ()

    # Where a new batch goes in an array that says where to read.
    batch_place = 0

    def result_shape(self, data: Shape, batch: Shape, points: Shape) -> Shape:
        own = [data[axis] for axis in self.batch_axes]
        paired = [other if size == 1 else size for size, other in zip(own, batch, strict=True)]
        sizes = with_sizes(data, self.batch_axes, paired)
        kept = [size for axis, size in enumerate(sizes) if axis not in self.axes]
        return (*kept[: min(self.axes)], *points, *kept[min(self.axes) :])

    def batched(
        self, framework: Framework, form: Form, operands: Operands, places: Places, size: int
    ) -> tuple[Array, int]:
        is_gradient = self.gives == "gradient"
        end = len(operands) - is_gradient
        is_paired = is_gradient or any(place is not None for place in places[1:end])
        moved = []
        for slot, (one, place) in enumerate(zip(operands, places, strict=True)):
            if not 0 < slot < end:
                is_shared = slot == 0 and self.gives != "adjoint"
                one = framework.in_front(one, place, 1 if is_shared else size)
            elif is_paired and type(one) is not Held:
                one = framework.in_front(one, place, size if slot == self.target else 1)
                one = framework.moveaxis(one, 0, self.batch_place)
            moved.append(one)
        batch_axes = (0,) * is_paired + shifted(self.batch_axes)
        step = replace(self, axes=shifted(self.axes), batch_axes=batch_axes)
        place = self.batch_place if is_gradient else 0
        return framework.apply(step, form.batched(size, place), *moved), place


def with_orders(
    framework: Framework, steps: list[Step], form: Form, operands: Operands, speeds: list[Array]
) -> Array:
    """`along`, from a step for the derivative along each axis and the speed of each value there."""
    total = None
    for step, speed in zip(steps, speeds, strict=True):
        own = list(operands)
        if step.gives != "result":
            slot = 0 if step.gives == "adjoint" else -1
            own[slot] = own[slot] * speed
        term = framework.apply(step, form.summed(), *own)
        term = term * speed if step.gives == "result" else term
        total = term if total is None else total + term
    return framework.cast(total, form.dtype)


def values_rank(step: Step, form: Form, operands: Operands) -> int:
    if step.gives == "result":
        return len(form.shape)
    return int(operands[0 if step.gives == "adjoint" else -1].ndim)


@dataclass(frozen=True, kw_only=True)
class Sample(Points):
    relative: bool = False
    # Of the derivative along each axis.
    orders: tuple[int, ...] = ()

    batch_place = 1

    def maker(self, data: Shape, values: Shape) -> _core.Maker:
        options, fills = self.native()
        return _core.Maker.sampling(
            options, self.axes, self.batch_axes, fills, self.relative, self.orders
        )

    def steeper(self, row: int) -> Sample:
        orders = self.orders or (0,) * len(self.axes)
        return self.derived(orders=with_sizes(orders, [row], [orders[row] + 1]))

    def spread(self, framework: Framework, row: Array, rank: int) -> Array:
        """A number for each point, in a shape that broadcasts to the values'."""
        count, first = row.ndim - len(self.batch_axes), min(self.axes)
        places = [
            axis if axis < first else axis + count - sum(other < axis for other in self.axes)
            for axis in self.batch_axes
        ]
        row = row.reshape((*row.shape, *(1,) * (rank - row.ndim)))
        places += range(first, first + count)
        return framework.moveaxis(row, tuple(range(len(places))), tuple(places))

    def along(
        self, framework: Framework, form: Form, operands: Operands, slot: int, direction: Array
    ) -> Array:
        rows, rank = range(len(self.axes)), values_rank(self, form, operands)
        speeds = [self.spread(framework, direction[row], rank) for row in rows]
        return with_orders(framework, [self.steeper(row) for row in rows], form, operands, speeds)


@dataclass(frozen=True, kw_only=True)
class Warp(Points):
    """It reads by a matrix and an offset, or by a homography alone.

    An array has an axis for each of `batch_axes`, and what is held has none.
    """

    columns: int
    antialias: tuple[bool, ...]

    def places(self) -> tuple[int, ...]:
        """The axis of the values for each column."""
        first = min(self.axes)
        is_square = self.columns == len(self.axes)
        return self.axes if is_square else tuple(range(first, first + self.columns))

    def maker(self, data: Shape, values: Shape) -> _core.Maker:
        options, fills = self.native()
        sizes = tuple([values[axis] for axis in self.places()])
        return _core.Maker.warping(
            options, self.axes, self.batch_axes, fills, sizes, self.antialias
        )

    def _whole(self, framework: Framework, matrix: Array, offset: Array | None = None) -> Array:
        """With the offset as its last column, and with its rows in front."""
        xp, rows = framework.xp, len(self.axes)
        if offset is not None and matrix.shape[-1] > self.columns:
            matrix = matrix[..., :rows, :]
        elif offset is not None:
            batch = xp.broadcast_shapes(matrix.shape[:-2], offset.shape[:-1])
            parts = (matrix, self.columns), (offset[..., None], 1)
            matrix = xp.concatenate(
                [xp.broadcast_to(part, (*batch, rows, width)) for part, width in parts], -1
            )
        return framework.moveaxis(matrix, -2, 0)

    def along(
        self, framework: Framework, form: Form, operands: Operands, slot: int, direction: Array
    ) -> Array:
        """By way of each point's coordinates."""
        if any(self.antialias):
            raise not_provided("in a matrix with antialias", "detach it, or resize first")
        xp, fine, rows = framework.xp, framework.finest(), len(self.axes)
        first, *where = operands
        last = [where.pop()] if self.gives == "gradient" else []
        values = form if self.gives == "result" else (last or [first])[0]
        places, together = self.places(), tuple(min(self.axes) + i for i in range(self.columns))
        indices = [
            framework.indices(values.shape[axis], fine).reshape((-1, *(1,) * later))
            for axis, later in zip(places, reversed(range(self.columns)), strict=True)
        ]

        def at_points(*parts: Array) -> Array:
            whole = self._whole(framework, *(framework.cast(part, fine) for part in parts))
            spread = (None,) * self.columns
            terms = (whole[(..., column, *spread)] * one for column, one in enumerate(indices))
            return sum(terms, whole[(..., -1, *spread)])

        where = [framework.array(one, "matrix") for one in where]
        points = at_points(*where)
        speeds = at_points(
            *(direction if at == slot else xp.zeros_like(one) for at, one in enumerate(where, 1))
        )
        if is_projective := len(where) == 1:
            # The points behind a homography stay where they are, and have no derivative.
            is_seen = points[rows] > 0
            scale = xp.where(is_seen, 1 / xp.where(is_seen, points[rows], 1), 0)
            points, growth = points[:rows] * scale, speeds[rows] * scale
            speeds = speeds[:rows] * scale - points * growth
        shared = {name: getattr(self, name) for name in ("options", "gives", "is_linear")}
        twin = Sample(**shared, axes=self.axes, batch_axes=self.batch_axes, target=1).derived()
        if self.gives == "result":
            order = [axis for axis in range(len(form.shape)) if axis not in places]
            order[together[0] : together[0]] = places
            own = Form(tuple(form.shape[axis] for axis in order), form.dtype)
            change = twin.along(framework, own, (first, points), 1, speeds)
            return framework.moveaxis(change, together, places)
        values = framework.moveaxis(values, places, together)
        if self.gives == "adjoint":
            return twin.along(framework, form, (values, points), 1, speeds)
        own, arrays = Form(tuple(points.shape), fine), (first, points, values)
        change = twin.along(framework, own, arrays, 1, speeds)
        if is_projective:
            slopes = framework.apply(twin.derived(), own, *arrays) * scale
            change = change * scale - slopes * growth
            below = -xp.sum(change * points + slopes * speeds, (0,))
            change = xp.concatenate([change, below[None]], 0)
        return self._gathered(framework, form, change, indices)

    def _gathered(
        self, framework: Framework, form: Form, at_points: Array, indices: list[Array]
    ) -> Array:
        """A gradient in each point's coordinates as one in the target."""
        xp, over = framework.xp, tuple(range(-self.columns, 0))
        sums = [xp.sum(at_points * factor, over) for factor in (*indices, 1)]
        whole = framework.moveaxis(xp.stack(sums, -1), 0, -2)
        if self.target == 2:
            whole = whole[..., -1]
        else:
            whole = xp.concatenate([whole, 0 * whole[..., :1, :]], -2)
            whole = whole[..., : form.shape[-2], : form.shape[-1]]
        return framework.cast(framework.sum_to(whole, form.shape), form.dtype)


def _addressed(axes: Any, batch_axes: Any, rank: int, rows: int) -> dict[str, tuple[int, ...]]:
    """For axes that have been checked."""
    paired = counted(batch_axes, rank)
    usual = [axis for axis in range(rank) if axis not in paired][:rows]
    return {"axes": counted(axes or usual, rank), "batch_axes": paired}


@_core.memoized
def _sampling(
    options: Any, axes: Axes, batch_axes: Axes, relative: bool, data: Shape, points: Shape
) -> Sample:
    named, paired = tuple(axes_of(axes)), tuple(axes_of(batch_axes, "batch_axes"))
    step = Sample(
        options=as_text(options), axes=named, batch_axes=paired, relative=flag(relative, "relative")
    )
    job = _core.Job(step.maker(data, ()), "result", [None, None])
    job.check([zeros("float32", data), zeros("float32", points)], data)
    return replace(step, **_addressed(named, paired, len(data), points[0]))  # type: ignore[arg-type]


def sample(
    framework: Framework,
    data: Array,
    coordinates: Array,
    axes: Axes = None,
    batch_axes: Axes = None,
    relative: bool = False,
    *,
    out: None = None,
    **options: Any,
) -> Array:
    data = framework.data(data, out)
    points = framework.array(coordinates, "coordinates")
    known = framework.known(data.shape), framework.known(points.shape)
    return read(framework, _sampling(options, axes, batch_axes, relative, *known), data, points)


def read(framework: Framework, step: Sample, data: Array, points: Array) -> Array:
    dtype = framework.checked(step, data.shape, (), data, points)
    end = 1 + len(step.batch_axes)
    shape = step.result_shape(data.shape, points.shape[1:end], points.shape[end:])
    return framework.result(step, shape, dtype, data, points)


def sizes_of(framework: Framework, shape: Any) -> tuple[Shape, tuple[int, ...]]:
    """With any symbols, and with examples in their place."""
    sizes = tuple(listed(shape, "shape"))
    known = shape_of(examples := framework.known(sizes), "shape")
    triples = zip(sizes, examples, known, strict=True)
    return tuple([whole if size is example else size for size, example, whole in triples]), known


def splat(
    framework: Framework,
    values: Array,
    coordinates: Array,
    shape: Any,
    axes: Axes = None,
    batch_axes: Axes = None,
    relative: bool = False,
    *,
    out: None = None,
    **options: Any,
) -> Array:
    values = framework.data(values, out, "values")
    points = framework.array(coordinates, "coordinates")
    sizes, known = sizes_of(framework, shape)
    step = _sampling(options, axes, batch_axes, relative, known, framework.known(points.shape))
    return framework.transposed(step, sizes, step.option("dtype"), values, points)


def _rows_of(matrix: Any, data: Shape, room: int, columns: int) -> int:
    """How many axes a matrix addresses, if they are not named."""
    rows, width = matrix.shape[-2:]
    if rows > room:
        return int(rows - 1)
    has_offset = width == columns + 1
    may_mix_channels = not columns and rows == width == room and data[-1] <= 4
    if rows == 1 or not (may_mix_channels or (columns and has_offset)):
        return int(rows)
    if type(matrix) is not Held:
        raise ValueError(
            f"matrix is {rows}x{width} and is traced, so its numbers cannot tell whether it is "
            f"homogeneous; give axes, as the first {rows - 1} or the first {rows}"
        )
    is_homogeneous = has_offset and matrix.numbers()[-1].tolist() == [0] * (width - 1) + [1]
    return int(rows - is_homogeneous)


def _warp(
    framework: Framework,
    data: Array,
    where: list[Any],
    shape: Any,
    axes: Axes,
    batch_axes: Axes,
    antialias: Flags,
    options: Any,
) -> Array:
    sizes, known = ((), None) if shape is None else sizes_of(framework, shape)
    named, paired = axes_of(axes), axes_of(batch_axes, "batch_axes")
    data_shape, matrix = framework.known(data.shape), where[0]
    if matrix.ndim >= 2 and not named:
        room = data.ndim - len(paired)
        rows = matrix.shape[-2] - 1
        rows = rows if len(where) == 1 else _rows_of(matrix, data_shape, room, len(sizes))
        if type(matrix) is not Held and 0 < rows <= room:
            named = list(_addressed((), paired, data.ndim, rows)["axes"])
    else:
        rows = len(named) or (matrix.shape or (0,))[0]
    # Zeros stand in for the numbers that are not known yet.
    numbers = [
        one.numbers() if type(one) is Held else np.zeros(framework.known(one.shape))
        for one in where
    ]
    warping = _warping(
        *[*numbers, None][:2], options, named or None, known, batch_axes, False, antialias
    )
    _, dtype = warping.form(zeros(framework.dtype(data), data_shape))
    addressed = _addressed(named, paired, data.ndim, rows)
    sizes = sizes or tuple([data.shape[axis] for axis in addressed["axes"]])
    step = Warp(
        **addressed,  # type: ignore[arg-type]
        options=as_text(options),
        columns=len(sizes),
        antialias=tuple(flags(antialias, "antialias")),
    )
    if matrix.ndim == 1 and type(matrix) is Held:
        where[0] = Held.of(np.diag(matrix.numbers()), "matrix")
    elif matrix.ndim == 1:
        where[0] = framework.xp.diag(matrix)
    if where[0].shape[-1] > step.columns and framework.has(where[1:]):
        raise ValueError("matrix has an offset in its last column, so offset cannot be given too")
    batch: Shape = (1,) * len(paired)
    for slot, (one, own_axes) in enumerate(zip(where, (2, 1), strict=False)):
        if type(one) is not Held:
            one = where[slot] = one.reshape(
                (*(1,) * (len(paired) + own_axes - one.ndim), *one.shape)
            )
            batch = framework.xp.broadcast_shapes(batch, one.shape[:-own_axes])
        elif one.ndim < own_axes:
            where[slot] = one._replace(shape=(1,))
    result = list(step.result_shape(data.shape, batch, ()))
    for axis, column in sorted(zip(step.places(), range(step.columns), strict=True)):
        result.insert(axis, sizes[column])
    return framework.result(step, tuple(result), dtype, data, *where)


def affine(
    framework: Framework,
    data: Array,
    matrix: Array,
    offset: Array = 0,
    shape: Any = None,
    axes: Axes = None,
    batch_axes: Axes = None,
    antialias: Flags = False,
    *,
    out: None = None,
    **options: Any,
) -> Array:
    data = framework.data(data, out)
    where = [framework.numbers(matrix, "matrix", 2), framework.numbers(offset, "offset", 1)]
    return _warp(framework, data, where, shape, axes, batch_axes, antialias, options)


def perspective(
    framework: Framework,
    data: Array,
    matrix: Array,
    shape: Any = None,
    axes: Axes = None,
    batch_axes: Axes = None,
    *,
    out: None = None,
    **options: Any,
) -> Array:
    data = framework.data(data, out)
    where = [framework.numbers(matrix, "matrix", 2)]
    return _warp(framework, data, where, shape, axes, batch_axes, False, options)
