#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace ingot::training {

/// Says that Ingot wrote a folder. Its writer locks it. Each line has a digest and the name of a settings file: what
/// Ingot wrote there, or would have written but for the user's own. Release 0.1 left it empty.
inline constexpr auto mark_file = ".ingot";

/// The contents of a model's config, tokenizer and templates, by their names within its folder.
using SettingsFiles = std::map<std::string, std::string>;

/// A folder that is new, or empty, or that Ingot wrote, and which nobody else writes while this lives. If nothing gets
/// written, it is left as it was found. Failures throw Error (bad_file).
class OutputFolder {
 public:
  explicit OutputFolder(std::filesystem::path path);
  ~OutputFolder();
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  bool has(std::string_view name) const;

  /// Whether the file has these contents, or had them before the user's edits.
  bool started_as(const std::string& name, std::string_view contents) const;

  /// Whether `update` would leave a file there that has other contents.
  bool keeps_other_than(const std::string& name, std::string_view contents) const;

  /// Puts these in the place of the settings files that Ingot wrote before. What the user added or edited stays.
  void update(const SettingsFiles& files);

 private:
  bool holds(const std::string& name, std::uint64_t digest) const;
  bool is_own(const std::string& name) const;
  void record(const std::string& name, std::uint64_t digest);

  std::filesystem::path path_;
  bool is_made_here_ = false;
  int mark_ = -1;
  std::map<std::string, std::vector<std::uint64_t>> recorded_;  ///< The latest last.
};

}  // namespace ingot::training
