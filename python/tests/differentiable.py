"""Calls that both frameworks differentiate, each with float64 arguments away from any kink."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import gridlerp as gl

_random = np.random.default_rng(19)


def noise(*shape):
    return _random.standard_normal(shape)


def points(*shape, low=0, high=3):
    return _random.integers(low, high, shape) + _random.uniform(0.1, 0.4, shape)


class Case(NamedTuple):
    call: Callable
    arguments: tuple
    # How many times it can be differentiated, in both modes.
    times: int = 2


def case(call, *arguments, times=2):
    return Case(call, tuple(np.asarray(one) for one in arguments), times)


MATRIX = np.array([[0.83, 0.11], [-0.07, 0.91]])
HOMOGRAPHY = np.array([[0.83, 0.11, 0.37], [-0.07, 0.91, 0.42], [0.021, 0.013, 1.0]])
NODES = np.array([0.0, 1.5, 2, 4, 7])
LINE_NODES = np.stack([NODES, NODES[::-1] + 0.05], 1)
MAP = points(3)
TABLE = noise(5, 4, 2)

RESIZER = gl.Resizer((2, 5, 4), (3, 6), axes=(1, 2), method="lanczos")
RESAMPLER = gl.Resampler(points(2, 3), 5, subtract=noise(5), multiply=noise(3), pad_to=4)
PLAIN_RESAMPLER = gl.Resampler(MAP, 5, method="cubic")
GRID = gl.Grid(TABLE, [(1, -1), (0, 6)], method="cubic")
UNEVEN_GRID = gl.Grid(TABLE.T, nodes=[NODES, NODES[:4]], axes=(2, 1))
IN_GRID = np.stack([1 - points(3) / 2, 2 * points(3)])

CASES = {
    "resize": case(lambda x: gl.resize(x, (3, 7), axes=(-1, 1), method="cubic"), noise(2, 4, 5)),
    "resize under pad": case(lambda x: gl.resize(x, 7, boundary="pad", fill=3), noise(4, 2)),
    "Resizer": case(RESIZER, noise(2, 5, 4)),
    "adjoint of a Resizer": case(lambda y: RESIZER.adjoint(y), noise(2, 3, 6)),
    "resample on the host": case(lambda x: gl.resample(x, MAP, 0, method="spline"), noise(5, 2)),
    "resample": case(lambda x, p: gl.resample(x, p, method="cubic"), noise(2, 5), MAP),
    "resample in turn": case(
        lambda x, p: gl.resample(x, p, 0, method="cubic"), noise(5, 3), points(2, 4)
    ),
    "resample each line": case(
        lambda x, p: gl.resample(x, p, 1, method="lanczos"), noise(2, 5, 3), points(2, 4, 1)
    ),
    "resample flat data": case(lambda x, p: gl.resample(x, p, length=5), noise(10), MAP),
    "Resampler": case(RESAMPLER, noise(3, 5)),
    "Resampler with other maps": case(
        lambda x, p: PLAIN_RESAMPLER(x, positions=p), noise(2, 5), points(2, 3)
    ),
    "Resampler of traced maps": case(
        lambda x, p: gl.Resampler(p, 5, method="cubic")(x), noise(2, 5), MAP
    ),
    "adjoint of a Resampler": case(lambda y: RESAMPLER.adjoint(y), noise(3, 4)),
    "sample": case(lambda x, c: gl.sample(x, c, method="cubic"), noise(5, 4, 2), points(2, 3)),
    "sample a batch": case(
        lambda x, c: gl.sample(x, c, axes=(3, 1), batch_axes=2, boundary="mirror"),
        noise(2, 4, 2, 4),
        points(2, 2, 3, low=-2, high=6),
    ),
    "sample under pad": case(
        lambda x, c: gl.sample(x, c, boundary="pad", fill=[2, -1], method="cubic"),
        noise(4, 4, 2),
        points(2, 4, low=-1, high=4),
    ),
    "sample rows": case(
        lambda x, y, z: gl.sample(x, [y, z, 0.5], method="spline"),
        noise(4, 4, 2),
        points(2, 1),
        points(3),
    ),
    "sample by displacements": case(
        lambda x, c: gl.sample(x, c, relative=True, boundary="periodic", method="cubic"),
        noise(3, 4),
        points(2, 3, 4, low=-1, high=1),
    ),
    "sample complex data": case(
        lambda x, c: gl.sample(x, c, method="cubic"), noise(5, 2) + 1j * noise(5, 2), points(1, 3)
    ),
    "splat": case(
        lambda y, c: gl.splat(y, c, (5, 4, 2), method="cubic"), noise(3, 2), points(2, 3)
    ),
    "affine on the host": case(
        lambda x: gl.affine(x, MATRIX, [0.37, 0.42], fill=1), noise(4, 5, 2)
    ),
    "affine": case(
        lambda x, m, o: gl.affine(x, m, o, (3, 2), axes=(2, 0), method="cubic", boundary="clamp"),
        noise(4, 2, 5),
        MATRIX,
        [0.37, 0.42],
    ),
    "affine by a diagonal": case(
        lambda x, m, o: gl.affine(x, m, o, (3, 3)), noise(4, 5), [0.83, 0.91], 0.37
    ),
    "affine slices of a batch": case(
        lambda x, m: gl.affine(x, m, shape=3, axes=(1, 2), batch_axes=0, method="cubic"),
        noise(1, 4, 5),
        [[[0.83, 0.37], [0.11, 0.42]], [[-0.31, 1.7], [0.91, 0.3]]],
    ),
    "affine in numbers": case(
        lambda x, t: gl.affine(x, [[t, 0.1], [0, t]], 0.3, (3, 3), method="cubic"),
        noise(4, 4),
        0.83,
    ),
    "perspective": case(
        lambda x, m: gl.perspective(x, m, (3, 4), method="cubic"), noise(5, 5, 2), HOMOGRAPHY
    ),
    "interp": case(lambda x, at: gl.interp(x, NODES, at), noise(2, 5), [0.4, 3.3, 6.1]),
    "interp at one point": case(
        lambda x, at: gl.interp(x, [0, 2, 4, 6, 8], at, 0, method="cubic"), noise(5, 2), 3.3
    ),
    "interp each line": case(
        lambda x, at: gl.interp(x, LINE_NODES, at, 0, fill=2), noise(5, 2), [0.4, 3.3, 8]
    ),
    "interp with a period": case(
        lambda x, at: gl.interp(x, [0, 1.5, 2, 4, 7], at, period=9),
        noise(2, 5),
        [[-0.4, 3.3], [7.5, 10.1]],
    ),
    "rebin": case(lambda x: gl.rebin(x, NODES, [0.5, 1, 4.5, 6, 8], 0, fill=1), noise(4, 2)),
    "rebin with a period": case(lambda x: gl.rebin(x, NODES, [-3, 1, 3.5], period=7), noise(2, 4)),
    "Grid": case(GRID, IN_GRID),
    "Grid of uneven nodes": case(UNEVEN_GRID, [[0.4, 3.3, 6.1], [3.1, 0.2, 1.7]]),
    "gradient of a Grid": case(GRID.gradient, IN_GRID, times=1),
    "Grid of traced data": case(
        lambda x, c: gl.Grid(x, [(1, -1), (0, 6)], method="cubic")(c), TABLE, IN_GRID
    ),
    "gradient of a Grid of traced data": case(
        lambda x, c: gl.Grid(x, nodes=[[0, 1.5, 2, 4, 7]], period=9).gradient(c),
        noise(5, 2),
        [[-0.4, 3.3, 10.1]],
        times=1,
    ),
}
