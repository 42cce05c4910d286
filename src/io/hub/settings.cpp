#include "io/hub/settings.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <initializer_list>

#include "io/hub/names.hpp"
#include "runtime/fail.hpp"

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

/// Expands "~", which stays as typed when a variable comes from a Dockerfile or a service file.
fs::path path_variable(std::initializer_list<const char*> names) {
  const std::string value = variable(names);
  return value == "~" || value.starts_with("~/") ? variable({"HOME"}) + value.substr(1) : value;
}

/// Empty if no variable leads to it.
fs::path hub_home() {
  if (auto home = path_variable({"HF_HOME"}); !home.empty()) return home;
  if (const auto caches = path_variable({"XDG_CACHE_HOME"}); !caches.empty()) return caches / "huggingface";
  if (const auto home = path_variable({"HOME"}); !home.empty()) return home / ".cache" / "huggingface";
  return {};
}

std::string stored_token() {
  fs::path path = path_variable({"HF_TOKEN_PATH"});
  if (path.empty() && !hub_home().empty()) path = hub_home() / "token";
  std::string token;
  std::ifstream{path} >> token;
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
  fs::path folder = path_variable({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"});
  if (folder.empty()) {
    require(!hub_home().empty(), "pull: HOME is not set; set HF_HOME to a folder for the cache");
    folder = hub_home() / "hub";
  }
  std::error_code error;
  fs::path absolute = fs::absolute(folder, error);
  if (error) fail(ErrorCode::bad_file, "{}: {}", folder.string(), error.message());
  return absolute;
}

bool is_offline() {
  std::string value = variable({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"});
  std::ranges::transform(value, value.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

NetworkSettings network_settings() {
  return {.endpoint = endpoint(),
          .token = token(),
          .certificates = variable({"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}),
          .metadata_timeout = timeout("HF_HUB_ETAG_TIMEOUT"),
          .download_timeout = timeout("HF_HUB_DOWNLOAD_TIMEOUT")};
}

}  // namespace ingot::hub
