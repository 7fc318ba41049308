#include "io/text_fields.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <string>
#include <utility>

namespace gridlerp::io {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::string_view blanks = " \t";
constexpr std::string_view numerals = "0123456789";

std::string_view trim(std::string_view text, std::string_view unwanted = blanks) {
  const std::size_t first = text.find_first_not_of(unwanted);
  if (first == npos) return {};
  return text.substr(first, text.find_last_not_of(unwanted) + 1 - first);
}

/// A comment starts with # or % at the start of a line or after a blank, so 5% is not one, and
/// neither is a spreadsheet's #DIV/0!.
std::string_view without_comment(std::string_view line) {
  for (auto at = line.find_first_of("#%"); at != npos; at = line.find_first_of("#%", at + 1)) {
    const std::string_view word = line.substr(at, line.find_first_of(" \t,;", at) - at);
    const bool after_blank = at == 0 || blanks.find(line[at - 1]) != npos;
    const bool is_percent_sign = line[at] == '%' && !trim(line.substr(0, at)).empty() &&
                                 trim(line.substr(at + 1)).find_first_not_of(",;") != 0;
    if (after_blank && !is_percent_sign && !marks_missing_number(word)) return line.substr(0, at);
  }
  return line;
}

}  // namespace

std::vector<TextLine> split_lines(std::string_view text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  while (text.starts_with(mark)) text.remove_prefix(mark.size());
  std::vector<TextLine> lines;
  Index empty_row = 0;
  for (Index number = 1; !text.empty(); ++number) {
    const std::string_view whole = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(whole.size());
    if (!text.empty()) text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
    const std::string_view line = without_comment(whole);
    if (!trim(line, " \t,;").empty()) {
      lines.push_back({number, line, std::exchange(empty_row, 0)});
    } else if (!trim(line).empty() && empty_row == 0) {
      empty_row = number;
    }
  }
  return lines;
}

std::vector<std::string_view> split_fields(std::string_view line, char separator) {
  std::vector<std::string_view> fields;
  std::size_t start = 0;
  bool quoted = false;
  for (std::size_t at = 0; at <= line.size(); ++at) {
    if (at < line.size()) {
      if (line[at] == '"') quoted = !quoted;
      if (quoted || (line[at] != separator && (separator != ' ' || line[at] != '\t'))) continue;
    }
    const std::string_view field = trim(line.substr(start, at - start));
    if (separator != ' ' || !field.empty()) fields.push_back(trim(field, " \t\""));
    start = at + 1;
  }
  while (fields.size() > 1 && fields.back().empty()) fields.pop_back();
  return fields;
}

std::optional<double> parse_number(std::string_view field) {
  if (field.starts_with('+') && !field.starts_with("+-")) field.remove_prefix(1);
  std::string with_point;
  if (const std::size_t comma = field.find(','); comma != npos) {
    if (comma + 1 == field.size()) return std::nullopt;
    with_point = field;
    with_point[comma] = '.';
    field = with_point;
  }
  double value = 0;
  const auto parsed = std::from_chars(field.data(), field.data() + field.size(), value);
  if (parsed.ec != std::errc() || parsed.ptr != field.data() + field.size()) return std::nullopt;
  return value;
}

bool marks_missing_number(std::string_view field) {
  // A spreadsheet's errors, in any language, are like #DIV/0! and #NAME?, but for its #N/A.
  const bool is_error =
      field.size() > 3 && field[0] == '#' && (field.back() == '!' || field.back() == '?') &&
      std::ranges::none_of(field, [](char letter) { return letter >= 'a' && letter <= 'z'; });
  if (is_error) return true;
  constexpr std::array<std::string_view, 12> marks = {
      "-", "--", "?", "na", "n/a", "null", "none", "#n/a", "#nv", "#n/b", "#n/d", "#i/t"};
  const auto lower = [](char letter) { return std::tolower(static_cast<unsigned char>(letter)); };
  return std::ranges::any_of(
      marks, [&](std::string_view mark) { return std::ranges::equal(field, mark, {}, lower); });
}

bool could_group_thousands(std::string_view number, char mark) {
  const std::string_view digits = trim(number, "+-");
  const std::size_t at = digits.find_first_not_of(numerals);
  return at >= 1 && at <= 3 && digits[at] == mark && digits[0] != '0' &&
         std::min(digits.find_first_not_of(numerals, at + 1), digits.size()) == at + 4 &&
         (mark == ' ' || digits.size() == at + 4);
}

Words count_words(std::string_view line) {
  constexpr std::string_view gaps = " \t,;\xC2\xA0";  // With the bytes of a no-break space.
  Words words;
  while (!(line = trim(line, gaps)).empty()) {
    const std::string_view word = line.substr(0, line.find_first_of(gaps));
    line.remove_prefix(word.size());
    ++words.all;
    // The last three bytes are a typographic minus sign.
    words.numeric += trim(word, "\"[(+-.\xE2\x88\x92").find_first_of(numerals) == 0 ? 1 : 0;
  }
  return words;
}

}  // namespace gridlerp::io
