#include "text/tokenizer_config.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "text/json_fields.hpp"

namespace ingot::text {
namespace {

constexpr std::string_view config_name = "tokenizer_config.json";

// In the order in which `transformers` numbers those that are new.
constexpr auto standard_roles = std::to_array<std::string_view>(
    {"bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"});

// Tokens are given as text, or as an object with their flags.
std::vector<AddedToken> read_special_tokens(const Json& settings, bool only_named = false) {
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
  if (only_named && (extra.empty() || !extra.is_object())) return tokens;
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

// `transformers` heeds fix_mistral_regex only for a Mistral model that a version before 5 saved.
bool may_have_wrong_pattern(const Json& model) {
  const auto version = field_or<std::string>(model, "transformers_version", "");
  int major = 0;
  std::from_chars(version.data(), version.data() + version.size(), major);
  constexpr auto types = std::to_array<std::string_view>({"mistral", "mistral3", "ministral", "pixtral", "voxtral"});
  return !model.empty() && major < 5 &&
         std::ranges::count(types, field_or<std::string>(model, "model_type", "mistral")) > 0;
}

ClassSettings read_class_settings(const Json& settings, const std::filesystem::path& path,
                                  const io::ModelSource& of_model) {
  ClassSettings result;
  const std::filesystem::path model_path = of_model.origin("config.json");
  const Json model = of_model.is_gguf() ? Json::object() : of_model.object_or_empty("config.json");
  naming_file(model_path, [&] {
    result.model_type = field_or<std::string>(model, "model_type", "");
    result.class_name = field_or<std::string>(model, "tokenizer_class", "");
    result.fix_mistral_regex = may_have_wrong_pattern(model);
  });
  naming_file(path, [&] {
    result.class_name = field_or(settings, "tokenizer_class", result.class_name);
    for (const char* key : {"do_lower_case", "strip_accents", "tokenize_chinese_chars"}) {
      result.bert[key] = optional_field(settings, key);
    }
    result.is_from_gguf = optional_field(settings, "converted_from") == "gguf";
    result.legacy = field_or(settings, "legacy", false);
    result.fix_mistral_regex = field_or(settings, "fix_mistral_regex", false) && result.fix_mistral_regex;
    if (const Json& value = optional_field(settings, "add_prefix_space"); !value.is_null()) {
      result.add_prefix_space = value.get<bool>();
    }
  });
  if (result.class_name.ends_with("Fast")) result.class_name.erase(result.class_name.rfind("Fast"));
  return result;
}

}  // namespace

// add_bos_token and add_eos_token are not read: next to a tokenizer.json, `transformers` 5 discards them.
TokenizerConfig::TokenizerConfig(Folders folders, bool byte_level)
    : folders_{std::move(folders)}, settings_(read(config_name)) {
  if (!settings_.contains("added_tokens_decoder")) {
    const std::filesystem::path path = path_of("special_tokens_map.json");
    const Json roles = read("special_tokens_map.json");
    naming_file(path, [&] { read_special_tokens(roles); });  // Once merged, a fault would be blamed on the other file.
    settings_.update(roles);
  }
  class_settings_ = read_class_settings(settings_, path_of(config_name), folders_.model);
  naming_file(path_of(config_name), [&] {
    class_ = choose_class(class_settings_, byte_level);
    const Json defaults = default_special_tokens(class_);
    for (const auto& [role, token] : defaults.items()) settings_.emplace(role, token);
    splits_special_tokens_ = field_or(settings_, "split_special_tokens", false);
    const char* key = "clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output";
    if (field_or(settings_, key, false)) fail(ErrorCode::unsupported, "{} is not supported", key);
  });
}

Json TokenizerConfig::read(std::string_view name) const {
  Json settings = folders_.beneath.object_or_empty(name);
  if (folders_.own.path() != folders_.beneath.path()) settings.update(folders_.own.object_or_empty(name));
  return settings;
}

std::filesystem::path TokenizerConfig::path_of(std::string_view name) const {
  return (folders_.own.has(name) ? folders_.own : folders_.beneath).origin(name);
}

void TokenizerConfig::overrule(TokenizerFile& file) const {
  Json& steps = file.settings;
  replace_steps(steps, class_, class_settings_, [&](std::string_view role) -> Json {
    const std::string spelling = spelling_of(role);
    for (std::size_t i = 0; i < file.ids.size(); ++i) {
      if (file.spellings[i] == spelling) return {spelling, static_cast<unsigned>(file.ids[i])};
    }
    return {spelling, nullptr};
  });
  // A class with its own steps takes the added tokens from one file only.
  if (class_ != TokenizerClass::generic && settings_.contains("added_tokens_decoder")) steps.erase("added_tokens");
  constexpr std::size_t largest_unfixed_vocabulary = 100'000;
  if (class_settings_.fix_mistral_regex && file.ids.size() > largest_unfixed_vocabulary) fix_mistral_pattern(steps);
}

void TokenizerConfig::add_tokens(AddedTokens& tokens, const Vocabulary& vocabulary) const {
  const auto add_numbered = [&](const std::map<TokenId, AddedToken>& numbered) {
    for (const auto& [id, token] : numbered) tokens.add(token, id, vocabulary);
  };
  const auto special_tokens = naming_file(path_of(config_name), [&] { return read_special_tokens(settings_); });

  if (settings_.contains("added_tokens_decoder")) {
    naming_file(path_of(config_name), [&] { add_numbered(read_tokens_by_id(settings_.at("added_tokens_decoder"))); });
  } else {
    const std::filesystem::path path = path_of("added_tokens.json");
    const Json ids = read("added_tokens.json");
    naming_file(path, [&] { add_numbered(read_ids_by_token(ids, tokens, special_tokens)); });
  }
  naming_file(path_of(config_name), [&] {
    for (const AddedToken& token : special_tokens) {
      if (class_ == TokenizerClass::qwen2) {
        tokens.add({.content = token.content, .special = true}, std::nullopt, vocabulary);  // It clears their flags.
      } else if (!tokens.by_content().contains(token.content)) {
        tokens.add(token, std::nullopt, vocabulary);
      }
    }
    if (class_ == TokenizerClass::generic) return;
    for (const AddedToken& token : read_special_tokens(settings_, true)) tokens.make_special(token.content);
  });
}

std::string TokenizerConfig::spelling_of(std::string_view role) const {
  const Json& own = optional_field(settings_, role);
  const Json& token = own.is_null() ? optional_field(optional_field(settings_, "extra_special_tokens"), role) : own;
  const Json& content = token.is_object() ? optional_field(token, "content") : token;
  return content.is_string() ? content.get<std::string>() : "";
}

// Which of the two files wins is up to the Python class.
bool TokenizerConfig::adds_prefix_space(bool in_tokenizer_file) const {
  const std::string& name = class_settings_.class_name;
  const bool in_config = class_settings_.add_prefix_space.value_or(in_tokenizer_file);
  if (in_config == in_tokenizer_file || name == "GPT2Tokenizer") return in_config;
  if (name == "PreTrainedTokenizer" || name == "TokenizersBackend" || name == "LlamaTokenizer")
    return in_tokenizer_file;
  fail(ErrorCode::unsupported, "another add_prefix_space in {} is not supported for the tokenizer_class '{}'",
       config_name, name);
}

}  // namespace ingot::text
