"""python -m benchmarks.peers: times the workloads beside every peer that is installed."""

import argparse
import json
import os
import re
import sys
from importlib import import_module, metadata
from pathlib import Path

from benchmarks.peers import host, report
from benchmarks.peers.cases import cases_of
from benchmarks.peers.measure import copy_rate, measure

import gridlerp as gl

_ROOT = Path(__file__).parents[2]
_PEERS = {
    "gpu": r"torch|cupy(-cuda\w+)?|jax",
    "cpu": r"opencv-python.*|scipy|numpy|torch|interpn",
}


def _hardware(side: str) -> str:
    found = {(package.name, package.version) for package in metadata.distributions()}
    versions = ", ".join(
        f"{name} {version}" for name, version in sorted(found) if re.fullmatch(_PEERS[side], name)
    )
    if side == "gpu":
        name = import_module("cupy").cuda.runtime.getDeviceProperties(0)["name"].decode()
        return f"{name}, whose copy moves {copy_rate() / 1e9:,.0f} GB/s; {versions}."
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{gl.get_num_threads()} threads of {model[1] if model else 'this CPU'}; {versions}."


def _run(side: str, is_sweep: bool, words: list[str], command: str) -> report.Report:
    made = report.Report(
        side=side, is_sweep=is_sweep, hardware=_hardware(side), rows=[], findings=[]
    )
    for case in cases_of(command):
        is_named = not words or any(word == case.id or word in case.work for word in words)
        if case.on_gpu == (side == "gpu") and case.is_standard != is_sweep and is_named:
            row = measure(case, command)
            made["rows"].append(row)
            print(report.line_of(row), f"{row['target']}: {report.verdict(row)}", flush=True)
    if side == "gpu" and not is_sweep and (not words or "S1" in words):
        for finding in host.findings(command):
            made["findings"].append(finding)
            print(": ".join(finding), flush=True)
    return made


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "words", nargs="*", help="such as L1 or turned; the docs are written only for all"
    )
    parser.add_argument("--sweep", action="store_true", help="the cases around the standard ones")
    parser.add_argument("--side", choices=["gpu", "cpu"], help="by default, both that there are")
    parser.add_argument(
        "--command", default=str(_ROOT / "build" / "gridlerp"), help="the gridlerp command"
    )
    parser.add_argument("--save", type=Path, help="write JSON in place of the docs")
    parser.add_argument("--load", type=Path, help="write the docs from such JSON")
    given = parser.parse_args()
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if not given.load and not Path(given.command).is_file():
        sys.exit(f"{given.command} is missing; run scripts/demo, or pass --command")

    sides = [given.side] if given.side else ["gpu", "cpu"] if gl.gpus() else ["cpu"]
    reports = (
        json.loads(given.load.read_text())
        if given.load
        else [_run(side, given.sweep, given.words, given.command) for side in sides]
    )
    if given.save:
        given.save.write_text(json.dumps(reports))
    elif not given.words:
        for made in reports:
            report.write(made, _ROOT / "docs")


main()
