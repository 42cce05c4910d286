#include "embedding/pooling.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <string>

#include "base/access.hpp"
#include "models/config_state.hpp"

namespace ingot::sentences {
namespace {

struct ModeNames {
  std::string_view name;
  std::string_view older_flag;
};

/// In the order of Pooling::Mode.
constexpr auto mode_names = std::to_array<ModeNames>({{"cls", "pooling_mode_cls_token"},
                                                      {"max", "pooling_mode_max_tokens"},
                                                      {"mean", "pooling_mode_mean_tokens"},
                                                      {"mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens"},
                                                      {"weightedmean", "pooling_mode_weightedmean_tokens"},
                                                      {"lasttoken", "pooling_mode_lasttoken"}});

void pool_rows(Pooling::Mode mode, std::span<const float> rows, std::size_t start, std::span<float> out) {
  using enum Pooling::Mode;
  const std::size_t end = rows.size() / out.size();
  const auto row = [&](std::size_t token) { return rows.subspan(token * out.size(), out.size()); };
  if (mode == first || mode == last || mode == maximum) {
    std::ranges::copy(row(mode == last ? end - 1 : start), out.begin());
    for (std::size_t token = start + 1; mode == maximum && token < end; ++token) {
      std::ranges::transform(out, row(token), out.begin(), [](float a, float b) { return std::max(a, b); });
    }
    return;
  }
  float total = 0;
  for (std::size_t token = start; token < end; ++token) {
    const float weight = mode == weighted_mean ? static_cast<float>(token + 1) : 1;
    std::ranges::transform(out, row(token), out.begin(), [weight](float sum, float x) { return sum + weight * x; });
    total += weight;
  }
  for (float& sum : out) sum /= mode == root_mean ? std::sqrt(total) : total;
}

}  // namespace

Pooling Pooling::read(const Config& config) {
  constexpr std::string_view key = "pooling_mode";
  Pooling pooling{.includes_prompt = config.flag("include_prompt", true)};
  const bool is_one = detail::Access::state(config)->at(key).is_string();
  for (const std::string& name : is_one ? std::vector{config.text(key)} : config.texts(key)) {
    const auto* found = std::ranges::find(mode_names, name, &ModeNames::name);
    if (found == mode_names.end())
      config.refuse(key, "cls, lasttoken, max, mean, mean_sqrt_len_tokens and weightedmean");
    pooling.modes.push_back(static_cast<Mode>(found - mode_names.begin()));
  }
  for (std::size_t i = 0; !config.contains(key) && i < mode_names.size(); ++i) {
    if (config.flag(mode_names.at(i).older_flag, false)) pooling.modes.push_back(static_cast<Mode>(i));
  }
  if (pooling.modes.empty()) pooling.modes = {Mode::mean};
  return pooling;
}

std::vector<float> Pooling::operator()(std::span<const float> rows, std::size_t width,
                                       std::size_t prompt_tokens) const {
  const std::size_t first = includes_prompt ? 0 : std::min(prompt_tokens, rows.size() / width - 1);
  std::vector<float> vector(modes.size() * width);
  for (std::size_t i = 0; i < modes.size(); ++i)
    pool_rows(modes[i], rows, first, std::span{vector}.subspan(i * width, width));
  return vector;
}

void normalize(std::span<float> vector) {
  const double length = std::sqrt(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0));
  for (float& x : vector) x /= static_cast<float>(std::max(length, 1e-12));
}

}  // namespace ingot::sentences
