#include "server/http/connection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/asio/post.hpp>
#include <cctype>
#include <ingot/bytes.hpp>

namespace ingot::server {
namespace {

namespace http = boost::beast::http;
using boost::system::error_code;

constexpr std::size_t max_head_bytes = 32768;
/// Past this, requests that wait behind a reply are dropped and the connection ends with it, so clients send them
/// again. To stop reading instead would hide that the client has left.
constexpr std::size_t max_pipelined_bytes = std::size_t{256} << 10;
constexpr std::size_t bodies_at_once = 16;  ///< Of the largest size.
/// Closing a socket with unread input resets it, and the client may lose the response. So it gets this long to close.
constexpr std::chrono::duration<double> lingering_time{5};
/// A silent stream gets a comment this often, so that no proxy gives it up.
constexpr std::chrono::duration<double> heartbeat_time{15};

std::string copy_of(boost::beast::string_view text) { return {text.data(), text.size()}; }

}  // namespace

Connection::Connection(Loop& loop, asio::ip::tcp::socket socket, bool is_surplus)
    : loop_{&loop}, socket_{std::move(socket)}, is_surplus_{is_surplus} {
  error_code ignored;
  std::ignore = socket_.set_option(asio::ip::tcp::no_delay{true}, ignored);
}

void Connection::advance() {
  try {
    if (phase_ == Phase::sending_last && output_.empty() && writing_.empty()) end_response();
    if (phase_ == Phase::idle || phase_ == Phase::receiving) receive();
    pull();
  } catch (const std::exception& /*error*/) {  // No memory, most likely. The others go on.
    close();
  }
  if (phase_ == Phase::answering && input_.size() >= max_pipelined_bytes) keeps_alive_ = false;
  if (phase_ == Phase::lingering || (phase_ == Phase::answering && !keeps_alive_)) input_.clear();
  if (phase_ != Phase::closed) {
    write();
    read();
  } else if (!is_working_ && !pending_) {
    release_body();
    loop_->connections.erase(shared_from_this());
  }
}

void Connection::check_time() {
  const auto waited = Clock::now() - since_;
  const bool is_brief = is_surplus_ || phase_ == Phase::lingering;
  const auto limit = is_brief ? std::min(lingering_time, loop_->limits.timeout) : loop_->limits.timeout;
  if (phase_ == Phase::answering && writing_.empty()) {
    if (is_streaming_ && waited > std::min(heartbeat_time, limit)) send({.body = ":\n\n", .is_last = false});
  } else if (phase_ == Phase::receiving) {
    if (waited > limit) refuse(408, fmt::format("the request did not arrive within {} seconds", limit.count()));
  } else if (waited > limit || (phase_ == Phase::idle && loop_->is_draining)) {
    close();
  }
  advance();
}

void Connection::close() {
  error_code ignored;
  std::ignore = socket_.close(ignored);
  enter(Phase::closed);
  is_closed_ = true;
  if (pending_) pending_->cancel();
}

void Connection::enter(Phase phase) {
  phase_ = phase;
  since_ = Clock::now();
}

void Connection::receive() {
  if (phase_ == Phase::idle) {
    input_.erase(0, input_.find_first_not_of("\r\n"));  // Some clients end a body with a line break that is not in it.
    if (input_.empty()) return;
    enter(Phase::receiving);
    request_ = {};
    parser_ = std::make_unique<Parser>();
    parser_->header_limit(max_head_bytes);
    parser_->body_limit(loop_->limits.body_bytes);
  }
  while (phase_ == Phase::receiving && !input_.empty() && parse()) {
    if (phase_ == Phase::receiving && parser_->is_done()) dispatch();
  }
}

/// Returns whether it got any further.
bool Connection::parse() {
  const bool had_head = parser_->is_header_done();
  error_code error;
  const std::size_t used = parser_->put(asio::buffer(input_), error);
  input_.erase(0, used);
  if (had_head) {
    body_bytes_ += used;
    loop_->body_bytes += used;
  }
  if (error == http::error::body_limit) {
    refuse(413, fmt::format("the body is over the limit of {}", format_bytes(loop_->limits.body_bytes)));
  } else if (error == http::error::header_limit || (used == 0 && input_.size() >= max_head_bytes)) {
    refuse(431, fmt::format("the headers are over the limit of {}", format_bytes(max_head_bytes)));
  } else if (error && error != http::error::need_more) {
    refuse(400, fmt::format("this is not valid HTTP: {}", error.message()));
  } else if (had_head && loop_->body_bytes > bodies_at_once * loop_->limits.body_bytes) {
    refuse(503, "too many large requests are arriving at once");
  } else if (!had_head && parser_->is_header_done()) {
    screen();
  }
  return used > 0;
}

void Connection::copy_head() {
  const auto& head = parser_->get();
  const std::string target = copy_of(head.target());
  request_ = {.method = copy_of(head.method_string()), .path = target.substr(0, target.find('?'))};
  for (const auto& field : head) {
    std::string name = copy_of(field.name_string());
    for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    request_.headers.emplace_back(std::move(name), copy_of(field.value()));
  }
}

void Connection::screen() {
  const auto& head = parser_->get();
  const std::size_t hosts = head.count(http::field::host);
  copy_head();
  if (is_surplus_) {
    refuse(503, fmt::format("the server has its limit of {} connections", loop_->limits.connections));
  } else if (hosts > 1 || (hosts == 0 && head.version() > 10)) {
    refuse(400, "a request needs one Host header");
  } else if (head.count(http::field::transfer_encoding) > 0 &&
             !boost::beast::iequals(head[http::field::transfer_encoding], "chunked")) {
    refuse(400, "the only Transfer-Encoding that is supported is chunked");
  } else if (std::optional<HttpResponse> response = loop_->handler->screen(request_)) {
    keeps_alive_ = parser_->is_done() && parser_->keep_alive();
    send(*std::move(response));
  } else if (head.version() > 10 && boost::beast::iequals(head[http::field::expect], "100-continue")) {
    output_ += "HTTP/1.1 100 Continue\r\n\r\n";
  }
}

void Connection::refuse(int status, const std::string& reason) {
  if (request_.method.empty()) copy_head();
  keeps_alive_ = false;
  release_body();
  send(loop_->handler->refuse(request_, status, reason));
}

void Connection::release_body() {
  loop_->body_bytes -= std::exchange(body_bytes_, 0);
  std::string{}.swap(request_.body);
  if (parser_) std::string{}.swap(parser_->get().body());
}

template <class Work>
void Connection::on_worker(const Work& work) {
  is_working_ = true;
  asio::post(loop_->workers, [this, self = shared_from_this(), work]() mutable {
    std::optional<Answer> answer;
    try {
      answer = work();
    } catch (const std::exception& /*error*/) {
      answer.reset();
    }
    asio::post(loop_->sockets, [this, self = std::move(self), answer = std::move(answer)]() mutable {
      is_working_ = false;
      release_body();
      if (answer) {
        accept(*std::move(answer));
      } else {
        close();
        pending_.reset();
      }
      advance();
    });
  });
}

void Connection::dispatch() {
  enter(Phase::answering);
  keeps_alive_ = parser_->keep_alive();
  request_.body = std::move(parser_->get().body());
  const Wake wake = [sockets = &loop_->sockets, weak = weak_from_this()] {
    asio::post(*sockets, [weak] {
      if (const auto self = weak.lock()) self->advance();
    });
  };
  on_worker([this, wake] { return is_closed_ ? Answer{} : loop_->handler->answer(request_, wake); });
}

void Connection::accept(Answer answer) {
  if (auto* piece = std::get_if<HttpResponse>(&answer)) {
    if (piece->is_last) pending_.reset();
    if (!is_closed_) send(std::move(*piece));
  } else {
    pending_ = std::get<std::unique_ptr<PendingResponse>>(std::move(answer));
    if (is_closed_) pending_->cancel();
  }
}

void Connection::pull() {
  while (pending_ && !is_working_ && (is_closed_ || (output_.empty() && writing_.empty())) && pending_->is_ready()) {
    if (pending_->is_quick()) {
      accept(pending_->take());
    } else {
      on_worker([this] { return pending_->take(); });
    }
  }
}

void Connection::send(HttpResponse piece) {
  if (!is_streaming_) send_head(piece);
  if (is_chunked_) {
    if (!piece.body.empty()) output_ += fmt::format("{:x}\r\n{}\r\n", piece.body.size(), piece.body);
    if (piece.is_last) output_ += "0\r\n\r\n";
  } else if (request_.method != "HEAD") {
    output_ += piece.body;
  }
  is_streaming_ = !piece.is_last;
  if (piece.is_last) enter(Phase::sending_last);
}

void Connection::send_head(HttpResponse& response) {
  loop_->handler->on_response(request_, response);
  is_chunked_ = !response.is_last && parser_->get().version() > 10;
  keeps_alive_ = keeps_alive_ && !loop_->is_draining && (response.is_last || is_chunked_);
  if (is_chunked_) response.headers.emplace_back("Transfer-Encoding", "chunked");
  if (response.is_last && response.status != 204)
    response.headers.emplace_back("Content-Length", std::to_string(response.body.size()));
  response.headers.emplace_back("Connection", keeps_alive_ ? "keep-alive" : "close");
  output_ += fmt::format("HTTP/1.1 {} {}\r\n", response.status,
                         copy_of(http::obsolete_reason(http::int_to_status(response.status))));
  for (const auto& [name, value] : response.headers) output_ += fmt::format("{}: {}\r\n", name, value);
  output_ += "\r\n";
}

void Connection::end_response() {
  enter(keeps_alive_ ? Phase::idle : Phase::lingering);
  error_code ignored;
  if (!keeps_alive_) std::ignore = socket_.shutdown(asio::socket_base::shutdown_send, ignored);
}

void Connection::read() {
  if (is_reading_ || input_.size() >= max_pipelined_bytes) return;
  is_reading_ = true;
  socket_.async_read_some(asio::buffer(block_), [this, self = shared_from_this()](error_code error, std::size_t size) {
    is_reading_ = false;
    input_.append(block_.data(), size);
    if (error) close();
    advance();
  });
}

void Connection::write() {
  if (!writing_.empty() || output_.empty()) return;
  writing_ = std::exchange(output_, {});
  write_from(0);
}

void Connection::write_from(std::size_t offset) {
  if (phase_ != Phase::receiving) since_ = Clock::now();
  const auto on_written = [this, self = shared_from_this(), offset](error_code error, std::size_t size) {
    if (error) close();
    if (!is_closed_ && offset + size < writing_.size()) {
      write_from(offset + size);
      return;
    }
    std::string{}.swap(writing_);
    advance();
  };
  socket_.async_write_some(asio::buffer(writing_) + offset, on_written);
}

}  // namespace ingot::server
