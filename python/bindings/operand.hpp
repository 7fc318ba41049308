// Carries a call's arrays from Python, and its result back.
#pragma once

#include "python/bindings/shortcut.hpp"

namespace gridlerp::python {

/// An input array, with the library, device and stream that the call then works in.
class Operand {
 public:
  /// `name` is the argument's.
  Operand(nb::handle given, const char* name);
  Operand(Operand&&) = default;
  ~Operand();

  /// A second input, brought to this one's GPU if it is on the host.
  Operand beside(nb::handle given, const char* name) const;

  /// Runs `operation` into `out` or, if that is None, into a new array with the order of axes of
  /// `like`, or of this one.
  nb::object produce(const Operation& operation, nb::handle out, const View* like = nullptr) const;

  nb::object array;
  nb::object library;
  View view;
  StreamHandle stream = 0;

 private:
  nb::object make(View& result, bool is_in_c_order) const;
  View view_of_out(nb::handle out) const;
  void run(const Operation& operation, const View& out) const;

  const Shortcut* shortcut_;
};

/// The values of a small array of any library, or of a number or lists of them, on the host.
View on_host(nb::handle given, const char* name);

/// The result's shape, type and device, in C order and with no memory.
View form_of(const Operation& operation, const View& input);

}  // namespace gridlerp::python
