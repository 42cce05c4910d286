#include "shares.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace ingot::cli {

void add_shares(Json& result, const Ceilings& ceilings, const ModelInfo& info, std::int64_t depth) {
  const auto known = [](double ceiling) { return ceiling > 0 ? Json(ceiling) : Json(); };
  const auto share = [&](const char* speed_key, double per_token, double ceiling) {
    const Json& speed = result.at(speed_key);
    return speed.is_null() || ceiling <= 0 ? Json() : Json(per_token * speed.get<double>() / ceiling);
  };
  const auto operations = static_cast<double>(info.token_operations);
  const double filled = static_cast<double>(depth) / static_cast<double>(info.context);
  const auto weights = static_cast<double>(info.token_bytes);
  const double cache = filled * static_cast<double>(info.cache_bytes);
  const auto sequences = result.at("parallel").get<double>();  // They read the weights once between them.
  result["ceiling_operations_per_second"] = known(ceilings.operations_per_second);
  result["ceiling_bytes_per_second"] = known(ceilings.bytes_per_second);
  result["prompt_share"] = share("prompt_tokens_per_second", operations, ceilings.operations_per_second);
  result["generated_share"] =
      share("generated_tokens_per_second", weights / sequences + cache, ceilings.bytes_per_second);
  result["sampled_share"] = share("sampled_tokens_per_second", weights + cache, ceilings.bytes_per_second);
}

std::string describe_shares(const Json& result) {
  const auto reached = [&](const char* test, const char* key) {
    const Json& share = result.at(key);
    return share.is_null() ? std::string{} : fmt::format("; {} reached {:.0f}%", test, 100 * share.get<double>());
  };
  const auto line = [&](const char* label, const char* key, const char* unit, const std::string& shares) {
    const Json& ceiling = result.at(key);
    if (ceiling.is_null()) return std::string{};
    return fmt::format("{:<22} {:>10.1f} {}{}\n", label, ceiling.get<double>() / 1e9, unit, shares);
  };
  return line("ceiling of arithmetic", "ceiling_operations_per_second", "Gop/s", reached("prompt", "prompt_share")) +
         line("ceiling of bandwidth", "ceiling_bytes_per_second", "GB/s",
              reached("generate", "generated_share") + reached("sample", "sampled_share"));
}

}  // namespace ingot::cli
