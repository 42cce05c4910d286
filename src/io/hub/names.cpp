#include "io/hub/names.hpp"

#include <algorithm>
#include <cstddef>

#include "base/fail.hpp"

namespace ingot::hub {
namespace {

constexpr auto npos = std::string_view::npos;

bool is_name_part(std::string_view text) {
  constexpr std::size_t max_length = 96;
  if (text.empty() || text.size() > max_length) return false;
  if (text.find("--") != npos || text.find("..") != npos) return false;  // The cache spells "/" as "--".
  return is_word_character(text.front()) && is_word_character(text.back()) &&
         std::ranges::all_of(text, [](char c) { return is_word_character(c) || c == '-' || c == '.'; });
}

bool is_path_part(std::string_view text) {
  return !text.empty() && text != "." && text != ".." &&
         std::ranges::none_of(text, [](unsigned char c) { return c < ' ' || c == '\\'; });
}

bool is_hexadecimal(std::string_view text) { return text.find_first_not_of("0123456789abcdef") == npos; }

}  // namespace

bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

bool is_model_name(std::string_view text) {
  const auto slash = text.find('/');
  return is_name_part(text.substr(0, slash)) && (slash == npos || is_name_part(text.substr(slash + 1)));
}

bool is_contained_path(std::string_view text) {
  for (auto slash = text.find('/'); slash != npos; slash = text.find('/')) {
    if (!is_path_part(text.substr(0, slash))) return false;
    text.remove_prefix(slash + 1);
  }
  return is_path_part(text);
}

void require_name_and_revision(std::string_view model, std::string_view revision) {
  const std::string_view name = model.substr(0, model.find(':'));
  require(is_model_name(name), "{}: not a Hugging Face name, which has the form \"owner/name\"", model);
  require(is_contained_path(revision), "{}: the revision \"{}\" is not a branch, tag or commit", name, revision);
  if (name == model) return;
  const std::string_view type = model.substr(name.size() + 1);
  require(is_contained_path(type), "{}: \"{:.100}\" is no type of GGUF file, such as Q4_K_M", name, type);
}

bool has_origin_of(std::string_view url, std::string_view endpoint) {
  const std::string_view origin = endpoint.substr(0, endpoint.find('/', endpoint.find("://") + 3));
  return url.starts_with(origin) && url.substr(origin.size()).starts_with('/');  // Or a longer host would pass.
}

bool is_sha1(std::string_view text) { return text.size() == 40 && is_hexadecimal(text); }

bool is_sha256(std::string_view text) { return text.size() == 64 && is_hexadecimal(text); }

std::string_view trim(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  const auto first = text.find_first_not_of(space);
  return first == npos ? std::string_view{} : text.substr(first, text.find_last_not_of(space) + 1 - first);
}

}  // namespace ingot::hub
