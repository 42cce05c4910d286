#include "text/chat/prompt_writer.hpp"

#include <algorithm>
#include <array>

#include "runtime/fail.hpp"

namespace ingot::chat {
namespace {

constexpr std::string_view blanks = " \t\r\n";

/// Throws for a part such as an image, of which a template would write only a placeholder.
bool has_words(const Value& message, std::size_t number) {
  const Value* content = message.as_dict().find("content");
  if (content == nullptr) return false;
  if (content->is(Kind::string)) return content->as_bytes().find_first_not_of(blanks) != std::string_view::npos;
  if (!content->is(Kind::list)) return false;
  for (const Value& part : content->as_list()) {
    const Value* type = part.is(Kind::dict) ? part.as_dict().find("type") : nullptr;
    if (!type || !type->is(Kind::string) || type->as_bytes().ends_with("text")) continue;
    fail(ErrorCode::unsupported, "message {} has a part of the type \"{:.100}\", but only text is supported", number,
         type->as_bytes());
  }
  return content->is_true();
}

}  // namespace

PromptWriter::PromptWriter(ChatTemplate chat_template, Tokenizer tokenizer, std::int64_t context)
    : renderer_{std::move(chat_template), &tokenizer},
      tokenizer_{tokenizer},
      context_{context},
      encoder_{std::move(tokenizer)} {}

const std::vector<TokenId>& PromptWriter::tokens(std::span<const Message> messages, ChatTemplateOptions options) {
  options.add_generation_prompt = true;
  if (tokens_ && options == options_ && std::ranges::equal(messages, messages_)) return *tokens_;
  tokens_ = nullptr;
  update(messages);

  const Text text = renderer_.render(values_, options, &loops_);
  if (options != options_) renderer_.require_tools_in(text, values_, options);
  options_ = options;
  for (; checked_ < messages.size(); ++checked_) require_message_in(text, checked_, options);
  const std::vector<TextRange> none;
  tokens_ = &encoder_.encode(text.view(), options.parse_special_tokens ? none : text.user_ranges(), context_);
  return *tokens_;
}

void PromptWriter::update(std::span<const Message> messages) {
  const std::size_t same = std::ranges::mismatch(messages, messages_).in1 - messages.begin();
  checked_ = std::min(checked_, same);
  messages_.resize(same);
  values_.truncate(same);
  for (const Message& message : messages.subspan(same)) {
    values_.push(message);
    messages_.push_back(message);
  }
}

// Templates go by roles, so one rendering without the words speaks for all messages in such a place. They are free to
// drop the assistant's, which is how they forget its thinking.
void PromptWriter::require_message_in(const Text& text, std::size_t index, const ChatTemplateOptions& options) {
  constexpr std::size_t most_renderings = 64;
  const std::string& role = messages_[index].role;
  if (!has_words(values_.values()[index], index + 1) || role == "assistant") return;
  std::pair roles{role, index == 0 ? "" : messages_[index - 1].role};
  if (seen_roles_.contains(roles) || seen_roles_.size() == most_renderings) return;
  if (renderer_.gives(text, values_.without_content_of(index), options)) {
    fail(ErrorCode::unsupported, "the chat template leaves out message {}, whose role is \"{:.100}\"", index + 1, role);
  }
  seen_roles_.insert(std::move(roles));
}

std::optional<TokenId> PromptWriter::end_of_turn() const {
  const std::string answer = "Iron melts";
  const std::array<Message, 2> exchange{{{"user", "What happens in a furnace?"}, {"assistant", answer}}};
  std::string text;
  try {
    text = renderer_.render(exchange, {.add_generation_prompt = false}).view();
  } catch (const Error& /*needs_other_messages*/) {
    return std::nullopt;
  }
  const std::size_t start = text.rfind(answer);
  if (start == std::string::npos) return std::nullopt;
  for (const TokenId token : tokenizer_.encode(text.substr(start + answer.size()), {.add_special_tokens = false})) {
    if (tokenizer_.is_special(token)) return token;
    if (tokenizer_.bytes(token).find_first_not_of(blanks) != std::string_view::npos) break;
  }
  return std::nullopt;
}

}  // namespace ingot::chat
