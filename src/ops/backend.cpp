#include "ops/backend.hpp"

#include "ops/cpu/backend.hpp"
#include "ops/gpu/backend.hpp"
#include "runtime/fail.hpp"
#include "tensor/state.hpp"

namespace ingot::ops {
namespace {

template <class... Ops>
bool is(const Node& node) {
  return (std::holds_alternative<Ops>(node.op) || ...);
}

bool has_kernel(const Node& node, std::size_t input, ElementType type) {
  if (is<Convert, Pack>(node)) return true;
  if (is<Copy>(node)) return element_bits(type) >= 8;
  const bool is_index = (is<Embedding>(node) && input == 1) || (is<RopeRotations>(node) && input == 0) ||
                        (is<Attention>(node) && input == 3);
  if (is_index) return type == ElementType::i32;
  const bool is_stored = (is<Embedding>(node) && input == 0) || (is<Attention>(node) && input == 4) ||
                         (is<Linear>(node) && input == Linear::first_product);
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

Error position_past_cache(std::int64_t position, std::int64_t capacity) {
  return {ErrorCode::context_full,
          fmt::format("attention: position {} is past a cache of {} tokens", position, capacity)};
}

}  // namespace ingot::ops
