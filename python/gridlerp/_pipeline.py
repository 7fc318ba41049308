"""Live acquisition: frames of lines flow through a plan to a consumer."""

from __future__ import annotations

import atexit
import sys
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import Any, Literal, NamedTuple, NoReturn, TypeVar

import numpy as np
from numpy.typing import NDArray

from gridlerp import _core
from gridlerp._arrays import Array, Borrowed, Operand, device_number, finish_reading
from gridlerp._libraries import HOST, NUMPY
from gridlerp._libraries.numpy import dtype_name
from gridlerp._libraries.versions import require
from gridlerp._operations.resample import Resampler
from gridlerp._options import small, whole

T = TypeVar("T")


class Frame(NamedTuple):
    """One result, with its number and its first line's. It stays valid while it is kept."""

    number: int
    first_line: int
    result: Array


class _Delivery:
    """Calls the consumer on the pipeline's thread, with the pipeline's stream current."""

    def __init__(
        self, consumer: Callable[[Frame], object], results: str, buffers: Sequence[NDArray[Any]]
    ) -> None:
        if results not in ("numpy", "cupy", "torch"):
            raise ValueError(f"results is {results!r}; use 'numpy', 'cupy' or 'torch'")
        self.consumer = consumer
        self.package = require(results)
        self.failure: BaseException | None = None
        self.buffers = list(buffers)  # They must last as long as any frame is to come.

    def __call__(self, number: int, first_line: int, lent: _core.Lent, stream: int) -> bool:
        try:
            with self._working_on(lent.view.device, stream):
                self.consumer(Frame(number, first_line, self._array_of(lent)))
        except BaseException as error:
            self.failure = error
        return self.failure is None

    def _array_of(self, lent: _core.Lent) -> Array:
        memory = Borrowed(lent)
        return self.package.asarray(np.asarray(memory) if lent.view.device == HOST else memory)

    def _working_on(self, device: int, stream: int) -> AbstractContextManager[Any]:
        if device == HOST:
            return nullcontext()
        cuda = self.package.cuda
        if self.package.__name__ == "torch":
            context: AbstractContextManager[Any] = cuda.stream(cuda.ExternalStream(stream, device))
        elif not hasattr(cuda.Stream, "from_external"):  # Before CuPy 14.
            context = cuda.ExternalStream(stream, device)
        else:
            context = cuda.Stream.from_external(_ForeignStream(stream))
        return context


class _ForeignStream(NamedTuple):
    handle: int

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.handle


def _chain(error: BaseException | None) -> list[BaseException]:
    """The exceptions that a traceback of `error` shows, the latest first."""
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ if error.__suppress_context__ else error.__context__
    return chain


def _raise_again(failure: BaseException) -> NoReturn:
    """Shows the exception being handled too. A plain `raise` would put it in place of a cause."""
    handled, chain = sys.exc_info()[1], _chain(failure)
    if handled is not None and not any(error in chain for error in _chain(handled)):
        chain[-1].__context__, chain[-1].__suppress_context__ = handled, False
    context = failure.__context__
    try:
        raise failure
    finally:
        failure.__context__ = context


# Those that are yet to be closed, the oldest first.
_open: weakref.WeakKeyDictionary[Pipeline, None] = weakref.WeakKeyDictionary()


@atexit.register
def _close_all() -> None:
    # The newest first, since its consumer may feed an older one.
    with ExitStack() as stack:
        for pipeline in list(_open):
            pipeline._is_exiting = True
            stack.callback(pipeline._close_forgotten)


class Pipeline:
    """A ring of pinned buffers in which upload, resampling and the consumer's work overlap.

    If the consumer raises, it gets no more frames and the producer's next call raises the same.
    Leaving a `with` block closes the pipeline, as does dropping it. Any thread may send frames.

    Args:
        plan: The `Resampler` to run on each frame.
        consumer: Called with the `Frame` of every result, in order, on a thread of the pipeline's.
        lines: The most lines that a frame has.
        dtype: The type of the input.
        depth: The number of buffers in the ring.
        device: By default the first GPU, or else the CPU.
        results: "numpy" brings results to the host. "cupy" and "torch" leave them on the GPU, with
            the pipeline's stream current.
        buffers: Your own arrays, to serve as the ring.
        first_line: The number of the first line, for a plan with several maps.

    >>> seen = []
    >>> with Pipeline(Resampler([0.5], 2), lambda frame: seen.append(frame.result), 1) as ring:
    ...     for first in range(3):
    ...         ring.push(np.array([first, first + 1], np.uint16))
    >>> np.concatenate(seen).ravel()
    array([0.5, 1.5, 2.5], dtype=float32)
    """

    _needs_closing = False
    _is_exiting = False
    _has_raised = False

    def __init__(
        self,
        plan: Resampler,
        consumer: Callable[[Frame], object],
        lines: int,
        dtype: Any = "uint16",
        *,
        results: Literal["numpy", "cupy", "torch"] = "numpy",
        device: object = None,
        depth: int = 4,
        buffers: Sequence[NDArray[Any]] = (),
        first_line: int = 0,
    ) -> None:
        if dtype is None:  # NumPy would read it as float64.
            raise TypeError("dtype is None; name the frames' type, such as 'uint16'")
        self._delivery = _Delivery(consumer, results, buffers)
        self._lines = whole(lines, "lines")
        self._handle = _core.Pipeline(
            _native(plan),
            self._lines,
            dtype_name(np.dtype(dtype), "a frame"),
            None if device is None else device_number(device),
            results == "numpy",
            small(depth, "depth"),
            [_view_of_buffer(buffer) for buffer in self._delivery.buffers],
            whole(first_line, "first_line"),
            self._delivery,
        )
        self._needs_closing = True
        _open[self] = None

    @property
    def device(self) -> str:
        """Where the frames are resampled, such as "cuda:0" or "cpu"."""
        return self._handle.device()

    def push(self, lines: Array, positions: Array | None = None) -> None:
        """Copies host lines into the ring and submits them. It waits while the ring is full.

        `positions` are this frame's own maps, a row for each line, on the host or the GPU.
        """
        self._push(lines, True, positions)

    def try_push(self, lines: Array, positions: Array | None = None) -> bool:
        """The same, or False if the ring is full."""
        return self._push(lines, False, positions)

    def acquire(self) -> NDArray[Any]:
        """The ring's next buffer, to fill and then `submit`. It waits while the ring is full."""
        buffer = self._acquire(True)
        assert buffer is not None
        return buffer

    def try_acquire(self) -> NDArray[Any] | None:
        """The same, or None if the ring is full."""
        return self._acquire(False)

    def submit(self, lines: int | None = None, positions: Array | None = None) -> None:
        """Sends the buffer that this thread has held longest: all its lines, or the first few.

        A thread that holds none may submit for another, if that one alone holds any. See `push`
        for `positions`.
        """
        count = self._lines if lines is None else whole(lines, "lines")
        self._send(self._handle.submit, positions, count)

    def set_plan(self, plan: Resampler) -> None:
        """Replaces the plan for the frames submitted from now on."""
        self._handle.set_plan(_native(plan))

    def drain(self) -> None:
        """Waits until the consumer has finished the frames submitted so far."""
        self._call(self._handle.drain)

    def close(self) -> None:
        """Refuses new frames, drains, and frees the ring. In the consumer, it only refuses."""
        has_ended = True  # Also after Ctrl-C, so that the exit does not wait all over again.
        try:
            has_ended = self._call(self._handle.close)
        finally:
            if has_ended:
                self._needs_closing = False
                _open.pop(self, None)

    def __enter__(self) -> Pipeline:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._close_unless_shown(self._delivery.failure in _chain(error))

    def __del__(self) -> None:
        if self._needs_closing and not sys.is_finalizing():
            self._close_forgotten()
            if self._needs_closing:  # This is the consumer's thread, which cannot wait for itself.
                threading.Thread(target=self._close_forgotten, daemon=False).start()

    def _close_forgotten(self) -> None:
        self._close_unless_shown(self._has_raised)

    def _close_unless_shown(self, is_shown: bool) -> None:
        """Closes, and raises the consumer's exception unless that is shown already."""
        try:
            self.close()
        except BaseException as error:
            if not is_shown or error is not self._delivery.failure:
                raise

    def _call(self, method: Callable[..., T], *arguments: object) -> T:
        try:
            return method(*arguments)
        except RuntimeError:
            if self._delivery.failure is None:
                raise
        except ValueError:
            if self._is_exiting and threading.current_thread().daemon:
                raise SystemExit from None  # Ends the thread quietly, as the exit soon would.
            raise
        self._has_raised = True
        _raise_again(self._delivery.failure)

    def _send(self, method: Callable[..., T], positions: Array | None, *arguments: object) -> T:
        if positions is None:
            return self._call(method, *arguments, None, 0)
        maps = Operand(positions, "positions")
        sent = self._call(method, *arguments, maps.view, maps.stream)
        finish_reading(maps)
        return sent

    def _push(self, lines: Array, waits: bool, positions: Array | None) -> bool:
        frame = Operand(lines, "the frame")
        return self._send(self._handle.push, positions, frame.view, waits)

    def _acquire(self, waits: bool) -> NDArray[Any] | None:
        lent = self._call(self._handle.acquire, waits)
        return None if lent is None else np.asarray(Borrowed(lent, self._delivery.buffers))


def _view_of_buffer(buffer: Any) -> _core.View:
    NUMPY.accept_out(buffer)
    return NUMPY.view(buffer, "out")


def _native(plan: Resampler) -> _core.Resampler:
    if not isinstance(plan, Resampler):
        raise TypeError(f"plan is a {type(plan).__name__}, but must be a Resampler")
    return plan._plan
