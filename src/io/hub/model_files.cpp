#include "io/hub/model_files.hpp"

#include <algorithm>
#include <vector>

#include "base/fail.hpp"
#include "io/file.hpp"
#include "io/hub/names.hpp"
#include "io/hub/settings.hpp"
#include "io/json.hpp"

namespace ingot::hub {
namespace {

bool has_model_weights(const std::filesystem::path& snapshot) {
  return size_on_disk(snapshot / weights_file) || size_on_disk(snapshot / index_file);
}

std::optional<MissingFile> find_missing_weights(const std::filesystem::path& snapshot) {
  if (!has_model_weights(snapshot)) return MissingFile{weights_file};
  if (size_on_disk(snapshot / weights_file)) return std::nullopt;
  for (const std::string& shard : shard_names(snapshot / index_file)) {
    if (!size_on_disk(snapshot / shard)) return MissingFile{shard};
  }
  return std::nullopt;
}

bool has_setting(const std::filesystem::path& file, const char* key) {
  try {
    return !io::read_json_object(file)[key].is_null();
  } catch (const Error&) {
    return false;  // Loading names the fault.
  }
}

/// The processor of a model that reads images may hold its template, which serves if the tokenizer has none.
bool is_of_processor(std::string_view file) { return file == "chat_template.json" || file == "processor_config.json"; }

bool has_chat_template(const std::filesystem::path& snapshot) {
  return size_on_disk(snapshot / "chat_template.jinja") ||
         has_setting(snapshot / "tokenizer_config.json", "chat_template");
}

/// Whether a snapshot is unfinished without a file that its commit may or may not have. Older Python tools record
/// nothing of a file that they did not ask for, so only the hub can tell.
bool needs_record_of(std::string_view file, const std::filesystem::path& snapshot) {
  // Every repository has this file, and only a download of all files takes it.
  if (size_on_disk(snapshot / ".gitattributes")) return false;
  // transformers lists this folder, and takes what it finds.
  if (file.starts_with("additional_chat_templates/")) return false;
  if (file == "special_tokens_map.json" || file == "added_tokens.json") {
    return !has_setting(snapshot / "tokenizer_config.json", "added_tokens_decoder");  // That takes their place.
  }
  if (is_of_processor(file))
    return !has_chat_template(snapshot) && has_setting(snapshot / config_file, "vision_config");
  return file != "chat_template.jinja" || !has_chat_template(snapshot);
}

/// Among the files of the tokenizer, the templates and the settings of generation.
std::optional<MissingFile> find_missing_companion(const Cache& cache, std::string_view commit) {
  const auto snapshot = cache.snapshot(commit);
  const auto listing = cache.listing(commit);
  std::vector<std::string> files{usual_files.begin(), usual_files.end()};
  files.insert(files.end(), occasional_files.begin(), occasional_files.end());
  std::optional<MissingFile> unrecorded;
  for (const std::string& file : files) {
    if (size_on_disk(snapshot / file) || cache.is_marked_absent(commit, file)) continue;
    if (std::error_code ignored; is_symlink(snapshot / file, ignored)) return MissingFile{file};  // Its blob is gone.
    if (listing) {
      const bool is_superseded = is_of_processor(file) && has_chat_template(snapshot);
      if (listing->contains(file) && !is_superseded) return MissingFile{file};
    } else if (std::ranges::count(usual_files, file) > 0) {
      return MissingFile{file};
    } else if (!unrecorded && needs_record_of(file, snapshot)) {
      unrecorded = MissingFile{file, /*may_not_exist=*/true};
    }
  }
  return unrecorded;
}

bool may_have_modules(const std::filesystem::path& snapshot) try {
  const io::Json type = io::read_json_object(snapshot / config_file)["model_type"];
  return type.is_string() && is_encoder_type(type.get<std::string>());
} catch (const Error&) {
  return false;
}

/// Without them a model would embed texts otherwise than it was made to.
std::optional<MissingFile> find_missing_module(const Cache& cache, std::string_view commit) {
  const auto snapshot = cache.snapshot(commit);
  const auto listing = cache.listing(commit);
  const bool has_list = size_on_disk(snapshot / modules_file).has_value();
  for (const std::string& file :
       has_list ? files_of_modules(snapshot / modules_file) : std::vector<std::string>{modules_file}) {
    if (size_on_disk(snapshot / file) || cache.is_marked_absent(commit, file)) continue;
    if (listing ? listing->contains(file) : !size_on_disk(snapshot / ".gitattributes"))
      return MissingFile{file, !listing};
  }
  return std::nullopt;
}

}  // namespace

std::vector<ListedModule> listed_modules(std::string_view contents, const std::filesystem::path& file) {
  constexpr std::size_t max_modules = 16;
  const io::Json list = io::parse_json(contents, file.string());
  std::vector<ListedModule> modules;
  for (const io::Json& entry : list) {
    const auto text = [&entry](const char* key) { return entry.contains(key) && entry[key].is_string(); };
    if (!text("type") || !text("path")) break;
    ListedModule module{entry["type"], entry["path"]};
    if (module.path.empty() || is_contained_path(module.path)) modules.push_back(std::move(module));
  }
  if (modules.empty() || modules.size() != list.size() || modules.size() > max_modules) {
    fail(ErrorCode::bad_file,
         R"({}: expected a list of 1 to {} modules, each with a "type" and a "path" inside the folder)", file.string(),
         max_modules);
  }
  return modules;
}

std::vector<std::string> files_of_modules(const std::filesystem::path& file) {
  std::vector<std::string> files{sentence_reading_files[0], sentence_settings_file};
  if (!size_on_disk(file.parent_path() / files[0])) files.emplace_back(sentence_reading_files[1]);
  const io::InputFile input{file};
  for (const auto& [type, path] :
       listed_modules(input.read_text(0, std::min<std::uint64_t>(input.size(), 1 << 20)), file)) {
    const bool is_dense = type.ends_with(".Dense");
    if (is_dense || type.ends_with(".Pooling")) files.push_back((std::filesystem::path{path} / config_file).string());
    if (is_dense) files.push_back((std::filesystem::path{path} / weights_file).string());
  }
  return files;
}

void require_modules_in(const std::filesystem::path& folder) {
  const std::filesystem::path snapshots = folder.parent_path();
  const std::string repository = snapshots.parent_path().filename();
  constexpr std::string_view prefix = "models--";
  if (snapshots.filename() != "snapshots" || !repository.starts_with(prefix)) return;
  const Cache cache{snapshots.parent_path().parent_path(), repository.substr(prefix.size())};
  const auto missing = find_missing_module(cache, folder.filename().string());
  if (!missing || missing->name != modules_file || (missing->may_not_exist && is_offline())) return;
  fail(ErrorCode::bad_file, "{}: it was downloaded without looking for {}; pull it with `embeds` set", folder.string(),
       modules_file);
}

std::set<std::string> shard_names(const std::filesystem::path& index) {
  io::Json contents = io::read_json_object(index);
  const io::Json& weight_map = contents["weight_map"];
  if (!weight_map.is_object() || weight_map.empty()) {
    fail(ErrorCode::bad_file, "{}: the index of shards has no \"weight_map\"", index.string());
  }
  std::set<std::string> names;
  for (const io::Json& name : weight_map) {
    if (!name.is_string() || !is_contained_path(name.get_ref<const std::string&>())) {
      fail(ErrorCode::bad_file, "{}: the shard {:.200} is not a file inside the model's folder", index.string(),
           name.dump());
    }
    names.insert(name.get<std::string>());
  }
  return names;
}

bool has_weights(const std::filesystem::path& snapshot) {
  return has_model_weights(snapshot) || size_on_disk(snapshot / adapter_weights_file);
}

std::optional<MissingFile> find_missing_file(const Cache& cache, std::string_view commit, const PullOptions& options) {
  const auto snapshot = cache.snapshot(commit);
  const bool has_config = size_on_disk(snapshot / config_file).has_value();
  if (size_on_disk(snapshot / adapter_config_file) && !(has_config && has_model_weights(snapshot))) {
    if (!size_on_disk(snapshot / adapter_weights_file)) return MissingFile{adapter_weights_file};
  } else if (!has_config) {
    return MissingFile{config_file};
  } else if (options.weights) {
    if (auto missing = find_missing_weights(snapshot)) return missing;
  }
  if (options.embeds || may_have_modules(snapshot)) {
    if (auto missing = find_missing_module(cache, commit)) return missing;
  }
  return find_missing_companion(cache, commit);
}

}  // namespace ingot::hub
