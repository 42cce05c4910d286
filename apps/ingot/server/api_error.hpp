#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include "server/http/server.hpp"
#include "server/json.hpp"

namespace ingot::server {

/// Whose shape an error has.
enum class Dialect { openai, anthropic };

/// A refusal or a failure, for the client alone: its message may quote the request, so it goes into no log.
struct ApiError : std::runtime_error {
  ApiError(int http_status, const std::string& message, std::string field = {}, std::string openai_code = {})
      : std::runtime_error{message}, status{http_status}, param{std::move(field)}, code{std::move(openai_code)} {}

  /// For the exception that is being handled, without the server's paths.
  static ApiError current();

  Json to_json(Dialect dialect) const;
  HttpResponse to_response(Dialect dialect) const;

  int status;
  std::string param;
  std::string code;
};

HttpResponse json_response(const Json& body, int status = 200);

}  // namespace ingot::server
