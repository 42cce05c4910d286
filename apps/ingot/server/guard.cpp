#include "server/guard.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "server/api_error.hpp"

namespace ingot::server {
namespace {

constexpr auto content_security_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'";

std::string lower_case(std::string_view text) {
  std::string lower{text};
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

bool is_listed(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::any_of(names,
                             [&](const auto& each) { return each == "*" || lower_case(each) == lower_case(name); });
}

/// Its time depends on the length of `given` alone.
bool is_same_key(std::string_view given, std::string_view key) {
  volatile std::size_t difference = given.size() ^ key.size();
  for (std::size_t i = 0; i < given.size(); ++i)
    difference = difference | static_cast<unsigned char>(given[i] ^ key[i % key.size()]);
  return difference == 0;
}

std::optional<std::size_t> find_key(const std::vector<std::string>& keys, const HttpRequest& request) {
  constexpr std::string_view scheme = "bearer ";
  std::string_view bearer = request.header("authorization");
  if (lower_case(bearer.substr(0, scheme.size())) == scheme) bearer.remove_prefix(scheme.size());
  std::optional<std::size_t> found;
  for (const std::string_view given : {bearer, request.header("x-api-key")}) {
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (is_same_key(given, keys[i])) found = i;
    }
  }
  return found;
}

std::string host_without_port(std::string_view host) {
  return lower_case(host.starts_with('[') ? host.substr(1, host.find(']') - 1) : host.substr(0, host.find(':')));
}

/// Whether no one else's DNS can have led a browser to this name.
bool is_own_name(const std::string& name) {
  in6_addr address{};
  return name.empty() || name == "localhost" || name.ends_with(".localhost") ||
         ::inet_pton(AF_INET, name.c_str(), &address) == 1 || ::inet_pton(AF_INET6, name.c_str(), &address) == 1;
}

/// That of the page which made the request; empty if it does not say.
std::string_view origin_of(const HttpRequest& request) {
  if (!request.header("origin").empty()) return request.header("origin");
  const std::string_view referrer = request.header("referer");
  return referrer.substr(0, referrer.find('/', referrer.find("//") + 2));
}

bool is_from_other_site(const HttpRequest& request) {
  const std::string_view site = request.header("sec-fetch-site");
  if (!site.empty() && site != "same-origin" && site != "none") return true;
  const std::string origin = lower_case(origin_of(request));
  const std::string host = lower_case(request.header("host"));
  return !origin.empty() && origin != "http://" + host && origin != "https://" + host;
}

bool is_link_to_page(const HttpRequest& request) {
  const std::string_view destination = request.header("sec-fetch-dest");
  return request.method == "GET" && request.path == "/" && request.header("origin").empty() &&
         (destination.empty() || destination == "document");
}

}  // namespace

void Guard::check_site(const HttpRequest& request) const {
  // A site can point its own name at this machine, and a browser then takes the two for one. But it has no key.
  const std::string host = host_without_port(request.header("host"));
  if (keys.empty() && !is_own_name(host) && !is_listed(hosts, host)) {
    throw ApiError{
        403, fmt::format("the Host \"{:.100}\" is not allowed; the server's option --allow-host allows one", host)};
  }
  if (is_from_other_site(request) && !is_link_to_page(request) && !is_listed(origins, origin_of(request))) {
    throw ApiError{403, "a page of another Origin may not use this server; its option --allow-origin allows one"};
  }
  // An old browser names no origin for a form, and only with these types can a form spell JSON.
  const std::string type = lower_case(request.header("content-type"));
  if (request.method == "POST" && (type.starts_with("text/plain") || type.starts_with("multipart/"))) {
    throw ApiError{415, "the Content-Type must be application/json"};
  }
}

std::size_t Guard::check_key(const HttpRequest& request) const {
  if (keys.empty()) return 0;
  if (const auto found = find_key(keys, request)) return *found;
  throw ApiError{401, "the API key is missing or wrong; send it as `Authorization: Bearer KEY` or `x-api-key: KEY`", "",
                 "invalid_api_key"};
}

void Guard::add_headers(const HttpRequest& request, Headers& headers) const {
  headers.insert(headers.end(), {{"Cache-Control", "no-store"},
                                 {"Content-Security-Policy", content_security_policy},
                                 {"Cross-Origin-Opener-Policy", "same-origin"},
                                 {"Cross-Origin-Resource-Policy", "same-origin"},
                                 {"Referrer-Policy", "same-origin"},
                                 {"X-Content-Type-Options", "nosniff"},
                                 {"X-Frame-Options", "DENY"}});
  const std::string origin{request.header("origin")};
  if (origin.empty() || !is_listed(origins, origin)) return;
  headers.insert(headers.end(), {{"Access-Control-Allow-Origin", origin}, {"Vary", "Origin"}});
  if (request.method != "OPTIONS") return;
  headers.insert(headers.end(),
                 {{"Access-Control-Allow-Methods", "GET, POST"},
                  {"Access-Control-Allow-Headers", std::string{request.header("access-control-request-headers")}},
                  {"Access-Control-Allow-Private-Network", "true"},
                  {"Access-Control-Max-Age", "600"}});
}

}  // namespace ingot::server
