"""Samples of the jobs that users bring from imaging, machine learning, climate and signal work."""

from benchmarks.sweep.job import Job

_FRAME = (1080, 1920)


def kinds(part: int) -> list[Job]:
    """With one `part` of the batch or of the points, for a CPU."""
    frames, many = max(32 // part, 1), (1 << 24) // part
    cube, image = (512 if part == 1 else 200,) * 3, (8192 if part == 1 else 3000,) * 2
    return [
        Job("sample", (270, 480), channels=256),
        Job("sample", (512, 512), channels=32, points=many // 4),
        Job("sample", (160, 160, 160), channels=28, points=many // 4),
        Job("resize", (48, 56, 48), batch=max(4 // part, 1), channels=32, scale=2),
        Job("resize", (7, 7), batch=256 * 2048 // part, scale=2),
        Job("resize", (60, 60), dtype="float16", batch=32 * 256 // part, scale=2),
        Job("resize", _FRAME, dtype="uint8", batch=frames, channels=3, scale=2),
        Job("resize", _FRAME, "area", "uint8", frames, 3, scale=0.5),
        Job("affine", _FRAME, "linear", "uint8", frames, 3, boundary="pad"),
        Job("affine", _FRAME, "cubic", "uint8", frames, 3, boundary="pad"),
        Job("sample", _FRAME, batch=frames, channels=3),
        *(
            Job(name, _FRAME, dtype="uint8", batch=frames, channels=3, own=own)
            for name in ("affine", "perspective")
            for own in (False, True)
        ),
        *(
            Job(name, (224, 224), batch=512 // part, own=own)
            for name in ("sample", "affine")
            for own in (False, True)
        ),
        *(
            Job("affine", cube, boundary=name)
            for name in ("fill", "clamp", "pad", "periodic", "mirror")
        ),
        *(Job("affine", image, boundary=name) for name in ("fill", "mirror")),
        *(
            Job("resize", (721, 1440), batch=96 // part, scale=1.5, missing=share)
            for share in (0, 0.33)
        ),
        *(Job("sample", (5000 if part == 1 else 2000,) * 2, missing=share) for share in (0, 0.01)),
        *(Job(name, (60, 70, 80), points=many) for name in ("grid", "gradient")),
        Job("grid", (60, 70, 80), points=many, placed="extent"),
        Job("grid", (20,) * 4, points=many),
        Job("grid", (8,) * 6, points=many),
        *(Job("grid", (1000,), points=many, placed=way) for way in ("extent", "nodes")),
        Job("sample", (320 if part == 1 else 128,) * 3, "cubic"),
        Job("resize", (10_000_000 // part,), scale=2),
        Job("resize", (10_000_000 // part,), "area", scale=1e-5 * part),
        *(Job("maps", (2048,), name, "int16", 65536 // part) for name in ("linear", "cubic")),
        *(
            Job(name, (137,), batch=721 * 1440 // part, order="F", scale=0.27, shared="points")
            for name in ("interp", "rebin")
        ),
        *(Job("interp", (2048,), batch=32768 // part, shared=way) for way in ("", "nodes", "both")),
        *(
            Job("interp", (137,), name, batch=721 * 1440 // part, order="F", shared="points")
            for name in ("pchip", "spline")
        ),
        Job("grid", (1000,), "makima", points=many, placed="nodes"),
        Job("interp", (many,), dtype="float64", coordinates="float64"),
        Job("rebin", (10_000_000 // part,), scale=1e-5 * part, coordinates="float64"),
    ]
