#include <gmock/gmock.h>

#include "cli/program.hpp"

namespace ingot::test {
namespace {

constexpr auto model = "HuggingFaceTB/SmolLM2-135M-Instruct";

TEST(RealCommand, RunsACachedModelOfflineWithoutHoldingItsWeightsTwice) {
  const std::filesystem::path folder = ingot_json({"pull", model}).at("folder").get<std::string>();
  const Outcome outcome = run_ingot({"run", model, "What is the capital of France?"}, {"HF_HUB_OFFLINE=1"});
  EXPECT_THAT(outcome.out, testing::StartsWith("The capital of France is Paris."));
  EXPECT_EQ(outcome.err, "");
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

/// Against the figures of tests/reference/quantized_limits.py.
void expect_quality(const std::string& weights, double share_of_peers_divergence) {
  const Json cases = read_json(data_path("models/quantized.json"));
  for (const auto& [name, reference] : cases.items()) {
    std::string ids;
    for (const Json& id : reference.at("ids")) ids += (ids.empty() ? "" : ",") + id.dump();
    const Json& peer = reference.at(weights);
    const Json result = ingot_json({"eval", name, "--ids", ids, "--weights", weights, "--against", "f32"});
    EXPECT_LE(result.at("kl").get<double>(), share_of_peers_divergence * peer.at("kl").get<double>()) << name;
    EXPECT_LE(ingot_json({"inspect", name, "--weights", weights}).at("weight_bytes"), peer.at("bytes")) << name;
  }
}

TEST(RealCommand, Q8IsAboutAsExactAsQ80InNoMoreBytes) { expect_quality("q8", 1.25); }

TEST(RealCommand, Q4IsMoreExactThanQ40InNoMoreBytes) { expect_quality("q4", 0.8); }

}  // namespace
}  // namespace ingot::test
