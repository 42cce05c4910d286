#include "server/api_error.hpp"

#include <ingot/error.hpp>
#include <new>

namespace ingot::server {
namespace {

constexpr std::string_view too_long_code = "context_length_exceeded";

std::string_view error_type(int status, Dialect dialect) {
  const bool is_openai = dialect == Dialect::openai;
  switch (status) {
    case 401: return "authentication_error";
    case 403: return "permission_error";
    case 404: return "not_found_error";
    case 413: return is_openai ? "invalid_request_error" : "request_too_large";
    case 500: return is_openai ? "server_error" : "api_error";
    case 503: return is_openai ? "server_error" : "overloaded_error";
    default: return "invalid_request_error";
  }
}

/// The library opens a message about one of the model's files with its path, which may have spaces and be relative.
std::string without_model_folder(std::string_view message) {
  for (const std::string_view ending : {".jinja:", ".jinja,", "config.json:", "template.json:", "tokens_map.json:"}) {
    const std::size_t end = message.find(ending);
    if (end != std::string_view::npos) message.remove_prefix(message.rfind('/', end) + 1);
  }
  return std::string{message};
}

/// A failure of the server's own may name any file anywhere, so all from its first path to its last name goes.
std::string without_folders(std::string message) {
  const std::size_t first = message.find('/');
  if (first == std::string::npos) return message;
  const std::size_t start = message.rfind(' ', first) + 1;
  return message.erase(start, message.rfind('/') + 1 - start);
}

Json null_if_empty(const std::string& text) { return text.empty() ? Json{} : Json(text); }

}  // namespace

ApiError ApiError::current() try { throw; } catch (const ApiError& error) {
  return error;
} catch (const Error& error) {
  const std::string message = without_model_folder(error.what());
  switch (error.code()) {
    case ErrorCode::context_full: return {400, message, "", std::string{too_long_code}};
    case ErrorCode::unsupported: return {400, message, "", "unsupported_value"};
    case ErrorCode::invalid_argument:
    case ErrorCode::bad_file: return {400, message};
    case ErrorCode::out_of_memory:
    case ErrorCode::cancelled: return {503, without_folders(message)};
    default: return {500, without_folders(message)};
  }
} catch (const std::bad_alloc& /*error*/) {
  return {503, "the server is out of memory"};
} catch (const std::exception& error) {
  return {500, without_folders(error.what())};
}

Json ApiError::to_json(Dialect dialect) const {
  const std::string_view type = error_type(status, dialect);
  if (dialect == Dialect::openai) {
    return {{"error",
             {{"message", what()}, {"type", type}, {"param", null_if_empty(param)}, {"code", null_if_empty(code)}}}};
  }
  // This API has no codes, so its clients know the error by these words.
  const std::string opening = code == too_long_code ? "prompt is too long: " : "";
  return {{"type", "error"}, {"error", {{"type", type}, {"message", opening + what()}}}};
}

HttpResponse ApiError::to_response(Dialect dialect) const {
  HttpResponse response = json_response(to_json(dialect), status);
  if (status == 401) response.headers.emplace_back("WWW-Authenticate", "Bearer");
  if (status == 503) response.headers.emplace_back("Retry-After", "1");
  return response;
}

HttpResponse json_response(const Json& body, int status) {
  return {status, {{"Content-Type", "application/json"}}, dump(body)};
}

}  // namespace ingot::server
