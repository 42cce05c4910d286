#pragma once

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "arguments.hpp"

namespace ingot::cli {

class Command {
 public:
  Command(std::string name, std::string summary) : name_{std::move(name)}, summary_{std::move(summary)} {}
  virtual ~Command() = default;

  const std::string& name() const { return name_; }
  const std::string& summary() const { return summary_; }

  /// May change the words after the command's name before they are parsed.
  virtual std::vector<std::string> rewrite(const std::vector<std::string>& words) const { return words; }

  virtual void declare(Arguments& arguments) = 0;

  /// Writes the result to standard output, or throws.
  virtual void run() = 0;

 private:
  std::string name_;
  std::string summary_;
};

std::unique_ptr<Command> batch_command();
std::unique_ptr<Command> bench_command();
std::unique_ptr<Command> chat_command();
std::unique_ptr<Command> devices_command();
std::unique_ptr<Command> embed_command();
std::unique_ptr<Command> eval_command();
std::unique_ptr<Command> inspect_command();
std::unique_ptr<Command> list_command();
std::unique_ptr<Command> merge_command();
std::unique_ptr<Command> pull_command();
std::unique_ptr<Command> quantize_command();
std::unique_ptr<Command> remove_command();
std::unique_ptr<Command> rerank_command();
std::unique_ptr<Command> run_command();
std::unique_ptr<Command> selftest_command();
std::unique_ptr<Command> serve_command();
std::unique_ptr<Command> tokenize_command();
std::unique_ptr<Command> train_command();

/// The command that `words` name, with its arguments filled; null once help or the version has been printed.
/// Throws UsageError.
Command* parse(std::span<char*> words, std::span<const std::unique_ptr<Command>> commands);

}  // namespace ingot::cli
