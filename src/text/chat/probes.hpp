#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "text/chat/call_format.hpp"
#include "text/chat/renderer.hpp"

namespace ingot::chat {

/// The form of an assistant's message with calls and no words.
struct CallForm {
  bool has_null_content = false;
  bool has_text_arguments = false;
  bool has_long_ids = false;
};

/// Learns what a template expects by rendering small conversations.
class Probes {
 public:
  /// Both must outlive it. It renders with no option but the variables.
  Probes(const Renderer& renderer, const ChatTemplateOptions& options) : renderer_{&renderer}, options_{&options} {}

  /// Null if it is none that Ingot knows.
  const CallFormat* call_format() const;

  /// The form nearest to `wanted` whose calls the template writes, if it writes any.
  std::optional<CallForm> call_form(CallForm wanted) const;

  /// Whether it has the tools as a text in the system message, and not as a variable.
  bool takes_tools_in_message() const;

  /// What the template appends to a conversation to have the assistant go on.
  std::string generation_prompt() const;

  /// Whether it takes the words beside a call for the answer to the call's result, and so ends the turn there.
  bool puts_words_after_results() const;

  bool takes_parts() const;
  bool takes_roles(std::initializer_list<const char*> roles) const;
  bool takes_user_after_tool() const;
  bool takes_tool_without_description() const;
  bool mentions(std::string_view word) const { return renderer_->mentions(word); }

  const std::string& tools() const { return options_->tools; }

  /// Whether the options give this variable as false.
  bool turns_off(std::string_view variable) const;

 private:
  std::string round_trip(CallForm form, bool goes_on = false, std::string words = {}) const;
  std::string render(std::span<const Message> messages, std::string tools = {}) const;

  const Renderer* renderer_;
  const ChatTemplateOptions* options_;
};

}  // namespace ingot::chat
