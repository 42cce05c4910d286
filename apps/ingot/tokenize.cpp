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
    arguments.option("--file FILE", file_, "A UTF-8 file, or - for standard input");
    arguments.option("--messages FILE", messages_, "JSON with messages, and perhaps tools, for the chat template");
    arguments.flag("--exact", exact_, exact_help);
  }

  void run() override {
    if (file_.has_value() == messages_.has_value()) throw UsageError{"tokenize needs --file or --messages, not both"};
    model_.load_options();
    const Tokenizer tokenizer = model_.tokenizer();
    std::vector<TokenId> ids;
    if (file_) ids = tokenizer.encode(read_text(*file_, exact_));
    if (messages_) {
      Conversation conversation = read_conversation(*messages_);
      conversation.options.parse_special_tokens = true;
      ids = model_.require_chat_template("--file tokenizes a plain text")
                .encode(tokenizer, conversation.messages, conversation.options);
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
