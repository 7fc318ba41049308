"""`resize`, `resample` and their plans."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np

from gridlerp import _core
from gridlerp._arrays import Array, outline
from gridlerp._autodiff.points import sizes_of, values_rank, with_orders
from gridlerp._autodiff.step import (
    Form,
    Framework,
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
from gridlerp._libraries.base import Traced
from gridlerp._operations.resample import Resampler
from gridlerp._operations.resize import Resizer, _arguments
from gridlerp._options import Axes, flags, small, whole


@dataclass(frozen=True, kw_only=True)
class Resize(Step):
    axes: tuple[int, ...]
    align: str
    antialias: tuple[bool, ...]

    def maker(self, data: Shape, values: Shape) -> _core.Maker:
        sizes = tuple([values[axis] for axis in self.axes])
        arguments = _core.ResizeArguments(
            sizes, self.plain_options(), list(self.axes), self.align, list(self.antialias)
        )
        return _core.Maker.planned(arguments.plan(outline(data), 0))

    def batched(
        self, framework: Framework, form: Form, operands: Operands, places: Places, size: int
    ) -> tuple[Array, int]:
        step, data = replace(self, axes=shifted(self.axes)), operands[0]
        return framework.apply(step, form.batched(size), framework.in_front(data, places[0], 1)), 0


@_core.memoized
def _resizing(
    sizes: Shape, axes: Axes, align: Any, antialias: Any, options: Any, dtype: str, data: Shape
) -> tuple[Resize, str]:
    given = outline(data, dtype)
    plan = _arguments(sizes, axes, align, antialias, options).plan(given, 0)
    widens = tuple(flags(antialias, "antialias"))
    step = Resize(options=as_text(options), axes=tuple(plan.axes), align=align, antialias=widens)
    return step, plan.form(given)[1]


def resize(
    framework: Framework,
    data: Array,
    shape: Any,
    axes: Axes = None,
    align: str = "centers",
    antialias: Any = True,
    *,
    out: None = None,
    **options: Any,
) -> Array:
    data = framework.data(data, out)
    sizes, known = sizes_of(framework, shape)
    given = framework.dtype(data), framework.known(data.shape)
    step, dtype = _resizing(known, axes, align, antialias, options, *given)
    return framework.result(step, with_sizes(data.shape, step.axes, sizes), dtype, data)


def _step_of(plan: Resizer) -> Resize:
    options = dict(plan._arguments)
    data = options.pop("data_shape")
    how = [options.pop(name) for name in ("shape", "axes", "align", "antialias")]
    return _resizing(*how, options, "float32", data)[0]  # type: ignore[call-arg]


def call_resizer(framework: Framework, plan: Resizer, data: Array, out: None = None) -> Array:
    data, step = framework.data(data, out), _step_of(plan)
    _, dtype = plan._plan.form(outline(framework.known(data.shape), framework.dtype(data)))
    shape = with_sizes(data.shape, step.axes, plan._arguments["shape"])
    return framework.result(step, shape, dtype, data)


def resizer_adjoint(framework: Framework, plan: Resizer, values: Array, out: None = None) -> Array:
    values = framework.data(values, out, "values")
    return framework.transposed(_step_of(plan), plan._data_shape(values.shape), None, values)


@dataclass(frozen=True, kw_only=True)
class Lines(Step):
    """An array that says where to read is flat, or is laid out as the data is and broadcasts.

    The second takes three axes or more, or lines along the last.
    """

    axis: int

    def spread(self, array: Array, rank: int) -> Array:
        if array.ndim == rank:
            return array
        return array.reshape(with_sizes((1,) * rank, [self.axis], array.shape))

    def batched(
        self, framework: Framework, form: Form, operands: Operands, places: Places, size: int
    ) -> tuple[Array, int]:
        is_gradient = self.gives == "gradient"
        end, rank = len(operands) - is_gradient, operands[0].ndim - (places[0] is not None)
        moved = []
        for slot, (one, place) in enumerate(zip(operands, places, strict=True)):
            is_target = is_gradient and slot == self.target
            if not 0 < slot < end:
                one = framework.in_front(one, place, size)
            elif is_target or place is not None or one.ndim > 1:
                one = framework.in_front(one, place, size if is_target else 1)
                if one.ndim == 2:
                    one = one.reshape(with_sizes((1,) * (rank + 1), [0, self.axis + 1], one.shape))
            moved.append(one)
        step, batched = replace(self, axis=self.axis + 1), form.batched(size)
        if not is_gradient:
            return framework.apply(step, batched, *moved), 0
        laid_out = Form(tuple(moved[self.target].shape), form.dtype)
        return framework.apply(step, laid_out, *moved).reshape(batched.shape), 0


@dataclass(frozen=True, kw_only=True)
class Resample(Lines):
    # Of the derivative.
    order: int = 0

    def maker(self, data: Shape, values: Shape) -> _core.Maker:
        return _core.Maker.remapping(self.plain_options(), self.axis, self.order)

    def along(
        self, framework: Framework, form: Form, operands: Operands, slot: int, direction: Array
    ) -> Array:
        speed = self.spread(direction, values_rank(self, form, operands))
        return with_orders(framework, [self.derived(order=self.order + 1)], form, operands, [speed])


def _laid_out(framework: Framework, maps: Array, data: Shape, axis: int) -> Array:
    """Rows that the lines take in turn, as a map for each line."""
    others = (*data[:axis], *data[axis + 1 :])
    if maps.shape[0] == 1:
        others = (1,) * len(others)
    elif maps.shape[0] != prod(others):
        maps = maps[framework.indices(prod(others), "int32") % maps.shape[0]]
    return framework.moveaxis(maps.reshape((*others, maps.shape[1])), -1, axis)


def _refuse_device(device: object) -> None:
    if device is not None:
        raise TypeError("device cannot be used with a traced array; put the array there instead")


def resample(
    framework: Framework,
    data: Array,
    positions: Array,
    axis: int = -1,
    length: int | None = None,
    *,
    out: None = None,
    device: object = None,
    **options: Any,
) -> Array:
    _refuse_device(device)
    data, maps = framework.data(data, out), framework.numbers(positions, "positions", 1)
    axis, length = small(axis, "axis"), None if length is None else whole(length, "length")
    given = zeros("float32", framework.known(maps.shape))
    step = Resample(options=as_text(options), axis=axis)
    remapping = _core.Remapping(given, step.plain_options(), axis, length, None)
    _, dtype = remapping.form(outline(framework.known(data.shape), framework.dtype(data)))
    axis %= data.ndim
    is_flat = data.ndim == 1 and length is not None and length != data.shape[0]
    if is_flat:
        data, axis = data.reshape((-1, length)), 1
    if maps.ndim == 2:
        maps = _laid_out(framework, maps, data.shape, axis)
    # Two axes of positions would be taken for rows.
    is_widened = maps.ndim == 2 and axis == 0
    if is_widened:
        data, maps, axis = data[None], maps[None], 1
    count = maps.shape[0 if maps.ndim == 1 else axis]
    step = replace(step, axis=axis)
    result = framework.result(step, with_sizes(data.shape, [axis], [count]), dtype, data, maps)
    return result.reshape(-1) if is_flat else result[0] if is_widened else result


@dataclass(frozen=True, kw_only=True)
class Planned(Step):
    """A call of a `Resampler`, with its own maps or with others as an operand."""

    plan: Resampler
    axis: int
    first_line: int

    def maker(self, data: Shape, values: Shape) -> _core.Maker:
        plan = self.plan
        if self.is_linear and self.gives != "adjoint":
            plan = _linear(plan)
        return _core.Maker.resampling(plan._plan, self.axis, self.first_line)

    def batched(
        self, framework: Framework, form: Form, operands: Operands, places: Places, size: int
    ) -> tuple[Array, int]:
        plan = self.plan
        # Otherwise a line's result depends on its number, or on the other lines.
        are_alike = plan._maps == 1 and len(operands) == 1 and not plan._takes_mean
        if not are_alike or operands[0].ndim == 2:
            return framework.one_by_one(self, form, operands, places)
        step, data = replace(self, axis=self.axis + 1), operands[0]
        return framework.apply(step, form.batched(size), framework.in_front(data, places[0], 1)), 0

    def along(
        self, framework: Framework, form: Form, operands: Operands, slot: int, direction: Array
    ) -> Array:
        raise not_provided(
            "in the positions of a plan with fused steps, but for the first in reverse mode",
            "use resample, and do the other steps apart",
        )


def _linear(plan: Resampler) -> Resampler:
    if "_linear" not in vars(plan):
        background = "mean" if plan._takes_mean else None
        vars(plan)["_linear"] = plan._changed(subtract=background, fill=0, dtype=None)
    return plan._linear  # type: ignore[no-any-return]


_STAGES = ("subtract", "multiply", "pad_to", "raw")


def _options_of(plan: Resampler) -> dict[str, Any]:
    return {name: value for name, value in plan._keywords.items() if name not in _STAGES}


def _with_maps(framework: Framework, plan: Resampler, first_line: int) -> tuple[Resampler, Any]:
    """A plan that was made of traced positions, as an ordinary one and positions for a call."""

    def parts(positions: Array, *arguments: Any, **keywords: Any) -> tuple[Resampler, Array]:
        maps = framework.array(positions, "positions")
        made = Resampler.__new__(Resampler)
        made._make(np.zeros(maps.shape), *arguments, **keywords)
        if maps.ndim == 1:
            return made, maps
        if first_line:
            raise ValueError("first_line cannot be used with a plan of traced maps; roll the maps")
        return made, maps.reshape((-1, maps.shape[-1]))

    try:
        plan._plan  # noqa: B018
    except Traced:
        assert plan._recipe is not None
        return parts(*plan._recipe[0], **plan._recipe[1])
    return plan, None


def _has_stages(plan: Resampler) -> bool:
    return bool(plan._tables) or any(plan._keywords.get(name) is not None for name in _STAGES)


def _planned(
    framework: Framework, plan: Resampler, axis: int, first_line: int, rank: int, positions: Array
) -> tuple[Planned, list[Any]]:
    step = Planned(
        options=as_text(_options_of(plan)),
        plan=plan,
        axis=counted([axis], rank)[0],
        first_line=first_line,
    )
    return step, [] if positions is None else [framework.numbers(positions, "positions", 1)]


def call_resampler(
    framework: Framework,
    plan: Resampler,
    data: Array,
    axis: int = -1,
    out: None = None,
    first_line: int = 0,
    *,
    positions: Array = None,
    device: object = None,
) -> Array:
    _refuse_device(device)
    data = framework.data(data, out)
    axis, first_line = small(axis, "axis"), whole(first_line, "first_line")
    plan, own = _with_maps(framework, plan, first_line)
    positions = own if positions is None else positions
    given = outline(framework.known(data.shape), framework.dtype(data))
    known, dtype = plan._resampling(axis).form(given)
    if positions is not None and not _has_stages(plan):
        return resample(framework, data, positions, axis, plan.length, **_options_of(plan))
    step, where = _planned(framework, plan, axis, first_line, data.ndim, positions)
    shape = with_sizes(data.shape, [step.axis], [known[axis]])
    return framework.result(step, shape, dtype, data, *where)


def resampler_adjoint(
    framework: Framework,
    plan: Resampler,
    values: Array,
    axis: int = -1,
    out: None = None,
    first_line: int = 0,
    *,
    positions: Array = None,
) -> Array:
    values = framework.data(values, out, "values")
    axis, first_line = small(axis, "axis"), whole(first_line, "first_line")
    plan, own = _with_maps(framework, plan, first_line)
    positions = own if positions is None else positions
    known, dtype = plan._adjoint_form(framework.known(values.shape), framework.dtype(values), axis)
    step, where = _planned(framework, plan, axis, first_line, values.ndim, positions)
    shape = with_sizes(values.shape, [step.axis], [known[axis]])
    return framework.transposed(step, shape, dtype, values, *where)
