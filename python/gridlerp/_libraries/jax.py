"""Outside `jit`, JAX lends no stream, so a call waits for its input and for its own work."""

from typing import Any

import jax
import jax.experimental
import numpy as np

from gridlerp import _core
from gridlerp._libraries.base import HOST, Library, Traced, check_rank
from gridlerp._libraries.numpy import dtype_name

# CUDA's handle for a stream of the calling thread's own.
_PER_THREAD_STREAM = 2

# It was experimental before JAX 0.8.
enable_x64 = (jax if hasattr(jax, "enable_x64") else jax.experimental).enable_x64


def _device_of(array: Any) -> Any:
    return next(iter(array.devices()))


def _layout_of(array: Any) -> Any:
    # It had the longer name before JAX 0.7.
    described = array.format
    return described.layout if hasattr(described, "layout") else described.device_local_layout


def check_has(dtype: str) -> None:
    if jax.dtypes.canonicalize_dtype(dtype) != np.dtype(dtype):
        raise TypeError(
            f"the result would be {dtype}, which JAX has only with jax_enable_x64; "
            "turn that on, or pass a narrower dtype"
        )


class Jax(Library):
    title = "JAX"
    has_strides = False
    waits = True

    def check_plain(self, array: Any, name: str) -> None:
        if isinstance(array, jax.core.Tracer):
            message = f"{name} is being traced, but must be a constant here"
            raise Traced(f"{message}; pass numbers or a NumPy array", "jax", array)

    def accept(self, array: Any, name: str) -> Any:
        self.check_plain(array, name)
        if len(array.devices()) != 1 or _device_of(array).platform not in ("cpu", "gpu"):
            raise ValueError(f"{name} is on {array.devices()}; put it on one CPU or CUDA device")
        return array

    def view(self, array: Any, name: str) -> _core.View:
        check_rank(name, array.ndim)
        dtype = dtype_name(array.dtype, name)
        device = _device_of(array)
        address = self.address(array)
        strides = [0] * array.ndim
        stride = 1
        for axis in reversed(_layout_of(array).major_to_minor):
            strides[axis] = stride
            stride *= array.shape[axis]
        number = HOST if device.platform == "cpu" else device.local_hardware_id
        return _core.View(address, dtype, array.shape, tuple(strides), True, number, False)

    def accept_out(self, out: Any) -> None:
        raise TypeError("out cannot be used with JAX arrays, which are immutable; leave it out")

    def stream(self, device: int) -> int:
        return _PER_THREAD_STREAM

    def empty(self, like: Any, shape: tuple[int, ...], dtype: str) -> Any:
        check_has(dtype)
        with jax.ensure_compile_time_eval():
            return jax.numpy.zeros(shape, dtype, device=_device_of(like))

    def address(self, array: Any) -> int:
        return int(array.block_until_ready().unsafe_buffer_pointer())

    def stack(self, rows: Any) -> Any:
        # JAX would round integers to the type of the floats beside them.
        kinds = {"f" if row.dtype.name == "bfloat16" else row.dtype.kind for row in rows}
        is_mixed = {"f"} < kinds <= {"f", "i", "u"}
        with enable_x64(True):
            rows = jax.numpy.broadcast_arrays(*rows)
            return jax.numpy.stack(rows, dtype="float64" if is_mixed else None)

    def from_host(self, like: Any, array: Any) -> Any:
        # Without this, JAX would round float64 coordinates to float32.
        with enable_x64(True):
            native = array.astype(array.dtype.newbyteorder("="), copy=False)
            return jax.device_put(native, _device_of(like))
