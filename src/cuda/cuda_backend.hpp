// The back end of one NVIDIA GPU. Each folder here defines its own part of it.
#pragma once

#include "backend.hpp"
#include "cuda/runtime/context.hpp"

namespace gridlerp::cuda {

class CudaBackend final : public GpuBackend {
 public:
  explicit CudaBackend(int device) : device_(device), gpu_(hardware(device)) {}

  std::shared_ptr<void> allocate(Index bytes) const override;
  std::shared_ptr<void> scratch(Index bytes, Stream stream) const override;
  void check_reachable(const void* address, Stream stream, std::string_view name) const override;
  void copy(const CopyPass& pass, Stream stream) const override;
  void synchronize(Stream stream) const override;
  bool is_capturing(Stream stream) const override;
  void on_own_stream(const std::function<void(Stream)>& work) const override;
  void prepare(const Weights& weights) const override;
  Footprint footprint(const Weights& weights) const override;
  Launch plan(const AxisPass& pass, const Weights& weights) const override;
  std::optional<Launch> plan(const PlanePass& pass, const Weights& y,
                             const Weights& x) const override;
  Launch plan(const FusedPass& pass) const override;
  Launch plan(const RepairPass& pass) const override;
  Launch plan(const VotePass& pass) const override;
  void prepare_points(Method method) const override;
  void run(const PointPass& pass, Stream stream) const override;
  Index room_for_cells(Index data_bytes) const override;
  void lay_out_cells(const Lattice<max_point_rank>& lattice, int rank, Index count, float* cells,
                     Stream stream) const override;
  void prepare_lines() const override;
  void run(const LinePass& pass, Stream stream) const override;
  void run(const SumPass& pass, Stream stream) const override;
  void run(const AdjointPass& pass, Stream stream) const override;
  void run(const ReducePass& pass, Stream stream) const override;

  void transfer(const void* from, void* to, Index bytes, Stream stream) const override;
  Index free_bytes() const override;
  std::shared_ptr<void> allocate_pinned(Index bytes) const override;
  std::shared_ptr<void> pin(void* memory, Index bytes) const override;
  void make_current() const override;
  std::shared_ptr<CUstream_st> new_stream() const override;
  std::shared_ptr<CUstream_st> lasting_stream() const override;
  std::unique_ptr<const Event> new_event() const override;
  bool suits_textures(const PointPass& pass) const override;
  std::shared_ptr<const Textures> make_textures(const PointPass& pass,
                                                Stream stream) const override;

 private:
  /// The same launch, with this GPU current while it runs.
  Launch scoped(Launch launch) const;

  int device_;
  const Hardware& gpu_;
};

}  // namespace gridlerp::cuda
