#include <cstdint>
#include <cstdlib>
#include <ingot/chat_template.hpp>
#include <ingot/error.hpp>

#include "io/utf8.hpp"
#include "text/chat/adaptation.hpp"

namespace {

constexpr std::string_view usual_conversation = R"({"messages": [
    {"role": "system", "content": " é\n"}, {"role": "user", "content": [{"type": "text", "text": "鉄"}]},
    {"role": "assistant", "content": "<think>a</think>b", "tool_calls": [
      {"id": "1", "function": {"name": "f", "arguments": {"x": [1, 2.5, null]}}}]}],
  "tools": [{"function": {"name": "f", "parameters": {"properties": {"x": {"type": "number"}}}}}],
  "chat_template_kwargs": {"bos_token": "<s>", "eos_token": "</s>"}})";

}  // namespace

// A template, then perhaps a NUL and a conversation, which is adapted if the input's size is even.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using namespace ingot;
  static const Conversation usual = Conversation::parse(usual_conversation);
  const std::string_view input{reinterpret_cast<const char*>(bytes), size};
  const std::size_t end = input.find('\0');
  try {
    const ChatTemplate chat{input.substr(0, end)};
    Conversation conversation = end == std::string_view::npos ? usual : Conversation::parse(input.substr(end + 1));
    if (size % 2 == 0) {
      const chat::Renderer renderer{chat};
      conversation.options.tools = chat::adapt_tools(conversation.options.tools, {renderer, conversation.options});
      if (auto adapted = chat::adapt_messages(conversation.messages, {renderer, conversation.options}))
        conversation.messages = *std::move(adapted);
    }
    if (find_invalid_utf8(chat.render(conversation.messages, conversation.options)) != std::string_view::npos)
      std::abort();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the one way to refuse input
  }
  return 0;
}
