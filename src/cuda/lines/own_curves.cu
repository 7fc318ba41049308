// Reads lines as cubic Hermite pieces. A block adds the widths of the cells and the slopes at the
// nodes to the tile that it has staged, so that an output reads only its own cell.
#include "cuda/lines/own_results.cuh"
#include "lines/curves.hpp"

namespace gridlerp::cuda::own {
namespace {

template <class Work, class Key, int Together>
class CurveBlock : public WrittenTile<Work, Key, 2, 2> {
  using Base = WrittenTile<Work, Key, 2, 2>;

 public:
  using Base::Base;

  __device__ __forceinline__ void run() {
    if (groups_ <= 0) return;
    describe_groups();
    __syncthreads();
    if (!tiles_.is_whole && tiles_.capacity != 0) {
      find_stretch([&](const lines::LineOffsets& line, Index output) {
        const auto place = Any::place(pass_, line, output);
        const bool reads = place.kind == Any::Kind::curve || place.kind == Any::Kind::level;
        return lines::Spot<Work, Index>{
            reads ? hermite::folded(place.cell, pass_.rule.length, pass_.rule.boundary)
                  : lines::Spot<Work, Index>::none};
      });
    }
    if (staged_ != 0) stage_curves();
    const std::uint64_t hard = make_outputs();
    if (tiles_.padding != 0) pad();
    for_each_hard(hard, [&](int number, int output, int owner) {
      const lines::LineOffsets first = line_of(number);
      const auto place = Any::place(pass_, first, first_output() + output);
#pragma unroll 1
      for (int member = tiles_.member_lanes.of(owner); member < members_;
           member += tiles_.member_lanes.count) {
        const lines::LineOffsets line = first.moved(member_step(), member);
        Any::write(pass_, line, first_output() + output, place, {pass_, line});
      }
    });
  }

 private:
  using Base::pass_, Base::tiles_, Base::thread_, Base::groups_, Base::members_, Base::outputs_,
      Base::begin_, Base::staged_, Base::has_nodes, Base::first_output, Base::group_at,
      Base::value_at, Base::node_at, Base::member_step, Base::line_of, Base::describe_groups,
      Base::find_stretch, Base::load_keys, Base::stage, Base::place, Base::store_all, Base::pad,
      Base::for_each_hard;
  using typename Base::Spot;
  using Any = lines::AnyCurve<Work, std::conditional_t<std::is_integral_v<Key>, Key, double>>;

  /// `Spacing::length`, once the cells have been measured.
  __device__ __forceinline__ int& length_of(int number) const {
    return group_at(tiles_.densities.row_step == 0 ? 0 : number).length;
  }

  /// Calls `use(row, number, member)` for a thread's rows of samples.
  template <class Use>
  __device__ __forceinline__ void for_each_row(Use use) const {
    const Lanes& across = tiles_.slopes.across;
#pragma unroll 1
    for (int row = across.of(thread_); row < groups_ * tiles_.members; row += across.count) {
      const int number = tiles_.members == 1 ? row : row / tiles_.members;
      const int member = row - number * tiles_.members;
      if (member < members_) use(row, number, member);
    }
  }

  __device__ __forceinline__ void stage_curves() const {
    if (pass_.solves()) {
      for_each_row([&](int row, int number, int member) {
        const lines::SolvedLine<Work> solved(pass_, line_of(number).moved(member_step(), member));
        this->template copy_row<Work>(tiles_.slopes, row,
                                      reinterpret_cast<const char*>(solved.first),
                                      solved.step * Index{sizeof(Work)});
      });
    }
    stage();
    measure_cells();
    __syncthreads();
    const Method method = pass_.curve.recipe.method;
    if (method == Method::pchip) find_slopes<Method::pchip>();
    if (method == Method::makima) find_slopes<Method::makima>();
    if constexpr (has_nodes) {
      if (method == Method::cubic) find_slopes<Method::cubic>();
    }
    __syncthreads();
  }

  __device__ __forceinline__ void measure_cells() const {
    const Rows& rows = tiles_.densities;
#pragma unroll 1
    for (int row = rows.across.of(thread_); row < (rows.row_step == 0 ? 1 : groups_);
         row += rows.across.count) {
      const auto fill = [&](Index length, auto density) {
        if (rows.along.of(thread_) == 0) length_of(row) = static_cast<int>(length);
#pragma unroll 2
        for (int at = rows.along.of(thread_); at < staged_; at += rows.along.count)
          value_at(rows.start + row * rows.row_step + at * rows.step) = density(at);
      };
      if constexpr (has_nodes) {
        const lines::Ends<Key>& ends = group_at(row).ends;
        const lines::Spacing spacing(ends.low, ends.high, pass_.node_count, pass_.placing);
        const Rows& nodes = tiles_.nodes;
        fill(spacing.length, [&](int at) {
          const int node = nodes.start + row * nodes.row_step + at * nodes.step;
          return spacing.template density<Work>(
              at + 1 < staged_ ? lines::gap_between(node_at(node), node_at(node + nodes.step))
                               : spacing.closing);
        });
      } else {
        const LatticeAxis& axis = pass_.curve.axis;
        fill(pass_.rule.length, [&](int at) {
          return begin_ + at < axis.cells() ? hermite::density_of<Work>(axis, begin_ + at)
                                            : Work(1);
        });
      }
    }
  }

  template <Method Which>
  __device__ __forceinline__ void find_slopes() const {
    constexpr int reach = hermite::reach_of(Which);
    const Rows& rows = tiles_.slopes;
    const Rows& widths = tiles_.densities;
    const bool repeats = pass_.rule.cycle != 0;
    for_each_row([&](int row, int number, int member) {
      const int last = length_of(number) - 1;
      const auto is_inside = [&](int at) {
        return (begin_ + at >= reach) & (begin_ + at <= last - reach);
      };
      const auto slope_at = [&](int at, int before, int after) {
        Work samples[5];
        Work densities[5];
#pragma unroll
        for (int k = 0; k < 5; ++k) {
          samples[k] =
              value_at(tiles_.samples.start + row * rows.row_step + (at + k - 2) * rows.step);
          densities[k] =
              value_at(widths.start + number * widths.row_step + (at + k - 2) * widths.step);
        }
        return hermite::Node<Work>{samples + 2, densities + 2, before, after}.slope(Which);
      };
      const int start = rows.start + row * rows.row_step;
#pragma unroll 1
      for (int at = rows.along.of(thread_); at < staged_; at += rows.along.count) {
        if (is_inside(at)) {
          value_at(start + at * rows.step) = slope_at(at, 2, 2);
        } else if (!repeats) {
          value_at(start + at * rows.step) = slope_at(at, hermite::cells_within(begin_ + at),
                                                      hermite::cells_within(last - begin_ - at));
        }
      }
#pragma unroll 1
      for (int at = rows.along.of(thread_); repeats && at < staged_; at += rows.along.count) {
        if (is_inside(at)) continue;
        value_at(start + at * rows.step) =
            Any::slope(pass_, line_of(number).moved(member_step(), member), begin_ + at);
      }
    });
  }

  template <class Position>
  __device__ __forceinline__ void place_at(const Position (&positions)[Together],
                                           Spot (&spots)[Together]) const {
    bool are_inside = true;
#pragma unroll
    for (int k = 0; k < Together; ++k) {
      spots[k] =
          lines::inner_curve_spot_of<Work>(positions[k], lines::inner_end<Position>(pass_.rule));
      are_inside &= spots[k].reads();
    }
    if (are_inside) return;
#pragma unroll
    for (int k = 0; k < Together; ++k) {
      spots[k] = lines::curve_spot_of<Work>(positions[k], pass_.rule, pass_.curve.recipe.derives,
                                            static_cast<Position>(pass_.curve.axis.slack));
    }
  }

  __device__ __forceinline__ void place_batch(int number, int output, const char* at,
                                              Spot (&spots)[Together]) const {
    const int step = tiles_.output_lanes.count;
    const int left = outputs_ - output;
    if constexpr (has_nodes) {
      place(number, at, left, spots);
    } else if (pass_.placing.keys == lines::Keys::single && !pass_.curve.moves_maps()) {
      float positions[Together] = {};
      load_keys(pass_.points.dtype, at, tiles_.point_jump, step, left, positions);
      place_at(positions, spots);
    } else {
      double positions[Together] = {};
      if (pass_.curve.moves_maps()) {
#pragma unroll
        for (int k = 0; k < Together; ++k) {
          const int ahead = k * step < left ? k : 0;
          positions[k] = pass_.position(at + ahead * tiles_.point_jump,
                                        first_output() + output + ahead * step);
        }
      } else {
        load_keys(pass_.points.dtype, at, tiles_.point_jump, step, left, positions);
      }
      place_at(positions, spots);
    }
  }

  /// Returns a bit for each that is hard.
  __device__ __forceinline__ unsigned make_batch(int number, int output,
                                                 const Spot (&spots)[Together]) const {
    const Group<typename Base::Node>& group = group_at(number);
    const Rows& rows = tiles_.samples;
    const Rows& widths = tiles_.densities;
    const auto within = pass_.nodes_within(begin_, begin_ + staged_);
    const bool wraps = tiles_.is_whole && pass_.rule.boundary == Boundary::periodic;
    const int length = length_of(number);
    int member = tiles_.member_lanes.of(thread_);
    unsigned marks = 0;
    // Where each cell's two samples lie in a row.
    int firsts[Together];
    int seconds[Together];
    Work densities[Together];
#pragma unroll
    for (int k = 0; k < Together; ++k) {
      const Spot& spot = spots[k];
      const int reached = spot.cell + (spot.is_on_sample() ? 0 : 1);
      const bool is_held = wraps ? (spot.cell >= 0) & (spot.cell < length)
                                 : (spot.cell >= within[0]) & (reached <= within[1]);
      marks |= (!is_held & (spot.cell >= Spot::hard)) ? 1U << k : 0U;
      const int cell = is_held ? spot.cell - begin_ : 0;
      firsts[k] = cell * rows.step;
      seconds[k] = (wraps & (cell + 1 == length)) ? 0 : firsts[k] + rows.step;
      densities[k] = value_at(widths.start + number * widths.row_step + cell * widths.step);
    }
    hermite::Recipe how = pass_.curve.recipe;
    how.derives &= !has_nodes;
    const lines::CurveEnding<Work> ending(pass_);
    char* to = group.out + output * pass_.results.stride + member * member_step().out;
#pragma unroll 1
    for (; member < members_; member += tiles_.member_lanes.count, to += tiles_.member_jump) {
      const int row = (number * tiles_.members + member) * rows.row_step;
      const int samples = rows.start + row;
      const int slopes = tiles_.slopes.start + row;
      Work results[Together];
      const auto read_all = [&](const hermite::Recipe& known) {
#pragma unroll
        for (int k = 0; k < Together; ++k) {
          const hermite::Cell<Work> cell{
              value_at(samples + firsts[k]), value_at(samples + seconds[k]),
              value_at(slopes + firsts[k]), value_at(slopes + seconds[k]), densities[k]};
          const bool is_usual = ending.read(cell, spots[k].fraction, known, results[k]);
          if (known.has_nodata && !is_usual && spots[k].reads()) marks |= 1U << k;
          if (!spots[k].reads()) results[k] = ending.constant(spots[k].cell);
        }
      };
      // The usual outputs take none of the tests of the others.
      how.has_nodata || how.derives ? read_all(how) : read_all({.method = how.method});
      store_all(group, to, output, outputs_ - output, results);
    }
    return marks;
  }

  /// Returns a bit for each of the thread's outputs that is hard, or does not exist.
  __device__ __forceinline__ std::uint64_t make_outputs() const {
    return this->template for_each_batch<Together>([&](int number, int output, const char* at) {
      if (staged_ == 0) return (1U << Together) - 1;
      Spot spots[Together];
      place_batch(number, output, at, spots);
      return make_batch(number, output, spots);
    });
  }
};

template <class Work, class Key, int Together>
__global__ void __launch_bounds__(threads, blocks_that_fit(threads, sizeof(Work) == 4 ? 4 : 3))
    curve_kernel(const GRIDLERP_GRID_CONSTANT LinePass pass,
                 const GRIDLERP_GRID_CONSTANT Tiles tiles) {
  extern __shared__ __align__(16) char own_shared[];
  CurveBlock<Work, Key, Together>(pass, tiles, own_shared).run();
}

template <class Work, class Key, int Together>
void launch_curves(const LinePass& pass, const Hardware& gpu, bool stages, Stream stream) {
  launch_on_tiles(listed<curve_kernel<Work, Key, Together>, Engine::lines>(), pass,
                  plan_tiles(pass, gpu, Together, stages), stream);
}

}  // namespace

void read_curves(const LinePass& pass, const Hardware& gpu, bool stages, Stream stream) {
  const bool is_whole = pass.placing.keys == lines::Keys::whole;
  const auto launch_kernel =
      pass.nodes == nullptr
          ? (pass.sums_in_double ? launch_curves<double, void, 2> : launch_curves<float, void, 4>)
      : pass.sums_in_double
          ? (is_whole ? launch_curves<double, std::int64_t, 2> : launch_curves<double, double, 2>)
      : has_float_keys(pass) ? launch_curves<float, float, 4>
      : is_whole             ? launch_curves<float, std::int64_t, 2>
                             : launch_curves<float, double, 2>;
  launch_kernel(pass, gpu, stages, stream);
}

}  // namespace gridlerp::cuda::own
