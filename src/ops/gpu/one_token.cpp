// The tunings for generation, which every GPU has. A decoder layer comes to six launches: queries, keys and values with
// their norm; attention with RoPE and the store; the merge of its splits; and three more products.
#include <array>

#include "base/fail.hpp"
#include "ops/gpu/attention.hpp"
#include "ops/gpu/products.hpp"
#include "ops/gpu/quantized_layout.hpp"
#include "ops/gpu/samples.hpp"
#include "ops/gpu/tuning.hpp"
#include "quantized_row_product.kernel.hpp"
#include "row_product.kernel.hpp"
#include "tensor/axes.hpp"
#include "token_attention.kernel.hpp"
#include "wide_token_attention.kernel.hpp"

namespace ingot::gpu {
namespace {

bool has_one_row(const ops::Node& product) {
  const Shape& shape = product.inputs_of<ops::Linear>().x.shape();
  return row_count(shape) == 1 && shape.count() <= most_for_32_bits;
}

Products with_their_norm(const Replacement& replacement) {
  Products products{replacement.node};
  products.x = replacement.source(ops::Linear::x_input);
  absorb_norm(replacement.feeders[ops::Linear::x_input], products.parameters);
  return products;
}

class RowProduct final : public Tuning {
 public:
  explicit RowProduct(ElementType type)
      : Tuning{fmt::format("product of one row in {}", to_string(type)), f32_tolerance}, type_{type} {}

  bool suits(const ops::Node& node) const override { return is_aligned_product(node, type_) && has_one_row(node); }

  bool absorbs(const ops::Node& feeder, std::size_t input) const override {
    return input == ops::Linear::x_input && is_rms_norm(feeder);
  }

  std::string load(Device device) const override { return load_file(device, row_product_kernels(), type_); }

  void lower(const Replacement& replacement, Steps& steps) const override {
    Products products = with_their_norm(replacement);
    const SizedKernel kernel = find_kernel(products.x.device(), row_product_kernels(), "multiply_row", type_);
    products.launch(steps, kernel, products.divide(1, ROW_COLUMNS), replacement.factor(ops::Linear::x_input));
  }

  /// A group's whole round of loads, and one chunk more.
  std::vector<Tensor> sample(Samples& samples) const override {
    return samples.products(1, (ROW_STEPS * usual_threads + 1) * chunk_elements(type_), ROW_COLUMNS + 1, type_);
  }

 private:
  ElementType type_;
};

class QuantizedRowProduct final : public Tuning {
 public:
  QuantizedRowProduct() : Tuning{"product of one row with quantized weights", f32_tolerance} {}

  bool suits(const ops::Node& node) const override {
    if (!node.is<ops::Linear>() || !has_one_row(node)) return false;
    const auto& layout = tensor::layout_of(ops::product_of(node, 0).weights);
    return layout && layout->is_rotated() && layout->code != quantized::Code::q7;  // That has a third plane.
  }

  bool absorbs(const ops::Node& feeder, std::size_t input) const override {
    return input == ops::Linear::x_input && is_rms_norm(feeder);
  }

  std::string load(Device device) const override {
    return load_file(device, quantized_row_product_kernels(), scale_type);
  }

  void lower(const Replacement& replacement, Steps& steps) const override {
    Products products = with_their_norm(replacement);
    const SizedKernel kernel =
        find_kernel(products.x.device(), quantized_row_product_kernels(), "multiply_quantized_row", scale_type);
    const std::int64_t panels = products.parameters.gated != 0 ? 2 : 1;
    products.launch(steps, kernel, products.divide(1, panels * PANEL_ROWS), replacement.factor(ops::Linear::x_input));
  }

  /// Each code has one form of product. The last is a whole round, and the start of another.
  std::vector<Tensor> sample(Samples& samples) const override {
    using enum quantized::Code;
    constexpr std::int64_t depth = GROUP_WEIGHTS + 3;
    constexpr std::int64_t great_depth = usual_threads * OCTET + 4;
    constexpr std::int64_t columns = PANEL_ROWS + 1;
    const Tensor x = samples.reals({depth});
    const Tensor normed = rms_norm(x, samples.reals({depth}), 0.25F);
    const Tensor gate = linear(normed, samples.quantized_matrix({columns, depth}, q4));
    const Tensor up = linear(normed, samples.quantized_matrix({columns, depth}, q4), samples.reals({columns}));
    const Tensor long_x = samples.reals({great_depth});
    const Tensor long_product = linear(long_x, samples.quantized_matrix({columns - 1, great_depth}, q8));
    return {activate(gate, up, Activation::swiglu), linear(x, samples.quantized_matrix({1, depth}, q5)),
            linear(x, samples.quantized_matrix({2, depth}, q3), samples.reals({2})),
            linear(x, samples.quantized_matrix({columns, depth}, q6)), long_product + samples.reals({columns - 1})};
  }
};

class TokenAttention final : public Tuning {
 public:
  /// It takes heads of up to `chunks` loads.
  TokenAttention(ElementType type, const KernelFile& file, std::int64_t chunks)
      : Tuning{fmt::format("attention of one token in {} for heads of up to {}", to_string(type),
                           chunks * chunk_elements(type)),
               f32_tolerance},
        type_{type},
        file_{&file},
        widest_{chunks * chunk_elements(type)},
        narrowest_{chunks > NARROW_HEAD_CHUNKS ? NARROW_HEAD_CHUNKS * chunk_elements(type) : 0} {}

  bool suits(const ops::Node& node) const override {
    if (!node.is<ops::Attention>() || node.inputs_of<ops::Attention>().cache.type() != type_) return false;
    const AttentionParameters sizes = attention_sizes(node);
    return std::get<ops::Attention>(node.op).one_token_each && sizes.head_size == sizes.padded_size &&
           sizes.head_size > narrowest_ && sizes.head_size <= widest_ &&
           std::max(sizes.capacity, node.inputs_of<ops::Attention>().queries.shape().count()) <= most_for_32_bits;
  }

  bool absorbs(const ops::Node& feeder, std::size_t input) const override {
    if (!feeder.is<ops::Rope>()) return false;
    const auto in = feeder.inputs_of<ops::Rope>();
    const bool is_whole_head = 2 * in.rotations.shape()[2] == in.x.shape()[2];
    return is_whole_head && (input == ops::Attention::queries_input || input == ops::Attention::keys_input);
  }

  std::vector<Tensor> workspace(const ops::Node& node) const override {
    return {attention_parts(node, unsplit_groups(attention_sizes(node), usual_threads))};
  }

  std::string load(Device device) const override { return load_file(device, *file_, type_); }

  void lower(const Replacement& replacement, Steps& steps) const override {
    constexpr std::size_t queries = ops::Attention::queries_input;
    constexpr std::size_t keys = ops::Attention::keys_input;
    const ops::Node& node = replacement.node;
    const auto in = node.inputs_of<ops::Attention>();
    AttentionSteps attention{node, replacement.workspace[0], steps};
    AttentionParameters& parameters = attention.parameters;
    parameters.rotates_queries = replacement.factor(queries) ? 1 : 0;
    parameters.rotates_keys = replacement.factor(keys) ? 1 : 0;
    const SizedKernel kernel = find_kernel(node.device(), *file_, "attend_token", type_);
    steps.launch(kernel, unsplit_groups(parameters, kernel.threads) * parameters.splits, parameters,
                 replacement.source(queries), replacement.factor(queries), replacement.source(keys),
                 replacement.factor(keys), in.values, in.positions, in.pages, in.starts, in.cache,
                 attention.destination(), attention.fault);
    attention.merge();
  }

  /// The tokens end one tile of keys and start the next. The last call reads what they stored.
  std::vector<Tensor> sample(Samples& samples) const override {
    std::vector<Tensor> results =
        samples.attentions({KEY_TILE + 3, 2, narrowest_ + 16, type_}, 2, std::array<std::int64_t, 3>{1, 1, 2});
    results.push_back(samples.paged_attention(narrowest_ + 16, type_, 1));
    return results;
  }

 private:
  static std::int64_t unsplit_groups(const AttentionParameters& sizes, std::int64_t threads) {
    return sizes.tokens * sizes.cache_heads * divide_up(sizes.sharing, threads / subgroup_threads);
  }

  ElementType type_;
  const KernelFile* file_;
  std::int64_t widest_;
  std::int64_t narrowest_;  ///< It leaves heads up to this size to the other form.
};

}  // namespace

const Tuning* new_row_product(ElementType type) { return new RowProduct{type}; }
const Tuning* new_quantized_row_product() { return new QuantizedRowProduct; }
const Tuning* new_token_attention(ElementType type) {
  return new TokenAttention{type, token_attention_kernels(), NARROW_HEAD_CHUNKS};
}
const Tuning* new_wide_token_attention() {
  return new TokenAttention{ElementType::bf16, wide_token_attention_kernels(), WIDE_HEAD_CHUNKS};
}

}  // namespace ingot::gpu
