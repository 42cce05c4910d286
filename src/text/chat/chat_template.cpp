#include <ingot/chat_template.hpp>

#include "runtime/fail.hpp"
#include "text/chat/evaluator.hpp"
#include "text/chat/inputs.hpp"
#include "text/chat/parser.hpp"
#include "text/chat/template_files.hpp"

namespace ingot {

struct ChatTemplate::State {
  chat::Templates templates;

  chat::Text render(std::span<const Message> messages, const ChatTemplateOptions& options) const {
    const auto& syntax = templates.tool_use && !options.tools.empty() ? templates.tool_use : templates.standard;
    if (!syntax) fail(ErrorCode::invalid_argument, "none of the model's chat templates is named \"default\"");
    const std::size_t tools = options.tools.size() / 256;  // An estimate, since reading them is paid from the budget.
    const chat::Budget budget{chat::count_input_bytes(messages, options), messages.size() + tools};
    chat::Dict variables;
    for (const auto& [name, spelling] : templates.special_tokens) variables.set(name, chat::Value::string(spelling));
    chat::add_inputs(variables, messages, options);
    return chat::evaluate(*syntax, variables);
  }
};

std::optional<ChatTemplate> ChatTemplate::load(const std::filesystem::path& folder) {
  std::optional<chat::Templates> templates = chat::read_templates(folder);
  if (!templates) return std::nullopt;
  return ChatTemplate{std::make_shared<const State>(State{*std::move(templates)})};
}

ChatTemplate::ChatTemplate(std::string_view source)
    : state_{std::make_shared<const State>(State{{.standard = chat::parse(source, "the chat template")}})} {}

std::string ChatTemplate::render(std::span<const Message> messages, const ChatTemplateOptions& options) const {
  return std::string{state_->render(messages, options).view()};
}

std::vector<TokenId> ChatTemplate::encode(const Tokenizer& tokenizer, std::span<const Message> messages,
                                          const ChatTemplateOptions& options) const {
  const chat::Text text = state_->render(messages, options);
  EncodeOptions encoding{.add_special_tokens = false};
  if (!options.parse_special_tokens) encoding.plain = text.user_ranges();
  return tokenizer.encode(text.view(), encoding);
}

}  // namespace ingot
