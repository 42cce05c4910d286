// Tiles for processors that multiply pairs of bf16 and add both products to an f32 lane. A line of the bf16 layout of
// layout.hpp is one such operand as it stands; the other is a pair of elements of x, broadcast.
#include <immintrin.h>

#include <algorithm>
#include <cstring>

#include "ops/cpu/paths.hpp"
#include "ops/cpu/tile_table.hpp"

#define INGOT_AVX512_BF16 __attribute__((target("avx512f,avx512bw,avx512vl,avx512bf16")))

namespace ingot::cpu::avx512_bf16 {
namespace {

constexpr std::int64_t lanes = 16;

// Masks for a lane of weights.
constexpr std::int32_t both_columns = -1;
constexpr std::int32_t first_column = 0xFFFF;

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array would drop the vector types' attributes
template <int rows, int panels>
struct Product {
  [[gnu::always_inline]] INGOT_AVX512_BF16 static void add_line(__m512 (&sums)[rows][panels], const Tile& tile,
                                                                const BFloat16* x, const std::byte* line,
                                                                std::int32_t columns) {
    __m512bh weights[panels];
    INGOT_UNROLLED for (int p = 0; p < panels; ++p) {
      if (rows <= max_prefetching_rows) prefetch_lines(line + p * tile.panel_bytes + tile.ahead, line_bytes);
      const __m512i pairs = _mm512_load_si512(line + p * tile.panel_bytes);
      weights[p] = reinterpret_cast<__m512bh>(_mm512_and_si512(pairs, _mm512_set1_epi32(columns)));
    }
    INGOT_UNROLLED for (int row = 0; row < rows; ++row) {
      std::int32_t pair = 0;
      std::memcpy(&pair, x + row * tile.x_stride, sizeof pair);
      const auto factor = reinterpret_cast<__m512bh>(_mm512_set1_epi32(pair));
      INGOT_UNROLLED for (int p = 0; p < panels; ++p) {
        sums[row][p] = _mm512_dpbf16_ps(sums[row][p], factor, weights[p]);
      }
    }
  }

  INGOT_AVX512_BF16 static void run(const Tile& given) {
    const Tile tile = given;  // A copy cannot alias the output.
    __m512 sums[rows][panels];
    INGOT_UNROLLED for (int row = 0; row < rows; ++row) {
      INGOT_UNROLLED for (int p = 0; p < panels; ++p) {
        sums[row][p] =
            tile.addend ? _mm512_loadu_ps(tile.addend + row * tile.addend_stride + p * lanes) : _mm512_setzero_ps();
      }
    }

    const auto* x = static_cast<const BFloat16*>(tile.x);
    const std::byte* line = tile.weights;
    for (const BFloat16* end = x + tile.depth / 2 * 2; x != end; x += 2, line += line_bytes) {
      add_line(sums, tile, x, line, both_columns);
    }
    // The column past an odd depth may be a stale position of a KV cache, and zero times its NaN is not zero.
    if (tile.depth % 2 != 0) add_line(sums, tile, x, line, first_column);

    INGOT_UNROLLED for (int row = 0; row < rows; ++row) {
      INGOT_UNROLLED for (int p = 0; p < panels; ++p) {
        _mm512_storeu_ps(tile.out + row * tile.out_stride + p * lanes, sums[row][p]);
      }
    }
  }
};

INGOT_AVX512_BF16 Busy keep_pairs_busy(std::int64_t rounds) {
  const auto ones = reinterpret_cast<__m512bh>(_mm512_set1_epi32(0x3F803F80));
  __m512 sums[busy_sums];
  INGOT_UNROLLED for (int i = 0; i < busy_sums; ++i) sums[i] = _mm512_set1_ps(static_cast<float>(i));
  for (std::int64_t round = 0; round < rounds; ++round) {
    INGOT_UNROLLED for (__m512& sum : sums) sum = _mm512_dpbf16_ps(sum, ones, ones);
  }
  INGOT_UNROLLED for (int i = 1; i < busy_sums; ++i) sums[0] += sums[i];
  return {rounds * busy_sums * lanes * 2, _mm512_cvtss_f32(sums[0])};
}
// NOLINTEND(modernize-avoid-c-arrays)

INGOT_AVX512_BF16 void narrow(const float* x, BFloat16* out, std::int64_t count) {
  std::int64_t i = 0;
  for (; i + 2 * lanes <= count; i += 2 * lanes) {
    const __m512bh rounded = _mm512_cvtne2ps_pbh(_mm512_loadu_ps(x + i + lanes), _mm512_loadu_ps(x + i));
    _mm512_storeu_si512(out + i, reinterpret_cast<__m512i>(rounded));
  }
  for (; i < count; i += lanes) {
    const auto present = static_cast<__mmask16>((1U << std::min(lanes, count - i)) - 1);
    const __m256bh rounded = _mm512_cvtneps_pbh(_mm512_maskz_loadu_ps(present, x + i));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(out + i), reinterpret_cast<__m256i>(rounded));
  }
}

INGOT_AVX512_BF16 void narrow_pairs(const float* first, const float* second, const Panels& out, std::int64_t count) {
  // Element i of the low half and element i of the high half go into lane i.
  const __m512i lane_numbers = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  const __m512i interleave =
      _mm512_add_epi32(_mm512_mullo_epi32(lane_numbers, _mm512_set1_epi32(0x10001)), _mm512_set1_epi32(lanes << 16));
  std::byte* line = out.data;
  const std::int64_t panel_bytes = out.panel_bytes;
  std::int64_t i = 0;
  for (; second && i + lanes <= count; i += lanes, line += panel_bytes) {
    const __m512bh halves = _mm512_cvtne2ps_pbh(_mm512_loadu_ps(second + i), _mm512_loadu_ps(first + i));
    _mm512_store_si512(line, _mm512_permutexvar_epi16(interleave, reinterpret_cast<__m512i>(halves)));
  }
  for (; i < count; i += lanes, line += panel_bytes) {
    const auto present = static_cast<__mmask16>((1U << std::min(lanes, count - i)) - 1);
    const __m512 high = second ? _mm512_maskz_loadu_ps(present, second + i) : _mm512_setzero_ps();
    const __m512bh halves = _mm512_cvtne2ps_pbh(high, _mm512_maskz_loadu_ps(present, first + i));
    _mm512_store_si512(line, _mm512_permutexvar_epi16(interleave, reinterpret_cast<__m512i>(halves)));
  }
}

/// Each 64 bits of a line are a square of two rows and two columns. Eight lines are transposed as squares, and then
/// each square within itself.
INGOT_AVX512_BF16 void transpose_panel(const std::byte* panel, const Panels& out, std::int64_t count) {
  constexpr std::int64_t side = 8;
  const __m512i within_squares = _mm512_set4_epi32(0x0F0E0B0A, 0x0D0C0908, 0x07060302, 0x05040100);
  const __m512i even = _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14);
  const __m512i odd = _mm512_setr_epi64(1, 3, 5, 7, 9, 11, 13, 15);
  for (std::int64_t first = 0; first < count; first += lanes, panel += side * line_bytes) {
    __m512i lines[side];  // NOLINT(modernize-avoid-c-arrays)
    INGOT_UNROLLED for (std::int64_t i = 0; i < side; ++i) {
      lines[i] = first + 2 * i < count ? _mm512_load_si512(panel + i * line_bytes) : _mm512_setzero_si512();
    }
    INGOT_UNROLLED for (int round = 0; round < 3; ++round) {
      __m512i dealt[side];  // NOLINT(modernize-avoid-c-arrays)
      INGOT_UNROLLED for (std::int64_t i = 0; i < side / 2; ++i) {
        dealt[i] = _mm512_permutex2var_epi64(lines[2 * i], even, lines[2 * i + 1]);
        dealt[i + side / 2] = _mm512_permutex2var_epi64(lines[2 * i], odd, lines[2 * i + 1]);
      }
      INGOT_UNROLLED for (std::int64_t i = 0; i < side; ++i) lines[i] = dealt[i];
    }
    std::byte* target = out.data + first / lanes * out.panel_bytes;
    INGOT_UNROLLED for (std::int64_t i = 0; i < side; ++i) {
      _mm512_store_si512(target + i * line_bytes, _mm512_shuffle_epi8(lines[i], within_squares));
    }
  }
}

}  // namespace

Kernels load_kernels() {
  Kernels kernels = avx512::load_kernels();
  kernels.dot_tiles = tile_table<Product, max_tile_panels>(keep_pairs_busy);
  kernels.prefetches_floats = !__builtin_cpu_is("amdfam19h");  // A Zen 4 is 10 to 20% faster without.
  kernels.narrow = narrow;
  kernels.narrow_pairs = narrow_pairs;
  kernels.transpose_panel = transpose_panel;
  return kernels;
}

}  // namespace ingot::cpu::avx512_bf16
