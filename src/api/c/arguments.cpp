#include "api/c/arguments.hpp"

#include "base/arguments.hpp"
#include "base/element.hpp"
#include "gridlerp/types/memory_order.hpp"
#include "gridlerp/types/message.hpp"

namespace gridlerp::c {
namespace {

static_assert(GRIDLERP_MAX_RANK == max_rank);

ConstView view_in(const gridlerp_argument& argument) {
  if (argument.text != nullptr)
    fail<TypeError>("'", argument.name, "' is the text '", argument.text, "', but takes numbers");
  if (argument.array != nullptr) return view_of(argument.array, argument.name);
  return {std::vector{argument.number}, Shape()};
}

/// In C order, with every digit of a 64-bit integer.
std::vector<Scalar> scalars_in(const gridlerp_argument& argument, Stream stream) {
  const ConstView view = view_in(argument);
  check_input(view, stream, argument.name);
  const Array dense = copy_to(Device::cpu(), view, stream);
  std::vector<Scalar> scalars(view.shape.elements());
  const Index parts = is_complex(view.dtype) ? 2 : 1;
  visit_real(view.dtype, [&]<class T>(T /*element*/) {
    const auto* next = static_cast<const T*>(dense.data());
    for (Scalar& scalar : scalars) {
      scalar = {widen<long double>(next[0]), parts == 2 ? widen<long double>(next[1]) : 0};
      next += parts;
    }
  });
  return scalars;
}

template <class T>
T converted(Scalar scalar, const char* name) {
  if (scalar.imag() != 0) fail<TypeError>("'", name, "' is complex, but must be real");
  const long double number = scalar.real();
  if constexpr (std::is_integral_v<T>) {
    constexpr Index least = std::numeric_limits<T>::min();
    constexpr Index most = std::numeric_limits<T>::max();
    if (number != std::floor(number))
      fail("'", name, "' has ", number, ", but takes whole numbers");
    if (number < least || number > most)
      fail("'", name, "' has ", number, ", but takes numbers from ", least, " to ", most);
  }
  return static_cast<T>(number);
}

}  // namespace

Device device_of(const char* name) {
  return name == nullptr ? Device::cpu() : parse_device(name);
}

View view_of(const gridlerp_array* array, std::string_view name) {
  if (array == nullptr) fail(name, " is null, but must describe an array");
  if (array->dtype == nullptr) fail<TypeError>(name, " has no dtype; give one, such as 'float32'");
  if (array->rank < 0 || array->rank > max_rank)
    fail(name, " has rank ", array->rank, ", but an array has from 0 to ", max_rank, " axes");
  Shape shape;
  for (int axis = 0; axis < array->rank; ++axis) shape.push_back(array->shape[axis]);
  View view(array->data, parse_dtype(array->dtype), shape, device_of(array->device));
  for (int axis = 0; axis < array->rank && array->strides != nullptr; ++axis)
    view.strides[axis] = array->strides[axis];
  return view;
}

Arguments::Arguments(std::span<const gridlerp_argument> given, Stream stream)
    : given_(given), stream_(stream) {
  for (const gridlerp_argument& argument : given) {
    if (argument.name == nullptr) fail("an argument has no name");
    if (argument.text != nullptr && argument.array != nullptr)
      fail("'", argument.name, "' has both a text and an array; give one");
  }
  read("count_from", counts_from_one_);
}

std::vector<gridlerp_argument> Arguments::named(const char* name) {
  const std::string_view wanted = name;
  if (std::ranges::count(asked_, wanted) == 0) asked_.push_back(name);
  std::vector<gridlerp_argument> found;
  for (const gridlerp_argument& argument : given_) {
    if (argument.name == wanted) found.push_back(argument);
  }
  return found;
}

template <class T>
std::vector<T> Arguments::each(const char* name) {
  std::vector<T> values;
  for (const gridlerp_argument& argument : named(name)) {
    if constexpr (std::is_same_v<T, std::string_view>) {
      if (argument.text == nullptr) fail<TypeError>("'", name, "' is a number, but takes a text");
      values.emplace_back(argument.text);
    } else if constexpr (std::is_same_v<T, ConstView>) {
      values.push_back(view_in(argument));
    } else if constexpr (std::is_same_v<T, Scalar>) {
      for (const Scalar scalar : scalars_in(argument, stream_)) values.push_back(scalar);
    } else {
      for (const Scalar scalar : scalars_in(argument, stream_))
        values.push_back(converted<T>(scalar, name));
    }
  }
  return values;
}

template std::vector<std::string_view> Arguments::each(const char*);
template std::vector<ConstView> Arguments::each(const char*);
template std::vector<Scalar> Arguments::each(const char*);
template std::vector<double> Arguments::each(const char*);
template std::vector<Index> Arguments::each(const char*);
template std::vector<int> Arguments::each(const char*);
template std::vector<std::uint32_t> Arguments::each(const char*);
template std::vector<bool> Arguments::each(const char*);

void Arguments::refuse_list(const char* name, std::size_t count) {
  if (count > 1) fail("'", name, "' has ", count, " values, but takes one");
}

ConstView Arguments::needed(const char* name) {
  const std::optional<ConstView> view = one<ConstView>(name);
  if (!view) fail("the argument '", name, "' is missing");
  return *view;
}

bool Arguments::is_text(const char* name) {
  const std::vector<gridlerp_argument> found = named(name);
  return !found.empty() && found[0].text != nullptr;
}

Index Arguments::from_zero(const char* name, Index number) const {
  if (!counts_from_one_) return number;
  if (number < 1) fail("'", name, "' has ", number, ", but counts from 1");
  return number - 1;
}

ConstView Arguments::from_zero(const char* name, const ConstView& coordinates) const {
  // The operation refuses complex ones.
  if (!counts_from_one_ || is_complex(coordinates.dtype)) return coordinates;
  check_input(coordinates, stream_, name);
  const auto room = [&](DType dtype) {
    return laid_out_like(Array(dtype, coordinates.shape).view(), coordinates);
  };
  const View given = room(coordinates.dtype);
  copy(coordinates, given, stream_);
  const Index count = given.shape.elements();
  View lowered;
  visit_real(given.dtype, [&]<class T>(T /*element*/) {
    const auto* const first = static_cast<const T*>(given.data);
    const auto lower = [&]<class Out>(Out /*element*/) {
      lowered = std::is_same_v<T, Out> ? given : room(dtype_of<Out>());
      std::transform(first, first + count, static_cast<Out*>(lowered.data),
                     [](T value) { return widen<Out>(value) - 1; });
    };
    // Floats are read sooner, so they stay floats unless that would round one.
    if constexpr (std::is_same_v<T, float>) {
      const auto rounds = [](float value) { return value == value && value - 1 != value - 1.0; };
      if (std::none_of(first, first + count, rounds)) return lower(float{});
    }
    lower(double{});
  });
  if (!coordinates.device.is_cuda()) return lowered;
  return copy_to(coordinates.device, lowered, stream_);
}

void Arguments::finish() const {
  for (const gridlerp_argument& argument : given_) find_name("argument", argument.name, asked_);
}

}  // namespace gridlerp::c
