#pragma once

#include <array>
#include <filesystem>
#include <ingot/hub.hpp>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "io/hub/cache.hpp"

// Which files of a repository make a model, or an adapter.
namespace ingot::hub {

inline constexpr auto config_file = "config.json";
inline constexpr auto weights_file = "model.safetensors";
inline constexpr auto index_file = "model.safetensors.index.json";

inline constexpr auto adapter_config_file = "adapter_config.json";
inline constexpr auto adapter_weights_file = "adapter_model.safetensors";

// Those of sentence-transformers.
inline constexpr auto modules_file = "modules.json";
inline constexpr std::array sentence_reading_files{"sentence_bert_config.json", "sentence_xlm-roberta_config.json"};
inline constexpr auto sentence_settings_file = "config_sentence_transformers.json";

struct ListedModule {
  std::string type;
  std::string path;  ///< Empty for the model's own folder.
};

/// What a modules.json lists. Throws Error (bad_file) if that is nothing, or if a module would lie outside the folder.
std::vector<ListedModule> listed_modules(std::string_view contents, const std::filesystem::path& file);

/// The files that may go with such a list.
std::vector<std::string> files_of_modules(const std::filesystem::path& file);

/// Throws Error (bad_file) for a snapshot of the cache that was downloaded without asking for its modules.json.
void require_modules_in(const std::filesystem::path& folder);

inline bool is_encoder_type(std::string_view model_type) { return model_type == "bert" || model_type == "xlm-roberta"; }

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
std::optional<MissingFile> find_missing_file(const Cache& cache, std::string_view commit, const PullOptions& options);

}  // namespace ingot::hub
