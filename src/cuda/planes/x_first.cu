// A plane whose x is summed first, with windows up to a spline's. A block stages its source rows as
// they are. A thread then walks down a few columns, and keeps the rows of its window, already
// summed along x, in registers.
#include "cuda/common/axis_job.hpp"
#include "cuda/common/staging.cuh"
#include "cuda/common/store.cuh"
#include "cuda/common/words.cuh"
#include "cuda/planes/plane.cuh"

namespace gridlerp::cuda {
namespace {

namespace tuned = tuning::x_first;

/// Bytes take so many instructions that small tiles, and so more blocks at once, serve them best.
constexpr Index packed_bytes_a_slot = 6 << 10;
/// Two taps in a mild shrink have so little to do that loads overlap only in many small tiles.
constexpr Index light_bytes = 20 << 10;

struct Tiles : Bands {
  /// Columns that a warp shares with the one before, so that each row can start on a sector.
  int lead;
  int size_shift;
  /// 2^across_shift warps lie side by side, and the rest share out the rows.
  int across_shift;
  int source_rows;
  int pitch;
  int loader_shift;
  bool are_aligned;
  /// The input's bytes, counted from its first element.
  Range extent;
};

template <class Work, int Slots>
struct alignas(16) OutputRow {
  /// Where its column 0 goes.
  char* line;
  /// The source row after its last slot.
  int end;
  /// Columns before its first sector.
  int shift;
  Work weights[Slots];
  Work fill_term;
};

template <class Work, int Count>
__device__ __forceinline__ bool has_nan(const Work (&sums)[Count]) {
  Work all = sums[0];
#pragma unroll
  for (int k = 1; k < Count; ++k) all += sums[k];
  return isnan(all);
}

/// The bits of a count, as they are loaded, are a float of 2^-149 times its value. Its weights are
/// scaled as in words.cuh, and those of y make up the rest.
constexpr float rest_of_scale = subnormal::sum_scale * 0x1p8F;

/// A thread's part of the table of x. Sums of `Counts` are left scaled, and have no fill term.
template <class Work, int Slots, bool Counts>
class Columns {
 public:
  static constexpr int count = tuned::columns(Slots);

  __device__ __forceinline__ Columns(const PlanePass& pass, const TableView<Work>& x,
                                     int first_column, int spacing, int last_column,
                                     Index first_sample) {
#pragma unroll
    for (int k = 0; k < count; ++k) {
      const unsigned column = min(max(first_column + k * spacing, 0), last_column);
      const unsigned output = pass.channels == 1 ? column : column / pass.channels;
      starts_[k] =
          (static_cast<int>(x.first_of(output) - first_sample) - output) * pass.channels + column;
      fill_terms_[k] = x.fill_term(output, pass.fill);
#pragma unroll
      for (int slot = 0; slot < Slots; ++slot) {
        weights_[k][slot] =
            x.weights != nullptr && slot < x.taps ? x.weights[slot * x.outputs + output] : 0;
        if constexpr (Counts) weights_[k][slot] *= subnormal::weight_scale;
      }
    }
  }

  template <class In>
  __device__ __forceinline__ void sum(const In* row, int channels, bool is_identity,
                                      Work (&sums)[count]) const {
    if (is_identity) {
#pragma unroll
      for (int k = 0; k < count; ++k) sums[k] = widen_staged<Work>(row[starts_[k]]);
      return;
    }
    channels == 1 ? sum_with<false>(row, 1, sums) : sum_with<false>(row, channels, sums);
    if constexpr (!std::is_integral_v<In>) {
      if (has_nan(sums)) sum_with<true>(row, channels, sums);
    }
  }

 private:
  template <bool Guarded, class In>
  __device__ __forceinline__ void sum_with(const In* row, int step, Work (&sums)[count]) const {
#pragma unroll
    for (int k = 0; k < count; ++k) {
      Work sum = 0;
#pragma unroll
      for (int slot = 0; slot < Slots; ++slot) {
        Work weight = weights_[k][slot];
        if constexpr (Guarded) hide(weight);
        const In staged = row[starts_[k] + slot * step];
        Work sample = 0;
        if constexpr (Counts) {
          sample = __uint_as_float(staged);
        } else {
          sample = widen_staged<Work>(staged);
        }
        sum = Guarded ? add_tap(sum, weight, sample) : add_finite_tap(sum, weight, sample);
      }
      sums[k] = Counts ? sum : sum + fill_terms_[k];
    }
  }

  Work weights_[count][Slots];
  Work fill_terms_[count];
  int starts_[count];
};

/// Whether the whole chunks that hold some rows lie within the input, wherever the rows start.
__device__ __forceinline__ bool have_room(const PlanePass& pass, const Tiles& tiles, Index corner,
                                          Range rows, Index length, Index row_bytes) {
  const Index top = corner + rows.begin * pass.in_row_stride;
  const Index bottom = corner + (rows.end - 1) * pass.in_row_stride;
  return rows.begin >= 0 && rows.end <= length &&
         min(top, bottom) - chunk_bytes >= tiles.extent.begin &&
         max(top, bottom) + row_bytes + chunk_bytes <= tiles.extent.end;
}

/// A thread's columns lie a warp apart. If they are `Packed`, they are neighbours, and are written
/// in one store of the input's own small type.
template <class Work, class In, int Slots, bool Packed>
__global__ void __launch_bounds__(tuned::threads, tuned::blocks(Slots, sizeof(Work)))
    x_first_kernel(const PlanePass pass, const TableView<Work> y, const TableView<Work> x,
                   const Tiles tiles) {
  constexpr int count = tuned::columns(Slots);
  constexpr bool has_counts = Packed && std::is_unsigned_v<In>;
  extern __shared__ uint4 memory[];
  auto* const outputs = reinterpret_cast<OutputRow<Work, Slots>*>(memory);
  char* const staged = reinterpret_cast<char*>(outputs + tiles.rows);
  int* const starts = reinterpret_cast<int*>(staged + tiles.source_rows * tiles.pitch);
  if (block_down() >= tiles.total) return;
  const auto [corner, first_row, rows] = tiles.of_this_block(pass, y.outputs);

  const int useful = count * warp - tiles.lead;
  const int columns = static_cast<int>(x.outputs) * pass.channels;
  const int left = (blockIdx.x * useful << tiles.across_shift) - tiles.lead;
  const int last_column = min(left + (useful << tiles.across_shift) + tiles.lead, columns) - 1;
  const Index first_sample = x.first_of(static_cast<unsigned>(max(left, 0)) / pass.channels);
  const int samples =
      static_cast<int>(x.first_of(static_cast<unsigned>(last_column) / pass.channels) -
                       first_sample) +
      x.taps;
  const Tile tile{0, first_sample * pass.channels, 0, samples * pass.channels};
  const Index first_source = y.first_of(first_row);
  const int sources = static_cast<int>(y.first_of(first_row + rows - 1) - first_source) + y.taps;

  const TileStager stager(
      pass, x.length * pass.channels, tile,
      tiles.are_aligned || have_room(pass, tiles, corner.in, {first_source, first_source + sources},
                                     y.length, x.length * pass.channels * Index{sizeof(In)}));
  const int loaders = 1 << tiles.loader_shift;
#pragma unroll 1
  for (int row = threadIdx.x >> tiles.loader_shift; row < sources;
       row += tuned::threads >> tiles.loader_shift) {
    const char* const line =
        pass.in + corner.in + boundaries::wrap(first_source + row, y.length) * pass.in_row_stride;
    starts[row] =
        row * tiles.pitch + stager.stage<Work, BitsOf<In>>(line, staged + row * tiles.pitch,
                                                           threadIdx.x & (loaders - 1), loaders);
  }
  if (const int row = threadIdx.x; row < rows) {
    OutputRow<Work, Slots> described;
#pragma unroll
    for (int slot = 0; slot < Slots; ++slot) {
      Work& weight = described.weights[slot];
      weight = slot < y.taps ? 1 : 0;
      if (slot < y.taps && y.weights != nullptr)
        weight = y.weights[slot * y.outputs + first_row + row];
      if (has_counts && x.weights != nullptr) weight *= rest_of_scale;
    }
    described.fill_term = y.fill_term(first_row + row, pass.fill);
    described.end = static_cast<int>(y.first_of(first_row + row) - first_source) + Slots;
    described.line = pass.out + corner.out + (first_row + row) * pass.out_row_stride;
    const auto address = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(described.line));
    described.shift = tiles.lead == 0 ? 0 : -(address >> tiles.size_shift) & (tiles.lead - 1);
    outputs[row] = described;
  }
  const int lane = threadIdx.x % warp;
  const int origin = left + (threadIdx.x / warp & ((1 << tiles.across_shift) - 1)) * useful;
  const int own_column = origin + (Packed ? lane * count : lane);
  const Columns<Work, Slots, has_counts> own(pass, x, own_column, Packed ? 1 : warp, last_column,
                                             first_sample);
  wait_for_chunks();
  __syncthreads();

  const int share = static_cast<int>(divide_up(rows << tiles.across_shift, tuned::threads / warp));
  int row = (threadIdx.x / warp >> tiles.across_shift) * share;
  const int end_row = min(row + share, rows);
  if (row >= end_row || (Packed ? own_column : origin) >= columns) return;
  const SpacedStore<Work> writer(pass);
  const int own_room = columns - origin - lane;
  Work window[Slots][count];

#pragma unroll 1
  for (int source = outputs[row].end - Slots; row < end_row; ++row) {
    const OutputRow<Work, Slots> described = outputs[row];
#pragma unroll 1
    for (; source < described.end; ++source) {
#pragma unroll
      for (int at = 0; at < (Slots - 1) * count; ++at)
        window[at / count][at % count] = window[at / count + 1][at % count];
      own.sum(reinterpret_cast<const In*>(staged + starts[min(source, sources - 1)]), pass.channels,
              x.weights == nullptr, window[Slots - 1]);
    }
    Work sums[count];
    const auto sum_down = [&](bool is_guarded) {
#pragma unroll
      for (int at = 0; at < Slots * count; ++at) {
        // Packed integers have no fill term but zero or NaN, which may as well come first.
        const Work start = Packed && std::is_integral_v<In> ? described.fill_term : 0;
        const Work sum = at < count ? start : sums[at % count];
        const Work sample = window[at / count][at % count];
        Work weight = described.weights[at / count];
        if (is_guarded && count == 1) hide(weight);
        sums[at % count] =
            is_guarded ? add_tap(sum, weight, sample) : add_finite_tap(sum, weight, sample);
      }
    };
    if constexpr (Packed) {
      sum_down(!std::is_integral_v<In>);
#pragma unroll
      for (Work& sum : sums) sum = std::is_integral_v<In> ? sum : sum + described.fill_term;
      store_packed<In>(sums, described.line + own_column * sizeof(In));
      continue;
    }
    // With one column, testing each weight would double the work.
    sum_down(count > 1);
    if (count == 1 && has_nan(sums)) sum_down(true);

    // The lanes before the row's first sector pass their first column to the warp on the left and
    // write their next ones early, so that each store covers whole sectors.
    const bool is_early = lane < max(described.shift, -origin);
#pragma unroll
    for (int k = 0; k < count; ++k)
      sums[k] = (k + 1 < count && is_early ? sums[(k + 1) % count] : sums[k]) + described.fill_term;
    const int ahead = is_early ? warp : 0;
    writer.write(sums, described.line, origin + lane + ahead,
                 min(described.shift + useful - lane, own_room) - ahead);
  }
}

/// Calls `use(kernel, slots, bytes an output row, is packed)` if there is a kernel for these. The
/// rarer types take the kernel for any width.
template <class Work, class Use>
void with_kernel(DType dtype, int taps, bool can_pack, Use use) {
  visit_served_by<Work>(dtype, [&]<class In>(In /*in*/) {
    const auto choose = [&]<int Slots>() {
      constexpr Index row_bytes = sizeof(OutputRow<Work, Slots>);
      if constexpr (sizeof(In) <= 2 && Slots <= 4) {
        if (can_pack)
          return use(listed<x_first_kernel<Work, In, Slots, true>>(), Slots, row_bytes, true);
      }
      use(listed<x_first_kernel<Work, In, Slots, false>>(), Slots, row_bytes, false);
    };
    if constexpr (sizeof(Work) == 4 ? !std::is_same_v<In, std::int8_t>
                                    : std::is_same_v<In, double>) {
      if (taps <= 2) return choose.template operator()<2>();
      if (taps <= 4) return choose.template operator()<4>();
      if constexpr (sizeof(Work) == 4) {
        if (taps <= 6) return choose.template operator()<6>();
        if (taps <= 8) return choose.template operator()<8>();
        if (taps <= tuned::widest) return choose.template operator()<tuned::widest>();
      }
    }
  });
}

/// Whether the outputs can be written four at a time, by `store_packed`.
template <class Work>
bool can_pack(const PlanePass& pass, const TableView<Work>& y, const DeviceTable<Work>& along) {
  const TableView<Work>& x = along.view;
  // Only the columns of a resize have a position for certain.
  if (x.weights != nullptr &&
      (!along.is_moderate || (y.weights == nullptr && x.fill_weights != nullptr)))
    return false;
  const Index size = size_of(pass.out_type);
  const bool reads_fill = x.fill_weights != nullptr || y.fill_weights != nullptr;
  return pass.out_type == pass.in_type && pass.out_stride == size &&
         (output_address_bits(pass) | x.outputs * pass.channels * size) % (4 * size) == 0 &&
         x.length * size <= tuned::most_packed_bytes * x.outputs &&
         (!reads_fill || pass.fill.bits == 0 || !is_integer(pass.out_type));
}

template <class Work>
Launch::Run plan_in(const PlanePass& pass, const DeviceTable<Work>& y, const DeviceTable<Work>& x,
                    const Hardware& gpu) {
  const Index columns = x.view.outputs * pass.channels;
  Launch::Run planned;
  if (columns > (1 << 30) || y.view.blocked || x.view.blocked) return planned;
  with_kernel<Work>(
      pass.in_type, std::max(x.view.taps, y.view.taps), can_pack(pass, y.view, x),
      [&](auto kernel, int slots, Index row_bytes, bool is_packed) {
        const bool is_wide = slots == tuned::widest;
        const int warp_columns = tuned::columns(slots) * warp;
        const int lead = is_wide || is_packed ? 0 : lead_of(pass, tuned::longest_lead);
        const Index usual_rows =
            is_packed ? tuned::most_packed_rows(size_of(pass.out_type)) : tuned::most_rows;
        Index room = is_wide ? tuned::wide_shared_bytes : tuned::shared_bytes;
        if (is_packed && size_of(pass.in_type) == 1) room = slots * packed_bytes_a_slot;
        const bool is_light =
            slots == 2 && 2 * y.view.length <= 5 * y.view.outputs && y.view.length > y.view.outputs;
        if (is_light) room = light_bytes;
        const Index warps = divide_up(columns + lead, warp_columns - lead);
        // The widest tile that is still a few windows high.
        for (int across_shift =
                 std::min(ceil_log2(warps), is_light ? 1 : ceil_log2(tuned::threads / warp));
             across_shift >= 0 && !planned; --across_shift) {
          const Index spanned = std::min(
              divide_up((warp_columns << across_shift) - 1, pass.channels) + 1, x.view.outputs);
          const Reach::Fit along = x.view.weights == nullptr
                                       ? Reach::Fit{spanned, spanned + slots}
                                       : x.reach.fit(slots, tuning::shared_bytes, spanned);
          if (along.outputs < spanned) continue;
          const int pitch =
              staged_pitch(std::min<Index>(along.samples * pass.channels, tuning::shared_bytes),
                           size_of(pass.in_type));
          const Index fitting = room / (pitch + sizeof(int));
          if (fitting < y.view.taps * (across_shift == 0 ? 1 : tuned::fewest_windows)) continue;
          const Index strips = divide_up(warps, 1 << across_shift);
          const Index most = std::min<Index>(
              (is_wide ? tuned::most_wide_rows : usual_rows) * (tuned::threads / warp) >>
                  across_shift,
              tuned::threads);
          const Index wanted = std::clamp<Index>(
              rows_that_spread(pass, y.view.outputs, strips, gpu), tuned::threads / warp, most);
          const Reach::Fit down = y.fit(fitting, wanted);
          if (down.outputs == 0) return;
          const int loader_shift =
              std::max(ceil_log2(tuned::threads) - ceil_log2(down.samples),
                       std::min<int>(ceil_log2(pitch / chunk_bytes), tuned::loader_shift));
          const Tiles tiles{
              cut_into_bands(pass, y.view.outputs, down.outputs),
              lead,
              ceil_log2(size_of(pass.out_type)),
              across_shift,
              static_cast<int>(down.samples),
              pitch,
              loader_shift,
              has_aligned_lines(pass, x.view.length * pass.channels, pass.in_row_stride),
              pass.input_extent(y.view.length, x.view.length)};
          const Index shared_bytes = tiles.rows * row_bytes + down.samples * (pitch + sizeof(int));
          if (shared_bytes > gpu.most_shared_bytes) continue;
          planned = launcher(kernel, folded_grid(strips, tiles.total), tuned::threads, shared_bytes,
                             pass, y.view, x.view, tiles);
        }
      });
  return planned;
}

}  // namespace

Launch::Run plan_x_first(const PlaneJob& job) {
  return with_work(job.pass, [&]<class Work>(Work /*work*/) {
    return plan_in<Work>(job.pass, job.y.in<Work>(), job.x.in<Work>(), job.gpu);
  });
}

}  // namespace gridlerp::cuda
