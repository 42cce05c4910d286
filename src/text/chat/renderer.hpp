#pragma once

#include <ingot/chat_template.hpp>
#include <map>
#include <optional>
#include <string>

#include "text/chat/inputs.hpp"
#include "text/chat/loop_memory.hpp"
#include "text/chat/template_files.hpp"

namespace ingot {

struct ChatTemplate::State {
  chat::Templates templates;
};

namespace chat {

/// A template with the spellings of its special tokens.
class Renderer {
 public:
  /// The tokenizer gives `bos_token` and `eos_token` where the template's folder does not, as an adapter's may not.
  explicit Renderer(ChatTemplate chat_template, const Tokenizer* tokenizer = nullptr);

  /// As ChatTemplate::render.
  Text render(std::span<const Message> messages, const ChatTemplateOptions& options) const;

  /// The same, without the check of the tools. It uses, and then renews, what `memory` has of the rendering before.
  Text render(const Messages& messages, const ChatTemplateOptions& options, LoopMemory* memory = nullptr) const;

  /// Nothing if the template refuses or fails.
  std::optional<std::string> try_to_render(const Messages& messages, const ChatTemplateOptions& options) const;

  /// Throws Error (unsupported) if the template made `text` without the tools.
  void require_tools_in(const Text& text, const Messages& messages, ChatTemplateOptions options) const;

  /// Whether the word is anywhere in the template's source.
  bool mentions(std::string_view word) const;

 private:
  ChatTemplate template_;
  std::map<std::string, std::string> special_tokens_;
};

}  // namespace chat
}  // namespace ingot
