#include "cuda/lines/own_tiles.hpp"

#include <algorithm>
#include <bit>

#include "base/integer.hpp"

namespace gridlerp::cuda::own {
namespace {

constexpr Index tile_outputs = 8192;
/// The shared memory of a block: enough for six blocks on a multiprocessor, or for four.
constexpr Index usual_bytes = 36 << 10;
constexpr Index most_bytes = 56 << 10;
constexpr Index chunk_bytes = 16;
constexpr Index sector_bytes = 32;
constexpr Index warp = 32;

Index power_above(Index value) {
  return static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(value)));
}
Index power_below(Index value) {
  return static_cast<Index>(std::bit_floor(static_cast<std::size_t>(std::max<Index>(value, 1))));
}

/// Gives out the bits of a thread's number, the lowest first.
class LaneShare {
 public:
  Lanes take(Index count) {
    const Lanes lanes{used_, static_cast<int>(count)};
    used_ += std::countr_zero(static_cast<std::size_t>(count));
    return lanes;
  }

 private:
  int used_ = 0;
};

/// The lanes across and along `count` rows of `length`, of which a thread takes a few if it can.
std::pair<Lanes, Lanes> share_rows(Index count, Index length, bool across) {
  LaneShare share;
  if (across) {
    const Lanes near = share.take(power_above(count));
    return {near, share.take(threads / near.count)};
  }
  const Lanes near = share.take(std::clamp<Index>(
      power_above(divide_up(length, 8)),
      std::max<Index>(threads / power_above(count), std::min<Index>(8, power_above(length))),
      threads));
  return {share.take(threads / near.count), near};
}

class Planner {
 public:
  Planner(const LinePass& pass, const Hardware& gpu)
      : pass_(pass),
        gpu_(gpu),
        inner_(pass.axes[pass.rank - 1]),
        has_members_(inner_.extent > 1 && pass.maps == 1 && inner_.step.at == 0 &&
                     inner_.step.nodes == 0),
        has_own_nodes_(pass.nodes != nullptr && pass.node_lines() > 1),
        work_bytes_(pass.sums_in_double ? 8 : 4),
        key_bytes_(pass.nodes == nullptr  ? 0
                   : has_float_keys(pass) ? 4
                                          : 8),
        length_(std::max(pass.rule.length, pass.node_count)),
        slack_(pass.rule.basis.taps + 1),
        wrapped_(pass.rule.boundary == Boundary::periodic && !pass.is_curved() && !rebins() &&
                         pass.rule.length > pass.rule.radius()
                     ? pass.rule.radius() + 1
                     : 0) {
    const auto& [extent, step] = inner_;
    in_across_ = lie_across(step.in, pass.samples.stride, extent);
    out_across_ = lie_across(step.out, pass.results.stride, extent);
    nodes_across_ = lie_across(step.nodes, pass.node_elements.stride, extent);
    const bool interleaves = step.in != 0 && std::abs(step.in) < std::abs(pass.samples.stride);
    const bool is_across = in_across_ || out_across_ || nodes_across_;
    fewest_rows_ =
        is_across || interleaves ? std::min<Index>(extent, 2 * sector_bytes / work_bytes_) : 1;
    // Long lines with coordinates of their own drift apart, and then share no stretch.
    if (!is_across && !has_members_ && !is_whole()) fewest_rows_ = 1;
  }

  bool is_whole() const {
    const bool checks_nodes = pass_.nodes != nullptr && !pass_.are_checked;
    return bytes_for(fewest_rows_, length_) <= room() && (checks_nodes || rebins() || !is_sparse());
  }

  Tiles plan(int together, bool stages) {
    const Index length = length_;
    const Index outputs = pass_.outputs;
    tiles_.is_whole = stages && is_whole();
    tiles_.group_rank = has_members_ ? pass_.rank - 1 : pass_.rank;
    tiles_.member_count = has_members_ ? inner_.extent : 1;
    tiles_.group_count = pass_.line_count() / tiles_.member_count;
    tiles_.wrapped = static_cast<int>(tiles_.is_whole ? wrapped_ : 0);
    tiles_.takes_eights = takes_eights();

    const Index rows = tiles_.is_whole ? whole_rows() : fewest_rows_;
    tiles_.members = static_cast<int>(std::min(tiles_.member_count, rows));
    tiles_.groups = static_cast<int>(std::min(tiles_.group_count, rows / tiles_.members));
    Index chunk = tile_outputs / tiles_.groups;
    if (tiles_.is_whole) {
      tiles_.capacity = static_cast<int>(length);
    } else if (stages && !is_sparse()) {
      const Index bytes = rows == 1 ? usual_bytes * 2 / 3 : usual_bytes;
      tiles_.capacity =
          static_cast<int>(std::max(bytes / (bytes_for(rows, 1024) / 1024), 3 * slack_ + 32));
      tiles_.capacity -= tiles_.capacity % 8;
      if (bytes_for(rows, tiles_.capacity) > room()) tiles_.capacity = 0;
      // The outputs may lie half again as far apart as they do on average.
      const double apart = static_cast<double>(length) / static_cast<double>(outputs);
      chunk = std::min(chunk, static_cast<Index>((tiles_.capacity - slack_ - 16) / (1.5 * apart)));
    }
    if (tiles_.capacity == 0 || chunk < 1) chunk = Index{threads} * together / tiles_.groups;
    // A small job is spread over the card.
    const Index blocks = divide_up(pass_.line_count(), rows);
    const Index spread = divide_up(outputs * blocks, Index{2} * gpu_.multiprocessors);
    chunk = std::min(chunk, std::max(spread, Index{threads} * together / tiles_.groups));
    chunk = divide_up(outputs, divide_up(outputs, chunk));
    tiles_.chunk =
        static_cast<int>(chunk < outputs && chunk > warp ? round_up(chunk, warp) : chunk);
    tiles_.chunks = static_cast<unsigned>(divide_up(outputs, tiles_.chunk));
    tiles_.padding = divide_up(pass_.padded - outputs, tiles_.chunks);
    share_outputs(together);
    tiles_.point_jump = tiles_.output_lanes.count * pass_.points.stride;
    tiles_.result_jump = tiles_.output_lanes.count * pass_.results.stride;
    tiles_.member_jump = tiles_.member_lanes.count * inner_.step.out;
    tiles_.reads_directly = stages && !tiles_.is_whole && pass_.task != lines::Task::locate &&
                            pass_.samples.decoder.packing == Packing::none;
    tiles_.looks_again = pass_.moves_bits || pass_.task == lines::Task::locate ||
                         pass_.nodata.can_collide ||
                         (pass_.nodata.is_given && pass_.rule.basis.is_prefiltered);

    tiles_.is_dense = is_dense();

    Index used = sizeof(Tally) + tiles_.groups * static_cast<Index>(sizeof(Group<double>));
    const Index node_rows = has_own_nodes_ ? tiles_.groups : 1;
    const Index sample_rows = Index{tiles_.groups} * tiles_.members;
    const bool has_node_chunks =
        key_bytes_ != 0 &&
        lie_in_chunks(pass_.nodes, pass_.node_elements, &lines::LineOffsets::nodes, key_bytes_,
                      nodes_across_, nodes_across_ ? node_rows : pass_.node_count);
    const bool has_chunks = lie_in_chunks(
        pass_.in, pass_.samples, &lines::LineOffsets::in, work_bytes_, in_across_,
        !in_across_ ? pass_.rule.length : (has_members_ ? tiles_.members : tiles_.groups));
    if (key_bytes_ != 0)
      tiles_.nodes = lay_out(node_rows, nodes_across_, key_bytes_, false, has_node_chunks, used);
    tiles_.samples = lay_out(sample_rows, in_across_, work_bytes_, true, has_chunks, used);
    if (pass_.is_curved()) {
      tiles_.slopes = lay_out(sample_rows, in_across_, work_bytes_, true, has_chunks, used);
      tiles_.densities = lay_out(node_rows, nodes_across_, work_bytes_, true, false, used);
    }
    if (!has_own_nodes_) tiles_.nodes.row_step = tiles_.densities.row_step = 0;
    tiles_.shared_bytes = used;
    return tiles_;
  }

 private:
  bool rebins() const { return pass_.task == lines::Task::rebin; }

  /// Whether most of a line's sectors go unread.
  bool is_sparse() const {
    return pass_.rule.length > 64 + pass_.outputs * pass_.rule.basis.taps * (in_across_ ? 2 : 8);
  }

  /// A curve has twice the rows.
  Index copies() const { return pass_.is_curved() ? 2 : 1; }
  Index room() const { return std::min(copies() * most_bytes, gpu_.most_shared_bytes - (2 << 10)); }

  /// For counts of 8 or 16 bits in aligned lines, which one at a time would set the pace.
  bool takes_eights() const {
    const Index size = size_of(pass_.samples.dtype);
    auto bits = reinterpret_cast<std::uintptr_t>(pass_.in) | pass_.rule.length * size;
    for (const lines::LineAxis& axis : std::span(pass_.axes, pass_.rank)) bits |= axis.step.in;
    return size <= 2 && !pass_.sums_in_double && pass_.samples.stride == size && !in_across_ &&
           pass_.samples.decoder.packing == Packing::none && bits % (8 * size) == 0;
  }

  /// Whether an array has elements of `size` in aligned chunks, which runs of `count` along its
  /// lines, or across them, take whole.
  bool lie_in_chunks(const char* first, const lines::Elements& elements,
                     Index lines::LineOffsets::* offset, Index size, bool across,
                     Index count) const {
    constexpr Index shortest_line = 64;
    auto bits = reinterpret_cast<std::uintptr_t>(first) | count * size |
                (across ? elements.stride | inner_.extent * size : 0);
    for (const lines::LineAxis& axis : std::span(pass_.axes, pass_.rank - (across ? 1 : 0)))
      bits |= axis.step.*offset;
    return size_of(elements.dtype) == size && bits % chunk_bytes == 0 &&
           (across ? inner_.step.*offset == size
                   : elements.stride == size && count >= shortest_line);
  }

  bool is_dense() const {
    return pass_.points.dtype == DType::float32 && pass_.placing.keys == lines::Keys::single &&
           !pass_.rule.basis.picks && !has_members_ && tiles_.member_lanes.count == 1;
  }

  /// No less than `lay_out` takes.
  Index bytes_for(Index rows, Index length) const {
    const Index groups = has_members_ ? std::max<Index>(rows / inner_.extent, 1) : rows;
    const auto bytes = [&](Index count, bool across, Index size, Index slack) {
      const Index padding = across && !fills_warps() ? 8 : 0;
      return (count + padding) * (length + 2 * std::max(slack, wrapped_) + (across ? 1 : 8)) * size;
    };
    const auto with_slack = [&](Index count, bool across) {
      return bytes(count, across, work_bytes_, across || count == 1 ? slack_ : 0) +
             2 * slack_ * work_bytes_;
    };
    const Index node_rows = has_own_nodes_ ? groups : 1;
    return groups * static_cast<Index>(sizeof(Group<double>)) +
           copies() * with_slack(rows, in_across_) +
           bytes(node_rows, nodes_across_, key_bytes_, 0) +
           (pass_.is_curved() ? with_slack(node_rows, nodes_across_) : 0);
  }

  /// Whether the threads of a warp take a line each.
  bool fills_warps() const { return out_across_ && !has_members_ && !has_points_along(); }

  bool has_points_along() const {
    const Index step =
        inner_.step.at + (pass_.maps > 1 ? inner_.step.number * pass_.map_stride : 0);
    return std::abs(step) > std::abs(pass_.points.stride) && pass_.outputs > 1;
  }

  Index whole_rows() const {
    const Index length = length_;
    const bool is_across = in_across_ || out_across_ || nodes_across_;
    Index rows = std::clamp<Index>(tile_outputs / std::max(length, pass_.outputs), 1, threads);
    rows = std::max(rows, is_across ? warp : (has_members_ ? 8 : 1));
    rows = std::min(rows, divide_up(pass_.line_count(), Index{2} * gpu_.multiprocessors));
    rows = std::max(is_across ? power_below(rows) : rows, fewest_rows_);
    while (rows > fewest_rows_ &&
           bytes_for(rows, length) >
               (is_across && rows <= warp ? std::min(room(), most_bytes) : usual_bytes))
      rows = std::max(is_across ? rows / 2 : rows * 3 / 4, fewest_rows_);
    return rows;
  }

  /// Tries every split of the threads, for the fewest rounds that keep a warp's accesses together.
  void share_outputs(int together) {
    const Index size = size_of(pass_.results.dtype) * pass_.factor_parts;
    const Index near_extent =
        !out_across_ ? tiles_.chunk : (has_members_ ? tiles_.members : tiles_.groups);
    double least = HUGE_VAL;
    for (Index along = threads; along >= 1; along /= 2) {
      for (Index groups = threads / along; groups >= 1; groups /= 2) {
        const Index members = threads / along / groups;
        const Index rounds = divide_up(tiles_.groups, groups);
        const Index batches = divide_up(tiles_.chunk, along * together);
        if (rounds * batches * together > most_outputs_a_thread) continue;
        const Index near = !out_across_ ? along : (has_members_ ? members : groups);
        const Index run = near >= std::min(near_extent, warp) ? 4 * sector_bytes : near * size;
        double cost = static_cast<double>(
            rounds * (1 + 2 * batches * (2 + divide_up(tiles_.members, members))));
        cost *= run >= 4 * sector_bytes
                    ? 1
                    : (run >= 2 * sector_bytes ? 1.15 : (run >= sector_bytes ? 1.35 : 3));
        if (out_across_ && !has_members_ && has_points_along() && groups > 8) cost *= 2;
        if (cost >= least) continue;
        least = cost;
        tiles_.outputs_a_group = static_cast<int>(batches * together);
        LaneShare share;
        if (out_across_ && has_members_) tiles_.member_lanes = share.take(members);
        if (out_across_ && !has_members_) tiles_.group_lanes = share.take(groups);
        tiles_.output_lanes = share.take(along);
        if (!out_across_ || !has_members_) tiles_.member_lanes = share.take(members);
        if (!out_across_ || has_members_) tiles_.group_lanes = share.take(groups);
        near_lanes_ = out_across_ ? near : 1;
      }
    }
  }

  /// Samples have room to be read past both ends of each row.
  Rows lay_out(Index count, bool across, Index size, bool are_samples, bool in_chunks,
               Index& used) const {
    const Index slack = are_samples ? slack_ : 0;
    const Index length = tiles_.capacity;
    const Index chunk = chunk_bytes / size;
    Rows rows;
    Index step = 1;
    const Index padded = length + (are_samples ? 2 * tiles_.wrapped : 0);
    Index row_step = padded | 1;
    if (in_chunks || (are_samples && tiles_.takes_eights))
      row_step = round_up(padded, chunk) | chunk;
    if (across) {
      // The lanes of a warp that read other samples then meet in no bank.
      const bool pads = near_lanes_ < std::min(count, warp) && !fills_warps();
      step = count + (pads ? std::min<Index>(near_lanes_, 8) : 0);
      row_step = 1;
    }
    std::tie(rows.across, rows.along) = share_rows(count, length, across);
    if (in_chunks && (!across || step % chunk == 0)) {
      rows.chunk_rows = static_cast<int>(across ? chunk : 1);
      rows.chunk_samples = static_cast<int>(across ? 1 : chunk);
      std::tie(rows.chunks_across, rows.chunks_along) =
          share_rows(count / rows.chunk_rows, length / rows.chunk_samples, across);
    }
    rows.start = static_cast<int>(round_up(used + slack * step * size, 16));
    rows.row_step = static_cast<int>(row_step * size);
    rows.step = static_cast<int>(step * size);
    rows.inverse_step = static_cast<unsigned>((Index{1} << 32) / rows.step + 1);
    used =
        length == 0 ? used : rows.start + ((count - 1) * row_step + (length + slack) * step) * size;
    return rows;
  }

  const LinePass& pass_;
  const Hardware& gpu_;
  const lines::LineAxis& inner_;
  bool has_members_;
  bool has_own_nodes_;
  bool in_across_ = false;
  bool out_across_ = false;
  bool nodes_across_ = false;
  Index work_bytes_;
  Index key_bytes_;
  /// A line's samples, or its edges.
  Index length_;
  Index slack_;
  Index wrapped_;
  /// The rows that a tile needs in order to read whole sectors.
  Index fewest_rows_ = 1;
  /// How many neighbouring threads take neighbouring lines.
  Index near_lanes_ = 1;
  Tiles tiles_;
};

}  // namespace

bool lie_across(Index step, Index stride, Index lines) {
  return std::abs(step) < std::abs(stride) && lines * std::abs(step) >= sector_bytes;
}

Tiles plan_tiles(const LinePass& pass, const Hardware& gpu, int together, bool stages) {
  return Planner(pass, gpu).plan(together, stages);
}

bool stages_whole_lines(const LinePass& pass, const Hardware& gpu) {
  return Planner(pass, gpu).is_whole();
}

}  // namespace gridlerp::cuda::own
