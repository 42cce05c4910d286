#include "server/metrics.hpp"

#include <fmt/core.h>

namespace ingot::server {
namespace {

std::string heading(std::string_view name, std::string_view type, std::string_view help) {
  return fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
}

}  // namespace

void Metrics::Histogram::add(double seconds) {
  for (std::size_t i = 0; i < bounds.size(); ++i) counts_[i] += seconds <= bounds[i] ? 1 : 0;
  ++count_;
  sum_ += seconds;
}

std::string Metrics::Histogram::text(std::string_view name, std::string_view help) const {
  std::string lines = heading(name, "histogram", help);
  for (std::size_t i = 0; i < bounds.size(); ++i)
    lines += fmt::format("{}_bucket{{le=\"{}\"}} {}\n", name, bounds[i], counts_[i]);
  return lines + fmt::format("{0}_bucket{{le=\"+Inf\"}} {1}\n{0}_sum {2}\n{0}_count {1}\n", name, count_, sum_);
}

void Metrics::count_response(std::string_view route, int status) {
  const std::scoped_lock lock{mutex_};
  ++responses_[{route, status}];
}

void Metrics::count_abandoned() {
  const std::scoped_lock lock{mutex_};
  ++abandoned_;
}

void Metrics::count_reply(const Usage& usage) {
  const std::scoped_lock lock{mutex_};
  first_token_.add(usage.prompt_seconds);
  if (usage.later_tokens > 0) per_token_.add(usage.later_seconds / static_cast<double>(usage.later_tokens));
  duration_.add(usage.prompt_seconds + usage.later_seconds);
}

std::string Metrics::text(const EngineStatistics& engine) const {
  const std::scoped_lock lock{mutex_};
  std::string lines = heading("ingot_responses_total", "counter", "HTTP responses.");
  for (const auto& [labels, count] : responses_)
    lines +=
        fmt::format("ingot_responses_total{{route=\"{}\",status=\"{}\"}} {}\n", labels.first, labels.second, count);

  const auto add = [&lines](std::string_view name, auto value, std::string_view help) {
    lines += heading(name, name.ends_with("_total") ? "counter" : "gauge", help) + fmt::format("{} {}\n", name, value);
  };
  add("ingot_requests_running", engine.running, "Replies that are being written, or whose prompt is being read.");
  add("ingot_requests_waiting", engine.waiting, "Replies in the queue.");
  add("ingot_requests_finished_total", engine.finished, "Replies that have ended, for any reason.");
  add("ingot_requests_abandoned_total", abandoned_, "Requests whose client left before their end.");
  add("ingot_requests_set_aside_total", engine.set_aside, "Times that a reply had to wait again for a full cache.");
  add("ingot_prompt_tokens_total", engine.prompt_tokens, "Tokens of the prompts of finished replies.");
  add("ingot_cached_tokens_total", engine.cached_tokens, "Those of them that came from the cache.");
  add("ingot_generated_tokens_total", engine.generated_tokens, "Tokens that the model wrote.");
  add("ingot_drafted_tokens_total", engine.drafted_tokens, "Guesses that the model checked.");
  add("ingot_accepted_tokens_total", engine.accepted_tokens, "Those of them that were right.");
  add("ingot_steps_total", engine.steps, "Passes through the model.");
  add("ingot_cache_limit_bytes", engine.cache_limit_bytes, "The most memory that the cache may take.");
  add("ingot_cache_bytes", engine.cache_bytes, "Memory that the cache has taken.");
  add("ingot_cache_held_bytes", engine.held_cache_bytes, "The part of it that running replies hold.");

  constexpr auto alias = "Under llama-server's name.";
  add("llamacpp:requests_processing", engine.running, alias);
  add("llamacpp:requests_deferred", engine.waiting, alias);
  add("llamacpp:prompt_tokens_total", engine.prompt_tokens - engine.cached_tokens, alias);
  add("llamacpp:tokens_predicted_total", engine.generated_tokens, alias);
  add("llamacpp:n_decode_total", engine.steps, alias);

  return lines +
         first_token_.text("ingot_time_to_first_token_seconds", "From a request's queueing to its first token.") +
         per_token_.text("ingot_time_per_token_seconds", "The mean gap between the tokens of a request.") +
         duration_.text("ingot_request_duration_seconds", "From a request's queueing to its last token.");
}

}  // namespace ingot::server
