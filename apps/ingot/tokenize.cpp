#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "model_arguments.hpp"
#include "terminal.hpp"
#include "text_file.hpp"

namespace ingot::cli {
namespace {

class Tokenize final : public Command {
 public:
  Tokenize() : Command{"tokenize", "Print the token ids of a text or a conversation"} {}

  void declare(Arguments& arguments) override {
    model_.declare(arguments);
    arguments.option("--file TEXT", file_, "A UTF-8 file");
    arguments.option("--messages JSON", messages_, "A file with messages, and perhaps tools, for the chat template");
    arguments.flag("--exact", exact_, exact_help);
  }

  void run() override {
    if (file_.has_value() == messages_.has_value()) throw UsageError{"tokenize needs --file or --messages, not both"};
    model_.load_options();
    const Tokenizer tokenizer = model_.tokenizer();
    std::vector<TokenId> ids;
    if (file_) ids = tokenize_file(tokenizer, *file_, exact_);
    if (messages_) {
      auto [messages, options] = read_conversation(*messages_);
      options.parse_special_tokens = true;
      ids = model_.require_chat_template("--file tokenizes a plain text").encode(tokenizer, messages, options);
    }
    model_.json() ? print_json({{"ids", ids}}) : print(fmt::format("{}\n", fmt::join(ids, ",")));
  }

 private:
  ModelArguments model_;
  std::optional<std::string> file_;
  std::optional<std::string> messages_;
  bool exact_ = false;
};

}  // namespace

std::unique_ptr<Command> tokenize_command() { return std::make_unique<Tokenize>(); }

}  // namespace ingot::cli
