#include "cpu/points/loop.hpp"

#include "base/integer.hpp"
#include "base/interrupt.hpp"
#include "base/memory.hpp"
#include "base/route.hpp"
#include "cpu/cpu_backend.hpp"
#include "cpu/thread_pool.hpp"
#include "cpu/tuning.hpp"
#include "points/cell_layout.hpp"
#include "points/general.hpp"
#include "points/interior.hpp"
#include "points/texture_pass.hpp"

namespace gridlerp::cpu {
namespace {

class GeneralReader final : public Reader {
 public:
  explicit GeneralReader(const PointPass& pass) : pass_(pass) {}

  void read(const Place& first, int count) override {
    for (Index x = first[2]; x < first[2] + count; ++x)
      write_point(pass_, {first[0], first[1], x}, {0, pass_.channels.elements()});
  }

 private:
  const PointPass& pass_;
};

/// Has a reader for each derivative, so that they take turns while a batch is in the cache.
class SlopesReader final : public Reader {
 public:
  template <class Make>
  SlopesReader(const PointPass& pass, Make make_reader) : passes_(pass.slopes.size(), pass) {
    for (Index axis = 0; axis < pass.slopes.size(); ++axis) {
      passes_[axis].slopes = {pass.slopes.begin + axis, pass.slopes.begin + axis + 1};
      passes_[axis].out += axis * pass.slope_stride;
      readers_.push_back(make_reader(passes_[axis]));
    }
  }

  void read(const Place& first, int count) override {
    for (const auto& reader : readers_) reader->read(first, count);
  }

 private:
  std::vector<PointPass> passes_;
  std::vector<std::unique_ptr<Reader>> readers_;
};

/// Shares out the points in tiles, since each tends to read a tile of the data.
template <class Make>
bool read_points(const PointPass& pass, Index cost_a_point, Make make_reader) {
  const bool is_stored = pass.positions.has_rows();
  const Index columns =
      std::min(pass.points[2], is_stored ? tuning::stored_columns : tuning::mapped_columns);
  const Index rows = std::min(pass.points[1], tuning::point_rows);
  const Index across = divide_up(pass.points[2], columns);
  const Index down = divide_up(pass.points[1], rows);
  const Index cost = cost_a_point * pass.channels.elements() * pass.slopes.size();
  parallel_for(across * down * pass.points[0], columns * rows * cost, [&](Index tile, Index end) {
    const std::unique_ptr<Reader> reader = pass.slopes.size() > 1
                                               ? std::make_unique<SlopesReader>(pass, make_reader)
                                               : make_reader(pass);
    InterruptMeter meter;
    for (; tile < end; ++tile) {
      const Place corner{tile / across / down, tile / across % down * rows,
                         tile % across * columns};
      const Index right = std::min(corner[2] + columns, pass.points[2]);
      for (Index y = corner[1]; y < std::min(corner[1] + rows, pass.points[1]); ++y) {
        for (Index x = corner[2]; x < right; x += tuning::point_batch)
          reader->read({corner[0], y, x},
                       static_cast<int>(std::min<Index>(right - x, tuning::point_batch)));
        meter.add(columns * cost);
      }
    }
  });
  return true;
}

struct Job {
  const Kernels& kernels;
  const PointPass& pass;

  bool has_reader =
      kernels.point_reader != nullptr && (pass.suits_polynomial() || pass.suits_fitted_lanczos());
  Index channels = interleaved_channels(pass);
};

template <Fetch How>
bool read_by(const Job& job) {
  const auto taps = static_cast<Index>(std::pow(job.pass.basis.taps, job.pass.rank));
  return read_points(job.pass, 2 + taps / 2,
                     [&](const PointPass& pass) { return job.kernels.point_reader(pass, How); });
}

constexpr Route<Job, bool> routes[] = {
    {"cpu/points/nearest",
     [](const Job& job) {
       const PointPass& pass = job.pass;
       return job.has_reader && pass.basis.picks && pass.in_type == pass.out_type &&
              (pass.moves_bits || !pass.nodata.can_collide);
     },
     read_by<Fetch::picks>},
    {"cpu/points/vectors",
     [](const Job& job) {
       const PointPass& pass = job.pass;
       return job.has_reader && !pass.sums_in_double && !pass.moves_bits &&
              job.channels <= tuning::most_quad_channels &&
              InteriorAxis(pass, pass.rank - 1).stride == job.channels * size_of(pass.in_type);
     },
     read_by<Fetch::quads>},
    {"cpu/points/channels",
     [](const Job& job) {
       return job.has_reader && !job.pass.moves_bits && job.channels > 2 && job.pass.rank <= 3;
     },
     read_by<Fetch::channels>},
    {"cpu/points/gathers", [](const Job& job) { return job.has_reader && !job.pass.moves_bits; },
     read_by<Fetch::gathers>},
    {"cpu/points/general", any_job,
     [](const Job& job) {
       return read_points(job.pass, Index{32} << job.pass.rank,
                          [](const PointPass& pass) -> std::unique_ptr<Reader> {
                            return std::make_unique<GeneralReader>(pass);
                          });
     }},
};

}  // namespace

Index interleaved_channels(const PointPass& pass) {
  const Dim channel = pass.channels.innermost();
  const bool is_packed =
      channel.in_stride == size_of(pass.in_type) && channel.out_stride == size_of(pass.out_type);
  return is_packed && channel.extent <= tuning::most_interleaved_channels ? channel.extent : 1;
}

void write_point(const PointPass& pass, const Place& place, Range channels) {
  Index taps = 1;
  for (int axis = 0; axis < pass.rank; ++axis) taps *= pass.basis.taps;
  for (Index channel = channels.begin; channel < channels.end; ++channel) {
    check_interrupt(32 + 4 * taps);
    pass.basis.method == Method::texture ? write_modelled(pass, place, channel)
                                         : write_any_point(pass, place, channel);
  }
}

void CpuBackend::run(const PointPass& pass, Stream stream) const {
  if (pass.items.count > 1 || pass.positions.kind == Positions::Kind::listed) {
    for (Index item = 0; item < pass.items.count; ++item) run(pass.item(item), stream);
    return;
  }
  if (pass.fill_count != 0) {
    for (int channel = 0; channel < pass.fill_count; ++channel)
      run(pass.with_one_fill(channel), stream);
    return;
  }
  RouteLogs::note(route_for(routes, Job{kernels, pass}).first);
}

Index CpuBackend::room_for_cells(Index data_bytes) const {
  return data_bytes < tuning::fewest_cell_layout_bytes ? -1 : host_memory_bytes() / 8;
}

void CpuBackend::lay_out_cells(const Lattice<max_point_rank>& lattice, int rank, Index count,
                               float* cells, Stream /*stream*/) const {
  parallel_for(count, 8, [&](Index index, Index end) {
    for (; index < end; ++index)
      rank == 2 ? write_cell<2>(lattice, index, cells) : write_cell<3>(lattice, index, cells);
  });
}

}  // namespace gridlerp::cpu
