"""Makes the pictures in concepts.md and tutorial.md. All that they show comes from gridlerp.

Usage: python docs/draw.py [FOLDER]
"""

import os
import re
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any, get_args

import matplotlib.pyplot as plt
import numpy as np

import gridlerp as gl

INPUT, OUTPUT, SHADE = "#222222", "#d1495b", "#e8edf2"
STYLE = {
    "font.size": 10,
    "axes.titlesize": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.use": True,
    "svg.fonttype": "none",
    "svg.hashsalt": "gridlerp",
}


def alignments() -> Any:
    """Resizing a ramp of indices shows where each output is read."""
    inputs, outputs = np.arange(4.0), 8
    figure, panels = plt.subplots(3, figsize=(8, 2.7), sharex=True)
    for panel, align in zip(panels, get_args(gl.Align), strict=True):
        positions = gl.resize(inputs, outputs, align=align, boundary="extrapolate")
        panel.bar(inputs, 2.4, 0.98, -0.7, color=SHADE)
        panel.plot(inputs, np.ones_like(inputs), "o", color=INPUT, label="input")
        panel.plot(positions, np.zeros(outputs), "^", color=OUTPUT, label="output")
        panel.set(xticks=inputs, yticks=[0.5], yticklabels=[align])
        panel.tick_params(length=0)
        panel.spines[:].set_visible(False)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right", frameon=False)
    return figure


def methods() -> Any:
    samples = np.array([1.0, 1, 1, 4, 4, 1, 3, 1, 1])
    positions = np.linspace(0, 8, 321)
    figure, panels = plt.subplots(3, 4, figsize=(8, 5.2), sharex=True, sharey=True)
    names: list[gl.Method] = ["nearest", "label", "linear", "cubic", "lanczos", "pchip", "makima"]
    for panel, method in zip(panels.flat, names, strict=False):
        panel.plot(positions, gl.resample(samples, positions, method=method), color=OUTPUT)
        panel.set_title(method)
    for order, panel in enumerate(panels[2], 2):
        panel.plot(
            positions, gl.resample(samples, positions, method="spline", order=order), color=OUTPUT
        )
        panel.set_title(f"spline, order {order}")
    means = gl.resize(samples, 3, method="area")
    panels[1, 3].stairs(means, np.linspace(-0.5, 8.5, 4), baseline=None, color=OUTPUT, lw=1.5)
    panels[1, 3].set_title("area, 9 samples to 3")
    for panel in panels.flat:
        panel.plot(samples, "o", color=INPUT, markersize=4)
        panel.set_xticks(range(0, 9, 2))
    return figure


def boundaries() -> Any:
    samples = np.array([2.0, 3, 6, 7])
    positions = np.linspace(-4, 7, 89)
    figure, panels = plt.subplots(2, 4, figsize=(8, 3.6), sharex=True, sharey=True)
    for panel, boundary in zip(panels.flat, get_args(gl.Boundary), strict=False):
        panel.axvspan(0, 3, color=SHADE)
        panel.plot(positions, gl.resample(samples, positions, boundary=boundary), color=OUTPUT)
        panel.plot(samples, "o", color=INPUT, markersize=4)
        panel.set(title=boundary, xticks=[-3, 0, 3, 6], yticks=[0, 5, 10])
    panels[1, 3].remove()
    panels[0, 3].tick_params(labelbottom=True)
    return figure


def tutorial(folder: Path) -> None:
    """Runs the page's own code, so that its picture is the one that a reader gets."""
    page = Path(__file__).with_name("tutorial.md").read_text()
    code = "".join(re.findall(r"^```python\n(.*?)^```$", page, re.MULTILINE | re.DOTALL))
    target, start = folder.resolve(), Path.cwd()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        try:
            exec(code, {})
            shutil.copy("tutorial.png", target)
        finally:
            os.chdir(start)


def main() -> None:
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "pictures"
    with plt.rc_context(STYLE):
        for draw in (alignments, methods, boundaries):
            draw().savefig(folder / f"{draw.__name__}.svg", metadata={"Date": None})
    tutorial(folder)


if __name__ == "__main__":
    main()
