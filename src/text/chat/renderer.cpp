#include "text/chat/renderer.hpp"

#include <utility>

#include "base/access.hpp"
#include "base/fail.hpp"
#include "text/chat/continuation.hpp"
#include "text/chat/evaluator.hpp"
#include "text/tokenizer_state.hpp"

namespace ingot::chat {

Renderer::Renderer(ChatTemplate chat_template, const Tokenizer* tokenizer)
    : template_{std::move(chat_template)}, special_tokens_{detail::Access::state(template_)->templates.special_tokens} {
  if (!tokenizer) return;
  const auto& named = detail::Access::state(*tokenizer)->named_tokens;
  special_tokens_.insert(named.begin(), named.end());
}

Text Renderer::render(std::span<const Message> messages, const ChatTemplateOptions& options) const {
  Messages values;
  for (const Message& message : messages) values.push(message);
  Text text = render(values, options);
  require_tools_in(text, values, options);
  return text;
}

Text Renderer::render(const Messages& messages, const ChatTemplateOptions& options, LoopMemory* memory) const {
  if (options.continue_final_message.value_or(false)) {
    ChatTemplateOptions whole = options;
    whole.continue_final_message = whole.add_generation_prompt = false;
    return up_to_end_mark(render(with_end_mark(messages), whole));
  }
  const LoopMemory earlier = memory ? std::exchange(*memory, {}) : LoopMemory{};
  const Templates& templates = detail::Access::state(template_)->templates;
  const auto& syntax = templates.tool_use && !options.tools.empty() ? templates.tool_use : templates.standard;
  if (!syntax) fail(ErrorCode::invalid_argument, "none of the model's chat templates is named \"default\"");
  const std::size_t tools = options.tools.size() / 256;  // An estimate, since reading them is paid from the budget.
  const Budget budget{messages.bytes() + options.tools.size() + options.variables.size(),
                      messages.values().size() + tools};
  Dict variables;
  for (const auto& [name, spelling] : special_tokens_) variables.set(name, Value::string(spelling));
  add_inputs(variables, messages, options);
  return evaluate(*syntax, variables, earlier, memory);
}

std::optional<std::string> Renderer::try_to_render(const Messages& messages, const ChatTemplateOptions& options) const {
  try {
    return std::string{render(messages, options).view()};
  } catch (const Error& /*refusal*/) {
    return std::nullopt;
  }
}

bool Renderer::mentions(std::string_view word) const {
  const auto is_in = [word](const std::optional<Syntax>& syntax) {
    return syntax && syntax->source.find(word) != std::string::npos;
  };
  const Templates& templates = detail::Access::state(template_)->templates;
  return is_in(templates.standard) || is_in(templates.tool_use);
}

void Renderer::require_tools_in(const Text& text, const Messages& messages, ChatTemplateOptions options) const {
  if (options.tools.find('{') == std::string::npos) return;
  options.tools.clear();
  if (try_to_render(messages, options) != text.view()) return;
  fail(ErrorCode::unsupported, "the chat template leaves out \"tools\", so the model would not see them");
}

}  // namespace ingot::chat
