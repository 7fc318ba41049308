// A call with all but its arrays settled, which a framework's graph can run without the GIL.
#pragma once

#include <functional>
#include <span>

#include "python/bindings/bindings.hpp"

namespace gridlerp::python {

/// Makes an operation from the arrays that say where it reads.
struct Maker {
  std::function<std::shared_ptr<const Operation>(std::span<const ConstView>, Stream)> make;
};

class Job {
 public:
  /// `gives` is "result", "adjoint", "gradient", or "offset" for the gradient of an offset. `held`
  /// has an item for each operand. Those that are given are on the host, and are copied.
  Job(Maker maker, std::string_view gives, const std::vector<std::optional<View>>& held);

  /// `arrays` are the operands that are not held: the input, then those of the maker, and for a
  /// gradient the values.
  void operator()(std::span<const ConstView> arrays, const View& out, Stream stream) const;

  /// The operation that those arrays make.
  std::shared_ptr<const Operation> operation(std::span<const ConstView> arrays,
                                             Stream stream) const;

 private:
  enum class Gives { result, adjoint, gradient, offset };

  Maker maker_;
  Gives gives_;
  std::vector<std::optional<ConstView>> held_;
};

}  // namespace gridlerp::python
