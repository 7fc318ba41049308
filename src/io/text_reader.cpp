// Text tables as MATLAB, NumPy and spreadsheets save them. No line that could be data is skipped.

#include <strings.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "core/message.hpp"
#include "io/formats.hpp"
#include "io/text_fields.hpp"

namespace gridlerp::io {
namespace {

constexpr auto npos = std::string_view::npos;

bool is_number(std::string_view field) {
  return parse_number(field).has_value();
}

/// The separator of the last line that reads as a row of several numbers. A comma is one only if
/// nothing else is, since elsewhere it is the decimal mark.
char find_separator(std::span<const TextLine> lines) {
  for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
    for (const char separator : {';', ',', '\t', ' '}) {
      const auto fields = split_fields(line->text, separator);
      const bool ends_fields = separator == ';' || fields.size() > 1;
      const bool used = ends_fields && line->text.find(separator) != npos;
      if (used && std::ranges::all_of(fields, is_number)) {
        // Tabs that only line columns up are as good as spaces.
        return separator == '\t' && line->text.find(' ') != npos ? ' ' : separator;
      }
    }
  }
  return ',';
}

class TableReader {
 public:
  TableReader(const Path& path, std::string_view text)
      : path_(path), lines_(split_lines(text)), separator_(find_separator(lines_)) {}

  Stored read() {
    const auto first_row = std::ranges::find_if(lines_, [&](const TextLine& line) {
      return std::ranges::all_of(fields_of(line), is_number);
    });
    if (first_row == lines_.end()) fail_for_lack_of_rows();
    const std::span<const TextLine> headings(lines_.begin(), first_row);
    const std::span<const TextLine> rows(first_row, lines_.end());
    const std::size_t columns = fields_of(rows[0]).size();
    const TextLine header = headings.empty() ? TextLine{} : headings.back();
    for (const TextLine& line : headings) {
      if (esri_entry(line).empty() &&
          !(line.number == header.number && numbers_columns(line, rows)))
        check_heading(line, columns);
    }
    const std::vector<std::string_view> names = fields_of(header);
    check_names_have_values(names.size(), rows[0]);
    const std::size_t labels = has_row_labels(header, rows[0]) ? 1 : 0;

    const auto values = std::make_shared<std::vector<double>>();
    for (const TextLine& row : rows) read_row(row, rows[0], columns, labels, *values);
    check_decimal_marks(columns);
    const Shape shape{std::ssize(rows), static_cast<Index>(columns - labels)};
    Stored table{ConstView(values->data(), shape), values};
    if (names.size() == columns) table.column_names.assign(names.begin() + labels, names.end());
    // "Height, m" is no sign of two columns.
    const bool has_header = names.size() == columns && header.text.find(", ") == npos;
    const auto is_one_number = [](const TextLine& line) {
      return is_number(split_fields(line.text, ';')[0]);
    };
    if (separator_ == ',' && columns == 2 && !has_header &&
        std::ranges::all_of(rows, is_one_number)) {
      table.ambiguous_line = rows[0].number;
    }
    if (shape[0] == 1 || shape[1] == 1) table.meaning.image_axes = {shape[1] == 1 ? 0 : 1};
    for (const TextLine& line : headings) read_esri_heading(line, table);
    return table;
  }

 private:
  struct Sighting {
    TextLine line;
    std::string_view field;
  };

  [[noreturn]] void fail_at(const TextLine& line, std::string_view problem) const {
    throw FileError(path_, concat("line ", line.number, " ", problem));
  }

  std::vector<std::string_view> fields_of(const TextLine& line) const {
    return split_fields(line.text, separator_);
  }

  [[noreturn]] void fail_at_field(const TextLine& line, std::size_t column, std::string_view field,
                                  std::string_view or_else = "") const {
    const std::string found = field.empty() ? "nothing" : concat("'", field.substr(0, 40), "'");
    fail_at(line, concat("has ", found, " in column ", column + 1,
                         ", which is not a number; write NaN for a missing value", or_else));
  }

  [[noreturn]] void fail_for_lack_of_rows() const {
    for (const TextLine& line : lines_) {
      if (const Words words = count_words(line.text); 2 * words.numeric < words.all) continue;
      const auto fields = fields_of(line);
      const auto spoilt = std::ranges::find_if_not(fields, is_number);
      fail_at_field(line, spoilt - fields.begin(), *spoilt);
    }
    throw FileError(path_, "holds no row of numbers");
  }

  /// Empty cells may end the rows, but not under a name.
  void check_names_have_values(std::size_t names, const TextLine& row) const {
    const std::size_t columns = fields_of(row).size();
    const auto cells = static_cast<std::size_t>(std::ranges::count(row.text, separator_)) + 1;
    if (separator_ != ' ' && names > columns && cells >= names) fail_at_field(row, columns, "");
  }

  /// pandas and R write labels first, and name that column with nothing or not at all.
  bool has_row_labels(const TextLine& header, const TextLine& row) const {
    const std::vector<std::string_view> names = fields_of(header);
    const std::size_t columns = fields_of(row).size();
    if (columns < 2 || header.text.empty()) return false;
    if (names.size() == columns) return names[0].empty();
    return names.size() + 1 == columns && header.text.starts_with('"') &&
           row.text.starts_with('"') && std::ranges::count(row.text, '"') == 2;
  }

  void read_row(const TextLine& row, const TextLine& first, std::size_t columns, std::size_t labels,
                std::vector<double>& values) {
    if (row.empty_row_before != 0) {
      fail_at({row.empty_row_before, ""},
              "is a row of empty cells; write NaN for missing values, or delete the line");
    }
    const auto fields = fields_of(row);
    if (separator_ == ' ' && row.text.find('\t') != npos) check_tabbed_cells(row);
    for (std::size_t column = labels; column < fields.size(); ++column) {
      values.push_back(number_in(row, column, fields[column]));
    }
    if (fields.size() == columns) return;
    const bool may_be_decimals = separator_ == ',' && std::min(columns, fields.size()) == 1;
    fail_at(row, concat("has ", fields.size(), " values, but line ", first.number, " has ", columns,
                        "; every row needs as many",
                        may_be_decimals ? " (if these are decimal commas, use points)" : ""));
  }

  /// Where tabs and spaces both separate, a spreadsheet's cells must not hold spaces of their own.
  void check_tabbed_cells(const TextLine& row) const {
    std::string_view rest = row.text;
    for (std::size_t column = 0; !rest.empty(); ++column) {
      const std::string_view cell = rest.substr(0, rest.find('\t'));
      rest.remove_prefix(std::min(cell.size() + 1, rest.size()));
      if (could_group_thousands(cell, ' '))
        fail_at(row, concat("has '", cell,
                            "', which could be one number or two; use no thousands separators"));
      if (!cell.empty() && !rest.empty() && cell.find_first_not_of(' ') == npos)
        fail_at_field(row, column, "");
    }
  }

  /// pandas numbers the columns and the rows of a plain array from 0.
  bool numbers_columns(const TextLine& header, std::span<const TextLine> rows) const {
    const std::vector<std::string_view> names = fields_of(header);
    for (std::size_t column = 0; column < names.size(); ++column) {
      if (names[column] != (column == 0 ? "" : std::to_string(column - 1))) return false;
    }
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (fields_of(rows[row])[0] != std::to_string(row)) return false;
    }
    return names.size() == fields_of(rows[0]).size();
  }

  /// An Esri ASCII grid has a line for each of its properties. Returns that one's name, if any.
  static std::string_view esri_entry(const TextLine& line) {
    const auto words = split_fields(line.text, ' ');
    if (words.size() != 2 || !is_number(words[1])) return {};
    for (const char* key : {"ncols", "nrows", "xllcorner", "yllcorner", "xllcenter", "yllcenter",
                            "cellsize", "nodata_value"}) {
      if (strcasecmp(std::string(words[0]).c_str(), key) == 0) return key;
    }
    return {};
  }

  void read_esri_heading(const TextLine& line, Stored& table) const {
    const std::string_view key = esri_entry(line);
    if (key.empty()) return;
    const double value = parse_number(split_fields(line.text, ' ')[1]).value_or(0);
    if (key == "nodata_value") table.meaning.nodata = value;
    if (key == "cellsize")
      table.notes.emplace_back("its georeferencing was dropped from the output");
    const Index found = table.view.shape[key == "ncols" ? 1 : 0];
    if ((key == "ncols" || key == "nrows") && value != static_cast<double>(found)) {
      fail_at(line, concat("has ", key, " ", value, ", but the table has ", found,
                           "; put each row on one line, and leave none out"));
    }
  }

  /// Lets a line above the table pass as a title or a header, unless it could be a spoilt row.
  void check_heading(const TextLine& line, std::size_t columns) const {
    const auto fields = fields_of(line);
    const auto looks_like_data = [&](std::string_view field) {
      if (is_number(field) || marks_missing_number(field)) return true;
      // With no other column to go by, any sign of a number counts.
      const auto words = split_fields(field, ' ');
      return columns == 1 && (field.find_first_of("0123456789+-.") == 0 ||
                              field.find("\xE2\x88\x92") == 0 ||  // A typographic minus sign.
                              (words.size() <= 2 && std::ranges::any_of(words, is_number)));
    };
    const auto like_data = static_cast<std::size_t>(std::ranges::count_if(fields, looks_like_data));
    const Words words = count_words(line.text);
    const bool is_numeric =
        words.numeric == words.all ||
        (columns > 1 && words.numeric >= columns && 2 * words.numeric >= words.all);
    if (!is_numeric && (fields.size() == columns ? like_data == 0 : 2 * like_data <= fields.size()))
      return;
    const auto spoilt = std::ranges::find_if_not(fields, is_number);
    fail_at_field(line, spoilt - fields.begin(), *spoilt,
                  ", or start the line with # if it is a heading");
  }

  double number_in(const TextLine& line, std::size_t column, std::string_view field) {
    const std::optional<double> number = parse_number(field);
    if (!number) fail_at_field(line, column, field);
    const bool has_point = field.find('.') != npos;
    if (!point_ && has_point) point_ = {line, field};
    points_are_decimal_ |= has_point && !could_group_thousands(field, '.');
    has_whole_numbers_ |= !has_point && std::isfinite(*number);
    if (field.find(',') != npos) {
      if (!comma_) comma_ = {line, field};
      commas_are_decimal_ |= separator_ == ';' || !could_group_thousands(field, ',');
    }
    return *number;
  }

  void check_decimal_marks(std::size_t columns) const {
    // Semicolons go with the languages that write a thousand as 1.000.
    if (separator_ == ';' && point_ && !comma_ && !points_are_decimal_ && has_whole_numbers_ &&
        columns > 2) {
      fail_at(point_->line, concat("has '", point_->field,
                                   "', whose point could mark decimals or thousands; separate the "
                                   "columns with tabs, and use no thousands separators"));
    }
    if (separator_ == ';' && comma_ && columns == 1) {
      fail_at(comma_->line, concat("has '", comma_->field,
                                   ";', which could be one number or two; use decimal points, and "
                                   "no semicolon at the end"));
    }
    if (comma_ && point_) {
      fail_at(comma_->line,
              concat("has '", comma_->field, "' but line ", point_->line.number, " has '",
                     point_->field, "'; use one decimal mark and no thousands separators"));
    }
    if (comma_ && !commas_are_decimal_) {
      fail_at(comma_->line, concat("has '", comma_->field,
                                   "', whose comma could mark decimals or thousands; use decimal "
                                   "points and no thousands separators"));
    }
  }

  const Path& path_;
  std::vector<TextLine> lines_;
  char separator_;
  // The first number with each mark.
  std::optional<Sighting> point_;
  std::optional<Sighting> comma_;
  bool commas_are_decimal_ = false;
  bool points_are_decimal_ = false;
  bool has_whole_numbers_ = false;
};

}  // namespace

Stored read_text(const Path& path) {
  const MappedFile file(path);
  if (file.bytes().find('\0') != npos) {
    throw FileError(path, "is binary or UTF-16, not plain text; save it as UTF-8");
  }
  if (constexpr std::string_view variable = "# name: ";
      file.bytes().find(variable) != file.bytes().rfind(variable)) {
    throw FileError(path, "holds several of Octave's variables; save each to its own file");
  }
  return TableReader(path, file.bytes()).read();
}

}  // namespace gridlerp::io
