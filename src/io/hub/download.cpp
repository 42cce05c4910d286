#include "io/hub/download.hpp"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "io/checkpoint.hpp"
#include "io/hub/gguf_files.hpp"
#include "io/hub/model_files.hpp"
#include "io/hub/partial_blob.hpp"
#include "io/hub/remote.hpp"
#include "io/hub/settings.hpp"
#include "io/hub/waiting.hpp"

namespace ingot::hub {
namespace {

namespace fs = std::filesystem;

/// Is told how many bytes of one file the cache holds.
using OnBytes = std::function<void(std::uint64_t)>;

class Download {
 public:
  Download(const Cache& cache, std::string_view name, const PullOptions& options)
      : cache_{cache}, name_{name}, options_{options}, remote_{network_settings(), name, options.monitor} {}

  fs::path run(const std::optional<std::string>& cached_commit) {
    const bool stays = cached_commit && remote_.still_has(*cached_commit, description_in(*cached_commit));
    const RemoteFile description = find_description(stays ? *cached_commit : options_.revision);
    commit_ = description.commit;
    for (const char* file : occasional_files) plan(file);
    for (const char* file : usual_files) plan(file);
    if (const auto adapter = find_adapter(description)) {
      plan_adapter(*adapter);
    } else {
      if (plan(modules_file)) {
        for (const std::string& file : files_of_modules(fetch_last_planned())) plan(file);
      }
      if (options_.weights && !plan(weights_file)) plan_shards();
      files_.push_back(description);
    }

    check_space();
    fetch_all();
    publish();
    return cache_.snapshot(commit_);
  }

  // Leaving the cached commit would hide the other types that were pulled from it.
  fs::path run_for_gguf(std::string_view type, const std::optional<std::string>& cached_commit) {
    const Listing listing = remote_.list(options_.revision);
    const std::vector<std::string> parts = choose_gguf(listing.files, name_, type);
    const bool stays =
        cached_commit && cached_commit != listing.commit && remote_.still_has(*cached_commit, parts.front());
    commit_ = stays ? *cached_commit : listing.commit;
    if (const auto plain = plain_name_for(parts.front(), type); plain && !remote_.still_has(commit_, *plain))
      absent_.push_back(*plain);
    for (const std::string& part : parts) {
      if (!plan(part)) fail(ErrorCode::bad_file, "{}: the repository lacks {}", name_, part);
    }
    check_space();
    fetch_all();
    publish();
    return cache_.snapshot(commit_) / parts.front();
  }

 private:
  const char* description_in(const std::string& commit) const {
    return size_on_disk(cache_.snapshot(commit) / config_file) ? config_file : adapter_config_file;
  }

  /// The file that says what the repository holds.
  RemoteFile find_description(std::string_view revision) {
    if (auto found = remote_.find(revision, {config_file, adapter_config_file})) return *std::move(found);
    fail(ErrorCode::unsupported,
         "{0}: the repository has no {1} and no {2}; Ingot needs a model in the format of transformers, or an adapter "
         "in that of peft. For a repository of GGUF files, add the type, as in {0}:Q4_K_M",
         name_, config_file, adapter_config_file);
  }

  /// Some adapters come with their base's config.json, and some merged models with the adapter that they were made of.
  std::optional<RemoteFile> find_adapter(const RemoteFile& description) {
    if (description.name == adapter_config_file) return description;
    if (remote_.find(commit_, {weights_file, index_file})) return std::nullopt;
    return remote_.find(commit_, {adapter_config_file});
  }

  void plan_adapter(const RemoteFile& adapter_config) {
    if (!plan(adapter_weights_file)) {
      fail(ErrorCode::unsupported,
           "{}: the repository has no {}; Ingot reads only safetensors, so convert the adapter with save_pretrained in "
           "peft",
           name_, adapter_weights_file);
    }
    files_.push_back(adapter_config);
  }

  /// Notes the file as one to have, or as absent. True if the commit has it.
  bool plan(const std::string& name) {
    const auto file = remote_.find(commit_, {name});
    if (file) {
      files_.push_back(*file);
    } else {
      absent_.push_back(name);
    }
    return file.has_value();
  }

  void plan_shards() {
    if (!plan(index_file)) {
      fail(ErrorCode::unsupported,
           "{}: the repository has neither {} nor {}; Ingot reads only safetensors, so convert the weights with "
           "save_pretrained in transformers, or choose a repository that has them",
           name_, weights_file, index_file);
    }
    for (const std::string& shard : io::read_index(fetch_last_planned())) {
      if (plan(shard)) continue;
      fail(ErrorCode::bad_file, "{}: {} names {}, which the repository lacks", name_, index_file, shard);
    }
  }

  /// For a file that names others. It is not reported, as the total depends on it.
  fs::path fetch_last_planned() {
    const RemoteFile file = files_.back();
    if (!is_cached(file)) fetch(file, [](std::uint64_t) {});
    return is_in_snapshot(file) ? cache_.snapshot(commit_) / file.name : cache_.blob(file.digest);
  }

  static bool is_whole(const RemoteFile& file, const fs::path& path) {
    const auto size = size_on_disk(path);
    return size && size == file.size.value_or(*size);
  }

  // Where links are not possible, the Python tools put the file itself in the snapshot and keep no blob.
  bool is_in_snapshot(const RemoteFile& file) const { return is_whole(file, cache_.snapshot(commit_) / file.name); }

  bool is_cached(const RemoteFile& file) const {
    return is_in_snapshot(file) || is_whole(file, cache_.blob(file.digest));
  }

  /// A file of unknown size counts for nothing, in the space that is needed and in the progress.
  static std::uint64_t counted_size(const RemoteFile& file) { return file.size.value_or(0); }

  std::uint64_t bytes_held(const RemoteFile& file) const {
    if (is_cached(file)) return counted_size(file);
    return std::min(size_on_disk(cache_.partial_blob(file.digest)).value_or(0), counted_size(file));
  }

  void check_space() const {
    std::uint64_t needed = 0;
    for (const RemoteFile& file : files_) needed += counted_size(file) - bytes_held(file);
    create_parents(cache_.folder() / "blobs");
    std::error_code error;
    const fs::space_info space = fs::space(cache_.folder(), error);
    if (error || space.capacity == 0 || needed <= space.available) return;  // Some network file systems report 0.
    fail(ErrorCode::bad_file,
         "{}: the download needs {} bytes, but the disk of {} has {} free; free some space or set HF_HUB_CACHE to "
         "another folder",
         name_, needed, cache_.folder().string(), space.available);
  }

  void fetch_all() {
    Progress progress{.stage = "download"};
    std::vector<std::pair<RemoteFile, std::uint64_t>> missing;  // Each with the bytes of it that `progress` counts.
    for (const RemoteFile& file : files_) {
      const bool cached = is_cached(file);
      const std::uint64_t held = bytes_held(file);
      progress.done += held;
      progress.total += counted_size(file);
      if (!cached) missing.emplace_back(file, held);
    }
    for (auto& [file, counted] : missing) {
      const OnBytes report = [&](std::uint64_t held) {
        held = std::min(held, counted_size(file));
        if (held > counted) progress.done += held - std::exchange(counted, held);
        options_.monitor.report(progress);
      };
      report(0);
      fetch(file, report);
      report(counted_size(file));
    }
  }

  void fetch(const RemoteFile& file, const OnBytes& on_bytes) {
    const auto lock = wait_for_lock(cache_.lock(file.digest), file.name, options_.monitor);
    if (is_cached(file)) return;  // The last holder of the lock fetched it.

    PartialBlob blob{cache_.partial_blob(file.digest), file.digest, file.size, options_.monitor};
    // What an earlier run left may be damaged, which shows only at the end. That earns one more try, from the start.
    for (int tries = blob.size() > 0 ? 2 : 1; tries > 0; --tries) {
      remote_.read(file, blob, on_bytes);
      if (blob.finish(cache_.blob(file.digest))) return;
    }
    fail(ErrorCode::bad_file,
         "{}: {} does not match its digest {} and was discarded; try again, and check any proxy or mirror", name_,
         file.name, file.digest);
  }

  // The order keeps the cache truthful wherever the process dies. Occasional files, whose lack may go unnoticed, come
  // before all that find_missing_file() insists on, and the revision leaves its old snapshot only for a complete one.
  void publish() const {
    for (const RemoteFile& file : files_) {
      if (!is_in_snapshot(file)) cache_.link(commit_, file.name, file.digest);
    }
    for (const std::string& name : absent_) cache_.mark_absent(commit_, name);
    cache_.set_commit(options_.revision, commit_);
  }

  const Cache& cache_;
  std::string_view name_;
  const PullOptions& options_;
  Remote remote_;
  std::string commit_;
  std::vector<RemoteFile> files_;
  std::vector<std::string> absent_;
};

}  // namespace

fs::path download(const Cache& cache, std::string_view name, const PullOptions& options, const Need& need) {
  if (is_offline()) {
    fail(ErrorCode::network, "{}: {}, and offline mode is on; unset HF_HUB_OFFLINE and TRANSFORMERS_OFFLINE", name,
         need.reason);
  }
  Download own{cache, name, options};
  return need.gguf_type.empty() ? own.run(need.commit) : own.run_for_gguf(need.gguf_type, need.commit);
}

}  // namespace ingot::hub
