// Products, lookups, norms, activations and RoPE.
#include <array>
#include <span>

#include "ops/gpu/lowering.hpp"
#include "tensor/axes.hpp"
#include "tensor/state.hpp"

namespace ingot::gpu {
namespace {

/// Up to this many rows, reading the weights once more for each few costs less than a tile that is mostly empty.
constexpr std::int64_t most_vector_rows = 8;

std::int32_t number_of(std::optional<ops::Curve> curve) {
  if (!curve) return CURVE_NONE;
  if (curve == ops::Curve::gelu) return CURVE_GELU;
  return curve == ops::Curve::gelu_tanh ? CURVE_GELU_TANH : CURVE_SILU;
}

struct Product {
  Tensor weights;
  Tensor bias;
  Tensor out;  ///< Null for the second of a gated pair.
};

/// One launch, for products whose weights have one type.
void add_products(const ops::Linear& op, const ops::Node& node, std::span<const Product> products, Steps& steps) {
  const Tensor& x = node.inputs[0];
  const Tensor& residual = node.inputs[1];
  const std::int64_t rows = row_count(x.shape());
  const bool is_tiled = rows > most_vector_rows;
  const SizedKernel kernel =
      steps.kernel(File::weights, is_tiled ? "multiply_tiles" : "multiply_vectors", products[0].weights.type());
  const std::int64_t band_rows = is_tiled ? kernel.threads / TILE_LANES * TILE_THREAD_ROWS : VECTOR_TOKENS;
  const std::int64_t weight_rows = is_tiled ? TILE_COLUMNS : kernel.threads / subgroup_threads * VECTOR_COLUMNS;

  LinearParameters parameters{.rows = rows,
                              .depth = x.shape()[-1],
                              .bands = divide_up(rows, band_rows),
                              .has_residual = residual ? 1 : 0,
                              .curve = number_of(op.curve),
                              .gated = op.gated ? 1 : 0};
  std::array<Product, MAX_PRODUCTS> sets;
  std::ranges::copy(products, sets.begin());
  std::int64_t blocks = 0;
  for (std::size_t i = 0; i < sets.size(); ++i) {
    parameters.columns[i] = sets[i].out ? sets[i].out.shape()[-1] : 0;
    parameters.first_block[i] = blocks;
    parameters.biases |= sets[i].bias ? 1U << i : 0;
    blocks += divide_up(parameters.columns[i], op.gated ? weight_rows / 2 : weight_rows);
  }
  const auto& [first, second, third] = sets;
  steps.launch(kernel, blocks * parameters.bands, parameters, x, residual, first.weights, first.bias, first.out,
               second.weights, second.bias, second.out, third.weights, third.bias, third.out);
}

}  // namespace

void lower(const ops::Linear& op, const ops::Node& node, Steps& steps) {
  std::vector<Product> products;
  for (std::size_t i = 0; ops::Linear::first_product + 2 * i < node.inputs.size(); ++i) {
    const Tensor* operands = &node.inputs[ops::Linear::first_product + 2 * i];
    if (products.size() == MAX_PRODUCTS || (i > 0 && operands[0].type() != products[0].weights.type())) {
      add_products(op, node, products, steps);
      products.clear();
    }
    products.push_back({operands[0], operands[1], i < node.outputs.size() ? node.outputs[i] : Tensor{}});
  }
  add_products(op, node, products, steps);
}

void lower(const ops::Pack& op, const ops::Node& node, Steps& steps) {
  const Tensor& rows = node.inputs[0];
  steps.copy(node.outputs[0], storage_size(rows.type(), op.first_row * rows.shape()[1]), rows);
}

void lower(const ops::Embedding& /*op*/, const ops::Node& node, Steps& steps) {
  const Tensor& table = node.inputs[0];
  const Tensor& ids = node.inputs[1];
  const std::int64_t rows = table.shape()[0];
  const Steps::Check check = steps.add_check([rows](std::int32_t id) { return ops::id_outside_table(id, rows); });
  const EmbeddingParameters parameters{.rows = rows, .width = table.shape()[1], .check = check.number};
  const SizedKernel kernel = steps.kernel(File::weights, "embed", table.type());
  steps.launch(kernel, ids.shape().count() * kernel.groups_for(parameters.width), parameters, table, ids,
               node.outputs[0], check.fault);
}

void lower(const ops::Norm& op, const ops::Node& node, Steps& steps) {
  const Tensor& x = node.inputs[0];
  const Tensor& bias = node.inputs[2];
  const NormParameters parameters{
      .width = x.shape()[-1], .epsilon = op.epsilon, .centred = op.centred ? 1 : 0, .has_bias = bias ? 1 : 0};
  steps.launch(steps.kernel(File::rows, "normalize_rows"), row_count(x.shape()), parameters, x, node.inputs[1], bias,
               node.outputs[0]);
}

void lower(const ops::Activate& op, const ops::Node& node, Steps& steps) {
  const Tensor& factor = node.inputs[1];
  const ActivateParameters parameters{.count = node.outputs[0].shape().count(),
                                      .curve = number_of(op.curve),
                                      .slope = op.slope ? 1 : 0,
                                      .has_factor = factor ? 1 : 0};
  const SizedKernel kernel = steps.kernel(File::arithmetic, "activate");
  steps.launch(kernel, kernel.groups_for(parameters.count), parameters, node.inputs[0], factor, node.outputs[0]);
}

void lower(const ops::RopeRotations& /*op*/, const ops::Node& node, Steps& steps) {
  const Shape& shape = node.outputs[0].shape();
  const SizedKernel kernel = steps.kernel(File::rows, "rope_rotations");
  steps.launch(kernel, kernel.groups_for(shape.count() / 2), RopeParameters{.tokens = shape[0], .pairs = shape[2]},
               node.inputs[0], node.inputs[1], node.outputs[0]);
}

void lower(const ops::Rope& /*op*/, const ops::Node& node, Steps& steps) {
  const Shape& shape = node.outputs[0].shape();
  const RopeParameters parameters{.tokens = shape[0], .heads = shape[1], .pairs = shape[2] / 2};
  const SizedKernel kernel = steps.kernel(File::rows, "rope");
  steps.launch(kernel, kernel.groups_for(shape.count() / 2), parameters, node.inputs[0], node.inputs[1],
               node.outputs[0]);
}

}  // namespace ingot::gpu
