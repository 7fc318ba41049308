"""The adjoints against the transposes of the reference's matrices."""

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline

import gridlerp as gl

methods = st.sampled_from(reference.METHODS)
boundaries = st.sampled_from(reference.BOUNDARIES)
seeds = st.integers(0, 1 << 30)


def assert_near(got, exact, values):
    np.testing.assert_allclose(got, exact, rtol=1e-11, atol=1e-11 * np.abs(values).sum())


@given(st.lists(st.integers(2, 9), min_size=1, max_size=3), methods, boundaries, seeds)
def test_splat_is_the_transpose_of_sample(shape, method, boundary, seed):
    random = np.random.default_rng(seed)
    points = np.array([random.uniform(-2, size + 1, 20) for size in shape])
    values = random.normal(size=(20, 3))
    exact = values
    for size, row in zip(shape, points, strict=True):
        weights = np.nan_to_num(reference.weights(size, row, method, boundary))
        exact = np.einsum("p...c,pn->p...nc", exact, weights)
    got = gl.splat(values, points, (*shape, 3), method=method, boundary=boundary)
    assert_near(got, exact.sum(0), values)


@given(
    st.lists(st.tuples(st.integers(1, 20), st.integers(1, 20)), min_size=1, max_size=3),
    st.sampled_from([*reference.METHODS, "area"]),
    st.sampled_from([None, "clamp", "mirror", "symmetric", "periodic", "pad"]),
    seeds,
)
def test_a_resizer_has_its_transpose(sizes, method, boundary, seed):
    before, after = zip(*sizes, strict=True)
    values = np.random.default_rng(seed).normal(size=after)
    matrices = [reference.resize_weights(n, m, method, boundary).T for n, m in sizes]
    got = gl.Resizer(before, after, method=method, boundary=boundary).adjoint(values)
    assert_near(got, reference.apply(values, matrices, range(len(sizes))), values)


@given(st.integers(2, 40), methods, boundaries, st.integers(0, 1), seeds)
def test_a_resampler_has_its_transpose(length, method, boundary, axis, seed):
    random = np.random.default_rng(seed)
    positions = random.uniform(-2, length + 1, 7)
    values = random.normal(size=(7, 7))
    weights = np.nan_to_num(reference.weights(length, positions, method, boundary))
    got = gl.Resampler(positions, length, method=method, boundary=boundary).adjoint(values, axis)
    assert_near(got, reference.apply(values, [weights.T], [axis]), values)


@pytest.mark.parametrize("boundary", ["clamp", "pad", "fill", "extrapolate"])
def test_not_a_knot_ends_are_transposed_too(boundary):
    at, values = np.array([0.5, 2.25, 5.75]), np.array([1.0, -2, 3])
    options = {"method": "spline", "ends": "not-a-knot", "boundary": boundary}
    exact = values @ CubicSpline(np.arange(7), np.eye(7))(at)
    assert_near(gl.splat(values, [at], 7, **options), exact, values)
    assert_near(gl.Resampler([at, at], 7, **options).adjoint([values, values])[1], exact, values)


@pytest.mark.parametrize("channels", [1, 3, 20])
@pytest.mark.parametrize("spread", [0.5, 40], ids=["one_cell", "scattered"])
@pytest.mark.parametrize("method", ["linear", "cubic", "spline"])
def test_the_order_of_points_and_the_device_change_no_bit(library, channels, spread, method):
    random = np.random.default_rng(channels)
    points = (3 + spread * random.random((2, 5000))).astype("f4")
    values = (
        random.normal(size=(5000, channels)) * 10.0 ** random.uniform(-3, 3, (5000, 1))
    ).astype("f4")
    shape, shuffled = (40, 50, channels), random.permutation(5000)
    got = gl.splat(
        library.give(values[shuffled]), library.give(points[:, shuffled]), shape, method=method
    )
    expected = gl.splat(values, points, shape, method=method)
    assert library.take(got).tobytes() == expected.tobytes()


def test_an_infinity_reaches_just_its_cells(library):
    values, points = np.float32([np.inf, 8, -np.inf]), np.float32([[0.5, 2.25, 5]])
    got = library.take(gl.splat(library.give(values), library.give(points), 7))
    assert got.tolist() == [np.inf, np.inf, 6, 2, 0, -np.inf, 0]


def test_plans_have_the_same_adjoints_everywhere(library):
    values = np.random.default_rng(0).normal(size=(3, 70, 90)).astype("f4")
    for plan in (
        gl.Resizer((3, 31, 200), (70, 90), (1, 2), method="cubic"),
        gl.Resampler(np.linspace(0, 7, 90) ** 2, 50, method="lanczos"),
    ):
        got = library.take(plan.adjoint(library.give(values)))
        assert got.tobytes() == plan.adjoint(values).tobytes()


@pytest.mark.parametrize("options", [{"nodata": 0}, {"method": "pchip"}, {"method": "label"}])
def test_what_is_not_linear_has_no_adjoint(options):
    cause = options.get("method", "nodata")
    with pytest.raises(ValueError, match=cause):
        gl.splat([1.0], [[0.5]], 4, **options)
    with pytest.raises(ValueError, match=cause):
        gl.Resizer((4,), 9, **options).adjoint(np.ones(9))
    with pytest.raises(ValueError, match=cause):
        gl.Resampler([0.5], 4, **options).adjoint([1.0])


def test_values_must_have_the_shape_of_the_result():
    with pytest.raises(ValueError, match="values"):
        gl.splat([1.0, 2], [[0.5]], 4)
    with pytest.raises(ValueError, match="values"):
        gl.Resizer((4,), 9).adjoint(np.ones(8))
