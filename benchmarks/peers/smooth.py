"""python -m benchmarks.peers.smooth: splines of each order and smooth tables, beside peers."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
from benchmarks.peers.contender import median_seconds

import gridlerp as gl


class Contest(NamedTuple):
    work: str
    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]
    """They are given `part` times fewer points, and their times are scaled up."""
    part: int = 1
    twin: Callable[[], Any] | None = None
    """The same on even nodes."""


def _orders(xp: Any, ndimage: Any, values: int) -> Iterator[Contest]:
    for rank, dtype in [(2, "float32"), (2, "float64"), (3, "float32")]:
        side = round(values ** (1 / rank))
        data = xp.random.default_rng(0).random((side,) * rank, dtype)
        places = xp.indices(data.shape, dtype)
        points = places + side / 50 * xp.sin(xp.roll(places, 1, 0) * 8 / side)
        for order in (2, 3, 4, 5):
            options: gl.Options = {"method": "spline", "order": order, "boundary": "mirror"}
            out = xp.empty_like(data)
            theirs = partial(ndimage.map_coordinates, data, points, out, order, "mirror")
            yield Contest(
                f"{dtype} {side}^{rank} along waves, spline of order {order}",
                partial(gl.sample, data, points, out=xp.empty_like(data), **options),
                {"ndimage": theirs},
            )


def _tables(xp: Any, interpolate: Any, values: int) -> Iterator[Contest]:
    """The plans and the peers' coefficients are made beforehand."""
    tables = [(1, 1000, "float64"), (2, 100, "float32"), (2, 100, "float64"), (3, 40, "float32")]
    for rank, side, dtype in [*tables, (4, 12, "float64"), (6, 6, "float32")]:
        random = xp.random.default_rng(0)
        data = random.random((side,) * rank, dtype)
        even = np.linspace(0, 1, side)
        nodes = [even + 0.4 * even * (even - 1)] * rank
        points = random.random((rank, values >> max(2 * rank - 6, 0)), dtype)
        some = xp.ascontiguousarray(points[:, : points.shape[1] // 8])
        given = [xp.asarray(own) for own in nodes]
        kinds: list[gl.Options] = [{"method": "spline", "ends": "not-a-knot"}, {"method": "cubic"}]
        for options in kinds:
            peers: dict[str, Callable[[], Any]] = {}
            if rank == 1 and "ends" in options:
                peers["CubicSpline"] = partial(interpolate.CubicSpline(given[0], data), some[0])
            elif "ends" in options:
                # CuPy solves for one line at a time, which takes minutes.
                solve = import_module("scipy.interpolate").make_interp_spline
                knots, coefficients = [], getattr(xp, "asnumpy", np.asarray)(data).astype(float)
                for axis, own in enumerate(nodes):
                    along = solve(own, coefficients, axis=axis)
                    knots.append(xp.asarray(along.t))
                    coefficients = np.moveaxis(along.c, 0, axis)
                spline = interpolate.NdBSpline(tuple(knots), xp.asarray(coefficients.copy()), 3)
                peers["NdBSpline"] = partial(spline, xp.ascontiguousarray(some.T, float))
            elif xp is np and find_spec("interpn"):
                peers["interpn"] = partial(
                    import_module("interpn").interpn,
                    list(some),
                    [own.astype(dtype) for own in nodes],
                    data,
                    method="cubic",
                    grid_kind="rectilinear",
                    max_threads=gl.get_num_threads(),
                )
            out = xp.empty(points.shape[1], dtype)
            twin = gl.Grid(data, [(0, 1)] * rank, method=options["method"])
            yield Contest(
                f"{dtype} {side}^{rank} uneven at {len(out):,} points, {options['method']}",
                partial(gl.Grid(data, nodes=nodes, **options), points, out),
                peers,
                8,
                partial(twin, points, out),
            )


def _lines(xp: Any, interpolate: Any, values: int) -> Iterator[Contest]:
    """One call of `interp`, for which the peers make their coefficients too."""
    makers: dict[gl.Method, Any] = {
        "cubic": None,
        "spline": partial(interpolate.CubicSpline, bc_type="natural"),
        "pchip": interpolate.PchipInterpolator,
        # CuPy has only Akima's own weights, which take the same work.
        "makima": partial(
            interpolate.Akima1DInterpolator, **({"method": "makima"} if xp is np else {})
        ),
    }
    random = xp.random.default_rng(0)
    for shape, axis, count, dtype in [
        ((values // 2048, 2048), 1, 2048, "float32"),
        ((137, values // 128), 0, 37, "float32"),
        ((1000,), 0, values, "float64"),
        ((values // 4,), 0, values // 4, "float64"),
    ]:
        data, even = random.random(shape, dtype), np.linspace(0, 1, shape[axis], dtype=dtype)
        nodes = even + np.float32(0.4) * even * (even - 1)
        at = (
            random.random(count, dtype)
            if shape == (1000,)
            else xp.linspace(0, 1, count, dtype=dtype)
        )
        # Lists that many lines share are usually on the host.
        listed = xp.asnumpy(at) if xp is not np and len(shape) > 1 else at
        place = np.asarray if len(shape) > 1 else xp.asarray
        out = gl.interp(data, nodes, at, axis)
        for method, maker in makers.items():
            call = partial(gl.interp, data, at=listed, axis=axis, method=method, out=out)
            yield Contest(
                f"{dtype} {'x'.join(map(str, shape))} along axis {axis} to {count:,}, {method}",
                partial(call, place(nodes)),
                {f"{method} class": partial(_once, maker, xp.asarray(nodes), data, axis, at)}
                # CuPy's spline is too slow to wait for, except on one short line.
                if maker and (xp is np or method != "spline" or shape == (1000,))
                else {},
                twin=partial(call, place(even)),
            )


def _once(maker: Any, nodes: Any, data: Any, axis: int, at: Any) -> Any:
    return maker(nodes, data, axis)(at)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the jobs whose description has them all")
    parser.add_argument("--side", choices=["gpu", "cpu"], help="by default, a GPU if there is one")
    given = parser.parse_args()
    on_gpu = given.side == "gpu" if given.side else bool(gl.gpus())
    xp = import_module("cupy" if on_gpu else "numpy")
    scipy, values = ("cupyx.scipy", 1 << 24) if on_gpu else ("scipy", 1 << 18)
    wait = (lambda _: xp.cuda.Device().synchronize()) if on_gpu else id

    def time(run: Callable[[], Any]) -> float:
        return 1e3 * median_seconds(run, wait, 1, 0.02)

    print("| work | ms | of even nodes | peers: ms | lead |\n|---|---|---|---|---|")
    for kind, module in ((_orders, "ndimage"), (_tables, "interpolate"), (_lines, "interpolate")):
        for contest in kind(xp, import_module(f"{scipy}.{module}"), values):
            if not all(word in contest.work for word in given.words):
                continue
            ours = time(contest.ours)
            peers = {name: contest.part * time(run) for name, run in contest.peers.items()}
            # interpn has other slopes at the ends, and CuPy other weights for Akima's.
            for name in contest.peers.keys() - {"interpn", "makima class" if on_gpu else ""}:
                theirs = contest.peers[name]()
                if not float(abs(contest.ours()[: len(theirs)] - theirs).max()) < 1e-3:
                    raise RuntimeError(f"{name} gives other values for {contest.work}")
            cells = [
                contest.work,
                f"{ours:.3g}",
                f"{ours / time(contest.twin):.2f}x" if contest.twin else "",
                ", ".join(f"{name} {own:.3g}" for name, own in peers.items()) or "none",
                f"{min(peers.values()) / ours:.1f}x" if peers else "",
            ]
            print(f"| {' | '.join(cells)} |", flush=True)


main()
