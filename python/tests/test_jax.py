"""Calls under JAX's transforms, and in XLA's programs."""

import subprocess
import sys

import numpy as np
import pytest
from differentiable import CASES, MATRIX, noise, points
from libraries import need_gpu
from numpy.testing import assert_allclose, assert_array_equal

import gridlerp as gl

jax = pytest.importorskip("jax")
check_grads = pytest.importorskip("jax.test_util").check_grads
jnp = jax.numpy
each_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


@pytest.fixture(params=["cpu", "gpu"], autouse=True)
def device(request):
    if request.param == "gpu":
        need_gpu()
    with jax.default_device(jax.devices(request.param)[0]):
        yield


@pytest.fixture
def x64():
    from gridlerp._libraries.jax import enable_x64

    with enable_x64(True):
        yield


def with_gradients(call):
    def both(*arguments):
        result, pull = jax.vjp(call, *arguments)
        return result, *pull(result)

    return both


def inner(first, second):
    return sum(jnp.sum(a * b).real for a, b in zip(first, second, strict=True))


@each_case
def test_derivatives_match_finite_differences(case, x64):
    """In one program for each case, since compiling takes nearly all the time."""
    changes = tuple(noise(*one.shape).astype(one.dtype) for one in case.arguments)
    weights, step = noise(*np.shape(case.call(*case.arguments))), 1e-6

    def derivatives(*arguments):
        result, forward = jax.jvp(case.call, arguments, changes)
        backward = jax.vjp(case.call, *arguments)[1](weights.astype(result.dtype))
        return result, inner([forward], [weights]), inner(backward, changes)

    @jax.jit
    def second_too(*arguments):
        if case.times == 1:
            return derivatives(*arguments), ()
        first, (_, *forward) = jax.jvp(derivatives, arguments, changes)
        backward = jax.grad(lambda given: sum(derivatives(*given)[1:]) / 2)(arguments)
        return first, (*forward, inner(backward, changes))

    (result, *first), second = second_too(*case.arguments)
    assert_allclose(result, case.call(*case.arguments), rtol=0, atol=1e-14)
    above, below = (
        second_too(*(a + by * b for a, b in zip(case.arguments, changes, strict=True)))[0]
        for by in (step, -step)
    )
    assert_allclose(first, inner([above[0] - below[0]], [weights]) / (2 * step), 1e-6, 1e-7)
    assert_allclose(second, (above[1] - below[1]) / (2 * step), 1e-6, 1e-7)


@pytest.mark.parametrize("name", ["resize", "sample", "splat"])
def test_check_grads_passes_outside_jit(name, x64):
    check_grads(CASES[name].call, tuple(map(jnp.asarray, CASES[name].arguments)), order=2, eps=1e-6)


@pytest.mark.parametrize(
    "name", ["resize", "resample", "Resampler", "sample a batch", "affine", "interp", "Grid"]
)
def test_vmap_matches_a_loop(name, x64):
    call, (*rest, last), _ = CASES[name]
    both, items = with_gradients(call), np.stack([last, 0.99 * last], -1)
    found = jax.jit(jax.vmap(both, (*[None] * len(rest), -1)))(*rest, items)
    alone = jax.jit(both)
    for at in range(2):
        for batch, expected in zip(found, alone(*rest, items[..., at]), strict=True):
            assert_allclose(batch[at], expected, 1e-12, 1e-12)


def test_the_hessian_is_the_same_in_both_modes(x64):
    call, (data, at), _ = CASES["sample"]

    def loss(at):
        return jnp.sum(call(data, at) ** 2)

    expected = jax.jit(jax.hessian(loss))(at)
    assert abs(expected).max() > 0.1
    assert_allclose(jax.jit(jax.jacrev(jax.jacfwd(loss)))(at), expected, 1e-12, 1e-12)


def test_the_transpose_of_sample_is_splat():
    data, at, values = np.float32(noise(5, 4)), np.float32(points(2, 9)), np.float32(noise(9))
    (found,) = jax.linear_transpose(lambda x: gl.sample(x, at), data)(values)
    assert_array_equal(found, gl.splat(values, at, data.shape))


def test_numbers_from_the_host_keep_their_precision_without_x64():
    line = np.float32(np.arange(100_000) % 2)
    at = np.array([99_990.123])

    def read(data):
        return [
            gl.sample(data, at[None]),
            gl.sample(data[:, None], [at, 0]),
            gl.resample(data, at),
            gl.affine(data, [1], at[0], 1),
            gl.interp(data, np.arange(100_000), at),
        ]

    assert_array_equal(jax.jit(read)(line), read(line))
    weights = jax.jit(jax.grad(lambda data: sum(read(data)[:4]).sum()))(line)
    assert_allclose(weights[99_990:99_992], [4 * 0.877, 4 * 0.123], 1e-6)


@pytest.mark.parametrize("name", ["sample rows", "perspective", "interp", "Grid of traced data"])
def test_float32_is_differentiated_without_x64(name):
    call, arguments, _ = CASES[name]
    given = tuple(map(np.float32, arguments))
    found = jax.jit(with_gradients(call))(*given)
    assert jax.jit(lambda *given: jax.jvp(call, given, given))(*given)[1].dtype == np.float32
    for one, expected in zip(found, in_float64(call, arguments), strict=True):
        assert one.dtype == np.float32
        assert_allclose(one, expected, 1e-4, 1e-4)


def in_float64(call, arguments):
    from gridlerp._libraries.jax import enable_x64

    with enable_x64(True):
        return jax.device_get(jax.jit(with_gradients(call))(*arguments))


def test_a_program_has_no_callback_and_only_the_steps_that_are_asked_for():
    def loss(data, at):
        return gl.affine(gl.sample(data, at), MATRIX, fill=0).sum()

    arguments = jnp.ones((5, 5)), jnp.ones((2, 3, 3))
    for wanted, steps in ((0, 2), (1, 2), ((0, 1), 3)):
        text = jax.jit(jax.grad(loss, wanted)).lower(*arguments).as_text()
        assert text.count("custom_call @gridlerp") == steps
        assert "callback" not in text


def test_errors_name_their_cause():
    line = jnp.arange(4.0)
    with pytest.raises(ValueError, match="axis 3"):
        jax.jit(lambda x: gl.resample(x, [0.5], 3))(line)
    with pytest.raises(Exception, match="outside"):
        jax.jit(lambda x: gl.resample(x, [9.0]))(line).block_until_ready()
    with pytest.raises(TypeError, match="fill is being traced, but must be a constant"):
        jax.jit(lambda x: gl.sample(x, [[9]], fill=x[0]))(line)
    with pytest.raises(NotImplementedError, match="nodata"):
        jax.grad(lambda x: gl.resize(x, 3, nodata=0).sum())(line)
    with pytest.raises(NotImplementedError, match="result in uint8"):
        jax.grad(lambda x: gl.resize(x, 3, dtype="uint8").sum() + x[0])(line)
    assert jax.jit(lambda x: gl.resize(x, 2, nodata=0, dtype="uint8"))(line).tolist() == [1, 2]


SHARDED = """
import jax, numpy as np, gridlerp as gl
from jax.sharding import Mesh, NamedSharding, PartitionSpec as P

jax.config.update("jax_num_cpu_devices", 2)
mesh = Mesh(jax.devices("cpu"), "items")
table, at = np.float32([1, 4, 9, 7]), np.float32([[0.5, 1.25, 1.5, 2.75]])

def loss(table, at):
    return (gl.sample(table, at, method="cubic") ** 2).sum()

def in_shards(table, at):
    return jax.lax.psum(loss(table, at), "items")

split = jax.shard_map(in_shards, mesh=mesh, in_specs=(P(), P(None, "items")), out_specs=P())
placed = jax.device_put(at, NamedSharding(mesh, P(None, "items")))
expected = jax.grad(loss, (0, 1))(table, at)
for found in (jax.jit(jax.grad(one, (0, 1)))(table, placed) for one in (split, loss)):
    for pair in zip(found, expected):
        np.testing.assert_allclose(*pair, 1e-6)
"""


@pytest.mark.parametrize("device", ["cpu"], indirect=True)
def test_gradients_are_summed_over_devices():
    subprocess.run([sys.executable, "-c", SHARDED], check=True)
