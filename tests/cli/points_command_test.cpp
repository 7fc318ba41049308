#include "tests/support/command.hpp"

namespace gridlerp::test {
namespace {

using testing::HasSubstr;

class PointsCommand : public InAFolder {
 protected:
  void SetUp() override {
    InAFolder::SetUp();
    write("table.txt", "0 1 2\n10 11 12\n");
  }
};

TEST_F(PointsCommand, SampleTakesOnePointARow) {
  write("points.csv", "y,x\n0.5,1.5\n1,2\n2,0\n");
  write("whole.csv", "20,5\n");
  write("list.txt", "0\n8\n");
  write("half.txt", "0.5\n");
  EXPECT_EQ(output("sample table.txt points.csv -"), "6.5\n12\nNaN\n");
  EXPECT_EQ(output("sample table.txt whole.csv - --extent 0:20,0:10"), "11\n");
  EXPECT_EQ(output("sample table.txt half.txt - --axes 0"), "5 6 7\n");
  EXPECT_EQ(output("sample list.txt half.txt -"), "4\n");
  EXPECT_THAT(complaint("sample list.txt whole.csv -"), HasSubstr("decimal commas"));
  EXPECT_THAT(complaint("sample table.txt table.txt -"), HasSubstr("has 3 columns"));
  EXPECT_THAT(complaint("sample table.txt points.csv - --extent 0:20"),
              HasSubstr("--extent is for 1"));
  EXPECT_THAT(complaint("sample table.txt points.csv - --extent 20,10"), HasSubstr("first:last"));
}

TEST_F(PointsCommand, ColumnsThatRunAlongARowComeWithTheirAxes) {
  for (const std::string header : {"x,y", "lon,lat", "Easting (m),Northing (m)", "col,row", "# x,y",
                                   "% x y", "POINT_X,POINT_Y"}) {
    write("points.csv", header + "\n2,1\n");
    EXPECT_THAT(complaint("sample table.txt points.csv -"), HasSubstr("--axes 1,0")) << header;
    EXPECT_EQ(output("sample table.txt points.csv - --axes 1,0"), "12\n") << header;
  }
}

TEST_F(PointsCommand, NamesAndOtherColumnsArePassedOver) {
  for (const char* text :
       {"P1 1 2\nP2 0 0.5\n", "site,a,b\nElm St,1,2\nAsh,0,0.5\n", "1;2;north gate\n0;0,5;pond\n",
        "id,row,col,depth\n7,1,2,\n8,0,0.5,3\n"}) {
    write("points.csv", text);
    EXPECT_EQ(output("sample table.txt points.csv -"), "12\n0.5\n") << text;
  }
  write("points.csv", "7,2,1\n");
  EXPECT_EQ(output("sample table.txt points.csv:3,2 -"), "12\n");
  write("points.csv", "1,2m\n0,1m\n");
  EXPECT_THAT(complaint("sample table.txt points.csv -"), HasSubstr("'2m'"));
}

TEST_F(PointsCommand, AnExpandedTurnKeepsEverySample) {
  EXPECT_EQ(output("affine table.txt - --rotate 90 --expand"), "2 12\n1 11\n0 10\n");
  output("affine table.txt out.npy --rotate 30 --expand");
  EXPECT_EQ(load("out.npy").shape(), Shape({4, 4}));
  EXPECT_THAT(complaint("affine table.txt - --matrix table.txt --expand"), HasSubstr("--rotate"));
}

TEST_F(PointsCommand, APeriodJoinsTheEnds) {
  write("round.txt", "10\n20\n30\n40\n10\n");
  write("west.txt", "-45\n");
  write("point.txt", "1 -60\n");
  EXPECT_EQ(output("sample round.txt west.txt - --extent 0:360 --period 360"), "25\n");
  EXPECT_EQ(output("sample table.txt point.txt - --extent 0:1,0:240 --period none,360"), "11\n");
  EXPECT_THAT(complaint("sample round.txt west.txt - --extent 0:360 --boundary periodic"),
              HasSubstr("period"));
  EXPECT_THAT(complaint("sample table.txt point.txt - --period 3,3,3"), HasSubstr("period"));
}

TEST_F(PointsCommand, AHomogeneousMatrixLeavesChannelsAlone) {
  write("shift.txt", "1 0 1\n0 1 2\n0 0 1\n");
  const Array rgb = make(DType::uint8, {2, 3, 3}, ramp(18));
  save("rgb.npy", rgb);
  save("rgb.png", rgb);
  EXPECT_EQ(output("affine table.txt - --matrix shift.txt"), "12 NaN NaN\nNaN NaN NaN\n");
  for (const std::string input : {"rgb.png", "rgb.npy --axes 0,1"}) {
    output("affine " + input + " out.npy --matrix shift.txt --shape 1x1");
    EXPECT_THAT(values_of(load("out.npy")), testing::ElementsAre(15, 16, 17));
  }
  EXPECT_EQ(output("affine rgb.npy - --matrix shift.txt --shape 1x1 --axes 0,1,2"), "16\n");
  EXPECT_THAT(complaint("affine rgb.npy out.npy --matrix shift.txt"), HasSubstr("--axes"));
  EXPECT_THAT(complaint("affine rgb.npy - --matrix shift.txt --shape 1x1"),
              HasSubstr("could be homogeneous"));
}

TEST_F(PointsCommand, ALastRowDivides) {
  // Column 1 is read at 1 / 0.5, and column 2 lies on the horizon.
  write("tilt.txt", "1 0 0\n0 1 0\n0 -0.5 1\n");
  EXPECT_EQ(output("affine table.txt - --matrix tilt.txt --fill -1"), "0 2 -1\n10 -1 -1\n");
  const Array rgb = make(DType::uint8, {2, 3, 3}, ramp(18));
  save("rgb.npy", rgb);
  save("rgb.png", rgb);
  for (const std::string input : {"rgb.png", "rgb.npy --axes 0,1"}) {
    output("affine " + input + " out.npy --matrix tilt.txt --shape 1x2");
    EXPECT_THAT(values_of(load("out.npy")), testing::ElementsAre(0, 1, 2, 6, 7, 8));
  }
  write("flat.txt", "1 0 0\n0 1 0\n1 1 0\n");
  EXPECT_THAT(complaint("affine table.txt - --matrix flat.txt"), HasSubstr("singular"));
}

TEST_F(PointsCommand, AffineTakesAMatrixOrAnAngle) {
  write("shift.txt", "1 0 0\n0 1 0.5\n");
  write("square.txt", "1 0\n0 1\n");
  EXPECT_EQ(output("affine table.txt - --matrix shift.txt --fill -1"),
            "0.5 1.5 -1\n10.5 11.5 -1\n");
  EXPECT_EQ(output("affine table.txt - --rotate 180"), "12 11 10\n2 1 0\n");
  EXPECT_EQ(output("affine square.txt - --rotate 90"), "0 1\n1 0\n");
  EXPECT_THAT(complaint("affine table.txt - --matrix square.txt"),
              HasSubstr("last column is the offset"));
  EXPECT_THAT(complaint("affine table.txt -"), HasSubstr("--matrix or --rotate"));
}

}  // namespace
}  // namespace gridlerp::test
