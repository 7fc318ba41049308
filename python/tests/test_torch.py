"""Calls under PyTorch's autograd, transforms and compilers."""

import io
import runpy
import sys
import typing
import weakref
from pathlib import Path

import numpy as np
import pytest
from differentiable import CASES, GRID, IN_GRID, noise, points
from libraries import need_gpu

import gridlerp as gl

torch = pytest.importorskip("torch", "2.5")
functional = torch.nn.functional
TorchDispatchMode = torch.utils._python_dispatch.TorchDispatchMode
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
each_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)
close = torch.testing.assert_close


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda":
        need_gpu()
    torch.manual_seed(19)
    return request.param


def leaves(arrays, device, dtype=None):
    return [torch.tensor(one, device=device, dtype=dtype, requires_grad=True) for one in arrays]


def gradients(call, arguments):
    """The result, and the gradients of a loss that weighs each of its elements differently."""
    result = call(*arguments)
    weights = torch.linspace(-1, 2, result.numel()).reshape(result.shape).to(result)
    return result, *torch.autograd.grad(result, arguments, weights)


@each_case
def test_derivatives_match_finite_differences(case, device):
    arguments = leaves(case.arguments, device)
    result = case.call(*arguments)
    close(result.detach().cpu(), torch.tensor(case.call(*case.arguments)), rtol=0, atol=1e-14)
    assert torch.autograd.gradcheck(
        case.call, arguments, check_forward_ad=True, check_batched_grad=True, fast_mode=True
    )
    if case.times > 1:
        assert torch.autograd.gradgradcheck(
            case.call, arguments, check_fwd_over_rev=True, fast_mode=True
        )


@each_case
def test_vmap_matches_a_loop(case, device):
    arguments = [torch.tensor(one, device=device) for one in case.arguments]
    every = tuple(range(len(arguments)))

    def with_gradients(*given):
        result, pull = torch.func.vjp(case.call, *given)
        return result, *pull(result)

    for batched in {every, *((slot,) for slot in every)}:
        items = [
            [one * (scale if slot in batched else 1) for slot, one in enumerate(arguments)]
            for scale in (1, 0.99)
        ]
        given = [
            torch.stack(pair, -1) if slot in batched else pair[0]
            for slot, pair in enumerate(zip(*items, strict=True))
        ]
        places = tuple(-1 if slot in batched else None for slot in every)
        looped = [torch.stack(pair) for pair in zip(*(with_gradients(*one) for one in items))]  # noqa: B905
        close(list(torch.func.vmap(with_gradients, places)(*given)), looped)


@pytest.mark.parametrize("name", ["sample", "splat", "perspective", "resample", "Grid"])
def test_every_nesting_of_the_modes_gives_one_hessian(name, device):
    call, arguments, _ = CASES[name]
    *rest, last = (torch.tensor(one, device=device) for one in arguments)

    def loss(where):
        return call(*rest, where).square().sum()

    expected = torch.autograd.functional.hessian(loss, last)
    assert expected.abs().max() > 0.1
    for outer in (torch.func.jacfwd, torch.func.jacrev):
        for inner in (torch.func.jacfwd, torch.func.jacrev):
            close(outer(inner(loss))(last), expected)


@each_case
def test_a_whole_graph_is_compiled(case, device):
    arguments = leaves(case.arguments, device)
    torch.compiler.reset()
    compiled = torch.compile(
        lambda *given: case.call(*given) * 2, fullgraph=True, backend="aot_eager"
    )
    close(
        gradients(compiled, arguments), gradients(lambda *given: case.call(*given) * 2, arguments)
    )


class Warper(torch.nn.Module):
    def forward(self, images, flows):
        large = gl.resize(images, [2 * size for size in images.shape[2:]], (2, 3))
        warped = gl.sample(large, flows, (2, 3), 0, boundary="clamp")
        return gl.affine(warped, [[0.83, 0.11], [-0.07, 0.91]], 0.25, axes=(2, 3), fill=0)


def images_and_flows(device, batch=3, size=5):
    return leaves([noise(batch, 2, size, size + 1), points(2, batch, 4, 7)], device, torch.float32)


def test_one_compiled_graph_serves_all_sizes(device):
    from torch._dynamo.testing import CompileCounterWithBackend

    torch.compiler.reset()
    counter = CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(Warper(), fullgraph=True, dynamic=True, backend=counter)
    for batch, size in ((3, 5), (6, 9)):
        arguments = images_and_flows(device, batch, size)
        close(gradients(compiled, arguments), gradients(Warper(), arguments), rtol=0, atol=0)
    assert counter.frame_count == 1


def test_numbers_that_dynamo_makes_symbols_are_taken_as_they_are():
    def read(data, fill, radius, axis, scale):
        return gl.affine(data, [scale], 0.5, axes=axis, method="lanczos", radius=radius, fill=fill)

    torch.compiler.reset()
    compiled = torch.compile(read, fullgraph=True, dynamic=True, backend="aot_eager")
    data = torch.tensor(noise(3, 4, 5, 6))
    for numbers in ((1.5, 2, 2, 1.25), (2.5, 4, 3, 0.75)):
        close(compiled(data, *numbers), read(data, *numbers), rtol=0, atol=0)


def test_a_bad_argument_raises_as_usual_in_compiled_code():
    torch.compiler.reset()
    with pytest.raises(ValueError, match="bilinear"):
        torch.compile(lambda x: gl.resize(x, 3, method="bilinear"), backend="eager")(torch.ones(2))
    assert torch.compile(gl.resize, backend="eager")(torch.ones(2), 3).tolist() == [1, 1, 1]


def test_a_compiled_graph_tells_plans_apart(device):
    torch.compiler.reset()
    compiled = torch.compile(lambda grid, at: grid(at), fullgraph=True, backend="aot_eager")
    at = torch.tensor([[0.5]], device=device)
    assert [compiled(gl.Grid([0.0, top]), at).item() for top in (2, 4)] == [1, 2]


def test_a_plan_that_is_made_in_compiled_code_works_outside_it():
    torch.compiler.reset()
    grid = torch.compile(lambda table: gl.Grid(table + 1), backend="aot_eager")(torch.arange(3.0))
    assert grid([[0.5]]).tolist() == [1.5]
    assert grid.nbytes >= 12


@pytest.mark.parametrize("strict", [False, True])
def test_an_exported_model_is_saved_and_trained(strict, device):
    batch = torch.export.Dim("batch", min=2, max=99)
    program = torch.export.export(
        Warper(),
        tuple(one.detach() for one in images_and_flows(device)),
        dynamic_shapes=({0: batch}, {1: batch}),
        strict=strict,
    )
    saved = io.BytesIO()
    torch.export.save(program, saved)
    saved.seek(0)
    arguments = images_and_flows(device, batch=4)
    model = torch.export.load(saved).module()
    close(gradients(model, arguments), gradients(Warper(), arguments), rtol=0, atol=0)


class Recorder(TorchDispatchMode):
    """Keeps the arguments of each call of the operator."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        if operator.namespace == "gridlerp":
            self.calls.append(arguments)
        return operator(*arguments, **(keywords or {}))


def test_the_operator_passes_opcheck(device):
    images, flows = images_and_flows(device)
    with Recorder() as recorder:
        last = images.contiguous(memory_format=torch.channels_last)
        gl.sample(gl.resize(last, (8, 9), (2, 3)), flows, (2, 3), 0).sum().backward()
    assert len(recorder.calls) == 5
    for text, shape, *arrays in recorder.calls:
        arrays = [one.detach().clone().requires_grad_() for one in arrays]
        torch.library.opcheck(torch.ops.gridlerp.step.default, (text, shape, *arrays))


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("nearest", {"method": "nearest"}),
        ("bilinear", {}),
        ("bicubic", {"method": "cubic", "a": -0.75}),
    ],
)
@pytest.mark.parametrize(
    ("padding", "boundary"), [("zeros", "pad"), ("border", "clamp"), ("reflection", "mirror")]
)
def test_gradients_are_those_of_grid_sample(mode, options, padding, boundary, device):
    arguments = leaves([noise(2, 3, 5, 6), points(2, 2, 4, 3, low=-3, high=8)], device)
    scale = torch.tensor([2 / 5, 2 / 4], device=device, dtype=torch.float64)

    def theirs(images, at):
        return functional.grid_sample(
            images, at.movedim(0, -1).flip(-1) * scale - 1, mode, padding, True
        )

    def ours(images, at):
        return gl.sample(images, at, (2, 3), 0, boundary=boundary, **options)

    close(gradients(ours, arguments), gradients(theirs, arguments))


def test_gradients_are_those_of_affine_grid(device):
    arguments = leaves([noise(2, 3, 6, 6), np.eye(2, 3) + noise(2, 2, 3) / 5], device)

    def theirs(images, theta):
        grid = functional.affine_grid(theta, images.shape, True)
        return functional.grid_sample(images, grid, align_corners=True)

    def ours(images, theta):
        matrix = theta[..., :2].flip(1, 2)
        offset = 2.5 * (theta[..., 2].flip(1) + 1 - matrix.sum(2))
        return gl.affine(images, matrix, offset, axes=(2, 3), batch_axes=0, boundary="pad")

    close(gradients(ours, arguments), gradients(theirs, arguments))


@pytest.mark.parametrize(
    ("size", "theirs", "ours"),
    [
        ((9, 4), {"mode": "bilinear"}, {}),
        ((9, 4), {"mode": "bilinear", "align_corners": True}, {"align": "corners"}),
        ((9, 13), {"mode": "bicubic"}, {"method": "cubic", "a": -0.75}),
        ((9, 13), {"mode": "nearest-exact"}, {"method": "nearest"}),
        ((3, 2), {"mode": "area"}, {"method": "area"}),
    ],
)
def test_gradients_are_those_of_interpolate(size, theirs, ours, device):
    images = leaves([noise(2, 3, 6, 8)], device)
    close(
        gradients(
            lambda x: gl.resize(x, size, (2, 3), antialias="area" in str(ours), **ours), images
        ),
        gradients(lambda x: functional.interpolate(x, size, **theirs), images),
    )


def test_gradients_have_the_same_bits_on_every_device_and_under_every_transform(device):
    arrays = noise(2, 3, 9, 9), points(2, 2, 40, 40, high=2)

    def loss(images, at):
        return gl.sample(images, at, (2, 3), 0).sum()

    expected = torch.autograd.grad(loss(*(given := leaves(arrays, "cpu", torch.float32))), given)
    found = torch.func.grad(loss, (0, 1))(*leaves(arrays, device, torch.float32))
    close([one.cpu() for one in found], list(expected), rtol=0, atol=0)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_narrow_data_keeps_fine_coordinates_and_channels_last(dtype, device):
    images = torch.randn(2, 4, 3, 3000, device=device).to(dtype, memory_format=torch.channels_last)
    at = torch.rand(2, 2, 5, 6, device=device) + torch.tensor([0, 2990], device=device).view(
        2, 1, 1, 1
    )

    def model(images, at):
        return gl.resize(gl.sample(images, at, (2, 3), 0), (7, 8), (2, 3))

    with torch.autocast(device, dtype):
        result, of_images, of_at = gradients(model, [images.requires_grad_(), at.requires_grad_()])
    expected = gradients(model, [images.detach().float().requires_grad_(), at])
    close((result, of_images, of_at), (expected[0], expected[1].to(dtype), expected[2]))
    for one in (result, of_images):
        assert one.is_contiguous(memory_format=torch.channels_last)


def test_only_what_is_asked_for_is_computed(device):
    images, at = leaves([noise(5, 5), points(2, 4)], device)
    for inputs in ((images, at), (images + 0, at + 0)):
        loss = gl.sample(*inputs).sum()
        for wanted in ([images], [at], [images, at]):
            with Recorder() as recorder:
                torch.autograd.grad(loss, wanted, retain_graph=True)
            assert [tuple(call[1]) for call in recorder.calls] == [one.shape for one in wanted]


def test_a_loop_follows_whatever_changes_between_its_calls(device):
    images, at, other = leaves([noise(2, 6, 6), points(2, 6, 6), points(2, 6, 6) / 2], device)
    shear = [[0.9, 0.1], [0.0, 0.8]]
    calls = [
        (lambda x, y: gl.sample(x, y, (1, 2)), images, at),
        (lambda x, y: gl.sample(x, y, (1, 2)), images, other),
        (lambda x, y: gl.sample(x, y, (1, 2)), at, images),
        (lambda x, y: gl.sample(x, y, (1, 2), method="cubic"), images, at),
        (lambda x: gl.sample(x, x, (1, 2), boundary="mirror"), at),
        (lambda x, y: gl.sample(x, y, (1, 2), boundary="mirror"), at, other),
        (lambda x: gl.sample(x, at.detach(), (1, 2)), images),
        (lambda x: gl.sample(x, other.detach(), (1, 2)), images),
        (lambda x: gl.affine(x, shear, axes=(1, 2), fill=0), images),
        (lambda x: gl.affine(x, torch.tensor(shear), axes=(1, 2), fill=0), images),
    ]
    for _ in range(3):
        shear[0][0] -= 0.1
        for call, *arguments in calls:
            found = gradients(call, arguments)
            # Under a mode of dispatch nothing is remembered.
            with Recorder():
                close(found, gradients(call, arguments), rtol=0, atol=0, equal_nan=True)


def test_data_is_not_kept_for_its_own_gradient(device):
    (images,) = leaves([noise(5, 5)], device)
    doubled = 2 * images
    result, alive = gl.resize(doubled, (1, 1), method="area"), weakref.ref(doubled)
    del doubled
    assert alive() is None
    close(torch.autograd.grad(result, images, torch.ones_like(result))[0], images * 0 + 2 / 25)


def test_points_outside_add_nothing_to_a_masked_loss(device):
    table, at = leaves([np.arange(4.0), [[1.5, 7]]], device)
    for read in (lambda: gl.sample(table, at), lambda: gl.Grid(table.detach())(at) + 0 * table[0]):
        assert torch.autograd.grad(read().nansum(), at)[0].tolist() == [[1, 0]]


MISSING = {
    "nodata": lambda x: gl.resize(x, 3, nodata=0),
    "pchip": lambda x: gl.resample(x, [0.5], method="pchip"),
    "result in uint8": lambda x: gl.resize(x, 3, dtype="uint8") + x[0],
    "nodes": lambda x: gl.interp([0.0, 1, 2, 3], x, [0.5]),
    "antialias": lambda x: gl.affine(
        noise(4, 4), x.reshape(2, 2), axes=(0, 1), antialias=True, fill=0
    ),
}


@pytest.mark.parametrize("why", MISSING)
def test_a_derivative_that_is_not_provided_is_an_error(why):
    given = torch.tensor([0.0, 1, 2, 4])
    for differentiate in (
        lambda call: call(given.clone().requires_grad_()).sum().backward(),
        lambda call: torch.func.grad(lambda x: call(x).sum())(given),
        lambda call: torch.func.jvp(call, (given,), (given,)),
    ):
        with pytest.raises((NotImplementedError, ValueError), match=why):
            differentiate(MISSING[why])


@pytest.mark.parametrize("method", ["nearest", "linear", "cubic", "spline"])
@pytest.mark.parametrize(
    "how",
    [{"boundary": name} for name in typing.get_args(gl.Boundary)] + [{"period": 7.5}],
    ids=lambda how: str(*how.values()),
)
def test_physical_units_are_differentiated_as_they_are_read(method, how):
    """An ordinary call on each unit vector gives the matrix, whose transpose is the gradient."""
    at, how = np.r_[np.linspace(-9.1, 12.3, 31), 7, 1], how | {"method": method, "fill": 0}
    uneven = method in ("nearest", "linear") and how.get("boundary") in (None, "pad", "fill")
    nodes = np.array([7, 6.2, 4, 1.9, 1]) if uneven else np.linspace(7, 1, 5)
    for read in (
        lambda x: gl.Grid(x, nodes=[nodes], **how)(at[None]),
        lambda x: gl.Grid(x, [(7, 1)], **how)(at[None]),
        lambda x: gl.interp(x, nodes, at, 0, **how),
    ):
        found = torch.func.jacrev(read)(torch.zeros(5, dtype=torch.float64))
        close(found, torch.tensor(read(np.eye(5))), rtol=0, atol=1e-12)


def test_a_grid_of_a_parameter_follows_its_training():
    table = torch.nn.Parameter(torch.zeros(3))
    grid = gl.Grid(table, [(0, 1)])
    for _ in range(2):
        (table.grad,) = torch.autograd.grad(grid([[0.25]]).sum(), table)
        with torch.no_grad():
            table += table.grad
            seen = grid([[0.25]])
    assert seen.item() == 1
    with pytest.raises(TypeError, match="can only be called"):
        grid.sampler()


def test_the_example_registers_its_images(tmp_path, monkeypatch):
    pytest.importorskip("matplotlib").use("agg")
    monkeypatch.setattr(sys, "argv", ["register.py", str(tmp_path / "register.png")])
    made = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "register.py"))
    before, after = ((image - made["fixed"]).square().mean() for image in made["results"].values())
    assert after < before / 10
    assert (tmp_path / "register.png").stat().st_size > 10_000


def test_a_cuda_graph_captures_both_passes(torch_gpu):
    arguments = images_and_flows("cuda")
    at = torch.tensor(IN_GRID, device="cuda", requires_grad=True)

    def step():
        with torch.no_grad():
            plain = gl.resize(arguments[0], (3, 3), (2, 3))
        loss = Warper()(*arguments).square().sum() + GRID(at).sum()
        return plain, *torch.autograd.grad(loss, [*arguments, at])

    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    with torch.cuda.stream(side):
        step()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph, stream=side):
        captured = step()
    gl.clear_plan_cache()
    with torch.no_grad():
        for one in (*arguments, at):
            one *= 0.9
    graph.replay()
    close(captured, step(), rtol=0, atol=0)
