#include "text/chat/prompt_writer.hpp"

#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "text/chat/adaptation.hpp"
#include "text/chat/omissions.hpp"

namespace ingot::chat {
namespace {

constexpr std::string_view blanks = " \t\r\n";

}  // namespace

PromptWriter::PromptWriter(ChatTemplate chat_template, Tokenizer tokenizer, std::int64_t context)
    : renderer_{std::move(chat_template), &tokenizer},
      tokenizer_{tokenizer},
      context_{context},
      encoder_{std::move(tokenizer)} {}

const std::vector<TokenId>& PromptWriter::tokens(std::span<const Message> messages, ChatTemplateOptions options) {
  options.add_generation_prompt = true;
  return write(messages, std::move(options));
}

const std::vector<TokenId>& PromptWriter::transcript(std::span<const Message> messages, ChatTemplateOptions options) {
  options.add_generation_prompt = false;
  return write(messages, std::move(options));
}

const std::vector<TokenId>& PromptWriter::write(std::span<const Message> messages, ChatTemplateOptions options) {
  options.tools = adapt_tools(options.tools, {renderer_, options});
  const std::optional<std::vector<Message>> adapted = adapt_messages(messages, {renderer_, options});
  if (adapted) messages = *adapted;
  if (tokens_ && options == options_ && std::ranges::equal(messages, messages_)) return *tokens_;
  tokens_ = nullptr;
  update(messages);

  const Text text = renderer_.render(values_, options, &loops_);
  if (options != options_ && !probes().takes_tools_in_message()) renderer_.require_tools_in(text, values_, options);
  options_ = options;
  options.continue_final_message = false;
  for (; checked_ < messages.size(); ++checked_) require_written(checked_, options);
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

// Templates go by roles and forms, so one message speaks for all that are like it. It is tried at the end of the
// conversation, and a system message before the next, since templates are free to shorten what is old.
void PromptWriter::require_written(std::size_t index, const ChatTemplateOptions& options) {
  constexpr std::size_t most_forms = 64;
  const std::string& role = messages_[index].role;
  const std::vector<Omission> omissions = omissions_from(values_.values()[index], index + 1);
  std::string form = fmt::format("{}\n{}", index == 0 ? "" : messages_[index - 1].role, role);
  for (const Omission& omission : omissions) form.append("\n").append(omission.what);
  if (omissions.empty() || written_forms_.contains(form) || written_forms_.size() == most_forms) return;

  Messages start = values_;
  start.truncate(std::min(messages_.size(), index + (role == "system" ? 2 : 1)));
  const std::optional<std::string> whole = renderer_.try_to_render(start, options);
  for (const Omission& omission : omissions) {
    start.replace(index, omission.rest);
    if (!whole || renderer_.try_to_render(start, options) != whole) continue;
    fail(ErrorCode::unsupported, "the chat template leaves out {} of message {}, whose role is \"{:.100}\"",
         omission.what, index + 1, role);
  }
  written_forms_.insert(std::move(form));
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
