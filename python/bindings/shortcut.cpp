#include "python/bindings/shortcut.hpp"

#include <unordered_set>

namespace gridlerp::python {
namespace {

constexpr int dtype_count = static_cast<int>(DType::complex128) + 1;

/// None of this is freed, since the interpreter ends before statics do.
struct Known {
  std::vector<std::pair<PyTypeObject*, std::unique_ptr<const Shortcut>>> shortcuts;
  /// NumPy's classes of dtype.
  std::vector<std::pair<PyTypeObject*, DType>> dtype_classes;
  std::unordered_set<PyObject*> dtypes;
};

Known& known() {
  static auto* const all = new Known;
  return *all;
}

/// A library's objects for the types, each with its name.
using Names = std::vector<std::pair<nb::object, std::string>>;
/// The same by type.
using Dtypes = std::array<nb::object, dtype_count>;

Dtypes dtypes_of(const Names& names) {
  Dtypes dtypes;
  for (const auto& [dtype, name] : names) {
    dtypes.at(static_cast<int>(parse_dtype(name))) = dtype;
    known().dtypes.insert(dtype.inc_ref().ptr());
  }
  return dtypes;
}

/// How NumPy's arrays and dtypes start, which its binary interface fixes.
struct NdArray {
  struct Descr {
    PyObject head;
    PyTypeObject* scalar;
    char kind, code, byte_order;
  };
  static constexpr int c_contiguous = 1;
  static constexpr int fortran_contiguous = 2;

  PyObject head;
  void* data;
  int rank;
  Py_ssize_t* shape;
  Py_ssize_t* strides;
  PyObject* base;
  Descr* descr;
  int flags;
};

const NdArray& fields_of(nb::handle array) {
  return *reinterpret_cast<const NdArray*>(array.ptr());
}

bool describe_ndarray(nb::handle array, View& view) {
  const NdArray& fields = fields_of(array);
  const auto& classes = known().dtype_classes;
  const auto found = std::ranges::find(classes, Py_TYPE(&fields.descr->head),
                                       &std::pair<PyTypeObject*, DType>::first);
  if (found == classes.end() || fields.rank > max_rank) return false;
  view.data = fields.data;
  view.dtype = found->second;
  view.byte_swapped =
      fields.descr->byte_order == (std::endian::native == std::endian::big ? '<' : '>');
  for (int axis = 0; axis < fields.rank; ++axis) {
    view.shape.push_back(fields.shape[axis]);
    view.strides.push_back(fields.strides[axis]);
  }
  // NumPy leaves any stride on an axis of one element, which would hide the array's order.
  const bool is_c = (fields.flags & NdArray::c_contiguous) != 0;
  if (!is_c && (fields.flags & NdArray::fortran_contiguous) == 0) return true;
  Index stride = size_of(view.dtype);
  for (int step = 0; step < fields.rank; ++step) {
    const int axis = is_c ? fields.rank - 1 - step : step;
    view.strides[axis] = std::exchange(stride, stride * view.shape[axis]);
  }
  return true;
}

void add_numpy_dtype(nb::handle dtype, std::string_view name) {
  known().dtype_classes.emplace_back(Py_TYPE(dtype.ptr()), parse_dtype(name));
  known().dtypes.insert(dtype.attr("type").ptr());
}

class NumPyShortcut final : public Shortcut {
 public:
  NumPyShortcut(nb::object empty, const Names& names)
      : empty_(std::move(empty)), dtypes_(dtypes_of(names)) {
    for (const auto& [dtype, name] : names) add_numpy_dtype(dtype, name);
  }

  bool describe(nb::handle array, View& view) const override {
    // The adapter looks at the bytes of bools.
    return fields_of(array).descr->kind != 'b' && describe_ndarray(array, view);
  }

  nb::object make(View& view) const override {
    const nb::object& dtype = dtypes_.at(static_cast<int>(view.dtype));
    if (!is_dense(view) || !dtype.is_valid()) return {};
    nb::object array = call(empty_, view.shape, dtype);
    view.data = fields_of(array).data;
    return array;
  }

 private:
  nb::object empty_;
  Dtypes dtypes_;
};

/// What is used of version 1 of DLPack's binary interface.
namespace dlpack {

constexpr std::int32_t cpu = 1;
constexpr std::int32_t cuda = 2;

struct Tensor {
  char* data;
  std::int32_t device_type, device, rank;
  std::uint8_t code, bits;
  std::uint16_t lanes;
  std::int64_t* shape;
  std::int64_t* strides;
  std::uint64_t offset;
};

struct Exchange {
  std::uint32_t major, minor;
  std::array<void*, 4> unused;
  int (*describe)(void* array, Tensor* tensor);
  int (*current_stream)(std::int32_t device_type, std::int32_t device, void** stream);
};

std::optional<DType> real_dtype_of(const Tensor& tensor) {
  const auto code_of = [](DType dtype) {
    if (dtype == DType::boolean) return 6;
    if (dtype == DType::bfloat16) return 4;
    return is_integer(dtype) ? static_cast<int>(dtype) % 2 : 2;  // Signed, unsigned, float.
  };
  for (int number = 0; number < static_cast<int>(DType::complex64); ++number) {
    const auto dtype = static_cast<DType>(number);
    if (code_of(dtype) == tensor.code && 8 * size_of(dtype) == tensor.bits && tensor.lanes == 1)
      return dtype;
  }
  return std::nullopt;
}

}  // namespace dlpack

/// Complex tensors are declined, since DLPack does not say whether they are conjugated.
class TorchShortcut final : public Shortcut {
 public:
  TorchShortcut(const dlpack::Exchange& exchange, const Names& names, const nb::dict& functions)
      : exchange_(exchange),
        dtypes_(dtypes_of(names)),
        is_plain_(functions["is_plain"]),
        empty_on_cpu_(functions["empty_on_cpu"]),
        empty_on_gpu_(functions["empty_on_gpu"]),
        current_gpu_(functions["current_gpu"]) {}

  bool describe(nb::handle array, View& view) const override {
    dlpack::Tensor tensor{};
    if (!call(is_plain_, array).is(Py_True) || !read(array, tensor)) return false;
    const std::optional<DType> dtype = dlpack::real_dtype_of(tensor);
    const bool is_on_gpu = tensor.device_type == dlpack::cuda;
    if (!dtype || tensor.rank > max_rank || !(is_on_gpu || tensor.device_type == dlpack::cpu))
      return false;
    view.data = tensor.data + tensor.offset;
    view.dtype = *dtype;
    view.device = device_of(is_on_gpu ? tensor.device : -1);
    for (int axis = 0; axis < tensor.rank; ++axis) {
      view.shape.push_back(tensor.shape[axis]);
      view.strides.push_back(tensor.strides[axis] * size_of(*dtype));
    }
    return true;
  }

  StreamHandle stream(Device gpu) const override {
    void* stream = nullptr;
    if (exchange_.current_stream(dlpack::cuda, gpu.index(), &stream) != 0) throw nb::python_error();
    return reinterpret_cast<StreamHandle>(stream);
  }

  nb::object make(View& view) const override {
    const bool is_on_gpu = view.device.is_cuda();
    if (is_on_gpu && nb::cast<int>(call(current_gpu_)) != view.device.index()) return {};
    nb::object array = call(is_on_gpu ? empty_on_gpu_ : empty_on_cpu_, view.shape,
                            strides_in_elements(view), dtypes_.at(static_cast<int>(view.dtype)));
    dlpack::Tensor tensor{};
    if (!read(array, tensor)) return {};
    view.data = tensor.data + tensor.offset;
    return array;
  }

 private:
  bool read(nb::handle array, dlpack::Tensor& tensor) const {
    if (exchange_.describe(array.ptr(), &tensor) == 0) return true;
    PyErr_Clear();  // The adapter says better what is wrong.
    return false;
  }

  const dlpack::Exchange& exchange_;
  Dtypes dtypes_;
  nb::object is_plain_, empty_on_cpu_, empty_on_gpu_, current_gpu_;
};

void add(nb::handle array_class, nb::object library, std::unique_ptr<Shortcut> shortcut) {
  shortcut->library = std::move(library);
  known().shortcuts.emplace_back(reinterpret_cast<PyTypeObject*>(array_class.inc_ref().ptr()),
                                 std::move(shortcut));
}

void add_numpy(nb::object library, const Names& names) {
  const nb::module_ numpy = nb::module_::import_("numpy");
  add(numpy.attr("ndarray"), std::move(library),
      std::make_unique<NumPyShortcut>(numpy.attr("empty"), names));
}

void add_torch(nb::object library, nb::handle tensor_class, const nb::capsule& capsule,
               const Names& names, const nb::dict& functions) {
  const auto& exchange = *static_cast<const dlpack::Exchange*>(capsule.data("dlpack_exchange_api"));
  if (exchange.major != 1 || exchange.describe == nullptr) return;
  add(tensor_class, std::move(library),
      std::make_unique<TorchShortcut>(exchange, names, functions));
}

nb::handle as_ndarray(nb::handle array) {
  // NumPy's shortcut is the first.
  if (PyType_IsSubtype(Py_TYPE(array.ptr()), known().shortcuts.at(0).first) == 0)
    throw TypeError("a NumPy array is needed");
  return array;
}

}  // namespace

const Shortcut* shortcut_for(nb::handle array) {
  for (const auto& [array_class, shortcut] : known().shortcuts) {
    if (Py_TYPE(array.ptr()) == array_class) return shortcut.get();
  }
  return nullptr;
}

bool names_a_dtype(nb::handle value) {
  return known().dtypes.contains(value.ptr());
}

void bind_shortcuts(nb::module_& module) {
  module.def("add_numpy_shortcut", add_numpy);
  module.def("add_numpy_dtype", add_numpy_dtype);
  module.def("add_torch_shortcut", add_torch);
  module.def("view_of", [](nb::handle array) {
    View view;
    return describe_ndarray(as_ndarray(array), view) ? std::optional(view) : std::nullopt;
  });
  module.def("address_of", [](nb::handle array) {
    return reinterpret_cast<std::uintptr_t>(fields_of(as_ndarray(array)).data);
  });
}

}  // namespace gridlerp::python
