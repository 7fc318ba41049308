"""What Dynamo traces in place of a call. It imports this module for real as it does so."""

import ctypes
from collections.abc import Callable
from operator import attrgetter
from typing import Any

import torch
from torch._dynamo.eval_frame import skip_code
from torch._guards import detect_fake_mode
from torch.utils._pytree import tree_map_only

import gridlerp
from gridlerp._autodiff import CALLS
from gridlerp._autodiff.call import name_of, plan_named

_NAMES = frozenset(CALLS)


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def gridlerp_call(name: str, plan: Any, arguments: Any, keywords: Any) -> Any:
    """Only the stage after Dynamo looks inside, and there it finds the operator."""
    plan, arguments, keywords = tree_map_only(torch.SymFloat, float, (plan, arguments, keywords))
    # Only sizes stay symbols.
    keywords = dict(keywords) | tree_map_only(
        torch.SymInt, int, {k: v for k, v in keywords.items() if k != "shape"}
    )
    try:
        if isinstance(plan, str):
            arguments = (plan_named(plan), *arguments)
        elif plan is not None:
            arguments = (getattr(gridlerp, name.split(".")[0])(*plan[0], **plan[1]), *arguments)
        return attrgetter(name)(gridlerp)(*arguments, **keywords)
    except (TypeError, ValueError) as error:
        if detect_fake_mode(arguments) is None:
            raise
        # This breaks the graph. The call then works after all, or raises as it usually would.
        raise NotImplementedError(str(error)) from error


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _name_of(identity: int) -> str:
    """Of a plan that the traced frame holds. Asking for its `id` makes Dynamo compile again for
    another, and PyTorch 2.11 passes only such constants here."""
    return name_of(ctypes.cast(identity, ctypes.py_object).value)


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _outside_the_graph(function: Callable[..., Any], arguments: Any, keywords: Any) -> Any:
    return function(*arguments, **keywords)


def _starts_with_tensor(arguments: Any, keywords: Any) -> bool:
    for name in ("data", "values", "coordinates", "positions"):
        if not arguments and name in keywords:
            arguments = (keywords[name],)
    first = arguments[0] if arguments else None
    is_rows = isinstance(first, (list, tuple)) and len(first) > 0
    return isinstance(first[0] if is_rows else first, torch.Tensor)  # type: ignore[index]


def traced(name: str, call: Callable[..., Any], arguments: Any, keywords: Any) -> Any:
    """Only a call whose result is a tensor can be part of the graph."""
    plan, own = (arguments[0], arguments[1:]) if "." in name else (None, arguments)
    gives_tensor = _starts_with_tensor(own, keywords)
    if name.endswith(".__init__") and (gives_tensor or name == "Resizer.__init__"):
        plan._recipe = (own, keywords)  # type: ignore[union-attr]
        return None
    recipe = None if plan is None else plan._recipe
    if recipe is not None and name.startswith("Grid."):
        gives_tensor = True
    if name not in _NAMES or not gives_tensor or keywords.get("out") is not None:
        return _outside_the_graph(call, arguments, keywords)
    if plan is not None and recipe is None:
        return gridlerp_call(name, _name_of(id(plan)), own, keywords)
    return gridlerp_call(name, recipe, own, keywords)


# Every call shares this code, so compiling it on its own would soon reach Dynamo's limit.
skip_code(gridlerp.resize.__code__)
