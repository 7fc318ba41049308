// Fetches points from one texture. A point belongs to the tile that holds its cell.
#include "base/route.hpp"
#include "cuda/points/blocks.cuh"
#include "cuda/texture/tiles.hpp"
#include "points/texture_pass.hpp"

namespace gridlerp::cuda {
namespace {

namespace tuned = tuning::fetch;
using texture::parts;

template <int Rank>
__device__ __forceinline__ bool belongs(const texture::Point& point, const TextureTile& tile) {
  static_assert(parts == 1 << 8);
  bool is_own = true;
#pragma unroll
  for (int axis = 3 - Rank; axis < 3; ++axis) {
    const Index cell = point.places[axis] >> 8;
    is_own &= cell >= tile.cells[axis].begin && cell < tile.cells[axis].end;
  }
  return is_own;
}

/// A thread reads several lines at one point.
__global__ void __launch_bounds__(PointBlocks::threads)
    fetch_lines_kernel(const GRIDLERP_GRID_CONSTANT PointPass pass, const TextureTile tile,
                       const PointBlocks bands, Index out_offset) {
  Place place = bands.first();
  if (!bands.has_this_block() || !exists(pass, place)) return;
  const Index group = pass.points[0] == 1 ? place[0] : place[0] / pass.points[0];
  place[0] -= group * pass.points[0];
  const texture::Point point = texture_point<1>(pass, place);
  if (!belongs<1>(point, tile)) return;
  const int first = static_cast<int>(group) * tuned::lines;
  const int count = static_cast<int>(tile.channels.end - tile.channels.begin) - first;
  const Index step = pass.channels.innermost().out_stride;
  char* const out = pass.out + out_offset + first * step + pass.out_offset(place);
  const auto fetch = [&](texture::Format format, int line) {
    return texture::fetch(tile.object, format, 1, point, tile.origin, first + line);
  };
  const bool is_plain =
      pass.out_type == DType::float32 && !point.is_fill && !point.is_padded && !point.has_no_value;
  if (is_plain && count >= tuned::lines) {
    float values[tuned::lines];
    const auto fetch_as = [&](texture::Format format) {
#pragma unroll
      for (int k = 0; k < tuned::lines; ++k) values[k] = fetch(format, k);
    };
    pass.in_type == DType::uint16 ? fetch_as(texture::Format::uint16)
                                  : fetch_as(texture_format(pass.in_type));
#pragma unroll
    for (int k = 0; k < tuned::lines; ++k) store(out + k * step, values[k] + 0.0F);
    return;
  }
#pragma unroll 1
  for (int k = 0; k < min(count, tuned::lines); ++k) {
    write_fetched(pass, point, fetch(texture_format(pass.in_type), k), out + k * step);
  }
}

/// What lets most points do without `texture::Point`, in `parts` by z, y and x.
struct Shortcuts {
  bool has_plain_floats;
  /// A point between these, both included, is the tile's own and away from every edge.
  int inside[3][2] = {};
  /// One that is not between these is the fill value.
  int near[3][2] = {};

  Shortcuts(const PointPass& pass, const TextureTile& tile)
      : has_plain_floats(pass.has_plain_floats()) {
    // A stored coordinate could be NaN along another axis, which comes before any fill.
    const bool is_mapped = !pass.positions.has_rows();
    for (int row = 3 - pass.rank; row < 3; ++row) {
      const LatticeAxis& axis = pass.lattice.axes[row + pass.rank - 3];
      const auto in_parts = [](Index sample) {
        return static_cast<int>(std::min<Index>(sample * parts, std::numeric_limits<int>::max()));
      };
      inside[row][0] = std::max(in_parts(tile.cells[row].begin), 1);
      inside[row][1] = in_parts(std::min(tile.cells[row].end, axis.length - 1)) - 1;
      const bool fills = is_mapped && axis.boundary == Boundary::fill && axis.slack < 0.5;
      near[row][0] = fills ? -parts : std::numeric_limits<int>::min();
      near[row][1] = fills ? in_parts(axis.length) : std::numeric_limits<int>::max();
    }
  }
};

template <int Rank>
__device__ __noinline__ void fetch_any_point(const PointPass& pass, const TextureTile& tile,
                                             Place place, Index out_offset) {
  const texture::Point point = texture_point<Rank>(pass, place);
  if (!belongs<Rank>(point, tile)) return;
  write_fetched(pass, point,
                texture::fetch(tile.object, texture_format(pass.in_type), Rank, point, tile.origin),
                pass.out + out_offset + pass.out_offset(place));
}

/// Rounds each of a thread's points to `parts`. A NaN is at 0.
template <int Rank, class InParts>
__device__ __forceinline__ void find_places(const PointPass& pass, const PointBlocks& bands,
                                            int (&places)[tuned::points][3], InParts in_parts) {
#pragma unroll
  for (int k = 0; k < tuned::points; ++k) {
    const Place place = bands.after(bands.first(), k);
    // With no branch around them, the loads are all in flight together.
    const Place held{place[0], min(place[1], pass.points[1] - 1),
                     min(place[2], pass.points[2] - 1)};
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) places[k][axis + 3 - Rank] = in_parts(axis, held);
  }
}

template <int Rank>
__global__ void __launch_bounds__(PointBlocks::threads, tuned::blocks)
    fetch_points_kernel(const GRIDLERP_GRID_CONSTANT PointPass pass,
                        const GRIDLERP_GRID_CONSTANT TextureTile tile, const PointBlocks bands,
                        const Shortcuts shortcuts, Index out_offset) {
  if (!bands.has_this_block()) return;
  const Positions& from = pass.positions;
  const auto rounded = [](double position) {
    return isnan(position) ? 0 : __double2int_rd(kernels::fused(position, double{parts}, 0.5));
  };
  int places[tuned::points][3] = {};
  if (shortcuts.has_plain_floats) {
    find_places<Rank>(pass, bands, places, [&](int axis, const Place& place) {
      const char* const element = from.rows[axis].at(place);
      return __float2int_rd(
          __fmaf_rd(__ldcs(reinterpret_cast<const float*>(element)), parts, 0.5F));
    });
  } else if (from.kind == Positions::Kind::affine) {
    find_places<Rank>(pass, bands, places, [&](int axis, const Place& place) {
      return rounded(from.mapped_in_double(axis, place));
    });
  }
  float values[tuned::points];
  unsigned unmade = 0;
#pragma unroll
  for (int k = 0; k < tuned::points; ++k) {
    bool is_inside = true;
    bool is_near = true;
#pragma unroll
    for (int row = 3 - Rank; row < 3; ++row) {
      int& place = places[k][row];
      is_inside &= place >= shortcuts.inside[row][0] && place <= shortcuts.inside[row][1];
      is_near &= place >= shortcuts.near[row][0] && place <= shortcuts.near[row][1];
      place = is_inside ? place - static_cast<int>(tile.origin[row]) * parts : 0;
    }
    values[k] = texture::fetch(tile.object, texture_format(pass.in_type), Rank, places[k]);
    values[k] = is_near ? values[k] + 0.0F : static_cast<float>(pass.fill.value);
    if ((is_near && !is_inside) || pass.out_type != DType::float32) unmade |= 1U << k;
  }
#pragma unroll
  for (int k = 0; k < tuned::points; ++k) {
    const Place place = bands.after(bands.first(), k);
    if ((unmade >> k & 1U) == 0 && exists(pass, place))
      store(pass.out + out_offset + pass.out_offset(place), values[k]);
  }
  for (; unmade != 0; unmade &= unmade - 1) {
    const Place place = bands.after(bands.first(), __ffs(unmade) - 1);
    if (exists(pass, place)) fetch_any_point<Rank>(pass, tile, place, out_offset);
  }
}

}  // namespace

void TextureTiles::run(const PointPass& pass, Stream stream) const {
  const DeviceScope scope(device);
  RouteLogs::note(pass.rank == 1 ? "cuda/texture/lines" : "cuda/texture/points");
  for (const TextureTile& tile : tiles) {
    const Index out_offset = pass.channels.offsets(tile.channels.begin).out;
    const PointBlocks bands(pass.points, tuned::patch_shift, pass.rank == 1 ? 1 : tuned::points,
                            divide_up(tile.channels.size(), tuned::lines));
    if (pass.rank == 1) {
      launch(listed<fetch_lines_kernel, Engine::texture>(), bands.grid(), PointBlocks::threads, 0,
             stream, pass, tile, bands, out_offset);
      continue;
    }
    launch(pass.rank == 2 ? listed<fetch_points_kernel<2>, Engine::texture>()
                          : listed<fetch_points_kernel<3>, Engine::texture>(),
           bands.grid(), PointBlocks::threads, 0, stream, pass, tile, bands, {pass, tile},
           out_offset);
  }
}

}  // namespace gridlerp::cuda
