"""Ctrl-C, exits and forks, in the middle of calls and of pipelines."""

import child
import pytest
from libraries import need_gpu

RING = """
def ring_of(consumer, **setup):
    return gl.Pipeline(gl.Resampler([0.5], 2), consumer, 1, **{"device": "cpu"} | setup)
FRAME = np.uint16([0, 2])
"""

# A busy machine can hold a process up at any time, so the best of a few tries counts.
CTRL_C = """
signal.signal(signal.SIGINT, signal.default_int_handler)
def delay_of(call, clock):
    sent = []
    send = lambda: sent.append(clock()) or os.kill(os.getpid(), signal.SIGINT)
    threading.Timer(0.04, send).start()
    try:
        call()
    except KeyboardInterrupt:
        return clock() - sent[0]
    sys.exit("the call ended before the signal")
def expect_prompt_stop(name, call, clock=time.monotonic):
    if not any(delay_of(call, clock) < 0.2 for _ in range(4)):
        sys.exit(f"{name} was slow to stop")
"""


@pytest.mark.parametrize("threads", [1, 3])
def test_ctrl_c_stops_a_long_call(threads):
    calls = """
    ones = lambda *shape: np.broadcast_to(np.float32(1), shape)
    wide = {"method": "lanczos", "radius": 8}
    holes = np.broadcast_to(np.float32([1, 0] * 50), (2000, 2000, 100))
    points = np.broadcast_to(np.float32(9.5), (4, 10**6))
    rising = np.arange(1.0, 10**6)
    calls = {
        "lines": lambda: gl.resize(ones(10**5, 10**6), 200, axes=1),
        "maps": lambda: gl.resample(ones(10**6, 4), ones(10**6, 100), nodata=0, **wide),
        "planes": lambda: gl.resize(ones(10**5, 10**5), (2, 2)),
        "columns": lambda: gl.resize(ones(10**5, 10**5), 2, axes=0),
        "nodata": lambda: gl.resize(holes[:900, :900], (600, 600, 50), nodata=0, **wide),
        "sample": lambda: gl.sample(ones(20, 20, 20, 20), points, **wide),
        "affine": lambda: gl.affine(ones(300, 300, 300), np.eye(3) * 0.9, **wide),
        "gradient": lambda: gl.Grid(ones(20, 20, 20, 20), **wide).gradient(points),
        "Grid": lambda: gl.Grid(ones(4 * 10**6), method="spline", boundary="extrapolate"),
        "Resampler": lambda: gl.Resampler(ones(10**7), 9, **wide).prepare("cpu"),
        "Resizer": lambda: gl.Resizer((10**7,), 2, **wide).prepare("cpu"),
        "polynomial": lambda: gl.polynomial_positions(rising, 10**6),
    }
    for name, call in calls.items():
        # The time that it would take with a core for each thread.
        expect_prompt_stop(name, call, lambda: time.process_time() / gl.get_num_threads())
    print(gl.resize(ones(999, 999), (1, 1), method="nearest"))
    """
    assert child.run(CTRL_C, f"gl.set_num_threads({threads})", calls) == ("[[1.]]\n", "")


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_ctrl_c_stops_a_wait_and_loses_no_frame(device):
    if device == "cuda":
        need_gpu()
    program = f"""
    go, seen = threading.Event(), []
    consume = lambda frame: go.wait() and seen.append(frame.number)
    with ring_of(consume, depth=1, device="{device}") as ring:
        ring.push(FRAME)
        expect_prompt_stop("push", lambda: ring.push(FRAME))
        expect_prompt_stop("acquire", ring.acquire)
        expect_prompt_stop("drain", ring.drain)
        go.set()
        ring.push(FRAME)
    print(seen)
    """
    assert child.run(RING, CTRL_C, program) == ("[0, 1]\n", "")


def test_ctrl_c_gets_a_program_away_from_a_stuck_consumer():
    program = """
    def stuck(frame):
        while True:
            time.sleep(0.001)
    ring = ring_of(stuck)
    ring.push(FRAME)
    expect_prompt_stop("close", ring.close)
    """
    assert child.run(RING, CTRL_C, program) == ("", "")


def test_a_handler_that_returns_does_not_stop_the_call():
    program = """
    ticks = [gl.resample([0, 8], [0.5])[0]]
    signal.signal(signal.SIGALRM, lambda *_: ticks.append(gl.resample([0, 8], [0.5])[0]))
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    result = gl.resize(np.broadcast_to(np.float32(3), (20_000, 20_000)), (2, 2), method="area")
    signal.setitimer(signal.ITIMER_REAL, 0)
    print(np.allclose(result, 3), set(map(float, ticks)))
    """
    assert child.run(program) == ("True {4.0}\n", "")


@pytest.mark.parametrize("ending", ["ring.drain(); ring.close()", "pass"], ids=["close", "exit"])
def test_the_end_comes_while_another_thread_pushes(ending):
    program = """
    busy = threading.Event()
    ring = ring_of(lambda frame: time.sleep(0.01) or frame.number > 5 and busy.set())
    def produce():
        try:
            while True:
                ring.push(FRAME)
        except ValueError as error:
            assert "closed" in str(error)
    threading.Thread(target=produce, daemon=True).start()
    busy.wait()
    """
    assert child.run(RING, program, ending) == ("", "")


@pytest.mark.parametrize("on_gpu", [False, True], ids=["cpu", "cuda"])
def test_exit_with_daemon_threads_inside_calls(on_gpu):
    if on_gpu:
        need_gpu()
    program = f"""
    def repeat(call):
        while True:
            call()
    ones = np.broadcast_to(np.float32(1), (10**5, 10**5))
    small = lambda: gl.resample(ones[:9, :9], [0.5], device={"cuda" if on_gpu else None!r})
    small()
    for call in (small, small, lambda: gl.resize(ones, (2, 2))):
        threading.Thread(target=repeat, args=[call], daemon=True).start()
    time.sleep(0.2)
    """
    assert child.run(program) == ("", "")


def test_a_forked_child_exits_with_a_frame_in_flight():
    program = """
    go = threading.Event()
    with ring_of(lambda frame: go.wait() and print("consumed")) as ring:
        ring.push(FRAME)
        if os.fork() == 0:
            signal.alarm(30)
            try:
                ring.push(FRAME)
            except ValueError as error:
                print("forked" in str(error))
            with ring_of(lambda frame: print(frame.result)) as own:
                own.push(FRAME)
            sys.exit()
        print(os.wait()[1])
        go.set()
    """
    assert child.run(RING, program) == ("True\n[[1.]]\n0\nconsumed\n", "")


def test_try_push_returns_at_once_beside_a_waiting_push():
    program = """
    go = threading.Event()
    with ring_of(lambda frame: go.wait() and print(ring.try_push(FRAME)), depth=1) as ring:
        ring.push(FRAME)
        producer = threading.Thread(target=ring.push, args=[FRAME])
        producer.start()
        time.sleep(0.05)
        print(ring.try_push(FRAME))
        go.set()
        producer.join()
        ring.drain()
    """
    assert child.run(RING, program) == ("False\n" * 3, "")


def test_a_consumer_may_close_or_drop_its_pipeline():
    program = """
    for end in (lambda: rings[0].close(), lambda: rings.clear()):
        go, done = threading.Event(), threading.Event()
        def consume(frame):
            go.wait()
            print(frame.number)
            end() if frame.number == 0 else done.set()
        rings = [ring_of(consume)]
        rings[0].push(FRAME)
        rings[0].push(FRAME)
        go.set()
        done.wait()
    """
    assert child.run(RING, program) == ("0\n1\n" * 2, "")


def test_a_forgotten_pipelines_failure_is_shown():
    _, errors = child.run(RING, "ring = ring_of(lambda frame: 1 / 0); ring.push(FRAME)")
    assert errors.count("ZeroDivisionError") == 1


@pytest.mark.parametrize("allocator", ["", "expandable_segments:True", "backend:cudaMallocAsync"])
def test_tensors_outlive_the_pipeline(torch_gpu, allocator):
    program = """
    import gc, torch
    kept = []
    def consume(frame):
        doubled = frame.result * 2
        kept.append((frame.result, doubled, doubled.to("cpu", non_blocking=True)))
    for _ in range(2):
        with ring_of(consume, device="cuda", results="torch") as ring:
            for _ in range(8):
                ring.push(FRAME)
    del ring
    gc.collect()
    print({tuple(tensor.item() for tensor in tensors) for tensors in kept})
    kept.clear()
    torch.cuda.empty_cache()
    print(torch.ones(2, device="cuda").to("cpu", non_blocking=True).shape[0])
    torch.cuda.synchronize()
    """
    printed, _ = child.run(RING, program, PYTORCH_CUDA_ALLOC_CONF=allocator)
    assert printed == "{(1.0, 2.0, 2.0)}\n2\n"


def test_ctrl_c_stops_a_wait_for_the_gpu(torch_gpu):
    program = """
    import torch
    torch.cuda._sleep(1)
    slowly = lambda frame: torch.cuda._sleep(3 * 10**9)
    with ring_of(slowly, device="cuda", results="torch") as ring:
        ring.push(FRAME)
        expect_prompt_stop("drain", ring.drain)
    """
    child.run(RING, CTRL_C, program)


def test_a_child_forked_after_listing_the_gpus_can_use_one():
    need_gpu()
    program = """
    gpu = gl.gpus()[0]
    if os.fork() == 0:
        print(gl.resample([0, 8], [0.5], device=gpu))
        sys.exit()
    print(os.wait()[1])
    """
    assert child.run(program, CUDA_DEVICE_ORDER="PCI_BUS_ID") == ("[4.]\n0\n", "")
