"""Seeded random jobs, each with an easy twin that differs from it in one thing."""

from dataclasses import replace
from math import prod
from random import Random
from typing import Any

from benchmarks.sweep.job import ALONG_LINES, Job

_EASY = Job("", ())


def _choices(operation: str) -> dict[str, list[Any]]:
    choices: dict[str, list[Any]] = {
        "dtype": ["uint8", "int8", "uint16", "int16", "float16", "float64"],
        "batch": [2, 7, 64, 1000],
        "channels": [2, 3, 4, 5, 16, 100],
        "order": ["F"],
        "boundary": ["clamp", "mirror", "symmetric", "periodic", "pad", "extrapolate"],
        "missing": [0.01, 0.3],
    }
    if operation in ("grid", "gradient"):
        choices["placed"] = ["extent", "nodes"]
    if operation in ("sample", "splat", "affine", "perspective"):
        choices["own"] = [True]
    if operation not in ("resample", *ALONG_LINES):
        choices["thick"] = ["nearest", "linear"]
    if operation in ("sample", "splat"):
        choices["relative"] = [True]
    if operation == "splat":
        choices["dtype"] = ["float16", "float64"]
        del choices["missing"]
    return choices


def _sized(job: Job, values: int, aspects: list[float]) -> Job:
    """With a shape that gives its larger array about so many values."""
    each = values / (job.batch * job.channels)
    rank = len(aspects)
    # A table is read many times over.
    samples = each / 16 if job.points else each / max(job.scale, 1) ** rank
    side = (samples / prod(aspects)) ** (1 / rank)
    shape = tuple(max(round(side * aspect), 8) for aspect in aspects)
    return replace(job, shape=shape, points=round(each) if job.points else 0)


def _draw_lines(random: Random, operation: str, values: int) -> tuple[Job, Job, str]:
    choices: dict[str, list[Any]] = _choices(operation) | {
        "shape": [(length,) for length in (24, 137, 500, 20_000, values // 4)],
        "coordinates": ["float64"] if operation == "maps" else ["float64", "int64"],
    }
    del choices["batch"]
    methods = ["nearest", "linear", "linear", "cubic", "spline", "pchip", "makima", "lanczos"]
    if operation != "maps":
        methods = ["linear"] if operation == "rebin" else methods[:-1]
        kept = (
            ("periodic",) if operation == "rebin" else ("clamp", "periodic", "pad", "extrapolate")
        )
        choices["boundary"] = list(kept)
    changed, *others = random.sample(sorted(choices), random.choice([1, 2, 3]))
    easy = Job(
        operation,
        (2048,),
        random.choice(methods),
        scale=random.choice([0.27, 0.77, 1, 1.3, 2]),
        shared="" if operation == "maps" else random.choice(["", "", "nodes", "points", "both"]),
    )
    if easy.method == "spline" and operation == "maps":
        easy = replace(easy, degree=random.choice([2, 3, 3, 4, 5]))
    if easy.method == "spline" and operation == "interp":
        easy = replace(easy, ends=random.choice(["natural", "not-a-knot"]))
    job = replace(easy, **{name: random.choice(choices[name]) for name in (changed, *others)})
    twin = replace(job, **{changed: getattr(easy, changed)})
    values = round(values * random.uniform(0.5, 1) / max(job.scale, 1))

    def sized(one: Job) -> Job:
        length = min(one.shape[0], values // one.channels // 2)
        return replace(one, shape=(length,), batch=values // one.channels // length)

    return sized(job), sized(twin), changed


def draw(random: Random, values: int) -> tuple[Job, Job, str]:
    """A job, its twin, and the name of the thing in which they differ."""
    at_points = ["sample", "splat", "affine", "perspective", "grid", "gradient"]
    operation = random.choice(["resize", "resize", "resample", *at_points, *ALONG_LINES])
    if operation in ALONG_LINES:
        return _draw_lines(random, operation, values)
    rank = 1 if operation == "resample" else random.choice([2, 2, 3])
    choices = _choices(operation)
    changed, *others = random.sample(sorted(choices), random.choice([1, 2, 3]))
    job = Job(
        operation,
        (),
        random.choice(
            ["nearest", "linear", "linear", "linear", "cubic", "cubic", "spline", "lanczos"]
        ),
        batch=2000 if operation == "resample" else 1,
        scale=random.choice([0.21, 0.5, 0.77, 1.3, 2]) if operation.startswith("res") else 1,
        points=int(operation in ("grid", "gradient")),
    )
    easy = getattr(job if changed == "batch" else _EASY, changed)
    job = replace(job, **{name: random.choice(choices[name]) for name in (changed, *others)})
    if job.placed == "nodes" and job.method == "lanczos":
        job = replace(job, method="cubic")
    if job.placed == "nodes" and job.boundary in ("mirror", "symmetric", "periodic"):
        job = replace(job, boundary="clamp")
    if job.operation == "gradient" and job.method == "nearest":
        job = replace(job, method="linear")
    if job.method == "spline" and job.placed != "nodes":
        job = replace(job, degree=random.choice([2, 3, 3, 4, 5]))
    if job.method == "spline" and job.degree == 3 and job.scale >= 1 and not job.boundary:
        job = replace(job, ends=random.choice(["natural", "not-a-knot"]))
    if operation == "resample" and random.random() < 0.25:
        job = replace(job, method=random.choice(["pchip", "makima"]), degree=3, ends="natural")
    if job.method == "nearest" and operation != "splat" and "thick" not in (changed, *others):
        job = replace(job, method=random.choice(["nearest", "label", "label"]))
    if job.own and job.batch == 1:
        job = replace(job, batch=16)
    aspects = [random.uniform(0.6, 1.6) for _ in range(rank)]
    values = round(values * random.uniform(0.5, 1))
    twin = replace(job, **{changed: easy})
    twin = replace(twin, own=twin.own and twin.batch > 1)
    return _sized(job, values, aspects), _sized(twin, values, aspects), changed
