#pragma once

#include <filesystem>

namespace ingot::io {

/// A folder that is written beside its place and then takes it in one step. Failures throw Error (bad_file).
class StagedFolder {
 public:
  /// Refuses a place that is anything but missing or an empty folder. That folder is itself moved aside and filled, so
  /// it keeps its permissions and the shells that stand in it, and a mount point is refused before any work.
  explicit StagedFolder(const std::filesystem::path& place);
  ~StagedFolder();
  StagedFolder(const StagedFolder&) = delete;
  StagedFolder& operator=(const StagedFolder&) = delete;

  /// Where to write.
  const std::filesystem::path& path() const { return staging_; }

  void commit();

 private:
  std::filesystem::path place_;
  std::filesystem::path staging_;
  std::filesystem::path base_;  ///< The nearest folder above them that was there before.
  bool existed_ = false;
};

}  // namespace ingot::io
