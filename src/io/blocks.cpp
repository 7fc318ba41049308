#include "io/blocks.hpp"

#include <algorithm>

#include "base/integer.hpp"
#include "base/layout.hpp"
#include "gridlerp/math/boundary.hpp"

namespace gridlerp::io {
namespace {

/// Small blocks stay in the cache from one step to the next. Larger ones waste less on their halo.
constexpr double smallest_budget = 8 << 20;
constexpr double largest_budget = 96 << 20;
constexpr double halos_a_block = 16;

constexpr double largest_tile = 16 << 20;
/// In bytes that take as long to read: what each tile costs, and each run of neighbouring bytes.
constexpr double tile_cost = 256 << 10;
constexpr double run_cost = 1024;

constexpr Index mapped_at_once = 32 << 20;

bool is_mapped(const Stored& stored) {
  return stored.file && !stored.owner;
}

void with_pages(const ConstView& view, void (MappedFile::*act)(const void*, std::size_t) const,
                const MappedFile& file) {
  const Addresses addresses = addresses_of(view);
  if (addresses.bytes() != 0)
    (file.*act)(view.data, addresses.bytes());  // A file's strides are never negative.
}

/// Copies from a mapped file in pieces, letting go of each one's pages.
void gather(const ConstView& from, const View& to, const MappedFile& file) {
  if (addresses_of(from).bytes() <= mapped_at_once) {
    copy(from, to);
    return with_pages(from, &MappedFile::unload, file);
  }
  int slowest = 0;
  const auto reach = [&](int axis) { return (from.shape[axis] - 1) * from.strides[axis]; };
  for (int axis = 1; axis < from.shape.rank(); ++axis)
    slowest = reach(axis) > reach(slowest) ? axis : slowest;
  const Index size = from.shape[slowest];
  gather(from.slice(slowest, 0, size / 2), to.slice(slowest, 0, size / 2), file);
  gather(from.slice(slowest, size / 2, size), to.slice(slowest, size / 2, size), file);
}

/// Reads a box piece by piece, where its ranges from `axis` on wrap.
void read_wrapped(const Stored& stored, Box box, const View& to, int axis) {
  if (axis == to.shape.rank()) {
    if (stored.decode) return stored.decode(box, to);
    return is_mapped(stored) ? gather(part_of(stored.view, box), to, *stored.file)
                             : copy(part_of(stored.view, box), to);
  }
  const Range wanted = box[axis];
  const Index size = stored.view.shape[axis];
  for (Index done = 0; done < wanted.size(); done += box[axis].size()) {
    const Index first = boundaries::wrap(wanted.begin + done, size);
    box[axis] = {first, std::min(first + wanted.size() - done, size)};
    read_wrapped(stored, box, to.slice(axis, done, done + box[axis].size()), axis + 1);
  }
}

double bytes_of(const Box& box, DType dtype) {
  return static_cast<double>(shape_of(box).elements()) * static_cast<double>(size_of(dtype));
}

double cost_of_reading(const Box& box, const ConstView& stored) {
  Dims runs;
  const Shape shape = shape_of(box);
  for (int axis = 0; axis < shape.rank(); ++axis)
    runs.add({shape[axis], stored.strides[axis], stored.strides[axis]});
  runs.simplify();
  const Index count = shape.elements() / std::max<Index>(runs.innermost().extent, 1);
  return tile_cost + bytes_of(box, stored.dtype) + run_cost * static_cast<double>(count);
}

}  // namespace

Block::Block(const Stored& stored, const Box& box, Array* room) {
  if (shape_of(box).elements() == 0) {
    view_ = {static_cast<const void*>(nullptr), stored.view.dtype, shape_of(box)};
    return;
  }
  bool is_in_place = !stored.decode;
  for (int axis = 0; axis < stored.view.shape.rank(); ++axis) {
    is_in_place = is_in_place && box[axis].begin >= 0 && box[axis].end <= stored.view.shape[axis];
  }
  if (is_in_place) {
    view_ = part_of(stored.view, box);
    const Index bytes = view_.shape.elements() * size_of(view_.dtype);
    if (!is_mapped(stored)) return;
    if (addresses_of(view_).bytes() <= std::max(bytes + bytes / 4, mapped_at_once)) {
      file_ = stored.file;
      // Points may need far less than all of a file, or than the pages between a tile's rows.
      if (static_cast<double>(bytes) <= largest_budget && addresses_of(view_).bytes() <= 4 * bytes)
        with_pages(view_, &MappedFile::load, *file_);
      return;
    }
  }
  const Shape shape = shape_of(box);
  Array& memory = room != nullptr ? *room : copy_;
  if (memory.dtype() != stored.view.dtype || memory.shape().elements() < shape.elements()) {
    memory = {};
    memory = Array(stored.view.dtype, shape);
  }
  const View copied(memory.data(), stored.view.dtype, shape);
  read_wrapped(stored, box, copied, 0);
  view_ = copied;
}

Block::~Block() {
  if (file_) with_pages(view_, &MappedFile::unload, *file_);
}

Cutter::Cutter(const Shape& shape, int cuttable, const std::function<double(const Box&)>& cost)
    : shape_(shape) {
  if (shape.rank() == 0) return;
  step_ = std::max<Index>(shape[0], 1);
  if (cuttable == 0 || shape.elements() == 0) return;
  // A box in the middle has its whole halo.
  Box trial = whole_box(shape);
  const auto cost_at = [&](Index step) {
    trial[axis_] = {(shape[axis_] - step) / 2, (shape[axis_] - step) / 2 + step};
    return cost(trial);
  };
  while (cost_at(1) > largest_budget && axis_ + 1 < cuttable) ++axis_;
  const double budget = std::clamp(halos_a_block * cost_at(1), smallest_budget, largest_budget);
  step_ = 1;
  while (step_ < shape[axis_] && cost_at(std::min(2 * step_, shape[axis_])) <= budget) step_ *= 2;
}

Index Cutter::count() const {
  if (shape_.rank() == 0 || shape_.elements() == 0) return shape_.elements();
  Index boxes = divide_up(shape_[axis_], step_);
  for (int axis = 0; axis < axis_; ++axis) boxes *= shape_[axis];
  return boxes;
}

Box Cutter::box(Index number) const {
  Box box = whole_box(shape_);
  for (int axis = std::min(axis_, shape_.rank() - 1); axis >= 0; --axis) {
    const Index step = axis == axis_ ? step_ : 1;
    const Index steps = divide_up(shape_[axis], step);
    box[axis] = {number % steps * step, std::min((number % steps + 1) * step, shape_[axis])};
    number /= steps;
  }
  return box;
}

std::vector<Box> cut_into_tiles(const Box& box, const ConstView& stored,
                                const std::function<Box(const Box&)>& reads) {
  struct Tile {
    Box outputs;
    Box reads;
  };
  const auto cost_of = [&](const std::array<Tile, 2>& halves) {
    return cost_of_reading(halves[0].reads, stored) + cost_of_reading(halves[1].reads, stored);
  };
  const auto halves_of = [&](const Box& outputs, std::size_t axis) {
    std::array<Tile, 2> halves{{{outputs, {}}, {outputs, {}}}};
    halves[0].outputs[axis].end = halves[1].outputs[axis].begin =
        outputs[axis].begin + outputs[axis].size() / 2;
    for (Tile& half : halves) half.reads = reads(half.outputs);
    return halves;
  };
  // A halo that is most of a tile cannot be halved away.
  const auto is_too_large = [&](Tile tile) {
    const double bytes = bytes_of(tile.reads, stored.dtype);
    for (Range& range : tile.outputs)
      range = {range.begin + range.size() / 2, range.begin + range.size() / 2 + 1};
    return bytes > largest_tile && bytes > 2 * bytes_of(reads(tile.outputs), stored.dtype);
  };
  std::vector<Box> tiles;
  for (std::vector<Tile> left{{box, reads(box)}}; !left.empty();) {
    const Tile tile = std::move(left.back());
    left.pop_back();
    const double cost = cost_of_reading(tile.reads, stored);
    std::optional<std::array<Tile, 2>> best;
    for (std::size_t axis = 0; axis < box.size() && cost > 2 * tile_cost; ++axis) {
      if (tile.outputs[axis].size() < 2) continue;
      std::array<Tile, 2> halves = halves_of(tile.outputs, axis);
      if (!best || cost_of(halves) < cost_of(*best)) best = std::move(halves);
    }
    if (!best || (cost_of(*best) >= 0.8 * cost && !is_too_large(tile))) {
      tiles.push_back(tile.outputs);
      continue;
    }
    // Where a boundary repeats the whole array, it takes several halvings to gain anything.
    if (cost_of(*best) >= 1.9 * cost)
      best = halves_of(tile.outputs, std::ranges::max_element(tile.outputs, {}, &Range::size) -
                                         tile.outputs.begin());
    left.insert(left.end(), best->rbegin(), best->rend());
  }
  return tiles;
}

Stored unpacked(const Stored& stored, const std::function<Descriptor()>& scratch,
                const Path& path) {
  const DType dtype = stored.view.dtype;
  const Shape& shape = stored.view.shape;
  if (bytes_of(whole_box(shape), dtype) <= largest_budget) {
    const auto whole = std::make_shared<Array>(dtype, shape);
    stored.decode(whole_box(shape), *whole);
    return {.view = *whole, .owner = whole};
  }
  Descriptor file = scratch();
  const Cutter cutter(shape, shape.rank(), [&](const Box& box) { return bytes_of(box, dtype); });
  Array room;
  for (Index number = 0; number < cutter.count(); ++number) {
    const Block block(stored, cutter.box(number), &room);
    const auto bytes = static_cast<std::size_t>(bytes_of(cutter.box(number), dtype));
    write_all(file.get(), {static_cast<const char*>(block.view().data), bytes}, path);
  }
  const auto mapped = std::make_shared<const MappedFile>(path, std::move(file));
  return {.view = {static_cast<const void*>(mapped->bytes().data()), dtype, shape}, .file = mapped};
}

}  // namespace gridlerp::io
