"""python -m benchmarks.peers.training: a forward and a backward pass, beside PyTorch's."""

import argparse
import time
from collections.abc import Callable, Iterator
from statistics import median
from typing import Any, NamedTuple

import torch
from torch.nn import functional

import gridlerp as gl


class Pass(NamedTuple):
    call: Callable[..., Any]
    inputs: list[Any]

    def run(self, weights: Any) -> tuple[Any, ...]:
        result = self.call(*self.inputs)
        wanted = [one for one in self.inputs if one.requires_grad]
        return result, *torch.autograd.grad(result, wanted, weights)


def _resizing(shape: tuple[int, ...], factor: int, **form: Any) -> tuple[Pass, Pass]:
    images, size = torch.rand(shape).to(**form), [factor * side for side in shape[2:]]
    return (
        Pass(lambda x: gl.resize(x, size, (2, 3), dtype=x.dtype), [images.requires_grad_()]),
        Pass(lambda x: functional.interpolate(x, size, mode="bilinear"), [images]),
    )


def _sampling(shape: tuple[int, ...], count: int, wants_data: bool = True) -> tuple[Pass, Pass]:
    """At `count` random points for each item or, if that is 0, along a smooth field."""
    data, sides = torch.rand(shape, requires_grad=wants_data), shape[2:]
    rank, ones = len(sides), (1,) * len(sides)
    ends = torch.tensor(sides).view(rank, 1, *ones) - 1
    if count:
        points = torch.rand(rank, shape[0], *ones[1:], count) * ends
    else:
        indices = torch.stack(torch.meshgrid(*map(torch.arange, sides), indexing="ij"))[:, None]
        phases = 6 * torch.rand(rank, shape[0], *ones)
        points = indices + 4 * torch.sin(indices.roll(1, 0) / 23 + indices / 41 + phases)
    grid = (2 * points / ends - 1).flip(0).movedim(0, -1).contiguous()
    axes = tuple(range(2, 2 + rank))
    return (
        Pass(
            lambda x, c: gl.sample(x, c, axes, 0, boundary="pad"), [data, points.requires_grad_()]
        ),
        Pass(
            lambda x, c: functional.grid_sample(x, c, align_corners=True),
            [data, grid.requires_grad_()],
        ),
    )


def _jobs(less: int) -> Iterator[tuple[str, tuple[Pass, Pass]]]:
    """Each has about `less` cubed times fewer points than in full."""
    cube, last = less**3, {"memory_format": torch.channels_last}
    for shape, factor in (
        ((32 // less, 256 // less**2, 64, 64), 2),
        ((max(8 // cube, 1), 19, 128, 256), 8),
    ):
        name = f"resize {'x'.join(map(str, shape))} by {factor}"
        yield name, _resizing(shape, factor, dtype=torch.float32)
        yield f"{name}, channels last", _resizing(shape, factor, **last)
        yield f"{name}, bfloat16", _resizing(shape, factor, dtype=torch.bfloat16)
        yield f"{name}, both", _resizing(shape, factor, dtype=torch.bfloat16, **last)
    side, volume = int(4096 / less**1.5), (1, 1, *[256 // less] * 3)
    yield f"{side}^2 by a smooth field, of the coordinates", _sampling((1, 1, side, side), 0, False)
    yield f"{volume[2]}^3 by a smooth field", _sampling(volume, 0)
    flows = (max(16 // cube, 1), 64, 192, 256)
    yield f"{'x'.join(map(str, flows))} by flows", _sampling(flows, 0)
    yield (
        f"3x32x256x256 at {2**20 // cube} points each",
        _sampling((3, 32, 256, 256), 2**20 // cube),
    )
    yield f"{volume[2]}^3 at {2**24 // cube} random points", _sampling(volume, 2**24 // cube)
    yield "96^2 by a smooth field", _sampling((1, 1, 96, 96), 0)


def _milliseconds(run: Callable[[], Any], is_on_gpu: bool, turns: int) -> float:
    in_a_row, times = 4 if is_on_gpu else 1, []
    wait = torch.cuda.synchronize if is_on_gpu else int
    for _ in range(turns):
        wait()
        start = time.perf_counter()
        for _ in range(in_a_row):
            run()
        wait()
        times.append(1e3 * (time.perf_counter() - start) / in_a_row)
    return median(times)


def report(name: str, ours: Pass, theirs: Pass, turns: int) -> None:
    weights = torch.rand_like(theirs.call(*theirs.inputs))
    own, other = ours.run(weights), theirs.run(weights)
    # The gradients of coordinates are in other units, and bfloat16's sums are coarse in PyTorch.
    count = 1 + (ours.inputs[0].requires_grad and weights.dtype == torch.float32)
    for first, second in zip(own[:count], other[:count], strict=True):
        if (first - second).abs().max() > 0.02 * second.abs().max():
            raise SystemExit(f"the results of {name} differ, so this is not the same work")
    mine = _milliseconds(lambda: ours.run(weights), weights.is_cuda, turns)
    peer = _milliseconds(lambda: theirs.run(weights), weights.is_cuda, turns)
    print(f"| {name} | {mine:.3f} ms | {peer:.3f} ms | {peer / mine:.2f}x |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if gl.gpus() else "cpu")
    parser.add_argument("--less", type=int, default=1, help="divides the side of a volume")
    parser.add_argument("--turns", type=int, default=7)
    arguments = parser.parse_args()
    torch.set_num_threads(gl.get_num_threads())
    torch.manual_seed(1)
    print("| Job | gridlerp | PyTorch | Ratio |\n|---|---|---|---|")
    jobs = _jobs(arguments.less)
    while True:
        # The mode would slow every call, so it is on only while the arrays are made.
        with torch.device(arguments.device):
            name, passes = next(jobs, ("", None))
        if passes is None:
            return
        report(name, *passes, arguments.turns)


if __name__ == "__main__":
    main()
