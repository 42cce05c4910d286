#pragma once

#include <ingot/kernel.hpp>
#include <string_view>

#include "ops/gpu/products.hpp"

// The tunings over kernels/few_rows.h, for a GPU that has matrix units.
namespace ingot::gpu {

/// A shallower matrix leaves most of a group's subgroups without work.
inline constexpr std::int64_t least_matrix_depth = 256;

/// What a backend's file of those kernels has.
struct MatrixUnits {
  std::string_view name;  ///< Completes "on ...".
  const KernelFile* file;
  bool (*are_in)(Device device);
  ElementType operand;
  std::int64_t quantized_parts;

  /// A placeholder for what `gather` writes.
  Tensor gathered(std::int64_t rows, std::int64_t depth, std::int64_t parts, Device device) const;

  /// The node's x, with any RMS norm that it has absorbed. For experts its rows are the `sorted` pairs, of which
  /// `sharing` have one row of x.
  void gather(const Replacement& replacement, const Tensor& out, Steps& steps, const Tensor& sorted = {},
              std::int64_t sharing = 0) const;
};

/// For Linear nodes of several rows and for experts, with weights that are quantized or else in bf16. A Linear in bf16
/// takes it only up to `most_vector_rows`.
const Tuning* new_few_rows_product(const MatrixUnits& units, bool is_quantized);

}  // namespace ingot::gpu
