"""The sampler's header under NVRTC, which needs no GPU and is stricter than nvcc."""

import ctypes
import shutil
from pathlib import Path

import pytest

import gridlerp as gl


@pytest.fixture(scope="module")
def nvrtc():
    toolkit = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parents[1]
    library = toolkit / "lib64" / "libnvrtc.so"
    if not library.exists():
        pytest.skip("NVRTC is not installed")
    return ctypes.CDLL(str(library))


@pytest.mark.parametrize(
    "method", ["nearest", "linear", "cubic", "spline", "lanczos", "texture", "label"]
)
@pytest.mark.parametrize(
    ("element", "rank"), [("unsigned short", 1), ("gridlerp::Float16", 3), ("float", 2)]
)
def test_a_kernel_that_reads_a_sampler_compiles(nvrtc, method, element, rank):
    source = f"""#include <gridlerp/sampler.hpp>
    using Table = gridlerp::Sampler<{element}, {rank}, gridlerp::Method::{method}>;
    __global__ void read(Table table, float* at) {{ *at = table({", ".join(["*at"] * rank)}); }}"""
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"read.cu", 0, None, None)
    options = (ctypes.c_char_p * 2)(b"-std=c++17", f"-I{gl.get_include()}".encode())
    status = nvrtc.nvrtcCompileProgram(program, len(options), options)
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value)
    nvrtc.nvrtcGetProgramLog(program, log)
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    assert status == 0, log.value.decode()
