#pragma once

#include <ingot/parameters.hpp>
#include <map>
#include <set>

#include "base/fail.hpp"
#include "io/stored_weights.hpp"
#include "nn/adapters.hpp"
#include "nn/stored_parameters.hpp"
#include "nn/weight_rows.hpp"

namespace ingot {
namespace nn {

struct ParameterRequest {
  std::string name;
  Shape shape;  ///< As the family's checkpoints have it.
  Initial initial;
  Weights format;           ///< That its values must fit.
  bool transposed = false;  ///< That shape is [in, out].
  int least_bits = 0;
};

}  // namespace nn

struct Parameters::State {
  using Request = nn::ParameterRequest;

  /// The tensor that was made for this name before, or else the one that `make` returns.
  Tensor remember(const std::string& name, const Shape& shape, const std::function<Tensor()>& make);

  Weights format() const { return options.frozen.value_or(Weights::f32); }
  bool is_set_aside(const std::string& name) const;

  /// Null if it is not in a checkpoint.
  const io::StoredWeight* lookup(const std::string& name) const;

  /// The same, checked; null only if there is no checkpoint.
  const io::StoredWeight* find(const Request& request) const;

  Request matrix_request(std::string name, const Shape& shape, const MatrixOptions& matrix) const;

  Tensor whole(const Request& request);

  /// One matrix of the tensor, which may be a stack, as [out, in].
  ops::RowSource rows_of(const Request& request, std::int64_t index) const;

  /// A frozen matrix or stack, from floats or as it is stored.
  Tensor packed(const std::string& name, const Shape& shape, const nn::OriginalMatrix& original, Weights packing,
                int least_bits);
  Tensor repacked(ops::EncodedSource source, std::uint64_t stored_bytes);
  Tensor frozen(const Request& request, const Shape& shape);

  void report(std::uint64_t bytes);

  Device device;
  ParameterOptions options;
  std::filesystem::path path;
  std::optional<io::StoredWeights> checkpoint;
  NamedTensors made;
  NamedTensors constants;
  std::map<std::string, nn::OriginalMatrix> originals;
  std::set<std::string, std::less<>> skipped;
  std::set<std::string> transposed;
  Progress progress{"load"};
  nn::Adapters adapters{device, options};
  std::vector<nn::Adapters> stacked_adapters{};
};

}  // namespace ingot
