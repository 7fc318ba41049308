// What the property tests of all operations share.
#pragma once

#include <functional>

#include "tests/support/backend.hpp"

namespace gridlerp::test {

inline constexpr std::array real_dtypes = {
    DType::int8,  DType::uint8,  DType::int16,   DType::uint16,   DType::int32,   DType::uint32,
    DType::int64, DType::uint64, DType::float16, DType::bfloat16, DType::float32, DType::float64};

DType random_dtype(Random& random);
/// Always names a boundary.
Options random_options(Random& random, DType in, int axes = 1);
std::string describe(const Options& options);

/// Sets a nodata, and marks some of the samples with it.
void add_voids(Random& random, Array& data, Options& options);

/// The fill value that the options stand for.
Scalar fill_of(const Options& options, DType out);

/// An array of reference values in C order, with complex parts as a last axis.
struct Exact {
  Shape shape;
  bool complex = false;
  std::vector<reference::Value> values;
};

Exact exact_values(const ConstView& array);

/// Replaces each line along `axis` by `count` values of `output`.
Exact apply_along(const Exact& in, int axis, Index count, Boundary boundary, Scalar fill,
                  const std::function<reference::Value(const reference::Line&, Index)>& output);

void expect_within_bound(const ConstView& result, const Exact& exact, DType in,
                         const Options& options);

/// Runs `run` between randomly laid out arrays. It must write `expected` and nothing else.
void expect_same_in_any_layout(Random& random, Device device, const Array& data,
                               const Array& expected, const Work& run);

Range random_range(Random& random, Index size);

/// What `part` reads of `data`, whose `axes` it cuts.
Array block_for(const Part& part, const Array& data, const std::vector<int>& axes);

/// `part`, given what it reads of `data`, must make the block `outputs` of `whole`.
void expect_part_of(const Array& whole, const Part& part, const Array& data,
                    const std::vector<int>& axes, const std::vector<Range>& outputs, Device device);

}  // namespace gridlerp::test
