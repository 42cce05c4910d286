#include "io/hub/rate_limit.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <charconv>
#include <ctime>
#include <sstream>

#include "io/hub/names.hpp"

namespace ingot::hub {
namespace {

using Wait = std::optional<std::chrono::seconds>;

/// Leaves out a fraction. A number too large to hold gives the longest wait that there is.
Wait parse_seconds(std::string_view text) {
  if (text.empty() || text.find_first_not_of("0123456789.") != std::string_view::npos) return std::nullopt;
  std::chrono::seconds::rep count = 0;
  const std::errc error = std::from_chars(text.data(), text.data() + text.size(), count).ec;
  return error == std::errc::result_out_of_range ? std::chrono::seconds::max() : std::chrono::seconds{count};
}

/// A number of seconds, or a date by the server's clock.
Wait retry_after(const Response& response) {
  const std::string text = response.header("retry-after");
  if (const Wait wait = parse_seconds(text)) return wait;
  const std::time_t then = curl_getdate(text.c_str(), nullptr);
  if (then < 0) return std::nullopt;
  const std::time_t sent = curl_getdate(response.header("date").c_str(), nullptr);
  return std::chrono::seconds{std::max<std::time_t>(0, then - (sent < 0 ? std::time(nullptr) : sent))};
}

/// In `"resolvers";r=0;t=55`, r requests remain until the quota is renewed in t seconds.
Wait wait_for_quota(const std::string& quota) {
  std::map<std::string, std::string> parameters;
  std::istringstream parts{quota};
  for (std::string part; std::getline(parts, part, ';');) {
    const auto equals = part.find('=');
    if (equals != std::string::npos) parameters.emplace(trim(part.substr(0, equals)), trim(part.substr(equals + 1)));
  }
  return parameters["r"] == "0" ? parse_seconds(parameters["t"]) : std::nullopt;
}

}  // namespace

Wait requested_wait(const Response& response) {
  Wait longest = retry_after(response);
  std::istringstream quotas{response.header("ratelimit")};
  for (std::string quota; std::getline(quotas, quota, ',');) longest = std::max(longest, wait_for_quota(quota));
  return longest;
}

}  // namespace ingot::hub
