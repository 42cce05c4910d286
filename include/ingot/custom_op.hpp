#pragma once

#include <cstdint>
#include <functional>
#include <ingot/stream.hpp>
#include <ingot/tensor.hpp>
#include <span>
#include <string>
#include <vector>

namespace ingot {

/// The memory of one use of a CustomOp. A null input has an empty buffer.
struct OpLaunch {
  Stream stream;
  std::span<const Buffer> inputs{};  ///< To read only.
  std::span<const Buffer> outputs{};
  std::span<const Buffer> saved{};
  Buffer scratch{};  ///< Holds nothing before or after.
};

/// What the gradient of one use of a CustomOp is computed from.
struct OpGradient {
  std::span<const Tensor> inputs{};
  std::span<const Tensor> outputs{};
  std::span<const Tensor> saved{};
  std::span<const Tensor> output_gradients{};  ///< f32; zeros for an output that the loss does not depend on.
  std::vector<bool> wanted{};                  ///< For each input.
};

/// An op of the caller's own, which runs, is recorded and is differentiated like the built-in ones.
struct CustomOp {
  std::string name{};  ///< For messages and traces.
  std::vector<TensorSpec> outputs{};
  std::vector<TensorSpec> saved{};  ///< More results, which only `gradient` sees.
  std::uint64_t scratch_bytes = 0;

  /// Submits launches, copies and fills, as in the body of a Graph, that write all of the results. A Program calls it
  /// once, after its own body has returned, so it must own what it captures.
  std::function<void(const OpLaunch&)> launch{};

  /// Calls ops, custom ones too, and returns an f32 gradient for each input. One that is not wanted, or is zero, may be
  /// null. Without this function the op has no gradient.
  std::function<std::vector<Tensor>(const OpGradient&)> gradient{};
};

/// Returns the op's outputs, on the device of the first input, which is not null. No input is packed.
std::vector<Tensor> run_op(CustomOp op, std::vector<Tensor> inputs);

}  // namespace ingot
