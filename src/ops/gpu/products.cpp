#include "ops/gpu/products.hpp"

#include "ops/gpu/quantized_layout.hpp"
#include "tensor/axes.hpp"

namespace ingot::gpu {

Products::Products(const ops::Node& node)
    : x{node.inputs_of<ops::Linear>().x}, residual{node.inputs_of<ops::Linear>().residual} {
  const auto& op = std::get<ops::Linear>(node.op);
  parameters = {.rows = row_count(x.shape()),
                .depth = x.shape()[-1],
                .layout = layout_of(ops::product_of(node, 0).weights),
                .has_residual = residual ? 1 : 0,
                .activation = number_of(op.activation),
                .gated = op.gated ? 1 : 0};
  for (std::size_t i = 0; i < ops::product_count(node); ++i) {
    const ops::ProductInputs in = ops::product_of(node, i);
    sets.at(i) = {in.weights, in.bias, i < node.outputs.size() ? node.outputs[i] : Tensor{}};
    parameters.columns[i] = sets[i].out ? sets[i].out.shape()[-1] : 0;
    parameters.biases |= sets[i].bias ? 1U << i : 0;
  }
}

std::int64_t Products::divide(std::int64_t band_rows, std::int64_t weight_rows) {
  parameters.bands = divide_up(parameters.rows, band_rows);
  std::int64_t blocks = 0;
  for (std::size_t i = 0; i < sets.size(); ++i) {
    parameters.first_block[i] = blocks;
    blocks += divide_up(parameters.columns[i], parameters.gated != 0 ? weight_rows / 2 : weight_rows);
  }
  return blocks * parameters.bands;
}

bool is_rms_norm(const ops::Node& node) {
  const auto* norm = std::get_if<ops::Norm>(&node.op);
  return norm != nullptr && !norm->centred;
}

bool absorb_norm(const ops::Node& feeder, LinearParameters& parameters) {
  if (!is_rms_norm(feeder)) return false;
  parameters.has_norm = 1;
  parameters.epsilon = std::get<ops::Norm>(feeder.op).epsilon;
  return true;
}

bool is_aligned_product(const ops::Node& node, ElementType type) {
  if (!node.is<ops::Linear>() || node.inputs_of<ops::Linear>().x.shape().count() == 0) return false;
  const Tensor& weights = ops::product_of(node, 0).weights;
  return weights.type() == type && storage_size(type, weights.shape()[1]) % load_bytes == 0;
}

void lower(const ops::Linear& /*op*/, const ops::Node& node, Steps& steps) {
  Products products{node};
  const bool is_quantized = tensor::layout_of(products.sets[0].weights).has_value();
  if (products.parameters.rows > most_vector_rows && chosen_path() != Path::invariant) {
    const SizedKernel kernel = is_quantized
                                   ? steps.kernel(File::quantized_weights, "multiply_quantized_tiles", scale_type)
                                   : steps.kernel(File::weights, "multiply_tiles", products.type());
    products.launch(steps, kernel, products.divide(kernel.threads / TILE_LANES * TILE_THREAD_ROWS, TILE_COLUMNS));
  } else if (is_quantized) {
    const SizedKernel kernel = steps.kernel(File::quantized_weights, "multiply_quantized_vectors", scale_type);
    products.launch(steps, kernel, products.divide(QUANTIZED_TOKENS, PANEL_ROWS));
  } else {
    const SizedKernel kernel = steps.kernel(File::weights, "multiply_vectors", products.type());
    products.launch(steps, kernel, products.divide(VECTOR_TOKENS, kernel.threads / subgroup_threads * VECTOR_COLUMNS));
  }
}

}  // namespace ingot::gpu
