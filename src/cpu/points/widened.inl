// Antialiased affine maps, a point at a time, with this instruction set's rounding and conversions.

class WidenedReader final : public Reader {
 public:
  explicit WidenedReader(const PointPass& pass) : pass_(pass) {}

  HWY_FLATTEN void read(Index z, Index y, Index x, int count) override {
    const Range channels{0, pass_.channels.elements()};
    for (const Index end = x + count; x < end; ++x) {
      const Range left =
          WidenedPoint(pass_, place_of(pass_.points, {z, y, x}), 0).write_inside(channels);
      if (left.size() != 0) write_point(pass_, {z, y, x}, left);
    }
  }
  void follow_item() override {}

 private:
  const PointPass& pass_;
};
