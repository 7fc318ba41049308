"""Deskews and turns a uint16 volume in memory, by the command, and on a Dask cluster.

Usage: python benchmarks/large_warps.py FOLDER [GIB]

The folder needs room for three times the size, which is 4 GiB by default, and memory for twice.
"""

import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import zarr
from distributed import Client, LocalCluster

import gridlerp as gl

COMMAND = str(Path(__file__).parents[1] / "build" / "gridlerp")


def usage(process: object = "self") -> tuple[float, float]:
    """The seconds of CPU so far, and the peak resident memory in MiB."""
    ticks = Path(f"/proc/{process}/stat").read_text().split()[13:15]
    peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return sum(map(int, ticks)) / 100, int(peak[1]) / 1024 if peak else 0


@contextmanager
def row(name: str) -> Iterator[list[float]]:
    """Takes the seconds of CPU, and then each process's peak."""
    figures: list[float] = []
    start = time.perf_counter()
    yield figures
    peaks = " + ".join(f"{peak:.0f}" for peak in figures[1:])
    print(
        f"| {name} | {time.perf_counter() - start:.1f} | {figures[0]:.1f} | {peaks} |", flush=True
    )


def matrix_for(shape: tuple[int, ...]) -> Any:
    cosine, sine = np.cos(np.pi / 6), np.sin(np.pi / 6)
    shear = np.array([[1, 0, 0], [0.5, 1, 0], [0, 0, 1]])
    steps = shear @ [[cosine, sine, 0], [-sine, cosine, 0], [0, 0, 1]]
    middle = (np.array(shape) - 1) / 2
    return np.c_[steps, middle - steps @ middle]


def on_cluster(name: str, data: Any, matrix: Any, target: Path) -> None:
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None)
    with cluster, Client(cluster) as client:
        client.run(gl.set_num_threads, 1)
        before = usage()[0] + sum(cpu for cpu, _ in client.run(usage).values())
        with row(name) as figures:
            result = gl.affine(data, matrix, dtype="uint16")
            stored = zarr.create_array(
                str(target),
                shape=result.shape,
                chunks=result.chunksize,
                dtype=result.dtype,
                compressors=None,
                overwrite=True,
            )
            result.store(stored, lock=False)
            seconds, peaks = zip(*client.run(usage).values(), strict=True)
            figures += [usage()[0] + sum(seconds) - before, *peaks]


def main(folder: Path, gib: int) -> None:
    shape = (256 * gib, 1024, 2048)
    source, target, matrix = folder / "in.raw", folder / "out.raw", matrix_for(shape)
    stored = zarr.create_array(
        str(folder / "in.zarr"), shape=shape, chunks=(128,) * 3, dtype="u2", compressors=None
    )
    with source.open("wb") as file:
        slab = np.random.default_rng(1).integers(0, 4096, (128, *shape[1:]), np.uint16)
        for first in range(0, shape[0], len(slab)):
            stored[first : first + len(slab)] = slab
            slab.tofile(file)
    del slab
    np.save(folder / "matrix.npy", matrix)

    print("| | s | s of CPU | peak MiB |\n|---|---|---|---|")
    with row("the command") as figures:
        layout = ["--raw-dtype", "uint16", "--raw-shape", "x".join(map(str, shape))]
        job = ["--matrix", str(folder / "matrix.npy"), "--dtype", "uint16", "--device", "cpu"]
        with subprocess.Popen([COMMAND, "affine", source, target, *layout, *job]) as command:
            peak = 0.0
            while command.poll() is None:
                peak = max(peak, usage(command.pid)[1])
                time.sleep(0.02)
        if command.returncode != 0:
            sys.exit("the command failed")
        figures += [sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), peak]
    on_cluster("a cluster", da.from_zarr(stored), matrix, folder / "out.zarr")

    data = np.fromfile(source, np.uint16).reshape(shape)
    before = usage()[0]
    with row("in memory") as figures:
        expected = gl.affine(data, matrix, dtype="uint16")
        figures += [usage()[0] - before, usage()[1]]
    results = np.memmap(target, np.uint16, "r", shape=shape), zarr.open(str(folder / "out.zarr"))
    middle = slice(shape[0] // 2 - 20, shape[0] // 2 + 20)
    if not all(np.array_equal(result[middle], expected[middle]) for result in results):
        sys.exit("the results differ")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=sys.argv[1]) as temporary:
        main(Path(temporary), int(sys.argv[2]) if sys.argv[2:] else 4)
