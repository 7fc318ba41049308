// Text tables as people save them.
#include "tests/support/command.hpp"

namespace gridlerp::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using TextFile = InAFolder;

TEST_F(TextFile, OrdinaryFilesGiveTheCleanFilesTable) {
  const Array clean = make(DType::float64, {2, 2}, {1.5, -2, 30, 4.25});
  for (const char* text : {
           "1.5 -2\n30 4.25\n",
           "   1.5000000e+00  -2.0000000e+00\r\n   3.0000000e+01   4.2500000e+00\r\n",
           "1.5,-2\r30,4.25",
           "1.5, -2,\n30, +4.25,\n,,\n",
           "1.5\t-2\n\n \n30\t4.25\n",
           "1,5\t-2\n30\t4,25\n",
           "1,5 -2\n30 4,25\n",
           "1,5;-2\n30;4,25\n",
           "sep=;\n1.5;-2\n30;4.25\n",
           "\xEF\xBB\xBF\"1.5\",\"-2\"\n\"30\",\"4.25\"\n",
           "\"1,5\",-2\n30,\"4,25\"\n",
           "# Created by Octave\n% rows: 2\n1.5 -2  # first\n30 4.25\n",
           "Heights, as surveyed; in metres\n\nx,y\n(m),(m)\n1.5,-2\n30,4.25\n",
           ",a,b\n0,1.5,-2\n1,30,4.25\n",
           ",0,1\n0,1.5,-2\n1,30,4.25\n",
           "Title,\n,\nx,y\n1.5,-2\n30,4.25\n",
           "ncols 2\nnrows 2\nxllcorner 10.5\n1.5 -2\n30 4.25\n",
           "\"V1\" \"V2\"\n\"1\" 1.5 -2\n\"2\" 30 4.25\n",
           "Survey of 2 fields\nwest east\n1.5 -2\n30 4.25\n",
       }) {
    EXPECT_TRUE(same_bits(io::read_array(write("a.CSV", text)).view, clean)) << text;
  }
}

TEST_F(TextFile, ASpoiltOrAmbiguousFileNamesTheLine) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"1 2\n\n3\n", "line 3 has 1 values, but line 1 has 2"},
           {"1,2\n3,n/a\n", "line 2 has 'n/a' in column 2"},
           {"1,,3\n4,5,6\n", "line 1 has nothing in column 2"},
           {"1.5,2\n,\n3,4\n", "line 2 is a row of empty cells"},
           {";;\n1;2;3\n", "line 1 is a row of empty cells"},
           {",0,1\n5,2,3\n", "line 1 has nothing in column 1"},
           {"ncols 6\nnrows 1\n1 2 3\n4 5 6\n", "line 1 has ncols 6, but the table has 3"},
           {"x,y\n1,oops\n3,4\n", "line 2 has 'oops'"},
           {"#DIV/0!\n2\n3\n", "line 1 has '#DIV/0!'"},
           {"ca. 1.5\n2\n3\n", "line 1 has 'ca. 1.5'"},
           {"1\n2\nTotal\n", "line 3 has 'Total'"},
           {"1 2%\n3 4%\n", "line 1 has '1 2%'"},
           {"\u22121.5 \u22122.5\n3 4\n", "line 1 has"},
           {"1 2 // note\n3 4\n", "line 1 has '//'"},
           {"1,2,3\n4 5 6\n", "line 1 has '1,2,3'"},
           {"A = [1 2\n3 4\n", "line 1 has 'A'"},
           {"1;2,5\n#NV;3\n4;5\n", "line 2 has '#NV'"},
           {"1 2\n#WERT! 3\n4 5\n", "line 2 has '#WERT!'"},
           {"1\t1 200,5\n2\t1 300,5\n", "line 1 has '1 200,5'"},
           {"1\t \t3\n \t5\t6\n", "line 1 has nothing in column 2"},
           {"1;2;3\n4;1.500;6\n", "line 2 has '1.500', whose point"},
           {"1,2;\n3,4;\n", "line 1 has '1,2;'"},
           {"Height, m\n1,5\n2,5\n", "decimal commas"},
           {"index;value\n0;\n1;\n", "line 2 has nothing in column 2"},
           {"# name: a\n1 2\n# name: b\n3 4\n", "several of Octave's variables"},
           {"1,234\t5\n2,000\t6\n", "line 1 has '1,234', whose comma"},
           {"1,5;2\n1.234;6\n", "one decimal mark"},
           {"0\n1,5\n2,5\n", "decimal commas"},
           {"x,y\n", "no row of numbers"},
           {"", "empty"},
           {std::string("\xFF\xFE\x31\0", 4), "UTF-16"},
       }) {
    const io::Path file = write("a.txt", text);
    EXPECT_THAT(error_of<io::FileError>([&] { io::read_array(file); }), HasSubstr(message)) << text;
  }
}

TEST_F(TextFile, AnEsriGridKeepsItsMarkerOfVoids) {
  const io::Stored grid = io::read_array(
      write("a.txt", "ncols 3\nnrows 1\ncellsize 30\nNODATA_value -9999\n1 2 -9999\n"));
  EXPECT_EQ(grid.meaning.nodata, Scalar(-9999));
  EXPECT_THAT(grid.notes, ElementsAre(HasSubstr("georeferencing")));
}

TEST_F(TextFile, AMapIsARowAColumnOrANumberedColumn) {
  for (const char* text :
       {"0.5 1 2.25", "position\n0.5\n1\n2.25", "Index;Value\n0;0.5\n1;1\n2;2.25\n"}) {
    EXPECT_THAT(values_of(read_map(write("map.txt", text))), ElementsAre(0.5, 1, 2.25)) << text;
  }
  const auto error = [&](const char* text) {
    return error_of<io::FileError>([&] { read_map(write("map.txt", text)); });
  };
  EXPECT_THAT(error("1 2\n4 5\n7 8\n"), HasSubstr("a 3x2 table"));
  EXPECT_THAT(error("0,0\n1,18\n2,36\n"), HasSubstr("decimal commas"));
}

TEST_F(TextFile, OnlyTextHasRowNumbersBeforeAMap) {
  const Array maps = make(DType::float64, {2, 2}, {0, 2.5, 1, 0.5});
  EXPECT_TRUE(same_bits(read_map(save("maps.npy", maps)), maps));
}

TEST_F(TextFile, IsWrittenWithTheFewestDigitsThatReadBack) {
  save("a.csv", make(DType::float32, {2, 3}, {0.1L, 3, 1e-7L, NAN, -INFINITY, 11.5}));
  EXPECT_EQ(contents("a.csv"), "0.1,3,1e-07\nNaN,-Inf,11.5\n");
  save("a.tsv", make(DType::int8, {1, 2}, {-7, 65}));
  EXPECT_EQ(contents("a.tsv"), "-7\t65\n");
  save("a.txt", make(DType::float16, {0.1L, 2049}));
  EXPECT_EQ(contents("a.txt"), "0.1\n2048\n");
  const Array pairs = make(DType::float64, {2, 2}, {12, 5, 3, 4});
  EXPECT_TRUE(same_bits(io::read_array(save("a.csv", pairs)).view, pairs));
  Random random(1);
  const Array table = noise(random, DType::float64, {30, 40}, true);
  EXPECT_TRUE(same_bits(io::read_array(save("a.txt", table)).view, table));
}

}  // namespace
}  // namespace gridlerp::test
