"""PyTorch's tracers and transforms either see gridlerp's work, or are refused."""

import numpy as np
import pytest

import gridlerp as gl

torch = pytest.importorskip("torch", "2.5")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")

LINE, IMAGE = np.float32([0, 10, 20]), np.arange(6, dtype="f4").reshape(2, 3)
TENSOR = torch.tensor([0.5, 1.0])

# Each takes the tensor in another argument.
CALLS = {
    "data": lambda tensor: gl.resize(tensor, 3),
    "data of a plan": lambda tensor: gl.Resampler([0.5], 2)(tensor),
    "data of Grid": lambda tensor: gl.Grid(tensor)([[0.5]]),
    "positions": lambda tensor: gl.resample(LINE, tensor),
    "coordinates": lambda tensor: gl.sample(IMAGE, tensor),
    "rows of coordinates": lambda tensor: gl.Grid(IMAGE)([tensor, tensor]),
    "matrix": lambda tensor: gl.affine(IMAGE, tensor, fill=0),
    "matrix in numbers": lambda tensor: gl.affine(IMAGE, [[tensor[0], 0], [0, 0.5]], axes=(0, 1)),
}
CONSTANTS = {
    "extent": lambda tensor: gl.Grid(LINE, [(0, tensor[1])])([[0.5]]),
    "fill": lambda tensor: gl.sample(LINE, [[9]], fill=tensor[0]),
    "out": lambda tensor: gl.resize(TENSOR, 2, out=tensor + 0),
}


def make_fx(call, **how):
    from torch.fx.experimental.proxy_tensor import make_fx

    return make_fx(lambda tensor: call(tensor), **how)(TENSOR / 2)(TENSOR)


def forward_mode(call):
    with torch.autograd.forward_ad.dual_level():
        return call(torch.autograd.forward_ad.make_dual(TENSOR, torch.ones(2)))


# Each gives the call's result for TENSOR.
TRACERS = {
    "make_fx": make_fx,
    "make_fx before dispatch": lambda call: make_fx(call, pre_dispatch=True),
    "make_fx with symbols": lambda call: make_fx(call, tracing_mode="symbolic"),
    "forward mode": forward_mode,
    "jvp": lambda call: torch.func.jvp(call, (TENSOR,), (TENSOR,))[0],
    "vjp": lambda call: torch.func.vjp(call, TENSOR)[0],
    "vmap": lambda call: torch.func.vmap(call)(TENSOR[None])[0],
    "functionalize": lambda call: torch.func.functionalize(call)(TENSOR),
    "backward mode": lambda call: call(TENSOR.clone().requires_grad_()),
}


@pytest.mark.parametrize("trace", TRACERS.values(), ids=TRACERS)
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_traced_tensor_is_followed_in_any_array(call, trace):
    assert trace(call).tolist() == call(TENSOR).tolist()


@pytest.mark.parametrize("trace", TRACERS.values(), ids=TRACERS)
@pytest.mark.parametrize("name", CONSTANTS)
def test_a_traced_tensor_is_refused_as_a_constant(name, trace):
    with pytest.raises((TypeError, ValueError), match=f"^{name} .*(constant|gradient)"):
        trace(CONSTANTS[name])


@pytest.mark.parametrize("call", (CALLS | CONSTANTS).values(), ids=CALLS | CONSTANTS)
def test_the_older_tracers_are_refused(call):
    with pytest.raises(TypeError, match=r"torch\.jit\.trace"):
        torch.jit.trace(call, TENSOR)
    with pytest.raises(TypeError, match=r"torch\.fx"):
        torch.fx.symbolic_trace(call)


def test_a_constant_is_followed_where_its_result_is_traced():
    assert make_fx(lambda tensor: tensor + gl.resize(torch.ones(3), 2)).tolist() == [1.5, 2]


def test_modes_and_subclasses_that_trace_nothing_are_let_through():
    from torch.utils.flop_counter import FlopCounterMode

    for mode in (
        torch.device("cpu"),
        torch.inference_mode(),
        torch.autograd.forward_ad.dual_level(),
        FlopCounterMode(display=False),
    ):
        with mode:
            assert gl.resample(TENSOR, [0.5], out=torch.empty(1)).tolist() == [0.75]
    assert gl.resample(torch.nn.Parameter(TENSOR, False), [0.5]).tolist() == [0.75]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("call", (CALLS | CONSTANTS).values(), ids=CALLS | CONSTANTS)
def test_compiled_code_gets_the_right_values(call):
    def model(tensor):
        return torch.as_tensor(call(tensor / 2)).sin()

    graphs = []
    torch.compiler.reset()
    compiled = torch.compile(model, backend=lambda graph, _: graphs.append(graph) or graph)
    for tensor in (TENSOR, TENSOR * 2):
        assert torch.equal(compiled(tensor), model(tensor))
    code = "".join(graph.code for graph in graphs)
    assert ".sin()" in code, "compiling did not go on after the call"
    assert "empty" not in code
