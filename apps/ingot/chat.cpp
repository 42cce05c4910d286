#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <ingot/chat.hpp>
#include <ingot/error.hpp>

#include "commands.hpp"
#include "generation_arguments.hpp"
#include "interruption.hpp"
#include "line_reader.hpp"
#include "model_arguments.hpp"
#include "terminal.hpp"

namespace ingot::cli {
namespace {

constexpr auto chat_help = R"(Ctrl-C stops a reply, Ctrl-D or /exit ends the chat, /retry asks for another reply,
/clear starts anew, and """ opens and closes a message of several lines)";

class ChatCommand final : public Command {
 public:
  ChatCommand() : Command{"chat", "Talk with an instruction model"} {}

  void declare(Arguments& arguments) override {
    model_.declare(arguments);
    model_.declare_cache(arguments);
    model_.declare_draft(arguments);
    generation_.declare(arguments);
  }

  void run() override {
    generation_.read_files();
    const Conversation start = generation_.start();
    LoadOptions load = model_.load_options();
    context_ = model_.inspect(load).context;
    const ChatTemplate chat_template = model_.require_chat_template("`ingot run` continues a text without one");
    tokenizer_ = &load.tokenizer.emplace(model_.tokenizer());
    Chat chat{model_.load(load), chat_template, start};

    LineReader reader;
    if (reader.is_terminal()) tell("chat", chat_help);
    if (!start.messages.empty() && start.messages.back().role != "system" &&
        (start.messages.back().role != "assistant" || start.options.continue_final_message.value_or(false))) {
      answer_or_undo(chat, [] {});
    }
    while (const std::optional<LineReader::Input> input = reader.read()) {
      const std::string trimmed = input->text.substr(0, input->text.find_last_not_of(" \t\n") + 1);
      const std::string command = input->is_quoted ? "" : trimmed;
      if (command == "/exit" || command == "/quit") return;
      if (trimmed.empty()) continue;
      try {
        follow(command, input->text, chat, start);
      } catch (const Error& error) {
        const bool is_of_this_message =
            error.code() == ErrorCode::context_full || error.code() == ErrorCode::invalid_argument;
        if (error.code() != ErrorCode::cancelled && !(is_of_this_message && reader.is_terminal())) throw;
        tell("note", fmt::format("{}; the conversation is as it was", error.what()));
      }
    }
  }

 private:
  /// `text` is a message unless `command` is a known one.
  void follow(const std::string& command, const std::string& text, Chat& chat, const Conversation& start) const {
    std::vector<Message>& messages = chat.messages();
    if (command == "/help") {
      tell("chat", chat_help);
    } else if (command == "/clear") {
      messages = start.messages;
      tell("note", "the conversation starts anew");
    } else if (command == "/retry" && (messages.empty() || messages.back().role != "assistant")) {
      tell("note", "there is no reply yet");
    } else if (command == "/retry") {
      const Message last = messages.back();
      messages.pop_back();
      answer_or_undo(chat, [&] { messages.push_back(last); });
    } else {
      messages.push_back({"user", text});
      answer_or_undo(chat, [&] { messages.pop_back(); });
    }
  }

  /// If the reply fails, any turns that were dropped for it come back, and `undo` is called.
  void answer_or_undo(Chat& chat, const std::function<void()>& undo) const {
    std::optional<std::vector<Message>> before;
    try {
      if (!has_room(chat)) {
        before = chat.messages();
        make_room(chat);
      }
      answer(chat);
    } catch (const Error& /*error*/) {
      if (before) chat.messages() = *std::move(before);
      undo();
      throw;
    }
  }

  bool has_room(const Chat& chat) const try {
    const std::int64_t room = std::min(generation_.options().max_tokens.value_or(context_), context_ / 4);
    return std::ssize(chat.prompt()) + room <= context_;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::context_full) throw;
    return false;
  }

  /// After a drop the model reads the conversation again, so a drop makes room for more than one reply.
  void make_room(Chat& chat) const {
    if (const std::int64_t dropped = chat.drop_old_turns(context_ / 3); dropped > 0) {
      tell("note", fmt::format("the context of {} tokens is full, so the oldest {} dropped", context_,
                               dropped == 1 ? "turn was" : fmt::format("{} turns were", dropped)));
    }
  }

  /// Ctrl-C cancels the reading of the prompt, but keeps as much of a reply as there is.
  void answer(Chat& chat) const {
    const Interruption interruption;
    const Cancellation& ctrl_c = Interruption::cancellation();
    GenerateOptions options = generation_.options();
    options.monitor.on_progress = [&ctrl_c, show = options.monitor.on_progress](const Progress& progress) {
      if (progress.stage == "prompt") Monitor{.on_progress = show, .cancellation = &ctrl_c}.report(progress);
    };
    TokenPrinter show;
    const Generation result = chat.reply(options, [&](Token& token) {
      if (!model_.json()) show(token);
      token.stop = ctrl_c.cancelled();
    });
    generation_.finish(result, *tokenizer_, model_.json());
  }

  ModelArguments model_;
  GenerationArguments generation_;
  const Tokenizer* tokenizer_ = nullptr;  ///< During `run`.
  std::int64_t context_ = 0;
};

}  // namespace

std::unique_ptr<Command> chat_command() { return std::make_unique<ChatCommand>(); }

}  // namespace ingot::cli
