#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "server/http/server.hpp"

namespace ingot::server {

/// Who may use the server. In the lists of names, "*" stands for all.
struct Guard {
  std::vector<std::string> keys;
  std::vector<std::string> hosts;    ///< Beside localhost and addresses. With keys, any name will do.
  std::vector<std::string> origins;  ///< Beside the server's own.

  /// Throws ApiError for what a browser sends on behalf of another site.
  void check_site(const HttpRequest& request) const;

  /// The number of the request's key; 0 if there are no keys. Throws ApiError for a wrong one.
  std::size_t check_key(const HttpRequest& request) const;

  /// Tells browsers who may read, embed or frame the response.
  void add_headers(const HttpRequest& request, Headers& headers) const;
};

}  // namespace ingot::server
