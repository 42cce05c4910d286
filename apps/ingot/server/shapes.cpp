#include "server/shapes.hpp"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <ctime>
#include <random>

namespace ingot::server {

std::string fresh_id(std::string_view prefix) {
  thread_local std::random_device random;
  return fmt::format("{}{:08x}{:08x}{:08x}", prefix, random(), random(), random());
}

std::int64_t unix_time() { return std::time(nullptr); }

bool is_utf8(std::string_view bytes) {
  const auto* data = reinterpret_cast<const utf8proc_uint8_t*>(bytes.data());
  return utf8proc_decompose(data, std::ssize(bytes), nullptr, 0, UTF8PROC_STABLE) >= 0;
}

Json byte_values(std::string_view bytes) { return std::vector<unsigned char>(bytes.begin(), bytes.end()); }

std::string spelling(const Tokenizer& tokenizer, TokenId token) {
  const std::string_view bytes = tokenizer.bytes(token);
  if (is_utf8(bytes)) return std::string{bytes};
  std::string escaped = "bytes:";
  for (const char byte : bytes) escaped += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
  return escaped;
}

float finite_logprob(float logprob) { return std::max(logprob, -9999.0F); }

Json logprob_entry(const Tokenizer& tokenizer, const ScoredToken& token) {
  const auto describe = [&tokenizer](TokenId id, float logprob) -> Json {
    return {{"id", id},
            {"token", spelling(tokenizer, id)},
            {"logprob", finite_logprob(logprob)},
            {"bytes", byte_values(tokenizer.bytes(id))}};
  };
  Json entry = describe(token.token, token.logprob);
  Json& top = entry["top_logprobs"] = Json::array();
  for (const TokenLogprob& other : token.top) top.push_back(describe(other.token, other.logprob));
  return entry;
}

const ToolCall* cut_off_call(const Generation& result) {
  return result.tool_calls.empty() || result.tool_calls.back().is_complete ? nullptr : &result.tool_calls.back();
}

std::string_view cut_off_mark(const Generation& result) {
  const ToolCall* call = cut_off_call(result);
  return call && call->arguments.empty() ? "{" : "";
}

std::string_view finish_name(const Generation& result) {
  const FinishReason reason = result.finish_reason;
  const bool has_stopped = reason == FinishReason::stop || reason == FinishReason::tool_calls;
  return has_stopped && !cut_off_call(result) ? to_string(reason) : "length";
}

Json timings_of(const Usage& usage) {
  const auto ratio = [](double amount, double per) { return per > 0 ? amount / per : 0; };
  const std::int64_t read = usage.prompt_tokens - usage.cached_tokens;
  const auto later = static_cast<double>(usage.later_tokens);
  return {{"cache_n", usage.cached_tokens},
          {"prompt_n", read},
          {"prompt_ms", 1000 * usage.prompt_seconds},
          {"prompt_per_token_ms", ratio(1000 * usage.prompt_seconds, static_cast<double>(read))},
          {"prompt_per_second", ratio(static_cast<double>(read), usage.prompt_seconds)},
          {"predicted_n", usage.generated_tokens},
          {"predicted_ms", 1000 * usage.later_seconds},
          {"predicted_per_token_ms", ratio(1000 * usage.later_seconds, later)},
          {"predicted_per_second", ratio(later, usage.later_seconds)},
          {"draft_n", usage.drafted_tokens},
          {"draft_n_accepted", usage.accepted_tokens}};
}

}  // namespace ingot::server
