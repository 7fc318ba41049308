"""Exact interpolation of gridded data at the speed of memory, on GPU and CPU.

NumPy, CuPy, PyTorch and JAX arrays go in without a copy, and the same kind comes out, on the same
device and ordered on the caller's current stream.
"""

from gridlerp import _core, _pickles
from gridlerp._core import DeviceError
from gridlerp._maps import locate, polynomial_positions, read_map, wavelength_positions
from gridlerp._operations.grid import Grid, Sampler, get_include
from gridlerp._operations.interp import interp, rebin
from gridlerp._operations.points import affine, perspective, sample, splat
from gridlerp._operations.resample import RawFormat, Resampler, resample
from gridlerp._operations.resize import Align, Resizer, resize
from gridlerp._options import Boundary, Method, Options
from gridlerp._pipeline import Frame, Pipeline
from gridlerp._settings import (
    PlanCacheInfo,
    clear_plan_cache,
    get_num_threads,
    gpus,
    plan_cache_info,
    routes,
    set_num_threads,
)

__version__ = _core.version()

# Pickles name these, and must outlast any private module.
Grid.__module__ = RawFormat.__module__ = Resampler.__module__ = Resizer.__module__ = __name__
_pickles.register_version_1()

__all__ = [
    "Align",
    "Boundary",
    "DeviceError",
    "Frame",
    "Grid",
    "Method",
    "Options",
    "Pipeline",
    "PlanCacheInfo",
    "RawFormat",
    "Resampler",
    "Resizer",
    "Sampler",
    "affine",
    "clear_plan_cache",
    "get_include",
    "get_num_threads",
    "gpus",
    "interp",
    "locate",
    "perspective",
    "plan_cache_info",
    "polynomial_positions",
    "read_map",
    "rebin",
    "resample",
    "resize",
    "routes",
    "sample",
    "set_num_threads",
    "splat",
    "wavelength_positions",
]
