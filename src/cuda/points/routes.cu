// Chooses the kernel for points.
#include <utility>

#include "base/route.hpp"
#include "cuda/cuda_backend.hpp"
#include "cuda/points/box.cuh"
#include "cuda/points/tiling.hpp"
#include "points/cell_layout.hpp"
#include "points/coast.hpp"
#include "points/matrix.hpp"

namespace gridlerp::cuda {
namespace {

namespace tuned = tuning::points;

template <int Rank>
__global__ void cell_kernel(const GRIDLERP_GRID_CONSTANT Lattice<max_point_rank> lattice,
                            Index count, float* cells) {
  const Index index = block_down() * tuned::threads + threadIdx.x;
  if (index < count) write_cell<Rank>(lattice, index, cells);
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
         pass.in_type != DType::int8 && !pass.sums_in_double && !pass.needs_checks() &&
         (pass.out_type == pass.in_type || pass.out_type == DType::float32);
}

bool has_pixels(const PointPass& pass) {
  const Dim channel = pass.channels.innermost();
  return pass.rank == 2 && blends_small_ints(pass) && pass.in_type == DType::uint8 &&
         (channel.extent == 3 || channel.extent == 4) && channel.in_stride == 1 &&
         channel.out_stride == size_of(pass.out_type) &&
         pass.lattice.axes[1].stride == channel.extent;
}

/// The loop counts channels in ints.
bool has_few_channels(const PointPass& pass) {
  return pass.channels.elements() < 1 << 30;
}

bool is_batched(const PointPass& pass) {
  return pass.items.count > 1 || pass.positions.kind == Positions::Kind::listed ||
         pass.fill_count != 0;
}

bool suits_loop(const PointPass& pass) {
  const Positions& from = pass.positions;
  const bool has_odd_coordinates =
      from.kind == Positions::Kind::relative || pass.slopes.size() > pass.rank ||
      is_batched(pass) ||
      (from.has_rows() &&
       std::any_of(from.rows, from.rows + pass.rank, [&](const CoordinateRow& row) {
         return row.dtype < DType::float32 || row.byte_swapped || row.dtype != from.rows[0].dtype ||
                row.strides != from.rows[0].strides;
       }));
  const bool is_read =
      pass.moves_bits || visit_real(pass.in_type, [&]<class In>(In /*in*/) {
        return pass.sums_in_double ? has_reader<double, In> : has_reader<float, In>;
      });
  return pass.suits_polynomial() && !has_odd_coordinates && is_read && has_few_channels(pass) &&
         (pass.rank <= 3 || pass.basis.taps == 2);
}

bool suits_lanczos(const PointPass& pass) {
  return pass.suits_fitted_lanczos() && !is_batched(pass) && pass.rank <= 3 &&
         !pass.needs_checks() && has_few_channels(pass);
}

/// The channels that a thread takes at once, if several threads are to share a point; else 0.
int group_of(const PointPass& pass) {
  const Dim channel = pass.channels.innermost();
  if (channel.in_stride != size_of(pass.in_type) || channel.out_stride != size_of(pass.out_type))
    return 0;
  auto in_bits = reinterpret_cast<std::uintptr_t>(pass.in) | channel.extent * channel.in_stride;
  auto out_bits = reinterpret_cast<std::uintptr_t>(pass.out);
  for (int axis = 0; axis < pass.rank; ++axis) in_bits |= InteriorAxis(pass, axis).stride;
  for (const Index stride : pass.out_strides) out_bits |= stride;
  if (pass.channels.count == 2) {
    in_bits |= pass.channels.dim[0].in_stride;
    out_bits |= pass.channels.dim[0].out_stride;
  }
  const bool has_quads =
      in_bits % (4 * channel.in_stride) == 0 && out_bits % (4 * channel.out_stride) == 0;
  if (has_quads && pass.rank <= 3 && !pass.sums_in_double && !pass.moves_bits &&
      !pass.has_slopes() && !pass.nodata.is_given && !has_pixels(pass))
    return 4;
  return channel.extent >= tuned::fewest_shared_channels ? 1 : 0;
}

struct Job {
  const PointPass& pass;
  const Hardware& gpu;
  Stream stream;
  bool is_polynomial = suits_loop(pass);
  bool is_lanczos = suits_lanczos(pass);
  int group = is_polynomial ? group_of(pass) : 0;
  /// Whether the kernels for one source of positions may take it.
  bool is_usual = is_polynomial && pass.rank <= 3 && !pass.has_slopes() && group == 0;
  bool has_coasts = has_quick_coasts(pass);
  /// Where the positions come from: a map in fixed point, or stored floats.
  bool is_fixed = pass.positions.kind == Positions::Kind::fixed_affine && pass.rank > 1;
  bool is_plain = pass.has_plain_floats() && !pass.sums_in_double;

  /// For the kernels that stage a box only if one pays.
  PointTiling tiling() const {
    PointTiling tiled = tile_points(pass, is_fixed);
    tiled.has_first_try &= !pass.basis.picks;
    plan_box(pass, is_fixed, gpu, tiled);
    return share_channels(tiled);
  }

  /// For those that find each position by itself, even a map's.
  PointTiling stored_tiling(int channels_at_once) const {
    PointTiling tiled = tile_points(pass, false, 0, channels_at_once);
    tiled.has_first_try &= !pass.basis.picks;
    plan_box(pass, false, gpu, tiled);
    return share_channels(tiled);
  }

  PointTiling share_channels(PointTiling tiled) const {
    const Index blocks =
        (pass.count() << tiled.lane_shift) / (tuned::threads * tiled.points) * tiled.planes.extent;
    const Index turns = divide_up(tiled.channels.extent, tiled.channels_a_block);
    // Channels that share their lines of the cache stay together.
    const Index spread = has_interleaved_channels(pass) && turns <= 4
                             ? turns
                             : turns * blocks / (tuning::fewest_blocks * gpu.multiprocessors);
    if (tiled.box_floats == 0)
      tiled.channels_a_block *= static_cast<int>(std::clamp<Index>(spread, 1, tuned::channels));
    return tiled;
  }

  bool launch(PointKernel kernel, const PointTiling& tiled) const {
    launch_all(kernel, pass, tiled, stream);
    return true;
  }

  /// Whether a kernel of its own may sum it, where moving bits takes another.
  bool sums() const { return is_usual && !pass.moves_bits && !has_coasts; }
};

bool run_small_ints(const Job& job) {
  const PointPass& pass = job.pass;
  const bool is_packed = pass.lattice.axes[pass.rank - 1].stride == size_of(pass.in_type);
  const int most = pass.points[0] == 1 ? tuned::raw_plane_points : usual_points(pass, true);
  // A map that shrinks needs smaller tiles for its boxes to fit.
  for (int points = most; points >= tuned::fewest_boxed_points && (is_packed || has_pixels(pass));
       points /= 2) {
    PointTiling tiling = tile_points(pass, true, points);
    if (!plan_raw_box(pass, job.gpu, tiling)) continue;
    if (!is_packed) tiling.channels_a_block = static_cast<int>(tiling.channels.extent);
    return job.launch(small_ints_kernel(pass.rank, tiling.taps), tiling);
  }
  return false;
}

bool run_pixels(const Job& job) {
  PointTiling tiling = job.tiling();
  tiling.channels_a_block = static_cast<int>(tiling.channels.extent);
  return tiling.has_first_try && std::abs(tiling.axes[0].stride) >= 4 &&
         tiling.axes[0].last_start >= 2 &&
         job.launch(pixel_kernel(job.is_fixed, tiling.taps), tiling);
}

bool run_lanczos_box(const Job& job) {
  const int most = usual_points(job.pass, job.is_fixed);
  for (int points = most; points >= (job.is_fixed ? tuned::fewest_boxed_points : most);
       points /= 2) {
    PointTiling tiling = tile_points(job.pass, job.is_fixed, points);
    plan_box(job.pass, job.is_fixed, job.gpu, tiling);
    if (tiling.box_floats != 0) return job.launch(lanczos_box_kernel(job.is_fixed), tiling);
  }
  return false;
}

constexpr Route<Job, bool> routes[] = {
    {"cuda/points/small_ints",
     [](const Job& job) { return job.sums() && job.is_fixed && blends_small_ints(job.pass); },
     run_small_ints},
    {"cuda/points/nearest",
     [](const Job& job) {
       const PointPass& pass = job.pass;
       return job.is_usual && pass.basis.picks && pass.in_type == pass.out_type &&
              !pass.sums_in_double && !pass.needs_checks() && pass.rank > 1 &&
              (job.is_fixed || job.is_plain);
     },
     [](const Job& job) {
       return job.launch(nearest_kernel(job.is_fixed, job.pass.rank),
                         job.share_channels(tile_points(job.pass, job.is_fixed)));
     }},
    {"cuda/points/pixels",
     [](const Job& job) {
       return job.sums() && (job.is_fixed || job.is_plain) && has_pixels(job.pass);
     },
     run_pixels},
    {"cuda/points/affine", [](const Job& job) { return job.sums() && job.is_fixed; },
     [](const Job& job) {
       return job.launch(affine_kernel(job.pass.rank, job.pass.basis.taps), job.tiling());
     }},
    {"cuda/points/float_coordinates", [](const Job& job) { return job.sums() && job.is_plain; },
     [](const Job& job) {
       return job.launch(float_coordinates_kernel(job.pass.rank, job.pass.basis.taps),
                         job.tiling());
     }},
    {"cuda/points/voids",
     [](const Job& job) {
       return job.is_usual && job.has_coasts && job.pass.rank > 1 && (job.is_fixed || job.is_plain);
     },
     [](const Job& job) {
       return job.launch(voids_kernel(job.is_fixed, job.pass.rank, job.pass.basis.taps),
                         job.share_channels(tile_points(job.pass, job.is_fixed)));
     }},
    {"cuda/points/channels", [](const Job& job) { return job.group == 4; },
     [](const Job& job) {
       return job.launch(channels_kernel(job.pass.rank, job.pass.basis.taps, job.is_plain),
                         job.stored_tiling(job.group));
     }},
    {"cuda/points/slopes",
     [](const Job& job) {
       return job.is_polynomial && (job.pass.has_slopes() || job.pass.rank > 3 || job.has_coasts);
     },
     [](const Job& job) {
       return job.launch(slopes_kernel(job.pass.rank, job.pass.basis.taps, job.pass.sums_in_double),
                         job.stored_tiling(job.group));
     }},
    {"cuda/points/any_coordinates",
     [](const Job& job) {
       return job.is_polynomial && !job.pass.has_slopes() && job.pass.rank <= 3;
     },
     [](const Job& job) {
       return job.launch(
           any_coordinates_kernel(job.pass.rank, job.pass.basis.taps, job.pass.sums_in_double),
           job.stored_tiling(std::min(job.group, 1)));
     }},
    {"cuda/points/lanczos_box", [](const Job& job) { return job.is_lanczos && job.pass.rank == 2; },
     run_lanczos_box},
    {"cuda/points/lanczos", [](const Job& job) { return job.is_lanczos; },
     [](const Job& job) {
       run_lanczos(job.pass, job.stream);
       return true;
     }},
    {"cuda/points/general", any_job,
     [](const Job& job) {
       run_general(job.pass, job.stream);
       return true;
     }},
};

/// The point loop takes the last two axes of channels.
void for_each_run_of_channels(const PointPass& pass,
                              const std::function<void(const PointPass&)>& run) {
  if (pass.channels.count <= 2) return run(pass);
  PointPass outer = pass;
  PointPass inner = pass;
  inner.channels = inner.sample_channels = {};
  for (const int axis : {pass.channels.count - 2, pass.channels.count - 1}) {
    inner.channels.add(std::exchange(outer.channels.dim[axis], {}));
    inner.sample_channels.add(std::exchange(outer.sample_channels.dim[axis], {}));
  }
  for (Index number = 0; number < outer.channels.elements(); ++number) {
    inner.in = pass.in + outer.channels.offsets(number).in;
    inner.out = pass.out + outer.channels.offsets(number).out;
    inner.lattice.values.samples = static_cast<const char*>(pass.lattice.values.samples) +
                                   outer.sample_channels.offsets(number).in;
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
  suits_loop(pass) || suits_lanczos(pass) ? for_each_run_of_channels(pass, run) : run(pass);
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
  launch(rank == 2 ? listed<cell_kernel<2>, Engine::points>()
                   : listed<cell_kernel<3>, Engine::points>(),
         folded_grid(1, divide_up(count, tuned::threads)), tuned::threads, 0, stream, lattice,
         count, cells);
}

}  // namespace gridlerp::cuda
