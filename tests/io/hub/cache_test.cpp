#include <pwd.h>

#include "io/hub/fixture.hpp"
#include "io/hub/model_files.hpp"

namespace ingot::test {
namespace {

constexpr ErrorCode cannot_download = INGOT_DOWNLOADS == 1 ? ErrorCode::network : ErrorCode::unsupported;

/// Offline, with a cache as `hf download` leaves it.
class HubCache : public HubFixture {
 protected:
  HubCache() {
    set("HF_HUB_OFFLINE", "1");
    write_file(repository / "refs/main", first_commit);
    for (const char* file :
         {"config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors", ".gitattributes"})
      add(file);
  }

  void add(const std::string& file, std::string_view contents = "{}") {
    write_file(repository / "blobs" / file, contents);
    fs::create_directories(snapshot);
    fs::create_symlink("../../blobs/" + file, snapshot / file);
  }

  /// The file that a pull would ask the hub about, if it were not offline.
  std::string in_doubt() const {
    const auto missing = hub::find_missing_file(hub::Cache{repository.parent_path(), model_name}, first_commit, {});
    return missing && missing->may_not_exist ? missing->name : "";
  }

  void write_listing(std::string_view contents) {
    write_file((repository / "trees" / first_commit).concat(".json"), contents);
  }
};

TEST_F(HubCache, FindsASnapshotByBranchOrCommitAndReportsNothing) {
  const Monitor monitor{.on_progress = [](const Progress&) { ADD_FAILURE(); }};
  EXPECT_EQ(pull(model_name, {.monitor = monitor}), snapshot);
  EXPECT_EQ(pull(model_name, {.revision = first_commit}), snapshot);
}

TEST_F(HubCache, SaysWhyItCannotDownloadWhatItLacks) {
  const char* reason = INGOT_DOWNLOADS == 1 ? "HF_HUB_OFFLINE" : "downloads are off";
  EXPECT_THAT(pulling({}, "acme/other"), fails(cannot_download, "acme/other", "not in the cache", reason));
  EXPECT_THAT(pulling({.revision = "v2"}), fails(cannot_download, "revision v2", reason));
  EXPECT_THAT(pulling({.update = true}), fails(cannot_download, "update", reason));
}

TEST_F(HubCache, EachVariableOverridesTheOnesBeforeIt) {
  const auto expect_found_in = [&](const fs::path& folder) {
    fs::create_directories(folder.parent_path());
    fs::rename(cache, folder);
    cache = folder;
    EXPECT_EQ(pull(model_name), folder / "models--acme--tiny/snapshots" / first_commit);
  };
  set("XDG_CACHE_HOME", home / "a");
  expect_found_in(home / "a/huggingface/hub");
  set("HF_HOME", "~/b");
  expect_found_in(home / "b/hub");
  set("HF_HUB_CACHE", home / "c");
  expect_found_in(home / "c");
  set("HF_HUB_CACHE", "");
  expect_found_in(home / "b/hub");
}

// The expected folders are those of huggingface_hub.constants.HF_HUB_CACHE.
TEST_F(HubCache, ExpandsPathsAsThePythonToolsDo) {
  const auto expect_cache = [&](const char* variable, const std::string& value, const fs::path& folder) {
    set(variable, value);
    EXPECT_THAT(pulling({}, "acme/other"), fails(cannot_download, "at " + (folder / "models--acme--other").string()))
        << value;
    set(variable, std::nullopt);
  };
  set("SCRATCH", home / "scratch");
  set("NOTHING", "");
  set("UNSET", std::nullopt);
  expect_cache("HF_HOME", "$SCRATCH/hf", home / "scratch/hf/hub");
  expect_cache("XDG_CACHE_HOME", "${SCRATCH}2", home / "scratch2/huggingface/hub");
  expect_cache("HF_HUB_CACHE", "~/a$NOTHING.b", home / "a.b");
  expect_cache("HUGGINGFACE_HUB_CACHE", "$HOME/$UNSET/${UNSET}/$/${x/~", home / "$UNSET/${UNSET}/$/${x/~");
  const passwd* root = ::getpwuid(0);
  ASSERT_NE(root, nullptr);
  expect_cache("HF_HUB_CACHE", std::string{"~"} + root->pw_name + "/no cache", fs::path{root->pw_dir} / "no cache");
}

TEST_F(HubCache, ASnapshotWithoutWeightsServesOnlyThoseWhoWantNone) {
  fs::remove(snapshot / "model.safetensors");
  EXPECT_THAT(pulling(), fails(cannot_download, "model.safetensors is missing"));
  EXPECT_EQ(pull(model_name, {.weights = false}), snapshot);
}

TEST_F(HubCache, EveryShardMustBeThere) {
  fs::remove(snapshot / "model.safetensors");
  add("model.safetensors.index.json", R"({"weight_map": {"a": "1.safetensors", "b": "2.safetensors"}})");
  add("1.safetensors");
  EXPECT_THAT(pulling(), fails(cannot_download, "2.safetensors is missing"));
  add("2.safetensors");
  EXPECT_EQ(pull(model_name), snapshot);
}

TEST_F(HubCache, TheTokenizerMustBeThereOrKnownNotToExist) {
  fs::remove(snapshot / "tokenizer.json");
  EXPECT_THAT(pulling(), fails(cannot_download, "tokenizer.json is missing"));
  write_file(repository / ".no_exist" / first_commit / "tokenizer.json", "");
  EXPECT_EQ(pull(model_name), snapshot);
}

TEST_F(HubCache, AFileThatASnapshotLacksIsInDoubtUntilItIsKnownNotToExistButServesOffline) {
  fs::remove(snapshot / ".gitattributes");
  write_file(repository / "blobs/config.json", R"({"vision_config": {"hidden_size": 8}})");
  for (const char* file : {"generation_config.json", "special_tokens_map.json", "added_tokens.json",
                           "chat_template.jinja", "chat_template.json", "processor_config.json"}) {
    EXPECT_EQ(in_doubt(), file);
    EXPECT_EQ(pull(model_name), snapshot);
    write_file(repository / ".no_exist" / first_commit / file, "");
  }
  EXPECT_EQ(in_doubt(), "");
}

TEST_F(HubCache, ASnapshotWithATemplateNeedsNoOther) {
  fs::remove(snapshot / ".gitattributes");
  for (const char* file : {"generation_config.json", "special_tokens_map.json", "added_tokens.json"}) add(file);
  write_file(repository / "blobs/tokenizer_config.json", R"({"chat_template": "{{ messages }}"})");
  EXPECT_EQ(in_doubt(), "");
  write_listing(R"({"format_version": 1, "files": {"chat_template.json": {}}})");
  EXPECT_EQ(pull(model_name), snapshot);
  write_file(repository / "blobs/tokenizer_config.json", "{}");
  EXPECT_THAT(pulling(), fails(cannot_download, "chat_template.json is missing"));
}

TEST_F(HubCache, ATokenizerThatListsItsAddedTokensNeedsNoOlderFiles) {
  fs::remove(snapshot / ".gitattributes");
  for (const char* file : {"generation_config.json", "chat_template.jinja"}) add(file);
  EXPECT_EQ(in_doubt(), "special_tokens_map.json");
  write_file(repository / "blobs/tokenizer_config.json", R"({"added_tokens_decoder": {}})");
  EXPECT_EQ(in_doubt(), "");
}

TEST_F(HubCache, AListingOfTheCommitDecidesWhichFilesAreNeeded) {
  fs::remove(snapshot / "tokenizer.json");
  write_listing(R"({"format_version": 1, "files": {"README.md": {}, "chat_template.jinja": {}}})");
  EXPECT_THAT(pulling(), fails(cannot_download, "chat_template.jinja is missing"));
  add("chat_template.jinja");
  EXPECT_EQ(pull(model_name), snapshot);
}

TEST_F(HubCache, ADamagedListingIsIgnored) {
  write_listing(R"({"format_version": 1, "fil)");
  EXPECT_EQ(pull(model_name), snapshot);
}

TEST_F(HubCache, ALinkToADeletedBlobIsAMissingFile) {
  add("generation_config.json");
  fs::remove(repository / "blobs/generation_config.json");
  EXPECT_THAT(pulling(), fails(cannot_download, "generation_config.json is missing"));
}

TEST_F(HubCache, AReferenceThatIsNoCommitIsIgnored) {
  fs::rename(snapshot, repository / "snapshots/elsewhere");
  write_file(repository / "refs/main", "elsewhere");
  EXPECT_THAT(pulling(), fails(cannot_download, "not in the cache"));
}

TEST_F(HubCache, RefusesNamesAndRevisionsThatCouldLeaveTheCache) {
  for (const char* name : {"", "..", "../tiny", "/tiny", "acme/", "a/b/c", "acme--tiny", "a b", "acme/tiny?x"}) {
    EXPECT_THAT(pulling({}, name), fails(ErrorCode::invalid_argument, "owner/name")) << name;
  }
  for (const char* revision : {"", "..", "../refs/main", "/main", "a/../main", "main/", "a\nb"}) {
    EXPECT_THAT(pulling({.revision = revision}), fails(ErrorCode::invalid_argument, "revision")) << revision;
  }
}

TEST_F(HubCache, RefusesAnIndexThatNamesNoFileInTheSnapshot) {
  fs::remove(snapshot / "model.safetensors");
  for (const char* weight_map : {R"({"a": "../../refs/main"})", R"({"a": "/x"})", R"({"a": 1})", "{}", "[]"}) {
    write_file(snapshot / "model.safetensors.index.json", std::string{R"({"weight_map": )"} + weight_map + "}");
    EXPECT_THAT(pulling(), fails(ErrorCode::bad_file, "model.safetensors.index.json")) << weight_map;
  }
}

}  // namespace
}  // namespace ingot::test
