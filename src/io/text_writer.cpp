// Text tables, with the fewest digits that read back exactly.
#include <fmt/compile.h>
#include <fmt/format.h>

#include "base/element.hpp"
#include "base/integer.hpp"
#include "cpu/thread_pool.hpp"
#include "io/formats.hpp"

namespace gridlerp::io {
namespace {

/// Threads format this many numbers at a time, and so many such slices are held at once.
constexpr Index slice_numbers = 1 << 14;
constexpr Index slices_a_write = 64;

/// The number with the fewest digits that rounds to `half`.
template <class T>
double shortest(T half) {
  const auto with_digits = [&](int digits) {
    return std::stod(fmt::format("{:.{}g}", static_cast<float>(half), digits));
  };
  for (int digits = 1; digits < 5; ++digits) {
    if (narrow<T>(with_digits(digits), {}).bits == half.bits) return with_digits(digits);
  }
  return with_digits(5);
}

template <class T>
void append_number(fmt::memory_buffer& text, T element, std::optional<double> nan_as) {
  const auto out = fmt::appender(text);
  const auto value = widen<double>(element);
  if (std::isnan(value) && nan_as) {
    fmt::format_to(out, "{}", *nan_as);
  } else if (!std::isfinite(value)) {
    // The spellings that MATLAB, Octave, NumPy and R all read.
    const std::string_view infinity = value > 0 ? "Inf" : "-Inf";
    fmt::format_to(out, "{}", std::isnan(value) ? "NaN" : infinity);
  } else if constexpr (Half<T>) {
    fmt::format_to(out, "{}", shortest(element));
  } else {
    fmt::format_to(out, FMT_COMPILE("{}"), +element);
  }
}

class TextWriter : public Writer {
 public:
  TextWriter(OutputFile& file, Index columns, char separator, std::optional<double> nan_as)
      : file_(file), columns_(columns), separator_(separator), nan_as_(nan_as) {}

  void append(const ConstView& run, std::span<const std::uint8_t> /*voids*/) override {
    const Index count = run.shape.elements();
    for (Index start = 0; start < count; start += slices_a_write * slice_numbers) {
      std::vector<fmt::memory_buffer> texts(
          std::min(divide_up(count - start, slice_numbers), slices_a_write));
      cpu::parallel_for(std::ssize(texts), 64 * slice_numbers, [&](Index slice, Index end) {
        for (; slice < end; ++slice) {
          const Index first = start + slice * slice_numbers;
          format(run, {first, std::min(first + slice_numbers, count)}, texts[slice]);
        }
      });
      for (const fmt::memory_buffer& text : texts) file_.write({text.data(), text.size()});
    }
    written_ += count;
  }

 private:
  void format(const ConstView& run, Range elements, fmt::memory_buffer& text) const {
    visit_real(run.dtype, [&]<class T>(T /*element*/) {
      Index column = (written_ + elements.begin) % columns_;
      for (Index at = elements.begin; at < elements.end; ++at) {
        append_number(text, load<T>(static_cast<const T*>(run.data) + at), nan_as_);
        column = column + 1 == columns_ ? 0 : column + 1;
        text.push_back(column == 0 ? '\n' : separator_);
        // Without the space, 12,5 could be read as one number.
        if (separator_ == ',' && columns_ == 2 && column == 1) text.push_back(' ');
      }
    });
  }

  OutputFile& file_;
  Index columns_;
  char separator_;
  std::optional<double> nan_as_;
  Index written_ = 0;
};

}  // namespace

std::unique_ptr<Writer> start_text(OutputFile& file, const Shape& shape, char separator,
                                   std::optional<double> nan_as) {
  return std::make_unique<TextWriter>(file, shape.rank() == 2 ? shape[1] : 1, separator, nan_as);
}

}  // namespace gridlerp::io
