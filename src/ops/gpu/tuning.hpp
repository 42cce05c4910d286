#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ops/node.hpp"

// A hot op may have a faster form than its portable kernels, which are then its twin.
namespace ingot::gpu {

class Samples;
class Steps;
class Tuning;

/// A node that a Tuning computes, together with the nodes before it that it has absorbed.
struct Replacement {
  const Tuning* tuning;
  ops::Node node;
  std::vector<ops::Node> feeders;  ///< For each input, the node absorbed there, or one with no operands.
  std::vector<Tensor> workspace;

  /// The input itself, or the first input of its feeder.
  const Tensor& source(std::size_t input) const {
    return feeders[input].inputs.empty() ? node.inputs[input] : feeders[input].inputs[0];
  }

  /// The second input of its feeder, such as a norm's weight; null if there is no feeder.
  Tensor factor(std::size_t input) const { return feeders[input].inputs.empty() ? Tensor{} : feeders[input].inputs[1]; }
};

/// One faster form, with one set of kernels. It lives until the process ends, and any threads may call it at once.
class Tuning {
 public:
  /// `name` is unique, and completes "the tuned ...". A result agrees with the twin's if they differ nowhere by more
  /// than `tolerance` times its greatest magnitude.
  Tuning(std::string name, double tolerance) : name_{std::move(name)}, tolerance_{tolerance} {}
  virtual ~Tuning() = default;

  const std::string& name() const { return name_; }
  double tolerance() const { return tolerance_; }

  // These three go by shapes, types and capabilities alone, since a dry run calls them too.

  /// A Linear has weights of one format, and at most MAX_PRODUCTS of them.
  virtual bool suits(const ops::Node& node) const = 0;

  /// Whether it can also do the work of `feeder`, whose result is that input and is read by nothing else. That result
  /// still gets memory, which need not be written.
  virtual bool absorbs(const ops::Node& /*feeder*/, std::size_t /*input*/) const { return false; }

  /// Placeholders, which get memory in the arena.
  virtual std::vector<Tensor> workspace(const ops::Node& /*node*/) const { return {}; }

  /// Loads its code, or throws Error. Returns a text that changes whenever that code does.
  virtual std::string load(Device device) const = 0;

  virtual void lower(const Replacement& replacement, Steps& steps) const = 0;

  /// Calls public ops, which are recorded as in a Program, and returns the f32 results to compare. They should be small
  /// and take every branch of its kernels.
  virtual std::vector<Tensor> sample(Samples& samples) const = 0;

 private:
  std::string name_;
  double tolerance_;
};

/// Tolerances for another order of f32 sums, and for operands that are rounded to bf16.
inline constexpr double f32_tolerance = 3e-5;
inline constexpr double bf16_tolerance = 0x1p-6;

using Tunings = std::span<const Tuning* const>;

/// What INGOT_GPU_PATH names. The invariant path has the portable kernels, and chooses among them, and splits their
/// sums, without regard to the number of rows.
enum class Path { tuned, portable, invariant };
Path chosen_path();

/// In order of preference. Only the tuned path has any.
Tunings tunings_for(DeviceType type);

/// For one token, in the portable dialect. `type` is that of the weights or of the cache.
const Tuning* new_row_product(ElementType type);
const Tuning* new_token_attention(ElementType type);
const Tuning* new_wide_token_attention();
const Tuning* new_quantized_row_product();

}  // namespace ingot::gpu
