#include "io/census.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/element.hpp"
#include "io/blocks.hpp"
#include "io/pixels.hpp"

namespace gridlerp::io {
namespace {

template <class T>
std::string describe_as(const Stored& stored) {
  using Value = Comparable<T>;
  const ConstView& array = stored.view;
  const Options options{.nodata = stored.meaning.nodata};
  const Nodata nodata(options, array.dtype,
                      is_complex(array.dtype) ? DType::complex128 : DType::float64);
  const Marks::Test<T> marks(nodata.in_samples);
  const Index parts = is_complex(array.dtype) ? 2 : 1;
  std::optional<std::pair<Value, Value>> range;
  Index nans = 0;
  Index voids = 0;
  Index masked = 0;
  const Cutter cutter(array.shape, array.shape.rank(), [&](const Box& box) {
    return static_cast<double>(shape_of(box).elements() * size_of(array.dtype));
  });
  for (Index number = 0; number < cutter.count(); ++number) {
    const Array dense = copy_to({}, Block(stored, cutter.box(number)).view());
    const Array mask = stored.mask ? mask_of(stored, cutter.box(number)) : Array();
    const auto* const valid = static_cast<const std::uint8_t*>(mask.data());
    for (Index at = 0, count = dense.shape().elements(); at < count; ++at) {
      const T* const element = static_cast<const T*>(dense.data()) + at * parts;
      if (valid != nullptr && valid[at] == 0) {
        ++masked;
      } else if (std::isunordered(widen<Value>(element[0]), widen<Value>(element[parts - 1]))) {
        ++nans;
      } else if (options.nodata && marks.is_at(reinterpret_cast<const char*>(element), false)) {
        ++voids;
      } else {
        const auto [low, high] =
            std::minmax({widen<Value>(element[0]), widen<Value>(element[parts - 1])});
        range = range ? std::pair(std::min(range->first, low), std::max(range->second, high))
                      : std::pair(low, high);
      }
    }
  }
  std::string text =
      fmt::format("shape: {}\ntype:  {}\n", to_string(array.shape), name_of(array.dtype));
  if (range) {
    text += fmt::format("range: {} to {}{}\n", +range->first, +range->second,
                        is_complex(array.dtype) ? ", over both parts" : "");
  }
  if (nans != 0) text += fmt::format("NaNs:  {}\n", nans);
  const auto samples = [](Index count) {
    return fmt::format("{} sample{}", count, count == 1 ? "" : "s");
  };
  if (options.nodata) {
    text += fmt::format("nodata: {}, in {}\n", static_cast<double>(options.nodata->real()),
                        samples(nodata.is_nan ? nans : voids));
  }
  if (stored.mask) text += fmt::format("mask:  hides {}\n", samples(masked));
  return text;
}

}  // namespace

std::string describe_values(const Stored& stored) {
  return visit_real(stored.view.dtype,
                    [&]<class T>(T /*element*/) { return describe_as<T>(stored); });
}

}  // namespace gridlerp::io
