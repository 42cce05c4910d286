#include "text_file.hpp"

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <ingot/bytes.hpp>
#include <ingot/error.hpp>
#include <memory>
#include <system_error>

#include "terminal.hpp"

namespace ingot::cli {
namespace {

constexpr std::size_t max_text_bytes = std::size_t{256} << 20;

[[noreturn]] void refuse(const std::string& path, std::string_view reason) {
  throw Error{ErrorCode::bad_file, fmt::format("{}: {}", path, reason)};
}

std::string read_all(const std::string& path) {
  // A C stream, since libc++'s ifstream takes a failed read, such as that of a folder, for the end of the file.
  const auto close = [](std::FILE* stream) { std::fclose(stream); };
  const std::unique_ptr<std::FILE, decltype(close)> file{std::fopen(path.c_str(), "rb")};
  if (!file) refuse(path, std::generic_category().message(errno));
  std::string text;
  for (std::array<char, 65536> block{}; std::feof(file.get()) == 0;) {
    const std::size_t count = std::fread(block.data(), 1, block.size(), file.get());
    if (std::ferror(file.get()) != 0) refuse(path, std::generic_category().message(errno));
    text.append(block.data(), count);
    if (text.size() > max_text_bytes) refuse(path, "over the limit of " + format_bytes(max_text_bytes) + " for a text");
  }
  return text;
}

std::string without_crlf(const std::string& text) {
  std::string plain;
  for (const char letter : text) {
    if (letter != '\n') {
      plain.push_back(letter);
    } else if (plain.ends_with('\r')) {
      plain.back() = '\n';
    } else {
      return text;
    }
  }
  return plain;
}

}  // namespace

std::string read_text(const std::string& path, bool exact) {
  std::string text = read_all(path);
  const std::size_t saved_bytes = text.size();
  if (!exact) text = without_crlf(text.erase(0, text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0));
  if (text.size() < saved_bytes) tell("note", path + ": its byte-order mark or CRs are dropped; --exact keeps them");
  return text;
}

std::vector<TokenId> tokenize_file(const Tokenizer& tokenizer, const std::string& path, bool exact) {
  const std::string text = read_text(path, exact);
  try {
    return tokenizer.encode(text);
  } catch (const Error& error) {
    refuse(path, error.what());
  }
}

Conversation read_conversation(const std::string& path) { return Conversation::parse(read_all(path), path); }

}  // namespace ingot::cli
