#pragma once

#include <filesystem>
#include <string_view>

namespace ingot::training {

/// A folder that is new, or empty, or that Ingot wrote, and which nobody else writes while this lives. If nothing gets
/// written, it is left as it was found.
class OutputFolder {
 public:
  /// Throws Error (bad_file).
  explicit OutputFolder(std::filesystem::path path);
  ~OutputFolder();
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  bool has(std::string_view name) const;

 private:
  std::filesystem::path path_;
  bool is_made_here_ = false;
  int mark_ = -1;
};

}  // namespace ingot::training
