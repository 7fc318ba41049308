// Gradients of coordinates, and derivatives.

template <class Work>
[[gnu::flatten]] HWY_NOINLINE void read_any(const AdjointPass& pass, Index item_number,
                                            Range points, Index block) {
  using Any = Loop<Work>;
  const Item<Any> item(pass, item_number);
  for_each_point<Any>(pass, points, [&](const Point<Any>& point, Index /*at*/) {
    pass.task == Task::read ? write_derivative(pass, item, point, block)
                            : write_gradient(pass, item, point, block);
  });
}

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
    const bool has_runs =
        pass.data_type == DType::float32 && pass.lines[Loop::rank - 1].stride == sizeof(float);
    has_runs ? sum_runs(item, channels) : sum_each(item, channels);
    const bool has_nan = contract_all();
    store(item, block);
    if (!has_nan && !Base::leaves_any) return;
    for (int at = 0; at < count; ++at) {
      bool is_spoilt = Base::is_left[at] != 0;
      for (const auto& row : slopes_) is_spoilt |= row[at] != row[at];
      if (is_spoilt) read_any<float>(pass, number, {range.begin + at, range.begin + at + 1}, block);
    }
  }

 private:
  /// A vector of taps at a time. It does not skip the values of zero, so a NaN has to be redone.
  HWY_INLINE void sum_runs(const Origin<Loop::rank>& item, Range channels) {
    constexpr int width = std::min(terms, 4);
    const hn::CappedTag<float, width> tag;
    const hn::CappedTag<float, 2> pair;
    std::fill_n(&sums_[0][0], count * terms, 0.0F);
    for (Index channel = channels.begin; channel < channels.end; ++channel) {
      const Origin<1> own = pass.channel(channel);
      load_values(pass, pass.values + item.values + own.values, range, values_);
      const char* const plane = pass.data + item.data + own.data;
      std::array<const char*, terms> starts;
      for (int term = 0; term < terms; ++term) starts[term] = plane + tap_offsets[term];
      for (int at = 0; at < count; ++at) {
        const auto value = hn::Set(tag, values_[at]);
        const Index offset = offsets[at];
        const auto load = [&](auto lanes, int term) {
          return hn::LoadU(lanes, reinterpret_cast<const float*>(starts[term] + offset));
        };
        repeat<terms / width>(0, [&](int group) {
          const int term = group * width;
          auto samples = hn::Zero(tag);
          if constexpr (Loop::taps == width) {
            samples = load(tag, term);
          } else {
            samples = hn::Combine(tag, load(pair, term + 2), load(pair, term));
          }
          float* const sums = &sums_[at][term];
          hn::StoreU(hn::MulAdd(value, samples, hn::LoadU(tag, sums)), tag, sums);
        });
      }
    }
  }

  HWY_INLINE void sum_each(const Origin<Loop::rank>& item, Range channels) {
    constexpr int width = Loop::taps == 2 ? terms : Loop::taps;
    for_each_point<Loop>(pass, range, [&](const Point<Loop>& point, Index at) {
      const Channels own{pass, pass.data + item.data + offsets[at],
                         pass.values + item.values + point.offset(pass.value_strides), channels};
      repeat<0>(terms / width, [&](int group) {
        int row[width];
        float sums[width];
        std::copy_n(tap_offsets + group * width, width, row);
        own.sum<width, 1>(row, sums);
        std::copy_n(sums, width, &sums_[at][group * width]);
      });
    });
  }

  /// Returns whether any slope is NaN.
  HWY_INLINE bool contract_all() {
    int nans = 0;
    for (int at = 0; at < count; ++at) {
      const auto row = [&](int /*offset*/, int number) { return &sums_[at][number * Loop::taps]; };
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

  alignas(cache_line) float values_[size];
  alignas(cache_line) float sums_[size][terms];
  alignas(cache_line) float slopes_[Loop::rank][size];
};

template <class Loop>
void read_all(const AdjointPass& pass) {
  const Index batches = divide_up(pass.count(), tuned::batch);
  const Index blocks = divide_up(pass.channels, AdjointPass::channel_block);
  Index cost = std::min<Index>(pass.count(), tuned::batch) * channels_of(pass, 0).size();
  for (int axis = 0; axis < pass.rank; ++axis) cost *= pass.lattice.axes[axis].basis.taps;
  parallel_for(pass.items * blocks * batches, cost, [&](Index job, Index end) {
    const auto write_with = [&](auto write) {
      for (; job < end; ++job) {
        const Index first = job % batches * tuned::batch;
        write(job / batches / blocks, Range{first, std::min(first + tuned::batch, pass.count())},
              job / batches % blocks);
      }
    };
    if constexpr (Loop::is_general) {
      write_with([&](auto... where) { read_any<typename Loop::Work>(pass, where...); });
    } else {
      const auto batch = std::unique_ptr<GradientBatch<Loop>>(new GradientBatch<Loop>(pass));
      write_with([&](auto... where) { batch->write(where...); });
    }
  });
}
