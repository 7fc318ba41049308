"""python -m benchmarks.peers.small_calls: what one call on a small array costs, beside peers."""

import argparse
import time
from collections.abc import Callable, Iterator
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

import gridlerp as gl

_Call = Callable[[], Any]
_Job = tuple[str, _Call, _Call]
_TURN = np.array([[0.96, 0.28, -11.0], [-0.28, 0.96, 15.0]])
_IN_A_ROW = 100


def _inputs(side: int) -> tuple[Any, Any]:
    image = np.random.default_rng(1).random((side, side), np.float32)
    return image, np.indices(image.shape, np.float32) * np.float32(0.97) + np.float32(0.3)


def _beside_opencv(side: int) -> Iterator[_Job]:
    cv2 = import_module("cv2")
    cv2.setNumThreads(gl.get_num_threads())
    image, points = _inputs(side)
    to, (rows, columns), back = (side * 4 // 3,) * 2, points, _TURN[::-1, [1, 0, 2]].copy()
    how = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    yield "resize", lambda: gl.resize(image, to), lambda: cv2.resize(image, to)
    yield (
        "sample",
        lambda: gl.sample(image, points, boundary="pad"),
        lambda: cv2.remap(image, columns, rows, cv2.INTER_LINEAR),
    )
    yield (
        "affine",
        lambda: gl.affine(image, _TURN, boundary="pad"),
        lambda: cv2.warpAffine(image, back, image.shape, flags=how),
    )


def _beside_torch(side: int, device: str) -> Iterator[_Job]:
    torch = import_module("torch")
    torch.set_num_threads(gl.get_num_threads())
    peer = torch.nn.functional
    image, points = (torch.from_numpy(array).to(device) for array in _inputs(side))
    to, batch, half = (side * 4 // 3,) * 2, image[None, None], (side - 1) / 2
    grid = (points.flip(0).permute(1, 2, 0)[None] / half - 1).contiguous()
    shift = (_TURN[:, :2].sum(1) * half + _TURN[:, 2]) / half - 1
    theta = torch.tensor(np.c_[_TURN[::-1, 1::-1], shift[::-1]][None]).to(image)
    yield (
        "resize",
        lambda: gl.resize(image, to),
        lambda: peer.interpolate(batch, to, mode="bilinear"),
    )
    yield (
        "sample",
        lambda: gl.sample(image, points, boundary="pad"),
        lambda: peer.grid_sample(batch, grid, align_corners=True),
    )
    yield (
        "affine",
        lambda: gl.affine(image, _TURN, boundary="pad"),
        lambda: peer.grid_sample(
            batch, peer.affine_grid(theta, batch.shape, True), align_corners=True
        ),
    )


def _microseconds(calls: tuple[_Call, ...], wait: _Call) -> list[float]:
    """The least of many turns, each with few enough calls that none waits for room in a queue."""
    least = [np.inf] * len(calls)
    for _ in range(60):
        for number, call in enumerate(calls):
            wait()
            start = time.perf_counter()
            for _ in range(_IN_A_ROW):
                call()
            wait()
            least[number] = min(least[number], 1e6 * (time.perf_counter() - start) / _IN_A_ROW)
    return least


def _report(arrays: str, peer: str, jobs: Iterator[_Job], wait: _Call = int) -> None:
    for name, ours, theirs in jobs:
        # OpenCV may round positions to 32nds.
        if abs(ours() - theirs()).max() > 0.05:
            raise SystemExit(f"the results of {name} differ, so this is not the same work")
        own, other = _microseconds((ours, theirs), wait)
        print(f"| {name}, {arrays} | {own:.1f} µs | {peer} {other:.1f} µs | {other / own:.2f}x |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sides", nargs="*", type=int, default=[16, 96], help="of the square images")
    for side in parser.parse_args().sides:
        if find_spec("cv2"):
            _report(f"{side}x{side} NumPy", "OpenCV", _beside_opencv(side))
        if find_spec("torch"):
            _report(f"{side}x{side} CPU tensor", "PyTorch", _beside_torch(side, "cpu"))
        if find_spec("torch") and gl.gpus():
            wait = import_module("torch").cuda.synchronize
            _report(f"{side}x{side} CUDA tensor", "PyTorch", _beside_torch(side, "cuda"), wait)


if __name__ == "__main__":
    main()
