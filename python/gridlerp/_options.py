"""The options that every operation takes."""

import numbers
import operator
from collections.abc import Mapping, Sequence, Set
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np

from gridlerp import _core
from gridlerp._libraries import check_plain
from gridlerp._libraries.base import SUPPORTED_TYPES, Traced, check_rank
from gridlerp._libraries.numpy import dtype_name

Axes: TypeAlias = int | Sequence[int] | None
Flags: TypeAlias = bool | Sequence[bool]
Periods: TypeAlias = float | Sequence[float | None] | None
Method: TypeAlias = Literal[
    "nearest", "linear", "cubic", "spline", "lanczos", "area", "texture", "pchip", "makima", "label"
]
Boundary: TypeAlias = Literal[
    "clamp", "mirror", "symmetric", "periodic", "pad", "fill", "extrapolate"
]


class Options(TypedDict, total=False):
    """Keyword arguments of every operation.

    Keyword Args:
        method: "nearest", "linear" (the default), "cubic", "spline", "lanczos", "area", "pchip",
            "makima", "label" or "texture". One name, or one for each addressed axis.
        boundary: How the samples go on past the ends, as "clamp", "mirror", "symmetric",
            "periodic", "pad", "fill" or "extrapolate". One name, or one for each addressed axis.
        fill: The value outside, for "pad" and "fill". `sample`, `affine` and `perspective` also
            take one for each channel of the last axis.
        nodata: The value that marks a missing sample. A NaN is then missing too.
        dtype: The result's type. Integers round half to even and saturate.
        a: For "cubic"; -0.5 by default, and -0.75 matches OpenCV and PyTorch.
        radius: For "lanczos"; 2 to 8, by default 3.
        order: For "spline"; 2 to 5, by default 3.
        ends: For the cubic "spline"; "natural" by default, and "not-a-knot" matches MATLAB and
            SciPy.
        min_valid: For `rebin` or a shrink with `nodata`, the share of what an output covers that
            must be valid.
    """

    method: Method | Sequence[Method]
    boundary: Boundary | Sequence[Boundary] | None
    fill: complex | Sequence[complex] | None
    nodata: complex | None
    dtype: Any
    a: float
    radius: int
    order: int
    ends: Literal["natural", "not-a-knot"]
    min_valid: float


def _scalar(value: Any, name: str) -> Any:
    """What an array of no axes holds. Anything else comes back as it is."""
    check_plain(value, name)
    # A time's `item` may be a bare count of its unit.
    if getattr(getattr(value, "dtype", None), "kind", "") in ("m", "M"):
        raise TypeError(f"{name} is the time {value!r}, but must be a plain number")
    return value.item() if getattr(value, "ndim", None) == 0 and hasattr(value, "item") else value


def flag(value: Any, name: str) -> bool:
    """True or False, or 1 or 0. By its truth alone, "no" and (False,) would be True."""
    held = value if type(value) is bool else _scalar(value, name)
    if not isinstance(held, int) or held not in (0, 1):
        raise TypeError(f"{name} is {value!r}, but must be True or False")
    return bool(held)


def whole(value: Any, name: str, bits: int = 63) -> int:
    """An integer argument that the C++ code can hold."""
    number: int = value
    if type(value) is not int:
        held = _scalar(value, name)
        try:
            # In place of a size or an axis, a bool is a flag or a mask that went astray.
            number = operator.index(None if isinstance(held, bool) else held)  # type: ignore[arg-type]
        except TypeError:
            raise TypeError(f"{name} is {value!r}, but must be a whole number") from None
    if abs(number) >> bits:
        raise ValueError(f"{name} is {number}, which is too large")
    return number


def small(value: Any, name: str) -> int:
    return whole(value, name, 31)


def listed(value: Any, name: str) -> Sequence[Any]:
    """An argument that has one item for each axis. A lone item is a list of one."""
    if isinstance(value, (tuple, list)):
        return value
    if isinstance(value, (int, str, bytes)):
        return [value]
    if isinstance(value, (Set, Mapping)):
        raise TypeError(f"{name} is a {type(value).__name__}, but must be a tuple or a list")
    check_plain(value, name)
    return list(value) if np.iterable(value) else [value]


def _one_or_more(value: Any, name: str) -> Sequence[Any]:
    items = listed(value, name)
    if not items:
        raise ValueError(f"{name} is empty; give one for each axis, or None for the default")
    return items


def shape_of(value: Any, name: str) -> tuple[int, ...]:
    label = f"a size in {name}"
    sizes = tuple([whole(size, label) for size in listed(value, name)])
    check_rank(name, len(sizes))
    return sizes


def new_shape(value: Any) -> tuple[int, ...]:
    """A result's, whose sizes PyTorch may be keeping as symbols. Reading one would fix it."""
    if any(type(size).__name__ == "SymInt" for size in listed(value, "shape")):
        raise Traced("shape is being traced", "torch")
    return shape_of(value, "shape")


def axes_of(axes: Axes, name: str = "axes") -> list[int]:
    if axes is None:
        return []
    return [small(axis, f"an axis in {name}") for axis in _one_or_more(axes, name)]


def channel_fills(fill: Any) -> list[complex]:
    """Empty unless there is one for each channel."""
    check_plain(fill, "fill")
    if not isinstance(fill, (list, tuple)) and getattr(fill, "ndim", 0) == 0:
        return []
    fills = [_number(item, "a value in fill") for item in _one_or_more(fill, "fill")]
    if None in fills:
        raise TypeError(f"fill is {fill!r}, but needs a number for each channel")
    return [item for item in fills if item is not None]


def flags(value: Flags, name: str) -> list[bool]:
    """One flag for all the addressed axes, or one for each."""
    if type(value) is bool:
        return [value]
    return [flag(item, name) for item in _one_or_more(value, name)]


def periods_of(period: Periods) -> list[float | None]:
    items = () if period is None else _one_or_more(period, "period")
    return [None if item is None else _real(item, "period") for item in items]


def word(value: Any, name: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} is {value!r}, but must be a name in quotes")
    return value


def methods_of(options: Options) -> list[str]:
    return [
        word(name, "method") for name in _one_or_more(options.get("method", "linear"), "method")
    ]


def _number(value: Any, name: str) -> complex | None:
    if value is None or type(value) is int or type(value) is float:
        return value
    held = _scalar(value, name)
    # To some, nodata=False would mean "none"; it must not mark every zero.
    if not isinstance(held, numbers.Complex) or isinstance(held, bool):
        raise TypeError(f"{name} is {value!r}, but must be a single number")
    return int(held) if isinstance(held, numbers.Integral) else complex(held)


def _fill(options: Options) -> complex | None:
    """It may be a bool for the methods whose results may be."""
    fill, method = options.get("fill"), options.get("method")
    keeps_type = isinstance(method, str) and method in ("nearest", "label")
    return int(fill) if keeps_type and isinstance(fill, (bool, np.bool_)) else _number(fill, "fill")


def _real(value: Any, name: str) -> float:
    number = _number(value, name)
    if number is None or number.imag:
        raise TypeError(f"{name} is {value!r}, but must be a real number")
    return float(number.real)


def _dtype_name(dtype: Any) -> str | None:
    if dtype is None:
        return None
    if type(dtype).__module__ == "torch" or (isinstance(dtype, str) and dtype == "bfloat16"):
        return str(dtype).removeprefix("torch.")
    try:
        described = np.dtype(dtype)
    except (TypeError, ValueError):
        raise TypeError(f"dtype is {dtype!r}, which is not a type such as 'float32'") from None
    try:
        return dtype_name(described, "dtype")
    except TypeError:
        raise TypeError(f"dtype '{described}' is not supported; use {SUPPORTED_TYPES}") from None


_OPTION_NAMES = Options.__annotations__.keys()


@_core.memoized
def native_options(options: Options) -> _core.Options:
    for name in options:
        if name not in _OPTION_NAMES:
            raise TypeError(f"there is no option '{name}'; use {', '.join(_OPTION_NAMES)}")
    boundary = options.get("boundary")
    boundaries = () if boundary is None else _one_or_more(boundary, "boundary")
    return _core.Options(
        methods_of(options),
        [word(name, "boundary") for name in boundaries],
        _fill(options),
        _number(options.get("nodata"), "nodata"),
        _dtype_name(options.get("dtype")),
        _real(options["a"], "a") if "a" in options else -0.5,
        small(options["radius"], "radius") if "radius" in options else 3,
        _real(options["min_valid"], "min_valid") if "min_valid" in options else 0.0,
        small(options["order"], "order") if "order" in options else 3,
        word(options.get("ends", "natural"), "ends"),
    )
