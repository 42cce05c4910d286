// The bytes of a quantized matrix, against docs/quantized-files.md. The conformance suite has the products.
#include <bit>
#include <ingot/stream.hpp>
#include <numeric>

#include "support/arrays.hpp"
#include "support/errors.hpp"
#include "support/threads.hpp"
#include "tensor/state.hpp"

namespace ingot::test {
namespace {

using Stored = std::vector<std::uint8_t>;

Stored stored_bytes(const Tensor& packed) {
  const Buffer& buffer = tensor::storage_of(packed).buffer();
  Stored bytes(buffer.size());
  Stream::current(packed.device()).copy(std::span{bytes}, buffer);
  return bytes;
}

/// Reads a matrix by the manual's words alone.
struct Reader {
  std::int64_t bits;
  std::int64_t groups;
  Stored bytes;

  std::int64_t scale_bytes() const { return (groups + 1) / 2 * 64; }
  std::int64_t panel(std::int64_t row) const { return 256 * groups + row / 16 * (scale_bytes() + 128 * bits * groups); }

  double bf16_at(std::int64_t offset) const {
    return std::bit_cast<float>(std::uint32_t{bytes.at(offset)} << 16 | std::uint32_t{bytes.at(offset + 1)} << 24);
  }

  int level(std::int64_t row, std::int64_t group, std::int64_t j) const {
    const auto byte = [&](std::int64_t line) -> int {
      return bytes.at(panel(row) + scale_bytes() + 128 * bits * group + 64 * line + 4 * (row % 16) + j % 4);
    };
    if (bits == 8) return byte(j / 4) - 128;
    const int nibble = j % 8 < 4 ? byte(j / 8) % 16 : byte(j / 8) / 16;
    if (bits == 5) return nibble + 16 * ((byte(8 + j / 32) >> (j / 4 % 8)) & 1) - 16;
    return std::array{2, 6, 11, 16, 21, 27, 34, 45}.at(nibble % 8) * (nibble < 8 ? 1 : -1);
  }

  double weight(std::int64_t row, std::int64_t column) const {
    const std::int64_t group = column / 64;
    int sum = 0;
    for (unsigned j = 0; j < 64; ++j) {
      sum += level(row, group, j) * (std::popcount(j & static_cast<unsigned>(column)) % 2 == 0 ? 1 : -1);
    }
    return bf16_at(4 * column + 2) + bf16_at(4 * column) * bf16_at(panel(row) + 32 * group + 2 * (row % 16)) * sum;
  }
};

class QuantizingKernel : public testing::TestWithParam<int> {
 protected:
  static constexpr std::int64_t rows = 21;
  static constexpr std::int64_t depth = 130;

  static Tensor quantized(const Tensor& matrix) { return pack(matrix, Weights::q4, {.least_bits = GetParam()}); }
  static Reader reader_of(const Tensor& packed) { return {GetParam(), 3, stored_bytes(packed)}; }

  DeviceScope scope{Device::cpu()};
  RandomTensors random;
};

INSTANTIATE_TEST_SUITE_P(Bits, QuantizingKernel, testing::Values(4, 5, 8), testing::PrintToStringParamName());

TEST_P(QuantizingKernel, WritesTheDocumentedBytes) {
  const Tensor matrix = random.reals({rows, depth});
  const Tensor packed = quantized(matrix);
  const Reader reader = reader_of(packed);
  ASSERT_EQ(std::ssize(reader.bytes), reader.panel(32));

  Expected documented{matrix.shape()};
  for (std::int64_t i = 0; i < rows * depth; ++i) {
    documented.value[i] = reader.weight(i / depth, i % depth);
    documented.tolerance[i] = 8 * f32_unit;  // Three roundings of values below 2.
  }
  std::vector<std::int32_t> ids(rows);
  std::iota(ids.begin(), ids.end(), 0);
  EXPECT_TRUE(is_close(embedding(packed, indices(ids)), documented));

  // The weights lie within ±1, so n bits leave errors of about 2^-n, and none of eight times that.
  std::ranges::fill(documented.tolerance.values, std::ldexp(8, -GetParam()));
  EXPECT_TRUE(is_close(matrix, documented));
}

TEST_P(QuantizingKernel, KeepsEveryStrandShortEnoughFor16BitSums) {
  // A lone weight gives its whole group levels of one size, which makes the longest strands.
  std::vector<float> weights = random.reals({rows, depth}, 1e-3F).to_vector();
  for (std::int64_t row = 0; row < rows; row += 2) weights[row * depth + 5 * row] = 1;
  const Reader reader = reader_of(quantized(Tensor::from(weights, {rows, depth})));
  for (std::int64_t i = 0; i < rows * reader.groups; ++i) {
    std::array<int, 4> squares{};
    for (std::int64_t j = 0; j < 64; ++j) {
      const int level = reader.level(i / reader.groups, i % reader.groups, j);
      squares.at(j % 8 / 2) += level * level;
    }
    EXPECT_THAT(squares, testing::Each(testing::Le(181 * 181)));
  }
}

// A bit more for both weights and inputs leaves a quarter of the squared error, and one for either alone over half.
TEST(NarrowRows, GainPrecisionFromTheirPadding) {
  constexpr std::int64_t rows = 128;
  const DeviceScope scope{Device::cpu()};
  const auto squared_error = [](std::int64_t depth) {
    RandomTensors random;
    const Tensor matrix = random.reals({rows, depth});
    const Tensor x = random.reals({rows, depth});
    const Tensor exact = linear(x, matrix);
    const Tensor error = linear(x, pack(matrix, Weights::q8)) - exact;
    return sum(error * error).to_vector()[0] / sum(exact * exact).to_vector()[0];
  };
  for (const std::int64_t depth : {12, 16, 24, 32}) EXPECT_LT(squared_error(depth), squared_error(64) / 2) << depth;
}

// x86 adds the products of two neighbours in 16 bits. Those of one sign must share a byte's range; others each have it.
TEST_P(QuantizingKernel, MultipliesNeighbouringLevelsWithoutSaturatingOrLosingBits) {
  const Tensor packed = quantized(random.reals({rows, depth}));
  const Reader reader = reader_of(packed);
  for (const auto& [first, second] : {std::pair{64, 63}, {-64, -63}, {127, -125}, {-42, 127}}) {
    std::vector<float> x(depth);  // H(x * spread) is the pair, and then zeros.
    for (std::int64_t i = 0; i < 64; ++i) {
      x[i] = static_cast<float>((i % 2 == 0 ? first + second : first - second) / (64 * reader.bf16_at(4 * i)));
    }
    Expected product{Shape{rows}};
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t i = 0; i < 64; ++i) product.value[row] += x[i] * reader.weight(row, i);
      const double scale = reader.bf16_at(reader.panel(row) + 2 * (row % 16));
      product.tolerance[row] = 0.02 * 127 * std::abs(scale);  // In steps of 64 / 127, 63 is 0.008 from a level.
    }
    EXPECT_TRUE(is_close(linear(Tensor::from(x, {depth}), packed), product)) << first << " and " << second;
  }
}

TEST_P(QuantizingKernel, DoesNotLetOneHugeRowSpoilTheOthers) {
  std::vector<float> weights = random.reals({rows, depth}).to_vector();
  for (float& weight : std::span{weights}.last(depth)) weight *= 1000;
  const Reader reader = reader_of(quantized(Tensor::from(weights, {rows, depth})));
  for (std::int64_t i = 0; i < (rows - 1) * depth; ++i) {
    ASSERT_NEAR(reader.weight(i / depth, i % depth), weights[i], std::ldexp(8, -GetParam())) << i;
  }
}

TEST_P(QuantizingKernel, GivesTheSameBytesOnAnyNumberOfThreads) {
  const Tensor matrix = random.reals({rows, depth});
  const auto bytes_on = [&](int threads) {
    const CpuThreads pool{threads};
    return stored_bytes(quantized(matrix));
  };
  EXPECT_EQ(bytes_on(1), bytes_on(3));
}

TEST(Quantizing, KeepsAtLeastTheBitsAskedFor) {
  const Tensor matrix = Tensor::zeros({16, 128}, ElementType::f32, Device::cpu());
  const auto bits_of = [&](Weights format, int least) {
    const Tensor packed = pack(matrix, format, {least});
    constexpr std::uint64_t columns_and_scales = 512 + 64;
    return (tensor::storage_of(packed).bytes() - (packed.type() == ElementType::i8 ? columns_and_scales : 0)) / 256;
  };
  EXPECT_EQ(bits_of(Weights::q4, 0), 4);
  EXPECT_EQ(bits_of(Weights::q4, 6), 6);
  EXPECT_EQ(bits_of(Weights::q8, 5), 8);
  EXPECT_EQ(bits_of(Weights::q4, 9), 16);
  EXPECT_EQ(bits_of(Weights::f32, 4), 32);
  EXPECT_THAT([&] { bits_of(Weights::q4, 17); }, fails(ErrorCode::invalid_argument, "least_bits", "17"));
}

}  // namespace
}  // namespace ingot::test
