// Interpolation inside your own CUDA kernel or host loop. It needs C++17 and no linking, and
// compiles under NVRTC.
#pragma once

#if __cplusplus < 201703L && !(defined(_MSVC_LANG) && _MSVC_LANG >= 201703L)
#error "gridlerp's sampler needs C++17: give the compiler, and nvcc too, -std=c++17"
#else

#include "gridlerp/math/hermite.hpp"
#include "gridlerp/math/point.hpp"
#include "gridlerp/math/sampled_vote.hpp"
#include "gridlerp/math/texture.hpp"

namespace gridlerp {
namespace points {

/// float for types of up to 16 bits and for float itself; otherwise double.
template <class T, bool IsNarrow = sizeof(T) <= 2>
struct WorkFor {
  using Type = double;
};
template <class T>
struct WorkFor<T, true> {
  using Type = float;
};
template <>
struct WorkFor<float, false> {
  using Type = float;
};

/// The coefficients of a high order over many axes are too large beside their samples for float.
GRIDLERP_HD constexpr bool outgrows_float(int order, int rank) {
  return order > 3 && order + rank > 7;
}

template <class T, int Order, int Rank, bool Outgrows = outgrows_float(Order, Rank)>
struct SplineWorkFor : WorkFor<T> {};
template <class T, int Order, int Rank>
struct SplineWorkFor<T, Order, Rank, true> : WorkFor<double> {};

}  // namespace points

/// A view of a grid of `T`, called as `table(y, x)`. It is trivially copyable, owns nothing, and
/// gives the bits that the bulk calls give. Get one from `Grid::sampler`, or make one of a pointer.
/// For a grid with a method for each axis, `How` is the last of them in the order of `Method`.
template <class T, int Rank, Method How = Method::linear, int Order = 3>
class Sampler {
 public:
  using Value = typename points::SplineWorkFor<T, Order, Rank>::Type;

  /// A size for each axis, in any integer types.
  struct Sizes {
    template <class... Whole>
    GRIDLERP_HD Sizes(Whole... sizes) : along{static_cast<Index>(sizes)...} {
      static_assert(sizeof...(Whole) == Rank, "give one size for each axis");
    }
    template <class Whole>
    GRIDLERP_HD Sizes(const Whole (&sizes)[Rank]) {
      for (int axis = 0; axis < Rank; ++axis) along[axis] = static_cast<Index>(sizes[axis]);
    }
    GRIDLERP_HD Index operator[](int axis) const { return along[axis]; }

    Index along[Rank];
  };

  Sampler() = default;
  GRIDLERP_HD explicit Sampler(const Lattice<Rank>& lattice) : lattice_(lattice) {}

  /// For samples in C order with no gaps. The fill value is 0 for `pad`, and otherwise NaN.
  GRIDLERP_HD Sampler(const T* samples, const Sizes& shape, Boundary boundary = Boundary::fill) {
    static_assert(!is_prefiltered, "a spline needs its prefilter; get the sampler from a Grid");
    lattice_.values.samples = samples;
    lattice_.values.are_narrow = sizeof(T) <= 2;
    lattice_.values.fill = boundary == Boundary::pad ? 0 : not_a_number();
    Index stride = sizeof(T);
    for (int axis = Rank - 1; axis >= 0; stride *= shape[axis--]) {
      lattice_.axes[axis] = {shape[axis], stride, 0, boundary};
    }
  }

  /// The same in physical units.
  GRIDLERP_HD Sampler(const T* samples, const Sizes& shape, const Extent (&extent)[Rank],
                      Boundary boundary = Boundary::fill)
      : Sampler(samples, shape, boundary) {
    for (int axis = 0; axis < Rank; ++axis) lattice_.axes[axis].place(extent[axis]);
  }

  /// For the rest: strides, a boundary for each axis, the fill, `a` and `radius`.
  GRIDLERP_HD Lattice<Rank>& lattice() { return lattice_; }

  /// One coordinate for each axis, in the array's order. It gives a `Value`, but a `T` for labels
  /// of 64-bit integers.
  template <class... Coordinates>
  GRIDLERP_HD auto operator()(Coordinates... coordinates) const {
    static_assert(sizeof...(Coordinates) == Rank, "give one coordinate for each axis");
    if constexpr (basis().votes) {
      using Label = typename votes::LabelFor<T, Value>::Type;
      return votes::label_at<T, Label>(lattice_, positions_of(coordinates...));
    } else if constexpr (How == Method::texture) {
      return filtered(positions_of(coordinates...));
    } else if constexpr (basis().is_hermite) {
      return on_curve(positions_of(coordinates...).along[0], false);
    } else {
      if constexpr (basis().is_polynomial && Rank <= 3) {
        const Value value = inside(coordinates...);
        // Only a spline gets here with a nodata.
        if (is_prefiltered ? !lattice_.values.missing_results.may_hold(value) : value == value)
          return value;
      }
      return anywhere(lattice_, positions_of(coordinates...), -1);
    }
  }

  /// The derivative along `axis`, for each unit of the coordinates.
  template <class... Coordinates>
  GRIDLERP_HD Value derivative(int axis, Coordinates... coordinates) const {
    static_assert(sizeof...(Coordinates) == Rank, "give one coordinate for each axis");
    static_assert(How != Method::label, "labels have no derivative; use linear on a mask");
    static_assert(How != Method::texture, "the texture unit has no derivative");
    if constexpr (basis().is_hermite) {
      return on_curve(positions_of(coordinates...).along[0], true);
    } else {
      return anywhere(lattice_, positions_of(coordinates...), axis);
    }
  }

 private:
  static constexpr int capacity = basis_of(How, 0, Order).taps;
  static constexpr bool is_prefiltered = basis_of(How).is_prefiltered;
  static_assert(Rank >= 1 && Rank <= max_point_rank && !basis_of(How).covers_cells);
  static_assert(Rank == 1 || !basis_of(How).is_hermite, "pchip and makima read along one axis");
  static_assert(capacity != 0, "a spline's order is 2 to 5");

  GRIDLERP_HD static constexpr Basis basis(int radius = 0) { return basis_of(How, radius, Order); }

  struct Positions {
    double along[Rank];
  };

  struct Source {
    const LatticeValues& values;

    template <class Stored>
    GRIDLERP_HD static Stored at(const void* first, Index offset) {
      return *reinterpret_cast<const Stored*>(static_cast<const char*>(first) + offset);
    }
    GRIDLERP_HD Value sample(Index offset) const {
      return static_cast<Value>(at<T>(values.samples, offset));
    }
    GRIDLERP_HD Value coefficient(Index offset) const {
      return at<Value>(values.coefficients, offset);
    }
    GRIDLERP_HD bool is_missing(Index offset) const {
      return values.missing_samples.may_hold(sample(offset));
    }
  };

  /// The one axis, for `hermite`.
  struct Line {
    const Lattice<Rank>& lattice;
    Index length;
    Boundary boundary;

    GRIDLERP_HD Value sample(Index index) const {
      const Value value = Source{lattice.values}.sample(index * lattice.axes[0].stride);
      const bool is_missing = lattice.values.missing_samples.may_hold(value);
      return is_missing ? static_cast<Value>(not_a_number()) : value;
    }
    GRIDLERP_HD Value density(Index cell) const {
      return hermite::density_of<Value>(lattice.axes[0], cell);
    }
  };

  template <class... Coordinates>
  GRIDLERP_HD Positions positions_of(Coordinates... coordinates) const {
    int axis = 0;
    return {{position_of(axis++, coordinates)...}};
  }

  /// An axis knows a coordinate's rounding by its type.
  template <class Number>
  GRIDLERP_HD double position_of(int axis, Number coordinate) const {
    if constexpr (!__is_class(Number)) {
      return lattice_.axes[axis].position_of(coordinate);
    } else {
      return lattice_.axes[axis].position_of(static_cast<double>(coordinate));
    }
  }

  /// Weighs one axis, and says whether its window lies inside.
  template <class Number>
  GRIDLERP_HD bool place(int axis, Number coordinate, Value* weights, Index& stride,
                         Index& first) const {
    const bool varies = capacity > 2 && lattice_.values.varies;
    const bool rounds = varies ? lattice_.axes[axis].basis.picks : basis().picks;
    constexpr bool is_float = sizeof(Number) == sizeof(float) && static_cast<Number>(0.5) != 0;
    const Split<Value> at = is_float && lattice_.axes[axis].scale == 0
                                ? points::split<Value>(static_cast<float>(coordinate), rounds)
                                : points::split<Value>(position_of(axis, coordinate), rounds);
    const points::Run run(lattice_.axes[axis], is_prefiltered);
    const int start = at.index + run.margin + 1 - capacity / 2;
    const Parameters<Value> how{static_cast<Value>(lattice_.values.a), 0, sizeof(T) <= 2};
    varies ? points::weigh_along<capacity>(lattice_.axes[axis], how, at, false, weights)
           : bases::All::weigh<capacity>(basis(), how, at, false, weights);
    stride = run.stride;
    const bool is_inside =
        start >= 0 && start + capacity <= run.length && at.index < points::farthest_index;
    first += (is_inside ? start : 0) * stride;
    return is_inside;
  }

  /// NaN if the point needs more care.
  template <class... Coordinates>
  GRIDLERP_HD Value inside(Coordinates... coordinates) const {
    Value weights[Rank][capacity] = {};
    Index strides[Rank];
    Index first = 0;
    int axis = 0;
    bool is_inside = (is_prefiltered || !lattice_.values.has_nodata) &&
                     (capacity > 2 || !lattice_.values.varies);
    ((is_inside &= place(axis, coordinates, weights[axis], strides[axis], first), ++axis), ...);
    if (!is_inside) return static_cast<Value>(not_a_number());
    const Source source{lattice_.values};
    return points::contract_inside(weights, strides, [&](Index offset) {
      return is_prefiltered ? source.coefficient(first + offset) : source.sample(first + offset);
    });
  }

  GRIDLERP_HD Value on_curve(double position, bool derives) const {
    using Kind = typename hermite::Place<Value>::Kind;
    const LatticeValues& values = lattice_.values;
    const LatticeAxis& axis = lattice_.axes[0];
    const auto none = static_cast<Value>(not_a_number());
    const Value fill = values.fill_is_missing ? none : static_cast<Value>(values.fill);
    const auto place =
        hermite::place_of<Value>(position, axis.length, axis.boundary, axis.slack, derives);
    if (place.kind == Kind::none) return none;
    if (place.kind == Kind::fill)
      return derives ? (fill == fill ? 0 : none) : static_cast<Value>(values.fill) + 0;
    const hermite::Recipe how{How, values.has_nodata, derives, axis.scale == 0 ? 1 : axis.scale};
    const hermite::Cell<Value> cell =
        hermite::cell_at(Line{lattice_, axis.length, axis.boundary}, place, how, fill);
    if (values.has_nodata && cell.is_missing(place.fraction))
      return derives ? none : static_cast<Value>(values.nodata);
    const Value value = cell.at(place.fraction, how);
    const bool collides = !derives && value == value && values.missing_results.may_hold(value);
    return collides ? static_cast<Value>(values.beside_nodata) : value;
  }

  /// The hardware if there is a texture object, and otherwise its model.
  GRIDLERP_HD float filtered(const Positions& positions) const {
    static_assert(Rank <= 3, "a texture has at most three axes");
    texture::Point point;
    for (int axis = 0; axis < Rank; ++axis)
      point.set(axis + 3 - Rank, lattice_.axes[axis], positions.along[axis]);
    const auto fill = static_cast<float>(lattice_.values.fill);
    if (point.has_no_value || point.is_fill)
      return point.has_no_value ? static_cast<float>(not_a_number()) : fill;
#if defined(__CUDA_ARCH__)
    if (lattice_.values.texture != 0) {
      return point.with_padding(
          texture::fetch(lattice_.values.texture, texture::format_of<T>(), Rank, point, {0, 0, 0}),
          fill);
    }
#endif
    const auto read = [&](Index z, Index y, Index x) {
      return Source{lattice_.values}.sample(z * lattice_.axes[0].stride +
                                            y * lattice_.axes[Rank > 1 ? Rank - 2 : 0].stride +
                                            x * lattice_.axes[Rank - 1].stride);
    };
    return point.with_padding(texture::model(texture::format_of<T>(), point, read), fill);
  }

  /// By value, so that only this rare path makes a thread copy the kernel's argument.
  GRIDLERP_HD_COLD static Value anywhere(Lattice<Rank> lattice, Positions positions,
                                         int slope_axis) {
    points::Point<Value, Rank, capacity, Source> point(lattice.values, lattice.axes, Rank,
                                                       positions.along, {lattice.values});
    Basis joint = basis(lattice.values.radius);
    if (lattice.values.varies) joint.method = Basis::several;
    const auto [value, outcome] = point.evaluate(joint, slope_axis);
    const bool collides = slope_axis < 0 && outcome == points::Outcome::value && value == value &&
                          lattice.values.missing_results.may_hold(value);
    return collides ? static_cast<Value>(lattice.values.beside_nodata) : value;
  }

  Lattice<Rank> lattice_;
};

}  // namespace gridlerp

#endif
