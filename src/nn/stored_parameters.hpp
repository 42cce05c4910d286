#pragma once

#include <ingot/parameters.hpp>
#include <span>
#include <string>

#include "io/stored_weights.hpp"

// What the library itself asks about the checkpoint behind some Parameters.
namespace ingot::nn {

const ParameterOptions& options_of(const Parameters& parameters);

/// `path` is for messages.
Parameters parameters_of(io::StoredWeights weights, const std::filesystem::path& path, Device device,
                         const ParameterOptions& options);

/// A frozen stack [count, out, in] from a checkpoint that has its matrices one by one, each in the scope of its number,
/// as the weights of these Linears, which are its rows in equal parts. `name` is that of such a stack in one tensor.
Tensor stack_of_parts(const Parameters& scope, const std::string& name, const Shape& shape,
                      std::span<const std::string> parts);

/// Whether those parts can be one stack, which is not so if they come in different formats.
bool have_one_form(const Parameters& scope, std::span<const std::string> parts);

/// Reads a matrix, or one of a stack, again as it was before packing, for as long as its Parameters live.
using OriginalMatrix = std::function<ops::RowSource(std::int64_t index)>;

/// Those of the frozen matrices that were packed from floats, by name.
const std::map<std::string, OriginalMatrix>& originals_of(const Parameters& parameters);

/// Whether the family's checkpoints have this matrix as [in, out].
bool is_transposed(const Parameters& parameters, const std::string& name);

/// The parameters and constants that were not quantized, on the CPU and as they are stored.
NamedTensors read_unquantized(const Parameters& parameters);

/// Whether both scopes have a tensor of this name, with the same bytes.
bool is_copy(std::string_view name, const Parameters& scope, const Parameters& other);

/// Before any layer is made: see adapter_stacks.hpp.
void add_stacked_adapter(const Parameters& parameters, const std::filesystem::path& folder);

/// Throws Error (unsupported) if a tensor of a stored adapter belongs to no Linear, and to no scope that was set
/// aside.
void require_adapter_used(const Parameters& parameters);

/// The checkpoint's tensors in the scopes that `Parameters::skip` set aside, on the CPU and as they are stored, and the
/// constants.
NamedTensors read_set_aside(const Parameters& parameters);

}  // namespace ingot::nn
