#pragma once

#include <cstdint>
#include <ingot/engine.hpp>
#include <optional>
#include <string>
#include <vector>

#include "server/fields.hpp"
#include "server/task.hpp"

namespace ingot::server {

/// The most replies to one request.
inline constexpr std::int64_t max_choices = 128;

/// A request in the one shape that Request::parse takes, which is that of a chat completion. Each API fills one in.
class RequestBuilder {
 public:
  /// Takes the fields that every API has here: those of sampling, llama-server's and vLLM's.
  RequestBuilder(Body& body, const Served& served);

  Json& operator[](const char* name) { return members_[name]; }

  /// Takes these fields as they are.
  void pass(Names names);
  /// Takes the first of these that is there; -1 is no limit.
  void read_max_tokens(Names names);
  void read_stop(const Field& field);

  /// `usual_max_tokens` applies if neither the request nor the server has a limit. By default, that is the context.
  Task to_task(std::optional<std::int64_t> usual_max_tokens = {}) const;

 private:
  void read_llama_fields();
  void read_vllm_fields();
  void read_logit_bias(const Field& field);

  Body* body_;
  const Served* served_;
  Json members_ = Json::object();
  std::vector<std::string> passed_;
  bool uses_cache_ = true;
};

std::vector<TokenId> token_ids(const Field& list, std::int64_t vocabulary);

}  // namespace ingot::server
