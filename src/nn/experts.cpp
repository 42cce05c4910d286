#include <ingot/experts.hpp>

#include "base/fail.hpp"
#include "nn/initial_values.hpp"
#include "nn/stored_parameters.hpp"

namespace ingot {
namespace {

/// The parts of a stack of this shape, as the checkpoint has them.
std::vector<Tensor> take_stack(const Parameters& parameters, const Shape& shape, const std::string& whole,
                               const std::vector<std::string>& parts) {
  if (!parameters.scope(0).scope(parts.front()).contains("weight")) {
    return {parameters.stack(whole, shape[0], shape[1], shape[2])};
  }
  std::vector<Tensor> matrices;
  if (nn::options_of(parameters).frozen) {
    if (nn::have_one_form(parameters, parts)) return {nn::stack_of_parts(parameters, whole, shape, parts)};
    matrices.reserve(parts.size());
    for (const std::string& part : parts) {
      matrices.push_back(nn::stack_of_parts(parameters, part, shape.with(1, shape[1] / std::ssize(parts)), {&part, 1}));
    }
    return matrices;
  }
  for (std::int64_t expert = 0; expert < shape[0]; ++expert) {
    for (const std::string& part : parts) {
      matrices.push_back(parameters.scope(expert).scope(part).matrix("weight", shape[1] / std::ssize(parts), shape[2]));
    }
  }
  return matrices;
}

Tensor as_stack(const std::vector<Tensor>& parts, const Shape& shape) {
  return parts.front().shape() == shape ? parts.front() : reshape(concatenate(parts, 0), shape);
}

}  // namespace

Router::Router(const Parameters& parameters, const RouterOptions& options)
    : options_{options},
      weight_{parameters.matrix("weight", options.experts, options.width, {.least_bits = 16})},
      bias_{options.bias ? parameters.tensor("bias", {options.experts}, nn::linear_values(options.width)) : Tensor{}} {
  require(options.chosen >= 1 && options.chosen <= options.experts, "Router: a token cannot choose {} of {} experts",
          options.chosen, options.experts);
}

Routing Router::operator()(const Tensor& x) const {
  return route(linear(x, weight_, bias_), options_.chosen, options_.normalized);
}

Experts::Experts(const Parameters& parameters, const ExpertsOptions& options)
    : options_{options},
      gate_up_{take_stack(parameters, {options.experts, 2 * options.hidden, options.width}, options.gate_up,
                          {options.names.gate, options.names.up})},
      down_{take_stack(parameters, {options.experts, options.width, options.hidden}, options.down,
                       {options.names.down})} {}

Tensor Experts::operator()(const Tensor& x, const Routing& routing) const {
  const auto product = [&](const Tensor& stack) { return expert_linear(x, routing.ids, stack); };
  const Tensor hidden =
      gate_up_.size() == 2 && gate_up_[0].is_packed()  // They came in two formats.
          ? activate(product(gate_up_[0]), product(gate_up_[1]), options_.activation)
          : expert_linear(x, routing.ids, as_stack(gate_up_, {options_.experts, 2 * options_.hidden, options_.width}),
                          {.activation = options_.activation});
  const Tensor down = as_stack(down_, {options_.experts, options_.width, options_.hidden});
  return expert_linear(hidden, routing.ids, down, {.shares = routing.shares});
}

}  // namespace ingot
