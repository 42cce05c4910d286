#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ingot/chat.hpp>

#include "commands.hpp"
#include "generation_arguments.hpp"
#include "model_arguments.hpp"
#include "terminal.hpp"
#include "text_file.hpp"
#include "trace_file.hpp"

namespace ingot::cli {
namespace {

class Run final : public Command {
 public:
  Run() : Command{"run", "Answer a question, or continue a text"} {}

  void declare(Arguments& arguments) override {
    model_.declare(arguments);
    model_.declare_cache(arguments);
    model_.declare_draft(arguments);
    trace_.declare(arguments);
    arguments.positional("PROMPT", prompt_,
                         "The text, or - for standard input; put -- before one that starts with a dash");
    arguments.option("--file FILE", file_, "A UTF-8 file that holds the prompt or follows it, or - for standard input");
    arguments.flag("--exact", exact_, exact_help);
    arguments.flag("--raw", raw_, "Use no chat template, and read and show special tokens");
    generation_.declare(arguments);
  }

  void run() override {
    if (!prompt_ && !file_ && !generation_.messages_file()) throw UsageError{"PROMPT is required"};
    if (raw_ && generation_.needs_template()) {
      throw UsageError{"--raw skips the chat template, which --system, --messages and --variables need"};
    }
    if (prompt_ && model_.is_swapped_with(*prompt_)) {
      throw UsageError{fmt::format("the order is `ingot run MODEL PROMPT`, and \"{}\" looks like the model", *prompt_)};
    }
    const std::optional<std::string> piped = prompt_ == "-" ? prompt_ : std::nullopt;
    if (std::ranges::count(std::array{piped, file_, generation_.messages_file(), generation_.grammar_file()}, "-") >
        1) {
      throw UsageError{"standard input can hold only one of the prompt, the file, the messages and the grammar"};
    }
    trace_.around({{"PROMPT", piped},
                   {"--file", file_},
                   {"--messages", generation_.messages_file()},
                   {"the grammar", generation_.grammar_file()}},
                  [this] { work(); });
  }

 private:
  // All that can go wrong with the prompt does so before any weight is downloaded.
  void work() {
    if (prompt_ == "-") prompt_ = read_text("-", exact_);
    if (file_) prompt_ = (prompt_ ? *prompt_ + "\n\n" : "") + read_text(*file_, exact_);
    generation_.read_files();
    Conversation conversation = generation_.start();
    LoadOptions load = model_.load_options();
    if (prompt_) conversation.messages.push_back({"user", *prompt_});
    std::optional<bool>& continues = conversation.options.continue_final_message;
    continues =
        continues.value_or(true) && !conversation.messages.empty() && conversation.messages.back().role == "assistant";
    const ModelInfo info = model_.inspect(load);
    const Tokenizer& tokenizer = load.tokenizer.emplace(model_.tokenizer());
    const std::optional<ChatTemplate> chat_template = wanted_template();
    if (chat_template) conversation = chat_template->adapt(tokenizer, std::move(conversation));
    conversation.options.context = info.context;
    const std::vector<TokenId> prompt =
        chat_template
            ? chat_template->encode(tokenizer, conversation.messages, conversation.options)
            : tokenizer.encode_prompt(prompt_.value_or(""), {.parse_special_tokens = raw_, .context = info.context});
    info.require_fit(std::ssize(prompt), "the prompt");

    const LanguageModel model = model_.load(load);
    const TokenCallback show = model_.json() ? TokenCallback{} : TokenPrinter{};
    GenerateOptions options = generation_.options();
    options.keep_special_tokens = raw_;
    const Generation result = chat_template ? Chat{model, *chat_template, std::move(conversation)}.reply(options, show)
                                            : model.generate(prompt, options, show);
    generation_.finish(result, tokenizer, model_.json());
  }

  std::optional<ChatTemplate> wanted_template() const {
    if (raw_) return std::nullopt;
    if (!generation_.needs_template()) return model_.chat_template();
    return model_.require_chat_template("--system, --messages and --variables need one");
  }

  ModelArguments model_;
  GenerationArguments generation_;
  TraceFile trace_;
  std::optional<std::string> prompt_;
  std::optional<std::string> file_;
  bool exact_ = false;
  bool raw_ = false;
};

}  // namespace

std::unique_ptr<Command> run_command() { return std::make_unique<Run>(); }

}  // namespace ingot::cli
