"""Finds PyTorch's tracers and transforms. They would see a result allocated, but not written."""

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

from gridlerp._libraries.base import Traced

# By name, since their modules are slow to import.
_RECORDING_MODES = ("ProxyTorchDispatchMode", "FakeTensorMode", "FunctionalTensorMode")
_TRACED_TENSORS = ("FakeTensor", "FunctionalTensor")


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
        or (tensor.requires_grad and torch.is_grad_enabled())
        or tensor.is_neg()
    )


def _is_recording() -> bool:
    """Other modes, such as a counter of operations, only look on."""
    kinds = (kind for mode in _get_current_dispatch_mode_stack() for kind in type(mode).__mro__)
    if any(kind.__name__ in _RECORDING_MODES for kind in kinds):
        return True
    # The key stays on while such a mode runs an operator, but the mode is then off its stack.
    count_modes = getattr(torch._ops, "_len_torch_dispatch_stack_pre_dispatch", lambda: 1)
    key = torch._C.DispatchKey.PreDispatch
    return bool(torch._C._dispatch_tls_is_dispatch_key_included(key) and count_modes())


def refuse_opaque(tensor: Any, name: str) -> None:
    """Raises for what not even an operator can serve."""
    if isinstance(tensor, Proxy) or _is_tracing():
        tracer = "torch.fx" if isinstance(tensor, Proxy) else "torch.jit.trace"
        raise TypeError(
            f"{name} is being traced by {tracer}, which cannot see gridlerp's work; use "
            "torch.export or torch.compile"
        )
    kind = type(tensor)
    # A MaskedTensor is one of these too, but is told about its mask.
    is_known = kind.__name__ in _TRACED_TENSORS or hasattr(tensor, "get_mask")
    if tensor.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__ and not is_known:
        raise TypeError(
            f"{name} is a {kind.__name__}, whose values are not plainly in its memory; "
            "pass an ordinary tensor"
        )


def refuse_traced(tensor: Any, name: str) -> None:
    remedy = f"pass {name}.detach()"
    if _are_functorch_transforms_active():
        problem, remedy = "is under a torch.func transform", "pass numbers or a NumPy array"
    elif _is_recording() or type(tensor).__name__ in _TRACED_TENSORS:
        problem, remedy = "is being traced", "pass numbers or a NumPy array"
    elif tensor.requires_grad and torch.is_grad_enabled():
        problem = "requires a gradient"
    elif may_have_tangents() and forward_ad.unpack_dual(tensor).tangent is not None:
        problem = "has a forward-mode tangent"
    else:
        return
    raise Traced(f"{name} {problem}, but must be a constant here; {remedy}", "torch", tensor)
