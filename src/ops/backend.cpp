#include "ops/backend.hpp"

#include "base/fail.hpp"
#include "ops/cpu/backend.hpp"
#include "ops/gpu/backend.hpp"
#include "tensor/state.hpp"

namespace ingot::ops {
namespace {

/// For each op, the inputs that are not f32.
class TypeRules {
 public:
  TypeRules(const Node& node, const Tensor& input) : node_{node}, input_{input} {}

  bool accepts() const {
    const ElementType type = input_.type();
    if (node_.is<Convert, Pack, Custom>()) return true;
    if (node_.is<Copy, Concatenate>()) return element_bits(type) >= 8;
    return std::visit([&](const auto& op) { return accepts(op, type); }, node_.op);
  }

 private:
  template <class Op>
  bool accepts(const Op& op, ElementType type) const {
    bool is_stored = false;
    if constexpr (requires { typename Op::Inputs; }) {
      const auto in = node_.inputs_of(op);
      if (is_index(in)) return type == ElementType::i32;
      if constexpr (requires { in.seeds; }) {
        if (is(in.seeds)) return type == ElementType::u64;
      }
      is_stored = may_be_bf16(in);
    }
    return type == ElementType::f32 || (is_stored && type == ElementType::bf16);
  }

  template <class... Operands>
  bool is(const Operands&... operands) const {
    return ((&operands == &input_) || ...);
  }

  bool is_index(const RopeRotations::Inputs& in) const { return is(in.positions); }
  bool is_index(const Embedding::Inputs& in) const { return is(in.ids); }
  bool is_index(const ExpertProduct::Inputs& in) const { return is(in.ids); }
  bool is_index(const ExpertOuterProduct::Inputs& in) const { return is(in.ids); }
  bool is_index(const BatchAttention::Inputs& in) const { return is(in.positions, in.lengths); }
  bool is_index(const BatchAttentionGradient::Inputs& in) const { return is(in.positions, in.lengths); }
  bool is_index(const AddRows::Inputs& in) const { return is(in.ids); }
  bool is_index(const CrossEntropy::Inputs& in) const { return is(in.labels); }
  bool is_index(const CrossEntropyGradient::Inputs& in) const { return is(in.labels); }
  bool is_index(const Attention::Inputs& in) const { return is(in.positions, in.pages, in.starts); }
  bool is_index(const Convolution::Inputs& in) const { return is(in.sources, in.targets); }
  bool is_index(const DeltaRule::Inputs& in) const { return is(in.sources, in.targets); }
  bool is_index(const Sample::Inputs& in) const { return is(in.settings, in.lists); }
  static bool is_index(const auto& /*in*/) { return false; }

  bool may_be_bf16(const Embedding::Inputs& in) const { return is(in.table); }
  bool may_be_bf16(const Attention::Inputs& in) const { return is(in.cache); }
  bool may_be_bf16(const Linear::Inputs& in) const { return is(in.weights); }
  static bool may_be_bf16(const auto& /*in*/) { return false; }

  const Node& node_;
  const Tensor& input_;
};

}  // namespace

const Backend& backend_for(Device device) { return device.type() == DeviceType::cpu ? cpu::backend() : gpu::backend(); }

void check_types(const Node& node) {
  for (const Tensor& input : node.inputs) {
    if (!input || input.is_packed() || TypeRules{node, input}.accepts()) continue;
    fail(ErrorCode::unsupported, "{}: there is no kernel for an operand of {} on {}; convert it first", node.name,
         input, node.device().id());
  }
}

Error id_outside_table(std::int64_t id, std::int64_t rows) {
  return {ErrorCode::invalid_argument, fmt::format("embedding: the id {} is outside a table of {} rows", id, rows)};
}

Error label_outside_classes(std::int64_t label, std::int64_t classes) {
  return {ErrorCode::invalid_argument,
          fmt::format("cross_entropy: the label {} is neither one of {} classes nor the ignored one", label, classes)};
}

Error slot_outside_states(std::int64_t slot, std::int64_t slots) {
  return {ErrorCode::invalid_argument, fmt::format("a state's slot is {}, but there are {}", slot, slots)};
}

Error position_past_cache(std::int64_t position, std::int64_t capacity) {
  return {ErrorCode::context_full,
          fmt::format("attention: position {} is past a cache of {} tokens", position, capacity)};
}

}  // namespace ingot::ops
