// Commands that are given a name on the hub.
#include <cmath>
#include <ingot/language_model.hpp>
#include <ingot/safetensors.hpp>
#include <ingot/trainable_model.hpp>

#include "cli/program.hpp"
#include "io/hub/fixture.hpp"
#include "io/hub/mock_hub.hpp"
#include "support/seeded_models.hpp"

namespace ingot::test {
namespace {

class CommandsOnTheHub : public HubFixture {
 protected:
  CommandsOnTheHub() {
    set("HF_ENDPOINT", hub.endpoint());
    hub.commit = first_commit;
    hub.files = mock_files_of(base.path());
  }

  /// An adapter of the hub's model that changes what it writes.
  void save_adapter(const fs::path& folder) const {
    const auto model =
        TrainableModel::load(base.path(), {.device = Device::cpu(), .lora = LoraOptions{}, .name = model_name});
    for (const auto& [name, weight] : model.weights()) weight.write(std::vector<float>(weight.shape().count(), 0.3F));
    model.save(folder);
  }

  static std::string continuation_by(const std::string& model, const std::vector<std::string>& more = {}) {
    std::vector<std::string> arguments{"run", model,           "the heat", "--raw",        "--device",
                                       "cpu", "--temperature", "0",        "--max-tokens", "8"};
    arguments.insert(arguments.end(), more.begin(), more.end());
    const Outcome outcome = run_ingot(arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out;
  }

  ModelFolder base;
  MockHub hub;
};

TEST_F(CommandsOnTheHub, RunDownloadsAnAdapterAndItsBaseAndThenWorksOffline) {
  const fs::path adapter = home / "adapter";
  save_adapter(adapter);
  const std::string expected = continuation_by(adapter, {"--base", base.path()});
  EXPECT_NE(expected, continuation_by(base.path()));
  EXPECT_THAT(hub.take_requests(), testing::IsEmpty());

  hub.other_models["acme/adapter"] = mock_files_of(adapter);
  EXPECT_EQ(continuation_by("acme/adapter"), expected);
  set("HF_HUB_OFFLINE", "1");
  EXPECT_EQ(continuation_by("acme/adapter"), expected);
}

TEST_F(CommandsOnTheHub, AnAdapterKeepsToTheCommitThatItWasTrainedOn) {
  write_file(home / "text", counting_text(9));
  const std::string adapter = home / "adapter";
  ingot_json({"train", model_name, "--data", home / "text", "--out", adapter, "--lora=2", "--steps=1", "--device=cpu"});
  const std::string expected = continuation_by(adapter);
  const auto publish = [&](char digit) {
    hub.commit = std::string(40, digit);
    hub.files = mock_files_of(base.path());
    ingot_json({"pull", model_name, "--update"});
    return pull(model_name);
  };
  EXPECT_NO_THROW(LanguageModel::load(publish('7'), {.device = Device::cpu(), .adapter = adapter}));
  NamedTensors weights = load_tensors(base / "model.safetensors", Device::cpu());
  Tensor& changed = weights.begin()->second;
  changed = Tensor::zeros(changed.shape(), changed.type(), Device::cpu());
  save_tensors(base / "model.safetensors", weights);
  EXPECT_THROW(LanguageModel::load(publish('8'), {.device = Device::cpu(), .adapter = adapter}), Error);
  EXPECT_EQ(continuation_by(adapter), expected);
}

TEST_F(CommandsOnTheHub, ListAndRemoveWhatWasPulled) {
  ingot_json({"pull", model_name});
  EXPECT_THAT(run_ingot({"list"}).out, testing::ContainsRegex("^acme/tiny +[0-9.]+ .*B  main\n$"));
  const Json listed = ingot_json({"list"}).at("models").at(0);
  EXPECT_EQ(ingot_json({"remove", model_name}), (Json{{"freed_bytes", listed.at("bytes")}, {"left_bytes", 0}}));
  EXPECT_THAT(run_ingot({"list"}).out, testing::HasSubstr("no models"));
  EXPECT_EQ(run_ingot({"remove", model_name}).status, 1);
}

// Its two MLPs have as many weights as the memory has free bytes.
TEST_F(CommandsOnTheHub, RefuseAModelThatIsTooLargeBeforeItsWeightsDownload) {
  const auto width =
      static_cast<std::int64_t>(std::sqrt(static_cast<double>(Device::cpu().free_memory()) / 6)) / 64 * 64;
  base.patch("config.json", {{"hidden_size", width}, {"intermediate_size", width}});
  hub.files = mock_files_of(base.path());
  write_file(home / "text", counting_text(9));
  const std::vector<std::pair<std::vector<std::string>, std::string>> commands{
      {{"run", model_name, "a", "--device=cpu"}, "in q6 it needs .* would fit"},
      {{"train", model_name, "--data", home / "text", "--out", home / "out", "--device=cpu"}, "--lora"}};
  for (const auto& [words, remedy] : commands) {
    const Outcome outcome = run_ingot(words);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, testing::ContainsRegex(remedy));
  }
  for (const MockRequest& request : hub.take_requests())
    EXPECT_NE(request.method + request.file, "GETmodel.safetensors");
}

TEST_F(CommandsOnTheHub, EmbedDownloadsTheModulesOfSentenceTransformersAndThenWorksOffline) {
  const SentenceFolder folder{"dense"};
  hub.files = mock_files_of(folder.path());
  write_file(home / "text", "the tin\n");
  const Json expected = ingot_json({"embed", folder.path(), "--input", home / "text"});
  EXPECT_EQ(expected.at("embeddings").at(0).size(), 12U);
  EXPECT_EQ(ingot_json({"embed", model_name, "--input", home / "text"}), expected);
  set("HF_HUB_OFFLINE", "1");
  EXPECT_EQ(ingot_json({"embed", model_name, "--input", home / "text"}), expected);
}

}  // namespace
}  // namespace ingot::test
