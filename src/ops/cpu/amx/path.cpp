// The path `amx` is `avx512_bf16` with the products of products.cpp, once they have passed a check against its own.
#include <algorithm>
#include <random>
#include <vector>

#ifdef __linux__
#include <sys/syscall.h>
#include <unistd.h>
#endif

#include "ops/cpu/amx/products.hpp"
#include "ops/cpu/paths.hpp"
#include "ops/cpu/product.hpp"

namespace ingot::cpu::amx {
namespace {

/// Linux saves the tiles only for a process that asks.
bool ask_for_tiles() {
#ifdef __linux__
  constexpr int request_permission = 0x1023;
  constexpr int tile_data = 18;
  return ::syscall(SYS_arch_prctl, request_permission, tile_data) == 0;
#else
  return false;
#endif
}

/// Its numbers are small integers, so that every order of summation gives the same bits.
class Sample {  // NOLINT(bugprone-random-generator-seed): it is always the same
 public:
  bool agrees_in_bf16(const TileKernels& twin) {
    constexpr std::int64_t rows = 3 * matrix_rows + 5;
    constexpr std::int64_t depth = 2 * matrix_depth;
    struct alignas(line_bytes) {
      std::array<BFloat16, rows * depth> x;
      std::array<BFloat16, max_integer_panels * panel_rows * depth> weights;
    } operands;
    for (BFloat16& value : operands.x) value = BFloat16{small()};
    for (BFloat16& value : operands.weights) value = BFloat16{small()};
    const Tile tile{operands.x.data(), depth, reinterpret_cast<const std::byte*>(operands.weights.data()),
                    depth / 2 * line_bytes, depth};
    return agree(multiply_pairs, twin, tile, rows, depth * std::int64_t{sizeof(BFloat16)});
  }

  bool agrees_in_integers(const TileKernels& twin) {
    constexpr std::int64_t rows = 2 * matrix_rows;
    constexpr std::int64_t groups = 5;
    const auto byte = [this] { return random_() >> 8; };
    std::vector<InputGroup> x((groups + 1) * rows);
    for (InputGroup& group : x) {
      group = {.scale = small(), .shift = small(), .offsets = {static_cast<std::int32_t>(small())}};
      std::ranges::generate(group.levels, [&] { return static_cast<std::int8_t>(byte()); });
    }
    std::vector<UnpackedGroup> weights(max_integer_panels * max_block_groups);
    for (UnpackedGroup& group : weights) {
      std::ranges::generate(group.levels, [&] { return static_cast<std::uint8_t>(byte()); });
      std::ranges::generate(group.scales, [this] { return small(); });
    }
    const Tile tile{x.data(), rows, reinterpret_cast<const std::byte*>(weights.data()),
                    max_block_groups * sizeof(UnpackedGroup), groups};
    return agree(multiply_levels, twin, tile, rows, sizeof(InputGroup));
  }

 private:
  float small() { return static_cast<float>(random_() % 9) - 4; }

  /// The results start as their own addends.
  bool agree(MatrixKernel kernel, const TileKernels& twin, Tile tile, std::int64_t rows, std::int64_t row_bytes) {
    constexpr std::int64_t columns = max_integer_panels * panel_rows;
    std::vector<float> own(rows * columns);
    std::ranges::generate(own, [this] { return small(); });
    std::vector<float> expected = own;
    tile.addend = tile.out = own.data();
    tile.addend_stride = tile.out_stride = columns;
    kernel(tile, rows, max_integer_panels);
    for (std::int64_t row = 0; row < rows; ++row) {
      tile.addend = tile.out = &expected[row * columns];
      sweep(twin, tile, 1, columns);
      tile.x = static_cast<const std::byte*>(tile.x) + row_bytes;
    }
    return own == expected;
  }

  std::minstd_rand random_;
};

}  // namespace

std::string add_if_right(Kernels& kernels) {
  Sample sample;
  if (!sample.agrees_in_bf16(kernels.dot_tiles)) return "a product in bf16 differs from that of AVX-512";
  if (!sample.agrees_in_integers(kernels.quantized[quantized::Code::q8].tiles))
    return "a product of integers differs from that of AVX-512";
  kernels.dot_matrices = multiply_pairs;
  for (const quantized::Code code : quantized::rotated_codes) kernels.quantized[code].matrices = multiply_levels;
  return {};
}

Kernels load_kernels() {
  Kernels kernels = avx512_bf16::load_kernels();
  avx512_vnni::set_integer_kernels(kernels.quantized);
  kernels.refusal = ask_for_tiles() ? add_if_right(kernels) : "the system does not allow it";
  return kernels;
}

}  // namespace ingot::cpu::amx
