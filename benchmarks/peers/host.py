"""What the main job costs when it starts and ends on the host, and what a call costs the host."""

import statistics
import time
from collections.abc import Callable, Iterator
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from benchmarks.peers.cases import Inputs, cases_of
from benchmarks.peers.contender import median_seconds
from benchmarks.peers.measure import from_command, wait_for_gpu
from benchmarks.peers.taps import line_taps

import gridlerp as gl


def _host_microseconds(calls: dict[str, Callable[[], Any]]) -> Iterator[tuple[str, str]]:
    """They take turns, each with few enough calls that none waits for room in the queue."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(100):
        for name, call in calls.items():
            wait_for_gpu()
            start = time.perf_counter()
            for _ in range(100):
                call()
            times[name].append((time.perf_counter() - start) / 100)
    for name, taken in times.items():
        yield name, f"{1e6 * statistics.median(taken):.1f} µs"


def findings(command: str) -> Iterator[tuple[str, str]]:
    cupy, inputs = import_module("cupy"), Inputs(cases_of(command)[0], np)
    data, out, plan = inputs.data, inputs.new_out(), gl.Resampler(inputs.positions, 2048)
    pairs = list(zip(*map(cupy.asarray, line_taps(inputs)), strict=True))

    def with_cupy() -> None:
        there = cupy.asarray(data)
        total: Any = sum(there.take(tap, 1) * weight for tap, weight in pairs)
        total.get(out=out)

    ways: dict[str, Callable[[], Any]] = {
        f"gridlerp on {gl.get_num_threads()} cores": lambda: plan(data, out=out),
        "gridlerp through the GPU": lambda: plan(data, out=out, device="cuda"),
        "CuPy through the GPU": with_cupy,
    }
    for name, run in ways.items():
        yield f"L1 from and to NumPy, {name}", f"{1e3 * median_seconds(run, id, 1):.1f} ms"
    for line in from_command(command, "S1"):
        share = line["ceiling_seconds"] / line["seconds"]
        yield (
            f"S1: {line['work']}",
            f"{share:.0%} of the pinned copy; {line['remark']}",
        )

    lines = cupy.asarray(data[:256])
    ways = {"A prepared call on 256 lines of CuPy's": lambda: plan(lines)}
    if find_spec("torch"):
        torch = import_module("torch")
        tensor = torch.from_dlpack(lines).float()[None]
        interpolate = torch.nn.functional.interpolate
        ways["The same on PyTorch's"] = lambda: plan(tensor)
        ways["PyTorch's `interpolate` on them"] = lambda: interpolate(tensor, 2047, mode="linear")
    yield from _host_microseconds(ways)
