// The kernels of one instruction set.
#pragma once

#include "axis/fused_steps.hpp"
#include "backend.hpp"
#include "cpu/axis/block_table.hpp"
#include "cpu/points/loop.hpp"

namespace gridlerp::cpu {

template <class Work>
struct KernelsIn {
  int lanes;
  /// Stages stretches of lines and sums with vectors that run along them.
  /// With stages, it takes only the lines of `map`.
  void (*along)(const AxisPass&, const BlockTable<Work>&, const StepsView<Work>*, Index map);
  /// Sums with a lane for each line, by one table or by two in turn.
  void (*along_transposed)(const AxisPass&, const BlockTable<Work>&, const BlockTable<Work>* then);
  /// Sums with vectors that run across neighbouring lines.
  void (*across)(const AxisPass&, const AxisTable&);
  /// One output at a time: for sparse maps and for moving bits.
  void (*direct)(const AxisPass&, const AxisTable&);
  /// Sums along rows and across them, a strip of columns at a time.
  void (*plane)(const PlanePass&, const AxisTable& y, const BlockTable<Work>& x);
};

struct Kernels {
  const char* instruction_set;
  KernelsIn<float> in_float;
  KernelsIn<double> in_double;
  /// The plain conversion of uint16 to float with streaming stores: the benchmarks' ceiling.
  void (*convert)(const std::uint16_t* in, float* out, Index count);
  /// `nearest` in a plane, by moving bits.
  void (*pick)(const PlanePass&, const AxisTable& y, const AxisTable& x);
  /// Null in the portable code, whose general path the others are held to.
  std::unique_ptr<Reader> (*point_reader)(const PointPass&, Fetch);
  void (*run_lines)(const LinePass&, bool is_general);
  void (*sum_lines)(const SumPass&);
  void (*run_adjoint)(const AdjointPass&, bool is_general);
};

/// Those that this processor can run, fastest first.
std::vector<const Kernels*> usable_kernels();
/// Those of the instruction set in use.
const Kernels& kernels();

/// Calls `use` with those in the precision that `pass` asks for.
template <class Use>
auto with_kernels(const Kernels& all, const Operands& pass, Use use) {
  return pass.sums_in_double ? use(all.in_double) : use(all.in_float);
}

}  // namespace gridlerp::cpu
