#include "ops/backend.hpp"

#include "base/fail.hpp"
#include "ops/cpu/backend.hpp"
#include "ops/gpu/backend.hpp"
#include "tensor/state.hpp"

namespace ingot::ops {
namespace {

/// The input that holds ids, positions or labels, if there is one.
std::optional<std::size_t> index_input(const Node& node) {
  if (node.is<RopeRotations>()) return 0;
  if (node.is<Embedding, AddRows, CrossEntropy, CrossEntropyGradient>()) return 1;
  if (node.is<Attention>()) return 3;
  return std::nullopt;
}

std::optional<std::size_t> seeds_input(const Node& node) {
  if (node.is<Dropout, BatchAttention, BatchAttentionGradient>()) return node.inputs.size() - 1;
  return std::nullopt;
}

bool has_kernel(const Node& node, std::size_t input, ElementType type) {
  if (node.is<Convert, Pack, Custom>()) return true;
  if (node.is<Copy, Concatenate>()) return element_bits(type) >= 8;
  if (input == seeds_input(node)) return type == ElementType::u64;
  if (input == index_input(node)) return type == ElementType::i32;
  const bool is_stored = (node.is<Embedding>() && input == 0) || (node.is<Attention>() && input == 4) ||
                         (node.is<Linear>() && input == Linear::first_product);
  return type == ElementType::f32 || (is_stored && type == ElementType::bf16);
}

}  // namespace

const Backend& backend_for(Device device) { return device.type() == DeviceType::cpu ? cpu::backend() : gpu::backend(); }

void check_types(const Node& node) {
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (!node.inputs[i] || node.inputs[i].is_packed() || has_kernel(node, i, node.inputs[i].type())) continue;
    fail(ErrorCode::unsupported, "{}: there is no kernel for an operand of {} on {}; convert it first", node.name,
         node.inputs[i], node.device().id());
  }
}

Error id_outside_table(std::int64_t id, std::int64_t rows) {
  return {ErrorCode::invalid_argument, fmt::format("embedding: the id {} is outside a table of {} rows", id, rows)};
}

Error label_outside_classes(std::int64_t label, std::int64_t classes) {
  return {ErrorCode::invalid_argument,
          fmt::format("cross_entropy: the label {} is neither one of {} classes nor the ignored one", label, classes)};
}

Error position_past_cache(std::int64_t position, std::int64_t capacity) {
  return {ErrorCode::context_full,
          fmt::format("attention: position {} is past a cache of {} tokens", position, capacity)};
}

}  // namespace ingot::ops
