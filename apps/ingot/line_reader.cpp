#include "line_reader.hpp"

#include <fmt/core.h>
#include <histedit.h>
#include <unistd.h>

#include <clocale>
#include <cstdio>
#include <ingot/bytes.hpp>
#include <ingot/error.hpp>
#include <string_view>
#include <utility>

#include "text_file.hpp"

namespace ingot::cli {

namespace {

std::string_view without_last_blanks(std::string_view text) { return text.substr(0, text.find_last_not_of(" \t") + 1); }

}  // namespace

/// libedit, drawing on standard error.
class LineReader::Editor {
 public:
  Editor() {
    HistEvent event{};
    history(history_.get(), &event, H_SETSIZE, 1000);
    history(history_.get(), &event, H_SETUNIQUE, 1);
    el_set(line_.get(), EL_EDITOR, "emacs");
    el_set(line_.get(), EL_HIST, history, history_.get());
    el_set(line_.get(), EL_CLIENTDATA, this);
    el_set(line_.get(), EL_PROMPT, prompt_of);
    el_set(line_.get(), EL_BIND, "^I", "ed-insert", nullptr);
    el_set(line_.get(), EL_BIND, "^W", "ed-delete-prev-word", nullptr);
    el_set(line_.get(), EL_BIND, "^R", "em-inc-search-prev", nullptr);
    el_set(line_.get(), EL_SETTY, "-d", "-intr", nullptr);  // While a line is edited, Ctrl-C is a key like any other.
    el_set(line_.get(), EL_ADDFN, "give-up", "Give up the line", give_up);
    el_set(line_.get(), EL_BIND, "^C", "give-up", nullptr);
    el_source(line_.get(), nullptr);
  }

  std::optional<std::string> read(const char* prompt) {
    prompt_ = prompt;
    el_resize(line_.get());  // EL_SIGNAL would do it, but also passes each signal on to the whole process group.
    int count = 0;
    const char* line = el_gets(line_.get(), &count);
    if (!line) {
      std::fputc('\n', stderr);
      if (std::exchange(is_given_up_, false)) throw Error{ErrorCode::cancelled, "the line was given up"};
      return std::nullopt;
    }
    std::string text = line;
    if (text.ends_with('\n')) text.pop_back();
    if (HistEvent event{}; !text.empty()) history(history_.get(), &event, H_ENTER, text.c_str());
    return text;
  }

 private:
  static Editor& owner_of(EditLine* line) {
    void* editor = nullptr;
    el_get(line, EL_CLIENTDATA, &editor);
    return *static_cast<Editor*>(editor);
  }

  static const char* prompt_of(EditLine* line) { return owner_of(line).prompt_; }

  static unsigned char give_up(EditLine* line, int /*key*/) {
    owner_of(line).is_given_up_ = true;
    return CC_EOF;
  }

  std::unique_ptr<History, void (*)(History*)> history_{history_init(), history_end};
  std::unique_ptr<EditLine, void (*)(EditLine*)> line_{el_init("ingot", stdin, stderr, stderr), el_end};
  const char* prompt_ = "";
  bool is_given_up_ = false;
};

LineReader::LineReader() {
  if (::isatty(STDIN_FILENO) != 1 || ::isatty(STDERR_FILENO) != 1) return;
#ifdef __APPLE__
  constexpr auto utf8_locale = "UTF-8";
#else
  constexpr auto utf8_locale = "C.UTF-8";
#endif
  std::setlocale(LC_CTYPE, utf8_locale);  // Models read UTF-8, and in the plain locale libedit drops all but ASCII.
  editor_ = std::make_unique<Editor>();
}

LineReader::~LineReader() = default;

std::optional<LineReader::Input> LineReader::read() try {
  constexpr std::string_view quotes = R"(""")";
  const std::optional<std::string> first = read_line("> ");
  if (!first) return std::nullopt;
  if (first->rfind(quotes) != 0) return Input{*first};
  const std::string opening = pipe_.place();
  std::string text = first->substr(quotes.size());
  for (bool needs_line_end = !text.empty(); !without_last_blanks(text).ends_with(quotes); needs_line_end = true) {
    const std::optional<std::string> next = read_line(". ");
    if (!next && editor_) throw Error{ErrorCode::cancelled, "the message was given up"};
    if (!next) throw Error{ErrorCode::bad_file, fmt::format("{}: a {} is not closed", opening, quotes)};
    text += needs_line_end ? '\n' + *next : *next;
  }
  text.resize(text.rfind(quotes));
  if (text.ends_with('\n')) text.pop_back();
  return Input{text, true};
} catch (const Error& error) {
  if (error.code() != ErrorCode::cancelled) throw;
  return Input{};
}

std::optional<std::string> LineReader::read_line(const char* prompt) {
  if (editor_) return editor_->read(prompt);
  const std::string_view line = pipe_.read_line(max_text_bytes);
  if (line.empty()) return std::nullopt;
  if (line.size() > max_text_bytes) {
    throw Error{ErrorCode::bad_file,
                fmt::format("{}: over the limit of {}", pipe_.place(), format_bytes(max_text_bytes))};
  }
  return std::string{line.substr(0, line.find('\n'))};
}

}  // namespace ingot::cli
