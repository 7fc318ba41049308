"""The options that every operation takes."""

import numbers
import operator
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np

from gridlerp import _core
from gridlerp._libraries.base import check_rank

Axes: TypeAlias = int | Sequence[int] | None
Method: TypeAlias = Literal["nearest", "linear", "cubic", "spline", "lanczos", "area", "texture"]
Boundary: TypeAlias = Literal[
    "clamp", "mirror", "symmetric", "periodic", "pad", "fill", "extrapolate"
]


class Options(TypedDict, total=False):
    """Keyword arguments of every operation.

    method: "linear" by default.
    boundary: how the samples go on past the ends; one name, or one for each addressed axis.
    fill: the value outside, for "pad" and "fill".
    nodata: the value that marks a missing sample; NaN is allowed.
    dtype: the result's type. Integers round half to even and saturate.
    a: for "cubic"; -0.5 by default, and -0.75 matches OpenCV and PyTorch.
    radius: for "lanczos"; 2 to 8, by default 3.
    """

    method: Method
    boundary: Boundary | Sequence[Boundary] | None
    fill: complex | None
    nodata: complex | None
    dtype: Any
    a: float
    radius: int


def whole(value: Any, name: str, bits: int = 63) -> int:
    """An integer argument that the C++ code can hold."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} is {value!r}, but must be a whole number") from None
    if abs(number) >> bits:
        raise ValueError(f"{name} is {number}, which is too large")
    return number


def small(value: Any, name: str) -> int:
    return whole(value, name, 31)


def _listed(value: Any) -> Sequence[Any]:
    return list(value) if np.iterable(value) and not isinstance(value, str) else [value]


def shape_of(value: Any, name: str) -> tuple[int, ...]:
    sizes = tuple(whole(size, f"a size in {name}") for size in _listed(value))
    check_rank(name, len(sizes))
    return sizes


def axes_of(axes: Axes) -> list[int]:
    return [] if axes is None else [small(axis, "an axis in axes") for axis in _listed(axes)]


def word(value: Any, name: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} is {value!r}, but must be a name in quotes")
    return value


def _number(value: Any, name: str) -> complex | None:
    if getattr(value, "ndim", None) == 0 and not np.ma.is_masked(value):
        value = value.item()
    if value is None:
        return None
    if not isinstance(value, numbers.Complex):
        raise TypeError(f"{name} is {value!r}, but must be a single number")
    return int(value) if isinstance(value, numbers.Integral) else complex(value)


def _dtype_name(dtype: Any) -> str | None:
    if dtype is None:
        return None
    if type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    try:
        return str(np.dtype(dtype).name)
    except TypeError:
        raise TypeError(f"dtype is {dtype!r}, which is not a type such as 'float32'") from None


def native_options(options: Options) -> _core.Options:
    for name in options.keys() - Options.__annotations__.keys():
        raise TypeError(f"there is no option '{name}'; use {', '.join(Options.__annotations__)}")
    boundary = options.get("boundary")
    a = options.get("a", -0.5)
    if not isinstance(a, numbers.Real):
        raise TypeError(f"a is {a!r}, but must be a real number")
    return _core.Options(
        word(options.get("method", "linear"), "method"),
        [] if boundary is None else [word(name, "boundary") for name in _listed(boundary)],
        _number(options.get("fill"), "fill"),
        _number(options.get("nodata"), "nodata"),
        _dtype_name(options.get("dtype")),
        float(a),
        small(options.get("radius", 3), "radius"),
    )
