#include "python/bindings/operand.hpp"

#include "gridlerp/allocator.hpp"
#include "gridlerp/known_devices.hpp"
#include "gridlerp/types/message.hpp"

namespace gridlerp::python {
namespace {

/// Borrowing takes 4 us. For less, our own pool and `free_caches` serve.
constexpr Index fewest_borrowed_bytes = 1 << 20;

nb::object from_arrays(const char* function) {
  return nb::module_::import_("gridlerp._arrays").attr(function);
}

nb::object library_of(nb::handle array) {
  static const nb::handle find = from_arrays("library_of").release();
  return call(find, array);
}

std::string title_of(nb::handle library) {
  return nb::cast<std::string>(library.attr("title"));
}

void* address_in(nb::handle library, nb::handle array) {
  return PyLong_AsVoidPtr(call(library.attr("address"), array).ptr());
}

/// Lends a call the scratch memory of its array's library, whose allocator keeps what it has freed.
struct Lender {
  const Operand& like;
  /// The call only lets go of its shares, so that it needs no GIL to free an array.
  std::vector<std::shared_ptr<nb::object>> arrays{};

  std::shared_ptr<void> operator()(Index bytes, Device device, Stream stream) {
    if (bytes < fewest_borrowed_bytes || device != like.view.device ||
        stream != stream_of(like.stream))
      return nullptr;
    const HeldGil held;
    std::erase_if(arrays, [](const auto& array) { return array.use_count() == 1; });
    const nb::object lent = call(like.library.attr("scratch"), like.array, bytes);
    if (lent.is_none()) return nullptr;
    return {arrays.emplace_back(std::make_shared<nb::object>(lent)),
            address_in(like.library, lent)};
  }
};

void free_caches(Device device) {
  const HeldGil held;
  call(nb::module_::import_("gridlerp._libraries").attr("free_caches"), device.index());
}

/// In place of coordinates, bools are a mask that went astray.
void refuse_stray_bools(const View& view, std::string_view name) {
  if (view.dtype == DType::boolean && name != "data" && name != "values" && name != "the frame")
    throw TypeError(concat(name, " has dtype bool, but must hold numbers"));
}

/// Appends a number, or even lists of them, if a double holds each. Their sizes go to `shape`.
bool read_plain(nb::handle given, int depth, Shape& shape, std::vector<double>& values) {
  constexpr double longest_whole = 0x1p53;
  PyObject* const item = given.ptr();
  if (PyFloat_CheckExact(item) || PyLong_CheckExact(item)) {
    values.push_back(PyFloat_AsDouble(item));
    if (PyFloat_CheckExact(item) ||
        (PyErr_Occurred() == nullptr && std::fabs(values.back()) < longest_whole))
      return depth == shape.rank();
    PyErr_Clear();
    return false;
  }
  if (!(PyList_CheckExact(item) || PyTuple_CheckExact(item)) || depth == max_rank) return false;
  const auto size = static_cast<Index>(nb::len(given));
  if (values.empty() && depth == shape.rank()) shape.push_back(size);
  if (depth >= shape.rank() || size != shape[depth] || size == 0) return false;
  for (Index at = 0; at < size; ++at) {
    PyObject* const inner =
        PyList_CheckExact(item) ? PyList_GetItem(item, at) : PyTuple_GetItem(item, at);
    if (!read_plain(inner, depth + 1, shape, values)) return false;
  }
  return true;
}

}  // namespace

Operand::Operand(nb::handle given, const char* name)
    : array(nb::borrow(given)), shortcut_(shortcut_for(given)) {
  if (shortcut_ != nullptr && shortcut_->describe(given, view)) {
    library = shortcut_->library;
    if (view.device.is_cuda()) stream = shortcut_->stream(view.device);
    refuse_stray_bools(view, name);
    return;
  }
  shortcut_ = nullptr;
  library = library_of(given);
  const nb::str label(name);
  array = call(library.attr("accept"), given, label);
  view = nb::cast<const View&>(call(library.attr("view"), array, label));
  refuse_stray_bools(view, name);
  if (view.device.is_cuda())
    stream = nb::cast<StreamHandle>(call(library.attr("stream"), view.device.index()));
}

Operand::~Operand() {
  // PyTorch lets go of the GIL to free a tensor.
  or_sleep_at_exit([&] { Py_XDECREF(array.release().ptr()); });
}

Operand Operand::beside(nb::handle given, const char* name) const {
  Operand other(given, name);
  if (view.device.is_cuda() && !other.view.device.is_cuda()) {
    return {call(library.attr("from_host"), array, call(from_arrays("on_host"), other.array, name)),
            name};
  }
  if (other.view.device.is_cuda() && !other.library.is(library)) {
    throw TypeError(concat(name, " is a ", title_of(other.library),
                           " array on a GPU, but data is a ", title_of(library),
                           " array; convert one of them"));
  }
  return other;
}

nb::object Operand::produce(const Operation& operation, nb::handle out, const View* like) const {
  if (!out.is_none()) {
    run(operation, view_of_out(out));
    return nb::borrow(out);
  }
  View result = form_of(operation, view);
  const auto strides =
      strides_like(like != nullptr ? *like : view, result.shape, size_of(result.dtype));
  const bool is_strided =
      strides && (shortcut_ != nullptr || nb::cast<bool>(library.attr("has_strides")));
  if (is_strided) result.strides = *strides;
  nb::object made = make(result, !is_strided);
  if (!result.device.is_cuda())
    prefer_huge_pages(result.data, result.shape.elements() * size_of(result.dtype));
  run(operation, result);
  if (shortcut_ != nullptr) return made;
  const nb::object hand_over = library.attr("hand_over");
  return hand_over.is_none() ? made : call(hand_over, array, made);
}

nb::object Operand::make(View& result, bool is_in_c_order) const {
  if (shortcut_ != nullptr) {
    if (nb::object made = shortcut_->make(result); made.is_valid()) return made;
  }
  const std::string_view dtype = name_of(result.dtype);
  nb::object made = is_in_c_order ? call(library.attr("empty"), array, result.shape, dtype)
                                  : call(library.attr("empty_strided"), array, result.shape, dtype,
                                         strides_in_elements(result));
  result.data = address_in(library, made);
  return made;
}

View Operand::view_of_out(nb::handle out) const {
  if (!out.type().is(array.type()) && !library_of(out).is(library)) {
    throw TypeError(concat("out is a ", nb::str(out.type().attr("__module__")).c_str(), ".",
                           nb::str(out.type().attr("__name__")).c_str(), ", but must be a ",
                           title_of(library), " array like the input"));
  }
  call(library.attr("accept_out"), out);
  View written;
  if (shortcut_ != nullptr && shortcut_for(out) == shortcut_ && shortcut_->describe(out, written))
    return written;
  return nb::cast<View>(call(library.attr("view"), out, "out"));
}

void Operand::run(const Operation& operation, const View& out) const {
  const bool is_on_gpu = view.device.is_cuda();
  const bool waits = is_on_gpu && shortcut_ == nullptr && nb::cast<bool>(library.attr("waits"));
  std::optional<KnownDevices> known;
  if (shortcut_ != nullptr) known.emplace();
  Lender lender{*this};
  const ScratchScope scope(std::ref(lender));
  const ReleasedGil released;
  operation(view, out, stream_of(stream));
  if (waits) synchronize(view.device, stream_of(stream));
}

View on_host(nb::handle given, const char* name) {
  if (View view; shortcut_for(given) != nullptr && shortcut_for(given)->describe(given, view) &&
                 !view.device.is_cuda() && view.dtype != DType::boolean)
    return view;
  Shape shape;
  const auto values = std::make_shared<std::vector<double>>();
  if (read_plain(given, 0, shape, *values)) {
    View view(values->data(), shape);
    view.owner = values;
    return view;
  }
  const Operand converted(call(from_arrays("on_host"), given, name), name);
  const auto kept = std::make_shared<Array>(copy_to(Device::cpu(), converted.view));
  View view = *kept;
  view.owner = kept;
  return view;
}

View form_of(const Operation& operation, const View& input) {
  const Shape shape = operation.output_shape(input.shape);
  const DType dtype = operation.output_dtype(input.dtype);
  // An input with no memory is only planned for.
  if (!input.device.is_cuda() && input.data != nullptr) check_fits_on_host(dtype, shape);
  return {nullptr, dtype, shape, input.device};
}

void bind_operand(nb::module_& module) {
  set_out_of_memory_handler(free_caches);
  nb::class_<Operand>(module, "Operand")
      .def(nb::init<nb::handle, const char*>(), nb::arg().none(), nb::arg())
      .def_ro("array", &Operand::array)
      .def_ro("library", &Operand::library)
      .def_ro("view", &Operand::view)
      .def_ro("stream", &Operand::stream)
      .def_prop_ro("device", [](const Operand& given) { return number_of(given.view.device); })
      .def("beside", &Operand::beside, nb::arg().none(), nb::arg())
      .def("produce", &Operand::produce, nb::arg(), nb::arg().none(),
           nb::arg().none() = nb::none());
}

}  // namespace gridlerp::python
