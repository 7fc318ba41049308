// The C interface on each device. tests/consumer also tries it from C, and from Octave.
#include <list>
#include <thread>

#include "gridlerp/gridlerp.h"
#include "tests/support/backend.hpp"

namespace gridlerp::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Arguments = std::vector<gridlerp_argument>;
using Plan = std::unique_ptr<gridlerp_plan, decltype(&gridlerp_destroy)>;

gridlerp_argument number(const char* name, double value) {
  return {name, nullptr, nullptr, value};
}
gridlerp_argument text(const char* name, const char* value) {
  return {name, value, nullptr, 0};
}

/// Arrays on one device, with their descriptions.
class Arrays {
 public:
  explicit Arrays(Device device = {}) : device_(device) {}

  gridlerp_array* add(const ConstView& values) {
    Array& kept = arrays_.emplace_back(copy_to(device_, values));
    gridlerp_array& array = described_.emplace_back();
    array.data = kept.data();
    array.dtype = names_.emplace_back(name_of(kept.dtype())).c_str();
    array.rank = kept.shape().rank();
    std::ranges::copy(kept.shape(), array.shape);
    array.device = device_.is_cuda() ? "cuda" : nullptr;
    return &array;
  }
  gridlerp_argument argument(const char* name, const ConstView& values) {
    return {name, nullptr, add(values), 0};
  }
  gridlerp_array* zeros(const Shape& shape, DType dtype = DType::float64) {
    return add(make(dtype, shape, Reals(shape.elements())));
  }
  Reals last() const { return values_of(copy_to({}, arrays_.back())); }

  Plan plan(const char* operation, const ConstView& data, const Arguments& arguments) {
    gridlerp_plan* made = nullptr;
    EXPECT_EQ(gridlerp_create(operation, add(data), arguments.data(),
                              static_cast<int>(arguments.size()), nullptr, &made),
              GRIDLERP_OK)
        << gridlerp_last_error();
    return {made, gridlerp_destroy};
  }

  Reals apply(const Plan& plan, const ConstView& input) {
    const gridlerp_array* const in = add(input);
    gridlerp_array form{};
    EXPECT_EQ(gridlerp_output(plan.get(), in, &form), GRIDLERP_OK) << gridlerp_last_error();
    if (form.dtype == nullptr) return {};
    const gridlerp_array* const out =
        zeros(std::vector(form.shape, form.shape + form.rank), parse_dtype(form.dtype));
    EXPECT_EQ(gridlerp_prepare(plan.get(), in->device), GRIDLERP_OK);
    EXPECT_EQ(gridlerp_apply(plan.get(), in, out, nullptr), GRIDLERP_OK) << gridlerp_last_error();
    EXPECT_EQ(gridlerp_synchronize(in->device, nullptr), GRIDLERP_OK);
    return last();
  }

 private:
  Device device_;
  std::list<Array> arrays_;
  std::list<std::string> names_;
  std::list<gridlerp_array> described_;
};

/// 10 y + x.
ConstView plane() {
  return {std::vector<float>{0, 1, 2, 10, 11, 12}, {2, 3}};
}

GRIDLERP_ON_EACH_BACKEND(CInterface);

TEST_P(CInterface, RunsEachOperation) {
  Arrays on(device());
  const auto run = [&](const char* operation, const Arguments& arguments) {
    return on.apply(on.plan(operation, plane(), arguments), plane());
  };
  EXPECT_THAT(run("resample", {on.argument("positions", {0.5, 2})}), ElementsAre(0.5, 2, 10.5, 12));
  EXPECT_THAT(run("resample",
                  {on.argument("positions", {0.5}), number("derivative", 1), number("axis", 0)}),
              ElementsAre(10, 10, 10));
  EXPECT_THAT(
      run("interp", {on.argument("nodes", {0, 4}), on.argument("at", {1}), number("axis", 0)}),
      ElementsAre(2.5, 3.5, 4.5));
  EXPECT_THAT(run("rebin", {on.argument("edges", {0, 1, 2, 3}), on.argument("new_edges", {0, 2})}),
              ElementsAre(0.5, 10.5));
  EXPECT_THAT(run("resize", {number("shape", 3), number("shape", 2), text("align", "corners"),
                             number("antialias", 0)}),
              ElementsAre(0, 2, 5, 7, 10, 12));
  EXPECT_THAT(run("sample", {on.argument("coordinates", {{0.5, 0}, {1, 9}}), number("fill", -1)}),
              ElementsAre(6, -1));
  EXPECT_THAT(run("sample", {on.argument("rows", {0.25}), on.argument("rows", {0.5, 1}),
                             text("method", "nearest"), text("method", "linear")}),
              ElementsAre(0.5, 1));
  EXPECT_THAT(
      run("affine", {on.argument("matrix", {{0, 1}, {1, 0}}), on.argument("shape", {3, 2})}),
      ElementsAre(0, 10, 1, 11, 2, 12));
  EXPECT_THAT(run("perspective", {on.argument("matrix", {{1, 0, 0}, {0, 1, 0}, {0, 0, 2}})}),
              ElementsAre(0, 0.5, 1, 5, 5.5, 6));
  const Plan grid =
      on.plan("grid", plane(),
              {on.argument("extent", {{0, 2}, {0, 1}}), text("output", "value_and_gradient")});
  EXPECT_THAT(on.apply(grid, {{1}, {0.25}}), ElementsAre(5.5, 5, 2));
}

TEST_P(CInterface, CountsFromOne) {
  Arrays on(device());
  const auto run = [&](const char* operation, Arguments arguments) {
    arguments.push_back(number("count_from", 1));
    return on.apply(on.plan(operation, plane(), arguments), plane());
  };
  EXPECT_THAT(run("resample", {on.argument("positions", std::vector{1.5F}), number("axis", 1)}),
              ElementsAre(5, 6, 7));
  EXPECT_THAT(run("sample", {on.argument("coordinates", {{2, 1}, {1, 2.5}})}),
              ElementsAre(10, 1.5));
  EXPECT_THAT(run("affine", {on.argument("matrix", {{1, 0, 0}, {0, -1, 4}})}),
              ElementsAre(2, 1, 0, 12, 11, 10));
}

TEST_P(CInterface, HasAdjointsAndGradients) {
  Arrays on(device());
  const Plan plan = on.plan("sample", plane(), {on.argument("coordinates", {{0.5}, {0.25}})});
  const gridlerp_array* const data = on.add(plane());
  const gridlerp_array* const values = on.add(std::vector{8.0F});
  EXPECT_EQ(gridlerp_adjoint(plan.get(), values, on.zeros({2, 3}, DType::float32), nullptr),
            GRIDLERP_OK)
      << gridlerp_last_error();
  EXPECT_THAT(on.last(), ElementsAre(3, 1, 0, 3, 1, 0));
  EXPECT_EQ(gridlerp_coordinate_gradient(plan.get(), data, values, on.zeros({2, 1}), nullptr),
            GRIDLERP_OK)
      << gridlerp_last_error();
  EXPECT_THAT(on.last(), ElementsAre(80, 8));
}

TEST(CErrors, NameTheirCause) {
  Arrays on;
  const gridlerp_array* data = on.add(plane());
  const auto refuses = [&](const char* operation, const Arguments& arguments,
                           gridlerp_status status, const char* message) {
    gridlerp_plan* plan = nullptr;
    EXPECT_EQ(gridlerp_create(operation, data, arguments.data(), static_cast<int>(arguments.size()),
                              nullptr, &plan),
              status);
    EXPECT_THAT(gridlerp_last_error(), HasSubstr(message));
    EXPECT_EQ(plan, nullptr);
  };
  constexpr auto value = GRIDLERP_VALUE_ERROR;
  constexpr auto type = GRIDLERP_TYPE_ERROR;
  const gridlerp_argument shape = number("shape", 4);
  refuses("resise", {}, value, "did you mean 'resize'");
  refuses(nullptr, {}, value, "operation is null");
  refuses("resample", {}, value, "'positions' is missing");
  refuses("sample", {}, value, "either 'coordinates' or 'rows'");
  refuses("resize", {shape, text("boundry", "clamp")}, value, "did you mean 'boundary'");
  refuses("resize", {shape, number(nullptr, 1)}, value, "has no name");
  refuses("resize", {number("shape", 2.5)}, value, "takes whole numbers");
  refuses("resize", {number("shape", NAN)}, value, "takes whole numbers");
  refuses("resize", {shape, number("axes", 1e10)}, value, "takes numbers from");
  refuses("resize", {shape, number("a", -1), number("a", -1)}, value, "has 2 values");
  refuses("resize", {shape, number("count_from", 2)}, value, "from 0 to 1");
  refuses("resize", {shape, number("count_from", 1), number("axes", 0)}, value, "counts from 1");
  refuses("resize", {shape, number("method", 1)}, type, "takes a text");
  refuses("resize", {text("shape", "4")}, type, "takes numbers");
  refuses("grid", {on.argument("extent", {0, 1, 2})}, value, "a first and a last");

  gridlerp_array odd = *data;
  data = &odd;
  odd.rank = 17;
  refuses("resize", {shape}, value, "data has rank 17");
  odd.dtype = nullptr;
  refuses("resize", {shape}, type, "data has no dtype");
  data = nullptr;
  refuses("resize", {shape}, value, "data is null");

  EXPECT_EQ(gridlerp_apply(nullptr, &odd, &odd, nullptr), value);
  EXPECT_EQ(gridlerp_synchronize("cuda:99", nullptr), GRIDLERP_DEVICE_ERROR);
  gridlerp_destroy(nullptr);
}

TEST(CErrors, AreEachThreadsOwn) {
  EXPECT_EQ(gridlerp_prepare(nullptr, nullptr), GRIDLERP_VALUE_ERROR);
  std::thread([] {
    EXPECT_STREQ(gridlerp_last_error(), "");
    EXPECT_EQ(gridlerp_set_num_threads(-1), GRIDLERP_VALUE_ERROR);
  }).join();
  EXPECT_THAT(gridlerp_last_error(), HasSubstr("plan is null"));
}

}  // namespace
}  // namespace gridlerp::test
