// A point's gradient and its derivatives, on either back end. Each tap is first summed over the
// channels, in their order, and the weights are then applied as in `sample`, the last axis first.
#pragma once

#include "adjoint/windows.hpp"
#include "base/operands.hpp"

namespace gridlerp::adjoint {

/// A slope along each axis, and then the value.
template <class Loop>
using Slopes = std::array<typename Loop::Work, Loop::rank + 1>;

/// `row(offset, number)` points to the taps of the window's row `number`, which is that far in.
#if defined(__CUDACC__)
#pragma nv_exec_check_disable
#endif
template <int Axis = 0, class Loop, class Row>
GRIDLERP_HD Slopes<Loop> contract(const AdjointPass& pass, const Windows<Loop>& windows, Row& row,
                                  typename Loop::Offset offset = 0, int number = 0) {
  using Work = typename Loop::Work;
  const auto& window = windows.axes[Axis];
  const bool is_last = Axis + 1 == (Loop::is_general ? pass.rank : Loop::rank);
  // A plain loop skips no zeros, and redoes any NaN.
  const auto add = [](Work sum, Work weight, Work tap) {
    return Loop::is_plain ? add_finite_tap(sum, weight, tap) : add_tap(sum, weight, tap);
  };
  const Work* const taps = is_last ? row(offset, number) : nullptr;
  Slopes<Loop> sums{};
  repeat<Loop::known_taps>(windows.taps(pass, Axis), [&](int tap) {
    const Work weight = window.weights[tap];
    if (Loop::is_general && weight == 0 && window.slopes[tap] == 0) return;
    Slopes<Loop> inner{};
    if (is_last) {
      inner.back() = taps[tap];
    } else if constexpr (Axis + 1 < Loop::rank) {
      inner = contract<Axis + 1>(pass, windows, row, offset + windows.offset(pass, Axis, tap),
                                 number * Loop::taps + tap);
    }
    sums[Axis] = add(sums[Axis], window.slopes[tap], inner.back());
    repeat<Loop::rank - Axis>(0, [&](int next) {
      sums[Axis + 1 + next] = add(sums[Axis + 1 + next], weight, inner[Axis + 1 + next]);
    });
  });
  return sums;
}

/// Calls `use` with a sample and a value of the types that a lean loop takes: a floating-point one,
/// and that or float32.
#if defined(__CUDACC__)
#pragma nv_exec_check_disable
#endif
template <class Work = float, class Use>
GRIDLERP_HD void visit_lean_types(const AdjointPass& pass, Use use) {
  if (sizeof(Work) == 8 || pass.data_type == DType::float32) return use(Work(0), Work(0));
  visit_served_by<float>(pass.data_type, [&]<class In>(In in) {
    if constexpr (sizeof(Work) == 4 && !std::is_arithmetic_v<In>)
      pass.value_type == DType::float32 ? use(in, 0.0F) : use(in, in);
  });
}

/// A block of one point's channels.
struct Channels {
  const AdjointPass& pass;
  const char* data;
  const char* values;
  Range range;

  /// Calls `use(data, values, count)` for each run of them along the last axis.
#if defined(__CUDACC__)
#pragma nv_exec_check_disable
#endif
  template <class Use>
  GRIDLERP_HD void for_each_run(Use use) const {
    const Step& step = pass.channel_step();
    GRIDLERP_NO_UNROLL
    for (Index next = range.begin; next < range.end;) {
      Index count = range.end - next;
      Offsets at{next * step.data, next * step.values};
      if (pass.channel_rank > 1) {
        const Origin<1> origin = pass.channel(next);
        at = {origin.data, origin.values};
        count = std::min(count, step.extent - next % step.extent);
      }
      use(data + at.in, values + at.out, static_cast<int>(count));
      next += count;
    }
  }

  /// The sum of the values times the samples at each of `offsets`, for any types.
  template <class Work>
  [[gnu::noinline]] GRIDLERP_HD_COLD void sum_any(const Index* offsets, int count,
                                                  Work* sums) const {
    const Step& step = pass.channel_step();
    for (int tap = 0; tap < count; ++tap) sums[tap] = 0;
    for_each_run([&](const char* samples, const char* own, int channels) {
      visit_served_by<Work>(pass.data_type, [&]<class In>(In /*in*/) {
        repeat<0>(channels, [&](int channel) {
          const Work value =
              load_widened<Work>(pass.value_type, own + channel * step.values, false);
          for (int tap = 0; tap < count; ++tap) {
            const auto sample = load<In>(samples + channel * step.data + offsets[tap]);
            sums[tap] = add_tap(sums[tap], value, widen<Work>(sample));
          }
        });
      });
    });
  }

  /// The same in a lean loop. With a `Width` of 4, so many channels are loaded at once.
  template <int Count, int Width, class Work>
  GRIDLERP_HD void sum(const int (&offsets)[Count], Work* sums) const {
    repeat<Count>(Count, [&](int tap) { sums[tap] = 0; });

    for_each_run([&](const char* samples, const char* own, int count) {
      visit_lean_types<Work>(pass, [&]<class In, class Value>(In /*in*/, Value /*value*/) {
        if constexpr (Width > 1) {
          pass.has_data_quads ? add<In, Value, Width, true>(samples, own, count, offsets, sums)
                              : add<In, Value, Width, false>(samples, own, count, offsets, sums);
        }
        add<In, Value, 1, false>(samples, own, count, offsets, sums);
      });
    });
  }

  /// The sum of the values times `factor(channel)`.
  template <class Work, class Factor>
  GRIDLERP_HD Work sum_times(Factor factor) const {
    Work sum = 0;
    Index channel = range.begin;
    for_each_run([&](const char* /*samples*/, const char* own, int count) {
      repeat<0>(count, [&](int next) {
        const Work value =
            load_widened<Work>(pass.value_type, own + next * pass.channel_step().values, false);
        sum = add_tap(sum, value, static_cast<Work>(factor(channel++)));
      });
    });
    return sum;
  }

 private:
  template <class T, int Width>
  struct alignas(Width * sizeof(T)) Run {
    T part[Width];

    template <bool IsPacked>
    GRIDLERP_HD static Run at(const char* first, Index stride) {
#if defined(__CUDA_ARCH__)
      if constexpr (IsPacked) return *reinterpret_cast<const Run*>(first);
#endif
      Run run;
      repeat<Width>(Width, [&](int next) { run.part[next] = load<T>(first + next * stride); });
      return run;
    }
  };

  /// Takes `Width` channels at a time, for as long as there are so many.
  template <class In, class Value, int Width, bool IsPacked, int Count, class Work>
  GRIDLERP_HD void add(const char*& samples, const char*& own, int& count,
                       const int (&offsets)[Count], Work* sums) const {
    const Step& step = pass.channel_step();
    GRIDLERP_NO_UNROLL
    for (; count >= Width; count -= Width) {
      const auto value = IsPacked && pass.has_quads
                             ? Run<Value, Width>::template at<true>(own, 0)
                             : Run<Value, Width>::template at<false>(own, step.values);
      repeat<Count>(Count, [&](int tap) {
        const auto sample =
            Run<In, Width>::template at<IsPacked>(samples + offsets[tap], step.data);
        repeat<Width>(Width, [&](int next) {
          sums[tap] =
              add_tap(sums[tap], widen<Work>(value.part[next]), widen<Work>(sample.part[next]));
        });
      });
      samples += Width * step.data;
      own += Width * step.values;
    }
  }
};

/// The weight of the fill value in the slope along `axis`, or in the value if that is none.
template <class Loop>
GRIDLERP_HD typename Loop::Work fill_weight(const AdjointPass& pass, const Windows<Loop>& windows,
                                            int axis) {
  typename Loop::Work weight = -1;
  for (int other = 0; other < pass.rank; ++other)
    weight *= other == axis ? windows.axes[other].share_slope : windows.axes[other].share;
  return weight;
}

template <class Loop>
GRIDLERP_HD void offsets_of_row(const AdjointPass& pass, const Windows<Loop>& windows,
                                typename Loop::Offset row, typename Loop::Offset* offsets) {
  const int last = (Loop::is_general ? pass.rank : Loop::rank) - 1;
  repeat<Loop::known_taps>(windows.taps(pass, last),
                           [&](int tap) { offsets[tap] = row + windows.offset(pass, last, tap); });
}

/// The offset of a corner of a window of two taps.
template <class Loop>
GRIDLERP_HD int corner_of(const AdjointPass& pass, const Windows<Loop>& windows, int corner) {
  int offset = 0;
  repeat<Loop::rank>(0, [&](int axis) {
    offset += windows.offset(pass, axis, (corner >> (Loop::rank - 1 - axis)) & 1);
  });
  return offset;
}

template <class Loop>
GRIDLERP_HD Slopes<Loop> slopes_of(const AdjointPass& pass, const Windows<Loop>& windows,
                                   const Channels& channels) {
  using Work = typename Loop::Work;
  using Offset = typename Loop::Offset;
  if constexpr (Loop::taps == 2) {
    // The whole window shares each load of a value.
    int offsets[Loop::terms];
    repeat<Loop::terms>(0, [&](int term) { offsets[term] = corner_of(pass, windows, term); });
    Work sums[Loop::terms];
    channels.sum<Loop::terms, Loop::is_tuned ? 4 : 1>(offsets, sums);
    const auto row = [&](int /*offset*/, int number) { return sums + 2 * number; };
    return contract(pass, windows, row);
  } else {
    Offset offsets[Loop::taps];
    Work taps[Loop::taps];
    const auto row = [&](Offset offset, int /*number*/) {
      offsets_of_row(pass, windows, offset, offsets);
      if constexpr (Loop::is_general) {
        channels.sum_any(offsets, windows.taps(pass, pass.rank - 1), taps);
      } else {
        channels.sum<Loop::taps, 1>(offsets, taps);
      }
      return taps;
    };
    return contract(pass, windows, row);
  }
}

/// Stores the gradient that the block `block` of a point's channels gives.
template <class Loop>
GRIDLERP_HD void store_gradient(const AdjointPass& pass, const Origin<Loop::rank>& item,
                                const Point<Loop>& point, Index block, Slopes<Loop> slopes) {
  using Work = typename Loop::Work;
  char* const to =
      pass.result + (item.result + block * pass.block_stride) + point.offset(pass.result_strides);
  if (pass.divides) {
    const Place place = point.place();
    const double factor = item.map->factor(place);
    double of_divisor = 0;
    repeat<Loop::known_rank>(pass.rank, [&](int axis) {
      if (slopes[axis] == 0) return;
      const double slope = slopes[axis] * factor;
      of_divisor -= slope * item.map->mapped(axis, place, factor);
      slopes[axis] = static_cast<Work>(slope);
    });
    store_real(pass.result_type, static_cast<Work>(of_divisor), to + pass.rank * pass.row_stride);
  }
  repeat<Loop::known_rank>(pass.rank, [&](int axis) {
    store_real(pass.result_type, slopes[axis] + Work(0), to + axis * pass.row_stride);
  });
}

GRIDLERP_HD Range channels_of(const AdjointPass& pass, Index block) {
  const Index first = block * AdjointPass::channel_block;
  return {first, std::min(first + AdjointPass::channel_block, pass.channels)};
}

template <class Loop>
GRIDLERP_HD void write_gradient(const AdjointPass& pass, const Origin<Loop::rank>& item,
                                const Point<Loop>& point, Index block) {
  using Work = typename Loop::Work;
  const Windows<Loop> windows(pass, item, point);
  const Channels channels{pass, pass.data + item.data,
                          pass.values + item.values + point.offset(pass.value_strides),
                          channels_of(pass, block)};
  Slopes<Loop> slopes{};
  if (windows.reads(pass, true)) {
    slopes = slopes_of(pass, windows, channels);
  } else if (!windows.has_value(pass)) {
    const Work nothing = channels.sum_times<Work>([](Index /*channel*/) { return not_a_number(); });
    repeat<Loop::rank>(0, [&](int axis) { slopes[axis] = nothing; });
  }
  if constexpr (Loop::is_general) {
    const auto fill = [&](Index channel) { return pass.fills[channel % pass.fill_count]; };
    for (int axis = 0; pass.fill_count != 0 && windows.has_value(pass) && axis < pass.rank;
         ++axis) {
      if (const Work weight = fill_weight(pass, windows, axis); weight != 0)
        slopes[axis] = add_tap(slopes[axis], weight, channels.sum_times<Work>(fill));
    }
  }
  store_gradient(pass, item, point, block, slopes);
}

/// Reads a derivative at one point, for a block of its channels.
template <class Loop>
GRIDLERP_HD void write_derivative(const AdjointPass& pass, const Origin<Loop::rank>& item,
                                  const Point<Loop>& point, Index block) {
  using Work = typename Loop::Work;
  const Windows<Loop> windows(pass, item, point);
  const int taps = windows.taps(pass, pass.rank - 1);
  const Work of_fill = fill_weight(pass, windows, -1);
  const Range channels = channels_of(pass, block);
  for (Index channel = channels.begin; channel < channels.end; ++channel) {
    const Origin<1> at = pass.channel(channel);
    const char* const samples = pass.data + item.data + at.data;
    Work own[Loop::taps];
    const auto row = [&](Index offset, int /*number*/) {
      repeat<0>(taps, [&](int tap) {
        const char* const sample = samples + offset + windows.offset(pass, pass.rank - 1, tap);
        own[tap] = load_widened<Work>(pass.data_type, sample, false);
      });
      return own;
    };
    const auto fill =
        static_cast<Work>(pass.fill_count == 0 ? 0 : pass.fills[channel % pass.fill_count]);
    const Work sum = add_tap(contract(pass, windows, row).back(), of_fill, fill) + Work(0);
    store_real(pass.result_type, sum,
               pass.result + item.result + at.result + point.offset(pass.result_strides));
  }
}

}  // namespace gridlerp::adjoint
