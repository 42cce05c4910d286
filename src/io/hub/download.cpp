#include "io/hub/download.hpp"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "io/checkpoint.hpp"
#include "io/hub/model_files.hpp"
#include "io/hub/partial_blob.hpp"
#include "io/hub/remote.hpp"
#include "io/hub/settings.hpp"
#include "io/hub/waiting.hpp"
#include "runtime/fail.hpp"

namespace ingot::hub {
namespace {

namespace fs = std::filesystem;

/// Is told how many bytes of one file the cache holds.
using OnBytes = std::function<void(std::uint64_t)>;

class Download {
 public:
  Download(const Cache& cache, std::string_view name, const PullOptions& options)
      : cache_{cache}, name_{name}, options_{options}, remote_{network_settings(), name, options.monitor} {}

  fs::path run() {
    const RemoteFile config = find_config();
    commit_ = config.commit;
    for (const char* file : occasional_files) plan(file);
    for (const char* file : usual_files) plan(file);
    if (options_.weights && !plan(weights_file)) plan_shards();
    files_.push_back(config);

    check_space();
    fetch_all();
    publish();
    return cache_.snapshot(commit_);
  }

 private:
  RemoteFile find_config() {
    if (auto config = remote_.find(options_.revision, config_file)) return *std::move(config);
    fail(ErrorCode::unsupported, "{}: the repository has no {}; Ingot needs a model in the format of transformers",
         name_, config_file);
  }

  /// Notes the file as one to have, or as absent. True if the commit has it.
  bool plan(const std::string& name) {
    const auto file = remote_.find(commit_, name);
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
    const RemoteFile index = files_.back();
    if (!is_cached(index)) fetch(index, [](std::uint64_t) {});  // Unreported, as the total depends on it.
    const fs::path path = is_in_snapshot(index) ? cache_.snapshot(commit_) / index.name : cache_.blob(index.digest);
    for (const std::string& shard : io::read_index(path)) {
      if (plan(shard)) continue;
      fail(ErrorCode::bad_file, "{}: {} names {}, which the repository lacks", name_, index_file, shard);
    }
  }

  // Where links are not possible, the Python tools put the file itself in the snapshot and keep no blob.
  bool is_in_snapshot(const RemoteFile& file) const {
    return size_on_disk(cache_.snapshot(commit_) / file.name) == file.size;
  }

  bool is_cached(const RemoteFile& file) const {
    return is_in_snapshot(file) || size_on_disk(cache_.blob(file.digest)) == file.size;
  }

  std::uint64_t bytes_held(const RemoteFile& file) const {
    if (is_cached(file)) return file.size;
    return std::min(size_on_disk(cache_.partial_blob(file.digest)).value_or(0), file.size);
  }

  void check_space() const {
    std::uint64_t needed = 0;
    for (const RemoteFile& file : files_) needed += file.size - bytes_held(file);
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
      progress.total += file.size;
      if (!cached) missing.emplace_back(file, held);
    }
    for (auto& [file, counted] : missing) {
      const OnBytes report = [&](std::uint64_t held) {
        if (held > counted) progress.done += held - std::exchange(counted, held);
        options_.monitor.report(progress);
      };
      report(0);
      fetch(file, report);
      report(file.size);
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

  // The order keeps the cache truthful wherever the process dies. Occasional files, whose lack goes unnoticed, come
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

fs::path download(const Cache& cache, std::string_view name, const PullOptions& options, std::string_view need) {
  if (is_offline()) {
    fail(ErrorCode::network, "{}: {}, and offline mode is on; unset HF_HUB_OFFLINE and TRANSFORMERS_OFFLINE", name,
         need);
  }
  return Download{cache, name, options}.run();
}

}  // namespace ingot::hub
