#include <ingot/hub.hpp>

#include "base/fail.hpp"
#include "io/hub/cache.hpp"
#include "io/hub/download.hpp"
#include "io/hub/gguf_files.hpp"
#include "io/hub/model_files.hpp"
#include "io/hub/names.hpp"
#include "io/hub/settings.hpp"

namespace ingot {
namespace {

std::filesystem::path complete_snapshot(const hub::Cache& cache, std::string_view name, const PullOptions& options,
                                        const std::string& commit) {
  std::filesystem::path snapshot = cache.snapshot(commit);
  const auto missing = hub::find_missing_file(cache, commit, options);
  // In offline mode the user vouches for the cache, as with the Python tools.
  if (!missing || (missing->may_not_exist && hub::is_offline())) return snapshot;
  const hub::Need need{.reason = fmt::format("{} is missing from {}", missing->name, snapshot.string()),
                       .commit = hub::has_weights(snapshot) ? std::optional{commit} : std::nullopt};
  try {
    return hub::download(cache, name, options, need);
  } catch (const Error& error) {
    if (!missing->may_not_exist || error.code() == ErrorCode::cancelled) throw;
    fail(error.code(), "{}. Only the hub can tell whether the model has a {}; if it has none, set HF_HUB_OFFLINE=1",
         error.what(), missing->name);
  }
}

std::filesystem::path pull_gguf(const hub::Cache& cache, std::string_view name, std::string_view type,
                                const PullOptions& options) {
  const std::optional<std::string> commit = options.update ? std::nullopt : cache.find_commit(options.revision);
  if (commit) {
    if (const auto cached = hub::find_cached_gguf(cache, *commit, name, type)) return *cached;
  }
  return hub::download(cache, name, options,
                       {fmt::format("its {} is not in the cache", type), commit, std::string{type}});
}

}  // namespace

std::filesystem::path pull(std::string_view model, const PullOptions& options) {
  const std::string_view name = model.substr(0, model.find(':'));
  hub::require_name_and_revision(model, options.revision);
  const hub::Cache cache{hub::cache_folder(), name};

  if (name != model) return pull_gguf(cache, name, model.substr(name.size() + 1), options);
  if (options.update) return hub::download(cache, name, options, {"an update needs the hub"});
  if (const auto commit = cache.find_commit(options.revision)) return complete_snapshot(cache, name, options, *commit);
  return hub::download(
      cache, name, options,
      {fmt::format("revision {} is not in the cache at {}", options.revision, cache.folder().string())});
}

std::filesystem::path find_model(const std::string& model, const PullOptions& options) {
  if (std::error_code ignored; std::filesystem::exists(model, ignored)) return model;
  const bool is_gguf = model.ends_with(".gguf") && model.find(':') == std::string::npos;
  if (model.starts_with('/') || model.starts_with('.') || is_gguf)
    fail(ErrorCode::bad_file, "{}: there is no such {}", model, is_gguf ? "file" : "folder");
  try {
    return pull(model, options);
  } catch (const Error& error) {
    fail(error.code(), "\"{}\" is no folder here, and cannot be downloaded: {}", model, error.what());
  }
}

}  // namespace ingot
