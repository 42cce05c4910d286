#pragma once

#include <ingot/chat.hpp>
#include <ingot/engine.hpp>
#include <regex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "models/dictation.hpp"
#include "support/errors.hpp"
#include "support/models.hpp"

namespace ingot::test {

inline constexpr auto forge_tools = R"([
  {"type": "function", "function": {"name": "order", "parameters": {"type": "object", "required": ["zip", "bars"],
    "properties": {"zip": {"type": "string", "maxLength": 40}, "bars": {"type": "integer", "minimum": 1, "maximum": 99},
      "metal": {"enum": ["tin", "iron"]}, "note": {"type": ["string", "null"], "maxLength": 5}}}}},
  {"type": "web_search"},
  {"type": "function", "function": {"name": "order.status"}}])";

/// A tiny model with a template of tests/data/chat/call_formats, whose markers are special tokens as in real models.
class ScriptedModel {
 public:
  explicit ScriptedModel(const std::string& format) : model{load(format)}, engine{model, {.parallel = 4}} {
    EXPECT_TRUE(model.tokenizer().is_special(encode("[TOOL_CALLS]").at(0)));
  }

  /// Options under which the model writes this text and ends its turn, wherever its grammar allows.
  GenerateOptions writing(const std::string& text, GenerateOptions options = {}, bool by_character = false) const {
    std::vector<TokenId> tokens;
    for (std::size_t i = 0; by_character && i < text.size(); ++i) tokens.push_back(encode(text.substr(i, 1)).at(0));
    if (!by_character) tokens = encode(text);
    tokens.push_back(encode("<|im_end|>").at(0));
    const GenerateOptions dictation = dictating(tokens);
    options.on_logits = dictation.on_logits;
    if (!options.max_tokens) options.max_tokens = dictation.max_tokens;
    return options;
  }

  /// Also checks that the streamed pieces add up to the result.
  Generation answer(GenerateOptions options, ChatTemplateOptions chat = {.tools = forge_tools},
                    std::vector<Message> messages = {{"user", "Order tin."}}) {
    Reply reply =
        engine.submit({.messages = std::move(messages), .chat = std::move(chat), .generation = std::move(options)});
    Generation streamed;
    for (const Token& token : reply) {
      streamed.reasoning += token.reasoning;
      streamed.text += token.text;
      for (const ToolCallPiece& piece : token.tool_calls) {
        if (!piece.id.empty()) streamed.tool_calls.push_back({piece.id, piece.name});
        streamed.tool_calls.at(piece.index).arguments += piece.arguments;
      }
    }
    Generation result = reply.wait();
    for (std::size_t i = 0; i < streamed.tool_calls.size(); ++i)
      streamed.tool_calls[i].is_complete = result.tool_calls.at(i).is_complete;
    EXPECT_EQ(streamed.reasoning, result.reasoning);
    EXPECT_EQ(streamed.text, result.text);
    EXPECT_EQ(streamed.tool_calls, result.tool_calls);
    return result;
  }

  std::vector<TokenId> encode(const std::string& text) const { return model.tokenizer().encode(text); }

  LanguageModel model;
  Engine engine;

 private:
  static LanguageModel load(const std::string& format) {
    const ModelFolder folder{"qwen2",
                             {{"max_position_embeddings", 4096}, {"eos_token_id", nullptr}, {"vocab_size", 460}}};
    std::filesystem::remove(folder / "generation_config.json");  // Its end token is the quotation mark.
    std::filesystem::copy(data_path("chat/call_formats") / (format + ".jinja"), folder / "chat_template.jinja");
    Json added = read_json(folder / "tokenizer.json")["added_tokens"];
    std::set<std::string> markers{"[TOOL_CALLS]", "[ARGS]", "[CALL_ID]", "[/THINK]", "<|python_tag|>"};
    const std::string source = read_file(folder / "chat_template.jinja");
    const std::regex with_bar{R"(<\|(?!im_)[a-z_/"]+\|?>|<[a-z_]+\|>)"};
    markers.insert(std::sregex_token_iterator{source.begin(), source.end(), with_bar}, {});
    for (const std::string& marker : markers) {
      added.push_back({{"id", added.back()["id"].get<int>() + 1}, {"content", marker}, {"special", true}});
    }
    folder.patch("tokenizer.json", {{"added_tokens", added}});
    folder.patch("tokenizer_config.json", {{"added_tokens_decoder", nullptr}});
    return LanguageModel::load(folder.path(), {.device = Device::cpu(), .random_weights = true});
  }
};

}  // namespace ingot::test
