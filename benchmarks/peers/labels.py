"""python -m benchmarks.peers.labels: `label` beside `nearest`, with few labels and with many."""

import argparse
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from benchmarks.peers.contender import median_seconds

import gridlerp as gl


def _patches(xp: Any, shape: tuple[int, ...], labels: int, side: int) -> Any:
    """Slanted cells of that side, each with a random label."""
    coarse = xp.random.default_rng(0).integers(0, labels, [size // side + 2 for size in shape])
    slant = np.eye(len(shape))
    slant[-2:, -2:] = [[1, -0.3], [0.3, 1]]
    return gl.affine(coarse, slant / side, shape=shape, method="nearest", boundary="mirror")


def _calls(xp: Any, data: Any) -> dict[str, Callable[..., Any]]:
    turn = np.eye(data.ndim)
    turn[-2:, -2:] = [[0.96, 0.28], [-0.28, 0.96]]
    centre = np.array(data.shape) / 2
    places = xp.indices(data.shape, "float32")
    return {
        "turned": partial(gl.affine, data, turn, centre - turn @ centre),
        "along waves": partial(gl.sample, data, places + xp.sin(xp.roll(places, 1, 0) / 9)),
        **{
            f"by {scale}": partial(gl.resize, data, [round(scale * size) for size in data.shape])
            for scale in (2, 1.3, 0.5, 0.25, 0.05)
        },
    }


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    on_gpu = bool(gl.gpus())
    xp = import_module("cupy" if on_gpu else "numpy")
    wait = (lambda _: xp.cuda.Device().synchronize()) if on_gpu else id

    def time(call: Callable[..., Any], method: str) -> float:
        run = partial(call, method=method, out=call(method=method))
        return 1e3 * median_seconds(run, wait, 3 if on_gpu else 1, 0.01)

    heading = None
    for shape in [(4096,) * 2, (256,) * 3] if on_gpu else [(1024,) * 2, (96,) * 3]:
        for dtype, labels, side in (("uint8", 5, 24), ("int32", 10**6, 24), ("int32", 10**6, 1)):
            calls = _calls(xp, _patches(xp, shape, labels, side).astype(dtype))
            if heading is None:
                heading = ["ms (of `nearest`)", *calls]
                print("|", " | ".join(heading), "|\n" + "|---" * len(heading) + "|")
            pairs = [(time(call, "label"), time(call, "nearest")) for call in calls.values()]
            name = f"{dtype} {shape[0]}^{len(shape)}, {labels:,} labels in cells of {side}"
            cells = [f"{own:.2f} ({own / other:.1f}x)" for own, other in pairs]
            print("|", " | ".join([name, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
