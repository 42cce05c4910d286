#include <ingot/hub.hpp>

#include "io/hub/cache.hpp"
#include "io/hub/download.hpp"
#include "io/hub/model_files.hpp"
#include "io/hub/names.hpp"
#include "io/hub/settings.hpp"
#include "runtime/fail.hpp"

namespace ingot {

std::filesystem::path pull(std::string_view name, const PullOptions& options) {
  require(hub::is_model_name(name), "{}: not a Hugging Face name, which has the form \"owner/name\"", name);
  require(hub::is_contained_path(options.revision), "{}: the revision \"{}\" is not a branch, tag or commit", name,
          options.revision);
  const hub::Cache cache{hub::cache_folder(), name};

  std::string need;
  if (options.update) {
    need = "an update needs the hub";
  } else if (const auto commit = cache.find_commit(options.revision)) {
    const auto missing = hub::find_missing_file(cache, *commit, options.weights);
    if (!missing) return cache.snapshot(*commit);
    need = fmt::format("{} is missing from {}", *missing, cache.snapshot(*commit).string());
  } else {
    need = fmt::format("revision {} is not in the cache at {}", options.revision, cache.folder().string());
  }
  return hub::download(cache, name, options, need);
}

}  // namespace ingot
