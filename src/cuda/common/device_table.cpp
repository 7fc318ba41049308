#include "cuda/common/device_table.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "backend.hpp"
#include "base/integer.hpp"
#include "base/memory.hpp"
#include "cuda/tuning.hpp"

namespace gridlerp::cuda {
namespace {

/// Sends several host arrays to a device in one allocation.
class Upload {
 public:
  /// `send` will point `destination` at the device's copy. It stays null if there are no values.
  template <class T>
  void add(const std::vector<T>& values, const T*& destination) {
    if (values.empty()) return;
    const Index offset = round_up(std::ssize(bytes_), alignment);
    bytes_.resize(offset + values.size() * sizeof(T));
    std::memcpy(&bytes_[offset], values.data(), values.size() * sizeof(T));
    pointers_.emplace_back([&destination, offset](const char* memory) {
      destination = reinterpret_cast<const T*>(memory + offset);
    });
  }

  /// Waits for the transfer and for nothing else, even while a stream is being captured.
  std::shared_ptr<void> send(int device) const {
    if (bytes_.empty()) return nullptr;
    const GpuBackend& gpu = gpu_backend(device);
    std::shared_ptr<void> memory = gpu.allocate(std::ssize(bytes_));
    gpu.on_own_stream([&](Stream stream) {
      gpu.transfer(bytes_.data(), memory.get(), std::ssize(bytes_), stream);
    });
    // CUDA hands out multiples of 512 bytes, and the host keeps a description of about twice that.
    MemoryAccount::charge(round_up(std::ssize(bytes_), 512) + 1024);
    for (const auto& point : pointers_) point(static_cast<const char*>(memory.get()));
    return memory;
  }

 private:
  static constexpr Index alignment = 256;

  std::vector<char> bytes_;
  std::vector<std::function<void(const char*)>> pointers_;
};

/// Fills in `tiling`, unless the map jumps about so much that staging would not pay.
template <class Work>
void add_tiling(const AxisTable& table, const std::vector<Window>& windows, Index windows_a_tile,
                Tiling& tiling, Upload& upload) {
  const Index longest = tuning::few_taps::longest_run / Index{sizeof(Work)};
  const auto tiles = cut_into_tiles(windows, {windows_a_tile, longest, warp});
  const Index read_directly = table.outputs() * table.taps;
  const bool too_small = std::ssize(tiles) > 2 * divide_up(std::ssize(windows), warp);
  if (too_small || samples_read(tiles) > read_directly * tuning::few_taps::advantage) return;

  std::vector<int> starts;
  for (const Tile& tile : tiles) {
    tiling.most_windows = std::max(tiling.most_windows, tile.windows);
    tiling.most_samples = std::max(tiling.most_samples, tile.samples);
    for (Index window = tile.first_window; window < tile.first_window + tile.windows; ++window) {
      starts.push_back(static_cast<int>(windows[window].begin - tile.first_sample));
    }
  }
  tiling.tile_count = std::ssize(tiles);
  upload.add(tiles, tiling.tiles);
  upload.add(starts, tiling.starts);
}

template <class Work>
void add_staged(const AxisTable& table, DeviceTable<Work>& to, Upload& upload) {
  if (table.taps > tuning::few_taps::most_taps) return;
  std::vector<Window> windows;
  windows.reserve(table.first.size());
  for (const Index first : table.first) windows.push_back({first, first + table.taps});
  const int slots = static_cast<int>(std::bit_ceil<unsigned>(std::max(table.taps, 2)));
  to.staged.slots = slots;
  const Index per_tile =
      Index{tuning::few_taps::threads} * tuning::few_taps::outputs(slots, sizeof(Work));
  add_tiling<Work>(table, windows, per_tile, to.staged, upload);
}

/// The samples that each group of outputs reads, from a multiple of four on.
std::vector<Window> group_windows(const AxisTable& table, Index group) {
  std::vector<Window> windows;
  for (Index begin = 0; begin < table.outputs(); begin += group) {
    const std::span firsts(&table.first[begin], std::min(group, table.outputs() - begin));
    const auto [lowest, highest] = std::ranges::minmax(firsts);
    windows.push_back({lowest - boundaries::wrap(lowest, 4), highest + table.taps});
  }
  return windows;
}

Index widest_of(const std::vector<Window>& windows) {
  Index widest = 0;
  for (const Window& window : windows) widest = std::max(widest, window.end - window.begin);
  return widest;
}

template <class Work>
void add_banded(const AxisTable& table, Banded<Work>& banded, Upload& upload) {
  namespace tuned = tuning::wide_windows;
  constexpr Index widest_window = 1024;
  constexpr Index longest_axis = 1 << 24;
  const bool suits_planes = std::max(table.outputs(), table.length) <= tuned::longest_axis;
  const bool shrinks = suits_planes && table.taps > 2 && table.outputs() < table.length;
  if (sizeof(Work) == sizeof(double) && (table.taps < tuned::fewest_taps || !suits_planes)) return;
  if ((table.taps < tuned::fewest_taps && !shrinks) || table.taps > widest_window || !table.rises ||
      std::max(table.outputs(), table.length) > longest_axis)
    return;
  const std::vector<Window> windows = group_windows(table, tuned::outputs);
  const Index groups = std::ssize(windows);
  const Index slots = round_up(widest_of(windows), 4);
  // Windows that lie far apart would leave the matrices mostly zeros.
  if (groups == 0 || slots > std::min<Index>(widest_window, (tuned::outputs + 2) * table.taps) ||
      windows.front().begin < -longest_axis || windows.back().end > 2 * longest_axis)
    return;
  std::vector<int> starts;
  starts.reserve(groups);
  for (const Window& window : windows) starts.push_back(static_cast<int>(window.begin));
  std::vector<Work> weights(groups * slots * tuned::outputs);
  for (Index output = 0; output < table.outputs(); ++output) {
    const Index group = output / tuned::outputs;
    const Index slot = group * slots + table.first[output] - starts[group];
    for (Index tap = 0; tap < table.taps; ++tap) {
      weights[(slot + tap) * tuned::outputs + output % tuned::outputs] =
          table.weight<Work>(output, tap);
    }
  }
  banded.slots = static_cast<int>(slots);
  for (Index more = 0; suits_planes && more < tuned::most_groups; ++more) {
    int& cover = banded.covers.emplace_back(0);
    for (Index group = 0; group < groups; ++group)
      cover = std::max(cover,
                       starts[std::min(group + more, groups - 1)] - starts[group] + banded.slots);
  }
  upload.add(starts, banded.starts);
  upload.add(weights, banded.weights);
}

void add_grouped(const AxisTable& table, DeviceTable<float>& to, Upload& upload) {
  if (table.taps < tuning::many_taps::fewest_taps || table.blocked) return;
  constexpr Index group = tuning::many_taps::outputs;
  std::vector<Window> windows = group_windows(table, group);
  const Index slots =
      std::max<Index>(round_up(widest_of(windows), 8), tuning::many_taps::narrowest_window);
  if (slots > tuning::many_taps::widest_window) return;

  const Index groups = std::ssize(windows);
  const Index last_begin = std::max<Index>(round_up(table.length, 4) - slots, 0);
  for (Window& window : windows) {
    // Padding that ran off the line's end would be staged the slow way.
    if (window.end <= table.length) window.begin = std::min(window.begin, last_begin);
    window.end = window.begin + slots;
  }
  to.grouped.slots = static_cast<int>(slots);
  add_tiling<float>(table, windows, tuning::many_taps::threads, to.grouped, upload);
  if (to.grouped.tile_count == 0) return;

  std::vector<float> weights(group * slots * groups);
  for (Index output = 0; output < table.outputs(); ++output) {
    const Index row = output % group * slots + table.first[output] - windows[output / group].begin;
    for (Index tap = 0; tap < table.taps; ++tap) {
      weights[(row + tap) * groups + output / group] = table.weight<float>(output, tap);
    }
  }
  upload.add(weights, to.group_weights);
}

bool suits_rolling(const AxisTable& table) {
  // A taller window is left to long_windows.cu, and its rows' weights would be its largest layout.
  constexpr int most_taps = 1 << 14;
  if (!table.rises || table.outputs() == 0 || table.outputs() >= table.length ||
      table.taps > most_taps)
    return false;
  const auto in_step = [&](Index first) {
    return (first - table.first[0]) % sums::block_taps == 0;
  };
  return table.length <= tuning::y_first::longest_rolling &&
         2 * table.outputs() * table.taps >= table.length && table.first.front() >= -table.length &&
         table.first.back() + table.taps <= 2 * table.length &&
         (!table.blocked || std::ranges::all_of(table.first, in_step));
}

template <class Work>
void add_rolling(const AxisTable& table, Rolling<Work>& rolling, Upload& upload) {
  if (!suits_rolling(table)) return;
  const Index origin = table.first[0];
  const Index outputs = table.outputs();
  const auto rows_of = [&](Index output) {
    const Range used = table.reads(output);
    return used.size() == 0 ? Range{} : Range{used.begin - origin, used.end - origin};
  };
  std::vector<int> ends(outputs);
  for (Index output = 0, end = 0; output < outputs; ++output) {
    ends[output] = static_cast<int>(end = std::max(end, rows_of(output).end));
  }
  const auto first_open = [&](Index row) {
    return std::ranges::upper_bound(ends, row) - ends.begin();
  };
  std::vector<int> begins(outputs);
  Index open = 1;
  for (Index output = outputs - 1, begin = ends.back(); output >= 0; --output) {
    if (const Range rows = rows_of(output); rows.size() != 0) {
      begin = std::min(begin, rows.begin);
      open = std::max(open, output + 1 - first_open(rows.begin));
    }
    begins[output] = static_cast<int>(begin);
  }
  // Sums in double are rarer, and have a kernel for one count of slots alone.
  constexpr bool in_double = std::is_same_v<Work, double>;
  if (open > tuning::y_first::most_open / (in_double ? 2 : 1)) return;
  const Index slots = in_double ? tuning::y_first::most_open / 2 : std::bit_ceil<unsigned>(open);

  rolling = {static_cast<int>(open), static_cast<int>(slots), static_cast<int>(origin)};
  // The kernel loads the weights of whole stages of rows.
  std::vector<Work> weights((ends.back() + sums::block_taps) * slots);
  for (Index output = 0; output < outputs; ++output) {
    const Range rows = rows_of(output);
    for (Index row = rows.begin; row < rows.end; ++row) {
      weights[row * rolling.slots + output - first_open(row)] =
          table.weight<Work>(output, origin + row - table.first[output]);
    }
  }
  upload.add(begins, rolling.begins);
  upload.add(ends, rolling.ends);
  upload.add(weights, rolling.weights);
}

template <class Work>
void add_long_windows(const AxisTable& table, LongWindows<Work>& windows, Upload& upload) {
  if (!table.blocked || table.taps < tuning::long_windows::fewest_taps ||
      table.length < sums::block_taps)
    return;
  windows.blocks = round_up(divide_up(table.taps, sums::block_taps), 4);
  std::vector<Work> row(windows.blocks * sums::block_taps);
  std::vector<Work> weights;
  std::vector<Index> rows;
  for (Index output = 0; output < table.outputs(); ++output) {
    for (Index tap = 0; tap < table.taps; ++tap) {
      const auto [block, place] = std::div(tap, Index{sums::block_taps});
      row[(place / 4 * windows.blocks + block) * 4 + place % 4] = table.weight<Work>(output, tap);
    }
    if (output == 0 || !std::equal(row.begin(), row.end(), weights.end() - std::ssize(row)))
      weights.insert(weights.end(), row.begin(), row.end());
    rows.push_back(std::ssize(weights) / std::ssize(row) - 1);
  }
  upload.add(rows, windows.rows);
  upload.add(weights, windows.weights);
}

void add_spans(const AxisTable& table, Spans& spans, Upload& upload) {
  std::vector<Range> level;
  level.reserve(table.first.size());
  for (const Index first : table.first) level.push_back({first, first + table.taps});
  spans.stay_inside = std::ranges::all_of(
      level, [&](Range span) { return span.begin >= 0 && span.end <= table.length; });
  for (int number = 1; number < Spans::levels; ++number) {
    const Index below = std::ssize(level) / table.maps;
    const Index count = divide_up(below, 2);
    for (Index pair = 0; pair < count * table.maps; ++pair) {
      const Index map = pair / count;
      const Range a = level[map * below + 2 * (pair - map * count)];
      const Range b = level[map * below + std::min(2 * (pair - map * count) + 1, below - 1)];
      level[pair] = {std::min(a.begin, b.begin), std::max(a.end, b.end)};
      spans.longest[number] = std::max(spans.longest[number], level[pair].size());
    }
    level.resize(count * table.maps);
    if (number >= Spans::first_level) upload.add(level, spans.of_level[number]);
  }
}

Steady steady_part(const AxisTable& table) {
  if (table.taps != Steady::taps || table.blocked || table.outputs() == 0) return {};
  const Index middle = table.outputs() / 2;
  const auto weights_of = [&](Index output) {
    return std::span(&table.float_weights[output * table.taps], table.taps);
  };
  const auto is_like_middle = [&](Index output) {
    const Index first = table.first[output];
    return first - output == table.first[middle] - middle && first >= 0 &&
           first + table.taps <= table.length && table.fill_weight(output) == 0 &&
           std::ranges::equal(weights_of(output), weights_of(middle));
  };
  Steady steady{{middle, middle}};
  std::ranges::copy(weights_of(middle), steady.weights.begin());
  if (std::ranges::count(steady.weights, 0.0F) != 0 || !is_like_middle(middle)) return {};
  while (steady.outputs.begin > 0 && is_like_middle(steady.outputs.begin - 1))
    --steady.outputs.begin;
  while (steady.outputs.end < table.outputs() && is_like_middle(steady.outputs.end))
    ++steady.outputs.end;
  steady.first_sample = table.first[steady.outputs.begin];
  return steady;
}

Reach reach_of(const AxisTable& table) {
  Reach reach;
  for (Index step = 1; table.rises && step <= tuning::y_first::most_outputs; step *= 2) {
    Index& most = reach.over_powers.emplace_back(0);
    for (Index output = 0; output < table.outputs(); ++output) {
      most = std::max(
          most, table.first[std::min(output + step, table.outputs() - 1)] - table.first[output]);
    }
  }
  return reach;
}

}  // namespace

Reach::Fit Reach::fit(int taps, Index room, Index most) const {
  if (over_powers.empty() || taps > room) return {};
  Fit found{1, taps};
  for (Index power = std::ssize(over_powers) - 1; power >= 0; --power) {
    const Fit more{found.outputs + (Index{1} << power), found.samples + over_powers[power]};
    if (more.outputs <= most && more.samples <= room) found = more;
  }
  return found;
}

template <class Work>
DeviceTable<Work> upload(const AxisTable& table, int device) {
  DeviceTable<Work> uploaded;
  uploaded.view = {table.length, table.outputs(), table.taps, table.blocked};
  Upload upload;
  upload.add(table.first, uploaded.view.first);
  upload.add(table.weights_by_tap<Work>(), uploaded.view.weights);
  upload.add(table.all_fill_weights<Work>(), uploaded.view.fill_weights);
  upload.add(table.picks, uploaded.view.picks);
  add_spans(table, uploaded.spans, upload);
  if (table.maps == 1) {
    add_staged(table, uploaded, upload);
    if constexpr (std::is_same_v<Work, float>) add_grouped(table, uploaded, upload);
    add_banded(table, uploaded.banded, upload);
    add_rolling(table, uploaded.rolling, upload);
    add_long_windows(table, uploaded.long_windows, upload);
    uploaded.reach = reach_of(table);
    uploaded.steady = steady_part(table);
    uploaded.is_moderate = std::ranges::all_of(table.weights, [](double weight) {
      return weight == 0 || (std::fabs(weight) >= 0x1p-60 && std::fabs(weight) <= 0x1p7);
    });
    for (Index output = 0; output < table.outputs(); ++output) {
      uploaded.stays_inside &= table.first[output] >= 0 && table.reads(output).end <= table.length;
      uploaded.starts_on_quads &= table.first[output] % 4 == 0;
    }
  }
  uploaded.memory = upload.send(device);
  return uploaded;
}

template DeviceTable<float> upload(const AxisTable&, int);
template DeviceTable<double> upload(const AxisTable&, int);

}  // namespace gridlerp::cuda
