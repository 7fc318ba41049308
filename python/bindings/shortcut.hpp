// Reads and makes the plain arrays of NumPy and PyTorch without their adapters in Python, which
// would take longer than a small call.
#pragma once

#include "python/bindings/bindings.hpp"

namespace gridlerp::python {

/// For the arrays of one exact class. Whatever it declines goes to the adapter.
class Shortcut {
 public:
  virtual ~Shortcut() = default;

  virtual bool describe(nb::handle array, View& view) const = 0;
  /// The one that the caller's work on a GPU is ordered on.
  virtual StreamHandle stream(Device /*gpu*/) const { return 0; }
  /// A new array with the shape, strides, type and device of `view`, whose address it sets; or
  /// nothing.
  virtual nb::object make(View& view) const = 0;

  nb::object library;
};

/// Null if the array's class has none.
const Shortcut* shortcut_for(nb::handle array);

/// Whether it is one of the objects by which NumPy or PyTorch name a type. They last for ever.
bool names_a_dtype(nb::handle value);

}  // namespace gridlerp::python
