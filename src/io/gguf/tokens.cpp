// The roles of a file's tokens, and the settings that name them.
#include "io/gguf/tokens.hpp"

#include <algorithm>
#include <array>

#include "io/gguf/model.hpp"

namespace ingot::gguf {
namespace {

/// A file names one end token where a model has several, so llama.cpp knows the others by their spelling.
constexpr auto end_spellings = std::to_array<std::string_view>(
    {"</s>", "<end_of_turn>", "<eos>", "<turn|>", "<|call|>", "<|end_of_text|>", "<|endoftext|>", "<|end|>",
     "<|eom_id|>", "<|eot_id|>", "<|im_end|>", "<|return|>", "<|tool_response>", "<｜end▁of▁sentence｜>"});

/// "</s>" is an ordinary word to several models.
bool marks_a_turn(std::string_view spelling) {
  return spelling == "<start_of_turn>" || (spelling != "</s>" && std::ranges::count(end_spellings, spelling) > 0);
}

struct UsualToken {
  std::string_view model;
  std::string_view role;
  std::int64_t id;
};

constexpr auto usual_tokens = std::to_array<UsualToken>({{"llama", "unknown", 0},
                                                         {"llama", "bos", 1},
                                                         {"llama", "eos", 2},
                                                         {"bert", "unknown", 100},
                                                         {"bert", "bos", 101},
                                                         {"bert", "seperator", 102},
                                                         {"t5", "eos", 1},
                                                         {"t5", "unknown", 2}});

}  // namespace

Tokens::Tokens(const File& file)
    : keys{file, "tokenizer.ggml"}, model{keys.text("model")}, spellings{keys.texts("tokens")} {
  types.reserve(spellings.size());
  for (const double type : keys.numbers("token_type", spellings.size(), 1)) {
    types.push_back(type >= 0 && type <= static_cast<double>(TokenType::byte) ? static_cast<TokenType>(type)
                                                                              : TokenType::undefined);
  }
  for (std::size_t id = 0; id < types.size(); ++id) {  // Some exporters leave these without their type.
    if (spellings[id].starts_with('<') && marks_a_turn(spellings[id])) types[id] = TokenType::control;
  }
}

std::optional<std::int64_t> Tokens::of_role(std::string_view role) const {
  const std::string key = fmt::format("{}_token_id", role);
  const auto* usual =
      std::ranges::find_if(usual_tokens, [&](const UsualToken& own) { return own.model == model && own.role == role; });
  std::int64_t id = usual == usual_tokens.end() ? -1 : usual->id;
  if (const io::Json own = keys.value(key); own.is_number_integer()) id = own;
  // Some files say that they have none by an id past the vocabulary.
  return id >= 0 && id < std::ssize(spellings) && !spellings[id].empty() ? std::optional{id} : std::nullopt;
}

bool Tokens::is_added(std::size_t id) const {
  return types[id] == TokenType::control || types[id] == TokenType::user_defined || types[id] == TokenType::unknown;
}

// Converters call some markers of turns and calls user-defined, so that llama.cpp prints them.
bool Tokens::is_special(std::size_t id) const {
  const std::string_view spelling = spellings[id];
  if (types[id] != TokenType::user_defined) return is_added(id);
  return spelling.starts_with("<|") || spelling.ends_with("|>");
}

std::vector<std::int64_t> Tokens::end_tokens() const {
  std::vector<std::int64_t> ids;
  for (const char* role : {"eos", "eot", "eom"}) {
    if (const auto id = of_role(role); id && std::ranges::count(ids, *id) == 0) ids.push_back(*id);
  }
  const bool is_harmony = std::ranges::count(spellings, "<|return|>") > 0;  // Where <|end|> ends only a message.
  for (std::size_t id = 0; id < spellings.size(); ++id) {
    if (!is_special(id) || std::ranges::count(end_spellings, spellings[id]) == 0) continue;
    if ((!is_harmony || spellings[id] != "<|end|>") && std::ranges::count(ids, id) == 0)
      ids.push_back(static_cast<std::int64_t>(id));
  }
  return ids;
}

io::Json tokenizer_config_of(const File& file) {
  const Tokens tokens{file};
  io::Json config{{"tokenizer_class", "TokenizersBackend"}, {"converted_from", "gguf"}};
  for (const auto& [role, name] :
       {std::pair{"bos", "bos_token"}, {"eos", "eos_token"}, {"unknown", "unk_token"}, {"padding", "pad_token"}}) {
    const auto id = tokens.of_role(role);
    if (id && tokens.is_added(*id)) config[name] = tokens.spellings[*id];  // Naming any other would add it.
  }
  const Keys keys{file, "tokenizer"};
  if (keys.has("chat_template")) config["chat_template"]["default"] = keys.text("chat_template");
  if (keys.has("chat_template.tool_use")) config["chat_template"]["tool_use"] = keys.text("chat_template.tool_use");
  return config;
}

io::Json generation_config_of(const File& file) {
  const Tokens tokens{file};
  io::Json config{{"eos_token_id", tokens.end_tokens()}};
  if (const auto start = tokens.of_role("bos")) config["bos_token_id"] = *start;
  if (tokens.keys.has("suppress_tokens")) config["suppress_tokens"] = tokens.keys.value("suppress_tokens");
  const Keys sampling{file, "general.sampling"};
  for (const auto& [key, name] :
       {std::pair{"temp", "temperature"}, {"top_k", "top_k"}, {"top_p", "top_p"}, {"min_p", "min_p"}}) {
    if (sampling.has(key)) config.update({{name, sampling.value(key)}, {"do_sample", sampling.number("temp", 1) > 0}});
  }
  if (sampling.has("penalty_repeat")) config["repetition_penalty"] = sampling.value("penalty_repeat");
  return config;
}

}  // namespace ingot::gguf
