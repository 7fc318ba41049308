"""NumPy's dates and durations as whole numbers of one unit."""

import datetime
from typing import Any

import numpy as np

_NOT_A_TIME = np.iinfo(np.int64).min


def _held(value: Any) -> Any:
    """A time, or a list of them, as a NumPy array. Anything else comes back as it is."""
    first = value[0] if isinstance(value, (list, tuple)) and value else value
    if hasattr(first, "to_numpy") and isinstance(first, (datetime.date, datetime.timedelta)):
        # pandas' own, whose nanoseconds NumPy would drop.
        return np.asarray(value.to_numpy() if first is value else [one.to_numpy() for one in value])
    if isinstance(first, (datetime.date, datetime.timedelta)):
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
    counts = times.astype(unit).view(np.int64)
    if times.dtype != unit and np.can_cast(times.dtype, unit):
        back = counts.view(unit).astype(times.dtype)
        if np.any((back != times) & ~np.isnat(times)):
            raise ValueError(f"{name} has times that {unit} cannot hold; use a coarser unit")
    elif np.any((counts.view(unit) != times) & (counts != _NOT_A_TIME)):
        raise ValueError(f"{name} is {times.dtype}, which is finer than the nodes' {unit}")
    return counts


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
    if np.datetime_data(step.dtype)[0] in ("Y", "M") and np.datetime_data(unit)[0] not in ("Y", "M"):
        raise ValueError(f"period is {period!r}, which has no fixed length; give it in days")
    return int(counted(step, np.dtype(unit.str.replace("M8", "m8")), "period"))
