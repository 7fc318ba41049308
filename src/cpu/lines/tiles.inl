// Moves tiles between the arrays and rows of the type to work in.

/// The step from each of `starts` to the next, if they all have the same.
template <class Start>
std::optional<Index> even_step(const std::vector<Start>& starts) {
  const Index step = starts.size() > 1 ? starts[1] - starts[0] : 0;
  for (std::size_t line = 2; line < starts.size(); ++line) {
    if (starts[line] - starts[line - 1] != step) return std::nullopt;
  }
  return step;
}

/// Writes `from[row * from_pitch + column]` at `to[column * to_pitch + row]`, for one vector of
/// rows and up to one of `columns`.
template <class T>
HWY_INLINE void transpose_square(const T* from, Index from_pitch, int rows, int columns, T* to,
                                 Index to_pitch) {
  using Real = std::conditional_t<sizeof(T) == sizeof(float), float, double>;
  Square<Real> square{};
#pragma GCC unroll 16
  for (int row = 0; row < lanes<Real>; ++row) {
    square[row] = hn::LoadU(
        Tag<Real>(), reinterpret_cast<const Real*>(from + std::min(row, rows - 1) * from_pitch));
  }
  square = transposed<Real>(square);
#pragma GCC unroll 16
  for (int column = 0; column < lanes<Real>; ++column) {
    if (column < columns)
      hn::StoreU(square[column], Tag<Real>(), reinterpret_cast<Real*>(to + column * to_pitch));
  }
}

template <class Bits>
HWY_NOINLINE void gather_bits(const char* from, Index stride, bool byte_swapped, Index count,
                              Bits* HWY_RESTRICT to) {
#pragma GCC unroll 4
  for (Index at = 0; at < count; ++at) to[at] = load<Bits>(from + at * stride);
  for (Index at = 0; at < count && byte_swapped; ++at) to[at] = reverse_bytes(to[at]);
}

/// Rows of `T`, one after another, with room to read past both ends.
template <class T>
class StagedRows {
 public:
  /// For coordinates.
  HWY_NOINLINE StagedRows(const lines::Elements& elements, std::uint64_t bias) : bias_(bias) {
    static_cast<lines::Elements&>(source_) = elements;
    lines::visit_keyed<T>(elements.dtype, [&]<class In>(In /*in*/) { run_ = plain_run<In>; });
  }

  explicit StagedRows(const lines::Samples& samples) : StagedRows(samples, 0) {
    source_ = samples;
    const Decoder plain({}, samples.dtype);
    const Decoder& decoder = samples.decoder;
    if (decoder.shift == 0 && decoder.mask == plain.mask && decoder.sign == plain.sign) return;
    samples.visit<T>([&]<class In>(In /*in*/) {
      if constexpr (std::is_integral_v<In> && sizeof(In) <= 4) run_ = decoded_run<In>;
    });
  }

  T* row(Index line) { return rows_.data() + slack + line * pitch_; }
  /// Zero if all the lines are one.
  Index pitch() const { return pitch_; }
  int rows() const { return pitch_ == 0 ? 1 : static_cast<int>(starts_.size()); }

  /// Room for one row of the caller's.
  T* make_room(Index count) {
    count_ = pitch_ = 0;
    if (std::ssize(rows_) < count + 2 * slack) rows_.resize(count + 2 * slack);
    return row(0);
  }

  /// Stages `count` elements from `first` on of the lines that start at `start(line)`. Returns
  /// false if it holds just those already. With `stay_apart`, equal lines get a row each.
  template <class Start>
  bool load(int lines, Start start, Index first, Index count, bool stay_apart = false) {
    bool is_held = first == first_ && count == count_ && lines == std::ssize(starts_);
    starts_.resize(lines);
    for (int line = 0; line < lines; ++line) {
      const char* const from = start(line);
      is_held = std::exchange(starts_[line], from) == from && is_held;
    }
    if (is_held && !stay_apart) return false;
    load_starts(first, count, stay_apart);
    return true;
  }

 private:
  static constexpr Index slack = 128;

  HWY_NOINLINE void load_starts(Index first, Index count, bool stay_apart) {
    const auto lines = static_cast<int>(starts_.size());
    const std::optional<Index> step = even_step(starts_);
    const bool are_one = step == 0 && !stay_apart;
    make_room(are_one ? count : lines * count);
    first_ = first;
    count_ = count;
    pitch_ = are_one ? 0 : count;
    const Index stride = source_.stride;
    if (source_.decoder.packing != Packing::none) {
      for (int line = 0; line < rows(); ++line) unpack_run(starts_[line], row(line));
    } else if (step == count * stride) {
      run_(*this, starts_[0] + first * stride, stride, rows() * count, row(0));
    } else if (step && !is_portable && lie_across(*step, stride, lines)) {
      load_across(*step);
    } else {
      for (int line = 0; line < rows(); ++line)
        run_(*this, starts_[line] + first * stride, stride, count, row(line));
    }
  }

  template <class In, class Convert>
  HWY_INLINE void convert_run(const char* from, Index stride, Index count, T* HWY_RESTRICT to,
                              Convert convert) const {
    const auto convert_all = [&](const char* first, Index length,
                                 T* HWY_RESTRICT results) HWY_ATTR {
      for (Index at = 0; at < length; ++at)
        results[at] = convert(gridlerp::load<In>(first + at * sizeof(In)));
    };
    constexpr Index piece = 256;
    alignas(cache_line) BitsOf<In> gathered[piece];
    const bool is_dense = stride == sizeof(In) && !source_.byte_swapped;
    for (Index at = 0, length = 0; at < count; at += length) {
      length = is_dense ? count : std::min(piece, count - at);
      if (!is_dense)
        gather_bits(from + at * stride, stride, source_.byte_swapped, length, gathered);
      convert_all(is_dense ? from : reinterpret_cast<const char*>(gathered), length, to + at);
    }
  }

  template <class In>
  static void plain_run(const StagedRows& self, const char* from, Index stride, Index count,
                        T* to) {
    if constexpr (Half<In> && std::is_same_v<T, float>) {
      widen_run<T, In>(from, stride, self.source_.byte_swapped, count, to);
    } else {
      self.convert_run<In>(from, stride, count, to, [bias = self.bias_](In in) HWY_ATTR {
        return lines::key_of<T>(in, bias);
      });
    }
  }

  template <class In>
  static void decoded_run(const StagedRows& self, const char* from, Index stride, Index count,
                          T* to) {
    self.convert_run<In>(from, stride, count, to, [decoder = self.source_.decoder](In in) HWY_ATTR {
      return decoder.of_word<T>(in);
    });
  }

  void unpack_run(const char* line, T* HWY_RESTRICT to) const {
    const Decoder decoder = source_.decoder;
    const auto read = [&](Index at) HWY_ATTR {
      to[at] = decoder.read<T, std::uint8_t>(line, (first_ + at) * decoder.step + decoder.offset,
                                             source_.stride, false);
    };
    Index at = 0;
    if (decoder.step == 1 && source_.stride == 1) {
      if (first_ % 2 != 0) read(at++);
      const auto* const bytes =
          reinterpret_cast<const std::uint8_t*>(line) + decoder.elements_before(first_ + at);
      const Index pairs = (count_ - at) / 2;
      for (Index pair = 0; pair < pairs; ++pair) {
        const std::uint8_t middle = bytes[3 * pair + 1];
        to[at + 2 * pair] = decoder.of_word<T>(decoder.unpack(false, bytes[3 * pair], middle));
        to[at + 2 * pair + 1] =
            decoder.of_word<T>(decoder.unpack(true, bytes[3 * pair + 2], middle));
      }
      at += 2 * pairs;
    }
    for (; at < count_; ++at) read(at);
  }

  void load_across(Index step) {
    constexpr int side = lanes<T>;
    constexpr int width = line_tuning::widest_tile;
    alignas(cache_line) T turned[side * width];
    for (int left = 0; left < rows(); left += width) {
      const int lines = std::min(rows() - left, width);
      for (Index next = 0; next < count_; next += side) {
        const Index top = std::max<Index>(std::min(next, count_ - side), 0);
        const auto height = static_cast<int>(std::min<Index>(side, count_));
        for (int at = 0; at < height; ++at) {
          const char* const from = starts_[left] + (first_ + top + at) * source_.stride;
          if (step > 0 && step <= 8 && top + side < count_)
            prefetch(from + side * source_.stride, lines * step);
          run_(*this, from, step, lines, turned + at * width);
        }
        for (int line = 0; line < lines; line += side) {
          transpose_square(turned + line, width, height, lines - line, row(left + line) + top,
                           pitch_);
        }
      }
    }
  }

  lines::Samples source_;
  std::uint64_t bias_;
  void (*run_)(const StagedRows&, const char*, Index, Index, T*) = nullptr;
  AlignedVector<T> rows_;
  std::vector<const char*> starts_;
  Index first_ = 0;
  Index count_ = 0;
  Index pitch_ = 0;
};

/// Samples as `LinePass::sample` gives them.
template <class Work>
class StagedSamples : public StagedRows<Work> {
 public:
  explicit StagedSamples(const LinePass& pass) : StagedRows<Work>(pass.samples), pass_(pass) {}

  HWY_NOINLINE bool load(std::span<const lines::LineOffsets> lines, Index first, Index count,
                         bool stay_apart = false) {
    const auto start = [&](int line) { return pass_.in + lines[line].in; };
    if (!StagedRows<Work>::load(static_cast<int>(lines.size()), start, first, count,
                                stay_apart || pass_.background.step != 0))
      return false;
    if (pass_.background.values != nullptr) {
      for (int line = 0; line < this->rows(); ++line) {
        Work* HWY_RESTRICT const row = this->row(line);
        const Work* const background = pass_.background.of<Work>(pass_.map_of(lines[line])) + first;
        for (Index at = 0; at < count; ++at) row[at] -= background[at];
      }
    } else if (!pass_.has_plain_marks) {
      for (int line = 0; line < this->rows(); ++line) {
        for (Index at = 0; at < count; ++at)
          this->row(line)[at] = AnyLine<Work>::sample(pass_, lines[line], first + at);
      }
    } else if (pass_.nodata.has_mark) {
      const auto lowest = static_cast<Work>(pass_.marks.lowest);
      const auto highest = static_cast<Work>(pass_.marks.highest);
      for (Work& sample : std::span(this->row(0), this->rows() * count))
        sample = ((sample >= lowest) & (sample <= highest)) ? NAN : sample;
    }
    return true;
  }

 private:
  const LinePass& pass_;
};

/// Writes a tile's sums, which are a row for each line, with the factors and the padding.
template <class Work>
class TileWriter {
 public:
  explicit TileWriter(const LinePass& pass)
      : pass_(pass),
        narrow_(narrow_run_for<Work>(pass.results.dtype)),
        size_(size_of(pass.results.dtype)),
        streams_(!is_portable &&
                 pass.line_count() * pass.padded * size_ >= tuning::streaming_bytes) {}

  HWY_NOINLINE void write(const Tile& tile, const Work* sums) {
    start_at(tile, tile.begin);
    write_rows(tile.count, pass_.factors.values == nullptr ? sums : multiplied(tile, sums));
    pad(tile);
  }

  /// Writes the zeros that follow a line's last chunk.
  HWY_NOINLINE void pad(const Tile& tile) {
    if (tile.begin + tile.count != pass_.outputs || pass_.padded == pass_.outputs) return;
    const Index most = std::min(pass_.padded - pass_.outputs, line_tuning::tile_outputs);
    products_.assign(tile.size() * most * pass_.factor_parts + lanes<Work>, 0);
    for (Index at = pass_.outputs; at < pass_.padded; at += most) {
      start_at(tile, at);
      write_rows(std::min(most, pass_.padded - at), products_.data());
    }
  }

 private:
  void start_at(const Tile& tile, Index output) {
    starts_.resize(tile.size());
    for (int line = 0; line < tile.size(); ++line)
      starts_[line] = pass_.out + tile.lines[line].out + output * pass_.results.stride;
  }

  const Work* multiplied(const Tile& tile, const Work* sums) {
    const int parts = pass_.factor_parts;
    const Index count = tile.count;
    products_.resize(tile.size() * count * parts + lanes<Work>);
    for (int line = 0; line < tile.size(); ++line, sums += count) {
      const Work* const factors =
          pass_.factors.of<Work>(pass_.map_of(tile.lines[line])) + tile.begin * parts;
      Work* HWY_RESTRICT const to = &products_[line * count * parts];
      for (Index at = 0; at < count && parts == 1; ++at) to[at] = sums[at] * factors[at];
      for (Index at = 0; at < count && parts == 2; ++at) {
        to[2 * at] = sums[at] * factors[2 * at];
        to[2 * at + 1] = sums[at] * factors[2 * at + 1];
      }
    }
    return products_.data();
  }

  HWY_NOINLINE void write_rows(Index count, const Work* rows) {
    const auto lines = static_cast<int>(starts_.size());
    const int parts = pass_.factor_parts;
    const Index stride = pass_.results.stride;
    const std::optional<Index> step = even_step(starts_);
    if (stride != parts * size_ && parts == 2) {
      for (Index at = 0; at < 2 * count * lines; ++at) {
        store_narrowed_one(rows[at],
                           starts_[at / 2 / count] + at / 2 % count * stride + at % 2 * size_);
      }
    } else if (step == count * stride) {
      write_run(rows, lines * count * parts, starts_[0], stride / parts);
    } else if (step && !is_portable && lie_across(*step, stride, lines)) {
      write_across(count, rows, *step);
    } else {
      for (int line = 0; line < lines; ++line)
        write_run(rows + line * count * parts, count * parts, starts_[line], stride / parts);
    }
  }

  void store_narrowed_one(Work value, char* to) const { narrow_(&value, 1, pass_.fill, to, 0); }

  HWY_NOINLINE void write_run(const Work* from, Index count, char* to, Index stride) {
    constexpr Index piece = 256;
    if (!streams_ || stride != size_ || count * size_ < 16 * cache_line)
      return narrow_(from, count, pass_.fill, to, stride);
    alignas(cache_line) char buffer[piece * sizeof(Work) + 2 * std::size_t{cache_line}];
    ByteStream stream;
    stream.start(buffer, to);
    for (Index at = 0; at < count; at += piece) {
      const Index taken = std::min(piece, count - at);
      narrow_(from + at, taken, pass_.fill, stream.room(), size_);
      stream.commit(taken * size_);
    }
    stream.finish();
  }

  void write_across(Index count, const Work* rows, Index step) {
    constexpr int side = lanes<Work>;
    constexpr int width = line_tuning::widest_tile;
    alignas(cache_line) Work turned[side * width];
    for (Index left = 0; left < std::ssize(starts_); left += width) {
      const auto lines = static_cast<int>(std::min<Index>(std::ssize(starts_) - left, width));
      for (Index top = 0; top < count; top += side) {
        const auto height = static_cast<int>(std::min<Index>(side, count - top));
        for (int line = 0; line < lines; line += side) {
          transpose_square(rows + (left + line) * count + top, count, lines - line, height,
                           turned + line, width);
        }
        for (int at = 0; at < height; ++at) {
          char* const to = starts_[left] + (top + at) * pass_.results.stride;
          if (step > 0 && step <= 8) prefetch(to + side * pass_.results.stride, lines * step);
          narrow_(turned + at * width, lines, pass_.fill, to, step);
        }
      }
    }
  }

  const LinePass& pass_;
  NarrowRun<Work> narrow_;
  Index size_;
  bool streams_;
  std::vector<char*> starts_;
  AlignedVector<Work> products_;
};
