"""Refuses PyTorch's tracers and transforms. They would see a result allocated, but not written."""

from typing import Any

import torch
from torch._C import (
    _are_functorch_transforms_active,
    _is_torch_function_mode_enabled,
    _is_tracing,
    _len_torch_dispatch_stack,
)
from torch.autograd import forward_ad
from torch.fx import Proxy
from torch.utils._python_dispatch import _get_current_dispatch_mode_stack

# By name, since their modules are slow to import.
_RECORDING_MODES = ("ProxyTorchDispatchMode", "FakeTensorMode", "FunctionalTensorMode")


def may_have_tangents() -> bool:
    return forward_ad._current_level >= 0  # type: ignore[no-any-return]


def is_plain(tensor: Any) -> bool:
    """A quick test, which is false wherever a tensor of the base class may need a closer look."""
    return not (
        _is_tracing()
        or _len_torch_dispatch_stack()
        or _is_torch_function_mode_enabled()
        or _are_functorch_transforms_active()
        or forward_ad._current_level >= 0
        or tensor.requires_grad
        or tensor.is_neg()
    )


def _is_recording() -> bool:
    """Other modes, such as a counter of operations, only look on."""
    kinds = (kind for mode in _get_current_dispatch_mode_stack() for kind in type(mode).__mro__)
    return any(kind.__name__ in _RECORDING_MODES for kind in kinds) or bool(
        torch._C._dispatch_tls_is_dispatch_key_included(torch._C.DispatchKey.PreDispatch)
    )


def _tracer(tensor: Any) -> str | None:
    if isinstance(tensor, Proxy):
        return "torch.fx"
    if _is_tracing():
        return "torch.jit.trace"
    if _is_recording():
        return "make_fx, torch.export or a fake or functional mode"
    if _are_functorch_transforms_active():
        return "a torch.func transform"
    return None


def refuse_tracing(tensor: Any, name: str) -> None:
    if tracer := _tracer(tensor):
        raise TypeError(
            f"{name} is being traced by {tracer}, which cannot see gridlerp's work; call gridlerp "
            "outside it, and pass the result in"
        )
    # A MaskedTensor is one of these too, but is told about its mask.
    if tensor.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__ and not hasattr(
        tensor, "get_mask"
    ):
        raise TypeError(
            f"{name} is a {type(tensor).__name__}, whose values are not plainly in its memory; "
            "pass an ordinary tensor"
        )
    if may_have_tangents() and forward_ad.unpack_dual(tensor).tangent is not None:
        raise ValueError(
            f"{name} has a forward-mode tangent, which would be lost; pass {name}.detach()"
        )
