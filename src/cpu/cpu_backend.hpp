// The CPU's back end, for one instruction set.
#pragma once

#include "backend.hpp"
#include "cpu/kernels.hpp"

namespace gridlerp::cpu {

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const Kernels& chosen) : kernels(chosen) {}

  std::shared_ptr<void> allocate(Index bytes) const override;
  std::shared_ptr<void> scratch(Index bytes, Stream /*stream*/) const override {
    return allocate(bytes);
  }
  void check_reachable(const void* address, Stream stream, std::string_view name) const override;
  void copy(const CopyPass& pass, Stream stream) const override;

  void synchronize(Stream /*stream*/) const override {}
  bool is_capturing(Stream /*stream*/) const override { return false; }
  void on_own_stream(const std::function<void(Stream)>& work) const override { work(nullptr); }

  void prepare(const Weights& /*weights*/) const override {}
  Footprint footprint(const Weights& weights) const override;
  Launch plan(const AxisPass& pass, const Weights& weights) const override;
  std::optional<Launch> plan(const PlanePass& pass, const Weights& y,
                             const Weights& x) const override;
  Launch plan(const FusedPass& pass) const override;
  Launch plan(const RepairPass& pass) const override;
  Launch plan(const VotePass& pass) const override;

  void prepare_points(Method /*method*/) const override {}
  void run(const PointPass& pass, Stream stream) const override;
  Index room_for_cells(Index data_bytes) const override;
  void lay_out_cells(const Lattice<max_point_rank>& lattice, int rank, Index count, float* cells,
                     Stream stream) const override;

  void prepare_lines() const override {}
  void run(const LinePass& pass, Stream stream) const override;
  void run(const SumPass& pass, Stream stream) const override;

  void run(const AdjointPass& pass, Stream stream) const override;
  void run(const ReducePass& pass, Stream stream) const override;

  const Kernels& kernels;
};

/// A launch that calls `run` with `pass` moved to its arrays.
template <class Pass, class Run>
Launch::Run launcher(const Pass& pass, Run run) {
  return [pass, run = std::move(run)](const char* in, char* out, Stream /*stream*/) {
    Pass moved = pass;
    moved.in = in;
    moved.out = out;
    run(moved);
  };
}

}  // namespace gridlerp::cpu
