#include "axis/steps.hpp"

#include <algorithm>
#include <numeric>

#include "base/integer.hpp"

namespace gridlerp {

Steps::Steps(Index from, Index to, Align align, bool antialias, Method method)
    : length(from), outputs(to), step(from), unit(to), covers_cells(basis_of(method).covers_cells) {
  if (align == Align::centers) {
    step = 2 * from;
    start = from - to;
    unit = 2 * to;
  } else if (align == Align::corners) {
    step = to == 1 ? 0 : from - 1;
    unit = std::max<Index>(to - 1, 1);
  }
  stretched = step > unit && !basis_of(method).picks && (antialias || covers_cells);
  // Under `clamp` the end sample would get the weight of every tap past it.
  if (stretched) usual_boundary = align == Align::corners ? Boundary::fill : Boundary::symmetric;
}

Index Steps::period() const {
  return unit / std::gcd(step, unit);
}

Index Steps::shift() const {
  return step / std::gcd(step, unit);
}

Range Steps::interior(int radius) const {
  // A spline's reach, a centre that lies outside and rounding each take a sample more.
  Index rim = step == 0 ? outputs : (radius + 3) * divide_up(unit, step);
  // Each output of a strong shrink has many weights, so those ends are cut close.
  if (step >= 4 * unit && stretched) rim = radius + (start > 0 ? 0 : 1);
  return 2 * rim < outputs ? Range{rim, outputs - rim} : Range{};
}

Index Steps::taps(const Kernel& kernel) const {
  if (!spreads()) return kernel.taps();
  // Centres fall only on multiples of this, which at whole ratios spares a tap.
  const Index grain = std::gcd(step, unit);
  const Index nearest_below = ((start + reach(kernel.radius) - 1) % grain + grain) % grain;
  return split(2 * reach(kernel.radius) - 2 - nearest_below).index + 1;
}

}  // namespace gridlerp
