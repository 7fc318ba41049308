// Where a grid's samples lie.
#pragma once

#include <initializer_list>
#include <optional>
#include <vector>

#include "gridlerp/math/lattice.hpp"
#include "gridlerp/types/view.hpp"

namespace gridlerp {

/// It keeps the type that they were given in: a point outside only by that type's rounding is
/// inside, and 64-bit integers, such as times in nanoseconds, lose no digit.
class Nodes {
 public:
  Nodes(std::vector<double> each) : values_(std::move(each)) {}
  Nodes(std::initializer_list<double> each) : values_(each) {}
  /// Reads `each`, of any real type, after `stream`.
  Nodes(const ConstView& each, Stream stream = nullptr);

  /// Even steps from the first of two `ends` to the second: an extent that keeps its type.
  static Nodes between(Nodes ends) {
    ends.are_ends_ = true;
    return ends;
  }

  const std::vector<double>& values() const { return values_; }
  /// What `values` leave out of the integers. Empty if that is nothing.
  const std::vector<double>& residues() const { return residues_; }
  DType dtype() const { return dtype_; }
  bool are_ends() const { return are_ends_; }

 private:
  std::vector<double> values_;
  std::vector<double> residues_;
  DType dtype_ = DType::float64;
  bool are_ends_ = false;
};

/// The nodes of several axes.
struct NodesByAxis : std::vector<Nodes> {
  using vector::vector;
  NodesByAxis(const std::vector<std::vector<double>>& lists) : vector(lists.begin(), lists.end()) {}
};

/// Where the samples lie: by `extent`, by `nodes` or, with neither, at their indices.
struct Placement {
  std::vector<Extent> extent{};
  /// Each sample's coordinate, rising or falling. Uneven steps take any method but `lanczos`.
  NodesByAxis nodes{};
  /// The axes that those are for; by default the first ones, or with neither of them all.
  std::vector<int> axes{};
  /// A linear float32 grid of 2 or 3 axes may keep a second layout for scattered reads if it
  /// takes no more than this. It is four times the data's size, and changes no result.
  Index max_extra_bytes = Index{4} << 30;
  /// In the units of the coordinates: one for all the axes, or one or none for each. It makes an
  /// axis periodic, whether or not its last node repeats the first.
  std::vector<std::optional<double>> period{};
};

}  // namespace gridlerp
