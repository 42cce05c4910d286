#include <gmock/gmock.h>

#include "io/hub/cache.hpp"
#include "io/hub/cache_file.hpp"
#include "io/hub/fixture.hpp"

namespace ingot::test {
namespace {

/// Two revisions that share 100 bytes. With the parameter, snapshots have symbolic links, and otherwise hard ones.
// NOLINTNEXTLINE(misc-multiple-inheritance): that is how a fixture gets a parameter
class CachedModels : public HubFixture, public testing::WithParamInterface<bool> {
 protected:
  CachedModels() {
    if (!GetParam()) set("HF_HUB_DISABLE_SYMLINKS", "1");
    add(first_commit, "config.json", 'a', 100);
    add(second_commit, "config.json", 'a', 100);
    add(first_commit, "model.safetensors", 'b', 2000);
    add(second_commit, "model.safetensors", 'c', 30000);
    files_.set_commit("main", first_commit);
    files_.set_commit("refs/pr/1", second_commit);
  }

  void add(const std::string& commit, const std::string& file, char letter, std::size_t bytes) const {
    const std::string digest(40, letter);
    create_directories(repository / "blobs");
    if (!exists(files_.blob(digest))) write_file(files_.blob(digest), std::string(bytes, letter));
    files_.link(commit, file, digest);
  }

  static constexpr std::uint64_t name_bytes = 40;
  hub::Cache files_{cache, model_name};
};
INSTANTIATE_TEST_SUITE_P(Links, CachedModels, testing::Bool());

TEST_P(CachedModels, AreListedWithEachFileCountedOnce) {
  create_directories(cache / "datasets--acme--words");
  const std::vector<CachedModel> models = cached_models();
  ASSERT_EQ(models.size(), 1);
  EXPECT_EQ(models[0].name, model_name);
  EXPECT_EQ(models[0].bytes, 32100 + 2 * name_bytes);
  ASSERT_EQ(models[0].revisions.size(), 2);
  EXPECT_EQ(models[0].revisions[0].bytes, 2100);
  EXPECT_THAT(models[0].revisions[1].names, testing::ElementsAre("refs/pr/1"));
}

TEST_P(CachedModels, LoseOnlyWhatNoOtherRevisionUses) {
  EXPECT_EQ(remove_cached(model_name), 2000 + name_bytes);
  EXPECT_EQ(read_file(files_.snapshot(second_commit) / "config.json"), std::string(100, 'a'));
  EXPECT_THAT([] { remove_cached(model_name); }, fails(ErrorCode::invalid_argument, "main", "has refs/pr/1"));
  EXPECT_EQ(remove_cached(model_name, {.revision = second_commit}), 30100 + name_bytes);
  EXPECT_FALSE(exists(repository));
  EXPECT_THAT([] { remove_cached(model_name); }, fails(ErrorCode::invalid_argument, "not in the cache"));
}

TEST_P(CachedModels, KeepACommitThatAnotherNameLeadsTo) {
  files_.set_commit("v1", first_commit);
  EXPECT_EQ(remove_cached(model_name), name_bytes);
  EXPECT_TRUE(exists(snapshot / "model.safetensors"));
  EXPECT_EQ(remove_cached(model_name, {.all_revisions = true}), 32100 + 2 * name_bytes);
  EXPECT_THAT(cached_models(), testing::IsEmpty());
}

TEST_P(CachedModels, LoseOneGgufFileWithItsParts) {
  add(first_commit, "q/m-Q8_0-00001-of-00002.gguf", 'd', 7);
  add(first_commit, "q/m-Q8_0-00002-of-00002.gguf", 'e', 70);
  add(first_commit, "m-Q4_0.gguf", 'f', 500);
  EXPECT_EQ(cached_models().at(0).revisions.at(0).gguf_files.size(), 2);
  EXPECT_EQ(remove_cached("acme/tiny:q8_0"), 77);
  EXPECT_THAT(cached_models().at(0).revisions.at(0).gguf_files, testing::ElementsAre("m-Q4_0.gguf"));
  EXPECT_THAT([] { remove_cached("acme/tiny:Q8_0"); }, fails(ErrorCode::invalid_argument, "no GGUF file"));
}

TEST_P(CachedModels, StayWhileTheyAreDownloadedAndNothingOutsideThemGoes) {
  {
    hub::CacheFile lock{files_.lock(std::string(40, 'f'))};
    ASSERT_TRUE(lock.try_lock());
    EXPECT_THAT([] { remove_cached(model_name); }, fails(ErrorCode::bad_file, "being downloaded"));
  }
  EXPECT_THAT([] { remove_cached("../hub"); }, fails(ErrorCode::invalid_argument, "not a Hugging Face name"));
  EXPECT_THAT([] { remove_cached(model_name, {.revision = "../x"}); }, fails(ErrorCode::invalid_argument, "../x"));
  create_directories(home / "own");
  write_file(home / "own/notes", "mine");
  create_directory_symlink(home / "own", snapshot / "linked");
  create_symlink(home / "own/notes", snapshot / "notes");
  EXPECT_EQ(remove_cached(model_name), 2000 + name_bytes);
  EXPECT_EQ(read_file(home / "own/notes"), "mine");
}

}  // namespace
}  // namespace ingot::test
