// Snapshots that another tool began, and left no record of.
#include "io/hub/download_fixture.hpp"

namespace ingot::test {
namespace {

class HubCompletion : public DownloadFixture {
 protected:
  HubCompletion() {
    hub.files["tokenizer_config.json"] = tokenizer;
    hub.files["generation_config.json"] = tokenizer;
    write_file(repository / "refs/main", first_commit);
    for (const char* file : {"config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"}) {
      write_file(snapshot / file, hub.files.at(file).contents);
    }
  }
};

TEST_F(HubCompletion, FetchesTheTemplateAndSettingsThatWereLeftOutAndAsksOnlyOnce) {
  expect_model(pull(model_name));
  EXPECT_THAT(take_weight_ranges(), testing::IsEmpty());
  pull(model_name);
  EXPECT_THAT(hub.take_requests(), testing::IsEmpty());
}

TEST_F(HubCompletion, StaysAtItsCommitWhenTheBranchHasMoved) {
  hub.branch = "older";  // So a question about "main" fails.
  EXPECT_EQ(pull(model_name), snapshot);
  expect_model(snapshot);
}

TEST_F(HubCompletion, TakesTheNewestCommitWhenTheHubHasDroppedItsOwn) {
  publish_second_commit();
  const fs::path folder = pull(model_name);
  EXPECT_EQ(folder.filename(), second_commit);
  expect_model(folder);
}

}  // namespace
}  // namespace ingot::test
