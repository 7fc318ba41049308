// Sums along lines of 8- and 16-bit integers as they are stored. A shuffle of words brings each
// four outputs their 16 bytes of one load, and a shuffle of bytes then picks and widens each tap.

/// Lines that are summed side by side: as many as leave room in the registers.
constexpr int small_int_lines = HWY_TARGET == HWY_AVX2 ? 4 : 8;

#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128

/// `lines` start at the tile's first sample.
template <class In>
void sum_quads(const BlockTable<float>& table, const BlockTile& tile, EvenLines<const char> lines,
               EvenLines<float> to, Index ahead) {
  constexpr int step = lanes<float>;
  constexpr int together = small_int_lines;
  const Tag<float> tag;
  const hn::RebindToSigned<Tag<float>> ints;
  const int tap_bytes = tile.slot_step * static_cast<int>(sizeof(In));
  const Index load_bytes = Index{table.taps_per_load} * tap_bytes;
  const auto next_tap = hn::Set(ints, tap_bytes * (sizeof(In) == 1 ? 1 : 0x101));
  const Index block_weights = Index{table.taps} * step;
  const Index load_weights = Index{table.taps_per_load} * step;
  const int* start = &table.starts[tile.first_window];
  const std::int32_t* picks = &table.picks[2 * tile.first_window * step];
  const float* weights = &table.weights[tile.first_weight];
  const float* const end = weights + tile.windows * block_weights;

  for (; weights < end; ++start, picks += 2 * step, to.first += step) {
    const auto words = hn::IndicesFromVec(ints, hn::Load(ints, picks));
    const char* from = lines.first + *start * sizeof(In);
    std::array<Vec<float>, together> sums{};
    for (int line = 0; line < together; ++line) {
      GRIDLERP_PREFETCH(from + ahead + line * lines.stride, 0, 3);
      sums[line] = hn::Zero(tag);
    }
    const float* const block_end = weights + block_weights;
    do {
      std::array<hn::Vec<decltype(ints)>, together> quads{};
      for (int line = 0; line < together; ++line) {
        const auto* const bytes = reinterpret_cast<const std::int32_t*>(from + line * lines.stride);
        quads[line] = hn::TableLookupLanes(hn::LoadU(ints, bytes), words);
      }
      from += load_bytes;
      auto bytes = hn::Load(ints, picks + step);
      const float* const load_end = std::min(block_end, weights + load_weights);
      do {
        const auto weight = hn::Load(tag, weights);
        for (int line = 0; line < together; ++line) {
          auto samples = hn::TableLookupBytesOr0(quads[line], bytes);
          if constexpr (std::is_signed_v<In>) {
            constexpr int above = 32 - 8 * sizeof(In);
            samples = hn::ShiftRight<above>(hn::ShiftLeft<above>(samples));
          }
          sums[line] = add_taps<float>(sums[line], weight, hn::ConvertTo(tag, samples));
        }
        bytes = hn::Add(bytes, next_tap);
        weights += step;
      } while (weights != load_end);
    } while (weights != block_end);
    for (int line = 0; line < together; ++line) hn::Store(sums[line], tag, to[line]);
  }
}

#endif

/// Sums a strip of the rows of `plane` from `first_row` on, which wrap. A zero may come out with
/// either sign. `spare` is for copies of the tiles whose loads would leave the data.
template <class Work>
void sum_small_ints(const PlanePass& pass, const BlockTable<Work>& table, const Strip& strip,
                    const char* plane, Index first_row, Index rows, EvenLines<Work> to,
                    std::vector<char>& spare) {
  constexpr int together = small_int_lines;
  void (*sum)(const BlockTable<Work>&, const BlockTile&, EvenLines<const char>, EvenLines<Work>,
              Index) = nullptr;
#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
  visit_vectors<Work>(pass, [&]<class In>(In /*in*/) {
    if constexpr (std::is_integral_v<In> && std::is_same_v<Work, float>) sum = sum_quads<In>;
  });
#endif
  check_interrupt(strip.outputs * together * table.taps);
  const Index size = pass.in_stride;
  const Index stride = pass.in_row_stride;
  const bool has_rows = first_row >= 0 && first_row + together <= rows;
  // With no gaps between the rows, a load may run on into the next.
  const Index readable =
      table.length *
      (stride == table.length * size && first_row + together < rows && !table.wraps ? 2 : 1);
  for (const BlockTile& tile : strip.tiles) {
    const char* const corner = plane + first_row * stride + tile.first_sample * size;
    EvenLines<const char> from{corner, stride};
    if (!has_rows || tile.first_sample < 0 || tile.first_sample + tile.samples > readable) {
      const Index pitch = table.longest_tile * size;
      spare.resize(together * pitch);
      from = {spare.data(), pitch};
      for (int line = 0; line < together; ++line) {
        const char* const row = plane + boundaries::wrap(first_row + line, rows) * stride;
        for_each_run(tile, table.length, [&](Index done, Index sample, Index count) {
          std::memcpy(&spare[line * pitch + done * size], row + sample * size, count * size);
        });
      }
    }
    sum(table, tile, from,
        {to.first + tile.first_window * lanes<Work> - strip.first_output, to.stride},
        corner + together * stride - from.first);
  }
  for (int line = 0; line < together; ++line)
    add_fill_terms(table, pass.fill, strip.first_output, strip.outputs, to[line]);
}
