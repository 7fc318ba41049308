// Shares out gradients and derivatives, and makes any point of them.

/// A point at a time. The general loop takes any.
template <class Each>
[[gnu::flatten]] HWY_NOINLINE void read_any(const AdjointPass& pass, Index item_number,
                                            Range points, Index block) {
  const Item<Each> item(pass, item_number);
  for_each_point<Each>(pass, points, [&](Point<Each> point, Index /*at*/) {
    point.fetch(pass, item);
    if constexpr (Each::is_general) {
      if (pass.task == Task::read) return write_derivative(pass, item, point, block);
    }
    write_gradient(pass, item, point, block);
  });
}

template <class Loop>
class GradientBatch;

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
    if constexpr (!Loop::is_tuned) {
      write_with([&](auto... where) { read_any<Loop>(pass, where...); });
    } else {
      const auto batch = std::unique_ptr<GradientBatch<Loop>>(new GradientBatch<Loop>(pass));
      write_with([&](auto... where) { batch->write(where...); });
    }
  });
}
