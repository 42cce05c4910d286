#include <fmt/ranges.h>

#include <algorithm>
#include <ingot/hub.hpp>
#include <list>

#include "base/fail.hpp"
#include "io/gguf/file.hpp"
#include "io/hub/cache_file.hpp"
#include "io/hub/gguf_files.hpp"
#include "io/hub/inventory.hpp"
#include "io/hub/names.hpp"
#include "io/hub/settings.hpp"

namespace ingot {
namespace hub {
namespace {

/// Deletes names before what they lead to, so a process that is killed leaves no revision that lacks its files.
class Removal {
 public:
  explicit Removal(std::string_view name)
      : name_{name}, cache_{cache_folder(), name}, revisions_{revisions_in(cache_)} {
    std::error_code ignored;
    require(exists(cache_.folder(), ignored), "{}: it is not in the cache at {}", name, cache_folder().string());
    for (const Path& lock : files_below(cache_.locks())) {
      if (!locks_.emplace_back(lock).try_lock())
        fail(ErrorCode::bad_file, "{}: it is being downloaded; remove it when that has ended", name);
    }
  }

  /// Those in the folder itself: a blob may be a link into a store that models share.
  std::uint64_t own_bytes() const {
    std::error_code ignored;
    std::vector<Path> files = files_below(cache_.folder());
    std::erase_if(files, [&](const Path& file) { return is_symlink(file, ignored); });
    return is_symlink(cache_.folder(), ignored) ? 0 : total_bytes(contents_of(files));
  }

  void remove_revisions(const RemoveOptions& options) {
    if (options.all_revisions || revisions_.empty()) {
      erase(cache_.folder());
      return;
    }
    const CachedRevision& revision = find(options.revision);
    if (is_shared(revision, options.revision)) {
      erase(cache_.folder() / "refs" / options.revision);
    } else {
      drop(revision);
    }
  }

  void remove_gguf(std::string_view type, const RemoveOptions& options) {
    bool is_found = false;
    for (const CachedRevision& revision : options.all_revisions ? revisions_ : std::vector{find(options.revision)}) {
      const std::optional<Path> first = find_cached_gguf(cache_, revision.commit, name_, type);
      if (!first) continue;
      require(options.all_revisions || !is_shared(revision, options.revision),
              "{}: the revisions {} share that file; name their commit, {}", name_, fmt::join(revision.names, " and "),
              revision.commit);
      is_found = true;
      std::vector<Path> parts;
      for (const std::string& part : gguf::names_of_parts(first->filename()))
        parts.push_back(first->parent_path() / part);
      if (parts.size() == files_below(cache_.snapshot(revision.commit)).size()) {
        drop(revision);
      } else {
        erase_with_blobs(parts);
      }
    }
    require(is_found, "{}: the cache has no GGUF file of the type {:.100}", name_, type);
  }

 private:
  using Path = std::filesystem::path;

  const CachedRevision& find(const std::string& wanted) const {
    const auto found = std::ranges::find(revisions_, cache_.find_commit(wanted), &CachedRevision::commit);
    std::vector<std::string> others(revisions_.size());
    std::ranges::transform(revisions_, others.begin(), [](const CachedRevision& other) {
      return other.names.empty() ? other.commit : other.names.front();
    });
    require(found != revisions_.end(), "{}: the revision {:.100} is not in the cache, which has {}", name_, wanted,
            others.empty() ? "none" : fmt::format("{}", fmt::join(others, ", ")));
    return *found;
  }

  static bool is_shared(const CachedRevision& revision, const std::string& wanted) {
    return wanted != revision.commit && revision.names.size() > 1;
  }

  void drop(const CachedRevision& revision) {
    const Path& folder = cache_.folder();
    for (const std::string& name : revision.names) erase(folder / "refs" / name);
    erase_with_blobs(files_below(cache_.snapshot(revision.commit)));
    for (const Path& rest : {cache_.snapshot(revision.commit), folder / ".no_exist" / revision.commit,
                             folder / "trees" / (revision.commit + ".json")}) {
      erase(rest);
    }
    if (revisions_in(cache_).empty()) erase(folder);
  }

  void erase_with_blobs(const std::vector<Path>& files) const {
    Contents unused = contents_of(files);
    for (const Path& file : files) erase(file);
    for (const auto& [used, bytes] : contents_of(files_below(cache_.folder() / "snapshots"))) unused.erase(used);
    for (const Path& blob : files_below(cache_.folder() / "blobs")) {
      const Contents own = contents_of({blob});
      if (!own.empty() && unused.contains(own.begin()->first)) erase(blob);
    }
  }

  static void erase(const Path& path) {
    std::error_code error;
    remove_all(path, error);
    if (error) fail(ErrorCode::bad_file, "{}: cannot be deleted: {}", path.string(), error.message());
  }

  std::string_view name_;
  Cache cache_;
  std::vector<CachedRevision> revisions_;
  std::list<CacheFile> locks_;
};

}  // namespace
}  // namespace hub

std::uint64_t remove_cached(std::string_view model, const RemoveOptions& options) {
  const std::string_view name = model.substr(0, model.find(':'));
  hub::require_name_and_revision(model, options.revision);
  hub::Removal removal{name};
  const std::uint64_t before = removal.own_bytes();
  if (name == model) {
    removal.remove_revisions(options);
  } else {
    removal.remove_gguf(model.substr(name.size() + 1), options);
  }
  return before - std::min(before, removal.own_bytes());
}

}  // namespace ingot
