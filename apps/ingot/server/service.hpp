#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "server/background.hpp"
#include "server/guard.hpp"
#include "server/http/server.hpp"
#include "server/metrics.hpp"
#include "server/served_models.hpp"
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
  Service(ServedModels& models, ServiceOptions options);

  std::optional<HttpResponse> screen(const HttpRequest& head) override;
  Answer answer(const HttpRequest& request, Wake wake) override;
  HttpResponse refuse(const HttpRequest& head, int status, const std::string& reason) override;
  void on_response(const HttpRequest& head, HttpResponse& response) override;

 private:
  HttpResponse get(const HttpRequest& request) const;

  ServedModels* models_;
  ServiceOptions options_;
  Metrics metrics_;
  std::optional<TaskRunner> runner_;  ///< With a model that writes.
  Background background_;
};

}  // namespace ingot::server
