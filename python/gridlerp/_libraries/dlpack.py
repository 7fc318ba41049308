"""The arrays of any other library that speaks DLPack. It lends no stream, so a call waits."""

from typing import Any, NamedTuple

import numpy as np

from gridlerp import _core
from gridlerp._libraries.base import HOST, Library, check_rank, refuse_dtype

_CPU, _CUDA, _PINNED, _MANAGED = 1, 2, 3, 13
# What DLPack calls CUDA's default stream, which gridlerp then works on.
_DEFAULT_STREAM = 1
# By DLPack's codes.
_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}


class Exported:
    """A result on a GPU, for a library that has no `from_dlpack` of the array API's."""

    def __init__(self, shape: tuple[int, ...], dtype: str, device: int, namespace: Any) -> None:
        self.shape, self.dtype, self._namespace = shape, dtype, namespace
        self._memory = _core.allocate(shape, dtype, device)

    def __dlpack_device__(self) -> tuple[int, int]:
        device = self._memory.view.device
        return (_CPU, 0) if device == HOST else (_CUDA, device)

    def __dlpack__(self, *, copy: bool | None = None, dl_device: Any = None, **_: Any) -> object:
        """Its values are complete, so any stream may read them."""
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError(
                "gridlerp's result can only be shared where it is; copy it afterwards"
            )
        kind = self.dtype.rstrip("0123456789")
        return _core.capsule_of(self._memory, list(_KINDS)[list(_KINDS.values()).index(kind)])


class _Opened(NamedTuple):
    """The capsule keeps the memory."""

    namespace: Any
    capsule: object
    device: int


def _namespace_of(array: Any) -> Any:
    if type(array) is Exported:
        return array._namespace
    return array.__array_namespace__() if hasattr(array, "__array_namespace__") else None


def speaks_dlpack(kind: type) -> bool:
    has_both = hasattr(kind, "__dlpack__") and hasattr(kind, "__dlpack_device__")
    return has_both and not issubclass(kind, (np.ndarray, np.generic))


def comes_by_dlpack(array: Any) -> bool:
    """If the result would be NumPy's anyway, NumPy converts more types than DLPack has."""
    if hasattr(array, "__array_namespace__") or not hasattr(array, "__array__"):
        return True
    try:
        return bool(array.__dlpack_device__()[0] in (_CUDA, _MANAGED))
    except (BufferError, TypeError):
        return False


class DLPack(Library):
    title = "DLPack"
    has_strides = False
    waits = True

    def accept(self, array: Any, name: str) -> Any:
        self.check_plain(array, name)
        kind, number = array.__dlpack_device__()
        if kind not in (_CPU, _CUDA, _PINNED, _MANAGED):
            raise TypeError(f"{name} is on a device of DLPack's type {kind}; use a CPU or CUDA")
        is_on_gpu = kind in (_CUDA, _MANAGED)
        stream = {"stream": _DEFAULT_STREAM} if is_on_gpu else {}
        try:
            capsule = array.__dlpack__(**stream, max_version=(1, 0))
        except TypeError:  # It predates that version.
            capsule = array.__dlpack__(**stream)
        return _Opened(_namespace_of(array), capsule, int(number) if is_on_gpu else HOST)

    def view(self, array: Any, name: str) -> _core.View:
        address, (code, bits, lanes), shape, strides = _core.describe_capsule(array.capsule)
        check_rank(name, len(shape))
        dtype = "bool" if code == 6 else f"{_KINDS.get(code, f'code {code} of ')}{bits}"
        try:
            if lanes == 1:
                return _core.View(address, dtype, shape, strides, True, array.device, False)
        except (TypeError, ValueError):
            pass
        raise refuse_dtype(name, dtype if lanes == 1 else f"{dtype} x {lanes}")

    def accept_out(self, out: Any) -> None:
        raise TypeError("out cannot be used with arrays that come by DLPack; leave it out")

    def empty(self, like: Any, shape: tuple[int, ...], dtype: str) -> Any:
        return Exported(shape, dtype, like.device, like.namespace)

    def address(self, array: Any) -> int:
        return int(array._memory.address)

    def hand_over(self, like: Any, made: Any) -> Any:
        if like.namespace:
            return like.namespace.from_dlpack(made)
        return np.from_dlpack(made) if like.device == HOST else made

    def from_host(self, like: Any, array: Any) -> Any:
        host = _core.view_of(array)
        assert host is not None
        like = like if type(like) is _Opened else self.accept(like, "an array")
        made = self.empty(like, host.shape, host.dtype)
        _core.download(host, made._memory.view, 0, "an array")
        return made if like.namespace is None else self.hand_over(like, made)

    def stack(self, rows: Any) -> Any:
        if (xp := _namespace_of(rows[0])) is None:
            raise TypeError("these arrays cannot be stacked; pass the coordinates as one array")
        return xp.stack(xp.broadcast_arrays(*rows))
