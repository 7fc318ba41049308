"""Many lines, one map."""

from __future__ import annotations

from copy import deepcopy
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from gridlerp import _core
from gridlerp._arrays import Array, Operand, device_number, is_lazy, on_host
from gridlerp._libraries import NUMPY
from gridlerp._options import Options, flag, native_options, small, whole, word
from gridlerp._pickles import reduced
from gridlerp._uncompiled import uncompiled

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


class Resampler:
    """A plan that reads every line of `length` samples at the same positions.

    Sample i sits at position i. With P rows of positions, line r uses row r mod P. In one pass
    the plan decodes `raw` samples, takes off `subtract` (a value for each sample), resamples,
    applies `multiply` (real or complex, for each output) and adds zeros up to `pad_to`.

    A plan is immutable, can be pickled, and may be called from many threads. See `Options` for
    the keyword arguments.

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
        given = {"positions": positions, "subtract": subtract, "multiply": multiply}
        self._tables: dict[str, Any] = {
            name: on_host(table, name).copy() for name, table in given.items() if table is not None
        }
        views = {name: NUMPY.view(table, name) for name, table in self._tables.items()}
        if positions is None:
            raise TypeError("positions is None, but must be an array")
        self._length = whole(length, "length")
        self._plan = _core.Resampler(
            views["positions"],
            self._length,
            native_options(options),
            _native_format(RawFormat() if raw is None else raw),
            views.get("subtract"),
            views.get("multiply"),
            None if pad_to is None else whole(pad_to, "pad_to"),
        )
        self._usual = _core.Resampling(self._plan, _LAST_AXIS, _FIRST_LINE, None)
        self._keywords: dict[str, Any] = {"pad_to": pad_to, "raw": raw, **deepcopy(options)}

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
        device: object = None,
    ) -> Array:
        """Resamples the lines along `axis`, where the data is. `out` may be `data` or overlap it.

        Flat data that holds a whole number of lines, end to end, comes back flat. Lines are
        numbered from `first_line` in C order. `device` names a GPU to stream host data through.
        A call on a GPU's data can be captured in a CUDA graph, which the plan must outlive.
        """
        resampling = self._usual
        # By identity, since False and -1.0 are equal to the defaults but must be refused.
        if axis is not _LAST_AXIS or first_line is not _FIRST_LINE or device is not None:
            axis, first_line = small(axis, "axis"), whole(first_line, "first_line")
            resampling = _core.Resampling(self._plan, axis, first_line, _through(device))
        if not is_lazy(data):
            return Operand(data, "data").produce(resampling, out)
        if device is not None:
            raise TypeError("device cannot be used with a Dask array; give it CuPy chunks instead")
        return self._lazily(data, out, resampling, axis, first_line)

    def _lazily(
        self,
        data: Array,
        out: Array | None,
        resampling: _core.Operation,
        axis: int,
        first_line: int,
    ) -> Array:
        from gridlerp import _dask

        whole = _dask.outline_of(data, "data", out)
        shape, dtype = resampling.form(whole)
        axis %= data.ndim
        if self._plan.has_parts and data.shape[axis] == self._length:
            return _dask.in_parts(
                data, {axis: shape[axis]}, dtype, partial(self._part, whole.dtype, axis)
            )
        is_numbered = self._tables["positions"].ndim == 2
        return _dask.by_whole_lines(self, data, axis, first_line, (shape, dtype), is_numbered)

    def _part(self, dtype: str, axis: int, outputs: list[tuple[int, int]]) -> _core.Part:
        return _core.Resampling(self._plan, axis, _FIRST_LINE, None).part(outputs, dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return reduced(self, length=self._length, **self._tables, **self._keywords)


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

    `length` is needed only for flat data that holds several lines, end to end. Positions a whole
    sample or more outside the line are refused unless a boundary is named. With P rows of
    positions, line r uses row r mod P. `device` names a GPU to stream host data through. See
    `Options` for the keyword arguments.

    >>> resample(np.array([11, 12], np.uint16), [0, 0.5, 1])
    array([11. , 11.5, 12. ], dtype=float32)
    """
    axis = small(axis, "axis")
    length = None if length is None else whole(length, "length")
    table = on_host(positions, "positions")
    if is_lazy(data) and data.ndim > 0:
        samples = data.shape[axis % data.ndim] if length is None else length
        return Resampler(table, samples, **options)(data, axis, out, device=device)
    given = Operand(data, "data")
    plan = _core.cached_resampler(
        given.view,
        NUMPY.view(table, "positions"),
        native_options(options),
        axis,
        length,
        given.stream,
    )
    return given.produce(_core.Resampling(plan, axis, _FIRST_LINE, _through(device)), out)
