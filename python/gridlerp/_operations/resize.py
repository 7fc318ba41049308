"""A new shape."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from gridlerp import _core
from gridlerp._arrays import Array, Operand, device_number, is_lazy, outline, refuse_lazy
from gridlerp._options import (
    Axes,
    Flags,
    Options,
    axes_of,
    flags,
    native_options,
    new_shape,
    shape_of,
    word,
)
from gridlerp._pickles import reduced
from gridlerp._uncompiled import Plan, uncompiled

if TYPE_CHECKING:
    from typing_extensions import Unpack

Align: TypeAlias = Literal["centers", "corners", "origin"]


@_core.memoized
def _arguments(
    shape: int | Sequence[int], axes: Axes, align: Align, antialias: Flags, options: Options
) -> _core.ResizeArguments:
    return _core.ResizeArguments(
        new_shape(shape),
        native_options(options),
        axes_of(axes),
        word(align, "align"),
        flags(antialias, "antialias"),
    )


class Resizer(Plan):
    """`resize` as a plan, which a CUDA graph can capture and must not outlive.

    It takes arrays that match `data_shape` along the addressed axes. The other arguments are those
    of `resize`.

    >>> Resizer((3,), (5,), align="corners")([0.0, 8.0, 16.0])
    array([ 0.,  4.,  8., 12., 16.])
    """

    @uncompiled
    def __init__(
        self,
        data_shape: Sequence[int],
        shape: int | Sequence[int],
        axes: Axes = None,
        align: Align = "centers",
        antialias: Flags = True,
        **options: Unpack[Options],
    ) -> None:
        data = outline(shape_of(data_shape, "data_shape"))
        how: dict[str, Any] = {
            "shape": shape_of(shape, "shape"),
            "axes": axes_of(axes) or None,
            "align": align,
            "antialias": flags(antialias, "antialias"),
        }
        self._plan = _arguments(how["shape"], how["axes"], align, how["antialias"], options).plan(
            data, 0
        )
        self._arguments = {"data_shape": data.shape, **how, **deepcopy(options)}

    def prepare(self, device: object = "cuda") -> None:
        """Puts the plan on a device now, so that its first call there is as quick as the rest."""
        self._plan.prepare(device_number(device))

    @uncompiled
    def __call__(self, data: Array, out: Array | None = None) -> Array:
        """Resizes `data`, where it is. `out` may overlap it."""
        if is_lazy(data):
            return self._lazily(data, out)
        return Operand(data, "data").produce(self._plan, out)

    @uncompiled
    def adjoint(self, values: Array, out: Array | None = None) -> Array:
        """Applies the plan's transpose to `values`, which are shaped as its results are.

        >>> Resizer((2,), (3,), align="corners").adjoint([1.0, 4, 2])
        array([3., 4.])
        """
        refuse_lazy(values, "values")
        given = Operand(values, "values")
        return given.produce(
            _core.Adjoint(self._plan, self._data_shape(given.view.shape), None), out
        )

    def _data_shape(self, values: tuple[int, ...]) -> tuple[int, ...]:
        sizes, shape = self._arguments["data_shape"], list(values)
        if len(shape) != len(sizes):
            raise ValueError(f"values has {len(shape)} axes, but the plan is for {len(sizes)}")
        for axis in self._plan.axes:
            shape[axis] = sizes[axis]
        return tuple(shape)

    def _lazily(self, data: Array, out: Array | None) -> Array:
        from gridlerp import _dask

        whole = _dask.outline_of(data, "data", out)
        shape, dtype = self._plan.form(whole)
        sizes = {axis: shape[axis] for axis in self._plan.axes}
        return _dask.in_parts(data, sizes, dtype, partial(self._part, whole.dtype))

    def _part(self, dtype: str, outputs: list[tuple[int, int]]) -> _core.Part:
        return self._plan.part(outputs, dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return reduced(self, **self._arguments)


@uncompiled
def resize(
    data: Array,
    shape: int | Sequence[int],
    axes: Axes = None,
    align: Align = "centers",
    antialias: Flags = True,
    *,
    out: Array | None = None,
    **options: Unpack[Options],
) -> Array:
    """Gives `axes`, by default the first `len(shape)`, the sizes in `shape`.

    Args:
        data: The array to resize.
        shape: The new size of each of `axes`.
        axes: The axes to resize. The others are carried along.
        align: Output j of m is read among n samples at (j + 1/2) n/m - 1/2 for "centers", at j
            (n-1)/(m-1) for "corners", and at j n/m for "origin".
        antialias: Whether a shrink widens the kernel, so that every sample counts. One flag, or one
            for each of `axes`.
        out: An array to write the result to. It may overlap the input.
        **options: The method, the boundary and the rest of `Options`.

    >>> resize([0.0, 8.0, 16.0], 6)
    array([ 0.,  2.,  6., 10., 14., 16.])
    >>> resize([[9.0, 0, 0, 9, 0, 0]], 2, axes=1, method="area")
    array([[3., 3.]])
    """
    if is_lazy(data):
        return Resizer(data.shape, shape, axes, align, antialias, **options)(data, out)
    return _arguments(shape, axes, align, antialias, options).run(data, out)
