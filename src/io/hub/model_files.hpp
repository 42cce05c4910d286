#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "io/hub/cache.hpp"

// Which files of a repository make a model, or an adapter.
namespace ingot::hub {

inline constexpr auto config_file = "config.json";
inline constexpr auto weights_file = "model.safetensors";
inline constexpr auto index_file = "model.safetensors.index.json";

inline constexpr auto adapter_config_file = "adapter_config.json";
inline constexpr auto adapter_weights_file = "adapter_model.safetensors";

/// Most models have these.
inline constexpr std::array usual_files{"tokenizer_config.json", "tokenizer.json"};

/// Many models lack these.
inline constexpr std::array occasional_files{"generation_config.json",
                                             "special_tokens_map.json",
                                             "added_tokens.json",
                                             "chat_template.jinja",
                                             "chat_template.json",
                                             "processor_config.json",
                                             "additional_chat_templates/default.jinja",
                                             "additional_chat_templates/tool_use.jinja"};

/// The files that an index names. Throws Error (bad_file) if there are none, or if one would lie outside the snapshot.
std::set<std::string> shard_names(const std::filesystem::path& index);

/// Whether a snapshot has the weights of a model or of an adapter, or some of them.
bool has_weights(const std::filesystem::path& snapshot);

struct MissingFile {
  std::string name;
  bool may_not_exist = false;  ///< Many models lack it, and the cache does not record whether the commit does.
};

/// A file that the commit's snapshot still needs, or nothing if it is complete.
std::optional<MissingFile> find_missing_file(const Cache& cache, std::string_view commit, bool weights);

}  // namespace ingot::hub
