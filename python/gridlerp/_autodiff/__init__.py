"""The calls on arrays that PyTorch or JAX traces or differentiates.

A call goes the ordinary way until it meets such an array, and then starts again here, as a step of
the framework's graph. The steps' rules are written once, in operations that both frameworks have.
"""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

from gridlerp._autodiff import grid, lines, nodes, points
from gridlerp._libraries.base import Traced

# By the names of the public functions. Each takes a framework, and then the same arguments.
CALLS: dict[str, Callable[..., Any]] = {
    "resize": lines.resize,
    "Resizer.__call__": lines.call_resizer,
    "Resizer.adjoint": lines.resizer_adjoint,
    "resample": lines.resample,
    "Resampler.__call__": lines.call_resampler,
    "Resampler.adjoint": lines.resampler_adjoint,
    "interp": nodes.interp,
    "rebin": nodes.rebin,
    "sample": points.sample,
    "splat": points.splat,
    "affine": points.affine,
    "perspective": points.perspective,
    "Grid.__call__": grid.values,
    "Grid.gradient": grid.gradient,
    "Grid.value_and_gradient": grid.value_and_gradient,
}


@cache
def _framework(package: str) -> Any:
    return import_module(f"{__name__}.{package}").Framework


def start_again(name: str, met: Traced, arguments: tuple[Any, ...], keywords: Any) -> Any:
    if name.endswith(".__init__"):
        vars(arguments[0]).clear()
        arguments[0]._recipe = (arguments[1:], keywords)
        return None
    if name not in CALLS:
        raise met
    return _framework(met.package).start(CALLS[name], met.array, arguments, keywords)
