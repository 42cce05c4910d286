// Language models on CUDA, against the CPU.
#include <ingot/engine.hpp>
#include <ingot/experts.hpp>
#include <ingot/sequence.hpp>

#include "cuda/process.hpp"
#include "ops/gpu/aligned_model.hpp"
#include "ops/gpu/layer.hpp"

namespace ingot::test {
namespace {

constexpr double f32_limit = 1e-4;
const std::vector<std::string> tuned_kernels{"multiply_row", "attend_token", "attend_tiles", "cublasLtMatmul"};

/// After a prompt, after a second one that continues it, and after each of two single tokens.
std::vector<float> logits_on(Device device, const ModelFolder& folder, Weights weights) {
  allow_what_ops_keep();
  Sequence sequence{LanguageModel::load(folder.path(), {.device = device, .weights = weights})};
  std::vector<float> logits;
  TokenId next = 1;
  for (const std::size_t count : {19, 11, 1, 1}) {
    std::vector<TokenId> tokens(count);
    for (TokenId& token : tokens) token = next = next * 17 % 431;
    sequence.append(tokens);
    std::ranges::copy(sequence.logits(), std::back_inserter(logits));
  }
  return logits;
}

double error_on(Device device, const ModelFolder& folder, Weights weights) {
  const std::vector<float> expected = logits_on(Device::cpu(), folder, Weights::f32);
  return centred_error(logits_on(device, folder, weights), expected, expected.size() / 4);
}

/// Twice the error of transformers in bf16, as on every device.
double bf16_limit(const std::string& model) {
  return 2 * read_json(data_path("models/tiny.json")).at("cases").at(model).at("bf16_error").get<double>();
}

/// With no NVRTC: all kernels are built in.
class CudaModel : public testing::TestWithParam<std::string> {
 protected:
  CudaModel() {
    set_variable("INGOT_GPU_PATH", GetParam());
    set_variable("INGOT_NVRTC_LIBRARY", "libabsent.so");
    use_an_empty_cache();
    if (GetParam() == "portable") have_the_multiprocessors_of_an_h100();
  }

  static void expect_only_on_the_tuned_path(const std::string& kernel) {
    EXPECT_EQ(runs_of(kernel) > 0, GetParam() == "tuned") << kernel;
  }

  void TearDown() override { EXPECT_THAT(warnings(), testing::IsEmpty()); }
};

INSTANTIATE_TEST_SUITE_P(, CudaModel, testing::Values("tuned", "portable"),
                         [](const auto& test) { return test.param; });

TEST_P(CudaModel, GivesTheLogitsOfTheCpuInF32) {
  for (const char* name : {"gpt2", "llama", "llama_sharded"}) {
    EXPECT_LT(error_on(cuda_device(), ModelFolder{name}, Weights::f32), f32_limit) << name;
  }
  for (const char* family : llama_and_later) {
    SCOPED_TRACE(family);
    stand_in::reset_activity();
    EXPECT_LT(error_on(cuda_device(), AlignedModel{family}, Weights::f32), f32_limit);
    for (const char* kernel : {"multiply_row", "attend_token", "cublasLtMatmul"}) expect_only_on_the_tuned_path(kernel);
  }
}

TEST_P(CudaModel, ErrsAtMostTwiceAsMuchAsTransformersInBf16) {
  for (const char* name : {"gpt2", "llama"}) {
    EXPECT_LT(error_on(cuda_device(), ModelFolder{name}, Weights::bf16), bf16_limit(name)) << name;
  }
  for (const char* family : llama_and_later) {
    SCOPED_TRACE(family);
    stand_in::reset_activity();
    EXPECT_LT(error_on(cuda_device(), AlignedModel{family}, Weights::bf16), bf16_limit(family));
    std::ranges::for_each(tuned_kernels, expect_only_on_the_tuned_path);
  }
}

TEST_P(CudaModel, TakesOneGraphLaunchForATokenAndBringsBackOnlyItsId) {
  allow_what_ops_keep();
  const AlignedModel folder;
  const auto generate = [&](Device device, const TokenCallback& on_token) {
    const GenerateOptions options{.max_tokens = 5, .top_p = 0.9, .seed = 5, .end_tokens = std::vector<TokenId>{}};
    return LanguageModel::load(folder.path(), {device, Weights::f32}).generate("iron", options, on_token).tokens;
  };
  std::vector<stand_in::Activity> tokens;
  const auto take_activity = [&](const Token&) {
    tokens.push_back(stand_in::activity());
    stand_in::reset_activity();
  };
  EXPECT_EQ(generate(cuda_device(), take_activity), generate(Device::cpu(), {}));
  ASSERT_EQ(tokens.size(), 5U);
  for (stand_in::Activity& token : tokens) EXPECT_EQ(token.calls["cuGraphLaunch"], 1);
  for (stand_in::Activity& token : std::span{tokens}.subspan(2)) {  // The steps before record their graphs.
    for (const char* other : {"cuLaunchKernel", "cublasLtMatmul", "cuMemcpyAsync", "cuMemsetD8Async", "cuMemAlloc",
                              "cuMemHostAlloc", "cuStreamBeginCapture"}) {
      EXPECT_EQ(token.calls[other], 0) << other;
    }
    EXPECT_LE(token.bytes_to_host, 8 + 2 * 8);  // With the words that would report a fault of the layers or the head.
  }
}

TEST_P(CudaModel, TakesOneGraphLaunchForEachStepOfManyRequests) {
  allow_what_ops_keep();
  const AlignedModel folder;
  const auto answer = [](Engine& engine, TokenId first) {
    std::vector<Reply> replies;
    for (const std::size_t size : {3, 14, 1}) {
      const GenerateOptions options{.max_tokens = 4, .end_tokens = std::vector<TokenId>{}};
      replies.push_back(engine.submit({.tokens = std::vector(size, first++), .generation = options}));
    }
    std::vector<TokenId> tokens;
    for (Reply& reply : replies) std::ranges::copy(reply.wait().tokens, std::back_inserter(tokens));
    return tokens;
  };
  Engine on_cpu{LanguageModel::load(folder.path(), {Device::cpu(), Weights::f32})};
  Engine engine{LanguageModel::load(folder.path(), {cuda_device(), Weights::f32})};
  stand_in::reset_activity();
  EXPECT_EQ(answer(engine, 7), answer(on_cpu, 7));
  EXPECT_EQ(calls_of("cuGraphLaunch"), engine.statistics().steps);
  EXPECT_LT(engine.statistics().steps, 3 * 4);
}

TEST(CudaModels, TakeTensorCoresForDeepMatricesAndHeadsOf256) {
  allow_what_ops_keep();
  const DeviceScope scope{cuda_device()};
  const StreamScope host{Stream{Device::cpu()}};
  const auto kernels_of = [](std::int64_t tokens, std::optional<Weights> format) {
    return Layer{tokens, 256, ElementType::bf16, format, 256}.run().kernels;
  };
  using testing::Contains;
  EXPECT_THAT(kernels_of(1, {}), Contains("attend_token"));
  EXPECT_THAT(kernels_of(2, {}), Contains("multiply_few_rows").Times(4));
  EXPECT_THAT(kernels_of(9, Weights::q4),
              testing::AllOf(Contains("multiply_few_rows").Times(4), Contains("attend_tiles_256")));
  EXPECT_THAT(kernels_of(65, Weights::q4), Contains("restore_parts").Times(7));
  stand_in::reset_activity();
  expert_linear(Tensor::zeros({1, 256}), Tensor::from({0}, {1, 1}), pack(Tensor::zeros({1, 2, 256}), Weights::q8))
      .to_vector();
  EXPECT_EQ(runs_of("multiply_expert_rows"), 1);
  EXPECT_THAT(warnings(), testing::IsEmpty());
}

TEST(CudaModels, RunOnTheSecondDeviceWithoutTheFirst) {
  set_variable("STANDIN_CUDA_DEVICES", "2");
  EXPECT_LT(error_on(cuda_device(1), AlignedModel{}, Weights::f32), f32_limit);
  EXPECT_EQ(stand_in::activity().contexts_created, 1);
}

void expect_good_logits_in_bf16() {
  use_an_empty_cache();
  EXPECT_LT(error_on(cuda_device(), AlignedModel{}, Weights::bf16), bf16_limit("llama"));
}

TEST(CudaModels, WarnOnceAndTakeThePortableProductWithoutCublasLt) {
  set_variable("INGOT_CUBLASLT_LIBRARY", "libabsent.so");
  expect_good_logits_in_bf16();
  EXPECT_THAT(warnings(), testing::ElementsAre(testing::HasSubstr("no cuBLASLt library")));
  EXPECT_GT(runs_of("attend_tiles"), 0);
}

TEST(CudaModels, TakeThePortableProductWhereCublasLtHasNoAlgorithm) {
  set_variable("STANDIN_CUDA_UNSUPPORTED_CALLS", "cublasLtMatmulAlgoGetHeuristic");
  expect_good_logits_in_bf16();
  EXPECT_GT(calls_of("cublasLtMatmulAlgoGetHeuristic"), 0);
  EXPECT_EQ(runs_of("cublasLtMatmul"), 0);
}

using WrongCudaKernel = testing::TestWithParam<std::string>;

TEST_P(WrongCudaKernel, GivesWayToItsTwinWithAWarning) {
  stand_in::give_wrong_results({GetParam()});
  expect_good_logits_in_bf16();
  EXPECT_THAT(warnings(), testing::ElementsAre(testing::HasSubstr("where its twin gives")));
}

INSTANTIATE_TEST_SUITE_P(, WrongCudaKernel, testing::ValuesIn(tuned_kernels),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace ingot::test
