// Lines that are read at coordinates of their own, with no table.
#pragma once

#include "axis/fused_steps.hpp"
#include "gridlerp/math/hermite.hpp"
#include "lines/nodes.hpp"
#include "points/positions.hpp"

namespace gridlerp {
namespace lines {

/// The real elements of one array along its lines.
struct Elements {
  DType dtype = DType::float32;
  bool byte_swapped = false;
  /// In bytes.
  Index stride = 0;

  template <class Key>
  GRIDLERP_HD_COLD Key key(const char* line, Index index, std::uint64_t bias = 0) const {
    Key found = 0;
    visit_keyed<Key>(dtype, [&]<class T>(T /*number*/) {
      found = key_of<Key>(load<T>(line + index * stride, byte_swapped), bias);
    });
    return found;
  }
};

/// The same for samples, which may have to be decoded.
struct Samples : Elements {
  Decoder decoder{{}, DType::float32};

  Samples() = default;
  /// Moves `first` to the channel that `raw` reads, unless that is packed.
  Samples(const ConstView& data, int axis, RawFormat raw, const char*& first);

  /// Calls `use` with a value of the type to decode, which for a word has no sign.
#if defined(__CUDACC__)
#pragma nv_exec_check_disable
#endif
  template <class Work, class Use>
  GRIDLERP_HD void visit(Use use) const {
    const DType word = dtype == DType::int8    ? DType::uint8
                       : dtype == DType::int16 ? DType::uint16
                       : dtype == DType::int32 ? DType::uint32
                                               : dtype;
    visit_served_by<Work>(word, [&]<class In>(In in) {
      if constexpr (!std::is_integral_v<In> || std::is_unsigned_v<In> || sizeof(In) == 8) use(in);
    });
  }

  template <class Work>
  GRIDLERP_HD Work read(const char* line, Index index) const {
    Work value = 0;
    visit<Work>([&]<class In>(In /*in*/) {
      value =
          decoder.read<Work, In>(line, index * decoder.step + decoder.offset, stride, byte_swapped);
    });
    return value;
  }
};

/// What is done with each line.
enum class Task {
  /// Reads it at the positions in `at`.
  read_maps,
  /// Reads it at the points in `at`, among its `nodes`.
  read_nodes,
  /// Gives the positions of those points, and reads no samples.
  locate,
  /// Takes its means over the cells between the `nodes` to those between the `at`.
  rebin,
  /// Adds up one more level of `masses`.
  gather_masses,
  /// Sets its `node_faults` if its nodes neither rise nor fall.
  check_order,
  /// Stores the slopes of its spline.
  solve,
};

/// Where the operands of one line start, or how far that moves along an axis: bytes in the four
/// arrays, and numbers among the lines of the data, of the points and of the nodes.
struct LineOffsets {
  Index in = 0;
  Index out = 0;
  Index at = 0;
  Index nodes = 0;
  Index number = 0;
  Index at_number = 0;
  Index node_number = 0;

  GRIDLERP_HD LineOffsets moved(const LineOffsets& step, Index count) const {
    return {in + count * step.in,
            out + count * step.out,
            at + count * step.at,
            nodes + count * step.nodes,
            number + count * step.number,
            at_number + count * step.at_number,
            node_number + count * step.node_number};
  }
  bool operator==(const LineOffsets&) const = default;
};

struct LineAxis {
  Index extent = 1;
  LineOffsets step;
};

/// A table of the fused steps, in the type of the sums.
struct StepRows {
  /// Null where there is no such step.
  const void* values = nullptr;
  /// From one map's row to the next.
  Index step = 0;

  template <class Work>
  GRIDLERP_HD const Work* of(Index map) const {
    return static_cast<const Work*>(values) + map * step;
  }
};

/// What a stretch of cells holds: the integral of the valid samples, and the widths of the valid
/// and of the missing ones.
struct Mass {
  /// The cells in a mass of the first level, and the masses in one of the next.
  static constexpr int shift = 4;

  double integral = 0;
  double valid = 0;
  double missing = 0;
};

/// Output j is read at (j * step + start) / unit - shift, counting j from `first`, plus any
/// position in `at`. With no unit, it is just the latter.
struct Count {
  double step = 0;
  double start = 0;
  double unit = 0;
  double first = 0;
  double shift = 0;

  template <class Number>
  GRIDLERP_HD double at(Number output) const {
    return kernels::fused(first + static_cast<double>(output), step, start) / unit - shift;
  }
};

/// For lines that are read as cubic Hermite pieces, and not by weights.
struct Curve {
  /// Its method is `linear` for any others.
  hermite::Recipe recipe;
  bool is_not_a_knot = false;
  /// Where the samples lie, if the maps are in a grid's units.
  LatticeAxis axis;
  Count count;
  /// A spline's, in the type of the sums, with the steps from line to line and along one.
  void* slopes = nullptr;
  Index slope_line_step = 0;
  Index slope_step = 1;

  /// Whether the maps are not the positions themselves.
  GRIDLERP_HD bool moves_maps() const { return axis.scale != 0 || count.unit != 0; }
};

/// Whether maps are read as such pieces with these options. Among nodes, any wide method is.
bool is_curved(const Options& options);
/// Refuses a line that is too short for them.
void check_curve_length(const Options& options, Index length);

/// The arrays of a pass. Each of `at` and `nodes` is flat, or broadcasts against the data.
struct LineArrays {
  ConstView in;
  View out;
  int axis = 0;
  ConstView at;
  std::optional<ConstView> nodes{};
  /// If `at` is a row for each map in turn: the map of the first line.
  std::optional<Index> first_map{};
  /// Whether the maps are known not to stray outside the line.
  bool is_checked = false;
};

}  // namespace lines

struct LinePass {
  using Line = lines::LineOffsets;

  lines::Task task = lines::Task::read_maps;
  bool sums_in_double = false;
  /// Whether only the general path will do.
  bool is_exotic = false;
  lines::Rule rule;
  lines::Placing placing;
  lines::Curve curve;

  const char* in = nullptr;
  char* out = nullptr;
  const char* at = nullptr;
  const char* nodes = nullptr;
  lines::Samples samples;
  lines::Elements results;
  lines::Elements points;
  lines::Elements node_elements;
  /// In a line. `outputs` are followed by zeros up to `padded`.
  Index node_count = 0;
  Index outputs = 0;
  Index padded = 0;

  /// Line r takes map (first_map + r) mod `maps`, which lies that many `map_stride` into `at`.
  Index maps = 1;
  Index first_map = 0;
  Index map_stride = 0;
  lines::StepRows background;
  lines::StepRows factors;
  /// 2 if the factors, and so the outputs, are complex.
  int factor_parts = 1;

  Fill fill;
  /// As in `Operands`.
  bool moves_bits = false;
  /// A sample that is picked from here on may have lost bits on its way into a sum.
  double lossy_pick = NAN;
  Nodata nodata;
  /// Which part of complex data this is.
  int part = 0;
  /// The samples that are marks, unless it takes `nodata.in_samples` to tell.
  Interval marks;
  bool has_plain_marks = true;
  /// The sums that could be rounded to a mark, and one that is.
  Interval colliding;
  double missing = 0;
  double min_valid = 0;

  /// A byte for each line of nodes or points that is set if they are out of order. Unless the
  /// nodes `are_checked`, the back end sees to that.
  char* node_faults = nullptr;
  const char* at_faults = nullptr;
  bool are_checked = false;
  /// For each line, `mass_count` masses: `mass_levels` levels, the finest first.
  lines::Mass* masses = nullptr;
  Index mass_count = 0;
  int mass_levels = 0;
  /// On the host: set if the rule is strict and a position breaks it.
  bool* has_strayed = nullptr;

  /// The other axes, outermost first. There is at least one.
  int rank = 1;
  lines::LineAxis axes[max_rank];

  /// The pass for the real parts, and for the imaginary ones too if they are read alike.
  LinePass(lines::Task job, const lines::LineArrays& arrays, const Options& options,
           const StepTables* steps = nullptr);
  /// A pass that checks the order of each line of `checked`, which is flat or runs along `axis`.
  LinePass(const ConstView& checked, int axis, const lines::Placing& how);

  /// The pass for the imaginary parts, if they need one.
  std::optional<LinePass> imaginary(const Options& options, DType out_type) const;
  /// The pass that checks the order of this one's nodes.
  LinePass order_check(char* faults) const;
  /// The same pass with room for a spline's slopes at `memory`, which takes `slope_bytes`.
  LinePass with_slopes(void* memory) const;
  Index slope_bytes() const { return line_count() * rule.length * (sums_in_double ? 8 : 4); }
  GRIDLERP_HD bool is_curved() const { return curve.recipe.method != Method::linear; }
  GRIDLERP_HD bool solves() const { return curve.recipe.method == Method::spline; }
  bool suits_tiles() const { return !is_exotic && node_count != 1; }
  Index node_lines() const;
  Index line_count() const;

  /// Line `flat`, in C order over the first `count` axes.
  GRIDLERP_HD Line line_at(Index flat, int count) const {
    Line line;
    GRIDLERP_NO_UNROLL
    for (int axis = count - 1; axis > 0; --axis) {
      const Index outer = flat / axes[axis].extent;
      line = line.moved(axes[axis].step, flat - outer * axes[axis].extent);
      flat = outer;
    }
    return line.moved(axes[0].step, flat);
  }
  GRIDLERP_HD Line line_at(Index flat) const { return line_at(flat, rank); }

  GRIDLERP_HD Index map_of(const Line& line) const {
    return maps == 1 ? 0 : boundaries::wrap(first_map + line.number, maps);
  }
  GRIDLERP_HD const char* points_of(const Line& line) const {
    return at + line.at + map_of(line) * map_stride;
  }

  /// For a curve: that of an output of a map, whose own element is at `element` if it has any.
  GRIDLERP_HD double position(const char* element, Index output) const {
    const double counted = curve.count.unit == 0 ? 0 : curve.count.at(output);
    if (at == nullptr) return counted;
    const CoordinateRow row{element, {}, points.dtype, points.byte_swapped};
    return curve.axis.position_of(row.read({}, 0)) + counted;
  }

  /// For a curve: the first and the last node whose pieces need only the samples from `begin` up to
  /// `end`. The last of a period's nodes may stand for the first.
  GRIDLERP_HD std::array<int, 2> nodes_within(int begin, int end) const {
    const int last = end < rule.length ? end - 3 : end - (placing.period == 0 ? 1 : 2);
    return {begin == 0 ? 0 : begin + 2, last};
  }

  GRIDLERP_HD void note_stray() const {
#if !defined(__CUDA_ARCH__)
    if (has_strayed != nullptr) __atomic_store_n(has_strayed, true, __ATOMIC_RELAXED);
#endif
  }

  template <class Key>
  GRIDLERP_HD Key node(const Line& line, Index index) const {
    return node_elements.key<Key>(nodes + line.nodes, index, placing.bias);
  }

  /// The same, with no call for the usual types.
  template <class Key>
  GRIDLERP_HD Key quick_node(const Line& line, Index index) const {
    if constexpr (!std::is_integral_v<Key>) {
      const char* const from = nodes + line.nodes + index * node_elements.stride;
      const bool is_native = !node_elements.byte_swapped;
      if (node_elements.dtype == DType::float32 && is_native) return load<float>(from);
      if (node_elements.dtype == DType::float64 && is_native) return load<double>(from);
    }
    return node<Key>(line, index);
  }

  template <class Key>
  GRIDLERP_HD_COLD lines::Ends<Key> unchecked_ends_of(const Line& line) const {
    return {node<Key>(line, 0), node<Key>(line, node_count - 1), node_count, placing};
  }

  template <class Key>
  GRIDLERP_HD lines::Ends<Key> ends_of(const Line& line) const {
    lines::Ends<Key> ends = unchecked_ends_of<Key>(line);
    ends.is_valid = ends.is_valid && (node_faults == nullptr || node_faults[line.node_number] == 0);
    return ends;
  }

  /// The last of the cells that does not lie wholly beyond `point`, or else the first.
  template <class Key>
  GRIDLERP_HD_COLD Index search(const Line& line, Key point, bool falls) const {
    Index cell = 0;
    lines::visit_keyed<Key>(node_elements.dtype, [&]<class T>(T /*number*/) {
      GRIDLERP_NO_UNROLL
      for (Index left = node_count - 1; left > 1; left -= left / 2) {
        const T stored = load<T>(nodes + line.nodes + (cell + left / 2) * node_elements.stride,
                                 node_elements.byte_swapped);
        const bool goes_on =
            lines::is_passed(lines::key_of<Key>(stored, placing.bias), point, falls);
        cell += goes_on ? left / 2 : 0;
      }
    });
    return cell;
  }

  template <class Work>
  GRIDLERP_HD bool may_collide(Work sum) const {
    return sum >= static_cast<Work>(colliding.lowest) &&
           sum <= static_cast<Work>(colliding.highest);
  }

  /// As it is summed. It is NaN if it is missing.
  template <class Work>
  GRIDLERP_HD_COLD Work sample(const Line& line, Index index) const {
    const Work value = samples.read<Work>(in + line.in, index);
    if (background.values != nullptr) return value - background.of<Work>(map_of(line))[index];
    if (!nodata.is_given) return value;
    const char* const element = in + line.in + index * samples.stride;
    const bool is_missing = has_plain_marks
                                ? marks.may_hold(value)
                                : nodata.in_samples.is_at(element - part * size_of(samples.dtype),
                                                          samples.byte_swapped);
    return is_missing ? static_cast<Work>(not_a_number()) : value;
  }

  /// The same, with no call for samples of the sums' type.
  template <class Work>
  GRIDLERP_HD Work quick_sample(const Line& line, Index index) const {
    if (samples.dtype != dtype_of<Work>() || samples.byte_swapped || !has_plain_marks ||
        background.values != nullptr)
      return sample<Work>(line, index);
    const Work value = load<Work>(in + line.in + index * samples.stride);
    return marks.may_hold(value) ? static_cast<Work>(not_a_number()) : value;
  }

 private:
  void add_axis(const lines::LineAxis& axis);
  void simplify();
  void settle_results(const Options& options, DType in_type, DType out_type);

  bool has_second_part_ = false;
};

namespace lines {

/// Calls `use` with a value of the type that `pass` sums in, and one of its keys. The keys of maps
/// are their positions.
template <class Use>
void visit_types(const LinePass& pass, Use use) {
  const auto with_keys = [&](auto sum) {
    if (pass.placing.keys == Keys::whole) return use(sum, std::int64_t{});
    if constexpr (sizeof sum == sizeof(float)) {
      if (pass.placing.keys == Keys::single) return use(sum, float{});
    }
    use(sum, double{});
  };
  pass.sums_in_double ? with_keys(double{}) : with_keys(float{});
}

}  // namespace lines

/// Adds up lines, in double: each run of `block` in turn, in C order, gives one line of `out`.
struct SumPass {
  static constexpr Index block = 64;

  const char* in = nullptr;
  lines::Samples samples;
  Dims axes;
  Index line_count = 0;
  Index length = 0;
  /// Dense, and in float or double.
  char* out = nullptr;
  bool out_in_double = true;
  double divisor = 1;

  GRIDLERP_HD void store_sum(Index line, Index sample, double sum) const {
    const Index place = line * length + sample;
    out_in_double ? store(out + place * sizeof(double), sum / divisor)
                  : store(out + place * sizeof(float), static_cast<float>(sum / divisor));
  }
};

}  // namespace gridlerp
