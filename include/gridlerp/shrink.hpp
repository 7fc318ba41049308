// A strong shrink in steps, none of which needs all that one output reads.
#pragma once

#include <optional>
#include <vector>

#include "gridlerp/part.hpp"

namespace gridlerp {

/// Three steps that have the bits of a part of a resize. The first two take one output along the
/// axis that shrinks the most, and carry every other axis along.
class Shrink {
 public:
  /// Nothing if the part's first pass is no long sum of samples alone, or if it has a `nodata`.
  static std::optional<Shrink> of(const Part& part);

  /// That axis, by its number among the addressed ones.
  int number() const;

  /// Each sums its samples sixteen at a time. They are cut near the multiples of `stretch`.
  std::vector<Part> sums(Index output, Index stretch) const;
  /// Adds up `count` values along that axis: the sums of one stretch after, unless it `is_first`,
  /// the two values that the total before gave. That which `is_last` gives one.
  Part total(Index count, bool is_first, bool is_last) const;
  /// The other passes, on the totals of all the part's outputs.
  Part rest() const;

 private:
  explicit Shrink(std::shared_ptr<const Part::State> state) : state_(std::move(state)) {}

  std::shared_ptr<const Part::State> state_;
};

}  // namespace gridlerp
