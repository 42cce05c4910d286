#include "io/hub/gguf_files.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/fail.hpp"
#include "io/gguf/file.hpp"

namespace ingot::hub {
namespace {

std::string in_capitals(std::string_view text) {
  std::string capitals{text};
  for (char& c : capitals) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return capitals;
}

constexpr std::size_t part_ending = std::string_view{"-00001-of-00002.gguf"}.size();

bool is_split(const std::string& file) { return gguf::names_of_parts(file).size() > 1; }

/// Encoders of images, importance matrices and heads for drafting are GGUF files too.
bool is_companion(const std::string& name) {
  const auto has = [&](const char* word) { return name.find(word) != std::string::npos; };
  const auto starts_with = [&](const char* word) { return name.starts_with(word); };
  return has("mmproj") || has("imatrix.") ||
         std::ranges::any_of(std::array{"imatrix", "mtp-", "dflash-", "eagle3-", "dspark-"}, starts_with);
}

/// The first part of each model, or its one file where it comes both ways.
std::vector<std::string> gguf_models_in(const std::set<std::string>& files) {
  std::vector<std::string> models;
  std::ranges::copy_if(files, std::back_inserter(models), [&](const std::string& file) {
    if (!file.ends_with(".gguf") || is_companion(std::filesystem::path{file}.filename())) return false;
    return !is_split(file) || (gguf::names_of_parts(file).front() == file &&
                               !files.contains(file.substr(0, file.size() - part_ending) + ".gguf"));
  });
  return models;
}

/// What comes before the type in a file's name, if it ends in that.
std::optional<std::string> before_type(const std::string& file, std::string_view type) {
  if (file == type) return "";
  const std::size_t ending = is_split(file) ? part_ending : std::string_view{".gguf"}.size();
  const std::string stem = in_capitals(file.substr(0, file.size() - ending));
  if (!stem.ends_with(in_capitals(type))) return std::nullopt;
  const std::string start = stem.substr(0, stem.size() - type.size());
  return start.empty() || std::string_view{"-._/"}.find(start.back()) != std::string_view::npos ? std::optional{start}
                                                                                                : std::nullopt;
}

/// "UD-Q4_K_M" is a type of its own, so it counts as Q4_K_M only where there is no other.
std::vector<std::string> gguf_models_of_type(const std::set<std::string>& files, std::string_view type) {
  std::vector<std::string> models = gguf_models_in(files);
  std::erase_if(models, [&](const std::string& file) { return !before_type(file, type); });
  const auto is_variant = [&](const std::string& file) { return plain_name_for(file, type).has_value(); };
  if (!std::ranges::all_of(models, is_variant)) std::erase_if(models, is_variant);
  return models;
}

}  // namespace

std::optional<std::string> plain_name_for(const std::string& file, std::string_view type) {
  const std::string start = before_type(file, type).value_or("");
  if (!start.ends_with("-UD-")) return std::nullopt;
  return file.substr(0, start.size() - 3) + file.substr(start.size());
}

std::vector<std::string> choose_gguf(const std::set<std::string>& files, std::string_view name, std::string_view type) {
  const std::vector<std::string> fitting = gguf_models_of_type(files, type);
  require(fitting.size() <= 1, "{}: several files are of the type {}; put one's name after the colon: {:.2000}", name,
          type, fmt::format("{}", fmt::join(fitting, ", ")));
  const std::vector<std::string> all = gguf_models_in(files);
  require(!fitting.empty(), "{}: the repository has no GGUF file of the type {}; it has {:.2000}", name, type,
          all.empty() ? "none at all" : fmt::format("{}", fmt::join(all, ", ")));
  return gguf::names_of_parts(fitting.front());
}

std::optional<std::filesystem::path> find_cached_gguf(const Cache& cache, std::string_view commit,
                                                      std::string_view name, std::string_view type) {
  const std::filesystem::path snapshot = cache.snapshot(commit);
  std::set<std::string> files;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::recursive_directory_iterator{snapshot, ignored}) {
    if (size_on_disk(entry.path())) files.insert(entry.path().lexically_relative(snapshot));
  }
  if (gguf_models_of_type(files, type).empty()) return std::nullopt;
  const std::vector<std::string> parts = choose_gguf(files, name, type);
  if (const auto plain = plain_name_for(parts.front(), type); plain && !cache.is_marked_absent(commit, *plain))
    return std::nullopt;
  const bool is_whole = std::ranges::all_of(parts, [&](const std::string& part) { return files.contains(part); });
  return is_whole ? std::optional{snapshot / parts.front()} : std::nullopt;
}

}  // namespace ingot::hub
