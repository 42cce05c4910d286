#include "models/families/families.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <mutex>
#include <utility>

#include "base/fail.hpp"

namespace ingot {
namespace {

struct Families {
  std::mutex mutex;
  std::map<std::string, ModelFactory> by_type{
      {"gemma3", models::make_gemma3},     {"gemma3_text", models::make_gemma3_text},
      {"gpt2", models::make_gpt2},         {"llama", models::make_llama},
      {"ministral", models::make_mistral}, {"mistral", models::make_mistral},
      {"qwen2", models::make_qwen2},       {"qwen3", models::make_qwen3}};
};

Families& families() {
  static Families instance;
  return instance;
}

}  // namespace

void register_model(std::string model_type, ModelFactory factory) {
  require(factory != nullptr, "register_model: the factory of \"{}\" is empty", model_type);
  const std::scoped_lock lock{families().mutex};
  families().by_type[std::move(model_type)] = std::move(factory);
}

std::vector<std::string> model_types() {
  const std::scoped_lock lock{families().mutex};
  std::vector<std::string> types;
  types.reserve(families().by_type.size());
  for (const auto& [type, factory] : families().by_type) types.push_back(type);
  return types;
}

ModelFactory models::find_family(const Config& config) {
  {
    const std::scoped_lock lock{families().mutex};
    const auto found = families().by_type.find(config.text("model_type"));
    if (found != families().by_type.end()) return found->second;
  }
  config.refuse("model_type", fmt::format("the architectures {}", fmt::join(model_types(), ", ")));
}

}  // namespace ingot
