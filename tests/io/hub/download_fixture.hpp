#pragma once

#include <set>
#include <vector>

#include "io/hub/fixture.hpp"
#include "io/hub/mock_hub.hpp"

namespace ingot::test {

/// What `seq FIRST 100000` prints.
inline std::string numbers_from(int first) {
  std::string text;
  for (int number = first; number <= 100'000; ++number) text += std::to_string(number) + '\n';
  return text;
}

// The digests come from `git hash-object` and `sha256sum`.
inline const MockFile config{R"({"model_type": "gpt2"})", "7eb84e812bad01767dcf9cf8a2d84ef428949cad"};
inline const MockFile tokenizer{"{}", "9e26dfeeb6e641a33dae4961196235bdb965b21b"};
inline const MockFile chat_template{"{{ messages }}", "9d2e33818ac6130a1e5e8a4ee766bd943c70541d"};
inline const MockFile weights{numbers_from(1), "b2bc7d3f8b652d2ec96865b68ad8f80e22cca174abe1aed7889e242a747d590f"};
inline const MockFile other_weights{numbers_from(2),
                                    "25a6bb60fdf3a98fee7a934b357d9a03d2c34e8a022b2f33e70308ee08bd40ad"};
inline const MockFile empty_file{"", "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"};
inline const MockFile shard_index{
    R"({"weight_map": {"a": "1.safetensors", "b": "more/2.safetensors", "c": "1.safetensors"}})",
    "10c49d2dd4a511c80e1803abcdbb98315d6d1953"};
inline const MockFile escaping_index{R"({"weight_map": {"a": "../../../../escaped"}})",
                                     "cd47572c32045e710d12b073f961b4dcb1e8453b"};

class DownloadFixture : public HubFixture {
 protected:
  DownloadFixture() {
    set("HF_ENDPOINT", hub.endpoint() + "/");
    hub.commit = first_commit;
    hub.files = {{"config.json", config},
                 {"tokenizer.json", tokenizer},
                 {"chat_template.jinja", chat_template},
                 {"model.safetensors", weights}};
  }

  /// Expects `folder` to hold the hub's files and no others.
  void expect_model(const fs::path& folder) const {
    std::set<std::string> names;
    for (const auto& entry : fs::recursive_directory_iterator{folder}) {
      if (!entry.is_directory()) names.insert(entry.path().lexically_relative(folder));
    }
    EXPECT_EQ(names.size(), hub.files.size()) << testing::PrintToString(names);
    for (const auto& [name, file] : hub.files) EXPECT_TRUE(read_file(folder / name) == file.contents) << name;
  }

  /// Changes the replies that carry the weights.
  void tamper_with_weights(const std::function<void(MockReply&)>& change) {
    hub.tamper = [change](const MockRequest& request, MockReply& reply) {
      if (request.at_store) change(reply);
    };
  }

  /// The Range header of each request for the weights since the last call.
  std::vector<std::string> take_weight_ranges() {
    std::vector<std::string> ranges;
    for (const MockRequest& request : hub.take_requests()) {
      if (request.at_store) ranges.push_back(request.range);
    }
    return ranges;
  }

  void publish_second_commit() {
    hub.commit = second_commit;
    hub.files["model.safetensors"] = other_weights;
  }

  MockHub hub;
  fs::path weights_blob = repository / "blobs" / weights.digest;
  fs::path partial_weights = repository / "blobs" / (weights.digest + ".incomplete");
};

}  // namespace ingot::test
