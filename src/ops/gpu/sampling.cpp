// kernels/sampling.kernel describes the steps and their buffers.
#include <bit>
#include <cmath>

#include "ops/gpu/lowering.hpp"
#include "tensor/state.hpp"

namespace ingot::gpu {
namespace {

/// The outputs of a prepared node.
struct SampleOutputs {
  const Tensor& choices;
  const Tensor& logprobs;
  const Tensor& scores;
  const Tensor& parts;  ///< A rank or a weight for each.
  const Tensor& part_sums;
  const Tensor& masses;
  const Tensor& cuts;
};

}  // namespace

std::vector<Tensor> sample_workspace(const ops::Node& node) {
  using enum ElementType;
  const Shape& logits = node.inputs_of<ops::Sample>().logits.shape();
  const Shape parts = logits.with(1, divide_up(logits[1], SAMPLING_PART));
  const Device device = node.device();
  return {tensor::placeholder(logits, f32, device), tensor::placeholder(parts, u64, device),
          tensor::placeholder(parts, f32, device), tensor::placeholder(logits.with(1, DIGIT_VALUES), u64, device),
          tensor::placeholder(logits.with(1, sizeof(SamplingCut)), u8, device)};
}

void lower(const ops::Sample& op, const ops::Node& node, Steps& steps) {
  const auto in = node.inputs_of(op);
  const std::vector<Tensor>& all = node.outputs;
  const SampleOutputs out{all[0], all[1], all[2], all[3], all[4], all[5], all[6]};
  const std::int64_t rows = in.logits.shape()[0];
  const std::int64_t vocabulary = in.logits.shape()[1];
  const std::int64_t parts = out.parts.shape().count();
  const int count_bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(vocabulary)));
  SamplingParameters parameters{.vocabulary = vocabulary,
                                .parts = parts / rows,
                                .unit_weight = std::ldexp(1.0F, 64 - count_bits)};  // The greatest whose sums fit.
  const auto launch = [&](std::string_view name, std::int64_t groups, const auto&... operands) {
    steps.launch(steps.kernel(File::sampling, name), groups, parameters, in.settings, operands...);
  };
  const auto cut = [&](bool by_count) {
    parameters.by_count = by_count ? 1 : 0;
    for (parameters.shift = 32 - DIGIT_BITS; parameters.shift >= 0; parameters.shift -= DIGIT_BITS) {
      launch("weigh_digits", parts, out.scores, out.choices, out.cuts, out.masses);
      launch("choose_digit", rows, out.masses, out.cuts);
    }
  };

  launch("score_tokens", parts, in.logits, in.lists, out.scores, out.parts);
  launch("find_likeliest", rows, out.scores, out.parts, out.choices, out.cuts, out.masses);
  if (op.cuts_top_k) cut(/*by_count=*/true);
  if (op.cuts_top_p) cut(/*by_count=*/false);
  if (op.draws) {
    launch("weigh_parts", parts, out.scores, out.choices, out.cuts, out.parts);
    launch("draw_token", rows, out.scores, out.cuts, out.parts, out.choices);
  }
  if (op.scores) {
    launch("sum_parts", parts, in.logits, out.parts, out.part_sums);
    launch("find_logprobs", rows, in.logits, out.choices, out.part_sums, out.parts, out.logprobs);
  }
}

}  // namespace ingot::gpu
