// Cubic pieces between nodes, straight from the definitions in extended precision.
#pragma once

#include "reference/nodes.hpp"

namespace gridlerp::reference {

class Curve {
 public:
  /// With a period, the last node does not repeat the first.
  Curve(std::vector<Real> nodes, std::vector<Real> samples, const Options& options,
        std::optional<double> period = {})
      : x_(std::move(nodes)), y_(std::move(samples)), period_(period) {
    if (x_.back() < x_.front()) {
      std::ranges::reverse(x_);
      std::ranges::reverse(y_);
    }
    if (options.method == Method::spline) {
      solve(options.ends);
      return;
    }
    for (Index node = 0; node < count(); ++node) {
      slopes_.push_back(options.method == Method::pchip    ? pchip(node)
                        : options.method == Method::makima ? makima(node)
                                                           : parabola(node));
    }
  }

  /// For a point between the end nodes, or any with a period. The scale takes in the slopes.
  Value at(Real point, bool derives = false) const {
    if (period_) point -= std::floor((point - x_[0]) / *period_) * *period_;
    const Index cell =
        std::ranges::upper_bound(x_.begin(), x_.end() - (period_ ? 0 : 1), point) - x_.begin() - 1;
    const Real h = width(cell);
    const Real t = (point - x_[cell]) / h;
    const Real terms[] = {y(cell), y(cell + 1), h * slopes_[cell], h * slopes_[wrap(cell + 1)]};
    const Real values[] = {(1 + 2 * t) * (1 - t) * (1 - t), t * t * (3 - 2 * t),
                           t * (1 - t) * (1 - t), t * t * (t - 1)};
    const Real slopes[] = {6 * t * (t - 1), 6 * t * (1 - t), (1 - t) * (1 - 3 * t),
                           t * (3 * t - 2)};
    Value sum;
    for (int term = 0; term < 4; ++term)
      sum.value += terms[term] * (derives ? slopes[term] / h : values[term]);
    for (Index near = cell - 2; near <= cell + 2; ++near) {
      if (!exists(near)) continue;
      sum.scale =
          std::max({sum.scale, std::fabs(y(near)), std::fabs(y(near + 1)),
                    std::fabs(h * slopes_[wrap(near)]) / 4, std::fabs(h * secant(near)) / 4});
    }
    if (derives) sum.scale *= 4 / h;
    return sum;
  }

 private:
  Index count() const { return std::ssize(x_); }
  Index wrap(Index node) const { return (node % count() + count()) % count(); }
  bool exists(Index cell) const { return period_ || (cell >= 0 && cell < count() - 1); }
  Real y(Index node) const { return y_[wrap(node)]; }
  Real width(Index cell) const {
    return x_[wrap(cell + 1)] - x_[wrap(cell)] + (wrap(cell + 1) == 0 ? period_.value_or(0) : 0);
  }
  /// Past an end, they go on in a straight line.
  Real secant(Index cell) const {
    if (exists(cell)) return (y(cell + 1) - y(cell)) / width(cell);
    const Index in = cell < 0 ? 1 : -1;
    return count() == 2 ? secant(0) : 2 * secant(cell + in) - secant(cell + 2 * in);
  }

  Real parabola(Index node) const {
    if (!exists(node - 1) || !exists(node)) return secant(exists(node) ? node : node - 1);
    return (width(node) * secant(node - 1) + width(node - 1) * secant(node)) /
           (width(node - 1) + width(node));
  }

  Real pchip(Index node) const {
    if (exists(node - 1) && exists(node)) {
      if (secant(node - 1) * secant(node) <= 0) return 0;
      const Real first = 2 * width(node) + width(node - 1);
      const Real second = width(node) + 2 * width(node - 1);
      return (first + second) / (first / secant(node - 1) + second / secant(node));
    }
    if (count() == 2) return secant(0);
    const Index end = exists(node) ? node : node - 1;
    const Index next = exists(node) ? end + 1 : end - 1;
    const Real slope = ((2 * width(end) + width(next)) * secant(end) - width(end) * secant(next)) /
                       (width(end) + width(next));
    if (slope * secant(end) <= 0) return 0;
    return std::fabs(slope) > 3 * std::fabs(secant(end)) ? 3 * secant(end) : slope;
  }

  Real makima(Index node) const {
    const auto weight = [&](Index cell) {
      return std::fabs(secant(cell + 1) - secant(cell)) +
             std::fabs(secant(cell + 1) + secant(cell)) / 2;
    };
    const Real total = weight(node) + weight(node - 2);
    return total == 0 ? 0
                      : (weight(node) * secant(node - 1) + weight(node - 2) * secant(node)) / total;
  }

  /// Sets conditions on the second and third derivatives, and eliminates with pivoting.
  void solve(Ends ends) {
    const Index n = count();
    std::vector<std::vector<Real>> rows(n, std::vector<Real>(n + 1));
    // Adds `factor` times a cell's second derivative at `t`.
    const auto add = [&](Index row, Index cell, Real t, Real factor) {
      factor /= width(cell);
      rows[row][wrap(cell)] += factor * (6 * t - 4);
      rows[row][wrap(cell + 1)] += factor * (6 * t - 2);
      rows[row][n] += factor * (12 * t - 6) * secant(cell);
    };
    const auto add_third = [&](Index row, Index cell, Real factor) {
      add(row, cell, 1, factor / width(cell));
      add(row, cell, 0, -factor / width(cell));
    };
    for (Index node = 0; node < n; ++node) {
      const Index end = exists(node) ? node : node - 1;
      if (exists(node - 1) && exists(node)) {
        add(node, node - 1, 1, 1);
        add(node, node, 0, -1);
      } else if (ends == Ends::natural || n == 2) {
        add(node, end, node == 0 ? 0 : 1, 1);
      } else {
        add_third(node, end, width(end));
        if (n > 3) add_third(node, node == 0 ? 1 : end - 1, -width(end));
      }
    }
    for (Index pivot = 0; pivot < n; ++pivot) {
      const auto size = [&](const std::vector<Real>& row) { return std::fabs(row[pivot]); };
      rows[pivot].swap(*std::ranges::max_element(rows.begin() + pivot, rows.end(), {}, size));
      for (Index row = 0; row < n; ++row) {
        const Real factor = row == pivot ? 0 : rows[row][pivot] / rows[pivot][pivot];
        for (Index at = pivot; at <= n && factor != 0; ++at)
          rows[row][at] -= factor * rows[pivot][at];
      }
    }
    for (Index node = 0; node < n; ++node) slopes_.push_back(rows[node][n] / rows[node][node]);
  }

  std::vector<Real> x_;
  std::vector<Real> y_;
  std::optional<double> period_;
  std::vector<Real> slopes_;
};

}  // namespace gridlerp::reference
