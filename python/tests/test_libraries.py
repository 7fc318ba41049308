"""Arrays of each library go in without a copy, and the same kind comes out."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gridlerp as gl
from gridlerp._libraries.versions import LEAST

RANDOM = np.random.default_rng(3)
DATA = RANDOM.integers(0, 100, (6, 20, 30))
POSITIONS = RANDOM.uniform(0, 19, 25)

OPERATIONS = {
    "resample": lambda data: gl.resample(data, POSITIONS.tolist(), 1, method="cubic"),
    "Resampler": lambda data: gl.Resampler(POSITIONS, 30)(data),
    "resize": lambda data: gl.resize(data, (9, 44), axes=(1, 2), method="spline"),
    "sample": lambda data: gl.sample(data, [POSITIONS, POSITIONS[::-1]], (1, 2), method="spline"),
    "affine": lambda data: gl.affine(data, [[0.5, 0.1], [0.2, 1.3]], 0.5, (4, 9), method="cubic"),
    "gradient": lambda data: gl.Grid(data, [(0, 19)]).gradient([POSITIONS]),
}


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint16", "float16", "float32", "complex64"])
@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
def test_the_same_kind_comes_out_with_the_same_bits(library, operation, dtype):
    data = DATA.astype(dtype)
    np.testing.assert_array_equal(
        library.take(operation(library.give(data))), operation(data), strict=True
    )


def test_strided_views_and_device_positions(library):
    data, positions = DATA.astype("f4"), POSITIONS.astype("f4") / 2
    got = gl.resample(
        library.give(data).swapaxes(0, 2)[1::3], library.give(positions), 0, boundary="clamp"
    )
    expected = gl.resample(data.swapaxes(0, 2)[1::3], positions, 0, boundary="clamp")
    np.testing.assert_array_equal(library.take(got), expected)
    assert gl.locate(library.give(np.float32([0, 1, 4])), [2.5]).tolist() == [1.5]


def test_out_is_written_in_place(library):
    line = library.give(np.float32([0, 10, 20, 30]))
    if library.package == "jax":
        with pytest.raises(TypeError, match="immutable"):
            gl.resample(line, [0, 1, 2, 3], out=line)
        return
    assert gl.resample(line, [-0.5, 0.5, 1.5, 2.5], out=line) is line
    assert library.take(line).tolist() == [0, 5, 15, 25]


def test_empty_arrays(library):
    assert tuple(gl.resize(library.give(np.zeros((0, 5), "f4")), 7, axes=1).shape) == (0, 7)


def test_no_other_library_is_imported():
    code = """
import sys, gridlerp
gridlerp.resize([1], 2)
print(sorted({"torch", "cupy", "jax", "dask"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_pytorch_tensors_that_would_mislead():
    torch = pytest.importorskip("torch")
    with pytest.raises(TypeError, match="out cannot be used in a call that is traced, or requires"):
        gl.resample(torch.ones(3, requires_grad=True), [0.5], out=torch.empty(1))
    with pytest.raises(TypeError, match=r"coordinates requires a gradient.*detach"):
        gl.locate(torch.arange(3.0, requires_grad=True))
    with pytest.raises(TypeError, match="float8"):
        gl.resample(torch.ones(3).to(torch.float8_e5m2), [0.5])
    with pytest.raises(TypeError, match="must be a PyTorch array"):
        gl.resample(torch.ones(3), [0.5], out=np.empty(1, "f4"))
    assert gl.resample(torch.tensor([1j, 3j]).conj(), [0.5]).tolist() == [-2j]
    assert gl.resample(torch.ones(3), [0.5], dtype=torch.float64).dtype == torch.float64


def test_autograd_notices_an_overwritten_tensor():
    torch = pytest.importorskip("torch")
    saved = torch.ones(2)
    loss = (torch.ones(2, requires_grad=True) * saved).sum()
    gl.resize(torch.zeros(3), 2, out=saved)
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


def test_jax_arrays_that_would_mislead():
    jax = pytest.importorskip("jax")
    with pytest.raises(TypeError, match="coordinates is being traced, but must be a constant"):
        jax.jit(gl.locate)(jax.numpy.arange(3.0))
    with pytest.raises(TypeError, match="jax_enable_x64"):
        gl.resample(jax.numpy.arange(3), [0.5])
    first, second = (gl.resize(jax.numpy.full(2, value, "f4"), 1) for value in (1, 2))
    assert (first.tolist(), second.tolist(), jax.numpy.zeros(1).tolist()) == ([1], [2], [0])


def test_a_jax_grid_reads_float64_points_unrounded():
    jax = pytest.importorskip("jax")
    grid = gl.Grid(jax.numpy.float32([0, 1]), extent=[(1e9, 1e9 + 1)])
    assert grid([[1e9 + 0.25]]).tolist() == [0.25]
    plane = gl.Grid(np.float32([[0, 1]] * 2), extent=[(0, 1), (1e9, 1e9 + 1)])
    assert plane([jax.numpy.zeros(1), np.array([1e9 + 0.25])]).tolist() == [0.25]


@pytest.mark.parametrize(("package", "old"), [("torch", "2.0.1+cu118"), ("jax", "0.4.38")])
def test_too_old_a_library_is_told_the_least_version(package, old):
    array_class = {"torch": "Tensor", "jax": "Array"}[package]
    code = f"""
import sys, types, gridlerp
array = type("{array_class}", (), {{}})
sys.modules["{package}"] = types.SimpleNamespace(__version__="{old}", {array_class}=array)
gridlerp.resize(array(), 2)
"""
    done = subprocess.run([sys.executable, "-c", code], text=True, capture_output=True)
    assert f"needs {package} {LEAST[package]} or later, but {old} is installed" in done.stderr


def test_the_least_versions_are_the_ones_stated():
    root = Path(__file__).parents[2]
    project, manual = (root / "pyproject.toml").read_text(), (root / "docs/python.md").read_text()
    for package, least in LEAST.items():
        assert f"| {package} | {least} |" in manual.lower().replace("pytorch", "torch")
    assert f'"numpy>={LEAST["numpy"]}"' in project
    assert f'"dask[array]>={LEAST["dask"]}"' in project


def test_too_many_axes_are_named(library):
    with pytest.raises(ValueError, match="data has 17 axes, but at most 16"):
        gl.resize(library.give(np.ones((1,) * 17, "f4")), 2)
