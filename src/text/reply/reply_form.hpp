#pragma once

#include <ingot/generation.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "text/chat/probes.hpp"
#include "text/reply/tools.hpp"

// A reply is reasoning, then text, then calls, and any of them may be missing. One description gives both the grammar
// that holds a model to that form and the parser that takes it apart, so the parser meets no malformed call.
namespace ingot::reply {

inline constexpr std::string_view blank_characters = " \t\r\n";

/// How a family of models marks its reasoning.
struct ReasoningFormat {
  std::string_view opening;
  std::string_view closing;
  std::string_view gap;                     ///< Between that and the text.
  std::vector<std::string_view> markers{};  ///< Those that a tokenizer may have as special tokens.

  /// If these are set, each part of a reply is a message with a header, and the closing leads from one to the next.
  std::string_view answer_header{};
  std::string_view preamble_header{};  ///< Of a text that calls follow.
  std::string_view end_of_call{};
};

/// What a chat template and a prompt say about the reply. As it is made, it stands for a text with no template.
struct Setting {
  /// `prompt` follows from the others, and `begun` is the text of a message that the reply continues.
  static Setting of(const chat::Probes& probes, const Tokenizer& tokenizer, std::string tools,
                    std::span<const TokenId> prompt, std::string_view begun);

  const ReasoningFormat* reasoning = nullptr;  ///< Null if the model has none, or is past it.
  bool is_reasoning = false;                   ///< Whether the prompt has opened it.
  /// Whether the template knows reasoning, and has it on. If not, a grammar does not offer it, since a model that never
  /// learnt it would take that way out when its own words are masked.
  bool invites_reasoning = false;
  const chat::CallFormat* calls = nullptr;  ///< Null if there are no tools, or their format is unknown.
  std::string tools;
  std::string begun_text;
};

/// The replies that a request allows.
struct Form {
  /// Throws Error for tools or options that cannot be followed.
  Form(const Setting& setting, const GenerateOptions& options);

  /// The special tokens among the markers.
  std::vector<TokenId> marker_tokens(const Tokenizer& tokenizer) const;

  bool has_free_text() const { return !text && !needs_call; }

  const ReasoningFormat* reasoning;
  const ReasoningFormat* headers;  ///< Null unless the parts have headers, which they have even with no reasoning.
  bool is_reasoning;
  std::optional<Grammar> text;
  const chat::CallFormat* calls;
  std::vector<std::string> openings;  ///< Of the calls, even if none is allowed.
  std::vector<Tool> tools;            ///< Those that may be called.
  bool needs_call;
  bool has_one_call;
  std::string begun_text;         ///< What the grammars have to count as written.
  std::vector<Grammar> grammars;  ///< A reply obeys all of them.

 private:
  void choose_tools(const Setting& setting, const GenerateOptions& options);
};

std::vector<Grammar> grammars_of(const Form& form);

}  // namespace ingot::reply
