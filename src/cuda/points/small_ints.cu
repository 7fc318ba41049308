// Maps of 8- and 16-bit integers. Their boxes are staged as they are, which takes a quarter
// of the instructions of widening them, and no sum of theirs can be NaN.
#include "cuda/points/kernel.cuh"

namespace gridlerp::cuda {
namespace {

template <class Source, int Taps, int Rank = Source::rank>
__global__ void __launch_bounds__(tuning::points::threads,
                                  blocks_for<Source>(tuning::points::raw_blocks))
    raw_kernel(const GRIDLERP_GRID_CONSTANT PointPass pass,
               const GRIDLERP_GRID_CONSTANT PointTiling tiling) {
  const Share<Source> share(pass, tiling, threadIdx.x);
  RawBox<Rank> box;
  const char* const first = share.source.is_served()
                                ? box.template stage<Source::is_planned>(
                                      tiling, share.in, share.source.bounds(tiling, share.own))
                                : nullptr;
  const bool is_whole = share.own.count == tiling.points;
  const bool is_inside = is_whole && share.source.template stays_inside<Taps>(tiling);
  // A warp that did two of the three loops would take longer than with the slowest alone.
  const bool are_inside = __all_sync(~0U, is_inside);
  if (!are_inside && share.source.is_served() &&
      __all_sync(~0U, is_whole && share.source.is_all_fill(tiling)))
    return fill_points(pass, tiling, tiling.channels_a_block, share.out);
  unsigned unmade = 0;
  const auto write = [&]<class In, int Channels = 1>() {
    const BoxReader<In, Rank, Channels> reader(first, box.origin(tiling), box.strides);
    const auto run = [&]<Edges Known, int Batch>(auto weigh, int count, auto sink) {
      return read_points<Known, Batch>(pass, tiling, share.source, count, 1, share.out, weigh,
                                       reader, sink);
    };
    const Sink<float, Channels> as_floats;
    const Sink<In, Channels, false> as_samples;
    with_blend<Taps, true>(pass, tiling, [&](auto weigh) {
      constexpr int batch = tuning::points::raw_batch(Rank, Taps, Channels);
      if (!are_inside) {
        unmade = run.template operator()<Edges::usual, 1>(
            weigh, share.own.count, [&](const auto&... what) {
              pass.out_type == DType::float32 ? as_floats(what...) : as_samples(what...);
            });
      } else if (pass.out_type == DType::float32) {
        run.template operator()<Edges::none, batch>(weigh, tiling.points, as_floats);
      } else {
        run.template operator()<Edges::none, batch>(weigh, tiling.points, as_samples);
      }
    });
  };
  if (!Source::is_planned && first == nullptr) {
    if constexpr (!Source::is_planned) unmade = read_usually<Taps>(pass, tiling, share);
  } else if (Rank == 2 && tiling.channels_a_block > 1) {
    if constexpr (Rank == 2) {
      tiling.channels_a_block == 3 ? write.template operator()<std::uint8_t, 3>()
                                   : write.template operator()<std::uint8_t, 4>();
    }
  } else if (pass.in_type == DType::uint8) {
    write.template operator()<std::uint8_t>();
  } else {
    pass.in_type == DType::uint16 ? write.template operator()<std::uint16_t>()
                                  : write.template operator()<std::int16_t>();
  }
  if (unmade != 0) redo_points(pass, tiling, unmade);
}

}  // namespace

PointKernel small_ints_kernel(From from, int rank, int taps) {
  PointKernel kernel = nullptr;
  with_rank_and_taps(rank, taps, [&]<int Rank, int Taps>() {
    with_map<Rank>(from, [&]<class Source>() {
      if constexpr (Rank == 2 || Source::is_planned)
        kernel = listed<raw_kernel<Source, Taps>, Engine::points>();
    });
  });
  return kernel;
}

}  // namespace gridlerp::cuda
