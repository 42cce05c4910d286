#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <ingot/ops.hpp>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace ingot {
struct CustomOp;
}
namespace ingot::gpu {
struct Replacement;
}

// What the public ops hand to a backend once their operands are checked. An op's `Inputs` name those of its node,
// in order.
namespace ingot::ops {

/// An Activation without its gating.
enum class ActivationFunction { gelu, gelu_tanh, silu, relu };

ActivationFunction function_of(Activation activation);

/// In elements, for each axis of the result.
using Strides = std::array<std::int64_t, Shape::max_rank>;

struct OneInput {
  const Tensor& x;
};

struct Binary {
  struct Inputs {
    const Tensor& a;
    const Tensor& b;
  };

  enum class Kind { add, subtract, multiply, divide };
  Kind kind;
  Strides a_strides;
  Strides b_strides;
};

struct Function {
  using Inputs = OneInput;

  enum class Kind { exp, log, sqrt, tanh, sigmoid, softplus, clamp };
  Kind kind;
  float low = 0;  ///< This and the next are the bounds of a clamp.
  float high = 0;
};

/// Sees x as [outer, length, inner], and sums along the middle.
struct Sum {
  using Inputs = OneInput;

  std::int64_t outer;
  std::int64_t length;
  std::int64_t inner;
};

/// A view, or a copy on another device: only a Tape sees it.
struct Reshape {
  using Inputs = OneInput;
};

/// Reads x from `offset` along `strides`.
struct Copy {
  using Inputs = OneInput;

  Strides strides;
  std::int64_t offset = 0;
  std::optional<std::pair<int, int>> swapped_axes;  ///< Set for a transpose; otherwise it is a slice.
  int axis = 0;                                     ///< Of a slice.
};

/// Its inputs are any number of parts.
struct Concatenate {
  int axis;
};

/// No inputs. The output may be a tensor that exists.
struct Zeros {};

/// Of a [batch, rows, depth] and b [batch, depth, columns]. Either matrix may be stored transposed.
struct Matmul {
  struct Inputs {
    const Tensor& a;
    const Tensor& b;
    const Tensor& bias;  ///< May be null.
  };

  bool a_transposed = false;
  bool b_transposed = false;
  ElementType precision = ElementType::f32;  ///< What the operands may be rounded to.
  std::int64_t batch = 0;
  std::int64_t rows = 0;
  std::int64_t depth = 0;
  std::int64_t columns = 0;
  bool b_packed = false;  ///< See Backend::multiplies_by_packed_bf16.
};

struct Softmax {
  using Inputs = OneInput;
};

/// The outputs are the values and their indices. Elements are compared in the total order of IEEE 754.
struct TopK {
  using Inputs = OneInput;
};

struct Convert {
  using Inputs = OneInput;
};

/// The rows go into the packed output from `first_row` on.
struct Pack {
  struct Inputs {
    const Tensor& rows;
  };

  std::int64_t first_row = 0;
};

/// As called it has one product. Fusion appends the weights and the bias of each further one to the inputs.
/// There is an output for each product, except that a gated pair has one.
struct Linear {
  struct Inputs {
    const Tensor& x;
    const Tensor& residual;  ///< May be null.
    const Tensor& weights;
    const Tensor& bias;  ///< May be null.
  };

  static constexpr std::size_t x_input = 0;
  static constexpr std::size_t residual_input = 1;
  static constexpr std::size_t first_product = 2;

  std::optional<ActivationFunction> activation;  ///< Applied to the first product.
  bool gated = false;                            ///< The first product is then multiplied by the second.
};

/// See `expert_linear`. A pair is a token and one of its ids; x has a row for each token, or for each pair.
struct ExpertProduct {
  struct Inputs {
    const Tensor& x;
    const Tensor& ids;
    const Tensor& stack;
    const Tensor& bias;    ///< May be null.
    const Tensor& shares;  ///< May be null, and is with an activation.
  };

  static constexpr std::size_t stack_input = 2;

  std::optional<ActivationFunction> activation;  ///< Of the first half of each result, which gates the second.
  bool transposed = false;                       ///< The stack is plain, and [experts, in, out].
  std::int64_t first_expert = 0;                 ///< The id of the stack's first matrix.
};

/// For each expert, the sum of the outer products of the rows of a and b of its pairs, in order. Either has a row for
/// each token, or for each pair.
struct ExpertOuterProduct {
  struct Inputs {
    const Tensor& a;
    const Tensor& ids;
    const Tensor& b;
  };
};

/// The table may be a packed stack, whose rows are then counted through all of its matrices.
struct Embedding {
  struct Inputs {
    const Tensor& table;
    const Tensor& ids;
  };

  std::int32_t padding = -1;  ///< The row that gets no gradient.
};

struct Norm {
  struct Inputs {
    const Tensor& x;
    const Tensor& weight;
    const Tensor& bias;  ///< May be null.
  };

  bool centred;
  float epsilon;
};

/// Gives activation(x) * factor. With `slope`, the activation's derivative takes its place.
struct Activate {
  struct Inputs {
    const Tensor& x;
    const Tensor& factor;  ///< May be null.
  };

  ActivationFunction activation;
  bool slope = false;
};

struct RopeRotations {
  struct Inputs {
    const Tensor& positions;
    const Tensor& frequencies;
  };
};

struct Rope {
  struct Inputs {
    const Tensor& x;
    const Tensor& rotations;
  };
};

/// The cache is changed in place: where its page tables say, or without them at each position modulo its capacity.
struct Attention {
  struct Inputs {
    const Tensor& queries;
    const Tensor& keys;
    const Tensor& values;
    const Tensor& positions;
    const Tensor& pages;  ///< This and the next are both null, or those of PageTables.
    const Tensor& starts;
    const Tensor& sinks;  ///< May be null.
    const Tensor& cache;
  };

  static constexpr std::size_t queries_input = 0;
  static constexpr std::size_t keys_input = 1;
  static constexpr std::int64_t ring_step = 128;  ///< Divides a ring's capacity, so no tile of keys crosses its end.

  float scale;
  std::int64_t window;  ///< At most `limit`.
  std::int64_t limit;   ///< The first position that is refused.
  bool one_token_each = false;
};

/// This and the next change their states in place.
struct Convolution {
  struct Inputs {
    const Tensor& x;
    const Tensor& weight;
    const Tensor& sources;
    const Tensor& targets;
    const Tensor& states;
  };
};

struct DeltaRule {
  struct Inputs {
    const Tensor& queries;
    const Tensor& keys;
    const Tensor& values;
    const Tensor& decays;
    const Tensor& rates;
    const Tensor& sources;
    const Tensor& targets;
    const Tensor& states;
  };
};

/// See sample_settings.h. The outputs are a TokenValue for each row, and its log-probabilities if the op `scores`.
/// The members name the stages that some row needs, so that a GPU launches no others.
struct Sample {
  struct Inputs {
    const Tensor& logits;
    const Tensor& settings;
    const Tensor& lists;
  };

  bool draws = false;
  bool cuts_top_k = false;
  bool cuts_top_p = false;
  bool scores = false;

  auto operator<=>(const Sample&) const = default;
};

/// A query's weights have a 32-bit state: the low half of output `token * heads + head` of SplitMix64, started at the
/// sequence's seed's output `salt`. The weight of key i is kept if the top 24 bits of MurmurHash3's finalizer, applied
/// to `state + i * key_step`, are at least `threshold`. Stored runs depend on this, so it never changes.
struct AttentionDropout {
  static constexpr int bits = 24;
  static constexpr std::uint32_t key_step = 0x9E3779B9U;

  std::uint64_t salt = 0;
  std::int32_t threshold = 0;  ///< With 0 there are no seeds.
  float scale = 1;
};

/// The outputs are the result and, for each query and head, the log of its softmax's sum.
struct BatchAttention {
  struct Inputs {
    const Tensor& queries;
    const Tensor& keys;
    const Tensor& values;
    const Tensor& seeds;      ///< May be null.
    const Tensor& positions;  ///< This and the next are both null, or those of PackedSequences.
    const Tensor& lengths;
  };

  float scale;
  std::int64_t batch;
  std::int64_t tokens;
  std::int64_t heads;
  std::int64_t shared_heads;
  std::int64_t head_size;
  std::int64_t window;  ///< At most `tokens`.
  bool causal;
  AttentionDropout dropout;
};

/// Element i of a part is kept if output i of SplitMix64, started at its seed's output `salt`, is at least
/// `threshold`.
struct Dropout {
  struct Inputs {
    const Tensor& x;
    const Tensor& seeds;
  };

  std::uint64_t threshold;
  std::uint64_t salt;
  float scale;
};

/// The outputs are the losses; 1 or 0 for a row that counts or not; and the normalizers [rows, 2], with each row's
/// maximum and the sum of exp(logit - maximum).
struct CrossEntropy {
  struct Inputs {
    const Tensor& logits;
    const Tensor& labels;
  };

  std::int32_t ignored_label;
};

/// The outputs are its own, then the saved tensors, then the scratch memory.
struct Custom {
  std::shared_ptr<const CustomOp> op;
};

/// The outputs are the gradient of x, and each row's term of the weight's.
struct NormGradient {
  struct Inputs {
    const Tensor& x;
    const Tensor& weight;
    const Tensor& gradient;
  };

  Norm norm;
};

struct CrossEntropyGradient {
  struct Inputs {
    const Tensor& logits;
    const Tensor& labels;
    const Tensor& normalizers;
    const Tensor& gradient;
  };

  std::int32_t ignored_label;
};

/// The overlaps are the dot products of the result and its gradient, less the gradient of the log of the sum, for each
/// query and head. The outputs are the gradients of the queries, keys and values.
struct BatchAttentionGradient {
  struct Inputs {
    const Tensor& queries;
    const Tensor& keys;
    const Tensor& values;
    const Tensor& log_sums;
    const Tensor& gradient;
    const Tensor& overlaps;
    const Tensor& seeds;  ///< This and the next two may be null.
    const Tensor& positions;
    const Tensor& lengths;
  };

  BatchAttention attention;
};

/// Its inputs are any number of tensors. Each is cut into runs, and the output has the sum of the squares of each run.
struct Squares {
  static constexpr std::int64_t run = 16384;
};

// The rest change tensors in place. Those are their last inputs, and their outputs too.

/// Adds run i of the part [runs, length] to the elements from `offset + i * stride` on.
struct AddRuns {
  struct Inputs {
    const Tensor& part;
    const Tensor& total;
  };

  std::int64_t length;
  std::int64_t stride = 0;
  std::int64_t offset = 0;
};

/// Adds each row, in order, to the one that its id names. An id out of range names none.
struct AddRows {
  struct Inputs {
    const Tensor& rows;
    const Tensor& ids;
    const Tensor& table;
  };

  std::int32_t skipped = -1;  ///< Nor does this one.
};

/// A step of AdamW, whose further inputs are the weight, the mean and the mean square; SGD has fewer.
struct Update {
  struct Inputs {
    const Tensor& gradient;
    const Tensor& controls;
  };

  float weight_decay;
  float mean_keeps;  ///< beta1, or the momentum.
  float mean_takes;
  float square_keeps;
  float square_takes;
  float epsilon;
};

using Op =
    std::variant<Binary, Function, Sum, Reshape, Copy, Concatenate, Zeros, Matmul, Softmax, TopK, Convert, Pack, Linear,
                 ExpertProduct, Embedding, Norm, Activate, RopeRotations, Rope, Attention, Convolution, DeltaRule,
                 Sample, BatchAttention, Dropout, CrossEntropy, Custom, NormGradient, CrossEntropyGradient,
                 BatchAttentionGradient, ExpertOuterProduct, Squares, AddRuns, AddRows, Update>;

struct Node {
  std::string_view name;  ///< The public op's, for messages.
  Op op;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  std::shared_ptr<const gpu::Replacement> replacement;  ///< If set, the operands above serve only to plan memory.

  /// They refer to `inputs`, and so are valid while those stay as they are.
  template <class Kind>
  Kind::Inputs inputs_of(const Kind& /*op*/ = {}) const {
    constexpr std::size_t count = sizeof(typename Kind::Inputs) / sizeof(void*);
    return [this]<std::size_t... index>(std::index_sequence<index...>) {
      return typename Kind::Inputs{inputs[index]...};
    }(std::make_index_sequence<count>{});
  }

  Device device() const { return outputs.front().device(); }

  template <class... Ops>
  bool is() const {
    return (std::holds_alternative<Ops>(op) || ...);
  }

  /// No node may be moved past one of these, since it may change what that reads.
  bool changes_in_place() const { return is<Zeros, AddRuns, AddRows, Update>(); }
};

/// One of the products of a Linear.
struct ProductInputs {
  const Tensor& weights;
  const Tensor& bias;  ///< May be null.
};

inline std::size_t product_count(const Node& linear) { return (linear.inputs.size() - Linear::first_product) / 2; }

inline ProductInputs product_of(const Node& linear, std::size_t index) {
  const std::size_t first = Linear::first_product + 2 * index;
  return {linear.inputs[first], linear.inputs[first + 1]};
}

}  // namespace ingot::ops
