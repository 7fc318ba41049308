"""The command works in blocks, and its output appears whole or not at all."""

import ctypes
import errno
import os
import platform
import pty
import signal
import struct
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from libraries import need_gpu

import gridlerp as gl

RANDOM = np.random.default_rng(8)
VOLUME = RANDOM.integers(0, 4096, (6, 1500, 1400), np.uint16)
MAPS = np.sort(RANDOM.uniform(0, 1399, (7, 1000)))
TILT = np.array([[0.4, 0.001, -0.002, 1], [3, 0.8, 0.6, -200], [0, -0.6, 0.8, 600]])
TURN = np.array([[0.8, 0.6, -200], [-0.6, 0.8, 600]])
HORIZON = np.array([*TURN, [-0.001, 0.0002, 1]])
SLOW = "resize in.npy out.npy --shape 2000x20000 --method spline --dtype float64"


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize(
    ("source", "arguments", "expected"),
    [
        ("in.npy", "resample --positions maps.npy", lambda: gl.resample(VOLUME, MAPS)),
        (
            "in.raw",
            "resample --positions maps.npy --raw-dtype uint16 --length 1400",
            lambda: gl.resample(VOLUME.ravel(), MAPS, length=1400),
        ),
        (
            "fortran.npy",
            "resample --polynomial 5,-5 --count 9 --axes 0",
            lambda: gl.resample(VOLUME, np.linspace(5, 0, 9), 0),
        ),
        (
            "in.tif",
            "resize --shape 2000x900 --method spline --boundary periodic",
            lambda: gl.resize(VOLUME, (2000, 900), (1, 2), method="spline", boundary="periodic"),
        ),
        (
            "in.npy",
            "resize --shape 5x100x2000 --nodata 7",
            lambda: gl.resize(VOLUME, (5, 100, 2000), nodata=7),
        ),
        (
            "in.npy",
            "affine --matrix tilt.npy --shape 12x1500x1400 --method cubic --boundary mirror",
            lambda: gl.affine(
                VOLUME, TILT, shape=(12, 1500, 1400), method="cubic", boundary="mirror"
            ),
        ),
        (
            "in.tif",
            "affine --matrix turn.npy --shape 900x4000 --method spline --boundary periodic",
            lambda: gl.affine(
                VOLUME, TURN, 0, (900, 4000), (1, 2), method="spline", boundary="periodic"
            ),
        ),
        (
            "fortran.npy",
            "affine --matrix horizon.npy --axes 1,2 --nodata 7",
            lambda: gl.perspective(VOLUME, HORIZON, axes=(1, 2), nodata=7),
        ),
    ],
)
def test_blocks_give_the_bits_of_the_whole(program, source, arguments, expected, device):
    if device == "cuda":
        need_gpu()
    for name, table in {"maps": MAPS, "tilt": TILT, "turn": TURN, "horizon": HORIZON}.items():
        np.save(name, table)
    if source == "in.tif":
        pytest.importorskip("tifffile").imwrite(source, VOLUME, tile=(256, 256))
    elif source == "in.raw":
        VOLUME.tofile(source)
    else:
        np.save(source, np.asfortranarray(VOLUME) if source == "fortran.npy" else VOLUME)
    command, options = arguments.split(" ", 1)
    program(f"{command} {source} out.npy {options} --device {device}")
    np.testing.assert_array_equal(np.load("out.npy"), expected(), strict=True)


@pytest.mark.parametrize(
    ("source", "arguments"),
    [
        ("in.npy", "resample in.npy out.tif --polynomial 0,1000 --count 200"),
        ("in.npy", "resize in.npy out.npy --scale 0.3 --axes 0,1,2"),
        ("fortran.npy", "resize fortran.npy out.raw --scale 0.3 --axes 1,2"),
        ("in.tif", "resize in.tif out.tif --scale 0.3"),
        ("in.npy", "affine in.npy out.npy --matrix turn.npy --axes 0,2 --shape 40x1000"),
        ("in.npy", "affine in.npy out.npy --matrix wide.npy --shape 16x16x16 --boundary mirror"),
        ("in.npy", "sample in.npy points.npy out.npy"),
    ],
)
def test_memory_does_not_grow_with_the_file(program, source, arguments):
    shape = (512, 1024, 1024)  # 1 GiB, of which the disk holds next to nothing.
    np.save("turn.npy", [[8, 0.4, 0], [-6, 0.8, 200]])
    np.save("wide.npy", np.eye(3, 4) * 150 + 7.3)
    np.save("points.npy", RANDOM.uniform(0, 1, (50_000, 3)) * shape)
    if source == "in.tif":
        pytest.importorskip("tifffile").imwrite(source, shape=shape, dtype="u2")
    else:
        np.lib.format.open_memmap(source, "w+", "u2", shape, fortran_order=source != "in.npy")
    assert program.peak_mib(f"{arguments} --device cpu --threads 2", f"--data={512 << 20}") < 300


@pytest.mark.parametrize("source", ["in.npy", "in.tif"])
def test_a_large_input_is_read_at_points_and_turned_in_tiles(program, source):
    image = np.tile(VOLUME[0], (5, 5))  # Too large to be unpacked in memory.
    if source == "in.tif":
        pytest.importorskip("tifffile").imwrite(source, image, tile=(256, 256))
    else:
        np.save(source, image)
    points = RANDOM.uniform(-100, 7600, (3000, 2))
    np.save("points.npy", points)
    program(f"sample {source} points.npy out.npy --method cubic --boundary periodic")
    expected = gl.sample(image, points.T, method="cubic", boundary="periodic")
    np.testing.assert_array_equal(np.load("out.npy"), expected, strict=True)
    np.save("turn.npy", 8 * TURN)
    program(f"affine {source} out.npy --matrix turn.npy --shape 900x900")
    np.testing.assert_array_equal(np.load("out.npy"), gl.affine(image, 8 * TURN, shape=(900, 900)))


def wait_for_output(process):
    while int(Path(f"/proc/{process.pid}/io").read_text().split()[3]) < 1 << 20:
        time.sleep(0.002)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_out_as_it_was(program, how):
    np.save("in.npy", VOLUME[0])
    Path("out.npy").write_text("old")
    process = program.start(f"{SLOW} --device cpu --threads 1")
    wait_for_output(process)
    process.send_signal(how)
    assert process.wait() == -how
    assert (sorted(os.listdir()), Path("out.npy").read_text()) == (["in.npy", "out.npy"], "old")


def without_unnamed_files():
    """What makes a child's openat refuse O_TMPFILE, as a network file system does."""
    openat = {"x86_64": 257, "aarch64": 56}.get(platform.machine())
    if openat is None:
        pytest.skip("the number of openat on this processor is not known")
    load, if_equal, if_set, answer = 0x20, 0x15, 0x45, 0x06
    steps = [
        (load, 0, 0, 0),
        (if_equal, 0, 3, openat),
        (load, 0, 0, 32),
        (if_set, 0, 1, os.O_TMPFILE & ~os.O_DIRECTORY),
        (answer, 0, 0, 0x50000 | errno.EOPNOTSUPP),
        (answer, 0, 0, 0x7FFF0000),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    prctl = ctypes.CDLL(None).prctl
    no_new_privileges, set_seccomp, as_filter = 38, 22, 2

    def install():
        prctl(no_new_privileges, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        listing = struct.pack("HP", len(steps), ctypes.addressof(code))
        prctl(set_seccomp, ctypes.c_ulong(as_filter), listing)

    return install


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_run_leaves_no_draft_on_a_network_disk(program, how):
    np.save("in.npy", VOLUME[0])
    process = program.start(f"{SLOW} --device cpu --threads 1", preexec_fn=without_unnamed_files())
    wait_for_output(process)
    assert len(list(Path().glob(".gridlerp-*.part"))) == 1
    process.send_signal(how)
    assert (process.wait(), os.listdir()) == (-how, ["in.npy"])


@pytest.mark.parametrize("source", ["in.npy", "in.tif"])
def test_an_input_that_shrinks_ends_the_job_with_one_line(program, source):
    if source == "in.tif":
        pytest.importorskip("tifffile").imwrite(source, VOLUME[:2], tile=(256, 256))
    else:
        np.save(source, VOLUME[:2])
    Path("out.npy").write_text("old")
    job = SLOW.replace("in.npy", source)
    process = program.start(f"{job} --axes 1,2 --device cpu --threads 1", stderr=subprocess.PIPE)
    wait_for_output(process)
    os.truncate(source, 4096)
    errors = process.communicate()[1]
    assert (process.returncode, errors.count("\n"), "shrank" in errors) == (1, 1, True)
    assert (sorted(os.listdir()), Path("out.npy").read_text()) == ([source, "out.npy"], "old")


@pytest.mark.parametrize("out", ["out.npy", "out.tif", "out.txt"])
def test_a_full_disk_leaves_out_as_it_was(program, out):
    np.save("in.npy", VOLUME[0])
    Path(out).write_text("old")

    assert "File too large" in program.complaint(
        f"resize in.npy {out} --scale 1", limit=f"--fsize={1 << 20}"
    )
    assert Path(out).read_text() == "old"
    assert "3000000x2800000" in program.complaint(f"resize in.npy {out} --scale 2000")


def test_out_may_be_in(program):
    np.save("in.npy", VOLUME)
    program("resize in.npy in.npy --scale 1.5 --axes 1")
    np.testing.assert_array_equal(np.load("in.npy"), gl.resize(VOLUME, 2250, 1))


def test_a_terminal_gets_a_progress_bar(program):
    np.save("in.npy", VOLUME[0])
    terminal, its_end = pty.openpty()
    process = program.start(
        f"{SLOW} --device cpu --threads 1", stdout=subprocess.DEVNULL, stderr=its_end
    )
    assert process.wait() == 0
    os.write(its_end, b"end")
    shown = os.read(terminal, 1 << 16).decode()
    assert "%" in shown and "iB/s" in shown and " left" in shown
