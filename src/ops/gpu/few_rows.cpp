#include "ops/gpu/few_rows.hpp"

#include <ingot/experts.hpp>

#include "base/fail.hpp"
#include "ops/gpu/experts.hpp"
#include "ops/gpu/quantized_layout.hpp"
#include "ops/gpu/samples.hpp"
#include "tensor/axes.hpp"

namespace ingot::gpu {
namespace {

constexpr int strip_depth = STRIP_DEPTH;

class FewRowsProduct final : public Tuning {
 public:
  FewRowsProduct(const MatrixUnits& units, bool is_quantized)
      : Tuning{fmt::format("product of a few rows {} on {}", is_quantized ? "with quantized weights" : "in bf16",
                           units.name),
               is_quantized || units.operand == ElementType::f32 ? f32_tolerance : bf16_tolerance},
        units_{units},
        is_quantized_{is_quantized} {}

  bool suits(const ops::Node& node) const override {
    if (!node.is<ops::Linear, ops::ExpertProduct>() || !units_.are_in(node.device())) return false;
    if (node.is<ops::ExpertProduct>()) {
      return !std::get<ops::ExpertProduct>(node.op).transposed && node.outputs[0].shape().count() > 0 &&
             takes(node.inputs_of<ops::ExpertProduct>().stack);
    }
    const std::int64_t rows = rows_of(node);
    return rows > 1 && (is_quantized_ || rows <= most_vector_rows) && takes(ops::product_of(node, 0).weights);
  }

  bool absorbs(const ops::Node& feeder, std::size_t input) const override { return input == 0 && is_rms_norm(feeder); }

  /// The gathered x, and then what experts need on any path.
  std::vector<Tensor> workspace(const ops::Node& node) const override {
    std::vector tensors{units_.gathered(rows_of(node), node.inputs[0].shape()[-1],
                                        is_quantized_ ? units_.quantized_parts : 1, node.device())};
    if (node.is<ops::Linear>()) return tensors;
    ops::Node prepared = node;
    add_expert_workspace(prepared);
    tensors.insert(tensors.end(), prepared.outputs.begin() + 1, prepared.outputs.end());
    return tensors;
  }

  std::string load(Device device) const override { return load_file(device, *units_.file, scale_type); }

  void lower(const Replacement& replacement, Steps& steps) const override {
    if (replacement.node.is<ops::ExpertProduct>()) {
      lower_experts(replacement, steps);
      return;
    }
    units_.gather(replacement, replacement.workspace[0], steps);
    Products products{replacement.node};
    products.x = {};
    products.launch(steps, kernel(replacement.workspace[0].device(), "multiply_few_rows"),
                    products.divide(BAND_ROWS, PANEL_ROWS), replacement.workspace[0]);
  }

  /// The first depth takes a second round, which ends within a group.
  std::vector<Tensor> sample(Samples& samples) const override {
    constexpr std::int64_t depth = usual_threads / subgroup_threads * strip_depth + OCTET;
    constexpr std::int64_t columns = PANEL_ROWS + 1;
    const auto matrix = [&](const Shape& shape) {
      return is_quantized_ ? samples.quantized_matrix(shape, quantized::Code::q5) : samples.packed_matrix(shape);
    };
    const std::int64_t rows = is_quantized_ ? SPARE_ROWS + 1 : 3;
    const Tensor x = rms_norm(samples.reals({rows, depth}), samples.reals({depth}), 0.25F);
    const Tensor y = samples.reals({2, least_matrix_depth});
    const Tensor gate = linear(y, matrix({PANEL_ROWS, least_matrix_depth}));
    const Tensor up = linear(y, matrix({PANEL_ROWS, least_matrix_depth}), samples.reals({PANEL_ROWS}));
    return {linear(x, matrix({columns, depth})) + samples.reals({rows, columns}),
            activate(gate, up, Activation::swiglu),
            expert_linear(y, Tensor::from({1, -1, 0, 1}, {2, 2}), matrix({2, 3, least_matrix_depth}),
                          {.bias = samples.reals({2, 3}), .shares = samples.reals({2, 2})})};
  }

 private:
  static std::int64_t rows_of(const ops::Node& node) {
    return node.is<ops::Linear>() ? row_count(node.inputs[0].shape()) : ops::ids_of(node).shape().count();
  }

  bool takes(const Tensor& weights) const {
    const std::int64_t depth = weights.shape()[-1];
    if (depth < least_matrix_depth || depth > most_for_32_bits / (std::int64_t{4} * BAND_ROWS)) return false;
    if (is_quantized_) return tensor::layout_of(weights).has_value();
    return weights.type() == ElementType::bf16 && depth % chunk_elements(ElementType::bf16) == 0;
  }

  SizedKernel kernel(Device device, std::string_view name) const {
    return find_kernel(device, *units_.file, name, scale_type);
  }

  void lower_experts(const Replacement& replacement, Steps& steps) const {
    ops::Node node = replacement.node;
    node.outputs.insert(node.outputs.end(), replacement.workspace.begin() + 1, replacement.workspace.end());
    const auto in = node.inputs_of<ops::ExpertProduct>();
    const ExpertSteps experts{node, steps};
    units_.gather(replacement, replacement.workspace[0], steps, experts.sorted(), experts.parameters.a_sharing);
    steps.launch(kernel(node.device(), "multiply_expert_rows"), experts.blocks() * (experts.parameters.experts + 1),
                 experts.parameters, replacement.workspace[0], experts.sorted(), in.stack, in.bias,
                 experts.destination());
    experts.mix();
  }

  MatrixUnits units_;
  bool is_quantized_;
};

}  // namespace

Tensor MatrixUnits::gathered(std::int64_t rows, std::int64_t depth, std::int64_t parts, Device device) const {
  return tensor::placeholder({rows + SPARE_ROWS, parts, round_up(depth, strip_depth)}, operand, device);
}

void MatrixUnits::gather(const Replacement& replacement, const Tensor& out, Steps& steps, const Tensor& sorted,
                         std::int64_t sharing) const {
  const Tensor norm_weight = replacement.factor(0);
  const GatherParameters parameters{
      .rows = out.shape()[0] - SPARE_ROWS,
      .depth = replacement.source(0).shape()[-1],
      .padded_depth = out.shape()[2],
      .sharing = sharing,
      .parts = static_cast<std::int32_t>(out.shape()[1]),
      .has_norm = norm_weight ? 1 : 0,
      .epsilon = norm_weight ? std::get<ops::Norm>(replacement.feeders[0].op).epsilon : 1};
  steps.launch(find_kernel(out.device(), *file, "gather_rows", scale_type), out.shape()[0], parameters,
               replacement.source(0), norm_weight, sorted, out);
}

const Tuning* new_few_rows_product(const MatrixUnits& units, bool is_quantized) {
  return new FewRowsProduct{units, is_quantized};
}

}  // namespace ingot::gpu
