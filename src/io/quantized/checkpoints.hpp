#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "io/json.hpp"
#include "io/stored_weights.hpp"

// Safetensors whose config.json has a `quantization_config`. Each method keeps a matrix as several tensors.
namespace ingot::io {

/// Throws Error with `origin`: unsupported with the name of a setting, or bad_file.
StoredWeights quantized_weights(Checkpoint checkpoint, const Json& quantization, const std::filesystem::path& origin);

/// The same refusals, before there are any weights.
void require_supported_quantization(const Json& quantization, const std::filesystem::path& origin);

/// The tensors that are not yet part of a matrix, and the matrices so far.
class Assembly {
 public:
  explicit Assembly(Checkpoint checkpoint) : rest_{std::move(checkpoint)} {}

  const Checkpoint& rest() const { return rest_; }

  /// What comes before `ending` in the names that have it.
  std::vector<std::string> stems_before(std::string_view ending) const;

  /// One that is there; or one that `owner` needs beside it, or else it throws Error (bad_file).
  StoredTensor take(const std::string& name);
  StoredTensor take(const std::string& name, const StoredTensor& owner);
  void drop(const std::string& name) { rest_.erase(name); }

  /// `parts` are its tensors, of which the first has the codes.
  void add(const std::string& name, const std::vector<StoredTensor>& parts, ops::EncodedSource source);

  /// If the tensor is there and all zeros, a model need not have a place for it.
  void excuse_zeros(const std::string& name);

  StoredWeights finish() &&;

 private:
  Checkpoint rest_;
  StoredWeights weights_;
};

/// Throws Error (bad_file) unless it has this type and shape.
void require_form(const StoredTensor& tensor, ElementType type, const Shape& shape);
[[noreturn]] void reject_form(const StoredTensor& tensor);

/// Elements of a tensor of f32, f16 or bf16.
std::vector<float> read_floats(const StoredTensor& tensor, std::int64_t first, std::int64_t count);

/// For Layout, of weights that have a scale for each `group` columns. Throws Error (unsupported) if no span fits.
std::int64_t span_within(std::int64_t group, std::int64_t depth, const StoredTensor& owner);

struct IntegerPacking {
  bool is_awq = false;  ///< If not, it is GPTQ's.
  int bits = 4;
  int zero_shift = 0;      ///< What is added to a stored zero.
  std::int64_t group = 0;  ///< The columns that share a scale, or 0 for all.
};

// Each takes the matrices of its method out of the rest.
void assemble_small_floats(Assembly& assembly, const std::vector<std::int64_t>& block);
void assemble_mxfp4(Assembly& assembly);
void assemble_integers(Assembly& assembly, const IntegerPacking& packing);
void assemble_rotated(Assembly& assembly);

}  // namespace ingot::io
