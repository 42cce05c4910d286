#include "text/tokenizer_config.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "text/json_fields.hpp"

namespace ingot::text {
namespace {

constexpr std::string_view config_name = "tokenizer_config.json";

// In the order in which `transformers` numbers those that are new.
constexpr auto standard_roles = std::to_array<std::string_view>(
    {"bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"});

Json read_if_present(const std::filesystem::path& path) {
  std::error_code ignored;
  const bool missing = std::filesystem::symlink_status(path, ignored).type() == std::filesystem::file_type::not_found;
  return missing ? Json::object() : io::read_json_object(path);
}

// Tokens are given as text, or as an object with their flags.
std::vector<AddedToken> read_special_tokens(const Json& settings) {
  std::vector<AddedToken> tokens;
  const auto read = [&](Json token) {
    if (token.is_null()) return;
    if (token.is_string()) token = {{"content", token}};
    token["special"] = true;
    tokens.push_back(read_added_token(token));
  };
  for (const std::string_view role : standard_roles) read(optional_field(settings, role));
  for (const auto& [key, value] : settings.items()) {
    const bool is_standard = std::ranges::count(standard_roles, key) > 0;
    if (key.ends_with("_token") && !is_standard && (value.is_string() || value.contains("content"))) read(value);
  }
  const Json& extra = optional_field(settings, "extra_special_tokens");
  for (const Json& token : extra.empty() ? optional_field(settings, "additional_special_tokens") : extra) read(token);
  return tokens;
}

// {"7": {"content": "<a>", ...}}
std::map<TokenId, AddedToken> read_tokens_by_id(const Json& settings) {
  std::map<TokenId, AddedToken> tokens;
  for (const auto& [id, token] : settings.items()) tokens[read_token_id(Json::parse(id))] = read_added_token(token);
  return tokens;
}

// {"<a>": 7}, without those that are already added.
std::map<TokenId, AddedToken> read_ids_by_token(const Json& settings, const AddedTokens& added,
                                                const std::vector<AddedToken>& special_tokens) {
  std::map<TokenId, AddedToken> tokens;
  for (const auto& [content, id] : settings.items()) {
    if (added.by_content().contains(content)) continue;
    const bool special = std::ranges::count(special_tokens, content, &AddedToken::content) > 0;
    tokens[read_token_id(id)] = {.content = content, .special = special, .normalized = !special};
  }
  return tokens;
}

}  // namespace

// add_bos_token and add_eos_token are not read: next to a tokenizer.json, `transformers` 5 discards them.
TokenizerConfig::TokenizerConfig(const std::filesystem::path& folder)
    : folder_{folder}, settings_(read_if_present(folder / config_name)) {
  if (!settings_.contains("added_tokens_decoder")) {
    const std::filesystem::path path = folder / "special_tokens_map.json";
    const Json roles = read_if_present(path);
    naming_file(path, [&] { read_special_tokens(roles); });  // Once merged, a fault would be blamed on the other file.
    settings_.update(roles);
  }
  naming_file(folder / config_name, [&] {
    class_name_ = field_or<std::string>(settings_, "tokenizer_class", "");
    splits_special_tokens_ = field_or(settings_, "split_special_tokens", false);
    if (const Json& value = optional_field(settings_, "add_prefix_space"); !value.is_null()) {
      adds_prefix_space_ = value.get<bool>();
    }
    for (const char* key :
         {"fix_mistral_regex", "clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output"}) {
      if (field_or(settings_, key, false)) fail(ErrorCode::unsupported, "{} is not supported", key);
    }
  });
}

void TokenizerConfig::add_tokens(AddedTokens& tokens, const Vocabulary& vocabulary) const {
  const auto add_numbered = [&](const std::map<TokenId, AddedToken>& numbered) {
    for (const auto& [id, token] : numbered) tokens.add(token, id, vocabulary);
  };
  const auto special_tokens = naming_file(folder_ / config_name, [&] { return read_special_tokens(settings_); });

  if (settings_.contains("added_tokens_decoder")) {
    naming_file(folder_ / config_name, [&] { add_numbered(read_tokens_by_id(settings_.at("added_tokens_decoder"))); });
  } else {
    const std::filesystem::path path = folder_ / "added_tokens.json";
    const Json ids = read_if_present(path);
    naming_file(path, [&] { add_numbered(read_ids_by_token(ids, tokens, special_tokens)); });
  }
  naming_file(folder_ / config_name, [&] {
    for (const AddedToken& token : special_tokens) {
      if (!tokens.by_content().contains(token.content)) tokens.add(token, std::nullopt, vocabulary);
    }
  });
}

// Which of the two files wins is up to the Python class.
bool TokenizerConfig::adds_prefix_space(bool in_tokenizer_file) const {
  const bool in_config = adds_prefix_space_.value_or(in_tokenizer_file);
  if (in_config == in_tokenizer_file) return in_config;
  if (class_name_.starts_with("GPT2Tokenizer") || class_name_.starts_with("Qwen2Tokenizer")) return in_config;
  if (class_name_ == "PreTrainedTokenizerFast" || class_name_ == "TokenizersBackend") return in_tokenizer_file;
  fail(ErrorCode::unsupported, "another add_prefix_space in {} is not supported for the tokenizer_class '{}'",
       config_name, class_name_);
}

}  // namespace ingot::text
