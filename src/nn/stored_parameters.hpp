#pragma once

#include <ingot/parameters.hpp>
#include <span>
#include <string>

// What the library itself asks about the checkpoint behind some Parameters.
namespace ingot::nn {

const ParameterOptions& options_of(const Parameters& parameters);

/// A frozen stack [count, out, in] from a checkpoint that has its matrices one by one, each in the scope of its number,
/// as the weights of these Linears, which are its rows in equal parts.
Tensor stack_of_parts(const Parameters& scope, const Shape& shape, std::span<const std::string> parts);

/// Whether both scopes have a tensor of this name, with the same bytes.
bool is_copy(std::string_view name, const Parameters& scope, const Parameters& other);

/// Throws Error (unsupported) if a tensor of the stored adapter belongs to no Linear, and to no scope that was set
/// aside.
void require_adapter_used(const Parameters& parameters);

/// The checkpoint's tensors in the scopes that `Parameters::skip` set aside, on the CPU and as they are stored, and the
/// constants.
NamedTensors read_set_aside(const Parameters& parameters);

}  // namespace ingot::nn
