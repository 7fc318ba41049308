// One axis of a point of an antialiased affine map.
#pragma once

#include <algorithm>

#include "points/positions.hpp"

namespace gridlerp {

/// A kernel stretched by `width` along one axis, as terms that each read one sample.
class WidenedWindow {
 public:
  struct Term {
    /// Or `boundaries::fill_sample`.
    Index sample;
    double weight;
    /// Whether it can vouch for a mean: it is the nearest, or the axis shrinks.
    bool vouches;
  };

  /// The weights that it keeps. A sum along the last axis starts afresh after so many.
  static constexpr int kept = 32;

  /// `rounding` is how far that alone may have moved the position.
  GRIDLERP_HD void place(Basis basis, Parameters<double> how, const LatticeAxis& along,
                         double position, double width, double rounding) {
    basis_ = basis;
    how_ = how;
    along_ = &along;
    position_ = position;
    width_ = width;
    rounding_ = 2 * rounding / width;
    taps_ = 2 * static_cast<int>(::ceil(how.radius * width));
    first_ = static_cast<Index>(::floor(position)) + 1 - taps_ / 2;
    double sum = 0;
    bases::All::visit(basis, [&](auto record) {
      GRIDLERP_NO_UNROLL
      for (int tap = 0; tap < taps_; ++tap) {
        const double weight = decltype(record)::at(how, distance_to(first_ + tap));
        if (tap < kept) weights_[tap] = weight;
        sum += weight;
      }
    });
    scale_ = 1 / sum;
    samples_ = {first_, first_ + taps_};
    folds_ = (along.boundary == Boundary::fill || along.boundary == Boundary::extrapolate) &&
             (samples_.begin < 0 || samples_.end > along.length);
    if (folds_) fold();
  }

  GRIDLERP_HD int terms() const { return static_cast<int>(samples_.end - samples_.begin); }

  /// Whether its terms are the samples from `first` on, with weights that it has kept.
  GRIDLERP_HD bool is_inside() const {
    return taps_ <= kept && first_ >= 0 && first_ + taps_ <= along_->length;
  }
  GRIDLERP_HD Index first() const { return first_; }
  GRIDLERP_HD double inside_weight(int tap) const { return weights_[tap] * scale_; }

  GRIDLERP_HD bool ends_block(int number) const {
    return number + 1 == terms() || (samples_.begin + number + 1 - first_) % kept == 0;
  }

  GRIDLERP_HD Term term(int number) const {
    const Index index = samples_.begin + number;
    const Index last = along_->length - 1;
    const double near =
        folds_ ? ::fmin(::fmax(position_, 0.0), static_cast<double>(last)) : position_;
    const double lead = static_cast<double>(index) - near;
    Term own{index, (folds_ ? folded(index) : weight_at(index)) * scale_,
             width_ > 1 || (lead > -0.5 && lead <= 0.5)};
    if (index < 0 || index > last)
      boundaries::extend(index, last + 1, along_->boundary,
                         [&](Index sample, double /*factor*/) { own.sample = sample; });
    return own;
  }

 private:
  /// A tap that only rounding has moved off a zero of the kernel would spread a NaN.
  GRIDLERP_HD double distance_to(Index index) const {
    return PointMap::snapped(::fabs(static_cast<double>(index) - position_) / width_, rounding_);
  }

  GRIDLERP_HD_COLD double weigh(Index index) const {
    const double distance = distance_to(index);
    double weight = 0;
    bases::All::visit(basis_, [&](auto record) { weight = decltype(record)::at(how_, distance); });
    return weight;
  }

  GRIDLERP_HD double weight_at(Index index) const {
    const Index tap = index - first_;
    if (tap < 0 || tap >= taps_) return 0;
    return tap < kept ? weights_[tap] : weigh(index);
  }

  /// Among `ends_`, or -1.
  GRIDLERP_HD int slot_of(Index sample) const {
    const Index back = along_->length - 1 - sample;
    return static_cast<int>(sample < 2 ? sample : (back < 2 ? 2 + back : -1));
  }

  /// For the boundaries whose samples outside are sums, so that each real one has one weight.
  GRIDLERP_HD_COLD void fold() {
    const Index length = along_->length;
    for (double& end : ends_) end = 0;
    GRIDLERP_NO_UNROLL
    for (Index index = first_; index < first_ + taps_; ++index) {
      boundaries::extend(index, length, along_->boundary, [&](Index sample, double factor) {
        if (slot_of(sample) >= 0) ends_[slot_of(sample)] += factor * weight_at(index);
      });
    }
    samples_ = {std::max<Index>(std::min(first_ - 1, length - 2), 0),
                std::min(std::max<Index>(first_ + taps_ + 1, 2), length)};
  }

  GRIDLERP_HD_COLD double folded(Index sample) const {
    if (slot_of(sample) >= 0) return ends_[slot_of(sample)];
    if (along_->boundary == Boundary::extrapolate) return weight_at(sample);
    // Turned about each end in turn, it comes back with the other sign.
    const Index cycle = 2 * (along_->length - 1);
    double weight = 0;
    for (Index turn = (first_ / cycle - 1) * cycle; turn - sample < first_ + taps_; turn += cycle)
      weight += weight_at(turn + sample) - weight_at(turn - sample);
    return weight;
  }

  Basis basis_;
  Parameters<double> how_;
  const LatticeAxis* along_;
  double position_;
  double width_;
  double rounding_;
  Index first_;
  int taps_;
  /// Those of its terms.
  Range samples_;
  bool folds_;
  double scale_;
  double weights_[kept];
  /// If it `folds_`: the weights of the two samples at each end.
  double ends_[4];
};

}  // namespace gridlerp
