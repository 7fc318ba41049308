from typing import Any

import numpy as np
import torch
from torch import Tensor, strided
from torch.autograd.graph import increment_version

from gridlerp import _core
from gridlerp._libraries.base import HOST, Library, check_rank, refuse_dtype
from gridlerp._libraries.torch_tracing import (
    is_plain,
    may_have_tangents,
    refuse_opaque,
    refuse_traced,
)

_TYPES = {
    name: getattr(torch, name)
    for name in (*(np.dtype(code).name for code in "bBhHiIqQefdFD?"), "bfloat16")
    if hasattr(torch, name)
}
_NAMES = {dtype: name for name, dtype in _TYPES.items()}

# The public way builds a Stream object, which takes a third of a small call's time.
_raw_stream = getattr(
    torch._C, "_cuda_getCurrentRawStream", lambda gpu: torch.cuda.current_stream(gpu).cuda_stream
)


class PyTorch(Library):
    title = "PyTorch"
    address = staticmethod(Tensor.data_ptr)
    stream = staticmethod(_raw_stream)

    def __init__(self) -> None:
        # Compiled graphs allocate with these, in a third of the time of `new_empty`.
        quick = getattr(torch._C._dynamo, "guards", None)
        exchange = getattr(Tensor, "__dlpack_c_exchange_api__", None)
        if quick and hasattr(quick, "_empty_strided_cuda") and exchange:
            functions = {
                "is_plain": is_plain,
                "empty_on_cpu": quick._empty_strided_cpu,
                "empty_on_gpu": quick._empty_strided_cuda,
                "current_gpu": getattr(torch._C, "_cuda_getDevice", torch.cuda.current_device),
            }
            _core.add_torch_shortcut(self, Tensor, exchange, list(_NAMES.items()), functions)

    def check_plain(self, array: Any, name: str) -> None:
        refuse_opaque(array, name)
        super().check_plain(array, name)
        refuse_traced(array, name)

    def accept(self, array: Any, name: str) -> Any:
        if type(array) is not Tensor or not is_plain(array):
            self.check_plain(array, name)
        # A conjugate or negated view is only a flag on the original's memory.
        if array.is_conj() or array.is_neg():
            return array.resolve_conj().resolve_neg()
        return array

    def view(self, array: Any, name: str) -> _core.View:
        is_on_host = array.is_cpu
        if not (is_on_host or array.is_cuda) or array.layout is not strided:
            raise TypeError(
                f"{name} is a {array.layout} tensor on {array.device}; "
                "pass a dense tensor on the CPU or a CUDA device"
            )
        dtype = _NAMES.get(array.dtype)
        if dtype is None:
            raise refuse_dtype(name, array.dtype)
        device = HOST if is_on_host else array.get_device()
        try:
            return _core.View(
                array.data_ptr(), dtype, array.shape, array.stride(), True, device, False
            )
        except TypeError:
            check_rank(name, array.ndim)
            raise

    def accept_out(self, out: Any) -> None:
        # Any tracer has been refused already, for the input.
        if type(out) is not Tensor or may_have_tangents():
            self.check_plain(out, "out")
        if out.requires_grad:
            raise ValueError("out requires a gradient, and so cannot be written; pass out.detach()")
        if out.is_conj() or out.is_neg():
            raise ValueError("out is a conjugate or negated view; pass a plain tensor")
        # Autograd must notice if it has saved this tensor for a backward pass.
        increment_version(out)

    def empty(self, like: Any, shape: tuple[int, ...], dtype: str) -> Any:
        # By name, the size is parsed in half the time.
        return like.new_empty(size=shape, dtype=_TYPES[dtype])

    def empty_strided(
        self, like: Any, shape: tuple[int, ...], dtype: str, strides: tuple[int, ...]
    ) -> Any:
        return like.new_empty_strided(size=shape, stride=strides, dtype=_TYPES[dtype])

    def scratch(self, like: Any, size: int) -> Any:
        try:
            return self.empty(like, (size,), "uint8")
        except torch.cuda.OutOfMemoryError as error:
            raise MemoryError(f"out of GPU memory for {size} bytes of scratch: {error}") from None

    def free_cache(self, device: int) -> None:
        if torch.cuda.is_initialized() and not torch.cuda.is_current_stream_capturing():
            torch.cuda.empty_cache()

    def stack(self, rows: Any) -> Any:
        # PyTorch would round integers to the type of the floats beside them.
        is_mixed = len({row.is_floating_point() for row in rows}) > 1
        rows = torch.broadcast_tensors(*rows)
        return torch.stack(
            [row.double() if is_mixed and not row.is_complex() else row for row in rows]
        )

    def from_host(self, like: Any, array: Any) -> Any:
        native = np.array(array, array.dtype.newbyteorder("="), order="C")
        if native.dtype.name == "bfloat16":
            return torch.from_numpy(native.view(np.int16)).view(torch.bfloat16).to(like.device)
        return torch.from_numpy(native).to(like.device)
