#include "server/background.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "server/api_error.hpp"

namespace ingot::server {

class Background::Run final : public PendingResponse {
 public:
  Run(Background& owner, Work work, std::size_t bytes, Wake wake)
      : thread_{[this, &owner, bytes, work = std::move(work), wake = std::move(wake)] {
          try {
            response_ = json_response(work({.cancellation = &cancellation_}));
          } catch (...) {
            response_ = ApiError::current().to_response(Dialect::openai);
          }
          --owner.taken_;
          owner.bytes_ -= bytes;
          is_ready_ = true;
          wake();
        }} {}

  ~Run() override {
    cancellation_.cancel();
    thread_.join();
  }

  bool is_ready() const override { return is_ready_; }
  bool is_quick() const override { return true; }
  HttpResponse take() override { return std::move(response_); }
  void cancel() override { cancellation_.cancel(); }

 private:
  Cancellation cancellation_;
  HttpResponse response_;
  std::atomic<bool> is_ready_ = false;
  std::thread thread_;  ///< Last, since it uses the others.
};

std::unique_ptr<PendingResponse> Background::start(Work work, std::size_t bytes, Wake wake) try {
  constexpr std::size_t max_bytes = std::size_t{128} << 20;
  const std::int64_t others = taken_++;
  const std::size_t held = bytes_ += bytes;
  if (held > std::max(max_bytes, bytes) || others >= places_) {
    throw ApiError{503, fmt::format("the queue is full: {} requests are running or waiting", others), "",
                   "server_overloaded"};
  }
  return std::make_unique<Run>(*this, std::move(work), bytes, std::move(wake));
} catch (...) {
  --taken_;
  bytes_ -= bytes;
  throw;
}

}  // namespace ingot::server
