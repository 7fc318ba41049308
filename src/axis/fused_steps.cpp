#include "axis/fused_steps.hpp"

#include <algorithm>
#include <bit>

#include "gridlerp/types/message.hpp"

namespace gridlerp {
namespace {

constexpr int packed_bits = 12;

bool changes_words(const RawFormat& format) {
  return format.shift != 0 || format.mask || format.is_signed || format.packing != Packing::none;
}

void check_rows(const Rows& table, std::string_view name, Index maps, Index columns,
                std::string_view of_what) {
  if (table.rows == 0) return;
  if (table.columns != columns)
    fail(name, " has ", table.columns, " values, but needs one for each of the ", columns, " ",
         of_what);
  if (table.rows != 1 && table.rows != maps)
    fail(name, " has ", table.rows, " rows, but positions has ", maps,
         "; give one row, or one for each map");
  const auto bad =
      std::ranges::find_if(table.values, [](double value) { return !std::isfinite(value); });
  if (bad != table.values.end())
    fail(name, " has ", *bad, " at index ", (bad - table.values.begin()) / table.parts,
         ", but must be finite");
}

}  // namespace

Decoder::Decoder(const RawFormat& format, DType dtype)
    : shift(format.shift), packing(format.packing), step(format.channels), offset(format.channel) {
  const bool is_packed = packing != Packing::none;
  if (is_packed && dtype != DType::uint8) {
    fail<TypeError>("data is ", name_of(dtype),
                    ", but packed samples must be given as uint8 bytes");
  }
  if (!is_integer(dtype) || size_of(dtype) > 4) {
    if (changes_words(format))
      fail<TypeError>("data is ", name_of(dtype),
                      ", but shift, mask and signed are for integers of up to 32 bits");
    return;
  }
  const int bits = is_packed ? packed_bits : static_cast<int>(8 * size_of(dtype));
  if (shift < 0 || shift >= bits) fail("shift is ", shift, ", but a word has ", bits, " bits");
  const std::uint32_t left = ~0U >> (32 - bits + shift);
  mask = format.mask.value_or(left);
  if (mask == 0 || (mask & ~left) != 0) {
    fail("mask is ", mask, ", but must pick from the ", bits - shift,
         " bits that are left after the shift");
  }
  const bool has_sign =
      visit_real(dtype, [](auto element) { return std::is_signed_v<decltype(element)>; });
  sign = format.is_signed.value_or(has_sign) ? std::bit_floor(mask) : 0;
}

bool StepTables::decodes() const {
  return changes_words(raw);
}

Index StepTables::line_elements() const {
  const Index words = Shape{length, raw.channels}.elements();
  return raw.packing == Packing::none ? words : words / 2 * 3;
}

void StepTables::check(const Options& options) const {
  if (raw.channel < 0 || raw.channel >= raw.channels) {
    fail("channel is ", raw.channel, ", but channels is ", raw.channels, " and they count from 0");
  }
  if (raw.packing != Packing::none && length % 2 != 0 && raw.channels % 2 != 0) {
    fail("packing holds samples in pairs, but a line has an odd number of them (length ", length,
         ")");
  }
  check_rows(subtract, "subtract", maps, length, "samples of a line");
  check_rows(multiply, "multiply", maps, outputs, "positions");
  if (padded < outputs)
    fail("pad_to is ", padded, ", but there are ", outputs, " positions; it can only add zeros");
  if (options.method == Method::texture && !is_plain()) {
    fail(
        "method 'texture' takes one map and no subtract, multiply, pad_to or raw format; use "
        "method 'linear'");
  }
  if (options.basis().votes && (changes_values() || padded != outputs || raw.channels != 1))
    fail("method 'label' takes no subtract, multiply, pad_to or raw format; use method 'nearest'");
  if (options.nodata && changes_values())
    fail(
        "nodata cannot be used with subtract, multiply or a raw format, which would alter the "
        "mark");
}

}  // namespace gridlerp
