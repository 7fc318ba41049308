"""Warps and points of lazy data. Each task reads only what it touches, and has the whole's bits."""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridlerp import _core
from gridlerp._arrays import Array
from gridlerp._dask import empty, outline_of
from gridlerp._graph import Box, Graph, Task, boxes_of
from gridlerp._libraries import NUMPY
from gridlerp._options import Axes

_Points = NDArray[Any]
_LARGEST_CHUNK = 64 << 20


def _cut(size: int, step: int) -> list[int]:
    return [min(step, size - begin) for begin in range(0, size, step)]


def _part(make: Callable[[], _core.Operation], box: Box, dtype: str, shape: Any) -> _core.Part:
    return make().part(list(box), dtype, shape)


def warped(data: Array, make: Callable[[], _core.Warping], out: Array | None) -> Array:
    """`make` must be picklable."""
    whole, warping = outline_of(data, "data", out), make()
    shape, dtype = warping.form(whole)
    if 0 in shape:
        return empty(data, shape, dtype)
    graph = Graph(data, reads_store=True)
    steps = warping.block_shape(whole.shape, graph.chunksize)
    chunks = [_cut(*pair) for pair in zip(shape, steps, strict=True)]
    for index, box in boxes_of(chunks):
        reads = warping.part(list(box), whole.dtype, whole.shape).reads
        part = partial(_part, make, box, whole.dtype, whole.shape)
        graph.tasks[(graph.name, *index)] = graph.task(part, reads)
    return graph.result(chunks, dtype)


def _in_order(
    axis: int, groups: list[NDArray[np.int64]], shape: tuple[int, ...], values: list[Array]
) -> Array:
    flat = list(values[0].shape)
    flat[axis] = sum(map(len, groups))
    result = np.empty_like(values[0], shape=flat, order="C")
    for group, own in zip(groups, values, strict=True):
        result[(slice(None),) * axis + (group,)] = own
    return result.reshape(shape)


def _grouped(
    graph: Graph, make: Callable[[_Points], _core.Sampling], points: _Points
) -> list[tuple[NDArray[np.int64], _Points]]:
    """The numbers and the coordinates of the points that fall in each chunk."""
    flat = points.reshape(len(points), -1)
    order = np.empty(flat.shape[1], np.int64)
    counts = make(flat).group(graph.data.shape, graph.data.chunksize, NUMPY.view(order, "order"))
    return [(group, flat[:, group]) for group in np.split(order, np.cumsum(counts)[:-1])]


def sampled(
    data: Array,
    points: _Points,
    sampling: Callable[[Axes, Axes, bool, _Points], _core.Sampling],
    axes: list[int],
    batch_axes: list[int],
    relative: bool,
    out: Array | None,
) -> Array:
    """The points that fall in one chunk are read together, wherever they stand in `points`.

    `sampling` takes `axes`, `batch_axes`, `relative` and coordinates, and must be picklable.
    """
    whole = outline_of(data, "data", out)
    shape, dtype = sampling(axes or None, batch_axes or None, relative, points).form(whole)
    if 0 in shape:
        return empty(data, shape, dtype)
    graph, every = Graph(data), range(data.ndim)
    batch_axes = [every[axis] for axis in batch_axes]
    axes = [every[axis] for axis in axes or every if axes or axis not in batch_axes][: len(points)]
    make = partial(sampling, axes, None, False)
    own, first = points.shape[1 + len(batch_axes) :], min(axes)
    if relative:
        points = points + np.indices(own, float).reshape(len(own), *[1] * len(batch_axes), *own)

    # The coordinates' size along each of the data's axes, and the output's chunks along the others.
    items = dict(zip(batch_axes, points.shape[1:], strict=False))
    carried = {
        axis: [1] * items[axis] if items.get(axis, 1) > 1 else sizes
        for axis, sizes in enumerate(graph.data.chunks)
        if axis not in axes
    }
    row_bytes = prod(map(max, carried.values())) * prod(own[1:]) * np.dtype(dtype).itemsize
    steps = (max(_LARGEST_CHUNK // row_bytes, 1), *own[1:])
    chunks = list(carried.values())
    chunks[first:first] = map(_cut, own, steps)

    grouped = {}
    for index, box in boxes_of(chunks):
        ranges = dict(zip(carried, (*box[:first], *box[first + len(own) :]), strict=True))
        item = [ranges[axis][0] if items[axis] > 1 else 0 for axis in batch_axes]
        rows = box[first : first + len(own)]
        if (key := (*item, *rows)) not in grouped:
            chosen: Any = (slice(None), *item, *(slice(*row) for row in rows))
            grouped[key] = _grouped(graph, make, points[chosen])
        outputs = [(0, 1) if data.shape[axis] == 1 else one for axis, one in ranges.items()]
        tasks: dict[Any, Task] = {}
        for number, (group, coordinates) in enumerate(grouped[key]):
            flat = [*outputs[:first], (0, len(group)), *outputs[first:]]
            part = partial(_part, partial(make, coordinates), flat, whole.dtype, whole.shape)
            tasks[(f"group-{graph.name}", *index, number)] = graph.task(part, part().reads)
        sizes = tuple(end - begin for begin, end in box)
        join = partial(_in_order, first, [group for group, _ in grouped[key]], sizes)
        graph.tasks |= {**tasks, (graph.name, *index): (join, list(tasks))}
    return graph.result(chunks, dtype)
