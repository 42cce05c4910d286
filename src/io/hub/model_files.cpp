#include "io/hub/model_files.hpp"

#include "io/hub/names.hpp"
#include "io/json.hpp"
#include "runtime/fail.hpp"

namespace ingot::hub {
namespace {

std::optional<std::string> find_missing_weights(const std::filesystem::path& snapshot) {
  if (size_on_disk(snapshot / weights_file)) return std::nullopt;
  if (!size_on_disk(snapshot / index_file)) return weights_file;
  for (const std::string& shard : shard_names(snapshot / index_file)) {
    if (!size_on_disk(snapshot / shard)) return shard;
  }
  return std::nullopt;
}

}  // namespace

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

std::optional<std::string> find_missing_file(const Cache& cache, std::string_view commit, bool weights) {
  const auto snapshot = cache.snapshot(commit);
  if (!size_on_disk(snapshot / config_file)) return config_file;

  const auto listing = cache.listing(commit);
  const auto is_missing = [&](const char* file, bool presumed_to_exist) {
    if (size_on_disk(snapshot / file) || cache.is_marked_absent(commit, file)) return false;
    if (listing) return listing->contains(file);
    std::error_code ignored;
    return presumed_to_exist || std::filesystem::is_symlink(snapshot / file, ignored);  // Its blob was deleted.
  };
  for (const char* file : usual_files) {
    if (is_missing(file, true)) return file;
  }
  for (const char* file : occasional_files) {
    if (is_missing(file, false)) return file;
  }
  return weights ? find_missing_weights(snapshot) : std::nullopt;
}

}  // namespace ingot::hub
