// The C99 interface. Operations, arguments and types go by the names that they have in Python.
#ifndef GRIDLERP_GRIDLERP_H
#define GRIDLERP_GRIDLERP_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GRIDLERP_MAX_RANK 16

typedef enum gridlerp_status {
  GRIDLERP_OK = 0,
  GRIDLERP_VALUE_ERROR = 1,   ///< An argument's value, shape or device.
  GRIDLERP_TYPE_ERROR = 2,    ///< An argument's type.
  GRIDLERP_DEVICE_ERROR = 3,  ///< The GPU is absent or unusable, or CUDA failed.
  GRIDLERP_MEMORY_ERROR = 4,  ///< An allocation failed. The program can go on.
  GRIDLERP_OTHER_ERROR = 5
} gridlerp_status;

/// Describes your memory. An input is only read.
typedef struct gridlerp_array {
  void* data;
  const char* dtype;  ///< NumPy's name for the type, such as "uint16".
  int rank;
  int64_t shape[GRIDLERP_MAX_RANK];
  const int64_t* strides;  ///< In bytes. Null is C order with no gaps.
  const char* device;      ///< "cpu", "cuda" or "cuda:N". Null is the CPU.
} gridlerp_array;

/// Its value is `text` or `array`, or `number` if both are null. A list is an array, or the same
/// name several times.
typedef struct gridlerp_argument {
  const char* name;
  const char* text;
  const gridlerp_array* array;
  double number;
} gridlerp_argument;

/// An operation with all but its input settled. Many threads may use one at once.
typedef struct gridlerp_plan gridlerp_plan;

/// Plans "resample", "interp", "rebin", "resize", "sample", "affine" or "perspective" for inputs
/// shaped like `data`, whose pointer may be null; or a "grid" of a copy of `data`.
///
/// The memory of the arguments' arrays must outlive the plan; their descriptions and texts need
/// not. `stream` is a `cudaStream_t` or null, here and below. On failure, `*plan` is null.
gridlerp_status gridlerp_create(const char* operation, const gridlerp_array* data,
                                const gridlerp_argument* arguments, int count, void* stream,
                                gridlerp_plan** plan);
/// Null is allowed.
void gridlerp_destroy(gridlerp_plan* plan);

/// Sets the `dtype`, `rank` and `shape` of `out` to those of the result for `in`.
gridlerp_status gridlerp_output(const gridlerp_plan* plan, const gridlerp_array* in,
                                gridlerp_array* out);
/// Runs where the arrays are; on a GPU it returns once the work is queued. `out` may overlap `in`,
/// which for a grid is the coordinates.
gridlerp_status gridlerp_apply(const gridlerp_plan* plan, const gridlerp_array* in,
                               const gridlerp_array* out, void* stream);
/// Applies the plan's transpose. `values` has the result's shape, and `out` the input's.
gridlerp_status gridlerp_adjoint(const gridlerp_plan* plan, const gridlerp_array* values,
                                 const gridlerp_array* out, void* stream);
/// The gradient of the sum of `values` times the result for `in`, with respect to the plan's
/// coordinates, positions or matrix. `out` has the shape of those.
gridlerp_status gridlerp_coordinate_gradient(const gridlerp_plan* plan, const gridlerp_array* in,
                                             const gridlerp_array* values,
                                             const gridlerp_array* out, void* stream);

/// Puts the plan on `device` now, and not in its first call there.
gridlerp_status gridlerp_prepare(const gridlerp_plan* plan, const char* device);
/// Waits for the work queued on `stream`.
gridlerp_status gridlerp_synchronize(const char* device, void* stream);
/// The threads that a call on the CPU may use. 0 restores the default.
gridlerp_status gridlerp_set_num_threads(int count);

/// Why this thread's latest failed call did. The text lasts until the thread's next failure.
const char* gridlerp_last_error(void);
/// Such as "0.2.0".
const char* gridlerp_version(void);

#ifdef __cplusplus
}
#endif

#endif
