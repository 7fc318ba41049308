"""Lazy results for Dask arrays. Each chunk is a part of the whole call, and has its bits."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from itertools import accumulate, pairwise
from math import isnan, prod
from typing import Any

import numpy as np

from gridlerp import _core
from gridlerp._arrays import Array, Operand, outline
from gridlerp._graph import Box, Graph, Range, as_dask, boxes_of, da, empty_in_order, ranges_of
from gridlerp._libraries import check_plain
from gridlerp._libraries.numpy import dtype_name

PartOf = Callable[[list[Range]], _core.Part]

# An output that reads more along an axis is summed a chunk at a time, if its sums are long.
_MOST_CHUNKS_AT_ONCE = 1.25
_SHORTEST_LONG_SUM = 32


def outline_of(array: Array, name: str, out: Array | None) -> _core.View:
    if out is not None:
        raise TypeError("out cannot be used with a lazy array; store the result instead")
    check_plain(array, name)
    if any(isnan(size) for size in array.shape):
        raise ValueError(f"{name} has chunks of unknown size; call its compute_chunk_sizes() first")
    return outline(array.shape, dtype_name(array.dtype, name))


def empty(like: Array, shape: tuple[int, ...], dtype: str) -> Array:
    return da.empty_like(as_dask(like), dtype, shape=shape, chunks=-1)


def _ranges(chunks: Sequence[int], size: int) -> list[Range]:
    """Cuts `size` outputs as `chunks` cut the input, and finer if they would be much larger."""
    ends = {end * size // max(sum(chunks), 1) for end in accumulate(chunks, initial=0)} | {size}
    longest = max(2 * max(chunks), 1024)
    for begin, end in pairwise(sorted(ends)):
        pieces = -(-(end - begin) // longest)
        ends |= {begin + (end - begin) * piece // pieces for piece in range(pieces)}
    return list(pairwise(sorted(ends)))


def _join(axis: int, blocks: list[Array]) -> Array:
    if len(blocks) == 1:
        return blocks[0]
    like = max(blocks, key=lambda block: block.shape[axis])
    ranges = ranges_of([block.shape[axis] for block in blocks])
    whole = empty_in_order(like, (*like.shape[:axis], ranges[-1][1], *like.shape[axis + 1 :]))
    for block, (begin, end) in zip(blocks, ranges, strict=True):
        whole[(slice(None),) * axis + (slice(begin, end),)] = block
    return whole


def joined(array: Array, axis: int) -> Array:
    """One chunk along `axis`. Unlike `rechunk`, it keeps the chunks' order of axes in memory."""
    if array.numblocks[axis] == 1:
        return array
    before = tuple(range(array.ndim))
    after = tuple(array.ndim if other == axis else other for other in before)
    whole = {array.ndim: array.shape[axis]}
    return da.blockwise(
        partial(_join, axis), after, array, before, new_axes=whole, meta=array._meta
    )


def _only(axes: Sequence[int], axis: int, outputs: Range) -> list[Range]:
    return [outputs if other == axis else (0, 1) for other in axes]


def _shrink(part_of: PartOf, outputs: list[Range]) -> _core.Shrink:
    shrink = _core.Shrink.of(part_of(outputs))
    assert shrink is not None
    return shrink


def _sums(part_of: PartOf, outputs: list[Range], stretch: int, number: int) -> _core.Part:
    shrink = _shrink(part_of, outputs)
    return shrink.sums(outputs[shrink.number][0], stretch)[number]


def _total(
    part_of: PartOf, outputs: list[Range], axis: int, is_last: bool, terms: list[Array]
) -> Array:
    """`terms` is the total so far, if any, and the next sums."""
    every = _join(axis, terms)
    total = _shrink(part_of, outputs).total(every.shape[axis], len(terms) == 1, is_last)
    return Operand(every, "data").produce(total, None)


def _rest(part_of: PartOf, outputs: list[Range]) -> _core.Part:
    return _shrink(part_of, outputs).rest()


def _shrunk_first(graph: Graph, sizes: dict[int, int], part_of: PartOf) -> Array | None:
    """The totals of a strong shrink's first pass, if joining chunks would hold many."""
    axes, data = list(sizes), graph.data
    middle = part_of([(size // 2, size // 2 + 1) for size in sizes.values()])
    if (shrink := _core.Shrink.of(middle)) is None:
        return None
    spans = {axis: end - begin for axis, (begin, end) in zip(axes, middle.reads, strict=True)}
    axis = axes[shrink.number]
    stretch = data.chunksize[axis]
    joins_many = any(
        span > _MOST_CHUNKS_AT_ONCE * data.chunksize[own] for own, span in spans.items()
    )
    # Each output along that axis gets tasks of its own.
    task_size = prod(data.chunksize) // stretch * spans[axis]
    has_few_tasks = sizes[axis] <= 16 * data.numblocks[axis] or task_size >= 1 << 16
    if not (joins_many and has_few_tasks and spans[axis] >= _SHORTEST_LONG_SUM):
        return None
    if (shrink := _core.Shrink.of(part_of(_only(axes, axis, (0, sizes[axis]))))) is None:
        return None
    chunks = [(1,) * sizes[axis] if other == axis else own for other, own in enumerate(data.chunks)]
    reads = [
        [part.reads[0] for part in shrink.sums(output, stretch)] for output in range(sizes[axis])
    ]
    for index, box in boxes_of(chunks):
        outputs = _only(axes, axis, box[axis])
        before: list[Any] = []
        for number, own in enumerate(reads[index[axis]]):
            sums, is_last = (
                (f"sums-{graph.name}", *index, number),
                number + 1 == len(reads[index[axis]]),
            )
            total = (graph.name, *index) if is_last else (f"total-{graph.name}", *index, number)
            part = partial(_sums, part_of, outputs, stretch, number)
            graph.tasks[sums] = graph.task(part, [*box[:axis], own, *box[axis + 1 :]])
            graph.tasks[total] = partial(_total, part_of, outputs, axis, is_last), [*before, sums]
            before = [total]
    return graph.result(chunks, shrink.total(1, True, True).dtype)


def in_parts(data: Array, sizes: dict[int, int], dtype: str, part_of: PartOf) -> Array:
    """`sizes` has the output's size along each addressed axis. `part_of` must be picklable."""
    shape = tuple(sizes.get(axis, size) for axis, size in enumerate(data.shape))
    if 0 in shape:
        return empty(data, shape, dtype)
    graph, axes = Graph(data), list(sizes)
    if (shrunk := _shrunk_first(graph, sizes, part_of)) is not None:
        graph, part_of = Graph(shrunk), partial(_rest, part_of)
    chunks = list(graph.data.chunks)
    reads: list[Box] = [ranges_of(own) for own in chunks]
    for number, axis in enumerate(axes):
        along = _ranges(chunks[axis], sizes[axis])
        reads[axis] = [part_of(_only(axes, axis, own)).reads[number] for own in along]
        chunks[axis] = [end - begin for begin, end in along]
    for index, box in boxes_of(chunks):
        part = partial(part_of, [box[axis] for axis in axes])
        block = [along[number] for along, number in zip(reads, index, strict=True)]
        graph.tasks[(graph.name, *index)] = graph.task(part, block)
    return graph.result(chunks, dtype)


def _nearest_indices(points: Array) -> Array:
    below = np.floor(points)
    with np.errstate(invalid="ignore"):  # An infinity stays as it is.
        return below + (points - below >= 0.5)


def at_nearest_samples(coordinates: Array, picks: Sequence[bool]) -> Array:
    """Lets a Grid stand in for `sample`, whose `nearest` reaches half a step past the end nodes.

    `picks` says which rows that holds for: all, or each in turn.
    """
    check_plain(coordinates, "coordinates")
    coordinates = as_dask(coordinates)
    if coordinates.dtype.kind not in "fV":  # The second is that of bfloat16.
        return coordinates
    nearest = coordinates.map_blocks(_nearest_indices, meta=coordinates._meta)
    if all(picks) or len(picks) != len(coordinates):
        return nearest
    return np.stack([(nearest if own else coordinates)[row] for row, own in enumerate(picks)])


def _run_points(points: Array, grid: Any, with_values: bool | None) -> Array:
    return grid._read(points, None, with_values)


def at_points(
    grid: Any,
    coordinates: Array,
    form: tuple[tuple[int, ...], str],
    first_axis: int,
    with_values: bool | None,
) -> Array:
    """The grid goes to the workers once. The points' axes start at `first_axis` of the values."""
    shape, dtype = form
    first_axis += with_values is not None
    points = as_dask(coordinates).rechunk({0: -1})
    own = tuple(range(first_axis, first_axis + points.ndim - 1))
    meta = np.empty_like(points._meta, dtype, shape=(0,) * len(shape))
    carried = {axis: size for axis, size in enumerate(shape) if axis not in own}
    shared = import_module("dask").delayed(grid, traverse=False)
    return da.blockwise(
        partial(_run_points, with_values=with_values),
        tuple(range(len(shape))),
        points,
        (-1, *own),
        shared,
        None,
        new_axes=carried,
        concatenate=True,
        meta=meta,
    )
