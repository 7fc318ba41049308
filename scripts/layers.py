"""Checks that includes run one way: each layer includes only itself and those named here."""

import re
import subprocess
import sys
from pathlib import Path

_PUBLIC = ["gridlerp/"]
_BASE = [*_PUBLIC, "base/", "backend.hpp"]
_ENGINES = [*_BASE, "axis/", "points/", "lines/", "adjoint/"]
_MAY_INCLUDE = {
    "include/gridlerp/math/": ["gridlerp/math/"],
    "include/gridlerp/types/": ["gridlerp/math/", "gridlerp/types/"],
    "include/gridlerp/": _PUBLIC,
    "src/backend.hpp": _PUBLIC,
    "src/base/": _BASE,
    "src/axis/": [*_BASE, "axis/"],
    "src/points/": [*_BASE, "axis/", "points/"],
    "src/lines/": [*_BASE, "axis/", "points/", "lines/"],
    "src/adjoint/": _ENGINES,
    "src/cpu/": [*_ENGINES, "cpu/"],
    "src/cuda/": [*_ENGINES, "cuda/"],
    "src/api/": [*_ENGINES, "api/"],
    "src/pipeline/": [*_BASE, "pipeline/"],
    "src/io/": [*_BASE, "io/", "cpu/thread_pool.hpp"],
    "src/cli/": [*_PUBLIC, "cli/", "io/", "base/system.hpp", "benchmarks/suite.hpp"],
    "python/bindings/": [*_PUBLIC, "python/bindings/"],
}
# The calls and plans, which the layers under `src/api` know nothing of.
_OPERATIONS = "adjoint|gridlerp|grid|interp|maps|operation|part|pipeline|resample|resize|sample"
_ABOVE_OPERATIONS = ("include/", "src/api/", "src/pipeline/", "src/io/", "src/cli/", "python/")


def faults_of(path: str) -> list[str]:
    layer = next((layer for layer in _MAY_INCLUDE if path.startswith(layer)), None)
    if layer is None:
        return [f"{path} is in no layer"]
    return [
        f"{path} may not include {header}"
        for header in re.findall(r'^#include "(.*)"', Path(path).read_text(), re.MULTILINE)
        if not header.startswith(tuple(_MAY_INCLUDE[layer]))
        or (
            re.fullmatch(rf"gridlerp/({_OPERATIONS})\.hpp", header)
            and not path.startswith(_ABOVE_OPERATIONS)
        )
    ]


listed = subprocess.check_output(
    ["git", "ls-files", "include", "src", "python/bindings"], text=True
)
sources = [path for path in listed.split() if not path.endswith(".txt")]
faults = [fault for path in sources for fault in faults_of(path)]
print("\n".join(faults) or f"layers: the includes of {len(sources)} files run one way")
sys.exit(bool(faults))
