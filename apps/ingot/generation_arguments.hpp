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

/// Prints a reply while it is written: its text to standard output, and its reasoning to standard error.
class TokenPrinter {
 public:
  void operator()(const Token& token);

 private:
  bool is_in_reasoning_ = false;
};

/// The options that `run` and `chat` share.
class GenerationArguments {
 public:
  void declare(Arguments& arguments);

  /// Only those that `options` gives.
  void declare_options(Arguments& arguments);

  /// Reads the files that they name. Call it before `options`, and before any download.
  void read_files();

  /// The file of --json-schema or --grammar.
  const std::optional<std::string>& grammar_file() const { return schema_ ? schema_ : gbnf_; }

  GenerateOptions options() const;

  /// Whether an option was given that only a chat template can follow.
  bool needs_template() const { return system_ || messages_ || variables_; }
  const std::optional<std::string>& messages_file() const { return messages_; }

  /// What precedes the user's first words.
  Conversation start() const;

  /// Prints the result as JSON; or ends the text that was streamed, prints each call as a line of JSON, and says why
  /// the reply ends unless the model or the user ended it.
  void finish(const Generation& result, const Tokenizer& tokenizer, bool json) const;

 private:
  GenerateOptions options_;
  std::optional<std::string> system_;
  std::optional<std::string> messages_;
  std::optional<std::string> variables_;
  std::optional<std::string> schema_;
  std::optional<std::string> gbnf_;
  std::optional<std::string> regex_;
  std::vector<std::string> choices_;
  bool json_object_ = false;
  bool no_model_settings_ = false;
};

}  // namespace ingot::cli
