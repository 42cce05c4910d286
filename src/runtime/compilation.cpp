#include "runtime/compilation.hpp"

#include <algorithm>
#include <iomanip>
#include <sstream>

#include "base/byte_order_mark.hpp"
#include "base/fail.hpp"
#include "runtime/disk_cache.hpp"

namespace ingot::runtime {
namespace {

bool is_identifier(std::string_view name) {
  const auto is_letter = [](char c) { return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  const auto continues = [&](char c) { return is_letter(c) || (c >= '0' && c <= '9'); };
  return !name.empty() && is_letter(name.front()) && std::ranges::all_of(name, continues);
}

void check_defines(const KernelSource& source, const LibraryOptions& options) {
  for (const auto& [name, value] : options.defines) {
    require(is_identifier(name), "{}: \"{}\" is not a name that can be defined", source.name, name);
    require(value.find_first_of("\r\n") == std::string::npos && !value.ends_with('\\'),
            "{}: the value of the define {} must be one line", source.name, name);
  }
}

/// Takes blanks and then `word` off the front of `text`, if that is how it starts.
bool skip(std::string_view& text, std::string_view word) {
  const std::size_t start = text.find_first_not_of(" \t");
  if (start == std::string_view::npos || !text.substr(start).starts_with(word)) return false;
  text.remove_prefix(start + word.size());
  return true;
}

/// Readies the text for a compiler, and tells whether it still includes a file. Portable text never does: a shared
/// header's <stdint.h> is dropped, as the build drops it, and a quoted include becomes an error on its own line.
bool settle_includes(KernelSource& source) {
  std::string_view rest = without_byte_order_mark(source.text);
  std::string text;
  bool includes = false;
  while (!rest.empty()) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    std::string_view tail = line;
    if (!skip(tail, "#") || !skip(tail, "include")) {
      text += line;
    } else if (source.language == KernelLanguage::native) {
      text += line;
      includes = true;
    } else if (skip(tail, "<")) {
      text += tail.substr(tail.find('>') + 1);  // A comment may start here.
    } else {
      text += fmt::format("#error source that is compiled at run time cannot include{}", tail);
    }
    text += '\n';
  }
  source.text = std::move(text);
  return includes;
}

std::string cache_key(std::string_view compiler, const Capabilities& capabilities, const KernelSource& source,
                      const LibraryOptions& options) {
  std::string key = fmt::format("code {} {}\n", static_cast<int>(source.language), options.fast_math);
  const auto add = [&](std::string_view part) { key += fmt::format("{} {}\n", part.size(), part); };
  add(capabilities.name);
  add(capabilities.driver);
  add(compiler);
  add(source.name);
  add(source.text);
  for (const auto& [name, value] : options.defines) {
    add(name);
    add(value);
  }
  return key;
}

}  // namespace

std::string line_directive(std::string_view name) {
  std::string one_line{name};
  std::ranges::replace_if(one_line, [](char c) { return c == '\n' || c == '\r' || c == '\0'; }, ' ');
  std::ostringstream directive;
  directive << "#line 1 " << std::quoted(one_line) << '\n';
  return directive.str();
}

std::string compiler_input(std::string_view prelude, const KernelSource& source, const LibraryOptions& options) {
  std::string text{source.language == KernelLanguage::portable ? prelude : ""};
  text += line_directive("<defines>");
  for (const auto& [name, value] : options.defines) text += fmt::format("#define {} {}\n", name, value);
  return text + line_directive(source.name) + source.text + '\n';
}

std::vector<std::shared_ptr<const Function>> compile_functions(Driver& driver, int ordinal,
                                                               const Capabilities& capabilities, KernelSource source,
                                                               const LibraryOptions& options) {
  check_defines(source, options);
  // No key can cover the files that a compiler reads for itself.
  if (settle_includes(source)) return driver.load(ordinal, driver.compile(ordinal, source, options));

  const std::string key = cache_key(driver.compiler_identity(ordinal), capabilities, source, options);
  if (const auto code = disk_cache::read(key)) {
    try {
      return driver.load(ordinal, *code);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a lasting fault is met again below
    }
  }
  const std::string code = driver.compile(ordinal, source, options);
  auto functions = driver.load(ordinal, code);
  disk_cache::write(key, code);
  return functions;
}

}  // namespace ingot::runtime
