#pragma once

#include <ingot/chat_template.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "support/errors.hpp"
#include "support/files.hpp"

namespace ingot::test {

inline const std::vector<Message> greeting{{"user", "Hi"}};

/// Those of the tiny tokenizer.
inline const ChatTemplateOptions with_tokens{.variables = R"({"bos_token": "<s>", "eos_token": "</s>"})"};

inline std::string render(std::string_view source, const std::vector<Message>& messages = greeting,
                          const ChatTemplateOptions& options = with_tokens) {
  return ChatTemplate{source}.render(messages, options);
}

inline auto rendering(const std::string& source) {
  return [source] { render(source); };
}

inline std::string repeated(std::string_view text, int count) {
  std::string result;
  for (int i = 0; i < count; ++i) result += text;
  return result;
}

}  // namespace ingot::test
