#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "server/guard.hpp"
#include "server/http/server.hpp"
#include "server/metrics.hpp"
#include "server/task.hpp"
#include "server/task_runner.hpp"

namespace ingot::server {

struct ServiceOptions {
  Guard guard;
  std::int64_t queue = 256;  ///< The most replies that wait beside those that run.
  bool has_page = true;
  bool ignores_unknown_fields = false;
  bool logs_responses = false;
};

/// Leads each request past the guard to its API.
class Service final : public Handler {
 public:
  Service(Served& served, ServiceOptions options);

  std::optional<HttpResponse> screen(const HttpRequest& head) override;
  Answer answer(const HttpRequest& request, Wake wake) override;
  HttpResponse refuse(const HttpRequest& head, int status, const std::string& reason) override;
  void on_response(const HttpRequest& head, HttpResponse& response) override;

 private:
  HttpResponse get(const HttpRequest& request) const;

  Served* served_;
  ServiceOptions options_;
  Metrics metrics_;
  TaskRunner runner_;
};

}  // namespace ingot::server
