"""A job of any shape that a user might bring, and its call."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial
from math import prod
from typing import Any, NamedTuple

import numpy as np

import gridlerp as gl

# With coordinates for each line.
ALONG_LINES = ("maps", "interp", "rebin")


@dataclass(frozen=True)
class Job:
    operation: str
    """resize, resample, sample, splat, affine, perspective, grid, gradient, or in `ALONG_LINES`."""
    shape: tuple[int, ...]
    """Of the addressed axes."""
    method: str = "linear"
    dtype: str = "float32"
    batch: int = 1
    channels: int = 1
    """They come last in memory."""
    order: str = "C"
    boundary: str | None = None
    missing: float = 0
    """The share of the samples that are, in blobs."""
    scale: float = 1
    """Outputs for each sample, along each axis."""
    points: int = 0
    """So many at random, in place of a smooth field."""
    placed: str = "index"
    """Or by an extent, or by uneven nodes."""
    coordinates: str = "float32"
    shared: str = ""
    """What all lines have in common: their nodes, their points, or both."""
    own: bool = False
    """Whether each item of the batch has its own points or matrix."""
    relative: bool = False
    degree: int = 3
    """A spline's order."""
    ends: str = "natural"
    thick: str = ""
    """The method of the first axis, if it has one of its own."""

    def __str__(self) -> str:
        unusual = [
            f"{field.name}={getattr(self, field.name)}"
            for field in fields(self)[2:]
            if getattr(self, field.name) != field.default
        ]
        return " ".join([self.operation, "x".join(map(str, self.shape)), *unusual])


class Call(NamedTuple):
    run: Callable[[], Any]
    bytes: int
    """Read and written."""
    values: int
    """Those read or those written, whichever are more: what the taps go by."""
    data: Any


def _waves(job: Job, xp: Any) -> Any:
    waves = sum(
        xp.sin(along / (7 + 4 * axis)).astype(xp.float32)
        for axis, along in enumerate(xp.ogrid[tuple(map(slice, job.shape))][-3:])
    )
    return xp.broadcast_to(waves, job.shape)


def _data(job: Job, xp: Any) -> Any:
    shape = (job.batch,) * (job.batch > 1) + job.shape + (job.channels,) * (job.channels > 1)
    random = xp.random.default_rng(1)
    data = (1 + 126 * random.random(shape, xp.float32)).astype(job.dtype)
    if job.method == "label":
        patches = 1 + xp.floor(2 * _waves(job, xp) + 6)
        data[...] = patches[..., None] if job.channels > 1 else patches
    if job.missing:
        waves = _waves(job, xp)
        is_void = waves < xp.quantile(waves.ravel()[::101], job.missing)
        xp.copyto(
            data, data.dtype.type(0), where=is_void[..., None] if job.channels > 1 else is_void
        )
    return xp.asfortranarray(data) if job.order == "F" else data


def _coordinates(job: Job, xp: Any) -> Any:
    rank = len(job.shape)
    if job.points:
        ends = xp.asarray(job.shape, xp.float32)[:, None] - 1
        return xp.random.default_rng(2).random((rank, job.points), xp.float32) * ends
    places = xp.indices(job.shape, xp.float32)
    return places + min(job.shape) / 50 * xp.sin(xp.roll(places, 1, 0) * 8 / min(job.shape))


def _turn(shape: tuple[int, ...]) -> tuple[Any, Any]:
    matrix = np.eye(len(shape))
    for axis, angle in zip(range(len(shape) - 2, -1, -1), (0.5, 0.3), strict=False):
        step = np.eye(len(shape))
        cosine, sine = np.cos(angle), np.sin(angle)
        step[axis : axis + 2, axis : axis + 2] = [[cosine, sine], [-sine, cosine]]
        matrix = step @ matrix
    centre = (np.array(shape) - 1) / 2
    return matrix, centre - matrix @ centre


def _homography(job: Job) -> Any:
    """A turn, which for `perspective` is also tilted."""
    rank = len(job.shape)
    matrix = np.eye(rank + 1)
    matrix[:rank, :rank], matrix[:rank, rank] = _turn(job.shape)
    if job.operation == "perspective":
        matrix[rank, :rank] = 0.1 / np.array(job.shape)
    return matrix


def _rising(job: Job, xp: Any, count: int, end: float, is_shared: bool, margin: float = 0) -> Any:
    """From 0 to `end`, and bent a little differently in each line."""
    lines = 1 if is_shared else job.batch
    bends = 0.15 + 0.02 * xp.random.default_rng(count).random((lines, 1))
    even = xp.linspace(0, 1, count)
    rows = end * ((1 + 2 * margin) * (even + bends * (even * even - even)) - margin)
    rows = rows.astype(job.coordinates)
    if lines == 1:
        return rows[0]
    rows = rows[..., None] if job.channels > 1 else rows
    return xp.asfortranarray(rows) if job.order == "F" else rows


def _along_lines(job: Job, xp: Any, outputs: int, options: dict[str, Any]) -> tuple[Any, list[Any]]:
    """The function and its coordinates. With a boundary, a tenth of the points lie outside."""
    length, margin = job.shape[0], 0.05 if job.boundary else 0
    if job.operation == "maps":
        return gl.resample, [_rising(job, xp, outputs, length - 1, False, margin)]
    more, end = job.operation == "rebin", 4 * max(length, outputs)
    if job.boundary == "periodic":
        options["period"] = end
    nodes = _rising(job, xp, length + more, end, job.shared in ("nodes", "both"))
    points = _rising(job, xp, outputs + more, end, job.shared in ("points", "both"), margin)
    # Lists that many lines share are usually on the host. Beside a few, the upload would be all.
    on_host = getattr(xp, "asnumpy", np.asarray)
    lists = [on_host(one) if one.ndim == 1 and job.batch > 16 else one for one in (nodes, points)]
    return gl.rebin if more else gl.interp, lists


def prepare(job: Job, xp: Any) -> Call:
    """With arrays of `xp`, which is NumPy or CuPy. The plan and the output are made beforehand."""
    data, read = _data(job, xp), 0
    axes = [axis + (job.batch > 1) for axis in range(len(job.shape))]
    options: dict[str, Any] = {"method": job.method, "boundary": job.boundary}
    if job.method == "spline":
        options |= {"order": job.degree, "ends": job.ends}
    if job.thick:
        options["method"] = [job.thick] + [job.method] * (len(job.shape) - 1)
    options["nodata"] = 0 if job.missing else None
    options["dtype"] = None if job.operation == "gradient" else job.dtype
    sizes = [max(round(size * job.scale), 1) for size in job.shape]
    batch_axes = 0 if job.own else None
    run: Callable[..., Any]
    if job.operation == "resize":
        run = partial(gl.Resizer(data.shape, sizes, axes, **options), data)
    elif job.operation == "resample":
        positions = gl.polynomial_positions(
            np.array([0, 0.85, 0.15]) * (job.shape[0] - 1), sizes[0]
        )
        run = partial(gl.Resampler(positions, job.shape[0], **options), data, axes[0])
    elif job.operation in ALONG_LINES:
        function, own = _along_lines(job, xp, sizes[0], options)
        read = sum(one.nbytes for one in own)
        run = partial(function, data, *own, axes[0], **options)
    elif job.operation in ("affine", "perspective"):
        matrix = _homography(job)
        if job.own:
            matrix = xp.asarray(np.stack([matrix] * job.batch))
        function = gl.affine if job.operation == "affine" else gl.perspective
        run = partial(function, data, matrix, axes=axes, batch_axes=batch_axes, **options)
    else:
        coordinates = _coordinates(job, xp)
        if job.relative:
            coordinates -= xp.indices(job.shape, xp.float32)
        if job.own:
            coordinates = xp.stack([coordinates] * job.batch, 1)
        read = coordinates.nbytes
        run = partial(gl.sample, data, coordinates, axes, batch_axes, job.relative, **options)
        if job.operation == "splat":
            run = partial(gl.splat, run(), coordinates, data.shape, *run.args[2:], **options)
        elif job.operation != "sample":
            if job.placed == "extent":
                options["extent"] = [(-0.5, size - 0.5) for size in job.shape]
            if job.placed == "nodes":
                options["nodes"] = [
                    (size - 1) * np.linspace(0, 1, size) ** 1.3 for size in job.shape
                ]
            grid = gl.Grid(data, axes=axes, **options)
            run = partial(grid.gradient if job.operation == "gradient" else grid, coordinates)
    out = run()
    values = max(prod(out.shape), prod(data.shape) if job.operation in ("resize", "rebin") else 0)
    return Call(partial(run, out=out), data.nbytes + read + out.nbytes, values, data)
