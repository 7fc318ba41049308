"""Runs clang-tidy on every C++ and CUDA source. Usage: tidy.py CLANG_TIDY BUILD [FILE ...]

clang does not understand nvcc's commands, so each file gets just the build's folders and macros.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

tidy, build, *chosen = sys.argv[1:]
commands = " ".join(
    entry["command"] for entry in json.loads(Path(build, "compile_commands.json").read_text())
)
folders = dict.fromkeys(re.findall(r" -(?:I|isystem[ =])(/\S+)", commands))
macros = dict.fromkeys(re.findall(r" -D(GRIDLERP_\w+)=", commands))
flags = [
    "-std=c++20",
    "--gcc-toolchain=/usr",
    "--sysroot=/",
    *(f'-D{macro}="text"' for macro in macros),
    *(f"-I{own}" for own in ("include", "src", ".")),
    *(f"-isystem{folder}" for folder in folders if re.search("cuda|python3|nanobind", folder)),
]
toolkit = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parents[1]
cuda_flags = ["-xcuda", "--cuda-host-only", f"--cuda-path={toolkit}", "-Wno-unknown-cuda-version"]


def is_clean(source: str) -> bool:
    own = cuda_flags if source.endswith(".cu") else []
    result = subprocess.run(
        [tidy, "--quiet", source, "--", *flags, *own], capture_output=True, text=True, check=False
    )
    if result.returncode != 0:
        print(result.stdout, result.stderr, flush=True)
    return result.returncode == 0


listed = subprocess.check_output(["git", "ls-files", "*.cpp", "*.cu"], text=True).split()
# Their headers are not here.
listed = [source for source in listed if "/system/windows" not in source]
with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
    verdicts = list(pool.map(is_clean, chosen or listed))
print(f"clang-tidy: {sum(verdicts)} of {len(verdicts)} files are clean")
sys.exit(not all(verdicts))
