from typing import Any

import cupy

from gridlerp import _core
from gridlerp._libraries.base import Library, check_rank
from gridlerp._libraries.numpy import byte_strides, dtype_name, numpy_dtype


class CuPy(Library):
    title = "CuPy"

    def accept(self, array: Any, name: str) -> Any:
        if type(array) is not cupy.ndarray:
            self.check_plain(array, name)
        return array

    def view(self, array: Any, name: str) -> _core.View:
        check_rank(name, array.ndim)
        dtype, memory = array.dtype, array.data
        return _core.View(
            memory.ptr,
            dtype_name(dtype, name),
            array.shape,
            array.strides,
            False,
            memory.device_id,
            not dtype.isnative,
        )

    def stream(self, device: int) -> int:
        return int(cupy.cuda.get_current_stream(device).ptr)

    def empty(self, like: Any, shape: tuple[int, ...], dtype: str) -> Any:
        if like.data.device_id == cupy.cuda.runtime.getDevice():  # Switching is slow even so.
            return cupy.ndarray(shape, numpy_dtype(dtype))
        with like.device:
            return cupy.ndarray(shape, numpy_dtype(dtype))

    def empty_strided(
        self, like: Any, shape: tuple[int, ...], dtype: str, strides: tuple[int, ...]
    ) -> Any:
        dense = self.empty(like, shape, dtype)
        return cupy.ndarray(shape, dense.dtype, dense.data, byte_strides(strides, dtype))

    def scratch(self, like: Any, size: int) -> Any:
        with like.device:
            # CuPy's pool would hand the memory out again while a graph still writes to it.
            if cupy.cuda.get_current_stream().is_capturing():
                return None
            return cupy.ndarray(size, "uint8")

    def free_cache(self, device: int) -> None:
        with cupy.cuda.Device(device):
            cupy.get_default_memory_pool().free_all_blocks()

    def address(self, array: Any) -> int:
        return int(array.data.ptr)

    def stack(self, rows: Any) -> Any:
        return cupy.stack(cupy.broadcast_arrays(*rows))

    def from_host(self, like: Any, array: Any) -> Any:
        with like.device:
            return cupy.asarray(array.astype(array.dtype.newbyteorder("="), copy=False))
