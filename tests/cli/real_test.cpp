#include <gmock/gmock.h>

#include "cli/program.hpp"

namespace ingot::test {
namespace {

constexpr auto model = "HuggingFaceTB/SmolLM2-135M-Instruct";

TEST(RealCommand, RunsACachedModelOfflineWithoutHoldingItsWeightsTwice) {
  const std::filesystem::path folder = ingot_json({"pull", model}).at("folder").get<std::string>();
  const Outcome outcome =
      run_ingot({"run", model, "The capital of France is", "--max-tokens", "8"}, {"HF_HUB_OFFLINE=1"});
  EXPECT_THAT(outcome.out, testing::StartsWith(" Paris"));
  EXPECT_THAT(outcome.err, testing::HasSubstr("chat template"));
  EXPECT_LT(outcome.peak_resident_bytes, file_size(folder / "model.safetensors") * 11 / 10 + 150'000'000);
}

TEST(RealCommand, InspectPredictsThePeakOfTheBuffers) {
  const Json predicted = ingot_json({"inspect", model, "--context", "512"});
  double total = 0;
  for (const char* part : {"weight_bytes", "cache_bytes", "workspace_bytes"}) total += predicted.at(part).get<double>();
  const Json measured =
      ingot_json({"bench", model, "--context", "512", "--generate", "2", "--repeat", "1", "--no-ceilings"});
  EXPECT_NEAR(measured.at("peak_buffer_bytes").get<double>(), total, total / 10);
}

}  // namespace
}  // namespace ingot::test
