#pragma once

#include <ingot/chat_template.hpp>
#include <ingot/generation.hpp>
#include <optional>
#include <string>

#include "arguments.hpp"
#include "terminal.hpp"

namespace ingot::cli {

/// The members of a result that `run`, `chat` and `batch` print. Each number reads back as the same float.
Json to_json(const Generation& result);

/// The options that `run` and `chat` share.
class GenerationArguments {
 public:
  void declare(Arguments& arguments);

  /// Only those that `options` gives.
  void declare_options(Arguments& arguments);

  GenerateOptions options() const;

  /// Whether an option was given that only a chat template can follow.
  bool needs_template() const { return system_ || messages_ || variables_; }
  const std::optional<std::string>& messages_file() const { return messages_; }

  /// What precedes the user's first words.
  Conversation start() const;

  /// Prints the result as JSON; or ends the text that was streamed, and says why unless the model or the user ended it.
  void finish(const Generation& result, const Tokenizer& tokenizer, bool json) const;

 private:
  GenerateOptions options_;
  std::optional<std::string> system_;
  std::optional<std::string> messages_;
  std::optional<std::string> variables_;
  bool no_model_settings_ = false;
};

}  // namespace ingot::cli
