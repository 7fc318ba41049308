"""The workloads, and their inputs."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Kind = Literal["lines", "fused", "resize", "waves", "random", "turned"]


@dataclass(frozen=True)
class Case:
    id: str
    kind: Kind
    shape: tuple[int, ...]
    method: str
    target: str
    dtype: str = "float32"
    to: tuple[int, ...] = ()

    @property
    def on_gpu(self) -> bool:
        return not self.id.startswith("C")

    @property
    def is_standard(self) -> bool:
        return not self.id.endswith("V")

    @property
    def rank(self) -> int:
        """The axes that are interpolated, which a short third one of channels is not."""
        return 2 if len(self.shape) == 3 and self.shape[2] <= 4 else len(self.shape)

    @property
    def radius(self) -> int:
        """Of Lanczos. In an image it is OpenCV's."""
        return 8 if self.kind == "lines" else 4

    @property
    def shrinks(self) -> bool:
        return any(new < old for new, old in zip(self.to, self.shape, strict=False))

    @property
    def work(self) -> str:
        shape, to = ("x".join(map(str, sizes)) for sizes in (self.shape, self.to))
        doing = {
            "lines": "to float32",
            "fused": "to complex64 with stages",
            "resize": f"to {to}",
            "waves": "along waves",
            "random": "at random points",
            "turned": "turned",
        }[self.kind]
        method = f"Lanczos {self.radius}" if self.method == "lanczos" else self.method
        return f"{self.dtype} {shape} {doing}, {method}"


_VOLUME, _IMAGE, _CUBE = (65536, 2048), (8192, 8192), (512, 512, 512)
_RGB, _LARGER_RGB = (4320, 7680, 3), (8191, 14563, 3)

CASES = [
    Case("L1", "lines", _VOLUME, "linear", "90%", "uint16"),
    Case("L2", "lines", _VOLUME, "cubic", "88%", "uint16"),
    Case("L3", "lines", _VOLUME, "lanczos", "65%", "uint16"),
    Case("L4", "fused", _VOLUME, "cubic", "85%", "uint16"),
    Case("R1", "resize", (1640, 1640), "linear", "85%", to=(16391, 16391)),
    Case("R1", "resize", (1640, 1640), "cubic", "80%", to=(16391, 16391)),
    Case("R2", "resize", _IMAGE, "linear", "80%", to=(12288, 12288)),
    Case("R2", "resize", _IMAGE, "cubic", "70%", to=(12288, 12288)),
    Case("R3", "resize", (16384, 16384), "linear", "80%", to=(2048, 2048)),
    Case("R3", "resize", (16384, 16384), "cubic", "70%", to=(2048, 2048)),
    Case("R3", "resize", (16384, 16384), "area", "92%", to=(2048, 2048)),
    Case("R4", "resize", _RGB, "linear", "fastest", "uint8", _LARGER_RGB),
    Case("R4", "resize", _RGB, "cubic", "fastest", "uint8", _LARGER_RGB),
    Case("R5", "resize", (384, 384, 384), "linear", "fastest", "uint16", (640, 640, 640)),
    Case("P1", "waves", _IMAGE, "linear", "85%"),
    Case("P1", "waves", _IMAGE, "cubic", "55%"),
    *(Case("P2", "random", (side,) * 3, "linear", "1.4x texture unit") for side in (64, 256, 512)),
    Case("A1", "turned", _IMAGE, "linear", "65%"),
    Case("A1", "turned", _IMAGE, "cubic", "35%"),
    Case("A2", "turned", _CUBE, "linear", "50%"),
    Case("A2", "turned", _CUBE, "spline", "5x CuPy"),
    Case("C1", "lines", (16384, 2048), "linear", "70%", "uint16"),
    Case("C2", "lines", (16384, 2048), "cubic", "45%", "uint16"),
    Case("C2", "lines", (16384, 2048), "lanczos", "15%", "uint16"),
    Case("C3", "resize", (820, 820), "linear", "1.3x OpenCV", to=(8191, 8191)),
    Case("C3", "resize", (820, 820), "cubic", "1.3x OpenCV", to=(8191, 8191)),
    Case("C4", "waves", (4096, 4096), "linear", "1.5x OpenCV"),
    Case("C5", "random", (256, 256, 256), "linear", "20x SciPy"),
]


def _sweep(name: str, side: int) -> list[Case]:
    """The cases around the standard ones, for images of about `side` pixels a side."""

    def case(kind: Kind, dtype: str, shape: tuple[int, ...], method: str, scale: float = 0) -> Case:
        to = tuple(round(size * scale) if size > 4 else size for size in shape) if scale else ()
        return Case(name, kind, shape, method, "fastest", dtype, to)

    grey, rgb, rgba = (side, side), (side, side, 3), (side, side, 4)
    volume = (round(side ** (2 / 3)),) * 3
    return [
        case("resize", "float32", grey, "nearest", 1.5),
        case("resize", "float32", grey, "lanczos", 1.5),
        case("resize", "float32", grey, "spline", 1.5),
        case("resize", "float64", grey, "linear", 1.5),
        case("resize", "float32", grey, "cubic", 0.73),
        case("resize", "float32", grey, "area", 0.125),
        case("resize", "float32", (64, 64), "linear", 2),
        case("resize", "uint16", grey, "linear", 1.9),
        case("resize", "uint8", grey, "linear", 1.9),
        case("resize", "uint8", rgb, "linear", 1.9),
        case("resize", "uint8", rgba, "cubic", 1.9),
        case("resize", "uint8", rgb, "linear", 0.25),
        case("resize", "uint8", rgb, "area", 0.25),
        case("resize", "uint8", rgb, "area", 0.37),
        case("resize", "uint16", volume, "linear", 0.39),
        case("waves", "float32", grey, "nearest"),
        case("waves", "float32", grey, "cubic"),
        case("waves", "float32", grey, "lanczos"),
        case("waves", "uint8", rgb, "linear"),
        case("turned", "float32", grey, "linear"),
        case("turned", "float32", grey, "cubic"),
        case("turned", "uint8", grey, "linear"),
        case("turned", "uint8", rgb, "linear"),
        case("turned", "uint8", rgb, "cubic"),
        case("turned", "uint16", volume, "linear"),
    ]


CASES += [
    *_sweep("GV", 8192),
    *_sweep("CV", 3000),
    *(
        Case(name, "lines", shape, "cubic", "fastest", "uint16")
        for name, shape in [
            *(("GV", shape) for shape in [(1_000_000, 64), (4096, 2048), (64, 2048), (1, 2048)]),
            ("GV", (1, 1_000_000)),
            *(("CV", shape) for shape in [(262144, 64), (16, 1_000_000), (1, 2048)]),
        ]
    ),
]


def _turn(shape: tuple[int, ...]) -> NDArray[np.float64]:
    """By 0.5 rad in the last two axes and, in a volume, by 0.3 rad in the first two."""

    def by(angle: float, axis: int) -> NDArray[np.float64]:
        matrix = np.eye(len(shape))
        cosine, sine = np.cos(angle), np.sin(angle)
        matrix[axis : axis + 2, axis : axis + 2] = [[cosine, sine], [-sine, cosine]]
        return matrix

    return by(0.5, 0) if len(shape) == 2 else by(0.3, 0) @ by(0.5, 1)


class Inputs:
    """A case's arrays, of `xp`, which is NumPy or CuPy."""

    def __init__(self, case: Case, xp: Any) -> None:
        self.case, self.xp = case, xp
        random = xp.random.default_rng(1)
        is_float = np.dtype(case.dtype).kind == "f"
        self.largest = 1 if is_float else int(np.iinfo(case.dtype).max)
        self.data = (random.random(case.shape, xp.float32) * self.largest).astype(case.dtype)
        self.out_shape = case.to or case.shape
        self.out_dtype = {"lines": "float32", "fused": "complex64"}.get(case.kind, case.dtype)
        self.coordinates = xp.empty(0, xp.float32)
        t = np.linspace(0, 1, case.shape[-1])
        self.positions = (case.shape[-1] - 1) * (0.85 * t + 0.15 * t**2)
        self.background = (1000 + 500 * t).astype(np.float32)
        self.factors = (np.hanning(t.size) * np.exp(20j * t**2)).astype(np.complex64)
        if case.kind == "waves":
            y, x = xp.indices(case.shape[:2], xp.float32)
            self.coordinates = xp.stack([y + 20 * xp.sin(x / 100), x + 20 * xp.sin(y / 100)])
        elif case.kind == "random":
            self.out_shape = (1 << (26 if case.on_gpu else 22),)
            self.coordinates = random.random((3, *self.out_shape), xp.float32) * (case.shape[0] - 1)
        elif case.kind == "turned":
            self.matrix = _turn(case.shape[: case.rank])
            centre = (np.array(case.shape[: case.rank]) - 1) / 2
            self.offset = centre - self.matrix @ centre

    def new_out(self) -> Any:
        return self.xp.zeros(self.out_shape, self.out_dtype)

    @property
    def bytes_moved(self) -> int:
        written = int(np.prod(self.out_shape)) * np.dtype(self.out_dtype).itemsize
        return int(self.data.nbytes + self.coordinates.nbytes) + written
