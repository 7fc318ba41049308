// Reading a stored array a box at a time, in memory that does not grow with the file.
#pragma once

#include "io/formats.hpp"

namespace gridlerp::io {

template <class AnyView>
AnyView part_of(AnyView view, const Box& box) {
  for (int axis = 0; axis < view.shape.rank(); ++axis)
    view = view.slice(axis, box[axis].begin, box[axis].end);
  return view;
}

/// The elements of a box, in place if they lie close together and otherwise as a copy.
class Block {
 public:
  /// A range that runs past an end is taken modulo the axis's size. A copy is made in `room`, if
  /// given, which then serves one block after another and saves faulting in fresh memory.
  Block(const Stored& stored, const Box& box, Array* room = nullptr);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block();

  const ConstView& view() const { return view_; }

 private:
  Array copy_;
  ConstView view_;
  /// Set if the view lies in it.
  Source file_;
};

/// Boxes that cover `shape` in C order, each a dense run of it. Only the first `cuttable` axes are
/// cut. `cost` gives the bytes that working on a box takes, which are kept to a few MiB if they can
/// be.
class Cutter {
 public:
  Cutter(const Shape& shape, int cuttable, const std::function<double(const Box&)>& cost);

  Index count() const;
  Box box(Index number) const;

 private:
  Shape shape_;
  /// Axes before this one go an index at a time, and it goes in steps.
  int axis_ = 0;
  Index step_ = 1;
};

/// Halves `box` until each tile reads little, and for as long as that saves reading. `reads` gives
/// the box of `stored` that a tile needs.
std::vector<Box> cut_into_tiles(const Box& box, const ConstView& stored,
                                const std::function<Box(const Box&)>& reads);

/// The array decoded once and for all: in memory if it is small, and otherwise in a `scratch` file
/// that stands for `path`.
Stored unpacked(const Stored& stored, const std::function<Descriptor()>& scratch, const Path& path);

}  // namespace gridlerp::io
