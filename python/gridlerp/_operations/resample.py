"""Many lines, read by one map or by a map each."""

from __future__ import annotations

from copy import deepcopy
from functools import partial
from math import prod
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gridlerp import _core
from gridlerp._arrays import (
    Array,
    Borrowed,
    Operand,
    device_number,
    finish_reading,
    is_lazy,
    near,
    on_host,
    refuse_lazy,
)
from gridlerp._libraries import NUMPY
from gridlerp._options import Options, flag, native_options, small, whole, word
from gridlerp._pickles import reduced
from gridlerp._uncompiled import Plan, uncompiled

if TYPE_CHECKING:
    from typing_extensions import Unpack


Packing: TypeAlias = Literal["mono12p", "mono12packed"]

_LAST_AXIS, _FIRST_LINE = -1, 0


class RawFormat(NamedTuple):
    """Samples as an instrument delivers them: each is `(word >> shift) & mask`.

    `signed` says whether the mask's top bit is a sign; by default it goes by the data's type.
    Packed data is uint8, with 3/2 bytes a sample. Of `channels` interleaved, `channel` is read.

    >>> Resampler([0, 1], 2, raw=RawFormat(shift=4))(np.array([0x0010, 0xFFF0], np.uint16))
    array([1.000e+00, 4.095e+03], dtype=float32)
    """

    shift: int = 0
    mask: int | None = None
    signed: bool | None = None
    packing: Packing | None = None
    channels: int = 1
    channel: int = 0


def _native_format(raw: RawFormat) -> _core.RawFormat:
    if not isinstance(raw, RawFormat):
        raise TypeError(f"raw is {raw!r}, but must be a RawFormat")
    mask = None if raw.mask is None else whole(raw.mask, "mask", 32)
    if mask is not None and mask < 0:
        raise ValueError(f"mask is {mask}, but cannot be negative")
    return _core.RawFormat(
        small(raw.shift, "shift"),
        mask,
        None if raw.signed is None else flag(raw.signed, "signed"),
        "none" if raw.packing is None else word(raw.packing, "packing"),
        small(raw.channels, "channels"),
        small(raw.channel, "channel"),
    )


def _through(device: object) -> int | None:
    return None if device is None else device_number(device)


class Resampler(Plan):
    """A plan that reads lines of `length` samples at given positions.

    In one pass it decodes, subtracts, resamples, multiplies and pads. A plan is immutable, can be
    pickled, and may be called from many threads.

    Args:
        positions: Where to read; sample i sits at i. With P rows, line r uses row r mod P, so there
            may be a map for each line.
        length: The samples in a line, once decoded.
        subtract: A background with a value for each sample, or "mean" for the mean line of each
            call.
        multiply: A real or complex factor for each output, such as a window.
        pad_to: Zeros follow the outputs up to this length.
        raw: The `RawFormat` of the samples, if they need decoding.
        **options: The method, the boundary and the rest of `Options`.

    >>> plan = Resampler([0.5, 1.25], length=3, subtract=[0, 0, 2], pad_to=3)
    >>> plan(np.array([[10, 20, 30], [0, 4, 8]], np.uint16))
    array([[15. , 22. ,  0. ],
           [ 2. ,  4.5,  0. ]], dtype=float32)
    """

    @uncompiled
    def __init__(
        self,
        positions: Array,
        length: int,
        subtract: Array | None = None,
        multiply: Array | None = None,
        pad_to: int | None = None,
        *,
        raw: RawFormat | None = None,
        **options: Unpack[Options],
    ) -> None:
        if positions is None:
            raise TypeError("positions is None, but must be an array")
        self._takes_mean = isinstance(subtract, str)
        if self._takes_mean and subtract != "mean":
            raise ValueError(f"subtract is {subtract!r}, but must be an array or 'mean'")
        given = {"subtract": None if self._takes_mean else subtract, "multiply": multiply}
        self._tables: dict[str, Any] = {
            name: on_host(table, name).copy() for name, table in given.items() if table is not None
        }
        views = {name: NUMPY.view(table, name) for name, table in self._tables.items()}
        maps = Operand(_loaded(positions), "positions")
        self._length = whole(length, "length")
        self._plan = _core.Resampler(
            maps.view,
            self._length,
            native_options(options),
            _native_format(RawFormat() if raw is None else raw),
            views.get("subtract"),
            self._takes_mean,
            views.get("multiply"),
            None if pad_to is None else whole(pad_to, "pad_to"),
            maps.stream,
        )
        finish_reading(maps)
        self._maps = prod(maps.view.shape[:-1])
        self._usual = self._resampling(_LAST_AXIS)
        self._outputs = maps.view.shape[-1] if pad_to is None else whole(pad_to, "pad_to")
        self._keywords: dict[str, Any] = {"pad_to": pad_to, "raw": raw, **deepcopy(options)}
        if self._takes_mean:
            self._keywords["subtract"] = "mean"

    @property
    def length(self) -> int:
        """The samples in a line."""
        return self._length

    def prepare(self, device: object = "cuda") -> None:
        """Puts the plan on a device now, so that its first call there is as quick as the rest."""
        self._usual.prepare(device_number(device))

    @uncompiled
    def __call__(
        self,
        data: Array,
        axis: int = -1,
        out: Array | None = None,
        first_line: int = 0,
        *,
        positions: Array | None = None,
        device: object = None,
    ) -> Array:
        """Resamples the lines along `axis`, where the data is. `out` may be `data` or overlap it.

        Flat data that holds a whole number of lines, end to end, comes back flat. Lines are
        numbered from `first_line` in C order. `positions` are maps to use in place of the plan's
        own, as `resample` takes them. `device` names a GPU to stream host data through. A call on
        a GPU's data can be captured in a CUDA graph, which the plan must outlive.
        """
        # By identity, since False and -1.0 are equal to the defaults but must be refused.
        is_usual = axis is _LAST_AXIS and first_line is _FIRST_LINE and device is None
        if is_usual and positions is None and not is_lazy(data):
            return Operand(data, "data").produce(self._usual, out)
        axis, first_line = small(axis, "axis"), whole(first_line, "first_line")
        if is_lazy(data) or is_lazy(positions):
            if device is not None:
                raise TypeError(
                    "device cannot be used with a Dask array; give it CuPy chunks instead"
                )
            return self._lazily(data, axis, out, first_line, positions)
        given = Operand(data, "data")
        maps = None if positions is None else near(given, positions, "positions")
        view = None if maps is None else maps.view
        return given.produce(
            _core.Resampling(self._plan, axis, first_line, _through(device), view), out
        )

    @uncompiled
    def adjoint(
        self,
        values: Array,
        axis: int = -1,
        out: Array | None = None,
        first_line: int = 0,
        *,
        positions: Array | None = None,
    ) -> Array:
        """Applies the plan's transpose to `values`, which are shaped as its results are.

        The arguments are those of a call. A constant background counts as 0, and complex factors
        are conjugated and give a real result.

        >>> Resampler([0.5, 1.25], length=3).adjoint([2.0, 4])
        array([1., 4., 1.])
        """
        refuse_lazy(values, "values")
        refuse_lazy(positions, "positions")
        axis, first_line = small(axis, "axis"), whole(first_line, "first_line")
        given = Operand(values, "values")
        shape, dtype = self._adjoint_form(given.view.shape, given.view.dtype, axis)
        maps = None if positions is None else near(given, positions, "positions")
        view = None if maps is None else maps.view
        forward = _core.Resampling(self._plan, axis, first_line, None, view)
        return given.produce(_core.Adjoint(forward, shape, dtype if out is None else None), out)

    def _adjoint_form(
        self, values: tuple[int, ...], dtype: str, axis: int
    ) -> tuple[tuple[int, ...], str | None]:
        """The shape of the data, and its type if that is not the usual one."""
        shape = list(values)
        if not -len(shape) <= axis < len(shape):
            raise ValueError(f"axis is {axis}, but values has {len(shape)} axes")
        lines = max(shape[0] // self._outputs, shape[0] > 0) if self._outputs else 1
        shape[axis] = self._plan.line_elements * (lines if len(shape) == 1 else 1)
        if np.iscomplexobj(self._tables.get("multiply", 0)):
            return tuple(shape), "float64" if dtype == "complex128" else "float32"
        return tuple(shape), None

    def _lazily(
        self, data: Array, axis: int, out: Array | None, first_line: int, positions: Array | None
    ) -> Array:
        from gridlerp import _dask, _dask_lines

        samples = _dask_lines.lazy(data, "data")
        whole = _dask.outline_of(samples, "data", out)
        form = self._resampling(axis).form(whole)
        axis %= samples.ndim
        if positions is None and self._plan.has_parts and samples.shape[axis] == self._length:
            return _dask.in_parts(
                data, {axis: form[0][axis]}, form[1], partial(self._part, whole.dtype, axis)
            )
        if samples.ndim == 1:
            lines = samples.reshape(-1, self._plan.line_elements)
            return self._lazily(lines, 1, None, first_line, positions).reshape(-1)
        count = samples.size // samples.shape[axis]
        has_rows = any(table.ndim == 2 and len(table) > 1 for table in self._tables.values())
        if positions is None and not has_rows and first_line == 0 and self._maps == count > 1:
            positions = self._positions(count)
        maps = (
            None
            if positions is None or has_rows
            else _dask_lines.maps_for(samples, positions, axis)
        )
        plan: Any = self
        if maps is not None:
            plan = self._changed(positions=self._positions(1))
        elif positions is not None:
            plan, first_line = self._changed(positions=positions), 0
        numbered_from = first_line if plan._maps > 1 else None
        if self._takes_mean:
            plan = _dask_lines.without_mean(plan, samples, axis)
        if maps is not None:
            return _dask_lines.with_maps(plan, samples, axis, form, maps)
        return _dask_lines.in_turn(plan, samples, axis, form, numbered_from)

    def _resampling(self, axis: int) -> _core.Resampling:
        return _core.Resampling(self._plan, axis, _FIRST_LINE, None, None)

    def _part(self, dtype: str, axis: int, outputs: list[tuple[int, int]]) -> _core.Part:
        return self._resampling(axis).part(outputs, dtype)

    def _sum_of_lines(self, data: Array, axis: int) -> NDArray[np.float64]:
        given, sums = Operand(data, "data"), np.empty(self._length)
        self._plan.sum_of_lines(given.view, axis, given.stream, NUMPY.view(sums, "out"))
        return sums

    def _positions(self, count: int) -> NDArray[Any]:
        maps = np.asarray(Borrowed(self._plan.first_maps(count)))
        return maps[0] if count == 1 else maps

    def _arguments(self, **changes: Any) -> dict[str, Any]:
        own = {} if "positions" in changes else {"positions": self._positions(self._maps)}
        return {"length": self._length, **own, **self._tables, **self._keywords, **changes}

    def _changed(self, **changes: Any) -> Resampler:
        return Resampler(**self._arguments(**changes))

    def __reduce__(self) -> tuple[Any, ...]:
        return reduced(self, **self._arguments())


def _loaded(positions: Array) -> Array:
    if not is_lazy(positions):
        return positions
    from gridlerp import _dask_lines

    return _dask_lines.loaded(positions, "positions")


@uncompiled
def resample(
    data: Array,
    positions: Array,
    axis: int = -1,
    length: int | None = None,
    *,
    out: Array | None = None,
    device: object = None,
    **options: Unpack[Options],
) -> Array:
    """Reads every line along `axis` at `positions`, where sample i sits at i.

    Positions a whole sample or more outside the line are refused unless a boundary is named; in
    several maps on a GPU, they give NaN.

    Args:
        data: The lines.
        positions: One map, or P rows of which line r uses row r mod P. With three axes or more, it
            is laid out as the data is, and broadcasts. It may be on the data's GPU.
        axis: The axis that the lines run along.
        length: The samples in a line. It is needed only for flat data that holds several lines, end
            to end.
        out: An array to write the result to. It may overlap the input.
        device: A GPU to stream host data through, such as "cuda".
        **options: The method, the boundary and the rest of `Options`.

    >>> resample(np.array([11, 12], np.uint16), [0, 0.5, 1])
    array([11. , 11.5, 12. ], dtype=float32)
    """
    axis = small(axis, "axis")
    length = None if length is None else whole(length, "length")
    if (is_lazy(data) or is_lazy(positions)) and np.ndim(data) > 0:
        shape, sizes = np.shape(data), np.shape(positions)
        samples = shape[axis % len(shape)] if length is None else length
        if len(sizes) > 2 or (len(sizes) == 2 and 1 < sizes[0] == prod(shape) // max(samples, 1)):
            outputs = sizes[axis % len(sizes) if len(sizes) > 2 else 1]
            plan = Resampler(np.zeros(outputs), samples, **options)
            return plan(data, axis, out, positions=positions, device=device)
        return Resampler(positions, samples, **options)(data, axis, out, device=device)
    given = Operand(data, "data")
    maps = near(given, positions, "positions")
    remapping = _core.Remapping(maps.view, native_options(options), axis, length, _through(device))
    return given.produce(remapping, out)
