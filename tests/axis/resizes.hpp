// Compares a back end's resize with that of the portable code.
#pragma once

#include "gridlerp/types/message.hpp"
#include "tests/support/jobs.hpp"

namespace gridlerp::test {

class ResizesOnEachBackend : public OnEachBackend {
 protected:
  static void expect_portable_bits(Random& random, const Array& data, const Shape& shape,
                                   const Options& options, const Resizing& how) {
    SCOPED_TRACE(concat(to_string(data.shape()), " ", name_of(data.dtype()), " to ",
                        to_string(shape), ", ", describe(options)));
    const Resizer plan(data.shape(), shape, options, how);
    const Array got = plan(copy_to(device(), data));
    const Array expected = portable_result(data, got.dtype(), got.shape(), plan);
    EXPECT_TRUE(same_bits(got, expected));
    expect_same_in_any_layout(random, device(), data, expected, plan);
  }
};

}  // namespace gridlerp::test
