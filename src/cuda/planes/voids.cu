// Lines or planes with missing samples, summed and repaired at one reading. A block stages a tile
// with NaN for each missing sample, so that its sums show which outputs are spoiled. Those whose
// windows are wholly missing are marked at once, and the rest are listed and redone while their
// samples are still in the cache.
#include "cuda/common/axis_job.hpp"
#include "cuda/common/means.cuh"
#include "cuda/common/staging.cuh"
#include "cuda/common/store.cuh"
#include "cuda/common/taps.cuh"
#include "cuda/planes/plane.cuh"

namespace gridlerp::cuda {
namespace {

constexpr int threads = 256;
constexpr int warps = threads / warp;
/// A thread makes the same output of so many lines: neighbouring rows, or columns a warp apart.
constexpr int lines = 4;
/// Rows whose samples are loaded together.
constexpr int together = 2 * lines;
/// The most that a tile has: output columns, staged columns, and output rows.
constexpr int most_columns = lines * warp;
constexpr int most_staged_columns = 2 * most_columns;
constexpr int most_rows = 64;

/// The NaN of a sample that is missing, or of a sum whose window wholly is.
constexpr unsigned void_bits = ~0U;
/// Beyond this, valid samples could make a NaN of their own.
constexpr float largest_tame = 1e30F;
/// In a listed output: its sum is a number, but may have come out as a mark.
constexpr unsigned is_number = 1U << 15U;

/// One column of `lines` rows. Values that are to be summed along x lie in these.
using Cell = Pack<float, lines>;

struct Rules : RepairRules {
  RepairAxis axes[2];

  explicit Rules(const RepairView& view) : RepairRules(view) { std::copy_n(view.axes, 2, axes); }
};

struct Side {
  TableView<float> table;
  /// Its place in `Rules::axes`, or -1 if it is left as it is.
  int number;
  /// Of a tile.
  int outputs;
};

struct Tiles {
  Side y;
  Side x;
  Index bands;
  Index total;
  /// The staged columns, and the items of `together` rows that they make.
  SmallDivisor pitch;
  int items;
  SmallDivisor channels;
  /// 2^column_shift threads lie along a row of outputs.
  int column_shift;
  /// Where the sums between the two steps and the list start, in words.
  int between;
  int list;
  bool has_two_steps;
  bool ends_along_x;
  /// NaN if the fill value is missing.
  Fill fill;
  float mark;
  /// Bounds on the sums that could be rounded to a mark.
  float lowest;
  float highest;
};

/// One axis's part of a tile.
struct Span {
  Index first_output;
  Index first_sample;
  int outputs;
  int samples;

  __device__ __forceinline__ Span(const Side& side, Index number)
      : first_output(number * side.outputs), first_sample(side.table.first_of(first_output)) {
    outputs = static_cast<int>(min(Index{side.outputs}, side.table.outputs - first_output));
    samples = static_cast<int>(side.table.first_of(first_output + outputs - 1) - first_sample) +
              side.table.taps;
  }
};

/// One output's part of a table, with its weights if they are few.
struct alignas(16) Window {
  static constexpr int most_taps = 4;

  float weights[most_taps];
  float fill_term;
  /// Zero if it reads a valid fill value, and so is never wholly missing.
  unsigned bits;
  /// In the tile.
  int first;
};

/// The same output of `lines` lines, and the bits that all the samples of each window have set.
struct Sums {
  float values[lines];
  unsigned bits[lines];
};

/// The taps that one output falls back on along one axis.
struct Fallback {
  const double* weights = nullptr;
  Index step = 0;
  int count = 1;
  /// In the tile.
  int first;
  /// The tap that can vouch for the output, or -1 if all can.
  int nearest = -1;
  bool reads_fill = false;

  __device__ __forceinline__ Fallback(const Rules& view, const Side& side, const Span& span,
                                      int number)
      : first(number) {
    if (side.number < 0) return;
    const RepairAxis& axis = view.axes[side.number];
    const Index output = span.first_output + number;
    const Index sample = axis.fallback.first[output];
    weights = axis.fallback.weights + output;
    step = axis.fallback.tap_step;
    count = axis.fallback.count;
    first = static_cast<int>(sample - span.first_sample);
    reads_fill = axis.fallback.fill_weight(output) != 0;
    if (axis.nearest != nullptr) nearest = nearest_tap(axis, output, sample, count);
  }

  __device__ __forceinline__ bool vouches(int tap) const { return nearest < 0 || nearest == tap; }
};

class Block {
 public:
  __device__ __forceinline__ Block(const PlanePass& pass, const Rules& view, const Tiles& tiles,
                                   float* memory, int* listed, Index plane)
      : pass_(pass),
        view_(view),
        tiles_(tiles),
        y_(tiles.y, block_down() - plane * tiles.bands),
        x_(tiles.x, blockIdx.x),
        memory_(memory),
        listed_(listed) {
    const Offsets corner = pass.lines.offsets(plane);
    in_ = pass.in + corner.in;
    out_ = pass.out + corner.out + y_.first_output * pass.out_row_stride +
           x_.first_output * pass.channels * pass.out_stride;
  }

  __device__ __forceinline__ void describe_rows(Window* rows) const {
    if (tiles_.y.number >= 0 && threadIdx.x < y_.outputs)
      rows[threadIdx.x] = window_of(tiles_.y.table, y_, threadIdx.x);
  }

  /// Returns whether this thread met a valid sample that is not tame.
  template <class In>
  __device__ __forceinline__ bool stage() const {
    const Marks::Test<In> mark(view_.nodata.in_samples);
    const int pitch = tiles_.pitch.value;
    const Index length = tiles_.y.table.length;
    const Index width = tiles_.x.table.length * pass_.channels;
    const Index left = x_.first_sample * pass_.channels;
    const bool wraps = y_.first_sample < 0 || y_.first_sample + y_.samples + together > length ||
                       left < 0 || left + pitch > width;
    const char* const corner = in_ + y_.first_sample * pass_.in_row_stride + left * pass_.in_stride;
    // They would only push the tables out of the first cache.
    const auto read = [](const char* from) {
      return same_bits<In>(__ldcg(reinterpret_cast<const BitsOf<In>*>(from)));
    };
    float largest = 0;
#pragma unroll 1
    for (int item = threadIdx.x; item < tiles_.items; item += threads) {
      const int row = tiles_.pitch.into(item) * together;
      const int column = item - row / together * pitch;
      if (row >= y_.samples) break;
      In loaded[together];
      if (wraps) {
        const char* const from = in_ + boundaries::wrap(left + column, width) * pass_.in_stride;
        Cursor cursor(y_.first_sample + row, length);
#pragma unroll
        for (In& sample : loaded) sample = read(from + cursor.next() * pass_.in_row_stride);
      } else {
        const char* from = corner + row * pass_.in_row_stride + column * pass_.in_stride;
#pragma unroll
        for (int k = 0; k < together; ++k, from += pass_.in_row_stride) loaded[k] = read(from);
      }
      Cell cells[together / lines];
#pragma unroll
      for (int k = 0; k < together; ++k) {
        float& value = cells[k / lines].part[k % lines];
        value =
            mark.matches(loaded[k]) ? __uint_as_float(void_bits) : widen_staged<float>(loaded[k]);
        if constexpr (!std::is_integral_v<In>) largest = fmaxf(largest, fabsf(value));
      }
      float* const to = memory_ + row * pitch;
      if (has_cells()) {
#pragma unroll
        for (int k = 0; k < together / lines; ++k)
          reinterpret_cast<Cell*>(to)[k * pitch + column] = cells[k];
      } else {
#pragma unroll
        for (int k = 0; k < together; ++k)
          to[k * pitch + column] = cells[k / lines].part[k % lines];
      }
    }
    return largest > largest_tame;
  }

  __device__ __forceinline__ void sum(const Window* rows) const {
    const int pitch = tiles_.pitch.value;
    const int columns = x_.outputs * pass_.channels;
    float* const between = memory_ + tiles_.between;
    const auto kept = [](const Sums& sums, int k) {
      return sums.bits[k] == void_bits ? __uint_as_float(void_bits) : sums.values[k];
    };
    if (tiles_.has_two_steps) {
      if (tiles_.ends_along_x) {
        sum_down(rows, memory_, pitch, x_.samples * pass_.channels,
                 [&](int row, int column, const Sums& sums) {
                   float* const to =
                       between + (row / lines * most_staged_columns + column) * lines + row % lines;
#pragma unroll
                   for (int k = 0; k < lines; ++k) to[k * warp * lines] = kept(sums, k);
                 });
      } else {
        sum_along(memory_, pitch, y_.samples, [&](int row, int column, const Sums& sums) {
#pragma unroll
          for (int k = 0; k < lines; ++k)
            between[(row + k) * most_columns + column] = kept(sums, k);
        });
      }
      __syncthreads();
    }
    if (tiles_.ends_along_x) {
      sum_along(between, tiles_.has_two_steps ? most_staged_columns : pitch, y_.outputs,
                [&](int row, int column, Sums& sums) {
                  sort_out(sums, row * most_columns + column, most_columns, 1, y_.outputs - row);
                  store_sums(pass_.out_type, pass_.fill, sums.values, y_.outputs - row,
                             out_ + row * pass_.out_row_stride + column * pass_.out_stride,
                             pass_.out_row_stride);
                });
    } else {
      const SpacedStore<float> writer(pass_);
      sum_down(rows, between, tiles_.has_two_steps ? most_columns : pitch, columns,
               [&](int row, int column, Sums& sums) {
                 sort_out(sums, row * most_columns + column, warp, warp, columns - column);
                 writer.write(sums.values, out_ + row * pass_.out_row_stride, column,
                              columns - column);
               });
    }
  }

  template <int Rank>
  __device__ __forceinline__ void mend(bool is_wild) const {
    const int count = *listed_;
    const int share = (count + threads - 1) / threads * warp;
    const int first = threadIdx.x / warp * share;
    if (first >= count) return;
    const auto place_of = [&](unsigned entry) {
      const int row = entry % is_number / most_columns;
      const int column = entry % most_columns;
      const int pixel = tiles_.channels.into(column);
      OutputPlace<Rank> place{in_ + (column - pixel * pass_.channels) * pass_.in_stride,
                              out_ + row * pass_.out_row_stride + column * pass_.out_stride,
                              {}};
#pragma unroll
      for (int axis = 0; axis < Rank; ++axis)
        place.along[axis] =
            axis == tiles_.y.number ? y_.first_output + row : x_.first_output + pixel;
      if constexpr (Rank == 1) {
        place.in += tiles_.y.number < 0 ? (y_.first_output + row) * pass_.in_row_stride
                                        : (x_.first_output + pixel) * pass_.in_stride;
      }
      return place;
    };
    mend_listed<false>(
        list() + first, min(share, count - first),
        [&](unsigned entry, bool is_wanted, int /*part*/, int /*parts*/) {
          if (!is_wanted || entry >= is_number || is_wild) return false;
          const OutputPlace<Rank> place = place_of(entry);
          if (!view_.has_pairs) return try_mean(entry, place.out);
          return OutputRepair<Rank, Rules>(view_, place).template try_pairs<false>();
        },
        [&](unsigned entry) {
          const OutputPlace<Rank> place = place_of(entry);
          const OutputRepair<Rank, Rules> repair(view_, place);
          const bool stands = entry >= is_number || (is_wild && !repair.is_spoiled());
          if (!stands || (view_.nodata.can_collide && view_.nodata.in_results.is_at(place.out)))
            repair.run(stands);
        });
  }

 private:
  /// Whether the samples are summed along x first, and so are staged in cells.
  __device__ __forceinline__ bool has_cells() const {
    return tiles_.ends_along_x != tiles_.has_two_steps;
  }

  /// `OutputRepair::run(false)` from the staged samples, for an output with no negative weight and
  /// none for the fill value, that cannot be a mark. Returns false, having written nothing, for
  /// others.
  __device__ __forceinline__ bool try_mean(int entry, char* out) const {
    const int pixel = tiles_.channels.into(entry % most_columns);
    const Fallback y(view_, tiles_.y, y_, entry / most_columns);
    const Fallback x(view_, tiles_.x, x_, pixel);
    const int column = entry % most_columns - pixel * pass_.channels;
    const bool is_x_inner = tiles_.x.number > tiles_.y.number;
    const Fallback outer = is_x_inner ? y : x;
    const Fallback inner = is_x_inner ? x : y;
    const int mask = has_cells() ? lines - 1 : 0;
    const auto offset_of = [&](bool along_x, int at) {
      return along_x ? (at * pass_.channels + column) * (mask + 1)
                     : (at & ~mask) * tiles_.pitch.value + (at & mask);
    };
    bool is_usual = !y.reads_fill && !x.reads_fill;
    ValidMean sum;
#pragma unroll 1
    for (int line = 0; line < outer.count; ++line) {
      const double before = outer.weights == nullptr ? 1 : __ldg(outer.weights + line * outer.step);
      if (before == 0) continue;
      const float* const samples = memory_ + offset_of(!is_x_inner, outer.first + line);
#pragma unroll 2
      for (int tap = 0; tap < inner.count; ++tap) {
        const double weight = __ldg(inner.weights + tap * inner.step);
        if (weight == 0) continue;
        is_usual = is_usual && before > 0 && weight > 0;
        const float sample = samples[offset_of(is_x_inner, inner.first + tap)];
        if (isnan(sample)) {
          sum.add_missing();
        } else {
          sum.add(before * weight, sample, true, outer.vouches(line) && inner.vouches(tap));
        }
      }
    }
    if (!is_usual) return false;
    if (!sum.has_value || view_.is_scant(sum)) {
      store_fill(pass_.out_type, view_.nodata.result.real, out);
      return true;
    }
    // With no negative weight the two are the same, and the compiler now makes only one.
    sum.plain = sum.weighted;
    const double mean = sum.value();
    if (view_.collisions.sums.may_hold(mean)) return false;
    store_narrowed(pass_.out_type, mean, pass_.fill, out);
    return true;
  }

  __device__ __forceinline__ std::uint16_t* list() const {
    return reinterpret_cast<std::uint16_t*>(memory_ + tiles_.list);
  }

  __device__ __forceinline__ Window window_of(const TableView<float>& table, const Span& span,
                                              int number) const {
    const Index output = span.first_output + number;
    Window window;
#pragma unroll
    for (int tap = 0; tap < Window::most_taps; ++tap)
      window.weights[tap] = tap < table.taps ? table.weights[tap * table.outputs + output] : 0;
    window.fill_term =
        pass_.moves_bits && window.weights[0] != 0 ? -0.0F : table.fill_term(output, tiles_.fill);
    const bool reads_fill = table.fill_weights != nullptr && table.fill_weights[output] != 0;
    window.bits = reads_fill && !view_.nodata.fill_is_missing ? 0 : void_bits;
    window.first = static_cast<int>(table.first[output] - span.first_sample);
    return window;
  }

  /// Calls `use(slots)` with those that `table` is summed in, as a constant; 0 for any number.
  template <class Use>
  __device__ __forceinline__ static void with_slots(const TableView<float>& table, Use use) {
    if (table.taps <= 2) return use(std::integral_constant<int, 2>());
    if (table.taps <= Window::most_taps)
      return use(std::integral_constant<int, Window::most_taps>());
    use(std::integral_constant<int, 0>());
  }

  /// `read(tap)` gives a sample of each line. A slot past the taps reads the last again.
  template <int Slots, class Read>
  __device__ __forceinline__ Sums sum_window(const TableView<float>& table, Index output,
                                             const Window& window, Read read) const {
    Sums sums;
#pragma unroll
    for (int k = 0; k < lines; ++k) {
      // Adding to -0 keeps the bits of a sample that is picked.
      sums.values[k] = pass_.moves_bits ? -0.0F : 0.0F;
      sums.bits[k] = window.bits;
    }
    const auto take = [&](int tap) {
      const Cell cell = read(tap);
#pragma unroll
      for (int k = 0; k < lines; ++k) sums.bits[k] &= __float_as_uint(cell.part[k]);
      return cell;
    };
    if constexpr (Slots == 0) {
      int tap = 0;
      __builtin_assume(table.weights != nullptr);
      sum_taps<true>(table, output, tiles_.fill, sums.values, [&](float (&samples)[lines]) {
        const Cell cell = take(tap++);
#pragma unroll
        for (int k = 0; k < lines; ++k) samples[k] = cell.part[k];
      });
    } else {
#pragma unroll
      for (int slot = 0; slot < Slots; ++slot) {
        const Cell cell = take(slot == Slots - 1 ? table.taps - 1 : slot);
#pragma unroll
        for (int k = 0; k < lines; ++k)
          sums.values[k] = add_tap(sums.values[k], window.weights[slot], cell.part[k]);
      }
#pragma unroll
      for (float& value : sums.values) value += window.fill_term;
    }
    return sums;
  }

  /// Sums rows of cells along x, and calls `use(first row, column, sums)`.
  template <class Use>
  __device__ __forceinline__ void sum_along(const float* from, int pitch, int rows, Use use) const {
    const TableView<float>& table = tiles_.x.table;
    const int column = threadIdx.x & ((1 << tiles_.column_shift) - 1);
    const int pixel = tiles_.channels.into(column);
    if (pixel >= x_.outputs) return;
    const Window window = window_of(table, x_, pixel);
    const int step = threads >> tiles_.column_shift;
    const int first = threadIdx.x >> tiles_.column_shift;
    const Cell* cells = reinterpret_cast<const Cell*>(from) + first * pitch + column +
                        (window.first - pixel) * pass_.channels;
    with_slots(table, [&](auto slots) {
#pragma unroll 1
      for (int row = first * lines; row < rows; row += step * lines, cells += step * pitch) {
        Sums sums = sum_window<decltype(slots)::value>(
            table, x_.first_output + pixel, window,
            [&](int tap) { return cells[tap * pass_.channels]; });
        use(row, column, sums);
      }
    });
  }

  /// Sums plain rows along y, and calls `use(row, first column, sums)`.
  template <class Use>
  __device__ __forceinline__ void sum_down(const Window* rows, const float* from, int pitch,
                                           int columns, Use use) const {
    const TableView<float>& table = tiles_.y.table;
    with_slots(table, [&](auto slots) {
#pragma unroll 1
      for (int column = threadIdx.x % warp; column < columns; column += most_columns) {
#pragma unroll 1
        for (int row = threadIdx.x / warp; row < y_.outputs; row += warps) {
          const Window window = rows[row];
          const float* const top = from + window.first * pitch + column;
          Sums sums = sum_window<decltype(slots)::value>(
              table, y_.first_output + row, window, [&](int tap) {
                const float* const at = top + tap * pitch;
                return Cell{{at[0], at[warp], at[2 * warp], at[3 * warp]}};
              });
          use(row, column, sums);
        }
      }
    });
  }

  /// Marks the sums that are wholly missing, and lists the other doubtful ones. They lie `step`
  /// apart in the tile, and only those that are less than `room` on, at `spacing` each, count.
  __device__ __forceinline__ void sort_out(Sums& sums, int entry, int step, int spacing,
                                           int room) const {
    const auto is_doubtful = [&](int k) {
      return !(sums.values[k] < tiles_.lowest || sums.values[k] > tiles_.highest);
    };
    bool is_listed[lines];
    bool lists_any = false;
#pragma unroll
    for (int k = 0; k < lines; ++k) {
      is_listed[k] = is_doubtful(k) && sums.bits[k] != void_bits;
      lists_any |= is_listed[k];
      if (sums.bits[k] == void_bits) sums.values[k] = tiles_.mark;
    }
    if (!lists_any) return;
    int count = 0;
#pragma unroll
    for (int k = 0; k < lines; ++k) {
      is_listed[k] = is_listed[k] && k * spacing < room;
      count += is_listed[k] ? 1 : 0;
    }
    std::uint16_t* to = list() + add_to_shared(listed_, count);
#pragma unroll
    for (int k = 0; k < lines; ++k) {
      if (is_listed[k])
        *to++ =
            static_cast<std::uint16_t>(entry + k * step + (isnan(sums.values[k]) ? 0 : is_number));
    }
  }

  /// Few lanes come here, so the compiler's scan of the warp for an `atomicAdd` would not pay.
  __device__ __forceinline__ static int add_to_shared(int* total, int count) {
    int before = 0;
    asm volatile("atom.shared.add.s32 %0, [%1], %2;"
                 : "=r"(before)
                 : "r"(static_cast<unsigned>(__cvta_generic_to_shared(total))), "r"(count)
                 : "memory");
    return before;
  }

  const PlanePass& pass_;
  const Rules& view_;
  const Tiles& tiles_;
  Span y_;
  Span x_;
  const char* in_;
  char* out_;
  float* memory_;
  int* listed_;
};

static_assert(sizeof(PlanePass) + sizeof(Rules) + sizeof(Tiles) <= 4000);

template <int Rank>
__global__ void __launch_bounds__(threads, 4)
    voids_kernel(const GRIDLERP_GRID_CONSTANT PlanePass pass,
                 const GRIDLERP_GRID_CONSTANT Rules view,
                 const GRIDLERP_GRID_CONSTANT Tiles tiles) {
  extern __shared__ __align__(16) float memory[];
  __shared__ Window rows[most_rows];
  __shared__ int listed;
  if (block_down() >= tiles.total) return;
  if (threadIdx.x == 0) listed = 0;
  __builtin_assume(tiles.has_two_steps == (Rank == 2));
  const Block block(pass, view, tiles, memory, &listed, block_down() / tiles.bands);
  block.describe_rows(rows);
  bool is_wild = false;
  visit_served_by<float>(pass.in_type, [&]<class In>(In /*in*/) { is_wild = block.stage<In>(); });
  is_wild = __syncthreads_or(is_wild) != 0;
  block.sum(rows);
  __syncthreads();
  block.mend<Rank>(is_wild);
}

/// Whether every output has a position, and falls back on samples of its own window.
bool suits(const Filter& filter, bool moves_bits) {
  const AxisTable& table = filter.table();
  if (!filter.fallback || filter.reach || !table.rises || table.length < table.taps ||
      (moves_bits && (table.taps != 1 || !table.only_picks)) ||
      !std::ranges::all_of(table.fill_weights, sums::is_finite<double>))
    return false;
  for (Index output = 0; filter.fallback != filter.summed && output < table.outputs(); ++output) {
    const Range used = filter.fallback->table.reads(output);
    if (used.size() != 0 &&
        (used.begin < table.first[output] || used.end > table.first[output] + table.taps))
      return false;
  }
  return true;
}

Reach::Fit fit(const DeviceTable<float>& table, Index room, Index most) {
  const Reach::Fit found = table.fit(room, most);
  // A tile that is mostly the overlap of its windows is not worth staging.
  return found.outputs < std::min(most, table.view.outputs) && found.samples < 2 * table.view.taps
             ? Reach::Fit{}
             : found;
}

}  // namespace

Launch::Run plan_voids(const RepairPass& repair, const Hardware& gpu) {
  const RepairPass::Sums& sums = *repair.sums;
  const RepairView& view = repair.view;
  PlanePass pass = sums.pass;
  if (pass.sums_in_double || !view.is_plain ||
      !(view.nodata.fill_is_missing || std::fabs(pass.fill.value) < largest_tame))
    return {};
  std::array<const Filter*, 2> filters{sums.y, sums.x};
  std::array<int, 2> numbers{sums.x_is_last ? 0 : 1, sums.x_is_last ? 1 : 0};
  Index count = 0;
  if (view.rank == 1) {
    const bool are_rows = !pass.runs_across_lines() || pass.lines.innermost().extent < warp;
    count = are_rows ? pass.take_lines_as_rows() : pass.take_lines_as_columns();
    if (count < lines) return {};
    if (!are_rows) std::swap(filters[0], filters[1]);
    numbers = {are_rows ? -1 : 0, are_rows ? 0 : -1};
  }
  const auto tables_of = [&](const Filter* filter) {
    return Tables{filter == nullptr ? nullptr : &filter->summed->for_samples(pass.in_type),
                  repair.device.index(), count};
  };
  for (const Filter* filter : filters) {
    if (filter != nullptr && !suits(*filter, pass.moves_bits)) return {};
  }
  const Tables y_tables = tables_of(filters[0]);
  const Tables x_tables = tables_of(filters[1]);
  const DeviceTable<float>& y = y_tables.in<float>();
  const DeviceTable<float>& x = x_tables.in<float>();
  const bool has_two_steps = view.rank == 2;
  const bool ends_along_x = has_two_steps ? !pass.along_rows_first : filters[1] != nullptr;

  const Reach::Fit along =
      fit(x, most_staged_columns / pass.channels, most_columns / pass.channels);
  if (along.outputs == 0 || pass.channels > warp) return {};
  const Index columns = along.outputs * pass.channels;
  const Index pitch = along.samples * pass.channels;
  // Narrow planes would leave most of a block idle.
  if (std::max(columns, pitch) < warp) return {};
  const Index strips = divide_up(x.view.outputs, along.outputs);
  const Index spread =
      std::max<Index>(rows_that_spread(pass, y.view.outputs, strips, gpu), together);
  Fill fill = pass.fill;
  if (view.nodata.fill_is_missing) fill.value = not_a_number();
  for (Index room = 2 * most_rows; room >= together; room -= together) {
    const Reach::Fit down = fit(y, room, std::min<Index>(most_rows, spread));
    if (down.outputs == 0) return {};
    // Whole turns of the block's warps.
    const Index rows = down.outputs > warps && down.outputs < y.view.outputs
                           ? down.outputs - down.outputs % (ends_along_x ? lines : warps)
                           : down.outputs;
    const Index staged_rows = round_up(down.samples, together);
    // A thread's last columns may lie past a row's end. Means of pairs are not taken from the
    // samples, whose place the list can then take.
    const Index staged = round_up(staged_rows * pitch + most_columns, lines);
    const Index list = rows * most_columns / 2;
    const bool shares_room = has_two_steps && view.has_pairs;
    const Index between =
        !has_two_steps ? 0 : (shares_room ? std::max(staged, list) : staged + list);
    const Index summed = ends_along_x ? round_up(rows, lines) * most_staged_columns
                                      : round_up(down.samples, lines) * most_columns;
    const Index words = has_two_steps ? between + summed : staged + list;
    if (4 * words + most_rows * Index{sizeof(Window)} + chunk_bytes > tuning::shared_bytes)
      continue;
    const Index bands = divide_up(y.view.outputs, rows);
    const Tiles tiles{{y.view, numbers[0], static_cast<int>(rows)},
                      {x.view, numbers[1], static_cast<int>(along.outputs)},
                      bands,
                      bands * pass.lines.elements(),
                      SmallDivisor(pitch),
                      static_cast<int>(staged_rows / together * pitch),
                      SmallDivisor(pass.channels),
                      ceil_log2(columns),
                      static_cast<int>(between),
                      static_cast<int>(shares_room ? 0 : staged),
                      has_two_steps,
                      ends_along_x,
                      fill,
                      static_cast<float>(view.nodata.result.real.value),
                      static_cast<float>(view.collisions.sums.lowest),
                      static_cast<float>(view.collisions.sums.highest)};
    return launcher(has_two_steps ? listed<voids_kernel<2>>() : listed<voids_kernel<1>>(),
                    folded_grid(strips, tiles.total), threads, 4 * words, pass, Rules(view), tiles);
  }
  return {};
}

}  // namespace gridlerp::cuda
