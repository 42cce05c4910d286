#include <future>

#include "io/hub/download_fixture.hpp"
#include "io/hub/names.hpp"

namespace ingot::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class HubDownload : public DownloadFixture {
 protected:
  void refuse(int status, const std::map<std::string, std::string>& headers) {
    hub.tamper = [=](const MockRequest&, MockReply& reply) { reply = {.status = status, .headers = headers}; };
  }

  void replace_header(const std::string& file, const std::string& name, const std::string& value) {
    hub.tamper = [=](const MockRequest& request, MockReply& reply) {
      if (request.file == file) reply.headers[name] = value;
    };
  }

  void replace_weights(const MockFile& index) {
    hub.files.erase("model.safetensors");
    hub.files["model.safetensors.index.json"] = index;
  }
};

TEST_F(HubDownload, WritesTheLayoutOfThePythonTools) {
  EXPECT_EQ(pull(model_name), snapshot);
  expect_model(snapshot);
  EXPECT_EQ(fs::read_symlink(snapshot / "config.json"), "../../blobs/" + config.digest);
  EXPECT_EQ(fs::read_symlink(snapshot / "model.safetensors"), "../../blobs/" + weights.digest);
  EXPECT_EQ(read_file(repository / "refs/main"), first_commit);
  EXPECT_EQ(read_file(repository / ".no_exist" / first_commit / "added_tokens.json"), "");
  EXPECT_FALSE(fs::exists(partial_weights));
}

TEST_F(HubDownload, WorksWithAMirrorThatAnswersDirectly) {
  hub.redirects = false;
  expect_model(pull(model_name));
  EXPECT_THAT(pulling({.revision = "v2"}), fails(ErrorCode::network, "not found", "revision"));
}

TEST_F(HubDownload, TakesEveryFileThatAModelNeedsAndNoOther) {
  for (const char* name : {"generation_config.json", "tokenizer_config.json", "special_tokens_map.json"}) {
    hub.files[name] = tokenizer;
  }
  hub.files["added_tokens.json"] = empty_file;
  hub.files["chat_template.json"] = tokenizer;
  hub.files["processor_config.json"] = tokenizer;
  hub.files["additional_chat_templates/default.jinja"] = chat_template;
  hub.files["additional_chat_templates/tool_use.jinja"] = chat_template;
  const auto needed = hub.files;
  hub.files["pytorch_model.bin"] = other_weights;
  pull(model_name);
  hub.files = needed;
  expect_model(snapshot);
}

TEST_F(HubDownload, AddsTheWeightsOnlyWhenTheyAreWanted) {
  EXPECT_EQ(read_file(pull(model_name, {.weights = false}) / "tokenizer.json"), tokenizer.contents);
  EXPECT_THAT(take_weight_ranges(), IsEmpty());
  expect_model(pull(model_name));
}

TEST_F(HubDownload, TakesTheShardsThatAnIndexNames) {
  replace_weights(shard_index);
  hub.files["1.safetensors"] = weights;
  EXPECT_THAT(pulling(), fails(ErrorCode::bad_file, "more/2.safetensors", "lacks"));
  hub.files["more/2.safetensors"] = other_weights;
  expect_model(pull(model_name));
}

TEST_F(HubDownload, TakesAnAdapterWithItsWeightsAndTokenizerAndFindsItOffline) {
  hub.files.erase("config.json");
  hub.files.erase("model.safetensors");
  hub.files["adapter_config.json"] = config;
  EXPECT_THAT(pulling(), fails(ErrorCode::unsupported, "no adapter_model.safetensors"));
  hub.files["adapter_model.safetensors"] = weights;
  for (const bool is_mirror : {false, true}) {
    fs::remove_all(cache);
    hub.redirects = !is_mirror;
    set("HF_HUB_OFFLINE", "0");
    expect_model(pull(model_name, {.weights = false}));
    set("HF_HUB_OFFLINE", "1");
    EXPECT_EQ(pull(model_name), snapshot);
  }
  fs::remove(weights_blob);
  EXPECT_THAT(pulling({.weights = false}), fails(ErrorCode::network, "adapter_model.safetensors is missing"));
}

TEST_F(HubDownload, ARepositoryWithAConfigurationIsAnAdapterUnlessItHasAModelsWeights) {
  hub.files["adapter_config.json"] = config;
  hub.files["adapter_model.safetensors"] = other_weights;
  EXPECT_FALSE(fs::exists(pull(model_name, {.weights = false}) / "adapter_config.json"));
  EXPECT_TRUE(read_file(pull(model_name) / "model.safetensors") == weights.contents);

  fs::remove_all(cache);
  hub.files.erase("model.safetensors");
  pull(model_name, {.weights = false});
  hub.files.erase("config.json");
  expect_model(snapshot);
}

TEST_F(HubDownload, MakesNoSymbolicLinkWhenThoseAreDisabled) {
  set("HF_HUB_DISABLE_SYMLINKS", "1");
  hub.files["tokenizer_config.json"] = tokenizer;
  expect_model(pull(model_name));
  for (const auto& entry : fs::recursive_directory_iterator{cache}) EXPECT_FALSE(entry.is_symlink()) << entry;
}

TEST_F(HubDownload, ARevisionMayHoldSlashes) {
  hub.branch = "refs/pr/1";
  expect_model(pull(model_name, {.revision = "refs/pr/1"}));
  EXPECT_EQ(read_file(repository / "refs/refs/pr/1"), first_commit);
}

TEST_F(HubDownload, StaysOnOneCommitWhenTheBranchMoves) {
  hub.tamper = [&](const MockRequest&, MockReply&) { hub.branch = "renamed"; };
  expect_model(pull(model_name));
}

TEST_F(HubDownload, ACachedModelSendsNoRequestUntilAnUpdateIsAskedFor) {
  pull(model_name);
  publish_second_commit();
  hub.take_requests();
  EXPECT_EQ(pull(model_name), snapshot);
  EXPECT_THAT(hub.take_requests(), IsEmpty());

  const fs::path updated = pull(model_name, {.update = true});
  EXPECT_EQ(updated.filename(), second_commit);
  expect_model(updated);
  for (const MockRequest& request : hub.take_requests()) {
    EXPECT_TRUE(request.method == "HEAD" || request.file == "model.safetensors") << request.file << " is unchanged";
  }
  EXPECT_EQ(pull(model_name), updated);
}

TEST_F(HubDownload, AnUpdateReplacesAFileThatWasCutOff) {
  pull(model_name);
  fs::resize_file(weights_blob, 1000);
  expect_model(pull(model_name, {.update = true}));
}

TEST_F(HubDownload, ProgressRisesToTheSizeOfAllFilesAndIsSilentWithNothingToDo) {
  std::uint64_t total = 0;
  for (const auto& [name, file] : hub.files) total += file.contents.size();
  std::vector<std::uint64_t> done;
  const Monitor monitor{.on_progress = [&](const Progress& progress) {
    EXPECT_EQ(progress.stage, "download");
    EXPECT_EQ(progress.total, total);
    done.push_back(progress.done);
  }};
  hub.honours_ranges = false;  // So the weights start again, which must not show.
  write_file(partial_weights, weights.contents.substr(0, 300'000));
  pull(model_name, {.monitor = monitor});
  ASSERT_FALSE(done.empty());
  EXPECT_TRUE(std::ranges::is_sorted(done));
  EXPECT_EQ(done.front(), 300'000);
  EXPECT_EQ(done.back(), total);

  done.clear();
  pull(model_name, {.update = true, .monitor = monitor});
  EXPECT_THAT(done, IsEmpty());
}

TEST_F(HubDownload, ThreadsThatPullAtOnceDownloadEachFileOnce) {
  std::vector<std::future<fs::path>> pulls(4);
  for (auto& result : pulls) result = std::async(std::launch::async, [] { return pull(model_name); });
  for (auto& result : pulls) expect_model(result.get());
  EXPECT_THAT(take_weight_ranges(), ElementsAre(""));
}

TEST_F(HubDownload, TheTokenGoesToTheHubAndNotToTheStore) {
  const auto expect_token = [&](const std::string& token) {
    fs::remove_all(cache);
    expect_model(pull(model_name));
    for (const MockRequest& request : hub.take_requests()) {
      EXPECT_EQ(request.authorization, request.at_store ? "" : "Bearer " + token);
    }
  };
  write_file(home / ".cache/huggingface/token", "stored\r\n");
  expect_token("stored");
  set("HF_TOKEN", "given\n");
  expect_token("given");
  set("HF_TOKEN", std::nullopt);
  set("SECRETS", "secrets");
  set("HF_TOKEN_PATH", "~/$SECRETS/hub");
  write_file(home / "secrets/hub", "elsewhere");
  expect_token("elsewhere");
}

TEST_F(HubDownload, TheTokenStaysBehindWhenTheStoresAddressStartsLikeTheHubs) {
  set("HF_TOKEN", "given");
  hub.tamper = [&](const MockRequest& request, MockReply& reply) {
    if (request.file == "model.safetensors" && !request.at_store)
      reply.headers.at("Location").replace(0, std::string_view{"http://"}.size(), hub.endpoint() + '@');
  };
  expect_model(pull(model_name));
  std::vector<std::string> seen;
  for (const MockRequest& request : hub.take_requests()) {
    if (request.at_store) seen.push_back(request.authorization);
  }
  EXPECT_THAT(seen, testing::ElementsAre(testing::Not(testing::HasSubstr("Bearer"))));
}

TEST(HubOrigin, IsTheSchemeTheHostAndThePort) {
  for (const char* endpoint : {"https://hub.test", "https://hub.test/mirror"}) {
    EXPECT_TRUE(hub::has_origin_of("https://hub.test/file", endpoint));
    for (const char* url : {"http://hub.test/file", "https://hub.test:8443/file", "https://hub.test.other.test/file",
                            "https://store.hub.test/file", "https://hub.test@other.test/file",
                            "https://other.test/https://hub.test/file"}) {
      EXPECT_FALSE(hub::has_origin_of(url, endpoint)) << url;
    }
  }
  EXPECT_FALSE(hub::has_origin_of("http://hub.test:8080/file", "http://hub.test:80"));
}

TEST_F(HubDownload, RefusesMalformedSettings) {
  const std::map<std::string, std::string> settings{
      {"HF_TOKEN", "two\nlines"}, {"HF_ENDPOINT", "127.0.0.1"}, {"HF_HUB_ETAG_TIMEOUT", "soon"}};
  for (const auto& [name, value] : settings) {
    set(name, value);
    EXPECT_THAT(pulling(), fails(ErrorCode::invalid_argument, name));
    set(name, name == "HF_ENDPOINT" ? hub.endpoint() : "");
  }
}

TEST_F(HubDownload, ARefusalNamesItsCauseAndRemedy) {
  EXPECT_THAT(pulling({.revision = "v2"}), fails(ErrorCode::network, "no branch", "v2"));
  refuse(401, {{"X-Error-Message", "Invalid username or password."}});
  EXPECT_THAT(pulling(), fails(ErrorCode::network, "acme/tiny: not found", "set HF_TOKEN", "Invalid username"));
  refuse(401, {{"X-Error-Code", "GatedRepo"}});
  EXPECT_THAT(pulling(), fails(ErrorCode::network, "gated", hub.endpoint() + "/acme/tiny", "set HF_TOKEN"));
  set("HF_TOKEN", "given");
  refuse(403, {{"X-Error-Code", "GatedRepo"}});
  EXPECT_THAT(pulling(), fails(ErrorCode::network, "gated", "check that the token"));
  EXPECT_FALSE(fs::exists(cache));
}

TEST_F(HubDownload, ARepositoryInAnotherFormatIsRefusedBeforeAnyDownload) {
  hub.files.erase("model.safetensors");
  EXPECT_THAT(pulling(), fails(ErrorCode::unsupported, "only safetensors"));
  hub.files.erase("config.json");
  EXPECT_THAT(pulling(), fails(ErrorCode::unsupported, "no config.json"));
  EXPECT_FALSE(fs::exists(cache));
}

TEST_F(HubDownload, NothingThatAServerSaysLeadsOutsideTheCache) {
  for (const char* header : {"X-Repo-Commit", "X-Linked-ETag"}) {
    replace_header("config.json", header, "../../../../escaped/aaaaaaaaaaaaaaaaaaaa");
    EXPECT_THAT(pulling(), fails(ErrorCode::network, "no valid commit and digest")) << header;
  }
  hub.tamper = nullptr;
  replace_weights(escaping_index);
  EXPECT_THAT(pulling(), fails(ErrorCode::bad_file, "escaped", "not a file inside"));
}

TEST_F(HubDownload, RefusesAFileFromAnotherCommit) {
  replace_header("tokenizer.json", "X-Repo-Commit", second_commit);
  EXPECT_THAT(pulling(), fails(ErrorCode::network, "tokenizer.json", second_commit));
}

TEST_F(HubDownload, RefusesRedirectsToLocalFilesAndInCircles) {
  refuse(302, {{"Location", "file:///no/such/file"}});
  EXPECT_THAT(pulling(), fails(ErrorCode::network, "not https"));
  refuse(307, {{"Location", "config.json"}});
  EXPECT_THAT(pulling(), fails(ErrorCode::network, "redirects"));
}

TEST_F(HubDownload, DiscardsAFileThatDoesNotMatchItsDigest) {
  for (const char* name : {"config.json", "model.safetensors"}) {
    fs::remove_all(cache);
    MockFile& file = hub.files[name];
    file.contents.back() ^= 1;
    EXPECT_THAT(pulling(), fails(ErrorCode::bad_file, name, "digest"));
    EXPECT_FALSE(fs::exists(repository / "blobs" / file.digest));
    file.contents.back() ^= 1;
    expect_model(pull(model_name));
  }
}

TEST_F(HubDownload, AModelLargerThanTheDiskIsRefusedBeforeAnyDownload) {
  replace_header("model.safetensors", "X-Linked-Size", "4000000000000000000");
  EXPECT_THAT(pulling(), fails(ErrorCode::bad_file, "needs 40000000000000000", "free some space"));
  EXPECT_THAT(take_weight_ranges(), IsEmpty());
}

}  // namespace
}  // namespace ingot::test
