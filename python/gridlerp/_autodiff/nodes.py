"""`interp` and `rebin`. Derivatives in physical units go by way of positions among the samples."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridlerp import _core
from gridlerp._arrays import Array, on_host, outline
from gridlerp._autodiff.lines import Lines, Resample
from gridlerp._autodiff.step import (
    LINEAR_METHODS,
    Form,
    Framework,
    Held,
    Operands,
    Shape,
    as_text,
    not_provided,
    with_sizes,
    zeros,
)
from gridlerp._libraries.base import Traced
from gridlerp._operations.interp import settled

# They read only the two nodes around a point, so the spacing of the others plays no part.
_LOCAL_METHODS = ("nearest", "linear")
_REPEATING = ("mirror", "symmetric", "periodic")


def _closed(nodes: NDArray[Any], period: float) -> NDArray[Any]:
    """With a last node that is a period past the first, to within rounding."""
    step = period if nodes[-1] >= nodes[0] else -period
    slack = 4 * np.finfo(np.result_type(nodes.dtype, "f2")).eps * max(abs(nodes).max(), period)
    if nodes.dtype.kind != "f":
        slack, step = 0, int(step) if step == int(step) else step
    if abs(float(nodes[-1] - nodes[0]) - step) <= slack:
        return nodes
    return np.append(nodes, nodes[0].item() + step)


def _are_even(nodes: NDArray[Any]) -> bool:
    line = np.linspace(float(nodes[0]), float(nodes[-1]), len(nodes))
    epsilon = np.finfo(nodes.dtype if nodes.dtype.kind == "f" else float).eps
    return bool(abs(nodes - line).max() <= 4 * epsilon * abs(line).max())


def _check_locatable(nodes: Any, period: float | None, method: str) -> None:
    if method not in LINEAR_METHODS:
        raise not_provided(f"of '{method}' here", "use a method that is linear in the data")
    if type(nodes) is not Held and (period is not None or method not in _LOCAL_METHODS):
        what = "with a period" if method in _LOCAL_METHODS else f"of '{method}'"
        raise not_provided(f"{what} among nodes that are traced or not shared", "pass one list")


def located(
    framework: Framework,
    nodes: Any,
    at: Array,
    axis: int,
    count: int,
    period: float | None,
    method: str,
    boundary: str,
) -> tuple[Array, Array]:
    """The positions of `at` among `count` samples, and how many samples each unit is there.

    The positions are differentiable in `at`. Two nodes may stand for the ends of even ones.
    """
    xp, fine = framework.xp, framework.finest()
    _check_locatable(nodes, period, method)
    if count < 2:
        raise not_provided("among the nodes of an axis with one sample", "drop that axis")
    last = count - 1
    if type(nodes) is Held:
        numbers = nodes.numbers()
        if period is not None:
            numbers = (
                numbers if len(numbers) == count else np.linspace(numbers[0], numbers[1], count)
            )
            numbers = _closed(numbers, period)
            last = len(numbers) - 1
            if last < count and method not in _LOCAL_METHODS:
                raise not_provided(f"of '{method}' with a repeated end node", "leave that one out")
        if method not in _LOCAL_METHODS and not _are_even(numbers):
            raise not_provided(f"of '{method}' among uneven nodes here", "use 'linear'")
        if period is None and boundary in _REPEATING and not _are_even(numbers):
            raise ValueError(f"boundary '{boundary}' needs evenly spaced nodes; use another")
        nodes = Held.of(numbers, "nodes")
        widths = np.diff(numbers.astype(np.int64 if numbers.dtype.kind in "iu" else float))
        widths = framework.constant((widths * ((len(numbers) - 1) / last)).astype(fine))
    else:
        widths = framework.cast(
            xp.diff(framework.detached(nodes), 1, axis if nodes.ndim > 1 else 0), fine
        )
    step = Interp(
        options=as_text(
            {"boundary": "fill", "fill": -1} if boundary == "fill" else {"boundary": "extrapolate"}
        ),
        axis=axis if max(nodes.ndim, at.ndim) > 1 else 0,
        period=period,
    )
    rank, fixed = max(nodes.ndim, at.ndim), framework.detached(at)
    length = nodes.shape[step.axis if nodes.ndim > 1 else 0]
    widths, points = step.spread(widths, rank), step.spread(at, rank)
    lines = xp.broadcast_shapes(
        *(with_sizes(one.shape, [step.axis], [1]) for one in (widths, points))
    )
    ramp = framework.constant(np.linspace(0, last, length, dtype="f4" if last < 2**24 else "f8"))
    ramp = xp.broadcast_to(step.spread(ramp, rank), with_sizes(lines, [step.axis], [length]))
    form = Form(with_sizes(lines, [step.axis], [points.shape[step.axis]]), fine)
    held = nodes if type(nodes) is Held else framework.detached(nodes)
    positions = framework.apply(step, form, ramp, held, fixed)
    cells = xp.clip(xp.floor(xp.nan_to_num(positions)), 0, length - 2)
    widths = xp.broadcast_to(widths, with_sizes(lines, [step.axis], [length - 1]))
    slopes = xp.nan_to_num(1 / framework.take(widths, cells, step.axis))
    if "float" not in framework.dtype(at, "at"):
        return positions, slopes
    moved = step.spread(xp.where(xp.isfinite(fixed), at - fixed, 0), rank)
    return positions + moved * slopes, slopes


@dataclass(frozen=True, kw_only=True)
class Rebin(Lines):
    period: float | None

    def maker(self, data: Shape, values: Shape) -> _core.Maker:
        return _core.Maker.rebinning(self.plain_options(), self.axis, self.period)

    def cotangent(
        self, framework: Framework, form: Form, operands: Operands, slot: int, weights: Array
    ) -> Array:
        if slot:
            raise not_provided("in edges", "detach them")
        return super().cotangent(framework, form, operands, slot, weights)


@dataclass(frozen=True, kw_only=True)
class Interp(Lines):
    period: float | None

    def maker(self, data: Shape, values: Shape) -> _core.Maker:
        return _core.Maker.interpolation(self.plain_options(), self.axis, self.period)

    def _in_positions(
        self, framework: Framework, operands: Operands, slot: int, count: int
    ) -> tuple[Resample, Array, Array]:
        if slot == 1:
            raise not_provided("in nodes", "detach them")
        boundary = np.ravel(self.option("boundary") or "fill")[0].item()
        boundary = boundary if self.period is None else "periodic"
        at, method = framework.array(operands[2], "at"), self.methods()[0]
        where = operands[1], at, self.axis, count, self.period, method, boundary
        options = as_text(self.settings() | {"boundary": boundary})
        twin = Resample(options=options, axis=self.axis, is_linear=self.is_linear)
        return twin.derived(), *located(framework, *where)

    def tangent(
        self, framework: Framework, form: Form, operands: Operands, slot: int, change: Array
    ) -> Array:
        if slot == 0:
            return super().tangent(framework, form, operands, slot, change)
        data = operands[0]
        twin, positions, slopes = self._in_positions(
            framework, operands, slot, data.shape[self.axis]
        )
        speeds = (self.spread(change, slopes.ndim) if slopes.ndim > 1 else change) * slopes
        return twin.tangent(framework, form, (data, positions), 1, speeds)

    def cotangent(
        self, framework: Framework, form: Form, operands: Operands, slot: int, weights: Array
    ) -> Array:
        count = (form if slot == 0 else operands[0]).shape[self.axis]
        twin, positions, slopes = self._in_positions(framework, operands, slot, count)
        if slot == 0:
            return twin.cotangent(framework, form, (None, positions), 0, weights)
        own = framework.form_of(positions)
        total = twin.cotangent(framework, own, (operands[0], positions), 1, weights) * slopes
        shape = self.spread(operands[2], total.ndim).shape if total.ndim > 1 else form.shape
        return framework.cast(framework.sum_to(total, shape), form.dtype).reshape(form.shape)


def _along(
    framework: Framework,
    kind: type[Interp | Rebin],
    data: Array,
    nodes: Array,
    at: Array,
    axis: int,
    period: Any,
    out: None,
    options: Any,
) -> Array:
    data = framework.data(data, out)
    along, nodes, at = settled(kind is Rebin, nodes, at, axis, period, options)
    if getattr(nodes, "ndim", 0) == 1:
        with suppress(Traced):  # Shared nodes are checked on the host anyway.
            nodes = on_host(nodes, along.names[0])
    where = [framework.numbers(*pair, 1) for pair in zip((nodes, at), along.names, strict=True)]
    operation = along.operation(*(zeros("float32", framework.known(one.shape)) for one in where))
    _, dtype = operation.form(outline(framework.known(data.shape), framework.dtype(data)))
    axis, is_scalar = along.axis % data.ndim, where[1].ndim == 0
    if is_scalar:
        where[1] = where[1]._replace(shape=(1,)) if type(where[1]) is Held else where[1][None]
    # Two axes of positions would be taken for rows.
    is_widened = axis == 0 and any(one.ndim == 2 for one in where)
    if is_widened:
        data, axis, where = data[None], 1, [one[None] if one.ndim == 2 else one for one in where]
    count = where[1].shape[axis if where[1].ndim > 1 else 0] - (kind is Rebin)
    step = kind(options=as_text(options), axis=axis, period=along.period)
    if kind is Interp and framework.wants_gradient(data, where[1]):
        # Now, torch.compile can still leave the call out of its graph.
        _check_locatable(where[0], along.period, step.methods()[0])
    result = framework.result(step, with_sizes(data.shape, [axis], [count]), dtype, data, *where)
    result = framework.xp.squeeze(result, axis) if is_scalar else result
    return result[0] if is_widened else result


def interp(
    framework: Framework,
    data: Array,
    nodes: Array,
    at: Array,
    axis: int = -1,
    period: Any = None,
    *,
    out: None = None,
    **options: Any,
) -> Array:
    return _along(framework, Interp, data, nodes, at, axis, period, out, options)


def rebin(
    framework: Framework,
    data: Array,
    edges: Array,
    new_edges: Array,
    axis: int = -1,
    period: Any = None,
    *,
    out: None = None,
    **options: Any,
) -> Array:
    return _along(framework, Rebin, data, edges, new_edges, axis, period, out, options)
