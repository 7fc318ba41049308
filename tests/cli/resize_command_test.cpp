#include "gridlerp/types/message.hpp"
#include "tests/support/command.hpp"

namespace gridlerp::test {
namespace {

using testing::HasSubstr;

class ResizeCommand : public InAFolder {
 protected:
  void SetUp() override {
    InAFolder::SetUp();
    Random random(1);
    map = noise(random, DType::float64, {41, 41});
    save("Map.txt", map);
  }

  Array map;
};

TEST_F(ResizeCommand, RefiningKeepsEverySample) {
  for (const char* method : {"linear", "spline"}) {
    output(concat("resize Map.txt Fine.txt --refine 10 --method ", method));
    const Array fine = load("Fine.txt");
    ASSERT_EQ(fine.shape(), Shape({401, 401}));
    ConstView kept = fine;
    kept.shape = map.shape();
    kept.strides = {10 * kept.strides[0], 10 * kept.strides[1]};
    EXPECT_TRUE(same_bits(kept, map));
  }
}

TEST_F(ResizeCommand, TakesAMethodAndAntialiasForEachAxis) {
  const Options options{.method = {Method::linear, Method::spline}, .order = 5};
  const std::string words = " --method linear,spline --order 5 --antialias off,on --shape 9x11";
  output("resize Map.txt Small.npy" + words);
  EXPECT_TRUE(
      same_bits(load("Small.npy"), resize(map, {9, 11}, options, {.antialias = {false, true}})));
  write("Matrix.txt", "3 0 1\n0 3 2\n");
  output("affine Map.txt Warped.npy --matrix Matrix.txt" + words);
  const AffineMap steps{
      .matrix = {{3, 0}, {0, 3}}, .offset = {1, 2}, .shape = {9, 11}, .antialias = {false, true}};
  EXPECT_TRUE(same_bits(load("Warped.npy"), affine(map, steps, options)));
  EXPECT_THAT(complaint("resize Map.txt Small.npy --scale 2 --antialias maybe"),
              testing::HasSubstr("on or off"));
}

TEST_F(ResizeCommand, OctaveLoadsTheResultAndItsInterp2Agrees) {
  if (std::system("command -v octave-cli >/dev/null") != 0) {
    ASSERT_EQ(std::getenv("CI"), nullptr) << "GNU Octave is not installed";
    GTEST_SKIP() << "GNU Octave is not installed";
  }
  output("resize Map.txt Refined.txt --refine 10");
  output("resize Map.txt Scaled.txt --scale 10 --align origin");
  const Array counts = make(DType::uint16, {2, 3}, {1, 2, 3, 400, 500, 60000});
  save("Counts.tif", counts);
  write("check.m", R"(
    m = load("Map.txt");
    at = (0:400) / 10;
    assert(load("Refined.txt"), interp2(0:40, 0:40, m, at, at'), 1e-10);
    at = min((0:409) / 10, 40);
    assert(load("Scaled.txt"), interp2(0:40, 0:40, m, at, at'), 1e-10);
    save("-ascii", "-double", "Ascii.txt", "m");
    save("Text.txt", "m");
    assert(imread("Counts.tif"), uint16([1 2 3; 400 500 60000]));
    imwrite(uint16([1 2 3; 400 500 60000]), "Octave.tif");
    dlmwrite("Commas.csv", m, "precision", 17);
  )");
  ASSERT_EQ(
      std::system(concat("cd ", path(""), " && octave-cli --norc --no-history check.m").c_str()),
      0);
  EXPECT_TRUE(same_bits(load("Octave.tif"), counts));
  for (const char* name : {"Ascii.txt", "Text.txt", "Commas.csv"})
    EXPECT_TRUE(same_bits(load(name), map)) << name;
}

TEST_F(ResizeCommand, SizesAndAxesGoAsDocumented) {
  const auto shape_of = [&](const std::string& arguments) {
    output("resize " + arguments);
    return load("out.npy").shape();
  };
  save("stack.npy", make(DType::uint8, {2, 5, 3}, ramp(30)));
  write("list.txt", "0\n8\n16\n");
  EXPECT_EQ(shape_of("Map.txt out.npy --scale 2.5"), Shape({103, 103}));
  EXPECT_EQ(shape_of("Map.txt out.npy --scale 2x0.5"), Shape({82, 21}));
  EXPECT_EQ(shape_of("Map.txt out.npy --shape 7 --axes 1"), Shape({41, 7}));
  EXPECT_EQ(shape_of("stack.npy out.npy --shape 4x4x4"), Shape({4, 4, 4}));
  EXPECT_EQ(shape_of("stack.npy out.npy --scale 0.3 --axes 1,2"), Shape({2, 2, 1}));
  EXPECT_EQ(output("resize list.txt - --scale 2"), "0\n2\n6\n10\n14\n16\n");
  EXPECT_THAT(complaint("resize stack.npy out.npy --scale 2"), HasSubstr("--axes"));
  EXPECT_THAT(complaint("resize Map.txt out.npy --shape 7"), HasSubstr("--axes"));
}

TEST_F(ResizeCommand, BadSizesAndTablesAreRefusedAtOnce) {
  write("ragged.txt", "1 2 3\n4 5\n");
  EXPECT_THAT(complaint("resize Map.txt out.txt --scale 0"), HasSubstr("--scale is 0"));
  EXPECT_THAT(complaint("resize Map.txt out.txt --scale -2"), HasSubstr("--scale is -2"));
  EXPECT_THAT(complaint("resize Map.txt out.txt --scale 0.001"), HasSubstr("into 0"));
  EXPECT_THAT(complaint("resize Map.txt out.txt --scale 100000"), HasSubstr("4100000x4100000"));
  EXPECT_THAT(complaint("resize Map.txt out.txt --refine 2 --align origin"), HasSubstr("--align"));
  EXPECT_THAT(complaint("resize Map.txt out.txt"), HasSubstr("--shape, --scale or --refine"));
  EXPECT_THAT(complaint("resize ragged.txt out.txt --refine 2"), HasSubstr("line 2 has 2 values"));
  EXPECT_EQ(file_count(), 2);
}

TEST_F(ResizeCommand, AVoidStaysAVoid) {
  write("void.txt", "2 -9999\n");
  EXPECT_EQ(output("resize void.txt - --refine 4 --nodata -9999"), "2 2 -9999 -9999 -9999\n");
}

TEST_F(ResizeCommand, AShrinkMayNeedAShareOfValidSamples) {
  write("coast.txt", "1 3 5 -9 7 -9 -9 -9\n");
  const std::string shrink = "resize coast.txt - --shape 1x2 --method area --min-valid ";
  EXPECT_EQ(output(shrink + "0.25 --nodata -9"), "3 7\n");
  EXPECT_EQ(output(shrink + "0.75 --nodata -9"), "3 -9\n");
  EXPECT_EQ(output(shrink + "1 --nodata -9"), "-9 -9\n");
  EXPECT_THAT(complaint(shrink + "50 --nodata -9"), HasSubstr("from 0 to 1"));
  EXPECT_THAT(complaint(shrink + "0.5"), HasSubstr("needs nodata"));
}

}  // namespace
}  // namespace gridlerp::test
