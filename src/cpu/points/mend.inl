// The points whose quick sums do not stand. They are packed side by side, so that no lane is idle
// however they scatter, and summed again with care. Those that read a missing sample then fall
// back.

/// The interleaved channels of one plane, and the sums of some of the batch's points in them.
template <class Work>
struct Sums {
  /// What is summed, the samples, and the bytes from each to the end of its array.
  const char* in;
  const char* samples;
  Index in_room;
  Index sample_room;
  int begin;
  int end;
  Index channels;
  Work* values;
  /// Its number among all of the pass.
  Index first_channel = 0;

  Work* of(Index point) const { return values + (point - begin) * channels; }
};

/// Careful windows for some of a batch's points.
template <class Work>
class Chosen {
 public:
  Chosen(const PointPass& described, std::optional<Interval> missing)
      : pass(described), stage(pass, windows, missing) {}

  /// Returns false if it has those already, as it may from the plane before.
  bool choose(const Splits<Work>& all, const PointSet& some) {
    if (some == points) return false;
    points = some;
    splits.take(all, some);
    windows.place(splits);
    some.for_each([&, next = 0](int point) mutable { numbers_[next++] = point; });
    return true;
  }

  /// Sums them, lets `finish(channel, first, count, results)` have a look, and replaces the sums
  /// for which `is_open` holds.
  template <class Finish, class IsOpen>
  HWY_INLINE void redo(const char* in, Index room, const Sums<Work>& sums, Finish finish,
                       IsOpen is_open) {
    alignas(cache_line) Work results[tuning::staged_points];
    const Index size = size_of(pass.in_type);
    for (int first = 0; first < splits.count; first += stage.points) {
      const int count = std::min(stage.points, splits.count - first);
      for (Index done = 0; done < sums.channels; done += stage.channels) {
        const auto used = static_cast<int>(std::min<Index>(stage.channels, sums.channels - done));
        stage.fetch(in + done * size, room - done * size, first, count, used);
        for (int channel = 0; channel < used; ++channel) {
          stage.sum_with_care(channel, pass.fill_of(sums.first_channel + done + channel), results);
          finish(channel, first, count, results);
          Work* const to = sums.values + done + channel;
          for (int at = 0; at < count; ++at) {
            Work& sum = to[(numbers_[first + at] - sums.begin) * sums.channels];
            if (is_open(sum)) sum = results[at];
          }
        }
      }
    }
  }

  const PointPass pass;
  PointSet points;
  Splits<Work> splits{pass};
  Windows<Work> windows{pass, true};
  StagedSums<Work> stage;

 private:
  int numbers_[batch];
};

/// What counts as missing among the samples themselves.
inline Interval missing_among_samples(const PointPass& pass) {
  return pass.nodata.has_mark ? pass.lattice.values.missing_samples : Interval{};
}

/// `Point::without_missing`.
template <class Work>
class Coasts {
 public:
  /// The pass that reads the samples with `linear`. Among others, an axis that picks still does so.
  static PointPass fallback_of(PointPass pass) {
    const bool varies = pass.basis.varies();
    pass.basis = basis_of(Method::linear);
    for (LatticeAxis& along : std::span(pass.lattice.axes, varies ? pass.rank : 0)) {
      if (along.basis.picks) pass.basis.method = Basis::several;
      if (!along.basis.picks) along.basis = basis_of(Method::linear);
    }
    pass.in_type = pass.sample_type;
    pass.channels = pass.sample_channels();
    return pass;
  }

  explicit Coasts(const PointPass& pass)
      : linear_(fallback_of(pass), missing_among_samples(pass)),
        picks_(pass.basis.picks),
        slope_pass_(linear_.pass) {
    bool extrapolates = false;
    for (LatticeAxis& along : std::span(slope_pass_.lattice.axes, pass.rank)) {
      extrapolates = extrapolates || along.boundary == Boundary::extrapolate;
      if (along.boundary == Boundary::extrapolate) along.boundary = Boundary::clamp;
    }
    level_pass_ = slope_pass_;
    level_pass_.slopes = {-1, 0};
    if (extrapolates || pass.has_slopes()) level_ = &own_level_.emplace(level_pass_, true);
    if (extrapolates && pass.has_slopes()) slope_ = &own_slope_.emplace(slope_pass_, true);
  }

  void forget() { linear_.points = {}; }

  /// Unless it `trusts_all`, a NaN that arithmetic has made is left as it is.
  HWY_NOINLINE void mend(const Splits<Work>& all, const PointSet& some, const Sums<Work>& sums,
                         bool trusts_all) {
    if (linear_.choose(all, some)) {
      if (own_level_) own_level_->place(linear_.splits);
      if (own_slope_) own_slope_->place(linear_.splits);
    }
    const auto made = same_bits<Whole<Work>>(made_nan<Work>());
    linear_.redo(
        sums.samples, sums.sample_room, sums,
        [&](int channel, int first, int count, Work* results)
            HWY_ATTR { take_means(channel, first, count, results); },
        [=](Work sum) {
          return sum != sum && (trusts_all || same_bits<Whole<Work>>(sum) != made);
        });
  }

 private:
  static constexpr Tag<double> tag{};
  static constexpr hn::Rebind<Work, Tag<double>> work_tag{};
  static constexpr int width = lanes<double>;

  /// Of the corners that `windows` weigh, for a vector of points. Lanes that weigh the fill value
  /// are added to `pads`.
  template <class Means, int Rank>
  HWY_INLINE Means means_of(const Windows<Work>& windows, const Work* corners, int point,
                            hn::Mask<Tag<double>>& pads) const {
    const int rank = Rank != 0 ? Rank : slope_pass_.rank;
    const Index pitch = linear_.stage.points;
    Vec<double> weights[1 << (Rank != 0 ? Rank : max_point_rank)];
    weights[0] = hn::Set(tag, 1);
    for (int axis = rank - 1, done = 1; axis >= 0; --axis, done *= 2) {
      const auto early = load_doubles(windows.weights(axis, 0) + point);
      const auto late = load_doubles(windows.weights(axis, 1) + point);
      for (int corner = 0; corner < done; ++corner) {
        weights[done + corner] = weights[corner] * late;
        weights[corner] = weights[corner] * early;
      }
      if (windows.is_settled[axis] && windows.axes[axis].boundary == Boundary::pad)
        pads = hn::Or(pads, load_doubles(windows.extras[axis] + point) != hn::Zero(tag));
    }
    Means means;
#pragma GCC unroll 8
    for (int corner = 0; corner < 1 << rank; ++corner)
      means.add(weights[corner], load_doubles(corners + corner * pitch));
    return means;
  }

  void take_means(int channel, int first, int count, Work* results) const {
    if (slope_pass_.rank == 2) take_means<2>(channel, first, count, results);
    if (slope_pass_.rank == 3) take_means<3>(channel, first, count, results);
    if (slope_pass_.rank < 2 || slope_pass_.rank > 3) take_means<0>(channel, first, count, results);
    const Windows<Work>& windows = linear_.windows;
    // A pick that falls back on one sample keeps its bits, of which a sum loses the sign of zero.
    for (int at = 0; at < count && picks_; ++at)
      results[at] = results[at] == 0 ? made_nan<Work>() : results[at];
    const int hardest = picks_ ? way::fill : way::general;
    for (int at = 0; at < count && windows.worst_way >= hardest; ++at)
      results[at] = windows.ways[first + at] >= hardest ? made_nan<Work>() : results[at];
  }

  /// Replaces the linear sums that a missing sample has spoilt. `Rank` may be left as 0.
  template <int Rank>
  HWY_NOINLINE HWY_FLATTEN void take_means(int channel, int first, int count, Work* results) const {
    const hn::RebindToSigned<Tag<double>> bits;
    const auto made = hn::Set(tag, made_nan<double>());
    for (int at = 0; at < count; at += width) {
      const auto whole = load_doubles(results + at);
      const auto is_spoilt =
          hn::AndNot(hn::RebindMask(tag, hn::BitCast(bits, whole) == hn::BitCast(bits, made)),
                     hn::IsNaN(whole));
      if (hn::AllFalse(tag, is_spoilt)) continue;
      const Work* const corners = linear_.stage.taps(channel) + at;
      auto pads = hn::FirstN(tag, 0);
      if constexpr (Rank != 0 && std::is_same_v<Work, float>) {
        if (!slope_pass_.has_slopes() && level_ == &linear_.windows) {
          const auto bounds =
              means_of<RoughMeans, Rank>(*level_, corners, first + at, pads).bounds(1 << Rank);
          if (hn::AllFalse(
                  tag, hn::Or(pads, hn::AndNot(RoughMeans::agree_in_float(bounds), is_spoilt)))) {
            hn::Store(hn::DemoteTo(work_tag, hn::IfThenElse(is_spoilt, bounds[0], whole)), work_tag,
                      results + at);
            continue;
          }
        }
      }
      ValidMeans means = means_of<ValidMeans, Rank>(*level_, corners, first + at, pads);
      means.is_broken = hn::Or(means.is_broken, pads);
      auto value = means.value();
      if (slope_pass_.has_slopes()) {
        const ValidMeans slopes = means_of<ValidMeans, Rank>(*slope_, corners, first + at, pads);
        value = hn::MulAdd(hn::Neg(value), slopes.weights.value(), slopes.weighted.value()) /
                means.weights.value();
      }
      // A valid fill value would have a share in the mean.
      if (!slope_pass_.lattice.values.fill_is_missing) value = hn::IfThenElse(pads, made, value);
      value = hn::IfThenElse(is_spoilt, value, whole);
      if constexpr (std::is_same_v<Work, double>) {
        hn::Store(value, tag, results + at);
      } else {
        hn::Store(hn::DemoteTo(work_tag, value), work_tag, results + at);
      }
    }
  }

  Chosen<Work> linear_;
  bool picks_;
  /// A mean takes an extrapolated sample for the end sample that it hangs from.
  PointPass slope_pass_;
  PointPass level_pass_;
  std::optional<Windows<Work>> own_level_;
  std::optional<Windows<Work>> own_slope_;
  const Windows<Work>* level_ = &linear_.windows;
  const Windows<Work>* slope_ = &linear_.windows;
};

/// The points whose nearest sample is missing.
template <class Work>
class Voids {
 public:
  Voids(const PointPass& pass, const Splits<Work>& splits)
      : pass_(pass), splits_(splits), gatherer_(pass.sample_type, missing_among_samples(pass)) {}

  void forget() { placed_ = {}; }

  /// Looks at the `open` points, and gives their sums in a void the value `settled`.
  HWY_NOINLINE void find(const PointSet& open, const Sums<Work>& sums, Work settled) {
    const Range span = open.span();
    points_ = {span.begin / step * step, round_up(span.end, step)};
    if (points_.begin < placed_.begin || points_.end > placed_.end) place();
    const auto count = static_cast<int>(points_.size());
    if (std::ssize(nearest_) < count * sums.channels) nearest_.resize(count * sums.channels);
    gatherer_.read(sums.samples, offsets_ + points_.begin, count, sums.channels, nearest_.data());
    const Work fill = pass_.lattice.values.fill_is_missing ? NAN : 0;
    padded_.for_each([&](int point) {
      if (point >= points_.begin && point < points_.end)
        std::fill_n(&nearest_[(point - points_.begin) * sums.channels], sums.channels, fill);
    });
    mark(sums, settled);
  }

  /// Gives those that have been found another value.
  HWY_NOINLINE void mark(const Sums<Work>& sums, Work value) const {
    const Tag<Work> tag;
    Work* const to = sums.of(points_.begin);
    const Work* const nearest = nearest_.data();
    for (Index at = 0, count = points_.size() * sums.channels; at < count; at += step) {
      hn::Store(hn::IfThenElse(hn::IsNaN(hn::Load(tag, nearest + at)), hn::Set(tag, value),
                               hn::Load(tag, to + at)),
                tag, to + at);
    }
  }

 private:
  static constexpr int step = lanes<Work>;

  HWY_NOINLINE void place() {
    placed_ = points_;
    padded_ = {};
    const Tag<Whole<Work>> tag;
    const auto zero = hn::Zero(tag);
    const Index begin = points_.begin;
    const Index end = points_.end;
    for (int axis = 0; axis < pass_.rank; ++axis) {
      const LatticeAxis& along = pass_.lattice.axes[axis];
      const bool repeats = boundaries::period(along.boundary, along.length) != 0;
      const auto last = hn::Set(tag, static_cast<Whole<Work>>(along.length - 1));
      const auto place_at = [&](int at) HWY_ATTR {
        const auto is_late =
            hn::Load(Tag<Work>(), splits_.rounded[axis] + at) > hn::Zero(Tag<Work>());
        return hn::Load(tag, splits_.indices[axis] + at) -
               hn::VecFromMask(tag, hn::RebindMask(tag, is_late));
      };
      if (along.boundary == Boundary::pad) {
        padded_.add(PointSet::where<Work>(begin, end, [&](int at) HWY_ATTR {
          return hn::RebindMask(Tag<Work>(),
                                hn::Or(hn::Lt(place_at(at), zero), hn::Gt(place_at(at), last)));
        }));
      }
      alignas(cache_line) Whole<Work> samples[batch];
      for (auto at = static_cast<int>(begin); at < end; at += step) {
        const auto place = place_at(at);
        const auto sample = hn::Min(hn::Max(place, zero), last);
        hn::Store(repeats ? place : sample, tag, samples + at);
        if (repeats && !hn::AllTrue(tag, place == sample)) repeat(along, samples + at);
      }
      const Index stride = along.stride;
      for (Index point = begin; point < end; ++point)
        offsets_[point] = (axis == 0 ? 0 : offsets_[point]) + samples[point] * stride;
    }
  }

  /// `boundaries::extend` for a vector of places.
  HWY_INLINE static void repeat(const LatticeAxis& along, Whole<Work>* places) {
    const auto cycle = static_cast<double>(boundaries::period(along.boundary, along.length));
    const double turn = along.boundary == Boundary::periodic    ? 2 * cycle
                        : along.boundary == Boundary::symmetric ? cycle - 1
                                                                : cycle;
#pragma GCC unroll 1
    for (int lane = 0; lane < step; ++lane) {
      const double place = static_cast<int>(places[lane]);
      const double phase = place - std::floor(place / cycle) * cycle;
      places[lane] = static_cast<int>(std::min(phase, turn - phase));
    }
  }

  const PointPass& pass_;
  const Splits<Work>& splits_;
  Gatherer<Work> gatherer_;
  /// Those whose nearest samples have been placed, and read.
  Range placed_;
  Range points_;
  /// Those whose nearest sample is the fill value.
  PointSet padded_;
  Index offsets_[batch];
  AlignedVector<Work> nearest_;
};

template <class Work>
class Mender {
 public:
  /// A sum that has no more need of mending may be `settled`.
  Mender(const PointPass& pass, const Splits<Work>& splits, const Windows<Work>& windows,
         Work settled)
      : pass_(pass), splits_(splits), windows_(windows), settled_(settled) {
    const auto is_wide = [](DType dtype) { return is_integer(dtype) && size_of(dtype) == 8; };
    if (pass.nodata.is_given && !is_wide(pass.sample_type) && !is_wide(pass.out_type) &&
        !pass.nodata.in_samples.is_complex && !pass.samples_swapped &&
        interleaved_channels(Coasts<Work>::fallback_of(pass)) == interleaved_channels(pass))
      voids_.emplace(pass, splits);
  }

  /// Another batch has begun.
  void forget() {
    if (voids_) voids_->forget();
    if (careful_) careful_->points = {};
    if (coasts_) coasts_->forget();
  }

  /// Mends the sums that are NaN, and returns the points that still need the general path.
  HWY_NOINLINE PointSet mend(const Sums<Work>& sums) {
    const auto is_nan = [](Vec<Work> values) HWY_ATTR { return hn::IsNaN(values); };
    PointSet open = points_with(sums, nullptr, is_nan);
    found_voids_ = voids_ && !open.is_empty();
    if (open.is_empty() || (pass_.nodata.is_given && !voids_)) return open;
    if (voids_) {
      voids_->find(open, sums, settled_);
      open = points_with(sums, &open, is_nan);
    }
    const bool is_linear = voids_ && pass_.basis.method == Method::linear;
    if (const PointSet unsure =
            is_linear || open.is_empty() ? PointSet() : unsure_among(open, sums);
        !unsure.is_empty()) {
      redo(unsure, sums);
      if (voids_) open = points_with(sums, &open, is_nan);
    }
    if (!voids_ || open.is_empty()) return {};
    if (!coasts_) coasts_ = std::make_unique<Coasts<Work>>(pass_);
    coasts_->mend(splits_, open, sums, is_linear || pass_.basis.is_prefiltered);
    return points_with(sums, &open, is_nan);
  }

  /// After `mend`.
  void mark_voids(const Sums<Work>& sums) const {
    if (found_voids_) voids_->mark(sums, marker_);
  }

 private:
  static constexpr Tag<Work> tag{};
  static constexpr Tag<Whole<Work>> int_tag{};
  static constexpr int step = lanes<Work>;

  /// Those that have a sum which passes the `test`. They are sure to be `among` any that are given.
  template <class Test>
  HWY_INLINE static PointSet points_with(const Sums<Work>& sums, const PointSet* among, Test test) {
    const Index channels = sums.channels;
    const Range span = among == nullptr ? Range{sums.begin, sums.end} : among->span();
    const auto where = [&](auto passes) HWY_ATTR {
      return PointSet::where<Work>(span.begin, span.end,
                                   [&](int at) HWY_ATTR { return passes(sums.of(at)); });
    };
    if (channels == 1)
      return where([&](const Work* own) HWY_ATTR { return test(hn::Load(tag, own)); });
    if (channels <= 4) {
      return where([&](const Work* own) HWY_ATTR {
        Vec<Work> each[4];
        if (channels == 2) {
          hn::LoadInterleaved2(tag, own, each[0], each[1]);
          return hn::Or(test(each[0]), test(each[1]));
        }
        if (channels == 3) {
          hn::LoadInterleaved3(tag, own, each[0], each[1], each[2]);
          each[3] = each[0];
        } else {
          hn::LoadInterleaved4(tag, own, each[0], each[1], each[2], each[3]);
        }
        return hn::Or(hn::Or(test(each[0]), test(each[1])), hn::Or(test(each[2]), test(each[3])));
      });
    }
    PointSet found;
    const auto look_at = [&](int point) HWY_ATTR {
      const Work* const own = sums.of(point);
      auto any =
          hn::And(test(hn::LoadU(tag, own)), hn::FirstN(tag, std::min<Index>(channels, step)));
      for (Index at = step; at < channels; at += step)
        any = hn::Or(any, test(hn::LoadU(tag, own + std::min(at, channels - step))));
      if (!hn::AllFalse(tag, any)) found.add(point);
    };
    if (among != nullptr) among->for_each(look_at);
    for (int point = sums.begin; point < sums.end && among == nullptr; ++point) look_at(point);
    return found;
  }

  /// Those whose NaN may have come from a tap that has no weight, or from no sample at all.
  HWY_NOINLINE PointSet unsure_among(const PointSet& open, const Sums<Work>& sums) const {
    PointSet unsure;
    if (voids_ && !pass_.basis.is_prefiltered) {
      const auto made = hn::Set(int_tag, same_bits<Whole<Work>>(made_nan<Work>()));
      unsure = points_with(sums, &open, [&](Vec<Work> values) HWY_ATTR {
        return hn::RebindMask(tag, hn::BitCast(int_tag, values) == made);
      });
    }
    const Work* const weights = windows_.weights(0, 0);
    const int rows = pass_.rank * pass_.basis.taps;
    const Range span = open.span();
    unsure.add(PointSet::where<Work>(span.begin, span.end, [&](int at) HWY_ATTR {
      const auto is_quick = hn::Load(int_tag, windows_.ways + at) == hn::Set(int_tag, way::quick);
      auto least = hn::IfThenElseZero(hn::RebindMask(tag, is_quick), hn::Set(tag, 1));
      for (int row = 0; row < rows; row += 2) {
        least = hn::Min(least, hn::Abs(hn::Load(tag, weights + row * batch + at) *
                                       hn::Load(tag, weights + (row + 1) * batch + at)));
      }
      return hn::And(least == hn::Zero(tag), open.mask<Work>(at));
    }));
    return unsure;
  }

  HWY_NOINLINE void redo(const PointSet& points, const Sums<Work>& sums) {
    if (!careful_) {
      careful_ = std::make_unique<Chosen<Work>>(
          pass_, voids_ ? std::optional(pass_.missing_samples) : std::nullopt);
    }
    careful_->choose(splits_, points);
    careful_->redo(
        sums.in, sums.in_room, sums,
        [](int /*channel*/, int /*first*/, int /*count*/, Work* /*results*/) {},
        [](Work sum) { return sum != sum; });
  }

  const PointPass& pass_;
  const Splits<Work>& splits_;
  const Windows<Work>& windows_;
  Work settled_;
  Work marker_ = pass_.has_slopes()
                     ? NAN
                     : load_widened<Work>(pass_.out_type,
                                          reinterpret_cast<const char*>(&pass_.marker.bits), false);
  /// None where there are no missing samples, or only the general path can tell them.
  std::optional<Voids<Work>> voids_;
  bool found_voids_ = false;
  std::unique_ptr<Chosen<Work>> careful_;
  std::unique_ptr<Coasts<Work>> coasts_;
};
