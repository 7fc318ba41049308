"""python -m benchmarks.peers.video: 32 frames of 1080p on a GPU, beside CV-CUDA."""

import argparse
import itertools
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import cupy
import cvcuda
import numpy as np
from benchmarks.peers.contender import median_seconds
from benchmarks.peers.measure import copy_rate, wait_for_gpu

import gridlerp as gl

_FRAMES, _SIZE, _AXES = 32, (1080, 1920), (1, 2)
_PIXELS = list(itertools.product(("uint8", "float32"), (1, 3)))
_RESIZES: tuple[tuple[tuple[int, int], gl.Method, bool], ...] = (
    ((2160, 3840), "linear", False),
    ((1440, 2560), "cubic", False),
    ((720, 1280), "linear", False),
    ((540, 960), "area", True),
    ((360, 640), "linear", True),
)
_WARPED_WITH: tuple[gl.Method, ...] = ("linear", "cubic")


class _Job(NamedTuple):
    """Both take the input and the output."""

    work: str
    size: tuple[int, int]
    ours: Callable[..., object]
    theirs: Callable[..., object]


def _resizes() -> Iterator[_Job]:
    for size, method, antialias in _RESIZES:
        how = getattr(cvcuda.Interp, method.upper())
        is_wide = antialias and method != "area"
        yield _Job(
            f"to {size[0]}x{size[1]}, {method}{', antialiased' * is_wide}",
            size,
            partial(gl.resize, shape=size, axes=_AXES, antialias=antialias, method=method, a=-0.75),
            partial(cvcuda.hq_resize_into, antialias=True, interpolation=how)
            if is_wide
            else partial(cvcuda.resize_into, interp=how),
        )


def _warps() -> Iterator[_Job]:
    cosine, sine = np.cos(np.radians(10)), np.sin(np.radians(10))
    turn, centre = np.array([[cosine, sine], [-sine, cosine]]), (np.array(_SIZE) - 1) / 2
    matrix = np.c_[turn, centre - turn @ centre]
    y, x = cupy.indices(_SIZE, "float32")
    points = cupy.stack([y + 9 * cupy.sin(x / 170), x + 12 * cupy.cos(y / 130)])
    pairs = cvcuda.as_tensor(cupy.stack([points[1], points[0]], -1)[None], "NHWC")
    for method in _WARPED_WITH:
        how = getattr(cvcuda.Interp, method.upper())
        options: dict[str, Any] = {"axes": _AXES, "method": method, "boundary": "pad"}
        yield _Job(
            f"turned by 10 degrees, {method}",
            _SIZE,
            partial(gl.affine, matrix=matrix, **options),
            partial(
                cvcuda.warp_affine_into,
                xform=matrix[::-1, [1, 0, 2]].astype("float32", order="C"),
                flags=int(how) | int(cvcuda.Interp.WARP_INVERSE_MAP),
                border_value=np.zeros(4, "float32"),
            ),
        )
        yield _Job(
            f"by one smooth map, {method}",
            _SIZE,
            partial(gl.sample, coordinates=points, **options),
            partial(cvcuda.remap_into, map=pairs, src_interp=how, align_corners=True),
        )
    tilt = np.array([[0.9, 0.05, 20], [-0.03, 0.92, 60], [-8e-5, 2e-5, 1]])
    yield _Job(
        "in perspective, linear",
        _SIZE,
        partial(gl.perspective, matrix=tilt, axes=_AXES, boundary="pad"),
        partial(
            cvcuda.warp_perspective_into,
            xform=tilt[np.ix_([1, 0, 2], [1, 0, 2])].astype("float32", order="C"),
            flags=int(cvcuda.Interp.LINEAR) | int(cvcuda.Interp.WARP_INVERSE_MAP),
            border_mode=cvcuda.Border.CONSTANT,
            border_value=np.zeros(4, "float32"),
        ),
    )


def _compare(job: _Job, data: Any, work: str) -> float:
    """Prints the job's row, and returns gridlerp's lead."""
    ours, theirs = cupy.zeros((2, _FRAMES, *job.size, data.shape[-1]), data.dtype)
    # CV-CUDA refuses a tensor of 2 GiB or more.
    calls = 1 + theirs.nbytes // 2**31
    tensors = [
        [cvcuda.as_tensor(part, "NHWC") for part in parts]
        for parts in zip(cupy.split(theirs, calls), cupy.split(data, calls), strict=True)
    ]
    own, other = (
        median_seconds(run, wait_for_gpu, 4, budget=0.03)
        for run in (lambda: job.ours(data, out=ours), lambda: [job.theirs(*two) for two in tensors])
    )
    # Each has its own rule for the rim of a shrink, and CV-CUDA's positions are float32.
    inside = np.s_[:: _FRAMES - 1, 2:-2, 2:-2]
    apart = float(abs(ours[inside].astype("float32") - theirs[inside]).max() / data[0].max())
    if not apart < 0.01:
        raise ValueError(f"the results differ by {apart:.1%} of the range: not the same work")
    share = (data.nbytes + ours.nbytes) / own / copy_rate()
    print(f"| {work} | {1e3 * own:.3f} | {share:.0%} | {1e3 * other:.3f} | {other / own:.2f}x |")
    return other / own


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="that a job must have, such as uint8 or turned")
    words = parser.parse_args().words
    card = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    print(f"{card}, whose copy moves {copy_rate() / 1e9:,.0f} GB/s; CV-CUDA {cvcuda.__version__}\n")
    print("| Job | gridlerp, ms | Of copy | CV-CUDA, ms | Lead |\n|---|---|---|---|---|")
    leads, failures = {}, []
    for dtype, channels in _PIXELS:
        noise = cupy.random.default_rng(1).random((_FRAMES, *_SIZE, channels), "float32")
        data = (256 * noise).astype(dtype)
        for job in (*_resizes(), *_warps()):
            work = f"{'grey' if channels == 1 else 'RGB'} {dtype} {job.work}"
            try:
                if all(word in work for word in words):
                    leads[work] = _compare(job, data, work)
            except (RuntimeError, ValueError) as error:
                failures.append(f"{work}: {error}")
    lost = [f"{work} ({lead:.2f}x)" for work, lead in leads.items() if lead < 1]
    print(f"\nLost {len(lost)} of {len(leads)}", *lost, sep="\n- ")
    if leads:
        print(f"\nGeometric mean {statistics.geometric_mean(leads.values()):.2f}x")
    if failures:
        raise SystemExit("\n".join(failures))


if __name__ == "__main__":
    main()
