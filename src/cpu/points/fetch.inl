// The quick ways of `Fetch`. Each is `points::contract_inside` for some points of a batch, and
// leaves every channel's sum side by side.

/// Where a batch's taps lie.
template <class Work>
struct Samples {
  const Windows<Work>& windows;
  int rank;
  int taps;
  Index channels;
  DType dtype;
  /// Those that are to show as NaN, if any.
  std::optional<Interval> missing;
  const Index* offsets = nullptr;
  std::array<Index, max_point_rank> strides{};
  /// From a point's samples to some that will be read soon. If the points scatter, nothing.
  std::optional<Index> ahead{};
};

template <class Work>
using Sum = void (*)(const Samples<Work>&, const char* in, int begin, int end, Work* sums);

/// Counts through the taps of the first `axes` axes. `add(axis, tap)` gives that axis the term that
/// has just been made, and `close(axis)` makes its whole sum the term.
template <class Make, class Add, class Close>
HWY_INLINE void for_each_tap(int axes, int taps, const Index* strides, Make make, Add add,
                             Close close) {
  std::array<int, max_point_rank> at{};
  Index offset = 0;
  for (int axis = 0; axis >= 0;) {
    make(offset, at);
    for (axis = axes - 1; axis >= 0; --axis) {
      add(axis, at[axis]);
      offset += strides[axis];
      if (++at[axis] < taps) break;
      close(axis);
      offset -= std::exchange(at[axis], 0) * strides[axis];
    }
  }
}

template <class Work, int Channels>
HWY_INLINE void store_interleaved(const Vec<Work> (&of)[Channels], Work* to) {
  const Tag<Work> tag;
  if constexpr (Channels == 1) hn::StoreU(of[0], tag, to);
  if constexpr (Channels == 2) hn::StoreInterleaved2(of[0], of[1], tag, to);
  if constexpr (Channels == 3) hn::StoreInterleaved3(of[0], of[1], of[2], tag, to);
  if constexpr (Channels == 4) hn::StoreInterleaved4(of[0], of[1], of[2], of[3], tag, to);
}

/// `IsImage` is for two axes, and `Checks` for samples that may be missing.
template <class In, int Taps, int Channels, bool IsImage = false, bool Checks = false,
          class Work = std::conditional_t<std::is_same_v<In, double>, double, float>>
HWY_FLATTEN void sum_quads(const Samples<Work>& samples, const char* in, int begin, int end,
                           Work* sums) {
  using Pixel = Vec<Work>[Channels];
  const Tag<Work> tag;
  const int last = IsImage ? 1 : samples.rank - 1;
  const Index row_stride = samples.strides[std::max(last - 1, 0)];
  const int rows = last == 0 ? 1 : Taps;
  const NanWithin<Work> check(samples.missing.value_or(Interval{}));
  const Index ahead = samples.ahead.value_or(0);
  const Work* const across = samples.windows.weights(last, 0);
  const Work* const down = samples.windows.weights(last - 1, 0);
  for (int at = begin; at < end; at += lanes<Work>, sums += Index{lanes<Work>} * Channels) {
    const Index* const offsets = samples.offsets + at;
    constexpr int spacing = std::clamp<int>(cache_line / 2 / (Channels * sizeof(In)), 4, 16);
    for (int lane = 0; lane < lanes<Work>; lane += spacing)
      GRIDLERP_PREFETCH(in + ahead + offsets[lane], 0, 2);
    const auto add = [&](Pixel& to, const Work* weights, auto term) HWY_ATTR {
#pragma GCC unroll 4
      for (int channel = 0; channel < Channels; ++channel)
        to[channel] = add_taps<Work>(to[channel], hn::Load(tag, weights + at), term(channel));
    };
    Pixel plane;
    const auto add_row = [&](const char* first, int y) HWY_ATTR {
      const Neighbours<In, Taps * Channels> near(first + y * row_stride, offsets);
      Pixel row;
      for (auto& sum : row) sum = hn::Zero(tag);
#pragma GCC unroll 8
      for (int x = 0; x < Taps; ++x) {
        add(row, across + Index{x} * batch, [&](int channel) HWY_ATTR {
          const auto sample = near[x * Channels + channel];
          return Checks ? check(sample) : sample;
        });
      }
      add(plane, down + Index{y} * batch, [&](int channel) HWY_ATTR { return row[channel]; });
    };
    Pixel outer[max_point_rank - 2];
    for_each_tap(
        last - 1, Taps, samples.strides.data(),
        [&](Index offset, const auto& /*taps*/) HWY_ATTR {
          for (auto& sum : plane) sum = hn::Zero(tag);
          if constexpr (IsImage) {
            add_row(in, 0);
            add_row(in, 1);
          } else {
#pragma GCC unroll 1
            for (int y = 0; y < rows; ++y) add_row(in + offset, y);
          }
        },
        [&](int axis, int tap) HWY_ATTR {
          for (auto& sum : outer[axis]) sum = tap == 0 ? hn::Zero(tag) : sum;
          add(outer[axis], samples.windows.weights(axis, tap),
              [&](int channel) HWY_ATTR { return plane[channel]; });
        },
        [&](int axis) HWY_ATTR {
          for (int channel = 0; channel < Channels; ++channel)
            plane[channel] = outer[axis][channel];
        });
    for (auto& sum : plane) sum = hn::Add(sum, hn::Zero(tag));
    store_interleaved<Work>(plane, sums);
  }
}

/// For two or three axes, of which the first runs on in memory. Its taps are summed last, and until
/// then side by side.
template <class In, int Taps, bool Checks>
HWY_FLATTEN void sum_first_axis_quads(const Samples<float>& samples, const char* in, int begin,
                                      int end, float* sums) {
  const Tag<float> tag;
  const int last = samples.rank - 1;
  const Index stride = samples.strides[last];
  const Index row_stride = samples.strides[1];
  const int layers = last == 2 ? Taps : 1;
  const Index ahead = samples.ahead.value_or(0);
  const NanWithin<float> check(samples.missing.value_or(Interval{}));
  const std::array weights{samples.windows.weights(0, 0),
                           samples.windows.weights(last == 2 ? 1 : -1, 0),
                           samples.windows.weights(last, 0)};
  for (int at = begin; at < end; at += lanes<float>, sums += lanes<float>) {
    const Index* const offsets = samples.offsets + at;
    for (int lane = 0; lane < lanes<float>; lane += tuning::prefetch_spacing)
      GRIDLERP_PREFETCH(in + ahead + offsets[lane], 0, 2);
    const auto add = [&](Vec<float> sum, int axis, Index tap, Vec<float> term) HWY_ATTR {
      return add_taps<float>(sum, hn::Load(tag, weights[axis] + tap * batch + at), term);
    };
    Vec<float> planes[Taps];
    for (auto& sum : planes) sum = hn::Zero(tag);
#pragma GCC unroll 1
    for (int y = 0; y < layers; ++y) {
      Vec<float> rows[Taps];
      for (auto& sum : rows) sum = hn::Zero(tag);
#pragma GCC unroll 1
      for (int x = 0; x < Taps; ++x) {
        const Neighbours<In, Taps> near(in + y * row_stride + x * stride, offsets);
#pragma GCC unroll 8
        for (int z = 0; z < Taps; ++z)
          rows[z] = add(rows[z], 2, x, Checks ? check(near[z]) : near[z]);
      }
      for (int z = 0; z < Taps; ++z) planes[z] = add(planes[z], 1, y, rows[z]);
    }
    auto total = hn::Zero(tag);
    for (int z = 0; z < Taps; ++z) total = add(total, 0, z, planes[z]);
    hn::StoreU(total + hn::Zero(tag), tag, sums);
  }
}

/// Null for the rarer types, windows and channels.
inline Sum<float> sum_quads_for(const Samples<float>& samples) {
  Sum<float> chosen = nullptr;
  const auto choose = [&]<class In, int Taps>() {
    if (samples.taps != Taps) return;
    constexpr bool is_usual = std::is_unsigned_v<In> || std::is_same_v<In, float>;
    constexpr bool is_short = Taps <= 4 || (std::is_same_v<In, float> && Taps == 6);
    if (samples.strides[samples.rank - 1] != samples.channels * Index{sizeof(In)}) {
      if constexpr (is_short && is_usual)
        chosen = samples.missing ? sum_first_axis_quads<In, Taps, true>
                                 : sum_first_axis_quads<In, Taps, false>;
      return;
    }
    if constexpr (is_short) {
      if (samples.channels == 1)
        chosen = samples.missing ? sum_quads<In, Taps, 1, false, true> : sum_quads<In, Taps, 1>;
    }
    if constexpr (is_usual && Taps == 2) {
      if (samples.channels == 3) chosen = sum_quads<In, Taps, 3, false, true>;
      if (samples.channels == 4) chosen = sum_quads<In, Taps, 4, false, true>;
    }
    if (samples.missing) return;
    if constexpr (is_usual || Taps == 2) {
      chosen = std::array{sum_quads<In, Taps, 1>, sum_quads<In, Taps, 2>, sum_quads<In, Taps, 3>,
                          sum_quads<In, Taps, 4>}
                   .at(samples.channels - 1);
    }
    if constexpr (is_usual && Taps == 2) {
      if (samples.rank == 2 && samples.channels == 1) chosen = sum_quads<In, Taps, 1, true>;
    }
  };
  visit_served_by<float>(samples.dtype, [&]<class In>(In /*in*/) {
    choose.template operator()<In, 2>();
    choose.template operator()<In, 4>();
    choose.template operator()<In, 6>();
    choose.template operator()<In, 8>();
  });
  return chosen;
}

inline Sum<double> sum_quads_for(const Samples<double>& samples) {
  if (samples.dtype != DType::float64 || samples.strides[samples.rank - 1] != sizeof(double) ||
      samples.channels != 1 || samples.taps > 6)
    return nullptr;
  const auto choose = [&]<int Taps>() {
    return samples.missing ? sum_quads<double, Taps, 1, false, true> : sum_quads<double, Taps, 1>;
  };
  if (samples.taps == 2) return choose.operator()<2>();
  return samples.taps == 4 ? choose.operator()<4>() : choose.operator()<6>();
}

/// From a grid's cell layout, where a cell's corners are a little array of their own.
template <int Rank>
HWY_NOINLINE HWY_FLATTEN void sum_cells(const PointPass& pass, const Windows<float>& windows,
                                        int count, float* sums) {
  constexpr int corners = 1 << Rank;
  const Tag<float> tag;
  const auto* const cells = reinterpret_cast<const char*>(pass.cell_layout);
  Index offsets[batch];
  for (int point = 0; point < round_up(count, lanes<float>); ++point) {
    int starts[Rank];
    for (int axis = 0; axis < Rank; ++axis) starts[axis] = windows.starts[axis][point];
    offsets[point] = quad_bytes * cell_index(pass.lattice.axes, starts);
    GRIDLERP_PREFETCH(cells + offsets[point]);
    GRIDLERP_PREFETCH(cells + offsets[point] + corners * sizeof(float) - 1);
  }
  for (int at = 0; at < count; at += lanes<float>) {
    const Neighbours<float, corners> near(cells, offsets + at);
    Vec<float> terms[corners];
    for (int corner = 0; corner < corners; ++corner) terms[corner] = near[corner];
    for (int axis = Rank - 1; axis >= 0; --axis) {
      for (int pair = 0; pair < 1 << axis; ++pair) {
        auto sum = hn::Zero(tag);
        for (int tap = 0; tap < 2; ++tap)
          sum = add_taps<float>(sum, hn::Load(tag, windows.weights(axis, tap) + at),
                                terms[2 * pair + tap]);
        terms[pair] = sum;
      }
    }
    hn::Store(hn::Add(terms[0], hn::Zero(tag)), tag, sums + at);
  }
}

/// For up to three axes. It reads and writes on to the end of a vector. `Taps` may be left as 0.
template <class Work, class In, int Taps>
HWY_FLATTEN void sum_channels(const Samples<Work>& samples, const char* in, int begin, int end,
                              Work* sums) {
  const Tag<Work> tag;
  const int taps = Taps != 0 ? Taps : samples.taps;
  const int last = samples.rank - 1;
  const int layers = last == 2 ? taps : 1;
  const int rows = last == 0 ? 1 : taps;
  const Index channels = samples.channels;
  const std::array strides = {samples.strides[0], samples.strides[std::max(last - 1, 0)],
                              samples.strides[last]};
  const std::array weights = {samples.windows.weights(last - 2, 0),
                              samples.windows.weights(last - 1, 0),
                              samples.windows.weights(last, 0)};
  const NanWithin<Work> check(samples.missing.value_or(Interval{}));
  const bool checks = samples.missing.has_value();
  // The processor foresees the rest of a long run.
  const Index asked = std::min<Index>(channels * sizeof(In) + cache_line / 2, 8 * cache_line);
  for (int point = begin; point < end; ++point, sums += channels) {
    const char* const later = in + samples.offsets[std::min(point + tuning::points_ahead, end - 1)];
    for (int row = 0; row < layers * rows && !samples.ahead; ++row) {
      for (int x = 0; x < taps; ++x)
        prefetch(later + row / taps * strides[0] + row % taps * strides[1] + x * strides[2], asked);
    }
    const auto add = [&](Vec<Work> sum, int axis, int tap, Vec<Work> term) HWY_ATTR {
      return add_taps<Work>(sum, hn::Set(tag, weights[axis][tap * batch + point]), term);
    };
    for (Index channel = 0; channel < channels; channel += lanes<Work>) {
      auto total = hn::Zero(tag);
      for (int z = 0; z < layers; ++z) {
        auto plane = hn::Zero(tag);
        for (int y = 0; y < rows; ++y) {
          const char* const first =
              in + samples.offsets[point] + channel * sizeof(In) + z * strides[0] + y * strides[1];
          auto row = hn::Zero(tag);
          for (int x = 0; x < taps; ++x) {
            const auto sample = load_vector<Work, In>(first + x * strides[2]);
            row = add(row, 2, x, checks ? check(sample) : sample);
          }
          plane = add(plane, 1, y, row);
        }
        total = add(total, 0, z, plane);
      }
      hn::StoreU(hn::Add(total, hn::Zero(tag)), tag, sums + channel);
    }
  }
}

template <class Work>
Sum<Work> sum_channels_for(const Samples<Work>& samples) {
  Sum<Work> chosen = nullptr;
  visit_served_by<Work>(samples.dtype, [&]<class In>(In /*in*/) {
    if constexpr (has_vector_conversion<In, Work>)
      chosen = samples.taps == 2 ? sum_channels<Work, In, 2> : sum_channels<Work, In, 0>;
  });
  return chosen;
}
