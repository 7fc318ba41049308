// The functions of gridlerp.h. No exception leaves them.
#include "api/c/operations.hpp"
#include "base/float_mode.hpp"
#include "gridlerp/gridlerp.hpp"
#include "gridlerp/interrupt.hpp"
#include "gridlerp/types/message.hpp"

namespace gl = gridlerp;
using gl::c::view_of;

struct gridlerp_plan {
  std::unique_ptr<const gl::Operation> operation;
  bool counts_from_one = false;
};

namespace {

/// A fixed buffer, as the error may be that there is no memory.
thread_local std::array<char, 1024> last_error{};

/// Whether a message gives the number of an axis, or a position. Names in quotes do not count.
bool cites_an_index(std::string_view message) {
  const auto has = [&](std::string_view part) { return message.find(part) != message.npos; };
  return !message.starts_with('\'') && message.find_first_of("0123456789") != message.npos &&
         (has("axis ") || has("position") || has("row ") || has("["));
}

template <class Work>
gridlerp_status guarded(const bool& counts_from_one, Work work) noexcept {
  const auto note = [&](gridlerp_status status, const char* message) {
    const bool warns = counts_from_one && status == GRIDLERP_VALUE_ERROR && cites_an_index(message);
    std::snprintf(last_error.data(), last_error.size(), "%s%s", message,
                  warns ? " (this message counts from 0)" : "");
    return status;
  };
  try {
    work();
    return GRIDLERP_OK;
  } catch (const gl::ValueError& error) {
    return note(GRIDLERP_VALUE_ERROR, error.what());
  } catch (const gl::TypeError& error) {
    return note(GRIDLERP_TYPE_ERROR, error.what());
  } catch (const gl::DeviceError& error) {
    return note(GRIDLERP_DEVICE_ERROR, error.what());
  } catch (const gl::MemoryError& error) {
    return note(GRIDLERP_MEMORY_ERROR, error.what());
  } catch (const std::bad_alloc&) {
    return note(GRIDLERP_MEMORY_ERROR, "out of memory");
  } catch (const std::exception& error) {
    return note(GRIDLERP_OTHER_ERROR, error.what());
  } catch (const gl::Interrupted&) {
    return note(GRIDLERP_OTHER_ERROR, "the call was interrupted");
  }
}

template <class Work>
gridlerp_status with_operation(const gridlerp_plan* plan, Work work) noexcept {
  return guarded(plan != nullptr && plan->counts_from_one, [&] {
    if (plan == nullptr) gl::fail("plan is null; make one with gridlerp_create");
    work(*plan->operation);
  });
}

gl::Stream stream_of(void* stream) {
  return static_cast<gl::Stream>(stream);
}

}  // namespace

gridlerp_status gridlerp_create(const char* operation, const gridlerp_array* data,
                                const gridlerp_argument* arguments, int count, void* stream,
                                gridlerp_plan** plan) {
  bool counts_from_one = false;
  return guarded(counts_from_one, [&] {
    if (plan == nullptr) gl::fail("plan is null, but must point to where the plan goes");
    *plan = nullptr;
    if (operation == nullptr) gl::fail("operation is null, but must be a name, such as 'resize'");
    if (count < 0 || (count > 0 && arguments == nullptr))
      gl::fail("count is ", count,
               count < 0 ? ", but cannot be negative" : ", but arguments is null");
    const gl::DefaultFloatMode float_mode;
    gl::c::Arguments given({arguments, static_cast<std::size_t>(count)}, stream_of(stream));
    counts_from_one = given.counts_from_one();
    *plan = new gridlerp_plan{gl::c::make_operation(operation, view_of(data, "data"), given),
                              counts_from_one};
  });
}

void gridlerp_destroy(gridlerp_plan* plan) {
  delete plan;
}

gridlerp_status gridlerp_output(const gridlerp_plan* plan, const gridlerp_array* in,
                                gridlerp_array* out) {
  return with_operation(plan, [&](const gl::Operation& operation) {
    if (out == nullptr) gl::fail("out is null, but must point to where the description goes");
    const gl::View input = view_of(in, "in");
    const gl::Shape shape = operation.output_shape(input.shape);
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the names are literals
    out->dtype = name_of(operation.output_dtype(input.dtype)).data();
    out->rank = shape.rank();
    std::ranges::copy(shape, out->shape);
  });
}

gridlerp_status gridlerp_apply(const gridlerp_plan* plan, const gridlerp_array* in,
                               const gridlerp_array* out, void* stream) {
  return with_operation(plan, [&](const gl::Operation& operation) {
    operation(view_of(in, "in"), view_of(out, "out"), stream_of(stream));
  });
}

gridlerp_status gridlerp_adjoint(const gridlerp_plan* plan, const gridlerp_array* values,
                                 const gridlerp_array* out, void* stream) {
  return with_operation(plan, [&](const gl::Operation& operation) {
    operation.adjoint(view_of(values, "values"), view_of(out, "out"), stream_of(stream));
  });
}

gridlerp_status gridlerp_coordinate_gradient(const gridlerp_plan* plan, const gridlerp_array* in,
                                             const gridlerp_array* values,
                                             const gridlerp_array* out, void* stream) {
  return with_operation(plan, [&](const gl::Operation& operation) {
    // The plan's matrix is then another than the caller's.
    if (plan->counts_from_one && dynamic_cast<const gl::Warping*>(&operation) != nullptr)
      gl::fail("the gradient of a matrix is for indices that count from 0; leave 'count_from' out");
    operation.coordinate_gradient(view_of(in, "in"), view_of(values, "values"), view_of(out, "out"),
                                  stream_of(stream));
  });
}

gridlerp_status gridlerp_prepare(const gridlerp_plan* plan, const char* device) {
  return with_operation(
      plan, [&](const gl::Operation& operation) { operation.prepare(gl::c::device_of(device)); });
}

gridlerp_status gridlerp_synchronize(const char* device, void* stream) {
  return guarded(false, [&] { gl::synchronize(gl::c::device_of(device), stream_of(stream)); });
}

gridlerp_status gridlerp_set_num_threads(int count) {
  return guarded(false, [&] { gl::set_num_threads(count); });
}

const char* gridlerp_last_error() {
  return last_error.data();
}

const char* gridlerp_version() {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is a literal
  return gl::version().data();
}
