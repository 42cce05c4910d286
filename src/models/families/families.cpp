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
  std::map<std::string, ModelFactory> by_type{{"bert", models::make_bert},
                                              {"gemma3", models::make_gemma3},
                                              {"gemma3_text", models::make_gemma3_text},
                                              {"gemma4", models::make_gemma4},
                                              {"gemma4_text", models::make_gemma4_text},
                                              {"gpt2", models::make_gpt2},
                                              {"gpt_oss", models::make_gpt_oss},
                                              {"granite", models::make_granite},
                                              {"granitemoe", models::make_granitemoe},
                                              {"lfm2", models::make_lfm2},
                                              {"llama", models::make_llama},
                                              {"ministral", models::make_mistral},
                                              {"ministral3", models::make_ministral3},
                                              {"mistral", models::make_mistral},
                                              {"mistral3", models::make_mistral3},
                                              {"mixtral", models::make_mixtral},
                                              {"phi3", models::make_phi3},
                                              {"qwen2", models::make_qwen2},
                                              {"qwen3", models::make_qwen3},
                                              {"qwen3_5", models::make_qwen3_5},
                                              {"qwen3_5_moe", models::make_qwen3_5},
                                              {"qwen3_5_moe_text", models::make_qwen3_5_text},
                                              {"qwen3_5_text", models::make_qwen3_5_text},
                                              {"qwen3_moe", models::make_qwen3_moe},
                                              {"smollm3", models::make_smollm3},
                                              {"xlm-roberta", models::make_bert}};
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
