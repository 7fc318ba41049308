// .npy and raw files, and output that appears whole or not at all.
#include "io/blocks.hpp"
#include "tests/support/command.hpp"

namespace gridlerp::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using BinaryFile = InAFolder;

std::string npy(const std::string& header, const std::string& data, char version = 1) {
  return "\x93NUMPY"s + version + '\0' + static_cast<char>(header.size()) +
         std::string(version == 1 ? 1 : 3, '\0') + header + data;
}

TEST_F(BinaryFile, EveryTypeRoundTrips) {
  Random random(1);
  for (int type = 0; type <= static_cast<int>(DType::complex128); ++type) {
    if (static_cast<DType>(type) == DType::bfloat16) continue;  // NumPy has none.
    for (const Shape& shape : {Shape{}, Shape{5}, Shape{2, 0}, Shape{2, 3, 4}}) {
      const Array array = noise(random, static_cast<DType>(type), shape, true);
      const io::Stored stored = io::read_array(save("a.NPY", array));
      EXPECT_TRUE(same_bits(io::Block(stored, io::whole_box(shape)).view(), array));
    }
  }
}

TEST_F(BinaryFile, TheHeaderIsNumPys) {
  save("a.npy", make(DType::uint16, {258}));
  std::string header = "{'descr': '<u2', 'fortran_order': False, 'shape': (1,), }";
  header.resize(117, ' ');
  EXPECT_EQ(contents("a.npy"), npy(header + "\n", "\x02\x01"));
}

TEST_F(BinaryFile, ReadsEveryVersionOrderAndByteOrder) {
  for (const char version : {'\1', '\2', '\3'}) {
    write("a.npy", npy("{\"shape\":(2L, 2L),'fortran_order': True, 'descr': '>i2'}\n",
                       "\0\1\0\2\0\3\1\0"s, version));
    EXPECT_THAT(values_of(load("a.npy")), ElementsAre(1, 3, 2, 256));
  }
}

TEST_F(BinaryFile, EveryTruncationOfANpyIsRefused) {
  save("whole.npy", make(DType::float32, {1, 2, 3}));
  const std::string whole = contents("whole.npy");
  for (std::size_t size = 6; size < whole.size(); ++size) {
    write("cut.npy", whole.substr(0, size));
    EXPECT_THAT(error_of<io::FileError>([&] { load("cut.npy"); }), HasSubstr("truncated")) << size;
  }
}

TEST_F(BinaryFile, AnOddNpyNamesWhatIsWrong) {
  const auto error = [&](const std::string& descr, const std::string& shape) {
    write("a.npy", npy("{'descr': " + descr + ", 'fortran_order': False, 'shape': " + shape + "}",
                       "12345678"));
    return error_of<Error>([&] { load("a.npy"); });
  };
  EXPECT_THAT(error("'|O'", "(1,)"), HasSubstr("type 'O'"));
  EXPECT_THAT(error("[('x', '<f4')]", "(1,)"), HasSubstr("records"));
  EXPECT_THAT(error("'<f4'", "(-1,)"), HasSubstr("damaged"));
  EXPECT_THAT(error("'<f4'", "(99999999999, 99999999999)"), HasSubstr("too large"));
  EXPECT_THAT(error_of<io::FileError>([&] { io::read_array(write("b.npy", "1 2 3")); }),
              HasSubstr("not a .npy file"));
}

TEST_F(BinaryFile, RawSkipsAHeaderOfAnyLengthAndATrailer) {
  const io::Path file = write("a.raw", "H\1\0\2\0\3\0\4\0T"s);
  EXPECT_THAT(values_of(io::read_array(file, {.raw = {DType::uint16, Shape{2, 2}, 1}}).view),
              ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(error_of<io::FileError>(
                  [&] { io::read_array(file, {.raw = {DType::uint16, std::nullopt, 1}}); }),
              HasSubstr("not a whole number of uint16"));
  EXPECT_THAT(error_of<io::FileError>([&] { io::read_array(file); }), HasSubstr("--raw-dtype"));
}

TEST_F(BinaryFile, AnOutputThatIsNotCommittedLeavesNoTrace) {
  write("a.raw", "old");
  io::OutputFile(path("a.raw")).write("new");
  EXPECT_EQ(contents("a.raw"), "old");
  EXPECT_EQ(file_count(), 1);
}

TEST_F(BinaryFile, AnOutputKeepsItsLinkAndItsPermissions) {
  namespace fs = std::filesystem;
  fs::permissions(write("real.raw", "old"), fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("real.raw", path("link.raw"));
  save("link.raw", make(DType::uint8, {65}));
  EXPECT_EQ(contents("real.raw"), "A");
  EXPECT_EQ(fs::status(path("real.raw")).permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
}

}  // namespace
}  // namespace gridlerp::test
