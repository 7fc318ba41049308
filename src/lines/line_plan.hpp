// What a `Resampler` holds, and how it runs lines once their shapes have been checked.
#pragma once

#include "axis/fused_steps.hpp"
#include "axis/separable.hpp"
#include "lines/run.hpp"

namespace gridlerp {

class LinePlan {
 public:
  /// `maps` has a row for each. It is copied after `stream`.
  LinePlan(const ConstView& maps, Options chosen, StepTables tables, bool takes_mean,
           Stream stream);

  const Options options;
  const StepTables stages;
  const bool subtracts_mean;

  /// Whether so many maps of so many outputs earn a table, for so many lines.
  static bool earn_table(Index maps, Index outputs, const Options& options, Index lines);
  /// Whether calls with enough lines use one.
  bool may_have_table() const {
    return !positions_.empty() && !subtracts_mean && !lines::is_curved(options);
  }
  bool is_plain() const { return stages.is_plain() && !subtracts_mean; }
  bool changes_values() const { return stages.changes_values() || subtracts_mean; }

  /// The tables of all the maps, one after another.
  const Separable& whole(bool in_double) const;
  /// Where they were given, once they have been copied.
  ConstView maps() const;
  /// For work on `stream`.
  ConstView maps_on(Device device, Stream stream) const;
  void prepare(Device device) const;
  void check_types(DType in, DType out) const;

  /// The arrays are not flat and may overlap.
  void apply(const ConstView& in, const View& out, int axis, Index first_line, Stream stream) const;
  /// The same with any maps, and no table.
  void read_maps(const lines::LineArrays& arrays, Stream stream) const;

 private:
  const Separable& of_map(Index map, bool in_double) const;
  /// The background and the factors; null for those that it lacks.
  std::array<const void*, 2> steps_on(Device device, bool in_double) const;
  bool uses_table(Index lines) const;

  Schedule plan_fused(const ConstView& in, const View& out, int axis, Index first_line) const;

  /// A few maps are kept as doubles on the host, and many as they were given.
  std::vector<double> positions_;
  Array own_maps_;
  /// The end of their copy on a GPU.
  std::unique_ptr<const Event> copied_;
  mutable std::atomic<bool> is_copied_ = false;

  LazyMap<std::unique_ptr<const Separable>> whole_;
  LazyMap<std::vector<std::unique_ptr<const Separable>>> each_;
  /// The background and the factors, by device and precision.
  LazyMap<std::array<Array, 2>> uploads_;
  LazyMap<Array> uploaded_maps_;
  ScheduleCache schedules_;
};

}  // namespace gridlerp
