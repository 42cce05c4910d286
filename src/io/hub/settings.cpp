#include "io/hub/settings.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <initializer_list>

#include "base/fail.hpp"
#include "io/hub/names.hpp"
#include "io/hub/path_expansion.hpp"

namespace ingot::hub {
namespace {

namespace fs = std::filesystem;

/// The value of the first of `names` that is set.
std::string variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name); value && *value != '\0') return value;
  }
  return {};
}

bool is_on(std::initializer_list<const char*> names) {
  std::string value = variable(names);
  std::ranges::transform(value, value.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

fs::path path_variable(std::initializer_list<const char*> names, const fs::path& fallback) {
  const std::string value = variable(names);
  return expand_path(value.empty() ? fallback.native() : value);
}

fs::path hub_home() {
  const fs::path caches = variable({"XDG_CACHE_HOME"});
  return path_variable({"HF_HOME"}, (caches.empty() ? "~/.cache" : caches) / "huggingface");
}

std::string stored_token() {
  std::string token;
  std::ifstream{path_variable({"HF_TOKEN_PATH"}, hub_home() / "token")} >> token;
  return token;
}

std::string token() {
  std::string value{trim(variable({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"}))};
  if (value.empty()) value = stored_token();
  require(std::ranges::all_of(value, [](unsigned char c) { return c > ' ' && c <= '~'; }),
          "HF_TOKEN or the token file: the token has a character that no token has; copy it again");
  return value;
}

std::string endpoint() {
  std::string url = variable({"HF_ENDPOINT"});
  if (url.empty()) return "https://huggingface.co";
  while (url.ends_with('/')) url.pop_back();
  require(url.starts_with("https://") || url.starts_with("http://"),
          "HF_ENDPOINT: \"{}\" does not start with https:// or http://", url);
  return url;
}

std::chrono::seconds timeout(const char* name) {
  constexpr std::chrono::seconds usual{10};
  constexpr std::chrono::seconds longest = std::chrono::hours{24};  // libcurl refuses what overflows its milliseconds.
  const std::string text = variable({name});
  if (text.empty()) return usual;
  std::int64_t seconds = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), seconds);
  require(error == std::errc{} && *end == '\0' && seconds >= 0, "{}: \"{}\" is not a number of seconds", name, text);
  return seconds == 0 ? usual : std::min(std::chrono::seconds{seconds}, longest);
}

}  // namespace

fs::path cache_folder() {
  const fs::path folder = path_variable({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, hub_home() / "hub");
  require(!folder.native().starts_with("~/"), "pull: HOME is not set; set HF_HOME to a folder for the cache");
  std::error_code error;
  fs::path absolute = fs::absolute(folder, error);
  if (error) fail(ErrorCode::bad_file, "{}: {}", folder.string(), error.message());
  return absolute;
}

bool is_offline() { return is_on({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"}); }

bool allows_symbolic_links() { return !is_on({"HF_HUB_DISABLE_SYMLINKS"}); }

NetworkSettings network_settings() {
  const bool withholds_token = is_on({"HF_HUB_DISABLE_IMPLICIT_TOKEN"});
  return {.endpoint = endpoint(),
          .token = withholds_token ? "" : token(),
          .withholds_token = withholds_token,
          .certificates = variable({"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}),
          .metadata_timeout = timeout("HF_HUB_ETAG_TIMEOUT"),
          .download_timeout = timeout("HF_HUB_DOWNLOAD_TIMEOUT")};
}

}  // namespace ingot::hub
