// Commands that are given a name on the hub.
#include <ingot/trainable_model.hpp>

#include "cli/program.hpp"
#include "io/hub/fixture.hpp"
#include "io/hub/mock_hub.hpp"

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

}  // namespace
}  // namespace ingot::test
