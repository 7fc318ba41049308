"""Lazy results along lines that have coordinates of their own, which may be lazy too."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from itertools import accumulate
from math import prod
from typing import Any

import numpy as np

from gridlerp import _core, _dask
from gridlerp._arrays import Array, Operand, is_lazy, on_host, outline
from gridlerp._graph import as_dask, da
from gridlerp._libraries import check_plain
from gridlerp._options import native_options


def lazy(array: Array, name: str) -> Array:
    """Any array as a Dask array, with no copy."""
    if is_lazy(array):
        check_plain(array, name)
        return as_dask(array)
    return da.from_array(Operand(array, name).array, chunks=-1, name=False)


def loaded(array: Array, name: str) -> Array:
    """One list that all lines share, on the host."""
    return on_host(lazy(array, name).compute() if is_lazy(array) else array, name)


def _call_on(
    call: Callable[..., Array], axis: int, are_own: list[bool], block: Array, *coordinates: Array
) -> Array:
    def for_each_line(array: Array) -> Array:
        # In a narrow chunk they would otherwise seem to be shared.
        return np.broadcast_to(
            array, (*block.shape[:axis], array.shape[axis], *block.shape[axis + 1 :])
        )

    return call(
        block,
        *(
            for_each_line(one) if is_own else one
            for one, is_own in zip(coordinates, are_own, strict=True)
        ),
    )


def by_lines(
    call: Any, data: Array, axis: int, outputs: int, dtype: str, *coordinates: Array
) -> Array:
    """Calls `call(block, *coordinates)` on whole lines. `call` may be delayed.

    Each of the coordinates is a flat array in memory, or a Dask array that broadcasts.
    """
    are_own = [one.ndim > 1 and one.size > one.shape[axis] for one in coordinates]
    indices = tuple(range(data.ndim))
    arguments: list[Any] = [call, None, axis, None, are_own, None]
    for number, array in enumerate((data, *coordinates)):
        own = tuple(data.ndim + number if other == axis else other for other in indices)
        if number != 0 and array.ndim == 1:
            arguments += [da.from_array(array, chunks=-1, name=False), (own[axis],)]
        else:
            arguments += [_dask.joined(array, axis), own]
    meta = np.empty_like(data._meta, dtype, shape=(0,) * data.ndim)
    return da.blockwise(
        _call_on, indices, *arguments, new_axes={axis: outputs}, concatenate=True, meta=meta
    )


def along_nodes(along: Any, data: Array, nodes: Array, at: Array, out: Array | None) -> Array:
    """For `interp` and `rebin`."""
    samples = lazy(data, "data")
    whole = _dask.outline_of(samples, "data", out)
    given = [
        loaded(array, name) if np.ndim(array) <= 1 else lazy(array, name)
        for array, name in zip((nodes, at), along.names, strict=True)
    ]
    outlines = [
        _dask.outline_of(one, name, None) for one, name in zip(given, along.names, strict=True)
    ]
    shape, dtype = along.operation(*outlines).form(whole)
    axis = along.axis % samples.ndim
    if given[1].ndim == 0:
        return along_nodes(along, data, given[0], given[1][None], None).squeeze(axis)
    for number, name in enumerate(along.names):
        if (
            given[number].ndim > 1
            and given[number].size == given[number].shape[axis]
            and samples.size > samples.shape[axis]
        ):
            given[number] = loaded(given[number], name).ravel()
    if all(one.ndim == 1 for one in given):
        # With no lines, this checks just what they share.
        along._replace(axis=1)(np.empty((0, samples.shape[axis]), samples.dtype), *given)
        shared = along.operation(*(Operand(one, "at").view for one in given))
        if samples.numblocks[axis] > 1 and shared.has_parts(samples.shape[axis]):
            part_of = partial(along.part, *given, whole.dtype)
            return _dask.in_parts(
                data if is_lazy(data) else samples, {axis: shape[axis]}, dtype, part_of
            )
    return by_lines(along, samples, axis, shape[axis], dtype, *given)


def maps_for(data: Array, positions: Array, axis: int) -> Array | None:
    """A map for each line, laid out as the data is, or None if there are just a few in turn."""
    shape = np.shape(positions)
    others = [size for other, size in enumerate(data.shape) if other != axis]
    if len(shape) > 2:
        _core.Remapping(outline(shape), native_options({}), axis, None, None).form(
            outline(data.shape)
        )
        return lazy(positions, "positions")
    if len(shape) < 2 or not 1 < shape[0] == prod(others):
        return None
    return da.moveaxis(lazy(positions, "positions").reshape(*others, shape[1]), -1, axis)


def _read_maps(plan: Any, axis: int, block: Array, maps: Array) -> Array:
    # Two axes are a row for each map, whichever way the lines run.
    return plan(block, axis, positions=maps.T if maps.ndim == 2 and axis == 0 else maps)


def with_maps(
    plan: Any, data: Array, axis: int, form: tuple[tuple[int, ...], str], maps: Array
) -> Array:
    """`plan` may be delayed."""
    reader = import_module("dask").delayed(partial)(_read_maps, plan, axis)
    return by_lines(reader, data, axis, form[0][axis], form[1], maps)


def _read_in_turn(
    block: Array, plan: Any, axis: int, first_lines: list[int], cut: int, block_id: Any = None
) -> Array:
    return plan(block, axis, first_line=first_lines[block_id[cut]])


def in_turn(
    plan: Any, data: Array, axis: int, form: tuple[tuple[int, ...], str], first_line: int | None
) -> Array:
    """For a plan's own maps. Lines that are numbered from `first_line` are chunked in runs."""
    shape, dtype = form
    cut = 1 if axis == 0 else 0
    for other in range(data.ndim):
        if other == axis or (first_line is not None and other != cut):
            data = _dask.joined(data, other)
    inner = prod(size for other, size in enumerate(shape) if other not in (axis, cut))
    first_lines = [
        (first_line or 0) + inner * begin for begin in accumulate(data.chunks[cut], initial=0)
    ]
    chunks = tuple(
        (shape[axis],) if other == axis else own for other, own in enumerate(data.chunks)
    )
    meta = np.empty_like(data._meta, dtype, shape=(0,) * data.ndim)
    shared = import_module("dask").delayed(plan, traverse=False)
    read = partial(_read_in_turn, axis=axis, first_lines=first_lines, cut=cut)
    return da.map_blocks(read, data, shared, chunks=chunks, meta=meta)


def without_mean(plan: Any, data: Array, axis: int) -> Any:
    """A delayed plan that takes off the mean line of all of `data`, which is not flat."""
    delayed = import_module("dask").delayed
    shared, kind = delayed(plan, traverse=False), type(plan)
    blocks = _dask.joined(data, axis).to_delayed().ravel()
    total = delayed(sum)([delayed(kind._sum_of_lines)(shared, block, axis) for block in blocks])
    return delayed(kind._changed)(shared, subtract=total / max(data.size // data.shape[axis], 1))
