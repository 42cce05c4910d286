#include <ingot/chat_template.hpp>

#include "text/chat/adaptation.hpp"
#include "text/chat/parser.hpp"
#include "text/chat/renderer.hpp"

namespace ingot {

std::optional<ChatTemplate> ChatTemplate::load(const std::filesystem::path& folder) {
  std::optional<chat::Templates> templates = chat::read_templates(folder);
  if (!templates) return std::nullopt;
  return ChatTemplate{std::make_shared<const State>(State{*std::move(templates)})};
}

ChatTemplate::ChatTemplate(std::string_view source)
    : state_{std::make_shared<const State>(State{{.standard = chat::parse(source, "the chat template")}})} {}

std::string ChatTemplate::render(std::span<const Message> messages, const ChatTemplateOptions& options) const {
  return std::string{chat::Renderer{*this}.render(messages, options).view()};
}

std::vector<TokenId> ChatTemplate::encode(const Tokenizer& tokenizer, std::span<const Message> messages,
                                          const ChatTemplateOptions& options) const {
  const chat::Text text = chat::Renderer{*this, &tokenizer}.render(messages, options);
  EncodeOptions encoding{.add_special_tokens = false, .context = options.context};
  if (!options.parse_special_tokens) encoding.plain = text.user_ranges();
  return tokenizer.encode(text.view(), encoding);
}

Conversation ChatTemplate::adapt(const Tokenizer& tokenizer, Conversation conversation) const {
  const chat::Renderer renderer{*this, &tokenizer};
  if (auto adapted = chat::adapt_messages(conversation.messages, {renderer, conversation.options}))
    conversation.messages = *std::move(adapted);
  conversation.options.tools = chat::adapt_tools(conversation.options.tools, {renderer, conversation.options});
  return conversation;
}

}  // namespace ingot
