"""Process-wide settings. None of them changes a result."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from gridlerp import _core
from gridlerp._options import small


class PlanCacheInfo(NamedTuple):
    """The plans in the cache, their bytes, and how many look-ups found a plan or did not."""

    plans: int
    bytes: int
    hits: int
    misses: int


def get_num_threads() -> int:
    """The threads that a call on the CPU may use; by default, the cores the process may use."""
    return _core.num_threads()


def set_num_threads(count: int | None) -> None:
    """Sets the threads that a call on the CPU may use. None restores the default."""
    if count is not None and small(count, "count") < 1:
        raise ValueError(
            f"the thread count is {count}, but must be at least 1, or None for the default"
        )
    _core.set_num_threads(0 if count is None else small(count, "count"))


def gpus() -> list[str]:
    """The GPUs that gridlerp can run on, such as ["cuda:0"]."""
    return _core.gpus()


def plan_cache_info() -> PlanCacheInfo:
    """The state of the cache in which one-call functions keep up to 32 plans and 256 MiB."""
    return PlanCacheInfo(*_core.plan_cache_info())


def clear_plan_cache() -> None:
    """Frees the cached plans, on the host and on every GPU."""
    _core.clear_plan_cache()


@contextmanager
def routes(avoid: Iterable[str] = ()) -> Iterator[list[str]]:
    """Gives a list that, once the block ends, names the kernels that this thread's calls took.

    Those calls pass over the routes in `avoid`, which shows what a route earns.

    >>> from gridlerp import resize
    >>> with routes() as taken:
    ...     _ = resize(np.zeros((9, 9), np.float32), (20, 20))
    >>> taken
    ['cpu/planes/sums']
    """
    taken: list[str] = []
    log = _core.RouteLog([avoid] if isinstance(avoid, str) else list(avoid))
    try:
        yield taken
    finally:
        taken += log.close()
