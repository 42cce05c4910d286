// Quantized matrices: what `embedding` gives is near the original, and `linear` is the product with that.
#include <bit>
#include <ingot/program.hpp>

#include "conformance/ops/fixture.hpp"
#include "conformance/ops/quantized_matrix.hpp"

namespace ingot::conformance {
namespace {

template <class Body>
void for_each_format(const Body& body) {
  for (const QuantizedFormat& format : quantized_formats) {
    const Note note{format.name};
    body(format);
  }
}

/// The CPU has a kernel for each size of tile. A GPU has a few in all.
std::vector<std::int64_t> cpu_cases(std::initializer_list<std::int64_t> cpu, std::initializer_list<std::int64_t> gpu) {
  return device() == Device::cpu() ? cpu : gpu;
}

Expected plus(Expected expected, const Tensor& addend) {
  const Array sum = reference::add(expected.value, Array{addend});
  for (std::int64_t i = 0; i < sum.size(); ++i) {
    expected.tolerance[i] += 4 * f32_unit * (std::abs(sum[i]) + std::abs(sum[i] - expected.value[i]));
  }
  expected.value = sum;
  return expected;
}

/// silu(gate) * up.
Expected gated_by(const Expected& gate, Expected up) {
  constexpr double greatest_slope = 1.1;
  const Array activated = reference::activate(gate.value, Activation::silu);
  for (std::int64_t i = 0; i < activated.size(); ++i) {
    const double activation_error = greatest_slope * gate.tolerance[i] + 16 * f32_unit * std::abs(gate.value[i]);
    up.tolerance[i] =
        activation_error * (std::abs(up.value[i]) + up.tolerance[i]) + std::abs(activated[i]) * up.tolerance[i];
    up.value[i] *= activated[i];
  }
  return up;
}

class QuantizedKernel : public OpFixture {  // NOLINT(bugprone-random-generator-seed): predictable on purpose
 protected:
  /// Sums of the four bytes of a draw, with a mean of 0 and a deviation of 1.
  std::vector<float> bell_values(std::int64_t count) {
    constexpr int mean = 4 * 255 / 2;
    constexpr float deviation = 147.8F;
    std::vector<float> values(count);
    for (float& value : values) {
      const auto bytes = std::bit_cast<std::array<std::uint8_t, 4>>(static_cast<std::uint32_t>(engine_()));
      value = static_cast<float>(std::accumulate(bytes.begin(), bytes.end(), -mean)) / deviation;
    }
    return values;
  }

  Tensor bell(const Shape& shape) { return Tensor::from(bell_values(shape.count()), shape); }

  static float column_size(std::int64_t column) { return static_cast<float>(1 << column % 5) / 16; }
  static float column_offset(std::int64_t column) { return static_cast<float>(column % 7 - 3) * column_size(column); }

  Tensor uneven(const Shape& shape) {
    std::vector<float> values = bell_values(shape.count());
    for (std::int64_t i = 0; i < shape.count(); ++i) {
      values[i] = values[i] * column_size(i % shape[1]) + column_offset(i % shape[1]);
    }
    return Tensor::from(values, shape);
  }

  void expect_products(const std::vector<std::int64_t>& row_counts, const Shape& shape, const QuantizedFormat& format) {
    const QuantizedMatrix matrix{uneven(shape), format};
    const Tensor bias = bell({shape[0]});
    for (const std::int64_t rows : row_counts) {
      const Note note{fmt::format("{} rows by {}", rows, to_string(shape))};
      const Tensor x = bell({rows, shape[1]});
      expect_close(linear(x, matrix.packed, bias), plus(matrix.product(Array{x}), bias));
    }
  }

  /// `unit` gives the size of a column's values.
  template <class Unit>
  static void expect_the_error_of_each_format(const Tensor& original, const Unit& unit) {
    constexpr double margin = 1.15;
    const Array values{original};
    double coarser = 1;
    for_each_format([&](const QuantizedFormat& format) {
      const QuantizedMatrix matrix{original, format};
      double squares = 0;
      for (std::int64_t i = 0; i < values.size(); ++i) {
        squares += std::pow((matrix.weights[i] - values[i]) / unit(i % values.shape[1]), 2);
      }
      const double error = std::sqrt(squares / static_cast<double>(values.size()));
      const Note note{fmt::format("the error is {:.4f}", error)};
      expect(error < format.error * margin && error > format.error / 2, "it is near that of the format");
      expect(error < coarser * 0.6, "it is well under that of the next coarser format");
      if (format.least_bits == 0) coarser = error;  // The bound on a strand leaves q8 less than a bit ahead of q7.
    });
  }

  /// Four joined products, one more than a GPU joins, a gated pair, an activation and a residual.
  void expect_fused_products(std::int64_t rows, const QuantizedFormat& format, const QuantizedFormat& other) {
    const Note note{fmt::format("{} rows, beside {}", rows, other.name)};
    constexpr std::int64_t depth = 70;
    constexpr std::int64_t columns = 35;
    const Tensor x = bell({rows, depth});
    const Tensor bias = bell({columns});
    const Tensor residual = bell({rows, columns});
    const std::array matrices{
        QuantizedMatrix{uneven({columns, depth}), format}, QuantizedMatrix{bell({17, depth}), format},
        QuantizedMatrix{bell({columns, depth}), other}, QuantizedMatrix{bell({5, depth}), format}};
    Program program{{}, [&](std::span<const Tensor>) {
                      const auto layer = [&](int i) { return linear(x, matrices[i].packed, i == 2 ? bias : Tensor{}); };
                      return std::vector{layer(0),
                                         layer(1),
                                         layer(2),
                                         layer(3),
                                         activate(layer(0), layer(2), Activation::swiglu),
                                         activate(layer(0), Activation::silu),
                                         layer(2) + residual};
                    }};
    const std::span<const Tensor> results = program.run({});
    const Expected first = matrices[0].product(Array{x});
    const Expected biased = plus(matrices[2].product(Array{x}), bias);
    Expected ones{first.value.shape};
    std::ranges::fill(ones.value.values, 1);
    expect_close(results[0], first);
    expect_close(results[1], matrices[1].product(Array{x}));
    expect_close(results[2], biased);
    expect_close(results[3], matrices[3].product(Array{x}));
    expect_close(results[4], gated_by(first, biased));
    expect_close(results[5], gated_by(first, ones));
    expect_close(results[6], plus(biased, residual));
  }

 private:
  std::mt19937 engine_;
};

INGOT_FULL_CHECK(QuantizedKernel, KeepsBellShapedWeightsAsWellAsTheirBitsAllow) {
  expect_the_error_of_each_format(bell({67, 128}), [](std::int64_t) { return 1.0; });
}

INGOT_FULL_CHECK(QuantizedKernel, KeepsColumnsOfAnySizeAndOffsetAsWell) {
  expect_the_error_of_each_format(uneven({67, 128}), column_size);
}

INGOT_CHECK(QuantizedKernel, MultipliesOneRowAFewAndMany) {
  for_each_format([&](const QuantizedFormat& format) {
    const bool is_spared = is_quick() && format.weights != Weights::q5;  // The formats share the kernel for many rows.
    expect_products(is_spared ? std::vector<std::int64_t>{1} : cases({1, 8, 9, 65}, {1, 2, 9}), {5, 67}, format);
  });
}

INGOT_FULL_CHECK(QuantizedKernel, MultipliesAtOddAndGreatDepths) {
  for_each_format([&](const QuantizedFormat& format) {
    for (const std::int64_t depth : cpu_cases({1, 3, 63, 64, 65, 640, 641, 1347}, {1, 64, 1091})) {
      expect_products(cpu_cases({1, 3, 13}, {1, 2}), {19, depth}, format);
    }
  });
}

// Matrix units take only deep matrices, and have one form for a band of rows and another for more.
INGOT_FULL_CHECK(QuantizedKernel, MultipliesBandsOfRowsByADeepMatrix) {
  expect_products({17, 64, 66}, {19, 330}, quantized_formats[0]);
  expect_products({33, 65}, {3, 256}, quantized_formats[4]);
}

// A row of x is rounded the same alone as among others, so this comparison leaves no room for that rounding.
INGOT_FULL_CHECK(QuantizedKernel, GivesARowTheSameResultInEverySizeOfTile) {
  constexpr std::int64_t most_rows = 13;
  constexpr std::int64_t depth = 131;
  for_each_format([&](const QuantizedFormat& format) {
    for (const std::int64_t columns : cpu_cases({1, 16, 17, 33, 83}, {17})) {
      const QuantizedMatrix matrix{uneven({columns, depth}), format};
      const Tensor x = bell({most_rows, depth});
      Expected alone = matrix.product(Array{x}, InputError::none);
      const Expected exact = matrix.product(Array{x});
      for (std::int64_t row = 0; row < most_rows; ++row) {
        const Array result{linear(slice(x, 0, row, row + 1), matrix.packed)};
        std::ranges::copy(result.values, alone.value.values.begin() + row * columns);
      }
      expect_close(linear(x, matrix.packed), exact);
      for (const std::int64_t rows : cpu_cases({2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13}, {7})) {
        const Note note{fmt::format("{} rows by {} columns", rows, columns)};
        Expected expected{Shape{rows, columns}};
        std::copy_n(alone.value.values.begin(), rows * columns, expected.value.values.begin());
        std::copy_n(alone.tolerance.values.begin(), rows * columns, expected.tolerance.values.begin());
        expect_close(linear(slice(x, 0, 0, rows), matrix.packed), expected);
      }
    }
  });
}

INGOT_FULL_CHECK(QuantizedKernel, RoundsTheInputNoFurtherThanToEightBits) {
  if (device() != Device::cpu()) skip("only the CPU rounds x");
  for_each_format([&](const QuantizedFormat& format) {
    const QuantizedMatrix matrix{bell({32, 704}), format};
    const Tensor x = bell({13, 704});
    const Array inputs{x};
    const Array exact = reference::linear(inputs, matrix.weights);
    const Array result{linear(x, matrix.packed)};
    double errors = 0;
    double sizes = 0;
    for (std::int64_t i = 0; i < exact.size(); ++i) errors += std::pow(result[i] - exact[i], 2);
    for (const QuantizedMatrix::Sizes& each : matrix.sizes_of(inputs)) sizes += each.squares;
    expect(std::sqrt(errors / sizes) < input_rounding::deviation(input_rounding::usual_step),
           "the RMS error is that of the steps");
  });
}

INGOT_FULL_CHECK(QuantizedKernel, MultipliesHoweverTheWorkIsCut) {
  for_each_thread_count([&] {
    expect_products({1}, {531, 67}, quantized_formats[0]);
    expect_products(cpu_cases({47, 48}, {9}), {131, 21}, quantized_formats[1]);
    expect_products(cpu_cases({101, 515}, {}), {19, 9}, quantized_formats[4]);
  });
}

// These make the sums of a strand as large as they can be, which would show an overflow of 16 bits.
INGOT_FULL_CHECK(QuantizedKernel, TakesAnInputThatIsParallelToARowOrConstantOrOneHot) {
  constexpr std::int64_t depth = 64;
  for_each_format([&](const QuantizedFormat& format) {
    std::vector<float> values = bell_values(32 * depth);
    values[5] = 40;  // All the levels of row 0 are then about as large, as are those of an x that is hot there.
    const QuantizedMatrix matrix{Tensor::from(values, {32, depth}), format};
    std::vector<float> one_hot(depth);
    one_hot[5] = 1;
    for (const std::vector<float>& row :
         {matrix.parallel_to(0), matrix.parallel_to(17), std::vector(depth, 1.0F), one_hot}) {
      for (const std::int64_t rows : cpu_cases({1, 2, 13}, {1})) {
        const Tensor x = random.reals({rows, 1}) * floats(row);
        expect_close(linear(x, matrix.packed), matrix.product(Array{x}, InputError::worst));
      }
    }
  });
}

INGOT_FULL_CHECK(QuantizedKernel, KeepsANanWithinItsRow) {
  constexpr std::int64_t columns = 3;
  constexpr std::int64_t depth = 67;
  for_each_format([&](const QuantizedFormat& format) {
    const Tensor packed = pack(bell({columns, depth}), format.weights, {format.least_bits});
    for (const std::int64_t rows : {1, 3, 9}) {
      std::vector<float> values = bell_values(rows * depth);
      values[rows / 2 * depth + 1] = nan;
      const Array result{linear(Tensor::from(values, {rows, depth}), packed)};
      for (std::int64_t i = 0; i < result.size(); ++i) expect_equal(std::isnan(result[i]), i / columns == rows / 2);
    }
  });
}

INGOT_FULL_CHECK(QuantizedKernel, RefusesAWeightThatItCannotHold) {
  for_each_format([&](const QuantizedFormat& format) {
    for (const float weight : {nan, -std::numeric_limits<float>::infinity(), 0x1p112F}) {
      std::vector<float> values = bell_values(std::int64_t{300} * 5);
      values.back() = weight;
      expect_error([&] { pack(Tensor::from(values, {300, 5}), format.weights, {format.least_bits}); },
                   ErrorCode::invalid_argument,
                   {"pack", "[299, 4]", std::isfinite(weight) ? "too large" : "not finite"});
    }
  });
}

INGOT_FULL_CHECK(QuantizedKernel, HoldsTheLargestWeightsThatItAccepts) {
  constexpr float largest = 0x1.FFFFFEp111F;
  constexpr std::int64_t rows = 8192;  // Enough for the largest sample.
  constexpr std::int64_t depth = 64;
  std::vector<float> values(rows * depth, largest);
  std::fill_n(values.begin(), depth, -largest);
  const Tensor matrix = Tensor::from(values, {rows, depth});
  for_each_format([&](const QuantizedFormat& format) {
    const Tensor packed = pack(matrix, format.weights, {format.least_bits});
    expect_close(embedding(packed, indices({0, 1})), {Array{slice(matrix, 0, 0, 2)}, 0.99});  // The signs are right.
  });
}

INGOT_FULL_CHECK(QuantizedKernel, AcceptsSizesOfZero) {
  for_each_format([&](const QuantizedFormat& format) {
    const auto packed = [&](const Shape& shape) { return pack(bell(shape), format.weights, {format.least_bits}); };
    expect_equal(linear(bell({0, 5}), packed({3, 5})).shape(), (Shape{0, 3}));
    expect_equal(linear(bell({1, 5}), packed({0, 5})).shape(), (Shape{1, 0}));
    expect_equal(linear(bell({1, 0}), packed({2, 0}), floats({3, 4})).to_vector(), {3, 4});
    expect_equal(embedding(packed({3, 5}), indices({})).shape(), (Shape{0, 5}));
  });
}

INGOT_FULL_CHECK(QuantizedKernel, ServesTheFusedFormsOfAProgram) {
  const auto& [q4, q5, q6, q7, q8] = quantized_formats;
  for (const std::int64_t rows : {1, 3, 9}) expect_fused_products(rows, q4, q4);
  for (const std::int64_t rows : cpu_cases({1, 13}, {1})) {
    expect_fused_products(rows, q5, q8);
    expect_fused_products(rows, q8, q4);
    expect_fused_products(rows, q6, q7);
  }
}

INGOT_FULL_CHECK(QuantizedKernel, ServesANormAndAPartnerThatIsNotQuantized) {
  constexpr std::int64_t depth = 1030;
  const Tensor x = bell({1, depth});
  const Tensor gain = random.reals({depth}, 0.2F);
  const QuantizedMatrix matrix{uneven({7, depth}), quantized_formats[0]};
  const Tensor plain = bell({7, depth});
  Program program{{}, [&](std::span<const Tensor>) {
                    const Tensor normed = rms_norm(x, gain, 3);
                    return std::vector{
                        linear(rms_norm(x, gain, 3), matrix.packed),
                        activate(linear(normed, matrix.packed), linear(normed, plain), Activation::swiglu)};
                  }};
  const std::span<const Tensor> results = program.run({});
  const Array normed{rms_norm(x, gain, 3)};
  Expected up{reference::linear(reference::magnitudes(normed), reference::magnitudes(Array{plain})), depth * f32_unit};
  up.value = reference::linear(normed, Array{plain});
  expect_close(results[0], matrix.product(normed));
  expect_close(results[1], gated_by(matrix.product(normed), up));
}

using Quantized = OpFixture;

INGOT_FULL_CHECK(Quantized, StandsForTheSameWeightsAsOnTheCpu) {
  if (device() == Device::cpu()) skip("this is the CPU");
  const Tensor original = random.reals({3, 8259});  // Wider than a group of threads takes.
  const Tensor ids = indices({2, 0});
  for_each_format([&](const QuantizedFormat& format) {
    const auto rows_on = [&](Device place) {
      return embedding(pack(original.to(place), format.weights, {format.least_bits}), ids.to(place));
    };
    Expected expected{Array{rows_on(Device::cpu())}, 0};
    std::ranges::fill(expected.tolerance.values, 8 * f32_unit);  // H of levels is exact, and no term is over 2.
    expect_close(rows_on(device()), expected);
  });
}

INGOT_CHECK(Quantized, RefusesAnIdOutsideTheTable) {
  const Tensor table = pack(random.reals({5, 3}), Weights::q4);
  expect_error([&] { embedding(table, indices({0, 5})).to_vector(); }, ErrorCode::invalid_argument, {"id 5", "5 rows"});
  expect_error([&] { embedding(table, indices({-1})).to_vector(); }, ErrorCode::invalid_argument, {"id -1"});
}

INGOT_CHECK(Quantized, IsNotMadeWhileRecording) {
  const Tensor matrix = random.reals({2, 3});
  const auto body = [&](std::span<const Tensor>) { return std::vector{linear(matrix, pack(matrix, Weights::q8))}; };
  expect_error([&] { const Program program{{}, body}; }, ErrorCode::invalid_argument, {"pack", "before recording"});
}

}  // namespace
}  // namespace ingot::conformance
