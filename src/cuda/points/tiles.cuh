// The kernel for any points. A block finds the positions of its tile, makes the elements in the
// interior, and then shares out the rest afresh, so that a few hard ones do not hold up every warp.
#pragma once

#include "cuda/common/store.cuh"
#include "cuda/points/coast.cuh"

namespace gridlerp::cuda {

/// An element that is left over, with a bit for each turn that reads a missing sample, and for each
/// of the others that is not made.
struct alignas(4) Leftover {
  std::uint16_t element;
  std::uint8_t on_coast;
  std::uint8_t unmade;
};

template <class Work, int Rank, bool HasSlopes, int Group>
class Tile {
 public:
  using Result = Parts<Work, HasSlopes ? 1 + Rank : Group>;

  __device__ __forceinline__ Tile(const PointPass& pass, const TilePlan& plan)
      : pass_(pass), plan_(plan) {
    const ThreadPoints own(plan, threadIdx.x);
    if (threadIdx.x == 0) memory().leftovers = 0;
    in_ = pass.in + own.offsets.in + plan.first_lane * plan.lanes.in_stride;
    out_ = plan.out + own.offsets.out + ThreadPoints::dot(own.corner, pass.out_strides) +
           plan.first_lane * plan.lanes.out_stride;
    turns_ = own.channels;
    if (threadIdx.x >> plan.slot_shift == 0) {
      memory().outputs[threadIdx.x] =
          (own.first[1] - own.corner[1]) * static_cast<int>(pass.out_strides[1]) +
          (own.first[2] - own.corner[2]) * static_cast<int>(pass.out_strides[2]);
      SpotFinder<Work, Rank>(pass, plan, own, spots(threadIdx.x)).find();
    }
    __syncthreads();
  }

  /// With the whole block.
  template <int Taps, bool IsLanczos>
  __device__ __forceinline__ void make_all() {
    choose_interior<Taps, IsLanczos>();
    __syncthreads();
    for_each_leftover([&](Leftover& left) {
      if (left.unmade != 0) left = make_anywhere<Taps, IsLanczos>(left);
    });
  }

  __device__ __forceinline__ void make_hard_ones() {
    if constexpr (Group == 1) for_each_leftover([&](Leftover& left) { left.unmade |= mend(left); });
    make_unmade();
  }

  /// By the general path.
  __device__ __forceinline__ void make_unmade() {
    for_each_leftover([&](Leftover left) {
#pragma unroll 1
      for (unsigned turns = left.unmade; turns != 0; turns &= turns - 1) {
        const Element element = element_of(left.element);
        const ThreadPoints own(plan_, element.point % threads);
        const Index channel =
            own.item * pass_.channels_an_item + channel_of(own, element, __ffs(turns) - 1);
        write_point(pass_, own.at(plan_, element.point / threads), {channel, channel + Group});
      }
    });
  }

 protected:
  static constexpr int threads = tuning::points::threads;
  template <int Taps>
  static constexpr bool may_pick = Taps == 2 && !HasSlopes && Group == 1;

  struct Memory {
    /// From the tile's first point to each thread's first.
    int outputs[threads];
    int leftovers;
  };

  struct Element {
    unsigned point;
    unsigned lane;
    const Spot<Work>* spots;
    const char* in;
    char* out;
  };

  __device__ __forceinline__ static Memory& memory() {
    __shared__ Memory shared;
    return shared;
  }

  __device__ __forceinline__ static Spot<Work>* spots(unsigned point) {
    extern __shared__ __align__(16) char tile_memory[];
    return reinterpret_cast<Spot<Work>*>(tile_memory) + point * Rank;
  }

  __device__ __forceinline__ Leftover* leftovers() const {
    return reinterpret_cast<Leftover*>(spots(plan_.tile_points));
  }

  template <class Use>
  __device__ __forceinline__ void for_each_leftover(Use use) const {
#pragma unroll 1
    for (int at = threadIdx.x; at < memory().leftovers; at += threads) use(leftovers()[at]);
  }

  template <bool IsLone = false>
  __device__ __forceinline__ Element element_of(unsigned number) const {
    const unsigned point = IsLone ? number : number * plan_.per_lane >> TilePlan::lane_bits;
    const int lane = IsLone ? 0 : static_cast<int>(number - point * plan_.lane_count);
    const int output =
        memory().outputs[point % threads] + point / threads * static_cast<int>(plan_.out_step);
    return {point, static_cast<unsigned>(lane), spots(point),
            in_ + lane * static_cast<int>(plan_.lanes.in_stride),
            out_ + (output + lane * static_cast<int>(plan_.lanes.out_stride))};
  }

  /// Within its item.
  __device__ __forceinline__ int channel_of(const ThreadPoints& own, const Element& element,
                                            int turn) const {
    return own.plane * plan_.numbers[0] + (own.channel + turn) * plan_.numbers[1] +
           (plan_.first_lane + element.lane) * Group * plan_.numbers[2];
  }

  template <int Taps, bool IsLanczos>
  __device__ __forceinline__ void choose_interior() const {
    if constexpr (may_pick<Taps>) {
      if (plan_.picks) return make_interior<Taps, IsLanczos, Layout::any, true>();
    }
    if constexpr (sizeof(Work) == 4 && Rank > 1 && Taps == 2 && Group == 1) {
      if (plan_.has_cells &&
          (Rank > 3 || is_scattered(spots(min(threadIdx.x, plan_.tile_points - 1))->index)))
        return make_interior<Taps, IsLanczos, Layout::cells>();
    }
    // The rest gain too little for the time that they take to compile.
    if constexpr (Group == 1 && Rank <= 3 && Taps <= (Rank == 1 ? 4 : 8) &&
                  !(HasSlopes && sizeof(Work) == 8)) {
      if (plan_.is_packed) return make_interior<Taps, IsLanczos, Layout::packed>();
    }
    if constexpr (may_pick<Taps> && Rank <= 3) {
      if (plan_.has_plain_turns) return make_interior<Taps, IsLanczos, Layout::plain>();
    }
    make_interior<Taps, IsLanczos, Layout::any>();
  }

  /// Knowing nothing of edges, it takes a quarter of the instructions of `make_anywhere`.
  template <int Taps, bool IsLanczos, Layout Known, bool Picks = false>
  __device__ __forceinline__ void make_interior() const {
    constexpr bool is_lone = Known == Layout::packed || Known == Layout::cells;
    constexpr bool may_check = Known == Layout::any || Known == Layout::packed;
    constexpr bool keeps_type = Known != Layout::any && !narrows_packed(sizeof(Work), Taps);
    const unsigned all_turns = is_lone ? 1 : (1U << turns_) - 1;
    const unsigned count = plan_.tile_points * (is_lone ? 1 : plan_.lane_count);
#pragma unroll 1
    for (unsigned number = threadIdx.x; number < count; number += threads) {
      const Element element = element_of<is_lone>(number);
      PointWindows<Work, Rank, Taps, HasSlopes, IsLanczos> windows;
      unsigned on_coast = 0;
      unsigned unmade = 0;
      if (windows.start(plan_.axes, element.spots)) {
        if constexpr (Picks) {
          pick(nearest(element), element.out);
          continue;
        }
        Contraction<Work, Rank, Taps, HasSlopes, IsLanczos, Group, Known> taps(
            pass_, plan_, plan_.axes, windows,
            Known == Layout::cells ? reinterpret_cast<const char*>(pass_.cell_layout) : element.in);
        windows.weigh(pass_, plan_, pass_.basis);
        char* out = element.out;
        // With no branch in it, the loads of several turns are in flight together.
#pragma unroll(Known == Layout::plain ? 4 : 1)
        for (int turn = 0; turn < (is_lone ? 1 : turns_); ++turn) {
          const Result result =
              taps.sum(pass_.in_type, plan_.missing_taps, may_check && plan_.has_voids);
          if (taps.saw_missing) on_coast |= 1U << turn;
          if (is_doubtful(result)) unmade |= Known == Layout::plain ? all_turns : 1U << turn;
          store_result<keeps_type>(scaled(element, result), out);
          taps.move_on(plan_.channels.in_stride);
          out += plan_.channels.out_stride;
        }
        if ((on_coast | unmade) == 0) continue;
        unmade &= ~on_coast;
        if (on_coast != 0 && plan_.has_coasts && !pass_.basis.is_prefiltered)
          on_coast &= ~mark_voids(element, is_lone ? 1 : on_coast);
        if (!plan_.has_coasts || !windows.weighs_all()) unmade |= std::exchange(on_coast, 0);
      } else if (windows.is_absent()) {
        continue;
      } else if (windows.is_clearly_fill(plan_.axes)) {
        fill<is_lone && keeps_type>(element);
      } else {
        unmade = all_turns;
      }
      if ((on_coast | unmade) != 0)
        leftovers()[atomicAdd(&memory().leftovers, 1)] =
            same_bits<Leftover>(number | on_coast << 16U | unmade << 24U);
    }
  }

  /// For a point in the interior.
  __device__ __forceinline__ const char* nearest(const Element& element) const {
    const char* in = element.in;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) {
      const Spot<Work> spot = element.spots[axis];
      in += Index{spot.index + (spot.rounds_up() ? 1 : 0)} * plan_.axes[axis].stride;
    }
    return in;
  }

  /// Writes, and returns, those of `turns` in which the nearest sample is missing.
  __device__ __forceinline__ unsigned mark_voids(const Element& element, unsigned turns) const {
    const char* const in = nearest(element);
    unsigned voids = 0;
#pragma unroll 1
    for (; turns != 0; turns &= turns - 1) {
      const unsigned turn = __ffs(turns) - 1;
      if (!is_missing<Work>(pass_, plan_, in + turn * plan_.channels.in_stride)) continue;
      voids |= 1U << turn;
      store_result(void_result<Work, Result>(plan_),
                   element.out + turn * plan_.channels.out_stride);
    }
    return voids;
  }

  /// Returns what is still left.
  template <int Taps, bool IsLanczos>
  __device__ __forceinline__ Leftover make_anywhere(Leftover left) const {
    const Element element = element_of(left.element);
    PointWindows<Work, Rank, Taps, HasSlopes, IsLanczos> windows;
    windows.start(plan_.axes, element.spots);
    windows.place(pass_, plan_, plan_.axes, pass_.basis);
    if (windows.way == Way::general) return left;
    const unsigned turns = std::exchange(left.unmade, 0);
    if (windows.way == Way::fill) {
      fill<false>(element);
      return left;
    }
    if (windows.has_fill && pass_.lattice.values.fill_is_missing) {
      (plan_.has_coasts ? left.on_coast : left.unmade) |= turns;
      return left;
    }
    Contraction<Work, Rank, Taps, HasSlopes, IsLanczos, Group> taps(pass_, plan_, plan_.axes,
                                                                    windows, element.in);
    taps.skip_idle_taps();
    if constexpr (may_pick<Taps>) {
      // A point that extrapolates is no one sample.
      bool is_one = plan_.picks && !windows.has_fill;
      const char* const sample = taps.sample([&](int axis) {
        const auto [early, late] = windows.along[axis].weights;
        is_one &= early == 0 || late == 0;
        return early == 0 ? 1 : 0;
      });
      if (is_one) {
        pick(sample, element.out);
        return left;
      }
    }
#pragma unroll 1
    for (int turn = 0; turns >> turn != 0; ++turn, taps.move_on(plan_.channels.in_stride)) {
      if ((turns >> turn & 1U) == 0) continue;
      const Result result = taps.sum(pass_.in_type, plan_.missing_taps, true);
      // A tap with no weight makes a NaN of an infinity.
      const bool may_be_nan =
          !pass_.nodata.is_given && pass_.fill_count == 0 &&
          ((taps.saw_missing && !HasSlopes) || (windows.anchored == 0 && windows.weighs_all()));
      if (taps.saw_missing && plan_.has_coasts && windows.agrees()) {
        left.on_coast |= 1U << turn;
      } else if (may_be_nan || !(taps.saw_missing || is_doubtful(result))) {
        store_result(scaled(element, result), element.out + turn * plan_.channels.out_stride);
      } else {
        left.unmade |= 1U << turn;
      }
    }
    return left;
  }

  /// Whether it has a NaN, or could be rounded to a mark.
  __device__ __forceinline__ bool is_doubtful(const Result& result) const {
    if constexpr (Group == 1 && !HasSlopes) return !plan_.colliding_sums.excludes(result.part[0]);
    bool has_nan = false;
#pragma unroll
    for (const Work part : result.part) has_nan |= isnan(part);
    return has_nan;
  }

  /// Copies a sample in each turn.
  __device__ __forceinline__ void pick(const char* in, char* out) const {
    const auto move = [&]<class Bits>(Bits /*bits*/) {
#pragma unroll 1
      for (int turn = 0; turn < turns_;
           ++turn, in += plan_.channels.in_stride, out += plan_.channels.out_stride) {
        const Bits bits = moved_bits(__ldg(reinterpret_cast<const Bits*>(in)), pass_);
        const bool is_void = plan_.has_voids && is_missing<Work>(pass_, plan_, in);
        store(out, is_void ? static_cast<Bits>(pass_.marker.bits) : bits);
      }
    };
    const Index size = size_of(pass_.in_type);
    if (size == 4) {
      move(std::uint32_t{});
    } else if constexpr (sizeof(Work) == 8) {
      move(std::uint64_t{});
    } else {
      size == 2 ? move(std::uint16_t{}) : move(std::uint8_t{});
    }
  }

  template <bool IsLone, bool IsExact = sizeof(Work) == 8 && !HasSlopes>
  __device__ __forceinline__ void fill(const Element& element) const {
    char* out = element.out;
    // A block has the whole of an axis whose channels have their own fills.
    const int per_lane = IsLone || HasSlopes || pass_.fill_count == 0 ? 0 : plan_.numbers[2] == 1;
    const int per_turn = IsLone || HasSlopes || pass_.fill_count == 0 ? 0 : 1 - per_lane;
#pragma unroll 1
    for (int turn = 0; turn < (IsLone ? 1 : turns_); ++turn, out += plan_.channels.out_stride) {
      const int channel = element.lane * Group * per_lane + turn * per_turn;
      if constexpr (IsExact) {
        store_fill(pass_.out_type, pass_.fill_count == 0 ? pass_.fill : pass_.fills[channel], out);
      } else {
        Result result;
#pragma unroll
        for (int k = 0; k < static_cast<int>(std::size(result.part)); ++k) {
          const Work own = sizeof(Work) == 4 ? plan_.fills[channel + k * per_lane]
                                             : static_cast<Work>(pass_.fill.value);
          result.part[k] = HasSlopes && k > 0 ? plan_.slope_fill : own;
        }
        store_result<IsLone>(result, out);
      }
    }
  }

  /// Returns the turns that it has not made.
  __device__ __forceinline__ unsigned mend(Leftover left) const {
    unsigned unmade = 0;
    const Element element = element_of(left.element);
#pragma unroll 1
    for (unsigned turns = left.on_coast; turns != 0; turns &= turns - 1) {
      const int turn = __ffs(turns) - 1;
      const char* samples = element.in + turn * plan_.channels.in_stride;
      if (pass_.basis.is_prefiltered) {
        const ThreadPoints own(plan_, 0);
        samples = static_cast<const char*>(pass_.lattice.values.samples) +
                  own.item * pass_.items.sample_stride + own.plane * plan_.sample_strides[0] +
                  (own.channel + turn) * plan_.sample_strides[1] +
                  (plan_.first_lane + element.lane) * plan_.sample_strides[2];
      }
      Result result;
      bool is_void = false;
      if (read_coast<Work, Rank, HasSlopes>(pass_, plan_, element.spots, samples, result,
                                            is_void) &&
          (is_void || !is_doubtful(result))) {
        store_result(scaled(element, result), element.out + turn * plan_.channels.out_stride);
      } else {
        unmade |= 1U << turn;
      }
    }
    return unmade;
  }

  /// Turns slopes for each sample into those for each unit of the coordinates.
  __device__ __forceinline__ Result scaled(const Element& element, Result result) const {
#pragma unroll
    for (int axis = 0; axis < (HasSlopes ? Rank : 0); ++axis) {
      const LatticeAxis& along = pass_.lattice.axes[axis];
      Work scale = sizeof(Work) == 4 ? plan_.scales[axis]
                                     : static_cast<Work>(along.scale == 0 ? 1 : along.scale);
      if (plan_.has_nodes) {
        const Spot<Work> spot = element.spots[axis];
        scale = static_cast<Work>(along.scale_at(spot.index + (spot.fraction() == 0 ? 0 : 0.5)));
      }
      result.part[HasSlopes ? 1 + axis : 0] *= scale;
    }
    return result;
  }

  template <bool IsWork = false>
  __device__ __forceinline__ void store_result(const Result& result, char* out) const {
    if constexpr (HasSlopes) {
      const bool has_value = pass_.slopes.begin < 0;
      const auto store_as = [&]<class Out>(Out /*out*/) {
#pragma unroll
        for (int k = 0; k <= Rank; ++k) {
          if (k == 0 && !has_value) continue;
          store(out, narrow<Out>(result.part[k], pass_.fill));
          out += pass_.slope_stride;
        }
      };
      IsWork || pass_.out_type == dtype_of<Work>()
          ? store_as(Work{})
          : visit_served_by<Work>(pass_.out_type, store_as);
    } else {
      const auto store_as = [&]<class Out>(Out /*out*/) {
        Pack<Out, Group> values;
#pragma unroll
        for (int k = 0; k < Group; ++k) values.part[k] = narrow<Out>(result.part[k], pass_.fill);
        if constexpr (Group > 1) {
          if (plan_.part_stride != 0) {
#pragma unroll
            for (int k = 0; k < Group; ++k) store(out + k * plan_.part_stride, values.part[k]);
            return;
          }
        }
        // Many channels would push the samples out of the cache.
        if constexpr (sizeof values == sizeof(float4)) {
          const float* const part = values.part;
          asm volatile("st.global.cs.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(out), "f"(part[0]),
                       "f"(part[1]), "f"(part[2]), "f"(part[3])
                       : "memory");
        } else {
          store(out, values);
        }
      };
      IsWork || pass_.out_type == dtype_of<Work>()
          ? store_as(Work{})
          : visit_served_by<Work>(pass_.out_type, store_as);
    }
  }

  const PointPass& pass_;
  const TilePlan& plan_;
  /// Of the tile's first element, in its first turn.
  const char* in_;
  char* out_;
  int turns_;
};

/// `Taps` is 0 for Lanczos, of any radius.
template <class Work, int Rank, int Taps, bool HasSlopes, int Group>
__global__ void __launch_bounds__(
    tuning::points::threads,
    blocks_that_fit(tuning::points::threads,
                    tuning::points::tile_blocks(sizeof(Work), Rank, Taps, HasSlopes, Group)))
    tile_kernel(const GRIDLERP_GRID_CONSTANT PointPass pass,
                const GRIDLERP_GRID_CONSTANT TilePlan plan) {
  Tile<Work, Rank, HasSlopes, Group> tile(pass, plan);
  if constexpr (Taps == 0) {
    with_radius(pass.lattice.values.radius,
                [&](auto radius) { tile.template make_all<2 * decltype(radius)::value, true>(); });
  } else {
    tile.template make_all<Taps, false>();
  }
  tile.make_hard_ones();
}

template <class Work, int Rank, int Taps, bool HasSlopes = false, int Group = 1>
TileKernel tile_kernel_for() {
  return listed<tile_kernel<Work, Rank, Taps, HasSlopes, Group>, Engine::points>();
}

/// For any rank and taps.
template <bool HasSlopes>
TileKernel tile_kernel_of(int rank, int taps, bool in_double) {
  TileKernel kernel = nullptr;
  with_rank_and_taps(rank, taps, [&]<int Rank, int Taps>() {
    kernel = in_double ? tile_kernel_for<double, Rank, Taps, HasSlopes>()
                       : tile_kernel_for<float, Rank, Taps, HasSlopes>();
  });
  return kernel;
}

}  // namespace gridlerp::cuda
