#pragma once

#include <array>
#include <cstdint>
#include <ingot/tensor.hpp>
#include <memory>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

namespace ingot {
struct CustomOp;
}
namespace ingot::gpu {
struct Replacement;
}

// What the public ops hand to a backend once their operands are checked. Each op lists its inputs in order; those in
// brackets may be null.
namespace ingot::ops {

/// The function of one variable inside an Activation.
enum class Curve { gelu, gelu_tanh, silu, relu };

/// In elements, for each axis of the result.
using Strides = std::array<std::int64_t, Shape::max_rank>;

/// a, b.
struct Binary {
  enum class Kind { add, subtract, multiply, divide };
  Kind kind;
  Strides a_strides;
  Strides b_strides;
};

/// x.
struct Function {
  enum class Kind { exp, log, sqrt, tanh, sigmoid };
  Kind kind;
};

/// x, seen as [outer, length, inner] and summed along the middle.
struct Sum {
  std::int64_t outer;
  std::int64_t length;
  std::int64_t inner;
};

/// x. A view, or a copy on another device: only a Tape sees it.
struct Reshape {};

/// x, read from `offset` along `strides`.
struct Copy {
  Strides strides;
  std::int64_t offset = 0;
  std::optional<std::pair<int, int>> swapped_axes;  ///< Set for a transpose; otherwise it is a slice.
  int axis = 0;                                     ///< Of a slice.
};

/// Any number of parts.
struct Concatenate {
  int axis;
};

/// No inputs. The output may be a tensor that exists.
struct Zeros {};

/// a [batch, rows, depth], b [batch, depth, columns], [bias]. Either matrix may be stored transposed.
struct Matmul {
  bool a_transposed = false;
  bool b_transposed = false;
  ElementType precision = ElementType::f32;  ///< What the operands may be rounded to.
  std::int64_t batch = 0;
  std::int64_t rows = 0;
  std::int64_t depth = 0;
  std::int64_t columns = 0;
};

/// x.
struct Softmax {};

/// x.
struct Convert {};

/// Rows of a matrix, which go into the packed output from `first_row` on.
struct Pack {
  std::int64_t first_row = 0;
};

/// x, [residual], then a weight and a [bias] for each product. As called it has one product; fusion adds the rest.
/// There is an output for each product, except that a gated pair has one.
struct Linear {
  static constexpr std::size_t first_product = 2;

  std::optional<Curve> curve;  ///< Applied to the first product.
  bool gated = false;          ///< The first product is then multiplied by the second.
};

/// table, ids.
struct Embedding {};

/// x, weight, [bias].
struct Norm {
  bool centred;
  float epsilon;
};

/// x, [factor]: curve(x) * factor. With `slope`, the curve's derivative takes its place.
struct Activate {
  Curve curve;
  bool slope = false;
};

/// positions, frequencies.
struct RopeRotations {};

/// x, rotations.
struct Rope {};

/// queries, keys, values, positions, cache. The cache is changed in place, at each position modulo its capacity.
struct Attention {
  static constexpr std::int64_t ring_step = 128;  ///< Divides a ring's capacity, so no tile of keys crosses its end.

  float scale;
  std::int64_t window;  ///< At most `limit`.
  std::int64_t limit;   ///< The first position that is refused.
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

/// queries, keys, values, [seeds]. The outputs are the result and, for each query and head, the log of its softmax's
/// sum.
struct BatchAttention {
  float scale;
  std::int64_t batch;
  std::int64_t tokens;
  std::int64_t heads;
  std::int64_t shared_heads;
  std::int64_t head_size;
  std::int64_t window;  ///< At most `tokens`.
  AttentionDropout dropout;
};

/// x, seeds. Element i of a part is kept if output i of SplitMix64, started at its seed's output `salt`, is at least
/// `threshold`.
struct Dropout {
  std::uint64_t threshold;
  std::uint64_t salt;
  float scale;
};

/// logits, labels. The outputs are the losses; 1 or 0 for a row that counts or not; and [rows, 2] with each row's
/// maximum and the sum of exp(logit - maximum).
struct CrossEntropy {
  std::int32_t ignored_label;
};

/// The outputs are its own, then the saved tensors, then the scratch memory.
struct Custom {
  std::shared_ptr<const CustomOp> op;
};

/// x, weight, the result's gradient. The outputs are the gradient of x, and each row's term of the weight's.
struct NormGradient {
  Norm norm;
};

/// logits, labels, the third output of CrossEntropy, the gradient of the losses.
struct CrossEntropyGradient {
  std::int32_t ignored_label;
};

/// queries, keys, values, the second output of BatchAttention, the result's gradient, the dot product of that with
/// the result for each query and head, [seeds]. The outputs are the three gradients.
struct BatchAttentionGradient {
  BatchAttention attention;
};

/// Any number of tensors. Each is cut into runs, and the output has the sum of the squares of each run.
struct Squares {
  static constexpr std::int64_t run = 16384;
};

// The rest change tensors in place. Those are their last inputs, and their outputs too.

/// part [runs, length], total. Adds run i to the elements from `offset + i * stride` on.
struct AddRuns {
  std::int64_t length;
  std::int64_t stride = 0;
  std::int64_t offset = 0;
};

/// rows, ids, table. Adds each row, in order, to the one that its id names. An id out of range names none.
struct AddRows {};

/// gradient, StepControls, weight, [mean], [mean square]: a step of AdamW, or without the last of SGD.
struct Update {
  float weight_decay;
  float mean_keeps;  ///< beta1, or the momentum.
  float mean_takes;
  float square_keeps;
  float square_takes;
  float epsilon;
};

using Op =
    std::variant<Binary, Function, Sum, Reshape, Copy, Concatenate, Zeros, Matmul, Softmax, Convert, Pack, Linear,
                 Embedding, Norm, Activate, RopeRotations, Rope, Attention, BatchAttention, Dropout, CrossEntropy,
                 Custom, NormGradient, CrossEntropyGradient, BatchAttentionGradient, Squares, AddRuns, AddRows, Update>;

struct Node {
  std::string_view name;  ///< The public op's, for messages.
  Op op;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  std::shared_ptr<const gpu::Replacement> replacement;  ///< If set, the operands above serve only to plan memory.

  Device device() const { return outputs.front().device(); }

  template <class... Ops>
  bool is() const {
    return (std::holds_alternative<Ops>(op) || ...);
  }

  /// No node may be moved past one of these, since it may change what that reads.
  bool changes_in_place() const { return is<Zeros, AddRuns, AddRows, Update>(); }
};

}  // namespace ingot::ops
