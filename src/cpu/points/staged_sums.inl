// Sums of any windows, in any type and layout, from a `Stage`.

template <class Work>
class StagedSums : public Stage<Work> {
 public:
  StagedSums(const PointPass& pass, const Windows<Work>& windows, std::optional<Interval> missing)
      : Stage<Work>(shape_of(pass, windows, missing)), pass_(pass), windows_(windows) {
    const int taps = pass.basis.taps;
    partial_.resize(this->window / taps * this->points);
    const auto choose = [&]<bool IsCareful>() {
      sum_along_[IsCareful] = taps == 2   ? &StagedSums::sum_along<2, IsCareful>
                              : taps == 4 ? &StagedSums::sum_along<4, IsCareful>
                                          : &StagedSums::sum_along<0, IsCareful>;
    };
    choose.template operator()<false>();
    choose.template operator()<true>();
  }

  /// Stages `count` points from `first` on.
  void fetch(const char* in, Index room, int first, int count, int used) {
    first_ = first;
    count_ = static_cast<int>(round_up(count, step));
    WindowPlaces<Work> places{windows_.offsets + first, windows_.highest_offset};
    for (int axis = 0; axis < pass_.rank; ++axis)
      places.starts[axis] = windows_.wraps[axis] ? windows_.starts[axis] + first : nullptr;
    Stage<Work>::fetch(in, room, places, count_, used);
  }

  /// `points::contract_inside`.
  void sum(int channel, Work* to) { contract(channel, false, to); }

  /// The general path's sum.
  void sum_with_care(int channel, const Fill& fill, Work* to) {
    fill_ = std::isnan(fill.value) ? made_nan<Work>() : static_cast<Work>(fill.value);
    if (pass_.lattice.values.fill_is_missing) fill_ = missing_nan<Work>();
    contract(channel, true, to);
  }

 private:
  static constexpr int step = lanes<Work>;

  void contract(int channel, bool is_careful, Work* to) {
    const Work* from = this->taps(channel);
    Index sums = 1;
    for (int axis = 1; axis < pass_.rank; ++axis) sums *= pass_.basis.taps;
    for (int axis = pass_.rank - 1; axis >= 0; --axis, from = partial_.data()) {
      (this->*sum_along_[is_careful ? 1 : 0])(axis, sums, from, axis == 0 ? to : partial_.data());
      sums /= pass_.basis.taps;
    }
  }

  static WindowShape shape_of(const PointPass& pass, const Windows<Work>& windows,
                              std::optional<Interval> missing) {
    WindowShape shape{pass.in_type, missing, interleaved_channels(pass)};
    for (const InteriorAxis& along : std::span(windows.axes, pass.rank))
      shape.axes.push_back({pass.basis.taps, along.stride, along.length});
    return shape;
  }

  /// `Taps` may be left as 0.
  template <int Taps, bool IsCareful>
  HWY_NOINLINE HWY_FLATTEN void sum_along(int axis, Index sums, const Work* from, Work* to) {
    const Tag<Work> tag;
    const auto zero = hn::Zero(tag);
    const int count = Taps != 0 ? Taps : pass_.basis.taps;
    const Index pitch = this->points;
    // The fill value is level along the inner axes.
    const auto fill = hn::Set(tag, pass_.slopes.begin > axis ? fill_ * 0 : fill_);
    const Boundary boundary = windows_.axes[axis].boundary;
    const bool has_extras = IsCareful && windows_.is_settled[axis] &&
                            (boundary == Boundary::pad || boundary == Boundary::extrapolate);
    for (int at = 0, end = count_; at < end; at += step) {
      Vec<Work> weights[Taps != 0 ? Taps : bases::Lanczos::taps];
      for (int tap = 0; tap < count; ++tap)
        weights[tap] = hn::Load(tag, windows_.weights(axis, tap) + first_ + at);
      const auto extra = has_extras ? hn::Load(tag, windows_.extras[axis] + first_ + at) : zero;
      for (Index row = 0; row < sums; ++row) {
        const auto sample = [&, line = from + row * count * pitch + at](int tap)
                                HWY_ATTR { return hn::Load(tag, line + tap * pitch); };
        auto sum = zero;
        if (has_extras && boundary == Boundary::extrapolate) {
          auto anchor = zero;
          for (int tap = count - 1; tap >= 0; --tap)
            anchor = hn::IfThenElse(weights[tap] == zero, anchor, sample(tap));
          anchor = hn::IfThenElseZero(hn::AndNot(extra == zero, hn::IsFinite(anchor)), anchor);
          for (int tap = 0; tap < count; ++tap)
            sum = add_taps<Work, true>(sum, weights[tap], sample(tap) - anchor);
          if (axis != pass_.slopes.begin) sum = sum + anchor;
        } else {
          for (int tap = 0; tap < count; ++tap)
            sum = add_taps<Work, IsCareful>(sum, weights[tap], sample(tap));
          if (has_extras) sum = add_taps<Work, true>(sum, extra, fill);
        }
        hn::StoreU(axis == 0 ? sum + zero : sum, tag, to + row * pitch + at);
      }
    }
  }

  const PointPass& pass_;
  const Windows<Work>& windows_;
  Work fill_ = 0;
  void (StagedSums::* sum_along_[2])(int, Index, const Work*, Work*) = {};
  int first_ = 0;
  int count_ = 0;
  AlignedVector<Work> partial_;
};
