// The kernel for stored floats, a map in fixed point or a homography, with sums in float. A thread
// first tries a loop that knows little of edges, then one that knows the usual ones, and leaves
// what remains to the general path.
#pragma once

#include "cuda/points/kernels.hpp"
#include "cuda/points/readers.cuh"

namespace gridlerp::cuda {

/// What a kernel may take for granted about the data.
enum class Promise {
  nothing,
  pixels,  ///< Three or four interleaved channels of bytes in, and of bytes or floats out.
  picks,   ///< `nearest`, to the same type.
};

/// A thread's points, and where its first channel of them is read and written.
template <class Source>
struct Share {
  ThreadPoints own;
  Source source;
  const char* in;
  char* out;

  __device__ __forceinline__ Share(const PointPass& pass, const PointTiling& tiling,
                                   unsigned thread)
      : own(tiling, thread),
        source(pass, tiling, own),
        in(pass.in + own.offsets.in),
        out(tiling.out + ThreadPoints::dot(own.first, pass.out_strides) + own.offsets.out) {}
};

template <class Source>
constexpr int blocks_for(int usual) {
  if (std::is_same_v<Source, ProjectedPoints>) return 3;
  return Source::is_planned || Source::is_stored ? usual : std::min(usual, 4);
}

/// For a thread that has all its points.
__device__ __forceinline__ void fill_points(const PointPass& pass, const PointTiling& tiling,
                                            int channels, char* out) {
#pragma unroll 1
  for (int channel = 0; channel < channels; ++channel) {
    const float own = tiling.fills[channel % PointPass::most_fills];
    const float fill[] = {own, own, own, own};
    char* const first = out + channel * tiling.channels.out_stride;
#pragma unroll 1
    for (int point = 0; point < tiling.points; point += 4)
      store_sums(pass.out_type, pass.fill, fill, 4, first + point * tiling.out_step,
                 tiling.out_step);
  }
}

/// Returning instead would join the ways of a first try, and spill what they hold.
__device__ __forceinline__ void exit_unless(unsigned unmade) {
  if (unmade == 0) asm volatile("exit;");
}

/// Gives up on all but the commonest types.
template <int Taps, class Source>
__device__ __forceinline__ void try_directly(const PointPass& pass, const PointTiling& tiling,
                                             const Source& source, int channels, const char* in,
                                             char* to) {
  const auto run = [&]<class In, class Out, bool HasChannels>() {
    constexpr int batch = Taps == 2 ? (Source::rank == 3 || HasChannels ? 2 : 4) : 1;
    with_blend<Taps, sizeof(In) <= 2>(pass, tiling, [&](auto weigh) {
      exit_unless(read_points<Edges::none, batch>(
          pass, tiling, source, tiling.points, HasChannels ? channels : 1, to, weigh,
          GlobalReader<In, HasChannels>{{}, pass, tiling, in}, Sink<Out>()));
    });
  };
  const bool is_float = pass.out_type == DType::float32;
  if constexpr (Taps == 2 && Source::rank > 1 && Source::is_stored) {
    if (pass.cell_layout != nullptr && is_float && is_scattered(source.split_inside(0).index)) {
      return exit_unless(read_points<Edges::none, Source::rank == 3 ? 4 : 2>(
          pass, tiling, source, tiling.points, 1, to, Weigh<bases::Linear>(), CellReader{{}, pass},
          Sink<float>()));
    }
  }
  if (tiling.is_packed_work && channels == 1 && is_float)
    return run.template operator()<float, float, false>();
  if constexpr (Taps == 2) {
    const auto run_from = [&]<class In>() {
      if (is_float) return run.template operator()<In, float, true>();
      if (pass.out_type == pass.in_type) run.template operator()<In, In, true>();
    };
    if (pass.in_type == DType::uint8) return run_from.template operator()<std::uint8_t>();
    if (pass.in_type == DType::uint16) return run_from.template operator()<std::uint16_t>();
    if (pass.in_type == DType::float32 && is_float) run.template operator()<float, float, true>();
  }
}

template <Edges Known, int Taps, class Source>
__device__ __forceinline__ void try_from_box(const PointPass& pass, const PointTiling& tiling,
                                             const Source& source, const Box<Source::rank>& box,
                                             char* to) {
  const auto run = [&](auto weigh) {
    constexpr int batch = Taps == 2 && Known != Edges::usual ? 2 : 1;
    exit_unless(read_points<Known, batch>(
        pass, tiling, source, tiling.points, 1, to, weigh,
        BoxReader<float, Source::rank>(box_memory(), box.origin(tiling), box.strides),
        Sink<float>()));
  };
  Taps == 2 && pass.lattice.values.are_narrow ? with_blend<Taps, Taps == 2>(pass, tiling, run)
                                              : with_blend<Taps, false>(pass, tiling, run);
}

template <int Taps, class Source>
__device__ __forceinline__ void try_pixels(const PointPass& pass, const PointTiling& tiling,
                                           const Source& source, const char* in, char* to) {
  const auto run = [&]<class Out, int Channels>() {
    with_blend<Taps, true>(pass, tiling, [&](auto weigh) {
      PixelReader<Channels> reader{{}, tiling.axes[0], in};
      read_points<Edges::none, Taps == 2 ? 2 : 1>(pass, tiling, source, tiling.points, 1, to, weigh,
                                                  reader, Sink<Out, Channels, false>());
      exit_unless(reader.has_read_all ? 0 : ~0U);
    });
  };
  const auto run_to = [&]<class Out>(Out /*out*/) {
    tiling.channels.extent == 3 ? run.template operator()<Out, 3>()
                                : run.template operator()<Out, 4>();
  };
  pass.out_type == DType::uint8 ? run_to(std::uint8_t{}) : run_to(float{});
}

/// Ends the thread if that has made all of its points.
template <int Taps, class Source, Promise Given>
__device__ __forceinline__ void try_without_edges(const PointPass& pass,
                                                  const PointTiling& tiling) {
  const Share<Source> share(pass, tiling, threadIdx.x);
  const Source& source = share.source;
  if (!source.is_served()) return;
  constexpr bool may_have_box =
      Given == Promise::nothing && Source::can_bound && (Taps == 4 || !Source::is_stored);
  Box<Source::rank> box;
  bool has_box = false;
  if constexpr (may_have_box)
    has_box = tiling.box_floats != 0 &&
              box.stage(pass, tiling, share.in, source.bounds(tiling, share.own), box_memory());
  if (share.own.count != tiling.points) return exit_unless(max(share.own.count, 0));
  const bool stays_inside = source.template stays_inside<Taps>(tiling);
  if constexpr (may_have_box && !Source::is_stored) {
    // A warp that did both loops would take twice as long.
    if (has_box && box.has_all && __any_sync(__activemask(), !stays_inside) &&
        !__all_sync(__activemask(), source.is_all_fill(tiling))) {
      if constexpr (Taps == 2) {
        if (tiling.only_fills)
          return try_from_box<Edges::fill, Taps>(pass, tiling, source, box, share.out);
        if (tiling.only_clamps)
          return try_from_box<Edges::clamp, Taps>(pass, tiling, source, box, share.out);
      }
      return try_from_box<Edges::usual, Taps>(pass, tiling, source, box, share.out);
    }
  }
  if (!stays_inside) {
    if (!source.is_all_fill(tiling)) return;
    fill_points(pass, tiling, share.own.channels, share.out);
    return exit_unless(0);
  }
  if constexpr (may_have_box) {
    if (has_box) return try_from_box<Edges::none, Taps>(pass, tiling, source, box, share.out);
  }
  if constexpr (Given == Promise::pixels) {
    try_pixels<Taps>(pass, tiling, source, share.in, share.out);
  } else if constexpr (Given == Promise::picks) {
    const auto pick = [&]<class Bits>(Bits /*bits*/) {
      exit_unless(read_points<Edges::none, tuning::points::stored>(
          pass, tiling, source, tiling.points, share.own.channels, share.out,
          Weigh<bases::Nearest>(), PickReader<Bits>{{}, pass, tiling, share.in}, Sink<Bits>()));
    };
    const Index size = size_of(pass.in_type);
    size == 4 ? pick(std::uint32_t{}) : (size == 2 ? pick(std::uint16_t{}) : pick(std::uint8_t{}));
  } else {
    try_directly<Taps>(pass, tiling, source, share.own.channels, share.in, share.out);
  }
}

/// Makes what it can of a thread's points, whatever the types and the edges, and returns the rest.
template <int Taps, bool Picks = false, class Source>
__device__ __forceinline__ unsigned read_usually(const PointPass& pass, const PointTiling& tiling,
                                                 const Share<Source>& share) {
  if (!share.source.is_served()) return ~0U;
  const auto run = [&]<int Batch>(auto weigh, const auto& reader) {
    return read_points<Edges::usual, Batch>(pass, tiling, share.source, share.own.count,
                                            share.own.channels, share.out, weigh, reader,
                                            AnySink());
  };
  if constexpr (Picks) {
    return run.template operator()<1>(Weigh<bases::Nearest>(),
                                      AnyPickReader{{}, pass, tiling, share.in});
  } else {
    using Reader = AnyReader<Source::is_stored>;
    if (Reader::template may_have_table<Source::rank, Taps> && tiling.stages_table)
      stage_table(tiling, share.in);
    constexpr int batch =
        Source::is_planned || Source::is_stored ? tuning::points::batch(Source::rank, Taps) : 1;
    return run.template operator()<batch>(WeighAny<Taps>{pass, tiling},
                                          Reader{{}, pass, tiling, share.in});
  }
}

/// The pass has at most two axes of channels.
template <int Taps, class Source, Promise Given>
__global__ void __launch_bounds__(
    tuning::points::threads,
    blocks_that_fit(tuning::points::threads,
                    blocks_for<Source>(Given == Promise::pixels
                                           ? tuning::points::pixel_blocks(Taps)
                                           : tuning::points::blocks(Source::rank))))
    point_kernel(const GRIDLERP_GRID_CONSTANT PointPass pass,
                 const GRIDLERP_GRID_CONSTANT PointTiling tiling) {
  if (tiling.has_first_try) try_without_edges<Taps, Source, Given>(pass, tiling);
  // Starting afresh leaves the first try all the registers.
  unsigned thread = 0;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
  const unsigned unmade = read_usually<Taps, Given == Promise::picks>(
      pass, tiling, Share<Source>(pass, tiling, thread));
  if (unmade != 0) redo_points(pass, tiling, unmade);
}

/// Calls `use<Source>()` for a map, if it has one of that rank.
template <int Rank, class Use>
void with_map(From from, Use use) {
  if constexpr (Rank == 2) {
    if (from == From::homography) return use.template operator()<ProjectedPoints>();
  }
  if constexpr (Rank == 2 || Rank == 3) {
    from == From::listed_maps ? use.template operator()<FixedPoints<Rank, true>>()
                              : use.template operator()<FixedPoints<Rank>>();
  }
}

template <int Taps, class Source, Promise Given = Promise::nothing>
PointKernel kernel_for() {
  return listed<point_kernel<Taps, Source, Given>, Engine::points>();
}

}  // namespace gridlerp::cuda
