#include "io/hub/inventory.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "io/gguf/file.hpp"
#include "io/hub/names.hpp"
#include "io/hub/settings.hpp"

namespace ingot {

std::vector<std::filesystem::path> hub::files_below(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  std::error_code ignored;
  for (std::filesystem::recursive_directory_iterator entry{folder, ignored}, end; entry != end;
       entry.increment(ignored)) {
    if (!is_directory(entry->symlink_status(ignored))) files.push_back(entry->path());
  }
  std::ranges::sort(files);
  return files;
}

hub::Contents hub::contents_of(const std::vector<std::filesystem::path>& files) {
  Contents contents;
  for (const std::filesystem::path& file : files) {
    struct stat status{};
    if (::stat(file.c_str(), &status) == 0 && S_ISREG(status.st_mode))
      contents[{status.st_dev, status.st_ino}] = status.st_size;
  }
  return contents;
}

std::uint64_t hub::total_bytes(const Contents& contents) {
  std::uint64_t total = 0;
  for (const auto& [file, bytes] : contents) total += bytes;
  return total;
}

std::vector<CachedRevision> hub::revisions_in(const Cache& cache) {
  namespace fs = std::filesystem;
  std::vector<CachedRevision> revisions;
  std::error_code ignored;
  for (const fs::path& snapshot : fs::directory_iterator{cache.folder() / "snapshots", ignored}) {
    if (!is_sha1(snapshot.filename().native())) continue;
    const std::vector<fs::path> files = files_below(snapshot);
    CachedRevision revision{.commit = snapshot.filename(), .bytes = total_bytes(contents_of(files))};
    for (const fs::path& file : files) {
      const std::string name = file.lexically_relative(snapshot);
      if (name.ends_with(".gguf") && gguf::names_of_parts(name).front() == name) revision.gguf_files.push_back(name);
    }
    for (const fs::path& reference : files_below(cache.folder() / "refs")) {
      const std::string name = reference.lexically_relative(cache.folder() / "refs");
      if (cache.find_commit(name) == revision.commit) revision.names.push_back(name);
    }
    revisions.push_back(std::move(revision));
  }
  std::ranges::sort(revisions, {}, &CachedRevision::commit);
  return revisions;
}

std::vector<CachedModel> cached_models() {
  constexpr std::string_view prefix = "models--";
  std::vector<CachedModel> models;
  std::error_code ignored;
  for (const std::filesystem::path& folder : std::filesystem::directory_iterator{hub::cache_folder(), ignored}) {
    std::string name = folder.filename();
    if (!name.starts_with(prefix) || !is_directory(folder, ignored)) continue;
    name.erase(0, prefix.size());
    if (const std::size_t dashes = name.find("--"); dashes != std::string::npos) name.replace(dashes, 2, "/");
    if (!hub::is_model_name(name)) continue;
    models.push_back({name, folder, hub::total_bytes(hub::contents_of(hub::files_below(folder))),
                      hub::revisions_in({folder.parent_path(), name})});
  }
  std::ranges::sort(models, {}, &CachedModel::name);
  return models;
}

}  // namespace ingot
