#include "io/hub/cache.hpp"

#include <fstream>
#include <random>

#include "base/fail.hpp"
#include "io/hub/cache_file.hpp"
#include "io/hub/names.hpp"
#include "io/hub/settings.hpp"
#include "io/json.hpp"

namespace ingot::hub {
namespace {

namespace fs = std::filesystem;

std::string folder_name(std::string_view name) {
  std::string folder = fmt::format("models--{}", name);
  if (const auto slash = folder.find('/'); slash != std::string::npos) folder.replace(slash, 1, "--");
  return folder;
}

/// Under a second name where the file system has those, and otherwise as a copy.
void duplicate_blob(const fs::path& blob, const fs::path& duplicate, std::error_code& error) {
  const fs::path contents = fs::canonical(blob, error);  // A blob may be a link into a store that models share.
  if (error) return;
  fs::create_hard_link(contents, duplicate, error);
  if (error) fs::copy_file(contents, duplicate, error);
}

}  // namespace

std::optional<std::uint64_t> size_on_disk(const fs::path& path) {
  std::error_code error;
  const std::uint64_t size = fs::file_size(path, error);
  return error ? std::nullopt : std::optional{size};
}

Cache::Cache(const fs::path& root, std::string_view name)
    : folder_{root / folder_name(name)}, locks_{root / ".locks" / folder_name(name)} {}

fs::path Cache::snapshot(std::string_view commit) const { return folder_ / "snapshots" / commit; }

fs::path Cache::blob(std::string_view digest) const { return folder_ / "blobs" / digest; }

fs::path Cache::partial_blob(std::string_view digest) const { return blob(digest).concat(".incomplete"); }

fs::path Cache::lock(std::string_view digest) const { return (locks_ / digest).concat(".lock"); }

std::optional<std::string> Cache::find_commit(std::string_view revision) const {
  std::string commit{revision};
  if (!is_sha1(commit)) std::ifstream{folder_ / "refs" / revision} >> commit;
  return is_sha1(commit) ? std::optional{commit} : std::nullopt;
}

bool Cache::is_marked_absent(std::string_view commit, std::string_view file) const {
  return size_on_disk(folder_ / ".no_exist" / commit / file).has_value();
}

std::optional<std::set<std::string>> Cache::listing(std::string_view commit) const {
  io::Json tree;
  try {
    tree = io::read_json_object((folder_ / "trees" / commit).concat(".json"));
  } catch (const Error&) {
    return std::nullopt;  // Only some tools write a listing, and a snapshot is usable without one.
  }
  if (tree["format_version"] != 1 || !tree["files"].is_object()) return std::nullopt;
  std::set<std::string> files;
  for (const auto& file : tree["files"].items()) files.insert(file.key());
  return files;
}

void Cache::link(std::string_view commit, std::string_view file, std::string_view digest) const {
  const fs::path path = snapshot(commit) / file;
  const fs::path temporary = temporary_path();
  create_parents(path);
  std::error_code error;
  const bool is_symbolic = allows_symbolic_links();
  if (is_symbolic) fs::create_symlink(blob(digest).lexically_relative(path.parent_path()), temporary, error);
  if (error || !is_symbolic) duplicate_blob(blob(digest), temporary, error);
  if (!error) fs::rename(temporary, path, error);
  check_written(path, error);
}

void Cache::mark_absent(std::string_view commit, std::string_view file) const {
  if (is_marked_absent(commit, file)) return;  // In a shared cache the mark may be another user's.
  const CacheFile mark{folder_ / ".no_exist" / commit / file};
}

void Cache::set_commit(std::string_view revision, std::string_view commit) const {
  if (find_commit(revision) == commit) return;
  CacheFile reference{temporary_path()};
  reference.append(commit);
  reference.move_to(folder_ / "refs" / revision);
}

// Among the blobs, where one that a killed process leaves is not taken for a revision or for a file of the model.
fs::path Cache::temporary_path() const {
  std::random_device random;
  return partial_blob(fmt::format("{:08x}{:08x}", random(), random()));
}

}  // namespace ingot::hub
