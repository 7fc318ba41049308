// Places a batch of points, fetches and sums their taps, and stores the results.

/// The bytes from the first element of some channels of a lattice to the end of the last.
inline Index room_of(const PointPass& pass, const Dims& channels, DType dtype,
                     bool is_prefiltered) {
  Index room = size_of(dtype);
  for (const LatticeAxis& along : std::span(pass.lattice.axes, pass.rank)) {
    const points::Run run(along, is_prefiltered);
    room += (run.length - 1) * std::max<Index>(run.stride, 0);
  }
  for (const Dim& dim : std::span(channels.dim, channels.count))
    room += (dim.extent - 1) * std::max<Index>(dim.in_stride, 0);
  return room;
}

/// Makes the values, or one of the slopes.
template <class Work>
class Summer {
 public:
  Summer(const PointPass& pass, Splits<Work>& splits, Fetch fetch)
      : pass_(pass),
        splits_(splits),
        picks_(fetch == Fetch::picks),
        windows_(pass, splits, picks_),
        samples_{windows_,
                 pass.rank,
                 pass.basis.taps,
                 interleaved_channels(pass),
                 pass.in_type,
                 pass.hides_missing() ? std::optional(pass.missing_samples) : std::nullopt,
                 windows_.offsets},
        narrow_run_(narrow_run_for<Work>(pass.out_type)) {
    const Index element = size_of(pass.in_type);
    for (int axis = 0; axis < pass.rank; ++axis) {
      const InteriorAxis& along = windows_.axes[axis];
      samples_.strides[axis] = along.stride;
      reach_ += (samples_.taps - 1) * Index{std::max(along.stride, 0)};
    }
    falling_strides_ = samples_.strides;
    std::ranges::sort(falling_strides_, std::ranges::greater(),
                      [](Index own) { return std::abs(own); });
    ahead_ = distance_ahead();
    if (fetch == Fetch::quads) quick_ = sum_quads_for(samples_);
    if (fetch == Fetch::channels) quick_ = sum_channels_for(samples_);
    const Index row = (fetch == Fetch::quads ? samples_.taps : 1) * channels() * element;
    reach_ += channels() * element - row +
              round_up(row, fetch == Fetch::quads ? quad_bytes : lanes<Work> * element);
    if (channels() > 1) {
      planes_.drop_innermost();
      sample_planes_.drop_innermost();
    }
    run_ = static_cast<int>(
        std::clamp<Index>(tuning::stored_sums / channels() / step * step, step, batch));
    sums_.resize(run_ * channels() + step);
    const Index dense = channels() * size_of(pass.out_type);
    streams_ = !picks_ && pass.out_strides[2] == dense &&
               pass.count() * planes_.elements() * dense >= tuning::streaming_bytes;
    if (streams_) buffer_.resize(run_ * dense + 2 * cache_line);
    if (picks_) pixels_.resize(dense);
    choose_fills(0);
  }

  Summer(const Summer&) = delete;
  Summer& operator=(const Summer&) = delete;

  ~Summer() {
    stream_.finish();
    if (streams_) hwy::FlushStream();
  }

  void follow_item() {
    if (pass_.positions.has_rows()) return;
    windows_.follow_slack();
    ahead_ = distance_ahead();
  }

  HWY_NOINLINE void read() {
    const Place& first = splits_.first;
    const int count = splits_.count;
    windows_.place_batch();
    if (mender_) mender_->forget();
    const bool scatters = is_scattered(count);
    samples_.ahead = scatters ? std::nullopt : std::optional(ahead_);
    const bool reads_cells =
        scatters && pass_.cell_layout != nullptr && quick_ != nullptr && samples_.taps == 2;
    live_ = live_points();
    const Index pixel = pass_.out_strides[2];
    for (Index plane = 0, planes = planes_.elements(); plane < planes; ++plane) {
      const Offsets at = planes_.offsets(plane);
      const Index among_samples =
          pass_.basis.is_prefiltered ? sample_planes_.offsets(plane).in : at.in;
      Sums<Work> sums{pass_.in + at.in,
                      static_cast<const char*>(pass_.lattice.values.samples) + among_samples,
                      in_room_ - at.in,
                      sample_room_ - among_samples,
                      0,
                      0,
                      channels(),
                      sums_.data()};
      if (pass_.fill_count != 0 && channels() == 1) choose_fills(plane);
      sums.first_channel = plane * channels();
      char* const out = pass_.out + at.out + pass_.out_offset(first);
      if (scatters && !reads_cells && channels() <= tuning::most_quad_channels)
        ask_for_rows(sums.in, count);
      const bool extrapolates = picks_ && windows_.has_careful;
      if (extrapolates) pixels_.resize((batch + 1) * channels() * size_of(pass_.out_type));
      for (; sums.begin < count && (!picks_ || extrapolates); sums.begin += run_) {
        sums.end = std::min(sums.begin + run_, count);
        if (picks_) {
          std::fill(sums.values, sums.of(sums.end), settled_);
        } else if (!reads_cells) {
          sum(sums);
        } else if constexpr (std::is_same_v<Work, float>) {
          pass_.rank == 2 ? sum_cells<2>(pass_, windows_, count, sums_.data())
                          : sum_cells<3>(pass_, windows_, count, sums_.data());
        }
        const Index dense = channels() * size_of(pass_.out_type);
        picks_ ? finish(sums, &pixels_[dense], dense) : finish(sums, out, pixel);
      }
      if (picks_) pick(sums.in, count, out);
      if (picks_ && pass_.nodata.occurs) mark_missing(count, out);
      for (int point = 0; point < count && windows_.worst_way == way::general; ++point) {
        if (windows_.ways[point] == way::general) unmade_.push_back({point, {0, channels()}});
      }
      for (const auto& [point, own] : unmade_)
        write_point(pass_, {first[0], first[1], first[2] + point},
                    {plane * channels() + own.begin, plane * channels() + own.end});
      unmade_.clear();
    }
  }

 private:
  static constexpr int step = lanes<Work>;
  static constexpr Tag<Work> tag{};
  static constexpr Tag<Whole<Work>> int_tag{};

  Index channels() const { return samples_.channels; }

  /// For a plane whose channels are numbered from `first` on.
  void choose_fills(Index first) {
    outside_.resize(pass_.fill_count == 0 ? 1 : channels() * step);
    outside_[0] = static_cast<Work>(outside_value(pass_));
    for (Index at = 0; at < std::ssize(outside_) && pass_.fill_count != 0; ++at) {
      const Fill& own = pass_.fill_of(first + at % channels());
      outside_[at] =
          load_widened<Work>(pass_.out_type, reinterpret_cast<const char*>(&own.bits), false);
      if (pass_.has_slopes()) outside_[at] = std::isnan(own.value) ? NAN : 0;
    }
    for (Index channel = 0; channel < channels() && picks_; ++channel)
      store_fill(pass_.out_type, pass_.fill_of(first + channel),
                 &pixels_[channel * size_of(pass_.out_type)]);
  }

  /// Gives some points' sums the values that points outside have.
  HWY_INLINE void put_outside(Work* to, Work* end) const {
    if (outside_.size() == 1) return std::fill(to, end, outside_[0]);
    for (; to < end; to += outside_.size())
      std::copy_n(outside_.data(), std::min(std::ssize(outside_), end - to), to);
  }

  /// A NaN that an integer cannot hold becomes its own channel's fill value.
  HWY_NOINLINE void give_own_fills(const Sums<Work>& sums, bool has_nan) const {
    const Index each = channels();
    windows_.odd.for_each_vector(sums.begin, sums.end, [&](int at) HWY_ATTR {
      for (int point = at; point < at + step; ++point) {
        if (windows_.ways[point] == way::fill) put_outside(sums.of(point), sums.of(point + 1));
      }
    });
    if (!has_nan || !is_integer(pass_.out_type)) return;
    for (Work* pixel = sums.values; pixel < sums.of(sums.end); pixel += each) {
      for (Index channel = 0; channel < each; ++channel)
        pixel[channel] = std::isnan(pixel[channel]) ? outside_[channel] : pixel[channel];
    }
  }

  /// Whether neighbouring points read far apart, going by a few, and memory has to serve them.
  bool is_scattered(int count) const {
    const auto is_far = [&](int point) {
      return std::abs(windows_.offsets[point] - windows_.offsets[std::max(point - 1, 0)]) >
             tuning::scattered_bytes;
    };
    return windows_.span > tuning::cached_bytes &&
           int{is_far(count / 4)} + int{is_far(count / 2)} + int{is_far(count - 1)} >= 2;
  }

  /// Where no CPU foresees: a little further down.
  Index distance_ahead() const {
    const int rank = pass_.rank;
    const int taps = pass_.basis.taps;
    const InteriorAxis* const axes = windows_.axes;
    if (windows_.span <= tuning::cached_bytes) return 0;
    if (pass_.positions.has_rows()) {
      return (rank == 3 ? (taps - 1) * falling_strides_[0] : 0) +
             (rank == 1 ? 0 : (taps + tuning::prefetch_rows) * falling_strides_[rank - 2]);
    }
    Index distance = 0;
    for (int axis = 0; axis < rank; ++axis) {
      const double length = axes[axis].length;
      const Place middle{pass_.points[0] / 2, pass_.points[1] / 2, pass_.points[2] / 2};
      const double moved =
          pass_.positions.mapped(axis,
                                 {middle[0], middle[1] + tuning::mapped_rows_ahead, middle[2]}) -
          pass_.positions.mapped(axis, middle);
      distance += ((std::fabs(moved) < length ? static_cast<Index>(moved) : 0) + taps / 2) *
                  axes[axis].stride;
    }
    return distance;
  }

  /// The sums alone would wait for one line of the cache after another.
  HWY_NOINLINE void ask_for_rows(const char* in, int count) const {
    for_each_tap(
        picks_ ? 0 : pass_.rank - 1, samples_.taps, falling_strides_.data(),
        [&](Index offset, const auto& /*taps*/) {
          for (int point = 0; point < count; ++point)
            GRIDLERP_PREFETCH(in + offset + windows_.offsets[point], 0, 2);
        },
        [](int /*axis*/, int /*tap*/) {}, [](int /*axis*/) {});
  }

  /// The vectors before and after these are all the fill value.
  Range live_points() const {
    Range live{0, splits_.padded};
    if (windows_.worst_way < way::fill) return live;
    const auto is_fill = [&](Index at) HWY_ATTR {
      return live.size() > 0 && hn::AllTrue(int_tag, hn::Load(int_tag, windows_.ways + at) ==
                                                         hn::Set(int_tag, way::fill));
    };
    while (is_fill(live.begin)) live.begin += step;
    while (is_fill(live.end - step)) live.end -= step;
    return live;
  }

  Sums<Work> live_part(Sums<Work> sums) const {
    const auto first = static_cast<int>(std::clamp<Index>(live_.begin, sums.begin, sums.end));
    sums.values = sums.of(first);
    sums.begin = first;
    sums.end = static_cast<int>(std::clamp<Index>(live_.end, first, sums.end));
    return sums;
  }

  HWY_NOINLINE void sum(const Sums<Work>& sums) {
    const int first = live_part(sums).begin;
    const int last = live_part(sums).end;
    // The quick sums read on past their last tap, which must not take them out of the array.
    const Index limit = sums.in_room - reach_;
    const auto is_quick = [&](int at) HWY_ATTR {
      int is_past = 0;
      for (int point = at; point < at + step; ++point)
        is_past |= int{windows_.offsets[point] > limit};
      return is_past == 0;
    };
    for (int begin = first, end = last; begin < last; begin = std::exchange(end, last)) {
      bool quickly = quick_ != nullptr;
      if (quickly && windows_.highest_offset > limit) {
        quickly = is_quick(begin);
        for (end = begin + step; end < last && is_quick(end) == quickly;) end += step;
        end = std::min(end, last);
      }
      quickly ? quick_(samples_, sums.in, begin, end, sums.of(begin))
              : sum_staged(sums, begin, end);
    }
  }

  HWY_NOINLINE void sum_staged(const Sums<Work>& sums, int begin, int end) {
    if (!stage_) stage_.emplace(pass_, windows_, samples_.missing);
    StagedSums<Work>& stage = *stage_;
    const Index size = size_of(pass_.in_type);
    alignas(cache_line) Work results[tuning::most_quad_channels][tuning::staged_points];
    for (; begin < end; begin += stage.points) {
      const int count = std::min(stage.points, end - begin);
      Work* const to = sums.of(begin);
      for (Index done = 0; done < channels(); done += stage.channels) {
        const auto used = static_cast<int>(std::min<Index>(stage.channels, channels() - done));
        stage.fetch(sums.in + done * size, sums.in_room - done * size, begin, count, used);
        for (int channel = 0; channel < used; ++channel)
          stage.sum(channel, channels() == 1 ? to : results[channel]);
        const auto interleave = [&]<int Channels>() HWY_ATTR {
          for (int at = 0; at < count; at += step) {
            Vec<Work> each[Channels];
            for (int k = 0; k < Channels; ++k) each[k] = hn::Load(tag, results[k] + at);
            store_interleaved<Work>(each, to + at * Channels);
          }
        };
        if (channels() == 2) interleave.template operator()<2>();
        if (channels() == 3) interleave.template operator()<3>();
        if (channels() == 4) interleave.template operator()<4>();
        for (int channel = 0; channel < used && channels() > 4; ++channel) {
          for (int at = 0; at < count; ++at)
            to[at * channels() + done + channel] = results[channel][at];
        }
      }
    }
  }

  /// Gives `value` to every sum of the points whose way lies from `least` to `most`.
  HWY_NOINLINE void set_ways(const Sums<Work>& sums, int least, int most, Work value) const {
    windows_.odd.for_each_vector(sums.begin, sums.end, [&](int at) HWY_ATTR {
      const auto ways = hn::Load(int_tag, windows_.ways + at);
      const auto is_other = hn::RebindMask(
          tag, hn::Or(hn::Lt(ways, hn::Set(int_tag, least)), hn::Gt(ways, hn::Set(int_tag, most))));
      Work* const to = sums.of(at);
      if (sums.channels == 1) {
        hn::Store(hn::IfThenElse(is_other, hn::Load(tag, to), hn::Set(tag, value)), tag, to);
      } else if (hn::AllFalse(tag, is_other)) {
        std::fill_n(to, step * sums.channels, value);
      } else if (!hn::AllTrue(tag, is_other)) {
        for_each_bit(bits_of<Work>(hn::Not(is_other)), [&](int lane) {
          std::fill_n(to + lane * sums.channels, sums.channels, value);
        });
      }
    });
  }

  /// Turns quick sums into results.
  HWY_INLINE void settle(const Sums<Work>& sums) {
    Work* const values = sums.values;
    const Index count = (sums.end - sums.begin) * channels();
    if (windows_.has_careful) set_ways(sums, way::careful, way::careful, made_nan<Work>());
    // The lanes past the last point must not be taken for points.
    std::fill(values + count, sums.of(round_up(sums.end, step)), settled_);
    auto is_nan = hn::FirstN(tag, 0);
    const bool may_be_nan = !is_integer(pass_.in_type) || pass_.nodata.is_given ||
                            windows_.has_careful || windows_.worst_way == way::general;
    for (Index at = 0; at < count && may_be_nan; at += step)
      is_nan = hn::Or(is_nan, hn::IsNaN(hn::Load(tag, values + at)));
    const bool mends = !hn::AllFalse(tag, is_nan);
    if (mends) mend(sums);
    if (pass_.has_slopes()) scale(sums);
    if (pass_.nodata.can_collide) find_collisions(sums);
    if (mends) mender_->mark_voids(sums);
    if (pass_.fill_count != 0) return give_own_fills(sums, mends);
    if (windows_.worst_way >= way::fill) set_ways(sums, way::fill, way::fill, outside_[0]);
  }

  /// Stores the results, the points `pixel` bytes apart.
  HWY_NOINLINE void finish(const Sums<Work>& sums, char* out, Index pixel) {
    const Sums<Work> live = live_part(sums);
    if (live.begin < live.end) settle(live);
    put_outside(sums.values, live.values);
    put_outside(sums.of(live.end), sums.of(sums.end));
    const Work* const values = sums.values;
    const Index count = (sums.end - sums.begin) * channels();
    const Index element = size_of(pass_.out_type);
    out += sums.begin * pixel;
    if (streams_ && collisions_.empty() && unmade_.empty() && windows_.worst_way != way::general) {
      if (out != streamed_to_) end_stream(out);
      narrow_run_(values, count, pass_.fill, stream_.room(), element);
      stream_.commit(count * element);
      streamed_to_ += count * element;
    } else if (channels() == 1 || pixel == channels() * element) {
      narrow_run_(values, count, pass_.fill, out, channels() == 1 ? pixel : element);
    } else {
      for (Index point = 0; point < sums.end - sums.begin; ++point)
        narrow_run_(values + point * channels(), channels(), pass_.fill, out + point * pixel,
                    element);
    }
    for (const Index at : collisions_) {
      char* const to = out + at / channels() * pixel + at % channels() * element;
      pass_.nodata.keep_valid(to - (pass_.part_offset == 0 ? 0 : element), values[at]);
    }
    collisions_.clear();
  }

  /// Starts another at `next`.
  HWY_NOINLINE void end_stream(char* next) {
    stream_.finish();
    stream_.start(buffer_.data(), streamed_to_ = next);
  }

  HWY_NOINLINE void mend(const Sums<Work>& sums) {
    if (windows_.worst_way >= way::fill) set_ways(sums, way::fill, way::general, settled_);
    splits_.find_all();
    if (!mender_) mender_.emplace(pass_, splits_, windows_, settled_);
    mender_->mend(sums).for_each([&](int point) {
      for (Index channel = 0; channel < channels(); ++channel) {
        if (std::isnan(sums.of(point)[channel])) unmade_.push_back({point, {channel, channel + 1}});
      }
    });
  }

  /// Turns slopes for each sample into slopes for each unit of the coordinates.
  HWY_NOINLINE void scale(const Sums<Work>& sums) const {
    const LatticeAxis& along = pass_.lattice.axes[pass_.slopes.begin];
    Work* HWY_RESTRICT const values = sums.values;
    const Work* const scales = splits_.scales[pass_.slopes.begin] + sums.begin;
    const Index count = sums.end - sums.begin;
    const Index each = channels();
    if (along.nodes == nullptr) {
      const auto factor = static_cast<Work>(along.scale_at(0));
      for (Index at = 0; at < count * each && factor != 1; ++at) values[at] *= factor;
    } else if (each == 1) {
      for (Index point = 0; point < count; ++point) values[point] *= scales[point];
    } else {
      for (Index point = 0; point < count; ++point) {
        for (Index at = point * each; at < (point + 1) * each; ++at) values[at] *= scales[point];
      }
    }
  }

  /// Notes the valid sums that could be rounded to a mark.
  HWY_NOINLINE void find_collisions(const Sums<Work>& sums) {
    const auto lowest = hn::Set(tag, static_cast<Work>(pass_.colliding_sums.lowest));
    const auto highest = hn::Set(tag, static_cast<Work>(pass_.colliding_sums.highest));
    const Index count = (sums.end - sums.begin) * channels();
    for (Index at = 0; at < count; at += step) {
      const auto values = hn::Load(tag, sums.values + at);
      const auto is_within = hn::And(values >= lowest, values <= highest);
      if (hn::AllFalse(tag, is_within)) continue;
      for_each_bit(bits_of<Work>(is_within), [&](int lane) {
        if (at + lane < count && windows_.ways[sums.begin + (at + lane) / channels()] < way::fill)
          collisions_.push_back(sums.values + at + lane - sums_.data());
      });
    }
  }

  HWY_NOINLINE void pick(const char* in, int count, char* out) const {
    const Index bytes = channels() * size_of(pass_.in_type);
    const Index pixel = pass_.out_strides[2];
    const char* const pixels = pixels_.data();
    const auto begin = static_cast<int>(std::min<Index>(live_.begin, count));
    const auto end = static_cast<int>(std::min<Index>(live_.end, count));
    const Index* const offsets = windows_.offsets + begin;
    if (samples_.ahead && windows_.span > tuning::cached_bytes * 4) {
      for (int point = 0; point < end - begin; point += tuning::prefetch_spacing)
        GRIDLERP_PREFETCH(in + offsets[point] + *samples_.ahead, 0, 2);
    }
    copy_pieces([=](int point) { return in + offsets[point]; }, end - begin, bytes,
                out + begin * pixel, pixel);
    if (windows_.worst_way == way::quick) return;
    for (const auto& [first, last] : {std::pair(0, begin), std::pair(end, count)}) {
      if (pixel == bytes) {
        repeat(pixels, bytes, (last - first) * bytes, out + first * pixel);
      } else {
        copy_pieces([=](int /*point*/) { return pixels; }, last - first, bytes, out + first * pixel,
                    pixel);
      }
    }
    windows_.odd.for_each_vector(begin, end, [&](int at) HWY_ATTR {
      const Whole<Work>* const ways = windows_.ways + at;
      copy_pieces(
          [&](int lane) {
            if (ways[lane] == way::quick) return in + windows_.offsets[at + lane];
            return pixels + (ways[lane] == way::careful ? (at + lane + 1) * bytes : 0);
          },
          std::min(step, end - at), bytes, out + at * pixel, pixel);
    });
  }

  /// Fills `total` bytes with copies of a piece.
  static void repeat(const char* piece, Index bytes, Index total, char* to) {
    if (total == 0) return;
    if (std::equal(piece + 1, piece + bytes, piece)) return void(std::memset(to, *piece, total));
    std::memcpy(to, piece, bytes);
    for (; bytes < total; bytes *= 2) std::memcpy(to + bytes, to, std::min(bytes, total - bytes));
  }

  /// Every spelling of a missing sample becomes the one mark.
  HWY_NOINLINE void mark_missing(int count, char* out) const {
    visit_real(pass_.out_type, [&]<class T>(T /*element*/) HWY_ATTR {
      // No integer has a second spelling.
      if constexpr (!std::is_integral_v<T>) {
        const auto marker = static_cast<BitsOf<T>>(pass_.marker.bits);
        const Marks::Test<T> marks(pass_.nodata.in_samples);
        const auto mark = [&](Index each, Index pixel) HWY_ATTR {
          for (int point = 0; point < count; ++point) {
            const int is_picked = int{windows_.ways[point] == way::quick};
            for (Index channel = 0; channel < each; ++channel) {
              char* const to = out + point * pixel + channel * sizeof(T);
              store(to, (is_picked & int{marks.matches(load<T>(to))}) != 0 ? marker
                                                                           : load<BitsOf<T>>(to));
            }
          }
        };
        const Index pixel = pass_.out_strides[2];
        const bool are_alike =
            windows_.worst_way == way::quick || (!windows_.has_careful && pass_.fill_count == 0 &&
                                                 pass_.fill.bits == pass_.marker.bits);
        if (are_alike && pixel == channels() * Index{sizeof(T)}) {
          for (char *to = out, *end = out + count * pixel; to < end; to += sizeof(T))
            store(to, marks.matches(load<T>(to)) ? marker : load<BitsOf<T>>(to));
          return;
        }
        channels() == 1 && pixel == sizeof(T) ? mark(1, sizeof(T)) : mark(channels(), pixel);
      }
    });
  }

  const PointPass& pass_;
  Splits<Work>& splits_;
  bool picks_;
  BatchWindows<Work> windows_;
  Samples<Work> samples_;
  NarrowRun<Work> narrow_run_;
  Sum<Work> quick_ = nullptr;
  std::optional<StagedSums<Work>> stage_;
  std::optional<Mender<Work>> mender_;
  /// The channels that are not interleaved.
  Dims planes_ = pass_.channels;
  Dims sample_planes_ = pass_.sample_channels();
  Index in_room_ = room_of(pass_, planes_, pass_.in_type, pass_.basis.is_prefiltered);
  Index sample_room_ = room_of(pass_, sample_planes_, pass_.sample_type, false);
  /// How far `quick_` reads from a window's start.
  Index reach_ = 0;
  /// Those of the axes, from the outermost in memory on.
  std::array<Index, max_point_rank> falling_strides_{};
  Index ahead_ = 0;
  /// What a point outside gives: one value, or those of a vector of points if the channels differ.
  std::vector<Work> outside_;
  /// Stands for a sum that will be replaced: it is neither NaN nor rounded to a mark.
  Work settled_ = pass_.colliding_sums.lowest > 0 ? -INFINITY : INFINITY;
  /// For picks: the fill value's, and then those of the points that extrapolate.
  std::vector<char> pixels_;
  Range live_;
  /// The points whose sums are stored together, and those sums.
  int run_ = 0;
  AlignedVector<Work> sums_;
  /// A large output is written past the cache, but for the runs that will be touched again.
  bool streams_ = false;
  ByteStream stream_;
  AlignedVector<char> buffer_;
  char* streamed_to_ = nullptr;
  std::vector<Index> collisions_;
  /// Points, and which of their interleaved channels.
  std::vector<std::pair<int, Range>> unmade_;
};

/// The derivatives share the positions, and take turns while a batch is in the cache.
template <class Work>
class BatchReader final : public Reader {
 public:
  BatchReader(const PointPass& pass, Fetch fetch) : splits_(pass) {
    slope_passes_.resize(pass.has_slopes() ? pass.slopes.size() : 0);
    part_slopes();
    for (const PointPass& own : pass.has_slopes() ? slope_passes_ : std::span(&pass, 1))
      summers_.push_back(std::make_unique<Summer<Work>>(own, splits_, fetch));
  }

  void read(Index z, Index y, Index x, int count) override {
    splits_.start(z, y, x, count);
    for (const auto& summer : summers_) summer->read();
  }

  void follow_item() override {
    part_slopes();
    for (const auto& summer : summers_) summer->follow_item();
  }

 private:
  void part_slopes() {
    const PointPass& pass = splits_.pass;
    for (Index number = 0; number < std::ssize(slope_passes_); ++number) {
      PointPass& own = slope_passes_[number] = pass;
      own.slopes = {pass.slopes.begin + number, pass.slopes.begin + number + 1};
      own.out += number * pass.slope_stride;
    }
  }

  Splits<Work> splits_;
  std::vector<PointPass> slope_passes_;
  std::vector<std::unique_ptr<Summer<Work>>> summers_;
};
