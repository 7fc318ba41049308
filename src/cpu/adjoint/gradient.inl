// Gradients of coordinates in a lean loop, with a lane for each point.

template <class Loop>
class GradientBatch : Batch<Loop, true> {
  using Base = Batch<Loop, true>;
  using Base::count;
  using Base::offsets;
  using Base::pass;
  using Base::range;
  using Base::size;
  using Base::tap_offsets;
  static constexpr int terms = Loop::terms;

 public:
  using Base::Base;

  [[gnu::flatten]] void write(Index number, Range points, Index block) {
    const Item<Loop> item(pass, number);
    Base::place(item, points);
    const Range channels = channels_of(pass, block);
    const Line& last = pass.lines[Loop::rank - 1];
    const Step& step = pass.channel_step();
    const bool has_floats = pass.data_type == DType::float32;
    if (has_floats && last.stride == sizeof(float) && last.length > quad) {
      sum_rows(item, channels);
    } else if (has_floats && step.data == sizeof(float) && step.values == sizeof(float) &&
               pass.channel_rank == 1 && channels.size() >= quad) {
      sum_channels(item, channels);
    } else {
      sum_each(item, channels);
    }
    const bool has_nan = contract_all();
    store(item, block);
    if (!has_nan && !Base::leaves_any) return;
    for (int at = 0; at < count; ++at) {
      bool is_spoilt = Base::is_left[at] != 0;
      for (const auto& row : slopes_) is_spoilt |= row[at] != row[at];
      if (is_spoilt)
        read_any<adjoint::Loop<float>>(pass, number, {range.begin + at, range.begin + at + 1},
                                       block);
    }
  }

 private:
  static constexpr int width = lanes<float>;
  static constexpr int quad = quad_bytes / sizeof(float);

  /// For rows of float32, whose taps are one load. No zeros are skipped, so a NaN has to be redone.
  HWY_INLINE void sum_rows(const Origin<Loop::rank>& item, Range channels) {
    const Tag<float> tag;
    // A load of two taps ends with them, unless it would start before its row.
    constexpr int spare = quad - Loop::taps;
    for (int at = 0; at < count; ++at)
      starts_[at] = offsets[at] - (Base::firsts[at] >= spare ? spare * Index{sizeof(float)} : 0);
    std::fill(starts_ + count, starts_ + round_up(count, width), starts_[0]);
    for (Index channel = channels.begin; channel < channels.end; ++channel) {
      const Origin<1> own = pass.channel(channel);
      const char* const values = pass.values + item.values + own.values;
      const Index ahead = channel + 1 < channels.end ? pass.channel_step().data : 0;
      if (ahead != 0) prefetch_values(pass, values + pass.channel_step().values, range);
      if (channels.size() == 1)
        prefetch_values(pass, values, {range.end, std::min(range.end + size, pass.count())});
      load_values(pass, values, range, values_);
      for (int at = 0; at < count; at += width) {
        const auto value = hn::Load(tag, values_ + at);
        const auto ends = hn::RebindMask(
            tag, hn::Gt(hn::Load(Tag<int>(), Base::firsts + at), hn::Set(Tag<int>(), spare - 1)));
        for (int term = 0; term < terms; term += Loop::taps) {
          const char* const row = pass.data + item.data + own.data + tap_offsets[term];
          GRIDLERP_PREFETCH(row + ahead + starts_[at], 0, 2);
          const Neighbours<float, quad> samples(row, starts_ + at);
          repeat<Loop::taps>(0, [&](int tap) {
            float* const sums = sums_[term + tap] + at;
            const auto sample = hn::IfThenElse(ends, samples[spare + tap], samples[tap]);
            const auto before = channel == channels.begin ? hn::Zero(tag) : hn::Load(tag, sums);
            hn::Store(hn::MulAdd(value, sample, before), tag, sums);
          });
        }
      }
    }
  }

  /// The same for four or more channels of float32 that lie side by side.
  HWY_INLINE void sum_channels(const Origin<Loop::rank>& item, Range channels) {
    const Tag<float> tag;
    constexpr int together = std::min(terms, 4);
    for_each_point<Loop>(pass, range, [&](const Point<Loop>& point, Index at) {
      starts_[at] = offsets[at];
      value_starts_[at] = point.offset(pass.value_strides);
    });
    for (Index* const starts : {starts_, value_starts_})
      std::fill(starts + count, starts + round_up(count, width), starts[0]);
    for (int at = 0; at < count; at += width) {
      for (int first = 0; first < terms; first += together) {
        Vec<float> sums[together];
        repeat<together>(0, [&](int term) { sums[term] = hn::Zero(tag); });
        for (Index channel = channels.begin; channel < channels.end; channel += quad) {
          // The last load ends with the channels.
          const Index start = std::min(channel, channels.end - quad);
          const Index bytes = start * Index{sizeof(float)};
          const Neighbours<float, quad> values(pass.values + item.values + bytes,
                                               value_starts_ + at);
          repeat<together>(0, [&](int term) {
            const Neighbours<float, quad> samples(
                pass.data + item.data + bytes + tap_offsets[first + term], starts_ + at);
            repeat<quad>(0, [&](int next) {
              if (start + next >= channel)
                sums[term] = hn::MulAdd(values[next], samples[next], sums[term]);
            });
          });
        }
        repeat<together>(0,
                         [&](int term) { hn::Store(sums[term], tag, sums_[first + term] + at); });
      }
    }
  }

  HWY_INLINE void sum_each(const Origin<Loop::rank>& item, Range channels) {
    constexpr int together = Loop::taps == 2 ? terms : Loop::taps;
    for_each_point<Loop>(pass, range, [&](const Point<Loop>& point, Index at) {
      const Channels own{pass, pass.data + item.data + offsets[at],
                         pass.values + item.values + point.offset(pass.value_strides), channels};
      for (int first = 0; first < terms; first += together) {
        int row[together];
        float sums[together];
        std::copy_n(tap_offsets + first, together, row);
        own.sum<together, 1>(row, sums);
        repeat<together>(0, [&](int term) { sums_[first + term][at] = sums[term]; });
      }
    });
  }

  /// Returns whether any slope is NaN.
  HWY_INLINE bool contract_all() {
    int nans = 0;
    for (int at = 0; at < count; ++at) {
      float own_taps[Loop::taps];
      const auto row = [&](int /*offset*/, int number) {
        repeat<Loop::taps>(0,
                           [&](int tap) { own_taps[tap] = sums_[number * Loop::taps + tap][at]; });
        return own_taps;
      };
      const Slopes<Loop> own = contract(pass, Base::windows_of(at), row);
      repeat<Loop::rank>(0, [&](int axis) {
        slopes_[axis][at] = own[axis] + 0.0F;
        nans |= own[axis] != own[axis] ? 1 : 0;
      });
    }
    return nans != 0;
  }

  HWY_INLINE void store(const Origin<Loop::rank>& item, Index block) {
    if (pass.divides || pass.result_type != DType::float32 ||
        pass.result_strides[2] != sizeof(float)) {
      return for_each_point<Loop>(pass, range, [&](const Point<Loop>& point, Index at) {
        Slopes<Loop> own{};
        for (int axis = 0; axis < Loop::rank; ++axis) own[axis] = slopes_[axis][at];
        store_gradient(pass, item, point, block, own);
      });
    }
    char* const first = pass.result + item.result + block * pass.block_stride;
    for_each_row<Loop>(pass, range, [&](const Point<Loop>& point, Index at, Index run) {
      for (int axis = 0; axis < Loop::rank; ++axis) {
        std::memcpy(first + axis * pass.row_stride + point.offset(pass.result_strides),
                    slopes_[axis] + at, run * sizeof(float));
      }
    });
  }

  Index starts_[size];
  Index value_starts_[size];
  alignas(cache_line) float values_[size] = {};
  /// The gap keeps the rows in different sets of the cache.
  alignas(cache_line) float sums_[terms][size + cache_line / sizeof(float)];
  alignas(cache_line) float slopes_[Loop::rank][size];
};
