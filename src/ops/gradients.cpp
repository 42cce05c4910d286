#include "ops/gradients.hpp"

#include <algorithm>
#include <array>
#include <ingot/custom_op.hpp>
#include <ingot/experts.hpp>
#include <ingot/ops.hpp>

#include "base/fail.hpp"
#include "ops/dispatch.hpp"
#include "ops/matmul.hpp"
#include "ops/packed_gradients.hpp"
#include "tensor/axes.hpp"

namespace ingot::ops {
namespace {

Tensor as_matrix(const Tensor& x) { return reshape(x, {row_count(x.shape()), x.shape()[-1]}); }

/// Undoes broadcasting: sums along the axes that `shape` repeated.
Tensor sum_to(Tensor x, const Shape& shape) {
  while (x.shape().rank() > shape.rank()) x = sum(x, 0);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (x.shape()[axis] != shape[axis]) x = reshape(sum(x, axis), x.shape().with(axis, 1));
  }
  return x;
}

/// Of each row of a with that of b, as [..., 1].
Tensor row_products(const Tensor& a, const Tensor& b) { return reshape(sum(a * b, -1), a.shape().with(-1, 1)); }

/// One of the equal parts along an axis.
Tensor part_of(const Tensor& x, int axis, std::int64_t part, std::int64_t size = 1) {
  return slice(x, axis, part * size, (part + 1) * size);
}

/// `gradient` where x is above 0, and 0 elsewhere.
Tensor where_positive(const Tensor& x, const Tensor& gradient) {
  return dispatch("clamp", Activate{ActivationFunction::relu, /*slope=*/true}, {x, gradient}, x.shape());
}

Tensor identity_matrix(std::int64_t size, Device device) {
  std::vector<float> elements(size * size);
  for (std::int64_t i = 0; i < size; ++i) elements[i * size + i] = 1;
  return Tensor::from(elements, {size, size}, device);
}

/// One overload for each op that has a gradient.
class Rules {
 public:
  Rules(const Node& node, std::span<const Tensor> gradients, std::span<Gathered* const> targets)
      : node_{node}, inputs_{node.inputs}, gradients_{gradients}, gradient_{gradients.front()}, targets_{targets} {}

  void operator()(const Binary& op) const {
    const auto in = node_.inputs_of(op);
    using enum Binary::Kind;
    const auto of_first = [&] {
      if (op.kind == multiply) return gradient_ * in.b;
      return op.kind == divide ? gradient_ / in.b : gradient_;
    };
    if (wants(in.a)) give(in.a, sum_to(of_first(), in.a.shape()));
    if (!wants(in.b)) return;
    if (op.kind == add) give(in.b, sum_to(gradient_, in.b.shape()));
    if (op.kind == subtract) give(in.b, sum_to(gradient_, in.b.shape()) * -1.0F);
    if (op.kind == multiply) give(in.b, sum_to(gradient_ * in.a, in.b.shape()));
    if (op.kind == divide) give(in.b, sum_to(of_first() * node_.outputs[0], in.b.shape()) * -1.0F);
  }

  void operator()(const Sum& op) const {
    const Tensor zeros = Tensor::zeros({op.length, 1}, ElementType::f32, node_.device());
    give(node_.inputs_of(op).x, reshape(gradient_, {op.outer, 1, op.inner}) + zeros);
  }

  void operator()(const Reshape& op) const {
    const auto in = node_.inputs_of(op);
    give(in.x, gradient_.to(in.x.device()));
  }
  void operator()(const Convert& op) const { give(node_.inputs_of(op).x, gradient_); }

  void operator()(const Copy& op) const {
    const auto in = node_.inputs_of(op);
    if (op.swapped_axes) {
      give(in.x, transpose(gradient_, op.swapped_axes->first, op.swapped_axes->second));
      return;
    }
    const int rank = in.x.shape().rank();
    const AddRuns runs{count_between(gradient_.shape(), op.axis, rank), count_between(in.x.shape(), op.axis, rank),
                       op.offset};
    const Tensor& total = own(in.x);
    dispatch({node_.name, runs, {gradient_, total}, {total}});
  }

  void operator()(const Concatenate& op) const {
    std::int64_t begin = 0;
    for (const Tensor& part : inputs_) {
      const std::int64_t end = begin + part.shape()[op.axis];
      if (wants(part)) give(part, slice(gradient_, op.axis, begin, end));
      begin = end;
    }
  }

  void operator()(const Softmax& op) const {
    const Tensor& result = node_.outputs[0];
    give(node_.inputs_of(op).x, result * (gradient_ - row_products(gradient_, result)));
  }

  void operator()(const TopK& op) const {
    const auto in = node_.inputs_of(op);
    const Tensor places = embedding(identity_matrix(in.x.shape()[-1], node_.device()), node_.outputs[1]);
    give(in.x, sum(places * reshape(gradient_, places.shape().with(-1, 1)), -2));
  }

  void operator()(const Matmul& op) const {
    const auto in = node_.inputs_of(op);
    pass_product(op, in);
  }

  void operator()(const Linear& op) const {
    const auto in = node_.inputs_of(op);
    if (!in.weights.is_packed()) {
      pass_product({.b_transposed = true, .precision = in.weights.type()}, {in.x, in.weights, in.bias});
      return;
    }
    if (wants(in.x)) give(in.x, times_packed(as_matrix(gradient_), in.weights));
    pass_bias(in.bias);
  }

  void operator()(const ExpertProduct& op) const {
    const auto in = node_.inputs_of(op);
    if (wants(in.x)) {
      const Tensor of_pairs = in.stack.is_packed()
                                  ? times_packed_stack(gradient_, in.ids, in.stack)
                                  : expert_linear(gradient_, in.ids, in.stack, {.transposed = !op.transposed});
      give(in.x, in.x.shape().rank() == 2 ? sum(of_pairs, 1) : of_pairs);
    }
    if (wants(in.stack)) {
      give(in.stack,
           dispatch(node_.name, ExpertOuterProduct{},
                    {op.transposed ? in.x : gradient_, in.ids, op.transposed ? gradient_ : in.x}, in.stack.shape()));
    }
    if (wants(in.bias)) add_rows(in.bias, in.ids, {});
  }

  void operator()(const Embedding& op) const {
    const auto in = node_.inputs_of(op);
    add_rows(in.table, in.ids, {op.padding});
  }

  void operator()(const Norm& op) const {
    const auto in = node_.inputs_of(op);
    const auto results =
        dispatch_several(node_.name, NormGradient{op}, {in.x, in.weight, gradient_}, {in.x.shape(), in.x.shape()});
    give(in.x, results[0]);
    if (wants(in.weight)) give(in.weight, sum(as_matrix(results[1]), 0));
    pass_bias(in.bias);
  }

  void operator()(const Function& op) const {
    const auto in = node_.inputs_of(op);
    const Tensor& y = node_.outputs[0];
    switch (op.kind) {
      case Function::Kind::exp: give(in.x, gradient_ * y); break;
      case Function::Kind::log: give(in.x, gradient_ / in.x); break;
      case Function::Kind::sqrt: give(in.x, gradient_ / (y + y)); break;
      case Function::Kind::tanh: give(in.x, gradient_ * (1 - y * y)); break;
      case Function::Kind::sigmoid: give(in.x, gradient_ * y * (1 - y)); break;
      case Function::Kind::softplus: give(in.x, gradient_ * sigmoid(in.x)); break;
      case Function::Kind::clamp: give(in.x, where_positive(y - op.low, where_positive(op.high - y, gradient_))); break;
    }
  }

  void operator()(const Activate& op) const {
    const auto in = node_.inputs_of(op);
    const Activate slope{.activation = op.activation, .slope = true};
    if (wants(in.x))
      give(in.x, dispatch(node_.name, slope, {in.x, in.factor ? gradient_ * in.factor : gradient_}, in.x.shape()));
    if (wants(in.factor)) give(in.factor, dispatch(node_.name, op, {in.x, gradient_}, in.x.shape()));
  }

  void operator()(const Dropout& op) const {
    const auto in = node_.inputs_of(op);
    give(in.x, dispatch(node_.name, op, {gradient_, in.seeds}, in.x.shape()));
  }

  void operator()(const RopeRotations& op) const {
    const auto in = node_.inputs_of(op);
    const Tensor& rotations = node_.outputs[0];
    const Tensor of_angles =
        part_of(gradient_, 1, 1) * part_of(rotations, 1, 0) - part_of(gradient_, 1, 0) * part_of(rotations, 1, 1);
    give(in.frequencies,
         sum(of_angles * reshape(convert(in.positions, ElementType::f32), {in.positions.shape()[0], 1, 1}), 0));
  }

  void operator()(const Rope& op) const {
    const auto in = node_.inputs_of(op);
    const Tensor backwards = Tensor::from(std::array{1.0F, -1.0F}, {2, 1}, node_.device());
    if (wants(in.x)) give(in.x, rope(gradient_, in.rotations * backwards));
    if (!wants(in.rotations)) return;
    const std::int64_t half = in.rotations.shape()[2];
    const auto term = [&](int of_gradient, int of_x) {
      return sum(part_of(gradient_, 2, of_gradient, half) * part_of(in.x, 2, of_x, half), 1);
    };
    give(in.rotations, concatenate({term(0, 0) + term(1, 1), term(1, 0) - term(0, 1)}, 1));
  }

  void operator()(const BatchAttention& op) const {
    const auto in = node_.inputs_of(op);
    Tensor overlaps = row_products(gradient_, node_.outputs[0]);
    if (const Tensor& of_log_sums = gradients_[1]) overlaps = overlaps - of_log_sums;
    const auto results = dispatch_several(
        node_.name, BatchAttentionGradient{op},
        {in.queries, in.keys, in.values, node_.outputs[1], gradient_, overlaps, in.seeds, in.positions, in.lengths},
        {in.queries.shape(), in.keys.shape(), in.values.shape()});
    for (std::size_t i = 0; i < results.size(); ++i) give(inputs_[i], results[i]);
  }

  void operator()(const CrossEntropy& op) const {
    const auto in = node_.inputs_of(op);
    give(in.logits, dispatch(node_.name, CrossEntropyGradient{op.ignored_label},
                             {in.logits, in.labels, node_.outputs[2], gradient_}, in.logits.shape()));
  }

  void operator()(const Custom& custom) const {
    const CustomOp& op = *custom.op;
    if (!op.gradient) missing("its CustomOp has no such function");
    const std::span outputs = std::span{node_.outputs}.first(op.outputs.size());
    std::vector<Tensor> of_outputs{gradients_.begin(), gradients_.end()};
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (!of_outputs[i]) of_outputs[i] = fresh_zeros(outputs[i].shape(), node_.device());
    }
    const std::vector<Tensor> results =
        op.gradient({inputs_, outputs, std::span{node_.outputs}.subspan(outputs.size(), op.saved.size()), of_outputs,
                     std::vector<bool>(targets_.begin(), targets_.end())});
    require(results.size() == inputs_.size(), "{}: its gradient returned {} tensors for {} inputs", op.name,
            results.size(), inputs_.size());
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (!wants(inputs_[i]) || !results[i]) continue;
      require(results[i].shape() == inputs_[i].shape() && results[i].type() == ElementType::f32,
              "{}: the gradient of input {}, which is {}, is {}", op.name, i, inputs_[i], results[i]);
      targets_[i]->add(results[i], /*is_new=*/false);
    }
  }

  void operator()(const Attention& /*op*/) const { missing("use the attention that takes no KvCache"); }
  void operator()(const Convolution& /*op*/) const { missing("use the form that takes no states"); }
  void operator()(const DeltaRule& /*op*/) const { missing("use the form that takes no states"); }
  void operator()(const auto& /*op*/) const { missing("it is no step of a forward pass"); }

 private:
  // An `input` is one of the node's own, not a copy, since one tensor may be several inputs.

  Gathered* target_of(const Tensor& input) const { return targets_[&input - inputs_.data()]; }
  bool wants(const Tensor& input) const { return target_of(input) != nullptr; }
  const Tensor& own(const Tensor& input) const { return target_of(input)->own(input); }

  /// `term` is a view of the result's gradient, or new. It may have any shape with the right count.
  void give(const Tensor& input, const Tensor& term) const {
    if (!wants(input)) return;
    target_of(input)->add(reshape(term, input.shape()), &tensor::storage_of(term) != &tensor::storage_of(gradient_));
  }

  void add_rows(const Tensor& table, const Tensor& ids, const AddRows& op) const {
    const Tensor& total = own(table);
    dispatch({node_.name, op, {gradient_, ids, total}, {total}});
  }

  void pass_bias(const Tensor& input) const {
    if (wants(input)) give(input, sum(as_matrix(gradient_), 0));
  }

  void pass_product(const Matmul& op, const Matmul::Inputs& in) const {
    const bool is_shared = in.b.shape().rank() == 2;
    const Tensor a = is_shared ? as_matrix(in.a) : in.a;
    const Tensor b = convert(in.b, ElementType::f32);
    const Tensor g = is_shared ? as_matrix(gradient_) : gradient_;
    const auto product = [&](const Tensor& left, bool left_transposed, const Tensor& right, bool right_transposed) {
      return multiply_matrices(node_.name, {left_transposed, right_transposed, op.precision}, left, right);
    };
    if (wants(in.a)) {
      give(in.a, op.a_transposed ? product(b, op.b_transposed, g, true) : product(g, false, b, !op.b_transposed));
    }
    if (wants(in.b)) {
      give(in.b, op.b_transposed ? product(g, true, a, op.a_transposed) : product(a, !op.a_transposed, g, false));
    }
    pass_bias(in.bias);
  }

  [[noreturn]] void missing(std::string_view reason) const {
    fail(ErrorCode::unsupported, "{}: there is no gradient for {} on {}; {}", node_.name, inputs_.front(),
         node_.device().id(), reason);
  }

  const Node& node_;
  std::span<const Tensor> inputs_;
  std::span<const Tensor> gradients_;
  Tensor gradient_;  ///< Of the first output.
  std::span<Gathered* const> targets_;
};

}  // namespace

void Gathered::add(const Tensor& term, bool is_new) {
  if (is_own_) {
    dispatch({"add", AddRuns{term.shape().count()}, {term, value_}, {value_}});
    return;
  }
  is_own_ = is_new || value_;
  value_ = value_ ? value_ + term : term;
}

const Tensor& Gathered::own(const Tensor& operand) {
  if (!is_own_) value_ = value_ ? duplicate(value_) : fresh_zeros(operand.shape(), operand.device());
  is_own_ = true;
  return value_;
}

std::size_t differentiable_outputs(const Node& node) {
  if (node.is<BatchAttention>()) return 2;
  const auto* custom = std::get_if<Custom>(&node.op);
  return custom ? custom->op->outputs.size() : 1;
}

void pass_gradients(const Node& node, std::span<const Tensor> of_outputs, std::span<Gathered* const> targets) {
  std::visit(Rules{node, of_outputs, targets}, node.op);
}

}  // namespace ingot::ops
