#include "ops/gpu/cuda/prompts.hpp"

#include <algorithm>
#include <array>

#include "around_products.cu.hpp"
#include "ops/gpu/attention.hpp"
#include "ops/gpu/cuda/cublaslt.hpp"
#include "ops/gpu/few_rows.hpp"
#include "ops/gpu/products.hpp"
#include "ops/gpu/samples.hpp"
#include "ops/gpu/twin_check.hpp"
#include "tensor/axes.hpp"
#include "tensor/state.hpp"
#include "tensor_attention.cu.hpp"
#include "tensor_products.cu.hpp"

namespace ingot::gpu {
namespace {

using enum ElementType;

/// Tensor cores take bf16 from compute capability 8.0 on, and the `.cu` files are built for no less.
bool is_recent(Device device) { return device.capabilities().cuda.value_or(CudaCapabilities{}).compute_major >= 8; }

/// Hopper's kernels can use 32 MiB, mostly for partial sums, which a small result does not need.
Tensor library_workspace(const ops::Node& node) {
  constexpr std::int64_t least_bytes = 64 << 10;
  constexpr std::int64_t most_bytes = 32 << 20;
  constexpr std::int64_t bytes_per_result = 128;
  const std::int64_t bytes =
      std::min(node.outputs[0].shape().count(), most_bytes / bytes_per_result) * bytes_per_result;
  return tensor::placeholder({std::max(bytes, least_bytes)}, u8, node.device());
}

Tensor second_sums(const ops::Node& node) {
  return tensor::placeholder(std::get<ops::Linear>(node.op).gated ? node.outputs[0].shape() : Shape{0}, f32,
                             node.device());
}

SizedKernel around_kernel(Device device, std::string_view name) {
  return find_kernel(device, around_products_kernels(), name, bf16);
}

void launch_library(const Kernel& kernel, const LinearParameters& parameters, const cublaslt::Operands& operands,
                    Steps& steps) {
  steps.launch({kernel, 1}, 1, parameters, operands.x, operands.weights, operands.addend, operands.out,
               operands.workspace);
}

bool needs_finish(const LinearParameters& parameters) {
  return parameters.biases != 0 || parameters.activation != ACTIVATION_NONE;
}

/// Adds to the bare sums what remains. If `narrowed` is not null, the result goes there in bf16.
void finish(Products& products, const Tensor& ups, const Tensor& narrowed, Steps& steps) {
  const SizedKernel kernel = around_kernel(ups.device(), narrowed ? "finish_and_narrow" : "finish_products");
  const std::int64_t columns = kernel.threads * FINISH_COLUMNS;
  products.launch(steps, kernel, products.divide(1, products.parameters.gated != 0 ? 2 * columns : columns), ups,
                  narrowed);
}

/// cuBLASLt makes the bare sums, of an x that is rounded first if the weights are bf16. A kernel adds what remains.
class LibraryProduct final : public Tuning {
 public:
  explicit LibraryProduct(ElementType type)
      : Tuning{fmt::format("product of cuBLASLt in {}", to_string(type)), type == f32 ? f32_tolerance : bf16_tolerance},
        type_{type} {}

  bool suits(const ops::Node& node) const override {
    return is_aligned_product(node, type_) && row_count(node.inputs_of<ops::Linear>().x.shape()) > most_vector_rows &&
           is_recent(node.device());
  }

  /// A norm, or the end of a product with an activation, can write bf16 at once. Longer chains are cut, since what is
  /// absorbed keeps its memory to the end.
  bool absorbs(const ops::Node& feeder, std::size_t input) const override {
    if (input != 0 || type_ != bf16) return false;
    if (is_rms_norm(feeder)) return true;
    return feeder.replacement && feeder.replacement->tuning == this && std::get<ops::Linear>(feeder.op).activation &&
           !feeder.replacement->feeders[ops::Linear::x_input].replacement;
  }

  /// The library's own, the rounded x, and the second sums of a gated pair.
  std::vector<Tensor> workspace(const ops::Node& node) const override {
    return {
        library_workspace(node),
        tensor::placeholder(type_ == bf16 ? node.inputs_of<ops::Linear>().x.shape() : Shape{0}, bf16, node.device()),
        second_sums(node)};
  }

  std::string load(Device device) const override {
    return cublaslt::load(device) + ' ' + load_file(device, around_products_kernels(), bf16);
  }

  void lower(const Replacement& replacement, Steps& steps) const override { add_steps(replacement, {}, steps); }

  std::vector<Tensor> sample(Samples& samples) const override {
    constexpr std::int64_t rows = 12;
    constexpr std::int64_t columns = 16;
    std::vector<Tensor> results = samples.products(rows, 40, columns, type_);
    const Tensor square = samples.reals({columns, columns}, type_);
    results.push_back(linear(activate(linear(samples.reals({rows, columns}), square), Activation::silu), square));
    return results;
  }

 private:
  /// If `narrowed` is not null, the result goes there in bf16, and not to the node's output. Returns false if the
  /// portable kernels had to serve, which ignore it.
  bool add_steps(const Replacement& replacement, const Tensor& narrowed, Steps& steps) const {
    const ops::Node& node = replacement.node;
    const Tensor& ups = replacement.workspace[2];
    Products products{node};
    const LinearParameters& parameters = products.parameters;

    std::vector<std::pair<Kernel, cublaslt::Operands>> calls;
    for (const Product& set : products.sets) {
      if (!set.weights || set.weights.shape()[0] == 0) continue;
      const cublaslt::Operands operands{type_ == bf16 ? replacement.workspace[1] : products.x, set.weights,
                                        needs_finish(parameters) ? Tensor{} : products.residual,
                                        set.out ? set.out : ups, replacement.workspace[0]};
      const std::optional<Kernel> kernel = cublaslt::product_kernel(operands);
      if (!kernel) {
        warn_of_fallback(node.device(), "cuBLASLt has no algorithm for a product");
        lower_node(replacement.feeders[ops::Linear::x_input], steps);
        lower_node(node, steps);
        return false;
      }
      calls.emplace_back(*kernel, operands);
    }

    if (type_ == bf16) narrow_input(replacement, parameters, steps);
    for (const auto& [kernel, operands] : calls) launch_library(kernel, parameters, operands, steps);
    if (needs_finish(parameters)) finish(products, ups, narrowed, steps);
    return true;
  }

  void narrow_input(const Replacement& replacement, LinearParameters parameters, Steps& steps) const {
    const ops::Node& feeder = replacement.feeders[ops::Linear::x_input];
    const Tensor& narrowed = replacement.workspace[1];
    if (feeder.replacement && add_steps(*feeder.replacement, narrowed, steps)) return;
    const bool has_norm = absorb_norm(feeder, parameters);
    steps.launch(around_kernel(narrowed.device(), "narrow_rows"), parameters.rows, parameters,
                 has_norm ? replacement.source(ops::Linear::x_input) : replacement.node.inputs_of<ops::Linear>().x,
                 has_norm ? replacement.factor(ops::Linear::x_input) : Tensor{}, narrowed);
  }

  ElementType type_;
};

/// For more rows than two passes of few_rows.h take, each quantized matrix is restored once, as the parts of
/// tensor_products.cu side by side, and cuBLASLt multiplies that.
class RestoredProduct final : public Tuning {
 public:
  explicit RestoredProduct(const MatrixUnits& units)
      : Tuning{"product of cuBLASLt with quantized weights", f32_tolerance}, units_{units} {}

  /// A larger matrix, such as a vocabulary's, would take too much memory.
  bool suits(const ops::Node& node) const override {
    constexpr std::int64_t most_weights = std::int64_t{1} << 26;
    if (!node.is<ops::Linear>() || !tensor::layout_of(ops::product_of(node, 0).weights)) return false;
    const Shape& x = node.inputs_of<ops::Linear>().x.shape();
    return row_count(x) > most_few_rows && x[-1] >= least_matrix_depth && most_columns(node) * x[-1] <= most_weights &&
           is_recent(node.device());
  }

  /// The library's own, x and one matrix in parts, and the second sums of a gated pair.
  std::vector<Tensor> workspace(const ops::Node& node) const override {
    const Shape& x = node.inputs_of<ops::Linear>().x.shape();
    const Tensor gathered = units_.gathered(row_count(x), x[-1], parts, node.device());
    return {library_workspace(node), gathered,
            tensor::placeholder(gathered.shape().with(0, most_columns(node)), bf16, node.device()), second_sums(node)};
  }

  std::string load(Device device) const override {
    return fmt::format("{} {} {}", cublaslt::load(device), load_file(device, around_products_kernels(), bf16),
                       load_file(device, *units_.file, bf16));
  }

  void lower(const Replacement& replacement, Steps& steps) const override {
    const ops::Node& node = replacement.node;
    const std::vector<Tensor>& room = replacement.workspace;
    Products products{node};
    const LinearParameters& parameters = products.parameters;
    const SizedKernel restore = find_kernel(node.device(), *units_.file, "restore_parts", bf16);
    const auto first_rows = [](const Tensor& all, std::int64_t rows) {
      tensor::State state = tensor::state_of(all);
      state.shape = {rows, parts * all.shape()[2]};
      return tensor::make(std::move(state));
    };
    units_.gather(replacement, room[1], steps);
    for (const Product& set : products.sets) {
      if (!set.weights || set.weights.shape()[0] == 0) continue;
      const std::int64_t columns = set.weights.shape()[0];
      const cublaslt::Operands operands{first_rows(room[1], parameters.rows), first_rows(room[2], columns),
                                        needs_finish(parameters) ? Tensor{} : products.residual,
                                        set.out ? set.out : room[3], room[0]};
      const std::optional<Kernel> kernel = cublaslt::product_kernel(operands);
      if (!kernel) {
        warn_of_fallback(node.device(), "cuBLASLt has no algorithm for a product");
        lower_node(node, steps);
        return;
      }
      steps.launch(restore, restore.groups_for(round_up(columns, PANEL_ROWS) * room[2].shape()[2] / GROUP_WEIGHTS),
                   EmbeddingParameters{.rows = columns, .width = parameters.depth, .layout = parameters.layout},
                   set.weights, room[2]);
      launch_library(*kernel, parameters, operands, steps);
    }
    if (needs_finish(parameters)) finish(products, room[3], {}, steps);
  }

  std::vector<Tensor> sample(Samples& samples) const override {
    constexpr std::int64_t depth = least_matrix_depth + 3;
    const auto matrix = [&](std::int64_t rows) { return samples.quantized_matrix({rows, depth}, quantized::Code::q4); };
    const Tensor x = samples.reals({most_few_rows + 1, depth});
    return {activate(linear(x, matrix(2)), linear(x, matrix(2), samples.reals({2})), Activation::swiglu),
            linear(x, matrix(PANEL_ROWS + 1)) + samples.reals({most_few_rows + 1, PANEL_ROWS + 1})};
  }

 private:
  static constexpr std::int64_t most_few_rows = std::int64_t{2} * BAND_ROWS;
  static constexpr std::int64_t parts = 3;

  static std::int64_t most_columns(const ops::Node& node) {
    std::int64_t most = 0;
    for (const Tensor& out : node.outputs) most = std::max(most, out.shape()[-1]);
    return most;
  }

  MatrixUnits units_;
};

class TensorAttention final : public Tuning {
 public:
  explicit TensorAttention(std::int64_t head_size)
      : Tuning{fmt::format("attention on tensor cores for heads of {}", head_size), bf16_tolerance},
        head_size_{head_size} {}

  /// A few tokens make a few groups, and are better served by splitting the keys.
  bool suits(const ops::Node& node) const override {
    if (!node.is<ops::Attention>() || node.inputs_of<ops::Attention>().cache.type() != bf16) return false;
    const AttentionParameters sizes = attention_sizes(node);
    return sizes.head_size == head_size_ && sizes.tokens > most_vector_rows && sizes.capacity <= most_for_32_bits &&
           sizes.has_sinks == 0 && is_recent(node.device());
  }

  std::string load(Device device) const override { return load_file(device, tensor_attention_kernels(), bf16); }

  void lower(const Replacement& replacement, Steps& steps) const override {
    const ops::Node& node = replacement.node;
    const auto in = node.inputs_of<ops::Attention>();
    const AttentionSteps attention{node, {}, steps};
    const AttentionParameters& parameters = attention.parameters;
    attention.store();
    steps.launch(
        find_kernel(node.device(), tensor_attention_kernels(), fmt::format("attend_tiles_{}", head_size_), bf16),
        divide_up(parameters.tokens * parameters.sharing, TENSOR_QUERIES) * parameters.cache_heads, parameters,
        in.queries, in.positions, in.pages, in.starts, in.cache, attention.destination());
  }

  /// Enough keys past the first tile that some queries find a greater score there, and must shrink their sums.
  std::vector<Tensor> sample(Samples& samples) const override {
    std::vector<Tensor> results = samples.attentions({109, 2, head_size_, bf16}, 2, std::array<std::int64_t, 2>{36, 9});
    results.push_back(samples.paged_attention(head_size_, bf16, 5));
    return results;
  }

 private:
  std::int64_t head_size_;
};

}  // namespace

std::vector<const Tuning*> new_cuda_tunings() {
  const MatrixUnits units{"tensor cores", &tensor_products_kernels(), is_recent, bf16, 2};
  return {new LibraryProduct{bf16},
          new LibraryProduct{f32},
          new RestoredProduct{units},
          new_few_rows_product(units, /*is_quantized=*/false),
          new_few_rows_product(units, /*is_quantized=*/true),
          new TensorAttention{64},
          new TensorAttention{128},
          new TensorAttention{256}};
}

}  // namespace ingot::gpu
