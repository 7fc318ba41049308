// NumPy's .npy format, versions 1 to 3.

#include <bit>
#include <charconv>

#include "base/integer.hpp"
#include "gridlerp/types/message.hpp"
#include "io/formats.hpp"

namespace gridlerp::io {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';

/// NumPy's code for a type, without the byte order: "u2" for uint16.
std::string code_of(DType dtype) {
  return concat(name_of(dtype)[0], size_of(dtype));
}

/// The Python dictionary at the start of a file.
class Header {
 public:
  Header(const Path& path, std::string_view text) : path_(path), text_(text) {}

  /// A view of `data` as the header describes it.
  ConstView view(const void* data) const {
    const std::string_view descr = enclosed(value_of("descr"));
    const bool has_order = descr.find_first_of("<>|=") == 0;
    ConstView array(data, dtype_named(descr.substr(has_order ? 1 : 0)), shape());
    array.byte_swapped = descr.starts_with(native_order == '<' ? '>' : '<');
    const std::string_view fortran_order = value_of("fortran_order");
    if (fortran_order.starts_with("True")) {
      Index stride = size_of(array.dtype);
      for (int axis = 0; axis < array.shape.rank(); ++axis) {
        array.strides[axis] = stride;
        stride *= array.shape[axis];
      }
    } else if (!fortran_order.starts_with("False")) {
      damaged();
    }
    return array;
  }

 private:
  [[noreturn]] void damaged() const { throw FileError(path_, "the .npy header is damaged"); }

  /// The text from a key's value on.
  std::string_view value_of(std::string_view key) const {
    const std::size_t colon = text_.find(':', text_.find(key));
    const std::size_t value = text_.find_first_not_of(": ", colon);
    if (value == std::string_view::npos) damaged();
    return text_.substr(value);
  }

  /// What lies between the quotes or brackets that `value` starts with.
  std::string_view enclosed(std::string_view value) const {
    if (value[0] == '[') throw FileError(path_, "holds records; save one numeric field instead");
    const std::size_t end = value.find(value[0] == '(' ? ')' : value[0], 1);
    if (end == std::string_view::npos || value.find_first_of("('\"") != 0) damaged();
    return value.substr(1, end - 1);
  }

  DType dtype_named(std::string_view code) const {
    for (int index = 0; index <= static_cast<int>(DType::complex128); ++index) {
      const auto dtype = static_cast<DType>(index);
      if (dtype != DType::bfloat16 && code == code_of(dtype)) return dtype;
    }
    throw FileError(
        path_,
        concat("holds elements of type '", code,
               "'; save it as bools, integers, floats of up to 64 bits, or complex numbers"));
  }

  Shape shape() const {
    const std::string_view sizes = enclosed(value_of("shape"));
    constexpr std::string_view between = ", L";  // Python 2 wrote its long integers as 3L.
    Shape shape;
    for (std::size_t at = sizes.find_first_not_of(between); at != std::string_view::npos;) {
      Index size = 0;
      const auto parsed = std::from_chars(sizes.data() + at, sizes.data() + sizes.size(), size);
      if (parsed.ec != std::errc() || size < 0) damaged();
      shape.push_back(size);
      at = sizes.find_first_not_of(between, parsed.ptr - sizes.data());
    }
    return shape;
  }

  const Path& path_;
  std::string_view text_;
};

}  // namespace

bool starts_as_npy(std::string_view bytes) {
  return bytes.starts_with(magic);
}

Stored read_npy(const Source& file) {
  const Path& path = file->path();
  std::string_view rest = file->bytes();
  const auto take = [&](std::size_t count, std::string_view what) {
    if (rest.size() < count) {
      throw FileError(path, concat("the file is truncated: ", what, " needs ", count,
                                   " bytes, but only ", rest.size(), " are there"));
    }
    const std::string_view taken = rest.substr(0, count);
    rest.remove_prefix(count);
    return taken;
  };
  if (!rest.starts_with(magic))
    throw FileError(path, "is not a .npy file: it lacks NumPy's signature");
  const int version =
      static_cast<unsigned char>(take(magic.size() + 2, "the header")[magic.size()]);
  if (version < 1 || version > 3) {
    throw FileError(path, concat("is in .npy version ", version, "; versions 1 to 3 can be read"));
  }
  std::size_t header_bytes = 0;
  unsigned shift = 0;
  for (const char byte : take(version == 1 ? 2 : 4, "the header")) {
    header_bytes |= std::size_t{static_cast<unsigned char>(byte)} << shift;
    shift += 8;
  }
  const Header header(path, take(header_bytes, "the header"));
  const void* const elements = rest.data();
  const ConstView view = header.view(elements);
  take(view.shape.elements() * size_of(view.dtype),
       concat("its ", to_string(view.shape), " array of ", name_of(view.dtype)));
  if (rest.starts_with(magic)) {
    throw FileError(path, "holds several arrays, one after another; save each to its own file");
  }
  Stored stored{.view = view, .file = file};
  if (!rest.empty())
    stored.losses.push_back(concat("the ", rest.size(), " bytes after its array are not read"));
  return stored;
}

std::string npy_header(DType dtype, const Shape& shape) {
  std::string sizes;
  for (const Index size : shape) sizes += concat(sizes.empty() ? "" : ", ", size);
  std::string header =
      concat("{'descr': '", size_of(dtype) == 1 ? '|' : native_order, code_of(dtype),
             "', 'fortran_order': False, 'shape': (", sizes, shape.rank() == 1 ? "," : "", "), }");
  const Index prefix = std::ssize(magic) + 4;
  const Index size = round_up(prefix + std::ssize(header) + 1, 64) - prefix;
  header.resize(size - 1, ' ');
  return concat(magic, '\1', '\0', static_cast<char>(size % 256), static_cast<char>(size / 256),
                header, '\n');
}

}  // namespace gridlerp::io
