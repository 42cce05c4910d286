#include <cstdint>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "server/api_error.hpp"
#include "server/guard.hpp"

namespace {

using namespace ingot::server;

/// What the server's builder takes, the library's reads as the same value. What it refuses has a reason.
void check_body(std::string_view text) {
  const Json expected = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  try {
    if (parse_object(text) != expected) std::abort();
  } catch (const ApiError& error) {
    const bool is_not_json = std::string_view{error.what()}.starts_with("the body is not valid JSON in UTF-8");
    if (is_not_json && expected.is_object()) std::abort();
    if (!Json::accept(error.to_response(Dialect::openai).body)) std::abort();
  }
}

/// Each line is the value of one header. No request passes without the key, or with an Origin that is not its Host.
void check_headers(std::string_view text) {
  static const Guard guard{.keys = {"key"}};
  HttpRequest request{.method = "POST", .path = "/"};
  for (const char* name : {"host", "origin", "authorization", "referer", "sec-fetch-site", "content-type"}) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    request.headers.emplace_back(name, text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  try {
    guard.check_site(request);
    const std::size_t scheme = request.header("origin").size() - request.header("host").size();
    if (!request.header("origin").empty() && scheme != 7 && scheme != 8) std::abort();
    guard.check_key(request);
    if (!request.header("authorization").ends_with("key")) std::abort();
  } catch (const ApiError& error) {
    if (!Json::accept(error.to_response(Dialect::anthropic).body)) std::abort();
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  const std::string_view input{reinterpret_cast<const char*>(bytes), std::min<std::size_t>(size, 4096)};
  check_body(input);
  check_headers(input);
  return 0;
}
