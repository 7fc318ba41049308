"""Steps as PyTorch's operator `gridlerp::step`, and under its autograd.

An operator's own rules serve neither forward mode nor `torch.func`, so a Function has them.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import SymInt, Tensor
from torch._C import (
    _are_functorch_transforms_active,
    _has_storage,
    _is_torch_function_mode_enabled,
    _is_tracing,
    _len_torch_dispatch_stack,
)
from torch.autograd import forward_ad

from gridlerp import _core
from gridlerp._arrays import outline
from gridlerp._autodiff import step as steps
from gridlerp._autodiff.call import Call
from gridlerp._autodiff.lines import Resize
from gridlerp._autodiff.step import Form, Shape, Step
from gridlerp._libraries import _load
from gridlerp._libraries.base import refuse_dtype
from gridlerp._libraries.torch import _NAMES, _TYPES
from gridlerp._libraries.torch_tracing import may_have_tangents, refuse_opaque
from gridlerp._libraries.wrappers import refuse_mask_or_unit
from gridlerp._uncompiled import without_dynamo

if torch.__version__ < "2.5":
    raise ImportError(
        f"gridlerp needs torch 2.5 or later to trace or differentiate, but {torch.__version__} is "
        "installed; upgrade it"
    )

_PLAIN = (Tensor, torch.nn.Parameter)
# A CUDA graph reads the tables of these for as long as it lives, which nothing tells.
_captured: list[_core.Job] = []


def _is_eager(arrays: Sequence[Tensor]) -> bool:
    """Whether nothing looks on, so that the dispatcher's time can be saved."""
    for array in arrays:
        if type(array) not in _PLAIN or array.is_meta or not _has_storage(array):
            return False
    return not (_len_torch_dispatch_stack() or _is_torch_function_mode_enabled())


def _run(call: Call, arrays: tuple[Tensor, ...]) -> Tensor:
    job = call.memory.get("job") or call.job(arrays)
    # A resize's tables are for the cache of plans to keep or free.
    if type(call.step) is not Resize:
        call.memory["job"] = job
    elif arrays[0].is_cuda and torch.cuda.is_current_stream_capturing():
        _captured.append(job)
    return job.produce(arrays, *call.form)


def _forward(call: Call, *arrays: Tensor) -> Tensor:
    if _is_eager(arrays):
        return _run(call, arrays)
    with torch._C._AutoDispatchBelowAutograd():
        return _operator(call.text(), call.form.shape, *arrays)


def _keep(context: Any, inputs: tuple[Any, ...], output: Tensor | None = None) -> None:
    call, *arrays = inputs
    framework, needed = Framework(arrays[0]), context.needs_input_grad[1:]
    if any(needed):
        call.check_differentiable()
    context.call = call
    context.forms = [need and framework.form_of(one) for one, need in zip(arrays, needed)]  # noqa: B905
    context.set_materialize_grads(False)
    if may_have_tangents():
        context.save_for_forward(*arrays)
    # An adjoint does without the data, which can then be freed.
    if call.step.is_linear_in(0, len(call.held)) and not any(needed[1:]):
        arrays[0] = None
    context.save_for_backward(*arrays)


def _has_tangents(arrays: Sequence[Tensor]) -> bool:
    return may_have_tangents() and any(
        forward_ad.unpack_dual(one).tangent is not None for one in arrays
    )


@without_dynamo
def _backward(context: Any, weights: Tensor | None) -> tuple[Tensor | None, ...]:
    call: Call = context.call
    gradients: list[Tensor | None] = [None] * (1 + len(context.forms))
    if weights is None:
        return tuple(gradients)
    arrays = (weights, *context.saved_tensors)
    is_direct = _is_direct(arrays)
    for at, form in enumerate(context.forms, 1):
        if form and _is_asked_for(context, at):
            known = call.memory.setdefault((at, form), []) if is_direct else []
            gradients[at] = _remembered(known, arrays, weights, _cotangent, call, arrays, at, form)
    return tuple(gradients)


def _cotangent(
    framework: Framework, call: Call, arrays: Sequence[Tensor], at: int, form: Form
) -> Tensor:
    operands = call.operands(arrays[1:])
    return call.step.cotangent(framework, form, operands, call.slots[at - 1], arrays[0])


def _is_asked_for(context: Any, at: int) -> bool:
    """`torch.autograd.grad` may want only some of the inputs that require a gradient."""
    if sum(map(bool, context.forms)) == 1:
        return True
    try:
        return bool(torch._C._will_engine_execute_node(context.next_functions[at - 1][0]))
    except RuntimeError:  # Which it raises for a leaf that is wanted.
        return True


@without_dynamo
def _jvp(context: Any, _: None, *changes: Tensor | None) -> Tensor:
    call: Call = context.call
    call.check_differentiable()
    # PyTorch turns forward mode off here, which would make an outer jvp's derivative zero.
    with forward_ad._set_fwd_grad_enabled(True):
        arrays = [forward_ad.unpack_dual(one).primal for one in context.saved_tensors]
        framework, operands = Framework(arrays[0]), call.operands(arrays)
        first, *rest = (
            call.step.tangent(framework, call.form, operands, slot, change)
            for slot, change in zip(call.slots, changes, strict=True)
            if change is not None
        )
        return sum(rest, first)


def _vmap(info: Any, places: Sequence[int | None], call: Call, *arrays: Tensor) -> Any:
    operands, own = call.operands(arrays), call.places(places[1:])
    return call.step.batched(Framework(arrays[0]), call.form, operands, own, info.batch_size)


class GridlerpTransformed(torch.autograd.Function):  # type: ignore[misc]
    """In the form that `torch.func` needs."""

    forward = staticmethod(_forward)
    setup_context = staticmethod(_keep)
    backward = staticmethod(_backward)
    jvp = staticmethod(_jvp)
    vmap = staticmethod(_vmap)


class Gridlerp(torch.autograd.Function):  # type: ignore[misc]
    """In the form that takes half the time."""

    backward = staticmethod(_backward)
    jvp = staticmethod(_jvp)

    @staticmethod
    def forward(context: Any, call: Call, *arrays: Tensor) -> Tensor:
        _keep(context, (call, *arrays))
        return _forward(call, *arrays)


# Without the search for `torch.func`'s wrappers.
_apply_directly = super(torch.autograd.Function, Gridlerp).apply


def _differentiated(call: Call, arrays: Sequence[Tensor], is_direct: bool = False) -> Tensor:
    if _has_tangents(arrays) or (
        torch.is_grad_enabled() and any([one.requires_grad for one in arrays])
    ):
        call.check_differentiable()
        return (_apply_directly if is_direct else Gridlerp.apply)(call, *arrays)
    return _run(call, tuple(arrays)) if is_direct else _forward(call, *arrays)


def _is_direct(arrays: Sequence[Tensor | None]) -> bool:
    """Whether a step on them would go straight to `_differentiated`."""
    return not (_are_functorch_transforms_active() or _is_tracing()) and _is_eager(
        [one for one in arrays if one is not None]
    )


def _remembered(
    known: list[Any], arrays: Sequence[Tensor], like: Tensor, make: Callable[..., Any], *rest: Any
) -> Any:
    """`make(framework, *rest)`. If that is one step on some of `arrays`, it becomes `known`."""
    if known:
        call, places = known
        return _differentiated(call, [arrays[place] for place in places], True)
    framework = Framework(like)
    result = make(framework, *rest)
    place_of = {id(one): place for place, one in enumerate(arrays)}
    if len(framework.applied) == 1 and len(place_of) == len(arrays):
        call, used, made = framework.applied[0]
        if made is result and all(id(one) in place_of for one in used):
            known[:] = call, [place_of[id(one)] for one in used]
    return result


@_core.memoized
def _known_for(*outline: Any) -> list[Any]:
    """The same list for equal calls, if their arguments are plain."""
    return []


def _kernel(function: Callable[[Call, tuple[Tensor, ...]], Tensor]) -> Callable[..., Tensor]:
    def kernel(text: str, shape: Shape, *arrays: Tensor | None) -> Tensor:
        return function(Call.read(text, shape), tuple([one for one in arrays if one is not None]))

    return without_dynamo(kernel)


def _fake(call: Call, arrays: tuple[Tensor, ...]) -> Tensor:
    shape, dtype, order = call.form
    layout = order or tuple(range(len(shape)))
    return torch.empty_permuted(shape, layout, dtype=_TYPES[dtype], device=arrays[0].device)


def _vmap_operator(info: Any, places: Any, text: str, shape: Shape, *arrays: Tensor | None) -> Any:
    given = [one for one in arrays if one is not None]
    return _vmap(info, places[1 : 2 + len(given)], Call.read(text, shape), *given)


_library = torch.library.Library("gridlerp", "DEF")
_library.define(
    "step(str call, SymInt[] shape, Tensor first, Tensor? second=None, Tensor? third=None, "
    "Tensor? fourth=None) -> Tensor",
    tags=[torch.Tag.pt2_compliant_tag],
)
_operator = torch.ops.gridlerp.step.default
_library.impl("step", _kernel(_run), "CompositeExplicitAutograd")
_library.impl("step", _kernel(_differentiated), "Autograd")
torch.library.register_fake(_operator, _kernel(_fake), lib=_library)
torch.library.register_vmap(_operator, _vmap_operator, lib=_library)


def _is_functionalizing() -> bool:
    transforms = torch._C._functorch
    return bool(transforms.peek_interpreter_stack().key() == transforms.TransformType.Functionalize)


class Framework(steps.Framework):
    xp = torch
    library = _load("torch", "PyTorch")
    moveaxis = staticmethod(torch.movedim)  # Its other name has no rule for vmap.

    def __init__(self, like: Tensor | None) -> None:
        self.like = torch.empty(0) if like is None else like
        # Each step that it has taken directly, with its arrays and its result.
        self.applied: list[tuple[Call, list[Tensor], Tensor]] = []

    @classmethod
    def start(
        cls, call: Callable[..., Any], like: Tensor, arguments: Sequence[Any], keywords: Any
    ) -> Any:
        arrays = [one for one in arguments if isinstance(one, Tensor)]
        if not _is_direct(arrays):
            return call(cls(like), *arguments, **keywords)
        outline = [
            {_NAMES.get(one.dtype): (one.shape, one.stride(), one.get_device(), one.requires_grad)}
            if isinstance(one, Tensor)
            else one
            for one in arguments
        ]
        known = _known_for(id(call), torch.is_grad_enabled(), keywords, *outline)
        result = _remembered(known, arrays, like, lambda own: call(own, *arguments, **keywords))
        if known and len(known[1]) != len(arrays):  # The numbers in the others are in the step.
            known.clear()
        return result

    def apply(self, step: Step, form: Form, *operands: Any) -> Tensor:
        call, arrays = Call.of(step, form, operands)
        if _are_functorch_transforms_active():
            if not _is_functionalizing():
                return GridlerpTransformed.apply(call, *arrays)
        elif _is_eager(arrays):
            self.applied.append((call, arrays, result := _differentiated(call, arrays)))
            return result
        return _operator(call.text(), form.shape, *arrays)

    def own(self, array: Tensor, name: str) -> Tensor:
        if type(array) not in _PLAIN or torch.jit.is_tracing():
            refuse_opaque(array, name)
            refuse_mask_or_unit(array, name)
        if array.device == self.like.device:
            return array
        if not array.is_cpu:
            raise ValueError(f"{name} is on {array.device}, but the data is on {self.like.device}")
        return array.to(self.like.device)

    def constant(self, numbers: NDArray[Any]) -> Tensor:
        return self.library.from_host(self.like, numbers)

    def cast(self, array: Tensor, dtype: str) -> Tensor:
        return array.to(_TYPES[dtype])

    def detached(self, array: Tensor) -> Tensor:
        return array.detach()

    def dtype(self, array: Tensor, name: str = "data") -> str:
        if array.dtype not in _NAMES:
            raise refuse_dtype(name, array.dtype)
        return _NAMES[array.dtype]

    def wants_gradient(self, *operands: Any) -> bool:
        is_wanted = any([getattr(one, "requires_grad", False) for one in operands])
        return is_wanted and torch.is_grad_enabled()

    def finest(self) -> str:
        return "float64"

    def indices(self, count: int, dtype: str) -> Tensor:
        return torch.arange(count, dtype=_TYPES[dtype], device=self.like.device)

    def take(self, array: Tensor, indices: Tensor, axis: int) -> Tensor:
        return torch.gather(array, axis, indices.long())

    def each(self, function: Callable[..., Tensor], arrays: Sequence[Tensor]) -> Tensor:
        return torch.stack([function(*item) for item in zip(*arrays, strict=True)])

    def known(self, sizes: Shape) -> tuple[int, ...]:
        if SymInt not in map(type, sizes):
            return tuple(sizes)
        return tuple([(one.node.hint or 1) if type(one) is SymInt else one for one in sizes])

    def order(self, array: Tensor | _core.View, shape: Shape) -> tuple[int, ...]:
        if type(array) is not _core.View:
            if array.is_contiguous():  # type: ignore[union-attr]
                return ()
            array = outline(self.known(array.shape), "uint8", self.known(array.stride()))  # type: ignore[union-attr]
        return _order(self.known(shape), array.shape, array.strides)


@_core.memoized
def _order(shape: Shape, like: Shape, strides: Shape) -> tuple[int, ...]:
    own = _core.strides_like(outline(like, "uint8", strides), shape)
    return () if own is None else tuple(np.argsort(np.negative(own), kind="stable").tolist())
