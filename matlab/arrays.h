// Describes MATLAB's arrays to the C interface as they lie in memory. Only gridlerp.c includes it.
#pragma once

#include <gridlerp/gridlerp.h>
#include <stdbool.h>
#include <string.h>

#include "mex.h"

#if !MX_HAS_INTERLEAVED_COMPLEX
#error "build with -R2018a, which lets complex arrays be read in place"
#endif

#define REFUSE(...) mexErrMsgIdAndTxt("gridlerp:value", __VA_ARGS__)
#define COUNT(array) (sizeof(array) / sizeof *(array))

static const struct Type {
  const char* dtype;
  const char* class_name;
  mxClassID class_id;
  mxComplexity complexity;
  int64_t bytes;
} types[] = {{"float64", "double", mxDOUBLE_CLASS, mxREAL, 8},
             {"complex128", "double", mxDOUBLE_CLASS, mxCOMPLEX, 16},
             {"float32", "single", mxSINGLE_CLASS, mxREAL, 4},
             {"complex64", "single", mxSINGLE_CLASS, mxCOMPLEX, 8},
             {"int8", "int8", mxINT8_CLASS, mxREAL, 1},
             {"uint8", "uint8", mxUINT8_CLASS, mxREAL, 1},
             {"int16", "int16", mxINT16_CLASS, mxREAL, 2},
             {"uint16", "uint16", mxUINT16_CLASS, mxREAL, 2},
             {"int32", "int32", mxINT32_CLASS, mxREAL, 4},
             {"uint32", "uint32", mxUINT32_CLASS, mxREAL, 4},
             {"int64", "int64", mxINT64_CLASS, mxREAL, 8},
             {"uint64", "uint64", mxUINT64_CLASS, mxREAL, 8},
             {"bool", "logical", mxLOGICAL_CLASS, mxREAL, 1}};

static bool is(const char* name, const char* other) {
  return strcmp(name, other) == 0;
}

static int larger(int a, int b) {
  return a > b ? a : b;
}

/// Null if it is no text.
static const char* text_of(const mxArray* value) {
  mxArray* text = (mxArray*)value;
  if (mxIsClass(value, "string")) mexCallMATLAB(1, &text, 1, (mxArray**)&value, "char");
  return mxIsChar(text) ? mxArrayToString(text) : NULL;
}

/// By NumPy's name, or by that of a class.
static const struct Type* type_named(const char* name, bool is_complex) {
  for (size_t at = 0; at < COUNT(types); ++at) {
    const bool is_class = is(name, types[at].class_name);
    if (is(name, types[at].dtype) ||
        (is_class && (types[at].complexity == mxCOMPLEX) == is_complex))
      return &types[at];
  }
  mexErrMsgIdAndTxt("gridlerp:type", "'%s' is not a numeric class of MATLAB's", name);
  return NULL;
}

static const struct Type* type_of(const mxArray* value, const char* name) {
  const mxComplexity complexity = mxIsComplex(value) ? mxCOMPLEX : mxREAL;
  for (size_t at = 0; at < COUNT(types) && !mxIsSparse(value); ++at) {
    if (types[at].class_id == mxGetClassID(value) && types[at].complexity == complexity)
      return &types[at];
  }
  mexErrMsgIdAndTxt("gridlerp:type", "%s is %s%s, but must be a full numeric or logical array",
                    name,
                    mxIsSparse(value) ? "sparse " : (complexity == mxCOMPLEX ? "complex " : ""),
                    mxGetClassName(value));
  return NULL;
}

/// Gives it column-major strides, and at least `rank` axes: MATLAB drops last sizes of 1.
static gridlerp_array laid_out(gridlerp_array array, int rank) {
  if (rank > GRIDLERP_MAX_RANK) REFUSE("an array may have at most %d axes", GRIDLERP_MAX_RANK);
  while (array.rank < rank) array.shape[array.rank++] = 1;
  int64_t* const strides = mxCalloc(GRIDLERP_MAX_RANK, sizeof *strides);
  uint64_t stride = type_named(array.dtype, false)->bytes;
  for (int axis = 0; axis < array.rank; stride *= array.shape[axis++])
    strides[axis] = (int64_t)stride;
  array.strides = strides;
  return array;
}

static gridlerp_array described(const mxArray* value, const char* name, int rank) {
  gridlerp_array array = {.dtype = type_of(value, name)->dtype};
  const int own_rank = (int)mxGetNumberOfDimensions(value);
  array.data = mxGetData(value);
  for (; array.rank < own_rank && array.rank < GRIDLERP_MAX_RANK; ++array.rank)
    array.shape[array.rank] = (int64_t)mxGetDimensions(value)[array.rank];
  return laid_out(array, larger(rank, own_rank));
}

static int64_t elements(const gridlerp_array* array) {
  int64_t count = 1;
  for (int axis = 0; axis < array->rank; ++axis) count *= array->shape[axis];
  return count;
}

/// The first axis whose size is not 1, counted from 1.
static int first_long_axis(const gridlerp_array* array) {
  for (int axis = 0; axis < array->rank; ++axis) {
    if (array->shape[axis] != 1) return axis + 1;
  }
  return 1;
}

static bool is_vector(const gridlerp_array* array) {
  return array->shape[first_long_axis(array) - 1] == elements(array);
}

static gridlerp_array flat(gridlerp_array array) {
  array.shape[0] = elements(&array);
  array.rank = 1;
  return array;
}

static gridlerp_array reversed_if(bool wanted, gridlerp_array array) {
  if (!wanted) return array;
  gridlerp_array turned = array;
  int64_t* const strides = mxCalloc(GRIDLERP_MAX_RANK, sizeof *strides);
  for (int axis = 0; axis < array.rank; ++axis) {
    turned.shape[axis] = array.shape[array.rank - 1 - axis];
    strides[axis] = array.strides[array.rank - 1 - axis];
  }
  turned.strides = strides;
  return turned;
}

/// A copy of the rows, expanded to one size, as the one array that a grid takes.
static gridlerp_array stacked(const gridlerp_array* rows, int count) {
  gridlerp_array all = rows[0];
  for (int row = 0; row < count; ++row) {
    if (!is(rows[row].dtype, all.dtype)) REFUSE("the coordinates of a grid must be of one class");
    for (int axis = 0; axis < all.rank; ++axis) {
      const int64_t size = rows[row].shape[axis];
      if (all.shape[axis] == 1) all.shape[axis] = size;
      if (size != 1 && size != all.shape[axis])
        REFUSE("the coordinates differ in size along axis %d", axis + 1);
    }
  }
  all = laid_out(all, all.rank + 1);
  double points = 1;
  for (int axis = 0; axis < all.rank; ++axis) points *= (double)all.shape[axis];
  if (points > 0x1p48) REFUSE("the coordinates expand to too many points");
  const int64_t each = elements(&all);
  const int64_t bytes = all.strides[0];
  char* const first = all.data = mxMalloc(count * each * bytes + 1);
  for (int row = 0; row < count; ++row) {
    const gridlerp_array* const from = &rows[row];
    const int64_t run = elements(from) == each ? each : from->shape[0];
    for (int64_t point = 0; point < each; point += run) {
      const char* source = from->data;
      for (int64_t axis = 0, rest = point; axis < from->rank; rest /= all.shape[axis++])
        source += rest % all.shape[axis] % from->shape[axis] * from->strides[axis];
      memcpy(first + (row * each + point) * bytes, source, run * bytes);
    }
  }
  // The rows come first, though they lie furthest apart.
  int64_t* const strides = (int64_t*)all.strides;
  memmove(all.shape + 1, all.shape, (all.rank - 1) * sizeof *strides);
  memmove(strides + 1, strides, (all.rank - 1) * sizeof *strides);
  all.shape[0] = count;
  strides[0] = each * bytes;
  return all;
}

/// Makes the result, whose form the library sees as `form`, and returns the library's view of it.
static gridlerp_array allocate(gridlerp_array form, bool is_reversed, mxArray** result) {
  const struct Type* const type = type_named(form.dtype, false);
  form = laid_out(reversed_if(is_reversed, laid_out(form, 0)), 0);
  mwSize sizes[GRIDLERP_MAX_RANK] = {1, 1};
  for (int axis = 0; axis < form.rank; ++axis) sizes[axis] = (mwSize)form.shape[axis];
  const mwSize rank = larger(form.rank, 2);
  if (type->class_id == mxLOGICAL_CLASS) {
    *result = mxCreateLogicalArray(rank, sizes);
  } else {
    *result = mxCreateUninitNumericArray(rank, sizes, type->class_id, type->complexity);
  }
  // Octave 7 makes room for only the real parts.
  if (type->complexity == mxCOMPLEX && !mxIsEmpty(*result))
    mxSetData(*result, mxRealloc(mxGetData(*result), mxGetNumberOfElements(*result) * type->bytes));
  form.data = mxGetData(*result);
  return reversed_if(is_reversed, form);
}
