"""Steps as a primitive of JAX's, which XLA runs through its FFI."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from hashlib import sha256
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir
from numpy.typing import NDArray

from gridlerp import _core
from gridlerp._arrays import Array
from gridlerp._autodiff import step as steps
from gridlerp._autodiff.call import Call
from gridlerp._autodiff.step import Form, Operands, Step
from gridlerp._libraries import _load
from gridlerp._libraries.jax import check_has, enable_x64
from gridlerp._libraries.numpy import dtype_name

_step = Primitive("gridlerp")
# A result's change along a direction, which comes last. JAX could transpose the sum that gives it,
# but the transpose is one step, and has the same bits on every device.
_along = Primitive("gridlerp_along")


def _varying(array: Array) -> frozenset[Any]:
    kind = jax.typeof(array)
    return frozenset(kind.mat.varying if hasattr(kind, "mat") else kind.vma)


def _alike(arrays: list[Array]) -> list[Array]:
    """Under `shard_map`, the gradient of an array that devices share is then summed over them."""
    each = [_varying(one) for one in arrays]
    lacking = [tuple(frozenset().union(*each) - own) for own in each]
    vary = partial(jax.lax.pcast, to="varying") if hasattr(jax.lax, "pcast") else jax.lax.pvary
    return [vary(one, axes) if axes else one for one, axes in zip(arrays, lacking, strict=True)]


class Framework(steps.Framework):
    xp = jnp
    library = _load("jax", "Jax")
    moveaxis = staticmethod(jnp.moveaxis)

    def apply(self, step: Step, form: Form, *operands: Any) -> Array:
        call, arrays = Call.of(step, form, operands)
        if not step.is_derived:
            check_has(form.dtype)
        return _step.bind(*_alike(arrays), call=call)

    def along(
        self, step: Step, form: Form, operands: Operands, slot: int, direction: Array
    ) -> Array:
        call, arrays = Call.of(step, form, operands)
        return _along.bind(*_alike([*arrays, direction]), call=call, slot=slot)

    def constant(self, numbers: NDArray[Any]) -> Array:
        with enable_x64(True), jax.ensure_compile_time_eval():
            return jnp.asarray(numbers)

    def cast(self, array: Array, dtype: str) -> Array:
        return array.astype(jax.dtypes.canonicalize_dtype(dtype))

    def detached(self, array: Array) -> Array:
        return jax.lax.stop_gradient(array)

    def dtype(self, array: Array, name: str = "data") -> str:
        return dtype_name(array.dtype, name)

    def finest(self) -> str:
        return str(jax.dtypes.canonicalize_dtype("float64"))

    def indices(self, count: int, dtype: str) -> Array:
        return jnp.arange(count, dtype=dtype)

    def take(self, array: Array, indices: Array, axis: int) -> Array:
        return jnp.take_along_axis(array, indices.astype("int32"), axis)

    def each(self, function: Callable[..., Array], arrays: Sequence[Array]) -> Array:
        return jax.lax.map(lambda item: function(*item), arrays)


_framework = Framework(None)


def _run(*arrays: Array, call: Call) -> Array:
    """Outside `jit`, as an ordinary call, since each new matrix would otherwise be compiled."""
    placed = [one for one in arrays if isinstance(one, jax.Array)]
    if any(len(one.devices()) > 1 for one in placed):
        return jax.jit(partial(_step.bind, call=call))(*arrays)
    # An array that is not committed to its device follows the others.
    device = [
        *(one.device for one in placed if one.committed),
        *(one.device for one in placed),
        None,
    ][0]
    with enable_x64(True):
        arrays = jax.device_put(arrays, device)
        return call.job(arrays).produce(arrays, *call.form)


def _form(*arrays: Any, call: Call, slot: int = 0) -> Any:
    """It is on the operands' mesh, and differs between the same devices."""
    sharding = jax.sharding.NamedSharding(arrays[0].sharding.mesh, jax.sharding.PartitionSpec())
    form = {"shape": call.form.shape, "dtype": np.dtype(call.form.dtype), "weak_type": False}
    return arrays[0].update(**form, sharding=sharding)


def _lower(context: Any, *arrays: Any, call: Call) -> Any:
    shapes = [one.shape for one in (*context.avals_in, call.form)]
    name = sha256(f"{call.text()}{shapes}".encode()).hexdigest()
    _core.add_xla_job(name, call.job(context.avals_in))
    return jax.ffi.ffi_lowering("gridlerp")(context, *arrays, job=name)


def _jvp(arrays: Any, changes: Any, *, call: Call) -> tuple[Array, Array]:
    result, operands = _step.bind(*arrays, call=call), call.operands(arrays)
    terms = []
    for slot, change in zip(call.slots, changes, strict=True):
        if type(change) is not ad.Zero and change.dtype != jax.dtypes.float0:
            call.check_differentiable()
            terms.append(call.step.tangent(_framework, call.form, operands, slot, change))
    return result, sum(terms[1:], terms[0]) if terms else ad.Zero(
        jax.typeof(result).to_tangent_aval()
    )


def _transposed(weights: Any, arrays: Any, call: Call, slot: int, wanted: Any) -> Array:
    if type(weights) is ad.Zero:
        return None
    # JAX's transpose of a complex map has no conjugate.
    form, operands = _framework.form_of(wanted.aval), call.operands(arrays)
    return jnp.conj(call.step.cotangent(_framework, form, operands, slot, jnp.conj(weights)))


def _transpose(weights: Any, *arrays: Any, call: Call) -> list[Array]:
    is_linear = [ad.is_undefined_primal(one) for one in arrays]
    slots = [slot for slot, is_wanted in zip(call.slots, is_linear, strict=True) if is_wanted]
    if len(slots) != 1 or not call.step.is_linear_in(slots[0], len(call.held)):
        raise NotImplementedError("only a call's data can be transposed; use jax.vjp for the rest")
    return [
        _transposed(weights, arrays, call, slots[0], one) if is_wanted else None
        for one, is_wanted in zip(arrays, is_linear, strict=True)
    ]


def _batch(arrays: Any, places: Any, *, call: Call) -> tuple[Array, int]:
    size = next(one.shape[at] for one, at in zip(arrays, places, strict=True) if at is not None)
    operands = call.operands(arrays)
    return call.step.batched(_framework, call.form, operands, call.places(places), size)


def _sum_along(*arrays: Array, call: Call, slot: int) -> Array:
    *known, direction = arrays
    # Rows of coordinates are stacked in float64 if some are from the host.
    with enable_x64(True) if direction.dtype == "float64" else nullcontext():
        return call.step.along(_framework, call.form, call.operands(known), slot, direction)


def _jvp_along(arrays: Any, changes: Any, **settings: Any) -> Any:
    moving = [at for at, change in enumerate(changes) if type(change) is not ad.Zero]

    def of_moving(*moved: Array) -> Array:
        own = dict(enumerate(arrays)) | dict(zip(moving, moved, strict=True))
        return _sum_along(*own.values(), **settings)

    return jax.jvp(of_moving, [arrays[at] for at in moving], [changes[at] for at in moving])


def _transpose_along(weights: Any, *arrays: Any, call: Call, slot: int) -> list[Array]:
    *known, direction = arrays
    return [*[None] * len(known), _transposed(weights, known, call, slot, direction)]


def _batch_along(arrays: Any, places: Any, **settings: Any) -> tuple[Array, int]:
    return jax.vmap(partial(_sum_along, **settings), tuple(places))(*arrays), 0


def _register(primitive: Any, run: Any, jvp: Any, transpose: Any, batch: Any) -> None:
    primitive.def_impl(run)
    primitive.def_abstract_eval(_form)
    ad.primitive_jvps[primitive] = jvp
    ad.primitive_transposes[primitive] = transpose
    batching.primitive_batchers[primitive] = batch


_register(_step, _run, _jvp, _transpose, _batch)
_register(_along, _sum_along, _jvp_along, _transpose_along, _batch_along)
mlir.register_lowering(_along, mlir.lower_fun(_sum_along, multiple_results=False))
for _platform, _name in (("cpu", "cpu"), ("cuda", "CUDA")):
    jax.ffi.register_ffi_target("gridlerp", _core.xla_handler(_platform == "cuda"), _name)
    mlir.register_lowering(_step, _lower, _platform)
