#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace ingot::hub {

/// Follows links. Nothing if there is no regular file.
std::optional<std::uint64_t> size_on_disk(const std::filesystem::path& path);

/// One model's part of the Hugging Face cache. Arguments have passed the checks of names.hpp.
///
///     models--OWNER--NAME/blobs/DIGEST               a file's contents
///                         blobs/DIGEST.incomplete    the part that has arrived
///                         snapshots/COMMIT/FILE      a relative link to a blob, or without links its contents
///                         .no_exist/COMMIT/FILE      empty: the commit has no such file
///                         trees/COMMIT.json          the commit's files, if a Python tool listed them
///                         refs/REVISION              the commit that a branch or tag last named
///     .locks/models--OWNER--NAME/DIGEST.lock         held while a blob is written
class Cache {
 public:
  Cache(const std::filesystem::path& root, std::string_view name);

  const std::filesystem::path& folder() const { return folder_; }
  std::filesystem::path snapshot(std::string_view commit) const;
  std::filesystem::path blob(std::string_view digest) const;
  std::filesystem::path partial_blob(std::string_view digest) const;
  const std::filesystem::path& locks() const { return locks_; }
  std::filesystem::path lock(std::string_view digest) const;

  std::optional<std::string> find_commit(std::string_view revision) const;
  bool is_marked_absent(std::string_view commit, std::string_view file) const;
  std::optional<std::set<std::string>> listing(std::string_view commit) const;

  // Each change is atomic, so readers need no lock.
  void link(std::string_view commit, std::string_view file, std::string_view digest) const;
  void mark_absent(std::string_view commit, std::string_view file) const;
  void set_commit(std::string_view revision, std::string_view commit) const;

 private:
  std::filesystem::path temporary_path() const;

  std::filesystem::path folder_;
  std::filesystem::path locks_;
};

}  // namespace ingot::hub
