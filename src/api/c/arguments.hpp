// Reads the arrays and the named arguments of the C interface.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "gridlerp/gridlerp.h"
#include "gridlerp/types/view.hpp"

namespace gridlerp::c {

Device device_of(const char* name);
View view_of(const gridlerp_array* array, std::string_view name);

/// It notes the names that are asked for, and so knows which the operation takes.
class Arguments {
 public:
  Arguments(std::span<const gridlerp_argument> given, Stream stream);

  Stream stream() const { return stream_; }
  bool counts_from_one() const { return counts_from_one_; }

  /// The values of all the arguments of that name, end to end. `T` is a word, a view or a number.
  template <class T>
  std::vector<T> each(const char* name);
  /// The same, refusing more than one.
  template <class T>
  std::optional<T> one(const char* name) {
    const std::vector<T> values = each<T>(name);
    refuse_list(name, values.size());
    return values.empty() ? std::nullopt : std::optional<T>(values[0]);
  }
  /// Leaves `field` as it is if there is none.
  template <class T>
  void read(const char* name, T& field) {
    field = one<T>(name).value_or(field);
  }
  ConstView needed(const char* name);
  bool is_text(const char* name);

  /// An axis or a like number, counted from 0 whatever the caller counts from.
  Index from_zero(const char* name, Index number) const;
  /// The same for coordinates, which takes a copy if they count from 1.
  ConstView from_zero(const char* name, const ConstView& coordinates) const;

  /// Refuses an argument that nothing has asked for.
  void finish() const;

 private:
  std::vector<gridlerp_argument> named(const char* name);
  static void refuse_list(const char* name, std::size_t count);

  std::span<const gridlerp_argument> given_;
  std::vector<const char*> asked_;
  Stream stream_;
  bool counts_from_one_ = false;
};

}  // namespace gridlerp::c
