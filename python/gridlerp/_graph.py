"""Builds Dask graphs whose tasks each run a part on just the samples that it reads."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate, pairwise, product
from math import prod
from typing import Any
from uuid import uuid4

import numpy as np

from gridlerp import _core
from gridlerp._arrays import Array, Operand
from gridlerp._libraries.lazy import is_dask, unlabelled
from gridlerp._libraries.versions import require

try:
    import dask.array as da
    from dask.highlevelgraph import HighLevelGraph
except ImportError as error:
    raise ImportError(
        "a lazy array gives a Dask result; install dask[array], or load the array with np.asarray"
    ) from error

require("dask")

__all__ = [
    "Box",
    "Graph",
    "Range",
    "Task",
    "as_dask",
    "boxes_of",
    "da",
    "empty_in_order",
    "ranges_of",
]

Range = tuple[int, int]
Box = Sequence[Range]
Task = tuple[Any, ...]
# The slices of a chunk, and those of the block that they go to.
_Copy = tuple[tuple[slice, ...], tuple[slice, ...]]

_LARGEST_STORED_BLOCK = 32 << 20


def ranges_of(sizes: Sequence[int]) -> list[Range]:
    return list(pairwise(accumulate(sizes, initial=0)))


def boxes_of(chunks: Sequence[Sequence[int]]) -> Iterator[tuple[tuple[int, ...], Box]]:
    """Each chunk's index and ranges."""
    indices = product(*(range(len(sizes)) for sizes in chunks))
    return zip(indices, product(*map(ranges_of, chunks)), strict=True)


def empty_in_order(like: Array, shape: tuple[int, ...]) -> Array:
    """A new array with the library, the type and the order of axes of `like`."""
    given = Operand(like, "data")
    strides = _core.strides_like(given.view, shape) if given.library.has_strides else None
    if strides is None:
        return given.library.empty(given.array, shape, given.view.dtype)
    return given.library.empty_strided(given.array, shape, given.view.dtype, strides)


def _block(shape: tuple[int, ...], copies: list[_Copy], chunks: list[Array]) -> Array:
    pieces = (chunk[taken] for chunk, (taken, _) in zip(chunks, copies, strict=True))
    if len(copies) == 1:
        return next(pieces)
    largest = max(chunks, key=lambda chunk: chunk.size)
    is_stored = hasattr(largest, "store")
    block = np.empty(shape, largest.dtype) if is_stored else empty_in_order(largest, shape)
    for piece, (_, place) in zip(pieces, copies, strict=True):
        block[place] = piece
    return block


def _run(
    part: Callable[[], _core.Part],
    shape: tuple[int, ...],
    copies: list[_Copy],
    meta: Array,
    chunks: list[Array],
) -> Array:
    block = _block(shape, copies, chunks) if chunks else np.empty_like(meta, shape=shape)
    return Operand(block, "data").produce(part(), None)


def _stored_blocks(array: Array) -> tuple[int, ...]:
    """Several of a store's chunks, so that fewer are decoded twice for the sake of a halo."""
    for most in range(4, 0, -1):
        sizes = [
            chunk * min(max(size // chunk // 4, 1), most)
            for size, chunk in zip(array.shape, array.chunksize, strict=True)
        ]
        if prod(sizes) * array.dtype.itemsize <= _LARGEST_STORED_BLOCK:
            break
    return tuple(sizes)


def as_dask(array: Array) -> Array:
    """Of any lazy array."""
    array = unlabelled(array)
    return array if is_dask(array) else da.from_zarr(array)


def _store_of(array: Array) -> Array | None:
    """The Zarr array that a Dask array is made of, if nothing has been done to it."""
    key = f"original-{array.name}"
    return array.dask.layers.get(key, {}).get(key) if array.name.startswith("from-zarr-") else None


class Graph:
    """Tasks on one lazy array.

    With `reads_store`, each reads a Zarr array for itself. Dask would keep every chunk until the
    last task that touches it has run, which under a turn is long.
    """

    def __init__(self, data: Array, reads_store: bool = False) -> None:
        self.data = as_dask(data)
        self.name = f"gridlerp-{uuid4().hex}"
        self.tasks: dict[Any, Any] = {}
        store = _store_of(self.data) if reads_store else None
        self._is_stored = store is not None
        self._source, self.chunksize, chunks = self.data.name, self.data.chunksize, self.data.chunks
        if store is not None:
            self._source, chunks = f"store-{self.name}", [(size,) for size in store.shape]
            self.tasks[(self._source, *[0] * store.ndim)] = store
            self.chunksize = _stored_blocks(self.data)
        self._ends = [list(accumulate(sizes, initial=0)) for sizes in chunks]

    def _pieces(self, axis: int, begin: int, end: int) -> Iterator[tuple[int, slice, slice]]:
        """Of a range that may run past an end: a chunk's number, its slice and the block's."""
        ends, done = self._ends[axis], 0
        while done < end - begin:
            first = (begin + done) % ends[-1]
            number = bisect_right(ends, first) - 1
            count = min(ends[number + 1] - first, end - begin - done)
            first -= ends[number]
            yield number, slice(first, first + count), slice(done, done + count)
            done += count

    def task(self, part: Callable[[], _core.Part], reads: Box) -> Task:
        """`reads` has a range for every axis. `part` must be picklable."""
        keys, copies = [], []
        for pieces in product(*(self._pieces(axis, *own) for axis, own in enumerate(reads))):
            numbers, taken, place = zip(*pieces, strict=True)
            keys.append((self._source, *numbers))
            copies.append((taken, place))
        shape = tuple(end - begin for begin, end in reads)
        return partial(_run, part, shape, copies, self.data._meta), keys

    def result(self, chunks: Sequence[Sequence[int]], dtype: str) -> Array:
        """The array whose chunks are the tasks under `name`."""
        needs = [] if self._is_stored else [self.data]
        graph = HighLevelGraph.from_collections(self.name, self.tasks, needs)
        meta = np.empty_like(self.data._meta, dtype, shape=(0,) * len(chunks))
        return da.Array(graph, self.name, tuple(map(tuple, chunks)), meta=meta)
