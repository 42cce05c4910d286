#include "text/chat/template_files.hpp"

#include <array>
#include <ingot/text_file.hpp>

#include "io/model_source.hpp"
#include "text/chat/parser.hpp"
#include "text/json_fields.hpp"

namespace ingot::chat {
namespace {

using io::Json;
using text::optional_field;

struct ClassToken {
  std::string_view class_prefix;
  const char* name;
  const char* spelling;
};

// What the Python classes assume where the files say nothing.
constexpr auto class_tokens = std::to_array<ClassToken>({
    {"GPT2Tokenizer", "bos_token", "<|endoftext|>"},
    {"GPT2Tokenizer", "eos_token", "<|endoftext|>"},
    {"Qwen2Tokenizer", "eos_token", "<|endoftext|>"},
    {"LlamaTokenizer", "bos_token", "<s>"},
    {"LlamaTokenizer", "eos_token", "</s>"},
    {"GemmaTokenizer", "bos_token", "<bos>"},
    {"GemmaTokenizer", "eos_token", "<eos>"},
});

std::optional<Syntax> read_template_file(const std::filesystem::path& path) {
  if (!io::is_listed(path)) return std::nullopt;
  const io::InputFile regular_file{path};  // A pipe in a model's folder must not be waited for.
  const std::string source = TextReader{path}.read_rest(max_source_bytes);
  if (source.empty()) fail(ErrorCode::bad_file, "{}: the file is empty", path.string());
  return parse(source, path.string());
}

// One text, a list of {"name", "template"}, or an object of texts by name.
void read_inline_templates(const Json& entry, const std::filesystem::path& path, Templates& templates) {
  const auto add = [&](const Json& name, const Json& source) {
    if (!name.is_string() || !source.is_string())
      fail(ErrorCode::bad_file, "{}: \"chat_template\" is neither text nor a list of named templates", path.string());
    const auto& label = name.get_ref<const std::string&>();
    if (label != "default" && label != "tool_use") return;
    (label == "default" ? templates.standard : templates.tool_use) =
        parse(source.get_ref<const std::string&>(), fmt::format("{}: the {} chat template", path.string(), label));
  };
  if (entry.is_array()) {
    for (const Json& named : entry) add(optional_field(named, "name"), optional_field(named, "template"));
  } else if (entry.is_object()) {
    for (const auto& [name, source] : entry.items()) add(name, source);
  } else {
    add("default", entry);
  }
}

// The tokenizer's own comes first. The others are those of the processor of a model that also reads images.
std::optional<std::string_view> first_with_template(const io::ModelSource& source) {
  for (const char* name : {"tokenizer_config.json", "chat_template.json", "processor_config.json"}) {
    const Json settings = source.object_or_empty(name);
    const Json& entry = optional_field(settings, "chat_template");
    if (!(entry.is_string() ? entry.get_ref<const std::string&>().empty() : entry.empty())) return name;
  }
  return std::nullopt;
}

// A token is text or an object with "content"; null takes it away.
void read_token_variables(const Json& settings, bool any_name, std::map<std::string, std::string>& tokens) {
  if (!settings.is_object()) return;
  for (const auto& [name, token] : settings.items()) {
    if (!any_name && !name.ends_with("_token")) continue;
    const Json& content = token.is_object() ? optional_field(token, "content") : token;
    if (content.is_string()) tokens[name] = content.get_ref<const std::string&>();
    if (content.is_null()) tokens.erase(name);
  }
  if (!any_name) read_token_variables(optional_field(settings, "extra_special_tokens"), true, tokens);
}

std::map<std::string, std::string> read_token_variables(const io::ModelSource& source) {
  const Json config = source.object_or_empty("tokenizer_config.json");
  std::map<std::string, std::string> tokens;
  const Json& class_name = optional_field(config, "tokenizer_class");
  for (const ClassToken& token : class_tokens) {
    if (class_name.is_string() && class_name.get_ref<const std::string&>().starts_with(token.class_prefix))
      tokens[token.name] = token.spelling;
  }
  read_token_variables(config, false, tokens);
  if (!config.contains("added_tokens_decoder"))  // Which marks a config that has taken over from the older file.
    read_token_variables(source.object_or_empty("special_tokens_map.json"), false, tokens);
  return tokens;
}

}  // namespace

std::optional<Templates> read_templates(const std::filesystem::path& folder) {
  const io::ModelSource source{folder};
  if (std::error_code ignored; !source.is_gguf() && !std::filesystem::is_directory(folder, ignored))
    fail(ErrorCode::bad_file, "{}: no such folder", folder.string());
  Templates templates{.standard = read_template_file(folder / "additional_chat_templates/default.jinja"),
                      .tool_use = read_template_file(folder / "additional_chat_templates/tool_use.jinja")};
  if (!templates.standard) templates.standard = read_template_file(folder / "chat_template.jinja");
  if (!templates.standard && !templates.tool_use) {
    const auto file = first_with_template(source);
    if (!file) return std::nullopt;
    read_inline_templates(source.object(*file).at("chat_template"), source.origin(*file), templates);
  }
  templates.special_tokens = read_token_variables(source);
  return templates;
}

}  // namespace ingot::chat
