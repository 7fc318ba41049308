"""An argument is read as it was meant, or refused."""

import ctypes
import gc
import pickle

import numpy as np
import pytest

import gridlerp as gl

LINE = np.array([0.0, 10, 20, 30])
IMAGE = np.arange(12.0).reshape(3, 4)

# Each puts one array, given as a list, through `wrap` and into an argument.
ARRAYS = {
    "data of resample": lambda wrap: gl.resample(wrap([1.0, 2]), [0.5]),
    "data of resize": lambda wrap: gl.resize(wrap([1.0, 2]), 3),
    "data of sample": lambda wrap: gl.sample(wrap([1.0, 2]), [[0.5]]),
    "data of affine": lambda wrap: gl.affine(wrap([1.0, 2]), [1]),
    "data of Grid": lambda wrap: gl.Grid(wrap([1.0, 2])),
    "data in a list": lambda wrap: gl.resize([wrap([1.0, 2])] * 2, 3),
    "positions": lambda wrap: gl.resample(LINE, wrap([1.0, 2])),
    "subtract": lambda wrap: gl.Resampler([0.5], 2, subtract=wrap([1.0, 2])),
    "multiply": lambda wrap: gl.Resampler([0, 1], 2, multiply=wrap([1.0, 2])),
    "coordinates of sample": lambda wrap: gl.sample(LINE, [wrap([1.0, 2])]),
    "coordinates of Grid": lambda wrap: gl.Grid(IMAGE)([wrap([1.0, 2])] * 2),
    "coordinates of gradient": lambda wrap: gl.Grid(IMAGE).gradient(wrap([1.0, 2])),
    "nodes": lambda wrap: gl.Grid([1.0, 2], nodes=[wrap([1.0, 2])]),
    "nodes of one axis": lambda wrap: gl.Grid([1.0, 2], nodes=wrap([1.0, 2])),
    "extent": lambda wrap: gl.Grid(LINE, extent=[wrap([1.0, 2])]),
    "matrix": lambda wrap: gl.affine(IMAGE, wrap([1.0, 2])),
    "offset": lambda wrap: gl.affine(IMAGE, [1, 1], wrap([1.0, 2])),
    "coordinates of locate": lambda wrap: gl.locate(wrap([1.0, 2])),
    "at": lambda wrap: gl.locate(LINE, wrap([1.0, 2])),
    "wavelengths": lambda wrap: gl.wavelength_positions(wrap([1.0, 2])),
    "out": lambda wrap: gl.resample(LINE, [0, 1], out=wrap([1.0, 2])),
}
NUMBERS = {
    "fill": lambda wrap: gl.sample(LINE, [[9]], fill=wrap(1.0)),
    "nodata": lambda wrap: gl.resize(LINE, 3, nodata=wrap(1.0)),
    "a": lambda wrap: gl.resize(LINE, 3, method="cubic", a=wrap(0.0)),
    "extent in numbers": lambda wrap: gl.Grid(LINE, extent=[(0, wrap(1.0))]),
    "matrix in numbers": lambda wrap: gl.affine(IMAGE, [[1, 0], [0, wrap(1.0)]]),
    "axis": lambda wrap: gl.resample(LINE, [0.5], wrap(0)),
}
PLACES = ARRAYS | NUMBERS
each_place = pytest.mark.parametrize("call", PLACES.values(), ids=PLACES)
each_array = pytest.mark.parametrize("call", ARRAYS.values(), ids=ARRAYS)


def metres(values):
    return pytest.importorskip("pint").get_application_registry().Quantity(np.array(values), "m")


def astropy_masked(values):
    return pytest.importorskip("astropy.utils.masked").Masked(np.array(values), mask=True)


def torch_masked(values):
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(values)
    return torch.masked.masked_tensor(tensor, torch.zeros_like(tensor, dtype=torch.bool))


def in_xarray(array):
    return pytest.importorskip("xarray").DataArray(array)


WRAPPERS = {
    "numpy.ma": ("mask", lambda values: np.ma.array(values, mask=True)),
    "astropy Masked": ("mask", astropy_masked),
    "astropy Quantity": (
        "unit",
        lambda values: pytest.importorskip("astropy.units").Quantity(values, "km"),
    ),
    "pint": ("unit", metres),
    "pint in xarray": ("unit", lambda values: in_xarray(metres(values))),
    "unyt": ("unit", lambda values: pytest.importorskip("unyt").unyt_array(np.array(values), "m")),
    "torch.masked": ("mask|must be a NumPy array", torch_masked),
}


@each_place
def test_plain_arrays_are_taken_everywhere(call):
    assert call(np.array) is not None


@pytest.mark.filterwarnings("ignore:.*MaskedTensor")
@pytest.mark.parametrize(("loss", "wrap"), WRAPPERS.values(), ids=WRAPPERS)
def test_a_mask_or_a_unit_is_never_dropped(loss, wrap):
    for name, call in PLACES.items():
        with pytest.raises(TypeError, match="must be a plain|" * (name == "out") + loss):
            call(wrap)


def test_rows_of_any_library_keep_their_units(library):
    with pytest.raises(TypeError, match="coordinates has the unit 'meter'"):
        gl.sample(library.give(IMAGE.astype("f4")), [library.give(np.float32([1])), metres([1.0])])


def test_units_around_or_inside_a_dask_array():
    da = pytest.importorskip("dask.array")
    line = da.ones(4, chunks=2)
    for data in (metres(1.0) * line, line.map_blocks(metres, meta=metres([]))):
        with pytest.raises(TypeError, match="data has the unit"):
            gl.resize(data, 3)
    with pytest.raises(TypeError, match="coordinates has the unit"):
        gl.sample(IMAGE, [line, metres(np.ones(4))])


def test_labels_are_not_units_or_masks():
    xarray, pandas = pytest.importorskip("xarray"), pytest.importorskip("pandas")
    labelled = xarray.DataArray(LINE, {"mask": ("x", LINE)}, "x", attrs={"units": "K"})
    assert gl.resample(labelled, [0.5]).tolist() == [5]
    table = pandas.DataFrame({"unit": LINE, "units": LINE})
    assert gl.resample(table, [0.5], 0).tolist() == [[5, 5]]
    assert gl.Grid([5.0, 7], nodes=pandas.DataFrame([[10, 20]]))([[15]]).tolist() == [6]


@pytest.mark.parametrize("dtype", ["Int16", "Float32"])
def test_pandas_missing_values_come_through_as_nan(dtype):
    series = pytest.importorskip("pandas", "2.2").Series([2, 4, None], dtype=dtype)
    np.testing.assert_array_equal(gl.resample(series, [0.5, 1.5]), [3, np.nan])


def odd_types():
    ml_dtypes = pytest.importorskip("ml_dtypes")
    kinds = (kind for kind in vars(ml_dtypes).values() if isinstance(kind, type))
    dtypes = [np.dtype(kind) for kind in kinds if issubclass(kind, np.generic)]
    return [dtype for dtype in dtypes if dtype.name != "bfloat16"]


@each_array
@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_users_dtype_is_not_read_as_another(call):
    assert len(odd_types()) > 5
    for dtype in odd_types():
        with pytest.raises(TypeError, match=f"has dtype {dtype}"):
            call(lambda values, dtype=dtype: np.array(values).astype(dtype))


def test_a_users_dtype_is_refused_in_every_library():
    jax, da = pytest.importorskip("jax"), pytest.importorskip("dask.array")
    for dtype in odd_types():
        with pytest.raises(TypeError, match=f"dtype '{dtype}' is not supported"):
            gl.resize(LINE, 3, dtype=dtype)
    odd = np.ones(4, "float8_e4m3b11fnuz")
    for data in (jax.numpy.asarray(odd), da.from_array(odd), jax.random.split(jax.random.key(0))):
        with pytest.raises(TypeError, match="data has dtype"):
            gl.resize(data, 3)


def raw(**fields):
    return gl.Resampler([0], 1, raw=gl.RawFormat(**fields))


MISREAD = [
    ("signed is 'no'", lambda: raw(mask=0xFF, signed="no")),
    (r"signed is \(False,\)", lambda: raw(mask=0xFF, signed=(False,))),
    ("packing is False", lambda: raw(packing=False)),
    ("shift is True", lambda: raw(shift=True)),
    ("raw is 0", lambda: gl.Resampler([0], 1, raw=0)),
    ("pad_to is True", lambda: gl.Resampler([0], 1, pad_to=True)),
    ("first_line is False", lambda: gl.Resampler([0], 4)(LINE, first_line=False)),
    ("axis is -1.0", lambda: gl.Resampler([0], 4)(LINE, -1.0)),
    ("axes is True", lambda: gl.resize(IMAGE, 2, True)),
    ("axes is True", lambda: gl.resize(IMAGE, (2, 2), (True, False))),
    ("axes is .*True", lambda: gl.resize(IMAGE, (2, 2), np.array([True, False]))),
    ("axes is empty", lambda: gl.resize(IMAGE, 2, [])),
    ("axes is empty", lambda: gl.Resizer(IMAGE.shape, 2, ())),
    ("axes is empty", lambda: gl.Grid(IMAGE, axes=())),
    ("axes is a set", lambda: gl.sample(IMAGE, [[0], [0]], {1, 0})),
    ("shape is a set", lambda: gl.resize(IMAGE, {5, 2})),
    ("shape is a dict", lambda: gl.resize(IMAGE, {1: 5})),
    ("shape is b'5'", lambda: gl.resize(IMAGE, b"5")),
    ("shape is empty", lambda: gl.affine(IMAGE, [1, 1], shape=())),
    ("boundary is a set", lambda: gl.resize(IMAGE, (2, 2), boundary={"clamp", "periodic"})),
    ("boundary is empty", lambda: gl.resize(IMAGE, (2, 2), boundary=())),
    ("nodata is False", lambda: gl.resize(LINE, 2, nodata=False)),
    ("fill is .*True", lambda: gl.sample(LINE, [[9]], fill=np.True_)),
    ("fill is the time", lambda: gl.sample(LINE, [[9]], fill=np.timedelta64(5, "ns"))),
    ("a is False", lambda: gl.resize(LINE, 2, method="cubic", a=False)),
    (r"nodes is \[\]", lambda: gl.Grid(LINE, nodes=[])),
    ("max_extra_bytes is -1", lambda: gl.Grid(LINE, max_extra_bytes=-1)),
    ("positions is True", lambda: gl.locate(LINE, True)),
    ("count is 0", lambda: gl.set_num_threads(0)),
]


@pytest.mark.parametrize(("message", "call"), MISREAD, ids=[message for message, _ in MISREAD])
def test_what_could_be_misread_is_refused(message, call):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_numbers_and_flags_may_be_numpys():
    word = np.array([0xFF], np.uint8)
    for signed, value in ((np.True_, -1), (1, -1), (np.False_, 255), (0, 255)):
        assert raw(mask=np.uint8(0xFF), signed=signed)(word).tolist() == [value]
    assert gl.resize(IMAGE, np.array([2, 5]), range(2), a=np.float32(-1)).shape == (2, 5)
    assert gl.sample(LINE, [[9]], fill=np.array(7, np.int8)).tolist() == [7]


def test_a_samplers_argument_keeps_its_grid():
    argument = gl.Grid(np.full(1 << 23, 7.0)).sampler("cpu").argument
    gc.collect()
    samples = int(argument["words"][0, 0])
    assert ctypes.c_double.from_address(samples).value == 7


def test_a_plan_with_the_default_axes_pickles():
    assert pickle.loads(pickle.dumps(gl.Resizer((4,), 2)))(LINE).shape == (2,)
    assert pickle.loads(pickle.dumps(gl.Grid(LINE)))([[0.5]]).tolist() == [5]
