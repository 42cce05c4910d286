#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <ingot/monitor.hpp>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace ingot::hub {

struct Response {
  long status = 0;
  std::map<std::string, std::string> headers;  ///< By lowercase name.
  std::string redirect;                        ///< An absolute URL, or empty.

  bool succeeded() const { return status == 200 || status == 206; }
  /// Empty if there is none.
  std::string header(const std::string& name) const;
};

struct Request {
  std::string url;
  std::string token;             ///< Sent unless empty.
  std::chrono::seconds timeout;  ///< The longest silence.
  std::uint64_t first_byte = 0;
  /// Takes the body of a response that succeeded, piece by piece, and may throw. Without it, the request is a HEAD.
  std::function<void(const Response&, std::string_view)> on_body;
  bool peeks = false;  ///< In place of that HEAD, sends a GET and hangs up when the body starts.
};

/// A failure that another attempt may not meet. It is no Error, so that nothing a caller's callback throws is retried.
class TransientFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;

  bool is_rate_limit = false;
  std::optional<std::chrono::seconds> wait;  ///< What the server asked for.
};

/// Sends one request at a time, reusing connections. It follows no redirect.
class HttpClient {
 public:
  /// `certificates` is a file of trusted authorities, or empty for the system's. `monitor` outlives the client.
  HttpClient(std::string certificates, const Monitor& monitor);

  /// Throws TransientFailure, Error (network or cancelled), or what `on_body` throws.
  Response send(const Request& request);

  /// Percent-encodes one segment of a path, which is not empty.
  std::string escape(std::string_view text) const;

 private:
  std::string certificates_;
  const Monitor& monitor_;
  std::unique_ptr<void, void (*)(void*)> handle_;
};

}  // namespace ingot::hub
