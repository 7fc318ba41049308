// The GPU's point loop. A source yields positions, a basis turns them into windows, a reader sums
// the taps and a sink stores the values.
#pragma once

#include "cuda/common/store.cuh"
#include "cuda/points/sources.cuh"

namespace gridlerp::cuda {

/// What a loop knows of the edges. The less it knows, the fewer instructions it has.
enum class Edges {
  none,   ///< The thread has all its points, and their windows are inside.
  fill,   ///< With two taps, it also makes those that are clearly the fill value.
  clamp,  ///< Or those that are clamped.
  usual,  ///< Or those near any of the usual boundaries.
};

/// The weights of one record of basis.hpp.
template <class Record>
struct Weigh {
  static constexpr int taps = Record::taps;

  float a;
  bool are_narrow;

  template <int Rank, class Source>
  __device__ __forceinline__ void operator()(const Source& source, const Split<float> (&at)[Rank],
                                             float (&weights)[Rank][taps]) const {
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis)
      Record::weigh({a, 0, are_narrow}, Record::picks ? source.split(axis, true) : at[axis], false,
                    weights[axis]);
  }
};

/// The same for whichever polynomial of `Taps` taps the pass has.
template <int Taps>
struct WeighAny {
  static constexpr int taps = Taps;

  const PointPass& pass;
  const PointTiling& tiling;

  template <int Rank, class Source>
  __device__ __forceinline__ void operator()(const Source& source, const Split<float> (&at)[Rank],
                                             float (&weights)[Rank][taps]) const {
    visit_polynomials<Taps>(pass.basis, [&]<class Record>(Record /*record*/) {
      Weigh<Record>{tiling.a, pass.lattice.values.are_narrow}(source, at, weights);
    });
  }
};

/// Calls `use(weigh)` for the pass's record if it blends, so that the loop has no choice to make.
/// `AreSamples` rules out a prefilter.
template <int Taps, bool AreNarrow, bool AreSamples = AreNarrow, class Use>
__device__ __forceinline__ void with_blend(const PointPass& pass, const PointTiling& tiling,
                                           Use use) {
  visit_polynomials<Taps>(pass.basis, [&]<class Record>(Record /*record*/) {
    if constexpr (!Record::picks && !(AreSamples && Record::is_prefiltered))
      use(Weigh<Record>{tiling.a, AreNarrow});
  });
}

/// A point's window along each axis.
template <int Rank, int Taps>
struct Windows {
  /// The whole parts of the position, or of one that has the same windows inside.
  int wholes[Rank];
  float weights[Rank][Taps];
  Way way = Way::interior;

  __device__ __forceinline__ static int to_start(const PointTiling& tiling, int axis) {
    return Taps == 2 ? 0 : tiling.axes[axis].to_start;
  }

  template <Edges Known, bool MayWrap, class Source, class Weigher>
  __device__ __forceinline__ void place(const PointTiling& tiling, const Source& source,
                                        const Weigher& weigh) {
    static_assert(Known == Edges::none || Known == Edges::usual || !Source::is_stored,
                  "a position could be NaN");
    Split<float> at[Rank];
    bool is_inside = true;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) {
      if constexpr (Known == Edges::none) {
        at[axis] = source.split_inside(axis);
      } else {
        at[axis] = source.split(axis, false);
        is_inside &= tiling.axes[axis].holds(at[axis].index + to_start(tiling, axis));
      }
      wholes[axis] = at[axis].index;
      if constexpr (Known == Edges::fill || Known == Edges::clamp)
        wholes[axis] = min(max(at[axis].index, 0), tiling.axes[axis].last_start);
      if (Known == Edges::clamp && wholes[axis] != at[axis].index)
        at[axis] = {0, float(at[axis].index < 0 ? 0 : 1)};
    }
    weigh(source, at, weights);
    if (is_inside || Known == Edges::clamp) return;
    bool is_fill = false;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) {
      const InteriorAxis& along = source.along(tiling, axis);
      if constexpr (Known == Edges::fill) {
        is_fill |= along.is_beyond(at[axis].index, at[axis].fraction);
        way = is_fill ? Way::fill : Way::general;
      } else if constexpr (Known == Edges::usual) {
        int start = wholes[axis] + to_start(tiling, axis);
        if (along.holds(start)) continue;
        way = std::max(
            way, along.template settle<MayWrap>(at[axis].fraction, false, start, weights[axis]));
        wholes[axis] = start - to_start(tiling, axis);
      }
    }
  }
};

/// What the loop asks of a reader besides `read(windows, channel, values)`.
template <class Result, int Lanes = 1, bool MayBeNan = true, bool IsStaged = false>
struct Reads {
  using Value = Result;
  /// The interleaved channels that it gives at once.
  static constexpr int lanes = Lanes;
  static constexpr bool may_be_nan = MayBeNan;
  /// Whether it has only the samples of the points in the interior.
  static constexpr bool is_staged = IsStaged;
  /// Whether it can read a periodic window that crosses the end.
  static constexpr bool wraps = false;
};

/// Stores each point's `Lanes` values side by side, as `Out`.
template <class Out, int Lanes = 1, bool MayBeNan = true>
struct Sink {
  template <class Value, int Count>
  __device__ __forceinline__ void operator()(const PointPass& pass, const Value (&values)[Count],
                                             int /*left*/, char* to, Index step) const {
#pragma unroll
    for (int at = 0; at < Count; ++at) {
      char* const place = to + at / Lanes * step + at % Lanes * sizeof(Out);
      if constexpr (std::is_same_v<Out, Value>) {
        store(place, values[at]);
      } else {
        store(place, MayBeNan ? narrow<Out>(values[at], pass.fill) : round_to<Out>(values[at]));
      }
    }
  }
};

/// Stores the values that are `left`, in a type that is known only at run time.
struct AnySink {
  template <class Value, int Count>
  __device__ __forceinline__ void operator()(const PointPass& pass, const Value (&values)[Count],
                                             int left, char* to, Index step) const {
    if constexpr (std::is_integral_v<Value>) {
      store_fill(pass.out_type, {0, values[0]}, to);
    } else {
      store_sums(pass.out_type, pass.fill, values, left, to, step);
    }
  }
};

/// Makes a thread's `count` points, `Batch` at a time so that their loads are in flight together.
/// Returns a bit for each that has to be redone; short of the usual edges, for all if
/// any has.
template <Edges Known, int Batch, class Source, class Weigher, class Reader, class Store>
__device__ __forceinline__ unsigned read_points(const PointPass& pass, const PointTiling& tiling,
                                                Source source, int count, int channels, char* to,
                                                Weigher weigh, Reader&& reader, Store sink) {
  using Read = std::remove_reference_t<Reader>;
  using Value = typename Read::Value;
  constexpr bool reads_all = Known != Edges::usual || !Read::is_staged;
  static_assert(reads_all || Batch == 1);
  unsigned unmade = 0;
  Value all = 0;
  const auto read_batch = [&](int point) {
    Windows<Source::rank, Weigher::taps> windows[Batch];
#pragma unroll
    for (auto& one : windows) {
      one.template place<Known, Read::wraps>(tiling, source, weigh);
      source.next();
    }
#pragma unroll 1
    for (int channel = 0; channel < channels; ++channel) {
      Value values[Batch * Read::lanes] = {};
      if constexpr (requires { reader.read_all(windows, channel, values); }) {
        reader.read_all(windows, channel, values);
      } else if (reads_all || windows[0].way == Way::interior) {
#pragma unroll
        for (int k = 0; k < Batch; ++k) reader.read(windows[k], channel, values + k * Read::lanes);
      }
      bool is_plain = true;
#pragma unroll
      for (int at = 0; at < Batch * Read::lanes; ++at) {
        is_plain &= windows[at / Read::lanes].way == Way::interior;
        if constexpr (Read::may_be_nan && Known != Edges::usual)
          all += windows[at / Read::lanes].way == Way::interior ? values[at] : 0;
        if constexpr (Read::may_be_nan && Known == Edges::usual) is_plain &= !isnan(values[at]);
      }
#pragma unroll
      for (int at = 0; at < Batch * Read::lanes && !is_plain; ++at) {
        const auto& one = windows[at / Read::lanes];
        bool is_made = one.way != Way::general;
        // A NaN may have come from a tap that has no weight.
        if constexpr (Read::may_be_nan && Known == Edges::usual)
          is_made &= one.way == Way::fill || !isnan(values[at]) || weighs_all(one.weights);
        if (one.way == Way::fill) {
          values[at] =
              std::is_integral_v<Value>
                  ? static_cast<Value>(pass.fill.bits)
                  : static_cast<Value>(
                        tiling.fills[(channel + at % Read::lanes) % PointPass::most_fills]);
        }
        unmade |= is_made ? 0 : (Known == Edges::usual ? 1U << (point + at / Read::lanes) : ~0U);
      }
      sink(pass, values, count - point, to + channel * tiling.channels.out_stride, tiling.out_step);
    }
    to += Batch * tiling.out_step;
  };
  if constexpr (Known == Edges::none && Source::is_stored &&
                (Source::most == Batch || (Source::rank <= 2 && Weigher::taps == 4))) {
#pragma unroll
    for (int point = 0; point < Source::most; point += Batch) read_batch(point);
  } else {
#pragma unroll 1
    for (int point = 0; point < count; point += Batch) read_batch(point);
  }
  return all != all ? ~0U : unmade;
}

}  // namespace gridlerp::cuda
