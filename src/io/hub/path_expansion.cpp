#include "io/hub/path_expansion.hpp"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <vector>

#include "io/hub/names.hpp"

namespace ingot::hub {
namespace {

/// That of this process's user if `user` is empty.
std::optional<std::string> home_of(const std::string& user) {
  if (const char* home = std::getenv("HOME"); user.empty() && home && *home != '\0') return home;
  constexpr std::size_t entry_bytes = 1 << 16;
  std::vector<char> strings(entry_bytes);
  passwd entry{};
  passwd* found = nullptr;
  if (user.empty()) {
    ::getpwuid_r(::getuid(), &entry, strings.data(), strings.size(), &found);
  } else {
    ::getpwnam_r(user.c_str(), &entry, strings.data(), strings.size(), &found);
  }
  return found ? std::optional<std::string>{found->pw_dir} : std::nullopt;
}

std::string expand_home(std::string_view path) {
  if (!path.starts_with('~')) return std::string{path};
  const std::size_t end = std::min(path.find('/'), path.size());
  std::optional<std::string> home = home_of(std::string{path.substr(1, end - 1)});
  if (!home) return std::string{path};
  while (home->ends_with('/')) home->pop_back();
  home->append(path.substr(end));
  return home->empty() ? "/" : *home;
}

struct Reference {
  std::string_view spelling;
  std::string_view name;
};

/// `text` starts with its dollar sign.
Reference reference_at(std::string_view text) {
  if (const auto close = text.find('}'); text.starts_with("${") && close != std::string_view::npos) {
    return {text.substr(0, close + 1), text.substr(2, close - 2)};
  }
  std::size_t end = 1;
  while (end < text.size() && is_word_character(text[end])) ++end;
  return {text.substr(0, end), text.substr(1, end - 1)};
}

std::string expand_variables(std::string_view text) {
  std::string result;
  for (auto dollar = text.find('$'); dollar != std::string_view::npos; dollar = text.find('$')) {
    const auto [spelling, name] = reference_at(text.substr(dollar));
    const char* value = std::getenv(std::string{name}.c_str());
    result.append(text.substr(0, dollar)).append(value ? value : spelling);
    text.remove_prefix(dollar + spelling.size());
  }
  return result.append(text);
}

}  // namespace

std::string expand_path(std::string_view path) { return expand_variables(expand_home(path)); }

}  // namespace ingot::hub
