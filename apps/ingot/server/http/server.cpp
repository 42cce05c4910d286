#include "server/http/server.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/detail/base64.hpp>
#include <csignal>
#include <stdexcept>

#include "server/http/connection.hpp"

namespace ingot::server {
namespace {

using asio::ip::tcp;

constexpr std::chrono::milliseconds tick_time{250};
/// So many connections past the limit are told why. Further ones are closed at once.
constexpr std::size_t most_surplus = 128;

void allow_open_files(std::size_t count) {
  rlimit files{};
  if (::getrlimit(RLIMIT_NOFILE, &files) != 0 || files.rlim_cur >= count) return;
  files.rlim_cur = std::min<rlim_t>(count, files.rlim_max);
  ::setrlimit(RLIMIT_NOFILE, &files);
}

/// Of a name with addresses of both kinds, the one that more clients try.
tcp::endpoint resolve(asio::io_context& context, const std::string& host, std::uint16_t port) {
  const auto found = tcp::resolver{context}.resolve(host, std::to_string(port), tcp::resolver::numeric_service);
  for (const auto& entry : found) {
    if (entry.endpoint().address().is_v4()) return entry.endpoint();
  }
  return found.begin()->endpoint();
}

}  // namespace

struct HttpServer::State {
  void accept() {
    is_accepting = true;
    acceptor.async_accept([this](boost::system::error_code error, tcp::socket socket) {
      is_accepting = false;
      if (error) return;  // Such as for want of file descriptors. The next tick tries again.
      const std::size_t count = loop.connections.size();
      if (count < loop.limits.connections + most_surplus) {
        const auto connection = std::make_shared<Connection>(loop, std::move(socket), count >= loop.limits.connections);
        loop.connections.insert(connection);
        connection->advance();
      }
      if (!loop.is_draining) accept();
    });
  }

  void tick() {
    for (const auto& connection : std::set{loop.connections}) connection->check_time();
    if (loop.is_draining && loop.connections.empty()) {
      loop.sockets.stop();
      return;
    }
    if (!is_accepting && !loop.is_draining) accept();
    timer.expires_after(loop.is_draining ? tick_time / 10 : tick_time);
    timer.async_wait([this](boost::system::error_code /*error*/) { tick(); });
  }

  void await_signal(asio::signal_set& signals) {
    signals.async_wait([this, &signals](boost::system::error_code error, int /*signal*/) {
      if (error) return;
      if (std::exchange(loop.is_draining, true)) {
        for (const auto& connection : loop.connections) connection->close();
      }
      acceptor.close();
      await_signal(signals);
    });
  }

  Loop loop;
  tcp::acceptor acceptor{loop.sockets};
  asio::steady_timer timer{loop.sockets};
  bool is_accepting = false;
};

HttpServer::HttpServer(const std::string& host, std::uint16_t port, const HttpLimits& limits) try
    : state_{std::make_unique<State>()} {
  state_->loop.limits = limits;
  allow_open_files(limits.connections + 2 * most_surplus);
  const tcp::endpoint address = resolve(state_->loop.sockets, host, port);
  state_->acceptor.open(address.protocol());
  state_->acceptor.set_option(tcp::acceptor::reuse_address{true});
  state_->acceptor.bind(address);
} catch (const boost::system::system_error& error) {
  throw std::runtime_error{fmt::format("cannot listen on port {} of {}: {}", port, host, error.code().message())};
}

HttpServer::~HttpServer() = default;

bool HttpServer::is_loopback() const { return state_->acceptor.local_endpoint().address().is_loopback(); }

std::string HttpServer::url() const {
  const tcp::endpoint address = state_->acceptor.local_endpoint();
  const std::string host = address.address().to_string();
  return fmt::format("http://{}:{}", address.address().is_v6() ? '[' + host + ']' : host, address.port());
}

void HttpServer::run(Handler& handler, const std::function<void()>& on_listening) {
  asio::signal_set signals{state_->loop.sockets, SIGINT, SIGTERM};
  state_->await_signal(signals);
  state_->loop.handler = &handler;
  state_->acceptor.listen();
  on_listening();
  state_->tick();
  state_->loop.sockets.run();
}

std::string to_base64(std::span<const std::byte> bytes) {
  std::string text(boost::beast::detail::base64::encoded_size(bytes.size()), ' ');
  boost::beast::detail::base64::encode(text.data(), bytes.data(), bytes.size());
  return text;
}

}  // namespace ingot::server
