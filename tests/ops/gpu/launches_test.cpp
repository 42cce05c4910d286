// Which kernels a token takes, on opencl:0.
#include <gmock/gmock.h>

#include "ops/gpu/layer.hpp"
#include "ops/gpu/warnings.hpp"
#include "support/environment.hpp"
#include "support/errors.hpp"

namespace ingot::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::FloatNear;
using testing::Not;
using testing::Pointwise;

class GpuPath : public testing::Test {
  DeviceScope scope_{Device::get("opencl:0")};
  ScopedVariable usual_path_{"INGOT_GPU_PATH", nullptr};
};

TEST_F(GpuPath, TakesATokenThroughALayerInSixLaunchesUnlessItIsPortable) {
  const Warnings warnings;
  for (const ElementType type : {ElementType::bf16, ElementType::f32}) {
    const Layer layer{1, 8, type};
    const Layer::Run tuned = layer.run();
    EXPECT_THAT(tuned.kernels, ElementsAre("multiply_row", "attend_token", "merge_splits", "multiply_row",
                                           "multiply_row", "multiply_row"));
    const ScopedVariable path{"INGOT_GPU_PATH", "portable"};
    const Layer::Run portable = layer.run();
    EXPECT_THAT(portable.kernels, Not(Contains(testing::AnyOf("multiply_row", "attend_token"))));
    EXPECT_THAT(tuned.result, Pointwise(FloatNear(1e-5F), portable.result));
  }
  EXPECT_THAT(warnings.messages, ElementsAre());
}

TEST_F(GpuPath, TakesAsFewLaunchesWithQuantizedWeights) {
  const Warnings warnings;
  const char* product = "multiply_quantized_row";
  EXPECT_THAT((Layer{1, 8, ElementType::bf16, Weights::q4}.run().kernels),
              ElementsAre(product, "attend_token", "merge_splits", product, product, product));
  EXPECT_THAT(warnings.messages, ElementsAre());
}

TEST_F(GpuPath, StillWritesANormThatTheCallerKeeps) {
  const Tensor x = Tensor::from(std::array{3.0F, 3.0F, -3.0F, 3.0F}, {1, 4});
  const Tensor gain = conformance::floats({1, 2, 3, 4});
  Program program{{}, [&](std::span<const Tensor>) {
                    const Tensor normed = rms_norm(x, gain, 0);
                    return std::vector{normed, linear(normed, x)};
                  }};
  const std::span<const Tensor> results = program.run({});
  EXPECT_THAT(results[0].to_vector(), Pointwise(FloatNear(1e-5F), {1.0F, 2.0F, -3.0F, 4.0F}));
  EXPECT_THAT(results[1].to_vector(), ElementsAre(FloatNear(30, 1e-4F)));
}

TEST_F(GpuPath, NamesAPathThatDoesNotExist) {
  const Tensor x = conformance::floats({1});
  const ScopedVariable path{"INGOT_GPU_PATH", "fast"};
  EXPECT_THAT([&] { add(x, x); }, fails(ErrorCode::unsupported, "INGOT_GPU_PATH", "fast", "portable"));
}

}  // namespace
}  // namespace ingot::test
