#pragma once

#include "ops/gpu/parameters.hpp"
#include "ops/gpu/steps.hpp"
#include "ops/gpu/tuning.hpp"
#include "ops/node.hpp"

// Each op becomes one or more Steps.
namespace ingot::gpu {

void lower(const ops::Binary& op, const ops::Node& node, Steps& steps);
void lower(const ops::Sum& op, const ops::Node& node, Steps& steps);
void lower(const ops::Copy& op, const ops::Node& node, Steps& steps);
void lower(const ops::Concatenate& op, const ops::Node& node, Steps& steps);
void lower(const ops::Zeros& op, const ops::Node& node, Steps& steps);
void lower(const ops::Matmul& op, const ops::Node& node, Steps& steps);
void lower(const ops::Softmax& op, const ops::Node& node, Steps& steps);
void lower(const ops::TopK& op, const ops::Node& node, Steps& steps);
void lower(const ops::Convert& op, const ops::Node& node, Steps& steps);
void lower(const ops::Pack& op, const ops::Node& node, Steps& steps);
void lower(const ops::Embedding& op, const ops::Node& node, Steps& steps);
void lower(const ops::Linear& op, const ops::Node& node, Steps& steps);
void lower(const ops::ExpertProduct& op, const ops::Node& node, Steps& steps);
void lower(const ops::Norm& op, const ops::Node& node, Steps& steps);
void lower(const ops::Function& op, const ops::Node& node, Steps& steps);
void lower(const ops::Activate& op, const ops::Node& node, Steps& steps);
void lower(const ops::RopeRotations& op, const ops::Node& node, Steps& steps);
void lower(const ops::Rope& op, const ops::Node& node, Steps& steps);
void lower(const ops::Attention& op, const ops::Node& node, Steps& steps);
void lower(const ops::Convolution& op, const ops::Node& node, Steps& steps);
void lower(const ops::DeltaRule& op, const ops::Node& node, Steps& steps);
void lower(const ops::Sample& op, const ops::Node& node, Steps& steps);
void lower(const ops::BatchAttention& op, const ops::Node& node, Steps& steps);
void lower(const ops::Dropout& op, const ops::Node& node, Steps& steps);
void lower(const ops::CrossEntropy& op, const ops::Node& node, Steps& steps);
void lower(const ops::Custom& op, const ops::Node& node, Steps& steps);
void lower(const ops::NormGradient& op, const ops::Node& node, Steps& steps);
void lower(const ops::CrossEntropyGradient& op, const ops::Node& node, Steps& steps);
void lower(const ops::BatchAttentionGradient& op, const ops::Node& node, Steps& steps);
void lower(const ops::ExpertOuterProduct& op, const ops::Node& node, Steps& steps);
void lower(const ops::Squares& op, const ops::Node& node, Steps& steps);
void lower(const ops::AddRuns& op, const ops::Node& node, Steps& steps);
void lower(const ops::AddRows& op, const ops::Node& node, Steps& steps);
void lower(const ops::Update& op, const ops::Node& node, Steps& steps);
inline void lower(const ops::Reshape& /*op*/, const ops::Node& /*node*/, Steps& /*steps*/) {}

/// By its replacement, or else by one of those. A node with nothing to write adds no step.
void lower_node(const ops::Node& node, Steps& steps);

/// Second outputs, for the parts of work that is split. They are empty where it is not.
Tensor sum_workspace(const ops::Sum& op, Device device);
Tensor attention_workspace(const ops::Node& node);

/// Two more outputs for either op over experts: the pairs sorted by expert, and their results if they are mixed.
void add_expert_workspace(ops::Node& node);

/// Further outputs for a Sample node to work in.
std::vector<Tensor> sample_workspace(const ops::Node& node);

inline std::int32_t number_of(std::optional<ops::ActivationFunction> activation) {
  if (!activation) return ACTIVATION_NONE;
  if (activation == ops::ActivationFunction::gelu) return ACTIVATION_GELU;
  if (activation == ops::ActivationFunction::relu) return ACTIVATION_RELU;
  return activation == ops::ActivationFunction::gelu_tanh ? ACTIVATION_GELU_TANH : ACTIVATION_SILU;
}

/// The widest load. Every operand starts at a multiple of it.
inline constexpr std::uint64_t load_bytes = 16;

inline std::int64_t chunk_elements(ElementType type) {
  return static_cast<std::int64_t>(load_bytes / storage_size(type, 1));
}

/// The greatest size for a kernel that counts with 32 bits, and may step past the end.
inline constexpr std::int64_t most_for_32_bits = std::int64_t{1} << 30;

/// Of a head in the cache, in elements: whole loads of 16 bytes in either type.
inline constexpr std::int64_t head_padding = 8;

/// Into how many parts, at most `most`, to split the work of each of `groups` groups so that the device is kept busy.
inline std::int64_t parts_for(Device device, std::int64_t groups, std::int64_t most) {
  constexpr std::int64_t groups_per_unit = 4;
  constexpr int usual_units = 16;  // For Metal, which does not tell.
  if (chosen_path() == Path::invariant) return 1;
  const int units = device.capabilities().compute_units;
  const std::int64_t wanted = (units > 0 ? units : usual_units) * groups_per_unit;
  return std::max<std::int64_t>(1, std::min(most, wanted / std::max<std::int64_t>(groups, 1)));
}

}  // namespace ingot::gpu
