"""NumPy's dates and durations as whole numbers of one unit."""

import datetime
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np


def _held(value: Any) -> Any:
    """A time, or a list of them, as a NumPy array. Anything else comes back as it is."""
    first = value[0] if isinstance(value, (list, tuple)) and value else value
    is_time = isinstance(first, (datetime.date, datetime.timedelta))
    if is_time and hasattr(first, "to_numpy"):
        # pandas' own, whose nanoseconds NumPy would drop.
        return np.asarray(value.to_numpy() if first is value else [one.to_numpy() for one in value])
    if is_time:
        return np.asarray(value, "m8" if isinstance(first, datetime.timedelta) else "M8")
    return np.asarray(value) if isinstance(first, (np.datetime64, np.timedelta64)) else value


def unit_of(value: Any) -> np.dtype[Any] | None:
    """The type of a time or of an array of them, and otherwise None."""
    dtype = getattr(_held(value), "dtype", None)
    if getattr(dtype, "kind", "") not in ("m", "M"):
        return None
    if not isinstance(dtype, np.dtype):
        raise TypeError(f"times of type {dtype} are not NumPy's; convert them to UTC with no zone")
    return dtype


def common_unit(times: dict[str, Any], period: Any = None) -> np.dtype[Any] | None:
    """The finest unit among the named arguments and a period, or None if they are numbers."""
    units = {name: unit_of(value) for name, value in times.items()}
    found = {name: unit for name, unit in units.items() if unit is not None}
    if not found:
        return None
    first, finest = next(iter(found.items()))
    for name, unit in units.items():
        if unit is None or unit.kind != finest.kind:
            raise TypeError(f"{first} is {finest.type.__name__}, so {name} must be too")
        finest = np.promote_types(finest, unit)
    if period is not None:
        step = unit_of(period)
        if step is None or step.kind != "m":
            raise TypeError(f"{first} is {finest.type.__name__}, so period must be a timedelta64")
        finest = np.promote_types(finest, step.str.replace("m8", f"{finest.kind}8"))
    # Months and years differ in length, so dates are counted in days.
    is_calendar = finest.kind == "M" and np.datetime_data(finest)[0] in ("Y", "M")
    return np.dtype("M8[D]") if is_calendar else finest


def _counted(times: Any, unit: np.dtype[Any], name: str) -> Any:
    with suppress(OverflowError):  # Older releases of NumPy wrap around instead.
        converted = times.astype(unit)
        if np.all((converted.astype(times.dtype) == times) | np.isnat(times)):
            return converted.view(np.int64)
    raise ValueError(f"{name} has times that {unit} cannot hold; use a coarser unit")


def counted(value: Any, unit: np.dtype[Any], name: str) -> Any:
    """As int64. A Dask array stays lazy."""
    times = _held(value)
    times = times.data if hasattr(times, "dims") else times
    if hasattr(times, "map_blocks"):
        return times.map_blocks(_counted, unit, name, dtype=np.int64)
    times = np.asarray(times)
    return times.view(np.int64) if times.dtype == unit else _counted(times, unit, name)


def counted_period(period: Any, unit: np.dtype[Any]) -> int:
    step = np.asarray(_held(period))
    if np.datetime_data(step.dtype)[0] in ("Y", "M") and np.datetime_data(unit)[0] not in (
        "Y",
        "M",
    ):
        raise ValueError(f"period is {period!r}, which has no fixed length; give it in days")
    return int(counted(step, np.dtype(unit.str.replace("M8", "m8")), "period"))


class Clock(NamedTuple):
    """Counts times from an axis's first node, in the unit of its nodes."""

    origin: Any

    @staticmethod
    def of(nodes: Any, period: Any = None) -> "Clock | None":
        """None if the nodes are numbers."""
        unit = common_unit({"nodes": nodes}, period)
        if unit is None:
            return None
        times = np.asarray(_held(nodes)).astype(unit).ravel()
        if times.size == 0 or np.isnat(times).any():
            raise ValueError("nodes is empty or has NaT, but every node must be a time")
        return Clock(times[0])

    def counted(self, value: Any, name: str) -> Any:
        """Whole numbers if they are, and otherwise floats, with NaN for NaT."""
        unit = common_unit({"nodes": self.origin, name: value})
        assert unit is not None
        times = np.asarray(counted(value, unit, name)).view(unit)
        since = times - np.asarray(counted(self.origin, unit, "nodes")).view(unit)
        step = np.ones((), self.origin.dtype.str.replace("M8", "m8"))
        is_whole = not np.isnat(since).any() and not (since % step).any()
        return np.asarray(since // step if is_whole else since / step)


class Calendar(NamedTuple):
    """The placement of a grid that has times along some of its axes, each with a clock."""

    given: dict[str, Any]
    clocks: list[Clock | None]

    @staticmethod
    def of(extent: Any, nodes: Any, period: Any) -> "Calendar | None":
        """None if there are only numbers."""
        placed = nodes if extent is None else extent
        if unit_of(placed) is not None:
            placed = list(np.atleast_2d(_held(placed)))
        if not isinstance(placed, (list, tuple)) or all(unit_of(one) is None for one in placed):
            return None
        periods = list(period) if isinstance(period, (list, tuple)) else [period] * len(placed)
        if len(periods) != len(placed):
            raise ValueError(f"period has {len(periods)} values, but there are {len(placed)} axes")
        rows = [one if unit_of(one) is None else np.array(_held(one)) for one in placed]
        given = {"extent": None if extent is None else rows, "period": periods}
        given["nodes"] = rows if extent is None else nodes
        return Calendar(given, [Clock.of(*pair) for pair in zip(rows, periods, strict=True)])

    def counted_placement(self) -> tuple[Any, Any, Any]:
        """The extent, the nodes and the period as numbers."""
        extent, nodes = self.given["extent"], self.given["nodes"]
        periods = [
            period
            if clock is None or period is None
            else counted_period(period, clock.origin.dtype)
            for clock, period in zip(self.clocks, self.given["period"], strict=True)
        ]
        if extent is None:
            return None, self.counted_rows(nodes), periods
        return self.counted_rows(extent), nodes, periods

    def counted_rows(self, rows: Any) -> list[Any]:
        if len(rows) != len(self.clocks):
            raise ValueError(f"coordinates has {len(rows)} rows, but needs {len(self.clocks)}")
        return [
            row if clock is None else clock.counted(row, "its row of coordinates")
            for clock, row in zip(self.clocks, rows, strict=True)
        ]
