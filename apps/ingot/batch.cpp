// One thread reads lines and submits them, and another prints the results in order. So a program that writes a line to
// a pipe and waits for its answer gets it.
#include <fmt/core.h>

#include <chrono>
#include <condition_variable>
#include <deque>
#include <future>
#include <ingot/bytes.hpp>
#include <ingot/engine.hpp>
#include <ingot/error.hpp>
#include <ingot/text_file.hpp>
#include <mutex>
#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "engine_arguments.hpp"
#include "generation_arguments.hpp"
#include "model_arguments.hpp"
#include "terminal.hpp"

namespace ingot::cli {
namespace {

constexpr std::size_t max_line_bytes = std::size_t{16} << 20;

struct Line {
  Json id;
  std::string place;
  std::optional<Reply> reply;
  std::string error;  ///< If there is no reply.
};

/// The lines that have been read and not yet printed. Enough of them are unanswered to keep the engine busy, and only
/// so many wait behind a long reply.
class Backlog {
 public:
  explicit Backlog(std::int64_t parallel) : most_unanswered_{2 * parallel}, most_lines_{64 * parallel} {}

  /// False once it is closed.
  bool wait_for_room() {
    std::unique_lock lock{mutex_};
    has_room_.wait(
        lock, [this] { return is_closed_ || (unanswered_ < most_unanswered_ && std::ssize(lines_) < most_lines_); });
    return !is_closed_;
  }

  void push(Line line) {
    const std::scoped_lock lock{mutex_};
    if (line.reply) ++unanswered_;
    lines_.push_back(std::move(line));
    has_line_.notify_one();
  }

  void count_answer() {
    const std::scoped_lock lock{mutex_};
    --unanswered_;
    has_room_.notify_one();
  }

  /// Nothing once it is closed and empty.
  std::optional<Line> pop() {
    std::unique_lock lock{mutex_};
    has_line_.wait(lock, [this] { return is_closed_ || !lines_.empty(); });
    if (lines_.empty()) return std::nullopt;
    Line line = std::move(lines_.front());
    lines_.pop_front();
    has_room_.notify_one();
    return line;
  }

  void close() {
    const std::scoped_lock lock{mutex_};
    is_closed_ = true;
    has_room_.notify_one();
    has_line_.notify_one();
  }

 private:
  std::int64_t most_unanswered_;
  std::int64_t most_lines_;
  std::mutex mutex_;
  std::condition_variable has_room_;
  std::condition_variable has_line_;
  std::int64_t unanswered_ = 0;
  bool is_closed_ = false;
  std::deque<Line> lines_;  ///< Last, since dropping a reply counts its answer.
};

/// The next line that is not blank, or else an empty one. It reads a line to its end even if it throws for it.
std::string next_line(TextReader& reader) {
  for (;;) {
    std::string line{reader.read_line(max_line_bytes)};
    if (line.size() > max_line_bytes && !line.ends_with('\n')) {
      for (std::string_view rest = line; !rest.empty() && !rest.ends_with('\n');)
        rest = reader.read_line(max_line_bytes);
      throw Error{ErrorCode::bad_file,
                  fmt::format("{}: over the limit of {}", reader.place(), format_bytes(max_line_bytes))};
    }
    if (line.empty()) return line;
    line.erase(line.find_last_not_of(" \t\n") + 1);
    if (!line.empty()) return line;
  }
}

/// That of a JSON object, without anything deeply nested, or `index` if it has none. For any other line it is null.
Json id_in(const std::string& line, std::int64_t index) {
  constexpr int most_depth = 16;
  bool is_id = false;
  const auto keeps = [&is_id](int depth, Json::parse_event_t event, const Json& value) {
    if (depth == 1 && event == Json::parse_event_t::key) is_id = value == "id";
    return depth == 0 || (is_id && depth <= most_depth);
  };
  const Json object = Json::parse(line, keeps, /*allow_exceptions=*/false);
  return object.is_object() ? object.value("id", Json(index)) : Json{};
}

/// Lines with "tokens" need none.
bool has_tokenizer(const LanguageModel& model) try {
  model.tokenizer();
  return true;
} catch (const Error& reason) {
  tell("warning", fmt::format("the results have no text, since there is no tokenizer: {}", reason.what()));
  return false;
}

class Batch final : public Command {
 public:
  Batch() : Command{"batch", "Answer many requests at once"} {}

  void declare(Arguments& arguments) override {
    model_.declare(arguments);
    model_.declare_cache(arguments);
    model_.declare_draft(arguments);
    arguments.option("--input FILE", input_,
                     "JSON Lines, or - for standard input; a line has prompt, messages or tokens");
    engine_.declare(arguments);
    generation_.declare_options(arguments);
  }

  void run() override {
    if (!input_) throw UsageError{"--input is required"};
    if (input_ == "-" && generation_.grammar_file() == "-") {
      throw UsageError{"standard input can hold only one of the requests and the grammar"};
    }
    generation_.read_files();
    const LoadOptions load = model_.load_options();
    TextReader reader{*input_};
    const LanguageModel model = model_.load(load);
    Backlog backlog{engine_.options().parallel};
    Engine engine{model, engine_.options()};
    defaults_ = generation_.options();
    defaults_.decode = has_tokenizer(model);
    defaults_.monitor = {.on_progress = [&](const Progress& /*progress*/) { show_progress(engine, false); }};
    start_ = Clock::now();

    const auto closing = [&backlog](const auto& work) {
      try {
        work();
      } catch (...) {
        backlog.close();
        throw;
      }
      backlog.close();
    };
    auto printing = std::async(std::launch::async, [&] { closing([&] { print_results(backlog, engine); }); });
    closing([&] { submit_lines(reader, engine, backlog); });
    printing.get();
    show_progress(engine, true);
    if (failed_ == 0) return;
    throw Error{ErrorCode::bad_file,
                fmt::format("{} of {} lines failed; the first error is: {}", failed_, printed_, first_error_)};
  }

 private:
  using Clock = std::chrono::steady_clock;

  void submit_lines(TextReader& reader, Engine& engine, Backlog& backlog) const {
    for (std::int64_t index = 0; backlog.wait_for_room(); ++index) {
      Line line;
      const std::uint64_t bytes_before = reader.bytes_read();
      try {
        const std::string text = next_line(reader);
        if (text.empty()) return;
        line.id = id_in(text, index);
        Request request = Request::parse(text, reader.place(), defaults_);
        line.place = reader.place() + ": ";
        request.on_end = [&backlog] { backlog.count_answer(); };
        line.reply = engine.submit(request);
      } catch (const Error& error) {
        if (reader.bytes_read() == bytes_before) throw;  // The file itself cannot be read.
        line.error = error.what();
      }
      backlog.push(std::move(line));
    }
  }

  void print_results(Backlog& backlog, const Engine& engine) {
    while (std::optional<Line> line = backlog.pop()) {
      Json result{{"id", line->id}};
      try {
        if (line->reply) result.update(to_json(line->reply->wait()));
      } catch (const Error& error) {
        line->error = error.what();
      }
      if (!line->error.empty()) {
        result["error"] = line->place + line->error;
        if (failed_++ == 0) first_error_ = line->place + line->error;
      }
      print_json(result);
      ++printed_;
      show_progress(engine, false);
    }
  }

  void show_progress(const Engine& engine, bool is_last) const {
    const EngineStatistics now = engine.statistics();
    const std::chrono::duration<double> time = Clock::now() - start_;
    show_status(fmt::format("{} lines done, {} running; {} tokens generated, {:.0f} a second", printed_, now.running,
                            now.generated_tokens, static_cast<double>(now.generated_tokens) / time.count()),
                is_last);
  }

  ModelArguments model_;
  EngineArguments engine_;
  GenerationArguments generation_;
  std::optional<std::string> input_;
  GenerateOptions defaults_;
  Clock::time_point start_;
  std::int64_t printed_ = 0;
  std::int64_t failed_ = 0;
  std::string first_error_;
};

}  // namespace

std::unique_ptr<Command> batch_command() { return std::make_unique<Batch>(); }

}  // namespace ingot::cli
