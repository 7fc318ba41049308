"""Writes measurements into docs/performance.md, with a chart."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

from benchmarks.peers.measure import Row, Timing


class Report(TypedDict):
    side: str
    is_sweep: bool
    hardware: str
    rows: list[Row]
    findings: list[tuple[str, str]]


def _peers(row: Row) -> list[tuple[str, Timing]]:
    others = [item for item in row["timings"].items() if not item[0].startswith("gridlerp")]
    return sorted(others, key=lambda item: item[1]["seconds"])


def _ms(timing: Timing) -> str:
    return (
        f"{1e3 * timing['seconds']:.3g}"
        if timing["seconds"] < 1
        else f"{1e3 * timing['seconds']:,.0f}"
    )


def _share(row: Row) -> float:
    """Of the ceiling. On the CPU only the call from C++ takes turns with it."""
    timings = row["timings"]
    ours = timings.get("gridlerp from C++") if row["id"].startswith("C") else None
    return row["ceiling_seconds"] / (ours or timings["gridlerp"])["seconds"]


def verdict(row: Row) -> str:
    ours, target, peers = row["timings"]["gridlerp"]["seconds"], row["target"], _peers(row)
    if target.endswith("%"):
        return "met" if 100 * _share(row) >= float(target[:-1]) else "missed"
    factor, _, name = target.partition("x ")
    rival = row["timings"].get(name) if name else (peers[0][1] if peers else None)
    if rival is None:
        return "peer absent"
    ratio = rival["seconds"] / ours
    return f"{'met' if ratio >= (float(factor) if name else 1) else 'missed'} ({ratio:.2f}x)"


def _described_peers(row: Row) -> Iterator[str]:
    for name, timing in _peers(row):
        text = f"{name} {_ms(timing)} ({timing['error']:.0e})"
        yield f"**{text}**" if timing["seconds"] < row["timings"]["gridlerp"]["seconds"] else text


def line_of(row: Row) -> str:
    ours = row["timings"]["gridlerp"]
    own = [
        f"{name.removeprefix('gridlerp ')} {_ms(timing)}"
        for name, timing in row["timings"].items()
        if name == "gridlerp from C++"
    ]
    cells = [
        row["id"],
        row["work"],
        _ms(ours) + (f" ({', '.join(own)})" if own else ""),
        f"{_share(row):.1%}",
        f"{ours['error']:.0e}",
        ", ".join(_described_peers(row)) or "none",
    ]
    return f"| {' | '.join(cells)} |"


def _draw(report: Report, path: Path) -> None:
    from matplotlib.figure import Figure

    rows = report["rows"][::-1]
    figure = Figure(figsize=(9, 1 + 0.3 * len(rows)), layout="constrained")
    panel = figure.subplots()
    for place, row in enumerate(rows):
        for shift, colour, (name, timing) in zip(
            (0.2, -0.2),
            ("#1b6ca8", "#b0b0b0"),
            [("", row["timings"]["gridlerp"]), *_peers(row)],
            strict=False,
        ):
            share = _share(row) * row["timings"]["gridlerp"]["seconds"] / timing["seconds"]
            bar = panel.barh(place + shift, 100 * share, 0.4, color=colour)
            panel.bar_label(bar, [name], padding=3, fontsize=7)
    panel.set_yticks(range(len(rows)), [f"{row['id']} {row['work']}" for row in rows], fontsize=8)
    panel.set(xlim=(0, 105), xlabel="% of the ceiling: gridlerp (blue) and the fastest peer")
    panel.margins(y=0.01)
    figure.savefig(path, dpi=100)


def _texture_table(rows: list[Row]) -> list[str]:
    columns = ("gridlerp from C++", "gridlerp texture", "texture unit")
    lines = [
        "| id | work | `linear` | `texture` | a hand-written texture kernel |",
        "|---" * 5 + "|",
    ]
    for row in (row for row in rows if "gridlerp texture" in row["timings"]):
        timings = map(row["timings"].get, columns)
        cells = [f"{_ms(timing)} ({timing['error']:.0e})" if timing else "" for timing in timings]
        lines.append(f"| {' | '.join([row['id'], row['work'], *cells])} |")
    return lines


def _replace(page: Path, name: str, lines: list[str]) -> None:
    section = re.compile(f"(?<=<!-- {name} -->\n).*(?=<!-- end {name} -->)", re.DOTALL)
    page.write_text(section.sub(lambda _: "\n".join([*lines, ""]), page.read_text()))


def _sweep_table(rows: list[Row]) -> list[str]:
    lines = ["| work | ms | of ceiling | fastest peer: ms (error) |", "|---" * 4 + "|"]
    for row in rows:
        ours = row["timings"]["gridlerp"]
        share = f"{_share(row):.0%}"
        fastest = next(_described_peers(row), "none")
        lines.append(f"| {row['work']} | {_ms(ours)} | {share} | {fastest} |")
    return lines


def write(report: Report, docs: Path) -> None:
    side = report["side"]
    if report["is_sweep"]:
        table = [report["hardware"], "", *_sweep_table(report["rows"])]
        _replace(docs / "performance.md", f"{side} sweep", table)
        return
    lines = [
        report["hardware"],
        "",
        f"![Share of the ceiling](pictures/performance-{side}.png)",
        "",
        "| id | work | ms | of ceiling | error | peers: ms (error) |",
        "|---" * 6 + "|",
        *map(line_of, report["rows"]),
    ]
    if report["findings"]:
        lines += ["", "| from the host | measured |", "|---|---|"]
        lines += [f"| {what} | {found} |" for what, found in report["findings"]]
    _replace(docs / "performance.md", side, lines)
    if side == "gpu":
        _replace(docs / "textures.md", "textures", _texture_table(report["rows"]))
    _draw(report, docs / "pictures" / f"performance-{side}.png")
