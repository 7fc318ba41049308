"""What surrounds every call: the ways in for torch.compile, and for arrays that are traced."""

from collections.abc import Callable
from functools import cache, wraps
from importlib import import_module
from sys import modules
from typing import Any, TypeVar, cast

from gridlerp._core import DeviceError
from gridlerp._libraries.base import Traced

Function = TypeVar("Function", bound=Callable[..., Any])


def without_dynamo(function: Function) -> Function:
    """Dynamo rewrites NumPy's calls, and frees arrays that are known only by their address.

    This does what `torch.compiler.disable` does, in a tenth of its time.
    """
    frames = modules["torch"]._C._dynamo.eval_frame

    @wraps(function)
    def call(*arguments: Any) -> Any:
        hook = frames.set_eval_frame(None)
        try:
            return function(*arguments)
        finally:
            frames.set_eval_frame(hook)

    return cast(Function, call)


def uncompiled(function: Function) -> Function:
    """Keeps Dynamo out of the function, and starts it again as a step if an array is traced.

    So an ordinary call pays for no search of its arguments, and imports no framework.
    """
    name = function.__qualname__
    has_met_torch = False

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        nonlocal has_met_torch
        set_frame_hook = hook = None
        if "torch._dynamo" in modules:
            torch = modules["torch"]
            if getattr(torch.compiler, "is_dynamo_compiling", bool)():
                from gridlerp._autodiff.dynamo import traced

                return traced(name, call, arguments, keywords)
            set_frame_hook = torch._C._dynamo.eval_frame.set_eval_frame
            hook = set_frame_hook(None)
        try:
            # Unwinding from the C++ code takes as long as a step does.
            if not (has_met_torch and (met := _requiring_gradient(arguments))):
                try:
                    return function(*arguments, **keywords)
                except Traced as error:
                    met = error.with_traceback(None)
                    has_met_torch = met.package == "torch" and name in _autodiff().CALLS
                except DeviceError as error:
                    met = _captured(error, name, arguments, keywords)
            return _autodiff().start_again(name, met, arguments, keywords)
        finally:
            if set_frame_hook:
                set_frame_hook(hook)

    return cast(Function, call)


@cache
def _autodiff() -> Any:
    return import_module("gridlerp._autodiff")


def _requiring_gradient(arguments: tuple[Any, ...]) -> Traced | None:
    torch = modules["torch"]
    for given in arguments[:2]:
        if type(given) is torch.Tensor and given.requires_grad and torch.is_grad_enabled():
            return Traced("", "torch", given)
    return None


def _captured(error: DeviceError, name: str, arguments: Any, keywords: Any) -> Traced:
    """`resize` refuses capture, but as a step it keeps its plan for PyTorch's graph."""
    data, torch = arguments[0] if arguments else keywords.get("data"), modules.get("torch")
    is_tensor = name == "resize" and torch and isinstance(data, torch.Tensor) and data.is_cuda
    if is_tensor and keywords.get("out") is None and torch.cuda.is_current_stream_capturing():  # type: ignore[union-attr]
        return Traced(str(error), "torch", data)
    raise error


class Plan:
    """One that is made of traced arrays, or under Dynamo, only keeps its arguments at first."""

    _recipe: tuple[tuple[Any, ...], dict[str, Any]] | None = None

    def _make(self, *arguments: Any, **keywords: Any) -> None:
        """Its constructor, which here raises for an array that is traced."""
        vars(type(self).__init__)["__wrapped__"](self, *arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        if self._recipe is None or name.startswith("__"):
            raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'")
        arguments, keywords = self._recipe
        for given in (*arguments, *keywords.values()):
            # Even while no gradient is recorded, since the tensor may go on being trained.
            if getattr(given, "requires_grad", False):
                message = f"the {type(self).__name__} is of a tensor that requires a gradient"
                raise Traced(f"{message}, so it can only be called; detach that", "torch", given)
        made = object.__new__(type(self))
        made._make(*arguments, **keywords)
        self.__dict__ = vars(made)
        return getattr(self, name)
