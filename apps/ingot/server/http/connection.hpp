#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <set>
#include <string>
#include <utility>  // Asio 1.74 forgets it.

// clang-format off
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
// clang-format on

#include "server/http/server.hpp"

namespace ingot::server {

namespace asio = boost::asio;

class Connection;

/// What the connections share. Only `sockets` and `workers` may be used from other threads.
struct Loop {
  HttpLimits limits;
  Handler* handler = nullptr;
  asio::io_context sockets{1};
  asio::thread_pool workers{4};
  std::set<std::shared_ptr<Connection>> connections;
  std::size_t body_bytes = 0;  ///< Of the requests that are arriving, or waiting for a worker.
  bool is_draining = false;
};

/// One client's requests, one after another. A read is pending throughout, which is how its leaving is noticed.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  /// One that `is_surplus` is only told so.
  Connection(Loop& loop, asio::ip::tcp::socket socket, bool is_surplus);

  /// Does all that the state allows. Every event ends with it. At last it takes the connection out of the loop.
  void advance();

  void check_time();
  void close();

 private:
  using Parser = boost::beast::http::request_parser<boost::beast::http::string_body>;
  enum class Phase { idle, receiving, answering, sending_last, lingering, closed };

  void enter(Phase phase);
  void receive();
  bool parse();
  void copy_head();
  void screen();
  void dispatch();
  void refuse(int status, const std::string& reason);
  void release_body();

  template <class Work>
  void on_worker(const Work& work);
  void accept(Answer answer);
  void pull();
  void send(HttpResponse piece);
  void send_head(HttpResponse& response);
  void end_response();

  void read();
  void write();
  void write_from(std::size_t offset);

  Loop* loop_;
  asio::ip::tcp::socket socket_;
  bool is_surplus_;
  Phase phase_ = Phase::idle;
  Clock::time_point since_ = Clock::now();  ///< The start of the phase, or the latest write.
  std::atomic<bool> is_closed_ = false;     ///< For the workers.

  std::array<char, 16384> block_{};
  std::string input_;
  bool is_reading_ = false;
  std::unique_ptr<Parser> parser_;
  HttpRequest request_;
  std::size_t body_bytes_ = 0;

  bool is_working_ = false;  ///< A worker is using the request or the pending response.
  std::unique_ptr<PendingResponse> pending_;
  bool is_streaming_ = false;
  bool is_chunked_ = false;
  bool keeps_alive_ = false;
  std::string output_;
  std::string writing_;
};

}  // namespace ingot::server
