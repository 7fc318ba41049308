"""A step of a framework's graph, and the rules of differentiation that all steps share."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from gridlerp import _core
from gridlerp._arrays import Array, are_rows, on_host
from gridlerp._libraries import HOST, NUMPY, Library, check_plain, library_of
from gridlerp._libraries.base import check_rank
from gridlerp._options import _dtype_name, channel_fills, native_options

# A size may be a symbol.
Shape: TypeAlias = tuple[Any, ...]
Operands: TypeAlias = Sequence[Any]
Places: TypeAlias = Sequence[int | None]
AnyStep = TypeVar("AnyStep", bound="Step")

LINEAR_METHODS = frozenset({"nearest", "linear", "cubic", "spline", "lanczos", "area"})


class Form(NamedTuple):
    """A result's. `order` has its axes from the outermost in memory, or is empty for C's order."""

    shape: Shape
    dtype: str
    order: tuple[int, ...] = ()

    def summed(self) -> Form:
        """With the type that sums of such a result are made in."""
        if self.dtype in ("float64", "complex64", "complex128"):
            return self
        return self._replace(
            dtype="float64" if self.dtype[-5:] in ("int32", "int64") else "float32"
        )

    def batched(self, size: int, place: int = 0) -> Form:
        order = [axis + (axis >= place) for axis in self.order]
        shape = (*self.shape[:place], size, *self.shape[place:])
        return Form(shape, self.dtype, (place, *order) if order else ())


class Held(NamedTuple):
    """A few numbers that stay on the host, with the step. They keep their type, and are checked."""

    dtype: str
    shape: tuple[int, ...]
    digits: str

    @staticmethod
    def of(numbers: NDArray[Any], name: str) -> Held:
        dtype = NUMPY.view(numbers, name).dtype
        return Held(dtype, numbers.shape, numbers.astype(dtype).tobytes().hex())

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def numbers(self) -> NDArray[Any]:
        return np.frombuffer(bytes.fromhex(self.digits), self.dtype).reshape(self.shape)


def _plain(value: Any) -> Any:
    check_plain(value, "an option")
    if isinstance(value, complex):
        return {"real": value.real, "imag": value.imag}
    return value.tolist() if hasattr(value, "tolist") else list(value)


def _apart_from_fills(options: Any) -> tuple[_core.Options, list[complex]]:
    fills = channel_fills(options.get("fill"))
    return native_options(options | {"fill": None} if fills else options), fills


@_core.memoized
def as_text(options: Any) -> str:
    """Options in a form that can be compared, even with a NaN, and saved with a graph."""
    _apart_from_fills(options)
    named = {"dtype": _dtype_name(options["dtype"])} if "dtype" in options else {}
    return json.dumps(options | named, default=_plain, sort_keys=True)


@lru_cache(256)
def _from_text(text: str) -> Any:
    return json.loads(text, object_hook=lambda one: complex(**one) if "imag" in one else one)


@lru_cache(256)
def _native(text: str, is_linear: bool, is_derived: bool) -> tuple[_core.Options, list[complex]]:
    options = _from_text(text) | ({"fill": 0} if is_linear else {})
    if is_derived:
        options["dtype"] = None
    return _apart_from_fills(options)


def not_provided(what: str, remedy: str) -> NotImplementedError:
    return NotImplementedError(f"gridlerp has no derivative {what}; {remedy}")


@dataclass(frozen=True, kw_only=True)
class Step(ABC):
    """A call, but for its arrays.

    Its operands are the data and then the arrays that say where it reads. If it `gives` the
    "adjoint", values stand in place of the data. For the "gradient" in the operand `target`, they
    come last.
    """

    kinds: ClassVar[dict[str, type[Step]]] = {}

    options: str = "{}"
    gives: str = "result"
    target: int = 0
    # Whether the fill value and any background count as 0.
    is_linear: bool = False
    # Whether it is part of a derivative, and so takes its type from its form alone.
    is_derived: bool = False
    _variants: dict[Any, Any] = field(default_factory=dict, init=False, compare=False, repr=False)

    def __init_subclass__(cls) -> None:
        cls.kinds[cls.__name__] = cls

    @abstractmethod
    def maker(self, data: Shape, values: Shape) -> _core.Maker: ...

    @abstractmethod
    def batched(
        self, framework: Framework, form: Form, operands: Operands, places: Places, size: int
    ) -> tuple[Array, int]:
        """The result, and where its batch is, for operands that have one at `places`."""

    def along(
        self, framework: Framework, form: Form, operands: Operands, slot: int, direction: Array
    ) -> Array:
        """How the result changes as the operand `slot`, which says where to read, moves."""
        raise not_provided(f"of {type(self).__name__.lower()} in where it reads", "detach that")

    def tangent(
        self, framework: Framework, form: Form, operands: Operands, slot: int, change: Array
    ) -> Array:
        """How the result changes with the operand `slot`."""
        if slot == 0:
            return framework.apply(self.linear(), form, change, *operands[1:])
        if self.is_linear_in(slot, len(operands)):
            return framework.apply(self, form, *operands[:-1], change)
        return framework.along(self, form, operands, slot, change)

    def cotangent(
        self, framework: Framework, form: Form, operands: Operands, slot: int, weights: Array
    ) -> Array:
        """The transpose of `tangent` under the real inner product. `form` is the operand's."""
        first, *where = operands
        if self.gives != "gradient":
            is_adjoint = self.gives == "adjoint"
            if slot == 0:
                step = self.linear(gives="result" if is_adjoint else "adjoint")
                return framework.apply(step, form, weights, *where)
            data, values = (weights, first) if is_adjoint else (first, weights)
            step = self.derived(gives="gradient", target=slot)
            return framework.apply(step, form, data, *where, values)
        *where, values = where
        if slot == 0:
            step, operands = self.linear(gives="adjoint"), (values, *where)
        elif slot == len(operands) - 1:
            step, operands = self.derived(gives="result"), (first, *where)
        else:  # Second derivatives are symmetric.
            step = self.derived(target=slot)
        return step.along(framework, form, operands, self.target, weights)

    def is_linear_in(self, slot: int, count: int) -> bool:
        """Whether the derivative in that one of `count` operands does without the operand."""
        return slot == 0 or (self.gives == "gradient" and slot == count - 1)

    def derived(self: AnyStep, **changes: Any) -> AnyStep:
        key = tuple(changes.items())
        step: AnyStep | None = self._variants.get(key)
        if step is None:
            step = self._variants[key] = replace(self, is_derived=True, **changes)
        return step

    def linear(self: AnyStep, **changes: Any) -> AnyStep:
        """The part that is linear in the data, which is the derivative in it."""
        if not self.is_linear:
            if self.option("nodata") is not None:
                raise not_provided("in data that has nodata", "detach the data, or fill its gaps")
            for method in set(self.methods()) - LINEAR_METHODS:
                raise not_provided(
                    f"of '{method}' in the data", "use a method that is linear in it"
                )
        return self.derived(is_linear=True, **changes)

    def settings(self) -> Any:
        return _from_text(self.options)

    def option(self, name: str) -> Any:
        return self.settings().get(name)

    def methods(self) -> list[str]:
        method = self.option("method") or "linear"
        return [method] if isinstance(method, str) else method

    def native(self) -> tuple[_core.Options, list[complex]]:
        """The options, and any fill value for each channel."""
        return _native(self.options, self.is_linear, self.is_derived)

    def plain_options(self) -> _core.Options:
        options, fills = self.native()
        return native_options(self.settings()) if fills else options  # Which refuses them.

    def job(self, result: Shape, operands: Operands) -> _core.Job:
        data, values = tuple(operands[0].shape), result
        if self.gives == "adjoint":
            data, values = values, data
        elif self.gives == "gradient":
            values = tuple(operands[-1].shape)
        numbers = [one.numbers() if type(one) is Held else None for one in operands]
        held = [None if one is None else NUMPY.view(one, "coordinates") for one in numbers]
        is_offset = self.gives == "gradient" and self.target == 2
        return _core.Job(self.maker(data, values), "offset" if is_offset else self.gives, held)


class Framework(ABC):
    """What the rules need of PyTorch or JAX. `like` is an array on the device that they work on."""

    xp: Any
    library: Library
    moveaxis: Callable[..., Array]

    def __init__(self, like: Array) -> None:
        self.like = like

    @classmethod
    def start(
        cls, call: Callable[..., Any], like: Array, arguments: Operands, keywords: Any
    ) -> Any:
        return call(cls(like), *arguments, **keywords)

    @abstractmethod
    def apply(self, step: Step, form: Form, *operands: Any) -> Array: ...

    @abstractmethod
    def constant(self, numbers: NDArray[Any]) -> Array:
        """With the type that it has."""

    @abstractmethod
    def cast(self, array: Array, dtype: str) -> Array: ...

    @abstractmethod
    def detached(self, array: Array) -> Array: ...

    @abstractmethod
    def dtype(self, array: Array, name: str = "data") -> str: ...

    @abstractmethod
    def finest(self) -> str:
        """The widest type of float that its arithmetic has."""

    @abstractmethod
    def indices(self, count: int, dtype: str) -> Array: ...

    @abstractmethod
    def take(self, array: Array, indices: Array, axis: int) -> Array: ...

    @abstractmethod
    def each(self, function: Callable[..., Array], arrays: Sequence[Array]) -> Array:
        """Stacks the results for each item along the arrays' first axis."""

    def along(
        self, step: Step, form: Form, operands: Operands, slot: int, direction: Array
    ) -> Array:
        return step.along(self, form, operands, slot, direction)

    def wants_gradient(self, *operands: Any) -> bool:
        """Whether that is known already."""
        return False

    def own(self, array: Array, name: str) -> Array:
        """One of the framework's arrays as an operand."""
        return array

    def order(self, array: Array, shape: Shape) -> tuple[int, ...]:
        """That of a result which keeps the array's."""
        return ()

    def known(self, sizes: Shape) -> tuple[int, ...]:
        """With an example in place of each symbol."""
        return tuple(sizes)

    def has(self, value: Any) -> bool:
        """Whether it is the framework's array, or a list with one in it."""
        if isinstance(value, (list, tuple)):
            return any(map(self.has, value))
        return library_of(value) is self.library

    def data(self, value: Any, out: Any, name: str = "data") -> Array:
        """The first operand, whose device the others are brought to."""
        if out is not None:
            raise TypeError(
                "out cannot be used in a call that is traced, or requires a gradient; leave it out"
            )
        if library_of(value) is self.library:
            self.like = value
        return self.array(value, name)

    def array(self, value: Any, name: str) -> Array:
        if type(value) is Held:
            return self.constant(value.numbers())
        if library_of(value) is self.library:
            return self.own(value, name)
        if isinstance(value, (list, tuple)) and (self.has(value) or are_ragged(value)):
            return self.library.stack([self.array(item, name) for item in value])
        numbers = on_host(value, name)
        return self.constant(numbers.astype(numbers.dtype.newbyteorder("="), copy=False))

    def numbers(self, value: Any, name: str, most_axes: int) -> Any:
        """An array, or `Held` if it is on the host and has no more axes."""
        if self.has(value):
            return self.array(value, name)
        numbers = on_host(value, name)
        return Held.of(numbers, name) if numbers.ndim <= most_axes else self.array(numbers, name)

    def form_of(self, array: Array) -> Form:
        return Form(tuple(array.shape), self.dtype(array), self.order(array, array.shape))

    def checked(self, step: Step, data: Shape, values: Shape, *operands: Any) -> str:
        """The type of the step's result. The operands are refused as in an ordinary call."""
        forms = [
            tuple(one) if type(one) is Held else (self.dtype(one), self.known(one.shape))
            for one in operands
        ]
        return _checked(step, self.known(data), self.known(values), *forms)

    def result(self, step: Step, shape: Shape, dtype: str, *operands: Any) -> Array:
        return self.apply(step, Form(shape, dtype, self.order(operands[0], shape)), *operands)

    def transposed(
        self, step: Step, shape: Shape, dtype: str | None, values: Array, *where: Any
    ) -> Array:
        """What `splat` and a plan's `adjoint` give."""
        dtype = dtype or Form(shape, self.dtype(values, "values")).summed().dtype
        return self.result(step.linear(gives="adjoint"), shape, dtype, values, *where)

    def sum_to(self, array: Array, shape: Shape) -> Array:
        """The transpose of broadcasting."""
        new = array.ndim - len(shape)
        axes = tuple(axis for axis in range(array.ndim) if axis < new or shape[axis - new] == 1)
        return self.xp.reshape(self.xp.sum(array, axes) if axes else array, shape)

    def in_front(self, array: Any, place: int | None, size: int) -> Array:
        """With its batch as the first axis. If it has none, it is repeated `size` times."""
        if place is None:
            return self.xp.broadcast_to(array, (size, *array.shape))
        return self.moveaxis(array, place, 0)

    def one_by_one(
        self, step: Step, form: Form, operands: Operands, places: Places
    ) -> tuple[Array, int]:
        slots = [slot for slot, place in enumerate(places) if place is not None]

        def item(*arrays: Array) -> Array:
            own = dict(enumerate(operands)) | dict(zip(slots, arrays, strict=True))
            return self.apply(step, form, *own.values())

        return self.each(item, [self.in_front(operands[i], places[i], 1) for i in slots]), 0


def are_ragged(rows: Sequence[Any]) -> bool:
    return are_rows(rows) and len({np.shape(row) for row in rows}) > 1


_ZEROS = np.zeros(2)


def zeros(dtype: str, shape: tuple[int, ...]) -> _core.View:
    """They take no memory, and stand in for an array whose numbers are not known yet."""
    check_rank("an array", len(shape))
    return _core.View(NUMPY.address(_ZEROS), dtype, shape, (0,) * len(shape), False, HOST, False)


def _checked(step: Step, data: Shape, values: Shape, *forms: Any) -> str:
    key = (data, values, *(form[:2] for form in forms))
    dtype: str | None = step._variants.get(key)
    if dtype is None:
        if len(step._variants) > 256:
            step._variants.clear()
        job = _core.Job(step.maker(data, values), "result", [None] * len(forms))
        dtype = step._variants[key] = job.check([zeros(*form[:2]) for form in forms], data)
    return dtype


def counted(axes: Sequence[int], rank: int) -> tuple[int, ...]:
    """From the start."""
    return tuple([axis % rank for axis in axes])


def shifted(axes: Sequence[int]) -> tuple[int, ...]:
    return tuple([axis + 1 for axis in axes])


def with_sizes(shape: Shape, axes: Sequence[int], sizes: Sequence[Any]) -> Shape:
    changed = dict(enumerate(shape)) | dict(zip(axes, sizes, strict=True))
    return tuple(changed.values())
