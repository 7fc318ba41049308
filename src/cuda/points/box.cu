// Plans the box of samples that a block of points stages.
#include "cuda/points/box.cuh"

namespace gridlerp::cuda {
namespace {

namespace tuned = tuning::points;

/// A box's strides, in units of which a bank's word has `per_word`.
struct BoxLayout {
  std::array<int, 3> strides;
  int per_word;
};

/// How many times over a warp's loads from a box meet in a bank, at a few places.
int bank_conflicts(const PointPass& pass, const PointTiling& tiling, const BoxLayout& box) {
  int sum = 0;
  for (Index place = 0; place < 4; ++place) {
    std::array<int, warp> words{};
    std::array<int, warp> in_bank{};
    for (int lane = 0; lane < warp; ++lane) {
      Index offset = 0;
      for (int axis = 0; axis < pass.rank; ++axis) {
        const Index position = pass.positions.fixed_sum(
            axis, {3 * place, 5 * place + (lane >> tiling.x_shift), lane % (1 << tiling.x_shift)});
        offset += (position >> (32 + pass.positions.extra_bits) & 4095) * box.strides[axis];
      }
      words[lane] = static_cast<int>(offset / box.per_word);
      if (lane == 0 || words[lane] != words[lane - 1]) ++in_bank[words[lane] & (warp - 1)];
    }
    sum += std::ranges::max(in_bank);
  }
  return sum;
}

/// A map's boxes are all of one size: this along z, y and x.
std::array<Index, 3> box_sizes(const PointPass& pass, const PointTiling& tiling) {
  std::array<Index, 3> sizes = {1, 1, 1};
  for (int axis = 0; axis < pass.rank; ++axis) {
    const Index across = (tiling.fixed_reach[axis][1] - tiling.fixed_reach[axis][0]) >>
                         (32 + pass.positions.extra_bits);
    sizes[axis + 3 - pass.rank] = std::min<Index>(across + 1 + tiling.taps, 1 << 16);
  }
  return sizes;
}

/// Pads `least`, by whole chunks, for the fewest conflicts. `least` has the shortest pitch, and a
/// layer's stride modulo a chunk. Leaves no box if it takes more than `room` bytes.
void choose_strides(const PointPass& pass, const BoxLayout& least, Index room,
                    PointTiling& tiling) {
  const std::array<Index, 3> sizes = box_sizes(pass, tiling);
  const Index chunk = least.per_word * chunk_bytes / sizeof(float);
  const Index banks = Index{warp} * least.per_word;
  // In a volume, padding the layers costs far less room than padding the rows.
  const Index widest = least.strides[1] + (pass.rank == 3 && least.per_word != 1 ? chunk : banks);
  int fewest = std::numeric_limits<int>::max();
  for (Index pitch = least.strides[1]; pitch < widest; pitch += chunk) {
    const Index shortest = pitch * sizes[1] + ((least.strides[0] - pitch * sizes[1]) & (chunk - 1));
    for (Index layer = shortest; layer < shortest + (pass.rank == 3 ? banks : 1); layer += chunk) {
      const Index floats = divide_up(layer * sizes[0], least.per_word);
      if (floats * Index{sizeof(float)} > room) break;
      const BoxLayout box{
          {static_cast<int>(pass.rank == 3 ? layer : pitch),
           pass.rank == 3 ? static_cast<int>(pitch) : least.strides[2], least.strides[2]},
          least.per_word};
      if (const int conflicts = is_small(pass) ? 0 : bank_conflicts(pass, tiling, box);
          conflicts < fewest) {
        fewest = conflicts;
        std::copy_n(box.strides.begin(), 2, tiling.box_strides);
        tiling.box_floats = static_cast<int>(floats);
      }
      if (fewest == 0) return;
    }
  }
}

/// The faces of a map's tile in a volume, for lines along axis `along` whose elements are `unit`
/// samples wide. A map that is nearly flat leaves them far apart.
void find_slabs(const PointPass& pass, int along, int unit, PointTiling& tiling) {
  const auto step = [&](int axis, int column) {
    return std::ldexp(static_cast<double>(pass.positions.fixed[axis % 3][column % 3]),
                      -32 - pass.positions.extra_bits);
  };
  const auto cofactor = [&](int axis, int column) {
    return step(axis + 1, column + 1) * step(axis + 2, column + 2) -
           step(axis + 1, column + 2) * step(axis + 2, column + 1);
  };
  const double volume =
      step(0, 0) * cofactor(0, 0) + step(0, 1) * cofactor(0, 1) + step(0, 2) * cofactor(0, 2);
  if (std::fabs(volume) < 1e-3) return;
  // A sample serves the windows that start up to `taps - 1` before it.
  const double half_window = tiling.taps / 2.0;
  const double half_chunk = (unit - 1) / 2.0;
  // A face that runs along the lines is tilted a little, which this margin covers, as it does
  // rounding.
  constexpr double least_tilt = 1e-5;
  constexpr double margin = 0.125;
  for (int column = 0; column < 3; ++column) {
    std::array<double, 3> normal{};
    double middle = (tiling.sides[column] - 1) / 2.0;
    double half_width = middle + margin;
    for (int axis = 0; axis < 3; ++axis) {
      normal[axis] = cofactor(axis, column) / volume;
      middle -= normal[axis] * (1 - half_window + (axis == 2 ? half_chunk : 0));
      half_width += std::fabs(normal[axis]) * (half_window + (axis == 2 ? half_chunk : 0) + margin);
    }
    const double tilt = std::fabs(normal[along]) < least_tilt ? least_tilt : normal[along];
    tiling.slabs[column] = {static_cast<float>(middle / tilt),
                            {static_cast<float>(-normal[along == 0 ? 1 : 0] / tilt),
                             static_cast<float>(-normal[along == 0 ? 2 : 1] / tilt)},
                            static_cast<float>(half_width / std::fabs(tilt))};
  }
}

/// Scattered loads from shared memory meet in a bank far less than they miss a line of the cache.
void plan_table(PointTiling& tiling) {
  const InteriorAxis& rows = tiling.axes[0];
  const InteriorAxis& columns = tiling.axes[1];
  const Index bytes =
      (rows.last_start + Index{3}) * rows.stride + (columns.last_start + Index{4}) * columns.stride;
  if (!tiling.is_packed_work || rows.stride < 0 || bytes > tuned::table_bytes) return;
  tiling.box_floats = static_cast<int>(bytes / sizeof(float));
  tiling.stages_table = true;
  tiling.has_first_try = false;
}

Index room_for_box(const PointPass& pass, bool is_large, const Hardware& gpu) {
  const Index in_plane = is_large ? tuned::large_plane_box_bytes : tuned::plane_box_bytes;
  return std::min(pass.rank == 3 ? tuned::volume_box_bytes : in_plane,
                  gpu.most_shared_bytes - 1024);
}

}  // namespace

bool has_interleaved_channels(const PointPass& pass) {
  const Dim channel = pass.channels.innermost();
  return channel.extent > 1 &&
         std::abs(channel.in_stride) < std::abs(InteriorAxis(pass, pass.rank - 1).stride);
}

bool is_small(const PointPass& pass) {
  return pass.count() * pass.channels_an_item * pass.items.count < tuned::small_job;
}

void plan_box(const PointPass& pass, bool is_mapped, const Hardware& gpu, PointTiling& tiling) {
  const bool is_lanczos = pass.basis.has_radius;
  const bool has_no_rows = tiling.taps == 2 && std::abs(tiling.axes[0].stride) <
                                                   std::abs(tiling.axes[pass.rank - 1].stride);
  if (pass.rank == 1 || has_no_rows || has_interleaved_channels(pass) ||
      pass.count() < tuned::fewest_staged_points)
    return;
  if (!is_mapped && pass.rank == 2 && tiling.taps == 4 && !is_lanczos) return plan_table(tiling);
  const bool has_box = is_mapped || (pass.has_plain_floats() && tiling.taps >= 4);
  const bool is_read = is_lanczos || (tiling.has_first_try && pass.out_type == DType::float32);
  if (!has_box || pass.points[1] == 1 || !is_read) return;
  const Index room = room_for_box(pass, is_lanczos && is_mapped, gpu);
  if (pass.positions.kind != Positions::Kind::fixed_affine) {
    tiling.box_floats = static_cast<int>(room / sizeof(float));
    return;
  }
  const Index width = round_up(box_sizes(pass, tiling)[2] + (tiling.has_chunks ? 3 : 0), 4);
  choose_strides(pass, {{0, static_cast<int>(width), 1}, 1}, room, tiling);
  if (pass.rank == 3) find_slabs(pass, 0, tiling.has_chunks ? 4 : 1, tiling);
}

bool plan_raw_box(const PointPass& pass, const Hardware& gpu, PointTiling& tiling) {
  if (pass.points[1] == 1 || pass.count() < tuned::fewest_staged_points) return false;
  const int pixel = tiling.axes[pass.rank - 1].stride;
  for (int axis = 0; axis < pass.rank; ++axis) {
    if (tiling.axes[axis].stride <= 0 || tiling.axes[axis].boundary == Boundary::periodic)
      return false;
  }
  if (pass.positions.kind != Positions::Kind::fixed_affine) {
    tiling.box_floats = static_cast<int>(room_for_box(pass, true, gpu) / sizeof(float));
    return pass.rank == 2;
  }
  const Index pitch =
      raw_pitch(box_sizes(pass, tiling)[2] * pixel, tiling.axes[pass.rank - 2].stride);
  choose_strides(pass, {{tiling.axes[0].stride, static_cast<int>(pitch), pixel}, sizeof(float)},
                 room_for_box(pass, true, gpu), tiling);
  if (tiling.box_floats == 0) return false;
  tiling.box_floats += 2 * chunk_bytes / sizeof(float);
  if (pass.rank == 3) find_slabs(pass, 2, 1, tiling);
  return true;
}

}  // namespace gridlerp::cuda
