#pragma once

#include <cstdint>
#include <ingot/layers.hpp>
#include <optional>
#include <string>
#include <vector>

// Mixtures of experts: each token goes through a few of many MLPs, which a router chooses.
namespace ingot {

struct ExpertLinearOptions {
  Tensor bias{};            ///< [experts, out]
  bool transposed = false;  ///< The stack is not packed, and is [experts, in, out].
  /// A gated one, whose gate is the first half of each result. The result is then [tokens, chosen, out / 2].
  std::optional<Activation> activation{};
  /// [tokens, chosen]. The result is then [tokens, out]: the sum of a token's results, each times its share.
  Tensor shares{};
};

/// Multiplies each token by the matrices that its i32 `ids` [tokens, chosen] name in a stack [experts, out, in], which
/// is f32 or packed, and gives [tokens, chosen, out]. x is [tokens, in], or [tokens, chosen, in] with a row for each
/// id. Only those matrices are read. An id that names none gives zeros.
Tensor expert_linear(const Tensor& x, const Tensor& ids, const Tensor& stack, const ExpertLinearOptions& options = {});

/// The experts of each token. Both are [tokens, chosen].
struct Routing {
  Tensor ids{};
  Tensor shares{};
};

/// Chooses the experts with the greatest `scores` [tokens, experts]. Their shares are the softmax of the chosen scores
/// or, if they are not `normalized`, their part of the softmax of all.
Routing route(const Tensor& scores, std::int64_t chosen, bool normalized = true);

struct RouterOptions {
  std::int64_t width = 0;
  std::int64_t experts = 0;
  std::int64_t chosen = 0;
  bool bias = false;
  bool normalized = true;
};

/// `route` by a product whose weights are never quantized, and take no adapter.
class Router {
 public:
  Router(const Parameters& parameters, const RouterOptions& options);

  Routing operator()(const Tensor& x) const;

 private:
  RouterOptions options_;
  Tensor weight_;
  Tensor bias_;
};

struct ExpertsOptions {
  std::int64_t experts = 0;
  std::int64_t width = 0;
  std::int64_t hidden = 0;
  Activation activation = Activation::swiglu;  ///< A gated one.
  std::string gate_up = "gate_up_proj";        ///< The stack [experts, 2 * hidden, width].
  std::string down = "down_proj";              ///< The stack [experts, width, hidden].
  MlpNames names{};  ///< Of a checkpoint that has the experts one by one instead, each in the scope of its number.
};

/// Gated MLPs without biases. They take no adapter.
class Experts {
 public:
  Experts(const Parameters& parameters, const ExpertsOptions& options);

  /// [tokens, width] to the same.
  Tensor operator()(const Tensor& x, const Routing& routing) const;

 private:
  ExpertsOptions options_;
  std::vector<Tensor> gate_up_;  ///< This and the next are one stack, or else its parts, which train one by one.
  std::vector<Tensor> down_;
};

}  // namespace ingot
