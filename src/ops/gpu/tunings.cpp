#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <map>
#include <string_view>

#include "base/fail.hpp"
#include "ops/gpu/cuda/prompts.hpp"
#include "ops/gpu/metal/matrix_product.hpp"
#include "ops/gpu/tuning.hpp"

namespace ingot::gpu {
namespace {

using Table = std::map<DeviceType, std::vector<const Tuning*>>;

Table make_table() {
  std::vector<const Tuning*> common{new_quantized_row_product()};
  for (const ElementType type : {ElementType::bf16, ElementType::f32}) {
    common.push_back(new_row_product(type));
    common.push_back(new_token_attention(type));
  }
  common.push_back(new_wide_token_attention());
  Table table{{DeviceType::cuda, common}, {DeviceType::metal, common}, {DeviceType::opencl, common}};
  std::ranges::copy(new_metal_tunings(), std::back_inserter(table[DeviceType::metal]));
#ifdef INGOT_HAS_CUDA
  std::ranges::copy(new_cuda_tunings(), std::back_inserter(table[DeviceType::cuda]));
#endif
  return table;
}

}  // namespace

Path chosen_path() {
  const char* variable = std::getenv("INGOT_GPU_PATH");
  const std::string_view path = variable ? variable : "";
  if (path.empty() || path == "tuned") return Path::tuned;
  if (path == "portable") return Path::portable;
  if (path == "invariant") return Path::invariant;
  fail(ErrorCode::unsupported, R"(INGOT_GPU_PATH is "{}", but must be "tuned", "portable" or "invariant")", path);
}

Tunings tunings_for(DeviceType type) {
  if (chosen_path() != Path::tuned) return {};
  static const auto* const table = new Table{make_table()};  // Never destroyed, so that ops work until the very end.
  return table->at(type);
}

}  // namespace ingot::gpu
