#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

// HTTP/1.1, with one thread for all sockets and a few workers for whatever may take long.
namespace ingot::server {

using Clock = std::chrono::steady_clock;
using Headers = std::vector<std::pair<std::string, std::string>>;

struct HttpRequest {
  std::string method;
  std::string path;  ///< Without its query.
  Headers headers;   ///< The names are in lower case.
  std::string body;

  /// Empty if there is none.
  std::string_view header(std::string_view name) const {
    for (const auto& [key, value] : headers) {
      if (key == name) return value;
    }
    return {};
  }
};

/// A response, or a piece of a stream of events. Only the first piece has a status and headers.
struct HttpResponse {
  int status = 200;
  Headers headers;
  std::string body;
  bool is_last = true;
};

/// A response that takes time. A piece is taken only when the one before has been sent, so nothing piles up for a slow
/// reader. The last is always taken, even after `cancel`.
class PendingResponse {
 public:
  virtual ~PendingResponse() = default;

  virtual bool is_ready() const = 0;
  /// Whether `take` may run on the sockets' thread.
  virtual bool is_quick() const = 0;
  virtual HttpResponse take() = 0;
  /// The client has left. It may come during `take`.
  virtual void cancel() = 0;
};

/// Has the server ask a PendingResponse again whether it is ready. Any thread may call it.
using Wake = std::function<void()>;
using Answer = std::variant<HttpResponse, std::unique_ptr<PendingResponse>>;

/// All but `answer` run on the sockets' thread.
class Handler {
 public:
  virtual ~Handler() = default;

  /// The response, if it does not depend on the body, which is then not read.
  virtual std::optional<HttpResponse> screen(const HttpRequest& head) = 0;
  virtual Answer answer(const HttpRequest& request, Wake wake) = 0;
  /// Words a refusal of the HTTP layer's own. The head may be incomplete.
  virtual HttpResponse refuse(const HttpRequest& head, int status, const std::string& reason) = 0;
  /// Sees each response just before it is sent.
  virtual void on_response(const HttpRequest& head, HttpResponse& response) = 0;
};

std::string to_base64(std::span<const std::byte> bytes);

struct HttpLimits {
  std::size_t body_bytes = std::size_t{16} << 20;
  std::size_t connections = 512;
  /// For a request to begin, for all of it to arrive, and for a client to take any byte of a response.
  std::chrono::duration<double> timeout{60};
};

class HttpServer {
 public:
  /// Takes the address, and refuses connections until `run`. Throws std::runtime_error.
  HttpServer(const std::string& host, std::uint16_t port, const HttpLimits& limits);
  ~HttpServer();

  bool is_loopback() const;
  std::string url() const;

  /// Serves until SIGTERM or SIGINT, and then finishes the requests that have begun. A second signal drops them.
  void run(Handler& handler, const std::function<void()>& on_listening);

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace ingot::server
