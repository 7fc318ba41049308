// Remembers what a function made of plain arguments, so that Python checks each set of options only
// once. functools.lru_cache would take (True, 2.0) for (1, 2), and no list at all.
#include <map>

#include "python/bindings/shortcut.hpp"

namespace gridlerp::python {
namespace {

constexpr std::size_t most_results = 256;

/// The types and the values of some arguments.
class Key {
 public:
  /// False if the value is not plain, or too long.
  bool add(PyObject* value) {
    if (PyLong_CheckExact(value)) {
      int overflow = 0;
      const long long number = PyLong_AsLongLongAndOverflow(value, &overflow);
      return overflow == 0 && add('i', number);
    }
    if (PyUnicode_CheckExact(value)) {
      Py_ssize_t size = 0;
      const char* const text = PyUnicode_AsUTF8AndSize(value, &size);
      if (text == nullptr) PyErr_Clear();
      return text != nullptr && add('s', size) && append(text, size);
    }
    if (PyFloat_CheckExact(value)) return add('f', PyFloat_AsDouble(value));
    if (value == Py_None || PyBool_Check(value)) return add('o', value);
    if (PyDict_CheckExact(value)) {
      bool is_plain = add('d', PyDict_Size(value));
      PyObject* name = nullptr;
      PyObject* item = nullptr;
      for (Py_ssize_t at = 0; is_plain && PyDict_Next(value, &at, &name, &item) != 0;)
        is_plain = add(name) && add(item);
      return is_plain;
    }
    if (PyList_CheckExact(value)) return add_items('l', value, PyList_Size(value), PyList_GetItem);
    // Such as a torch.Size.
    if (PyTuple_Check(value)) return add_items('t', value, PyTuple_Size(value), PyTuple_GetItem);
    return names_a_dtype(value) && add('o', value);
  }

  std::string_view bytes() const { return {bytes_.data(), size_}; }

 private:
  bool add_items(char kind, PyObject* items, Py_ssize_t count, decltype(&PyList_GetItem) item_of) {
    bool is_plain = add(kind, count);
    for (Py_ssize_t at = 0; is_plain && at < count; ++at) is_plain = add(item_of(items, at));
    return is_plain;
  }

  template <class T>
  bool add(char kind, T value) {
    return append(&kind, 1) && append(static_cast<const void*>(&value), sizeof(T));
  }

  bool append(const void* from, std::size_t count) {
    if (count > bytes_.size() - size_) return false;
    std::memcpy(bytes_.data() + std::exchange(size_, size_ + count), from, count);
    return true;
  }

  std::array<char, 512> bytes_;
  std::size_t size_ = 0;
};

/// The GIL guards it.
struct Memo {
  nb::object function;
  std::map<std::string, nb::object, std::less<>> results{};

  nb::object operator()(PyObject* const* arguments, Py_ssize_t count) {
    Key key;
    const bool is_plain =
        std::all_of(arguments, arguments + count, [&](PyObject* value) { return key.add(value); });
    if (const auto found = is_plain ? results.find(key.bytes()) : results.end();
        found != results.end())
      return found->second;
    nb::object result = call_with(function, {arguments, static_cast<std::size_t>(count)});
    if (results.size() == most_results) results.clear();
    if (is_plain) results.emplace(key.bytes(), result);
    return result;
  }
};

/// A bare function of Python's C interface, since nanobind would pack the arguments in a tuple.
PyObject* call_memo(PyObject* memo, PyObject* const* arguments, Py_ssize_t count) try {
  return (*static_cast<Memo*>(PyCapsule_GetPointer(memo, nullptr)))(arguments, count)
      .release()
      .ptr();
} catch (nb::python_error& error) {
  error.restore();
  return nullptr;
} catch (const std::bad_alloc&) {
  return PyErr_NoMemory();
}

nb::object memoized(nb::object function) {
  static PyMethodDef definition{
      "memoized", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call_memo)),
      METH_FASTCALL, nullptr};
  const nb::capsule memo(new Memo{std::move(function)},
                         [](void* made) noexcept { delete static_cast<Memo*>(made); });
  return nb::steal(PyCFunction_New(&definition, memo.ptr()));
}

}  // namespace

void bind_memo(nb::module_& module) {
  module.def("memoized", memoized);
}

}  // namespace gridlerp::python
