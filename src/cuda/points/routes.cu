// Chooses the kernel for points.
#include <utility>

#include "base/route.hpp"
#include "cuda/cuda_backend.hpp"
#include "cuda/points/box.cuh"
#include "cuda/points/tile_plan.cuh"
#include "cuda/points/tiling.hpp"
#include "points/cell_layout.hpp"
#include "points/matrix.hpp"
#include "points/votes.hpp"

namespace gridlerp::cuda {
namespace {

namespace tuned = tuning::points;

__global__ void cell_kernel(const GRIDLERP_GRID_CONSTANT Lattice<max_point_rank> lattice, int rank,
                            Index count, float* cells) {
  const Index index = block_down() * tuned::threads + threadIdx.x;
  if (index < count) write_cell(lattice, rank, index, cells);
}

__global__ void map_kernel(const GRIDLERP_GRID_CONSTANT MatrixForm form, const char* matrices,
                           const char* offsets, Items items, PointMap* maps) {
  const Index item = Index{blockIdx.x} * warp + threadIdx.x;
  if (item < items.count)
    maps[item] =
        form.map(matrices + item * items.row_strides[0], offsets + item * items.row_strides[1]);
}

/// Whether it blends small integers with moderate weights, to their own type or to float.
bool blends_small_ints(const PointPass& pass) {
  const double a = std::fabs(pass.lattice.values.a);
  const bool is_moderate = pass.basis.taps == 2 || a == 0 || a >= 0x1p-10;
  return pass.basis.is_polynomial && !pass.basis.picks && is_moderate && is_integer(pass.in_type) &&
         pass.in_type != DType::int8 &&
         (pass.out_type == pass.in_type || pass.out_type == DType::float32);
}

bool has_pixels(const PointPass& pass) {
  const Dim channel = pass.channels.innermost();
  return pass.rank == 2 && blends_small_ints(pass) && pass.in_type == DType::uint8 &&
         (channel.extent == 3 || channel.extent == 4) && channel.in_stride == 1 &&
         channel.out_stride == size_of(pass.out_type) &&
         pass.lattice.axes[1].stride == channel.extent;
}

/// Whether any kernel but the general one can take it. They count channels in ints.
bool suits_loop(const PointPass& pass) {
  if (pass.basis.votes) return pass.rank <= 3 && suits_loop(for_windows(pass));
  // A sample that keeps its type cannot become a mark, and tiles check those that are sums.
  const auto picks_alone = [](PointPass own) {
    own.nodata.can_collide = false;
    return own.suits_polynomial();
  };
  const bool has_windows =
      pass.basis.has_radius
          ? pass.suits_lanczos() && (pass.sums_in_double ? pass.basis.taps == 6
                                     : pass.has_slopes() ? pass.lattice.values.radius == 3
                                                         : !pass.basis.is_prefiltered)
          : pass.suits_polynomial() || (pass.in_type == pass.out_type && picks_alone(pass));
  // A double cannot tell a 64-bit integer from its neighbours.
  const bool hides_marks = pass.moves_bits && pass.nodata.occurs && is_integer(pass.in_type) &&
                           size_of(pass.in_type) == 8;
  return has_windows && !pass.is_widened && !hides_marks &&
         (pass.rank <= 3 || (pass.basis.is_polynomial && pass.basis.taps <= 4)) &&
         pass.channels_an_item * pass.items.count < 1 << 30;
}

/// Whether each point outside is a sum of its own, which only the tiles are quick at.
bool extends_by_sums(const PointPass& pass) {
  return std::any_of(pass.lattice.axes, pass.lattice.axes + pass.rank,
                     [&](const LatticeAxis& along) {
                       return along.boundary == Boundary::extrapolate ||
                              points::Run(along, pass.basis.is_prefiltered).margin != 0;
                     });
}

From source_of(const PointPass& pass) {
  const Positions& from = pass.positions;
  const Index* const item_strides = pass.items.row_strides;
  if (pass.has_plain_floats() &&
      std::count(item_strides, item_strides + pass.rank, item_strides[0]) == pass.rank)
    return From::floats;
  if (pass.rank == 1) return From::elsewhere;
  if (from.kind == Positions::Kind::fixed_affine) return From::map;
  // The rest count from the origin of the only launch, and step down its rows.
  const bool is_listed = from.kind == Positions::Kind::listed;
  const auto are_zero = [](const auto& numbers) {
    return std::ranges::count(numbers, 0) == std::ssize(numbers);
  };
  const bool is_whole = std::ranges::max(pass.points) < 1 << 16 &&
                        (is_listed ? are_zero(from.form->corner) && are_zero(from.form->shift)
                                   : are_zero(from.corner) && are_zero(from.shift));
  if (!is_whole || (!is_listed && from.kind != Positions::Kind::projective)) return From::elsewhere;
  if (is_listed && !from.form->is_projective) return From::listed_maps;
  const bool is_plane =
      pass.rank == 2 && pass.points[0] == 1 && pass.points[1] > 16 && pass.points[2] > 16;
  return is_plane ? From::homography : From::elsewhere;
}

/// Whether planes of floats share their positions, which tiles then find once for several.
bool has_plain_turns(const PointPass& pass) {
  return pass.channels.innermost().extent >= tuned::fewest_turns &&
         pass.basis.method == Method::linear && pass.rank == 2 && pass.in_type == DType::float32 &&
         pass.out_type == DType::float32;
}

struct Job {
  const PointPass& pass;
  const Hardware& gpu;
  Stream stream;
  bool has_loop = suits_loop(pass);
  bool is_polynomial = has_loop && pass.basis.is_polynomial;
  bool is_fitted = has_loop && pass.basis.has_radius && !pass.sums_in_double && !pass.has_slopes();
  bool has_many_taps = has_loop && !is_fitted && pass.basis.taps > (pass.rank <= 3 ? 4 : 2);
  bool is_in_quads = is_polynomial && !has_many_taps && has_quads(pass);
  /// Whether the kernels for one source of positions may take it.
  bool is_usual =
      has_loop && !has_many_taps && !pass.basis.varies() && pass.rank <= 3 && !pass.has_slopes() &&
      !pass.sums_in_double && !pass.nodata.is_given && !extends_by_sums(pass) &&
      pass.channels.count <= 2 &&
      (has_pixels(pass) || (interleaved_axis(pass) < 0 && !is_in_quads && pass.fill_count == 0));
  From from = is_usual ? source_of(pass) : From::elsewhere;
  bool is_plain = from == From::floats;
  bool is_mapped = from >= From::map;

  /// For the kernels that stage a box only if one pays.
  PointTiling tiling() const {
    PointTiling tiled = tile_points(pass, is_mapped);
    tiled.has_first_try &= !pass.basis.picks;
    plan_box(pass, is_mapped, gpu, tiled);
    return share_channels(tiled);
  }

  PointTiling share_channels(PointTiling tiled) const {
    const Index spread =
        tiled.channels.extent * tiled.blocks(pass) / (tuning::fewest_blocks * gpu.multiprocessors);
    if (tiled.box_floats == 0)
      tiled.channels_a_block = static_cast<int>(std::clamp<Index>(spread, 1, tuned::channels));
    return tiled;
  }

  bool launch(PointKernel kernel, const PointTiling& tiled) const {
    launch_all(kernel, pass, tiled, stream);
    return true;
  }

  bool launch(TileKernel kernel, bool in_quads = false) const {
    TilePlan(pass, in_quads, gpu).launch_all(kernel, pass, stream);
    return true;
  }

  /// Whether they sum it, where moving bits takes another kernel.
  bool sums() const { return is_polynomial && !pass.moves_bits; }
};

bool run_small_ints(const Job& job) {
  const PointPass& pass = job.pass;
  const bool is_packed = pass.lattice.axes[pass.rank - 1].stride == size_of(pass.in_type);
  const int most = pass.points[0] == 1 && !is_small(pass) && job.from == From::map
                       ? tuned::raw_plane_points
                       : usual_points(pass, true);
  // A map that shrinks needs smaller tiles for its boxes to fit.
  for (int points = most;
       points >= std::min(most, tuned::fewest_boxed_points) && (is_packed || has_pixels(pass));
       points /= 2) {
    PointTiling tiling = tile_points(pass, true, points);
    if (!plan_raw_box(pass, job.gpu, tiling)) continue;
    if (!is_packed) tiling.channels_a_block = static_cast<int>(tiling.channels.extent);
    return job.launch(small_ints_kernel(job.from, pass.rank, tiling.taps), tiling);
  }
  return false;
}

bool run_pixels(const Job& job) {
  PointTiling tiling = job.tiling();
  tiling.channels_a_block = static_cast<int>(tiling.channels.extent);
  return tiling.has_first_try && std::abs(tiling.axes[0].stride) >= 4 &&
         tiling.axes[0].last_start >= 2 && job.launch(pixel_kernel(job.from, tiling.taps), tiling);
}

bool run_lanczos_box(const Job& job) {
  const int most = usual_points(job.pass, job.is_mapped);
  for (int points = most; points >= std::min(most, tuned::fewest_boxed_points); points /= 2) {
    PointTiling tiling = tile_points(job.pass, job.is_mapped, points);
    plan_box(job.pass, job.is_mapped, job.gpu, tiling);
    if (tiling.box_floats != 0) return job.launch(lanczos_box_kernel(job.from), tiling);
  }
  return false;
}

constexpr Route<Job, bool> routes[] = {
    {"cuda/points/votes", [](const Job& job) { return job.has_loop && job.pass.basis.votes; },
     [](const Job& job) { return job.launch(votes_kernel(job.pass.rank)); }},
    {"cuda/points/small_ints",
     [](const Job& job) { return job.sums() && job.is_mapped && blends_small_ints(job.pass); },
     run_small_ints},
    {"cuda/points/nearest",
     [](const Job& job) {
       const PointPass& pass = job.pass;
       return pass.basis.picks && pass.in_type == pass.out_type && pass.rank > 1 &&
              (job.is_mapped || job.is_plain);
     },
     [](const Job& job) {
       const PointTiling tiling = tile_points(job.pass, job.is_mapped);
       return job.launch(nearest_kernel(job.from, job.pass.rank),
                         job.is_mapped ? tiling : job.share_channels(tiling));
     }},
    {"cuda/points/pixels",
     [](const Job& job) {
       return job.sums() && (job.from == From::map || job.is_plain) && has_pixels(job.pass);
     },
     run_pixels},
    {"cuda/points/affine",
     [](const Job& job) {
       return job.sums() && job.is_mapped && !has_pixels(job.pass) &&
              (job.from != From::homography || !has_plain_turns(job.pass));
     },
     [](const Job& job) {
       return job.launch(affine_kernel(job.from, job.pass.rank, job.pass.basis.taps), job.tiling());
     }},
    {"cuda/points/float_coordinates",
     [](const Job& job) {
       return job.sums() && job.is_plain && !has_pixels(job.pass) && !has_plain_turns(job.pass);
     },
     [](const Job& job) {
       return job.launch(float_coordinates_kernel(job.pass.rank, job.pass.basis.taps),
                         job.tiling());
     }},
    {"cuda/points/lanczos_box",
     [](const Job& job) {
       const LatticeAxis* const axes = job.pass.lattice.axes;
       return job.pass.basis.has_radius && job.pass.rank == 2 && job.pass.items.count == 1 &&
              (job.from == From::map || job.is_plain) && axes[0].boundary != Boundary::periodic &&
              axes[1].boundary != Boundary::periodic;
     },
     run_lanczos_box},
    {"cuda/points/lanczos", [](const Job& job) { return job.is_fitted; },
     [](const Job& job) { return job.launch(lanczos_kernel(job.pass.rank)); }},
    {"cuda/points/quads", [](const Job& job) { return job.is_in_quads; },
     [](const Job& job) {
       return job.launch(quads_kernel(job.pass.rank, job.pass.basis.taps), true);
     }},
    {"cuda/points/many_taps", [](const Job& job) { return job.has_many_taps; },
     [](const Job& job) {
       return job.launch(
           many_taps_kernel(job.pass.rank, job.pass.has_slopes(), job.pass.sums_in_double));
     }},
    {"cuda/points/slopes",
     [](const Job& job) { return job.is_polynomial && job.pass.has_slopes(); },
     [](const Job& job) {
       return job.launch(
           slopes_kernel(job.pass.rank, job.pass.basis.taps, job.pass.sums_in_double));
     }},
    {"cuda/points/values",
     [](const Job& job) { return job.is_polynomial && !job.pass.has_slopes(); },
     [](const Job& job) {
       return job.launch(
           values_kernel(job.pass.rank, job.pass.basis.taps, job.pass.sums_in_double));
     }},
    {"cuda/points/widened", [](const Job& job) { return job.pass.is_widened; },
     [](const Job& job) {
       run_widened(job.pass, job.stream);
       return true;
     }},
    {"cuda/points/general", [](const Job& job) { return !job.pass.is_widened; },
     [](const Job& job) {
       run_general(job.pass, job.stream);
       return true;
     }},
};

/// The point loops take the last two axes of channels, or three if one of those is interleaved.
void for_each_run_of_channels(const PointPass& pass,
                              const std::function<void(const PointPass&)>& run) {
  const int first = pass.channels.count -
                    (interleaved_axis(pass) >= std::max(pass.channels.count - 3, 0) ? 3 : 2);
  if (first <= 0) return run(pass);
  PointPass outer = pass;
  PointPass inner = pass;
  inner.channels = {};
  for (int axis = first; axis < pass.channels.count; ++axis) {
    inner.channels.add(std::exchange(outer.channels.dim[axis], {}));
    inner.sample_strides[axis - first] = pass.sample_strides[axis];
  }
  inner.channels_an_item = inner.channels.elements();
  for (Index number = 0; number < outer.channels.elements(); ++number) {
    inner.in = pass.in + outer.channels.offsets(number).in;
    inner.out = pass.out + outer.channels.offsets(number).out;
    inner.lattice.values.samples =
        static_cast<const char*>(pass.lattice.values.samples) + outer.sample_offset(number);
    run(inner);
  }
}

}  // namespace

void CudaBackend::run(const PointPass& pass, Stream stream) const {
  const DeviceScope scope(device_);
  if (pass.positions.kind == Positions::Kind::listed && pass.positions.maps == nullptr) {
    const std::shared_ptr<void> maps = scratch(pass.items.count * Index{sizeof(PointMap)}, stream);
    PointPass mapped = pass;
    mapped.positions.maps = static_cast<PointMap*>(maps.get());
    launch(listed<map_kernel, Engine::points>(), divide_up(pass.items.count, warp), warp, 0, stream,
           *pass.positions.form, pass.positions.rows[0].first, pass.positions.rows[1].first,
           pass.items, static_cast<PointMap*>(maps.get()));
    return this->run(mapped, stream);
  }
  const auto run = [&](const PointPass& part) {
    RouteLogs::note(route_for(routes, Job{part, gpu_, stream}).first);
  };
  suits_loop(pass) ? for_each_run_of_channels(pass, run) : run(pass);
}

void CudaBackend::prepare_points(Method method) const {
  load_kernels(method == Method::texture ? Engine::texture : Engine::points, device_);
}

Index CudaBackend::room_for_cells(Index /*data_bytes*/) const {
  return free_bytes() / 2;
}

void CudaBackend::lay_out_cells(const Lattice<max_point_rank>& lattice, int rank, Index count,
                                float* cells, Stream stream) const {
  const DeviceScope scope(device_);
  launch(listed<cell_kernel, Engine::points>(), folded_grid(1, divide_up(count, tuned::threads)),
         tuned::threads, 0, stream, lattice, rank, count, cells);
}

}  // namespace gridlerp::cuda
