#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "io/hub/cache.hpp"

// Which files of a repository make a model.
namespace ingot::hub {

inline constexpr auto config_file = "config.json";
inline constexpr auto weights_file = "model.safetensors";
inline constexpr auto index_file = "model.safetensors.index.json";

/// Most models have these, so a snapshot without one is unfinished unless the cache knows that the commit has none.
inline constexpr std::array usual_files{"tokenizer_config.json", "tokenizer.json"};

/// Many models lack these, and older Python tools leave no record of that. So a snapshot without one is finished
/// unless the cache knows that the commit has it.
inline constexpr std::array occasional_files{"generation_config.json", "special_tokens_map.json", "added_tokens.json",
                                             "chat_template.jinja", "additional_chat_templates/tool_use.jinja"};

/// The files that an index names. Throws Error (bad_file) if there are none, or if one would lie outside the snapshot.
std::set<std::string> shard_names(const std::filesystem::path& index);

/// A file that the commit's snapshot still needs, or nothing if it is complete.
std::optional<std::string> find_missing_file(const Cache& cache, std::string_view commit, bool weights);

}  // namespace ingot::hub
