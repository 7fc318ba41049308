"""What gridlerp needs from an array library."""

from abc import ABC, abstractmethod
from typing import Any

from gridlerp import _core
from gridlerp._libraries.wrappers import refuse_mask_or_unit

HOST = -1
SUPPORTED_TYPES = (
    "bool, an integer type, float16, bfloat16, float32, float64, complex64 or complex128"
)


class Traced(TypeError):
    """An array that `package` traces or differentiates. A call that can take it catches this."""

    def __init__(self, message: str, package: str = "", array: Any = None) -> None:
        super().__init__(message)
        self.package, self.array = package, array

    def __reduce__(self) -> tuple[Any, ...]:
        return Traced, self.args


class Library(ABC):
    """Describes one library's arrays to C++, and makes new ones. `name` is the argument's."""

    title: str
    has_strides = True
    # Whether a call must wait for its own work on a GPU.
    waits = False
    # Takes the input and a new array that has been written, and gives the caller's result.
    hand_over: Any = None

    def check_plain(self, array: Any, name: str) -> None:
        """Raises if reading the values would lose something: a mask, a unit, a gradient."""
        refuse_mask_or_unit(array, name)

    @abstractmethod
    def accept(self, array: Any, name: str) -> Any:
        """The array as one whose memory holds its values, or an error that says why not."""

    @abstractmethod
    def view(self, array: Any, name: str) -> _core.View: ...

    def accept_out(self, out: Any) -> None:
        """Raises unless a result may be written to `out`."""
        self.check_plain(out, "out")

    def stream(self, device: int, /) -> int:
        """The stream that the caller's work on a GPU is ordered on."""
        return 0

    @abstractmethod
    def empty(self, like: Any, shape: tuple[int, ...], dtype: str) -> Any:
        """A new array on the device of `like`."""

    def empty_strided(
        self, like: Any, shape: tuple[int, ...], dtype: str, strides: tuple[int, ...]
    ) -> Any:
        """The same in another order, if the library `has_strides`. They count elements."""
        raise TypeError(f"{self.title} arrays have no strides")

    def scratch(self, like: Any, size: int) -> Any:
        """Bytes that may be dropped while the current stream still uses them, or else None."""
        return None

    def free_cache(self, device: int) -> None:  # noqa: B027
        """Hands the memory that the library keeps for reuse back to the GPU."""

    @abstractmethod
    def address(self, array: Any, /) -> int:
        """Where a new array starts."""

    @abstractmethod
    def from_host(self, like: Any, array: Any) -> Any:
        """A NumPy array as one of this library, on the device of `like`."""

    @abstractmethod
    def stack(self, rows: Any) -> Any: ...


def refuse_dtype(name: str, dtype: object) -> TypeError:
    return TypeError(f"{name} has dtype {dtype}; convert it to {SUPPORTED_TYPES}")


def check_rank(name: str, rank: int) -> None:
    if rank > _core.max_rank:
        raise ValueError(f"{name} has {rank} axes, but at most {_core.max_rank} are supported")
