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
#include "points/matrix.hpp"
#include "points/texture_pass.hpp"
#include "points/widened.hpp"

namespace gridlerp::cpu {
namespace {

class GeneralReader final : public Reader {
 public:
  explicit GeneralReader(const PointPass& pass) : pass_(pass) {}

  void read(Index z, Index y, Index x, int count) override {
    for (const Index end = x + count; x < end; ++x)
      write_point(pass_, {z, y, x}, {0, pass_.channels.elements()});
  }
  void follow_item() override {}

 private:
  const PointPass& pass_;
};

/// The points along z, y and x, with short rows joined where every array runs on through them.
Place joined_rows(const PointPass& pass) {
  const auto runs_on = [&](int axis, Index count) {
    const auto follows = [&](const Place& strides) { return strides[axis] == count * strides[2]; };
    const CoordinateRow* const rows = pass.positions.rows;
    return pass.points[axis] == 1 ||
           (follows(pass.out_strides) &&
            (!pass.positions.has_rows() ||
             std::all_of(rows, rows + pass.rank,
                         [&](const CoordinateRow& row) { return follows(row.strides); })));
  };
  const auto [depth, height, width] = pass.points;
  if (width >= tuning::shortest_point_row || !runs_on(1, width)) return pass.points;
  if (height * width >= tuning::stored_columns || !runs_on(0, height * width))
    return {depth, 1, height * width};
  return {1, 1, depth * height * width};
}

/// Shares out the rows of strips of points, since a strip tends to read a strip of the data.
template <class Make>
bool read_points(const PointPass& pass, Index cost_a_point, Make make_reader) {
  const Positions& from = pass.positions;
  const Place sizes = joined_rows(pass);
  Index columns = from.has_rows() ? tuning::stored_columns : tuning::mapped_columns;
  // Coordinates in another order are transposed, a batch's columns at a time.
  if (from.has_rows() && std::abs(from.rows[0].strides[2]) >= cache_line)
    columns = tuning::point_batch;
  columns = std::min(columns, sizes[2]);
  const Index strips = divide_up(sizes[2], columns);
  const Index rows = sizes[0] * strips * sizes[1];
  const Index cost = cost_a_point * pass.channels.elements() * pass.slopes.size();
  // Dear points come in short batches, so that Ctrl-C is seen between them.
  const Index batch =
      cost * tuning::point_batch > Index{1} << 23 ? tuning::point_batch / 8 : tuning::point_batch;
  parallel_for(pass.items.count * rows, columns * cost, [&](Index next, Index end) {
    PointPass own = pass.item(next / rows);
    const std::unique_ptr<Reader> reader = make_reader(own);
    InterruptMeter meter;
    Index z = next % rows / sizes[1] / strips;
    Index left = next / sizes[1] % strips * columns;
    for (Index y = next % sizes[1];;) {
      const Index right = std::min(left + columns, sizes[2]);
      for (Index x = left; x < right; x += batch) {
        const Index count = std::min(right - x, batch);
        reader->read(z, y, x, static_cast<int>(count));
        meter.add(count * cost);
      }
      if (++next == end) return;
      if (++y < sizes[1]) continue;
      y = 0;
      left = right < sizes[2] ? right : 0;
      if (left != 0 || ++z < sizes[0]) continue;
      z = 0;
      own.advance(pass.items, 1);
      if (from.kind == Positions::Kind::listed)
        own.follow(from.form->map(own.positions.rows[0].first, own.positions.rows[1].first));
      reader->follow_item();
    }
  });
  return true;
}

/// They also take picks that could collide.
bool suits_readers(PointPass pass) {
  if (pass.basis.votes) return for_windows(pass).suits_polynomial();
  if (pass.in_type == pass.out_type) pass.nodata.can_collide = false;
  return pass.suits_polynomial() || pass.suits_lanczos();
}

struct Job {
  const Kernels& kernels;
  const PointPass& pass;

  Index taps = static_cast<Index>(std::pow(pass.basis.taps, pass.rank));
  bool has_reader = !pass.is_widened && kernels.point_reader != nullptr &&
                    taps <= tuning::most_staged_taps && suits_readers(pass);
  Index channels = interleaved_channels(pass);

  bool sums() const { return has_reader && !pass.moves_bits && !pass.basis.votes; }
};

template <Fetch How>
bool read_by(const Job& job) {
  return read_points(job.pass, 2 + job.taps / 2,
                     [&](const PointPass& pass) { return job.kernels.point_reader(pass, How); });
}

constexpr Route<Job, bool> routes[] = {
    {"cpu/points/votes", [](const Job& job) { return job.has_reader && job.pass.basis.votes; },
     read_by<Fetch::quads>},
    {"cpu/points/nearest",
     [](const Job& job) {
       const PointPass& pass = job.pass;
       return job.has_reader && pass.basis.picks && pass.in_type == pass.out_type;
     },
     read_by<Fetch::picks>},
    {"cpu/points/vectors",
     [](const Job& job) {
       const PointPass& pass = job.pass;
       const auto runs_on = [&](int axis) {
         return InteriorAxis(pass, axis).stride == job.channels * size_of(pass.in_type);
       };
       if (pass.sums_in_double) {
         return job.sums() && pass.in_type == DType::float64 && job.channels == 1 &&
                runs_on(pass.rank - 1);
       }
       return job.sums() && job.channels <= tuning::most_quad_channels &&
              (runs_on(pass.rank - 1) || (pass.rank <= 3 && job.channels == 1 && runs_on(0)));
     },
     read_by<Fetch::quads>},
    {"cpu/points/channels",
     [](const Job& job) { return job.sums() && job.channels > 2 && job.pass.rank <= 3; },
     read_by<Fetch::channels>},
    {"cpu/points/staged", [](const Job& job) { return job.sums(); }, read_by<Fetch::staged>},
    {"cpu/points/widened",
     [](const Job& job) { return job.pass.is_widened && job.kernels.point_reader != nullptr; },
     [](const Job& job) {
       return read_points(job.pass, 32 + 8 * job.taps, [&](const PointPass& pass) {
         return job.kernels.point_reader(pass, Fetch::staged);
       });
     }},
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

void write_point(const PointPass& pass, const Place& given, Range channels) {
  const Place place = place_of(pass.points, given);
  Index taps = 1;
  for (int axis = 0; axis < pass.rank; ++axis) taps *= pass.basis.taps;
  if (pass.is_widened) {
    for (int axis = 0; axis < pass.rank; ++axis)
      taps = std::min(taps, Index{1} << 30) * static_cast<Index>(pass.positions.widths[axis]);
    check_interrupt(32 + 8 * std::min(taps, Index{1} << 30) * channels.size());
    return WidenedPoint(pass, place, 0).write(channels);
  }
  for (Index channel = channels.begin; channel < channels.end; ++channel) {
    check_interrupt(32 + 4 * taps);
    pass.basis.method == Method::texture ? write_modelled(pass, place, channel)
                                         : write_any_point(pass, place, channel);
  }
}

void CpuBackend::run(const PointPass& pass, Stream /*stream*/) const {
  // The channels that run on in memory are read together, wherever they are in the shape.
  PointPass ordered = pass;
  const int last = pass.channels.count - 1;
  for (int axis = 0; axis < last && pass.basis.method != Method::texture && pass.fill_count == 0;
       ++axis) {
    if (pass.channels.dim[axis].in_stride != size_of(pass.in_type)) continue;
    std::swap(ordered.channels.dim[axis], ordered.channels.dim[last]);
    std::swap(ordered.sample_strides[axis], ordered.sample_strides[last]);
  }
  RouteLogs::note(route_for(routes, Job{kernels, ordered}).first);
}

Index CpuBackend::room_for_cells(Index data_bytes) const {
  return data_bytes < tuning::fewest_cell_layout_bytes ? -1 : host_memory_bytes() / 8;
}

void CpuBackend::lay_out_cells(const Lattice<max_point_rank>& lattice, int rank, Index count,
                               float* cells, Stream /*stream*/) const {
  parallel_for(count, 8, [&](Index index, Index end) {
    for (; index < end; ++index) write_cell(lattice, rank, index, cells);
  });
}

}  // namespace gridlerp::cpu
