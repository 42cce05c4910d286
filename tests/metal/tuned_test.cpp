#include <ingot/trace.hpp>

#include "conformance/ops/reference.hpp"
#include "metal/fixture.hpp"
#include "ops/gpu/layer.hpp"
#include "ops/gpu/warnings.hpp"

namespace ingot::test {
namespace {

/// Of a joined pair with a bias and of a gated pair, against the reference. The sums are of small integers, so exact.
void expect_matrix_products(std::int64_t rows, std::int64_t depth, std::int64_t columns, ElementType type) {
  using namespace conformance;
  SCOPED_TRACE(fmt::format("[{}, {}] by {} columns of {}", rows, depth, columns, to_string(type)));
  const DeviceScope scope{Device::get("metal:0")};
  RandomTensors random;
  const Tensor x = random.integers({rows, depth});
  const Tensor gate = convert(random.integers({columns, depth}), type);
  const Tensor up = convert(random.integers({columns, depth}), type);
  const Tensor bias = random.integers({columns});
  Program program{{}, [&](std::span<const Tensor>) {
                    return std::vector{linear(x, gate), linear(x, up, bias),
                                       activate(linear(x, gate), linear(x, up, bias), Activation::swiglu)};
                  }};
  const Trace trace;
  const std::span<const Tensor> results = program.run({});

  const Array first = reference::linear(Array{x}, Array{gate});
  const Array second = reference::add(reference::linear(Array{x}, Array{up}), Array{bias});
  Expected gated{reference::multiply(first, second), 16 * f32_unit};
  gated.value = reference::multiply(reference::activate(first, Activation::silu), second);
  EXPECT_EQ(first_difference(results[0], {first, 0}), "");
  EXPECT_EQ(first_difference(results[1], {second, 0}), "");
  EXPECT_EQ(first_difference(results[2], gated), "");
  EXPECT_THAT(trace.json(), testing::HasSubstr("multiply_matrices"));
  EXPECT_THAT(trace.json(), testing::Not(testing::HasSubstr("multiply_tiles")));
}

std::vector<std::string> kernels_of_layer(std::int64_t tokens, std::optional<Weights> format = {},
                                          std::int64_t size = 8) {
  const DeviceScope scope{Device::get("metal:0")};
  const Warnings warnings;
  const Layer::Run run = Layer{tokens, size, ElementType::bf16, format, std::max<std::int64_t>(size, 16)}.run();
  EXPECT_THAT(warnings.messages, ElementsAre());
  return run.kernels;
}

TEST(MetalTuned, MatricesAreExactAroundTheEdgesOfTheirTiles) {
  for (const ElementType type : {ElementType::bf16, ElementType::f32}) {
    expect_matrix_products(9, 8, 1, type);
    expect_matrix_products(32, 32, 64, type);
    expect_matrix_products(23, 88, 31, type);
    expect_matrix_products(65, 24, 67, type);
  }
  expect_matrix_products(17, 4, 9, ElementType::f32);
  expect_matrix_products(31, 36, 33, ElementType::f32);
}

TEST(MetalTuned, MatricesServeAGroupOfOneSimdGroup) {
  on_mac({{"THREADS", "32"}}, [] { expect_matrix_products(35, 40, 19, ElementType::f32); });
}

TEST(MetalTuned, KernelsOfALayerAgreeWithTheirTwinsAndAreUsed) {
  EXPECT_EQ(std::ranges::count(kernels_of_layer(1), "multiply_row"), 4);
  EXPECT_EQ(std::ranges::count(kernels_of_layer(9), "multiply_matrices"), 4);
  EXPECT_EQ(std::ranges::count(kernels_of_layer(1, Weights::q4), "multiply_quantized_row"), 4);
  EXPECT_EQ(std::ranges::count(kernels_of_layer(2, {}, 256), "multiply_few_rows"), 4);
  EXPECT_EQ(std::ranges::count(kernels_of_layer(2, Weights::q4, 256), "multiply_few_rows"), 4);
  EXPECT_EQ(std::ranges::count(kernels_of_layer(1, {}, 256), "attend_token"), 1);
}

TEST(MetalTuned, AGpuWithoutMatricesTakesThePortableTiles) {
  on_mac({{"GPUS", "discrete"}}, [] { EXPECT_EQ(std::ranges::count(kernels_of_layer(9), "multiply_tiles"), 4); });
}

}  // namespace
}  // namespace ingot::test
