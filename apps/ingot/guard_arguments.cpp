#include "guard_arguments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "text_file.hpp"

namespace ingot::cli {
namespace {

std::vector<std::string> split_at(const std::string& text, char separator) {
  std::vector<std::string> items;
  std::istringstream stream{text};
  for (std::string item; std::getline(stream, item, separator);) {
    item.erase(item.find_last_not_of(" \t\r\n") + 1).erase(0, item.find_first_not_of(" \t\r\n"));
    if (!item.empty()) items.push_back(item);
  }
  return items;
}

}  // namespace

void GuardArguments::declare(Arguments& arguments) {
  arguments.option("--api-key KEY", keys_, "A key that clients must send; may be repeated (default: $INGOT_API_KEY)");
  arguments.option("--api-key-file FILE", key_file_, "Keys, one on each line");
  arguments.flag("--no-api-key", needs_no_key_, "Serve an address other than loopback to anyone who can reach it");
  arguments.option("--allow-host NAME", hosts_, "A name by which clients without a key may call the server, or *");
  arguments.option("--allow-origin URL", origins_, "A site whose pages may use the server, or *");
}

std::vector<std::string> GuardArguments::read_keys() const {
  std::vector<std::string> lists = keys_;
  for (const char* variable : {"INGOT_API_KEY", "LLAMA_API_KEY"}) {
    const char* value = std::getenv(variable);
    if (value && *value != '\0' && lists.empty() && !key_file_) lists.emplace_back(value);
  }
  std::vector<std::string> keys = split_lists(lists);
  if (key_file_) {
    for (const std::string& line : split_at(read_text(*key_file_, /*exact=*/false), '\n')) {
      if (!line.starts_with('#')) keys.push_back(line);
    }
  }
  // Such as from a variable that a script forgot to set.
  if (keys.empty() && (key_file_ || !lists.empty())) throw UsageError{"the API key is empty"};
  return keys;
}

server::Guard GuardArguments::guard(const std::string& host, bool is_loopback) const {
  server::Guard guard{read_keys(), split_lists(hosts_), split_lists(origins_)};
  if (needs_no_key_ && !guard.keys.empty()) throw UsageError{"--no-api-key contradicts the API key that is set"};
  if (!is_loopback && guard.keys.empty() && !needs_no_key_) {
    throw UsageError{fmt::format("other machines can reach {}, so it needs --api-key KEY, or else --no-api-key", host)};
  }
  for (std::string& origin : guard.origins) {
    if (origin.ends_with('/')) origin.pop_back();
    const std::size_t scheme = origin.find("://");
    if (origin != "*" && (scheme == std::string::npos || origin.find('/', scheme + 3) != std::string::npos))
      throw UsageError{fmt::format("--allow-origin: \"{}\" is not an origin, such as http://localhost:3000", origin)};
  }
  for (const std::string& name : guard.hosts) {
    if (name.find_first_of(":/") != std::string::npos)
      throw UsageError{fmt::format("--allow-host: \"{}\" is not a name alone, without a scheme or a port", name)};
  }
  guard.hosts.push_back(host);
  return guard;
}

std::vector<std::string> split_lists(const std::vector<std::string>& lists) {
  std::vector<std::string> items;
  for (const std::string& list : lists) std::ranges::move(split_at(list, ','), std::back_inserter(items));
  return items;
}

}  // namespace ingot::cli
