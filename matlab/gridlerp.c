// The MEX function. It turns a call into the named arguments of the C interface.
#include "arrays.h"

enum { most_arguments = 128 };

/// Each takes the data, and then these arguments without their names.
static const struct Operation {
  const char* name;
  const char* arguments[2];
  enum { along_lines, at_points, over_axes } kind;
} operations[] = {{"resample", {"positions"}, along_lines},
                  {"interp", {"nodes", "at"}, along_lines},
                  {"rebin", {"edges", "new_edges"}, along_lines},
                  {"sample", {"coordinates"}, at_points},
                  {"splat", {"coordinates", "shape"}, at_points},
                  {"grid", {"coordinates"}, at_points},
                  {"resize", {"shape"}, over_axes},
                  {"affine", {"matrix"}, over_axes},
                  {"perspective", {"matrix"}, over_axes}};

typedef struct Call {
  const struct Operation* operation;
  /// What the user gave, with each cell's items in its place. Those that are dealt with are null.
  struct {
    const char* name;
    const mxArray* value;
  } given[most_arguments];
  int given_count;
  gridlerp_argument arguments[most_arguments + 4];
  int count;
  gridlerp_array data;
  /// The axis of lines, from 1.
  int axis;
  /// Whether the library sees the axes of the data, and of the result, in reverse.
  bool reverses_data;
  bool reverses_result;
} Call;

/// An error leaves at once, and MATLAB frees only its own memory. So the next call frees this.
static gridlerp_plan* plan = NULL;

static void release(void) {
  gridlerp_destroy(plan);
  plan = NULL;
}

static void check(gridlerp_status status) {
  static const char* const ids[] = {"gridlerp:value", "gridlerp:type", "gridlerp:device",
                                    "gridlerp:memory", "gridlerp:other"};
  if (status == GRIDLERP_OK) return;
  release();
  mexErrMsgIdAndTxt(ids[status - 1], "%s", gridlerp_last_error());
}

static void give(Call* call, const char* name, const mxArray* value) {
  const bool is_list = mxIsCell(value);
  for (size_t at = 0; at < (is_list ? mxGetNumberOfElements(value) : 1); ++at) {
    const mxArray* const item = is_list ? mxGetCell(value, at) : value;
    if (call->given_count == most_arguments) REFUSE("there are too many arguments");
    call->given[call->given_count].name = name;
    call->given[call->given_count++].value = item ? item : mxCreateDoubleMatrix(0, 0, mxREAL);
  }
}

/// The first of that name, or null. If it is `taken`, the library will not see it.
static const mxArray* find(Call* call, const char* name, bool taken) {
  for (int at = 0; at < call->given_count; ++at) {
    const mxArray* const value = call->given[at].value;
    if (value == NULL || !is(call->given[at].name, name)) continue;
    if (taken) call->given[at].value = NULL;
    return value;
  }
  return NULL;
}

/// Reads a list of sizes or axes, each from `least` to `most`, and returns its length.
static int read_list(const Call* call, const char* name, double least, double most, int64_t* list) {
  int count = 0;
  for (int at = 0; at < call->given_count; ++at) {
    mxArray* value = (mxArray*)call->given[at].value;
    if (value == NULL || !is(call->given[at].name, name)) continue;
    if (type_of(value, name)->complexity == mxCOMPLEX) REFUSE("'%s' must be real", name);
    mxArray* numbers = NULL;
    mexCallMATLAB(1, &numbers, 1, &value, "double");
    for (size_t item = 0; item < mxGetNumberOfElements(numbers); ++item) {
      const double number = ((const double*)mxGetData(numbers))[item];
      if (!(number >= least && number <= most) || number != (double)(int64_t)number)
        REFUSE("'%s' has %g, but takes whole numbers from %g to %g", name, number, least, most);
      if (count == GRIDLERP_MAX_RANK) REFUSE("'%s' has more than %d values", name, count);
      list[count++] = (int64_t)number;
    }
  }
  return count;
}

/// How many axes that argument names. It raises `*rank` to the last of them.
static int count_axes(const Call* call, const char* name, int* rank) {
  int64_t axes[GRIDLERP_MAX_RANK];
  const int count = read_list(call, name, 1, GRIDLERP_MAX_RANK, axes);
  for (int at = 0; at < count; ++at) *rank = larger(*rank, (int)axes[at]);
  return count;
}

static void pass_number(Call* call, const char* name, double number) {
  call->arguments[call->count++] = (gridlerp_argument){.name = name, .number = number};
}

static void pass_array(Call* call, const char* name, gridlerp_array array) {
  gridlerp_array* const kept = mxMalloc(sizeof array);
  *kept = array;
  call->arguments[call->count++] = (gridlerp_argument){.name = name, .array = kept};
}

static void settle_lines(Call* call) {
  int rank = 0;
  if (count_axes(call, "axis", &rank) > 1) REFUSE("'axis' takes one number");
  call->axis = find(call, "axis", true) ? rank : first_long_axis(&call->data);
  call->data = laid_out(call->data, rank);
  // Lines take their maps in turn, and MATLAB's turns go down the columns.
  const mxArray* const positions = find(call, "positions", false);
  if (positions != NULL && call->axis <= 2 && call->data.rank > 2) {
    const gridlerp_array maps = described(positions, "positions", 0);
    call->reverses_data = call->reverses_result = maps.rank == 2 && !is_vector(&maps);
  }
  pass_number(call, "axis", call->reverses_data ? call->data.rank + 1 - call->axis : call->axis);
}

static void settle_axes(Call* call) {
  int64_t sizes[GRIDLERP_MAX_RANK];
  const mxArray* const matrix = find(call, "matrix", false);
  const int count = matrix == NULL ? read_list(call, "shape", 0, 0x1p53, sizes)
                                   : (int)mxGetM(matrix) - is(call->operation->name, "perspective");
  // A matrix may have a row more than it has axes.
  int rank = matrix == NULL ? count : 0;
  const int named = count_axes(call, "axes", &rank) + count_axes(call, "batch_axes", &rank);
  call->data = laid_out(call->data, rank);
  if (named == 0 && count == 1 && is_vector(&call->data))
    pass_number(call, "axes", first_long_axis(&call->data));
}

/// Describes the rows of coordinates, and returns how many there are.
static int settle_points(Call* call, bool are_listed, gridlerp_array* rows) {
  if (!are_listed && !is_vector(&call->data))
    REFUSE("coordinates must be a cell with an array for each axis, as {y, x} is for an image");
  int count = 0;
  int point_rank = 0;
  for (const mxArray* row = NULL; (row = find(call, "coordinates", true)) != NULL; ++count) {
    if (count == GRIDLERP_MAX_RANK) REFUSE("coordinates has too many arrays");
    rows[count] = described(row, "coordinates", 0);
    point_rank = larger(point_rank, rows[count].rank);
  }
  if (count == 0) REFUSE("coordinates is empty, but needs an array for each axis");
  int rank = 0;
  const int batch = count_axes(call, "batch_axes", &rank);
  const int named = count_axes(call, "axes", &rank) + batch;
  const bool is_line = count == 1 && named == 0 && is_vector(&call->data);
  const mxArray* const flag = find(call, "relative", false);
  const bool is_relative =
      flag != NULL && !mxIsEmpty(flag) && type_of(flag, "relative") && mxGetScalar(flag) != 0;
  call->data = laid_out(call->data, larger(rank, count + batch));
  call->reverses_data = is_line && first_long_axis(&call->data) == call->data.rank;
  call->reverses_result = call->reverses_data && is_relative;
  // Relative points have an axis for each row.
  for (int row = 0; row < count; ++row) {
    rows[row] = laid_out(rows[row], larger(point_rank, is_relative ? count + batch : 0));
    if (is_relative && count + batch == 1 && is_vector(&rows[row])) rows[row] = flat(rows[row]);
  }
  if (is_line && is(call->operation->name, "grid")) pass_number(call, "axes", 1);
  return count;
}

/// A vector is a list, whichever way it lies.
static gridlerp_array fitted(const Call* call, const char* name, gridlerp_array array) {
  if (is(name, "matrix")) return array;
  if (is_vector(&array)) return flat(array);
  if (call->operation->kind != along_lines) return array;
  // The library has a row for each map.
  if (is(call->operation->name, "resample") && array.rank == 2 && call->axis <= 2)
    return reversed_if(call->axis == 1, array);
  return laid_out(array, call->data.rank);
}

static void pass_the_rest(Call* call) {
  for (int at = 0; at < call->given_count; ++at) {
    const char* const name = call->given[at].name;
    const mxArray* const value = call->given[at].value;
    if (value == NULL) continue;
    const char* const text = text_of(value);
    if (text == NULL) {
      pass_array(call, name, fitted(call, name, described(value, name, 0)));
    } else {
      call->arguments[call->count++] = (gridlerp_argument){.name = name, .text = text};
    }
  }
}

static void read_call(Call* call, const char* name, int count, const mxArray* given[]) {
  for (size_t at = 0; at < COUNT(operations); ++at) {
    if (is(name, operations[at].name)) call->operation = &operations[at];
  }
  if (call->operation == NULL) {
    REFUSE(
        "there is no operation '%s'; use resample, interp, rebin, resize, sample, splat, grid, "
        "affine or perspective",
        name);
  }
  const char* const* const names = call->operation->arguments;
  const int unnamed = names[1] == NULL ? 2 : 3;
  if (count < unnamed || (count - unnamed) % 2 != 0) {
    REFUSE("use gridlerp('%s', data, %s%s%s), and then pairs of a name and a value", name, names[0],
           names[1] ? ", " : "", names[1] ? names[1] : "");
  }
  for (int at = 1; at < unnamed; ++at) give(call, names[at - 1], given[at]);
  for (int at = unnamed; at < count; at += 2) {
    const char* const option = text_of(given[at]);
    if (option == NULL) REFUSE("argument %d must be the name of an option", at + 2);
    if (is(option, "adjoint") && mxIsCell(given[at + 1])) REFUSE("'adjoint' takes an array");
    if (is(option, "adjoint") || !mxIsEmpty(given[at + 1])) give(call, option, given[at + 1]);
  }
}

/// Null leaves it to the library. `values` are those of an adjoint, if the call is one.
static const char* dtype_of_result(Call* call, const mxArray* data, const mxArray* values) {
  const mxArray* const chosen = find(call, "dtype", true);
  if (chosen == NULL && values == NULL) return NULL;
  const char* const name = chosen ? text_of(chosen) : (mxIsSingle(values) ? "single" : "double");
  if (name == NULL || find(call, "dtype", false)) REFUSE("'dtype' takes the name of one class");
  const mxArray* const factors = find(call, "multiply", false);
  const bool is_complex =
      values ? mxIsComplex(values) : mxIsComplex(data) || (factors && mxIsComplex(factors));
  return type_named(name, is_complex)->dtype;
}

static mxArray* run(const char* name, int count, const mxArray* given[]) {
  Call* const call = mxCalloc(1, sizeof *call);
  read_call(call, name, count, given);
  call->data = described(given[0], "data", 0);
  const bool is_grid = is(name, "grid");
  const bool is_splat = is(name, "splat");
  const mxArray* const values = is_splat ? given[0] : find(call, "adjoint", true);
  if (is_splat) {
    call->data.data = NULL;
    call->data.rank = read_list(call, "shape", 0, 0x1p53, call->data.shape);
    call->data = laid_out(call->data, 2);
    while (find(call, "shape", true) != NULL) continue;
  }
  gridlerp_array rows[GRIDLERP_MAX_RANK];
  int row_count = 0;
  switch (call->operation->kind) {
    case along_lines: settle_lines(call); break;
    case over_axes: settle_axes(call); break;
    case at_points: row_count = settle_points(call, mxIsCell(given[1]), rows); break;
  }
  const char* const dtype = dtype_of_result(call, given[0], values);
  if (dtype != NULL && values == NULL)
    call->arguments[call->count++] = (gridlerp_argument){.name = "dtype", .text = dtype};
  for (int row = 0; row < row_count && !is_grid; ++row) pass_array(call, "rows", rows[row]);
  // A second layout would not repay one call.
  if (is_grid && !find(call, "max_extra_bytes", false)) pass_number(call, "max_extra_bytes", 0);
  if (find(call, "count_from", false)) REFUSE("'count_from' is always 1 here");
  pass_number(call, "count_from", 1);
  pass_the_rest(call);

  const gridlerp_array data = reversed_if(call->reverses_data, call->data);
  const gridlerp_array in = is_grid ? stacked(rows, row_count) : data;
  gridlerp_array form = {0};
  mxArray* result = NULL;
  check(gridlerp_create(is_splat ? "sample" : name, &data, call->arguments, call->count, NULL,
                        &plan));
  check(gridlerp_output(plan, &in, &form));
  if (values == NULL) {
    const gridlerp_array out = allocate(form, call->reverses_result, &result);
    check(gridlerp_apply(plan, &in, &out, NULL));
  } else {
    const gridlerp_array from =
        reversed_if(call->reverses_result, described(values, "values", form.rank));
    form = data;
    form.dtype = dtype;
    const gridlerp_array out = allocate(form, call->reverses_data, &result);
    check(gridlerp_adjoint(plan, &from, &out, NULL));
  }
  release();
  return result;
}

void mexFunction(int result_count, mxArray* results[], int count, const mxArray* given[]) {
  release();
  mexAtExit(release);
  const char* const name = count > 0 ? text_of(given[0]) : NULL;
  if (name == NULL) REFUSE("name an operation first, as in gridlerp('resize', data, [480 640])");
  if (result_count > 1) REFUSE("there is one result");
  if (is(name, "version")) {
    results[0] = mxCreateString(gridlerp_version());
  } else if (is(name, "threads")) {
    Call* const call = mxCalloc(1, sizeof *call);
    int64_t threads[GRIDLERP_MAX_RANK] = {0};
    if (count == 2) give(call, name, given[1]);
    if (read_list(call, name, 0, 1 << 16, threads) != 1) REFUSE("use gridlerp('threads', count)");
    check(gridlerp_set_num_threads((int)threads[0]));
  } else {
    results[0] = run(name, count - 1, given + 1);
  }
}
