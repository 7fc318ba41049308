// The kernels of one instruction set.
#pragma once

#include "cpu/block_table.hpp"
#include "plan/point_pass.hpp"
#include "plan/stages.hpp"

namespace gridlerp::cpu {

template <class Work>
struct KernelsIn {
  int lanes;
  /// Stages stretches of lines and sums with vectors that run along them.
  /// With stages, it takes only the lines of `map`.
  void (*along)(const plan::AxisPass&, const BlockTable<Work>&, const plan::StageView<Work>*,
                Index map);
  /// Sums with vectors that run across neighbouring lines.
  void (*across)(const plan::AxisPass&, const plan::AxisTable&);
  /// One output at a time: for sparse maps and for moving bits.
  void (*direct)(const plan::AxisPass&, const plan::AxisTable&);
  /// Sums along rows and across them, a strip of columns at a time.
  void (*plane)(const plan::PlanePass&, const plan::AxisTable& y, const BlockTable<Work>& x);
  void (*points)(const plan::PointPass&);
};

struct Kernels {
  const char* instruction_set;
  KernelsIn<float> in_float;
  KernelsIn<double> in_double;
  /// The plain conversion of uint16 to float with streaming stores: the benchmarks' ceiling.
  void (*convert)(const std::uint16_t* in, float* out, Index count);
  /// `nearest` in a plane, by moving bits.
  void (*pick)(const plan::PlanePass&, const plan::AxisTable& y, const plan::AxisTable& x);
};

/// Those of the instruction set in use.
const Kernels& kernels();

/// Calls `use` with those in the precision that `pass` asks for.
template <class Pass, class Use>
auto with_kernels(const Pass& pass, Use use) {
  return pass.sums_in_double ? use(kernels().in_double) : use(kernels().in_float);
}

}  // namespace gridlerp::cpu
