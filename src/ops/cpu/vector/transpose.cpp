// Transposes a matrix of 32-bit words, in squares of one vector's width.
#include <bit>
#include <cstring>

#include "ops/cpu/tile_table.hpp"
#include "ops/cpu/vector/path.hpp"

HWY_BEFORE_NAMESPACE();
namespace ingot::cpu::INGOT_PATH {
namespace {

constexpr std::int64_t word_bytes = 4;

/// Dealing the square's words into the even and the odd ones turns the bits of each one's index by a place. After half
/// a turn, row and column have changed places. The strides are in bytes.
HWY_INLINE void transpose_square(const std::byte* x, std::int64_t x_stride, std::byte* out, std::int64_t out_stride) {
#if HWY_TARGET == HWY_SCALAR
  std::memcpy(out, x, word_bytes);
  static_cast<void>(x_stride + out_stride);
#else
  constexpr hn::Repartition<std::uint8_t, decltype(words)> bytes;
  Words rows[lanes];  // NOLINT(modernize-avoid-c-arrays): std::array would lose the target attribute
  INGOT_UNROLLED for (int i = 0; i < lanes; ++i) {
    rows[i] = hn::BitCast(words, hn::LoadU(bytes, reinterpret_cast<const std::uint8_t*>(x + i * x_stride)));
  }
  INGOT_UNROLLED for (int round = 0; round < std::countr_zero(unsigned{lanes}); ++round) {
    Words dealt[lanes];  // NOLINT(modernize-avoid-c-arrays)
    INGOT_UNROLLED for (int i = 0; i < lanes; i += 2) {
      dealt[i / 2] = hn::ConcatEven(words, rows[i + 1], rows[i]);
      dealt[(lanes + i) / 2] = hn::ConcatOdd(words, rows[i + 1], rows[i]);
    }
    INGOT_UNROLLED for (int i = 0; i < lanes; ++i) rows[i] = dealt[i];
  }
  INGOT_UNROLLED for (int i = 0; i < lanes; ++i) {
    hn::StoreU(hn::BitCast(bytes, rows[i]), bytes, reinterpret_cast<std::uint8_t*>(out + i * out_stride));
  }
#endif
}

/// As many dense rows of four words as there are lanes. The taps of a convolution are usually such.
HWY_INLINE void transpose_fours(const std::byte* x, std::byte* out, std::int64_t out_stride) {
  Words columns[4];  // NOLINT(modernize-avoid-c-arrays): std::array would lose the target attribute
  hn::LoadInterleaved4(words, reinterpret_cast<const std::uint32_t*>(x), columns[0], columns[1], columns[2],
                       columns[3]);
  for (int i = 0; i < 4; ++i) hn::StoreU(columns[i], words, reinterpret_cast<std::uint32_t*>(out + i * out_stride));
}

void transpose_matrix(const std::byte* x, std::int64_t x_stride, std::byte* out, std::int64_t out_stride,
                      std::int64_t rows, std::int64_t columns) {
  for (; columns == 4 && x_stride == 4 * word_bytes && rows >= lanes; rows -= lanes) {
    transpose_fours(x, out, out_stride);
    x += lanes * x_stride;
    out += lanes * word_bytes;
  }
  const std::int64_t whole_rows = rows / lanes * lanes;
  const std::int64_t whole_columns = columns / lanes * lanes;
  for (std::int64_t row = 0; row < whole_rows; row += lanes) {
    for (std::int64_t column = 0; column < whole_columns; column += lanes) {
      transpose_square(x + row * x_stride + column * word_bytes, x_stride, out + column * out_stride + row * word_bytes,
                       out_stride);
    }
  }
  for (std::int64_t row = whole_columns < columns ? 0 : whole_rows; row < rows; ++row) {
    for (std::int64_t column = row < whole_rows ? whole_columns : 0; column < columns; ++column) {
      std::memcpy(out + column * out_stride + row * word_bytes, x + row * x_stride + column * word_bytes, word_bytes);
    }
  }
}

}  // namespace
}  // namespace ingot::cpu::INGOT_PATH
HWY_AFTER_NAMESPACE();

namespace ingot::cpu::INGOT_PATH {

void transpose_words(const void* x, std::int64_t x_stride, void* out, std::int64_t out_stride, std::int64_t rows,
                     std::int64_t columns) {
  transpose_matrix(static_cast<const std::byte*>(x), x_stride * word_bytes, static_cast<std::byte*>(out),
                   out_stride * word_bytes, rows, columns);
}

}  // namespace ingot::cpu::INGOT_PATH
