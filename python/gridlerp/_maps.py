"""Ways to come by the positions that `resample` reads at. Each gives a float64 NumPy array."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridlerp import _core
from gridlerp._arrays import Array, Borrowed, on_host
from gridlerp._libraries import NUMPY
from gridlerp._options import whole
from gridlerp._times import Clock, unit_of
from gridlerp._uncompiled import uncompiled


def _filled(
    make: Callable[[_core.View, _core.View], None], table: Array, name: str, count: Any
) -> NDArray[np.float64]:
    values = on_host(table, name)
    count = values.size if count is None else whole(count, "the count of positions")
    if count < 0:
        raise ValueError(f"the count of positions is {count}, but cannot be negative")
    positions = np.empty(count)
    make(NUMPY.view(values, name), NUMPY.view(positions, "out"))
    return positions


@uncompiled
def locate(coordinates: Array, at: Array | int | None = None) -> NDArray[np.float64]:
    """Turns a table of where each sample lies into positions.

    `coordinates` rises or falls strictly. `at` is the coordinates wanted, or how many even steps
    to take from the first to the last; by default, one for each sample. Both may be datetime64 or
    timedelta64.

    >>> locate([0, 1, 4], at=[0.5, 2.5])
    array([0.5, 1.5])
    """
    is_count = at is None or (np.isscalar(at) and unit_of(at) is None)
    if clock := Clock.of(coordinates):
        coordinates = clock.counted(coordinates, "coordinates")
        at = at if is_count else clock.counted(at, "at")
    if is_count:
        return _filled(_core.locate_evenly, coordinates, "coordinates", at)
    wanted = on_host(at, "at")

    def find(table: _core.View, out: _core.View) -> None:
        _core.locate(table, NUMPY.view(wanted, "at"), out)

    return _filled(find, coordinates, "coordinates", wanted.size)


@uncompiled
def wavelength_positions(wavelengths: Array, count: int | None = None) -> NDArray[np.float64]:
    """Positions at even steps in 1 / wavelength, from each sample's wavelength.

    >>> wavelength_positions([200, 300, 600], 5)
    array([0. , 0.5, 1. , 1.5, 2. ])
    """
    return _filled(_core.wavelength_positions, wavelengths, "wavelengths", count)


@uncompiled
def polynomial_positions(coefficients: Array, count: int) -> NDArray[np.float64]:
    """Positions c0 + c1 t + c2 t^2 + ... at t = j / (count - 1), as OCTproZ writes them.

    >>> polynomial_positions([0, 2, 2], 3)
    array([0. , 1.5, 4. ])
    """
    return _filled(_core.polynomial_positions, coefficients, "coefficients", count)


def read_map(path: str | os.PathLike[str]) -> NDArray[Any]:
    """Reads a map from a .npy or text file, such as OCTproZ's CSV. Raises OSError if it cannot."""
    return np.asarray(Borrowed(_core.read_map(os.fspath(path))))
